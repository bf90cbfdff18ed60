"""Rules for action masks. In every old form, the indices given are the forbidden ones."""

from tree_sitter import Node

from mlagents_migrate.csharp import syntax
from mlagents_migrate.csharp.resolver import Use
from mlagents_migrate.csharp.script import Script
from mlagents_migrate.csharp.syntax import children, enclosing, parent, part, text


def move_to_hook(script: Script) -> None:
    """Masks were set while observing. Methods that do nothing else are now called from a hook of their own."""
    settings = [use for use, _ in script.calls("Agent", "SetActionMask")]
    for observe in script.overrides("Agent", "CollectObservations") if settings else ():
        mask = syntax.unused_name("actionMask", parent(observe))
        moved = []
        for helper in children(parent(observe), "method_declaration"):
            own = [use for use in settings if enclosing(use.name, "method_declaration") == helper]
            call = _movable_call(script, helper, observe) if own else None
            if call is None or not all(use.receiver is None and _is_single(script, use) is not None for use in own):
                continue
            use, statement = call
            script.prepend_argument(part(helper, "parameters"), f"DiscreteActionMasker {mask}")
            for setting in own:
                script.replace(setting.access, f"{mask}.SetMask")
                if len(setting.arguments) == 1:
                    script.prepend_argument(part(setting.whole, "arguments"), "0")
                if _is_single(script, setting):
                    script.wrap(setting.arguments[-1], "new[] { ", " }")
            script.remove_statement(statement)
            condition = f"if ({text(part(statement, 'condition'))}) " if statement.type == "if_statement" else ""
            moved.append(f"{condition}{text(use.access)}({mask});")
        if moved:
            if "base.CollectObservations(" in text(observe):
                moved.insert(0, f"base.CollectDiscreteActionMasks({mask});")
            script.add_method(
                observe, f"public override void CollectDiscreteActionMasks(DiscreteActionMasker {mask})", moved
            )


def _movable_call(script: Script, helper: Node, observe: Node) -> tuple[Use, Node] | None:
    """The helper's one call, and its statement in `observe`: `Helper();` or `if (field) Helper();`."""
    calls = script.called_only_here(helper)
    if not calls or len(calls) > 1 or syntax.parameters(helper) or syntax.identifiers(helper, "AddVectorObs"):
        return None
    statement = calls[0].statement
    if statement and parent(parent(statement)).type == "if_statement" and len(children(parent(statement))) == 1:
        statement = parent(statement)
    if statement and parent(statement).type == "if_statement":
        statement = parent(statement)
        names = syntax.descendants(statement, "identifier")
        if syntax.optional(statement, "alternative") or any(map(script.types.local, names)):
            return None
    returns = syntax.descendants(observe, "return_statement")
    if statement is None or parent(parent(statement)) != observe or any(returns):
        return None
    return calls[0], statement


def _is_single(script: Script, use: Use) -> bool | None:
    """Whether the call names one index or a collection of them. None if its type is unknown."""
    if not use.arguments:
        return None
    kind = script.types.type_of(use.arguments[-1])
    if kind in ("int[]", "IEnumerable") or syntax.array_items(use.arguments[-1]) is not None:
        return False
    return True if kind == "int" else None


def disable_each_action(script: Script) -> None:
    for use, given in script.calls("IDiscreteActionMask", "WriteMask"):
        if use.statement is None or len(use.arguments) != 2 or syntax.has_labels(given):
            script.note(
                use.name, "WriteMask no longer exists.", "Call SetActionEnabled(branch, index, false) for each."
            )
            continue
        branch, indices = use.arguments
        disable = f"{text(use.receiver)}.SetActionEnabled({text(branch)}, "
        if items := syntax.array_items(indices):
            lines = [f"{disable}{text(item)}, false);" for item in items]
        else:
            index = syntax.unused_name("forbidden", enclosing(use.name, "method_declaration") or script.root)
            lines = [f"foreach (var {index} in {text(indices)})", "{", f"\t{disable}{index}, false);", "}"]
        script.replace_statement(use.statement, lines)
