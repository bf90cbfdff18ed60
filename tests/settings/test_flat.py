import logging
import shlex
from pathlib import Path

import pytest
import yaml

from tf_trainers.cli.flags import parse_command_line
from tf_trainers.errors import ConfigError
from tf_trainers.settings import RunOptions, load_experiment
from tf_trainers.settings.flat import convert_section, dead_keys

EXAMPLES = Path(__file__).parents[2] / "config" / "old"


def convert(minor, agents=10, games=3, continuous=True, **section):
    return convert_section(section, (0, minor, 0), agents, games, continuous)


@pytest.mark.parametrize(
    ("minor", "steps", "saves"), [(4, 30, 30), (8, 30, 30), (9, 10, 10), (13, 10, 10), (14, 1, 10)]
)
def test_ticks_become_agent_steps(minor, steps, saves):
    counts = {"max_steps": "5.0e4", "summary_freq": 100, "buffer_init_steps": 7, "buffer_size": 99, "time_horizon": 5}
    nested = convert(minor, trainer="sac", behavioral_cloning={"steps": 2}, **counts)
    assert (nested["max_steps"], nested["summary_freq"]) == (50000 * steps, 100 * steps)
    assert nested["hyperparameters"]["buffer_init_steps"] == 7 * steps
    assert nested["behavioral_cloning"]["steps"] == 2 * steps
    assert nested["checkpoint_interval"] == 50000 * saves
    assert (nested["hyperparameters"]["buffer_size"], nested["time_horizon"]) == (99, 5)


@pytest.mark.parametrize(
    ("minor", "trainer", "continuous", "size"),
    [(14, "ppo", True, 128), (14, "ppo", False, 256), (14, "sac", False, 64), (15, "sac", True, 256)],
)
def test_memory_size_is_the_policys_share(minor, trainer, continuous, size):
    nested = convert(minor, continuous=continuous, trainer=trainer, use_recurrent=True, memory_size=256)
    assert nested["network_settings"]["memory"] == {"memory_size": size}


def test_memory_needs_use_recurrent_and_a_batch_is_at_least_a_sequence():
    assert "memory" not in convert(15, use_recurrent="false", memory_size=256)["network_settings"]
    assert convert(10, use_recurrent=True, sequence_length=64, batch_size=32)["hyperparameters"]["batch_size"] == 64


def test_sac_updates_as_often_as_it_did():
    signals = {"extrinsic": {}, "reward_signal_num_update": 2}
    nested = convert(12, trainer="sac", num_update=4, train_interval=2, reward_signals=signals)
    assert nested["hyperparameters"] == {"steps_per_update": 5, "reward_signal_steps_per_update": 10}
    assert nested["reward_signals"] == {"extrinsic": {}}
    assert convert(16, trainer="sac", num_update=4, steps_per_update=3)["hyperparameters"] == {"steps_per_update": 3}


def test_old_reward_keys_count_only_where_they_did():
    old = {"gamma": 0.9, "use_curiosity": True, "curiosity_strength": 0.5, "curiosity_enc_size": 32}
    assert convert(8, **old)["reward_signals"] == {
        "extrinsic": {"gamma": 0.9, "strength": 1},
        "curiosity": {"gamma": 0.9, "strength": 0.5, "encoding_size": 32},
    }
    both = old | {"reward_signals": {"extrinsic": {"gamma": 0.5}}}
    assert convert(9, **both)["reward_signals"] == {"extrinsic": {"gamma": 0.5}}
    assert dead_keys(both, (0, 9, 0)) == list(old)


def test_pretraining_ended_with_0_12():
    assert convert(12, pretraining={"steps": 3})["behavioral_cloning"] == {"steps": 30}
    assert "behavioral_cloning" not in convert(13, pretraining={"steps": 3})


def test_beta_and_epsilon_decay_under_a_constant_learning_rate():
    schedules = convert(16, learning_rate_schedule="constant")["hyperparameters"]
    assert schedules == {"learning_rate_schedule": "constant", "beta_schedule": "linear", "epsilon_schedule": "linear"}


def test_self_play_keeps_its_eras_defaults():
    early = convert(15, max_steps=100, self_play={"play_against_current_self_ratio": 0.2})["self_play"]
    assert early == {"play_against_latest_model_ratio": 0.2, "swap_steps": 20000, "team_change": 101}
    assert convert(16, self_play={})["self_play"] == {"swap_steps": 20000, "team_change": 100000}


def test_offline_bc_takes_its_cloning_steps_and_no_others(load, connect):
    options = load("Ball: {trainer: offline_bc, demo_path: a.demo, batch_size: 32, batches_per_epoch: 5}")
    settings = connect(options, protocol="API-10", agents=12)
    cloning, ppo = settings.behavioral_cloning, settings.hyperparameters
    assert (settings.trainer_type, ppo.num_epoch, ppo.learning_rate_schedule) == ("ppo", 0, "constant")
    assert (cloning.demo_path, cloning.strength, cloning.steps) == ("a.demo", 1, 0)
    batches_per_update = cloning.num_epoch * cloning.samples_per_update / 32
    assert batches_per_update / settings.time_horizon == 5
    assert ppo.buffer_size + 1 == 12 * settings.time_horizon  # One segment from each agent brings an update.


FLAT = """
    default:
      trainer: ppo
      max_steps: 100
      keep_checkpoints: 99
      reward_signals: {extrinsic: {gamma: 0.9}}
    Ball: Cube
    Cube: Sphere
    Sphere:
      keep_checkpoints: 2
      reward_signals: {curiosity: {}}
      hiden_units: 5
    Student: {trainer: online_bc}
    Broken: {batch_size: many}
"""


def test_default_is_overlaid_one_level_deep_through_aliases(load, connect):
    options = load(FLAT, checkpoint_settings={"keep_checkpoints": 7, "save_freq": 10})
    ball, other = connect(options), connect(options, "Other")
    assert (list(ball.reward_signals), ball.keep_checkpoints, ball.max_steps) == (["curiosity"], 2, 100)
    assert (other.reward_signals["extrinsic"].gamma, other.keep_checkpoints, other.checkpoint_interval) == (0.9, 7, 120)


@pytest.mark.parametrize(("protocol", "steps"), [("API-8", 2400), ("API-13", 1200), ("API-14", 100), ("0.15.0", 100)])
def test_the_game_decides_the_unit_and_one_line_says_so(load, connect, caplog, protocol, steps):
    caplog.set_level(logging.INFO)
    options = load(FLAT, env_settings={"num_envs": 2, "env_path": "game"})
    assert connect(options, protocol=protocol).max_steps == steps
    assert f"the game speaks {protocol}" in caplog.text and f"max_steps {steps}," in caplog.text
    assert "no effect, then or now: hiden_units" in caplog.text


def test_a_section_that_cannot_run_stops_only_its_own_behavior(load, connect, caplog):
    options = load(FLAT)
    assert "line 13" in caplog.text and "will be refused if it connects" in caplog.text
    with pytest.raises(ConfigError, match=r"line 12: Student.*Demonstration Recorder"):
        connect(options, "Student")
    with pytest.raises(ConfigError, match=r"line 13: Broken.*batch_size"):
        connect(options, "Broken")


@pytest.mark.parametrize(
    ("text", "message"),
    [("default: {trainer: ppo, time_horizon: 0}\nBall: {}", "line 1"), ("default: {trainer: ppo}\nA: A", "no section")],
)
def test_a_file_with_nothing_to_run_is_refused_at_once(load, text, message):
    with pytest.raises(ConfigError, match=message):
        load(text)


def test_a_default_section_is_flat_even_without_a_trainer(load, connect):
    assert connect(load("default: {max_steps: 10}"), protocol="API-10").max_steps == 120


def test_recorded_settings_are_not_scaled_twice(load, connect):
    options = load(FLAT)
    used = options.behaviors["Ball"] = connect(options, protocol="API-10")
    again = RunOptions.from_dict(yaml.safe_load(yaml.safe_dump(options.as_dict())))
    assert again.is_flat and connect(again, protocol="API-10") == used


@pytest.mark.parametrize(
    ("example", "protocol", "steps"),
    [
        ("0.4/trainer_config.yaml", "API-4", 204000),
        ("0.10/trainer_config.yaml", "API-10", 204000),
        ("0.10/sac_trainer_config.yaml", "API-10", 120000),
        ("0.10/offline_bc_config.yaml", "API-10", 24000),
        ("0.15/trainer_config.yaml", "0.15.0", 200000),
        ("0.17/trainer_config.yaml", "1.0.0", 200000),
    ],
)
def test_the_commands_in_the_examples(example, protocol, steps, connect, monkeypatch, caplog):
    path = EXAMPLES / example
    monkeypatch.chdir(path.parent)
    commands = [line for line in path.read_text().splitlines() if line.startswith("# mlagents-learn")]
    assert commands
    for command in commands:
        options = parse_command_line(shlex.split(command)[2:])
        assert connect(options, "Balance", protocol).max_steps == steps
    assert not caplog.text


def test_the_flat_experiment_file(connect):
    options = load_experiment(EXAMPLES / "0.15" / "experiment.yaml")
    assert (options.checkpoint_settings.run_id, options.env_settings.seed) == ("balance-experiment", 1)
    assert options.is_flat and len(options.environment_parameters["height"].curriculum) == 3
    assert connect(options, "Balance", "0.15.0").checkpoint_interval == 60000
