"""What the controller knows of a trainer, and what a trainer knows of its run."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs

from tf_trainers.demos import Demonstrations
from tf_trainers.experience.batch import Batch, Choice
from tf_trainers.experience.episodes import Episodes
from tf_trainers.experience.steps import Steps
from tf_trainers.saving.base_saver import SavedState
from tf_trainers.saving.importing import GameScale
from tf_trainers.settings import TrainerSettings
from tf_trainers.specs import Version
from tf_trainers.stats import StatsReporter, Timers
from tf_trainers.trainers.rehearsals import Rehearsals


@attrs.frozen
class TrainerContext:
    folder: Path  # The behavior's own, for its checkpoints.
    stats: StatsReporter
    timers: Timers = attrs.field(factory=Timers)
    rehearsals: Rehearsals | None = None
    seed: int = 0
    training: bool = True
    resuming: bool = False
    old_folder: Path | None = None  # Where the original saved the run that is resumed, if not in `folder`.
    scale: GameScale = attrs.field(factory=GameScale)
    package: Version = (2, 0, 0)  # The Unity package to export for.
    device: str | None = None
    demonstrations: Demonstrations | None = None  # Read in the way that this game lays out its images.
    shared_states: tuple[SavedState, ...] = ()  # Of the whole run, such as its lessons.
    status: dict[str, Any] = attrs.field(factory=dict)  # On a resume, the behavior's entry in training_status.json.
    counts_at_once: bool = False  # A step counts when it is taken, as ticks did, rather than when its segment closes.
    prompt: bool = False  # Report each episode as it ends, because a curriculum is waiting for it.
    should_stop: Callable[[], bool] = lambda: False  # Once true, an update ends after its present call into the graph.


class Trainer(ABC):
    """Plays for every team of one behavior, and learns from it. Each tick is `act`, `record`, then `advance`."""

    behavior_name: str
    settings: TrainerSettings
    context: TrainerContext
    step: int  # Agent steps that have been learned from, over all resumes.
    reward: float | None  # The mean over recent episodes.
    elo: float | None = None
    saves = 0  # Counts up with each checkpoint.

    @property
    def is_publishing(self) -> bool:
        """Whether the last checkpoint's models are still being written. `status` waits for them."""
        return False

    @property
    def should_still_train(self) -> bool:
        # The trainers that counted ticks stopped one past max_steps.
        return self.context.training and self.step < self.settings.max_steps + self.context.counts_at_once

    @property
    def is_finished(self) -> bool:
        """It then plays on for the other behaviors' sake, but nothing of it changes."""
        return self.context.training and not self.should_still_train

    @abstractmethod
    def act(self, team: int, batch: Batch) -> Choice | None:
        """The games wait for this, so it does nothing else."""

    @abstractmethod
    def record(self, team: int, batch: Batch, choice: Choice | None) -> None: ...

    @abstractmethod
    def forget(self, game: int) -> None:
        """That game's agents have all restarted."""

    @abstractmethod
    def advance(self) -> Episodes | None:
        """Learns if there is enough to learn from. If it counted any steps, returns the episodes that they ended."""

    @abstractmethod
    def absorb(self, steps: Steps, learn: bool = True, count: int | None = None) -> Episodes | None:
        """Learns from finished segments, wherever they were played. The step goes up by theirs, or by `count`."""

    @abstractmethod
    def save_model(self) -> None:
        """Ends the run: writes the last summary, and saves and exports the last sound weights."""

    @abstractmethod
    def status(self) -> dict[str, Any]:
        """This behavior's entry in training_status.json."""

    @abstractmethod
    def close(self) -> None: ...
