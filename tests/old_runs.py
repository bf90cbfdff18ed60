"""Tiny runs that the original's releases trained on the sandbox's games. See tests/fixtures/old_runs/README.md."""

import shutil
from pathlib import Path

FOLDER = Path(__file__).parent / "fixtures" / "old_runs"

# Each run's behavior.
OLD_RUNS = {
    "0.5-two-brains": "Pick",
    "0.8-imitation": "Balance",
    "0.10-continuous-lstm": "Balance",
    "0.14-discrete-lstm": "Recall",
    "0.14-sac-lstm": "Pick",
    "0.20-camera": "Signal",
    "0.23-sac": "Balance",
}


def behavior_folder(run, root=None):
    [pointer] = (root or FOLDER / run).rglob("checkpoint")
    return pointer.parent


def copy_run(run, root):
    """Lays the run out under `root` as its release did, with the id `old`. Returns the folder of its checkpoint."""
    shutil.copytree(FOLDER / run, root, dirs_exist_ok=True)
    return behavior_folder(run, root)
