"""The half of a behavior that acts and records. It knows nothing of learning, so it can run anywhere."""

from collections.abc import Callable

import attrs

from tf_trainers.errors import DivergenceError
from tf_trainers.experience.batch import Batch, Choice
from tf_trainers.experience.recorder import Recorder
from tf_trainers.experience.steps import Steps
from tf_trainers.policy.tf_policy import TFPolicy


@attrs.define
class Player:
    policy: TFPolicy
    recorder: Recorder
    counts_at_once: bool  # A step counts when it is taken, rather than when its segment closes.
    on_divergence: Callable[[DivergenceError], DivergenceError]  # Gives the error to raise.

    def act(self, team: int, batch: Batch) -> Choice | None:
        return self.act_with(self.policy, batch)

    def act_with(self, policy: TFPolicy, batch: Batch) -> Choice | None:
        """`policy` holds this behavior's weights, of now or earlier."""
        try:
            return policy.act(batch)
        except DivergenceError as error:
            raise self.on_divergence(error) from None

    def record(self, team: int, batch: Batch, choice: Choice | None) -> None:
        self.recorder.record(batch, choice)

    def forget(self, game: int) -> None:
        self.policy.forget(game)
        self.recorder.abandon(game)

    @property
    def uncounted_steps(self) -> int:
        return self.recorder.new_steps if self.counts_at_once else self.recorder.finished_steps

    def take(self) -> tuple[Steps, int]:
        """The finished segments, and how far they move the step count."""
        count = self.uncounted_steps
        return self.recorder.take(), count
