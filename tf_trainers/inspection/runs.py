"""A run, a behavior's folder, a checkpoint or a frozen graph."""

import math
from pathlib import Path

from tf_trainers.errors import CheckpointError, ExportError
from tf_trainers.file_names import MODELS
from tf_trainers.inspection.facts import Facts, spec_facts
from tf_trainers.inspection.models import describe_model
from tf_trainers.results.layout import SavedBehavior, choose_behavior, find_behaviors, old_summaries
from tf_trainers.settings import flat
from tf_trainers.stats import read_curve, tags

_CURVES = {
    "reward_curve": (tags.REWARD, "Info/cumulative_reward"),  # The second is that of 0.4 and 0.5.
    "group_reward_curve": (tags.GROUP_REWARD,),
    "elo_curve": (tags.ELO,),
}


def describe_saved(path: Path, name: str | None) -> Facts:
    behaviors = choose_behavior(find_behaviors(path), name)
    if not path.is_dir():
        return {"kind": "checkpoint", **_checkpoint(behaviors[0])}
    return {"kind": "run", "behaviors": {behavior.name: _behavior(behavior) for behavior in behaviors}}


def _behavior(behavior: SavedBehavior) -> Facts:
    """One damaged file leaves the rest worth telling."""
    facts: Facts = {}
    if behavior.source.is_dir() or behavior.source.suffix not in MODELS:
        try:
            facts = _checkpoint(behavior)
        except CheckpointError as error:
            facts = {"problem": str(error)}
    models = {}
    for path in behavior.models:
        try:
            model = describe_model(path)
            models[path.name] = {"unity_packages": model["unity_packages"]} if "step" in facts else model
        except ExportError as error:
            models[path.name] = {"problem": str(error)}
    return facts | _curves(behavior) | {"models": models}


def _checkpoint(behavior: SavedBehavior) -> Facts:
    # These import TensorFlow.
    from tf_trainers.graph.body import num_layers
    from tf_trainers.saving.loading import open_checkpoint

    if not (checkpoint := open_checkpoint(behavior.source, behavior.name)):
        raise CheckpointError(f"{behavior.source} holds no checkpoint that tf-trainers can read.")
    actor, releases = checkpoint.architecture.actor, checkpoint.releases
    counts_ticks = {flat.counts_ticks(release) for release in releases} if releases else {False}
    return {
        "checkpoint": str(checkpoint.source),
        "era": checkpoint.era,
        "trainer": checkpoint.trainer or None,
        "step": checkpoint.step,
        "step_counts": " or ".join("ticks of the game" if ticks else "agent steps" for ticks in sorted(counts_ticks)),
        **spec_facts(checkpoint.architecture.spec),
        "records_each_sensor": checkpoint.split_is_known,
        "hidden_layers": [actor.width] * num_layers(actor),
        "normalize": actor.normalize,
        "memory_size": actor.memory_size,
    }


def _curves(behavior: SavedBehavior) -> Facts:
    folder, ending = behavior.folder, f"_{behavior.name}"
    # In 0.4 and 0.5, the behavior's folder is the run's.
    places = [folder, folder / behavior.name, *old_summaries(folder.parent, ending)]
    places += [*old_summaries(folder, ending), *old_summaries(folder, "")]
    curves = {}
    for key, spellings in _CURVES.items():
        found = next(filter(None, (read_curve(place, tag) for place in places for tag in spellings)), [])
        if points := [[step, value] for step, value in found if math.isfinite(value)]:
            curves[key] = points
    return curves
