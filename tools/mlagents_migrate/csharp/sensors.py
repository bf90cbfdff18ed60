"""Rules for sensors, actuators and their components."""

from tree_sitter import Node

from mlagents_migrate.csharp import syntax
from mlagents_migrate.csharp.resolver import Use
from mlagents_migrate.csharp.script import Script
from mlagents_migrate.csharp.syntax import children, name_of, optional, parent, part, text
from mlagents_migrate.csharp.tables import SENSOR_COMPONENTS

_LAZY_QUERIES = {"Select", "SelectMany", "Where", "Concat", "Take", "Skip", "Cast", "OrderBy", "Zip", "Repeat"}


def observe_lists(script: Script) -> None:
    for use, _ in script.calls("VectorSensor", "AddObservation"):
        for value in use.arguments:
            if _is_lazy(script, value):
                _make_list(script, value)


def write_lists(script: Script) -> None:
    for use, _ in script.calls("ObservationWriter WriteAdapter", "AddRange"):
        script.replace(use.name, "AddList")
        if use.arguments and script.types.type_of(use.arguments[0]) != "float[]":
            _make_list(script, use.arguments[0])


def _is_lazy(script: Script, value: Node) -> bool:
    if value.type == "identifier" and (declaration := script.types.local(value)):
        is_var = text(optional(parent(declaration), "type")) == "var"
        value = (syntax.initial_value(declaration) if is_var else None) or value
    is_query = value.type == "query_expression" or name_of(optional(value, "function")) in _LAZY_QUERIES
    return is_query or script.types.type_of(value) == "IEnumerable"


def _make_list(script: Script, value: Node) -> None:
    script.needed_namespaces.add("System.Linq")
    script.replace(value, f"{syntax.operand(value)}.ToList()")


def describe_with_specs(script: Script) -> None:
    for method in script.methods("ISensor", "GetObservationShape"):
        if script.codebase.classes.introduced(script.types.class_around(method) or "", "GetObservationSpec"):
            continue
        values = syntax.returned_values(method)  # An abstract method has none.
        shapes = [syntax.array_items(value) or [] for value in values]
        if all(len(shape) in (1, 3) for shape in shapes):
            _redeclare(script, method, "ObservationSpec", "GetObservationSpec")
            for value, shape in zip(values, shapes, strict=True):
                maker = "Vector" if len(shape) == 1 else "Visual"
                sizes = list(map(text, shape))
                if maker == "Visual" and script.target >= (3, 0):
                    sizes = [f"height: {sizes[0]}", f"width: {sizes[1]}", f"channels: {sizes[2]}"]
                script.replace(value, f"ObservationSpec.{maker}({', '.join(sizes)})")
        else:
            script.note(
                part(method, "name"),
                "A sensor now describes itself in GetObservationSpec().",
                "Return ObservationSpec.Vector(n), or ObservationSpec.Visual(height: h, width: w, channels: c).",
            )
    for method in script.methods("ISensor", "GetCompressionType"):
        if script.codebase.classes.introduced(script.types.class_around(method) or "", "GetCompressionSpec"):
            continue
        _redeclare(script, method, "CompressionSpec", "GetCompressionSpec")
        for value in syntax.returned_values(method):
            is_none = text(value).endswith("SensorCompressionType.None") and value.type == "member_access_expression"
            script.replace(value, "CompressionSpec.Default()" if is_none else f"new CompressionSpec({text(value)})")
    for method in script.overrides(SENSOR_COMPONENTS, "GetObservationShape", "IsVisual", "IsVector"):
        script.remove_word(syntax.modifiers(method)["override"])
    for use in map(Use.at, script.names("GetObservationShape", "GetCompressionType")):
        owner = script.types.type_of(use.receiver) if use.receiver else script.types.class_around(use.name)
        if use.call and script.types.derives(owner, "ISensor", "VectorSensor", "CameraSensor", "StackingSensor"):
            advice = "Read GetObservationSpec().Shape, or GetCompressionSpec().SensorCompressionType."
            script.note(use.name, f"Sensors no longer have {text(use.name)}().", advice)
    for use, _ in script.calls("CameraSensor", "ObservationToTexture"):
        if len(use.arguments) == 3:
            script.note(use.name, "ObservationToTexture no longer returns a texture.", "Pass it one to fill.")


def create_arrays(script: Script) -> None:
    for owners, name, item in (
        (SENSOR_COMPONENTS, "CreateSensor", "ISensor"),
        ("ActuatorComponent", "CreateActuator", "IActuator"),
    ):
        for method in script.overrides(owners, name):
            _redeclare(script, method, f"{item}[]", f"{name}s")
            for value in syntax.returned_values(method):
                script.wrap(value, f"new {item}[] {{ ", " }")
        for use, _ in script.calls(owners, name):
            script.note(use.name, f"{name}() is now {name}s().", "Call that, and use each item of the array.")


def _redeclare(script: Script, method: Node, returns: str, name: str) -> None:
    script.replace(part(method, "returns"), returns)
    script.replace(part(method, "name"), name)


def add_actuator_heuristic(script: Script) -> None:
    for name in script.type_names("IActuator"):
        declaration, actuator = parent(parent(name)), script.types.class_around(name)
        if parent(name).type != "base_list" or declaration.type == "interface_declaration" or actuator is None:
            continue
        if not script.codebase.classes.introduced(actuator, "Heuristic") and (
            body := children(part(declaration, "body"))
        ):
            script.add_method(body[-1], "public void Heuristic(in ActionBuffers actionBuffersOut)", [])


def label_image_axes(script: Script) -> None:
    """Package 3.0 put channels first. Labels say the same in either order, so a second run cannot scramble them."""
    lists = [(given, "height width channels obsType") for _, given in script.calls("ObservationSpec", "Visual")]
    if script.names("ObservationWriter"):
        for element in syntax.descendants(script.root, "element_access_expression"):
            if script.types.type_of(part(element, "expression")) in ("ObservationWriter", "WriteAdapter"):
                lists.append((part(element, "subscript"), "h w ch"))
    stated, is_older = script.codebase.project.options.source, script.predates((3, 0))
    for given, labels in lists:
        values = syntax.arguments(given)
        if len(values) < 3 or optional(children(given, "argument")[0], "name"):
            continue
        if stated < (3, 0) if stated else is_older:
            for argument, label in zip(children(given, "argument"), labels.split(), strict=False):
                if not optional(argument, "name"):
                    script.draft.insert(argument.start_byte, f"{label}: ")
        elif is_older or not stated:
            script.note(
                given,
                "From package 3.0 the order is channels, height, width, and both orders compile.",
                "If this was written for an older package, run again with --from and that version.",
            )


def perceive_unbatched(script: Script) -> None:
    for use, given in script.calls("RayPerceptionSensor", "Perceive"):
        if len(use.arguments) == 1:
            script.append_argument(given, "false")
