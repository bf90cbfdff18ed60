"""The project's own classes, so that inheritance can be followed across files."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tree_sitter import Node

from mlagents_migrate.csharp import syntax
from mlagents_migrate.csharp.syntax import children, name_of, optional, text

_SIGNS_OF_TOOLKIT = rb"MLAgents|override\s+void\s+(Agent(Action|Reset|Step)|CollectObservations|InitializeAgent)\b"


@dataclass(frozen=True)
class Imports:
    """What one file can name without qualifying it."""

    namespaces: frozenset[str]
    aliases: dict[str, str]
    uses_toolkit: bool

    @classmethod
    def of(cls, root: Node) -> Imports:
        namespaces, aliases = {""}, {}
        for directive in using_directives(root):
            target = text(children(directive)[-1])
            if optional(directive, "name"):
                aliases[name_of(directive)] = target
            else:
                namespaces.add(target)
        for keyword in syntax.tokens(root, "namespace"):
            if keyword.type == "namespace":
                parts = _namespace_around(keyword, root).split(".")
                namespaces.update(".".join(parts[: end + 1]) for end in range(len(parts)))
        return cls(frozenset(namespaces), aliases, bool(re.search(_SIGNS_OF_TOOLKIT, root.text or b"")))


@dataclass(frozen=True)
class Member:
    type: str
    imports: Imports
    argument_counts: range | None = None  # of a method


@dataclass(eq=False)
class Class:
    """One of the user's types. The parts of a partial class are merged."""

    name: str
    namespace: str
    paths: list[Path] = field(default_factory=list)
    bases: list[tuple[str, Imports]] = field(default_factory=list)
    members: dict[str, list[Member]] = field(default_factory=dict)  # those it introduces: no overrides
    overrides: set[str] = field(default_factory=set)


# A user's class, or the bare name of a type from outside the project, such as "Agent" or "float[]".
Type = Class | str


class Classes:
    def __init__(self) -> None:
        self._by_name: dict[str, dict[str, Class]] = defaultdict(dict)
        self.names_in: dict[str, set[str]] = defaultdict(set)  # by namespace, what a `using` of it brings in

    def add_file(self, path: Path, root: Node) -> None:
        imports = Imports.of(root)
        for declaration in class_declarations(root):
            name, namespace = name_of(declaration), _namespace_around(declaration, root)
            self.names_in[namespace].add(name)
            if "static" in syntax.modifiers(declaration):  # It may hold extension methods.
                self.names_in[namespace].update(re.findall(r"(\w+)(?:<.*>)?\s*\(\s*this\s", text(declaration)))
            found = self._by_name[name].setdefault(namespace, Class(name, namespace))
            found.paths.append(path)
            for bases in children(declaration, "base_list"):
                found.bases += [(text(base), imports) for base in children(bases)]
            for member_name, member in member_declarations(declaration):
                if "override" in syntax.modifiers(member):
                    found.overrides.add(member_name)
                else:
                    found.members.setdefault(member_name, []).append(_describe(member, imports))

    def declared_by(self, declaration: Node, root: Node) -> Class | None:
        return self._by_name.get(name_of(declaration), {}).get(_namespace_around(declaration, root))

    def resolve(self, written: str, imports: Imports) -> Type:
        """The type that a file means by `written`. Collections come out as `Item[]`."""
        written = "".join(written.split()).removeprefix("global::").rstrip("?")
        if collection := re.fullmatch(r"(.+)\[,*\]|[\w.]*(?:List|HashSet|Queue|Dictionary)<(?:\w+,)?(.+)>", written):
            return f"{collection[1] or collection[2]}[]"
        qualifier, _, name = imports.aliases.get(written, written).partition("<")[0].rpartition(".")
        for namespace, found in self._by_name.get(name, {}).items():
            if f".{namespace}".endswith(f".{qualifier}") if qualifier else namespace in imports.namespaces:
                return found
        if qualifier and "MLAgents" not in imports.aliases.get(qualifier, qualifier):
            return f"{qualifier}.{name}"
        return name

    def lineage(self, start: Type) -> list[Type]:
        """The type, then all that it derives from, nearest first."""
        line = [start]
        for current in line:
            for written, imports in current.bases if isinstance(current, Class) else ():
                base = self.resolve(written, imports)
                # Other libraries have an `Agent` too.
                if base not in line and (base != "Agent" or imports.uses_toolkit):
                    line.append(base)
        return line

    def introduced(self, owner: Type, name: str, argument_count: int | None = None) -> Member | None:
        """The member of that name which the user's own code gives `owner`, if it fits the call."""
        for current in self.lineage(owner):
            if isinstance(current, Class):
                for member in current.members.get(name, ()):
                    counts = member.argument_counts
                    if argument_count is None or counts is None or argument_count in counts:
                        return member
        return None

    def heirs(self, ancestor: Type) -> list[Class]:
        """The user's classes that are, or derive from, `ancestor`."""
        return self._heirs.get(ancestor, [])

    @cached_property
    def _heirs(self) -> dict[Type, list[Class]]:
        """Made on first use, which is after the last file is added."""
        heirs = defaultdict(list)
        for namesakes in self._by_name.values():
            for found in namesakes.values():
                for ancestor in self.lineage(found):
                    heirs[ancestor].append(found)
        return heirs


def using_directives(root: Node) -> list[Node]:
    return [
        syntax.parent(word) for word in syntax.tokens(root, "using") if syntax.parent(word).type == "using_directive"
    ]


def class_declarations(root: Node) -> list[Node]:
    keywords = syntax.tokens(root, "class", "struct", "interface", "enum", "delegate")
    types = (*syntax.CLASSES, "enum_declaration", "delegate_declaration")
    return [syntax.parent(word) for word in keywords if not word.is_named and syntax.parent(word).type in types]


def member_declarations(declaration: Node) -> Iterator[tuple[str, Node]]:
    """Each field's declarator, property and method, with its name."""
    members = ("variable_declarator", "property_declaration", "method_declaration")
    for member in syntax.descendants(declaration, *members, not_inside=(*members, "block", *syntax.CLASSES)):
        yield name_of(member), member


def written_type(declaration: Node) -> Node | None:
    if declaration.type == "variable_declarator":
        declaration = syntax.parent(declaration)
    return optional(declaration, "type") or optional(declaration, "returns")


def _describe(member: Node, imports: Imports) -> Member:
    if member.type != "method_declaration":
        return Member(text(written_type(member)), imports)
    parameters = syntax.parameters(member)
    required = sum(syntax.initial_value(parameter) is None for parameter in parameters)
    most = 99 if "params " in text(optional(member, "parameters")) else len(parameters)
    return Member(text(written_type(member)), imports, range(required, most + 1))


def _namespace_around(node: Node, root: Node) -> str:
    blocks = [above for above in syntax.ancestors(node) if above.type == "namespace_declaration"]
    return ".".join(map(name_of, children(root, "file_scoped_namespace_declaration") + blocks[::-1]))
