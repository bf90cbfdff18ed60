"""Hand-built messages, for what the sandbox's games never send."""

import contextlib
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tf_trainers.errors import GameError
from tf_trainers.games import Actions
from tf_trainers.specs import BehaviorId, SensorSpec
from tf_trainers.unity import limits
from tf_trainers.unity.conversation import Conversation, read_hello
from tf_trainers.unity.episodes import DoneFlags
from tf_trainers.unity.schema import MESSAGES, AgentInfos, Envelope

BOT = BehaviorId("Bot#2", 1)
PIXELS = np.random.default_rng(0).integers(0, 256, (4, 5, 9), np.uint8)
quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def connect(protocol="1.5.0", package="2.0.1", float_order="auto", layout="Brain", **brain):
    brain = brain or {"action_sizes": [1], "action_type": 1}
    brains = [MESSAGES[layout](name=str(BOT), **brain).SerializeToString()]
    return Conversation(MESSAGES["Hello"](protocol=protocol, package=package, brains=brains), float_order)


def message(*records, name=str(BOT)):
    entry = {"name": name, "records": AgentInfos(records=records).SerializeToString()}
    return Envelope(header={"status": 200}, output={"step": {"behaviors": [entry]}}).SerializeToString()


def report(game, *records):
    return game.read(message(*records)).reports.get(BOT)


def floats(values, **fields):
    values = np.asarray(values, np.float32)
    return {"shape": values.shape, "floats": {"data": values.tobytes()}, **fields}


def picture(pixels, kind="PNG"):
    file = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(pixels)).save(file, kind)
    return file.getvalue()


def pngs(pixels, shape, **fields):
    files = b"".join(picture(pixels[..., first : first + 3]) for first in range(0, pixels.shape[2], 3))
    return {"shape": shape, "compression": 1, "image": files, **fields}


def agent(number, seen=0, **fields):
    return {"id": number, "observations": [floats([seen])], **fields}


def sent_actions(game, continuous, discrete=()):
    reply = game.step({BOT: Actions(np.array(continuous, np.float32), np.array(discrete, np.int32))})
    (entry,) = Envelope.FromString(reply).input.command.behaviors
    return entry.actions.actions


def rows(records):
    columns = (records.agent_id, records.obs[0][:, 0], records.reward) if records else ()
    return list(zip(*columns, strict=True))


RECORD = st.fixed_dictionaries(
    {
        "reward": st.sampled_from([0, 0.5, -1]),
        "interrupted": st.booleans(),
        "group_id": st.sampled_from([0, 300]),
        "group_reward": st.sampled_from([0, 2]),
        "forbidden": st.sampled_from([b"", b"\1\0\0\1\0", b"\0\1\1\0\0", b"\1"]),
    }
)


@quick
@given(st.dictionaries(st.sampled_from([0, 1, -5, 200, 2**31 - 1]), RECORD, min_size=1))
def test_columns_equal_the_records(sent):
    seen = np.arange(len(sent) * 8, dtype=np.float32).reshape(-1, 8)
    records = [
        {"id": number, "observations": [floats(row[:2]), floats(row[2:].reshape(3, 2), kind=1, name="B")], **fields}
        for (number, fields), row in zip(sent.items(), seen, strict=True)
    ]
    spec, _, decisions = report(connect(actions={"branches": [2, 3]}), *records)
    assert spec.sensors == (SensorSpec((2,)), SensorSpec((3, 2), "B", is_goal=True))
    assert decisions.agent_id.tolist() == list(sent)
    assert np.array_equal(decisions.obs[0], seen[:, :2])
    assert np.array_equal(decisions.obs[1], seen[:, 2:].reshape(-1, 3, 2))
    for field in "reward", "interrupted", "group_id", "group_reward":
        assert getattr(decisions, field).tolist() == [record[field] for record in records]
    masks = [record["forbidden"] if len(record["forbidden"]) == 5 else bytes(5) for record in records]
    assert decisions.allowed.tolist() == [[not forbidden for forbidden in mask] for mask in masks]


@pytest.mark.parametrize("size", [3, 128, 129, 20_000])
def test_actions_of_any_size_arrive(size):
    game = connect(actions={"continuous": 40, "branches": [2, size]})
    report(game, agent(5), agent(6))
    continuous, discrete = np.arange(80).reshape(2, 40), [[1, size - 1], [0, size // 2]]
    actions = sent_actions(game, continuous, discrete)
    assert [list(action.discrete) for action in actions] == discrete
    assert np.array_equal([np.frombuffer(action.continuous, np.float32) for action in actions], continuous)


@pytest.mark.parametrize(
    ("protocol", "expected"), [("1.0.0", [0, 11, 0, 13, 0, 14]), ("API-14", [0, 0, 0, 11, 0, 0, 0, 13, 0, 0, 14])]
)
def test_odd_orders_are_resolved_and_every_slot_is_filled(protocol, expected):
    game = connect(protocol)
    report(game, agent(1), agent(2), agent(3), agent(4))
    _, endings, decisions = report(
        game,
        agent(2, 20, reward=1),  # A decision, whose episode ends before the reply.
        agent(1, 10, reward=2, done=True),
        agent(1, 10, done=True),  # A repeated terminal.
        agent(1, 11),
        agent(2, 21, reward=4, done=True),
        agent(9, 90, done=True),  # An agent that never decided.
        agent(3, 30, reward=1),
        agent(3, 31, reward=2),
        agent(4, 40),
        agent(4, 41, reward=8, done=True),
        agent(4, 42),
    )
    assert rows(endings) == [(1, 10, 2), (2, 21, 5), (4, 41, 8)]
    assert rows(decisions) == [(1, 11, 0), (3, 31, 3), (4, 42, 0)]
    actions = sent_actions(game, [[11], [13], [14]])
    assert [np.frombuffer(action.vector, np.float32)[0] for action in actions] == expected
    assert report(game, agent(2, done=True)) is None


def test_done_that_rides_on_the_next_episode():
    game = connect("API-13")
    assert report(game, agent(-1, 10, done=True), agent(-2, 20)).endings is None
    report(game, agent(-1, 11))
    _, endings, decisions = report(game, agent(-2, 21, reward=3, done=True, interrupted=True), agent(-1, 12, reward=1))
    assert (rows(endings), endings.interrupted.tolist()) == ([(-2, 20, 3)], [True])
    assert rows(decisions) == [(-2, 21, 0), (-1, 12, 1)]
    game.reset({})
    assert report(game, agent(-1, done=True)).endings is None


def test_agents_that_vanish_are_ended_once_they_are_many(monkeypatch):
    monkeypatch.setattr(DoneFlags, "_SPAN", 5)
    game = connect("API-13")
    endings = [each for number in range(200) if (each := report(game, agent(number, number)).endings)]
    assert [sorted(rows(each)) for each in endings] == [[(number, number, 0) for number in range(101)]]
    assert endings[0].interrupted.all()


def test_vanished_agents_are_ended_steadily_rather_than_span_by_span(monkeypatch):
    monkeypatch.setattr(DoneFlags, "_SPAN", 40)
    monkeypatch.setattr(DoneFlags, "_MOST_SILENT", 0)
    game = connect("API-13")
    endings = [rows(each) for number in range(100) if (each := report(game, agent(number, number)).endings)]
    assert endings == [[(number, number, 0) for number in range(first, first + 4)] for first in range(0, 60, 4)]


def test_an_agent_that_decides_rarely_is_not_taken_for_vanished(monkeypatch):
    monkeypatch.setattr(DoneFlags, "_SPAN", 5)
    game = connect("API-13")
    for number in range(50):
        report(game, agent(number, number))
    assert rows(report(game, agent(45, -1, done=True), agent(0, -1, done=True)).endings) == [(45, 45, 0), (0, 0, 0)]


def test_api_4_has_jpeg_and_discrete_states():
    camera = {"width": 5, "height": 4, "gray": True}
    game = connect("API-4", layout="Brain4", brain_type=2, vector_size=3, stack=2, action_sizes=[4], cameras=[camera])
    jpeg = picture(np.full((4, 5, 3), 51, np.uint8), "JPEG")
    image, states = report(game, {"vector": np.float32([2, 0]).tobytes(), "cameras": [jpeg]}).decisions.obs
    assert states.tolist() == [[0, 0, 1, 1, 0, 0]]
    np.testing.assert_allclose(image, np.full((1, 4, 5, 1), 0.2), atol=0.01)
    with pytest.raises(GameError, match="outside 0 to 2"):
        report(game, {"vector": np.float32([3, 0]).tobytes(), "cameras": [jpeg]})


def gray(first):
    return PIXELS[..., first : first + 3].mean(2, keepdims=True, dtype=np.float32) / 255


RGB = PIXELS[..., :3]
SHADES = RGB / np.float32(255)
LABELLED_CHW = {"shape": (3, 4, 5), "properties": (1, 2, 2)}


@pytest.mark.parametrize(
    ("game", "observation", "expected"),
    [
        ({}, pngs(RGB, (4, 5, 3)), RGB),
        ({}, pngs(RGB, (5, 4, 3)), RGB),
        ({}, pngs(RGB, (4, 5, 1)), gray(0)),
        ({}, pngs(PIXELS, (4, 5, 7)), PIXELS[..., :7]),
        ({}, pngs(PIXELS[..., :6], (4, 5, 2), mapping=[0, 0, 0, 1, 1, 1]), np.dstack([gray(0), gray(3)])),
        ({}, pngs(PIXELS[..., :6], (4, 5, 4), mapping=[0, 1, -1, 2, 3, -1]), PIXELS[..., [0, 1, 3, 4]]),
        (
            {},
            pngs(np.dstack([0 * RGB, PIXELS[..., :6]]), (4, 5, 8), mapping=[0, 1, 2, 3, -1, -1, 4, 5, 6, 7, -1, -1]),
            np.dstack([0 * PIXELS[..., :4], PIXELS[..., :4]]),
        ),
        ({}, {"shape": (4, 5, 4), "compression": 1, "image": picture(PIXELS[..., :4])}, PIXELS[..., :4]),
        ({}, {"shape": (4, 5, 1), "compression": 1, "image": picture(RGB[..., 0])}, SHADES[..., :1]),
        ({"package": "3.0.0"}, pngs(RGB, **LABELLED_CHW), RGB),
        ({"package": "3.0.0"}, pngs(RGB, (4, 5, 3), properties=(1, 2, 2)), RGB),
        ({}, floats(SHADES, properties=(2, 2, 1)), SHADES),
        ({"package": "3.0.0-exp.1"}, floats(SHADES, **LABELLED_CHW), SHADES),
        ({"package": "4.0.0"}, floats(SHADES, **LABELLED_CHW), SHADES),
        ({"package": "4.0.0", "float_order": "chw"}, floats(SHADES.transpose(2, 0, 1), **LABELLED_CHW), SHADES),
        ({"package": "4.0.1"}, floats(SHADES.transpose(2, 0, 1), **LABELLED_CHW), SHADES),
        ({"package": "4.0.1", "float_order": "hwc"}, floats(SHADES, **LABELLED_CHW), SHADES),
    ],
)
def test_images_come_out_channels_last(game, observation, expected):
    sensors = [floats([1]), observation, pngs(PIXELS[:2, :2, :3], (2, 2, 3))]
    spec, _, decisions = report(connect(**game), *({"id": number, "observations": sensors} for number in (1, 2)))
    assert (spec.sensors[1].shape, spec.sensors[1].dtype) == (expected.shape, expected.dtype)
    assert decisions.obs[1].dtype == expected.dtype
    np.testing.assert_allclose(decisions.obs[1], [expected, expected], atol=1e-6)
    assert np.array_equal(decisions.obs[2], [PIXELS[:2, :2, :3]] * 2)


@pytest.mark.parametrize(("order", "expected"), [(1, RGB), (-1, SHADES)])
def test_agents_may_compress_differently(order, expected):
    records = [{"id": 1, "observations": [pngs(RGB, (4, 5, 3))]}, {"id": 2, "observations": [floats(SHADES)]}]
    np.testing.assert_allclose(report(connect(), *records[::order]).decisions.obs[0], [expected, expected])


HUGE = picture(RGB)[:16] + (50_000).to_bytes(4, "big") * 2 + picture(RGB)[24:]


@pytest.mark.parametrize(
    ("records", "named"),
    [
        (
            [
                {"id": n, "observations": [floats([0]), floats([0, 0, x], name="Rays")]}
                for n, x in [(3, 1), (4, -np.inf)]
            ],
            r"Agent 4 of behavior 'Bot#2\?team=1' sent -inf at index 2 in sensor 1 \('Rays'\)",
        ),
        ([agent(3), agent(4, reward=np.nan)], "Agent 4 .* nan in its reward"),
        ([agent(3, group_reward=np.inf)], "Agent 3 .* inf in its group reward"),
        ([agent(3), agent(4, forbidden=b"\0\1\1\1")], "Agent 4 .* masked every action of branch 1"),
        ([agent(3), {"id": 4, "observations": [floats([1, 2])]}], "agent 4 has 2 values in sensor 0, not 1"),
        ([agent(3), {"id": 4}], "agent 4 has 0 sensors"),
        ([{"observations": [floats(np.zeros((1, 1, 1, 1)))]}], r"shape \(1, 1, 1, 1\)"),
        ([{"observations": [pngs(RGB, (4, 5, 3), image=HUGE)]}], "50000x50000 is outside the limit"),
        ([{"observations": [pngs(RGB, (4, 5, 3), image=picture(RGB)[:-20])]}], "cut short"),
        ([{"observations": [pngs(RGB[:size], (4, 5, 3))]} for size in (4, 1)], "an image is 5x1"),
    ],
)
def test_unusable_records_are_named(records, named):
    with pytest.raises(GameError, match=named):
        report(connect(actions={"branches": [2, 2]}), *records)


def test_the_mask_of_an_ending_is_ignored():
    game = connect(actions={"branches": [2]})
    report(game, agent(1))
    assert rows(report(game, agent(1, done=True, forbidden=b"\1\1")).endings) == [(1, 0, 0)]


def test_the_agents_of_a_long_message_are_counted_before_it_is_parsed(monkeypatch):
    monkeypatch.setattr("tf_trainers.unity.records._LONG_PAYLOAD", 0)
    monkeypatch.setattr(limits, "AGENTS", 2)
    game = connect()
    assert len(report(game, agent(1, text="x" * 20_000), agent(2)).decisions.agent_id) == 2
    with pytest.raises(GameError, match="the agents in one message are outside the limit"):
        report(game, agent(1, text="x" * 200), agent(2), agent(3))


@pytest.mark.parametrize("limit", ["AGENTS", "BEHAVIORS", "ACTIONS", "DECODED_BYTES", "REPLY_BYTES"])
def test_limits_are_enforced(limit, monkeypatch):
    def exchange():
        game = connect()
        report(game, {"observations": [pngs(RGB, (4, 5, 3))]})
        return sent_actions(game, [[1]])

    assert len(exchange()) == 1
    monkeypatch.setattr(limits, limit, 0)
    with pytest.raises(GameError, match=r"limit|accepts"):
        exchange()


@pytest.mark.parametrize("protocol", ["API-3", "API-15", "2.0.0", "banana"])
def test_unknown_protocols_are_refused(protocol):
    with pytest.raises(GameError, match=protocol):
        connect(protocol)


def test_the_welcome_suits_the_strictest_package():
    welcome = Envelope.FromString(connect("1.0.0-dev0", "1.0.8").welcome(2**31, 0)).input.welcome
    assert (welcome.seed, welcome.protocol, welcome.package, welcome.areas) == (-(2**31), "1.0.0", "0.20.0", 1)
    assert welcome.capabilities.base


SENSORS = [floats([1, 2]), pngs(PIXELS[:2, :2, :6], (2, 2, 2), mapping=[0, 0, 0, 1, 1, 1])]
WHOLE = message(*({"id": number, "reward": 1, "forbidden": b"\0\1", "observations": SENSORS} for number in (1, 2)))


@settings(quick, max_examples=600)
@given(st.lists(st.tuples(st.integers(0, len(WHOLE) - 1), st.integers(0, 255)), min_size=1, max_size=3), st.booleans())
def test_damage_gives_sound_records_or_a_named_error(changes, met_before):
    game, damaged = connect(actions={"branches": [2]}), bytearray(WHOLE)
    for place, byte in changes:
        damaged[place] = byte
    if met_before:
        game.read(WHOLE)
    read_hello(bytes(damaged))
    with contextlib.suppress(GameError):
        step = game.read(bytes(damaged))
        for spec, _, decisions in step.reports.values() if step else ():
            for sensor, obs in zip(spec.sensors, decisions.obs, strict=True) if decisions else ():
                assert (obs.shape, obs.dtype) == ((len(decisions.agent_id), *sensor.shape), sensor.dtype)
                assert np.isfinite(obs).all()
