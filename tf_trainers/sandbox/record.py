"""Records a sandbox game's expert into a .demo file, as Unity's Demonstration Recorder would.

It also takes the sandbox's own options, such as --game, --protocol and --grayscale.
"""

import argparse
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tf_trainers.sandbox import wire
from tf_trainers.sandbox.behavior import Academy, Behavior
from tf_trainers.sandbox.brains import brain_parameters
from tf_trainers.sandbox.eras import Era
from tf_trainers.sandbox.fields import Action, DemoMeta, DemoPair, Info
from tf_trainers.sandbox.games import GAMES
from tf_trainers.sandbox.options import count, read_options

BRAIN_OFFSET = 33
STEPS = 5000
OneAction = tuple[np.ndarray, np.ndarray]


def record(path: str | Path, *options: object, steps: int = STEPS, seed: int = 0) -> Path:
    """Writes `steps` decisions of one agent, in the layout of `--protocol`, by default the newest."""
    academy = Academy(read_options(["--protocol", "1.5.0", *map(str, options)]))
    era = academy.era
    if not era.since("API-6"):
        raise ValueError("demonstrations exist from API-6 on")
    kind = GAMES[academy.options.game[0]]
    behavior = Behavior(kind(np.random.default_rng(seed), kind.table_size()), academy, first_id=1)

    records, episodes, reward = [], 1, 0.0
    for info, action in _play(behavior, era, steps):
        fields = wire.parse(info)
        episodes += wire.number(fields, Info.DONE)
        reward += struct.unpack("<f", wire.joined(fields, Info.REWARD) or bytes(4))[0]
        records.append(_sized(_pair(info, action, era)))

    meta = wire.integer(DemoMeta.VERSION, 1) + wire.text(DemoMeta.NAME, kind.name)
    meta += wire.integer(DemoMeta.RECORDS, len(records)) + wire.integer(DemoMeta.EPISODES, episodes)
    meta += wire.real(DemoMeta.MEAN_REWARD, reward / episodes)
    brain = brain_parameters(behavior.game, behavior.keys[0], era, False, academy.options.grayscale)
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join([_sized(meta).ljust(BRAIN_OFFSET, b"\0"), _sized(brain), *records, meta]))
    return path


def _play(behavior: Behavior, era: Era, steps: int) -> Iterator[tuple[bytes, OneAction]]:
    """The first agent's records, each with the action that led to it."""
    game = behavior.game
    last = nothing = np.zeros(game.continuous), np.zeros(len(game.branches), int)
    while True:
        who = np.flatnonzero(behavior.playing)
        records = behavior.records(who)
        if behavior.playing[0]:
            yield records[0][1], last
            if steps == 0:
                return
            steps -= 1
        continuous, discrete = game.expert(who)
        before, last = last, (continuous[0], discrete[0]) if behavior.playing[0] else nothing
        for agent, info in behavior.advance(who, continuous, discrete):
            if agent == 0:
                yield info, last if era.since("1.1.0") else before  # Earlier recorders lose an episode's last action.
                last = nothing


def _pair(info: bytes, action: OneAction, era: Era) -> bytes:
    continuous, discrete = action
    as_floats = np.concatenate(action).astype("<f4").tobytes()
    if not era.since("API-12"):
        return info + wire.blob(Info.LAST_ACTION, as_floats)
    fields = wire.blob(Action.VECTOR, as_floats)
    if era.since("1.3.0"):
        fields = wire.blob(Action.CONTINUOUS, continuous.astype("<f4").tobytes())
        fields += wire.integers(Action.DISCRETE, discrete.tolist())
    return wire.message(DemoPair.INFO, info) + wire.message(DemoPair.ACTION, fields)


def _sized(message: bytes) -> bytes:
    return wire.varint(len(message)) + message


def main() -> None:
    parser = argparse.ArgumentParser("python -m tf_trainers.sandbox.record", description=__doc__, allow_abbrev=False)
    parser.add_argument("--out", required=True, type=Path, metavar="FILE.demo")
    parser.add_argument("--steps", type=count, default=STEPS)
    parser.add_argument("--seed", type=count, default=0)
    own, others = parser.parse_known_args()
    try:
        print(f"Wrote {record(own.out, *others, steps=own.steps, seed=own.seed)}")
    except (ValueError, OSError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
