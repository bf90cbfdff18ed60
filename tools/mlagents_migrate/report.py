"""A plan as text for a person, or as JSON for a program."""

from pathlib import Path
from typing import Any

from mlagents_migrate.plan import Plan

FORMAT_VERSION = 1


def build_report(plan: Plan, folder: Path, backup: Path | None) -> dict[str, Any]:
    """`backup` is given once the changes are written. Line numbers are those of the files as they now are."""

    def name(path: Path) -> str:
        return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()

    written = {change.path: change for change in plan.changes} if backup else {}
    return {
        "format_version": FORMAT_VERSION,
        "backup": str(backup) if backup else None,
        "changes": [{"file": name(change.path), "diff": change.diff(name(change.path))} for change in plan.changes],
        "notes": [
            {
                "file": name(note.path),
                "line": (written[note.path].line_after(note.line) if note.path in written else note.line) or None,
                "reason": note.reason,
                "remedy": note.remedy,
            }
            for note in sorted(plan.notes)
        ],
        "skipped": [{"file": name(path), "reason": reason} for path, reason in sorted(plan.skipped.items())],
    }


def as_text(report: dict[str, Any]) -> str:
    changes, notes, skipped = report["changes"], report["notes"], report["skipped"]
    if report["backup"]:
        sections = ["".join(f"Changed {change['file']}\n" for change in changes)]
        outcome = f"Changed {_count(changes, 'file')}. The originals are in {report['backup']}"
    else:
        sections = ["".join(change["diff"] for change in changes)]
        nothing = "Nothing to change, apart from what was skipped." if skipped else "Nothing to change."
        outcome = f"{_count(changes, 'file')} would change. Add --write to apply." if changes else nothing
    if notes:
        sections.append(f"Left for you ({len(notes)}):\n" + "".join(map(_note_as_text, notes)))
    if skipped:
        sections.append(f"Skipped ({len(skipped)}):\n" + "".join(f"{s['file']}: {s['reason']}\n" for s in skipped))
    return "\n".join([*filter(None, sections), f"{outcome}\n"])


def _note_as_text(note: dict[str, Any]) -> str:
    place = f"{note['file']}:{note['line']}" if note["line"] else note["file"]
    return f"{place}: {note['reason']}\n    {note['remedy']}\n"


def _count(items: list[Any], noun: str) -> str:
    return f"{len(items)} {noun}{'' if len(items) == 1 else 's'}"
