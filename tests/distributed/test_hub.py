"""Rank 0 alone, with the test in the place of rank 1."""

import queue
from types import SimpleNamespace

import pytest

from tests.distributed.conftest import QueueLink
from tests.segments import make_segments
from tf_trainers.curriculum import EnvironmentParameterManager
from tf_trainers.distributed import hub
from tf_trainers.distributed.messages import Dispatch, Play, Sighting
from tf_trainers.distributed.world import World
from tf_trainers.results import RunFolder
from tf_trainers.settings.loading import build_options
from tf_trainers.specs import ActionSpec, BehaviorId, BehaviorSpec, GameInfo, SensorSpec
from tf_trainers.stats import Progress, Timers
from tf_trainers.trainers.factory import TrainerFactory

SPEC = BehaviorSpec((SensorSpec((1,)),), ActionSpec(1))


@pytest.fixture
def start(tmp_path, monkeypatch, uncompiled):
    monkeypatch.setattr(hub, "_LONGEST_PAUSE", 0)

    def start(settings, parameters=None):
        """Returns rank 0's behaviors, and a function that sends a dispatch and returns its answer."""
        network = {"network_settings": {"num_layers": 0, "normalize": True}, "hyperparameters": {"num_epoch": 0}}
        config = {"behaviors": {"Bot": network | settings}, "environment_parameters": parameters}
        options = build_options(config, {"checkpoint_settings": {"results_dir": str(tmp_path)}})
        mailboxes = queue.SimpleQueue(), queue.SimpleQueue()
        ours, theirs = (QueueLink(World(mailboxes, rank, 2, rank, rank)) for rank in range(2))
        games = SimpleNamespace(set_parameters=lambda _: None, reset=lambda: None)
        lessons = EnvironmentParameterManager(options.environment_parameters)
        with RunFolder(options) as folder:
            behaviors = hub.Hub(options, folder, games, lessons, TrainerFactory(), [], Timers(), Progress(), link=ours)

        def dispatch(episodes=0, teams=(), **tally):
            sightings = [Sighting(BehaviorId("Bot", team), SPEC, GameInfo("1.5.0", (2, 0, 0)), 1) for team in teams]
            steps = make_segments(SPEC, [1] * episodes or [1]).take(range(2 * episodes))
            plays = {"Bot": Play(steps, episodes, episodes, tally)} if episodes or tally else {}
            theirs.send(0, Dispatch(sightings, plays, []))
            behaviors.advance()
            return theirs.receive()[1]

        return behaviors, dispatch

    return start


def test_a_result_is_credited_to_the_opponent_that_played_it(start):
    self_play = {"save_steps": 5, "swap_steps": 10, "window": 1, "play_against_latest_model_ratio": 0}
    behaviors, dispatch = start({"self_play": self_play})
    assert list(dispatch(teams=(0, 1)).news["Bot"].opponents) == [1]
    ghost = behaviors.trainers["Bot"]
    first = ghost.pool.snapshots[0].rating
    assert not dispatch().news["Bot"].opponents  # The same one is not sent again.
    assert list(dispatch(episodes=5, opponent_steps=10).news["Bot"].opponents) == [1]
    second = ghost.pool.snapshots[0].rating

    dispatch(learner_played=True, scores=[1.0])  # This was played while the swap was on its way.
    assert (ghost.elo, first.elo, second.elo) == (1200.5, 1199.5, 1200)
    dispatch(learner_played=True, scores=[1.0])
    assert first.elo == 1199.5 and second.elo == pytest.approx(1199.5, abs=0.01)


def test_episodes_of_one_lesson_do_not_pass_the_next(start):
    criteria = {"measure": "reward", "behavior": "Bot", "threshold": -2, "min_lesson_length": 3}
    lessons = [{"name": str(n), "value": n, "completion_criteria": criteria} for n in range(4)]
    _, dispatch = start({}, {"size": {"curriculum": lessons}})
    assert dispatch(teams=[0]).parameters["size"].value == 0
    assert dispatch().parameters is None
    assert dispatch(episodes=3).parameters["size"].value == 1
    assert dispatch(episodes=3).parameters is None
    assert dispatch(episodes=3).parameters["size"].value == 2


def test_only_weights_that_have_changed_are_sent(start):
    behaviors, dispatch = start({})
    assert list(dispatch(teams=[0]).news["Bot"].weights) == behaviors.trainers["Bot"].policy.weight_names
    assert not dispatch().news["Bot"].weights
    changed = dispatch(episodes=2).news["Bot"].weights
    assert "running_mean" in changed and not any(name.startswith("policy/") for name in changed)
