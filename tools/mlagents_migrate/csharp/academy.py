"""Rules for the Academy, environment parameters and side channels."""

from tree_sitter import Node

from mlagents_migrate.csharp import syntax
from mlagents_migrate.csharp.classes import written_type
from mlagents_migrate.csharp.resolver import Use
from mlagents_migrate.csharp.script import Script
from mlagents_migrate.csharp.syntax import is_part, parent, part, text
from mlagents_migrate.csharp.tables import SIDE_CHANNELS

_PARAMETERS = "Academy.Instance.EnvironmentParameters"
_BUILT_IN_CHANNELS = {"FloatPropertiesChannel": _PARAMETERS, "StatsSideChannel": "Academy.Instance.StatsRecorder"}


def find_instance(script: Script) -> None:
    for use in map(Use.at, script.names("FindObjectOfType")):
        if use.call and script.types.type_of(use.call) == "Academy" and script.types.imports.uses_toolkit:
            script.replace(use.call, "Academy.Instance")
    for name in script.type_names("Academy"):
        if syntax.enclosing(name, "base_list") and script.types.imports.uses_toolkit:
            script.note(
                name,
                "Academy can no longer be derived from.",
                "Derive from MonoBehaviour: InitializeAcademy becomes Awake, AcademyStep becomes FixedUpdate, and "
                "AcademyReset a handler of Academy.Instance.OnEnvironmentReset. Delete the class if it is empty.",
            )


def read_reset_parameters(script: Script) -> None:
    for use in script.uses("Academy", "resetParameters"):
        element = parent(use.access)
        if not is_part(use.access, "element_access_expression", "expression") or syntax.is_written(element):
            continue
        key = text(syntax.arguments(part(element, "subscript"))[0])
        default = script.codebase.scenes.reset_parameter(key[1:-1]) if key.startswith('"') else None
        if default is not None:
            script.replace(element, f"{_PARAMETERS}.GetWithDefault({key}, {default}f)")


def reach_side_channels(script: Script) -> None:
    for use in script.uses("Academy SideChannelUtils", "RegisterSideChannel", "UnregisterSideChannel"):
        script.replace(use.access, f"SideChannelsManager.{text(use.name)}")
    for use, _ in script.calls("Academy SideChannelUtils", "GetSideChannel"):
        channel = script.types.type_of(use.whole)
        if isinstance(channel, str) and channel in _BUILT_IN_CHANNELS:
            script.replace(use.whole, _BUILT_IN_CHANNELS[channel])
        else:
            script.note(use.name, "GetSideChannel no longer exists.", "Keep a reference to the channel you register.")


def retype_parameters(script: Script) -> None:
    """A variable that holds the Academy's parameters or statistics takes their new type."""
    retyped: dict[Node, str] = {}
    for use in script.uses("Academy", "FloatProperties", "EnvironmentParameters", "StatsRecorder"):
        holder: Node | None = parent(use.access)
        if is_part(use.access, "assignment_expression", "right"):
            variable = part(parent(use.access), "left")
            holder = script.types.variable(syntax.optional(variable, "name") or variable)
        declared = written_type(holder) if holder else None
        if declared and text(declared) in ("IFloatProperties", *_BUILT_IN_CHANNELS):
            retyped[declared] = "StatsRecorder" if text(use.name) == "StatsRecorder" else "EnvironmentParameters"
    for declared, new in retyped.items():
        script.replace(declared, new)


def protect_message_handlers(script: Script) -> None:
    for method in script.overrides(SIDE_CHANNELS, "OnMessageReceived"):
        if public := syntax.modifiers(method).get("public"):
            script.replace(public, "protected")
        if syntax.parameter_types(method) == ["byte[]"]:
            script.note(
                part(method, "name"),
                "Side channels no longer exchange byte arrays.",
                "Read from an IncomingMessage and send an OutgoingMessage, here and in Python.",
            )
