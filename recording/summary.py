"""What ``gazelab info`` says about a file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from .hdf5 import JOURNAL, is_session, read_columns, read_header
from .session import COLUMNS, summarise

if TYPE_CHECKING:
    from .readers import Layout


def file_summary(path: Path, layout: "Layout | None" = None) -> dict[str, Any]:
    """``read(path, layout).summary()``, without the slow imports for a finished session."""
    if path.is_file() and is_session(path) and not path.with_suffix(JOURNAL).exists():
        tables = read_columns(path)
        if tables.keys() == COLUMNS.keys():  # a part of a journal has fewer
            return summarise(read_header(path), tables)
    from .readers import read

    return read(path, layout).summary()
