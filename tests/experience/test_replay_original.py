"""What differs between the releases' replay files. One that 1.1.0 really saved is read with the PyTorch runs."""

import h5py
import numpy as np
import pytest

from tf_trainers.experience.replay import Experience
from tf_trainers.experience.replay_original import read_original
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec


def read(folder, shape, **fields):
    """One episode of two steps, with one sensor and one continuous action."""
    spec = BehaviorSpec((SensorSpec(shape),), ActionSpec(continuous=1))
    fields |= {"masks": [1, 1], "done": [0, 1], "environment_rewards": [0, 1], "continuous_action": [[0], [1]]}
    with h5py.File(folder / "replay.hdf5", "w") as file:
        for name, data in fields.items():
            file.create_dataset(name, data=data, dtype="f")
        [experience] = read_original(file, spec, Experience.zeros(spec, 0, 2 * ("memory" in fields)), 100)
    return experience.steps


def numbered(obs):
    return {"obs:0": obs[:2], "next_obs:0": obs[1:]}


@pytest.mark.parametrize("stored", [[-3, 0.5], [0.5, -3]], ids=["tensorflow", "pytorch"])
def test_the_cell_comes_first_whichever_framework_saved_it(stored, tmp_path):
    steps = read(tmp_path, (1,), vector_obs=[[1], [2]], next_vector_in=[[2], [3]], memory=[stored] * 2)
    assert steps.memory.tolist() == [[0, 0], [-3, 0.5], [-3, 0.5]]


@pytest.mark.parametrize(
    ("shape", "order"), [((4, 5, 3), (0, 1, 2, 3)), ((4, 5, 3), (0, 3, 1, 2)), ((4, 5), (0, 1, 2))]
)
def test_numbered_cameras_and_buffer_sensors(shape, order, tmp_path):
    obs = np.random.default_rng(0).random((3, *shape), np.float32)
    steps = read(tmp_path, shape, group_reward=[2, 3], **numbered(obs.transpose(order)))
    np.testing.assert_array_equal(steps.obs[0], obs)
    assert steps.group_reward.tolist() == [2, 3, 0]


@pytest.mark.parametrize(("shape", "message"), [((3, 3, 3), "channels come first or last"), ((3, 4, 3), "not fit")])
def test_a_camera_that_is_ambiguous_or_of_another_size_is_refused(shape, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, shape, **numbered(np.zeros((3, 3, 3, 3))))
