"""The settings of a whole run. Each `flag` here is both a YAML key and a command-line flag."""

# ruff: noqa: RUF009  (`flag` makes an attrs field, not a shared default.)

import random
import re
from argparse import Namespace
from collections import defaultdict
from enum import StrEnum
from pathlib import Path, PureWindowsPath

from attrs import define, field

from tf_trainers.errors import ConfigError
from tf_trainers.file_names import LOGS
from tf_trainers.settings.behavior import TrainerSettings
from tf_trainers.settings.fields import NOT_NEGATIVE, POSITIVE, Range, flag
from tf_trainers.settings.parameters import EnvironmentParameterSettings
from tf_trainers.settings.plain import Data, Exportable


class ImageFloatOrder(StrEnum):
    AUTO = "auto"
    HWC = "hwc"
    CHW = "chw"


def _stays_inside(_settings: object, _field: object, run_id: str) -> None:
    path = PureWindowsPath(run_id)  # Splits at both kinds of slash, so an id means the same on every system.
    if path.anchor or not path.parts or "\0" in run_id or any(not part.strip(". ") for part in path.parts):
        raise ConfigError(
            f"run_id is {run_id!r}, but must name a folder inside the results folder, such as first-try. "
            "To write elsewhere, use --results-dir."
        )


def _is_version(_settings: object, _field: object, text: str | None) -> None:
    if text is not None:
        from tf_trainers.specs import parse_package  # It loads NumPy, which --help does without.

        try:
            parse_package(text)
        except ValueError as error:
            raise ConfigError(f"{error}.") from None


@define
class CheckpointSettings:
    run_id: str = flag("ppo", "Names the run, and its folder of results.", check=_stays_inside)
    initialize_from: str | None = flag(None, "Start at step 0 with the weights of this other run.")
    load_model: bool = flag(False, "Same as --resume. With a flat config and no --train, only watch.", name="--load")
    resume: bool = flag(False, "Continue the run from its last checkpoint.")
    force: bool = flag(False, "Start afresh under a run id that is in use. The old run is kept aside.")
    train_model: bool = flag(False, "Train, which is also the default.", name="--train")
    inference: bool = flag(False, "Play without learning. Add --resume or --initialize-from to load weights.")
    results_dir: str = flag("results", "The folder that holds all runs.")
    auto_resume: bool = flag(False, "Resume the run if it exists, and start it if not.", recorded=False)
    save_freq: int | None = flag(None, "Ticks of the game between checkpoints, for every behavior.", check=POSITIVE)
    keep_checkpoints: int | None = flag(None, "How many checkpoints to keep, for every behavior.")

    @property
    def write_path(self) -> Path:
        return Path(self.results_dir, self.run_id)

    @property
    def run_logs_dir(self) -> Path:
        return self.write_path / LOGS

    @property
    def own_logs_dir(self) -> Path:
        """Where this process logs. Inference keeps apart from a run that may still be training."""
        return self.run_logs_dir / "inference" if self.inference else self.run_logs_dir

    @property
    def maybe_init_path(self) -> Path | None:
        """For scripts, which know it from the original."""
        return Path(self.results_dir, self.initialize_from) if self.initialize_from else None


@define
class EnvironmentSettings:
    env_path: str | None = flag(None, "The built game to launch. Without it, wait for the Unity editor.", name="--env")
    env_args: list[str] | None = flag(None, "Pass everything after this flag to the game.")
    base_port: int | None = flag(
        None, "The first game's port; the others count up from it. Without it, use free ports.", check=Range(1, 65535)
    )
    num_envs: int = flag(1, "How many copies of the game to launch.", check=POSITIVE)
    seed: int = flag(-1, "Seeds the trainer and the games. -1 picks a seed.", check=Range(-1, 2**31 - 1))
    num_areas: int = flag(1, "How many training areas to ask each game for.", check=POSITIVE)
    timeout_wait: int = flag(60, "Seconds to wait for a game to connect or answer.", check=POSITIVE)
    max_lifetime_restarts: int = flag(10, "How often each game may be restarted. -1 is no limit.", check=Range(-1))
    restarts_rate_limit_n: int = flag(1, "Restarts allowed in one period. -1 is no limit.", check=Range(-1))
    restarts_rate_limit_period_s: int = flag(60, "That period, in seconds.", check=NOT_NEGATIVE)
    listen_address: str = flag("localhost", "Where to listen for games. Anyone who can reach it can connect.")
    pass_port_flag: bool = flag(True, "Also give a launched game its port as --port, which old games need.")
    image_float_order: ImageFloatOrder = flag(ImageFloatOrder.AUTO, "The layout of uncompressed camera images.")
    unity_package: str | None = flag(None, "Export models for this package, not the game's own.", check=_is_version)
    resampling_interval: int | None = field(default=None, validator=POSITIVE)  # Ticks between draws of samplers.

    def chosen_seed(self) -> int:
        """The seed, or for -1 a new one."""
        return random.SystemRandom().randrange(10_000) if self.seed == -1 else self.seed


@define
class EngineSettings:
    width: int = flag(84, "The game window's width in pixels.")
    height: int = flag(84, "The game window's height in pixels.")
    quality_level: int = flag(5, "Unity's quality level.")
    time_scale: float = flag(20.0, "How much faster than real time the game runs.", check=NOT_NEGATIVE)
    target_frame_rate: int = flag(-1, "Unity's target frame rate. -1 is as fast as possible.")
    capture_frame_rate: int = flag(60, "Unity's capture frame rate.")
    no_graphics: bool = flag(False, "Launch games without rendering. Cameras then see nothing.")
    no_graphics_monitor: bool = flag(False, "Render the first game only.")
    slow: bool = flag(False, "Run at normal speed in a large window, to watch.")


def _is_device(_settings: object, _field: object, device: str | None) -> None:
    if device and not re.fullmatch(r"(cpu|cuda|gpu|mps)(:\d+)?", device, re.IGNORECASE):
        raise ConfigError(f"device is {device!r}, but must be cpu, cuda or cuda:N.")


@define
class TorchSettings:
    device: str | None = flag(
        None, "Where TensorFlow computes: cpu, cuda or cuda:N.", name="--torch-device", check=_is_device
    )


@define
class RunOptions(Exportable):
    default_settings: TrainerSettings | None = None
    behaviors: dict[str, TrainerSettings] = field(factory=lambda: defaultdict(TrainerSettings))
    env_settings: EnvironmentSettings = field(factory=EnvironmentSettings)
    engine_settings: EngineSettings = field(factory=EngineSettings)
    environment_parameters: dict[str, EnvironmentParameterSettings] | None = None
    checkpoint_settings: CheckpointSettings = field(factory=CheckpointSettings)
    torch_settings: TorchSettings = field(factory=TorchSettings)
    debug: bool = flag(False, "Log more, and show tracebacks.")
    distributed: bool = flag(False, "Train one model with all the processes of mpiexec or srun.", recorded=False)
    deterministic: bool = flag(False, "Have every behavior take its likeliest action, not a sampled one.")
    num_runs: int = flag(1, "Train this many independent runs, named RUN_ID-0, RUN_ID-1 and so on.", check=POSITIVE)
    docker_target_name: str | None = flag(None, "The mounted folder, /NAME, that holds the inputs and outputs.")
    # The sections of a config of 0.16 or before. What their numbers mean is known only once a game connects.
    flat_config: Data | None = None

    @property
    def is_flat(self) -> bool:
        return self.flat_config is not None

    @staticmethod
    def from_dict(options_dict: Data) -> RunOptions:
        """From the contents of a config file of any era."""
        from tf_trainers.settings.loading import build_options  # Loading is built on these classes.

        return build_options(options_dict, {})

    @staticmethod
    def from_argparse(args: Namespace) -> RunOptions:
        """From a namespace that holds the flags that were typed, and no others."""
        from tf_trainers.settings.loading import group_flags, load_options

        flags = dict(vars(args))
        return load_options(flags.pop("trainer_config_path", None), group_flags(flags))
