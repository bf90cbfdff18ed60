"""How every command ends: an error that the user can fix is one message, with no traceback."""

import json
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from typing import Any

from tf_trainers.errors import UserError
from tf_trainers.installation import warn_of_clash
from tf_trainers.stats import console_logging, show


@contextmanager
def errors_reported() -> Iterator[None]:
    debug = "--debug" in sys.argv
    try:
        with console_logging(debug):
            warn_of_clash()
            yield
    except (UserError, OSError) as error:
        if debug:
            raise
        sys.exit(f"[ERROR] {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def logs_kept_apart() -> AbstractContextManager[Any]:
    """Sends log lines to stderr, so that a command's result can be piped."""
    return redirect_stdout(sys.stderr)


def print_result(result: str | dict[str, Any]) -> None:
    show(result if isinstance(result, str) else json.dumps(result, indent=2))
