"""Damaged input gives a right result or a named error."""

import contextlib
import io
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tf_trainers.errors import CheckpointError
from tf_trainers.policy.architecture import Architecture
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.saving.base_saver import SavedState
from tf_trainers.saving.checkpoint import read_checkpoint
from tf_trainers.saving.model_saver import TFModelSaver
from tf_trainers.saving.readers.tf_files import sources_in
from tf_trainers.saving.stems import stems_in
from tf_trainers.settings import NetworkSettings, TrainerSettings
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec
from tf_trainers.unity.images import decode_planes

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
EDITS = st.lists(st.tuples(st.integers(0, 5000), st.integers(0, 2), st.binary(max_size=2)), min_size=1, max_size=3)


def edited(data, edits):
    """Each edit replaces up to two bytes by up to two others."""
    for place, length, patch in edits:
        place %= len(data)
        data = data[:place] + patch + data[place + length :]
    return data


@pytest.fixture(scope="module")
def stem(tmp_path_factory):
    folder, network = tmp_path_factory.mktemp("run") / "B", NetworkSettings(hidden_units=2, num_layers=1)
    saver = TFModelSaver(TrainerSettings(network_settings=network), folder)
    saver.register(TFPolicy(Architecture.from_settings(network, BehaviorSpec((SensorSpec((3,)),), ActionSpec(1))), 0))
    saver.register(SavedState("self_play", lambda: {"elo": 1200.5, "weights": np.arange(4.0)}, print))
    saver.autosave("B", 10)
    return stems_in(folder / "autosave")[0]


@pytest.mark.parametrize("suffix", [".ckpt.json", ".ckpt.npz", ".ckpt.index", ".ckpt.data-00000-of-00001"])
def test_a_damaged_checkpoint_is_refused_or_reads_as_it_was_written(stem, suffix):
    file, whole = stem.file(suffix), read_checkpoint(stem)
    data = file.read_bytes()

    @quick
    @given(EDITS)
    def check(edits):
        file.write_bytes(edited(data, edits))
        with contextlib.suppress(CheckpointError):
            read = read_checkpoint(stem)
            assert (read.step, read.architecture) == (whole.step, whole.architecture)
            np.testing.assert_equal((read.states, read.variables), (whole.states, whole.variables))

    try:
        check()
    finally:
        file.write_bytes(data)


@pytest.mark.parametrize("instead", [rb'"checksun": \1', b'"checksum": null', b'"step": 7'])
def test_a_manifest_that_has_lost_its_checksum_is_refused(stem, instead):
    file = stem.file(".ckpt.json")
    data = file.read_bytes()
    file.write_bytes(re.sub(rb'"checksum": (\d+)', instead, data))
    try:
        with pytest.raises(CheckpointError, match="checksum is missing"):
            read_checkpoint(stem)
    finally:
        file.write_bytes(data)


def test_a_damaged_pointer_hides_no_checkpoint(tmp_path):
    prefixes = {tmp_path / f"model-{step}.ckpt" for step in (1, 2)}
    for prefix in prefixes:
        prefix.with_suffix(".ckpt.index").touch()

    @quick
    @given(EDITS)
    def check(edits):
        (tmp_path / "checkpoint").write_bytes(edited(b'model_checkpoint_path: "C:\\\\\\303\\\\model-1.ckpt"\n', edits))
        assert set(sources_in(tmp_path)) == prefixes

    check()


def picture(kind, mode="RGB"):
    pixels = np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8)
    Image.fromarray(pixels).convert(mode).save(file := io.BytesIO(), kind)
    return file.getvalue()


@settings(quick, max_examples=500)
@given(st.sampled_from([picture("PNG") * 3, picture("PNG", "L") + picture("PNG", "P"), picture("JPEG")]), EDITS)
def test_damaged_images_give_planes_or_a_value_error(data, edits):
    with contextlib.suppress(ValueError):
        planes = decode_planes(edited(data, edits))
        assert (planes.ndim, planes.dtype) == (3, np.uint8)
