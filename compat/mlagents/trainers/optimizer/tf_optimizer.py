from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from mlagents.trainers.adapter import with_hooks
from mlagents.trainers.buffer import AgentBuffer
from mlagents.trainers.conversion import as_stored, channels_last
from mlagents.trainers.optimizer import Optimizer
from mlagents.trainers.policy.tf_policy import TFPolicy
from mlagents.trainers.tf.components.bc.module import BCModule
from mlagents.trainers.tf.components.reward_signals import RewardSignal
from tf_trainers.experience.steps import Ending, Steps
from tf_trainers.graph.tensorflow import Tensor
from tf_trainers.hooks import hook, is_replaced
from tf_trainers.settings import TrainerSettings
from tf_trainers.trainers import optimizer as core


class TFOptimizer(Optimizer):
    NEVER_CALLED = (
        *("update", "update_reward_signals", "get_trajectory_value_estimates", "create_reward_signals"),
        *("_create_losses", "_create_ppo_optimizer_ops", "_create_sac_optimizer_ops", "_construct_feed_dict"),
        *("_create_cc_critic", "_create_dc_critic", "_execute_model"),
    )
    CORE: ClassVar[Any] = core.TFOptimizer

    def __init__(self, policy: TFPolicy, trainer_params: TrainerSettings) -> None:
        self.policy, self.sess = policy, policy.sess
        # The core is quicker when it knows that the optimizer is its own.
        hooks = {"create_optimizer_op": self.create_optimizer_op} if is_replaced(self.create_optimizer_op) else {}
        self.core = with_hooks(self.CORE, **hooks)(policy.core, trainer_params)
        self.learning_rate = self.core.learning_rate
        self.reward_signals = {
            name: RewardSignal.around(signal, policy) for name, signal in self.core.reward_signals.items()
        }
        self.bc_module = self.core.bc_module and BCModule(self.core.bc_module, policy)

    @classmethod
    @hook
    def create_optimizer_op(cls, learning_rate: Tensor, name: str = "Adam") -> Any:
        """Every optimizer comes from here: the policy's, the critics', the reward signals' and cloning's."""
        return core.TFOptimizer.create_optimizer_op(learning_rate, name)

    def get_trajectory_value_estimates(
        self, batch: AgentBuffer, next_obs: Sequence[np.ndarray], done: bool
    ) -> tuple[dict[str, np.ndarray], dict[str, float]]:
        """By reward signal: the value of each entry, and that of `next_obs`."""
        steps, rows = self.policy.to_steps(batch)
        steps.ending[-1] = Ending.DONE  # The critic's memory is not carried on to the next call.
        for index, (column, readings) in enumerate(zip(steps.obs, next_obs, strict=True)):
            turned = index in self.policy.channels_first
            column[-1] = as_stored(channels_last(readings, column.shape[1:]) if turned else readings, column.dtype)
        values = dict(zip(self.reward_signals, self._values(steps).T, strict=True))
        ends = {name: done and signal.use_terminal_states for name, signal in self.reward_signals.items()}
        return (
            {name: column[rows] for name, column in values.items()},
            {name: 0.0 if ends[name] else float(column[-1]) for name, column in values.items()},
        )

    def _values(self, steps: Steps) -> np.ndarray:
        """[rows, signals]"""
        raise NotImplementedError("Only PPOOptimizer and SACOptimizer can value a buffer.")
