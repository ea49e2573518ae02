"""Text and tables as people save them: any usual encoding, separator or decimal mark."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit

from .errors import InputError
from .geometry import Floats
from .limits import TABLE_BYTES, TABLE_CELLS, TABLE_ROWS, Limit, within_memory
from .names import ImageNames, tidy

_HEADER_WITHIN_LINES = 50
_MISSING = ["", "na", "nan", "n/a", "#n/a", "null", "none", "."]
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NAME_COLUMNS = ("image", "participant", "group")
# Where the locale's separator is a semicolon, a spreadsheet starts a new cell after one.
_FORMULA = re.compile(r"""^(?=[\t\r])|(?:^|(?<=[;\t\r\n]))(?=[ "]*[=+\-@])""")
_GUARD = re.compile(r"""(?:^|(?<=[;\t\r\n]))'(?=[ "]*[=+\-@])""")
_ASCII_DIGITS = str.maketrans("０１２３４５６７８９．，－−–", "0123456789.,---")
_PLAIN = "Save numbers with a decimal point and no thousands separator."
_FLOAT = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"


def read_text(path: Path, limit: Limit = TABLE_BYTES) -> str:
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    limit.check_file(path)
    if not (content := path.read_bytes()):
        raise InputError(f"{path}: the file is empty. Save or copy it again.")
    if content.startswith(WORKBOOKS):
        raise InputError(f"{path}: a workbook or an archive, not text. Save it as CSV or text.")
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return (text or "").replace("\r\n", "\n").replace("\r", "\n")


@dataclass(frozen=True)
class Table:
    """A user's table: stripped text cells under lower-case headings, indexed by line number."""

    path: Path
    cells: pd.DataFrame
    separator: str = ","

    def reject(self, bad: Iterable[bool], column: str, problem: str) -> None:
        """Raise for the first row that ``bad`` marks, naming its line and value."""
        if len(rows := self.cells[column][np.asarray(bad, bool)]):
            more = f" ({len(rows) - 1} more rows are like it.)" if len(rows) > 1 else ""
            if not rows.iloc[0] and column == "image":
                problem = "is empty. Fill it in, or remove the row if it holds units or totals."
            raise InputError(
                f"{self.path}, line {rows.index[0]}: {column} {rows.iloc[0]!r} {problem}{more}"
            )

    def numbers(self, column: str, *, required: bool = True) -> Floats:
        """A column as floats. Unless it is required, absent or empty cells are NaN."""
        if column not in self.cells:
            return np.full(len(self.cells), np.nan)
        text = self.cells[column]
        if text.str.contains(r"[^0-9.eE+-]").any():
            text = self._plain_numbers(column)
        self._check_points(column)
        # Not to_numeric, which may get the last digit wrong.
        values = text.where(text.str.fullmatch(_FLOAT)).to_numpy(float, na_value=np.nan)
        if (bad := ~np.isfinite(values)).any():
            if not required:
                bad &= ~text.str.lower().isin(_MISSING).to_numpy()
            self.reject(bad, column, "is not a number. Write digits alone, or remove the row.")
        return values

    def image_names(self, known: Iterable[str]) -> pd.Series:
        """The ``image`` column in the spelling of ``known``, and NaN where nothing matches."""
        names, cells = ImageNames(known), self.cells["image"].unique()
        names.check(self.path, cells)
        return self.cells["image"].map({cell: names.find(cell) for cell in cells})

    def _plain_numbers(self, column: str) -> pd.Series:
        """The column's text with ASCII digits, a decimal point and no thousands separator."""
        text = self.cells[column].str.translate(_ASCII_DIGITS)
        spaced = text.str.fullmatch(_grouped("[ '’]") + r"([.,]\d+)?")
        text = text.mask(spaced, text[spaced].str.replace("[ '’]", "", regex=True))
        # A number that has both marks shows which is which.
        for thousands, decimal in (",.", ".,"):
            grouped = _grouped(f"[{thousands}]")
            marked = text[text.str.contains(thousands, regex=False)]
            if (
                marked.str.fullmatch(rf"{grouped}([{decimal}]\d+)?").all()
                and marked.str.contains(decimal, regex=False).any()
            ):
                return text.str.replace(thousands, "").str.replace(decimal, ".")
        commas = text.str.contains(",", regex=False)
        if text[commas].str.fullmatch(_grouped(",")).all() or text.str.contains(r"\.").any():
            self.reject(commas, column, f"has a comma that may mark thousands. {_PLAIN}")
        return text.str.replace(",", ".")

    def _check_points(self, column: str) -> None:
        """Refuse a 1.024 that stands among numbers like 850, or beside decimal commas."""
        text = self.cells[column]
        points = text.str.contains(".", regex=False)
        if not (points.any() and text[points].str.fullmatch(_grouped("[.]")).all()):
            return
        hundreds = text.str.fullmatch(r"\d{3}").any() and (text[points].str.len() <= 6).all()
        commas = any(cells.str.fullmatch(r"-?[\d.]+,\d+").any() for _, cells in self.cells.items())
        if self.separator != "," and (hundreds or commas):
            self.reject(points, column, f"has a point that may mark thousands. {_PLAIN}")


def read_table(path: Path, required: Sequence[str]) -> Table:
    """Read the table whose heading row names every ``required`` column."""
    with within_memory(path):
        return _parse(path, tidy(read_text(path)), required)


def _parse(path: Path, text: str, required: Sequence[str]) -> Table:
    line, separator, names = _find_heading(path, text, required)
    n_rows = text.count("\n", 0, -1) + 1 - line
    TABLE_ROWS.check(path, n_rows)
    TABLE_CELLS.check(path, n_rows * len(names))
    if repeated := [name for name, n in Counter(names).items() if name and n > 1]:
        raise InputError(f"{path}, line {line}: two columns are named {repeated[0]!r}. Keep one.")
    body = "".join(text.split("\n", line)[line:])
    # The spare column shows rows with more cells than headings, such as unquoted decimal commas.
    width = len(names) + 1
    try:
        cells = pd.read_csv(
            io.StringIO(separator * (width - 1) + "\n" + body),
            sep=separator,
            header=None,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        if "out of memory" in str(error):
            raise MemoryError from error
        found = re.search(r"(line|row) (\d+)", str(error))
        place = f", line {int(found[2]) + line - (found[1] == 'line')}" if found else ""
        raise InputError(
            f"{path}{place}: the row does not fit the headings. Check its separators and quotes."
        ) from error
    cells = cells.apply(lambda column: column.str.strip(" \t\n\0\x1a"))
    cells.index += line
    cells.columns = [*names, "extra cell"]
    cells = cells.loc[(cells != "").any(axis=1), cells.columns != ""]
    table = Table(path, cells[cells[required[0]].str.lower() != required[0]], separator)
    table.reject(table.cells["extra cell"] != "", "extra cell", "has no heading. Check the row.")
    unguarded = {
        str(name): column.replace({c: _GUARD.sub("", c) for c in column.unique() if "'" in c})
        for name, column in table.cells.items()
        if name in _NAME_COLUMNS
    }
    return replace(table, cells=table.cells.assign(**unguarded))


def as_text(cell: str) -> str:
    """The cell with an apostrophe wherever a spreadsheet would start a formula."""
    return cell if re.fullmatch(_FLOAT, cell) else _FORMULA.sub("'", cell)


def guard_text(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with :func:`as_text` applied to its text."""
    guarded = {
        str(name): column.map({text: as_text(text) for text in column.dropna().unique()})
        for name, column in frame.items()
        if pd.api.types.is_string_dtype(column)
    }
    return frame.assign(**guarded)


def to_csv(frame: pd.DataFrame) -> str:
    """CSV of results, to six digits, in which no text can run as a formula."""
    return guard_text(frame).to_csv(index=False, lineterminator="\n", float_format="%.6g")


def _grouped(mark: str) -> str:
    """The pattern of a whole number whose thousands are set off by ``mark``."""
    return rf"-?[1-9]\d{{0,2}}({mark}\d{{3}})+"


def _find_heading(path: Path, text: str, required: Sequence[str]) -> tuple[int, str, list[str]]:
    """The heading's line number, its separator and its column names."""
    absent = list(required)
    for number, line in enumerate(text.split("\n", _HEADER_WITHIN_LINES)[:-1] or [text], 1):
        for separator in ",;\t|":
            row = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
            names = [re.sub(r"\W+", "_", cell.lower()).strip("_") for cell in row]
            absent = min(absent, [name for name in required if name not in names], key=len)
            if not absent:
                return number, separator, names
    raise InputError(
        f"{path}: no column named {' or '.join(map(repr, absent))}. "
        f"The table needs a heading row with: {', '.join(required)}."
    )
