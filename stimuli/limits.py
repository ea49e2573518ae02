"""Every limit on the size of an input. Each lies well above what studies bring."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .errors import GazelabError, InputError

_MILLION = 10**6


@dataclass(frozen=True)
class Limit:
    """The most that an input may hold, counted in ``unit``, which is ``per_unit`` items."""

    most: int
    unit: str
    remedy: str
    per_unit: int = 1

    def check(self, place: object, amount: float) -> None:
        if amount > self.most * self.per_unit:
            raise self.error(place)

    def check_file(self, path: Path) -> None:
        self.check(path, path.stat().st_size)

    def error(self, place: object) -> InputError:
        return InputError(f"{place}: over {self.most:,} {self.unit}. {self.remedy}")


MIN_SIDE_PX = 32
IMAGE_PIXELS = Limit(80, "megapixels", "Save a smaller copy.", _MILLION)
IMAGE_BYTES = Limit(1000, "MB", "Save a smaller copy.", _MILLION)
STUDY_IMAGES = Limit(20_000, "images", "Share them among several studies.")

# The study file, and the JSON files of BIDS.
SETTINGS_BYTES = Limit(10, "MB", "Check that it is the right file.", _MILLION)

# Tables that are read whole: a data set's fixations, boxes, manifests and the trials of BIDS.
TABLE_BYTES = Limit(500, "MB", "Split it.", _MILLION)
TABLE_ROWS = Limit(20, "million rows", "Split it.", _MILLION)
TABLE_CELLS = Limit(100, "million cells", "Remove the spare rows and columns.", _MILLION)
UNPACKED_BYTES = Limit(1000, "MB unpacked", "Save the table as CSV.", _MILLION)  # workbook, .mat

READOUT_BYTES = Limit(100, "MB", "Name a file that gazelab train wrote.", _MILLION)

# Sessions, and other trackers' files.
GAZE_BYTES = Limit(8, "GB of data", "Export it in parts.", 1000 * _MILLION)
GAZE_ROWS = Limit(200, "million rows", "Export it in parts.", _MILLION)
PACKED_BYTES = Limit(2, "GB", "Export it in parts.", 1000 * _MILLION)  # EDF, gzip
LINE_BYTES = Limit(2, "MB in one line", "This is not text. Export the file again.", _MILLION)
GARBLED_LINES = Limit(1, "million garbled lines", "Copy or export the file again.", _MILLION)


@contextmanager
def within_memory(place: object) -> Iterator[None]:
    """Name the input that is within the limits, but too large for this machine."""
    try:
        yield
    except MemoryError as error:
        raise GazelabError(
            f"{place}: there is not enough memory for it. Close other programs, split it, or use "
            "a machine with more memory."
        ) from error
