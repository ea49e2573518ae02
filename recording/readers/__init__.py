"""Gaze files of any format, recognised by their content. ``base.py`` says how to add one."""

import logging
import math
import zlib
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

from ...stimuli import InputError, Screen
from ...stimuli.limits import GAZE_BYTES, within_memory
from ..hdf5 import is_session
from ..journal import read_session
from ..quality import measured_rate_hz
from ..session import Recording
from .axes import Axes
from .base import HEAD_BYTES, GazeFile, Head, Layout
from .bulk import GZIP, decode
from .showings import with_images

__all__ = ["FORMATS", "Axes", "GazeFile", "Layout", "read"]

# The readers' modules, in the order in which they are asked, and what users call their files.
FORMATS: dict[str, str] = {
    "eyelink_edf": "EyeLink EDF",
    "eyelink_asc": "EyeLink ASC",
    "bids": "BIDS eye tracking",
    "iohub": "PsychoPy ioHub HDF5",
    "smi_events": "SMI events",
    "smi": "SMI samples and BeGaze tables",
    "dataviewer": "Data Viewer fixation reports",
    "tobii_controller": "psychopy_tobii_controller",
    "tobii": "Tobii Studio and Pro Lab",
    "gazepoint": "Gazepoint",
    # Plain tables come last, since many exports would pass for one.
    "plain": "text or Excel tables of samples or fixations",
}
_PLAIN = "plain"

log = logging.getLogger(__name__)


def read(path: Path | str, layout: Layout | None = None) -> Recording | GazeFile:
    """Read a session, or another tracker's file.

    While a session is recorded, or after a crash, this gives the trials so far. ``layout``
    states the columns and units of a plain table.

    Returns
    -------
    Recording or GazeFile
        With ``samples``, ``trials``, ``fixations`` and other tables as DataFrames.
    """
    path = Path(path)
    if not path.is_file() or is_session(path):
        return read_session(path)
    found = read_foreign(path, layout)
    if found.screen_px:
        lengths = (*(found.screen_cm or (math.nan, math.nan)), found.distance_cm or math.nan)
        found = found.in_pixels(Screen(*found.screen_px, *lengths))
    for warning in found.warnings:
        log.warning("%s: %s", path, warning)
    return replace(found, trials=with_images(found.trials, found.messages))


def read_foreign(path: Path, layout: Layout | None = None) -> GazeFile:
    """Another tracker's file, with its positions as they stand there."""
    if not path.is_file():
        raise InputError(f"{path}: no such file. Name the tracker's files, not their folder.")
    if is_session(path):
        raise InputError(f"{path}: a gazelab session. Copy it into STUDY/sessions instead.")
    GAZE_BYTES.check_file(path)
    name = _PLAIN if layout and layout.columns else _format_of(path)
    with within_memory(path):
        found = _module(name).read(path, *[layout] if layout and name == _PLAIN else [])
    if layout and layout.axes and name != _PLAIN:
        found = _with_axes(path, found, layout.axes)
    if found.rate_hz is None:
        found = replace(found, rate_hz=measured_rate_hz(found.samples["t_ms"].to_numpy()))
    return found


def _with_axes(path: Path, found: GazeFile, axes: Axes) -> GazeFile:
    """A user's word counts only where the file is silent."""
    held = {key: getattr(found, key) for key in ("sample_axes", "event_axes")}
    unknown = {key: axes for key, value in held.items() if value.unit == "unknown"}
    if not unknown and axes not in held.values():
        raise InputError(
            f"{path}: says itself that its positions are in {found.summary()['positions']}. "
            "Leave out --unit and --origin."
        )
    return replace(found, **unknown)


def _module(name: str) -> ModuleType:
    return import_module(f".{name}", __name__)


def _format_of(path: Path) -> str:
    head = _head(path)
    for name in FORMATS:
        if _module(name).recognises(head):
            return name
    problem = "not a format that gazelab knows" if head.data else "the file is empty"
    raise InputError(
        f"{path}: {problem}. Name a gazelab session or one of these: "
        f"{', '.join(FORMATS.values())}. For a table with other headings, state its --columns."
    )


def _head(path: Path) -> Head:
    with path.open("rb") as file:
        data = file.read(HEAD_BYTES)
    if data.startswith(GZIP):
        try:
            data = zlib.decompressobj(wbits=31).decompress(data, HEAD_BYTES)
        except zlib.error as error:
            raise InputError(f"{path}: damaged gzip data ({error}). Copy it again.") from error
    return Head(data, decode(data).replace("\r\n", "\n").replace("\r", "\n"))
