"""The sandbox's command line. Like a Unity build, it passes over arguments that are not its own."""

import argparse
from collections.abc import Sequence

from tf_trainers.sandbox.eras import PROTOCOLS, Era
from tf_trainers.sandbox.games import GAMES
from tf_trainers.specs import parse_version

Options = argparse.Namespace

# Option -> the first and the last protocol whose games can do what it asks.
_ONLY_IN = {
    "uncompressed": ("API-14", "1.5.0"),
    "camera_stack": ("API-14", "1.5.0"),
    "cameras": ("API-12", "1.5.0"),
    "late": ("API-11", "1.5.0"),
    "teams": ("API-13", "1.5.0"),
    "scripted": ("API-4", "API-10"),
    "global_done": ("API-4", "API-9"),
}


def count(text: str) -> int:
    if int(text) < 0:
        raise ValueError(text)
    return int(text)


def version(text: str) -> str:
    parse_version(text)
    return text


def _game_names(text: str) -> list[str]:
    names = text.lower().split(",")
    if unknown := [name for name in names if name not in GAMES]:
        raise argparse.ArgumentTypeError(f"there is no game {unknown[0]!r}; choose from {', '.join(GAMES)}")
    return names


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m tf_trainers.sandbox",
        description="A stand-in for a built Unity game: it dials a trainer and speaks ML-Agents' gRPC protocol.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--game", default="balance", type=_game_names, help=f"one or more of {', '.join(GAMES)}, joined by commas")
    add("--protocol", choices=PROTOCOLS, help="by default 1.0.0, or the first later one that the game needs")
    add("--package", type=version, help="the Unity package version; from 3.0.0 camera shapes are channels first")
    add("--report", metavar="FOLDER", help="where to write the JSON report")

    add = parser.add_argument_group("agents").add_argument
    add("--name", help="the behavior's name")
    add("--agents", type=count, default=0, help="agents per game")
    add("--teams", type=count, default=0, help="deal the agents into this many teams")
    add("--ragged", action="store_true", help="a random subset decides each step, in random order")
    add("--fresh-ids", action="store_true", help="agents are destroyed and spawned anew each episode")
    add("--late", type=count, default=0, metavar="STEPS", help="the last game named appears after this many steps")
    add("--scripted", type=str.lower, choices=GAMES, metavar="GAME", help="add a brain that only broadcasts")
    add("--global-done", type=count, default=0, metavar="TICKS", help="the academy ends every episode this often")

    add = parser.add_argument_group("cameras").add_argument
    add("--uncompressed", action="store_true", help="send floats, in the order that the package does")
    add("--grayscale", action="store_true")
    add("--camera-stack", type=count, default=0, metavar="FRAMES", help="stack frames, as concatenated PNGs")
    add("--cameras", type=count, default=0, help="send each camera this many times, as separate sensors")
    add("--backdrop", metavar="IMAGE", help="blend each scene with a photograph, which is harder to compress")
    add("--no-channel-mapping", action="store_true", help="as a custom sensor, send stacked PNGs with no mapping")

    add = parser.add_argument_group("mishaps").add_argument
    add("--step-ms", type=float, default=0, help="wait this long per step, as a slow game would")
    add("--quit-after", type=count, default=0, metavar="STEPS", help="say goodbye, as the editor does when stopped")
    add("--crash-after", type=count, default=0, metavar="STEPS")
    add("--hang-after", type=count, default=0, metavar="STEPS")
    add("--nan-after", type=count, default=0, metavar="STEPS")
    return parser


def _conflict(options: Options) -> str | None:
    position = PROTOCOLS.index
    for name, (first, last) in _ONLY_IN.items():
        if getattr(options, name) and not position(first) <= position(options.protocol) <= position(last):
            return f"--{name.replace('_', '-')} needs a protocol from {first} to {last}"
    for name in filter(None, [*options.game, options.scripted]):
        game = GAMES[name]
        if position(options.protocol) < position(game.first_protocol):
            return f"{name} needs --protocol {game.first_protocol} or later"
        if options.agents % game.table_size():
            return f"{name} needs --agents to be a multiple of {game.table_size()}"
        if options.teams and game.teams > 1:
            return f"{name} has teams of its own; leave out --teams"
    if options.late and len(options.game) < 2:
        return "--late needs a second game, as in --game balance,pick"
    return None


def read_options(arguments: Sequence[str]) -> Options:
    parser = _parser()
    options = parser.parse_known_args(arguments)[0]
    needed = (GAMES[name].first_protocol for name in options.game)
    era = Era(options.protocol or max("1.0.0", *needed, key=PROTOCOLS.index))
    parser.set_defaults(protocol=era.protocol, arguments=list(arguments))
    port_flag = "--mlagents-port" if era.since("0.15.0") else "--port"
    parser.add_argument(port_flag, dest="port", type=int, default=5004 if era.since("API-11") else 5005)
    options = parser.parse_known_args(arguments)[0]
    if conflict := _conflict(options):
        parser.error(conflict)
    return options
