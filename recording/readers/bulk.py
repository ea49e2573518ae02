"""Large text files, parsed a few megabytes at a time, with rows of numbers in bulk.

for lines in pieces(path, damage):
    rows = lines.begin_with_digit & (lines.n_cells() == 12)
    values, garbled = lines.numbers(rows, [0, 3, 4])
    for number, text in lines.texts(~rows): ...
"""

import codecs
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...stimuli.errors import some
from ...stimuli.geometry import Floats
from ...stimuli.limits import GARBLED_LINES, GAZE_ROWS, LINE_BYTES

Mask = NDArray[np.bool_]

GZIP = b"\x1f\x8b"
PIECE_BYTES = 2_000_000
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_NUMBER = r"^ *[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)? *$"
# Trackers pad their cells with spaces.
_MISSING = [" " * n + mark for n in range(10) for mark in ("", ".", "-", "NaN", "nan", "NA")]


def decode(data: bytes) -> str:
    """Text from UTF-8, UTF-16 or Windows' code page. It never fails."""
    if data.startswith(_WIDE_MARKS):
        return data.decode("utf-16", "replace")
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return codecs.utf_8_decode(data, "strict", False)[0]  # forgives a cut-off last character
    except UnicodeDecodeError:
        return data.decode("windows-1252", "replace")


@dataclass
class Damage:
    """The lines that a reader had to pass over, for its warnings."""

    cut_off: bool = False
    lines: list[int] = field(default_factory=list)

    def add(self, line_numbers: ArrayLike) -> None:
        self.lines += np.atleast_1d(line_numbers).tolist()

    def warnings(self) -> tuple[str, ...]:
        garbled = f"Garbled lines are left out: {some(map(str, sorted(set(self.lines))))}."
        cut_off = "The last line has no end, so it may be cut off. It is left out."
        return (garbled,) * bool(self.lines) + (cut_off,) * self.cut_off


class Lines:
    """Whole lines of a file. ``rows`` arguments are masks with an entry for each line."""

    def __init__(self, data: bytes, first_line: int) -> None:
        self.data, self._bytes = data, np.frombuffer(data, np.uint8)
        self._edges = np.r_[0, np.flatnonzero(self._bytes == ord("\n")) + 1]
        self.line_numbers = np.arange(len(self._edges) - 1) + first_line
        self.begin_with_digit: Mask = self._bytes[self._edges[:-1]] - ord("0") < 10

    def __len__(self) -> int:
        return len(self.line_numbers)

    def n_cells(self, separator: str = "\t") -> NDArray[np.intp]:
        places = np.flatnonzero(self._bytes == ord(separator))
        return np.diff(np.searchsorted(places, self._edges)) + 1

    def texts(self, rows: Mask) -> Iterator[tuple[int, str]]:
        """The number and the text of each of these lines."""
        starts, ends = self._edges[:-1][rows].tolist(), self._edges[1:][rows].tolist()
        for number, start, end in zip(self.line_numbers[rows].tolist(), starts, ends, strict=True):
            yield number, decode(self.data[start:end])[:-1]

    def numbers(
        self, rows: Mask, columns: Sequence[int], separator: str = "\t"
    ) -> tuple[Floats, Mask]:
        """Some cells of rows that all have as many cells, as an array with a row per column.

        Decimal commas are understood, unless commas separate the cells. An empty cell, a dot
        or a dash is NaN. The mask marks those rows where a cell held anything else.
        """
        import pyarrow as pa

        values, data = np.empty((len(columns), rows.sum())), self._select(rows)
        garbled = np.zeros(rows.sum(), bool)
        data = data if separator == "," else data.replace(b",", b".")
        try:
            for row, cells in zip(values, _parse(data, columns, separator, "f8"), strict=False):
                row[:] = cells.to_numpy()
        except pa.ArrowInvalid:
            for row, cells in zip(values, _parse(data, columns, separator, "binary"), strict=True):
                row[:], bad = _salvage(cells)
                garbled |= bad
        return values, garbled | np.isinf(values).any(axis=0)

    def words(self, rows: Mask, columns: Sequence[int], separator: str = "\t") -> list[NDArray]:
        """Like ``numbers``, for text with few distinct values: an array of str for each column."""
        found = []
        for cells in _parse(self._select(rows), columns, separator, "binary"):
            coded = cells.fill_null(b"").combine_chunks().dictionary_encode()
            texts = [decode(word + b"\n").strip() for word in coded.dictionary.to_pylist()]
            found.append(np.array(texts, object)[coded.indices.to_numpy()])
        return found or [np.empty(0, object) for _ in columns]

    def _select(self, rows: Mask) -> bytes:
        runs = self._edges[np.flatnonzero(np.diff(rows, prepend=False, append=False))]
        return b"".join(self.data[start:end] for start, end in runs.reshape(-1, 2).tolist())


class Columns:
    """Columns that grow in place, since joining pieces at the end takes twice the memory."""

    def __init__(self, kinds: Mapping[str, str]) -> None:
        self._kinds, self._bytes = kinds, {name: bytearray() for name in kinds}

    def extend(self, columns: Mapping[str, NDArray]) -> None:
        for name, kind in self._kinds.items():
            self._bytes[name] += np.ascontiguousarray(columns[name], kind).data

    def arrays(self) -> dict[str, NDArray]:
        return {name: np.frombuffer(self._bytes[name], kind) for name, kind in self._kinds.items()}


def out_of_turn(times: Floats) -> Mask:
    """The garbled stamps: those that do not lie between their neighbours, though they could."""
    before, here, after = times[:-2], times[1:-1], times[2:]
    odd = np.isnan(times)
    odd[1:-1] |= (before <= after) & ((here < before) | (here > after))
    return odd


def pieces(path: Path, damage: Damage, whole: bytes = b"(?!)") -> Iterator[Lines]:
    """The file's lines, whatever their encoding and ends.

    An unended last line is left out, unless the pattern ``whole`` shows that it is all there.
    """
    rest, number = b"", 1
    for block in _blocks(path):
        data, end, rest = (rest + block).rpartition(b"\n")
        require_sound(path, number, rest, damage)
        if end:
            lines = Lines(data + end, number)
            number += len(lines)
            yield lines
    if re.match(whole, rest):
        yield Lines(rest + b"\n", number)
    else:
        damage.cut_off = bool(rest.strip())


def require_sound(path: Path, number: int, rest: bytes, damage: Damage) -> None:
    """Stop at line ``number``, whose start is ``rest``, if the file has passed a limit."""
    LINE_BYTES.check(f"{path}, line {number}", len(rest))
    GAZE_ROWS.check(path, number)
    GARBLED_LINES.check(path, len(damage.lines))


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        mark = file.read(3)
        file.seek(3 if mark == codecs.BOM_UTF8 else 0)
        # Latin-1 hands each byte on as it is, while the wrapper unifies the line ends.
        source, target = ("utf-16", "utf-8") if mark[:2] in _WIDE_MARKS else ("latin-1",) * 2
        with io.TextIOWrapper(file, source, "replace") as text:
            while block := text.read(PIECE_BYTES):
                yield block.encode(target)


def _parse(data: bytes, columns: Sequence[int], separator: str, kind: str) -> list:
    from pyarrow import csv, py_buffer

    if not data:
        return []
    names = [f"f{column}" for column in columns]
    return csv.read_csv(
        py_buffer(data),
        csv.ReadOptions(
            use_threads=False, autogenerate_column_names=True, block_size=len(data) + 1
        ),
        csv.ParseOptions(delimiter=separator, quote_char=False, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, kind),
            include_columns=names,
            null_values=_MISSING,
            strings_can_be_null=True,
        ),
    ).columns


def _salvage(cells: object) -> tuple[Floats, Mask]:
    """A column with garbled cells: its numbers, and which cells were garbled."""
    from pyarrow.compute import call_function as call
    from pyarrow.compute import match_substring_regex  # pyright: ignore[reportAttributeAccessIssue]

    good = match_substring_regex(cells, _NUMBER)
    text = call("ascii_trim_whitespace", [call("if_else", [good, cells, None]).cast("string")])
    return text.cast("f8").to_numpy(), ~good.fill_null(True).to_numpy()
