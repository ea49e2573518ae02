"""One eye's samples and events in BIDS, with the units and the origin that its sidecars state."""

import csv
import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ...stimuli import InputError
from ...stimuli.geometry import Floats
from ..quality import measured_rate_hz
from .axes import Axes
from .base import frame
from .bids_files import Sidecar, packed_lines
from .bulk import Damage
from .clocks import MS_PER

POSITION = ("x_coordinate", "y_coordinate")
_SPELLINGS = {
    "s": "s|sec|seconds?",
    "ms": "ms|msec|milliseconds?",
    "us": "[uµμ]s|microseconds?",
    "ns": "ns|nanoseconds?",
    "px": "px|pix|pixels?",
    "mm": "mm|millimet(re|er)s?",
    "cm": "cm|centimet(re|er)s?",
    "m": "m|met(re|er)s?",
    "deg": "°|dva|deg|degrees?( of visual angle)?",
}
_CORNERS = {("left", "top"): "top-left", ("bottom", "left"): "bottom-left"}
_KINDS = ("fixation", "saccade", "blink")
_EYELINK_LOST = 1e8


@dataclass(frozen=True)
class Clock:
    """The samples' clock: the milliseconds in one unit of ``timestamp``, and each row's time."""

    ms_per_unit: float
    t_ms: Floats


def unit_of(sidecar: Sidecar, column: str) -> str:
    """The usual symbol of a column's unit, or "" if it is not stated or not known."""
    stated = sidecar[column].text("Units").lower()
    return next((unit for unit, forms in _SPELLINGS.items() if re.fullmatch(forms, stated)), "")


def axes_of(sidecar: Sidecar, screen: Sidecar) -> tuple[Axes, str]:
    """What the positions mean. If that is not known, also a warning that says why."""
    unit, y_unit = (unit_of(sidecar, column) for column in POSITION)
    words = tuple(sorted(word.lower() for word in screen.values("ScreenOrigin", str)))
    origin = _CORNERS.get(words, "")
    if centred := words == ("center", "center"):  # BIDS leaves open which way y runs from there
        about = sidecar["y_coordinate"].text("Description").lower()
        up, down = (bool(re.search(rf"\b{way}(wards?)?\b", about)) for way in ("up", "down"))
        if up != down or "psychopy" in screen.text("SoftwareName").lower():
            origin = "centre-y-down" if down and not up else "centre"
    if (system := sidecar.text("SampleCoordinateSystem")) != "gaze-on-screen":
        problem = f"SampleCoordinateSystem is {system!r} and not gaze-on-screen"
    elif unit != y_unit or unit not in ("px", "mm", "cm", "m", "deg"):
        problem = "the Units of x_coordinate and y_coordinate are not pixel, mm, cm, m or deg"
    elif centred and not origin:
        problem = "y may run either way. Add 'upwards' or 'downwards' to y_coordinate's Description"
    elif not origin or (unit == "deg" and not centred):
        problem = "events.json gives no StimulusPresentation.ScreenOrigin that fits them"
    else:
        return Axes("cm" if unit == "m" else unit, origin), ""
    return Axes("unknown"), f"Positions cannot be made screen pixels: {problem}."


def read_samples(path: Path, sidecar: Sidecar, damage: Damage) -> tuple[pd.DataFrame, Clock]:
    """``t_ms``, ``x_px``, ``y_px``, and those of ``pupil`` and gazelab's own that it has."""
    columns = sidecar.columns("timestamp", *POSITION)
    names = {"timestamp": "t_ms", "x_coordinate": "x_px", "y_coordinate": "y_px"}
    names |= {"pupil_size": "pupil", "tracker_ms": "tracker_ms", "right_pupil": "right_pupil"}
    wanted = {columns.index(name): own for name, own in names.items() if name in columns}
    parts = []
    for lines in packed_lines(path, damage):
        n_cells = lines.n_cells()
        fit = n_cells == len(columns)
        values, garbled = lines.numbers(fit, list(wanted))
        garbled |= np.isnan(values[0])
        damage.add([number for number, text in lines.texts(~fit) if text.strip()])
        damage.add(lines.line_numbers[fit][garbled])
        parts.append(values[:, ~garbled])
    if sum(part.shape[1] for part in parts) <= len(damage.lines):
        raise InputError(
            f"{path}: does not hold rows of the {len(columns)} numbers that its sidecar's Columns "
            "name. Correct the sidecar, or copy the file again."
        )
    rows = dict(zip(wanted.values(), np.concatenate(parts, axis=1), strict=True))
    x, y, pupil = rows["x_px"], rows["y_px"], rows.get("pupil", np.nan)
    # Converters pass on their trackers' marks for lost gaze.
    lost = ~(np.abs(x) + np.abs(y) < _EYELINK_LOST) | ((x == 0) & (y == 0) & (pupil == 0))
    for position in (x, y):
        position[lost] = np.nan
        position *= _position_scale(sidecar)
    ms_per_unit = _timestamp_scale(rows["t_ms"], sidecar)
    rows["t_ms"] = _spread(to_ms(rows["t_ms"], ms_per_unit), sidecar)
    return pd.DataFrame(rows, copy=False), Clock(ms_per_unit, rows["t_ms"])


def read_events(
    path: Path, physio: Sidecar, clock: Clock, damage: Damage
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A physioevents file's fixations, saccades and blinks, and its messages."""
    sidecar = Sidecar.of(path, "physioevents")
    columns, rows = sidecar.columns("onset"), {}
    for lines in packed_lines(path, damage):
        for number, text in lines.texts(np.ones(len(lines), bool)):
            cells = next(csv.reader([text[:100_000]], delimiter="\t"))
            if len(cells) == len(columns):
                rows[number] = dict(zip(columns, cells, strict=True))
            elif text.strip():
                damage.add(number)
    names = ["onset", "duration", *POSITION]
    text = pd.DataFrame(rows.values(), list(rows), [*names, "trial_type", "message"], "str")
    text = text.fillna("")
    numbers = text[names].map(_number).astype(float)
    garbled = (numbers.isna() & (text[names] != "")).any(axis=1) | numbers["onset"].isna()
    garbled |= numbers["duration"] < 0
    damage.add(text.index[garbled])
    text, (onset, duration, x, y) = text[~garbled], numbers[~garbled].to_numpy().T
    onset_ms, kind = _onsets_ms(onset, sidecar, physio, clock), text["trial_type"].str.lower()
    known, said = kind.isin(_KINDS).to_numpy(), (text["message"] != "").to_numpy()
    scale = _duration_scale(sidecar, onset_ms[known], duration[known], clock)
    events = {"kind": kind.to_numpy(), "onset_ms": onset_ms, "duration_ms": to_ms(duration, scale)}
    events |= {"x_px": x * _position_scale(physio), "y_px": y * _position_scale(physio)}
    messages = {"t_ms": onset_ms[said], "text": text["message"][said].to_numpy()}
    return frame("events", pd.DataFrame(events)[known]), frame("messages", messages)


def rate_of(sidecar: Sidecar) -> float:
    """The sampling rate in Hz, or 0 if it is not given."""
    return float(max([0, *sidecar.numbers("SamplingFrequency")]))


def to_ms(times: Floats, ms_per_unit: float) -> Floats:
    """Rounded to nanoseconds, so that 0.3 s is the same time wherever it stands."""
    return times if ms_per_unit == 1 else (times * ms_per_unit).round(6)


def _number(cell: str) -> float:
    try:
        return float(cell) if abs(float(cell)) < 1e20 else math.nan
    except ValueError:
        return math.nan


def _spread(t_ms: Floats, sidecar: Sidecar) -> Floats:
    """Above 1000 Hz, stamps in whole milliseconds repeat. Give each sample its own time."""
    if (rate_hz := rate_of(sidecar)) <= 1000 or (t_ms % 1).any():
        return t_ms
    return t_ms + pd.Series(t_ms).groupby(t_ms).cumcount().to_numpy() * 1000 / rate_hz


def _position_scale(sidecar: Sidecar) -> int:
    return 100 if unit_of(sidecar, POSITION[0]) == "m" else 1


def _timestamp_scale(stamps: Floats, sidecar: Sidecar) -> float:
    """The unit is optional in BIDS, but at most one agrees with the sampling rate."""
    stated, rate_hz = unit_of(sidecar, "timestamp"), rate_of(sidecar)
    implied_hz = {unit: measured_rate_hz(stamps[:5000] * ms) or 0 for unit, ms in MS_PER.items()}
    fitting = [unit for unit, hz in implied_hz.items() if 0.7 * rate_hz < hz < 1.4 * rate_hz]
    if stated in MS_PER and fitting in ([], [stated]):
        return MS_PER[stated]
    if fitting and not sidecar["timestamp"].text("Units"):
        return MS_PER[fitting[0]]
    raise sidecar.lacks("Units for timestamp (s, ms, us or ns) that fit its SamplingFrequency")


def _onsets_ms(onset: Floats, sidecar: Sidecar, physio: Sidecar, clock: Clock) -> Floats:
    source = sidecar.fields.get("OnsetSource", sidecar.fields.get("ForeignIndexColumn"))
    if source == "timestamp":
        return to_ms(onset, clock.ms_per_unit)
    if source != "n/a" or not (rate_hz := rate_of(physio)):
        raise sidecar.lacks("timestamp as its OnsetSource")
    # Onsets are rows of the samples, and may lie before the first or after the last.
    row = onset.clip(0, len(clock.t_ms) - 1).astype(int)
    return clock.t_ms[row] + (onset - row) * 1000 / rate_hz


def _duration_scale(sidecar: Sidecar, onset_ms: Floats, duration: Floats, clock: Clock) -> float:
    """BIDS asks for seconds, but its own example counts durations as it does timestamps."""
    if (stated := unit_of(sidecar, "duration")) in MS_PER:
        return MS_PER[stated]
    span_ms = np.ptp(np.r_[onset_ms, clock.t_ms[[0, -1]]])
    in_seconds = np.nansum(duration) * MS_PER["s"] < 10 * span_ms
    return MS_PER["s"] if in_seconds else clock.ms_per_unit
