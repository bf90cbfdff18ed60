import socket
from collections import Counter

import numpy as np
import pytest

from mlagents_envs import exception
from mlagents_envs.environment import ActionTuple, UnityEnvironment
from mlagents_envs.side_channel.engine_configuration_channel import EngineConfigurationChannel
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.float_properties_channel import FloatPropertiesChannel
from mlagents_envs.side_channel.stats_side_channel import StatsAggregationMethod, StatsSideChannel
from tf_trainers.unity.connection import Connection

BALANCE = "Balance?team=0"


@pytest.mark.parametrize("protocol", ["API-4", "API-13", "0.15.0", "1.0.0", "1.5.0"])
def test_steps_and_built_in_channels_work_in_every_protocol(launch, account, protocol):
    engine, parameters, properties = (
        EngineConfigurationChannel(),
        EnvironmentParametersChannel(),
        FloatPropertiesChannel(),
    )
    engine.set_configuration_parameters(time_scale=0.5)
    parameters.set_float_parameter("height", 2)
    parameters.set_uniform_sampler_parameters("mass", 3, 4, seed=1)
    properties.set_property("wind", 5)
    env = launch(UnityEnvironment, f"--protocol {protocol} --ragged", side_channels=[engine, parameters, properties])
    env.step()
    assert env.behavior_specs[BALANCE].observation_shapes == [(8,)]
    scores, totals = Counter(), []
    for _ in range(80):
        decisions, _ = env.get_steps(BALANCE)
        decisions.obs[0] *= 2  # The arrays are the script's own.
        action = np.ones((len(decisions), 2))
        env.set_actions(BALANCE, ActionTuple(action) if len(totals) % 2 else action)
        env.step()
        decisions, endings = env.get_steps("Balance")
        totals += [scores.pop(agent, 0) + endings[agent].reward for agent in endings]
        scores.update({agent: decisions[agent].reward for agent in decisions})
    game = account(env)
    played = Counter(round(total, 2) for _, total in game.episodes["Balance"])
    assert len(totals) > 12 and not Counter(round(float(total), 2) for total in totals) - played
    assert game.engine == {"is_training": False} or game.engine["time_scale"] == 0.5
    values = {name: value for _, name, value in game.parameters}
    assert (values["height"], values["wind"]) == (2, 5)
    assert all(3 <= mass <= 4 for mass in game.draws.get("mass") or [values["mass"]])


@pytest.mark.parametrize("protocol", ["API-13", "API-14", "1.5.0"])
def test_the_agent_group_api_takes_a_row_for_finished_agents_too(launch, account, protocol):
    env = launch(UnityEnvironment, f"--protocol {protocol}")
    env.reset()
    (group,) = env.get_agent_groups()
    assert env.get_agent_group_spec(group).action_size == 2
    finished, pushed = 0, {}
    for _ in range(50):
        result = env.get_step_result(group)
        for agent, done, obs in zip(result.agent_id, result.done, result.obs[0], strict=True):
            if done and agent in pushed and protocol != "API-13":  # It fell where its own action tilted it.
                assert obs[0] == 0.5 * pushed[agent]
        finished += result.done.sum()
        pushes = np.where(result.agent_id % 2, 1, -1)
        pushed = pushed | dict(zip(result.agent_id, pushes, strict=True))
        env.set_actions(group, np.column_stack([pushes, pushes]))
        env.step()
    with pytest.raises(exception.UnityActionException):
        env.set_actions(group, np.zeros((env.get_step_result(group).n_agents() + 1, 2)))
    assert 12 < finished <= len(account(env).episodes["Balance"])


def test_wrong_actions_are_refused_and_masks_say_what_is_forbidden(launch, account):
    stats = StatsSideChannel()
    with pytest.warns(DeprecationWarning, match="additional_args"):
        env = launch(UnityEnvironment, "--game pick,hybrid", args=["--agents", "4"], side_channels=[stats])
    env.reset()
    for name, action in [
        ("Pick?team=0", np.zeros((3, 2))),
        ("Pick?team=0", np.zeros((2, 4))),
        ("Pick?team=0", ActionTuple(continuous=np.zeros((4, 2)))),
        ("Hybrid?team=0", np.zeros((4, 2))),
        ("Nobody", np.zeros((4, 2))),
    ]:
        with pytest.raises(exception.UnityActionException):
            env.set_actions(name, action)
    with pytest.raises(IndexError):
        env.set_action_for_agent("Pick?team=0", 99, [0, 0])
    for _ in range(110):
        for agent, step in env.get_steps("Pick?team=0")[0].items():
            env.set_action_for_agent("Pick?team=0", agent, [forbidden.argmin() for forbidden in step.action_mask])
        masks = env.get_steps("Hybrid?team=0")[0].action_mask
        hybrid = env.behavior_specs["Hybrid?team=0"].action_spec.random_action(len(masks[0]) if masks else 0)
        if masks:
            hybrid.add_discrete(np.column_stack([forbidden.argmin(1) for forbidden in masks]))
        env.set_actions("Hybrid?team=0", hybrid)
        env.step()
    assert stats.get_and_reset_stats()["StandIn/Seven"] == [(7, StatsAggregationMethod.AVERAGE)]
    assert account(env).steps > 400


@pytest.mark.parametrize(
    ("package", "layout", "shape"),
    [("2.0.1", None, (20, 20, 3)), ("3.0.0", None, (3, 20, 20)), ("3.0.0", "HWC", (20, 20, 3))],
)
def test_images_are_laid_out_as_the_game_declares_unless_told_otherwise(launch, package, layout, shape):
    env = launch(UnityEnvironment, f"--game signal --protocol 1.5.0 --package {package}", image_layout=layout)
    env.reset()
    camera = env.behavior_specs["Signal?team=0"].observation_specs[1]
    pixels = env.get_steps("Signal?team=0")[0].obs[1]
    assert (camera.shape, pixels.shape[1:], pixels.dtype) == (shape, shape, np.float32)
    assert 0 < pixels.max() <= 1
    assert camera.dimension_property[shape.index(3)] == 1


@pytest.mark.parametrize(
    ("mishap", "error"),
    [
        ("--quit-after", exception.UnityCommunicatorStoppedException),
        ("--crash-after", exception.UnityEnvironmentException),
        ("--nan-after", exception.UnityObservationException),
    ],
)
def test_a_mishap_raises_its_own_exception(launch, mishap, error):
    env = launch(UnityEnvironment, f"{mishap} 12")
    with pytest.raises(error):
        for _ in range(5):
            env.step()
    with pytest.raises(exception.UnityException):  # A further step neither hangs nor sends stale actions.
        env.step()
    with pytest.raises(error):
        env.reset()


def test_failures_to_start_name_the_arguments_and_free_the_port(build, port, tmp_path):
    with pytest.raises(exception.UnityEnvironmentException, match="Give file_name the path"):
        UnityEnvironment(tmp_path / "missing", base_port=port)
    with pytest.raises(exception.UnityTimeOutException, match="raise timeout_wait"):
        UnityEnvironment(base_port=port, timeout_wait=0.1)
    with (
        socket.create_server(("127.0.0.1", port)),
        pytest.raises(exception.UnityWorkerInUseException, match="worker 2"),
    ):
        UnityEnvironment(build(), worker_id=2, base_port=port - 2)


def test_an_environment_survives_ctrl_c_during_a_step(launch, account, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    env = launch(UnityEnvironment)
    env.reset()
    for carry_on in env.reset, env.step:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Connection, "wait", interrupt)
            env.step()
        carry_on()
        assert len(env.get_steps(BALANCE)[0]) == 12
    assert account(env).resets == 1
