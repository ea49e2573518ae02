"""A table in a text file or a workbook, read in bulk and checked row by row."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...stimuli import InputError
from ...stimuli.tables import Table
from ..session import EYES
from .base import HEAD_BYTES, GazeFile, Head
from .bulk import GZIP, Columns, Damage, Lines, Mask, decode, pieces
from .cells import FEW_SHARE, coded, holding, numbers_of, usual_widths, with_tabs, words_of
from .headings import Heading, Roles, find_heading, plain_name, split

_COMMENT = re.compile(r"#([#\s]|[^\t]*+\t*$)")  # but no #DIV/0!
_TOTALS = re.compile(r"(grand )?(total|sum|mean|average)s?:?\t", re.IGNORECASE)
_FEW_ROWS = 5


@dataclass
class Sheet:
    """A table whose heading row has been found.

    In a ``strict`` sheet, which its user can mend, a bad row is an error. In a tracker's export
    a few are left out with a warning.
    """

    path: Path
    heading: Heading
    content: Iterable[Lines] | None = None  # a workbook's cells, in place of the file's text
    strict: bool = False
    damage: Damage = field(default_factory=Damage)
    notes: list[str] = field(default_factory=list)
    asides: list[tuple[int, list[str]]] = field(default_factory=list)
    titles: dict[str, str] = field(default_factory=dict)  # the heading of each role that was read
    _first_fault: str = ""

    def error(self, problem: str, line: int | None = None) -> InputError:
        return InputError(f"{self.path}{f', line {line}' if line else ''}: {problem}")

    def reject(self, lines: Iterable[int], problem: str) -> None:
        """Note that these lines are left out, and why the first one is."""
        if lines := list(lines):
            self._first_fault = self._first_fault or f"{self.error(problem, lines[0])}"
            self.damage.add(lines)
            if self.strict:
                raise InputError(self._first_fault)

    def warnings(self, n_rows: int) -> tuple[str, ...]:
        """What was left out. So much that the rest cannot be trusted is an error."""
        n_bad = len(self.damage.lines)
        if n_bad > max(_FEW_ROWS, FEW_SHARE * n_rows) or n_bad > n_rows:
            raise InputError(f"{self._first_fault} {n_bad} lines are faulty in all.")
        return (*self.damage.warnings(), *self.notes)

    def locate(self, roles: Roles) -> dict[str, int]:
        """The column of each role that the table has."""
        found = {role: self.heading.matches(patterns) for role, patterns in roles.items()}
        for columns in found.values():
            names = [self.heading.names[column] for column in columns]
            if names and names.count(names[0]) > 1:
                problem = f"two columns are named {self.heading.cells[columns[0]]!r}. Keep one."
                raise self.error(problem, self.heading.line)
        return {role: columns[0] for role, columns in found.items() if columns}

    def read(self, numbers: Roles, words: Roles, aside: bytes | None = None) -> pd.DataFrame:
        """The table's rows by line number, with a column for each role that it has.

        Lines in which the pattern ``aside`` is found are no rows, and go to ``asides``.
        """
        for number, line in enumerate(self.heading.above, 1):
            cells = split(line, self.heading.separator)
            if sum(cell[-1:].isdigit() for cell in cells) > max(3, len(self.heading.cells) / 2):
                raise self.error("rows stand above the headings. Give them theirs.", number)
        places = self.locate(numbers), self.locate(words)
        self.titles = {role: self.heading.cells[i] for part in places for role, i in part.items()}
        named = [place for role, place in places[1].items() if isinstance(words[role], str)]
        read = {*places[0].values(), *(places[1].values() if self.strict else named)}
        kinds = {role: "f4" if role.startswith(EYES) else "f8" for role in places[0]}
        store = Columns(kinds | dict.fromkeys(["line", *places[1]], "i4"))
        codes: dict[str, dict[str, int]] = {role: {} for role in places[1]}
        for piece, (lines, rows) in enumerate(self.body(read, aside)):
            cells = self._cells(lines, rows, *places, first=piece == 0)
            store.extend(cells | {role: coded(cells[role], codes[role]) for role in codes})
        columns: dict[str, Any] = store.arrays()
        self.warnings(len(index := columns.pop("line")))
        if not len(index):
            raise self.error("there are no rows under the headings. Export the file again.")
        for role, known in codes.items():
            columns[role] = pd.Categorical.from_codes(columns[role], pd.Index(list(known)))
        return pd.DataFrame(columns, index, copy=False)

    def body(self, read: set[int], aside: bytes | None = None) -> Iterator[tuple[Lines, Mask]]:
        """The lines in pieces, with tabs between their cells, and which of them may be rows."""
        for lines in self.content or self._text(read):
            rows = lines.line_numbers > self.heading.line
            if np.frombuffer(lines.data, np.uint8).min() < ord("\t"):
                binary = rows & holding(lines, rb"[\0-\x08]+")
                problem = "the row is not text. Copy or export the file again."
                self.reject(lines.line_numbers[self._faulty(lines, binary)], problem)
                rows &= ~binary
            if aside and (marked := rows & holding(lines, aside)).any():
                self.asides += [(n, text.split("\t")) for n, text in lines.texts(marked)]
                rows &= ~marked
            for number, text in lines.texts(rows & (np.cumsum(rows[::-1])[::-1] <= 5)):
                if _TOTALS.match(text):
                    rows &= lines.line_numbers != number
                    self.notes.append(f"Line {number} holds totals, and is left out.")
            if rows.any():
                yield lines, rows

    def _text(self, read: set[int]) -> Iterator[Lines]:
        # Editors save without a last line end, so such a line is kept if all that is read is there.
        last, mark = len(self.heading.cells) - 1, re.escape(self.heading.separator[0].encode())
        n_marks = last + (last in read and not self.strict)
        whole = rb"(?:[^%b]*+%b){%d}|\W*$" % (mark, mark, n_marks)
        for lines in pieces(self.path, self.damage, whole):
            yield with_tabs(lines, self.heading.separator)
        if self.strict and last in read and not self.damage.cut_off and _ends_open(self.path):
            self.notes.append("The last line has no end. Check that it is not cut off.")

    def _cells(
        self, lines: Lines, rows: Mask, numbers: dict[str, int], words: dict[str, int], first: bool
    ) -> dict[str, np.ndarray]:
        width, n_cells = len(self.heading.cells), lines.n_cells()
        values = np.full((len(numbers), len(lines)), np.nan)
        texts = np.full((len(words), len(lines)), "", object)
        good, garbled = np.zeros((2, len(lines)), bool)
        counts = usual_widths(n_cells[rows], width)
        # Between spaces, an empty cell cannot be seen, so shorter rows have shifted.
        for count in counts[-1:] if self.heading.separator.startswith(" ") else counts:
            alike = rows & (n_cells == count)
            held = np.array(list(numbers.values())) < count
            columns = [column for column in numbers.values() if column < count]
            values[np.ix_(held, alike)], garbled[alike] = numbers_of(lines, alike, columns)
            columns = [*words.values(), *range(width, count)]
            found = words_of(lines, alike, [column for column in columns if column < count])
            for text, column in zip(texts, words.values(), strict=True):
                text[alike] = found.get(column, "")
            good[alike] = True
            for column in range(width, count):
                good[alike] &= found[column] == ""
        faulty = self._faulty(lines, rows & (garbled | ~good))
        problem = "the row does not fit the headings. Check its separators and decimal marks."
        self.reject(lines.line_numbers[faulty & ~good], problem)
        good &= ~garbled | (faulty & self.strict)
        # Bulk parsing cannot tell a mark between thousands from a decimal one.
        if self.strict and (first or b"," in lines.data or (faulty & garbled).any()):
            table = self._table(lines, good, numbers)
            values[:, good] = [table.numbers(self.titles[r], required=False) for r in numbers]
        elif first:
            table = self._table(lines, good & (np.cumsum(good) <= 2000), numbers)
            for role in numbers:
                if "pupil" not in role:
                    table.numbers(self.titles[role], required=False)
        if (lost := faulty & garbled & ~good).any():
            self._reject_cells(lines, lost, numbers)
        good[good] = ~np.isnan(values[:, good]).all(axis=0) | (texts[:, good] != "").any(axis=0)
        columns = zip([*numbers, *words], [*values, *texts], strict=True)
        return {role: cells[good] for role, cells in columns} | {"line": lines.line_numbers[good]}

    def _faulty(self, lines: Lines, odd: Mask) -> Mask:
        """Those odd lines that are neither blank, nor comments, nor the heading again."""
        harmless = {"", plain_name(" ".join(self.heading.cells))}
        faulty = odd.copy()
        faulty[odd] = [
            not (_COMMENT.match(text) or plain_name(text) in harmless)
            for _, text in lines.texts(odd)
        ]
        return faulty

    def _table(self, lines: Lines, rows: Mask, numbers: dict[str, int]) -> Table:
        """The text of these rows' number cells."""
        padding = [""] * len(self.heading.cells)
        cells = (text.replace("\xa0", " ").split("\t") + padding for _, text in lines.texts(rows))
        columns = {self.titles[role]: column for role, column in numbers.items()}
        picked = [[row[column].strip() for column in columns.values()] for row in cells]
        text = pd.DataFrame(picked, lines.line_numbers[rows], list(columns), "str")
        return Table(self.path, text.replace("-", ""), self.heading.separator)

    def _reject_cells(self, lines: Lines, rows: Mask, numbers: dict[str, int]) -> None:
        cells = self._table(lines, rows & (np.cumsum(rows) == 1), numbers).cells.iloc[0]
        bad = cells[~cells.str.fullmatch(r"[-+]?\d*[.,]?\d*|nan|NaN|NA")]
        what = f"{bad.index[0]} {bad.iloc[0][:40]!r}" if len(bad) else "a cell"
        self.reject(lines.line_numbers[rows], f"{what} is not a number. Export the file again.")


@dataclass(frozen=True)
class TableFormat:
    """A kind of table: which headings mark it, and how its sheet becomes a GazeFile."""

    fits: Callable[[Heading], bool]
    convert: Callable[[Sheet], GazeFile]

    def recognises(self, head: Head) -> bool:
        return b"\0\0" not in head.data[:512] and find_heading(head.text, self.fits) is not None

    def read(self, path: Path) -> GazeFile:
        heading = find_heading(head_text(path), self.fits)
        assert heading  # as the file was recognised
        return self.convert(Sheet(path, heading))


def head_text(path: Path) -> str:
    with path.open("rb") as file:
        if (start := file.read(HEAD_BYTES)).startswith(GZIP):
            raise InputError(f"{path}: the table is packed with gzip. Unpack it first.")
    return re.sub(r"\r\n?", "\n", decode(start))


def _ends_open(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(-2, os.SEEK_END)
        return file.read().rstrip(b"\0")[-1:].isalnum()
