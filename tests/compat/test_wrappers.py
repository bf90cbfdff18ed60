import shutil
import sys

import numpy as np
import pytest

pytest.importorskip("pettingzoo")

from gym_unity.envs import ActionFlattener, UnityEnv, UnityGymException, UnityToGymWrapper
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.envs.unity_aec_env import UnityAECEnv
from mlagents_envs.envs.unity_parallel_env import UnityParallelEnv
from mlagents_envs.registry import UnityEnvRegistry


def test_the_gym_wrapper_plays_an_episode_with_four_values(launch, account):
    env = UnityToGymWrapper(launch(UnityEnvironment, "--agents 1"))
    assert env.observation_space.contains(env.reset())
    total, done = 0, False
    while not done:
        _, reward, done, info = env.step([1, 1])
        total += reward
    assert not info["step"].interrupted[0]
    with pytest.raises(UnityGymException, match="reset"):
        env.step([1, 1])
    assert total == pytest.approx(account(env).episodes["Balance"][0][1], abs=1e-3)


def test_each_release_picks_its_own_observations(launch):
    game = launch(UnityEnvironment, "--game signal --agents 1")
    assert UnityToGymWrapper(game).reset().shape == (20, 20, 3)
    assert UnityToGymWrapper(game, use_visual=False).reset().shape == (2,)
    env = UnityToGymWrapper(game, uint8_visual=True, allow_multiple_obs=True)
    obs = env.reset()
    assert env.observation_space.contains(tuple(obs)) and env.render() is obs[0] and obs[0].max() > 1
    assert ActionFlattener([2, 3]).lookup_action(np.int64(4)) == [1, 1]


def test_the_oldest_wrapper_takes_lists_for_several_agents(build, port):
    game, worker = build("--protocol API-6 --agents 3"), port - 5005
    with pytest.raises(UnityGymException, match="multiagent=True"):
        UnityEnv(game, worker)
    env = UnityEnv(game, worker, multiagent=True)
    assert len(env.reset()) == 3
    obs, rewards, dones, info = env.step([env.action_space.sample() for _ in range(3)])
    env.close()
    assert (obs[0].shape, rewards, dones) == ((8,), pytest.approx([0.1] * 3), [False] * 3)
    assert info["brain_info"].rewards == info["batched_step_result"].reward.tolist()


@pytest.mark.parametrize("kind", [UnityAECEnv, UnityParallelEnv])
def test_the_pettingzoo_wrappers_report_every_ending(launch, account, kind):
    env, endings = kind(launch(UnityEnvironment, "--agents 3 --protocol API-13")), 0
    env.reset()
    assert len(env.agents) == 3 and env.action_space(env.agents[0]).contains(np.full(2, 0.5, np.float32))
    while endings < 6:
        if kind is UnityAECEnv:
            done = env.last()[2]
            env.step(None if done else [1, 1])
            endings += done
        else:
            endings += sum(env.step({agent: [1, 1] for agent in env.agents})[2].values())
    assert 0 <= len(account(env).episodes["Balance"]) - endings <= 2


@pytest.mark.skipif(sys.platform != "linux", reason="the archive holds a Linux build")
def test_a_registry_unpacks_a_game_once(build, port, tmp_path):
    (tmp_path / "zipped").mkdir()
    shutil.move(build(), tmp_path / "zipped")
    archive = tmp_path / shutil.make_archive(tmp_path / "game", "zip", tmp_path / "zipped")
    fields = "expected_reward: 1, description: x, darwin_url: null, win_url: null"
    manifest = f"environments:\n- Ball: {{{fields}, linux_url: '{archive.as_uri()}', tmp_dir: '{tmp_path / 'cache'}'}}"
    (tmp_path / "games.yaml").write_text(manifest)
    registry = UnityEnvRegistry()
    registry.register_from_yaml(tmp_path / "games.yaml")
    for _ in range(2):
        env = registry["Ball"].make(base_port=port)
        env.reset()
        env.close()
        assert list(env.behavior_specs) == ["Balance?team=0"]
        archive.unlink(missing_ok=True)
