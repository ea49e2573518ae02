"""Excel and OpenDocument workbooks, whose sheets are read like the same tables in text."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from ...stimuli import InputError
from ...stimuli.limits import TABLE_CELLS, UNPACKED_BYTES
from ...stimuli.tables import WORKBOOKS
from .bulk import Lines
from .headings import Heading, find_heading
from .sheet import Sheet, head_text

_PIECE_ROWS = 10_000
_ONE_CELL = str.maketrans("\t\r\n", "   ")


def open_sheet(path: Path, fits: Callable[[Heading], bool]) -> Sheet | None:
    """The table whose headings fit, in a workbook or in a text file."""
    with path.open("rb") as file:
        if not file.read(4).startswith(WORKBOOKS):
            heading = find_heading(head_text(path), fits)
            return heading and Sheet(path, heading)
    found = {}
    for name, pieces in _sheets(path):
        if pieces and (heading := find_heading(pieces[0].data.decode(), fits, ["\t"])):
            found[name] = Sheet(path, heading, pieces)
    if len(found) > 1:
        raise InputError(
            f"{path}: the sheets {' and '.join(map(repr, islice(found, 2)))} both hold gaze. "
            "Save each sheet as a file of its own."
        )
    return next(iter(found.values()), None)


def _sheets(path: Path) -> Iterator[tuple[str, list[Lines]]]:
    """Each sheet's name, and its rows as tab-separated lines."""
    from python_calamine import CalamineWorkbook

    try:
        UNPACKED_BYTES.check(path, _unpacked_bytes(path))
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            TABLE_CELLS.check(f"{path}, sheet {name!r}", sheet.total_height * sheet.total_width)
            rows = sheet.to_python(skip_empty_area=False)
            starts = range(0, len(rows), _PIECE_ROWS)
            yield name, [Lines(_text(rows[i : i + _PIECE_ROWS]), i + 1) for i in starts]
    except (InputError, KeyboardInterrupt, GeneratorExit, MemoryError):
        raise
    except BaseException as error:  # a panic in the reader is no Exception
        if "Cell limit" in str(error):  # the reader's own is the same
            raise TABLE_CELLS.error(path) from error
        raise InputError(
            f"{path}: not a workbook, or a damaged one ({error}). Save the table as CSV."
        ) from error


def _unpacked_bytes(path: Path) -> int:
    if not is_zipfile(path):
        return path.stat().st_size
    with ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _text(rows: list[list]) -> bytes:
    return "".join("\t".join(map(_cell, row)) + "\n" for row in rows).encode()


def _cell(value: object) -> str:
    """Workbooks keep every number as a float, a participant's number too."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value).translate(_ONE_CELL)
