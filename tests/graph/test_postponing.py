import subprocess
import sys

from tf_trainers.graph.postponing import postponed


def test_a_postponed_module_loads_once_when_it_is_first_read(tmp_path, monkeypatch, capsys):
    (tmp_path / "heavy.py").write_text("print('loading')\nanswer = 42")
    monkeypatch.syspath_prepend(tmp_path)
    with postponed(["heavy", "sys"]):
        import heavy

        assert sys.modules["sys"] is sys
    assert "heavy" not in sys.modules
    assert not capsys.readouterr().out
    assert heavy.answer == sys.modules["heavy"].answer == 42
    assert "answer" in dir(heavy)
    assert capsys.readouterr().out == "loading\n"
    del sys.modules["heavy"]


def test_what_training_leaves_unloaded_still_works_for_scripts():
    script = """
import sys
import tf_trainers.trainers.factory
import tensorflow as tf

assert not [name for name in sys.modules if name in ("keras", "h5py", "requests") or "profiler_plugin" in name]
assert tf.profiler.experimental.Trace and tf.compat.v1.profiler.profile and tf.keras.optimizers.Adam
from tensorflow.compat.v1.profiler import Profiler
"""
    subprocess.run([sys.executable, "-c", script], check=True)
