"""A notebook's code cells as one module, so that an import in one cell counts in the next."""

import json
import re
from dataclasses import dataclass

from mlagents_migrate.python.library import parse_quietly
from mlagents_migrate.source import CannotMigrateError

_BETWEEN_CELLS = "\n# \x1e\n"
_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')
_MAGIC = re.compile(r"^([ \t]*)(?:\w+ *= *)?[%!?](?:.*\\\r?\n)*.*|^([ \t]*)[\w.]+\?\??$", re.MULTILINE)
_RUNS_PYTHON = ("%%time", "%%capture", "%%prun")


@dataclass(frozen=True)
class _Cell:
    code: str
    start: int  # where its source is in the notebook's text
    end: int


class Notebook:
    """Only the changed lines are written again: outputs, metadata and layout keep their bytes."""

    def __init__(self, text: str) -> None:
        self._text = text
        try:
            self._cells = self._find_cells()
        except ValueError, LookupError, TypeError, StopIteration:
            raise CannotMigrateError("it is not a Jupyter notebook of format 4") from None
        self.code = _BETWEEN_CELLS.join(cell.code for cell in self._cells)

    def _find_cells(self) -> list[_Cell]:
        keys = re.finditer(r'(?<!\\)"source"\s*:\s*', self._text)
        values = ((key.end(), *json.JSONDecoder().raw_decode(self._text, key.end())) for key in keys)
        cells = []
        for cell in json.loads(self._text)["cells"]:
            start, end = next((start, end) for start, value, end in values if value == cell["source"])
            if cell["cell_type"] == "code":
                cells.append(_Cell("".join(cell["source"]), start, end))
        return cells

    def as_python(self) -> tuple[str, list[int]]:
        """`code` with all that is not Python blanked out, and the first line of each cell that does not parse."""
        parts, unparsed, line = [], [], 1
        for cell in self._cells:
            python = cell.code
            if python.lstrip().startswith("%%") and not python.lstrip().startswith(_RUNS_PYTHON):
                python = _blank(python)
            elif parse_quietly(python) is None:
                python = _MAGIC.sub(
                    lambda magic: f"{magic[1] or magic[2] or ''}0{_blank(magic[0].lstrip()[1:])}", python
                )
            if parse_quietly(python) is None:
                python = _blank(python)
                unparsed.append(line)
            parts.append(python)
            line += (python + _BETWEEN_CELLS).count("\n")
        return _BETWEEN_CELLS.join(parts), unparsed

    def file_line(self, code_line: int) -> int:
        """The line of the notebook's file that holds a line of `code`."""
        for cell in self._cells:
            length = (cell.code + _BETWEEN_CELLS).count("\n")
            if code_line <= length:
                starts = [literal.start() for literal in _STRING.finditer(self._text, cell.start, cell.end)]
                return self._text.count("\n", 0, starts[min(code_line, len(starts)) - 1]) + 1
            code_line -= length
        return 0

    def with_code(self, code: str) -> str:
        text = self._text
        for cell, new in reversed(list(zip(self._cells, code.split(_BETWEEN_CELLS), strict=False))):
            if new != cell.code:
                text = text[: cell.start] + _as_json(new, text[cell.start : cell.end]) + text[cell.end :]
        return text


def _blank(code: str) -> str:
    return re.sub(r"[^\r\n]", " ", code)


def _as_json(code: str, old: str) -> str:
    """`code` as a cell's source, laid out like the `old` one."""
    if old.startswith('"'):
        return json.dumps(code, ensure_ascii=old.isascii())
    literals = _STRING.findall(old)
    spelling = {json.loads(literal): literal for literal in literals}
    opening, closing = old[: old.index('"')], old[old.rindex('"') + 1 :]
    lines = [
        spelling.get(line) or json.dumps(line, ensure_ascii=old.isascii()) for line in re.findall(r".*\n|.+", code)
    ]
    return opening + f",{opening[1:]}".join(lines) + closing
