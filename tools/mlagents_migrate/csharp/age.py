"""Dates a file by its use of the toolkit. Comments, strings and the user's own names say nothing of its age."""

from mlagents_migrate.csharp import syntax
from mlagents_migrate.csharp.script import Script
from mlagents_migrate.csharp.syntax import parent, text
from mlagents_migrate.csharp.tables import SENSOR_COMPONENTS


def date_file(script: Script) -> None:
    """Must see the file before any rule has changed it."""
    if (
        any(len(syntax.parameters(method)) > 1 for method in script.overrides("Agent", "AgentAction"))
        or script.uses("Agent", "agentParameters")
        or script.uses("Academy", "resetParameters")
        or script.overrides("Agent", "AgentOnDone")
        or script.type_names("RayPerception2D", "RayPerception3D")
    ):
        script.outdated_by = (0, 14)
    elif _has_only_the_old_namespace(script) or script.type_names("WriteAdapter"):
        script.outdated_by = (1, 0)
    elif (
        any(
            syntax.parameter_types(m) == ["float[]"] for m in script.overrides("Agent", "OnActionReceived", "Heuristic")
        )
        or script.calls("IDiscreteActionMask", "WriteMask")
        or script.overrides(SENSOR_COMPONENTS, "CreateSensor")
        or _lacks_successor(script, "GetObservationShape", "GetObservationSpec")
        or _lacks_successor(script, "GetCompressionType", "GetCompressionSpec")
    ):
        script.outdated_by = (2, 0)
    elif "Unity.Barracuda" in _spellings(script, "Barracuda"):
        script.outdated_by = (3, 0)


def _has_only_the_old_namespace(script: Script) -> bool:
    """Beside `Unity.MLAgents`, a bare `MLAgents` is the user's own."""
    spellings = _spellings(script, "MLAgents")
    return "MLAgents" in spellings and "Unity.MLAgents" not in spellings


def _spellings(script: Script, word: str) -> set[str]:
    """Each mention, with whatever qualifies it."""
    return {
        text(parent(name)).removeprefix("global::") if text(name.prev_sibling) == "." else word
        for name in script.names(word)
    }


def _lacks_successor(script: Script, old: str, new: str) -> bool:
    sensors = (script.types.class_around(method) or "" for method in script.methods("ISensor", old))
    return any(not script.codebase.classes.introduced(sensor, new) for sensor in sensors)
