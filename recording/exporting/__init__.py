"""A study, a session or a data set as a new folder that other programs can read."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from ...stimuli import InputError
from ...stimuli.errors import some, suggestion
from ...stimuli.files import patiently
from ..datasets import fixation_file
from .source import open_sessions

FORMATS = ("csv", "bids")


def export(source: Path | str, out: Path | str, *, format: str = "csv") -> list[str]:
    """Write ``source`` to the new or empty folder ``out``, whole or not at all.

    Parameters
    ----------
    source
        A study, one session's file or, for ``csv`` alone, a data set.
    format
        ``csv`` for tidy tables, or ``bids``. docs/file-format.md describes both.

    Returns
    -------
    list of str
        Notes on what is marked or missing, for whoever uses the files.
    """
    from .bids import write_bids
    from .tables import write_csv, write_dataset

    source, format = Path(source), format.lower()
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}. {suggestion(format, FORMATS)}")
    with _whole_folder(Path(out)) as folder:
        if (sessions := open_sessions(source)) is not None:
            notes = (write_csv if format == "csv" else write_bids)(sessions, folder)
            return sessions.notes + notes
        if format == "bids":
            raise InputError(
                f"{fixation_file(source)}: BIDS needs samples and a screen, which a data set "
                "lacks. Use --format csv."
            )
        write_dataset(source, folder)
        return []


@contextmanager
def _whole_folder(out: Path) -> Iterator[Path]:
    """Give a hidden folder to fill, whose content then appears as that of ``out``."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Name a new folder for --out.")
    _require_empty(out)
    # A folder that exists stays, since it may be a drive, a link or someone's working folder.
    home = next(path for path in (out, *out.absolute().parents) if path.exists())
    hidden = home / f".{uuid4().hex}.tmp"
    try:
        hidden.mkdir()
    except OSError as error:
        raise InputError(f"{home}: {error.strerror}. Choose another --out.") from error
    try:
        yield hidden
        _require_empty(out)
        if out.is_dir():
            for path in list(hidden.iterdir()):
                patiently(path.rename, out / path.name)
        else:
            out.parent.mkdir(parents=True, exist_ok=True)
            patiently(hidden.rename, out)
    finally:
        shutil.rmtree(hidden, ignore_errors=True)


def _require_empty(out: Path) -> None:
    if held := sorted(path.name for path in out.glob("[!.]*")):
        raise InputError(
            f"{out} holds {some(held, 3)} already, and an export never replaces or joins other "
            "files. Name a new folder, or empty this one."
        )
