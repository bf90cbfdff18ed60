"""The sandbox against a scripted trainer. Field numbers are spelled out here, to be checked against the sandbox's."""

import io
import json
import struct
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from PIL import Image

from tf_trainers.sandbox import GAMES, build
from tf_trainers.sandbox.eras import PROTOCOLS
from tf_trainers.sandbox.options import read_options
from tf_trainers.sandbox.player import UnityPlayer
from tf_trainers.sandbox.wire import blob, child, integer, joined, message, parse, read_varints, real, text

WELCOME = integer(1, 7) + text(2, "1.5.0") + text(3, "0.20.0")
EVERYTHING = b"".join(integer(flag, 1) for flag in range(1, 8))
RESET = integer(4, 1)
PARAMETERS = uuid.UUID("534c891e-810f-11ea-a9d0-822485860400").bytes_le
PROPERTIES = uuid.UUID("60ccf7d0-4f7e-11ea-b238-784f4387d1f7").bytes_le
CHOICE = message(1, blob(1, bytes(4)) + blob(7, bytes(1)))  # The first choice of one branch, for every era.


class Trainer:
    """Answers every agent with `action`, or with `replies[n]` at call n, and closes at call `calls`."""

    def __init__(self, calls=30, replies=None, action=CHOICE, capabilities=EVERYTHING, welcome=WELCOME):
        self.calls, self.replies, self.action = calls, replies or {}, action
        self.welcome = welcome + message(4, capabilities)
        self.requests = []

    def exchange(self, request, _context):
        self.requests.append(parse(request))
        call = len(self.requests)
        if call >= self.calls or child(self.requests[-1], 1)[1] == [400]:
            return message(1, integer(1, 400))
        body = message(2, self.welcome) if call == 1 else message(1, self.replies.get(call) or self.step())
        return message(1, integer(1, 200)) + message(3, body)

    def step(self):
        answers_endings = joined(self.hello, 2).decode() in PROTOCOLS[: PROTOCOLS.index("0.16.0")]
        reply = b""
        for key, records in self.records(-1).items():
            count = sum(answers_endings or 8 not in record for record in records)
            if not key.startswith("Scripted"):
                reply += message(1, text(1, key) + message(2, self.action * count))
        return reply

    @property
    def hello(self):
        return child(child(self.requests[0], 2), 2)

    def records(self, index):
        entries = map(parse, child(child(self.requests[index], 2), 1).get(2, []))
        return {entry[1][0].decode(): [parse(info) for info in child(entry, 2).get(1, [])] for entry in entries}

    def all_records(self, key):
        return [record for index in range(len(self.requests)) for record in self.records(index).get(key, [])]

    def serve(self):
        method = {"Exchange": grpc.unary_unary_rpc_method_handler(self.exchange)}
        names = "UnityToExternal", "UnityToExternalProto"
        handlers = [grpc.method_handlers_generic_handler(f"communicator_objects.{name}", method) for name in names]
        self.server = grpc.server(ThreadPoolExecutor(1), handlers)
        port = str(self.server.add_insecure_port("127.0.0.1:0"))
        self.server.start()
        return ["--port", port, "--mlagents-port", port]

    def play(self, options):
        player = UnityPlayer(read_options(options.split() + self.serve()))
        self.status = player.run()
        self.server.stop(None)
        return player.report


def sized(data):
    return struct.pack("<i", len(data)) + data


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_protocol_plays_without_a_breach(protocol):
    trainer = Trainer()
    report = trainer.play(f"--game signal --protocol {protocol}")
    assert (trainer.status, report.breaches, report.seed) == (0, {}, 7)
    assert len(report.episodes["Signal"]) == 32

    records = trainer.all_records("Signal" if PROTOCOLS.index(protocol) < 9 else "Signal?team=0")
    assert sum(8 in record for record in records) == 32
    assert len({tuple(record.get(10, ())) for record in records}) == (48 if protocol in ("API-14", "0.15.0") else 16)


@pytest.mark.parametrize(
    ("protocol", "fields"),
    [
        ("API-4", [{7: [1], 8: [b"Signal"], 9: [2]}, {7: [1], 8: [b"ScriptedBalance"], 9: [1]}]),
        ("API-5", [{7: [b"Signal"], 8: [2]}, {7: [b"ScriptedBalance"], 8: [1]}]),
        ("API-9", [{7: [b"Signal"], 8: [1]}, {7: [b"ScriptedBalance"]}]),
    ],
)
def test_scripted_brains_broadcast_and_global_done_ends_every_episode(protocol, fields):
    trainer = Trainer(calls=9)
    report = trainer.play(f"--game signal --protocol {protocol} --scripted balance --global-done 4")
    assert [{n: value for n, value in parse(brain).items() if n > 6} for brain in trainer.hello[5]] == fields
    assert (report.steps, list(report.episodes), report.breaches) == (6 * 16, ["Signal"], {})
    assert [1 in child(child(request, 2), 1) for request in trainer.requests[2:]] == [0, 0, 0, 0, 1, 0, 0]
    assert [sum(8 in record for record in records) for records in trainer.records(6).values()] == [16, 12]


def test_a_late_behavior_is_announced_with_its_first_records_team_by_team():
    trainer = Trainer(calls=8)
    trainer.play("--game signal,maze --late 32 --teams 2")
    brains = [child(child(request, 2), 2).get(5, []) for request in trainer.requests[2:6]]
    names = [[parse(brain)[7][0] for brain in announced] for announced in brains]
    assert names == [[b"Signal?team=0", b"Signal?team=1"], [], [b"Maze?team=0", b"Maze?team=1"], []]
    assert [len(records) for records in trainer.records(4).values()] == [8, 8, 8, 8]


def test_a_fallen_member_is_silent_until_its_group_starts_again():
    wait, leave = CHOICE, message(1, blob(7, b"\1"))
    trainer = Trainer(calls=14, replies={3: message(1, text(1, "Sacrifice?team=0") + message(2, wait + wait + leave))})
    trainer.play("--game sacrifice --agents 3")
    records = trainer.all_records("Sacrifice?team=0")
    assert [8 in record for record in records if record.get(10) == [2]] == [False, True]
    assert [8 in record for record in records if record.get(10) == [1]][:6] == [False] * 5 + [True]
    assert {record[14][0] for record in records} == {1}
    assert any(record.get(10) == [1_000_001] for record in records)


@pytest.mark.parametrize(
    ("protocol", "reply", "heard_at_once"),
    [
        *[
            (protocol, message(2, message(1, text(1, "distance") + real(2, 1.0))), protocol == "API-9")
            for protocol in ("API-4", "API-9", "API-11", "API-12")
        ],
        ("API-13", blob(5, struct.pack("<i", 1) + sized(sized(b"distance") + struct.pack("<f", 1))), True),
        ("0.16.0", blob(5, PROPERTIES + sized(sized(b"distance") + struct.pack("<f", 1))), True),
        ("1.0.0", blob(5, PARAMETERS + sized(sized(b"distance") + struct.pack("<if", 0, 1))), True),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_parameters_reach_the_game_by_each_eras_route(protocol, reply, heard_at_once):
    left = message(1, blob(1, struct.pack("<f", 2)))  # The last move of the maze.
    report = Trainer(6, {2: RESET + reply, 3: RESET + reply}, left).play(f"--game maze --protocol {protocol}")
    assert report.parameters == [(0, "distance", 1.0)] * (1 + heard_at_once)
    assert report.episodes["Maze"][:16] == [(16, 1.0)] * 16


@pytest.mark.parametrize(
    ("sampler", "ranges"),
    [
        (struct.pack("<iff", 0, 2, 3), [(2, 3)]),
        (struct.pack("<iff", 1, 50, 0.1), [(49, 51)]),
        (struct.pack("<ii4f", 2, 4, 1, 2, 8, 9), [(1, 2), (8, 9)]),
    ],
    ids=["uniform", "gaussian", "ranges"],
)
def test_samplers_are_drawn_from_unless_the_package_ignores_them(sampler, ranges):
    reply = RESET + blob(5, PARAMETERS + sized(sized(b"height") + struct.pack("<ii", 1, 3) + sampler))
    replies = {2: reply, **dict.fromkeys(range(3, 12), RESET)}
    draws = np.array(Trainer(12, replies).play("--game maze --protocol 1.1.0").draws["height"])
    counts = [np.count_nonzero((low <= draws) & (draws <= high)) for low, high in ranges]
    assert sum(counts) == len(set(draws)) == 10
    assert all(counts)
    assert Trainer(12, replies).play("--game maze --protocol 1.0.0").draws == {}


@pytest.mark.parametrize(
    ("options", "trainer", "breach"),
    [
        ("--game recall", {"action": message(1, blob(1, struct.pack("<f", 1)))}, "a masked action"),
        ("--game maze", {"action": message(1, blob(1, struct.pack("<f", 4)))}, "out of range"),
        ("--game balance", {"action": message(1, blob(1, struct.pack("<ff", 0, np.nan)))}, "not finite"),
        ("--game balance", {}, "does not have 2 floats"),
        ("--game maze", {"action": CHOICE * 2}, "32 actions for 16 agents"),
        ("--game maze", {"replies": {3: message(1, text(1, "Other"))}}, "came for Other"),
        ("--game maze", {"replies": {3: blob(5, PARAMETERS + struct.pack("<i", 9))}}, "cut short"),
        ("--game maze --protocol API-11", {"replies": {3: RESET}}, "without environment parameters"),
        ("--game maze --protocol 0.16.0", {"welcome": text(2, "0.16.0-dev")}, "numeric protocol"),
        ("--game maze", {"welcome": text(2, "1.5.0") + text(3, "0.26.0")}, "refuses a trainer"),
        ("--game seek", {"capabilities": b""}, "variable-length"),
    ],
)
def test_breaches_are_noted(options, trainer, breach):
    (noted,) = Trainer(calls=5, **trainer).play(options).breaches
    assert breach in noted


def first_picture(options, **trainer):
    """The first agent's camera field at its first step, and the colours that it should show."""
    trainer = Trainer(calls=3, **trainer)
    trainer.play(f"--game grid {options}")
    game = GAMES["grid"](np.random.default_rng(7))
    game.reset(np.arange(game.size))
    (records,) = trainer.records(2).values()
    return records[0], game.draw(*game.cells[0])


@pytest.mark.parametrize(("protocol", "kind"), [("API-4", "JPEG"), ("API-5", "PNG")])
def test_the_oldest_cameras(protocol, kind):
    record, pixels = first_picture(f"--protocol {protocol}")
    image = Image.open(io.BytesIO(record[2][0]))
    assert image.format == kind
    assert np.abs(np.asarray(image, int) - pixels).mean() < 3


@pytest.mark.parametrize(
    ("package", "shape", "axes"),
    [("2.0.1", [64, 84, 3], (0, 1, 2)), ("4.0.0", [3, 64, 84], (0, 1, 2)), ("4.0.1", [3, 64, 84], (2, 0, 1))],
)
def test_uncompressed_pixels_come_in_the_packages_order(package, shape, axes):
    record, pixels = first_picture(f"--protocol 1.5.0 --package {package} --uncompressed")
    sensor = child(record, 13)
    assert read_varints(sensor[1][0]) == shape
    np.testing.assert_allclose(np.frombuffer(child(sensor, 4)[1][0], "<f4"), pixels.transpose(axes).ravel() / 255)


@pytest.mark.parametrize(
    ("options", "capabilities", "shape", "files", "mapping"),
    [
        ("--protocol API-11", b"", [84, 64, 3], 1, []),
        ("--grayscale", b"", [64, 84, 1], 1, []),
        ("--protocol 1.1.0 --camera-stack 2", EVERYTHING, [64, 84, 6], 2, []),
        ("--protocol 1.5.0 --camera-stack 2 --no-channel-mapping", EVERYTHING, [64, 84, 6], 2, []),
        ("--protocol 1.5.0 --camera-stack 2", EVERYTHING, [64, 84, 6], 2, [0, 1, 2, 3, 4, 5]),
        ("--protocol 1.5.0 --camera-stack 2 --grayscale", EVERYTHING, [64, 84, 2], 2, [0, 0, 0, 1, 1, 1]),
        ("--protocol 1.5.0 --camera-stack 2", b"", [64, 84, 6], 0, []),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_compressed_cameras(options, capabilities, shape, files, mapping):
    sensor = child(first_picture(options, capabilities=capabilities)[0], 13)
    assert read_varints(sensor[1][0]) == shape
    assert joined(sensor, 3).count(b"\x89PNG") == files
    assert read_varints(joined(sensor, 5)) == mapping


def test_cameras_are_repeated_and_blended_with_a_backdrop(tmp_path):
    Image.new("RGB", (5, 5), (200, 100, 0)).save(tmp_path / "photo.png")
    record, pixels = first_picture(f"--cameras 3 --backdrop {tmp_path / 'photo.png'}")
    sent = [np.asarray(Image.open(io.BytesIO(joined(parse(sensor), 3)))) for sensor in record[13]]
    assert np.array_equal(sent, [pixels // 2 + [100, 50, 0]] * 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--game chess", "no game 'chess'"),
        ("--game seek --protocol 1.4.0", "needs --protocol 1.5.0"),
        ("--global-done 5", "from API-4 to API-9"),
        ("--game coop --agents 4", "multiple of 3"),
        ("--late 5", "second game"),
    ],
)
def test_options_that_no_unity_game_has_are_refused(options, message, capsys):
    with pytest.raises(SystemExit):
        read_options(options.split())
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("mishap", "status", "ending", "last_status"),
    [("--quit-after", 0, "quit on purpose", 400), ("--crash-after", 139, "crashed on purpose", 200)],
)
def test_a_launcher_runs_the_game_until_its_mishap(tmp_path, mishap, status, ending, last_status):
    folder = tmp_path / "it's $HOME é"
    built = build(folder / "game", "--game", "maze", mishap, 32, "--report", folder)
    script = built / "Contents/MacOS/game" if sys.platform == "darwin" else built
    trainer = Trainer()
    assert subprocess.run([script, "-batchmode", *trainer.serve()], timeout=60).returncode == status
    trainer.server.stop(None)
    (report,) = (json.loads(path.read_text()) for path in folder.glob("*.json"))
    assert (report["ending"], report["steps"]) == (ending, 32)
    assert child(trainer.requests[-1], 1)[1] == [last_status]
