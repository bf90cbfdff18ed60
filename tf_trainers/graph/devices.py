"""Turns a device setting into one of TensorFlow's devices, and chooses between the CPU and a GPU.

A setting is `cpu`, `cuda`, `cuda:N`, or automatic: None, or `auto:N`, which considers only GPU number N.
"""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from tf_trainers.errors import ConfigError, ResourceError
from tf_trainers.graph.tensorflow import tf, v1

logger = logging.getLogger(__name__)

CPU = "cpu"  # A device is this, or TensorFlow's name for another, such as /GPU:0.

_QUICK_ENOUGH = 3e-4  # Seconds. Below this, launching kernels and copying would take most of what a GPU could save.
_LEAST_GAIN = 1.25  # So that noise does not decide between two devices that are about equal.
_TIMING_SECONDS = 0.1


class Placement(NamedTuple):
    acting: str = CPU
    learning: str = CPU
    splits_operations: bool = True  # Over the CPU's cores. If not, learning has other work for each.

    @classmethod
    def unmeasured(cls, setting: str | None) -> Placement:
        """For a policy whose work is not known. It leaves the CPU only when told to."""
        device = (demands_gpu(setting) and claim_gpu(setting)) or CPU
        return cls(device, device)


def demands_gpu(setting: str | None) -> bool:
    return _parse(setting)[0] not in ("auto", "cpu")


def device_for_rank(device: str | None, local_rank: int) -> str | None:
    """The setting for one of a host's ranks. They take its GPUs in turn, unless `device` names one."""
    kind, number = _parse(device)
    gpus = tf.config.list_physical_devices("GPU")
    return device if kind == "cpu" or number is not None or not gpus else f"{kind}:{local_rank % len(gpus)}"


def open_device(setting: str | None) -> None:
    """Call it before a run builds any graph, after which TensorFlow keeps the GPUs that it has."""
    if not claim_gpu(setting) and demands_gpu(setting):
        logger.warning("The device %s was asked for, but TensorFlow sees no GPU. It uses the CPU.", setting)


def claim_gpu(setting: str | None) -> str | None:
    """Starts the GPU that the setting allows, if there is one, and keeps TensorFlow off the others."""
    if not tf.config.list_physical_devices("GPU"):
        return None
    gpu = _physical_gpu(setting)
    _show_only(gpu)
    if gpu is None:
        return None
    # It would round products to 10 bits, and PPO would take the difference from the CPU for a change of policy.
    tf.config.experimental.enable_tensor_float_32_execution(False)
    device = f"/GPU:{tf.config.get_visible_devices('GPU').index(gpu)}"
    try:
        v1.Session(graph=tf.Graph(), config=session_config(device)).close()
    except tf.errors.OpError as error:
        _show_only(None)  # Or tracing a function, even for the CPU, would try to start it again.
        report_failure(setting, error)
        return None
    return device


def report_failure(setting: str | None, error: Any) -> None:
    """A GPU that was asked for has to work. Any other is done without."""
    logger.debug("The GPU's failure: %s", error)
    problem = f"The GPU does not work ({reason_of(error)})."
    remedy = (
        'Check its driver and free memory with nvidia-smi, and its libraries with: pip install "tensorflow[and-cuda]"'
    )
    if demands_gpu(setting):
        raise ResourceError(f"{problem} Use --cpu to do without it. {remedy}") from error
    logger.warning("%s The CPU is used instead. %s", problem, remedy)


def reason_of(error: Exception) -> str:
    """TensorFlow puts it after any Python stack, and before the names of the nodes that passed it on."""
    if not isinstance(error, tf.errors.OpError):
        return str(error)
    return error.message.partition("[[")[0].strip().rpartition("\n")[2] or type(error).__name__


def session_config(device: str) -> Any:
    for gpu in tf.config.get_visible_devices("GPU"):
        # Tracing a function starts every visible GPU, and by default takes all of its memory.
        with suppress(RuntimeError, ValueError):  # The program has started TensorFlow, or set limits of its own.
            tf.config.experimental.set_memory_growth(gpu, True)
    config = v1.ConfigProto(device_count={"GPU": 0}) if device == CPU else _process_config()
    config.allow_soft_placement = True
    return config


def faster_device(gpu: str, seconds_on: Callable[[str], float]) -> tuple[str, str]:
    """The device for some work, and the timings that decided it."""
    on_cpu = seconds_on(CPU)
    if on_cpu < _QUICK_ENOUGH:
        return CPU, f"{on_cpu * 1e3:.2f} ms"
    on_gpu = seconds_on(gpu)
    if on_gpu * _LEAST_GAIN < on_cpu:
        return gpu, f"{on_gpu * 1e3:.2f} ms, against {on_cpu * 1e3:.2f} ms on the CPU"
    return CPU, f"{on_cpu * 1e3:.2f} ms, against {on_gpu * 1e3:.2f} ms on the GPU"


def best_seconds(work: Callable[[], object]) -> float:
    """The shortest of some calls, which other programs disturb least. The first call compiles, and is left out."""
    work()
    best, deadline = math.inf, time.perf_counter() + _TIMING_SECONDS
    while best == math.inf or time.perf_counter() < deadline:
        started = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - started)
    return best


def describe(device: str) -> str:
    """As the user numbers it, who does not know which GPUs were hidden."""
    if device == CPU:
        return "the CPU"
    visible = tf.config.get_visible_devices("GPU")
    return f"GPU {_number(visible[tf.DeviceSpec.from_string(device).device_index])}"


def _parse(setting: str | None) -> tuple[str, int | None]:
    kind, _, number = (setting or "auto").lower().partition(":")
    return kind, int(number) if number else None


def _number(gpu: Any) -> int:
    return tf.config.list_physical_devices("GPU").index(gpu)


def _physical_gpu(setting: str | None) -> Any:
    kind, number = _parse(setting)
    if kind == "cpu":
        return None
    gpu = next((gpu for gpu in tf.config.get_visible_devices("GPU") if number in (None, _number(gpu))), None)
    if gpu is None and demands_gpu(setting):
        if (number or 0) >= (count := len(tf.config.list_physical_devices("GPU"))):
            raise ConfigError(f"There is no device {setting}. This machine has cuda:0 to cuda:{count - 1}.")
        raise ConfigError(f"This process has already set TensorFlow up without {setting}. Train in a new process.")
    return gpu


def _show_only(gpu: Any) -> None:
    with suppress(RuntimeError):  # TensorFlow has started. Each session is still held to its own device.
        tf.config.set_visible_devices([] if gpu is None else [gpu], "GPU")


def _process_config() -> Any:
    # All sessions of a process have to number and divide the GPUs as its eager context does, or they fail to start.
    from tensorflow.python.eager.context import context

    return context().config
