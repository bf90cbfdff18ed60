"""Finds a project's own files, and the Unity package that it uses."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mlagents_migrate.plan import Plan
from mlagents_migrate.source import Source
from mlagents_migrate.versions import MinorVersion, parse_minor_version

PACKAGE = "com.unity.ml-agents"
_BUILT_BY_UNITY = {"Library", "Temp", "Logs", "obj"}
_INSTALLED = {"site-packages", "node_modules", "__pycache__", "PackageCache"}
_PYTHON_TOOLKIT = {"mlagents", "mlagents_envs", "unityagents", "unitytrainers", "gym_unity"}

# Wraps a loop over files in a labelled progress bar.
Progress = Callable[[Sequence[Path], str], Iterable[Path]]


@dataclass(frozen=True)
class Options:
    """What the user said about the project. None is "not said"."""

    source: MinorVersion | None = None
    target: MinorVersion | None = None
    agents: int | None = None
    games: int | None = None
    actions: dict[str, str] = field(default_factory=dict)  # class or behavior ("" for all) to its kind of action
    curriculum: Path | None = None
    sampler: Path | None = None


class Project:
    """The files under `path` are migrated. The rest of the Unity project around it is only read."""

    def __init__(self, path: Path, options: Options, plan: Plan, progress: Progress) -> None:
        self.path = path
        self.options = options
        self.plan = plan
        self.progress = progress
        self.folder = path if path.is_dir() else path.parent
        self.root = unity_project_of(path) or self.folder
        self.toolkits: list[Path] = []
        self._files = list(self._walk()) if path.is_dir() or unity_project_of(path) else [path]

    def files(self, *suffixes: str) -> list[Path]:
        return [path for path in self._files if path.suffix.lower() in suffixes]

    def own_files(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files(*suffixes) if self.owns(path)]

    def installed_packages(self) -> set[MinorVersion]:
        """The versions of ML-Agents that the Unity projects here use."""
        manifests = (path for path in self._files if path.parts[-2:] == ("Packages", "manifest.json"))
        return {version for path in manifests if (version := installed_package(path.parents[1]))}

    def owns(self, path: Path) -> bool:
        return path.is_relative_to(self.path)

    def each(self, paths: Sequence[Path], label: str, work: Callable[[Source], None]) -> None:
        """Does `work` on each file. Those that it fails on are named in the plan, if they were to be migrated."""
        for path in self.progress(paths, label):
            with (self.plan if self.owns(path) else Plan()).skipping_on_failure(path):
                work(Source.read(path))

    def _walk(self) -> Iterator[Path]:
        def name_unreadable(error: OSError) -> None:
            self.plan.skipped[Path(error.filename)] = error.strerror or str(error)

        for name, folders, files in os.walk(self.root, onerror=name_unreadable):
            folder = Path(name)
            folders[:] = sorted(child for child in folders if self._enters(folder / child))
            # A link may lead out of the project, and replacing it would cut it.
            yield from (folder / file for file in sorted(files) if not (folder / file).is_symlink())

    def _enters(self, folder: Path) -> bool:
        if self.path.is_relative_to(folder):
            return True
        if folder.name.startswith(".") or folder.name in _INSTALLED or os.path.exists(folder / "pyvenv.cfg"):
            return False
        if folder.name in _BUILT_BY_UNITY and "Assets" not in folder.relative_to(self.root).parts:
            return False
        if not _is_toolkit(folder):
            return True
        self.toolkits.append(folder)
        if self.owns(folder):
            self.plan.note(
                folder,
                0,
                "This is a copy of the ML-Agents toolkit, so it is left alone.",
                "Once the package is installed, move out any files of your own and remove the copy.",
            )
        return False


def _is_toolkit(folder: Path) -> bool:
    def holds(*names: str) -> bool:
        return all(os.path.exists(folder / name) for name in names)

    return (
        folder.name.startswith(PACKAGE)
        or holds("Agent.cs", "Academy.cs")
        or (folder.parent.name == "ML-Agents" and folder.name == "Scripts")
        or (folder.name in ("Editor", "Plugins") and holds("../Scripts/Agent.cs", "../Scripts/Academy.cs"))
        or (folder.name in ("ml-agents", "ml-agents-envs", "gym-unity") and holds("setup.py"))
        or (folder.name in _PYTHON_TOOLKIT and any(map(holds, ("trainers", "envs", "environment.py", "trainer.py"))))
    )


def unity_project_of(path: Path) -> Path | None:
    for folder in (path, *path.parents):
        if (folder / "Assets").is_dir() and any((folder / name).is_dir() for name in ("Packages", "ProjectSettings")):
            return folder
    return None


def installed_package(unity_project: Path) -> MinorVersion | None:
    """The version of ML-Agents in the project's manifest, or of the local package that stands in for it."""
    packages = unity_project / "Packages"
    try:
        if (packages / PACKAGE).is_dir():
            entry = f"file:{PACKAGE}"
        else:
            entry = json.loads((packages / "manifest.json").read_bytes())["dependencies"][PACKAGE]
        if entry.startswith("file:"):
            entry = json.loads((packages / entry.removeprefix("file:") / "package.json").read_bytes())["version"]
        return parse_minor_version(entry)
    except OSError, ValueError, LookupError, TypeError:
        return None  # The caller asks for --unity-package.
