from mlagents.trainers.buffer import AgentBuffer
from mlagents.trainers.conversion import to_buffer, to_steps
from mlagents.trainers.sac.optimizer_tf import SACOptimizer
from mlagents.trainers.trainer.rl_trainer import RLTrainer
from mlagents_envs.old_names import with_old_names
from tf_trainers.experience.steps import concatenate
from tf_trainers.trainers.sac import trainer as core


@with_old_names
class SACTrainer(RLTrainer):
    CORE = core.SACTrainer
    __init__ = RLTrainer.__init__  # Its own, for `with_old_names` to give the old keyword.

    def create_sac_optimizer(self) -> SACOptimizer:
        return SACOptimizer(self.policy, self.trainer_settings)

    def _create_optimizer(self) -> SACOptimizer:
        return self.create_sac_optimizer()

    @property
    def update_buffer(self) -> AgentBuffer:
        """A copy of the replay buffer. Assign to it to replace that."""
        parts = [part.steps for part in self.core.replay.contents()]
        return to_buffer(concatenate(parts), self.policy.channels_first) if parts else AgentBuffer()

    @update_buffer.setter
    def update_buffer(self, buffer: AgentBuffer) -> None:
        steps, _ = to_steps(buffer, self.core.spec, self.policy.m_size, self.policy.channels_first)
        self.core.replay.clear()
        if steps.rows:
            self.core.replay.add(self.core.optimizer.with_critic_memory(steps))

    def save_replay_buffer(self) -> None:
        self.core.replay_file.save(self.step)

    def load_replay_buffer(self) -> None:
        self.core.replay.clear()
        self.core.replay_file.load(self.step)
