import numpy as np

from tf_trainers import sandbox
from tf_trainers.games import Actions
from tf_trainers.specs import BehaviorId
from tf_trainers.unity.connection import Connection, close_all
from tf_trainers.unity.polled_server import open_server
from tf_trainers.unity.process import Build


def test_one_game_can_be_driven_without_a_pool(port, tmp_path, accounts):
    server = open_server()
    server.listen(["127.0.0.1"], port)
    build = Build(sandbox.command("--protocol", "API-4", "--name", "Ball", "--report", tmp_path / "reports"))
    game = Connection(build, port, seed=3, timeout=60)
    try:
        assert game.wait(server).reports == {}
        assert game.conversation.brains["Ball"].vector_size == 8
        assert "height" in game.conversation.reset_parameters
        game.reset({"height": 2})
        assert game.wait(server).batches["Ball"].done.tolist() == [False] * 12
        game.step({BehaviorId("Ball"): Actions(np.zeros((12, 2), np.float32), np.zeros((12, 0), np.int32))})
        assert game.wait(server).reports[BehaviorId("Ball")].decisions.obs[0].shape == (12, 8)
    finally:
        close_all(server, [game])
    (account,) = accounts()
    assert (account.seed, account.steps, account.parameters, account.breaches) == (3, 12, [[0, "height", 2]], {})
