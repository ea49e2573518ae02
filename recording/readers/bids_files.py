"""The files of a BIDS data set: their names, inherited sidecars and packed tables."""

import codecs
import gzip
import json
import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...stimuli import InputError
from ...stimuli.limits import GAZE_BYTES, PACKED_BYTES, SETTINGS_BYTES
from ...stimuli.tables import Table, read_table, read_text
from .bulk import PIECE_BYTES, Damage, Lines, require_sound

_LEVELS = 4  # the data set, a subject, a session and a data type


def name_parts(path: Path) -> tuple[dict[str, str], str]:
    """The entities of a file's name, such as ``sub`` and ``task``, and its suffix."""
    *pairs, suffix = path.name.partition(".")[0].split("_")
    return {key: value for key, _, value in (pair.partition("-") for pair in pairs)}, suffix


def folders_above(path: Path) -> list[Path]:
    """From the data set's top down to the file's own folder. A file copied out has that alone."""
    folders = []
    # Not the file itself, which DataLad keeps as a link into its store.
    for folder in (path.parent.resolve() / path.name).parents[:_LEVELS]:
        folders.insert(0, folder)
        if (folder / "dataset_description.json").is_file():
            return folders
    return folders[-1:]


def inherited(path: Path, suffix: str, extension: str) -> list[Path]:
    """The files of a kind that apply to ``path``, from the most general to its own."""
    entities, found = name_parts(path)[0].items(), []
    for folder in folders_above(path):
        names = {file: name_parts(file) for file in folder.glob(f"*{suffix}{extension}")}
        fit = [f for f, (own, kind) in names.items() if kind == suffix and own.items() <= entities]
        found += sorted(fit, key=lambda file: (len(names[file][0]), file))
    return found


@dataclass(frozen=True)
class Sidecar:
    """What the JSON files of a data file say. A value of the wrong type counts as not given."""

    path: Path
    fields: dict[str, Any]

    @classmethod
    def of(cls, path: Path, suffix: str) -> "Sidecar":
        fields = {}
        for file in inherited(path, suffix, ".json"):
            try:
                fields |= json.loads(read_text(file, SETTINGS_BYTES))
            except InputError:
                raise
            except (TypeError, ValueError, RecursionError) as error:
                raise InputError(f"{file}: not a JSON object ({error}). Correct it.") from error
        return cls(path, fields)

    def __getitem__(self, key: str) -> "Sidecar":
        value = self.fields.get(key)
        return Sidecar(self.path, value if isinstance(value, dict) else {})

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        return value.strip() if isinstance(value, str) and value != "n/a" else ""

    def values(self, key: str, kind: Any) -> list:
        """A list, or a single value as a list of one, if every item is of this kind."""
        value = self.fields.get(key)
        items = value if isinstance(value, list) else [value]
        return items if all(isinstance(item, kind) for item in items) else []

    def numbers(self, key: str) -> list[float]:
        items = self.values(key, int | float)
        return items if all(abs(item) < 1e18 for item in items) else []

    def columns(self, *needed: str) -> list[str]:
        """The names of the data file's columns, which must include ``needed``."""
        if not self.fields:
            raise InputError(
                f"{self.path}: its .json sidecar is missing, so its columns are unknown. "
                "Keep the file in its BIDS data set."
            )
        columns = self.values("Columns", str)
        if absent := [name for name in needed if name not in columns]:
            raise self.lacks(f"{' and '.join(absent)} among its Columns")
        return columns

    def lacks(self, what: str) -> InputError:
        return InputError(f"{self.path}: its .json sidecar does not give {what}. Correct that.")


def read_tsv(path: Path, *required: str) -> Table:
    """A table with headings, in which n/a becomes an empty cell."""
    table = read_table(path, required)
    # In BIDS a point is always a decimal point, as it is between commas.
    return Table(path, table.cells.replace("n/a", ""), separator=",")


def packed_lines(path: Path, damage: Damage) -> Iterator[Lines]:
    """The lines of a table without headings, as far as a cut-off file holds them.

    As in ``read_tsv``, n/a becomes an empty cell.
    """
    if path.suffix == ".gz":
        PACKED_BYTES.check_file(path)
    rest, number, size = b"", 1, 0
    for block in _unpacked(path, damage):
        block = block if size else block.removeprefix(codecs.BOM_UTF8)
        size += len(block)
        data, end, rest = (rest + block.replace(b"\r", b"")).rpartition(b"\n")
        GAZE_BYTES.check(path, size)
        require_sound(path, number, rest, damage)
        if end:
            lines = Lines(_without_na(data + end), number)
            number += len(lines)
            yield lines
    if damage.cut_off and (damage.lines or _ends_with_size(path, size)):
        raise InputError(f"{path}: damaged gzip data, which cannot be trusted. Copy it again.")
    if rest.strip() and path.suffix != ".gz":  # only a checksum can vouch for an unended line
        damage.cut_off = True
    elif rest.strip() and not damage.cut_off:
        yield Lines(_without_na(rest + b"\n"), number)


def _ends_with_size(path: Path, size: int) -> bool:
    """Gzip ends with its content's size. If that is there, the file was garbled and not cut."""
    with path.open("rb") as file:
        file.seek(-4, os.SEEK_END)
        return abs(int.from_bytes(file.read(), "little") - size) < size / 10 + 10_000


def _without_na(data: bytes) -> bytes:
    for _ in range(2):  # neighbours share a tab, so one pass takes every other
        data = data.replace(b"\tn/a\t", b"\t\t")
    return data.replace(b"\tn/a\n", b"\t\n")


def _unpacked(path: Path, damage: Damage) -> Iterator[bytes]:
    piece = bytearray()
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        try:
            while block := file.read1(PIECE_BYTES):  # read() would lose what precedes a cut
                piece += block
                if len(piece) >= PIECE_BYTES:
                    yield bytes(piece)
                    piece.clear()
        except EOFError:
            damage.cut_off = True
        except (gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{path}: damaged gzip data ({error}). Copy it again.") from error
    yield bytes(piece)
