"""Migrates Python scripts and the code cells of notebooks."""

import re
from collections.abc import Callable
from functools import partial

from mlagents_migrate.project import Project
from mlagents_migrate.python.library import OLD_WORDS, UserClasses
from mlagents_migrate.python.notebooks import Notebook
from mlagents_migrate.source import Draft, Source

Noter = Callable[[int, str, str], None]  # line, reason, remedy


def migrate_python(project: Project) -> None:
    classes = UserClasses()
    project.each(project.own_files(".py"), "Reading Python", classes.add_file)
    project.each(project.own_files(".py"), "Migrating Python", partial(_migrate_script, project, classes))
    project.each(project.own_files(".ipynb"), "Migrating notebooks", partial(_migrate_notebook, project, classes))


def _migrate_script(project: Project, classes: UserClasses, source: Source) -> None:
    if source.path in classes.unparsed or _may_change(source.text, classes):
        migrated = _migrate(source.text, source.text, classes, partial(project.plan.note, source.path))
        project.plan.rewrite(source, migrated)


def _migrate_notebook(project: Project, classes: UserClasses, source: Source) -> None:
    notebook = Notebook(source.text)
    if not _may_change(notebook.code, classes):
        return

    def note(line: int, reason: str, remedy: str) -> None:
        project.plan.note(source.path, notebook.file_line(line), reason, remedy)

    python, unparsed = notebook.as_python()
    for line in unparsed:
        note(line, "This cell is not valid Python, so it is left alone.", "Repair it, and run the migration again.")
    project.plan.rewrite(source, notebook.with_code(_migrate(notebook.code, python, classes, note)))


def _may_change(code: str, classes: UserClasses) -> bool:
    """LibCST takes tens of milliseconds a file, so it sees only those that could hold something old."""
    words = set(re.findall(r"\w+", code))
    return not words.isdisjoint(OLD_WORDS) and not words.isdisjoint(classes.ways_to_library)


def _migrate(code: str, python: str, classes: UserClasses, note: Noter) -> str:
    """`python` is `code` with whatever is not Python blanked out."""
    from mlagents_migrate.python.rewriter import rewrite  # LibCST is slow to import, and often not needed.

    draft = Draft(code)
    rewrite(draft, python, classes, note)
    draft.finish_round()
    return draft.text
