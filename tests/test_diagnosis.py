import json

from tf_trainers import diagnosis, sandbox
from tf_trainers.settings import EngineSettings, EnvironmentSettings


def test_the_doctor_plays_no_masked_action(tmp_path):
    game = sandbox.build(tmp_path / "Pick", "--game", "pick", "--report", tmp_path / "reports")
    assert "branches [4, 3]" in diagnosis._check_game(EnvironmentSettings(env_path=str(game)), EngineSettings())
    (report,) = (tmp_path / "reports").iterdir()
    assert not json.loads(report.read_text())["breaches"]
