"""The cells of a table's lines, whatever separates and quotes them."""

import re
import unicodedata
from collections.abc import Mapping

import numpy as np

from .bulk import Lines, Mask

FEW_SHARE = 0.01  # of the rows


def with_tabs(lines: Lines, separator: str) -> Lines:
    """The lines with a tab for each separator, and without the quotes around cells."""
    data, mark = lines.data, separator.encode()
    if separator == "\t" and b'"' not in data:
        return lines
    if separator != "\t":
        data = data.replace(b"\t", b" ")
    edge = re.escape(mark[:1])
    # A quoted cell may hold separators and line ends, which are set aside meanwhile.
    hidden = bytes.maketrans(mark[:1] + b"\n", b"\x1f\x1e")
    quoted = rb'(?<![^%b\n]) {0,9}"((?:[^"]|""){0,2000}+)" {0,9}(?=[%b\n])' % (edge, edge)
    if b'"' in data:
        data = re.sub(quoted, lambda cell: cell[1].replace(b'""', b'"').translate(hidden), data)
    if separator.startswith(" "):
        data = re.sub(mark + b"+", b"\t", re.sub(rb"(?m)^ +|(?<! ) ++$", b"", data))
    shown = b" " if separator in "\t " else mark[:1]
    data = data.replace(mark, b"\t").translate(bytes.maketrans(b"\x1f\x1e", shown + b" "))
    return Lines(data, lines.line_numbers[0])


def holding(lines: Lines, pattern: bytes) -> Mask:
    marked, line, place = np.zeros(len(lines), bool), 0, 0
    for found in re.finditer(pattern, lines.data):
        line += lines.data.count(b"\n", place, found.start())
        marked[line], place = True, found.start()
    return marked


def usual_widths(n_cells: np.ndarray, width: int) -> list[int]:
    """The numbers of cells that sound rows have. A rare one means that cells have shifted."""
    counts, n_rows = np.unique(n_cells[n_cells > 1], return_counts=True)
    many = n_rows >= max(3, FEW_SHARE * len(n_cells))
    if not many.any():
        return counts[counts >= width].tolist()
    return counts[many | ((counts == width) & (counts[many].max() < width))].tolist()


def numbers_of(lines: Lines, rows: Mask, columns: list[int]) -> tuple[np.ndarray, Mask]:
    distinct, again = np.unique(np.array(columns, int), return_inverse=True)
    if not columns:
        return np.empty((0, rows.sum())), np.zeros(rows.sum(), bool)
    values, garbled = lines.numbers(rows, distinct.tolist())
    return values[again], garbled


def words_of(lines: Lines, rows: Mask, columns: list[int]) -> Mapping[int, np.ndarray]:
    distinct = sorted(set(columns))
    return dict(zip(distinct, lines.words(rows, distinct), strict=True)) if columns else {}


def coded(texts: np.ndarray, known: dict[str, int]) -> np.ndarray:
    """Each text's code in ``known``. Texts seldom change, so each run is looked up once."""
    starts = np.flatnonzero(np.r_[True, texts[1:] != texts[:-1]][: len(texts)])
    code = {
        text: known.setdefault(_spelt(text), len(known)) for text in dict.fromkeys(texts[starts])
    }
    codes = [code[text] for text in texts[starts]]
    return np.repeat(np.array(codes, "i4"), np.diff(starts, append=len(texts)))


def _spelt(text: str) -> str:
    """One spelling for cells that spreadsheets write in several: 7 and 7.0, or accents."""
    whole = re.fullmatch(r"(-?\d+)[.,]0+", text)
    return whole[1] if whole else unicodedata.normalize("NFC", text).replace("\xa0", " ")
