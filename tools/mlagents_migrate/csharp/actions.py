"""Rules for actions: from `float[]` and text to `ActionBuffers`."""

import re

from tree_sitter import Node

from mlagents_migrate.csharp import syntax
from mlagents_migrate.csharp.scenes import CONTINUOUS, DISCRETE
from mlagents_migrate.csharp.script import Script
from mlagents_migrate.csharp.syntax import children, is_part, name_of, parent, part, text

_SEGMENT = {CONTINUOUS: "ContinuousActions", DISCRETE: "DiscreteActions"}
_ROUNDS = re.compile(r"(Mathf\.(Floor|Round|Ceil)ToInt|(System\.)?Convert\.ToInt32)\(")


def drop_text_action(script: Script) -> None:
    passed_on = []
    for use, _ in script.calls("Agent", "AgentAction"):
        if len(use.arguments) > 1:
            script.draft.replace(use.arguments[0].end_byte, use.arguments[-1].end_byte, "")
            passed_on += use.arguments[1:]
    for method in script.overrides("Agent", "AgentAction"):
        parameters = syntax.parameters(method)
        used = [
            use for extra in parameters[1:] for use in script.types.references(extra, method) if use not in passed_on
        ]
        if used:
            script.note(
                used[0],
                "Text and custom actions no longer exist.",
                "Send this through a side channel, remove the parameter, and run the migration again.",
            )
        elif len(parameters) > 1:
            script.draft.replace(parameters[0].end_byte, parameters[-1].end_byte, "")


def heuristic_fills_array(script: Script) -> None:
    """The old body stays whole under a new name, so each of its `return`s still works."""
    kept = {}
    for method in script.overrides("Agent", "Heuristic"):
        if not syntax.parameters(method):
            kept[parent(method)] = name = _keep_privately(script, method, "HeuristicActions")
            body = [f"var chosen = {name}();", *_copy_loop("chosen", "actionsOut", "")]
            script.add_method(method, "public override void Heuristic(float[] actionsOut)", body)
    for use, _ in script.calls("Agent", "Heuristic"):
        if not use.arguments:
            own = kept.get(syntax.enclosing(use.name, "declaration_list") or use.name)
            if own and text(use.receiver) in ("", "this"):
                script.replace(use.name, own)
            else:
                script.note(use.name, "Heuristic() no longer returns the actions.", "Pass it a buffer to fill.")


def receive_buffers(script: Script) -> None:
    for method, array, kind in _array_overrides(script, "OnActionReceived"):
        references = script.types.references(array, method)
        buffers = _take_buffers(script, method, array, "ActionBuffers")
        if not any(syntax.is_written(_element(reference) or reference) for reference in references):
            references = _pass_to_base(script, references, "OnActionReceived", buffers)
        if not references:
            continue
        if all(_works_on_segment(reference, kind) for reference in references):
            value = f"{buffers}.{_SEGMENT[kind]}"
        else:
            value = buffers + _copy_as_floats(script, kind)
        script.begin_body(method, f"var {name_of(array)} = {value};")


def heuristic_fills_buffers(script: Script) -> None:
    for method, array, kind in _array_overrides(script, "Heuristic"):
        references = script.types.references(array, method)
        stores = [store for store in map(_store_through, references) if store]
        if all(
            _store_through(found) or _works_on_segment(found, kind) or _is_passed_to_base(found, "Heuristic")
            for found in references
        ):
            buffers = _take_buffers(script, method, array, "in ActionBuffers")
            if _pass_to_base(script, references, "Heuristic", buffers):
                script.begin_body(method, f"var {name_of(array)} = {buffers}.{_SEGMENT[kind]};")
            for store in stores if kind == DISCRETE else ():
                _make_int(script, part(store, "right"))
            continue
        name = _keep_privately(script, method, "FillHeuristicActions")
        body = [
            f"var actionsOut = actionBuffers.{_SEGMENT[kind]};",
            "var chosen = new float[actionsOut.Length];",
            f"{name}(chosen);",
            *_copy_loop("chosen", "actionsOut", "(int)" if kind == DISCRETE else ""),
        ]
        script.add_method(method, "public override void Heuristic(in ActionBuffers actionBuffers)", body)


def pass_buffers(script: Script) -> None:
    for use, _ in script.calls("Agent", "OnActionReceived", "Heuristic"):
        if len(use.arguments) != 1 or not _is_float_array(script, use.arguments[0]):
            continue
        kind = script.action_kind(use)
        if kind == CONTINUOUS:
            script.wrap(use.arguments[0], "new ActionBuffers(", ", new int[0])")
        elif kind == DISCRETE and text(use.name) == "OnActionReceived":
            script.wrap(use.arguments[0], "ActionBuffers.FromDiscreteActions(", ")")
        elif kind or not use.is_through_base:
            script.note(use.name, f"{text(use.name)} now takes ActionBuffers.", "Pass a `new ActionBuffers(...)`.")


def read_stored_actions(script: Script) -> None:
    for use, arguments in script.calls("Agent", "GetAction"):
        if kind := script.action_kind(use):
            script.replace_span(use.name, arguments, "GetStoredActionBuffers()" + _copy_as_floats(script, kind))


def read_action_spec(script: Script) -> None:
    for use in script.uses("BrainParameters", "VectorActionSize", "NumActions", "VectorActionSpaceType"):
        element, above = _element(use.access), parent(use.access)
        if syntax.is_written(element or use.access) or use.receiver is None:
            continue
        agent = script.types.class_around(use.name)
        kind = script.codebase.action_kind(agent) if script.types.derives(agent, "Agent") else None
        if text(use.name) == "VectorActionSpaceType":
            if match := re.fullmatch(r"\s*([=!])=\s*SpaceType\.(\w+)", text(above).removeprefix(text(use.access))):
                test = f"ActionSpec.Num{match[2]}Actions {'>' if match[1] == '=' else '=='} 0"
                script.replace_span(use.name, above, test)
        elif kind and text(use.name) == "NumActions":
            script.replace(use.name, f"ActionSpec.Num{_SEGMENT[kind]}")
        elif kind == DISCRETE:
            script.replace(use.name, "ActionSpec.BranchSizes")
        elif kind == CONTINUOUS and element and text(part(element, "subscript")) == "[0]":
            script.replace_span(use.name, element, "ActionSpec.NumContinuousActions")


def _array_overrides(script: Script, name: str) -> list[tuple[Node, Node, str]]:
    """Each override that takes a `float[]`, with that parameter and the agent's kind of action."""
    found = []
    for method in script.overrides("Agent", name):
        agent = script.types.class_around(method)
        if agent is None or syntax.parameter_types(method) != ["float[]"]:
            continue
        siblings = [other for other in script.methods("Agent", name) if parent(other) == parent(method)]
        if any(syntax.parameter_types(other) == ["ActionBuffers"] for other in siblings):
            script.note(part(method, "name"), f"{name} is overridden in both forms.", "Remove the `float[]` one.")
        elif kind := script.codebase.action_kind(agent):
            found.append((method, syntax.parameters(method)[0], kind))
        else:
            script.note(
                part(method, "name"),
                f"{name} now takes ActionBuffers, and no scene settles which kind of actions {agent.name} has.",
                f"Run again with --actions {agent.name}=continuous or --actions {agent.name}=discrete.",
            )
    return found


def _take_buffers(script: Script, method: Node, array: Node, declared_as: str) -> str:
    name = syntax.unused_name("actionBuffers", method)
    script.replace(array, f"{declared_as} {name}")
    return name


def _is_passed_to_base(reference: Node, method: str) -> bool:
    return text(parent(parent(parent(reference)))).replace(" ", "") == f"base.{method}({text(reference)})"


def _pass_to_base(script: Script, references: list[Node], method: str, buffers: str) -> list[Node]:
    """Returns the other references."""
    passed = [reference for reference in references if _is_passed_to_base(reference, method)]
    for reference in passed:
        script.replace(reference, buffers)
    return [reference for reference in references if reference not in passed]


def _element(array: Node) -> Node | None:
    return parent(array) if is_part(array, "element_access_expression", "expression") else None


def _store_through(array: Node) -> Node | None:
    """The statement `array[i] = value`."""
    element = _element(array)
    if element and is_part(element, "assignment_expression", "left"):
        store = parent(element)
        if text(part(store, "operator")) == "=" and parent(store).type == "expression_statement":
            return store
    return None


def _works_on_segment(array: Node, kind: str) -> bool:
    """Whether this use means the same on an `ActionSegment`. Discrete elements are ints, so `a[0] / 2` does not."""
    if is_part(array, "member_access_expression", "expression"):
        return name_of(parent(array)) == "Length"
    element = _element(array)
    if element is None:
        return kind == CONTINUOUS and is_part(array, "foreach_statement", "right")
    above = parent(element)
    if kind == CONTINUOUS:
        return not {"ref", "out"} & {child.type for child in above.children}
    if above.type == "binary_expression":
        return text(part(above, "operator")) in ("==", "!=", "<", ">", "<=", ">=")
    if above.type == "variable_declarator":
        return text(part(parent(above), "type")) == "float"
    return above.type == "cast_expression" or (
        above.type == "argument" and bool(_ROUNDS.match(text(parent(parent(above)))))
    )


def _make_int(script: Script, value: Node) -> None:
    if whole := re.fullmatch(r"(-?\d+)(?:\.0*)?[fF]?", text(value)):
        script.replace(value, whole[1])
    elif value.type == "conditional_expression":
        for branch in children(value)[1:]:
            _make_int(script, branch)
    elif script.types.type_of(value) != "int":
        script.replace(value, f"(int){syntax.operand(value)}")


def _is_float_array(script: Script, value: Node) -> bool:
    return value.type == "implicit_array_creation_expression" or script.types.type_of(value) == "float[]"


def _copy_as_floats(script: Script, kind: str) -> str:
    script.needed_namespaces.add("System.Linq")
    return f".{_SEGMENT[kind]}{'.Select(System.Convert.ToSingle)' if kind == DISCRETE else ''}.ToArray()"


def _copy_loop(source: str, target: str, cast: str) -> list[str]:
    return [
        f"for (var i = 0; i < {source}.Length && i < {target}.Length; i++)",
        "{",
        f"\t{target}[i] = {cast}{source}[i];",
        "}",
    ]


def _keep_privately(script: Script, method: Node, wanted: str) -> str:
    name = syntax.unused_name(wanted, parent(method))
    modifiers = list(syntax.modifiers(method).values())
    script.replace_span(modifiers[0], modifiers[-1], "private")
    script.replace(part(method, "name"), name)
    return name
