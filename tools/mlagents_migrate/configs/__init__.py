"""Migrates trainer configs to the current nested form, folding in their curricula and samplers."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from logging.handlers import BufferingHandler
from pathlib import Path

from mlagents_migrate.commands import Command
from mlagents_migrate.configs import evidence
from mlagents_migrate.configs.nesting import Nested, Scene, nest
from mlagents_migrate.configs.writing import Writer
from mlagents_migrate.csharp.scenes import Scenes
from mlagents_migrate.project import Project
from mlagents_migrate.source import CannotMigrateError, Source, with_line_endings_of
from tf_trainers.errors import ConfigError
from tf_trainers.file_names import CONFIGURATION
from tf_trainers.settings import RunOptions
from tf_trainers.settings.eras import is_flat, to_current_form, with_old_parameters
from tf_trainers.settings.old_parameters import read_curricula
from tf_trainers.settings.parameters import ANY_BEHAVIOR
from tf_trainers.settings.plain import Data
from tf_trainers.settings.reading import read_config
from tf_trainers.settings.structure import structure

_YAML = (".yaml", ".yml")
# Projects hold YAML and JSON for many tools. These tell ours, even when it does not parse.
_CONFIG = re.compile(rb"^(?:behaviors|default_settings)\s*:|^\s+(?:trainer|max_steps|batch_size)\s*:", re.MULTILINE)
_TRAINER = re.compile(rb"\b(behaviors|default_settings|time_horizon|summary_freq|trainer\s*:\s*.?(ppo|sac|\w+_bc))\b")
_SIDE_FILES = {"curriculum": re.compile(rb"\bmin_lesson_length\b"), "sampler": re.compile(rb"\bresampling-interval\b")}


def migrate_configs(project: Project, commands: list[Command]) -> None:
    configs: list[Path] = []
    side_files: dict[str, set[Path]] = {kind: set() for kind in _SIDE_FILES}

    def sort(source: Source) -> None:
        path, content = source.path, source.text.encode(errors="replace")
        # A run's configuration.yaml is its record, not an input.
        is_record = path.name == CONFIGURATION and path != project.path
        if path.suffix.lower() in _YAML and _CONFIG.search(content) and _TRAINER.search(content):
            if project.owns(path) and not is_record:
                configs.append(path)
            return
        for kind in (kind for kind, sign in _SIDE_FILES.items() if sign.search(content)):
            is_in_folder = path.suffix.lower() == ".json" and path.parent.name != "curricula"
            side_files[kind].add(path.parent if is_in_folder and kind == "curriculum" else path)

    project.each(project.files(*_YAML, ".json"), "Finding configs", sort)
    if (project.options.curriculum or project.options.sampler) and len(configs) != 1:
        raise ConfigError(
            f"--curriculum and --sampler belong to one config, but {project.path} holds {len(configs)}. "
            "Give that config as PATH."
        )
    migration = _Migration(project, commands, side_files, is_only_config=len(configs) == 1)
    project.each(configs, "Migrating configs", migration.migrate)
    migration.report_unused()


class _Migration:
    def __init__(
        self, project: Project, commands: list[Command], side_files: dict[str, set[Path]], is_only_config: bool
    ) -> None:
        self._project = project
        self._commands = commands
        self._side_files = side_files
        self._is_only_config = is_only_config
        self._scenes = Scenes(project, None)
        self._folded: set[Path] = set()
        self._saw_flat_config = False

    def migrate(self, source: Source) -> None:
        try:
            with _collected_warnings() as warnings:
                self._migrate(source, warnings)
        except ConfigError as error:
            raise CannotMigrateError(str(error).removeprefix(f"{source.path}, ")) from None

    def _migrate(self, source: Source, warnings: list[logging.LogRecord]) -> None:
        config, plan = read_config(source.path), self._project.plan
        if "trainer_config" in config:  # An experiment file, which is run as it is.
            return
        commands = [command for command in self._commands if command.locate(command.config) == source.path]
        curriculum, sampler = (self._side_file(kind, config, commands) for kind in _SIDE_FILES)
        if is_flat(config):
            self._saw_flat_config = True
            scene = Scene(
                evidence.find_minors(self._project, config, commands, curriculum),
                self._project.options.agents,
                self._project.options.games or evidence.count_games(commands),
                partial(evidence.is_continuous, self._project, self._scenes),
            )
            nested = nest(config, scene)
        else:
            nested = Nested(to_current_form(deepcopy(config)) if _is_early_nested(config) else config)
        curricula, samplers = read_curricula(curriculum) if curriculum else {}, read_config(sampler) if sampler else {}
        data = with_old_parameters(nested.data, curricula, samplers)
        if data == config:
            return
        structure(to_current_form(deepcopy(data)), RunOptions)  # Never write what the trainer would refuse.

        writer = Writer()
        for path in (source.path, curriculum, sampler):
            if path and path.suffix.lower() in _YAML:
                writer.remember(Source.read(path))
        for key, section in nested.dead_keys:
            writer.retire(key, section)
        plan.rewrite(source, with_line_endings_of(source.text, writer.write(data)))

        for key, reason, remedy in nested.notes:
            plan.note(source.path, int(getattr(key, "origin", "0").split()[-1]), reason, remedy)
        for record in warnings:
            if place := re.fullmatch(r"(.+?)(?:, line (\d+))?: (.+)", record.getMessage(), re.DOTALL):
                plan.note(Path(place[1]), int(place[2] or 0), place[3], "Check this in the migrated config.")
        for path in filter(None, (curriculum, sampler)):
            self._folded.add(path)
            plan.note(path, 0, f"This is folded into {source.path.name}, so every run uses it.", "It can be deleted.")

    def _side_file(self, kind: str, config: Data, commands: list[Command]) -> Path | None:
        """The one that the user names, or that every script trains with, or that can belong to nothing else."""
        named: Path | None = getattr(self._project.options, kind)
        if named or not is_flat(config):
            return named
        if commands:
            return commands[0].locate(evidence.agreed_value(commands, f"--{kind}") or "")
        candidates = self._side_files[kind]
        if not self._is_only_config or len(candidates) != 1 or not self._project.owns(found := min(candidates)):
            return None
        brains = read_curricula(found).keys() - {ANY_BEHAVIOR} if kind == "curriculum" else set()
        return found if brains <= config.keys() or config.keys() == {"default"} else None

    def report_unused(self) -> None:
        for kind, paths in self._side_files.items():
            for path in paths - self._folded:
                if self._project.owns(path) and (self._saw_flat_config or path == self._project.path):
                    self._project.plan.note(
                        path,
                        0,
                        f"This {kind} is not folded into a config.",
                        f"If you train with it, run mlagents-migrate on its config with --{kind} and this path.",
                    )


def _is_early_nested(config: Data) -> bool:
    """0.17 had sections for curricula and samplers, and its snapshots had flat keys under `behaviors`."""
    behaviors = config.get("behaviors")
    sections = behaviors.values() if isinstance(behaviors, dict) else ()
    has_flat_keys = any(isinstance(section, dict) and "trainer" in section for section in sections)
    return has_flat_keys or "curriculum" in config or "parameter_randomization" in config


@contextmanager
def _collected_warnings() -> Iterator[list[logging.LogRecord]]:
    """The trainer logs what it finds doubtful in a config. Here that belongs in the report."""
    logger, handler = logging.getLogger("tf_trainers.settings"), BufferingHandler(capacity=100_000)
    logger.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logger.removeHandler(handler)
