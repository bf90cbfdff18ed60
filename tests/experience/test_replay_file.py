import shutil

import h5py
import numpy as np
import pytest

from tests.segments import make_segments
from tf_trainers.errors import CheckpointError, ExportError
from tf_trainers.experience import replay_file
from tf_trainers.experience.replay import Experience, ReplayBuffer
from tf_trainers.experience.replay_file import FILE_NAME, ReplayFile
from tf_trainers.experience.steps import Ending, concatenate, map_columns
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec

SPEC = BehaviorSpec(
    (SensorSpec((2,)), SensorSpec((4, 4, 3), is_bytes=True), SensorSpec((1,))), ActionSpec(branches=(3,))
)


def empty(folder, capacity=40, memory=2):
    buffer = ReplayBuffer(Experience.zeros(SPEC, 0, memory, 3 * memory), capacity, 4, time_horizon=8)
    return buffer, ReplayFile(folder, SPEC, buffer)


def saved(folder):
    buffer, file = empty(folder)
    for seed in range(4):  # Enough to wrap around.
        steps = make_segments(SPEC, [8, 3, 6], memory_size=2, seed=seed)
        buffer.add(Experience(steps, np.tile(steps.memory, 3)))
    file.save(68)
    return buffer, file


def loaded(folder, step=68, **options):
    buffer, file = empty(folder, **options)
    file.load(step)
    return buffer, file


def contents(buffer):
    return concatenate(list(buffer.contents()))


@pytest.mark.parametrize("piece_bytes", [1, 2000, 10**6])
def test_a_buffer_comes_back_as_it_was(tmp_path, monkeypatch, caplog, piece_bytes):
    monkeypatch.setattr(replay_file, "_PIECE_BYTES", piece_bytes)
    before, _ = saved(tmp_path)
    after, file = loaded(tmp_path)
    assert after.held == before.held >= 40
    map_columns(np.testing.assert_array_equal, contents(after), contents(before))
    file.save(69)
    assert [path.name for path in tmp_path.iterdir()] == [FILE_NAME]
    assert "WARNING" not in caplog.text


def test_an_empty_buffer_comes_back(tmp_path, caplog):
    empty(tmp_path)[1].save(68)
    assert loaded(tmp_path)[0].held == 0
    assert "WARNING" not in caplog.text


def test_a_smaller_buffer_takes_the_newest_steps(tmp_path):
    before, _ = saved(tmp_path)
    after = contents(loaded(tmp_path, capacity=9)[0]).steps
    np.testing.assert_array_equal(after.reward, contents(before).steps.reward[-11:])


def test_a_buffer_from_another_step_is_named(tmp_path, caplog):
    saved(tmp_path)
    assert loaded(tmp_path, step=30)[0].held
    assert "from step 68, and the checkpoint from step 30" in caplog.text


def add_one_episode(buffer):
    steps = make_segments(SPEC, [5], memory_size=2, seed=9)
    buffer.add(Experience(steps, np.tile(steps.memory, 3)))


@pytest.mark.parametrize("resumed_step", [68, 73])
def test_a_kill_just_before_or_after_a_checkpoint_leaves_that_checkpoints_buffer(tmp_path, caplog, resumed_step):
    buffer, file = saved(tmp_path / "live")
    held = {68: map_columns(np.copy, contents(buffer))}
    add_one_episode(buffer)
    held[73] = contents(buffer)
    file.save(73, lambda: shutil.copytree(tmp_path / "live", tmp_path / "killed"))
    resumed, _ = loaded(tmp_path / "killed", resumed_step)
    map_columns(np.testing.assert_array_equal, contents(resumed), held[resumed_step])
    assert [path.name for path in (tmp_path / "killed").iterdir()] == [FILE_NAME]
    assert "WARNING" not in caplog.text


def test_a_waiting_file_that_cannot_be_opened_is_never_deleted(tmp_path, caplog):
    waiting = tmp_path / replay_file.NEXT_FILE_NAME
    _, file = saved(tmp_path)
    file.save(73, lambda: waiting.write_bytes(b"unreadable"))
    assert file.path.read_bytes() == b"unreadable"
    file.path.rename(waiting)
    loaded(tmp_path, 73)
    assert waiting.exists()
    assert "cannot be read" in caplog.text


def test_a_kill_in_a_save_spares_a_file_that_could_not_be_loaded(tmp_path):
    saved(tmp_path / "live")
    before = (tmp_path / "live" / FILE_NAME).read_bytes()
    _, file = loaded(tmp_path / "live", memory=4)
    file.save(73, lambda: shutil.copytree(tmp_path / "live", tmp_path / "killed"))
    loaded(tmp_path / "killed", 73, memory=4)
    assert (tmp_path / "killed" / f"{FILE_NAME}.old-1").read_bytes() == before


@pytest.mark.parametrize(("error", "step"), [(CheckpointError, 68), (ExportError, 73)])
def test_the_file_follows_the_checkpoint_that_counts_when_a_save_fails(tmp_path, error, step):
    def fail():
        raise error

    _, file = saved(tmp_path)
    with pytest.raises(error):
        file.save(73, fail)
    with h5py.File(file.path) as stored:
        assert stored.attrs["step"] == step
    assert list(tmp_path.iterdir()) == [file.path]


def test_on_a_disk_with_room_for_one_the_checkpoint_wins(tmp_path, caplog):
    def write_checkpoint():
        if len(list(tmp_path.iterdir())) > 1:
            raise CheckpointError("No space left on device")
        (tmp_path / "checkpoint").touch()

    saved(tmp_path)[1].save(73, write_checkpoint)
    assert {path.name for path in tmp_path.iterdir()} == {FILE_NAME, "checkpoint"}
    assert "could not be saved" in caplog.text


def test_a_run_that_stepped_back_saves_anew_when_it_reaches_the_files_step(tmp_path):
    saved(tmp_path)
    buffer, file = loaded(tmp_path, step=63)
    add_one_episode(buffer)
    file.save(68)
    map_columns(np.testing.assert_array_equal, contents(loaded(tmp_path)[0]), contents(buffer))


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-100])


def flip_a_pixel(path):
    with h5py.File(path) as file:
        offset = file["obs_1"].id.get_chunk_info(0).byte_offset
    data = bytearray(path.read_bytes())
    data[offset + 50] ^= 1
    path.write_bytes(data)


def make_newer(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 2


def poison(path):
    with h5py.File(path, "r+") as file:
        file["reward"][-2] = np.nan


@pytest.mark.parametrize("damage", [cut_short, flip_a_pixel, make_newer, poison, lambda path: path.write_bytes(b"")])
def test_an_unusable_file_gives_a_warning_and_is_kept(tmp_path, monkeypatch, caplog, damage):
    monkeypatch.setattr(replay_file, "_PIECE_BYTES", 1)
    saved(tmp_path)
    damage(tmp_path / FILE_NAME)
    damaged = (tmp_path / FILE_NAME).read_bytes()
    buffer, file = loaded(tmp_path)
    assert buffer.held == buffer.added == 0
    assert f"{FILE_NAME} cannot be used" in caplog.text
    file.save(70)
    assert (tmp_path / f"{FILE_NAME}.old-1").read_bytes() == damaged


def test_a_file_of_another_network_gives_a_warning(tmp_path, caplog):
    saved(tmp_path)
    assert loaded(tmp_path, memory=4)[0].held == 0
    assert "memory does not fit" in caplog.text


def test_a_failed_save_leaves_the_last_file(tmp_path, monkeypatch, caplog):
    _, file = saved(tmp_path)
    before = file.path.read_bytes()

    def full_disk(*args, **kwargs):
        raise OSError("No space left on device")

    monkeypatch.setattr(h5py.Group, "create_dataset", full_disk)
    file.save(68)
    assert "could not be saved" not in caplog.text  # The same step is not written twice.
    file.save(90)
    assert "could not be saved" in caplog.text
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize("action_name", ["actions", "discrete_action"])
def test_the_originals_file_is_read_and_then_kept_aside(tmp_path, action_name):
    # An episode that ends, a row of padding, one that meets a time limit, and one cut by the horizon.
    own, following = np.array([[1, 2, 0, 11, 12, 13, 21, 22], [2, 3, 0, 12, 13, 13, 22, 23]])
    fields = {
        "masks": own > 0,
        "done": own == 2,
        "environment_rewards": own / 2,
        action_name: own[:, None] % 3,
        "action_mask": np.tile([1, 0, 1], (8, 1)),
        "memory": np.stack([own, own], axis=1),
    }
    for vector, camera, number in (
        ("vector_obs", "visual_obs0", own),
        ("next_vector_in", "next_visual_obs0", following),
    ):
        fields[vector] = number[:, None] * [1, 2, 3]
        fields[camera] = number[:, None, None, None] * np.ones((4, 4, 3)) / 255
    with h5py.File(tmp_path / FILE_NAME, "w") as original:
        for name, data in fields.items():
            original.create_dataset(name, data=data, dtype="f", compression="gzip")
    before = (tmp_path / FILE_NAME).read_bytes()

    buffer, file = loaded(tmp_path)
    steps = contents(buffer).steps
    numbers = np.array([1, 2, 3, 11, 12, 13, 21, 22, 23])
    assert steps.obs[0].tolist() == (numbers[:, None] * [1, 2]).tolist()
    assert steps.obs[1][:, 3, 3, 2].tolist() == numbers.tolist()
    assert steps.obs[2][:, 0].tolist() == (3 * numbers).tolist()
    assert steps.acted.tolist() == [True, True, False] * 3
    assert numbers[steps.done].tolist() == [2]
    assert steps.ending[2::3].tolist() == [Ending.DONE, Ending.NONE, Ending.NONE]
    assert steps.reward.tolist() == (numbers * steps.acted / 2).tolist()
    assert steps.discrete[:, 0].tolist() == (numbers * steps.acted % 3).tolist()
    assert steps.allowed[:, 1].tolist() == [False, False, True] * 3
    assert steps.memory[steps.acted, 0].tolist() == [0, 1, 0, 11, 0, 21]

    # From the original's own folder, for an imported policy whose memory ends in its last choice.
    imported, elsewhere = empty(tmp_path / "results", memory=3)
    elsewhere.load(68, old_folder=tmp_path)
    assert contents(imported).steps.memory[steps.acted, 2].tolist() == [0, 1, 0, 2, 0, 0]

    file.save(70)
    assert (tmp_path / f"{FILE_NAME}.old-1").read_bytes() == before
    assert loaded(tmp_path, step=70)[0].held == 6
