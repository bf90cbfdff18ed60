import numpy as np
import pytest

from tf_trainers.experience.batch import Agents, Batch, Choice
from tf_trainers.experience.episodes import Scorekeeper
from tf_trainers.experience.groups import GroupRecorder
from tf_trainers.games import Records
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorSpec

SPEC = BehaviorSpec((SensorSpec((1,)),), ActionSpec(1))


def record(recorder, endings=(), decisions=(), game=0, interrupted=False):
    """Each agent is (id, group, observation, reward, group reward). Its action is minus its observation."""

    def agents(rows):
        if not rows:
            return None
        ids, groups, obs, reward, paid = np.array(rows, np.float32).T
        allowed, cut = np.ones((len(ids), 0), bool), np.full(len(ids), interrupted)
        records = Records(ids.astype(np.int32), (obs[:, None],), reward, allowed, cut, groups.astype(np.int32), paid)
        return Agents.pool([(game, records)])

    batch, choice = Batch(agents(endings), agents(decisions)), None
    if decisions:
        action = -batch.decisions.records.obs[0]
        choice = Choice(action, action[:, :0], action, action, action[:, :0])
    recorder.record(batch, choice)


def seen(steps):
    """By each row's observation, those of its mates."""
    rows = zip(steps.obs[0], steps.mates.obs[0], steps.mates.present, strict=True)
    return {own[0]: sorted(mates[present, 0]) for own, mates, present in rows}


def by_obs(steps, column):
    return {obs: value for obs, value in zip(steps.obs[0][:, 0].tolist(), column.tolist(), strict=True) if value}


@pytest.fixture
def recorder():
    return GroupRecorder(SPEC, 0, time_horizon=100)


def test_mates_share_a_game_and_a_group_and_pass_on_their_rewards(recorder):
    record(recorder, decisions=[(1, 7, 10, 9, 0), (2, 7, 20, 0, 0), (3, 0, 30, 0, 0), (4, 0, 40, 0, 0)])
    record(recorder, decisions=[(1, 7, 50, 0, 0)], game=1)
    record(recorder, endings=[(1, 7, 11, 1, 0), (2, 7, 21, 2, 0), (3, 0, 31, 4, 0), (4, 0, 41, 8, 0)])
    record(recorder, endings=[(1, 7, 51, 0, 0)], game=1, interrupted=True)
    steps = recorder.take()
    assert {own: mates for own, mates in seen(steps).items() if mates} == {10: [20], 20: [10], 11: [21], 21: [11]}
    assert by_obs(steps, steps.mates.reward) == {10: 2, 20: 1}
    assert by_obs(steps, steps.mates.over).keys() == {11, 21, 31, 41}


def test_one_who_falls_between_decisions_sees_what_came_of_it(recorder):
    record(recorder, decisions=[(1, 7, 10, 0, 0), (2, 7, 20, 0, 0), (3, 7, 30, 0, 0)])
    record(recorder, endings=[(1, 7, 11, 0, 0.25)])
    assert recorder.finished_steps == 0
    record(recorder, decisions=[(2, 7, 21, 2, 1), (3, 7, 31, 0, 1)])
    steps = recorder.take()
    assert seen(steps) == {10: [20, 30], 11: [21, 31]}
    assert steps.mates.fallen.tolist() == [False, True]
    assert not steps.mates.over.any()
    assert steps.group_reward[0] + steps.mates.reward[0] == 1 + 2
    assert Scorekeeper().add(steps, 0).ends_group.tolist() == [False]


@pytest.mark.parametrize("interrupted", [False, True])
def test_the_fallen_end_with_a_group_that_never_decides_again(recorder, interrupted):
    record(recorder, decisions=[(1, 7, 10, 0, 0), (2, 7, 20, 0, 0)])
    record(recorder, endings=[(1, 7, 11, 0, 0)])
    record(recorder, [(2, 7, 21, 0, -1)], [(1, 7, 12, 0, 0), (2, 7, 22, 0, 0)], interrupted=interrupted)
    steps = recorder.take()
    assert seen(steps) == {10: [20], 11: [21], 20: [10], 21: []}
    assert by_obs(steps, steps.group_reward + steps.mates.reward) == {10: -1, 20: -1}
    assert by_obs(steps, steps.mates.over).keys() == (set() if interrupted else {11, 21})


def test_a_lost_game_leaves_nobody_waiting(recorder):
    for game in range(2):
        record(recorder, decisions=[(1, 7, 10 + game, 0, 0), (2, 7, 20, 0, 0)], game=game)
        record(recorder, endings=[(1, 7, 30, 0, 0)], game=game)
    recorder.abandon(1)
    steps = recorder.take()
    assert steps.obs[0][steps.acted].tolist() == [[11]]


@pytest.mark.parametrize("seed", range(5))
def test_ragged_agents_that_come_and_go_see_each_mates_latest_decision(seed):
    rng, recorder = np.random.default_rng(seed), GroupRecorder(SPEC, 0, time_horizon=3)
    latest, expected, found, actions = {}, {}, {}, 0

    def collect():
        steps = recorder.take()
        acted = steps.take(np.flatnonzero(steps.acted))
        np.testing.assert_array_equal(acted.mates.unsquashed, -acted.mates.obs[0])
        found.update(seen(acted))

    for tick in range(1, 60):
        ending = [agent for agent in latest if rng.random() < 0.15]
        deciding = [agent for agent in range(min(tick, 16)) if rng.random() < 0.6]
        latest = {agent: obs for agent, obs in latest.items() if agent not in ending}
        latest |= {agent: 100 * tick + agent for agent in deciding}
        for agent in deciding:
            expected[latest[agent]] = sorted(obs for n, obs in latest.items() if n != agent and n % 2 == agent % 2)
        actions += len(deciding)
        record(recorder, [(n, 0, 0, 0, 0) for n in ending], [(n, 1 + n % 2, latest[n], 0, 0) for n in deciding])
        if tick % 7 == 0:
            collect()
    record(recorder, [(agent, 0, 0, 0, 0) for agent in latest])
    collect()
    assert len(found) == actions
    assert found == expected
    assert recorder.width in (6, 8)
