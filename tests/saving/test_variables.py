import numpy as np

from tf_trainers.graph.tensorflow import tf, v1
from tf_trainers.saving.variables import read_variables, write_variables

VALUES = {
    "policy/kernel": np.arange(6, dtype=np.float32).reshape(2, 3),
    "global_step": np.array(2**40),
    "running_mean": np.array([0.1, -3.0]),
    "empty": np.zeros((0, 4), np.float32),
}


def test_the_files_are_those_that_a_saver_writes(tmp_path):
    write_variables(tmp_path / "ours", VALUES)
    with tf.Graph().as_default(), v1.Session() as session:
        saver = v1.train.Saver({name: v1.Variable(value) for name, value in VALUES.items()})
        session.run(v1.global_variables_initializer())
        saver.save(session, str(tmp_path / "theirs"), write_meta_graph=False)
    for suffix in ".index", ".data-00000-of-00001":
        assert (tmp_path / f"ours{suffix}").read_bytes() == (tmp_path / f"theirs{suffix}").read_bytes()
    np.testing.assert_equal(read_variables(tmp_path / "ours"), VALUES)
