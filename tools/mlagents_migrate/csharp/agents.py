"""Rules for an agent's observations, episodes and life cycle."""

from itertools import takewhile

from tree_sitter import Node

from mlagents_migrate.csharp import syntax
from mlagents_migrate.csharp.resolver import Use
from mlagents_migrate.csharp.script import Script
from mlagents_migrate.csharp.syntax import children, enclosing, name_of, parent, part, text


def reward_before_done(script: Script) -> None:
    """`Done()` used to set a flag. Now it ends the episode at once, so a later reward would land in the next one."""
    endings = [use.statement for use in script.uses("Agent", "Done") if use.statement]
    rewards = [use.statement for use in script.uses("Agent", "AddReward", "SetReward")]
    for ending in endings:
        if parent(ending).type not in ("block", "switch_section"):
            continue
        siblings = children(parent(ending))
        rest = siblings[siblings.index(ending) + 1 :]
        run = takewhile(lambda statement: statement in rewards or statement in endings, rest)
        later = [statement for statement in run if statement in rewards]
        if later and b"#" not in script.draft.data[ending.end_byte : later[-1].start_byte]:
            script.remove_statement(ending)
            is_inline = ending.start_point[0] == later[-1].start_point[0]
            if is_inline:
                script.wrap(later[-1], "", f" {text(ending)}")
            else:
                script.draft.insert(script.end_of_line(later[-1]), f"\n{script.indent(ending)}{text(ending)}")


def pass_vector_sensor(script: Script) -> None:
    """`AddVectorObs(x)` becomes `sensor.AddObservation(x)`, in the hook and in helpers that only it reaches."""
    additions = [use for use, _ in script.calls("Agent", "AddVectorObs") if text(use.receiver) in ("", "this", "base")]
    inherited = [(use, given) for use, given in script.calls("Agent", "CollectObservations") if not use.arguments]
    for hook in script.overrides("Agent", "CollectObservations"):
        if syntax.parameters(hook):
            continue
        helpers = _helpers_that_observe(script, hook, additions)
        sensor = syntax.unused_name("sensor", parent(hook))
        for method in (hook, *helpers):
            script.prepend_argument(part(method, "parameters"), f"VectorSensor {sensor}")
        for use in (use for calls in helpers.values() for use in calls):
            script.prepend_argument(part(use.whole, "arguments"), sensor)
        for use in additions:
            if _method_around(use) in (hook, *helpers):
                name = "AddOneHotObservation" if len(use.arguments) == 2 else "AddObservation"
                script.replace(use.access, f"{sensor}.{name}")
        for use, given in inherited:
            if use.is_through_base and _method_around(use) == hook:
                script.append_argument(given, sensor)
    for use, _ in inherited:
        if not use.is_through_base or name_of(_method_around(use)) != "CollectObservations":
            script.note(use.name, "CollectObservations() now needs a sensor.", "Remove the call: the agent makes it.")


def _helpers_that_observe(script: Script, hook: Node, additions: list[Use]) -> dict[Node, list[Use]]:
    """The methods that need the sensor and can be given it, each with its calls."""
    helpers: dict[Node, list[Use]] = {}
    waiting = [_method_around(use) for use in additions]
    while waiting:
        method = waiting.pop()
        if method is None or method in helpers or parent(method) != parent(hook):
            continue
        if calls := script.called_only_here(method):
            helpers[method] = calls
            waiting += map(_method_around, calls)
    while strays := [
        method for method, calls in helpers.items() if any(_method_around(use) not in (hook, *helpers) for use in calls)
    ]:
        for method in strays:
            del helpers[method]
    return helpers


def _method_around(use: Use) -> Node | None:
    return enclosing(use.name, "method_declaration")


def reach_settings(script: Script) -> None:
    for use in script.uses("AgentParameters", "maxStep"):
        if holder := _member_name(use.receiver, "agentParameters"):
            script.replace_span(holder, use.name, "MaxStep")
    for use in script.uses("Brain", "brainParameters"):
        holder = _member_name(use.receiver, "brain")
        if holder and script.types.belongs_to(Use.at(holder), "Agent"):
            script.replace_span(holder, use.name, "GetComponent<BehaviorParameters>().BrainParameters")


def _member_name(expression: Node | None, name: str) -> Node | None:
    last = expression and (syntax.optional(expression, "name") or expression)
    return last if text(last) == name else None


def override_unity_messages(script: Script) -> None:
    """Unity calls only the most derived `OnEnable`, so one that hides the agent's own leaves it uninitialised."""
    messages = ["OnEnable", "OnDisable", *(["Awake"] if script.target >= (2, 3) else [])]
    for method in script.methods("Agent", *messages):
        name, modifiers, agent = name_of(method), syntax.modifiers(method), script.types.class_around(method)
        if agent is None or "override" in modifiers or syntax.parameters(method):
            continue
        classes = script.codebase.classes
        hides_users_own = any(classes.introduced(base, name, 0) for base in classes.lineage(agent)[1:])
        is_overridden_publicly = {"public", "virtual"} <= modifiers.keys()
        returns = part(method, "returns")
        if hides_users_own or is_overridden_publicly or "abstract" in modifiers or text(returns) != "void":
            script.note(
                part(method, "name"),
                f"This {name} hides the one that Agent needs to run.",
                f"Make it `protected override void {name}()`, and call `base.{name}()` first.",
            )
            continue
        kept = "async " if "async" in modifiers else ""
        script.replace_span(next(iter(modifiers.values()), returns), returns, f"protected override {kept}void")
        if f"base.{name}(" not in text(method):
            script.begin_body(method, f"base.{name}();")
