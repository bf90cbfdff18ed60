"""Writes converted settings as YAML, with the comments and spellings of the files that they came from.

Conversion moves keys between sections, and even files, but each key knows the line that it was read from.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.tokens import KeyToken, ScalarToken, ValueToken

from mlagents_migrate.source import CannotMigrateError, Source
from tf_trainers.settings.plain import Data, to_plain


@dataclass
class _Line:
    text: str
    above: list[str] = field(default_factory=list)  # comments on lines of their own
    beside: str = ""
    spellings: dict[str, str] = field(default_factory=dict)  # of the values on this line, by key

    @property
    def depth(self) -> int:
        return len(self.text) - len(self.text.lstrip())


class Writer:
    def __init__(self) -> None:
        self._lines: dict[str, _Line] = {}  # by the origin that a key on that line has
        self._unplaced: dict[str, list[str]] = {}  # by section, its old lines that live on as comments

    def remember(self, source: Source) -> None:
        text = source.text
        lines = [_Line(line.rstrip()) for line in re.split("\r\n|[\r\n\x85\u2028\u2029]", text)]
        code_ends = [0] * len(lines)
        try:
            tokens = list(YAML(typ="safe", pure=True).scan(text))
        except YAMLError as error:
            raise CannotMigrateError(f"it is not valid YAML: {error}") from None
        for index, token in enumerate(tokens):
            start, end = token.start_mark, token.end_mark
            if start.index < end.index:
                code_ends[start.line : end.line] = [len(text)] * (end.line - start.line)
                code_ends[end.line] = end.column
            match tokens[max(index - 3, 0) : index + 1]:
                case [KeyToken(), ScalarToken() as key, ValueToken(), ScalarToken()] if start.line == end.line:
                    lines[key.start_mark.line].spellings[key.value] = text[start.index : end.index]

        waiting: list[str] = []
        for number, (line, code_end) in enumerate(zip(lines, code_ends, strict=True), 1):
            comment = line.text[code_end:].strip()
            if code_end:
                line.above, line.beside, waiting = waiting, comment, []
                self._lines[f"{source.path}, line {number}"] = line
            elif comment:
                waiting.append(comment)
        self._lines[f"{source.path}, end"] = _Line("", above=waiting)

    def retire(self, key: str, section: str) -> None:
        """Keeps the lines of a key that is dropped, as comments at the end of its section."""
        origins = list(dropwhile(lambda origin: origin != getattr(key, "origin", ""), self._lines))
        if not origins:
            return
        depth = self._lines[origins[0]].depth
        inner = list(takewhile(lambda origin: self._lines[origin].depth > depth, origins[1:]))
        for origin in (origins[0], *inner):
            line = self._lines.pop(origin)
            self._unplaced.setdefault(section, []).extend([*line.above, f"# no effect: {line.text[depth:]}"])

    def write(self, data: Data) -> str:
        sections = ["\n".join(self._entry(key, value, "")) for key, value in data.items()]
        # What was said of a line that has no successor.
        left = [comment for line in self._lines.values() for comment in (*line.above, line.beside) if comment]
        left += [comment for comments in self._unplaced.values() for comment in comments]
        return "\n\n".join(filter(None, [*sections, "\n".join(left)])) + "\n"

    def _entry(self, key: str, value: Any, indent: str) -> Iterator[str]:
        line = self._lines.get(getattr(key, "origin", ""), _Line(""))
        yield from (indent + comment for comment in line.above)
        head, beside = f"{indent}{_inline(key)}:", f"  {line.beside}" if line.beside else ""
        line.above, line.beside = [], ""  # A default that is copied to many behaviors is explained once.
        if value and isinstance(value, dict):
            yield head + beside
            for index, (inner_key, inner) in enumerate(value.items()):
                if index and key == "behaviors":
                    yield ""
                yield from self._entry(inner_key, inner, indent + "  ")
            if key == "default_settings" or len(indent) == 2:
                yield from (f"{indent}  {comment}" for comment in self._unplaced.pop(key, ()))
        elif value and isinstance(value, list) and all(item and isinstance(item, dict) for item in value):
            yield head + beside
            for item in value:
                lines = [text for name in item for text in self._entry(name, item[name], indent + "    ")]
                first = next(index for index, text in enumerate(lines) if not text.lstrip().startswith("#"))
                lines[first] = f"{indent}  - {lines[first].lstrip()}"
                yield from lines
        else:
            spelling = line.spellings.get(key)
            is_unchanged = spelling is not None and value in (spelling, yaml.safe_load(spelling))
            yield f"{head} {spelling if is_unchanged else _inline(value)}{beside}"


def _inline(value: Any) -> str:
    text = yaml.safe_dump([to_plain(value)], default_flow_style=True, allow_unicode=True, width=float("inf"))
    return re.sub(r"\n\s*", " ", text.strip()[1:-1])
