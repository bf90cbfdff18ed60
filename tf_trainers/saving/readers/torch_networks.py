"""Works out from the modules of a `.pt` file which releases wrote it, and for what networks."""

from collections.abc import Iterable
from pathlib import Path

import attrs
import numpy as np

from tf_trainers.graph.body import BodyPlan
from tf_trainers.policy.architecture import Architecture, Squash
from tf_trainers.saving.checkpoint import Checkpoint, Releases
from tf_trainers.saving.readers.torch_layout import Tensors, TorchNetwork
from tf_trainers.saving.readers.torch_names import Converter
from tf_trainers.saving.readers.torch_sensors import Sensors, find_sensors
from tf_trainers.saving.readers.torch_signals import SIGNAL_MODULES, SignalReader
from tf_trainers.specs import ActionSpec, BehaviorSpec

Modules = dict[str, Tensors]

_POLICY, _CRITIC, _TARGET = "Policy", "Optimizer:critic", "Optimizer:target_network"
_VALUE, _Q = "Optimizer:value_network", "Optimizer:q_network"
_STEP = "global_step"
MODULES = (_POLICY, _CRITIC, _TARGET, _VALUE, _Q, _STEP, *SIGNAL_MODULES)  # The others hold Adam's averages.


def interpret(source: Path, modules: Modules, game: BehaviorSpec | None, models: Iterable[Path]) -> Checkpoint:
    """`game` or one of the ONNX `models` supplies the sensors. Raises LookupError or ValueError if foreign."""
    actor = TorchNetwork(modules[_POLICY])
    actions = ActionSpec(
        continuous=len(actor.tensors.get("heads.mu.bias", ())),
        branches=tuple(len(actor[f"{branch}.bias"]) for branch in actor.numbered(r"heads\.branches").values()),
    )
    if not (actions.continuous or actions.branches):
        raise LookupError("it has no action head")
    if (step := int(modules[_STEP]["_GlobalSteps__global_step"].item())) < 0:
        raise ValueError(f"its step is {step}")

    sensors = find_sensors(source, actor, game, models)
    plan, converter = actor.plan(), Converter(actor, sensors)
    variables = converter.body(plan, "policy", "lstm_policy") | converter.action_heads("policy")
    if plan.normalize:
        variables |= converter.statistics()
    trainer = _trainer(modules)
    critic, critic_variables = _CRITICS[trainer](modules, actor, sensors)
    releases = _releases(modules)
    # After 0.22, PPO and POCA stored a continuous action as it was drawn, before its division by 3.
    signals = SignalReader(sensors, actions, action_scale=1 if trainer == "sac" or releases.last == (0, 22) else 3)
    signals.read(modules)
    architecture = Architecture(
        BehaviorSpec(sensors.specs, actions),
        plan,
        critic,
        squash=Squash.TANH if trainer == "sac" else Squash.CLIP,
        std_from_layer=trainer == "sac",
        branch_bias=True,
        clips_log_std=trainer == "sac",
        q_shares_encoders=False,
        imported=True,
        signals=signals.plans,
    )
    return Checkpoint(
        source,
        architecture,
        step,
        variables | critic_variables | signals.variables,
        trainer=trainer,
        releases=releases,
        split_is_known=sensors.split_is_known,
    )


def _trainer(modules: Modules) -> str:
    if _TARGET in modules:
        return "sac"
    return "poca" if any(".self_attn." in key for key in modules.get(_CRITIC, ())) else "ppo"


def _releases(modules: Modules) -> Releases:
    if any(key.startswith("distribution.") for key in modules[_POLICY]):
        return Releases((0, 22), (0, 22))
    if not any(key.startswith("network_body.linear_encoder.") for key in modules[_POLICY]):
        return Releases((0, 26), (1, 1))
    return Releases((0, 25), (0, 25)) if _CRITIC in modules or _Q in modules else Releases((0, 23), (0, 24))


def _critic_plan(critic: TorchNetwork, actor: TorchNetwork, has_trunk: bool = False) -> BodyPlan:
    plan = critic.plan(has_trunk)
    # From 0.25 to 0.27 a critic's normalizer kept its first values, and the critic learnt to live with that.
    if plan.normalize and critic.normalized_steps == 1 < actor.normalized_steps:
        return attrs.evolve(plan, normalize=False, clip_vector=True)
    return plan


def _value_network(modules: Modules, name: str) -> TorchNetwork:
    """Up to 0.24 it was a part of the policy."""
    inside = TorchNetwork(modules[_POLICY], "critic.")
    return inside if inside.tensors else TorchNetwork(modules[name])


def _ppo_critic(modules: Modules, actor: TorchNetwork, sensors: Sensors) -> tuple[BodyPlan | None, Tensors]:
    if shared := Converter(actor, sensors).value_heads("critic"):
        return None, shared
    network = _value_network(modules, _CRITIC)
    plan, converter = _critic_plan(network, actor), Converter(network, sensors)
    return plan, converter.body(plan, "critic", "critic/lstm") | converter.value_heads("critic")


def _sac_critics(modules: Modules, actor: TorchNetwork, sensors: Sensors) -> tuple[BodyPlan | None, Tensors]:
    qs = modules[_Q if _Q in modules else _VALUE]
    networks = [
        (_value_network(modules, _VALUE), "critic/value", "value", "encoder"),
        (TorchNetwork(modules[_TARGET]), "target_network/critic/value", "value", "encoder"),
        *((TorchNetwork(qs, f"{q}_network."), f"critic/q/{q}_encoding", q, f"{q}_encoder") for q in ("q1", "q2")),
    ]
    # All have the actor's shape, and copied its statistics before each update.
    plan = actor.plan(has_trunk=True)
    variables: Tensors = {}
    for network, scope, name, trunk in networks:
        converter = Converter(network, sensors)
        variables |= converter.body(plan, scope, f"{scope}/lstm_{name}", trunk) | converter.value_heads(scope, name)
    return plan, variables


def _poca_critic(modules: Modules, actor: TorchNetwork, sensors: Sensors) -> tuple[BodyPlan | None, Tensors]:
    network = TorchNetwork(modules[_CRITIC])
    converter = Converter(network, sensors)
    variables = converter.encoders("critic") | converter.attention("self_attn", "critic/group")
    for entity in "obs", "obs_action":
        key = f"{entity}_encoder.self_ent_encoder.seq_layers.0"
        variables |= converter.dense(key, f"critic/group/{entity}", reads_join=True)
    variables |= converter.trunk("critic/encoder", reads_join=False) | converter.memory("critic/lstm")
    heads = converter.value_heads("critic")
    if "_current_max_agents" in network:
        variables["critic/most_members"] = np.array(network["_current_max_agents"].item(), np.float32)
    else:  # Before 0.28 the heads did not read the size of the group.
        heads |= {name: np.pad(kernel, [(0, 1), (0, 0)]) for name, kernel in heads.items() if kernel.ndim == 2}
    return _critic_plan(network, actor, has_trunk=True), variables | heads


_CRITICS = {"ppo": _ppo_critic, "sac": _sac_critics, "poca": _poca_critic}
