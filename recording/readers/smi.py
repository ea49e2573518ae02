"""SMI's tables: samples from IDF Converter or BeGaze, and BeGaze's event statistics."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

import pandas as pd

from ..session import EYES
from .axes import PIXELS, Axes
from .base import GazeFile
from .headings import Heading, numbers_in, resolution_in
from .rows import at, column, in_trials, mark_lost, runs, step_ms
from .sheet import Sheet, TableFormat
from .tabular import from_events, from_samples

_SAMPLES = {"t_ms": "time recordingtimems"}
_LABELS = {}
for _eye in EYES:
    _SAMPLES |= {
        f"{_eye}_x": f"{_eye[0]}porx(px)? pointofregard{_eye}xpx",
        f"{_eye}_y": f"{_eye[0]}pory(px)? pointofregard{_eye}ypx",
        f"{_eye}_pupil": f"{_eye[0]}(mapped|pupil)diametermm pupildiameter{_eye}mm "
        f"{_eye[0]}diax?px",
    }
    _LABELS[_eye] = f"{_eye[0]}eventinfo category{_eye}"
_KEYS = {"participant": "participant subject", "label": "trial", "image": "stimulus"}
_EVENTS = {
    "onset_ms": "eventstarttrialtimems fixationstartms",
    "duration_ms": "eventdurationms fixationdurationms",
    "x": "fixationpositionxpx positionx visualintakepositionxpx",
    "y": "fixationpositionypx positiony visualintakepositionypx",
}
_GLASSES = "bpor[xy]px pointofregardbinocular[xy]px visualintakeposition[xy]px"
_ANY_GAZE = "[lrb](por|raw|dia)xpx pointofregard.*"
_KINDS = {"fixation": "fixation", "visual intake": "fixation"}
_KINDS |= {"saccade": "saccade", "blink": "blink"}


def header_facts(heading: Heading) -> dict[str, Any]:
    """What the lines above an export's table say about the recording."""
    rate = numbers_in(heading.fact("Sample Rate"), 1)
    size_mm = numbers_in(heading.fact("Stimulus Dimension [mm]"), 2)
    distance_mm = numbers_in(heading.fact("Head Distance [mm]"), 1)
    started_at = ""
    with suppress(ValueError):
        started_at = datetime.strptime(heading.fact("Date"), "%d.%m.%Y %H:%M:%S").isoformat()
    model = re.search(r"SMI_([^/]+)", heading.fact("System ID"))
    return {
        "tracker": f"SMI {model[1]}" if model else "SMI",
        "participant": heading.fact("Subject"),
        "started_at": started_at,
        "rate_hz": rate and rate[0],
        "screen_px": resolution_in(heading.fact("Calibration Area")),
        "screen_cm": size_mm and (size_mm[0] / 10, size_mm[1] / 10),
        "distance_cm": distance_mm and distance_mm[0] / 10,
    }


def message_text(cells: list[str]) -> str:
    return " ".join(" ".join(cells).split()).removeprefix("# Message:").strip()


def _fits(heading: Heading) -> bool:
    return heading.has(_SAMPLES["t_ms"], _ANY_GAZE) or heading.has(*_EVENTS.values())


def _convert(sheet: Sheet) -> GazeFile:
    if sheet.heading.has(_GLASSES) and not sheet.heading.has("visualintake.*"):
        raise sheet.error(
            "gaze from SMI's glasses lies in the scene camera's picture, not on a screen. "
            "Map it onto your images in BeGaze, and export the fixations."
        )
    return _samples(sheet) if sheet.heading.has(_SAMPLES["t_ms"]) else _events(sheet)


def _samples(sheet: Sheet) -> GazeFile:
    if not sheet.heading.has("[lr]porx(px)? pointofregard.*"):
        raise sheet.error(
            "the export holds the camera's raw data but no gaze on the screen. "
            "Export it again with 'Gaze position' (POR) ticked."
        )
    # Both eyes' labels describe the same looks, so only the first eye's become events.
    eye = next((eye for eye in EYES if sheet.heading.has(_LABELS[eye])), None)
    words = _KEYS | {"group": "categorygroup", "text": "content"}
    rows = sheet.read(_SAMPLES, words | ({"kind": _LABELS[eye]} if eye else {}), b"\tMSG\t")
    if sheet.titles["t_ms"].lower() == "time":
        rows["t_ms"] /= 1000
    messages, n_rows = _messages(sheet), len(rows)
    if "group" in rows:
        is_sample = rows["group"].isin(["Eye"]) | rows.filter(like="_x").notna().any(axis=1)
        messages, rows = rows[~is_sample].assign(text=column(rows, "text", "")), rows[is_sample]
    rows = in_trials(sheet, rows)
    for side in EYES:
        mark_lost(rows, f"{side}_", at(rows, f"{side}_", 0))
    (promised,) = numbers_in(sheet.heading.fact("Number of Samples"), 1) or (0,)
    if short := n_rows + len(sheet.damage.lines) < promised:
        sheet.notes.append(f"The header counts {promised:.0f} samples, but only {n_rows} follow.")
    pupil = next((title for role, title in sheet.titles.items() if "pupil" in role), "")
    return from_samples(
        sheet,
        rows,
        _labelled(rows, eye) if eye and f"{eye}_x" in rows else None,
        messages,
        format="SMI samples",
        complete=not short,
        pupil_unit=pupil and f"diameter in {'mm' if 'mm' in pupil.lower() else 'camera pixels'}",
        **header_facts(sheet.heading),
    )


def _messages(sheet: Sheet) -> pd.DataFrame:
    """The MSG rows: time, MSG, trial and text."""
    timed = {n: cells for n, cells in sheet.asides if re.fullmatch(r"\d+(\.0+)?", cells[0].strip())}
    sheet.reject((n for n, _ in sheet.asides if n not in timed), "the message has no time.")
    found = [
        (float(c[0]) / 1000, c[2].strip().removesuffix(".0"), message_text(c[3:]))
        for c in timed.values()
    ]
    return pd.DataFrame(found, list(timed), ["t_ms", "label", "text"])


def _labelled(rows: pd.DataFrame, eye: str) -> pd.DataFrame:
    """An event for each run of samples with the same label."""
    labels = rows["kind"].cat.categories
    known = rows["kind"].isin(labels[labels.str.lower().isin(_KINDS)])
    needed = [name for name in rows if name in ("t_ms", "kind", "trial", f"{eye}_x", f"{eye}_y")]
    grouped = runs(rows[needed], known, "kind", "trial")
    onset_ms, last_ms = grouped["t_ms"].first(), grouped["t_ms"].last()
    columns = {
        "kind": grouped["kind"].first().astype("str").str.lower().map(_KINDS),
        "onset_ms": onset_ms,
        "duration_ms": last_ms - onset_ms + step_ms(rows["t_ms"].to_numpy()),
        "trial": grouped["trial"].first(),
    }
    means = {axis: grouped[f"{eye}_{axis}"].mean() for axis in "xy"}
    return pd.DataFrame(columns | means).assign(eye=eye)


def _events(sheet: Sheet) -> GazeFile:
    words = _KEYS | {"kind": "category", "eye": "eyelr", "text": "content"}
    # An event that hits several areas of interest has a row for each.
    rows = sheet.read(_EVENTS, words).drop_duplicates()
    rows["kind"] = column(rows, "kind", "fixation").astype("str").str.lower().map(_KINDS)
    others = rows[rows["kind"].isna()]
    messages = others.assign(t_ms=others["onset_ms"], text=column(others, "text", ""))
    rows = rows[rows["kind"].notna()]
    mark_lost(rows, "", at(rows, "", 0))
    # The glasses' positions lie in the scene camera's picture, unless they were mapped.
    axes = Axes("unknown") if sheet.heading.has(_GLASSES) else PIXELS
    facts = {"format": "BeGaze event statistics", "tracker": "SMI", "event_axes": axes}
    return from_events(sheet, rows, trial_clock=True, messages=messages, **facts)


TABLE = TableFormat(_fits, _convert)
recognises, read = TABLE.recognises, TABLE.read
