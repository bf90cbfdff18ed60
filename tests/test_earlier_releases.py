"""What a release of this trainer stored opens, whole, in every later one."""

import shutil
from pathlib import Path

import numpy as np
import yaml

from tf_trainers.graph.tensorflow import tf
from tf_trainers.trainers.sac.trainer import SACTrainer


def test_a_run_of_0_1_0_resumes_with_every_variable_and_its_replay_buffer(play, tmp_path, uncompiled):
    stored, resumed = Path(__file__).parent / "fixtures" / "release-0.1.0", {}
    shutil.copytree(stored, tmp_path / "results" / "run")

    class Watched(SACTrainer):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            resumed.update(step=self.step, held=self.replay.held, variables=self.policy.session.read())

    config = yaml.safe_load((stored / "config.yaml").read_text())
    played = play("pick", config=config, changes={"max_steps": 200}, resume=True, trainer_classes={"sac": Watched})

    checkpoint = tf.train.load_checkpoint(str(stored / "Pick" / "Pick-144.ckpt"))
    expected = {name: checkpoint.get_tensor(name) for name in checkpoint.get_variable_to_shape_map()}
    np.testing.assert_equal(resumed["variables"], expected)
    assert (resumed["step"], resumed["held"]) == (144, 64)
    assert played.results["Pick"].step >= 200
