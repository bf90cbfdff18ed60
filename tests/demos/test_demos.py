import contextlib
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tf_trainers.demos import limits, load_demonstrations, read_demonstration
from tf_trainers.errors import DemoError
from tf_trainers.sandbox.record import record
from tf_trainers.sandbox.wire import blob, integer, integers, message, real, text, varint
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec

PICK = BehaviorSpec((SensorSpec((4,)), SensorSpec((3,))), ActionSpec(branches=(4, 3)))
ONE_BRANCH = message(9, integer(2, 1) + integers(3, [4]))


def pair(seen, choices=(), reward=0.0, done=False, timed_out=False, mask=b"", continuous=(), as_floats=False):
    info = real(7, reward) + integer(8, done or timed_out) + integer(9, timed_out) + blob(11, mask)
    info += message(13, integers(1, [1]) + message(4, blob(1, struct.pack("<f", seen))))
    action = blob(6, np.array(continuous, "<f4").tobytes()) + integers(7, choices)
    return message(1, info) + message(2, blob(1, np.array(choices, "<f4").tobytes()) if as_floats else action)


def write(path, records, brain=ONE_BRANCH, count=None, trailer=True):
    meta = integer(1, 1) + text(2, "ByHand") + integer(3, len(records) if count is None else count)
    body = b"".join(varint(len(part)) + part for part in (brain, *records))
    path.write_bytes((varint(len(meta)) + meta).ljust(33, b"\0") + body + meta * trailer)
    return path


@pytest.fixture
def file(tmp_path):
    return tmp_path / "Expert.demo"


def test_an_observation_is_paired_with_the_next_records_action_within_its_episode(file):
    records = [
        *(pair(10, [0]), pair(11, [1], 0.5), pair(12, [2], 1.0, done=True)),
        *(pair(20, [0]), pair(21, [3], 2.5, timed_out=True)),
        *(pair(30, [0]), pair(31, [1], 8.0)),
    ]
    demo = read_demonstration(write(file, records))
    steps = demo.steps
    assert steps.obs[0][:, 0].tolist() == [10, 11, 12, 20, 21, 30, 31]
    assert steps.acted.tolist() == [1, 1, 0, 1, 0, 1, 0]
    assert steps.discrete[:, 0].tolist() == [1, 2, 0, 3, 0, 1, 0]
    assert steps.reward.tolist() == [0.5, 1, 0, 2.5, 0, 8, 0]
    assert steps.done.tolist() == [0, 1, 0, 0, 0, 0, 0]
    assert steps.episode.tolist() == [0, 0, 0, 1, 1, 2, 2]
    assert (demo.name, demo.episodes, demo.mean_reward) == ("ByHand", 3, 2.0)


def test_records_that_belong_to_no_step_are_dropped(file):
    records = [pair(0, [0], done=True), pair(1, [0]), pair(2, [1], done=True), pair(3, [1], done=True), pair(4, [0])]
    assert read_demonstration(write(file, records)).steps.obs[0][:, 0].tolist() == [1, 2]


def test_files_written_for_the_originals_reader_hold_the_answer_in_the_same_record(file):
    write(file, [pair(0, [1]), pair(1, [2]), pair(2)], trailer=False)
    assert read_demonstration(file).steps.discrete[:2, 0].tolist() == [1, 2]
    write(file, [pair(0, [1]), pair(1, [2]), pair(2, [3])], trailer=False)
    assert read_demonstration(file).steps.discrete[:2, 0].tolist() == [2, 3]
    assert read_demonstration(file, shifted=True).steps.discrete[:2, 0].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("last_actions", "kept"),
    [((0, 0), [1, 2]), ((1, 2), [1, 2]), ((1, 3), [1, 1, 2, 3])],
    ids=["zeros", "stale", "real"],
)
def test_last_actions_that_an_old_recorder_lost_are_not_taught(file, last_actions, kept):
    episodes = [(0, first, last) for first, last in zip((1, 2), last_actions, strict=True)]
    records = [pair(t, [choice], done=t == 2, as_floats=True) for each in episodes for t, choice in enumerate(each)]
    steps = read_demonstration(write(file, records, integers(3, [4]))).steps
    assert steps.discrete[steps.acted, 0].tolist() == kept


def test_masks_are_kept_but_never_forbid_what_the_player_did(file):
    records = [pair(0, [0], mask=b"\1\1\0\0"), pair(1, [1]), pair(2, [2], done=True, mask=b"\1\1\1\1")]
    assert read_demonstration(write(file, records)).steps.allowed.tolist() == [[0, 1, 1, 1], [1] * 4, [1] * 4]


def test_actions_that_the_header_leaves_out_are_taken_from_the_behavior(file):
    write(file, [pair(0, [0, 0], continuous=[0]), pair(1, [3, 1], continuous=[0.5])])
    live = BehaviorSpec((SensorSpec((1,)),), ActionSpec(1, (4, 5)))
    steps = load_demonstrations(file, live)
    assert (steps.continuous[0].tolist(), steps.discrete[0].tolist(), steps.allowed.shape) == ([0.5], [3, 1], (2, 9))
    assert read_demonstration(file).spec.actions == ActionSpec(1, (4, 2))


@pytest.mark.parametrize("protocol", ["API-6", "API-11", "API-12", "API-14", "1.0.0", "1.2.0", "1.3.0", "1.5.0"])
def test_every_layout_teaches_the_experts_answer_to_what_it_saw(file, protocol):
    steps = load_demonstrations(record(file, "--game", "pick", "--protocol", protocol, steps=50), PICK)
    acted = steps.take(np.flatnonzero(steps.acted))
    assert acted.rows >= 45
    assert (~acted.allowed).sum(1).tolist() == [1] * acted.rows
    best = [np.where(acted.allowed[:, :4], acted.obs[0], -9).argmax(1), acted.obs[1].argmax(1)]
    np.testing.assert_array_equal(acted.discrete.T, best)


@pytest.mark.parametrize(
    ("options", "package"),
    [
        ("--protocol API-10", (0, 10, 0)),
        ("--protocol API-11", (0, 11, 0)),
        ("--package 3.0.0", (3, 0, 0)),
        ("--package 4.0.0 --uncompressed", (4, 0, 0)),
        ("--package 4.0.1 --uncompressed", (4, 0, 1)),
    ],
)
@pytest.mark.parametrize("is_bytes", [True, False])
def test_pictures_of_any_encoding_take_the_behaviors_order_and_type(file, options, package, is_bytes):
    live = BehaviorSpec((SensorSpec((2,)), SensorSpec((20, 20, 3), is_bytes=is_bytes)), ActionSpec(branches=(2,)))
    steps = load_demonstrations(record(file, "--game", "signal", *options.split(), steps=9), live, package=package)
    instruction, pictures = steps.obs
    assert pictures.dtype == live.sensors[1].dtype
    np.testing.assert_allclose(pictures[0, 0, 0], np.array([10, 20, 30]) / (1 if is_bytes else 255))
    lit_right = pictures[:, 10, 15, 0] > pictures[:, 10, 5, 0]
    np.testing.assert_array_equal(steps.discrete[:9, 0], (lit_right ^ (instruction[:, 1] > 0))[:9])


def test_a_new_file_fits_an_old_game_with_one_vector(file):
    joined = load_demonstrations(
        record(file, "--game", "pick", steps=5), BehaviorSpec((SensorSpec((7,)),), PICK.actions)
    )
    np.testing.assert_array_equal(joined.obs[0], np.hstack(load_demonstrations(file, PICK).obs))


def test_a_folder_is_read_by_name_and_no_step_spans_two_files(tmp_path):
    folder = tmp_path / "Démos [1]"
    folder.mkdir()
    for name, seen in ("b.DEMO", 20), ("a.demo", 10):
        write(folder / name, [pair(seen, [0]), pair(seen + 1, [1])])
    for name in "a.demo.meta", "._a.demo":
        (folder / name).write_text("not a recording")
    live = BehaviorSpec((SensorSpec((1,)),), ActionSpec(branches=(4,)))
    steps = load_demonstrations(f"{tmp_path}\\Démos [1]\\", live)
    assert steps.obs[0][:, 0].tolist() == [10, 11, 20, 21]
    assert (steps.acted.tolist(), steps.episode.tolist()) == ([1, 0, 1, 0], [0, 0, 1, 1])

    record(folder / "c.demo", "--game", "maze", steps=3)
    with pytest.raises(DemoError, match=r"c\.demo has observations of shapes \[\(27,\)\], but .* \[\(1,\)\]"):
        load_demonstrations(folder, live)


@pytest.mark.parametrize(
    ("live", "complaint"),
    [
        (BehaviorSpec((SensorSpec((3,)), SensorSpec((4,))), PICK.actions), "observations of shapes"),
        (BehaviorSpec((*PICK.sensors, SensorSpec((20, 20, 3))), PICK.actions), "observations of shapes"),
        (BehaviorSpec(PICK.sensors, ActionSpec(branches=(4, 4))), r"sizes \[4, 3\], but .* \[4, 4\]"),
        (BehaviorSpec(PICK.sensors, ActionSpec(2)), "but the behavior has 2 continuous"),
    ],
)
def test_a_file_of_another_behavior_is_refused(file, live, complaint):
    with pytest.raises(DemoError, match=rf"Expert\.demo has .*{complaint}"):
        load_demonstrations(record(file, "--game", "pick", steps=5), live)


def test_a_path_with_no_demonstration_is_named(tmp_path):
    with pytest.raises(DemoError, match=r"no demonstration at .*missing\.demo"):
        load_demonstrations(tmp_path / "missing.demo", PICK)
    with pytest.raises(DemoError, match=r"holds no \.demo file"):
        load_demonstrations(tmp_path, PICK)


@pytest.mark.parametrize("tail", [b"", b"\x20half", bytes(100)])
def test_a_recording_that_was_never_closed_is_read_to_its_last_whole_record(file, tail):
    write(file, [pair(t, [t]) for t in range(3)], count=0, trailer=False)
    file.write_bytes(file.read_bytes() + tail)
    assert read_demonstration(file).steps.discrete[:, 0].tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda file: write(file, []), "holds no steps"),
        (lambda file: write(file, [pair(0, [0])] * 2, count=9, trailer=False), "cut short, with 2 of its 9"),
        (lambda file: write(file, [pair(0, [0])] * 2, count=2**30), "limit is 10,000,000"),
        (lambda file: write(file, [pair(0, [0]), pair(1, [4])]), "outside its branches"),
        (lambda file: write(file, [pair(0, [0]), pair(1, [1, 1])]), "differ in length"),
        (lambda file: write(file, [pair(0, [0]), pair(np.nan, [1])]), "nan"),
        (lambda file: write(file, [pair(0, continuous=[np.inf])] * 2), "not a finite number"),
        (lambda file: write(file, [pair(0, [0])] * 20_000, message(9, integers(3, [10**6]))), "bytes of memory"),
        (lambda file: file.write_bytes(b""), r"not a \.demo file"),
        (lambda file: file.write_text("version https://git-lfs.github.com/spec/v1\noid"), "git lfs pull"),
    ],
)
def test_an_unusable_file_is_refused_with_its_name_and_the_cause(file, make, complaint):
    make(file)
    with pytest.raises(DemoError, match=rf"Expert\.demo cannot be used: .*{complaint}"):
        read_demonstration(file)


@pytest.mark.parametrize(("limit", "value"), [("FILE_BYTES", 50), ("RECORDS", 2)])
def test_limits_hold_for_a_file_that_declares_nothing(file, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(DemoError, match=f"limit of {value}"):
        read_demonstration(write(file, [pair(0, [0])] * 3, count=0, trailer=False))


def test_a_long_recording_is_the_same_across_batches(file):
    steps = read_demonstration(write(file, [pair(t, [t % 4], reward=t) for t in range(9000)])).steps
    assert steps.obs[0][:, 0].tolist() == list(range(9000))
    assert steps.reward[:-1].tolist() == list(range(1, 9000))
    assert steps.discrete[:-1, 0].tolist() == [t % 4 for t in range(1, 9000)]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    file = tmp_path_factory.mktemp("damaged") / "sample.demo"
    kinds = "signal --protocol API-9", "pick --protocol 1.0.0", "hybrid", "seek", "signal --camera-stack 2 --grayscale"
    return file, [record(file, "--game", *kind.split(), steps=3).read_bytes() for kind in kinds]


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(kind=st.integers(0, 4), edits=st.lists(st.tuples(st.integers(0, 1000), st.binary(max_size=3)), max_size=3))
def test_damage_gives_sound_steps_or_a_named_error(samples, kind, edits):
    file, originals = samples
    data = bytearray(originals[kind])
    for at, replacement in edits:
        at %= len(data) or 1
        data[at : at + len(replacement) if replacement else None] = replacement
    file.write_bytes(data)
    with contextlib.suppress(DemoError):
        steps = read_demonstration(file).steps
        assert steps.acted[0] and not steps.acted[-1]
        assert all(np.isfinite(column).all() for column in (*steps.obs, steps.continuous, steps.reward))


@pytest.mark.parametrize(
    ("folder", "shapes", "actions", "episodes"),
    [
        ("0.6-unity-3dball", [(8,)], ActionSpec(2), 18),
        ("0.9-unity-gridworld", [(84, 84, 3)], ActionSpec(0, (5,)), 142),
        ("0.9-archer", [(48,)], ActionSpec(0, (3, 2)), 19),
        ("0.12-unity-3dball", [(8,)], ActionSpec(2), 1),
        ("0.12-unity-visual", [(84, 84, 3), (0,)], ActionSpec(0, (3, 3, 3, 2)), 1),
        ("0.13-vehicle-unclosed", [(5,)], ActionSpec(1), 335),
        ("1.0-hacktrick", [(250,)], ActionSpec(0, (7, 2, 2)), 2),
        ("1.7-unity-food", [(49,), (4,)], ActionSpec(3, (2,)), 4),
        ("2.0-fpsbot", [(40,)], ActionSpec(3, (1,)), 19),
        ("3.0-unity-hybrid-visual", [(84, 84, 3), (1,)], ActionSpec(3, (2,)), 1),
    ],
)
def test_real_recordings(corpus, folder, shapes, actions, episodes):
    (file,) = (corpus / "demos" / folder).iterdir()
    demo = read_demonstration(file)
    assert ([sensor.shape for sensor in demo.spec.sensors], demo.spec.actions, demo.episodes) == (
        shapes,
        actions,
        episodes,
    )
    assert load_demonstrations(file.parent, demo.spec).rows == demo.steps.rows


@pytest.mark.parametrize("folder", ["0.6-unity-3dball", "0.12-unity-3dball"])
def test_in_real_recordings_the_action_explains_what_happens_next(corpus, folder):
    steps = read_demonstration(next((corpus / "demos" / folder).iterdir())).steps
    acting = np.flatnonzero(steps.acted)
    turn = steps.obs[0][acting + 1, 0] - steps.obs[0][acting, 0]
    assert np.corrcoef(turn, steps.continuous[acting, 0])[0, 1] > 0.9


def test_a_real_empty_recording_is_refused_by_name(corpus):
    with pytest.raises(DemoError, match=r"archer_0\.demo .*holds no steps"):
        read_demonstration(corpus / "demos/0.9-archer-empty/archer_0.demo")
