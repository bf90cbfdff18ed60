"""One C# file under migration: what a rule may ask of it, and do to it."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from tree_sitter import Node, Tree

from mlagents_migrate.csharp import syntax
from mlagents_migrate.csharp.classes import Class, Classes
from mlagents_migrate.csharp.resolver import Resolver, Use
from mlagents_migrate.csharp.scenes import HYBRID, Scenes
from mlagents_migrate.csharp.syntax import children, is_part, optional, parent, part
from mlagents_migrate.project import Project
from mlagents_migrate.source import CannotMigrateError, Draft, Source, decode, encode
from mlagents_migrate.versions import MinorVersion


@dataclass(frozen=True)
class Codebase:
    """What is known of one Unity project as a whole."""

    project: Project
    classes: Classes
    scenes: Scenes
    target: MinorVersion
    declared_source: MinorVersion | None  # from --from, or from a manifest that is older than the target
    files_mentioning: Counter[bytes]  # by word, and by `.word`
    parameter_reads: Counter[bytes]  # by key

    def action_kind(self, agent: Class | None) -> str | None:
        """Continuous or discrete, if the user or the scenes leave no doubt."""
        said = self.project.options.actions
        line = [base for base in self.classes.lineage(agent) if isinstance(base, Class)] if agent else []
        if named := [said[base.name] for base in line if base.name in said]:
            return named[0]
        for family in (self.classes.heirs(agent) if agent else [], line):
            kinds = {kind for member in family for path in member.paths for kind in self.scenes.action_kinds(path)}
            if len(kinds) == 1 and HYBRID not in kinds:
                return kinds.pop()
            if kinds:
                return None
        return said.get("")


class Script:
    def __init__(self, source: Source, codebase: Codebase) -> None:
        self.path = source.path
        self.codebase = codebase
        self.target = codebase.target
        self.original = source.text
        self.draft = Draft(self.original)
        self.needed_namespaces: set[str] = set()
        self.outdated_by: MinorVersion | None = None  # The first version known not to compile the original.
        self._words = set(re.findall(r"\w+", self.original))  # Lets most rules skip most files.
        self._adopt(syntax.parse(self.draft.data), "it is not valid C#")

    def run(self, rule: Callable[[Script], None]) -> None:
        """Each rule sees the work of those before it, so each handles one step between versions."""
        rule(self)
        before = self.draft.data
        if edits := self.draft.finish_round():
            self._words.update(word for *_, new in edits for word in re.findall(r"\w+", decode(new)))
            tree = syntax.reparse(self._tree, before, edits, self.draft.data)
            self._adopt(tree, "migrating it would not give valid C#")

    def _adopt(self, tree: Tree, complaint: str) -> None:
        self._tree, self.root = tree, tree.root_node
        if self.root.has_error:
            line = self.draft.original_line(syntax.first_error(self.root).start_byte)
            raise CannotMigrateError(f"{complaint} (line {line})")
        self.types = Resolver(self.root, self.codebase.classes)

    def predates(self, version: MinorVersion) -> bool:
        """Whether the file is known to have been written before `version`."""
        source = self.codebase.declared_source
        return bool((source and source < version) or (self.outdated_by and self.outdated_by <= version))

    # Finding

    def names(self, *names: str) -> list[Node]:
        present = self._words.intersection(names)
        return syntax.identifiers(self.root, *present) if present else []

    def uses(self, owners: str, *names: str) -> list[Use]:
        """Mentions of these members of the library types `owners`, which are separated by spaces."""
        return [use for use in map(Use.at, self.names(*names)) if self.types.belongs_to(use, *owners.split())]

    def calls(self, owners: str, *names: str) -> list[tuple[Use, Node]]:
        """Those that are calls, each with its argument list."""
        return [(use, part(use.call, "arguments")) for use in self.uses(owners, *names) if use.call]

    def type_names(self, *names: str) -> list[Node]:
        return [name for name in self.names(*names) if self.types.names_library_type(name)]

    def methods(self, owners: str, *names: str) -> list[Node]:
        """Declarations of these methods in classes that derive from `owners`."""
        found = [parent(name) for name in self.names(*names) if is_part(name, "method_declaration", "name")]
        return [method for method in found if self.types.is_inside(method, *owners.split())]

    def overrides(self, owners: str, *names: str) -> list[Node]:
        """Those that override the library's own method."""
        return [
            method
            for method in self.methods(owners, *names)
            if "override" in syntax.modifiers(method)
            and not self.codebase.classes.introduced(
                self.types.class_around(method) or "", syntax.name_of(method), len(syntax.parameters(method))
            )
        ]

    def called_only_here(self, method: Node) -> list[Use] | None:
        """Every call of a method, or None if it is overloaded or may be reached in any other way."""
        name = syntax.name_of(method)
        shared = {"public", "protected", "internal"} & syntax.modifiers(method).keys()
        owner = self.types.class_around(method)
        if owner is None or {"virtual", "override", "abstract"} & syntax.modifiers(method).keys():
            return None
        mentions = self.codebase.files_mentioning
        has_relatives = len(owner.paths) > 1 or (shared and len(self.codebase.classes.heirs(owner)) > 1)
        if (has_relatives and mentions[encode(name)] > 1) or (shared and mentions[encode(f".{name}")]):
            return None
        uses = [Use.at(found) for found in self.names(name) if found != part(method, "name")]
        is_plain = all(
            use.call and syntax.text(use.receiver) in ("", "this") and self.types.class_around(use.name) is owner
            for use in uses
        )
        return uses if is_plain else None

    def action_kind(self, use: Use) -> str | None:
        """That of the agent whose member this is."""
        agent = self.types.type_of(use.receiver) if use.receiver else self.types.class_around(use.name)
        return self.codebase.action_kind(agent if isinstance(agent, Class) else None)

    # Editing

    def note(self, node: Node, reason: str, remedy: str) -> None:
        self.codebase.project.plan.note(self.path, self.draft.original_line(node.start_byte), reason, remedy)

    def replace(self, node: Node, new: str) -> None:
        self.draft.replace(node.start_byte, node.end_byte, new)

    def replace_span(self, first: Node, last: Node, new: str) -> None:
        self.draft.replace(first.start_byte, last.end_byte, new)

    def wrap(self, node: Node, before: str, after: str) -> None:
        self.draft.insert(node.start_byte, before)
        self.draft.insert(node.end_byte, after)

    def append_argument(self, items: Node, item: str) -> None:
        """Adds to a list of arguments or parameters."""
        if present := children(items):
            self.draft.insert(present[-1].end_byte, f", {item}")
        else:
            self.draft.insert(items.end_byte - 1, item)

    def prepend_argument(self, items: Node, item: str) -> None:
        present = children(items)
        self.draft.insert(present[0].start_byte if present else items.end_byte - 1, f"{item}, " if present else item)

    def remove_word(self, word: Node) -> None:
        self.draft.replace(word.start_byte, (word.next_sibling or word).start_byte, "")

    def remove_statement(self, statement: Node) -> None:
        """With its line, if it has that to itself."""
        data = self.draft.data
        start, end = data.rfind(b"\n", 0, statement.start_byte) + 1, data.find(b"\n", statement.end_byte) + 1
        if data[start:end].strip() == statement.text:
            self.draft.replace(start, end, "")
        else:
            self.remove_word(statement)

    def replace_statement(self, statement: Node, lines: list[str]) -> None:
        """Adds braces where the statement was the whole body of an `if` or a loop."""
        indent = self.indent(statement)
        if parent(statement).type in ("block", "switch_section"):
            self.replace(statement, self._indented(lines, indent).lstrip())
        else:
            self.replace(statement, "{ " + " ".join(line.strip() for line in lines) + " }")

    def begin_body(self, method: Node, statement: str) -> None:
        """Makes `statement` the first in a void method."""
        body = optional(method, "body")
        if body is None:
            return
        if body.type == "arrow_expression_clause":
            self.replace(body.children[0], f"{{ {statement}")
            self.draft.insert(method.end_byte, " }")
        elif body.start_point[0] == body.children[1].start_point[0] and not body.children[1].is_extra:
            self.draft.insert(body.start_byte + 1, f" {statement}")
        else:
            inner = children(body)
            indent = self.indent(inner[0]) if inner else self.indent(method) + self._indent_unit
            self.draft.insert(self.end_of_line(body.children[0]), f"\n{indent}{statement}")

    def add_method(self, after: Node, signature: str, body: list[str]) -> None:
        lines = [signature, "{", *(f"\t{line}" for line in body), "}"]
        self.draft.insert(self.end_of_line(after), "\n" + self._indented(lines, self.indent(after)))

    def indent(self, node: Node) -> str:
        return self.draft.indent_at(node.start_byte)

    def end_of_line(self, node: Node) -> int:
        """The end of `node`, or of the comment that follows it on its line."""
        rest = re.compile(rb"[ \t]*//[^\r\n]*").match(self.draft.data, node.end_byte)
        return rest.end() if rest else node.end_byte

    @property
    def _indent_unit(self) -> str:
        indented = re.search(r"^(\t| {2,4})(?![ \t]*\*)", self.original, re.MULTILINE)
        return indented[1] if indented else "    "

    def _indented(self, lines: list[str], indent: str) -> str:
        """Each line on a new line. Leading tabs stand for levels of the file's own indentation."""
        unit = self._indent_unit
        return "".join(f"\n{indent}" + re.sub(r"^\t+", lambda tabs: unit * len(tabs[0]), line) for line in lines)
