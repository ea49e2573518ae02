"""Helper processes that never outlive the session."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO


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


def parent_pipe() -> BinaryIO:
    """In the child: that pipe, moved off standard input.

    On Windows, a read that waits on standard input blocks every library that loads meanwhile.
    """
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return pipe
