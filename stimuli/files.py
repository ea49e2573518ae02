"""Files and folders that appear whole or not at all."""

import filecmp
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

from .errors import InputError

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


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Give a hidden folder to fill, whose files then join ``folder``: all of them, or none.

    A file that is there already stays, and must have the same content.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a new folder.")
    # A folder that exists stays, since it may be a drive, a link or someone's working folder.
    home = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    hidden, moves = home / f".{uuid4().hex}.tmp", []
    try:
        try:
            hidden.mkdir()
        except OSError as error:
            raise InputError(f"{home}: {error.strerror}. Choose another folder.") from error
        yield hidden
        moves = list(_moves(hidden, folder))
        folder.parent.mkdir(parents=True, exist_ok=True)
        for source, target in moves:
            patiently(source.rename, target)
    except BaseException:
        for source, target in moves:
            if not source.exists():
                target.rename(source)
        raise
    finally:
        shutil.rmtree(hidden, ignore_errors=True)


def is_there(source: Path, target: Path) -> bool:
    """Whether ``target`` is a copy of ``source``. Any other file in its place is an error."""
    if target.exists() and not filecmp.cmp(source, target, shallow=False):
        raise InputError(f"{target} exists with other content. Move it away first.")
    return target.exists()


def _moves(source: Path, target: Path) -> Iterator[tuple[Path, Path]]:
    if source.is_dir() and target.is_dir():
        for path in sorted(source.iterdir()):
            yield from _moves(path, target / path.name)
    elif not is_there(source, target):
        yield source, target
