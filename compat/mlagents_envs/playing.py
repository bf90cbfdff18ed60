"""The state behind `UnityEnvironment`: each behavior's last steps, and the actions set since."""

from typing import Any

import numpy as np

from mlagents_envs.base_env import ActionTuple, BatchedStepResult, BehaviorSpec, DecisionSteps, TerminalSteps
from mlagents_envs.exception import UnityActionException
from mlagents_envs.launching import GAME_ERRORS, unity_error
from mlagents_envs.side_channel.routing import Router
from mlagents_envs.side_channel.side_channel_manager import SideChannelManager
from mlagents_envs.views import StepsView
from tf_trainers.games import Actions, Report
from tf_trainers.specs import BehaviorId
from tf_trainers.unity.conversation import Step
from tf_trainers.unity.records import SentRecords
from tf_trainers.unity.single import SingleGame


class Team:
    """One team of one behavior. Steps are converted only when the script asks for them."""

    def __init__(self, name: str, view: StepsView) -> None:
        self.name, self.view = name, view
        self.actions: ActionTuple | None = None
        self.take(None, None)

    def take(self, report: Report | None, batch: SentRecords | None) -> None:
        self._decisions, self._endings = (report.decisions, report.endings) if report else (None, None)
        self._batch, self.actions = batch, None
        self._steps: tuple[DecisionSteps, TerminalSteps] | None = None
        self._batched: BatchedStepResult | None = None

    def steps(self) -> tuple[DecisionSteps, TerminalSteps]:
        if self._steps is None:
            self._steps = self.view.decisions(self._decisions), self.view.endings(self._endings)
        return self._steps

    def batched(self) -> BatchedStepResult:
        if self._batched is None:
            self._batched = self.view.batched(self._batch)
        return self._batched

    def set_actions(self, action: Any) -> None:
        deciding = self._decisions.agent_id if self._decisions else ()
        fit = self.view.spec.action_spec._validate_action
        if self._batched is None or (self._steps and _row_count(action) == len(deciding)):
            self.actions = fit(action, len(deciding), self.name)
            return
        # The agent-group API gives finished agents a row too.
        given, row_of = fit(action, len(self._batched), self.name), self._batched.agent_id_to_index
        rows = [row_of[agent] for agent in deciding]
        self.actions = ActionTuple(given.continuous[rows], given.discrete[rows])

    def set_action(self, agent_id: int, action: Any) -> None:
        spec = self.view.spec.action_spec
        given = spec._validate_action(action, 1, self.name)
        row_of = self.steps()[0].agent_id_to_index
        if agent_id not in row_of:
            if self._batched and agent_id in self._batched:
                return
            raise IndexError(f"Agent {agent_id} of behavior {self.name} did not ask for a decision in this step.")
        self.actions = self.actions or spec.empty_action(len(row_of))
        self.actions.continuous[row_of[agent_id]] = given.continuous[0]
        self.actions.discrete[row_of[agent_id]] = given.discrete[0]


def _row_count(action: Any) -> int:
    return len(np.atleast_2d(action.continuous if isinstance(action, ActionTuple) else action))


class Play:
    def __init__(self, game: SingleGame, channels: SideChannelManager, image_layout: str | None) -> None:
        self.game, self._channels, self._image_layout = game, channels, image_layout
        self.specs: dict[str, BehaviorSpec] = {}
        self._router = Router(game)
        self._teams: dict[BehaviorId, tuple[str, Team]] = {}  # Each with its name on the wire.
        self._named: dict[str, Team] = {}
        self._started = False
        channels.deliver(game.greeting.frames)

    def team(self, name: str) -> Team:
        """Team 0 also goes by its bare name, as it did in old games."""
        team = self._named.get(name) or self._named.get(f"{name}?team=0")
        if team is None:
            known = ", ".join(self.specs) or "none before the first reset()"
            raise UnityActionException(f"The game has no behavior {name!r}. It has {known}.")
        return team

    def advance(self, reset: bool) -> None:
        try:
            if frames := self._channels.collect():
                self._router.send(frames)
            step = self.game.reset() if reset or not self._started else self.game.step(self._actions())
        except GAME_ERRORS as error:
            raise unity_error(error) from None
        self._started = True
        self._take(step)

    def _actions(self) -> dict[BehaviorId, Actions]:
        return {
            key: Actions(team.actions.continuous, team.actions.discrete)
            for key, (_, team) in self._teams.items()
            if team.actions
        }

    def _take(self, step: Step) -> None:
        behaviors = self.game.conversation.behaviors
        if len(behaviors) > len(self._teams):
            for wire_name, behavior in behaviors.items():
                if behavior.id not in self._teams:
                    team = Team(str(behavior.id), StepsView.of_game(behavior.reader, self.game.era, self._image_layout))
                    self._teams[behavior.id] = wire_name, team
                    self._named[team.name], self.specs[team.name] = team, team.view.spec
        for key, (wire_name, team) in self._teams.items():
            team.take(step.reports.get(key), step.batches.get(wire_name))
        self._channels.deliver(step.frames)
