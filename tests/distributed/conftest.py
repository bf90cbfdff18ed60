"""Ranks as threads of this process, which spares each the import of TensorFlow. Their messages do go through bytes."""

import json
import queue
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from types import SimpleNamespace

import pytest

from tf_trainers import run, sandbox
from tf_trainers.distributed import ranks, wire
from tf_trainers.distributed.world import World
from tf_trainers.saving.model_saver import TFModelSaver
from tf_trainers.stats import StatsWriter, console_logging


class QueueLink:
    def __init__(self, world, patience=None):
        self.world, self.others = world, [0] if world.rank else list(range(1, world.size))

    def send(self, rank, message):
        self.world.comm[rank].put((self.world.rank, bytearray(wire.encode(message))))

    def receive(self, timeout=0):
        try:
            rank, data = self.world.comm[self.world.rank].get(timeout=timeout)
        except queue.Empty:
            return None
        return rank, wire.decode(data)

    def close(self, goodbye):
        for rank in self.others:
            self.send(rank, goodbye)
        return []


class Collector(StatsWriter):
    def __init__(self):
        self.values = defaultdict(list)

    def write_stats(self, category, values, step):
        for tag, summary in values.items():
            self.values[category, tag] += summary.full_dist.tolist()


@pytest.fixture
def cluster(tmp_path, monkeypatch, uncompiled):
    """cluster(config, "--game pick", "--game pick --ragged") trains with a rank for each game, each on its own disk."""
    own, numbers = threading.local(), count()
    monkeypatch.setattr(run, "join_world", lambda games: own.world)
    monkeypatch.setattr(ranks, "Link", QueueLink)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(TFModelSaver, "export", lambda *arguments: None)

    def cluster(config, *games, **flags):
        mailboxes, stats = [queue.SimpleQueue() for _ in games], Collector()
        reports = tmp_path / f"reports-{next(numbers)}"

        def be_rank(rank):
            own.world = World(mailboxes, rank, len(games), rank, first_game=rank)
            command = sandbox.command("--protocol", "1.5.0", *games[rank].split(), "--report", reports / str(rank))
            return run.train(
                config,
                games=partial(run.unity_games, command=command),
                stats_writers=[stats],
                distributed=True,
                **{"seed": 1, "run_id": "run", "results_dir": tmp_path / f"disk-{rank}", "env_path": "sandbox"} | flags,
            )

        with console_logging(), ThreadPoolExecutor(len(games)) as threads:
            first, *others = [threads.submit(be_rank, rank) for rank in range(len(games))]
        assert [other.result() for other in others] == [{}] * len(others)
        accounts = [json.loads(file.read_text()) for file in sorted(reports.glob("*/*.json"))]
        assert not any(account["breaches"] for account in accounts)
        return SimpleNamespace(results=first.result(), games=accounts, stats=stats.values)

    return cluster
