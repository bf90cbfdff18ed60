"""Works out from the names and shapes of the original's variables which release wrote them, and for what networks."""

import logging
import re
from pathlib import Path

import attrs

from tf_trainers.errors import CheckpointError
from tf_trainers.graph.body import Activation, BodyPlan
from tf_trainers.graph.images import feature_count
from tf_trainers.policy.architecture import Architecture, Squash
from tf_trainers.saving.checkpoint import IMITATION, Checkpoint, Releases
from tf_trainers.saving.readers.tf_graph import GraphFacts, Variables
from tf_trainers.saving.readers.tf_names import convert_variables, numbered_layers, put_gail_cameras_first
from tf_trainers.settings import EncoderType
from tf_trainers.specs import ActionSpec, BehaviorSpec, SensorKind, SensorSpec

logger = logging.getLogger(__name__)

# By those of the first convolution.
ENCODER_BY_FILTERS = {16: EncoderType.SIMPLE, 32: EncoderType.NATURE_CNN, 35: EncoderType.MATCH3}

_CAMERA = "main_graph_0_encoder{0}/"
_CAMERA_LAYERS = "main_graph_0_encoder0/flat_encoding/main_graph_0_encoder0/"
_LSTM = "rnn/basic_lstm_cell/kernel"


def interpret(
    source: Path, old: Variables, step: int, graph: GraphFacts, is_frozen: bool, game: BehaviorSpec | None
) -> Checkpoint:
    """`game` supplies what only a graph file says, if there is none. Raises LookupError or ValueError if foreign."""
    variables = convert_variables(old, _pre_action_is_discrete(source, old, graph, game))
    actions = ActionSpec(
        continuous=len(variables.get("policy/mu/bias", ())),
        branches=tuple(variables[f"{layer}/kernel"].shape[1] for layer in numbered_layers(variables, "policy/")),
    )
    if not (actions.continuous or actions.branches):
        raise LookupError("it has no action head")
    trainer = _trainer(old, variables, graph, is_frozen)
    releases = _releases(old, variables, trainer)

    actor = _plan(variables, "policy/", "lstm_policy/")
    cameras = _cameras(source, variables, graph, game)
    vector_size = _vector_size(variables, actor, cameras)
    put_gail_cameras_first(variables, vector_size)
    actor = _with_memory_inputs(actor, variables, len(cameras) + bool(vector_size), graph)
    if graph.uses_tanh:
        actor = attrs.evolve(actor, activation=Activation.TANH)
    elif actions.continuous and releases.last < (0, 6) and not graph.is_known:
        logger.warning(
            "Only a graph file can tell whether %s uses swish or, as unityagents 0.4.0 did, tanh. Taking swish.", source
        )

    sensors = [*map(SensorSpec, cameras), *[SensorSpec((vector_size,))] * bool(vector_size)]
    usual_floor = 1e-10 if releases.last < (0, 9) else 1e-7
    architecture = Architecture(
        BehaviorSpec(tuple(sensors), actions),
        actor,
        _critic(variables, actor),
        squash=Squash.TANH if trainer == "sac" else Squash.CLIP,
        std_from_layer=trainer == "sac" or "policy/log_std/kernel" in variables,
        probability_floor=(graph.probability_floor or usual_floor) if actions.branches else 0.0,
        imported=True,
    )
    return Checkpoint(
        source, architecture, step, variables, trainer=trainer, releases=releases, split_is_known=not vector_size
    )


def _trainer(old: Variables, variables: Variables, graph: GraphFacts, is_frozen: bool) -> str:
    if "log_ent_coef" in old or "policy/encoder/hidden_0/kernel" in old or graph.squashes_with_tanh:
        return "sac"
    if "pre_action/kernel" in old:
        return IMITATION
    if "policy/mu/kernel" in variables or any(name.startswith("critic/") for name in variables):
        return "ppo"
    return "" if is_frozen else IMITATION  # Every trainer's discrete actor looks the same.


def _releases(old: Variables, variables: Variables, trainer: str) -> Releases:
    if "trainer_minor_version" in old:
        minors = (int(old["trainer_minor_version"]),) * 2
    elif "policy/encoder/hidden_0/kernel" in old:
        minors = 10, 14
    elif any(name.startswith("policy/") for name in old):
        minors = 15, 16
    elif "version_number" not in old:
        minors = 4, 5
    elif any(re.fullmatch(r"\w+_value/kernel", name) for name in old):
        minors = 9, 14
    elif "critic/extrinsic_value/kernel" in variables:
        minors = 6, 8
    else:
        minors = (6, 12) if trainer == IMITATION else (6, 14)
    return Releases(*((0, minor) for minor in minors))


def _plan(variables: Variables, scope: str, memory_scope: str) -> BodyPlan:
    def depth(stack: str) -> int:
        return sum(bool(re.fullmatch(rf"{scope}{stack}hidden_\d+/bias", name)) for name in variables)

    first_layers = [f"{scope}{stack}hidden_0/bias" for stack in ("encoder/", "main_graph_0/", _CAMERA_LAYERS)]
    widths = [len(variables[name]) for name in first_layers if name in variables]
    memory = variables.get(memory_scope + _LSTM)
    return BodyPlan(
        width=widths[0],
        normalize="running_mean" in variables,
        image_encoder=_image_encoder(variables, scope + _CAMERA.format(0)),
        camera_layers=depth(_CAMERA_LAYERS),
        vector_layers=depth("main_graph_0/"),
        trunk_layers=depth("encoder/"),
        memory_size=0 if memory is None else memory.shape[1] // 2,
    )


def _image_encoder(variables: Variables, camera: str) -> EncoderType:
    if f"{camera}layer0conv_1/bias" in variables:
        return EncoderType.RESNET
    return ENCODER_BY_FILTERS[len(variables.get(f"{camera}conv_1/bias", range(16)))]


def _critic(variables: Variables, actor: BodyPlan) -> BodyPlan | None:
    if "critic/value/encoder/hidden_0/bias" in variables:
        return _plan(variables, "critic/value/", "critic/value/lstm_value/")
    if any(name.startswith("critic/main_graph_0") for name in variables):
        return attrs.evolve(_plan(variables, "critic/", "critic/lstm/"), activation=actor.activation)
    if any(name.startswith("critic/") for name in variables):
        return None
    return attrs.evolve(actor, previous_action=False)  # None was stored. A fresh one must not disturb the actor.


def _with_memory_inputs(actor: BodyPlan, variables: Variables, inputs: int, graph: GraphFacts) -> BodyPlan:
    if not actor.memory_size or "policy/dense/kernel" not in variables:
        return actor
    units = actor.memory_size // 2
    features = actor.width * (1 if actor.trunk_layers else inputs)
    if len(variables[f"lstm_policy/{_LSTM}"]) > features + units:
        return attrs.evolve(actor, previous_action=True)
    # The discrete imitation trainers of 0.5 to 0.8 had an LSTM, but their heads read what went into it.
    if graph.heads_skip_memory or len(variables["policy/dense/kernel"]) != units:
        return attrs.evolve(actor, memory_size=0)
    return actor


def _cameras(
    source: Path, variables: Variables, graph: GraphFacts, game: BehaviorSpec | None
) -> tuple[tuple[int, ...], ...]:
    count = len({match[0] for name in variables if (match := re.match("policy/" + _CAMERA.format(r"\d+"), name))})
    if len(graph.cameras) == count:
        return graph.cameras
    shapes = tuple(sensor.shape for sensor in game.sensors if sensor.kind == SensorKind.IMAGE) if game else ()
    if len(shapes) != count:
        in_game = f", and the game has {len(shapes)}" if game else ""
        raise _needs_graph(source, f"the size of its cameras (it has {count}{in_game})")
    return shapes


def _vector_size(variables: Variables, actor: BodyPlan, cameras: tuple[tuple[int, ...], ...]) -> int:
    if actor.vector_layers:
        return len(variables["policy/main_graph_0/hidden_0/kernel"])
    if not actor.trunk_layers:
        return 0
    pixels = sum(feature_count(camera, actor.image_encoder) for camera in cameras)
    return max(len(variables["policy/encoder/hidden_0/kernel"]) - pixels, 0)


def _pre_action_is_discrete(source: Path, old: Variables, graph: GraphFacts, game: BehaviorSpec | None) -> bool:
    """The imitation trainer of 0.4 gave both kinds of head this one name."""
    if "pre_action/kernel" not in old or "version_number" in old:
        return False
    if not (graph.is_known or game):
        raise _needs_graph(source, "whether its actions are discrete")
    return bool(game.actions.branches) if game and not graph.is_known else graph.draws_choices


def _needs_graph(source: Path, what: str) -> CheckpointError:
    return CheckpointError(
        f"The checkpoint {source} does not record {what}. Put the run's .meta file, raw_graph_def.pb, "
        "frozen_graph_def.pb or .bytes file beside it."
    )
