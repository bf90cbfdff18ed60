import sys
from importlib.metadata import EntryPoint
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from mlagents.plugins import stats_writer
from mlagents.tf_utils import globals as process
from mlagents.trainers import learn as learn_module
from mlagents.trainers.environment_parameter_manager import EnvironmentParameterManager
from mlagents.trainers.exception import UnityTrainerException
from mlagents.trainers.ghost.controller import GhostController
from mlagents.trainers.ghost.trainer import GhostTrainer
from mlagents.trainers.model_saver.model_saver import BaseModelSaver
from mlagents.trainers.model_saver.tf_model_saver import TFModelSaver
from mlagents.trainers.optimizer.tf_optimizer import TFOptimizer
from mlagents.trainers.poca.optimizer_tf import POCAOptimizer
from mlagents.trainers.poca.trainer import POCATrainer
from mlagents.trainers.policy.checkpoint_manager import ModelCheckpointManager
from mlagents.trainers.policy.tf_policy import TFPolicy
from mlagents.trainers.ppo.optimizer_tf import PPOOptimizer
from mlagents.trainers.ppo.trainer import PPOTrainer
from mlagents.trainers.sac.optimizer_tf import SACOptimizer
from mlagents.trainers.sac.trainer import SACTrainer
from mlagents.trainers.settings import RunOptions, SelfPlaySettings
from mlagents.trainers.stats import ConsoleWriter, RegisteredWriters, StatsReporter, TensorboardWriter
from mlagents.trainers.subprocess_env_manager import SubprocessEnvManager
from mlagents.trainers.trainer import trainer_factory
from mlagents.trainers.trainer.rl_trainer import RLTrainer
from mlagents.trainers.trainer_controller import TrainerController
from mlagents.trainers.training_status import GlobalTrainingStatus, StatusType
from mlagents_envs.base_env import DecisionSteps
from tf_trainers import sandbox
from tf_trainers.graph.tensorflow import v1
from tf_trainers.stats import plugins

REWARD = "Environment/Cumulative Reward"


class MemorySaver(BaseModelSaver):
    """Saves nothing, which spares these tests the export."""

    def __init__(self, step=0):
        self.step, self.registered, self.saved = step, [], []

    def register(self, module):
        self.registered.append(module)

    def initialize_or_load(self, policy=None):
        self.first_weights = policy.get_weights()
        policy.set_step(self.step)

    def save_checkpoint(self, behavior_name, step):
        self.saved.append((behavior_name, step))

    def export(self, output_filepath, behavior_name):
        raise AssertionError


@pytest.fixture
def saver(monkeypatch):
    saver = MemorySaver()
    monkeypatch.setattr(RLTrainer, "create_model_saver", staticmethod(lambda *_: saver))
    return saver


def test_a_python_environment_learns_resumes_and_leaves_the_scripts_files_alone(learn, small, notebook, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    StatsReporter.add_writer(TensorboardWriter(tmp_path))
    trainer = learn(small(max_steps=800)).trainers["Signs"]
    assert notebook.means[REWARD][0] < 0.8 < 0.9 < notebook.means[REWARD][-1]
    assert len(list(tmp_path.glob("Signs/events.*"))) == 1
    assert (tmp_path / "Signs.onnx").exists()
    assert ModelCheckpointManager.get_checkpoints("Signs")[-1]["steps"] == trainer.step
    asked = DecisionSteps([np.array([[-1.0], [1.0]])], np.zeros(2), np.arange(2), None)
    trained = trainer.policy.get_action(asked).outputs["log_probs"]
    assert trained.argmax(axis=1).tolist() == [0, 1]

    loaded = TFPolicy(5, trainer.policy.behavior_spec, small())
    TFModelSaver(small(), tmp_path / "Signs", load=True).initialize_or_load(loaded)
    np.testing.assert_array_equal(loaded.evaluate(asked, [0, 1])["log_probs"], trained)
    assert loaded.get_current_step() == trainer.step

    assert learn(small(max_steps=900), load=True).trainers["Signs"].step >= 900
    assert notebook.means[REWARD][-1] > 0.9
    learn(small())
    assert list(tmp_path.glob("Signs.old-1/Signs-9*.ckpt.index"))
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("kind", "trainer_class", "optimizer_class"),
    [("ppo", PPOTrainer, PPOOptimizer), ("sac", SACTrainer, SACOptimizer), ("poca", POCATrainer, POCAOptimizer)],
)
def test_a_subclass_decides_what_trains(learn, small, saver, monkeypatch, kind, trainer_class, optimizer_class):
    class Frozen(optimizer_class):
        @classmethod
        def create_optimizer_op(cls, learning_rate, name="Adam"):
            return v1.train.GradientDescentOptimizer(0.0, name=name)

    hook = {f"create_{kind}_optimizer": lambda self: Frozen(self.policy, self.trainer_settings)}
    monkeypatch.setitem(vars(trainer_factory), trainer_class.__name__, type("Mine", (trainer_class,), hook))
    saver.step = 1000
    trainer = learn(small(kind, max_steps=1080)).trainers["Signs"]
    assert list(map(type, saver.registered)) == [TFPolicy, Frozen]
    assert saver.saved == [("Signs", 1080)]
    np.testing.assert_equal(trainer.policy.get_weights(), saver.first_weights)


def test_several_environments_get_their_lessons(learn, small, saver, signs):
    lessons = [
        {"name": "a", "value": 1, "completion_criteria": {"measure": "progress", "threshold": 0.5}},
        {"name": "b", "value": {"sampler_type": "uniform", "sampler_parameters": {}}},
    ]
    options = RunOptions.from_dict({"environment_parameters": {"size": {"curriculum": lessons}}})
    manager, counts = SubprocessEnvManager(lambda worker_id, _: signs(worker_id), options, 2), []

    class Counting(TrainerController):
        def advance(self, env_manager):
            counts.append(super().advance(env_manager))

    course = EnvironmentParameterManager(options.environment_parameters)
    trainer = learn(small(), manager, lessons=course, controller_class=Counting).trainers["Signs"]
    manager.close()
    assert counts == [2] * 6  # A reset, then 80 steps of 16 agents.
    assert course.get_current_lesson_number() == {"size": 1}
    assert GlobalTrainingStatus.get_parameter_state("size", StatusType.LESSON_NUM) == 1
    assert all(len(worker.parameters.message_queue) == 2 and worker.env.closed for worker in manager.workers)
    assert not np.array_equal(trainer.policy.get_weights()[0], saver.first_weights[0])


@pytest.mark.parametrize(
    ("owner", "method"),
    [
        (PPOTrainer, "_process_trajectory"),
        (PPOOptimizer, "update"),
        (TFPolicy, "get_action"),
        (TFModelSaver, "_load_graph"),
        (TrainerController, "_reset_env"),
    ],
)
def test_an_override_that_would_never_run_is_an_error(learn, small, monkeypatch, owner, method):
    monkeypatch.setattr(owner, method, lambda *_: None, raising=False)
    with pytest.raises(UnityTrainerException, match=f"{owner.__name__}.{method} is overridden.*never calls it"):
        learn(small())


@pytest.mark.parametrize("rank", [0, 1])
def test_ranks_and_patches_through_learn(small, signs, monkeypatch, tmp_path, capsys, rank):
    events = []

    def create_optimizer_op(cls, learning_rate, name="Adam"):
        events.append("optimizer")
        return v1.train.RMSPropOptimizer(learning_rate, name=name)

    monkeypatch.setattr(process, "_rank", rank)
    monkeypatch.setattr(TFOptimizer, "create_optimizer_op", classmethod(create_optimizer_op))
    monkeypatch.setattr(TFPolicy, "broadcast_global_variables", events.append)
    monkeypatch.setattr(learn_module, "create_environment_factory", lambda *_: lambda *_: signs())
    StatsReporter.add_writer(ConsoleWriter())
    options = learn_module.parse_command_line(["--results-dir", str(tmp_path)])
    options.behaviors["Signs"] = small()
    learn_module.run_cli(options)
    assert events == ["optimizer", 0]
    assert capsys.readouterr().out.count(f"Rank: {rank}. Mean Reward") == 1
    assert list(tmp_path.rglob("*.ckpt.index"))
    assert bool(list(tmp_path.rglob("*.onnx"))) == (rank == 0)
    with pytest.raises(UnityTrainerException, match="--resume"):
        learn_module.run_cli(options)


def open_games(monkeypatch, tmp_path, *flags):
    """Goes through `learn` as far as the start of training."""
    monkeypatch.setattr(TrainerController, "start_learning", lambda self, manager: None)
    learn_module.run_cli(learn_module.parse_command_line(["--results-dir", str(tmp_path), "--seed", "7", *flags]))


def test_a_replaced_environment_gets_the_later_flags_only_where_they_are_set(signs, monkeypatch, tmp_path):
    calls = []
    monkeypatch.setattr(learn_module, "UnityEnvironment", lambda **given: calls.append(given) or signs())
    open_games(monkeypatch, tmp_path)
    open_games(monkeypatch, tmp_path, "--timeout-wait", "5", "--num-areas", "3", "--no-graphics-monitor")
    open_games(monkeypatch, tmp_path, "--inference")
    plain, flagged, watching = calls
    added = {name: flagged[name] for name in flagged.keys() - plain.keys()}
    assert added == {"timeout_wait": 5, "num_areas": 3, "no_graphics_monitor": True}
    assert (plain["seed"], plain["log_folder"]) == (7, str(tmp_path / "ppo/run_logs"))
    assert watching["log_folder"] == str(tmp_path / "ppo/run_logs/inference")  # The run may still be training.


def test_a_flag_that_a_replacement_cannot_take_is_named(signs, monkeypatch, tmp_path, caplog):
    waits = []

    def of_0_20(
        file_name, worker_id, base_port, seed, no_graphics, additional_args, side_channels, log_folder, timeout_wait=60
    ):
        waits.append(timeout_wait)
        return signs()

    monkeypatch.setattr(learn_module, "UnityEnvironment", of_0_20)
    open_games(monkeypatch, tmp_path, "--timeout-wait", "5", "--num-areas", "3")
    monkeypatch.setattr(learn_module, "create_environment_factory", lambda *six: lambda *_: signs())
    open_games(monkeypatch, tmp_path, "--timeout-wait", "5")
    assert waits == [5]
    assert [line.split()[0] for line in caplog.messages if "has no effect" in line] == ["num_areas", "timeout_wait"]


def test_a_scripts_games_start_only_once_an_earlier_run_is_out_of_the_way(signs, monkeypatch, tmp_path):
    def launch(log_folder, **_):
        Path(log_folder, "Player-0.log").write_text("new")
        return signs()

    (tmp_path / "ppo/run_logs").mkdir(parents=True)
    for name in "Signs.onnx", "run_logs/Player-0.log":
        (tmp_path / "ppo" / name).write_text("old")
    monkeypatch.setattr(learn_module, "UnityEnvironment", launch)
    with pytest.raises(UnityTrainerException, match="--force"):
        open_games(monkeypatch, tmp_path)
    open_games(monkeypatch, tmp_path, "--force")
    logs = {log.parents[1].name: log.read_text() for log in tmp_path.rglob("Player-0.log")}
    assert logs == {"ppo.old-1": "old", "ppo": "new"}


def test_main_trains_a_unity_game_with_plug_ins(small, saver, notebook, monkeypatch, tmp_path, capsys):
    (tmp_path / "my_plugin.py").write_text(
        "from mlagents.trainers.stats import CSVWriter\n"
        "def writers(options): return [CSVWriter(options.checkpoint_settings.write_path / 'mine')]\n"
    )
    found = [EntryPoint(name, f"my_plugin:{name}", "mlagents.stats_writer") for name in ("missing", "writers")]
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(plugins, "entry_points", lambda group: [each for each in found if each.group == group])
    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"default_settings": small().as_dict()}))
    game = sandbox.build(tmp_path / "Game", "--game", "pick", "--protocol", "1.5.0")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["learn", "config.yaml", "--env", str(game)])
    learn_module.main()
    assert len(saver.saved) == 1 and notebook.means[REWARD]
    assert REWARD in next(tmp_path.glob("results/ppo/mine/*.csv")).read_text()
    assert "my_plugin:missing is left out" in capsys.readouterr().out


def test_a_factory_may_put_a_ghost_trainer_around_its_own(learn, small, saver, notebook, monkeypatch, uncompiled):
    def generate(self, name):
        settings = self.trainer_config[name]
        trainer = PPOTrainer(name, 5, settings, True, False, 0, "unused")
        return GhostTrainer(trainer, name, GhostController(), 5, settings, True, "unused")

    monkeypatch.setattr(trainer_factory.TrainerFactory, "generate", generate)
    settings = small(self_play=SelfPlaySettings(initial_elo=900))
    ghost = learn(settings).trainers["Signs"]
    assert (ghost.get_step, len(ghost.reward_buffer), notebook.means["Self-play/ELO"]) == (80, 5, [900])

    monkeypatch.setattr(GhostTrainer, "_swap_snapshots", lambda self: None, raising=False)
    with pytest.raises(UnityTrainerException, match="_swap_snapshots is overridden"):
        learn(settings)


def test_a_plug_in_that_a_script_registers_writes_once(learn, small, saver, notebook, monkeypatch, uncompiled):
    plugin = EntryPoint("mine", "my_plugin:writers", "mlagents.stats_writer")
    monkeypatch.setitem(sys.modules, "my_plugin", SimpleNamespace(writers=lambda options: [notebook]))
    monkeypatch.setattr(plugins, "entry_points", lambda group: [plugin])
    monkeypatch.setattr(RegisteredWriters, "from_plugins", [])
    StatsReporter.writers[:] = stats_writer.register_stats_writer_plugins(RunOptions())[-1:]
    learn(small())
    assert len(notebook.means[REWARD]) == 1


@pytest.mark.parametrize(
    ("sub_id", "flags", "run_id", "port"),
    [
        (0, [], "ppo", None),
        (0, ["--num-runs", "3", "--base-port", "6000"], "ppo-0", 6000),
        (2, ["--num-runs", "3", "--base-port", "6000"], "ppo-2", 6004),
        (2, [], "ppo-2", 5009),
    ],
)
def test_each_sub_id_has_its_own_folder_and_ports(signs, monkeypatch, tmp_path, sub_id, flags, run_id, port):
    calls = []
    monkeypatch.setattr(learn_module, "UnityEnvironment", lambda **given: calls.append(given) or signs())
    monkeypatch.setattr(TrainerController, "start_learning", lambda self, manager: None)
    options = learn_module.parse_command_line(["--results-dir", str(tmp_path), "--env=Game", "--num-envs=2", *flags])
    learn_module.run_training(sub_id, 7, options, None)
    assert {(call["base_port"], call["log_folder"]) for call in calls} == {(port, str(tmp_path / run_id / "run_logs"))}
    assert (sorted(call["seed"] for call in calls), options.checkpoint_settings.run_id) == ([7, 8], "ppo")
