from mlagents.trainers.adapter import Adapter
from mlagents.trainers.policy.tf_policy import TFPolicy
from tf_trainers import cloning


class BCModule(Adapter):
    """An optimizer has one as `bc_module` if its settings have `behavioral_cloning`."""

    INSTEAD = "Set behavioral_cloning in the TrainerSettings, and use optimizer.bc_module."

    def __init__(self, core: cloning.BCModule, policy: TFPolicy, *older: object, **older_keywords: object) -> None:
        if not isinstance(core, cloning.BCModule):
            raise TypeError(f"A BCModule cannot be made alone. {self.INSTEAD}")
        self.core, self.policy = core, policy

    @property
    def current_lr(self) -> float:
        return self.core.learning_rate(self.policy.get_current_step())

    def update(self) -> dict[str, float]:
        return self.core.update(self.policy.get_current_step())
