"""Text and tables as people save them: any usual encoding, separator or decimal mark."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit

from .errors import InputError
from .geometry import Floats

MAX_BYTES = 500_000_000
_HEADER_WITHIN_LINES = 50
_MISSING = ["", "na", "nan", "n/a", "#n/a", "null", "none", "."]
_FORMULA_START = r"[=+\-@\t\r]"


def read_text(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: over {MAX_BYTES // 10**6} MB. Split it.")
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return (text or "").replace("\r\n", "\n").replace("\r", "\n")


@dataclass(frozen=True)
class Table:
    """A user's table: stripped text cells under lower-case headings, indexed by line number."""

    path: Path
    cells: pd.DataFrame

    def reject(self, bad: Iterable[bool], column: str, problem: str) -> None:
        """Raise for the first row that ``bad`` marks, naming its line and value."""
        if len(rows := self.cells[column][np.asarray(bad, bool)]):
            more = f" ({len(rows) - 1} more rows are like it.)" if len(rows) > 1 else ""
            raise InputError(
                f"{self.path}, line {rows.index[0]}: {column} {rows.iloc[0]!r} {problem}{more}"
            )

    def numbers(self, column: str, *, required: bool = True) -> Floats:
        """A column as floats. Unless it is required, absent or empty cells are NaN."""
        if column not in self.cells:
            return np.full(len(self.cells), np.nan)
        text = self.cells[column]
        if (commas := text.str.contains(",", regex=False)).any():
            self._check_decimal_commas(column, commas)
            text = text.str.replace(",", ".", regex=False)
        values = np.asarray(pd.to_numeric(text, errors="coerce"), float)
        if (bad := ~np.isfinite(values)).any():
            if not required:
                bad &= ~text.str.lower().isin(_MISSING).to_numpy()
            self.reject(bad, column, "is not a number. Correct it or remove the row.")
        return values

    def image_names(self, known: Iterable[str]) -> pd.Series:
        """The ``image`` column in the spelling of ``known``, and NaN where nothing matches.

        Letter case, a leading folder and a left-out suffix are forgiven if one name fits.
        """
        known = set(known)
        forms = [(_fold(form), name) for name in known for form in {name, Path(name).stem}]
        uses = Counter(form for form, _ in forms)
        loose = {form: name for form, name in forms if uses[form] == 1}
        names = {
            cell: cell if cell in known else loose.get(_fold(re.split(r"[/\\]", cell)[-1]))
            for cell in self.cells["image"].unique()
        }
        return self.cells["image"].map(names)

    def _check_decimal_commas(self, column: str, commas: pd.Series) -> None:
        text = self.cells[column]
        grouped = text[commas].str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all()
        if grouped or text.str.contains(".", regex=False).any():
            remedy = "Save numbers with a decimal point and no thousands separator."
            self.reject(commas, column, f"has a comma that may mark thousands. {remedy}")


def read_table(path: Path, required: Sequence[str]) -> Table:
    """Read the table whose heading row names every ``required`` column."""
    text = read_text(path)
    line, separator, names = _find_heading(path, text, required)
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
        found = re.search(r"(line|row) (\d+)", str(error))
        place = f", line {int(found[2]) + line - (found[1] == 'line')}" if found else ""
        raise InputError(
            f"{path}{place}: the row does not fit the headings. Check its separators and quotes."
        ) from error
    cells = cells.apply(lambda column: column.str.strip())
    cells.index += line
    cells.columns = [*names, "extra cell"]
    cells = cells.loc[(cells != "").any(axis=1), cells.columns != ""]
    table = Table(path, cells[cells[required[0]].str.lower() != required[0]])
    table.reject(table.cells["extra cell"] != "", "extra cell", "has no heading. Check the row.")
    if "image" in table.cells:
        unguarded = table.cells["image"].str.replace(f"^'({_FORMULA_START})", r"\1", regex=True)
        return Table(path, table.cells.assign(image=unguarded))
    return table


def to_csv(frame: pd.DataFrame) -> str:
    """CSV in which an apostrophe keeps a spreadsheet from running text as a formula."""
    guarded = {
        str(name): column.str.replace(f"^({_FORMULA_START})", r"'\1", regex=True)
        for name, column in frame.items()
        if pd.api.types.is_string_dtype(column)
    }
    return frame.assign(**guarded).to_csv(index=False, lineterminator="\n", float_format="%.6g")


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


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
