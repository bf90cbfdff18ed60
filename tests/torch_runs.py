"""Tiny runs that ML-Agents 1.1.0 trained on the sandbox's games. See tests/fixtures/torch_runs/README.md."""

import io
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent / "fixtures" / "torch_runs"

# Each run's game.
TORCH_RUNS = {
    "ppo": "hybrid",
    "sac": "hybrid",
    "poca": "coop",
    "memory": "recall",
    "camera": "signal",
    "attention": "seek",
    "goal": "goal",
    "signals": "hybrid",
    "replay": "signal",
}


def checkpoint_file(run):
    return FOLDER / run / TORCH_RUNS[run].title() / "checkpoint.pt"


def copy_run(run, results):
    """Lays the run out as `results/old`. Returns its behavior's folder."""
    shutil.copytree(FOLDER / run, results / "old", ignore=shutil.ignore_patterns("*.npz", "*.yaml"))
    return results / "old" / TORCH_RUNS[run].title()


def plain(value):
    """The pickle instructions that build a plain value."""
    return pickle.dumps(value, 2)[2:-1]


def tensor(key, offset, shape, strides, storage="FloatStorage"):
    reference = b"(" + plain("storage") + f"ctorch\n{storage}\n".encode() + plain(key) + plain("cuda:0") + plain(0)
    layout = b"".join(map(plain, (offset, shape, strides, False)))
    return b"ctorch._utils\n_rebuild_tensor_v2\n(" + reference + b"tQ" + layout + b"}tR"


def archive(instructions, storages=None):
    """The bytes of a `.pt` file."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        file.writestr("any name/data.pkl", b"\x80\x02" + instructions + b".")
        for key, values in (storages or {}).items():
            file.writestr(f"any name/data/{key}", values.tobytes())
    return buffer.getvalue()


def write_pt(path, modules):
    """Saves dictionaries of arrays, all as floats."""
    storages = {}

    def instructions(value):
        if isinstance(value, dict):
            return b"}(" + b"".join(plain(key) + instructions(item) for key, item in value.items()) + b"u"
        key = str(len(storages))
        storages[key] = value = np.array(value, "<f4", order="C")
        return tensor(key, 0, value.shape, tuple(stride // 4 for stride in value.strides))

    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(archive(instructions(modules), storages))
    return path
