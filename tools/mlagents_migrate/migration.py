"""Plans a migration, and carries it out."""

import tempfile
import time
from pathlib import Path

from mlagents_migrate.commands import find_commands, report_old_flags
from mlagents_migrate.configs import migrate_configs
from mlagents_migrate.csharp import migrate_csharp
from mlagents_migrate.plan import Plan
from mlagents_migrate.project import Project
from mlagents_migrate.python import migrate_python
from mlagents_migrate.runs import migrate_runs

# Unity ignores folders that start with a dot, so it never compiles the old scripts kept here.
BACKUP_FOLDER = ".mlagents-migrate"


def plan_migration(project: Project) -> None:
    """Fills `project.plan`."""
    commands = find_commands(project)
    report_old_flags(project, commands)
    migrate_configs(project, commands)
    migrate_csharp(project)
    migrate_python(project)
    migrate_runs(project)  # Last, since files inside a run may be rewritten before it moves.


def apply(plan: Plan, folder: Path) -> Path:
    """Makes the changes and returns the new folder of originals. A change that fails moves to `plan.skipped`."""
    backups = folder / BACKUP_FOLDER
    backups.mkdir(exist_ok=True)
    backup = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=backups))
    for change in plan.changes:
        with plan.skipping_on_failure(change.path):
            change.apply(backup / change.path.relative_to(folder))
    plan.changes = [change for change in plan.changes if change.path not in plan.skipped]
    return backup
