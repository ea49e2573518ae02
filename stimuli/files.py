"""Files that appear whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

# On Windows, virus scanners, indexers and readers lock a file for a moment.
patiently = Retrying(
    retry=retry_if_exception_type(PermissionError),
    wait=wait_exponential(0.01, max=0.5),
    stop=stop_after_delay(10),
    reraise=True,
)


@contextmanager
def whole_file(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Give a temporary path to write, then sync that file and rename it to ``path``."""
    temporary = path.with_name(f".{uuid4().hex}.tmp")
    try:
        yield temporary
        with patiently(temporary.open, "r+b") as file:
            os.fsync(file.fileno())
        if path.exists() and not overwrite:
            raise FileExistsError(f"{path} exists already, and is never overwritten")
        patiently(temporary.replace, path)
    finally:
        patiently(temporary.unlink, missing_ok=True)
    if os.name == "posix":  # the new name is safe once its folder is; Windows cannot sync one
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def write_text(path: Path, pieces: Iterable[str]) -> None:
    """Write or replace a text file that can be made again, such as a report."""
    with (
        whole_file(path, overwrite=True) as temporary,
        temporary.open("w", encoding="utf-8") as file,
    ):
        file.writelines(pieces)
