from types import SimpleNamespace

import numpy as np

from tf_trainers.controller import TrainerController
from tf_trainers.experience.batch import Choice
from tf_trainers.games import Records, Report, Tick
from tf_trainers.specs import BehaviorId
from tf_trainers.stats import Timers

TEAM = BehaviorId("Bot")


def tick(game, *obs):
    nothing = np.zeros(len(obs))
    records = Records(np.arange(len(obs)), (np.array(obs),), *[nothing] * 5)
    return Tick(game, None, {TEAM: Report(None, None, records if obs else None)})


def test_one_call_acts_for_all_games_and_they_get_their_replies_before_anything_else_is_done():
    events = []

    def act(team, batch):
        events.append(("act", len(set(batch.decisions.keys))))
        (obs,) = batch.decisions.records.obs
        return Choice(-obs, obs, obs, obs, obs)

    games = SimpleNamespace(
        receive=lambda: [tick(2, 1, 2), tick(1), tick(0, 3)],
        reply=lambda game, actions: events.append((game, [each.continuous.tolist() for each in actions.values()])),
    )
    trainer = SimpleNamespace(act=act, record=lambda *arguments: events.append("record"))
    behaviors = SimpleNamespace(
        trainers={"Bot": trainer}, notice=lambda _: None, advance=lambda: events.append("learn")
    )
    TrainerController(games, behaviors, Timers()).advance()
    assert events == [("act", 3), (2, [[-1, -2]]), (1, []), (0, [[-3]]), "record", "learn"]
