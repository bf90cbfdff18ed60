"""Measures the time and memory that reading a demonstration takes, at growing sizes, and prints JSON lines."""

import argparse
import json
import tempfile
import time
import tracemalloc
from pathlib import Path

from tf_trainers.demos import read_demonstration
from tf_trainers.sandbox import GAMES, wire
from tf_trainers.sandbox.record import BRAIN_OFFSET, record


def lengthen(short: Path, long: Path, megabytes: float) -> None:
    """Repeats the records. With blank metadata, as after a crash, they are read to the end of the file."""
    data = short.read_bytes()
    brain_size, brain_start = wire.read_varint(data, BRAIN_OFFSET)
    first_record, trailer_size = brain_start + brain_size, data[0]
    records = data[first_record:-trailer_size]
    copies = max(1, round(megabytes * 1e6 / len(records)))
    long.write_bytes(bytes(BRAIN_OFFSET) + data[BRAIN_OFFSET:first_record] + records * copies)


def measure(file: Path) -> dict[str, float]:
    started = time.process_time()
    rows = read_demonstration(file).steps.rows
    seconds = time.process_time() - started
    tracemalloc.start()  # It slows Python down, so memory gets a reading of its own.
    read_demonstration(file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    size = file.stat().st_size
    return {"file_mb": round(size / 1e6), "rows": rows, "cpu_s": round(seconds, 2), "peak_mb": round(peak / 1e6)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", choices=GAMES, default=["limbs", "balance", "signal"])
    parser.add_argument("--megabytes", nargs="+", type=float, default=[10, 100])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        short, long = Path(folder, "short.demo"), Path(folder, "long.demo")
        for game in options.games:
            record(short, "--game", game, steps=500)
            for megabytes in options.megabytes:
                lengthen(short, long, megabytes)
                print(json.dumps({"game": game, **measure(long)}), flush=True)


if __name__ == "__main__":
    main()
