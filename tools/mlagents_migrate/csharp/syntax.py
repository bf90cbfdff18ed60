"""Questions about a C# syntax tree that need nothing but the tree."""

import re
from collections.abc import Iterator

import tree_sitter_c_sharp
from tree_sitter import Language, Node, Parser

from mlagents_migrate.source import decode

CLASSES = ("class_declaration", "struct_declaration", "interface_declaration", "record_declaration")
CLOSURES = ("lambda_expression", "anonymous_method_expression", "local_function_statement")
FUNCTIONS = ("method_declaration", "constructor_declaration", "accessor_declaration", *CLOSURES)
LOOPS = ("for_statement", "foreach_statement", "while_statement", "do_statement")
_BINDS_TIGHTLY = ("identifier", "member_access_expression", "invocation_expression", "element_access_expression")


def parse(data: bytes) -> Node:
    return Parser(Language(tree_sitter_c_sharp.language())).parse(data).root_node


def first_error(node: Node) -> Node:
    while damaged := [child for child in node.children if child.has_error]:
        node = damaged[0]
    return node


def text(node: Node | None) -> str:
    return decode(node.text or b"") if node else ""


def optional(node: Node, field: str) -> Node | None:
    return node.child_by_field_name(field)


def part(node: Node, field: str) -> Node:
    """A field that the grammar guarantees."""
    child = node.child_by_field_name(field)
    assert child is not None, f"{node.type} has no {field}"
    return child


def parent(node: Node) -> Node:
    return node.parent or node


def is_part(node: Node, parent_type: str, field: str) -> bool:
    return parent(node).type == parent_type and optional(parent(node), field) == node


def children(node: Node, *types: str) -> list[Node]:
    """Those of the given types, or all but comments and directives."""
    return [child for child in node.named_children if (child.type in types if types else not child.is_extra)]


def ancestors(node: Node) -> Iterator[Node]:
    while (above := node.parent) is not None:
        yield above
        node = above


def enclosing(node: Node, *types: str) -> Node | None:
    return next((above for above in ancestors(node) if above.type in types), None)


def descendants(node: Node, *types: str, not_inside: tuple[str, ...] = ()) -> Iterator[Node]:
    waiting = node.named_children[::-1]
    while waiting:
        node = waiting.pop()
        if node.type in types:
            yield node
        if node.type not in not_inside:
            waiting += node.named_children[::-1]


def tokens(scope: Node, pattern: str) -> Iterator[Node]:
    """The node at each whole word that matches. Searching the text is far quicker than walking the tree."""
    for match in re.finditer(rf"(?<!\w)(?:{pattern})(?!\w)".encode(errors="surrogateescape"), scope.text or b""):
        node = scope.descendant_for_byte_range(scope.start_byte + match.start(), scope.start_byte + match.end())
        if node is not None:
            yield node


def identifiers(scope: Node, *names: str) -> list[Node]:
    return [node for node in tokens(scope, "|".join(names)) if node.type == "identifier" and text(node) in names]


def name_of(declaration: Node | None) -> str:
    return text(optional(declaration, "name")) if declaration else ""


def modifiers(declaration: Node) -> dict[str, Node]:
    return {text(modifier): modifier for modifier in children(declaration, "modifier")}


def parameters(method: Node) -> list[Node]:
    return children(part(method, "parameters"), "parameter")


def parameter_types(method: Node) -> list[str]:
    return ["".join(text(optional(parameter, "type")).split()) for parameter in parameters(method)]


def arguments(argument_list: Node) -> list[Node]:
    """The values passed, without their labels."""
    return [children(argument)[-1] for argument in children(argument_list, "argument")]


def has_labels(argument_list: Node) -> bool:
    return any(optional(argument, "name") for argument in children(argument_list, "argument"))


def initial_value(declarator: Node) -> Node | None:
    return children(declarator)[-1] if any(child.type == "=" for child in declarator.children) else None


def returned_values(method: Node) -> list[Node]:
    returns = descendants(method, "return_statement", "arrow_expression_clause", not_inside=CLOSURES)
    return [value for statement in returns for value in children(statement)]


def array_items(node: Node) -> list[Node] | None:
    """The items of an array or list written out in place."""
    if node.type in ("array_creation_expression", "implicit_array_creation_expression", "object_creation_expression"):
        for initializer in children(node, "initializer_expression"):
            if not any(arguments(given) for given in children(node, "argument_list")):
                return children(initializer)
    return None


def is_written(node: Node) -> bool:
    above = parent(node)
    operators = {child.type for child in above.children}
    return is_part(node, "assignment_expression", "left") or bool(operators & {"++", "--", "ref", "out"})


def operand(node: Node) -> str:
    """The expression, in parentheses unless it is safe after a cast or before a dot."""
    return text(node) if node.type in (*_BINDS_TIGHTLY, "parenthesized_expression") else f"({text(node)})"


def unused_name(wanted: str, scope: Node) -> str:
    name, number = wanted, 1
    while identifiers(scope, name):
        number += 1
        name = f"{wanted}{number}"
    return name
