import re
import socket

import pytest

from tf_trainers import sandbox
from tf_trainers.cli.main import main


def test_a_sound_install_and_game_pass(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("tf_trainers.diagnosis._LEAST_FREE_BYTES", 0)
    game = sandbox.build(tmp_path / "game", "--game", "pick")
    main(["doctor", "--env", str(game), "--results-dir", str(tmp_path / "results")])
    printed = capsys.readouterr().out
    assert re.findall(r"^ok +(\w+)", printed, re.M) == ["install", "devices", "export", "disk", "ports", "game"]
    assert "Pick, team 0: sensors [(4,), (3,)], 0 continuous actions, branches [4, 3]" in printed
    assert not (tmp_path / "results").exists()


def test_each_failure_is_named_and_the_other_checks_still_run(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("tf_trainers.diagnosis._LEAST_FREE_BYTES", 10**20)
    monkeypatch.setattr("tf_trainers.saving.export.onnx_file.to_onnx", lambda *arguments: b"nonsense")
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit, match="export, disk, ports, game"):
        port = taken.getsockname()[1]
        main(["doctor", "--env", str(tmp_path / "absent"), "--base-port", str(port)])
    printed = capsys.readouterr().out
    assert all(part in printed for part in (f"Port {port} is in use", "There is no game at", "MB are free"))
