"""Migrates C# scripts to the target Unity package."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from mlagents_migrate.csharp import academy, actions, age, agents, hazards, masks, members, namespaces, sensors, syntax
from mlagents_migrate.csharp.classes import Classes
from mlagents_migrate.csharp.scenes import Scenes
from mlagents_migrate.csharp.script import Codebase, Script
from mlagents_migrate.csharp.tables import ALWAYS
from mlagents_migrate.project import PACKAGE, Project, installed_package, unity_project_of
from mlagents_migrate.source import Source, encode
from mlagents_migrate.versions import MinorVersion

# In the order they run, each with the oldest target that needs it.
_RULES: list[tuple[MinorVersion, Callable[[Script], None]]] = [
    (ALWAYS, age.date_file),
    (ALWAYS, agents.reward_before_done),
    (ALWAYS, hazards.code_after_done),
    (ALWAYS, actions.drop_text_action),
    (ALWAYS, masks.move_to_hook),
    (ALWAYS, agents.pass_vector_sensor),
    (ALWAYS, agents.reach_settings),
    (ALWAYS, agents.override_unity_messages),
    (ALWAYS, academy.find_instance),
    (ALWAYS, academy.read_reset_parameters),
    (ALWAYS, academy.reach_side_channels),
    (ALWAYS, academy.retype_parameters),
    (ALWAYS, academy.protect_message_handlers),
    (ALWAYS, members.methods_to_properties),
    (ALWAYS, members.rename_members),
    (ALWAYS, members.rename_types),
    (ALWAYS, actions.heuristic_fills_array),
    ((1, 4), actions.receive_buffers),
    ((1, 4), actions.heuristic_fills_buffers),
    ((1, 4), actions.pass_buffers),
    ((1, 8), sensors.write_lists),
    ((2, 0), actions.read_stored_actions),
    ((2, 0), actions.read_action_spec),
    ((2, 0), masks.disable_each_action),
    ((2, 0), sensors.observe_lists),
    ((2, 0), sensors.describe_with_specs),
    ((2, 0), sensors.create_arrays),
    ((2, 0), sensors.add_actuator_heuristic),
    ((3, 0), sensors.label_image_axes),
    ((3, 0), sensors.perceive_unbatched),
    (ALWAYS, members.report_removed),
    (ALWAYS, hazards.report_all),
    (ALWAYS, namespaces.move_under_unity),
    (ALWAYS, namespaces.rename_inference_library),
    (ALWAYS, namespaces.add_usings),
]


def migrate_csharp(project: Project) -> None:
    # Two Unity projects in one folder may have different packages, and classes of the same name.
    by_unity_project: dict[Path | None, list[Path]] = defaultdict(list)
    for path in project.files(".cs"):
        by_unity_project[unity_project_of(path.parent)].append(path)
    for unity_project, paths in by_unity_project.items():
        if any(map(project.owns, paths)):
            _migrate_unity_project(project, unity_project, paths)


def _migrate_unity_project(project: Project, folder: Path | None, paths: list[Path]) -> None:
    classes, words, parameter_reads = Classes(), Counter[bytes](), Counter[bytes]()

    def index(source: Source) -> None:
        data = encode(source.text)
        classes.add_file(source.path, syntax.parse(data).root_node)
        words.update({*re.findall(rb"\w+", data), *(b"." + word for word in re.findall(rb"\.\s*(\w+)", data))})
        parameter_reads.update(re.findall(rb'(?:WithDefault\s*\(|resetParameters\s*\[)\s*("[^"]*")', data))

    project.each(paths, "Reading C#", index)
    installed = installed_package(folder) if folder else None
    target = project.options.target or installed
    if target is None or target < ALWAYS:
        if words[b"MLAgents"] or classes.heirs("Agent"):
            project.plan.skipped[folder if folder and project.owns(folder) else project.path] = (
                f"its C# needs a target, and no Packages/manifest.json gives a version of {PACKAGE} from 1.0 on; "
                "pass one, as in --unity-package 2.0"
            )
        return
    source = project.options.source or (installed if installed and installed < target else None)
    codebase = Codebase(project, classes, Scenes(project, folder), target, source, words, parameter_reads)
    project.each([path for path in paths if project.owns(path)], "Migrating C#", partial(_migrate_file, codebase))
    hazards.report_old_models(codebase, folder)


def _migrate_file(codebase: Codebase, source: Source) -> None:
    script = Script(source, codebase)
    for version, rule in _RULES:
        if version <= codebase.target:
            script.run(rule)
    codebase.project.plan.rewrite(source, script.draft.text)
