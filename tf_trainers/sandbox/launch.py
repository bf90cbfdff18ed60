"""What a trainer needs to train on the sandbox: a way to start it, and a config."""

import shlex
import subprocess
import sys
from pathlib import Path

from tf_trainers.errors import ConfigError

CONFIGS = Path(__file__).with_name("configs")


def command(*options: object) -> list[str]:
    """The command line that runs the sandbox. A trainer adds the port."""
    return [sys.executable, "-m", "tf_trainers.sandbox", *map(str, options)]


def build(path: str | Path, *options: object) -> Path:
    """Writes a launcher laid out as this system's Unity builds are, and returns what to pass as `--env`."""
    path = Path(path)
    if sys.platform == "win32":
        built = script = path.with_suffix(".cmd")
        line = subprocess.list2cmdline(command(*options)).replace("%", "%%")
        text = f"@set OPENBLAS_NUM_THREADS=1\n@{line} %*\n"
    else:
        built = script = path.with_suffix(".x86_64")
        if sys.platform == "darwin":
            built = path.with_suffix(".app")
            script = built / "Contents" / "MacOS" / path.stem
        text = f'#!/bin/sh\nexport OPENBLAS_NUM_THREADS=1\nexec {shlex.join(command(*options))} "$@"\n'
    script.parent.mkdir(parents=True, exist_ok=True)
    script.write_text(text, encoding="utf-8")
    script.chmod(0o755)
    return built


def config_path(name: str) -> Path:
    """A config by its own name, such as `balance-sac`, or the one that suits a game, such as `coop`."""
    configs = {path.stem: path for path in sorted(CONFIGS.glob("*.yaml"))}
    for_game = [stem for stem in configs if stem.startswith(f"{name}-")]
    for stem in name, f"{name}-ppo", *for_game:
        if stem in configs:
            return configs[stem]
    raise ConfigError(f"The sandbox has no config named {name!r}. Choose one of: {', '.join(configs)}.")
