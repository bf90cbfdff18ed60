"""The loop of a run: receive, act, reply, record, learn."""

import time
from collections import defaultdict
from collections.abc import Callable

from tf_trainers.behaviors import Behaviors
from tf_trainers.experience.batch import Agents, Batch, Choice
from tf_trainers.games import Actions, Games, Report, Tick
from tf_trainers.specs import BehaviorId
from tf_trainers.stats import Timers


class TrainerController:
    def __init__(self, games: Games, behaviors: Behaviors, timers: Timers) -> None:
        self._games, self._behaviors, self._timers = games, behaviors, timers

    def start_learning(self, should_stop: Callable[[], bool]) -> None:
        while not should_stop() and not self._behaviors.finished:
            self.advance()

    def advance(self) -> None:
        """Answers every game that is ready. All else waits until the games have their replies and are busy again."""
        behaviors = self._behaviors
        started = time.perf_counter()
        ticks = self._games.receive()
        self._timers.add("game", time.perf_counter() - started)

        reports: dict[BehaviorId, list[tuple[int, Report]]] = defaultdict(list)
        for tick in ticks:
            behaviors.notice(tick)
            for team, report in tick.reports.items():
                reports[team].append((tick.game, report))

        started = time.perf_counter()
        turns = []
        for team in sorted(reports):
            batch = _pool(reports[team])
            turns.append((team, batch, behaviors.trainers[team.name].act(team.team, batch)))
        self._reply(ticks, reports, {team: choice for team, _, choice in turns if choice})
        for team, batch, choice in turns:
            behaviors.trainers[team.name].record(team.team, batch, choice)
        self._timers.add("acting", time.perf_counter() - started)

        behaviors.advance()

    def _reply(
        self, ticks: list[Tick], reports: dict[BehaviorId, list[tuple[int, Report]]], choices: dict[BehaviorId, Choice]
    ) -> None:
        replies: dict[int, dict[BehaviorId, Actions]] = {tick.game: {} for tick in ticks}
        for team, choice in choices.items():
            start = 0
            for game, report in reports[team]:
                if report.decisions:
                    rows = slice(start, start + len(report.decisions.agent_id))
                    replies[game][team] = Actions(choice.continuous[rows], choice.discrete[rows])
                    start = rows.stop
        for game, actions in replies.items():
            self._games.reply(game, actions)


def _pool(reports: list[tuple[int, Report]]) -> Batch:
    return Batch(
        endings=Agents.pool([(game, report.endings) for game, report in reports]),
        decisions=Agents.pool([(game, report.decisions) for game, report in reports]),
    )
