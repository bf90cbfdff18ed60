"""Finds old names in one Python module. LibCST only locates them; the edits go to a draft, to keep every other byte."""

# ruff: noqa: N802  (LibCST names the visitor's methods.)

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from itertools import groupby, pairwise

import libcst as cst
from libcst.helpers import get_full_name_for_node
from libcst.metadata import MetadataWrapper, PositionProvider

from mlagents_migrate.python import library
from mlagents_migrate.python.library import UserClass, UserClasses, current_name
from mlagents_migrate.python.resolver import THIS_MODULE, Lineage, Resolver
from mlagents_migrate.source import CannotMigrateError, Draft, encode
from tf_trainers import renames

_LINE = r"[^\r\n]*(?:\r\n?|\n|$)"
_TELLS_A_TYPE = r"\bglobal\b|\bself\.\w+\s*(:|=(?!=))"


def rewrite(draft: Draft, python: str, classes: UserClasses, note: Callable[[int, str, str], None]) -> None:
    # The parser refuses bytes that are not UTF-8. Each becomes one "?", so positions hold.
    python = python.encode(errors="replace").decode()
    if module := library.parse_quietly(python):
        classes.add_module(THIS_MODULE, module)
        python = _without_idle_functions(python, module)
    try:
        wrapper = MetadataWrapper(cst.parse_module(python), unsafe_skip_copy=True)
        wrapper.module.visit(_Rewriter(draft, wrapper, classes, note))
    except (cst.ParserSyntaxError, cst.CSTValidationError) as error:
        raise CannotMigrateError(f"it is not valid Python (line {getattr(error, 'raw_line', 1)})") from None
    finally:
        classes.forget_module(THIS_MODULE)


def _without_idle_functions(python: str, module: ast.Module) -> str:
    """LibCST's time goes by the node, so each run of functions that cannot matter becomes one string of blank lines."""
    lines = re.findall(_LINE, python)
    imported = {
        name.asname or name.name for node in module.body if isinstance(node, ast.ImportFrom) for name in node.names
    }

    def first_line(node: ast.stmt) -> int:
        return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))

    def is_idle(node: ast.stmt) -> bool:
        if not isinstance(node, ast.FunctionDef) or node.name in imported:
            return False
        text = "".join(lines[first_line(node) - 1 : node.end_lineno])
        return not library.has_old_word(text) and not re.search(_TELLS_A_TYPE, text)

    for body in (module.body, *(node.body for node in module.body if isinstance(node, ast.ClassDef))):
        for run in [list(nodes) for idle, nodes in groupby(body, is_idle) if idle]:
            start, end = first_line(run[0]) - 1, run[-1].end_lineno or 0
            if end - start > 1:
                indent = lines[run[0].lineno - 1][: run[0].col_offset]
                lines[start:end] = [f"{indent}'''\n", *["\n"] * (end - start - 2), "'''\n"]
    return "".join(lines)


class _Rewriter(cst.CSTVisitor):
    def __init__(
        self, draft: Draft, wrapper: MetadataWrapper, classes: UserClasses, note: Callable[[int, str, str], None]
    ) -> None:
        self._draft = draft
        self._types = Resolver(wrapper, classes)
        self._positions = wrapper.resolve(PositionProvider)
        self._code_for = wrapper.module.code_for_node
        self._report = note
        self._added_imports: set[tuple[int, str, str]] = set()
        self._lines = re.findall(_LINE, draft.text)
        self._line_starts = [0, *(match.end() for match in re.finditer(rb"\r\n?|\n", draft.data))]

    def visit_SimpleStatementLine(self, node: cst.SimpleStatementLine) -> bool:
        place = self._positions[node]
        return library.has_old_word("".join(self._lines[place.start.line - 1 : place.end.line]))

    # Imports

    def visit_Import(self, node: cst.Import) -> bool:
        for alias in node.names:
            old = alias.evaluated_name
            if not self._report_removed(alias, old) and current_name(old) != old:
                self._replace(alias.name, current_name(old))
        return False

    def visit_ImportFrom(self, node: cst.ImportFrom) -> bool:
        if node.relative or node.module is None:
            return False
        module = self._code_for(node.module)
        if isinstance(node.names, cst.ImportStar):
            if not self._report_removed(node, module) and current_name(module) != module:
                self._replace(node.module, current_name(module))
            return False

        by_module: dict[str, list[tuple[cst.ImportAlias, str]]] = defaultdict(list)
        for alias in node.names:
            old = f"{module}.{alias.evaluated_name}"
            new_module, _, new = (old if self._report_removed(alias, old) else current_name(old)).rpartition(".")
            # The file keeps its own name for the object, which other files may import from it.
            local = alias.evaluated_alias or alias.evaluated_name
            by_module[new_module].append((alias, new if new == local else f"{new} as {local}"))
            if change := library.CHANGED.get(old) or library.CHANGED.get(library.library_name(old) or ""):
                self._note(alias, *change)

        # The first new module takes over the statement, with its layout and comments. The rest get lines of their own.
        (first, staying), *others = by_module.items()
        if first != module:
            self._replace(node.module, first)
        for alias, written in staying:
            if written.split()[0] != alias.evaluated_name:
                self._draft.replace(self._span(alias.name)[0], self._span(alias.asname or alias.name)[1], written)
        if others:
            self._split_off(node, others)
        return False

    def _split_off(self, node: cst.ImportFrom, groups: list[tuple[str, list[tuple[cst.ImportAlias, str]]]]) -> None:
        _, end = self._span(node)
        for module, names in groups:
            self._import_before(node, module, ", ".join(written for _, written in names))
        leaving = {self._span(alias.name)[0]: alias for _, names in groups for alias, _ in names}
        aliases = [] if isinstance(node.names, cst.ImportStar) else node.names
        for before, alias in pairwise(aliases):  # The first one always stays.
            if self._span(alias.name)[0] in leaving:
                gap, stop = self._span(before.asname or before.name)[1], self._span(alias.asname or alias.name)[1]
                if b"#" in self._draft.data[gap:stop]:  # Keep the comment, and take the comma that follows instead.
                    comma = re.compile(rb"\s*,").match(self._draft.data, stop, end)
                    gap, stop = self._span(alias.name)[0], comma.end() if comma else stop
                self._draft.replace(gap, stop, "")

    def _import_before(self, statement: cst.CSTNode, module: str, names: str) -> None:
        start, _ = self._span(statement)
        if (start, module, names) not in self._added_imports:
            self._added_imports.add((start, module, names))
            indent = self._draft.indent_at(start)
            begins_line = self._positions[statement].start.column == len(indent)
            self._draft.insert(start, f"from {module} import {names}" + (f"\n{indent}" if begins_line else "; "))

    def _report_removed(self, node: cst.CSTNode, name: str) -> bool:
        if advice := library.removal_advice(name):
            self._note(node, f"{name} no longer exists.", advice)
        return advice is not None

    # Members and keywords

    def visit_Attribute(self, node: cst.Attribute) -> bool:
        name = node.attr.value
        if name not in library.OLD_WORDS:
            return True
        full_name = self._types.imported_name(node)
        is_imported = bool(full_name and library.library_name(full_name))
        if full_name and is_imported and self._move(node, full_name):
            return False
        if any(name in table for table in renames.RENAMED_MEMBERS.values()):
            owner = self._types.type_of(node.value)
            if new := _look_up(renames.RENAMED_MEMBERS, owner, "").get(name):
                self._replace(node.attr, new)
            elif not owner and name == "tf_optimizer" and not is_imported:
                self._note(node, "A PPOOptimizer's tf_optimizer is now tf_optimizer_op.", "Rename it if this is one.")
        return True

    def _move(self, node: cst.Attribute, old: str) -> bool:
        """Handles `module.Name` and `package.module`, where that last part moved."""
        new, (holder, _, _) = current_name(old), old.rpartition(".")
        if self._report_removed(node, old):
            return True
        if old in renames.MOVED_MODULES and get_full_name_for_node(node) == old:
            self._replace(node, new)
            return True
        if old in renames.MOVED_OBJECTS or old in renames.MOVED_MODULES:
            module, _, name = new.rpartition(".")
            if module == current_name(holder) and old in renames.MOVED_OBJECTS:
                self._replace(node.attr, name)
            elif (statement := self._types.import_of(node)) and not re.search(rf"(?<![\w.]){name}\b", self._draft.text):
                self._import_before(statement, module, name)
                self._replace(node, name)
                return True
            else:
                self._note(node, f"{old} has moved.", f"Use `from {module} import {name}`.")
        return False

    def visit_Call(self, node: cst.Call) -> bool:
        method = node.func.attr.value if isinstance(node.func, cst.Attribute) else ""
        keywords = [argument.keyword for argument in node.args if argument.keyword]
        if library.MEMBER_WORDS.isdisjoint([method, *(keyword.value for keyword in keywords)]):
            return True
        owner = self._types.type_of(node.func.value) if isinstance(node.func, cst.Attribute) else []
        if isinstance(node.func, cst.Attribute) and not any(_defines(base, method) for base in owner):
            for base in owner:
                if template := renames.REPLACED_CALLS.get(f"{base}.{method}"):
                    self._fill(node, template, [node.func.value, *(argument.value for argument in node.args)])

        constructed = owner if method == "__init__" else self._types.named(node.func)
        for keyword in keywords:
            if new := _constructor_keywords(constructed).get(keyword.value) or (
                _look_up(renames.RENAMED_KEYWORDS, owner, f".{method}").get(keyword.value)
            ):
                self._replace(keyword, new)
        return True

    def _fill(self, call: cst.Call, template: str, operands: list[cst.BaseExpression]) -> None:
        """Edits only around the operands, which may have old names of their own."""
        pieces = re.split(r"\{\d\}", template)
        if len(pieces) == len(operands) + 1:
            start, end = self._span(call)
            edges = [start, *(edge for operand in operands for edge in self._span(operand, parentheses=True)), end]
            for index, piece in enumerate(pieces):
                self._draft.replace(edges[2 * index], edges[2 * index + 1], piece)

    def visit_FunctionDef(self, node: cst.FunctionDef) -> bool:
        """An override takes the new names too, since the library calls it by them."""
        parameters = (*node.params.params, *node.params.kwonly_params)
        if library.MEMBER_WORDS.isdisjoint([node.name.value, *(each.name.value for each in parameters)]):
            return True
        if not isinstance(self._types.parents.get(self._types.parents[node]), cst.ClassDef):
            return True
        owner, name = self._types.class_around(node), node.name.value
        if new := _look_up(renames.RENAMED_MEMBERS, owner, "").get(name):
            self._replace(node.name, new)
        if name in library.CHANGED and "SideChannel" in owner:
            self._note(node.name, *library.CHANGED[name])
        keywords = _look_up(renames.RENAMED_KEYWORDS, owner, f".{name}")
        for parameter in parameters:
            if new := keywords.get(parameter.name.value):
                if re.search(rf"(?<![\w.]){new}\b(?!=)", self._code_for(node)):
                    self._note(parameter, f"This parameter is now {new}, a name already used here.", "Rename both.")
                    continue
                for mention in (parameter.name, *self._types.references(parameter)):
                    self._replace(mention, new)
        return True

    # Positions

    def _span(self, node: cst.CSTNode, parentheses: bool = False) -> tuple[int, int]:
        first, last = node, node
        if parentheses and isinstance(node, cst.BaseExpression) and node.lpar:
            first, last = node.lpar[0], node.rpar[-1]
        if isinstance(node, cst.AsName):
            last = node.name
        start, end = self._positions[first].start, self._positions[last].end
        return self._offset(start.line, start.column), self._offset(end.line, end.column)

    def _offset(self, line: int, column: int) -> int:
        return self._line_starts[line - 1] + len(encode(self._lines[line - 1][:column]))

    def _replace(self, node: cst.CSTNode, new: str) -> None:
        self._draft.replace(*self._span(node), new)

    def _note(self, node: cst.CSTNode, reason: str, remedy: str) -> None:
        self._report(self._positions[node].start.line, reason, remedy)


def _defines(base: UserClass | str, method: str) -> bool:
    return isinstance(base, UserClass) and method in base.parameters


def _look_up(table: Mapping[str, dict[str, str]], owner: Lineage, suffix: str) -> dict[str, str]:
    return next((table[base + suffix] for base in owner if isinstance(base, str) and base + suffix in table), {})


def _constructor_keywords(constructed: Lineage) -> dict[str, str]:
    """A parameter of the user's own `__init__` is theirs, and keeps its name."""
    own = {name for base in constructed if isinstance(base, UserClass) for name in base.parameters.get("__init__", ())}
    return {old: new for old, new in _look_up(renames.RENAMED_KEYWORDS, constructed, "").items() if old not in own}
