"""Data exports of Tobii Studio 2 and 3, and of Tobii Pro Lab."""

from typing import Any

import numpy as np
import pandas as pd

from ..session import EYES
from .axes import PIXELS, Axes
from .base import GazeFile
from .clocks import FIXATION_MS, SAMPLE_STEP_MS, to_ms
from .headings import Heading, resolution_in
from .rows import changes, column, in_trials, mark_lost, runs
from .sheet import Sheet, TableFormat
from .tabular import from_events, from_samples

_PX = "((adcs|dacs|rcs)?px)?"  # each program's name for pixels of the screen
_NUMBERS = {
    "t_ms": "recordingtimestamp([mu]s)? timestamp",
    "micros": "microsecondtimestamp",
    "fixation": "fixationindex eyemovementtypeindex",
    "duration_ms": "fixationduration (gaze|eyemovement)eventduration([mu]s)?",
    "shown_w": "(presented)?mediawidth(px)?",
    "shown_h": "(presented)?mediaheight(px)?",
    "screen_w": "recordingresolutionwidth(px)?",
    "screen_h": "recordingresolutionheight(px)?",
}
_WORDS = {
    "participant": "participantname",
    "recording": "recordingname",
    "image": "(presented)?medianame presentedstimulusname stimuliname",
    "resolution": "recordingresolution",
    "sensor": "sensor",
    "movement": "eyemovementtype gazeeventtype",
    "event": "studioevent event",
    "value": "studioeventdata eventvalue descriptor",
    "external": "externalevent",
    "external_value": "externaleventvalue",
}
for _axis in "xy":
    _NUMBERS |= {
        _axis: f"gazepoint{_axis}{_PX}",
        f"fixation_{_axis}": f"fixationpoint{_axis}{_PX}",
        f"on_media_{_axis}": f"mappedfixationpoint{_axis} fixationpoint{_axis}mcspx",
        f"shown_{_axis}": f"(presented)?mediapos(ition)?{_axis}{_PX}",
        **{f"{eye}_{_axis}": f"gazepoint({eye}{_axis}|{_axis}{eye}){_PX}" for eye in EYES},
    }
_NUMBERS |= {f"{eye}_pupil": f"pupil(diameter)?{eye}(mm)?" for eye in EYES}
_WORDS |= {f"{eye}_validity": f"validity{eye}" for eye in EYES}
_GLASSES = "gazepoint3dx.* gaze3dposition.* pupilposition.* gyrox.*"
# Codes 0 and 1 mean that the eye was found, and it is clear or likely which eye it is.
_VALID = ["0", "1", "Valid", "valid", "VALID"]


def _fits(heading: Heading) -> bool:
    # Studio 2's "Timestamp" and "GazePointX" alone would be anyone's headings.
    studio = heading.has("timestamp", "datetimestamp camxleft distanceleft stimuliname mappedfix.*")
    timed = studio or heading.has("recordingtimestamp([mu]s)?")
    return timed and heading.has("gazepoint.* (mapped)?fixationpoint.*")


def _convert(sheet: Sheet) -> GazeFile:
    if sheet.heading.has(_GLASSES):
        raise sheet.error(
            "gaze from Tobii's glasses lies in the scene camera's picture, not on a screen. Map it "
            "onto your images, and name the mapped columns with --columns."
        )
    if sheet.heading.fact("Coordinate unit").lower() not in ("", "pixels"):
        raise sheet.error("the positions are not pixels. Export again with pixels as their unit.")
    rows = sheet.read(_NUMBERS, _WORDS)
    if "duration_ms" in rows and sheet.titles["duration_ms"].endswith("s]"):
        rows["duration_ms"] *= to_ms(sheet, "duration_ms", rows["duration_ms"], FIXATION_MS)
    facts = _facts(sheet, rows)
    if "image" in rows:
        rows["image"] = rows["image"].astype("str").replace("No media", "").astype("category")
    has_gaze = sheet.heading.has(f"{_NUMBERS['x']} {_NUMBERS['left_x']} {_NUMBERS['right_x']}")
    rows["t_ms"] = _times_ms(sheet, rows, has_gaze)
    messages, rows = _messages(rows), rows[_is_sample(rows)]
    axes = _place_fixations(sheet, rows)
    if not has_gaze:
        unnumbered = column(rows, "fixation").isna() & column(rows, "fixation_x").notna()
        if "fixation" in rows:
            sheet.reject(rows.index[unnumbered], "the fixation has no index. Export it again.")
        fixations = _fixations(rows.assign(trial=0))
        if fixations is None:
            raise sheet.error(
                "the export has neither gaze in screen pixels nor fixations with their index and "
                "duration. Export it again with those columns."
            )
        return from_events(sheet, fixations, format="Tobii fixations", event_axes=axes, **facts)
    rows = in_trials(sheet, rows)
    valid = {eye: column(rows, f"{eye}_validity", "0").isin(_VALID) for eye in EYES}
    for eye in EYES:
        mark_lost(rows, f"{eye}_", ~valid[eye])
    mark_lost(rows, "", ~valid["left"] & ~valid["right"])
    facts |= {"format": "Tobii samples", "event_axes": axes, "pupil_unit": "diameter in mm"}
    return from_samples(sheet, rows, _fixations(rows), messages, **facts)


def _facts(sheet: Sheet, rows: pd.DataFrame) -> dict[str, Any]:
    """The participant, and the screen if all recordings agree on it."""
    sizes = {resolution_in(text) for text in column(rows, "resolution", "").unique()}
    sizes.add(resolution_in(sheet.heading.fact("Screen resolution")))
    blank = rows[column(rows, "image", "") == "No media"]  # whose size is the screen's
    for part, name in ((rows, "screen"), (blank, "shown")):
        found = part.filter([f"{name}_w", f"{name}_h"]).dropna().drop_duplicates()
        sizes |= {resolution_in(" x ".join(map(str, size))) for size in found.to_numpy()}
    if len(sizes := sizes - {None}) > 1:
        raise sheet.error("the recordings' screens differ. Export each into a file of its own.")
    participant = sheet.heading.fact("Subject") or sheet.heading.fact("Participant")
    return {"tracker": "Tobii", "participant": participant, "screen_px": next(iter(sizes), None)}


def _times_ms(sheet: Sheet, rows: pd.DataFrame, has_gaze: bool) -> pd.Series:
    """Pro Lab counts milliseconds or microseconds, and may not say which. Studio 2 has both."""
    if sheet.heading.has("recordingtimestamp.*"):
        one_a_fixation = not has_gaze and changes(rows, ["fixation"]).mean() > 0.5
        steps = rows["t_ms"][_is_sample(rows)].diff()
        if not (steps.median() == 1 and (steps == steps.round()).any()):  # 1200 Hz, in whole ms
            usual = FIXATION_MS if one_a_fixation else SAMPLE_STEP_MS
            return rows["t_ms"] * to_ms(sheet, "t_ms", steps, usual)
    exact = column(rows, "micros") / 1000
    return exact.where((exact - rows["t_ms"]).abs() <= 1, rows["t_ms"])


def _is_sample(rows: pd.DataFrame) -> pd.Series:
    """Events, and other devices' data, have rows of their own between the samples."""
    no_event = (column(rows, "event", "") == "") & (column(rows, "external", "") == "")
    has_gaze = no_event & rows.filter(["x", "left_x", "right_x"]).notna().any(axis=1)
    if "sensor" in rows:
        return has_gaze | rows["sensor"].isin(["Eye Tracker"])
    if validities := [f"{eye}_validity" for eye in EYES if f"{eye}_validity" in rows]:
        return has_gaze | (rows[validities] != "").any(axis=1)
    return no_event


def _messages(rows: pd.DataFrame) -> pd.DataFrame:
    parts = rows.filter(["event", "value", "external", "external_value"])
    parts = parts[(parts != "").any(axis=1)]
    text = [" ".join(filter(None, cells)) for cells in parts.to_numpy().tolist()]
    return rows.filter(["t_ms", "participant", "recording"]).loc[parts.index].assign(text=text)


def _place_fixations(sheet: Sheet, rows: pd.DataFrame) -> Axes:
    """Fill in ``fixation_x`` and ``fixation_y``. Studio counts them from the medium's corner."""
    if "fixation_x" in rows or "on_media_x" not in rows:
        return PIXELS
    placed = "shown_x" in rows and "shown_y" in rows
    for axis in "xy":
        corner = rows[f"shown_{axis}"] if placed else 0
        rows[f"fixation_{axis}"] = column(rows, f"on_media_{axis}") + corner
    if not placed:
        sheet.notes.append(
            "Fixations count from the corner of the medium, and the export does not say where that "
            "was. Their --unit is px if it filled the screen, and image_px if it had its own size."
        )
    return PIXELS if placed else Axes("unknown")


def _fixations(rows: pd.DataFrame) -> pd.DataFrame | None:
    """The first row of each fixation. Every one of its rows repeats its position and duration."""
    if not {"fixation", "fixation_x", "fixation_y", "duration_ms"} <= set(rows):
        return None
    labels = column(rows, "movement", "fixation").astype("str").str.lower()
    member = rows["fixation"].notna() & (labels == "fixation")
    rows = rows.filter(regex="^(?!left|right)")[member].assign(onset_ms=rows["t_ms"])
    grouped = runs(rows, np.ones(len(rows), bool), "fixation")
    # One that began before a medium appeared has a position only from then on.
    rows = rows.assign(onset_ms=grouped["t_ms"].transform("first"), run=grouped.ngroup())
    rank = rows["fixation_x"].isna() * 2 + (column(rows, "image", "") == "")
    best = rows.loc[rank.groupby(rows["run"]).idxmin()]
    return best.assign(x=best["fixation_x"], y=best["fixation_y"], eye="both").drop(columns="t_ms")


TABLE = TableFormat(_fits, _convert)
recognises, read = TABLE.recognises, TABLE.read
