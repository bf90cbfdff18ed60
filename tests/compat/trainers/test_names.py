import copy
import subprocess
import sys
import warnings

import pytest
import yaml

from mlagents.trainers import upgrade_config
from mlagents.trainers.cli_utils import load_config, parser
from mlagents.trainers.environment_parameter_manager import EnvironmentParameterManager
from mlagents.trainers.settings import RunOptions
from mlagents.trainers.stats import StatsPropertyType, StatsReporter, StatsSummary, TensorboardWriter
from mlagents.trainers.trainer import TrainerFactory
from mlagents.trainers.training_status import GlobalTrainingStatus, StatusType
from tf_trainers import renames
from tf_trainers.settings import load_options
from tf_trainers.stats import read_curve, tags


def imported(name):
    module, _, member = name.rpartition(".")
    found = {}
    exec(f"from {module} import {member} as it", found)
    return found["it"]


@pytest.mark.parametrize(("old", "new"), {**renames.MOVED_MODULES, **renames.MOVED_OBJECTS}.items())
def test_an_old_name_is_the_new_one_and_only_the_old_warns(old, new):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "mlagents.* is now")
        current = imported(new)
    sys.modules.pop(old, None)
    vars(sys.modules.get(old.rpartition(".")[0], sys)).pop(old.rpartition(".")[2], None)
    with pytest.warns(DeprecationWarning) as caught:
        assert imported(old) is current
    assert [str(each.message) for each in caught].count(f"{old} is now {new}.") == 1


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", [name for name in renames.REMOVED if "." in name])
def test_a_removed_name_says_what_to_use(name):
    with pytest.raises(ImportError) as error:
        imported(name)
    assert renames.REMOVED[name] in str(error.value)


def test_tensorflow_loads_only_for_those_who_ask_and_is_then_version_1():
    script = """
import sys
from mlagents.trainers import buffer, demo_loader, learn, settings, stats, upgrade_config
assert "tensorflow" not in sys.modules
from mlagents.tf_utils import generate_session_config, tf
x = tf.placeholder(tf.float32)
assert tf.Session(config=generate_session_config()).run(2 * x, {x: 3}) == 6
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_brain_name_is_still_a_keyword(small, tmp_path):
    with pytest.warns(DeprecationWarning, match="behavior_name"):
        trainer = TrainerFactory({"A": small()}, tmp_path, True, False, 0).generate(brain_name="A")
    with pytest.warns(DeprecationWarning, match="behavior_name"):
        flat = type(trainer)(
            brain_name="B",
            reward_buff_cap=1,
            trainer_settings={"trainer": "ppo", "max_steps": "5e3"},
            training=True,
            load=False,
            seed=0,
            artifact_path="B",
        )
    assert (trainer.brain_name, trainer.behavior_name, flat.brain_name, flat.get_max_steps) == ("A", "A", "B", 5000)


def test_a_script_reads_the_parsers_arguments_and_adds_its_own(tmp_path):
    (tmp_path / "config.yaml").write_text("checkpoint_settings: {run_id: mine}")
    extended = copy.deepcopy(parser)
    extended.add_argument("--project", default="tests")
    extended.add_argument("--tag")
    arguments = extended.parse_args([str(tmp_path / "config.yaml"), "--seed", "7", "--env-args", "-a", "1"])
    assert (arguments.project, arguments.tag, arguments.seed, arguments.run_id) == ("tests", None, 7, "ppo")
    options = RunOptions.from_argparse(arguments)
    assert (options.run_id, options.seed, options.env_args) == ("mine", 7, ["-a", "1"])


def test_flat_run_options():
    options = RunOptions(trainer_config={"default": {"trainer": "ppo"}}, run_id="a", seed=3)._replace(run_id="b")
    assert options.is_flat and (options.checkpoint_settings.run_id, options.seed) == ("b", 3)
    assert RunOptions(**options._asdict()) == options


def test_reporters_of_one_category_share_their_values(notebook):
    for value in 1, 3:
        StatsReporter("A").add_stat("x", value)
    assert StatsReporter("A").get_stats_summaries("x") == StatsSummary(mean=2, std=1, num=2)
    StatsReporter("A").write_stats(1)
    assert notebook.means == {"x": [2]}


@pytest.mark.parametrize(("clear", "steps"), [(False, [1, 2, 3]), (True, [2, 3])])
def test_past_events_are_cleared_once_and_only_on_request(tmp_path, clear, steps):
    values = {tags.REWARD: StatsSummary(mean=5, std=0, num=1)}
    TensorboardWriter(tmp_path).write_stats("A", values, 1)
    writer = TensorboardWriter(tmp_path, clear_past_data=clear)
    writer.add_property("A", StatsPropertyType.HYPERPARAMETERS, {"batch_size": 64})
    for step in 2, 3:
        writer.write_stats("A", values, step)
    assert read_curve(tmp_path / "A") == [(step, 5) for step in steps]
    assert any(b"batch_size" in file.read_bytes() for file in (tmp_path / "A").iterdir())


def test_a_status_that_is_saved_again_has_the_newer_values(tmp_path):
    path = tmp_path / "status.json"
    for lesson in 1, 2:
        GlobalTrainingStatus.set_parameter_state("size", StatusType.LESSON_NUM, lesson)
        GlobalTrainingStatus.save_state(path)
    assert yaml.safe_load(path.read_text()) == {"size": {"lesson_num": 2}}


def test_an_episode_counts_once_towards_a_lesson():
    criteria = {"behavior": "A", "threshold": 0.5, "min_lesson_length": 2, "require_reset": True}
    lessons = [{"name": "a", "value": 1, "completion_criteria": criteria}, {"name": "b", "value": 2}]
    options = RunOptions.from_dict({"environment_parameters": {"size": {"curriculum": lessons}}})
    manager = EnvironmentParameterManager(options.environment_parameters)
    changes = [manager.update_lessons({"A": 1}, {"A": 9}, {"A": [1.0] * count}) for count in (1, 1, 2)]
    assert changes == [(False, False), (False, False), (True, True)]


def test_upgrade_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flat = {"default": {"trainer": "ppo", "threaded": False, "batch_size": 64}, "Ball": {"max_steps": "5e4"}}
    (tmp_path / "old.yaml").write_text(yaml.safe_dump(flat))
    (tmp_path / "mass.yaml").write_text("mass: {sampler-type: uniform, min_value: 1, max_value: 2}")
    upgrade_config.main(["old.yaml", "new.yaml", "--sampler", "mass.yaml"])
    options = load_options("new.yaml")
    ball = options.behaviors["Ball"]
    assert not options.is_flat and (ball.max_steps, ball.hyperparameters.batch_size) == (50000, 64)
    assert options.environment_parameters["mass"].curriculum[0].value.max_value == 2


def test_upgrade_config_reads_a_file_that_fits_several_versions_as_the_latest():
    section = {"trainer": "ppo", "max_steps": "5e4", "reward_signals": {"extrinsic": {"strength": 1, "gamma": 0.9}}}
    assert upgrade_config.convert({"Ball": section})["behaviors"]["Ball"]["max_steps"] == 50000


def test_upgrade_config_sends_a_file_that_counts_ticks_to_the_migrator(tmp_path):
    (tmp_path / "old.yaml").write_text("Ball: {trainer: ppo, gamma: 0.9, max_steps: 5.0e4}")
    with pytest.raises(SystemExit, match="mlagents-migrate FILE --agents"):
        upgrade_config.main([str(tmp_path / "old.yaml"), str(tmp_path / "new.yaml")])


def test_load_config_gives_numbers_and_booleans(tmp_path):
    (tmp_path / "config.yaml").write_text("A: {gamma: 0.90, normalize: no}", encoding="utf-8-sig")
    assert load_config(tmp_path / "config.yaml") == {"A": {"gamma": 0.9, "normalize": False}}
