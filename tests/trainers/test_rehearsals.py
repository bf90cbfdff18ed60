"""An update is built during play, and the run is the same however long that takes."""

import threading
from contextlib import closing
from unittest.mock import Mock

import numpy as np
import pytest

from tests.segments import make_segments
from tf_trainers.graph.function import Function
from tf_trainers.settings import NetworkSettings, PPOSettings, SACSettings, TrainerSettings
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec
from tf_trainers.trainers.ppo.trainer import PPOTrainer
from tf_trainers.trainers.rehearsals import Rehearsal, Rehearsals
from tf_trainers.trainers.sac.trainer import SACTrainer
from tf_trainers.trainers.trainer import TrainerContext

SPEC = BehaviorSpec((SensorSpec((3,)),), ActionSpec(2))
HYPERPARAMETERS = {
    PPOTrainer: PPOSettings(batch_size=4, buffer_size=16),
    SACTrainer: SACSettings(batch_size=4, buffer_size=64),
}


def make_trainer(kind, folder):
    network = NetworkSettings(hidden_units=4, num_layers=1, normalize=True)
    settings = TrainerSettings(hyperparameters=HYPERPARAMETERS[kind], network_settings=network)
    return closing(kind("Toy", SPEC, settings, TrainerContext(folder / "Toy", Mock(), rehearsals=Rehearsals())))


def planned(rehearsals, build):
    rehearsal = Rehearsal(rehearsals)
    rehearsal.plan(build)
    return rehearsal


def test_several_wait_for_the_first_reply_and_then_take_turns():
    rehearsals, built = Rehearsals(), []
    first, second = (planned(rehearsals, lambda n=n: built.append((n, threading.get_ident()))) for n in range(2))
    rehearsals.give_head_start()
    first.finish()
    assert built == []
    rehearsals.start()
    second.finish()
    thread = built[0][1]
    assert built == [(0, thread), (1, thread)]
    assert thread != threading.get_ident()


def test_a_long_one_does_not_keep_the_games_waiting_and_one_behind_it_can_be_abandoned():
    rehearsals, go_on, never = Rehearsals(), threading.Event(), Mock()
    long = planned(rehearsals, lambda: go_on.wait(30))
    rehearsals.give_head_start()
    behind = planned(rehearsals, never)
    rehearsals.start()
    behind.abandon()
    assert long.is_under_way
    go_on.set()
    rehearsals.thread.shutdown()
    never.assert_not_called()


@pytest.mark.parametrize("kind", HYPERPARAMETERS)
def test_an_update_waits_for_its_rehearsal_and_builds_nothing_again(kind, tmp_path, uncompiled, monkeypatch):
    steps, rng = make_segments(SPEC, [9, 9]), np.random.default_rng(0)
    for column in (*steps.obs, steps.reward):
        column[:] = rng.normal(size=column.shape)
    trace, tracers = Function._trace, []
    monkeypatch.setattr(Function, "_trace", lambda *a: tracers.append(threading.current_thread().name) or trace(*a))

    def learned(name, early):
        with make_trainer(kind, tmp_path / name) as trainer:
            tracers.clear()
            rehearsals = trainer.context.rehearsals
            if not early:
                rehearsals.thread.submit(threading.Event().wait, 0.3)
            rehearsals.start()
            if early:
                trainer.rehearsal.finish()
            trainer.absorb(steps)
            assert trainer.updates == 1
            assert set(tracers) == {"rehearsal_0"}
            return trainer.policy.session.read()

    np.testing.assert_equal(learned("late", early=False), learned("early", early=True))


def test_its_error_comes_with_the_next_steps_and_nothing_is_saved(tmp_path, uncompiled, monkeypatch):
    monkeypatch.setattr(PPOTrainer, "_rehearse", Mock(side_effect=ZeroDivisionError))
    with make_trainer(PPOTrainer, tmp_path) as trainer:
        trainer.context.rehearsals.start()
        trainer.context.rehearsals.thread.shutdown()
        with pytest.raises(ZeroDivisionError):
            trainer.absorb(make_segments(SPEC, [2]))
        trainer.save_model()
    assert not list(tmp_path.rglob("*.*"))
