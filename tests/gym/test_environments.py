import numpy as np
import pytest

pytest.importorskip("pettingzoo")

from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from pettingzoo.test import api_test, parallel_api_test
from pettingzoo.utils import parallel_to_aec

from tf_trainers import sandbox
from tf_trainers.errors import GameError
from tf_trainers.gym import UnityEnv, UnityParallelEnv, UnityVectorEnv

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # The checks advise against unbounded spaces.


@pytest.fixture
def launch(tmp_path):
    opened = []

    def launch(kind, options="", **arguments):
        build = sandbox.build(tmp_path / "Game", "--report", tmp_path / "reports", *options.split())
        opened.append(kind(build, **arguments))
        return opened[-1]

    yield launch
    for env in opened:
        env.close()


def test_gymnasiums_own_check_passes(launch):
    check_env(launch(UnityEnv, "--agents 1"), skip_render_check=True)


def test_pettingzoos_own_checks_pass(launch):
    env = launch(UnityParallelEnv, "--game pick,balance,hybrid,duel --agents 2 --ragged")
    parallel_api_test(env, num_cycles=200)
    api_test(parallel_to_aec(env), num_cycles=30)


def test_sensors_of_several_kinds_are_a_dict(launch):
    env = launch(UnityEnv, "--game signal,balance --agents 1 --protocol API-10", behavior="Signal")
    obs, info = env.reset()
    assert {key: (part.shape, part.dtype.name) for key, part in obs.items()} == {
        "sensor_0": ((20, 20, 3), "uint8"),
        "vector": ((2,), "float32"),
    }
    assert env.observation_space.contains(env.step(env.action_space.sample(info["action_mask"]))[0])
    with pytest.raises(ValueError, match="Discrete"):
        env.step([0, 1])


@pytest.mark.parametrize("options", ["--protocol 1.0.0", "--protocol 1.5.0 --ragged --fresh-ids"])
def test_a_vector_of_agents_reports_the_games_episodes(launch, account, options):
    env = launch(UnityVectorEnv, options, seed=3, parameters={"height": 2})
    recorded, totals = RecordEpisodeStatistics(env), []
    recorded.reset(seed=3)
    for _ in range(60):
        obs, _, terminated, truncated, info = recorded.step(np.ones((12, 2)))
        assert env.observation_space.contains(obs) and not truncated.any()
        for row in np.flatnonzero(terminated):
            assert np.abs(info["final_obs"][row][2:4]).max() > 3  # The ball is off the plate.
            totals.append(info["episode"]["r"][row])
    with pytest.raises(ValueError, match="12 agents"):
        env.step(np.ones((2, 12)))
    report = account(env)
    assert len(totals) > 12 and (report.seed, report.parameters) == (3, [[0, "height", 2]])
    assert sorted(totals) == pytest.approx(sorted(total for _, total in report.episodes["Balance"]), abs=1e-3)


def test_a_time_limit_truncates(launch):
    env = launch(UnityVectorEnv, "--game limbs --agents 2")
    env.reset()
    ends = [env.step(np.zeros((2, 39)))[2:4] for _ in range(200)]
    assert np.sum(ends, axis=0).tolist() == [[0, 0], [1, 1]]


@pytest.mark.parametrize(
    ("options", "behavior", "advice"),
    [("", None, "UnityVectorEnv"), ("--game duel", None, "behavior="), ("", "Ball", "It has Balance")],
)
def test_a_game_that_does_not_fit_is_refused_with_advice(launch, options, behavior, advice):
    with pytest.raises(GameError, match=advice):
        launch(UnityEnv, options, behavior=behavior)
