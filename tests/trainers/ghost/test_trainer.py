"""Self-play around a trainer whose action is the step of its last update, so each action says who played it."""

from collections import defaultdict
from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pytest

from tf_trainers.errors import DivergenceError
from tf_trainers.experience.batch import Agents, Batch
from tf_trainers.games import Records
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.saving.model_saver import TFModelSaver
from tf_trainers.settings import NetworkSettings, SelfPlaySettings, TrainerSettings
from tf_trainers.specs import ActionSpec, BehaviorId, BehaviorSpec, SensorSpec
from tf_trainers.stats import StatsReporter
from tf_trainers.trainers.factory import TrainerFactory
from tf_trainers.trainers.rl_trainer import RLTrainer
from tf_trainers.trainers.trainer import TrainerContext

SPEC = BehaviorSpec((SensorSpec((1,)),), ActionSpec(1))
RED, BLUE, GREEN = (BehaviorId("Player", team) for team in range(3))
CHASER, RUNNER = BehaviorId("Chaser", 0), BehaviorId("Runner", 1)


class UnexportingSaver(TFModelSaver):
    def export(self, output_filepath, behavior_name):
        pass


class Stamping(RLTrainer):
    most_lag, waiting, diverges_at = 1, 0, None

    def create_model_saver(self, trainer_settings, model_path, load):
        return UnexportingSaver(trainer_settings, model_path, load)

    def create_optimizer(self):
        return SimpleNamespace(finish_update=dict, bc_module=None)

    def steps_until_update(self):
        return 1 - self.waiting

    def add_experience(self, steps, step):
        self.waiting = 1

    def update_policy(self, step):
        self.waiting = 0
        self.policy.session.write({"policy/mu/bias": [np.nan if step == self.diverges_at else step]})
        return {}


class Table:
    """Plays the part of the run's loop. Each team is one agent, whose every step is an episode that team 0 wins."""

    def __init__(self, folder, context=None, settings=None, **self_play):
        self.folder, self.context, self.settings = folder, context or {}, settings or {}
        self.self_play = SelfPlaySettings(
            **{"save_steps": 10, "swap_steps": 5, "team_change": 1000, "play_against_latest_model_ratio": 0} | self_play
        )
        self.factory = TrainerFactory({"ppo": Stamping})
        self.controller = self.factory.ghost_controller
        self.trainers, self.actions, self.learning = {}, defaultdict(list), []
        self.resets, self.fresh = 0, True

    def __getitem__(self, team):
        if team.name not in self.trainers:
            network = NetworkSettings(num_layers=0, deterministic=True)
            settings = TrainerSettings(network_settings=network, **{"self_play": self.self_play} | self.settings)
            context = TrainerContext(self.folder / team.name, StatsReporter(team.name), **self.context)
            self.trainers[team.name] = self.factory.generate(team.name, SPEC, settings, context)
        return self.trainers[team.name]

    def play(self, ticks, teams=(RED, BLUE), interrupted=False):
        trainers = [self[team] for team in teams]
        for _ in range(ticks):
            for team, trainer in zip(teams, trainers, strict=True):
                ending = None if self.fresh else agent(team, -1 if team.team else 1, interrupted)
                batch = Batch(ending, agent(team, 0, False))
                choice = trainer.act(team.team, batch)
                trainer.record(team.team, batch, choice)
                self.actions[team].append(round(choice.unsquashed.item()))
            self.learning.append(self.controller.learning_team)
            for trainer in self.trainers.values():
                trainer.advance()
            self.fresh = self.controller.advance()
            self.resets += self.fresh
            for trainer in self.trainers.values() if self.fresh else ():
                trainer.forget(0)
        return self

    def save(self):
        for trainer in self.trainers.values():
            trainer.save_model()

    @property
    def turns(self):
        """The learning team and the length in ticks of each turn."""
        return [(team, len(list(ticks))) for team, ticks in groupby(self.learning)]


def agent(team, reward, interrupted):
    zero = np.zeros(1, np.float32)
    reward, allowed = zero + reward, np.zeros((1, 0), bool)
    records = Records(np.array([team.team]), (zero[:, None],), reward, allowed, np.array([interrupted]), zero, zero)
    return Agents.pool([(0, records)])


@pytest.fixture
def table(tmp_path, uncompiled):
    tables = []

    def table(run="run", **options):
        tables.append(Table(tmp_path / run, **options))
        return tables[-1]

    yield table
    for each in tables:
        for trainer in each.trainers.values():
            trainer.close()


def pool_of(trainer):
    return [(each.step, each.rating.elo, each.weights["policy/mu/bias"].item()) for each in trainer.pool.snapshots]


def test_opponents_come_from_the_window_and_are_copied_only_at_a_swap(table, monkeypatch):
    game = table(window=3).play(1)
    copies, load_weights = [], TFPolicy.load_weights
    monkeypatch.setattr(TFPolicy, "load_weights", lambda *arguments: copies.append(load_weights(*arguments)))
    game.play(199)
    assert game[RED].step == 199  # The learning team's steps only.
    assert game.actions[RED] == [0, *range(199)]
    assert [(step, bias) for step, _, bias in pool_of(game[RED])] == [(170, 170), (180, 180), (190, 190)]
    stints = np.reshape(game.actions[BLUE], (40, 5))
    assert (stints == stints[:, :1]).all()
    ages = (np.arange(1, 40) * 5 - 1) // 10 * 10 - stints[1:, 0]
    assert set(ages) == {0, 10, 20}
    assert len(copies) == 40


@pytest.mark.parametrize("threaded", [False, True])
def test_the_latest_model_is_that_of_the_last_swap(table, threaded):
    game = table(settings={"threaded": threaded}, play_against_latest_model_ratio=1).play(20)
    lag = np.repeat([0, 4, 9, 14], 5) - game.actions[BLUE]
    assert set(lag) <= {0, threaded}
    assert game[RED].elo == 1200


def test_the_ratio_is_the_share_of_swaps_to_the_latest_model_and_the_seed_picks_them(table):
    options = {"save_steps": 1000, "swap_steps": 1, "play_against_latest_model_ratio": 0.25}
    first, again, other = (table(context={"seed": seed}, **options).play(300).actions[BLUE] for seed in (1, 1, 2))
    assert np.count_nonzero(first) / 300 == pytest.approx(0.25, abs=0.07)
    assert first == again != other


def test_only_episodes_that_really_ended_are_rated(table):
    game = table(initial_elo=1000).play(5, interrupted=True)
    assert game[RED].elo == 1000
    game.play(1)
    assert game[RED].status()["elo"] == 1000.5
    assert pool_of(game[RED]) == [(0, 999.5, 0)]


def test_three_teams_take_turns_and_each_change_restarts_the_games(table):
    game = table(team_change=20).play(84, (RED, BLUE, GREEN))
    assert game.turns == [(0, 21), (1, 21), (2, 21), (0, 21)]
    assert game.resets == 4
    assert game.actions[BLUE][22:42] == list(range(20, 40))  # One policy learns through all the turns.
    assert len(game[RED].opponent_ratings()) == 0  # They are drawn anew for the next turn.
    assert len(game.play(1, (RED, BLUE, GREEN))[RED].opponent_ratings()) == 2


def test_two_behaviors_trade_points_and_the_run_waits_for_neither(table):
    game = table(settings={"max_steps": 30}, team_change=20, play_against_latest_model_ratio=1)
    game[RUNNER].settings.max_steps = 70
    game.play(10, (CHASER, RUNNER))
    assert (game[CHASER].step, game[RUNNER].step) == (9, 0)
    assert game[CHASER].elo - 1200 == pytest.approx(1200 - game[RUNNER].elo) == pytest.approx(4.5, abs=0.1)
    game.play(94, (CHASER, RUNNER))
    assert game.turns == [(0, 21), (1, 21), (0, 11), (1, 51)]
    assert (game[CHASER].step, game[RUNNER].step) == (30, 70)


def test_behaviors_on_one_team_share_its_turn(table):
    teams = [BehaviorId(name, team) for name in ("Goalie", "Striker") for team in range(2)]
    assert table(team_change=20).play(63, teams).turns == [(0, 21), (1, 21), (0, 21)]


def test_a_learning_team_that_has_left_loses_its_turn(table):
    game = table(team_change=20).play(5, (CHASER, RUNNER)).play(60, (RUNNER,))
    assert game.turns[:2] == [(0, 24), (1, 21)]
    assert game[RUNNER].step == 20


def test_a_lone_team_is_warned_of_and_never_restarted(table, caplog):
    game = table(team_change=10).play(40, (RED,))
    assert (game.resets, game[RED].step, game[RED].elo) == (0, 39, 1200)
    assert caplog.text.count("no other team has appeared") == 1


def test_without_self_play_all_teams_train_one_policy(table):
    game = table(settings={"self_play": None}).play(11)
    assert game[RED].step == 20
    assert game.actions[RED] == game.actions[BLUE]


def test_a_resume_goes_on_in_the_middle_of_a_turn(table):
    first = table(team_change=20).play(34)
    first.save()
    second = table(team_change=20, context={"resuming": True, "status": {"elo": 5}})
    assert second[RED].elo == first[RED].elo != 1200
    assert pool_of(second[RED]) == pool_of(first[RED])
    assert len(pool_of(second[RED])) == 4
    second.play(12)
    assert second.turns == [(1, 9), (0, 3)]  # 12 of the turn's 20 steps were done.
    assert second.actions[BLUE][0] == 32


def test_after_a_crash_the_latest_checkpoint_says_whose_turn_it_is(table):
    first = table(team_change=20).play(5, (CHASER, RUNNER))
    first[CHASER].save_model()
    first.play(22, (CHASER, RUNNER))[RUNNER].save_model()
    second = table(team_change=20, context={"resuming": True}).play(20, (CHASER, RUNNER))
    assert second.turns == [(1, 16), (0, 4)]


def test_a_run_with_only_a_rating_in_its_status_keeps_that(table):
    table(settings={"self_play": None}).play(5).save()
    assert table(context={"resuming": True, "status": {"elo": 1534.5}})[RED].elo == 1534.5


def test_first_weights_and_inference_reach_every_team(table):
    source = table().play(26)
    source.save()
    fresh = table("new", settings={"init_path": str(source.folder / "Player")}).play(1, (RED, BLUE, GREEN))
    assert list(fresh.actions.values()) == [[25]] * 3
    assert pool_of(fresh[RED]) == [(0, 1200, 25)]

    watched = table(team_change=5, context={"resuming": True, "training": False}).play(20)
    assert list(watched.actions.values()) == [[25] * 20] * 2
    assert (watched[RED].elo, watched.resets) == (source[RED].elo, 0)


def test_diverged_weights_do_not_stay_in_the_pool(table):
    first = table(window=1)
    first[RED].trainer.diverges_at = 10
    with pytest.raises(DivergenceError, match="Player diverged"):
        first.play(20)
    first.save()
    second = table(window=1, context={"resuming": True}).play(20)
    assert set(second.actions[BLUE]) <= {9, 20}
