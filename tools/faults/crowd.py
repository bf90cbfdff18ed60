"""A game of very many agents that keep spawning under new ids. It ignores its actions, and costs next to nothing."""

import argparse
import contextlib
import io
import itertools

import numpy as np
from PIL import Image

from tf_trainers.sandbox import wire
from tf_trainers.sandbox.brains import brain_parameters
from tf_trainers.sandbox.connection import ClosedError, Connection, announcement
from tf_trainers.sandbox.eras import Era
from tf_trainers.sandbox.fields import Body, Entry, Info, Observation, StepOutput, Wrapper
from tf_trainers.sandbox.games.control import Balance
from tf_trainers.sandbox.report import GameReport
from tf_trainers.sandbox.sensors import FloatSensor

NAME = "Bot?team=0"
_LIFETIME = 50  # Decisions.
_READINGS = 16  # Each agent keeps one of so many for life.
_HUGE_SIDE = 1000  # Such a picture is slow to encode, so all agents share one.


def readings(game: Balance, era: Era, side: int) -> list[bytes]:
    """Encoded observations: vectors, or with a `side`, square pictures."""
    if not side:
        return FloatSensor(game, 0, era).encode(np.arange(_READINGS), game.rng.random((_READINGS, *game.shapes[0])))
    encoded = []
    for shade in range(_READINGS if side < _HUGE_SIDE else 1):
        Image.new("RGB", (side, side), (16 * shade, 0, 0)).save(file := io.BytesIO(), "PNG")
        body = wire.integers(Observation.SHAPE, (side, side, 3)) + wire.integer(Observation.IS_COMPRESSED, True)
        encoded.append(wire.message(Info.OBSERVATIONS, body + wire.message(Observation.PICTURE, file.getvalue())))
    return encoded


def play(port: int, era: Era, agents: int, side: int, teams: int, flood: int) -> None:
    game = Balance(np.random.default_rng(0))
    seen, new_ids = readings(game, era, side), itertools.count(1)

    def record(agent: int, done: bool = False) -> bytes:
        info = wire.real(Info.REWARD, 0.1) + wire.integer(Info.DONE, done) + wire.integer(Info.ID, agent)
        return wire.message(Wrapper.ITEMS, info + seen[agent % len(seen)])

    connection = Connection(port, era, GameReport([]))
    connection.greet([], {})
    connection.step(b"")
    ids = list(itertools.islice(new_ids, agents))
    records = list(map(record, ids))
    if flood:
        records.append(wire.message(Wrapper.ITEMS, b"") * (flood // 2))
    brains = [brain_parameters(game, f"Bot?team={team}", era, True, False) for team in range(teams)]
    news = wire.blob(Body.INITIALIZATION, announcement(brains))
    for tick in itertools.count():
        endings = []
        for place in range(tick % _LIFETIME, agents, _LIFETIME) if tick else ():
            if era.since("API-14"):  # Before that, a destroyed agent vanishes without a word.
                endings.append(record(ids[place], done=True))
            ids[place] = next(new_ids)
            records[place] = record(ids[place])
        entry = wire.text(Entry.KEY, NAME) + wire.message(Entry.VALUE, b"".join(endings + records))
        connection.step(wire.message(Body.STEP, wire.message(StepOutput.INFOS, entry)) + news)
        news = b""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--protocol", default="1.5.0")
    parser.add_argument("--agents", type=int, default=12)
    parser.add_argument("--side", type=int, default=0, help="of a camera's picture, in place of the vector")
    parser.add_argument("--teams", type=int, default=1, help="to announce; only the first plays")
    parser.add_argument("--flood", type=int, default=0, metavar="BYTES", help="of empty records in each message")
    options = parser.parse_known_args()[0]
    with contextlib.suppress(ClosedError):
        play(options.port, Era(options.protocol, None), options.agents, options.side, options.teams, options.flood)


if __name__ == "__main__":
    main()
