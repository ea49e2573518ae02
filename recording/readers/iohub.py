"""PsychoPy's ioHub data store, in the layouts from 2013 to today."""

import re
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from ...stimuli import InputError
from ..hdf5 import require_size
from ..session import EYES
from .axes import Axes
from .base import NO_TRIAL, GazeFile, Head, frame
from .bulk import out_of_turn
from .headings import plain_name
from .roles import IMAGE
from .rows import spans_pixels, step_ms
from .tabular import NO_GAZE

_EVENTS = "data_collection/events"
_EYE_CODES = {21: "left", 22: "right"}
_UNDEFINED = 9_999_999
_PUPIL_UNITS = {70: "area", 71: "diameter", 77: "diameter in mm"}
_UNITS = {"pix": "px", "norm": "norm", "height": "height", "cm": "cm", "deg": "deg"}
# The window as the log has it today, and as the examples of 2013 wrote it into a message.
_WINDOWS = (
    r"Registered Win.*'size': \D*(?P<w>\d+)\D+(?P<h>\d+).*'units': '(?P<unit>\w+)'",
    r"Size \(pixels\): \D*(?P<w>\d+)\D+(?P<h>\d+).*CoordType: (?P<unit>\w+)",
)


def recognises(head: Head) -> bool:
    return head.data.startswith(b"\x89HDF") and b"ioHub" in head.data


def read(path: Path) -> GazeFile:
    try:
        with h5py.File(path, "r", locking=False) as file:
            return _convert(path, file)
    except InputError:
        raise
    except (OSError, KeyError, RuntimeError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{path}: the ioHub file is damaged or cut off ({error}). Copy it again."
        ) from error


def _convert(path: Path, file: h5py.File) -> GazeFile:
    notes: list[str] = []
    samples, eyes, pupil_unit = _samples(file, notes)
    events = _events(file)
    if samples.empty and events.empty:
        raise InputError(
            f"{path}: the ioHub file holds no gaze. No eye tracker was set up, or the experiment "
            "never started its recording (setRecordingState)."
        )
    messages = _table(file, f"{_EVENTS}/experiment/MessageEvent", "msg_offset text")
    log = _table(file, f"{_EVENTS}/experiment/LogEvent", "text")
    texts = [text for rows in (log, messages) for text in rows.get("text", [])]
    if len(messages):
        messages["t_ms"] += messages.pop("msg_offset") * 1000
    gaze = samples.filter(regex="_[xy]_px") if len(samples) else events.filter(regex="[xy]_px")
    axes, screen_px, linear_deg = _window(path, texts, gaze)
    for rows in (samples, events) if linear_deg else ():
        for name in rows.filter(regex="[xy]_px"):
            rows[name] = np.degrees(np.arctan(np.radians(rows[name])))
    trials = _trials(file, samples if len(samples) else events)
    for rows in (samples, events, messages):
        if len(rows):
            rows["trial"] = _trial_of(rows, trials)
    device = re.search(r"Handling Device: eyetracker\.(?:hw\.)?(\w+)", "\n".join(texts))
    if gaze.isna().all(axis=None):
        notes.append(NO_GAZE)
    return GazeFile(
        "PsychoPy ioHub",
        _frame("samples", samples),
        _frame("events", events.drop(columns="t_ms")),
        _frame("messages", messages),
        _frame("trials", trials),
        eyes=eyes or tuple(sorted(events["eye"].unique())),
        sample_axes=axes,
        event_axes=axes,
        screen_px=screen_px,
        tracker=f"ioHub's {device[1]}" if device else "",
        pupil_unit=pupil_unit,
        simulated=bool(device) and device[1] == "mouse",
        warnings=tuple(notes),
    )


def _frame(name: str, rows: pd.DataFrame) -> pd.DataFrame:
    return frame(name, rows.drop(columns="session_id", errors="ignore"))


def _table(file: Any, name: str, fields: str | None = None) -> pd.DataFrame:
    """A table with its text decoded. With ``fields``, only those, ``session_id`` and ``t_ms``."""
    if name not in file or not len(data := file[name]):
        return pd.DataFrame()
    require_size(Path(file.filename), [data])
    names = ["session_id", "time", "filter_id", *fields.split()] if fields else data.dtype.names
    records, columns = data.fields(list(names))[()], {}
    for key in names:
        if records[key].dtype.kind == "S":
            columns[key] = [text.decode(errors="replace") for text in records[key]]
        elif records[key].ndim == 1:
            columns[key] = records[key]
    rows = pd.DataFrame(columns)
    if fields:
        rows["t_ms"] = rows.pop("time").astype("f8") * 1000
        # ioHub's own filters add copies of the tracker's rows.
        made_by = rows.pop("filter_id")
        rows = rows[made_by == (0 if (made_by == 0).any() else made_by.mode()[0])].reset_index(
            drop=True
        )
    return rows


def _samples(file: h5py.File, notes: list[str]) -> tuple[pd.DataFrame, tuple[str, ...], str]:
    """The samples, their eyes, and the unit of their pupil sizes."""
    parts, eyes, pupil_unit = [], set(), ""
    values = ("gaze_x", "gaze_y", "pupil_measure1", "pupil_measure1_type")
    for name, prefixes in (("Binocular", ["left_", "right_"]), ("Monocular", [""])):
        fields = " ".join(prefix + value for prefix in prefixes for value in values)
        fields += " status" + " eye" * (name == "Monocular")
        if (rows := _table(file, f"{_EVENTS}/eyetracker/{name}EyeSampleEvent", fields)).empty:
            continue
        # The file has no checksums, so damage shows only in values that cannot be.
        garbled = out_of_turn(rows["t_ms"].to_numpy()) & ~(rows["t_ms"].diff().abs() < 1000)
        if (garbled := garbled | out_of_turn(rows["session_id"].to_numpy(float))).any():
            notes.append(f"The file is damaged. Samples left out: {garbled.sum()}.")
            rows = rows[~garbled]
        part = rows[["session_id", "t_ms"]].copy()
        for eye in EYES:
            x, y, pupil, unit = (rows[f"{eye}_{v}" if "eye" not in rows else v] for v in values)
            if "eye" in rows:
                whose = rows["eye"].map(_EYE_CODES).fillna("average")
                found = (rows["status"] == 0) & whose.isin([eye, "average"])
                eyes |= set(whose.unique())
            else:
                # A digit for each eye: 2 is lost, as are 3 and 4 among Tobii's codes of old.
                found = (rows["status"] // 10 if eye == "left" else rows["status"] % 10) < 2
                eyes.add(eye)
            found &= (x.abs() < _UNDEFINED) & (y.abs() < _UNDEFINED)
            part[f"{eye}_x_px"], part[f"{eye}_y_px"] = x.where(found), y.where(found)
            part[f"{eye}_pupil"] = pupil.where(found & (pupil > 0))
            pupil_unit = _PUPIL_UNITS.get(int(unit.iloc[0]), "")
        parts.append(part)
    if not parts:
        return pd.DataFrame(), (), ""
    samples = pd.concat(parts).sort_values(["session_id", "t_ms"], kind="stable")
    return samples.reset_index(drop=True), tuple(sorted(eyes)), pupil_unit


def _events(file: h5py.File) -> pd.DataFrame:
    parts = [pd.DataFrame({"session_id": [], "t_ms": [], "eye": []})]
    for kind in ("fixation", "saccade", "blink"):
        fields = "eye duration" + " average_gaze_x average_gaze_y" * (kind == "fixation")
        if len(rows := _table(file, f"{_EVENTS}/eyetracker/{kind.title()}EndEvent", fields)):
            rows = rows.rename(columns={"average_gaze_x": "x_px", "average_gaze_y": "y_px"})
            rows["duration_ms"] = rows.pop("duration").astype("f8") * 1000
            rows["onset_ms"] = rows["t_ms"] - rows["duration_ms"]
            parts.append(rows.assign(kind=kind, eye=rows["eye"].map(_EYE_CODES).fillna("average")))
    return pd.concat(parts[1:] or parts).sort_values(["session_id", "t_ms"], ignore_index=True)


def _window(
    path: Path, texts: list[str], gaze: pd.DataFrame
) -> tuple[Axes, tuple[int, int] | None, bool]:
    """The axes, the screen, and whether positions are PsychoPy's ``deg``, which grow linearly."""
    found = [m for text in texts for pattern in _WINDOWS if (m := re.search(pattern, text))]
    if len({window["unit"] for window in found}) > 1:
        return Axes("unknown", "centre"), None, False
    if not found:
        return (
            Axes("px" if spans_pixels(gaze.to_numpy().ravel()) else "unknown", "centre"),
            None,
            False,
        )
    sizes = {(int(window["w"]), int(window["h"])) for window in found}
    # A Retina window has twice the pixels that ioHub counts in.
    sure = len(sizes) == 1 and not any("'useRetina': True" in window.string for window in found)
    unit = _UNITS.get(found[0]["unit"], "unknown")
    return Axes(unit, "centre"), sizes.pop() if sure else None, unit == "deg"


def _trials(file: Any, gaze: pd.DataFrame) -> pd.DataFrame:
    """The rows of the condition table if they hold their times, or else each session whole."""
    folder = "data_collection/condition_variables"
    tables = [_table(file, f"{folder}/{name}") for name in file.get(folder, [])]
    trials = pd.concat(tables or [pd.DataFrame()], ignore_index=True)
    roles = {"session_id": "sessionid", "image": IMAGE}
    roles |= {"onset_ms": "trialstart(time)?", "offset_ms": "trial(end|stop)(time)?"}
    for role, pattern in roles.items():
        fitting = [n for n in trials if re.fullmatch(pattern, plain_name(str(n)).replace("_", ""))]
        if fitting and role not in trials:
            trials = trials.rename(columns={fitting[0]: role})
    spans = gaze.groupby("session_id")["t_ms"].agg(onset_ms="min", offset_ms="max").reset_index()
    spans["offset_ms"] += step_ms(gaze["t_ms"].to_numpy())
    if {"session_id", "onset_ms", "offset_ms"} <= set(trials):
        for name in ("onset_ms", "offset_ms"):
            trials[name] = pd.to_numeric(trials[name], errors="coerce").astype("f8") * 1000
        trials = trials[trials["offset_ms"] > trials["onset_ms"]]
        spans = pd.concat([trials, spans[~spans["session_id"].isin(trials["session_id"])]])
    sessions = _table(file, "data_collection/session_meta_data").set_index("session_id")
    spans["participant"] = spans["session_id"].map(sessions["code"].to_dict())
    texts = {name: "" for name in ("participant", "image") if name in spans}
    return spans.fillna(texts).sort_values(["session_id", "onset_ms"], ignore_index=True)


def _trial_of(rows: pd.DataFrame, trials: pd.DataFrame) -> np.ndarray:
    """The trial during which each row's time lies, or for an event the first that it reaches."""
    found = np.full(len(rows), NO_TRIAL)
    ends, starts = rows["t_ms"].to_numpy(), rows.get("onset_ms", rows["t_ms"]).to_numpy()
    for session, own in trials.groupby("session_id"):
        places = np.flatnonzero(rows["session_id"] == session)
        next_up = np.searchsorted(own["offset_ms"], starts[places], "right")
        next_up = np.minimum(next_up, len(own) - 1)
        onset_ms, offset_ms = own[["onset_ms", "offset_ms"]].to_numpy()[next_up].T
        inside = (ends[places] >= onset_ms) & (starts[places] < offset_ms)
        found[places[inside]] = own.index[next_up[inside]]
    return found
