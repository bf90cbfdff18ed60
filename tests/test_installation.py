import sys

import pytest

from tf_trainers.errors import InstallError
from tf_trainers.installation import describe_clash


def test_unitys_own_package_is_noticed(tmp_path, monkeypatch):
    assert describe_clash() is None
    (tmp_path / "mlagents_envs-0.28.0.dist-info").mkdir()
    (tmp_path / "mlagents_envs-0.28.0.dist-info" / "METADATA").write_text("Name: mlagents-envs\nVersion: 0.28.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "mlagents-envs 0.28.0" in describe_clash()
    assert "pip uninstall mlagents-envs tf-trainers" in describe_clash()


@pytest.mark.parametrize(
    ("module", "name", "library"),
    [
        ("tf_trainers.gym", "UnityEnv", "gymnasium"),
        ("tf_trainers.gym", "UnityParallelEnv", "pettingzoo"),
        ("mlagents_envs.envs.gym_library", "spaces", "gymnasium"),
        ("mlagents_envs.envs.unity_aec_env", "UnityAECEnv", "pettingzoo"),
    ],
)
def test_a_missing_extra_says_what_to_install(monkeypatch, module, name, library):
    if library == "pettingzoo":
        pytest.importorskip("gymnasium")
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.setitem(sys.modules, "gym", None)
    monkeypatch.delitem(sys.modules, module, raising=False)
    with pytest.raises(InstallError, match=f"pip install {library}"):
        getattr(__import__(module, fromlist=[name]), name)
