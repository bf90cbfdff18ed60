import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.torch_runs import archive, checkpoint_file, plain, tensor
from tf_trainers.errors import CheckpointError
from tf_trainers.saving.readers import torch_pickle
from tf_trainers.saving.readers.torch_pickle import read_pt

SIX = {"0": np.arange(6, dtype="<f4")}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("pickle") / "saved.pt"

    def read(content):
        path.write_bytes(content)
        return read_pt(path)

    return read


def test_containers_come_back_as_they_were(read):
    value = {"lr": 0.5, 3: [1, 300, 70_000, -(2**40), None], "betas": (True, False), "": {"é": (), "one": [(1,)]}}
    assert read(archive(plain(value))) == value


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ((0, (2, 3), (3, 1)), [[0, 1, 2], [3, 4, 5]]),
        ((1, (2, 2), (1, 3)), [[1, 4], [2, 5]]),
        ((5, (), ()), 5),
        ((0, (1, 0), (1, 1)), [[]]),
    ],
)
def test_a_tensor_is_a_view_of_its_storage(read, layout, expected):
    assert read(archive(tensor("0", *layout), SIX)).tolist() == expected


@pytest.mark.parametrize(
    "layout",
    [(1, (6,), (1,)), (0, (2, 3), (4, 1)), (6, (), ()), (0, (2**40,), (0,)), (5, (2,), (-1,)), (-1, (1,), (1,))],
)
def test_a_tensor_outside_its_storage_is_refused(read, layout):
    with pytest.raises(CheckpointError, match=r"saved\.pt is damaged.*a tensor"):
        read(archive(tensor("0", *layout), SIX))


def test_a_call_is_refused_by_name_and_not_made(read, tmp_path):
    folder = tmp_path / "made"
    with pytest.raises(CheckpointError, match=r"saved\.pt asks for 'os\.mkdir'"):
        read(archive(b"cos\nmkdir\n" + plain((str(folder),)) + b"R"))
    assert not folder.exists()


@pytest.mark.parametrize(
    ("instructions", "name"),
    [
        (plain(np.zeros(1)), "multiarray._reconstruct"),
        (tensor("0", 0, (1,), (1,), "HalfStorage"), "torch.HalfStorage"),
        (b"ctorch\nFloatStorage\n)R", "a call of torch.FloatStorage"),
        (pickle.dumps({}, 4)[2:-1], "the pickle instruction"),
    ],
    ids=["array", "half", "storage", "protocol"],
)
def test_all_that_is_not_listed_is_refused(read, instructions, name):
    with pytest.raises(CheckpointError, match=f"asks for .*{re.escape(name)}"):
        read(archive(instructions, SIX))


def test_limits(read, monkeypatch):
    monkeypatch.setattr(torch_pickle, "MOST_BYTES", 20_000)
    storage, whole = {"0": np.zeros(2000, "<f4")}, tensor("0", 0, (2000,), (1,))
    assert len(read(archive(b"(" + 2 * whole + b"t", storage))) == 2
    with pytest.raises(CheckpointError, match=r"saved\.pt is too large: its tensors"):
        read(archive(b"(" + 3 * whole + b"t", storage))
    with pytest.raises(CheckpointError, match="too large: its contents"):
        read(archive(whole, {"0": np.zeros(6000, "<f4")}))
    monkeypatch.setattr(torch_pickle, "MOST_PICKLE_BYTES", 50)
    with pytest.raises(CheckpointError, match="too large: its names"):
        read(archive(whole, storage))


def test_damage_is_reported(read):
    whole = checkpoint_file("ppo").read_bytes()
    weight = read(whole)["Policy"]["network_body._body_endoder.seq_layers.0.weight"].tobytes()
    pointer = b"version https://git-lfs.github.com/spec/v1\n"
    for content in b"", pointer, whole[:-30], whole.replace(weight, weight[::-1]):
        with pytest.raises(CheckpointError, match=r"saved\.pt is damaged"):
            read(content)


PIECES = [b"(", b"t", b")", b"}", b"]", b"u", b"s", b"a", b"e", b"R", b"Q", b"b", b"\x85", b"\x87", b"h\x00", b"q\x00"]
PIECES += [b"ccollections\nOrderedDict\n", b"ctorch._utils\n_rebuild_tensor_v2\n", plain("0"), plain(2)]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*PIECES, tensor("0", 0, (2,), (1,))]), max_size=12))
def test_any_instructions_give_a_value_or_a_message_that_names_the_file(read, pieces):
    try:
        read(archive(b"".join(pieces), SIX))
    except CheckpointError as error:
        assert "saved.pt" in str(error)
