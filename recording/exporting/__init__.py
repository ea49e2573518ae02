"""A study, a session or a data set as a new folder that other programs can read."""

from pathlib import Path

from ...stimuli import InputError
from ...stimuli.errors import some, suggestion
from ...stimuli.files import staged
from ..datasets import fixation_file
from .bids import write_bids
from .source import open_sessions
from .tables import write_csv, write_dataset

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
    source, out, format = Path(source), Path(out), format.lower()
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}. {suggestion(format, FORMATS)}")
    _require_empty(out)
    sessions, notes = open_sessions(source), []
    if sessions is None and format == "bids":
        raise InputError(
            f"{fixation_file(source)}: BIDS needs samples and a screen, which a data set lacks. "
            "Use --format csv."
        )
    with staged(out) as folder:
        if sessions is None:
            write_dataset(source, folder)
        else:
            notes = sessions.notes + (write_csv if format == "csv" else write_bids)(
                sessions, folder
            )
        _require_empty(out)
    return notes


def _require_empty(out: Path) -> None:
    if held := sorted(path.name for path in out.glob("[!.]*")):
        raise InputError(
            f"{out} holds {some(held, 3)} already, and an export never replaces or joins other "
            "files. Name a new folder, or empty this one."
        )
