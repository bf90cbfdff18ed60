import numpy as np
import pytest

from tf_trainers.experience.batch import Agents, Batch, Choice
from tf_trainers.experience.episodes import Scorekeeper
from tf_trainers.experience.recorder import Recorder
from tf_trainers.experience.slots import AgentSlots, agent_keys
from tf_trainers.experience.steps import Ending, drain
from tf_trainers.games import Records
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec

SPEC = BehaviorSpec((SensorSpec((1,)),), ActionSpec(1))


def agents(game, rows):
    """rows: (id, observation, reward, interrupted)."""
    if not rows:
        return None
    ids, obs, reward, interrupted = map(np.array, zip(*rows, strict=True))
    nothing = np.zeros(len(ids), np.float32)
    records = Records(ids, (obs[:, None],), reward, np.zeros((len(ids), 0), bool), interrupted, nothing, nothing)
    return Agents(agent_keys(game, ids), records)


def record(recorder, game=0, endings=(), decisions=()):
    """Each action is minus its observation."""
    batch = Batch(agents(game, endings), agents(game, decisions))
    action = -np.array([[row[1]] for row in decisions]).reshape(-1, 1)
    recorder.record(batch, Choice(action, np.zeros((len(action), 0)), action, action, 2 * action))


class SlowRecorder:
    """One agent at a time, in lists."""

    def __init__(self, horizon):
        self.horizon, self.open, self.segments, self.totals, self.episodes = horizon, {}, [], {}, []

    def see(self, key, obs, reward, ending=None):
        if key in self.open:
            seen, rewards = self.open[key]
            seen.append(obs)
            rewards.append(reward)
            self.totals[key].append(reward)
            if ending or len(rewards) == self.horizon:
                self.segments.append((*self.open.pop(key), ending or Ending.NONE))
            if ending:
                total = self.totals.pop(key)
                self.episodes.append((sum(total), len(total)))
        if not ending:
            self.open.setdefault(key, ([obs], []))
            self.totals.setdefault(key, [])

    def abandon(self, game):
        for key in [key for key in self.open if key[0] == game]:
            self.segments.append((*self.open.pop(key), Ending.ABANDONED))
            del self.totals[key]


def as_lists(steps):
    return [
        (steps.obs[0][first : last + 1, 0].tolist(), steps.reward[first:last].tolist(), steps.ending[last])
        for first, last in zip(*steps.segments(), strict=True)
    ]


@pytest.mark.parametrize("seed", range(8))
def test_ragged_agents_give_the_segments_and_scores_of_a_slow_loop(seed):
    rng = np.random.default_rng(seed)
    horizon = int(rng.integers(1, 9))
    fast, slow, scorekeeper = Recorder(SPEC, 1, horizon), SlowRecorder(horizon), Scorekeeper()
    taken, scores, stamps = [], [], iter(range(1, 10**6))
    for tick in range(300):
        game = int(rng.integers(2))
        endings, decisions = (
            [(agent, next(stamps), int(rng.integers(-3, 4)), rng.random() < 0.5) for agent in who.tolist()]
            for who in (rng.permutation(12)[: rng.integers(most)] - 4 for most in (3, 12))
        )
        record(fast, game, endings, decisions)
        for agent, obs, reward, interrupted in endings:
            slow.see((game, agent), obs, reward, Ending.INTERRUPTED if interrupted else Ending.DONE)
        for agent, obs, reward, _ in decisions:
            slow.see((game, agent), obs, reward)
        if rng.random() < 0.02:
            fast.abandon(game)
            slow.abandon(game)
        if fast.finished_steps and (rng.random() < 0.2 or tick == 299):
            promised = fast.finished_steps
            taken.append(fast.take())
            assert taken[-1].acted.sum() == promised
            episodes = scorekeeper.add(taken[-1], 0)
            scores += zip(episodes.reward.tolist(), episodes.length.tolist(), strict=True)

    steps = drain([*taken, fast.take()])
    assert sorted(as_lists(steps)) == sorted(slow.segments)
    assert scores == slow.episodes
    acted = np.flatnonzero(steps.acted)
    np.testing.assert_array_equal(steps.continuous[acted], -steps.obs[0][acted])
    np.testing.assert_array_equal(steps.memory[acted], -2 * steps.obs[0][acted])
    np.testing.assert_array_equal(steps.done[acted], steps.ending[acted + 1] == Ending.DONE)
    assert not steps.reward[~steps.acted].any()


def test_an_episode_of_ten_decisions_has_length_ten_and_no_reward_from_before_its_first():
    recorder = Recorder(SPEC, 1, time_horizon=4)
    for step in range(10):
        record(recorder, decisions=[(7, step, 1.0 if step else 50.0, False)])
    record(recorder, endings=[(7, 10, 1.0, False)])
    episodes = Scorekeeper().add(recorder.take(), step_before=100)
    assert (episodes.length, episodes.reward, episodes.counted_from) == (10, 10, 108)


def test_agents_that_keep_spawning_under_new_ids_leave_nothing_behind():
    recorder, scorekeeper = Recorder(SPEC, 1, time_horizon=1), Scorekeeper()
    for agent in range(1500):
        for _ in range(2):
            record(recorder, decisions=[(agent, 0, 0.0, False)])
        record(recorder, endings=[(agent, 0, 0.0, False)])
        scorekeeper.add(recorder.take(), 0)
    assert len(recorder._agents.state) == 1
    assert recorder._tape.rows < 10
    assert not scorekeeper._totals._so_far


def test_the_same_id_in_two_games_is_two_agents():
    slots = AgentSlots(np.dtype(float))
    first, second = (agent_keys(game, np.array([-5, 3], np.int32)) for game in (0, 1))
    assert len({*slots.find(first), *slots.find(second)}) == 4
    assert set(slots.keys_in(1)) == set(second)
