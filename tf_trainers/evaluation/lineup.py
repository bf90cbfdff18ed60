"""A policy for each behavior of the game, from the models and checkpoints that were named."""

import logging
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import attrs

from tf_trainers.errors import CheckpointError, ExportError, GameError
from tf_trainers.file_names import NN, ONNX, file_name
from tf_trainers.games import Tick
from tf_trainers.policy.policy import Policy
from tf_trainers.results.layout import SavedBehavior
from tf_trainers.saving.export.faults import judge
from tf_trainers.saving.export.runner import OnnxPolicy
from tf_trainers.specs import BehaviorSpec, Version, behavior_seed, describe_spec

logger = logging.getLogger(__name__)


class Lineup:
    def __init__(self, saved: list[SavedBehavior], seed: int, deterministic: bool) -> None:
        for each in saved:
            if each.source.suffix.lower() == NN and each.source.is_file():
                raise ExportError(f"{each.source} runs only inside Unity. Evaluate its run, or an {ONNX} export of it.")
        if twice := [name for name, count in Counter(each.name for each in saved).items() if count > 1]:
            raise CheckpointError(f"Several of the paths are for the behavior {twice[0]}. Evaluate one at a time.")
        self.policies: dict[str, Policy] = {}
        self.sources: dict[str, Path] = {}
        self._saved = {each.name: each for each in saved}
        self._unused = set(self._saved)
        self._seed, self._deterministic = seed, deterministic
        self._sessions = ExitStack()

    def notice(self, tick: Tick) -> None:
        for policy in self.policies.values() if tick.fresh else ():
            policy.forget(tick.game)
        for team, report in tick.reports.items():
            if team.name not in self.policies:
                saved = self._saved_for(team.name, tick)
                self.policies[team.name] = self._open(team.name, saved, report.spec, tick.info.package)
                self._unused.discard(saved.name)

    def unused(self) -> list[str]:
        return sorted(self._unused)

    def close(self) -> None:
        self._sessions.close()

    def _saved_for(self, name: str, tick: Tick) -> SavedBehavior:
        if saved := self._saved.get(file_name(name)):
            return saved
        # A lone file may have been renamed, unless the game has a behavior of its name.
        first, *others = self._saved.values()
        in_game = [*self.policies, *(team.name for team in tick.reports)]
        if others or first.name in map(file_name, in_game):
            raise GameError(
                f"The game has the behavior {name!r}, and there are models only for {', '.join(self._saved)}. "
                "Name a model for it too, or set its Behavior Type to Heuristic Only or Inference Only."
            )
        return first

    def _open(self, name: str, saved: SavedBehavior, spec: BehaviorSpec, package: Version) -> Policy:
        seed = behavior_seed(self._seed, name)
        model = saved.source
        if model.is_dir() or model.suffix.lower() != ONNX:
            if policy := self._from_checkpoint(name, saved, spec, seed):
                return policy
            if not (models := [path for path in saved.models if path.suffix == ONNX and model.is_dir()]):
                raise CheckpointError(f"{saved.source} holds no checkpoint that tf-trainers can read.")
            model = models[0]
        self.sources[name] = model
        runner = OnnxPolicy(model, spec, seed, self._deterministic)
        if faults := judge(runner.file, package).faults:
            logger.warning("%s plays here, but will not work inside this game's package: %s.", model, faults[0])
        return runner

    def _from_checkpoint(self, name: str, saved: SavedBehavior, spec: BehaviorSpec, seed: int) -> Policy | None:
        # These import TensorFlow.
        from tf_trainers.policy.tf_policy import TFPolicy
        from tf_trainers.saving.loading import load_variables, open_checkpoint

        if not (checkpoint := open_checkpoint(saved.source, name, spec)):
            return None
        if (then := describe_spec(checkpoint.architecture.spec)) != (now := describe_spec(spec)):
            raise CheckpointError(
                f"{checkpoint.source} does not fit the behavior {name!r}. It was trained on {then}, "
                f"and the game has {now}."
            )
        architecture = attrs.evolve(checkpoint.architecture, spec=spec)
        policy = self._sessions.enter_context(closing(TFPolicy(architecture, seed, self._deterministic)))
        load_variables(policy.session, checkpoint, required=policy.weight_names)
        self.sources[name] = checkpoint.source
        return policy
