"""Finds the training commands in scripts and notebooks, and reports each old flag with its replacement."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mlagents_migrate.project import Project
from mlagents_migrate.python.notebooks import Notebook
from mlagents_migrate.source import Source
from tf_trainers.cli.flags import make_parser

_IN_CONFIG = "Once the config is migrated with it, remove the flag: it is then under environment_parameters."
REPLACEMENTS = {
    "--train": "Remove it: training is the default.",
    "--load": "Use --resume.",
    "--save-freq": "Set checkpoint_interval in the config. It counts agent steps: this value times the agents.",
    "--keep-checkpoints": "Set keep_checkpoints in the config.",
    "--curriculum": _IN_CONFIG,
    "--sampler": _IN_CONFIG,
    "--lesson": "--resume continues from the saved lesson. To start later, remove the first lessons from the config.",
    "--slow": "Use --time-scale 1, with --width and --height.",
    "--worker-id": "Use --base-port, with 5005 plus this value.",
    "--num-runs": "Run the command once for each --run-id.",
    "--docker-target-name": "Give the mounted paths in full, and use --results-dir.",
    "--multi-gpu": "Remove it: training uses one device.",
    "--cpu": "Use --torch-device cpu.",
    "--torch": "Remove it: training runs on TensorFlow.",
    "--tensorflow": "Remove it: training runs on TensorFlow.",
}

_SCRIPTS = (".sh", ".bash", ".zsh", ".command", ".slurm", ".sbatch", ".bat", ".cmd", ".ps1")
_PROGRAM = r"mlagents-learn(?:\.exe)?|mlagents\.trainers\.learn|(?<![\w-])learn\.py"
_CONTINUED = r"[\\^`][ \t]*\r?\n"
_COMMAND = re.compile(rf"(?:{_PROGRAM})[\"']?(?=\s)((?:{_CONTINUED}|\"[^\"\n]*\"|(?!\s#)[^\n;|&>])*)")
_WORD = re.compile(rf"{_CONTINUED}|((?:\"[^\"\n]*\"|'[^'\n]*'|(?!{_CONTINUED})\S)+)")
_COMMENT = re.compile(r"\s*(#|::|@?rem\b|@?echo\b)", re.IGNORECASE)


@dataclass(frozen=True)
class Flag:
    value: str
    line: int


@dataclass(frozen=True)
class Command:
    script: Path
    line: int
    config: str  # as written
    flags: dict[str, Flag]

    def locate(self, written: str) -> Path | None:
        """The script may have been run from its own folder, or from one above."""
        places = (folder / written.replace("\\", "/") for folder in self.script.parents)
        return next((place.resolve() for place in places if written and os.path.exists(place)), None)


def find_commands(project: Project) -> list[Command]:
    known = set(re.findall(r"--[a-z][\w-]*", make_parser().format_help()))
    commands: list[Command] = []

    def read(source: Source) -> None:
        if not re.search(_PROGRAM, source.text):
            return
        notebook = Notebook(source.text) if source.path.suffix.lower() == ".ipynb" else None
        for line, words in _command_lines(notebook.code if notebook else source.text):
            if notebook:
                line, words = notebook.file_line(line), [(word, notebook.file_line(at)) for word, at in words]
            commands.append(_parse(source.path, line, words, known))

    project.each(project.files(*_SCRIPTS, ".ipynb"), "Reading scripts", read)
    return commands


def _command_lines(text: str) -> Iterator[tuple[int, list[tuple[str, int]]]]:
    """Each command's line, and its arguments with theirs."""
    for command in _COMMAND.finditer(text):
        if not _COMMENT.match(text, text.rfind("\n", 0, command.start()) + 1):
            line = text.count("\n", 0, command.start()) + 1
            words = (word for word in _WORD.finditer(command[1]) if word[1])
            yield line, [(re.sub("[\"']", "", w[1]), line + command[1].count("\n", 0, w.start())) for w in words]


def _parse(script: Path, line: int, words: list[tuple[str, int]], known: set[str]) -> Command:
    flags = {}
    for (word, at), (following, _) in zip(words, [*words[1:], ("", 0)], strict=False):
        typed, equals, value = word.partition("=")
        meant = [typed] if typed in known else [name for name in known if name.startswith(typed)]
        if meant == ["--env-args"]:  # The rest is the game's.
            break
        if typed.startswith("--") and len(meant) == 1:
            flags[meant[0]] = Flag(value if equals else following, at)
    configs = (word for word, _ in words if word.lower().endswith((".yaml", ".yml")) and not word.startswith("-"))
    values = {flag.value for name, flag in flags.items() if name in ("--curriculum", "--sampler")}
    return Command(script, line, next((word for word in configs if word not in values), ""), flags)


def report_old_flags(project: Project, commands: list[Command]) -> None:
    source = project.options.source
    for command in filter(lambda command: project.owns(command.script), commands):
        flags = command.flags
        says_mode = flags.keys() & {"--train", "--inference", "--resume"}
        for name in flags.keys() & REPLACEMENTS.keys():
            remedy = REPLACEMENTS[name]
            if name == "--load" and not says_mode:
                remedy = (
                    "Use --resume --inference: without --train it only played, but with a migrated config it trains."
                )
            project.plan.note(command.script, flags[name].line, f"{name} is an old flag.", remedy)
        if source and source < (1, 0) and not says_mode and "--load" not in flags:
            project.plan.note(
                command.script, command.line, "Without --train this only played; now it trains.", "Add --inference."
            )
