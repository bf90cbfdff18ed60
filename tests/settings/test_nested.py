import copy
import pickle
import subprocess
import sys

import attr
import numpy as np
import pytest
import yaml

from tf_trainers.errors import ConfigError
from tf_trainers.settings import (
    CheckpointSettings,
    CuriositySettings,
    PPOSettings,
    RewardSignalType,
    RunOptions,
    SACSettings,
    TrainerSettings,
    load_experiment,
)


def ball(**settings):
    return RunOptions.from_dict({"behaviors": {"Ball": settings}}).behaviors["Ball"]


def test_settings_that_follow_from_others():
    ppo = ball(hyperparameters={"learning_rate_schedule": "constant", "epsilon_schedule": "linear"}).hyperparameters
    assert (ppo.beta_schedule, ppo.epsilon_schedule) == ("constant", "linear")
    sac = ball(trainer_type="sac", hyperparameters={"steps_per_update": 10}).hyperparameters
    assert (sac.reward_signal_steps_per_update, sac.batch_size, sac.learning_rate_schedule) == (10, 128, "constant")
    assert ball(self_play={"save_steps": 7}).self_play.team_change == 35
    assert ball(even_checkpoints=True, max_steps=1000, keep_checkpoints=4).checkpoint_interval == 250


@pytest.mark.parametrize(
    ("given", "width", "normalize"),
    [
        (None, 64, True),
        ({"encoding_size": None}, 64, True),
        ({"encoding_size": 256}, 256, True),
        ({"encoding_size": 256, "network_settings": {"hidden_units": 32}}, 32, False),
        ({"network_settings": {"num_layers": 3}}, 128, False),
    ],
)
def test_a_signals_network(given, width, normalize):
    signals = ball(network_settings={"normalize": True}, reward_signals={"curiosity": given}).reward_signals
    assert list(signals) == [RewardSignalType.CURIOSITY]
    network = signals["curiosity"].network_settings
    assert (network.hidden_units, signals["curiosity"].encoding_size, network.normalize) == (width, width, normalize)


def test_behaviors_inherit_default_settings_at_every_depth(load, connect):
    options = load("""
        default_settings:
          hyperparameters: {batch_size: 32, beta: 0.1}
          self_play: {save_steps: 10}
        behaviors:
          Ball:
            hyperparameters: {learning_rate_schedule: constant}
            reward_signals: {curiosity: {encoding_size: 16}}
            self_play: {save_steps: 99}
          Cube: {trainer_type: sac, self_play: null, hyperparameters: }
    """)
    ball, cube = options.behaviors.values()
    assert ball.hyperparameters == PPOSettings(batch_size=32, beta=0.1, learning_rate_schedule="constant")
    assert list(ball.reward_signals) == ["extrinsic", "curiosity"]
    assert (ball.self_play.save_steps, ball.self_play.team_change) == (99, 50)
    assert (cube.hyperparameters, cube.self_play) == (SACSettings(batch_size=32), None)
    assert connect(options, "Other") == options.default_settings
    assert RunOptions.from_dict(options.as_dict()) == options


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("max_step: 5", "max_step is not a setting.*Did you mean max_steps"),
        ("batch_size: 5", "belongs under hyperparameters"),
        ("hyperparameters: {tau: 1}", "with trainer_type sac"),
        ("hyperparameters: 3", "indented"),
        ("trainer_type: pop", "one of ppo, sac, poca"),
        ("summary_freq: 0", "summary_freq is 0, but must be above 0"),
        ("checkpoint_interval: 0", "must be above 0"),
        ("reward_signals: {curiosty: {}}", "Did you mean curiosity"),
        ("reward_signals: {gail: {}}", "gail: demo_path is missing"),
        ("reward_signals: {extrinsic: {gamma: 99}}", "from 0 to 1"),
        ("network_settings: {memory: {memory_size: 7}}", "must be even"),
    ],
)
def test_a_mistake_is_named_with_its_file_line_and_remedy(load, line, message):
    with pytest.raises(ConfigError, match=rf"config\.yaml, line 3: behaviors\.Ball.*{message}"):
        load(f"behaviors:\n  Ball:\n    {line}")


def test_a_batch_holds_a_whole_sequence():
    with pytest.raises(ConfigError, match="raise batch_size"):
        ball(hyperparameters={"batch_size": 8}, network_settings={"memory": {}})


def test_a_mistyped_heading_is_not_taken_for_a_flat_brain(load):
    with pytest.raises(ConfigError, match="Did you mean behaviors"):
        load("behaviours:\n  Ball: {max_steps: 5}")


def test_a_key_that_the_original_skipped_warns_once_and_still_runs(load, caplog):
    options = load("default_settings:\n  network_settings: {vis_encoder_type: resnet}\nbehaviors: {A: {}, B: {}}")
    assert options.behaviors["A"].network_settings.vis_encode_type == "simple"
    (warning,) = caplog.messages
    assert "line 2: vis_encoder_type" in warning and "Did you mean vis_encode_type?" in warning


@pytest.mark.parametrize(
    ("signal", "idle"),
    [
        ("extrinsic: {network_settings: {num_layers: 3}}", "network_settings"),
        ("extrinsic: {network_settings: {hidden_units: 128}}", None),
        ("rnd: {encoding_size: 32, network_settings: {normalize: true}}", "encoding_size"),
        ("rnd: {encoding_size: 32, network_settings: {hidden_units: 32}}", None),
    ],
)
def test_a_signals_key_that_cannot_count_warns(signal, idle, load, caplog):
    options = load(f"behaviors:\n  Ball:\n    reward_signals:\n      {signal}")
    assert [f"line 4: {idle} has NO EFFECT" in message for message in caplog.messages] == [True] * bool(idle)
    caplog.clear()
    RunOptions.from_dict(options.as_dict())
    assert len(caplog.messages) == (idle == "network_settings")


@pytest.mark.parametrize("normalize", [False, True])
def test_a_script_can_change_normalize_without_a_warning(normalize, connect, caplog):
    options = RunOptions.from_dict({"behaviors": {"Ball": {"network_settings": {"normalize": not normalize}}}})
    options.behaviors["Ball"].network_settings.normalize = normalize
    assert connect(options).network_settings.normalize == normalize
    assert not caplog.messages


def test_a_buffer_holds_at_least_one_batch(caplog):
    assert ball(hyperparameters={"batch_size": 512, "buffer_size": 100}).hyperparameters.buffer_size == 512
    assert "buffer_size (100) is less than one batch" in caplog.text


def test_a_missing_behavior_gets_defaults_and_a_warning_with_both_names(load, connect, caplog):
    options = load("behaviors: {3DBal: {max_steps: 5}}")
    assert connect(options, "3DBall") == TrainerSettings()
    assert "'3DBall' IS NOT IN THE CONFIG, which lists '3DBal'" in caplog.text
    assert list(options.behaviors) == ["3DBal"]


def test_what_a_script_changes_is_copied_and_checked(connect):
    options = RunOptions.from_dict({"default_settings": {"time_horizon": 9}})
    mine = options.behaviors["Ball"]
    mine.max_steps = 5e5
    mine.hyperparameters = attr.evolve(mine.hyperparameters, learning_rate=np.float64(0.5))
    mine.reward_signals[RewardSignalType.CURIOSITY] = CuriositySettings()
    mine.reward_signals[RewardSignalType.CURIOSITY].encoding_size = 20
    final = connect(options)
    assert final == mine and final.hyperparameters is not mine.hyperparameters
    assert (type(final.max_steps), final.time_horizon) == (int, 9)
    assert final.reward_signals["curiosity"].network_settings.hidden_units == 20
    assert RunOptions.from_dict(yaml.safe_load(yaml.safe_dump(options.as_dict()))) == options
    assert pickle.loads(pickle.dumps(options)) == copy.deepcopy(options) == options


def test_a_recorded_config_does_not_resume_unasked(load):
    assert "auto_resume" not in load("{}", checkpoint_settings={"auto_resume": True}).as_dict()["checkpoint_settings"]
    assert not load("checkpoint_settings: {load_model: true}").checkpoint_settings.resume


@pytest.mark.parametrize("run_id", ["", ".", "..", "../a", "a/../..", "..\\a", "/a", "C:\\a", "C:a", ".. "])
def test_a_run_id_cannot_lead_outside_the_results(run_id):
    with pytest.raises(ConfigError, match="inside the results folder"):
        CheckpointSettings().run_id = run_id


def test_a_run_id_may_have_folders(tmp_path):
    settings = CheckpointSettings(run_id="sweep/é 1.5", results_dir=str(tmp_path))
    assert settings.run_logs_dir == tmp_path / "sweep" / "é 1.5" / "run_logs"


def test_an_experiment_file_may_have_unknown_top_level_keys(write, caplog):
    options = load_experiment(write("notes: first try\nbehaviors: {Ball: {max_steps: 5}}"))
    assert options.behaviors["Ball"].max_steps == 5
    assert "notes is not a setting" in caplog.text


def _places(data, path=()):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield (*path, key)
        if isinstance(value, dict | list):
            yield from _places(value, (*path, key))


_CURRICULUM = {"measure": "progress", "thresholds": [0.5], "parameters": {"a": [1, 2]}}
_LESSON = {"name": "a", "value": {"sampler_type": "uniform", "sampler_parameters": {}}, "completion_criteria": {}}
_SIGNALS = {"gail": {"demo_path": "a", "network_settings": {}}}
_EVERY_SHAPE = [
    {
        "default_settings": {"hyperparameters": {"buffer_size": 9}, "self_play": {}, "reward_signals": _SIGNALS},
        "behaviors": {"Ball": {"trainer_type": "sac", "hyperparameters": {}}, "Old": {"trainer": "ppo"}},
        "environment_parameters": {"b": {"curriculum": [_LESSON]}},
        "curriculum": {"Ball": _CURRICULUM},
        "parameter_randomization": {"resampling-interval": 5, "c": {"sampler-type": "gaussian"}},
        "env_settings": {"env_args": ["a"]},
        "torch_settings": {"device": "cpu"},
    },
    {
        "default": {"trainer": "sac", "use_recurrent": True, "memory_size": 8, "max_steps": 5, "num_update": 1},
        "Ball": {"reward_signals": _SIGNALS, "self_play": {}, "pretraining": {"demo_path": "a", "steps": 1}},
        "Clone": {"trainer": "offline_bc", "demo_path": "a", "batch_size": 64},
    },
    {"flat_config": {"Ball": {"trainer": "ppo"}}},
]


@pytest.mark.parametrize("config", _EVERY_SHAPE)
@pytest.mark.parametrize("junk", [None, "x", -1, [], [[1]], {"x": None}])
def test_junk_in_any_place_loads_or_is_refused_by_name(config, junk, connect):
    refusals = 0
    for *parents, last in _places(config):
        node = damaged = copy.deepcopy(config)
        for key in parents:
            node = node[key]
        node[last] = junk
        try:
            connect(RunOptions.from_dict(damaged), protocol="API-10")
        except ConfigError:
            refusals += 1
    assert refusals


def test_reading_flags_needs_no_heavy_import():
    code = "import sys, tf_trainers.cli.flags; print(sorted({'tensorflow', 'numpy', 'grpc'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
