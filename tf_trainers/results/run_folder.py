"""results/<run-id>/: who may use it, and the files in it that describe the run."""

import glob
import json
import os
from contextlib import ExitStack
from pathlib import Path

import filelock
import yaml

from tf_trainers.errors import CheckpointError, GameError
from tf_trainers.file_names import (
    CONFIGURATION,
    GRAPHS,
    INDEX,
    LOGS,
    MODELS,
    SHARP_GRAPH,
    STATUS,
    TIMERS,
    TORCH,
    file_name,
)
from tf_trainers.files import clear_debris, move_aside, write_file
from tf_trainers.results import status
from tf_trainers.results.layout import ORIGIN
from tf_trainers.settings import RunOptions, TrainerSettings
from tf_trainers.stats import CSVWriter, StatsWriter, TensorboardWriter, Timers

_LOADABLE = {INDEX, TORCH, *GRAPHS}  # The suffixes of every era's checkpoints and frozen graphs.
_WEIGHTS = {*_LOADABLE, *MODELS}
_LOCKS = ".locks"


class RunFolder:
    """Entering claims the folder for this run, or says why it cannot be had.

    Inference claims nothing and writes only to its own logs, so it can watch a run that is still training.
    A subclass may replace the steps of entering: `lock`, `tidy_up`, `decide_to_resume` and `holds_earlier_run`.
    """

    def __init__(self, options: RunOptions) -> None:
        self.settings = options.checkpoint_settings
        self._is_flat = options.is_flat
        self._run_id = self.settings.run_id
        self.inference = self.settings.inference
        self.path = self.settings.write_path
        self.logs = self.settings.own_logs_dir
        mount = options.docker_target_name
        self.old_root = Path("/", mount) if mount else Path()  # It holds the models/ and summaries/ of 0.16 and before.
        self.resuming = False
        self._resumes_from_models = False  # Those releases wrote no status file.
        self._status_path = self.settings.run_logs_dir / STATUS
        self._moved_to: Path | None = None
        self._names: dict[str, str] = {}  # The first behavior to use each file name, ignoring letter case.
        self._held = ExitStack()

    def __enter__(self) -> RunFolder:
        try:
            with ExitStack() as held:
                if not self.inference:
                    held.enter_context(self.lock())
                    self.tidy_up()
                self.resuming = self.decide_to_resume()
                if not self.resuming and not self.inference and self.holds_earlier_run():
                    self._moved_to = move_aside(self.path)
                self.logs.mkdir(parents=True, exist_ok=True)
                self._held = held.pop_all()
        except filelock.Timeout:
            raise self._in_use(self.path) from None
        except OSError as error:
            raise CheckpointError(
                f"Cannot prepare {self.path} for this run: {error}. "
                "Close programs that have it open, or choose another --run-id or --results-dir."
            ) from error
        return self

    def __exit__(self, *exception: object) -> None:
        self._held.close()

    def file_name(self, name: str) -> str:
        """What a behavior's folder and models are called."""
        stem = file_name(name)
        try:
            os.fsencode(stem)
        except UnicodeEncodeError as error:
            raise GameError(
                f"The behavior {name!r} cannot name a folder in this locale, whose encoding is {error.encoding}. "
                "Set the environment variable PYTHONUTF8 to 1, or use a UTF-8 locale."
            ) from None
        first = self._names.setdefault(stem.casefold(), name)
        if first != name and (self.path / LOGS.upper()).exists():  # True only where letter case is ignored.
            raise GameError(
                f"The behaviors {first!r} and {name!r} differ only in letter case, so on this file system "
                "their models would overwrite each other. Rename one in its Behavior Parameters."
            )
        return stem

    def behavior_folder(self, name: str) -> Path:
        """Where a behavior's checkpoints and event files go. A training run gets it made."""
        folder = self.path / self.file_name(name)
        if not self.inference:
            folder.mkdir(exist_ok=True)
        return folder

    def first_weights(self, name: str, init_path: str | None) -> str | None:
        """Where a behavior takes them from, going by its own `init_path` and by --initialize-from."""
        path = Path(init_path) if init_path else None
        if run_id := self.settings.initialize_from:
            source = self.weights_of(run_id, name)
            # From 0.28 `init_path` was a .pt file, and won. Before that it was a folder, and lost.
            if path and path.name == init_path:
                path = source / path
            elif not (path and path.suffix == TORCH):
                path = source
        return str(self.after_move(path)) if path else None

    def weights_of(self, run_id: str, name: str) -> Path:
        """Where a run of any era keeps a behavior's weights, or would keep them today."""
        usual = Path(self.settings.results_dir, run_id, self.file_name(name))
        return usual if _is_loadable(self.after_move(usual)) else self._old_place(run_id, name) or usual

    def old_folder(self, name: str) -> Path | None:
        """On a resume, where ML-Agents 0.16 or before saved this behavior."""
        return self._old_place(self._run_id, name) if self.resuming else None

    def after_move(self, path: Path) -> Path:
        """Where `path` is now. A run may take its first weights from the very run that --force moved aside."""
        inside, folder = Path(os.path.abspath(path)), Path(os.path.abspath(self.path))
        if self._moved_to and inside.is_relative_to(folder):
            return self._moved_to / inside.relative_to(folder)
        return path

    def stats_writers(self) -> list[StatsWriter]:
        """The writers whose files belong in this folder."""
        if self.inference:
            return []
        return [TensorboardWriter(self.path), *([CSVWriter(self.path)] if self._is_flat else [])]

    def write_configuration(self, options: RunOptions, used: dict[str, TrainerSettings]) -> None:
        """`options` holds the seed that was drawn, and `used` the settings of each behavior that has connected."""
        if not self.inference:
            configuration = options.as_dict()
            configuration["num_runs"] = 1  # Each of several runs records only itself.
            configuration["behaviors"].update({name: settings.as_dict() for name, settings in used.items()})
            write_file(self.path / CONFIGURATION, yaml.safe_dump(configuration, sort_keys=False))

    def write_status(self, behaviors: status.Status, lessons: dict[str, int]) -> None:
        if not self.inference:
            status.write_status(self._status_path, behaviors, lessons)

    def read_status(self) -> status.Status:
        """Entries by behavior and by parameter. A damaged or missing file gives a warning and none."""
        was_migrated = (self.path / ORIGIN).exists() and not self._status_path.exists()  # Its era wrote none.
        return {} if self._resumes_from_models or was_migrated else status.read_status(self._status_path)

    def write_timers(self, timers: Timers) -> None:
        write_file(self.logs / TIMERS, json.dumps(timers.as_tree(), indent=4))

    def _old_runs(self, run_id: str) -> list[Path]:
        """Most releases added the index of --num-runs to the run id."""
        return [self.old_root / "models" / run_id, self.old_root / "models" / f"{run_id}-0"]

    def _old_place(self, run_id: str, name: str) -> Path | None:
        places = []
        for run in (Path(self.settings.results_dir, run_id), *self._old_runs(run_id)):
            # Up to 0.5 all brains shared the run's folder. In 0.6 each had a frozen graph beside its own.
            shared_graph = f"*_{glob.escape(run.name.removesuffix('-0'))}*{SHARP_GRAPH}"
            if any(run.glob(f"*{INDEX}")) or any(run.glob(shared_graph)):
                places.append(run)
            places += [run / self.file_name(name), run / (self.file_name(name) + SHARP_GRAPH)]
        return next(filter(_is_loadable, places), None)

    def tidy_up(self) -> None:
        clear_debris(self.path)

    def lock(self) -> filelock.BaseFileLock:
        for other in self._overlapping_runs():
            try:
                with _lock_of(other):
                    pass
            except filelock.Timeout:
                raise self._in_use(other) from None
        return _lock_of(self.path)

    def _overlapping_runs(self) -> list[Path]:
        """Run ids may be nested. These are the runs whose files this one could clear away or move aside."""
        runs = [lock.parent.parent / lock.name for lock in self.path.glob(f"**/{_LOCKS}/*")]
        if self.path.exists() and not self.settings.run_logs_dir.exists():  # It may be a behavior's folder.
            runs += self.path.parents[: len(Path(self._run_id).parts) - 1]
        return runs

    def _in_use(self, run: Path) -> CheckpointError:
        return CheckpointError(
            f"Another process is training the run '{run.relative_to(self.settings.results_dir).as_posix()}' in {run}. "
            "Stop it, or give this run a different --run-id."
        )

    def decide_to_resume(self) -> bool:
        # Only weights make a run worth refusing for: a failed start must not block the next try.
        has_saved = any(file.suffix in _WEIGHTS for file in self.path.rglob("*"))
        if has_saved and (self.settings.resume or self.settings.auto_resume):
            return True
        # Our own copies in models/ hold frozen graphs, so only an outright --resume goes by one.
        wanted = _LOADABLE if self.settings.resume else {INDEX} if self.settings.auto_resume else set()
        if wanted and any(file.suffix in wanted for run in self._old_runs(self._run_id) for file in run.rglob("*")):
            self._resumes_from_models = True
            return True
        if self.settings.resume and not self.settings.auto_resume:
            raise CheckpointError(
                f"There is nothing to resume: {self.path} holds no checkpoint of the run '{self._run_id}'. "
                "Check --run-id and --results-dir, or leave out --resume to train a new run."
            )
        plays_another = self.inference and self.settings.initialize_from
        if has_saved and not (self.settings.force or self._is_flat or plays_another):
            remedies = (
                "--resume to play it, --initialize-from to play another run"
                if self.inference
                else "--resume to go on from it, --force to move it aside and start again"
            )
            raise CheckpointError(
                f"Previous data from the run '{self._run_id}' was found in {self.path}. "
                f"Use {remedies}, or a different --run-id."
            )
        return False

    def holds_earlier_run(self) -> bool:
        """Whether a new run has to move the folder aside. The logs of a failed start are no reason to."""
        entries = (entry for entry in self.path.glob("*") if entry.name not in (LOGS, CONFIGURATION))
        return any(not entry.is_dir() or any(entry.iterdir()) for entry in entries)


def _lock_of(run: Path) -> filelock.BaseFileLock:
    # The system drops the lock when its process dies. It lies outside the run's folder, which may be renamed.
    locks = run.parent / _LOCKS
    locks.mkdir(parents=True, exist_ok=True)
    return filelock.FileLock(locks / run.name, timeout=0, thread_local=False)


def _is_loadable(place: Path) -> bool:
    return place.is_file() or any(file.suffix in _LOADABLE for file in place.rglob("*"))
