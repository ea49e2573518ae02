"""Helper processes that never outlive the session."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any


@contextmanager
def child(module: str, *arguments: object, **streams: Any) -> Iterator[subprocess.Popen[Any]]:
    """Run one of this package's modules. It must end when its standard input closes.

    That pipe closes however this process ends, even if it is killed.
    """
    # -P keeps the user's own scripts in the working folder from shadowing a module.
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.{module}", *map(str, arguments)],
        stdin=subprocess.PIPE,
        # Ctrl-C must reach us alone, so that the last samples can still be fetched.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        **streams,
    )
    try:
        yield process
    finally:
        process.kill()
        with suppress(OSError), process:  # closes the pipes and waits
            pass
