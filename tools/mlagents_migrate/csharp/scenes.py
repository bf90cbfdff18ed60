"""Facts that Unity keeps in scenes, prefabs and assets instead of in scripts."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mlagents_migrate.project import Project
from mlagents_migrate.source import Source

CONTINUOUS, DISCRETE, HYBRID = "continuous", "discrete", "hybrid"

# Unity's YAML is regular enough for patterns, and a scene is far too large to parse whole.
_RELEVANT = re.compile(rb"ectorActionSpaceType|m_ActionSpec|[bB]rain\b|resetParameters")
_OBJECT = re.compile(r"^--- !u!(\d+) &(-?\d+).*", re.MULTILINE)
_REFERENCE = r"\{fileID: (-?\d+)(?:,\s+guid: (\w+))?[^}]*\}"
_OVERRIDE = re.compile(rf"target: {_REFERENCE}\s+propertyPath: (\S+)\s+value: *(\S*)\s+objectReference: {_REFERENCE}")
_SCRIPT_COMPONENT, _PREFAB_INSTANCE = "114", "1001"

_Address = tuple[str, str]  # a file's GUID, and an object's id within it


@dataclass
class _Component:
    script: str
    game_object: _Address | None
    brains: set[_Address]
    kinds: set[str]
    behavior: str


class Scenes:
    """Reads the files on first use, since most migrations never ask."""

    def __init__(self, project: Project, unity_project: Path | None) -> None:
        self._project = project
        self._folder = unity_project or project.root

    def action_kinds(self, script: Path) -> set[str]:
        """Every kind of action that this script is given somewhere."""
        return self._kinds_by_script.get(_guid(script), set())

    def behavior_kinds(self, behavior: str) -> set[str]:
        components = self._contents.components.values()
        return {kind for component in components if component.behavior == behavior for kind in component.kinds}

    def reset_parameter(self, key: str) -> str | None:
        """The value that the Academy held for `key`, if every scene agrees."""
        values = self._contents.reset_parameters[key]
        return next(iter(values)) if len(values) == 1 else None

    @cached_property
    def _contents(self) -> _Contents:
        contents, files = _Contents(), self._project.files(".unity", ".prefab", ".asset")
        paths = [path for path in files if path.is_relative_to(self._folder)]
        self._project.each(paths, "Reading scenes", contents.read)
        contents.apply_overrides()
        return contents

    @cached_property
    def _kinds_by_script(self) -> dict[str, set[str]]:
        """By GUID. A script has the kinds of the components beside it, and of the brains that it refers to."""
        components = self._contents.components
        on_object: dict[_Address | None, set[str]] = defaultdict(set)
        for component in components.values():
            if component.game_object:
                on_object[component.game_object] |= component.kinds
        kinds: dict[str, set[str]] = defaultdict(set)
        for component in components.values():
            brains = [components[brain] for brain in component.brains if brain in components]
            kinds[component.script] |= on_object[component.game_object].union(*(brain.kinds for brain in brains))
        return kinds


class _Contents:
    def __init__(self) -> None:
        self.components: dict[_Address, _Component] = {}
        self.reset_parameters: dict[str, set[str]] = defaultdict(set)
        self._overrides: list[tuple[_Address, str, str, _Address]] = []

    def read(self, source: Source) -> None:
        if not source.raw.startswith(b"%YAML", len(source.mark)) or not _RELEVANT.search(source.raw):
            return
        guid = _guid(source.path)

        def addresses(body: str, key: str) -> list[_Address]:
            found = re.findall(rf"^  {key}: {_REFERENCE}", body, re.MULTILINE)
            return [(file or guid, object_id) for object_id, file in found if object_id != "0"]

        pieces = _OBJECT.split(source.text)
        for kind, object_id, body in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            if kind == _PREFAB_INSTANCE:
                for target, prefab, name, value, reference, asset in _OVERRIDE.findall(body):
                    self._overrides.append(((prefab, target), name, value, (asset or guid, reference)))
            elif kind == _SCRIPT_COMPONENT and (script := addresses(body, "m_Script")):
                brains = addresses(body, r"\w*[bB]rain")  # Some agents are handed one of several at run time.
                game_object = next(iter(addresses(body, "m_GameObject")), None)
                names = re.findall(r"^  m_(?:Behavior)?Name: *(.*?)\r?$", body, re.MULTILINE) or [""]
                self.components[guid, object_id] = _Component(
                    script[0][0], game_object, set(brains), _kinds_in(body), names[-1]
                )
                if "resetParameters:" in body:
                    for key, value in re.findall(r"- key: (.*?)\s+value: ([-+.\de]+)\s", body):
                        self.reset_parameters[key].add(value)

    def apply_overrides(self) -> None:
        """What prefabs' instances change. The prefab may be in any file, so this comes after the last."""
        for target, name, value, reference in self._overrides:
            if component := self.components.get(target):
                if name.lower().endswith("brain"):
                    component.brains.add(reference)
                elif name.lower().endswith("vectoractionspacetype"):
                    component.kinds.add(CONTINUOUS if value == "1" else DISCRETE)


def _kinds_in(component: str) -> set[str]:
    if spec := re.search(r"m_NumContinuousActions: (\d+)\s+BranchSizes: *(\w*)", component):
        continuous, discrete = int(spec[1]) > 0, bool(spec[2])
        if continuous or discrete:
            return {HYBRID if continuous and discrete else CONTINUOUS if continuous else DISCRETE}
    return {CONTINUOUS if value == "1" else DISCRETE for value in re.findall(r"ectorActionSpaceType: (\d)", component)}


def _guid(path: Path) -> str:
    meta = path.with_name(f"{path.name}.meta")
    match = re.search(rb"guid: (\w+)", meta.read_bytes()) if meta.is_file() else None
    return match[1].decode() if match else str(path)
