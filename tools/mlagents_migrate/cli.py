"""The `mlagents-migrate` command."""

import argparse
import json
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import track

from mlagents_migrate.migration import BACKUP_FOLDER, apply, plan_migration
from mlagents_migrate.plan import Plan
from mlagents_migrate.project import Options, Project
from mlagents_migrate.report import as_text, build_report
from mlagents_migrate.source import Source, encode
from mlagents_migrate.versions import MinorVersion, parse_minor_version
from tf_trainers.errors import UserError
from tf_trainers.files import write_file

WOULD_CHANGE, FAILED, INTERRUPTED = 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        return _run(arguments)
    except (UserError, OSError) as error:
        print(f"mlagents-migrate: {error}", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        print("Interrupted. Every file is whole; run the command again to finish.", file=sys.stderr)
        return INTERRUPTED


def _run(arguments: argparse.Namespace) -> int:
    options = Options(
        source=arguments.source,
        target=arguments.unity_package,
        agents=arguments.agents,
        games=arguments.num_envs,
        actions=dict(arguments.actions),
        curriculum=arguments.curriculum,
        sampler=arguments.sampler,
    )
    plan = Plan()
    project = Project(arguments.path, options, plan, _progress_bar)
    plan_migration(project)
    planned = len(plan.changes)
    backup = apply(plan, project.folder) if arguments.write and planned else None

    report = build_report(plan, project.folder, backup)
    if backup:  # Some notes are about the old code, so a later run could not repeat them.
        write_file(backup / "report.txt", encode(as_text(report)))
    # As bytes, so that the diff keeps each file's encoding and line endings whatever the console's are.
    sys.stdout.buffer.write(encode(json.dumps(report, indent=2) + "\n" if arguments.json else as_text(report)))
    sys.stdout.flush()
    if len(plan.changes) < planned:
        return FAILED
    return WOULD_CHANGE if arguments.check and (planned or any(map(_may_need_migrating, plan.skipped))) else 0


def _may_need_migrating(skipped: Path) -> bool:
    """All but the scripts of other tools, such as one in Python 2, which no flag or migration would mend."""
    if skipped.suffix.lower() not in (".cs", ".py", ".ipynb"):
        return True
    try:
        return bool(re.search(r"(?i)agent|academy|unitytrainers|gym_unity", Source.read(skipped).text))
    except OSError, UnicodeError:
        return True


def _progress_bar(paths: Sequence[Path], label: str) -> Iterable[Path]:
    console = Console(stderr=True)
    return track(paths, label, console=console, transient=True) if paths and console.is_terminal else paths


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mlagents-migrate",
        description="Bring an old ML-Agents project's configs, runs, C#, Python and notebooks up to date. "
        "Prints a diff, and lists what needs a person. Changes nothing without --write.",
    )
    add = parser.add_argument
    add("path", metavar="PATH", type=_existing_path, help="a file, or a project's folder")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--write", action="store_true", help=f"make the changes, keeping the originals in {BACKUP_FOLDER}/")
    mode("--check", action="store_true", help="exit with status 1 if something would change, or could not be migrated")
    add("--json", action="store_true", help="print the diff and the report as JSON")
    add(
        "--from",
        dest="source",
        metavar="V",
        type=_version,
        help="the version that the project was written for: the toolkit's (0.4 to 0.30) or the Unity package's "
        "(1.0 on). Default: told from the files",
    )
    add(
        "--unity-package",
        metavar="V",
        type=_package_version,
        help="the Unity package to migrate C# and models to. Default: the one in Packages/manifest.json",
    )
    add("--agents", metavar="N", type=_positive, help="agents per behavior in one scene, to rescale old step counts")
    add("--num-envs", metavar="N", type=_positive, help="games that trained at once. Default: what scripts pass, or 1")
    add(
        "--actions",
        metavar="[NAME=]KIND",
        type=_action_kind,
        action="append",
        default=[],
        help="continuous or discrete, where no scene or prefab says; NAME is one class or behavior. Repeatable",
    )
    add("--curriculum", metavar="PATH", type=_existing_path, help="the curriculum to fold into the config")
    add("--sampler", metavar="FILE", type=_existing_path, help="the sampler file to fold into the config")
    return parser


def _existing_path(text: str) -> Path:
    path = Path(text).expanduser()
    if not text or not path.exists():
        raise argparse.ArgumentTypeError(f"there is no file or folder {text!r}")
    return path.resolve()


def _version(text: str) -> MinorVersion:
    try:
        return parse_minor_version(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _package_version(text: str) -> MinorVersion:
    version = _version(text)
    if version < (1, 0):
        raise argparse.ArgumentTypeError("the oldest package to migrate to is 1.0")
    return version


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _action_kind(text: str) -> tuple[str, str]:
    name, _, kind = text.rpartition("=")
    if kind.lower() not in ("continuous", "discrete"):
        raise argparse.ArgumentTypeError(f"{kind!r} is neither continuous nor discrete")
    return name, kind.lower()
