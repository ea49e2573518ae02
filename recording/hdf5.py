"""A recording as an HDF5 file. Journal parts and finished sessions share this layout."""

import io
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from ..stimuli import InputError, Screen
from ..stimuli.files import whole_file
from .session import COLUMNS, Header, Recording

FORMAT = "gazelab-session"
FORMAT_VERSION = 1
_SETTINGS = ("study_toml", "settings_json")

Records = dict[str, np.ndarray]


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


def read_parts(paths: list[Path]) -> Recording:
    """Join the tables of one or more files, under the last one's header."""
    headers, parts = zip(*map(_read, paths), strict=True)
    found = {name: [part[name] for part in parts if name in part] for name in COLUMNS}
    tables = {name: _to_frame(pieces) for name, pieces in found.items() if pieces}
    return Recording(headers[-1], **tables)


def _read(path: Path) -> tuple[Header, Records]:
    try:
        # Files never change once they have their name, so no lock is needed.
        with h5py.File(path, "r", locking=False) as opened:
            file: Any = opened
            attributes = _plain(file.attrs)
            if attributes.get("format") != FORMAT:
                raise InputError(f"{path}: not a gazelab session. Name a file from STUDY/sessions.")
            if attributes["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path}: written by a newer gazelab. Upgrade to read it.")
            known = {f.name: attributes[f.name] for f in fields(Header) if f.name in attributes}
            known |= {name: file["settings"][name].asstr()[()] for name in _SETTINGS}
            header = Header(screen=Screen(**_plain(file["geometry"].attrs)), **known)
            return header, {name: file[name][()] for name in file if name in COLUMNS}
    except (FileNotFoundError, PermissionError, InputError):
        raise
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"{path}: not an HDF5 session, or damaged ({error}). Copy it again, or move it away."
        ) from error


def _plain(attributes: Any) -> dict[str, Any]:
    return {k: v.item() if isinstance(v, np.generic) else v for k, v in attributes.items()}


def _to_records(frame: pd.DataFrame, types: dict[str, str]) -> np.ndarray:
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


def _to_frame(parts: list[np.ndarray]) -> pd.DataFrame:
    columns = {}
    for name in parts[0].dtype.names or ():
        values = np.concatenate([part[name] for part in parts])
        is_text = values.dtype.kind == "S"
        columns[name] = pd.Series([v.decode() for v in values], dtype="str") if is_text else values
    return pd.DataFrame(columns)
