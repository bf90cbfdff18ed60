"""Applies the tables of renamed and removed members and types."""

from tree_sitter import Node

from mlagents_migrate.csharp import syntax, tables
from mlagents_migrate.csharp.classes import Class, Type
from mlagents_migrate.csharp.script import Script
from mlagents_migrate.csharp.syntax import parent, part, text


def rename_members(script: Script) -> None:
    for version, owners, renames in tables.RENAMED_MEMBERS:
        if version > script.target:
            continue
        for method in script.overrides(owners, *renames):
            _rename(script, part(method, "name"), renames, script.types.class_around(method))
        for use in script.uses(owners, *renames):
            owner = script.types.type_of(use.receiver) if use.receiver else script.types.class_around(use.name)
            _rename(script, use.name, renames, owner if script.types.derives(owner, *owners.split()) else None)


def _rename(script: Script, name: Node, renames: dict[str, str], owner: Type | None) -> None:
    old, new = text(name), renames[text(name)]
    if isinstance(owner, Class) and (rival := _relative_that_declares(script, owner, old, new)):
        script.note(
            name,
            f"{old} is now {new}, but {rival.name} has its own {new}.",
            f"Rename {rival.name}.{new}, then run the migration again.",
        )
    else:
        script.replace(name, new)


def _relative_that_declares(script: Script, owner: Class, old: str, new: str) -> Class | None:
    """The new name would collide with that class's member, or worse, silently call it."""
    classes = script.codebase.classes
    eldest = [base for base in classes.lineage(owner) if isinstance(base, Class) and base.bases][-1]
    takes_nothing = old in ("InitializeAgent", "AgentReset", "Done")
    for relative in classes.heirs(eldest):
        own = relative.members.get(new, ())
        if any(not takes_nothing or 0 in (member.argument_counts or [0]) for member in own):
            return relative
        if {old, new} <= relative.overrides:
            return relative
    return None


def rename_types(script: Script) -> None:
    for version, renames in tables.RENAMED_TYPES:
        if version <= script.target and script.types.imports.uses_toolkit:
            for name in script.type_names(*renames):
                script.replace(name, renames[text(name)])


def methods_to_properties(script: Script) -> None:
    for use, arguments in script.calls("Agent Academy", *tables.PROPERTIES):
        script.replace_span(use.name, arguments, tables.PROPERTIES[text(use.name)])
    for use, arguments in script.calls("Academy", "EnableAutomaticStepping", "DisableAutomaticStepping"):
        value = "true" if text(use.name).startswith("Enable") else "false"
        script.replace_span(use.name, arguments, f"AutomaticSteppingEnabled = {value}")


def report_removed(script: Script) -> None:
    """Runs last, so it sees only what no rule could rewrite."""
    for version, owners, names, advice in tables.REMOVED_MEMBERS:
        if version <= script.target:
            found = [use.name for use in script.uses(owners, *names.split())]
            for name in found + [part(method, "name") for method in script.overrides(owners, *names.split())]:
                script.note(name, f"{text(name)} no longer exists.", advice)
    if not script.types.imports.uses_toolkit:
        return
    for version, names, advice in tables.REMOVED_TYPES:
        if version <= script.target:
            for name in script.type_names(*names.split()):
                script.note(name, f"The type {text(name)} no longer exists.", advice)
    for name in script.type_names("Monitor"):
        # .NET has a Monitor too, with other methods.
        if syntax.name_of(parent(name)) in ("Log", "SetActive", "RemoveValue", "RemoveAllValues", "verticalOffset"):
            script.note(name, "The type Monitor no longer exists.", tables.COPY_EXAMPLE)
    if script.target < (2, 3):
        for name in script.type_names("AgentInfo"):
            script.note(
                name,
                "AgentInfo is internal to the package from 1.0 to 2.2.",
                "Use package 2.3 or later, or keep this code in a fork of the package.",
            )
