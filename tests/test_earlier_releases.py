"""What a release of this trainer stored opens, whole, in every later one."""

import shutil
from pathlib import Path

import numpy as np
import yaml

from tf_trainers.graph.tensorflow import tf
from tf_trainers.trainers.factory import TRAINERS


def resume(play, tmp_path, release, trainer_type):
    """Trains on from a stored run. Returns how the trainer started, and the variables in the checkpoint."""
    stored, started = Path(__file__).parent / "fixtures" / f"release-{release}", {}
    shutil.copytree(stored, tmp_path / "results" / "run")

    class Watched(TRAINERS[trainer_type]):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            held = self.replay.held if trainer_type == "sac" else None
            started.update(step=self.step, held=held, variables=self.policy.session.read())

    config, classes = yaml.safe_load((stored / "config.yaml").read_text()), {trainer_type: Watched}
    played = play("pick", config=config, changes={"max_steps": 200}, resume=True, trainer_classes=classes)
    assert played.results["Pick"].step >= 200
    checkpoint = tf.train.load_checkpoint(str(stored / "Pick"))
    return started, {name: checkpoint.get_tensor(name) for name in checkpoint.get_variable_to_shape_map()}


def test_a_run_of_0_1_0_resumes_with_every_variable_and_its_replay_buffer(play, tmp_path, uncompiled):
    started, stored = resume(play, tmp_path, "0.1.0", "sac")
    np.testing.assert_equal(started["variables"], stored)
    assert (started["step"], started["held"]) == (144, 64)


def test_a_ppo_run_of_0_2_0_resumes_with_every_variable(play, tmp_path, uncompiled):
    started, stored = resume(play, tmp_path, "0.2.0", "ppo")
    assert stored["beta1_power"] < 0.5
    np.testing.assert_equal(started["variables"], stored)
