"""Random network distillation (Burda et al. 2018): a reward for observations unlike those seen so far."""

from tf_trainers.graph.descent import masked_mean
from tf_trainers.graph.tensorflow import Tensor, tf
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.rewards.learned import LearnedRewardSignal, Transitions, encode


class RNDRewardSignal(LearnedRewardSignal):
    title, key = "Rnd", "rnd"
    stops_at_done = False
    waits_for_training = False  # At the start, everything is new.

    def create_variables(self, policy: TFPolicy, inputs: Transitions) -> list[tf.Variable]:
        self._target = self.create_body(policy, self.body.plan, f"{self.key}/target")
        encode(self._target, inputs.obs)  # Its weights are saved, and never trained.
        return self.weights.create(lambda: encode(self.body, inputs.obs))

    def reward_graph(self, batch: Transitions) -> Tensor:
        return tf.reduce_sum(tf.square(encode(self.body, batch.obs) - encode(self._target, batch.obs)), axis=1)

    def gradient_step(self, batch: Transitions) -> dict[str, Tensor]:
        loss = masked_mean(self.reward_graph(batch), batch.acted)
        self.descent.minimize(loss)
        return {"Losses/RND Loss": loss}
