"""Saves a behavior's checkpoints, each with its models, and loads one at the start."""

import logging
import math
import shutil
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any

import numpy as np

from tf_trainers.errors import CheckpointError, ExportError
from tf_trainers.file_names import AUTOSAVE, MODELS
from tf_trainers.files import written_aside
from tf_trainers.hooks import hook, is_replaced
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.saving.base_saver import BaseModelSaver, SavedState, failed_export_forgiven
from tf_trainers.saving.checkpoint import holds, read_checkpoint, write_checkpoint
from tf_trainers.saving.export import Exporter
from tf_trainers.saving.export.kinds import kinds_for
from tf_trainers.saving.importing import (
    GameScale,
    fit_architecture,
    in_agent_steps,
    keep_originals,
    with_room_to_explore,
)
from tf_trainers.saving.keeping import (
    delete_others,
    keep_if_best,
    lacking_models,
    own_stems,
    rotate,
    set_aside_damaged,
    status_of,
)
from tf_trainers.saving.loading import load_variables, open_checkpoint
from tf_trainers.saving.stems import Stem, stems_in
from tf_trainers.settings import TrainerSettings
from tf_trainers.specs import BehaviorSpec, Version

logger = logging.getLogger(__name__)


class TFModelSaver(BaseModelSaver):
    """`model_path` is the behavior's folder. Files are named after it, so that no name from a game is a path."""

    def __init__(
        self,
        trainer_settings: TrainerSettings,
        model_path: Path | str,
        load: bool = False,
        package: Version = (2, 0, 0),
        spec: BehaviorSpec | None = None,
        old_folder: Path | None = None,
    ) -> None:
        """old_folder: where the original saved this behavior, if that was elsewhere."""
        self._trainer = trainer_settings.trainer_type.value
        self.model_path, self.package = Path(model_path), package
        self._keep = trainer_settings.keep_checkpoints
        self._states: list[SavedState] = []
        self._loaded = False
        self._publisher: Thread | None = None
        # A run's own progress wins over init_path, which usually stays in the config.
        open_at = partial(open_checkpoint, behavior=self.model_path.name, game=spec)
        if load:
            self.source = open_at(self.model_path) or (open_at(old_folder) if old_folder else None)
        self.resumed = self.source is not None
        self._newest = self.source.source if self.source else None
        self._newest_step = self.source.step if self.source else math.inf
        if not self.resumed and (init_path := trainer_settings.init_path):
            self.source = open_at(Path(init_path))
            if not self.source:
                raise CheckpointError(f"There is no checkpoint at {init_path}. Check init_path or --initialize-from.")
        elif load and not self.resumed:
            logger.warning("%s holds no checkpoint, so that behavior starts from nothing.", self.model_path)

    def choose_architecture(self, configured: Architecture, scale: GameScale, training: bool) -> Architecture:
        if not self.source:
            return configured
        architecture = fit_architecture(self.source, configured, self._trainer if training else None, self.resumed)
        self.source = in_agent_steps(with_room_to_explore(self.source) if training else self.source, scale)
        return architecture

    def register(self, module: object) -> None:
        if isinstance(module, TFPolicy):
            self.policy = module  # Its session holds the optimizer's variables too.
            self._exporter = Exporter(module.architecture)
            with module.session.building():
                module.session.add_variable("global_step", np.array(0, np.int64), trainable=False)
        elif isinstance(module, SavedState):
            self._states.append(module)
            if self._loaded:
                self._restore(module)

    def initialize_or_load(self, policy: TFPolicy | None = None) -> None:
        policy = policy or self.policy
        if self.source:
            verb = f"Resuming at step {self.source.step}" if self.resumed else "Taking the first weights"
            logger.info("%s from %s.", verb, self.source.source)
            load_variables(policy.session, self.source, required=policy.weight_names if self.resumed else ())
        self._loaded = True
        for state in self._states:
            self._restore(state)

    def _restore(self, state: SavedState) -> None:
        if self.source and self.resumed and state.owner in self.source.states:
            state.restore(self.source.states[state.owner])

    @hook
    def save_checkpoint(self, behavior_name: str, step: int) -> str:
        stem = self._write(self.model_path, step)
        self._publish(stem, partial(self.export, str(stem.path), behavior_name))
        return str(stem.path)

    def save_during_play(self, behavior_name: str, step: int) -> None:
        # A script's own methods expect to find the files, and the weights as they were.
        if is_replaced(self.save_checkpoint) or is_replaced(self.export) or is_replaced(self.copy_final_model):
            super().save_during_play(behavior_name, step)
            return
        stem = self._write(self.model_path, step)
        export = partial(self._export, self._weights(), stem.path)

        def publish() -> None:
            with failed_export_forgiven():
                self._publish(stem, export)

        self._publisher = Thread(target=publish, name="publisher")
        self._publisher.start()

    @property
    def is_publishing(self) -> bool:
        return self._publisher is not None and self._publisher.is_alive()

    def _await_publisher(self) -> None:
        """Before anything else looks at the folder or uses the exporter."""
        if self._publisher:
            self._publisher.join()

    def finish_last_save(self, behavior_name: str) -> None:
        if not self._newest:
            return
        try:
            set_aside_damaged(self.model_path, self._newest)
        except OSError as error:
            logger.warning("A damaged checkpoint stays in %s: %s.", self.model_path, error)
        newest = Stem(self._newest)
        if newest in stems_in(self.model_path):
            export = partial(self.export, str(newest.path), behavior_name)
            self._publish(newest, export if newest in self._lacking_models() else None)
        if not is_replaced(self.export):  # A script's own takes the loaded weights, which are only the newest's.
            self._supply_older_models()

    def _lacking_models(self) -> list[Stem]:
        kinds = kinds_for(self.policy.architecture, self.package)
        return lacking_models(self.model_path, {kind.suffix for kind in kinds})

    def _supply_older_models(self) -> None:
        for stem in self._lacking_models():
            with suppress(CheckpointError):  # Damage in one that nothing depends on.
                self._exporter.write_all(read_checkpoint(stem).variables, self.package, stem.path, None)

    def save_elsewhere(self, step: int) -> Path | None:
        with suppress(OSError), ExitStack() as on_failure:
            folder = Path(tempfile.mkdtemp(prefix="tf-trainers-rescue-"))
            on_failure.callback(folder.rmdir)
            with suppress(CheckpointError):
                self._write(folder, step)
                on_failure.pop_all()
                return folder
        return None

    def _publish(self, stem: Stem, export: Callable[[], None] | None) -> None:
        """All that follows a checkpoint. Rotation comes whatever fails, since it is what frees the disk."""
        try:
            with ExitStack() as afterwards:
                afterwards.callback(rotate, stem, self._keep)
                afterwards.callback(keep_if_best, stem)
                if export:
                    export()
                self.copy_final_model(str(stem.path))
        except (OSError, CheckpointError) as error:
            cause = str(error).rstrip(".")
            raise ExportError(f"The files that go with {stem.path} are not all up to date: {cause}.") from error

    def autosave(self, behavior_name: str, step: int) -> None:
        if step == self._newest_step:  # Only a full checkpoint can safely replace what that step has.
            self.save_checkpoint(behavior_name, step)
        else:
            delete_others(self._write(self.model_path / AUTOSAVE, step))

    @hook
    def export(self, output_filepath: str, behavior_name: str) -> None:
        self._await_publisher()
        self._export(self._weights(), Path(output_filepath))

    def _weights(self) -> dict[str, np.ndarray]:
        names = self.policy.weight_names  # Picked from all, since a call for just these would have to be linked first.
        return {name: value for name, value in self.policy.session.snapshot().items() if name in names}

    def _export(self, weights: Mapping[str, np.ndarray], stem: Path) -> None:
        for path in self._exporter.write_all(weights, self.package, stem, self.model_path):
            logger.info("Exported %s", path)

    @hook
    def copy_final_model(self, stem: str) -> None:
        """Copies a checkpoint's models to `<run>/<behavior>.onnx`, where users look."""
        for suffix in MODELS:
            if (source := Stem(Path(stem)).file(suffix)).exists():
                with written_aside(Stem(self.model_path).file(suffix)) as draft:
                    shutil.copyfile(source, draft)

    def status(self) -> dict[str, Any]:
        self._await_publisher()
        return status_of(self.model_path, self._newest_step)

    def close(self) -> None:
        self._await_publisher()
        self._exporter.close()

    def _write(self, folder: Path, step: int) -> Stem:
        self._await_publisher()
        session, stem = self.policy.session, Stem(folder / f"{self.model_path.name}-{step}")
        session.write({"global_step": step})
        try:
            keep_originals(self.model_path, stem, is_first_save=not own_stems(self.model_path))
        except OSError as error:
            raise CheckpointError(f"Cannot keep the files that {stem.path} would replace: {error}.") from error

        states = {state.owner: state.get() for state in self._states}
        variables, is_newest = session.snapshot(), stem.path == self._newest
        is_saved = is_newest and holds(stem, variables)
        if is_newest and not is_saved:
            # Its files cannot be replaced all at once, so a timed save stands in until they are whole again.
            self._write(folder / AUTOSAVE, step)
            try:
                stem.delete()
            except OSError as error:
                raise CheckpointError(f"Cannot replace the checkpoint {stem.path}: {error}.") from error
        write_checkpoint(stem, None if is_saved else variables, self.policy.architecture, states, self._trainer)
        self._newest, self._newest_step = stem.path, step
        return stem
