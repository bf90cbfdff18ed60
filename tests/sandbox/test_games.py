import numpy as np
import pytest

from tf_trainers.sandbox import GAMES, config_path
from tf_trainers.sandbox.behavior import Academy, Behavior
from tf_trainers.sandbox.options import read_options
from tf_trainers.settings import load_options


def at_random(game, who):
    scores = game.rng.random((len(who), sum(game.branches)))
    if (forbidden := game.forbidden(who)) is not None:
        scores[forbidden] = -1
    branches = np.split(scores, np.cumsum(game.branches), axis=1)[:-1]
    choices = np.array([branch.argmax(1) for branch in branches], int).reshape(-1, len(who)).T
    return game.rng.normal(size=(len(who), game.continuous)) / 3, choices


def expert(game, who):
    return game.expert(who)


def play(name, policy, ticks, **parameters):
    """Mean episode reward by behavior."""
    academy = Academy(read_options(["--game", name]))
    game = GAMES[name](np.random.default_rng(0))
    game.parameters.update(parameters)
    behavior = Behavior(game, academy, first_id=0)
    for _ in range(ticks):
        who = np.flatnonzero(behavior.playing)
        behavior.records(who)
        behavior.advance(who, *policy(game, who))
    assert academy.report.breaches == {}
    return {key: np.mean([total for _, total in log]) for key, log in academy.report.episodes.items()}


@pytest.mark.parametrize(
    ("name", "ticks", "random", "perfect"),
    [
        ("balance", 1000, 1.1, 100),
        ("limbs", 200, 25, 100),
        ("grid", 200, 0.3, 0.977),
        ("maze", 200, 0, 1),
        ("recall", 200, 0.5, 1),
        ("pick", 200, 0.33, 1),
        ("hybrid", 200, 0.3, 1),
        ("signal", 200, 0.5, 1),
        ("seek", 200, 0.33, 1),
        ("goal", 200, 0.33, 1),
        ("coop", 200, 0.33, 1),
        ("sacrifice", 200, 0.2, 1),
    ],
)
def test_scores_of_random_and_expert_play(name, ticks, random, perfect):
    assert list(play(name, expert, ticks).values()) == [pytest.approx(perfect, rel=0.01)]
    assert list(play(name, at_random, 200).values()) == [pytest.approx(random, rel=0.25, abs=0.15)]


def test_sacrifice_pays_a_fifth_when_nobody_leaves():
    def stay(game, who):
        return np.zeros((len(who), 0)), np.zeros((len(who), 1), int)

    assert play("sacrifice", stay, 20) == {"Sacrifice": pytest.approx(0.2)}


def test_maze_is_found_by_chance_only_from_nearby():
    assert play("maze", at_random, 640) == {"Maze": 0}
    assert play("maze", at_random, 640, distance=5)["Maze"] > 0.25


@pytest.mark.parametrize("skilled", ["Chaser", "Runner"])
def test_tag_is_zero_sum_and_favours_the_better_side(skilled):
    def one_sided(game, who):
        is_skilled = who[:, None] % 2 == game.team_names.index(skilled)
        return np.zeros((len(who), 0)), np.where(is_skilled, game.expert(who)[1], at_random(game, who)[1])

    scores = play("tag", one_sided, 200)
    assert scores["Chaser"] == -scores["Runner"]
    assert scores[skilled] > 0.7


def test_signal_is_an_exclusive_or_of_its_sensors():
    game, who = GAMES["signal"](np.random.default_rng(0), 64), np.arange(64)
    game.reset(who)
    instruction, scenes = game.observe(who)
    pictures = np.stack([game.draw(*scene) for scene in scenes]).astype(int)
    lit_right = pictures[:, :, 10:].sum((1, 2, 3)) > pictures[:, :, :10].sum((1, 2, 3))
    table = set(zip(lit_right, instruction[:, 1], game.expert(who)[1][:, 0], strict=True))
    assert table == {(0, 0, 0), (0, 1, 1), (1, 0, 1), (1, 1, 0)}


@pytest.mark.parametrize("name", GAMES)
def test_every_game_has_a_config_for_its_behaviors(name):
    game = GAMES[name]
    assert set(load_options(config_path(name)).behaviors) == set(game.team_names or [game.name])
