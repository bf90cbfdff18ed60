import json
import pickle

import numpy as np
import pytest

import mlagents.envs
import unityagents
from mlagents.envs import extras
from tf_trainers.unity import schema


@pytest.mark.parametrize(
    "options", ["--protocol API-4", "--protocol API-12", "--protocol 0.15.0", "--protocol 1.5.0 --ragged --fresh-ids"]
)
def test_a_course_script_sees_the_episodes_that_the_game_played(launch, account, options):
    env = launch(unityagents.UnityEnvironment, options, seed=5)
    assert env.brain_names == ["Balance"]
    brain = env.brains["Balance"]
    assert (brain.vector_action_space_size, brain.vector_observation_space_size) == (2, 8)
    with pytest.raises(unityagents.UnityActionException, match="reset"):
        env.step(np.zeros((12, 2)))
    info = env.reset(train_mode=False, config={"height": 2})["Balance"]
    with pytest.raises(unityagents.UnityActionException, match="needs 24"):
        env.step(np.zeros((12, 3)))
    scores, totals = np.zeros(12), []
    for _ in range(60):
        info = env.step(np.ones((12, 2)))["Balance"]
        scores += info.rewards
        totals += scores[info.local_done].tolist()
        scores[info.local_done] = 0
        if "--ragged" not in options:  # `done` comes with the next episode's first observation, a ball at rest.
            assert not info.vector_observations[info.local_done, 4:].any()
    assert (info.vector_observations.shape, info.vector_observations.dtype) == ((12, 8), np.float64)
    assert {type(info.rewards), type(info.local_done), type(info.agents)} == {list}
    assert pickle.loads(pickle.dumps(info)).rewards == info.rewards
    game = account(env)
    assert len(totals) > 12
    assert sorted(totals) == pytest.approx(sorted(total for _, total in game.episodes["Balance"]), abs=1e-3)
    assert (game.seed, game.parameters[-1][1:]) == (5, ["height", 2])
    assert game.engine == {"is_training": False} or game.engine["time_scale"] == 1
    with pytest.raises(unityagents.UnityEnvironmentException, match="closed"):
        env.close()


def test_an_old_academy_shows_its_own_brains_cameras_and_episode(launch):
    env = launch(mlagents.envs.UnityEnvironment, "--protocol API-9 --game grid --scripted balance --global-done 3")
    assert (env.brain_names, env.external_brain_names) == (["Grid", "ScriptedBalance"], ["Grid"])
    brain = env.brains["Grid"]
    assert (brain.vector_action_space_size, brain.vector_action_space_type) == ([5], "discrete")
    assert brain.camera_resolutions[0]["height"] == brain.camera_resolutions[0].height == 64
    with pytest.raises(mlagents.envs.UnityEnvironmentException, match="no reset parameter 'colour'"):
        env.reset({"colour": 1})
    infos = env.step()
    assert infos["ScriptedBalance"].vector_observations.shape == (12, 8)
    assert infos["Grid"].agents[0].startswith("$0-")
    assert (infos["Grid"].visual_observations[0].shape, infos["Grid"].visual_observations[0].max()) == (
        (9, 64, 84, 3),
        1,
    )
    with pytest.raises(mlagents.envs.UnityActionException, match="ScriptedBalance"):
        env.step({"ScriptedBalance": np.zeros(24)})
    while not env.global_done:
        env.step(infos["Grid"].action_masks.argmax(1), memory=np.ones((9, 4)), text_action="hi", value=np.ones(9))
    with pytest.raises(mlagents.envs.UnityActionException, match="reset"):
        env.step()


def test_teams_keep_their_suffix_only_where_they_share_a_name(launch):
    env = launch(mlagents.envs.UnityEnvironment, "--game duel,pick")
    assert env.brain_names == ["Duel?team=0", "Duel?team=1", "Pick"]
    assert env.reset()["Pick"].action_masks.shape == (8, 7)
    with pytest.raises(mlagents.envs.UnityActionException, match="dict"):
        env.step([0] * 8)


def test_release_0_4_passes_nan_on_and_reports_a_quit_as_an_interrupt(launch, tmp_path):
    lessons = {"measure": "reward", "thresholds": [1], "min_lesson_length": 0, "signal_smoothing": False}
    (tmp_path / "c.json").write_text(json.dumps(lessons | {"parameters": {"height": [3, 4]}}), "utf-8-sig")
    options = "--protocol API-4 --nan-after 12 --quit-after 36"
    env = launch(unityagents.UnityEnvironment, options, curriculum=tmp_path / "c.json")
    env.curriculum.increment_lesson(2)
    env.reset()
    assert env._resetParameters["height"] == 4
    assert np.isnan(env.step()["Balance"].vector_observations).any()
    with pytest.raises(KeyboardInterrupt):
        for _ in range(3):
            env.step()


def test_text_and_memories_travel_both_ways():
    command = {"behaviors": [{"name": "B", "actions": {"actions": [{}, {}]}}]}
    reply = schema.Envelope(input={"command": command}).SerializeToString()
    given = {"memories": [np.array([1, 2]), [3, 4]], "text": ["a", "b"]}
    reply = extras.add_to_reply(reply, {("B", key): extras.per_agent(key, "B", given[key], 2) for key in given})
    sent = schema.Envelope.FromString(reply).input.command.behaviors[0].actions.actions
    echo = [{"memories": action.memories, "text": action.text} for action in sent] + [{}]
    info = unityagents.BrainInfo([], None)
    extras.read_into(info, schema.AgentInfos(records=echo).SerializeToString())
    assert (info.memories.tolist(), info.text_observations) == ([[1, 2], [3, 4], [0, 0]], ["a", "b", ""])
    with pytest.raises(unityagents.UnityActionException):
        extras.per_agent("memories", "B", [1, 2, 3], 2)
