import numpy as np
import pytest

from tf_trainers.games import Actions
from tf_trainers.specs import ActionSpec
from tf_trainers.unity import schema
from tf_trainers.unity.actions import ActionWriter


@pytest.mark.parametrize("choice", [2, 127, 128, 20_000, -1, 2**31 - 1, -(2**31)])
def test_any_choice_reaches_the_game_as_it_was_given(choice):
    actions = Actions(np.full((1, 1), 0.5, np.float32), np.array([[choice, 2]], np.int32))
    sent = schema.MESSAGES["AgentActions"].FromString(ActionWriter(ActionSpec(1, (3, 3)), True).write(actions, 2, [1]))
    assert [action.discrete for action in sent.actions] == [[0, 0], [choice, 2]]
    assert sent.actions[1].continuous == actions.continuous.tobytes()
