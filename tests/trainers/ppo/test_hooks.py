import numpy as np
import pytest

from tf_trainers.graph.tensorflow import tf, v1
from tf_trainers.saving.loading import open_checkpoint
from tf_trainers.trainers.ppo.optimizer_tf import PPOOptimizer
from tf_trainers.trainers.ppo.trainer import PPOTrainer

SHORT = {"max_steps": 1000, "hyperparameters": {"batch_size": 100, "buffer_size": 390, "num_epoch": 2}}


def training_with(make_optimizer):
    class Optimizer(PPOOptimizer):
        @classmethod
        def create_optimizer_op(cls, learning_rate, name="Adam"):
            return make_optimizer(learning_rate)

    class Trainer(PPOTrainer):
        def create_ppo_optimizer(self):
            return Optimizer(self.policy, self.settings)

    return {"trainer_classes": {"ppo": Trainer}}


def test_another_optimizer_trains_on_the_compiled_path(play, capsys):
    run = play("pick", changes={"max_steps": 20_000}, **training_with(v1.train.RMSPropOptimizer))
    slots = {name.rpartition("/")[2] for name in open_checkpoint(run.folder / "Pick").variables}
    assert "RMSProp" in slots
    assert "Adam" not in slots
    assert run.reward() > 0.45  # Random play scores 0.33.
    assert "XLA" not in capsys.readouterr().out


class PythonOptimizer(v1.train.GradientDescentOptimizer):
    """Calls into Python at every step, which XLA cannot compile."""

    def __init__(self, learning_rate, calls):
        super().__init__(learning_rate)
        self.calls = calls

    def apply_gradients(self, gradients):
        def note(rate):
            self.calls.append(float(rate))
            return np.float32(0)

        with tf.control_dependencies([tf.numpy_function(note, [self._learning_rate], tf.float32)]):
            return super().apply_gradients(gradients)


def test_an_optimizer_that_xla_cannot_compile_makes_every_step_with_one_notice(play, capsys):
    rates = []
    play("pick", changes=SHORT, **training_with(lambda rate: PythonOptimizer(rate, rates)))
    # Updates at steps 400 and 800, each of two epochs of four batches, on a linear schedule from 0.001.
    assert rates == pytest.approx([0.0006] * 8 + [0.0002] * 8)
    assert capsys.readouterr().out.count("XLA cannot compile") == 1


def test_a_buffer_smaller_than_a_batch_still_trains(play):
    rates, tiny = [], {"batch_size": 390, "buffer_size": 20, "num_epoch": 1}
    play("pick", changes=SHORT | {"hyperparameters": tiny}, **training_with(lambda rate: PythonOptimizer(rate, rates)))
    assert len(rates) == 2
