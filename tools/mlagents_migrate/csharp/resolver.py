"""Works out the type of an expression, and so whether a name like `Done` is the toolkit's or the user's."""

import re
from dataclasses import dataclass

from tree_sitter import Node

from mlagents_migrate.csharp import syntax
from mlagents_migrate.csharp.classes import Class, Classes, Imports, Type, member_declarations, written_type
from mlagents_migrate.csharp.syntax import children, enclosing, is_part, optional, parent, part, text
from mlagents_migrate.csharp.tables import MEMBER_TYPES

_RETURNS_ONE = re.compile(r"(Get|Add)Component(In\w+)?|Find(First|Any)?Object(Of|By)Type|GetSideChannel")
_RETURNS_MANY = re.compile(r"GetComponents(In\w+)?|FindObjects(Of|By)Type")
_SCOPES = (
    *syntax.FUNCTIONS,
    *syntax.LOOPS,
    "block",
    "switch_body",
    "using_statement",
    "catch_clause",
)


@dataclass(frozen=True)
class Use:
    """A mention of a member: `name`, or `receiver.name`, perhaps called."""

    name: Node
    receiver: Node | None
    access: Node
    call: Node | None

    @classmethod
    def at(cls, name: Node) -> Use:
        access = parent(name) if parent(name).type == "generic_name" else name
        receiver = None
        if is_part(access, "member_access_expression", "name"):
            access = parent(access)
            receiver = access.children[0]
        elif is_part(access, "member_binding_expression", "name"):
            access = parent(access)
            receiver = part(enclosing(access, "conditional_access_expression") or access, "condition")
        call = parent(access) if is_part(access, "invocation_expression", "function") else None
        return cls(name, receiver, access, call)

    @property
    def whole(self) -> Node:
        return self.call or self.access

    @property
    def arguments(self) -> list[Node]:
        return syntax.arguments(part(self.call, "arguments")) if self.call else []

    @property
    def statement(self) -> Node | None:
        """The statement, if this is all that it does."""
        above = parent(self.whole)
        return above if above.type == "expression_statement" else None

    @property
    def is_through_base(self) -> bool:
        return text(self.receiver) == "base"


class Resolver:
    """For one parse of one file."""

    def __init__(self, root: Node, classes: Classes) -> None:
        self.root = root
        self.classes = classes
        self.imports = Imports.of(root)
        self._declared: dict[Node, dict[str, Node]] = {}

    def class_around(self, node: Node) -> Class | None:
        declaration = node if node.type in syntax.CLASSES else enclosing(node, *syntax.CLASSES)
        return self.classes.declared_by(declaration, self.root) if declaration else None

    def derives(self, kind: Type | None, *library_types: str) -> bool:
        return kind is not None and any(base in library_types for base in self.classes.lineage(kind))

    def is_inside(self, node: Node, *library_types: str) -> bool:
        return self.derives(self.class_around(node), *library_types)

    def belongs_to(self, use: Use, *library_types: str) -> bool:
        """Whether the member is one that a library type has, and that the user's code does not hide."""
        if use.receiver is not None:
            owner = self.type_of(use.receiver)
        elif creation := _initialised_by(use.name):
            owner = self.type_of(creation)
        elif _declares(use.name) or is_type_position(use.name) or self.local(use.name):
            return False
        else:
            owner = self.class_around(use.name)
        if owner is None or not self.derives(owner, *library_types):
            return False
        return not self.classes.introduced(owner, text(use.name), len(use.arguments) if use.call else None)

    def names_library_type(self, name: Node) -> bool:
        """Whether an identifier stands for a type from outside the project, such as `Academy`."""
        if is_part(name, "qualified_name", "name") or is_part(name, "member_access_expression", "name"):
            return self.classes.resolve(text(parent(name)), self.imports) == text(name)
        if is_part(name, "member_access_expression", "expression"):
            return self.type_of(name) == text(name) and not self.variable(name)
        return is_type_position(name) and self.classes.resolve(text(name), self.imports) == text(name)

    def local(self, name: Node) -> Node | None:
        """The declaration of the local variable or parameter that an identifier refers to."""
        scopes = (above for above in syntax.ancestors(name) if above.type in _SCOPES)
        return next(filter(None, (self._names_in(scope).get(text(name)) for scope in scopes)), None)

    def variable(self, name: Node) -> Node | None:
        """Likewise, or else the member of the class as this file declares it."""
        declaration = enclosing(name, *syntax.CLASSES)
        return self.local(name) or (self._names_in(declaration).get(text(name)) if declaration else None)

    def references(self, declaration: Node, scope: Node) -> list[Node]:
        """Where a local variable or parameter is used."""
        name = part(declaration, "name")
        return [
            found
            for found in syntax.identifiers(scope, text(name))
            if not _declares(found) and Use.at(found).receiver is None and self.local(found) == declaration
        ]

    def type_of(self, node: Node) -> Type | None:
        match node.type:
            case "this" | "this_expression" | "base" | "base_expression":
                return self.class_around(node)
            case "identifier":
                return self._type_of_name(node)
            case "member_access_expression" | "member_binding_expression":
                return self._type_of_member(Use.at(part(node, "name")))
            case "invocation_expression":
                return self._type_of_call(part(node, "function"))
            case "element_access_expression":
                return self._item_type(self.type_of(part(node, "expression")))
            case "object_creation_expression" | "array_creation_expression" | "cast_expression":
                return self._resolve(part(node, "type"))
            case "as_expression":
                return self._resolve(part(node, "right"))
            case "parenthesized_expression" | "conditional_access_expression" | "prefix_unary_expression":
                return self.type_of(children(node)[-1])
            case "integer_literal":
                return "int"
            case "binary_expression" if text(part(node, "operator")) in "+-*/%":
                left, right = self.type_of(part(node, "left")), self.type_of(part(node, "right"))
                return left if left == right else None
        return None

    def _resolve(self, written: Node) -> Type:
        return self.classes.resolve(text(written), self.imports)

    def _item_type(self, collection: Type | None) -> Type | None:
        if isinstance(collection, str) and collection.endswith("[]"):
            return self.classes.resolve(collection[:-2], self.imports)
        return None

    def _type_of_name(self, name: Node) -> Type | None:
        declaration = self.variable(name)
        if declaration is None:
            return self._member_type(self.class_around(name), text(name)) or self._resolve(name)
        written = written_type(declaration)
        if written is not None and written.type != "implicit_type":
            return self._resolve(written)
        if declaration.type == "foreach_statement":
            collection = part(declaration, "right")
            return self._item_type(self.type_of(collection)) if collection.end_byte <= name.start_byte else None
        value = syntax.initial_value(declaration)
        return self.type_of(value) if value and value.end_byte <= name.start_byte else None

    def _type_of_member(self, use: Use) -> Type | None:
        if use.receiver is None:
            return None
        if text(use.receiver).endswith("MLAgents"):
            return text(use.name)
        if text(use.receiver) == "this" and not self.local(use.name):
            return self._type_of_name(use.name)
        return self._member_type(self.type_of(use.receiver), text(use.name))

    def _member_type(self, owner: Type | None, name: str) -> Type | None:
        if owner is None:
            return None
        if member := self.classes.introduced(owner, name):
            return self.classes.resolve(member.type, member.imports)
        return next(
            (MEMBER_TYPES[base, name] for base in self.classes.lineage(owner) if (base, name) in MEMBER_TYPES), None
        )

    def _type_of_call(self, function: Node) -> Type | None:
        name = optional(function, "name") or function
        if name.type != "generic_name":
            return self.type_of(function)
        method, type_arguments = children(name)
        if _RETURNS_ONE.fullmatch(text(method)):
            return self._resolve(children(type_arguments)[0])
        return f"{text(children(type_arguments)[0])}[]" if _RETURNS_MANY.fullmatch(text(method)) else None

    def _names_in(self, scope: Node) -> dict[str, Node]:
        if scope not in self._declared:
            self._declared[scope] = dict(member_declarations(scope)) if scope.type in syntax.CLASSES else _locals(scope)
        return self._declared[scope]


def _locals(scope: Node) -> dict[str, Node]:
    kinds = ("variable_declarator", "parameter", "declaration_expression", "declaration_pattern")
    found = syntax.descendants(scope, *kinds, "local_function_statement", "implicit_parameter", not_inside=_SCOPES)
    names = {syntax.name_of(declaration) or text(declaration): declaration for declaration in found}
    if scope.type == "foreach_statement":
        names[text(part(scope, "left"))] = scope
    return names


def _declares(name: Node) -> bool:
    """True of the name in a declaration, and of an argument's label."""
    return optional(parent(name), "name") == name and not parent(name).type.startswith("member_")


def is_type_position(name: Node) -> bool:
    above = parent(name)
    return (
        above.type in ("base_list", "type_argument_list", "qualified_name", "using_directive")
        or name in (optional(above, "type"), optional(above, "returns"))
        or (above.type in ("as_expression", "is_expression") and optional(above, "right") == name)
    )


def _initialised_by(name: Node) -> Node | None:
    """The `new T { name = ... }` around a name."""
    if is_part(name, "assignment_expression", "left") and parent(parent(name)).type == "initializer_expression":
        creation = parent(parent(parent(name)))
        return creation if creation.type == "object_creation_expression" else None
    return None
