"""From the ticks of several games to one batch for each team, and from the choices back to each game."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from tf_trainers.experience.batch import Agents, Batch, Choice
from tf_trainers.games import Actions, Games, Report, Tick
from tf_trainers.specs import BehaviorId


class PooledTicks:
    def __init__(self, ticks: Sequence[Tick]) -> None:
        self._ticks = ticks
        self._reports: dict[BehaviorId, list[tuple[int, Report]]] = defaultdict(list)
        for tick in ticks:
            for team, report in tick.reports.items():
                self._reports[team].append((tick.game, report))

    def batches(self) -> Iterator[tuple[BehaviorId, Batch]]:
        for team in sorted(self._reports):
            reports = self._reports[team]
            endings = Agents.pool([(game, report.endings) for game, report in reports])
            yield team, Batch(endings, Agents.pool([(game, report.decisions) for game, report in reports]))

    def reply(self, games: Games, choices: Mapping[BehaviorId, Choice]) -> None:
        """Answers every tick, also one that asked for no action."""
        replies: dict[int, dict[BehaviorId, Actions]] = {tick.game: {} for tick in self._ticks}
        for team, choice in choices.items():
            start = 0
            for game, report in self._reports[team]:
                if report.decisions:
                    rows = slice(start, start + len(report.decisions.agent_id))
                    replies[game][team] = Actions(choice.continuous[rows], choice.discrete[rows])
                    start = rows.stop
        for game, actions in replies.items():
            games.reply(game, actions)
