"""Questions about a C# syntax tree that need nothing but the tree."""

import re
from collections.abc import Iterator

import tree_sitter_c_sharp
from tree_sitter import Language, Node, Parser, Tree

from mlagents_migrate.source import Edit, decode, encode

_C_SHARP = Language(tree_sitter_c_sharp.language())

CLASSES = ("class_declaration", "struct_declaration", "interface_declaration", "record_declaration")
CLOSURES = ("lambda_expression", "anonymous_method_expression", "local_function_statement")
FUNCTIONS = ("method_declaration", "constructor_declaration", "accessor_declaration", *CLOSURES)
LOOPS = ("for_statement", "foreach_statement", "while_statement", "do_statement")
_BINDS_TIGHTLY = ("identifier", "member_access_expression", "invocation_expression", "element_access_expression")


def parse(data: bytes) -> Tree:
    """Sees every branch of an `#if`, unless they are valid only one at a time."""
    tree = Parser(_C_SHARP).parse(_with_all_branches(data))
    return Parser(_C_SHARP).parse(data) if tree.root_node.has_error else tree


def _with_all_branches(data: bytes) -> bytes:
    # The grammar skips what follows an `#else`. As a comment of the same length, it moves nothing.
    return re.sub(rb"(?m)^([ \t]*)#e(?=lse|lif)", rb"\1//", data)


def skipped_branches(root: Node) -> list[tuple[int, str]]:
    """The offset and text of each `#else` branch that `parse` could not see."""
    found = re.finditer(rb"(?ms)^[ \t]*#(?:else|elif)\b.*?^[ \t]*#endif", root.text or b"")
    return [(root.start_byte + match.start(), decode(match[0])) for match in found]


def reparse(tree: Tree, old: bytes, edits: list[Edit], new: bytes) -> Tree:
    """Parses only what the edits touched."""
    if skipped_branches(tree.root_node):
        return parse(new)

    def point(before: bytes) -> tuple[int, int]:
        return before.count(b"\n"), len(before) - before.rfind(b"\n") - 1

    for start, end, replacement in reversed(edits):
        head = old[:start]
        tree.edit(start, end, start + len(replacement), point(head), point(old[:end]), point(head + replacement))
    tree = Parser(_C_SHARP).parse(_with_all_branches(new), tree)
    return parse(new) if tree.root_node.has_error else tree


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
    if types:
        return [child for child in node.named_children if child.type in types]
    return [child for child in node.named_children if not child.type.startswith(("comment", "preproc"))]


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


def tokens(scope: Node, *words: str) -> list[Node]:
    """The tokens that spell one of the words, in order. Searching the text is far quicker than walking the tree."""
    data, found = scope.text or b"", []
    for word in map(encode, words):
        offset = data.find(word)
        while offset >= 0:
            start = scope.start_byte + offset
            node = scope.descendant_for_byte_range(start, start + len(word))
            if node is not None and node.byte_range == (start, start + len(word)):
                found.append(node)
            offset = data.find(word, offset + len(word))
    return sorted(found, key=lambda node: node.start_byte)


def identifiers(scope: Node, *names: str) -> list[Node]:
    return [node for node in tokens(scope, *names) if node.type == "identifier"]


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
