"""A recording as an HDF5 file. Journal parts and finished sessions share this layout."""

import io
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np

from ..stimuli import InputError, Screen
from ..stimuli.files import whole_file
from ..stimuli.limits import GAZE_BYTES, GAZE_ROWS, within_memory
from .session import COLUMNS, Header, Recording

if TYPE_CHECKING:
    import pandas as pd

FORMAT = "gazelab-session"
FORMAT_VERSION = 1
JOURNAL = ".journal"  # the suffix of the folder that holds the parts
_SETTINGS = ("study_toml", "settings_json")

Columns = dict[str, np.ndarray]


def write_recording(path: Path, recording: Recording, *, part: bool = False) -> None:
    """Write a new file, whole or not at all. An existing file raises FileExistsError.

    A ``part`` of a journal leaves its empty tables out.
    """
    header = asdict(recording.header)
    # Built in memory: when a disk fills up under it, the HDF5 library may crash the process.
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        file.create_group("geometry").attrs.update(header.pop("screen"))
        for name in _SETTINGS:
            file[f"settings/{name}"] = header.pop(name)
        file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION, **header)
        for name in COLUMNS:
            if part and getattr(recording, name).empty:
                continue
            records = _to_records(getattr(recording, name), COLUMNS[name])
            packing = {"compression": "gzip", "compression_opts": 1, "shuffle": True}
            # The checksum turns a damaged table into an error instead of wrong numbers.
            options = {**packing, "fletcher32": True} if len(records) else {}
            file.create_dataset(name, data=records, **options)
    with whole_file(path) as temporary:
        temporary.write_bytes(content.getbuffer())


def is_session(path: Path) -> bool:
    """Whether a file is one of ours. A damaged one goes by its suffix."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            return FORMAT in map(str, file.attrs.values())
    except (OSError, KeyError, RuntimeError, TypeError, ValueError):
        return path.suffix == ".h5"


def read_parts(paths: list[Path], names: Collection[str] = COLUMNS) -> Recording:
    """Join these tables of one or more files, under the last one's header."""
    import pandas as pd

    with within_memory(paths[-1]):
        parts = [read_columns(path, names) for path in paths]
        tables = {}
        for name in names:
            if pieces := [part[name] for part in parts if name in part]:
                joined = {
                    key: np.concatenate([piece[key] for piece in pieces]) for key in pieces[0]
                }
                tables[name] = pd.DataFrame(
                    {k: pd.array(v, "str") if v.dtype == object else v for k, v in joined.items()},
                    copy=False,
                )
    return Recording(read_header(paths[-1]), **tables)


def read_header(path: Path) -> Header:
    with _opened(path) as file:
        attributes = _plain(file.attrs)
        known = {f.name: attributes[f.name] for f in fields(Header) if f.name in attributes}
        known |= {name: file["settings"][name].asstr()[()] for name in _SETTINGS}
        return Header(screen=Screen(**_plain(file["geometry"].attrs)), **known)


def read_columns(path: Path, names: Collection[str] = COLUMNS) -> dict[str, Columns]:
    """Those of these tables that a file holds."""
    with _opened(path) as file:
        stored = {name: file[name] for name in file if name in COLUMNS}
        require_size(path, stored.values())
        return {name: _to_columns(name, rows[()]) for name, rows in stored.items() if name in names}


def require_size(path: Path, tables: Collection[h5py.Dataset]) -> None:
    """Judge tables by their shapes, since a small file can unpack to any size."""
    GAZE_ROWS.check(path, max((table.size or 0 for table in tables), default=0))
    GAZE_BYTES.check(path, sum(table.nbytes for table in tables))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        # Files never change once they have their name, so no lock is needed.
        with within_memory(path), h5py.File(path, "r", locking=False) as opened:
            file: Any = opened
            if file.attrs.get("format") != FORMAT:
                raise InputError(f"{path}: not a gazelab session. Name a file from STUDY/sessions.")
            if file.attrs["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path}: written by a newer gazelab. Upgrade to read it.")
            yield file
    except (FileNotFoundError, PermissionError, InputError):
        raise
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"{path}: not an HDF5 session, or damaged ({error}). Copy it again, or move it away."
        ) from error


def _plain(attributes: Any) -> dict[str, Any]:
    return {k: v.item() if isinstance(v, np.generic) else v for k, v in attributes.items()}


def _to_records(frame: "pd.DataFrame", types: dict[str, str]) -> np.ndarray:
    columns = {}
    for name, kind in types.items():
        if kind == "str":
            text = np.array([value.encode() for value in frame[name]], dtype="S")
            columns[name] = text.astype(h5py.string_dtype("utf-8", text.itemsize))
        else:
            columns[name] = frame[name].to_numpy(kind)
    records = np.empty(len(frame), [(name, values.dtype) for name, values in columns.items()])
    for name, values in columns.items():
        records[name] = values
    return records


def _to_columns(name: str, records: np.ndarray) -> Columns:
    columns = {key: records[key] for key in records.dtype.names or ()}
    if absent := [key for key in COLUMNS[name] if key not in columns]:
        raise ValueError(f"{name} has no column {absent[0]}")
    return {
        key: np.array([text.decode() for text in values.tolist()], object)
        if values.dtype.kind == "S"
        else values
        for key, values in columns.items()
    }
