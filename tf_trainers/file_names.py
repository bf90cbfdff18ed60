"""What the files of a run are called, and how a name that comes from a game is made fit to be one."""

import hashlib
import re

LOGS, CONFIGURATION = "run_logs", "configuration.yaml"  # In the run's folder.
STATUS, TIMERS = "training_status.json", "timers.json"  # In LOGS.

# In a behavior's folder.
AUTOSAVE, BEST = "autosave", "best"
ORIGINALS = "original"  # A folder for the original's files that a save has replaced.
DAMAGED = "damaged"  # A folder for the checkpoints that a resume could not read.
POINTER = "checkpoint"  # TensorFlow's list of the checkpoints.
RAW, FROZEN = "raw_graph_def.pb", "frozen_graph_def.pb"

# What follows `<behavior>-<step>`.
CKPT, MANIFEST, ARRAYS = ".ckpt", ".ckpt.json", ".ckpt.npz"
MODELS = ONNX, NN = ".onnx", ".nn"
TORCH = ".pt"

INDEX = ".index"
VARIABLES = INDEX, ".data-00000-of-00001"  # What TensorFlow adds to CKPT.
SHARP_GRAPH = ".bytes"  # A frozen graph for TensorFlowSharp, up to 0.6.
GRAPHS = ".pb", SHARP_GRAPH

_LONGEST = 150  # Bytes. File systems allow 255, and a checkpoint adds its step and suffixes.
_UNFIT = re.compile(
    r"""
      [\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff] | ^$ | ^[. ] | [. ]$  # Refused, hidden or trimmed by some system.
    | ^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³])\ *(\.|$)  # Devices on Windows.
    | ^run_logs$ | \.(onnx|nn|csv|png|yaml)$  # What else a run's folder holds.
    | ~[0-9a-f]{12}$  # What an unfit name becomes.
    """,
    re.IGNORECASE | re.VERBOSE,
)


def file_name(name: str) -> str:
    """One path component that is valid on every system. Ordinary names stay as they are, and no two become one."""
    encoded = name.encode(errors="surrogatepass")
    if len(encoded) <= _LONGEST and not _UNFIT.search(name):
        return name
    legible = re.sub(r"[^\w-]", "_", name[:32])
    return f"{legible}~{hashlib.sha256(encoded).hexdigest()[:12]}"
