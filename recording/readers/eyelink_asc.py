"""EyeLink's ASC text, as edf2asc writes it.

Lines that begin with a digit are samples, and are parsed in bulk. The few others are read one by
one, and say how the samples after them are laid out.
"""

import math
import re
from collections import Counter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...stimuli import InputError
from ..quality import measured_rate_hz
from ..session import EYES
from .axes import PIXELS, Axes
from .base import GazeFile, Head, frame
from .bulk import Columns, Damage, Lines, Mask, out_of_turn, pieces
from .eyelink_log import Log, RowLayout

_GAZE = [f"{eye}_{value}" for eye in EYES for value in ("x_px", "y_px", "pupil")]
_OWN_LINE = r"(?m)^(\*\* (CONVERTED FROM|TYPE: EDF)|(MSG|START|[SE]FIX +[LR])[ \t]+\d+[.,]?\d*\s)"
_BARE_SAMPLE = (
    r"\d+([.,]\d+)?(\t( +\.|(?=[ \d.,-]{7}) *-?\d+[.,]\d)){3,}(\t[.A-Z]{3,5}\b.*|\t\.{3,5}.*)?"
)
# Last lines that can be used without their line end.
_WHOLE = rb"END\s+\S+\s|S(FIX|SACC|BLINK)|EFIX(\s+\S+){7}|\d.*\t[.A-Z]{3}"
# Rows of a width that so few share are taken to have lost or gained a cell.
_RARE_ROWS = 10
_MISSING_FROM = 32_767  # the tracker's own marks are -32768 and 1e8
_WIDEST_SCREEN_PX = 8000


def recognises(head: Head) -> bool:
    first = head.text.split("\n", 1)[0]
    return bool(re.search(_OWN_LINE, head.text) or re.fullmatch(_BARE_SAMPLE, first))


def read(path: Path) -> GazeFile:
    damage = Damage()
    log, used = Log(damage), Counter[RowLayout]()
    columns = Columns({"t_ms": "f8", **dict.fromkeys(_GAZE, "f4"), "trial": "i4"})
    for lines in pieces(path, damage, _WHOLE):
        for number, text in lines.texts(~lines.begin_with_digit):
            log.take(number, text)
        if lines.begin_with_digit.any():
            columns.extend(_samples(lines, log, used))
    samples = columns.arrays()
    if not (len(samples["t_ms"]) or log.events or log.blocks):
        raise InputError(
            f"{path}: holds neither samples nor eye events that can be read. "
            "Convert the EDF again with edf2asc's default options, or name the EDF itself."
        )
    t_ms, warnings = samples["t_ms"], []
    if len(rates := sorted(set(log.rates_hz))) > 1:
        warnings.append(f"The rate changes between {' and '.join(f'{r:g}' for r in rates)} Hz.")
    if max(rates or [measured_rate_hz(t_ms) or 0]) > 1500:
        # Whole milliseconds, so the second sample of each pair is half of one later.
        np.add(t_ms[1:], 0.5, out=t_ms[1:], where=t_ms[1:] == t_ms[:-1])
    if ((t_ms[1:] < t_ms[:-1]) & (samples["trial"][1:] == samples["trial"][:-1])).any():
        warnings.append("The clock runs backwards within a recording block.")

    eyes = {eye for layout in used for eye in layout.eyes} | log.eyes
    axes = [_sample_axes(path, used, samples), _one_kind(path, log.event_axes)]
    axes = [Axes("unknown") if a == PIXELS and not log.from_corner() else a for a in axes]
    return GazeFile(
        "EyeLink ASC",
        frame("samples", samples),
        *log.tables(samples["trial"], t_ms),
        eyes=tuple(sorted(eyes)),
        sample_axes=axes[0],
        event_axes=axes[1],
        rate_hz=rates[0] if len(rates) == 1 else None,
        screen_px=log.screen_px,
        started_at=log.started_at,
        tracker=log.tracker,
        pupil_unit=log.pupil_unit,
        complete=not (log.unended or damage.cut_off),
        warnings=(*damage.warnings(), *log.warnings(), *warnings),
    )


def _samples(lines: Lines, log: Log, used: Counter[RowLayout]) -> dict[str, NDArray]:
    """The sample rows among ``lines``, whose other rows ``log`` has taken."""
    is_sample, n_cells = lines.begin_with_digit, lines.n_cells()
    if (n_cells[is_sample] == 1).mean() > 0.5:  # an editor has made spaces of the tabs
        lines = Lines(re.sub(rb"[ \t]+", b"\t", lines.data), lines.line_numbers[0])
        n_cells = lines.n_cells()
    layouts, layout_of, trial = log.states(lines.line_numbers)
    t_ms = np.full(len(lines), np.nan)
    gaze = np.full((len(_GAZE), len(lines)), np.nan, np.float32)
    for index, layout in enumerate(layouts):
        if not (same := is_sample & (layout_of == index)).any():
            continue
        layout = layout if layout.eyes else _undeclared(lines, same)
        n_wanted, widths = 1 + 3 * len(layout.eyes), np.bincount(n_cells[same])
        for width in np.flatnonzero(widths[3:]) + 3:
            rows = same & (n_cells == width)
            values = np.full((n_wanted, widths[width]), np.nan)
            values[:width], garbled = lines.numbers(rows, range(min(width, n_wanted)))
            paired = np.isfinite(values[1::3]) == np.isfinite(values[2::3])
            seen = [_clean(eye, layout.scale) for eye in values[1:].reshape(-1, 3, len(garbled))]
            # Rows with a lost eye may be short, so their width proves nothing.
            if width < n_wanted:
                garbled |= np.any(seen, axis=0) | ~paired.all(axis=0)
            elif widths[width] < min(_RARE_ROWS, widths.max()):
                odd = np.all(seen, axis=0) | ~paired.all(axis=0)
                garbled |= odd & _minority(rows, same, trial)
            t_ms[rows] = np.where(garbled, np.nan, values[0])
            for slot, eye in enumerate(EYES):
                if eye in layout.eyes or layout.eyes == ("unknown",):
                    first = 4 if eye in layout.eyes[1:] else 1
                    for part in range(3):
                        gaze[3 * slot + part][rows] = values[first + part]
            used[layout] += int((~garbled).sum())
    good = np.isfinite(t_ms)
    good[good] = ~out_of_turn(t_ms[good])
    log.damage.add(lines.line_numbers[is_sample & ~good])
    columns = {"t_ms": t_ms, **dict(zip(_GAZE, gaze, strict=True)), "trial": trial}
    return {name: values[good] for name, values in columns.items()}


def _clean(eye: NDArray, scale: float) -> Mask:
    """Make one eye's lost gaze NaN, in place, and say where it was seen."""
    x, y, pupil = eye
    # With edf2asc's -miss option, a number of the user's choice stands for both coordinates.
    lost = ~((abs(x) < _MISSING_FROM) & (abs(y) < _MISSING_FROM)) | ((pupil == 0) & (x == y))
    x[lost] = y[lost] = pupil[lost | ~((pupil > 0) & (pupil < 1e7))] = math.nan
    x /= scale
    y /= scale
    return ~lost


def _minority(rows: Mask, among: Mask, trial: NDArray) -> Mask:
    """For each of ``rows``, whether they are fewer than half of their recording block."""
    ours, everyone = (np.bincount(trial[mask] + 1) for mask in (rows, among))
    return 2 * ours[trial[rows] + 1] < everyone[trial[rows] + 1]


def _undeclared(lines: Lines, rows: Mask) -> RowLayout:
    """Without a SAMPLES line, the flags tell the eyes: there are three for one and five for two."""
    votes = Counter[bool]()
    for _, text in lines.texts(rows & (np.cumsum(rows) <= 100)):
        flags = re.search(r"\t([.A-Z]{5}|[.A-Z]{3})(\s|$)", text)
        votes[len(flags[1]) == 5 if flags else text.count("\t") >= 6] += 1
    return RowLayout(EYES if votes[True] > votes[False] else ("unknown",), None)


def _sample_axes(path: Path, used: Counter[RowLayout], samples: dict[str, NDArray]) -> Axes:
    if stated := {layout.axes for layout in +used if layout.axes}:
        return _one_kind(path, stated)
    # Nothing says what these are. HREF and raw positions range far to both sides of zero.
    values = np.concatenate([samples[name][::10] for name in _GAZE if name.endswith("_px")])
    n_off = ((values < 0) | (values > _WIDEST_SCREEN_PX)).sum()
    return Axes("unknown") if n_off > 0.2 * np.isfinite(values).sum() else PIXELS


def _one_kind(path: Path, axes: set[Axes]) -> Axes:
    if len(axes) > 1:
        raise InputError(
            f"{path}: its blocks mix {' and '.join(sorted(map(str, axes)))}. "
            "Convert the EDF again, with gaze positions throughout."
        )
    return next(iter(axes), PIXELS)
