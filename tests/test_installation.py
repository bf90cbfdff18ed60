from tf_trainers.installation import describe_clash


def test_unitys_own_package_is_noticed(tmp_path, monkeypatch):
    assert describe_clash() is None
    (tmp_path / "mlagents_envs-0.28.0.dist-info").mkdir()
    (tmp_path / "mlagents_envs-0.28.0.dist-info" / "METADATA").write_text("Name: mlagents-envs\nVersion: 0.28.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "mlagents-envs 0.28.0" in describe_clash()
    assert "pip uninstall mlagents-envs tf-trainers" in describe_clash()
