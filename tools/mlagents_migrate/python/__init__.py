"""Migrates Python scripts and the code cells of notebooks."""

import re
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context

from mlagents_migrate.plan import Plan
from mlagents_migrate.project import Project
from mlagents_migrate.python.library import UserClasses, has_old_word
from mlagents_migrate.python.notebooks import Notebook
from mlagents_migrate.source import Draft, Source

Noter = Callable[[int, str, str], None]  # line, reason, remedy

_SCRIPTS_WORTH_A_POOL = 200


def migrate_python(project: Project) -> None:
    classes, scripts = UserClasses(), {}

    def index(source: Source) -> None:
        classes.add_file(source)
        scripts[source.path] = source

    project.each(project.own_files(".py"), "Reading Python", index)
    due = [path for path, source in scripts.items() if path in classes.unparsed or _may_change(source.text, classes)]
    with _mapper(len(due)) as mapped:
        plans = mapped(partial(_plan_script, classes), [scripts[path] for path in due])
        for _, plan in zip(project.progress(due, "Migrating Python"), plans, strict=True):
            project.plan.include(plan)
    project.each(project.own_files(".ipynb"), "Migrating notebooks", partial(_migrate_notebook, project, classes))


@contextmanager
def _mapper(count: int) -> Iterator[Callable[..., Iterator[Plan]]]:
    """`map`, over all cores if there are enough scripts to pay for starting the processes."""
    if count < _SCRIPTS_WORTH_A_POOL:
        yield map
        return
    # Only this process answers Ctrl-C.
    pool = ProcessPoolExecutor(None, get_context("spawn"), signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        yield partial(pool.map, chunksize=50)
    finally:
        pool.shutdown(cancel_futures=True)


def _plan_script(classes: UserClasses, source: Source) -> Plan:
    plan = Plan()
    with plan.skipping_on_failure(source.path):
        plan.rewrite(source, _migrate(source.text, source.text, classes, partial(plan.note, source.path)))
    return plan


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
    return has_old_word(code) and not classes.ways_to_library.isdisjoint(re.findall(r"\w+", code))


def _migrate(code: str, python: str, classes: UserClasses, note: Noter) -> str:
    """`python` is `code` with whatever is not Python blanked out."""
    from mlagents_migrate.python.rewriter import rewrite  # LibCST is slow to import, and often not needed.

    draft = Draft(code)
    rewrite(draft, python, classes, note)
    draft.finish_round()
    return draft.text
