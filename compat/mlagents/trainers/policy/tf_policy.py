"""A policy of the original's shape. Its graph is built on first use, by when a saver may have chosen its networks."""

from collections.abc import Callable, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any, ClassVar

import attrs
import numpy as np

from mlagents.tf_utils import globals as process
from mlagents.trainers.action_info import ActionInfo
from mlagents.trainers.adapter import with_hooks
from mlagents.trainers.behavior_id_utils import get_global_agent_id
from mlagents.trainers.buffer import AgentBuffer
from mlagents.trainers.conversion import as_stored, channels_first, to_records, to_spec, to_steps
from mlagents.trainers.policy import Policy, UnityPolicyException
from mlagents_envs.base_env import BehaviorSpec, DecisionSteps
from tf_trainers import specs
from tf_trainers.demos import Demonstrations
from tf_trainers.experience.steps import Steps
from tf_trainers.graph.devices import Placement
from tf_trainers.graph.rowwise import RowwiseFunction
from tf_trainers.graph.tensorflow import Tensor, tf
from tf_trainers.policy import tf_policy as core_policy
from tf_trainers.policy.architecture import Architecture, Squash
from tf_trainers.settings import TrainerSettings
from tf_trainers.trainers.factory import TRAINERS


class TFPolicy(Policy):
    NEVER_CALLED = (
        *("evaluate", "get_action", "update_normalization", "increment_step", "create_tf_graph", "fill_eval_dict"),
        *("_create_encoder", "_create_cc_actor", "_create_dc_actor", "_execute_model"),
    )
    # Called after loading. A script that trains in several processes puts its own function here.
    broadcast_global_variables: ClassVar[Callable[[int], None]] = staticmethod(lambda root_rank: None)

    def __init__(
        self,
        seed: int,
        behavior_spec: BehaviorSpec,
        trainer_settings: TrainerSettings,
        tanh_squash: Any = False,
        reparameterize: Any = False,
        condition_sigma_on_obs: bool | None = None,
        create_tf_graph: bool = True,
    ) -> None:
        """What is left out of the three switches follows `trainer_type`."""
        # Up to 0.19 the switches' places held a model's path, and then whether to load it.
        has_path = isinstance(tanh_squash, str)
        loads_itself = isinstance(reparameterize, str) or (has_path and reparameterize)
        if loads_itself or not isinstance(behavior_spec, BehaviorSpec):
            raise UnityPolicyException(
                "These are the arguments of a policy that loaded itself, as up to 0.19. "
                "Use TFPolicy(seed, behavior_spec, trainer_settings), and load it with a TFModelSaver."
            )
        self.seed, self.behavior_spec, self.trainer_settings = seed, behavior_spec, trainer_settings
        self.network_settings, self.rank = trainer_settings.network_settings, process.get_rank()
        self.spec, self.channels_first = to_spec(behavior_spec), channels_first(behavior_spec)
        self.counter: Any = SimpleNamespace(step=0)  # Its trainer, once it has one.
        self.memory_dict: dict[Any, np.ndarray] = {}
        self._switches: dict[str, Any] = {"squash": Squash.TANH} if tanh_squash and not has_path else {}
        if condition_sigma_on_obs is not None:
            self._switches["std_from_layer"] = condition_sigma_on_obs
        self._core: Any = None

    # The graph.

    def configured_architecture(self) -> Architecture:
        """The networks that a trainer with these settings would choose."""
        settings = self.trainer_settings
        return TRAINERS[settings.trainer_type].create_architecture(settings, self.spec)

    def build(
        self, architecture: Architecture, device: Placement | None = None, demonstrations: Demonstrations | None = None
    ) -> core_policy.TFPolicy:
        if not architecture.imported:
            architecture = attrs.evolve(architecture, **self._switches)
        if not self._core:
            self.spec, deterministic = architecture.spec, self.network_settings.deterministic
            kept_open = with_hooks(core_policy.TFPolicy, close=lambda: None)  # A script may go on using it after a run.
            self._core = kept_open(architecture, self.seed, deterministic, device, demonstrations)
            self._core.session.graph.mlagents_policy = self  # For the functions that are given only a graph.
        elif self._core.architecture != architecture:
            raise UnityPolicyException(
                "The policy's graph was built before the checkpoint or the game could decide its networks. "
                "Use it only after add_policy or initialize_or_load."
            )
        return self._core

    @property
    def core(self) -> core_policy.TFPolicy:
        return self._core or self.build(self.configured_architecture())

    @property
    def graph(self) -> Any:
        return self.core.session.graph

    @property
    def sess(self) -> Any:
        return self.core.session.tf_session

    @property
    def m_size(self) -> int:
        return self.core.memory_size

    @property
    def use_recurrent(self) -> bool:
        return self.m_size > 0

    @property
    def use_continuous_act(self) -> bool:
        return self.spec.actions.continuous > 0

    @property
    def sequence_length(self) -> int:
        return self.core.sequence_length(self.network_settings)

    def create_tf_graph(self) -> None:
        """Variables get their first values as they are made, so this is all of `initialize` too."""
        with self.core.session.building():
            pass

    initialize = init_load_weights = create_tf_graph

    def get_trainable_variables(self) -> list[Any]:
        return list(self.core.actor.variables)

    def get_weights(self) -> list[np.ndarray]:
        return list(self.core.get_weights().values())

    def load_weights(self, values: Sequence[np.ndarray]) -> None:
        self.core.load_weights(dict(zip(self.core.weight_names, values, strict=True)))

    # Steps and statistics.

    def get_current_step(self) -> int:
        return self.counter.step

    def set_step(self, step: int) -> int:
        self.counter.step = step
        return step

    def increment_step(self, n_steps: int) -> int:
        return self.set_step(self.counter.step + n_steps)

    def update_normalization(self, vector_obs: np.ndarray) -> None:
        """vector_obs: [N, all the vector sensors, joined]."""
        if normalizer := self.core.networks.normalizer:
            sizes = [sensor.shape[0] * (sensor.kind is specs.SensorKind.VECTOR) for sensor in self.spec.sensors]
            normalizer.update(np.split(np.array(vector_obs), np.cumsum(sizes), axis=1), np.arange(len(vector_obs)))

    def to_steps(self, buffer: AgentBuffer) -> tuple[Steps, np.ndarray]:
        return to_steps(buffer, self.core.spec, self.m_size, self.channels_first)

    # Acting.

    def get_action(self, decision_requests: DecisionSteps, worker_id: int = 0) -> ActionInfo:
        if not len(decision_requests):
            return ActionInfo.empty()
        agents = [get_global_agent_id(worker_id, int(agent)) for agent in decision_requests.agent_id]
        outputs = self.evaluate(decision_requests, agents)
        self.save_memories(agents, outputs.get("memory_out"))
        return ActionInfo(outputs["action"], None, outputs, decision_requests.agent_id)

    def evaluate(self, decision_requests: DecisionSteps, global_agent_ids: Sequence[Any]) -> dict[str, np.ndarray]:
        """In hybrid `action` and `log_probs`, the continuous part comes first."""
        if not (records := to_records(decision_requests, self.behavior_spec)):
            raise UnityPolicyException("There are no agents to evaluate. Skip the steps in which none decides.")
        memory, size = self.retrieve_memories(global_agent_ids), self.spec.actions.continuous
        obs = tuple(as_stored(each, sensor.dtype) for each, sensor in zip(records.obs, self.spec.sensors, strict=True))
        choice, memory_out = self.core.choose(obs, records.allowed, memory)
        entropy, *choices = self._describe(records.allowed, memory, *obs)
        outputs = {
            "action": np.hstack([choice.continuous, choice.discrete], dtype=np.float32) if size else choice.discrete,
            "log_probs": np.hstack([choice.log_prob[:, :size], *choices]),
            "entropy": entropy,
        }
        if size:
            outputs["pre_action"] = choice.unsquashed
        return outputs | ({"memory_out": memory_out} if self.m_size else {})

    @cached_property
    def _describe(self) -> RowwiseFunction:
        def describe(allowed: Tensor, memory: Tensor, *obs: Tensor) -> list[Tensor]:
            distribution, _ = self.core.actor(obs, allowed, memory)
            return [distribution.entropy(), *map(tf.nn.log_softmax, distribution.logits)]

        return RowwiseFunction(self.core.session, describe, self.core.compiled)

    def retrieve_memories(self, agent_ids: Sequence[Any]) -> np.ndarray:
        blank = np.zeros(self.m_size)
        return np.array([self.memory_dict.get(agent, blank) for agent in agent_ids], np.float32)

    def save_memories(self, agent_ids: Sequence[Any], memory_matrix: np.ndarray | None) -> None:
        if memory_matrix is not None:
            self.memory_dict.update(zip(agent_ids, memory_matrix, strict=True))

    def remove_memories(self, agent_ids: Sequence[Any]) -> None:
        for agent in agent_ids:
            self.memory_dict.pop(agent, None)
