import shlex
from functools import reduce
from pathlib import Path

import pytest

from tf_trainers.cli.flags import make_parser, parse_command_line
from tf_trainers.errors import ConfigError
from tf_trainers.settings import RunOptions, settings_for
from tf_trainers.specs import ActionSpec, GameInfo

FLAT = "default: {trainer: ppo}"


@pytest.fixture
def parse(tmp_path):
    def parse(flags, config="{}"):
        (tmp_path / "config.yaml").write_text(config)
        return parse_command_line([str(tmp_path / "config.yaml"), *shlex.split(flags)])

    return parse


def test_no_flags_and_no_config_give_the_defaults():
    assert parse_command_line([]) == RunOptions()
    assert RunOptions().env_settings.base_port is None


@pytest.mark.parametrize(
    ("flags", "setting", "value"),
    [
        ("--run-id=007", "checkpoint_settings.run_id", "007"),
        ("--run x --results-dir out", "checkpoint_settings.write_path", Path("out/x")),
        ("--force", "checkpoint_settings.force", True),
        ("--auto-resume", "checkpoint_settings.auto_resume", True),
        ("--save-freq 5e4", "checkpoint_settings.save_freq", 50000),
        ("--env 'My Builds\\game'", "env_settings.env_path", "My Builds/game"),
        ("--env=~/game", "env_settings.env_path", str(Path.home()) + "/game"),
        ("--env-args --seed 3 -x", "env_settings.env_args", ["--seed", "3", "-x"]),
        ("--env g --num-envs 4", "env_settings.num_envs", 4),
        ("--env g --num-runs 2", "num_runs", 2),
        ("--seed -1", "env_settings.seed", -1),
        ("--worker-id 3", "env_settings.base_port", 5008),
        ("--no-pass-port-flag", "env_settings.pass_port_flag", False),
        ("--image-float-order CHW", "env_settings.image_float_order", "chw"),
        ("--unity-package 1.10", "env_settings.unity_package", "1.10"),
        ("--unity-package v2.0.1", "env_settings.unity_package", "v2.0.1"),
        ("--no-graphics", "engine_settings.no_graphics", True),
        ("--slow", "engine_settings.time_scale", 1),
        ("--slow --time-scale 2.5", "engine_settings.time_scale", 2.5),
        ("--cpu", "torch_settings.device", "cpu"),
        ("--torch-device cuda:1", "torch_settings.device", "cuda:1"),
        ("--docker-target-name vol --env game", "env_settings.env_path", "/vol/game"),
        ("--docker-target-name vol", "checkpoint_settings.write_path", Path("/vol/results/ppo")),
    ],
)
def test_a_flag_sets_its_setting(parse, flags, setting, value):
    assert reduce(getattr, setting.split("."), parse(flags)) == value


def test_only_a_typed_flag_wins_over_the_file(parse):
    engine = parse("--width 84", "engine_settings: {width: 10, height: 20, no_graphics: true}").engine_settings
    assert (engine.width, engine.height, engine.no_graphics) == (84, 20, True)


def test_flags_that_change_nothing(parse):
    assert parse("--env=None --curriculum=None --sampler None --docker-target-name=None --lesson=0") == RunOptions()
    assert parse("--torch --tensorflow --multi-gpu") == RunOptions()


@pytest.mark.parametrize(
    ("flags", "config", "lines"),
    [
        ("--torch", "{}", 1),
        ("", "behaviors: {A: {framework: pytorch}, B: {framework: pytorch}}", 1),
        ("--cpu", "{}", 0),
    ],
)
def test_asking_for_pytorch_gets_one_line(parse, caplog, flags, config, lines):
    caplog.set_level("INFO")
    parse(flags, config)
    assert caplog.text.count("runs on TensorFlow") == lines


@pytest.mark.parametrize(
    ("flags", "config", "resume", "inference", "initialize_from"),
    [
        ("", FLAT, False, False, None),
        ("--load", FLAT, True, True, None),
        ("--load --train", FLAT, True, False, None),
        ("--resume", FLAT, True, False, None),
        ("--load", "{}", True, False, None),
        ("--resume --initialize-from a", "{}", True, False, None),
        ("--resume", "checkpoint_settings: {initialize_from: a}", True, False, None),
        ("--initialize-from a", "checkpoint_settings: {resume: true}", False, False, "a"),
    ],
)
def test_how_a_run_starts(parse, flags, config, resume, inference, initialize_from):
    start = parse(flags, config).checkpoint_settings
    assert (start.resume, start.inference, start.initialize_from) == (resume, inference, initialize_from)


@pytest.mark.parametrize("config", ["{}", "behaviors: {Ball: {keep_checkpoints: 9}}", FLAT])
def test_flags_for_every_behavior(parse, config):
    options = parse("--deterministic --keep-checkpoints 2 --save-freq 100", config)
    ball = settings_for(options, "Ball", GameInfo("1.0.0", (1, 0, 0)), ActionSpec(2), agents=12)
    assert (ball.network_settings.deterministic, ball.keep_checkpoints, ball.checkpoint_interval) == (True, 2, 1200)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--num-envs 2", "--env"),
        ("--num-runs 2", "--env"),
        ("--distributed --num-runs 2", "cannot go with --num-runs"),
        ("--base-port 70000", "from 1 to 65535"),
        ("--time-scale 1,5", "time_scale.*comma"),
        ("--lesson two", "lesson: expected a number"),
        ("--run-id ../x", "inside the results folder"),
        ("--unity-package latest", "a version such as"),
        ("--unity-package 0.30.0", "is a Python release"),
    ],
)
def test_a_wrong_flag_is_named(parse, flags, message):
    with pytest.raises(ConfigError, match=message):
        parse(flags)


def test_every_flag_is_in_the_help_and_in_the_docs():
    docs = Path(__file__).parents[2] / "docs"
    manual = "".join((docs / page).read_text(encoding="utf-8") for page in ("settings.md", "old-configs.md"))
    flags = {word.strip(",.") for word in make_parser().format_help().split() if word.startswith("--")}
    assert len(flags) > 40
    assert [flag for flag in flags - {"--help"} if f"`{flag}" not in manual] == []
