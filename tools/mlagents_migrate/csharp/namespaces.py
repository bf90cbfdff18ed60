"""Namespaces that moved, and the `using` lines that migrated code needs."""

from tree_sitter import Node

from mlagents_migrate.csharp import syntax
from mlagents_migrate.csharp.classes import Class, using_directives
from mlagents_migrate.csharp.script import Script
from mlagents_migrate.csharp.syntax import is_part, optional, parent, text
from mlagents_migrate.csharp.tables import NAMESPACE_OF_TYPE

_INFERENCE_LIBRARIES = [((1, 0), "Barracuda"), ((3, 0), "Sentis"), ((4, 0), "InferenceEngine")]
_RUNS_MODELS = "Tensor TensorFloat TensorInt TensorShape IWorker Worker WorkerFactory ModelLoader NNModelData"


def move_under_unity(script: Script) -> None:
    classes = script.codebase.classes
    for name in filter(_begins_name, script.names("MLAgents")):
        # The user's own code may live in `namespace MLAgents`, as Unity's examples did. That stays.
        whole = _whole_name(name)
        parts = "".join(text(whole).split()).removeprefix("global::").split(".")
        is_users = any(
            isinstance(classes.resolve(".".join(parts[:end]), script.types.imports), Class)
            for end in range(2, len(parts) + 1)
        )
        brings_in_users = bool(script.names(*classes.names_in.get(".".join(parts), ())))
        if is_users or brings_in_users or parent(whole).type.endswith("namespace_declaration"):
            continue
        following = optional(parent(name), "name")
        if text(following) == "Sensor":
            script.replace(parent(name), "Unity.MLAgents.Sensors")
        else:
            script.replace(name, NAMESPACE_OF_TYPE.get(text(following).partition("<")[0], "Unity.MLAgents"))


def rename_inference_library(script: Script) -> None:
    libraries = [library for _, library in _INFERENCE_LIBRARIES]
    newest = [library for version, library in _INFERENCE_LIBRARIES if version <= script.target][-1]
    runs_models = bool(script.type_names(*_RUNS_MODELS.split()))
    for name in script.names(*libraries[: libraries.index(newest) + 1]):
        is_bare = text(name) == "Barracuda" and _begins_name(name) and syntax.enclosing(name, "using_directive")
        if not is_bare and not text(parent(name)).endswith(f"Unity.{text(name)}"):
            continue
        new = text(name) if runs_models else newest
        if new != newest:
            script.note(
                name,
                f"This script runs models with {new}, which the package has replaced with {newest}.",
                f"Port its tensors and workers to Unity.{newest}.",
            )
        if is_bare or new != text(name):
            script.replace(name, f"Unity.{new}" if is_bare else new)
    if script.target >= (3, 0) and not runs_models:
        for name in script.names("NNModel"):
            if script.types.names_library_type(name) or text(parent(name)).endswith("Barracuda.NNModel"):
                script.replace(name, "ModelAsset")
    for name in script.names("ENABLE_TENSORFLOW"):
        script.note(name, "TensorFlowSharp is gone.", "Remove this code, and give the agent an exported model.")


def add_usings(script: Script) -> None:
    imports = script.types.imports
    if imports.uses_toolkit or script.draft.text != script.original:
        for name in script.type_names(*NAMESPACE_OF_TYPE):
            if _begins_name(name) and text(name) not in imports.aliases:
                script.needed_namespaces.add(NAMESPACE_OF_TYPE[text(name)])
    missing = sorted(script.needed_namespaces - imports.namespaces)
    # Never inside an `#if`, nor before a `#define`.
    directives = [found for found in using_directives(script.root) if _is_unconditional(script, found)]
    if directives:
        last = ([found for found in directives if "MLAgents" in text(found)] or directives)[-1]
        for namespace in missing:
            script.draft.insert(script.end_of_line(last), f"\n{script.indent(last)}using {namespace};")
    elif missing:
        defines = syntax.children(script.root, "preproc_define", "preproc_undef")
        start = script.draft.data.find(b"\n", defines[-1].start_byte) + 1 if defines else 0
        script.draft.insert(start, "".join(f"using {namespace};\n" for namespace in missing) + "\n")


def _is_unconditional(script: Script, node: Node) -> bool:
    before = script.draft.data[: node.start_byte]
    return before.count(b"#if") == before.count(b"#endif")


def _begins_name(name: Node) -> bool:
    return not is_part(name, "qualified_name", "name") and not is_part(name, "member_access_expression", "name")


def _whole_name(node: Node) -> Node:
    while parent(node).type in ("qualified_name", "alias_qualified_name", "member_access_expression"):
        node = parent(node)
    return node
