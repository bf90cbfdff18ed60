"""Carrying on from a run of the original's: its networks are fitted to the live game, and its files kept safe."""

import logging
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import attrs
import numpy as np

from tf_trainers.errors import CheckpointError
from tf_trainers.file_names import FROZEN, MANIFEST, MODELS, ORIGINALS, POINTER, RAW
from tf_trainers.files import written_aside
from tf_trainers.graph.body import BodyPlan, describe_plan
from tf_trainers.policy.architecture import Architecture
from tf_trainers.results.layout import first_name
from tf_trainers.saving.checkpoint import IMITATION, Checkpoint, Releases
from tf_trainers.saving.stems import Stem
from tf_trainers.settings import flat
from tf_trainers.specs import BehaviorSpec, SensorKind, describe_spec

logger = logging.getLogger(__name__)

_TRAINABLE_LOG_STD = float(np.log(0.1))


class GameScale(NamedTuple):
    """What it takes to turn ticks into agent steps."""

    release: flat.Release = flat.LAST_FLAT_VERSION  # Of the original trainer that spoke the game's protocol.
    agents: int = 1  # Of the behavior, in one game.
    games: int = 1


def fit_architecture(
    checkpoint: Checkpoint, configured: Architecture, trainer: str | None, resuming: bool
) -> Architecture:
    """The networks to build. A policy that is imported or only played keeps its own, on the live game's sensors.

    trainer: the config's `trainer_type`, or None if the policy only plays.
    """
    stored = checkpoint.architecture
    only_plays_another_run = not trainer and not resuming
    if not stored.imported and not only_plays_another_run:
        _check_same_actor(checkpoint, configured.actor, resuming)
        return configured
    trained_with = "ppo" if checkpoint.trainer == IMITATION else checkpoint.trainer
    if trainer and trained_with not in ("", trainer):
        problem = f"{checkpoint.source} was trained with {checkpoint.trainer}, and the config asks for {trainer}."
        if resuming:
            raise CheckpointError(f"{problem} Train it with {trained_with}, or start a new run with --initialize-from.")
        if {trained_with, trainer} != {"ppo", "poca"}:
            logger.warning("%s The config's networks are built, and take the weights that fit.", problem)
            return configured
        stored = attrs.evolve(stored, critic=configured.critic)  # Those two differ only in their critics.

    # Where the trainer is unknown no critic was stored either, so the config says which kind to start.
    critic = stored.critic if trained_with else configured.critic or stored.critic
    # A signal that was dropped from the config has left no weights behind.
    signals = {key: plan for key, plan in stored.signals.items() if f"{key}/trained" in checkpoint.variables}
    if (then := describe_spec(stored.spec)) != (now := describe_spec(configured.spec)):
        problem = f"{checkpoint.source} was trained on {then}, but the game has {now}."
        if resuming:
            raise CheckpointError(f"{problem} Restore the agent, or start a new run with --initialize-from.")
        logger.warning("%s Only the weights that fit are taken.", problem)
        if _kinds(stored.spec) != _kinds(configured.spec):
            return configured
        signals = {}
    if (then := describe_plan(stored.actor)) != (now := describe_plan(configured.actor)):
        logger.warning("The policy keeps the network that it was trained with (%s), not the config's (%s).", then, now)
    return attrs.evolve(stored, spec=configured.spec, critic=critic, signals=signals)


def _check_same_actor(checkpoint: Checkpoint, configured: BodyPlan, resuming: bool) -> None:
    """With a stage left out, such as a layer or the normalizer, every weight still fits but means something else."""
    stored = checkpoint.architecture.actor
    # Another image encoder shows in the shapes of its weights, and is of no account without a camera.
    if attrs.evolve(stored, image_encoder=configured.image_encoder) == configured:
        return
    then, now = describe_plan(stored), describe_plan(configured)
    if then == now:  # The sensors have changed, which the shapes also show.
        return
    problem = f"{checkpoint.source} was trained with {then}, and the config asks for {now}."
    if resuming:
        raise CheckpointError(f"{problem} Restore those network_settings, or start a new run with --initialize-from.")
    logger.warning("%s The weights that fit are taken, but will not play as they did.", problem)


def in_agent_steps(checkpoint: Checkpoint, scale: GameScale) -> Checkpoint:
    """Converts the counts of an old checkpoint. What tf-trainers saves names no releases, so this happens once."""
    if not checkpoint.releases:
        return checkpoint
    release = _likeliest_release(checkpoint.releases, scale.release[:2], checkpoint.source)
    if not flat.counts_ticks(release):
        return checkpoint
    per_tick = flat.steps_per_tick(release, scale.agents, scale.games)
    logger.info(
        "%s counts ticks of the game, as ML-Agents did up to 0.13. Its %d ticks of %d agents are %d steps.",
        *(checkpoint.source, checkpoint.step, per_tick, checkpoint.step * per_tick),
    )
    variables = dict(checkpoint.variables)
    if release < (0, 13) and "running_mean" in variables:
        # Each sample was the average of a tick's N agents, so the variance is N times too small, and the weights rely
        # on that. This leaves it as it is, and lets single observations move it no faster than ticks did.
        weight = per_tick**2
        variables["normalization_steps"] = (variables["normalization_steps"] + 1) * weight - 1
        variables["running_variance"] = variables["running_variance"].astype(np.float64) * weight
    return attrs.evolve(checkpoint, step=checkpoint.step * per_tick, variables=variables)


def with_room_to_explore(checkpoint: Checkpoint) -> Checkpoint:
    """The imitation trainers drew no noise, and a policy without any cannot learn from rewards."""
    if checkpoint.trainer != IMITATION or (log_std := checkpoint.variables.get("policy/log_std")) is None:
        return checkpoint
    return attrs.evolve(
        checkpoint, variables=checkpoint.variables | {"policy/log_std": np.full_like(log_std, _TRAINABLE_LOG_STD)}
    )


def keep_originals(folder: Path, stem: Stem, is_first_save: bool) -> None:
    """Copies into `original/` whatever of the original's a save under `stem` may replace."""
    files = []
    if is_first_save:
        files += [*(folder / name for name in (POINTER, RAW, FROZEN)), *map(Stem(folder).file, MODELS)]
    if not stem.file(MANIFEST).exists():
        files += [file for file in stem.path.parent.glob("*") if file.name.startswith(f"{stem.path.name}.")]
    for file in files:
        if file.is_file() and not (copy := folder / ORIGINALS / file.name).exists():
            with written_aside(copy) as draft:
                shutil.copy2(file, draft)
            logger.info("%s is kept as %s.", file, copy)


def _likeliest_release(releases: Releases, game: flat.Release, source: Path) -> flat.Release:
    """The game's own, unless it has been upgraded since. Up to 0.13 a run's folder ended in its number, such as -0."""
    if game <= releases.last:
        return max(game, releases.first)
    return releases.first if re.search(r"-\d$", first_name(source.absolute().parent.parent)) else releases.last


def _kinds(spec: BehaviorSpec) -> tuple[set[SensorKind], bool, bool]:
    sensors = {sensor.kind for sensor in spec.sensors if all(sensor.shape)}
    return sensors, bool(spec.actions.continuous), bool(spec.actions.branches)
