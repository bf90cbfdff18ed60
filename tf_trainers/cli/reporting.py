"""How every command ends: an error that the user can fix is one message, with no traceback."""

import json
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import Any

from tf_trainers.errors import UserError
from tf_trainers.installation import warn_of_clash
from tf_trainers.stats import console_logging, show


@dataclass
class Reporting:
    debug: bool  # A config may turn it on, once that has been read.


@contextmanager
def errors_reported() -> Iterator[Reporting]:
    reporting = Reporting(debug="--debug" in sys.argv)
    try:
        with console_logging(reporting.debug):
            warn_of_clash()
            yield reporting
    except (UserError, OSError) as error:
        if reporting.debug:
            raise
        sys.exit(f"[ERROR] {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def logs_kept_apart() -> AbstractContextManager[Any]:
    """Sends log lines to stderr, so that a command's result can be piped."""
    return redirect_stdout(sys.stderr)


def print_result(result: str | dict[str, Any]) -> None:
    show(result if isinstance(result, str) else json.dumps(result, indent=2))
