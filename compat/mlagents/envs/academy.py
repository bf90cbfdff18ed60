"""A game's brains and their rows of agents. Old games send rows as the brain API shows them; later ones are adapted."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mlagents.envs import extras
from mlagents.envs.brain import AllBrainInfo, BrainInfo, BrainParameters, CameraResolution
from mlagents_envs.exception import UnityActionException
from mlagents_envs.views import as_floats
from tf_trainers.games import Actions
from tf_trainers.settings import ConstantSettings, EngineSettings
from tf_trainers.specs import BehaviorId
from tf_trainers.unity.brains import Brain
from tf_trainers.unity.conversation import Step
from tf_trainers.unity.lockstep import Lockstep
from tf_trainers.unity.records import RecordReader
from tf_trainers.unity.single import SingleGame

_WATCHING = EngineSettings(width=1280, height=720, time_scale=1, target_frame_rate=60)
ByBrain = Mapping[str, Any]


def open_academy(game: SingleGame) -> Academy:
    academy = AdaptedAcademy(game) if game.era.has_terminal_records else NativeAcademy(game)
    if not game.era.brain_describes_cameras:  # Such a game describes a brain only with its first agents.
        academy.restart()
    return academy


class Academy(ABC):
    global_done = False

    def __init__(self, game: SingleGame) -> None:
        self._game = game
        self._brains: dict[str, Brain] = {}
        self._external: dict[str, BehaviorId] = {}
        self._agent_counts: dict[str, int] = {}
        self._train_mode: bool | None = None

    def names(self) -> Mapping[str, Brain]:
        """A name keeps its `?team=` only where it needs it."""
        conversation = self._game.conversation
        described = conversation.brains if self._game.era.brain_describes_cameras else conversation.behaviors
        if len(described) > len(self._brains):
            plain = [BehaviorId.parse(name).name for name in conversation.brains]
            for name in described:
                brain, team = conversation.brains[name], BehaviorId.parse(name)
                if brain not in self._brains.values():
                    shown = team.name if plain.count(team.name) == 1 else name
                    self._brains[shown] = brain
                    if brain.trainable:
                        self._external[shown] = team
        return self._brains

    def external(self) -> Mapping[str, BehaviorId]:
        self.names()
        return self._external

    def parameters(self, name: str) -> BrainParameters:
        brain, cameras, vector_size = self._brains[name], self._brains[name].cameras, self._brains[name].vector_size
        if behavior := self._game.conversation.behaviors.get(brain.name):
            shapes = [sensor.shape for sensor in behavior.reader.spec.sensors]
            cameras = tuple(shape for shape in shapes if len(shape) == 3)
            vector_size = vector_size or sum(math.prod(shape) for shape in shapes if len(shape) < 3)
        continuous, branches = brain.actions.continuous, brain.actions.branches
        parameters = BrainParameters(
            name,
            vector_size,
            max(brain.stack, 1),
            [CameraResolution(*camera) for camera in cameras],
            [continuous + len(branches)] if continuous or not branches else list(branches),
            brain.action_descriptions,
            bool(continuous or not branches),
        )
        if brain.vector_is_states:
            parameters.vector_observation_space_type = "discrete"
        return parameters

    def reset(self, config: Mapping[str, float], train_mode: bool) -> AllBrainInfo:
        if train_mode != self._train_mode:
            self._train_mode = train_mode
            self._game.set_engine(EngineSettings() if train_mode else _WATCHING)
        self._game.set_parameters({name: ConstantSettings(value=float(value)) for name, value in config.items()})
        return self._counted(self.restart())

    def step(self, vector_action: ByBrain, memory: ByBrain, text_action: ByBrain, value: ByBrain) -> AllBrainInfo:
        actions = {self._external[name]: self._actions(name, given) for name, given in vector_action.items()}
        return self._counted(self._advance(actions, {"memories": memory, "text": text_action, "value": value}))

    @abstractmethod
    def restart(self) -> AllBrainInfo: ...

    @abstractmethod
    def _advance(self, actions: Mapping[BehaviorId, Actions], others: Mapping[str, ByBrain]) -> AllBrainInfo: ...

    def _counted(self, infos: AllBrainInfo) -> AllBrainInfo:
        self._agent_counts = {name: len(info.agents) for name, info in infos.items()}
        return infos

    def _actions(self, name: str, given: Any) -> Actions:
        spec, agents = self._brains[name].actions, self._agent_counts.get(name, 0)
        width, values = spec.continuous + len(spec.branches), extras.flatten(given)
        if len(values) != agents * width:
            raise UnityActionException(
                f"Brain {name} needs {agents * width} action values ({width} for each of {agents} agents), "
                f"but got {len(values)}."
            )
        rows = values.reshape(agents, width)
        return Actions(rows[:, : spec.continuous], rows[:, spec.continuous :].astype(np.int32))


class NativeAcademy(Academy):
    """Up to API-13."""

    def __init__(self, game: SingleGame) -> None:
        super().__init__(game)
        self._broadcasters: dict[str, RecordReader] = {}

    def restart(self) -> AllBrainInfo:
        step = self._game.reset()
        while not (self.names() or self._game.era.brain_describes_cameras):
            step = self._game.step({})
        return self._infos(step)

    def _advance(self, actions: Mapping[BehaviorId, Actions], others: Mapping[str, ByBrain]) -> AllBrainInfo:
        additions = {
            (self._brains[name].name, field): extras.per_agent(field, name, given, self._agent_counts.get(name, 0))
            for field, by_brain in others.items()
            for name, given in by_brain.items()
        }
        reply = self._game.reply(actions)
        return self._infos(self._game.exchange(extras.add_to_reply(reply, additions) if additions else reply))

    def _infos(self, step: Step) -> AllBrainInfo:
        self.global_done = step.sent.global_done
        payloads = {entry.name: entry.records for entry in step.sent.behaviors}
        infos = {}
        for name, brain in self.names().items():
            if not (payload := payloads.get(brain.name)):
                infos[name] = self._nobody(name)
                continue
            records, done = step.batches.get(brain.name) or self._broadcaster(brain, payload).read(payload)
            obs = records.obs
            if brain.vector_is_states and brain.vector_size:  # The trainer has made them one-hot.
                obs = (*obs[:-1], obs[-1].reshape(len(done), -1, brain.vector_size).argmax(2))
            infos[name] = _info(records.agent_id, obs, records.reward, done, records.interrupted, records.allowed)
            if self._game.era.brain_describes_vector:
                extras.read_into(infos[name], payload)
        return infos

    def _nobody(self, name: str) -> BrainInfo:
        brain, none = self.parameters(name), np.zeros(0)
        vector = (brain.vector_observation_space_size * brain.num_stacked_vector_observations,)
        obs = [np.zeros((0, *shape)) for shape in (*brain.camera_resolutions, vector)]
        return _info(none, obs, none, none, none, np.zeros((0, self._brains[name].actions.choices)))

    def _broadcaster(self, brain: Brain, payload: bytes) -> RecordReader:
        """The reader of a brain that the game steers itself."""
        if brain.name not in self._broadcasters:
            self._broadcasters[brain.name] = RecordReader(brain, payload, self._game.era, finite_only=False)
        return self._broadcasters[brain.name]


class AdaptedAcademy(Academy):
    """From API-14 on. As in old games, `local_done` rides on the first observation of the next episode."""

    def __init__(self, game: SingleGame) -> None:
        super().__init__(game)
        self._lockstep = Lockstep(game)

    def restart(self) -> AllBrainInfo:
        self._lockstep.reset()
        return self._infos()

    def _advance(self, actions: Mapping[BehaviorId, Actions], others: Mapping[str, ByBrain]) -> AllBrainInfo:
        self._lockstep.step(actions)
        return self._infos()

    def _infos(self) -> AllBrainInfo:
        return {
            name: _info(rows.agent_id, rows.obs, rows.reward, rows.ended, rows.interrupted, rows.allowed)
            for name, team in self.external().items()
            if (rows := self._lockstep.teams.get(team))
        }


def _info(
    agents: np.ndarray,
    obs: Sequence[np.ndarray],
    reward: np.ndarray,
    done: np.ndarray,
    interrupted: np.ndarray,
    allowed: np.ndarray,
) -> BrainInfo:
    count = len(agents)
    vectors = [sensor.reshape(count, math.prod(sensor.shape[1:])) for sensor in obs if sensor.ndim < 4]
    return BrainInfo(
        [as_floats(sensor, np.float64) for sensor in obs if sensor.ndim == 4],
        np.concatenate(vectors, axis=1, dtype=np.float64) if vectors else np.zeros((count, 0)),
        text_observations=[""] * count,
        memory=np.zeros((0, 0)),
        reward=reward.tolist(),
        agents=agents.tolist(),
        local_done=done.tolist(),
        vector_action=np.zeros((count, 0)),
        text_action=[""] * count,
        max_reached=interrupted.tolist(),
        action_mask=allowed.astype(np.float64),
        custom_observations=[None] * count,
    )
