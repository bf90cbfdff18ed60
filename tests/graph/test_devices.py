"""Which GPU a setting takes. TensorFlow's own bookkeeping runs, on a made-up list of three GPUs."""

from unittest.mock import Mock

import pytest

from tf_trainers.errors import ConfigError, ResourceError
from tf_trainers.graph import devices
from tf_trainers.graph.devices import CPU, Placement
from tf_trainers.graph.tensorflow import tf


@pytest.fixture
def machine(monkeypatch):
    """machine(gpus) is a process in which TensorFlow has not started. It returns the mock that starts sessions."""
    from tensorflow.python.eager import context

    def machine(gpus=3):
        names = [b"/physical_device:CPU:0", *(b"/physical_device:GPU:%d" % n for n in range(gpus))]
        monkeypatch.setattr(context.pywrap_tfe, "TF_ListPhysicalDevices", lambda: names)
        monkeypatch.setattr(context, "_context", context.Context())
        monkeypatch.setattr(devices.v1, "Session", start := Mock())
        return start

    yield machine
    tf.config.experimental.enable_tensor_float_32_execution(True)


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        (None, ["auto:0", "auto:1", "auto:2", "auto:0"]),
        ("CUDA", ["cuda:0", "cuda:1", "cuda:2", "cuda:0"]),
        ("cuda:0", ["cuda:0"] * 4),
        ("cpu", ["cpu"] * 4),
    ],
)
def test_ranks_take_the_gpus_in_turn_unless_a_device_is_named(machine, setting, expected):
    machine()
    assert [devices.device_for_rank(setting, rank) for rank in range(4)] == expected


@pytest.mark.parametrize(("setting", "number"), [(None, 0), ("auto:2", 2), ("cuda", 0), ("GPU:1", 1)])
def test_every_session_sees_only_the_one_gpu_with_growing_memory_and_full_precision(machine, setting, number):
    start = machine()
    assert devices.claim_gpu(setting) == devices.claim_gpu(setting) == "/GPU:0"
    config = start.call_args.kwargs["config"]
    assert (config.gpu_options.visible_device_list, config.gpu_options.allow_growth) == (str(number), True)
    assert devices.describe("/GPU:0") == f"GPU {number}"
    assert not tf.config.experimental.tensor_float_32_execution_enabled()


def test_asking_for_the_cpu_starts_no_gpu(machine):
    start = machine()
    devices.open_device("CPU")
    assert not (tf.config.get_visible_devices("GPU") or start.called)


def test_without_a_gpu_nothing_is_started_and_only_asking_for_one_warns(machine, caplog):
    start = machine(gpus=0)
    devices.open_device(devices.device_for_rank(None, 1))
    assert not caplog.records
    devices.open_device("cuda:1")
    assert "sees no GPU" in caplog.text
    assert Placement.unmeasured("cuda:1") == Placement(CPU, CPU)
    assert not start.called


def test_a_gpu_that_is_missing_or_hidden_is_refused(machine):
    machine()
    with pytest.raises(ConfigError, match="cuda:0 to cuda:2"):
        devices.claim_gpu("cuda:3")
    devices.claim_gpu("cuda:1")
    with pytest.raises(ConfigError, match="new process"):
        devices.claim_gpu("cuda:2")


def test_a_program_that_has_started_tensorflow_gets_the_gpu_that_it_names(machine, monkeypatch):
    machine()
    monkeypatch.setattr(tf.config, "set_visible_devices", Mock(side_effect=RuntimeError))
    assert Placement.unmeasured("cuda:2") == Placement("/GPU:2", "/GPU:2")


def test_a_gpu_that_does_not_start_is_hidden_or_if_it_was_asked_for_an_error(machine, caplog):
    failure = tf.errors.InternalError(None, None, "cudaSetDevice() failed: out of memory")
    machine().side_effect = failure
    assert devices.claim_gpu(None) is devices.claim_gpu(None) is None
    assert not tf.config.get_visible_devices("GPU")
    assert caplog.text.count("out of memory). The CPU is used instead") == 1
    machine().side_effect = failure
    with pytest.raises(ResourceError, match=r"out of memory.*--cpu"):
        devices.claim_gpu("cuda")


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [({CPU: 1e-4}, CPU), ({CPU: 0.011, "gpu": 0.01}, CPU), ({CPU: 0.02, "gpu": 0.01}, "gpu")],
)
def test_the_gpu_has_to_be_clearly_faster_and_quick_work_never_tries_it(seconds, expected):
    assert devices.faster_device("gpu", seconds.__getitem__)[0] == expected
