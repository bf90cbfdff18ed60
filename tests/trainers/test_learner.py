"""Acting and learning in different threads and on different devices. A second logical CPU stands in for the GPU."""

import logging
from contextlib import closing
from unittest.mock import Mock, patch

import numpy as np
import pytest

from tests.segments import make_segments
from tf_trainers.errors import ResourceError
from tf_trainers.graph import devices
from tf_trainers.graph.devices import CPU, Placement
from tf_trainers.graph.tensorflow import tf, v1
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.settings import EncoderType, MemorySettings, NetworkSettings, PPOSettings, TrainerSettings
from tf_trainers.settings.loading import build_options
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec
from tf_trainers.stats import Timers
from tf_trainers.trainers import placement
from tf_trainers.trainers.learner import ThreadedLearner
from tf_trainers.trainers.placement import place
from tf_trainers.trainers.ppo.trainer import PPOTrainer
from tf_trainers.trainers.sac.trainer import SACTrainer
from tf_trainers.trainers.trainer import TrainerContext

GPU = "/CPU:1"
SPEC = BehaviorSpec((SensorSpec((3,)),), ActionSpec(2, (3,)))
NETWORK = NetworkSettings(hidden_units=4, num_layers=1, normalize=True)
SETTINGS = TrainerSettings(hyperparameters=PPOSettings(batch_size=4, buffer_size=8), network_settings=NETWORK)
ARCHITECTURE = Architecture.from_settings(NETWORK, SPEC)


@pytest.fixture(autouse=True)
def _logical_gpu(monkeypatch):
    monkeypatch.setattr(devices, "_process_config", lambda: v1.ConfigProto(device_count={"CPU": 2, "GPU": 0}))
    monkeypatch.setattr(devices, "claim_gpu", lambda setting: None if setting == "cpu" else GPU)
    monkeypatch.setattr(devices, "describe", {CPU: "the CPU", GPU: "GPU 0"}.get)


def trainer_on(placement, folder, **context):
    with patch("tf_trainers.trainers.rl_trainer.place", return_value=placement):
        return closing(PPOTrainer("Toy", SPEC, SETTINGS, TrainerContext(folder, Mock(), **context)))


def homes(session):
    """Where TensorFlow has really put the variables."""
    options, report = v1.RunOptions(output_partition_graphs=True), v1.RunMetadata()
    session.tf_session.run(session.variables, options=options, run_metadata=report)
    return {node.device[-5:] for graph in report.partition_graphs for node in graph.node if node.op == "VarHandleOp"}


def actions_while_learning(trainer):
    actions = []
    for seed in range(5):  # The third brings an update. The others only move the normalizer.
        steps = make_segments(SPEC, [3], seed=seed)
        actions.append(trainer.policy.choose(steps.obs, steps.allowed, steps.memory)[0])
        trainer.absorb(steps)
    return actions


def test_a_run_on_two_devices_is_the_run_on_one_and_its_checkpoint_moves(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("tf_trainers.saving.model_saver.TFModelSaver.export", Mock())
    with trainer_on(Placement(), tmp_path / "one") as one, trainer_on(Placement(CPU, GPU), tmp_path / "two") as two:
        found, expected = (tf.nest.flatten(actions_while_learning(trainer)) for trainer in (two, one))
        for column, reference in zip(found, expected, strict=True):  # Each pads its batches to sizes of its own.
            np.testing.assert_allclose(column, reference, rtol=1e-6, atol=1e-7)
        assert homes(two.policy.session) == {"CPU:1"}
        with closing(two.policy.clone()) as clone:
            assert homes(clone.session) == {"CPU:0"}
        # TensorFlow keeps an int32 variable off a GPU, and XLA then refuses the function that uses it.
        assert tf.int32 not in {variable.dtype for variable in two.policy.session.variables.values()}
        two.save_model()
        weights = two.policy.get_weights()
    assert "XLA" not in caplog.text
    with trainer_on(Placement(GPU, CPU), tmp_path / "two", resuming=True, training=False) as resumed:
        assert homes(resumed.policy.session) == {"CPU:0"}
        np.testing.assert_equal(resumed.policy.get_weights(), weights)


def test_the_threaded_learner_copies_only_what_changed():
    policy = TFPolicy(ARCHITECTURE, 0, device=Placement(CPU, GPU))
    work = {1: lambda steps: None, 2: policy.update_normalization}
    with closing(ThreadedLearner(lambda steps, step: work[step](steps), policy, Timers(), most_lag=0)) as threaded:
        copy = threaded.acting_policy.load_weights = Mock(wraps=threaded.acting_policy.load_weights)
        snapshot = threaded.latest_weights()
        for step in work:
            threaded.submit(make_segments(SPEC, [3]), step)
        assert [list(call.args[0]) for call in copy.call_args_list] == [policy.networks.normalizer.names]
        np.testing.assert_equal(threaded.acting_policy.get_weights(), policy.get_weights())
        np.testing.assert_equal(threaded.latest_weights(), policy.get_weights())
        assert snapshot["normalization_steps"] == 0


@pytest.mark.parametrize(
    ("context", "expected", "line"),
    [
        (
            {},
            Placement(CPU, GPU),
            "Toy acts on the CPU (1.00 ms, against 2.00 ms on the GPU) "
            "and learns on GPU 0 (5.00 ms, against 50.00 ms on the CPU).",
        ),
        ({"training": False}, Placement(), "Toy acts on the CPU (1.00 ms, against 2.00 ms on the GPU)."),
        (
            {"device": "cuda"},
            Placement(GPU, GPU),
            "Toy acts on GPU 0 (2.00 ms, as asked) and learns on GPU 0 (5.00 ms, as asked).",
        ),
        ({"device": "cpu"}, Placement(), None),
    ],
)
def test_each_kind_of_work_gets_its_faster_device_unless_one_is_named(monkeypatch, caplog, context, expected, line):
    monkeypatch.setattr(placement, "_acting_seconds", lambda *given: {CPU: 0.001, GPU: 0.002}[given[-1]])
    monkeypatch.setattr(placement, "_learning_seconds", lambda *given: {CPU: 0.05, GPU: 0.005}[given[-1]])
    with caplog.at_level(logging.INFO, "tf_trainers"):
        assert place("Toy", ARCHITECTURE, SETTINGS, TrainerContext(None, Mock(), **context)) == expected
    assert caplog.messages == ([line] if line else [])


def test_the_trials_run_a_network_with_a_camera_and_memory():
    settings = TrainerSettings(
        hyperparameters=PPOSettings(batch_size=6),
        network_settings=NetworkSettings(hidden_units=4, num_layers=1, memory=MemorySettings(4, 4)),
    )
    spec = BehaviorSpec((SensorSpec((20, 20, 1)),), SPEC.actions)
    architecture = Architecture.from_settings(settings.network_settings, spec)
    assert place("Toy", architecture, settings, TrainerContext(None, Mock(), device="cuda")) == Placement(GPU, GPU)


def test_a_gpu_that_cannot_run_the_network_gives_way_or_if_it_was_asked_for_an_error(monkeypatch, caplog):
    def seconds(architecture, agents, device):
        if device == GPU:
            raise tf.errors.InternalError(
                None, None, "Detected at node Exp\n  File x.py\n\nlibdevice not found\n\t [[Exp]]"
            )
        return 1.0

    monkeypatch.setattr(placement, "_acting_seconds", seconds)
    assert place("Toy", ARCHITECTURE, SETTINGS, TrainerContext(None, Mock())) == Placement()
    assert "(libdevice not found). The CPU is used instead" in caplog.text
    with pytest.raises(ResourceError, match=r"libdevice not found.*--cpu"):
        place("Toy", ARCHITECTURE, SETTINGS, TrainerContext(None, Mock(), device="cuda"))


@pytest.mark.parametrize(
    ("cores", "encoder", "training", "expected"),
    [(2, "simple", True, True), (8, "simple", True, False), (2, "resnet", True, False), (2, "simple", False, False)],
)
def test_only_small_convolutions_on_two_cores_learn_in_halves(monkeypatch, cores, encoder, training, expected):
    monkeypatch.setattr(placement, "usable_cores", lambda: cores)
    spec = BehaviorSpec((SensorSpec((20, 20, 3)),), ActionSpec(1))
    architecture = Architecture.from_settings(NetworkSettings(vis_encode_type=EncoderType(encoder)), spec)
    context = TrainerContext(None, Mock(), training=training, device="cpu")
    assert place("Toy", architecture, SETTINGS, context) == Placement(splits_operations=not expected)


@pytest.mark.parametrize(
    ("changes", "splits"),
    [
        ({}, False),
        ({"network_settings": {}}, True),
        ({"hyperparameters": {"batch_size": 1024}}, True),
        ({"hyperparameters": {"batch_size": 128, "shared_critic": True}}, True),
        ({"trainer_type": "poca"}, True),
        ({"trainer_type": "sac"}, True),
    ],
    ids=["small", "no memory", "large", "shared critic", "poca", "sac"],
)
def test_a_small_actor_and_critic_with_memory_get_one_of_two_cores_each(monkeypatch, changes, splits):
    monkeypatch.setattr(placement, "usable_cores", lambda: 2)
    config = {"hyperparameters": {"batch_size": 128}, "network_settings": {"memory": {"memory_size": 8}}} | changes
    settings = build_options({"behaviors": {"Toy": config}}, {}).behaviors["Toy"]
    context = TrainerContext(None, Mock(), device="cpu")
    trainer = PPOTrainer if isinstance(settings.hyperparameters, PPOSettings) else SACTrainer
    architecture = trainer.create_architecture(settings, ARCHITECTURE.spec)
    assert place("Toy", architecture, settings, context) == Placement(splits_operations=splits)
