"""How every command ends: an error that the user can fix is one message, with no traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tf_trainers.errors import UserError
from tf_trainers.stats import console_logging


@contextmanager
def errors_reported() -> Iterator[None]:
    debug = "--debug" in sys.argv
    try:
        with console_logging(debug):
            yield
    except (UserError, OSError) as error:
        if debug:
            raise
        sys.exit(f"[ERROR] {error}")
    except KeyboardInterrupt:
        sys.exit(130)
