"""What is known of the library's names, and of the user's classes that derive from it."""

import ast
import re
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mlagents_migrate.source import Source
from tf_trainers import renames

ROOTS = ("mlagents", "mlagents_envs", "unitytrainers")
_BRAIN_API = ("mlagents.envs.UnityEnvironment", "mlagents.envs.environment.", "mlagents_envs.UnityEnvironment")

_POLICY = (
    "This policy became TFPolicy, whose constructor is different.",
    "Pass it seed, behavior_spec and trainer_settings. A TFModelSaver now saves and loads it.",
)
# Names, full or bare, that still work but may not do what they did: the reason and the remedy.
CHANGED = {
    **{old: _POLICY for old, new in renames.MOVED_OBJECTS.items() if new.endswith(".TFPolicy")},
    "mlagents.model_serialization.export_policy_model": (
        "export_policy_model takes other arguments now.",
        "Pass it model_path, output_filepath, behavior_name, graph and sess.",
    ),
    "FloatPropertiesChannel": (
        "From Unity package 1.0 a game ignores this channel, unless it registers one itself.",
        "For reset parameters, use EnvironmentParametersChannel.set_float_parameter().",
    ),
    "channel_type": (
        "Side channels are no longer told apart by an integer.",
        "Pass SideChannel.__init__() the UUID that the C# side uses.",
    ),
}

# The old names of methods, attributes and keywords.
MEMBER_WORDS = {
    *(old for table in (renames.RENAMED_MEMBERS, renames.RENAMED_KEYWORDS) for each in table.values() for old in each),
    *(name.rpartition(".")[2] for name in renames.REPLACED_CALLS),
    "channel_type",
}
# Every old name ends in one of these words.
OLD_WORDS = MEMBER_WORDS | {
    name.rpartition(".")[2] for name in (*renames.MOVED_MODULES, *renames.MOVED_OBJECTS, *renames.REMOVED, *CHANGED)
}

# What members hold or return, where that leads to something renamed.
MEMBER_TYPES = {
    "PPOTrainer.optimizer": "PPOOptimizer",
    "PPOTrainer.create_ppo_optimizer": "PPOOptimizer",
    "RLTrainer.model_saver": "BaseModelSaver",
    "RLTrainer.create_model_saver": "BaseModelSaver",
    "TrainerController.trainer_factory": "TrainerFactory",
}


def has_old_word(code: str) -> bool:
    return not OLD_WORDS.isdisjoint(re.findall(r"\w+", code))


def within(name: str, package: str) -> bool:
    return f"{name}.".startswith(f"{package}.")


def current_name(name: str) -> str:
    """The present full name of a module or object."""
    for table in (renames.MOVED_OBJECTS, renames.MOVED_MODULES):
        for old, new in table.items():
            if within(name, old):
                return new + name[len(old) :]
    return name


def removal_advice(name: str) -> str | None:
    return next((advice for old, advice in renames.REMOVED.items() if within(name, old)), None)


def library_name(name: str) -> str | None:
    """The present bare name of a library class or function, given its full name."""
    if name.partition(".")[0] not in ROOTS or name.startswith(_BRAIN_API):
        return None
    return current_name(name).rpartition(".")[2]


def parse_quietly(code: str) -> ast.Module | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the user's escape sequences
        try:
            return ast.parse(code.encode(errors="replace").decode())
        except SyntaxError, ValueError:
            return None


@dataclass(frozen=True)
class UserClass:
    bases: tuple[str, ...]  # full names
    parameters: dict[str, frozenset[str]]  # by method


class UserClasses:
    """Classes by `module.Class`, read with `ast`, which is a hundred times quicker than LibCST."""

    def __init__(self) -> None:
        self._classes: dict[str, UserClass] = {}
        self.unparsed: set[Path] = set()

    def add_file(self, source: Source) -> None:
        module = parse_quietly(source.text)
        if module is None:
            self.unparsed.add(source.path)
        else:
            self.add_module(source.path.parent.name if source.path.stem == "__init__" else source.path.stem, module)

    def add_module(self, name: str, module: ast.Module) -> None:
        full_names: dict[str, str] = {}
        for node in _statements(module):
            if isinstance(node, ast.Import):
                full_names |= {alias.asname: alias.name for alias in node.names if alias.asname}
            elif isinstance(node, ast.ImportFrom):
                full_names |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.ClassDef):
                written = (ast.unparse(base).partition(".") for base in node.bases)
                bases = tuple(full_names.get(first, first) + dot + rest for first, dot, rest in written)
                parameters = {
                    method.name: frozenset(argument.arg for argument in method.args.args + method.args.kwonlyargs)
                    for method in node.body
                    if isinstance(method, ast.FunctionDef)
                }
                full_names[node.name] = f"{name}.{node.name}"
                self._classes[f"{name}.{node.name}"] = UserClass(bases, parameters)

    def forget_module(self, name: str) -> None:
        for full_name in [known for known in self._classes if within(known, name)]:
            del self._classes[full_name]

    def find(self, full_name: str) -> UserClass | None:
        return self._classes.get(".".join(full_name.split(".")[-2:]))

    def lineage(self, full_name: str) -> list[UserClass | str]:
        """The user's classes, then the library's by bare name, nearest first."""
        line: list[UserClass | str] = []
        names = [full_name]
        for name in names:
            if bare := library_name(name):
                while bare:
                    line.append(bare)
                    bare = renames.BASE_CLASSES.get(bare)
            elif found := self.find(name):
                line.append(found)
                names += [base for base in found.bases if base not in names]
        return line

    @cached_property
    def ways_to_library(self) -> set[str]:
        """The words without which a file cannot reach the library. Read it once every file is added."""
        heirs = (name for name in self._classes if any(isinstance(base, str) for base in self.lineage(name)))
        return {*ROOTS, *(name.rpartition(".")[2] for name in heirs)}


def _statements(node: ast.AST) -> list[ast.AST]:
    inner = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.stmt | ast.ExceptHandler)]
    return [found for child in inner for found in (child, *_statements(child))]
