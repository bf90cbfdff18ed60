"""Reports code that compiles on the target, but behaves differently there."""

import re
from pathlib import Path

from tree_sitter import Node

from mlagents_migrate.csharp import syntax, tables
from mlagents_migrate.csharp.script import Codebase, Script
from mlagents_migrate.csharp.syntax import children, enclosing, name_of, part, text
from mlagents_migrate.source import encode

_CALLS_BY_NAME = ("Invoke", "InvokeRepeating", "SendMessage", "SendMessageUpwards", "BroadcastMessage")
_EVERY_STEP = ("Update", "FixedUpdate", "LateUpdate", "OnActionReceived", "CollectObservations")
_CONDITIONS = ("if_statement", "switch_statement")


def code_after_done(script: Script) -> None:
    source = script.codebase.declared_source
    endings = [use.statement for use in script.uses("Agent", "Done") if use.statement]
    for ending in endings:
        if not (source and source >= (0, 14)) and _can_continue(ending, endings):
            script.note(
                ending,
                "The episode now ends at once, so the code that follows sees the reset agent, and its rewards go to "
                "the next episode.",
                "Make EndEpisode() the last thing that runs, or `return` after it.",
            )


def _can_continue(node: Node, endings: list[Node]) -> bool:
    """Whether anything but more endings can run after a statement, within its method."""
    while node.type not in syntax.FUNCTIONS and node.parent is not None:
        if node.parent.type in ("block", "switch_section"):
            siblings = children(node.parent)
            following = next((other for other in siblings[siblings.index(node) + 1 :] if other not in endings), None)
            if following and following.type == "break_statement":
                node = enclosing(node, "switch_statement", *syntax.LOOPS) or syntax.parent(node)
                continue
            if following:
                return following.type != "return_statement"
        node = syntax.parent(node)
        if node.type in syntax.LOOPS:
            return True
    return False


def report_all(script: Script) -> None:
    _names_in_strings(script)
    _unread_branches(script)
    _decisions_and_rays(script)
    if script.target >= (1, 2) and script.predates((1, 2)):
        _redrawn_parameters(script)
    if script.target >= (1, 6):
        _endings_that_throw(script)
    _heuristics(script)


def _names_in_strings(script: Script) -> None:
    for name in script.names(*_CALLS_BY_NAME):
        call = enclosing(name, "invocation_expression")
        for value in syntax.arguments(part(call, "arguments"))[:1] if call else ():
            old = text(value).strip('"')
            is_own = script.codebase.classes.introduced(script.types.class_around(name) or "", old)
            if value.type == "string_literal" and old in tables.RENAMED_IN_AGENT and not is_own:
                new = tables.RENAMED_IN_AGENT[old]
                script.note(value, f"An agent's {old} is now {new}.", f'If this names that method, write "{new}".')


def _unread_branches(script: Script) -> None:
    for offset, code in syntax.skipped_branches(script.root):
        if script.draft.text != script.original and re.search(r"\w\s*\(|MLAgents", code):
            script.codebase.project.plan.note(
                script.path,
                script.draft.original_line(offset),
                "This branch cannot be read together with the one above, so it is not migrated.",
                "Give it the same changes by hand.",
            )


def _decisions_and_rays(script: Script) -> None:
    codebase = script.codebase
    bases = [name for name in script.type_names("Agent") if enclosing(name, "base_list")]
    rays = script.type_names(*tables.RAY_SENSORS.split())
    if not (bases or rays) or not (script.predates((0, 14)) or codebase.classes.heirs("Academy")):
        return
    for name in bases:
        if script.types.is_inside(name, "Agent") and not codebase.files_mentioning[b"RequestDecision"]:
            script.note(
                name,
                "Agents no longer ask for decisions by themselves.",
                "Add a Decision Requester component beside this script, with the old decision interval as its period.",
            )
    for name in rays[:1]:
        script.note(name, "Ray length and radius now scale with the transform.", "Check them if its scale is not 1.")


def _redrawn_parameters(script: Script) -> None:
    for use, _ in script.calls("EnvironmentParameters", "GetWithDefault"):
        key = text(use.arguments[0]) if use.arguments else ""
        if script.codebase.parameter_reads[encode(key)] > 1 or _method_name(use.name) in _EVERY_STEP:
            script.note(
                use.name,
                f"If {key} is randomised, each read now draws a new value.",
                "Read it once, in OnEpisodeBegin(), and keep it in a field.",
            )


def _endings_that_throw(script: Script) -> None:
    for use in script.uses("Agent", "EndEpisode"):
        method = _method_name(use.name)
        if method in ("CollectObservations", "OnEpisodeBegin") and text(use.receiver) in ("", "this", "base"):
            script.note(use.name, f"EndEpisode() throws inside {method}().", "Call it from OnActionReceived() instead.")


def _heuristics(script: Script) -> None:
    for method in script.methods("Agent", "Heuristic", "FillHeuristicActions"):
        for parameter in syntax.parameters(method):
            for reference in script.types.references(parameter, method):
                if syntax.is_part(reference, "assignment_expression", "left"):
                    script.note(reference, "Replacing the array has no effect.", "Assign its elements instead.")
        stores = [
            store
            for store in syntax.descendants(method, "assignment_expression")
            if part(store, "left").type == "element_access_expression"
        ]
        if (
            script.target >= (2, 0)
            and script.predates((2, 0))
            and stores
            and all(enclosing(s, *_CONDITIONS) for s in stores)
        ):
            script.note(
                part(method, "name"),
                "The heuristic's actions now start from zero at each call, instead of keeping their last values.",
                "If an action should last after its key is released, keep it in a field.",
            )


def _method_name(node: Node) -> str:
    return name_of(enclosing(node, "method_declaration"))


def report_old_models(codebase: Codebase, unity_project: Path | None) -> None:
    project = codebase.project
    for path in project.own_files(".nn") if codebase.target >= (3, 0) and unity_project else ():
        if unity_project and path.is_relative_to(unity_project / "Assets"):
            project.plan.note(
                path,
                0,
                "From package 3.0 Unity runs models without Barracuda, whose format .nn is.",
                "Export an .onnx model from the run's checkpoint, or train again.",
            )
