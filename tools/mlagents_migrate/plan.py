"""What a migration would change, and what it leaves to a person. Making a plan touches nothing."""

import difflib
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from mlagents_migrate.source import CannotMigrateError, Source
from tf_trainers.files import write_file, written_aside


@dataclass(frozen=True, order=True)
class Note:
    """Something that needs a person."""

    path: Path
    line: int
    reason: str
    remedy: str


class Change(Protocol):
    @property
    def path(self) -> Path: ...

    def diff(self, name: str) -> str:
        """The change as the user reads it, calling the path `name`."""

    def apply(self, backup: Path) -> None:
        """Makes the change, wholly or not at all, keeping at `backup` whatever it replaces."""

    def line_after(self, line: int) -> int:
        """Where a line of `path` is once the change is made."""


@dataclass(frozen=True)
class Rewrite:
    """New content for one text file."""

    old: Source
    new: Source

    @property
    def path(self) -> Path:
        return self.old.path

    def diff(self, name: str) -> str:
        old, new = _lines(self.old), _lines(self.new)
        lines = [f"--- a/{name}\n", f"+++ b/{name}\n"]
        for hunk in self._matcher.get_grouped_opcodes():
            (_, start, _, new_start, _), (_, _, end, _, new_end) = hunk[0], hunk[-1]
            lines.append(f"@@ -{start + 1},{end - start} +{new_start + 1},{new_end - new_start} @@\n")
            for tag, start, end, new_start, new_end in hunk:
                lines += [(" " if tag == "equal" else "-") + line for line in old[start:end]]
                lines += ["+" + line for line in new[new_start:new_end] if tag != "equal"]
        return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)

    def apply(self, backup: Path) -> None:
        if self.path.read_bytes() != self.old.raw:
            raise CannotMigrateError("it was edited during the migration; run the command again")
        if not self.path.stat().st_mode & 0o200:
            raise CannotMigrateError("it is read-only; make it writable and run the command again")
        write_file(backup, self.old.raw)
        shutil.copymode(self.path, backup)
        with written_aside(self.path) as draft:
            draft.write_bytes(self.new.raw)
            shutil.copymode(self.path, draft)

    def line_after(self, line: int) -> int:
        for _, start, end, new_start, new_end in self._matcher.get_opcodes():
            if start < line <= end:
                return max(1, min(new_start + line - start, new_end))
        return line

    @cached_property
    def _matcher(self) -> difflib.SequenceMatcher[str]:
        # unified_diff always takes a shortcut that shows untouched braces as changed. Only long files need it.
        old, new = _lines(self.old), _lines(self.new)
        return difflib.SequenceMatcher(None, old, new, autojunk=len(new) > 2000)


def _lines(source: Source) -> list[str]:
    # Not splitlines: it also splits at form feeds and the like, which editors and `patch` do not.
    return re.findall(r".*\n|.+", ("\ufeff" if source.mark else "") + source.text)


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    notes: set[Note] = field(default_factory=set)
    skipped: dict[Path, str] = field(default_factory=dict)

    def rewrite(self, source: Source, text: str) -> None:
        if text != source.text:
            self.changes.append(Rewrite(source, source.with_text(text)))

    def note(self, path: Path, line: int, reason: str, remedy: str) -> None:
        self.notes.add(Note(path, line, reason, remedy))

    def include(self, other: Plan) -> None:
        self.changes += other.changes
        self.notes |= other.notes
        self.skipped |= other.skipped

    @contextmanager
    def skipping_on_failure(self, path: Path) -> Iterator[None]:
        """One bad file never stops the rest."""
        try:
            yield
        except OSError as error:
            self.skipped[path] = error.strerror or str(error)
        except (CannotMigrateError, UnicodeError) as error:
            self.skipped[path] = str(error)
        except Exception as error:  # Such as code nested too deeply, or a form that no rule expects.
            self.skipped[path] = f"mlagents-migrate failed on it ({error!r}); migrate it by hand"
