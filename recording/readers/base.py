"""What every reader of another tracker's files returns.

A reader is a module with a line in ``FORMATS`` and two functions::

    def recognises(head: Head) -> bool      # by content, cheaply, and without raising
    def read(path: Path) -> GazeFile        # or an InputError that names the file and a remedy

It reports what the file says and converts nothing but times, which become milliseconds. It makes
lost gaze NaN, and puts whatever it had to pass over in ``warnings``. ``bulk.py`` parses large
text files quickly and in little memory.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import pandas as pd

from ...stimuli import Screen
from ..session import EYES
from .axes import PIXELS, Axes

HEAD_BYTES = 65_536
NO_TRIAL = -1
RECTANGLE = ["left_px", "top_px", "width_px", "height_px"]
# Each column's type, and what it holds where a reader leaves it out.
_NUMBER, _TEXT, _TRIAL = ("f8", math.nan), ("str", ""), ("i4", NO_TRIAL)
_COLUMNS: dict[str, dict[str, tuple[Any, Any]]] = {
    "samples": {
        "t_ms": _NUMBER,
        **{f"{eye}_{v}": ("f4", math.nan) for eye in EYES for v in ("x_px", "y_px", "pupil")},
        "trial": _TRIAL,
    },
    "events": {
        **dict.fromkeys(["kind", "eye"], _TEXT),
        **dict.fromkeys(["onset_ms", "duration_ms", "x_px", "y_px"], _NUMBER),
        "trial": _TRIAL,
    },
    "messages": {"t_ms": _NUMBER, "text": _TEXT, "trial": _TRIAL},
    "trials": {
        **dict.fromkeys(["participant", "image"], _TEXT),
        **dict.fromkeys(["onset_ms", "offset_ms"], _NUMBER),
        **dict.fromkeys(RECTANGLE, _NUMBER),
    },
}


def frame(name: str, columns: Mapping[str, Any] | pd.DataFrame | None = None) -> pd.DataFrame:
    """The table ``name`` of a GazeFile, from the columns that a file has.

    A single value stands for a whole column. Columns with other names follow the usual ones.
    """
    given = pd.DataFrame({} if columns is None else dict(columns), copy=False)
    given, usual = given.reset_index(drop=True), _COLUMNS[name]
    filled = {
        key: given[key].astype(kind) if key in given else pd.Series(blank, given.index, kind)
        for key, (kind, blank) in usual.items()
    }
    others = {key: given[key] for key in given if key not in usual}
    return pd.DataFrame(filled | others, copy=False)


@dataclass(frozen=True)
class Head:
    """The first 64 kB of a file, out of its gzip if it has one, and the same decoded."""

    data: bytes
    text: str  # without a byte order mark, and with \n for every line end


@dataclass(frozen=True)
class Layout:
    """What a user states about a plain table. Whatever is left out goes by the headings.

    ``columns`` gives the heading for a role, such as ``{"time": "t", "x": "gaze_h"}``.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    time_unit: str | None = None  # s, ms, us or ns
    axes: Axes | None = None


def _empty(name: str) -> Any:
    return field(default_factory=partial(frame, name), repr=False)


@dataclass(frozen=True, eq=False)
class GazeFile:
    """Another tracker's file. Each table is made with ``frame``.

    Times are milliseconds on the file's own clock, which may start again with each trial. The
    column ``trial`` is a row of ``trials``, or -1 outside them all.

    Position columns end in ``_px`` only if they are screen pixels from the top left. Readers
    always name them so, and state their axes; the names then change to match, as in
    ``left_x_fraction`` or ``right_x_href``.

    Attributes
    ----------
    format, tracker
        Such as "EyeLink ASC", and the maker or model as far as the file tells.
    samples
        A row for each sample row: ``t_ms``, ``left_x_px``, ``left_y_px``, ``left_pupil``, the
        same for ``right``, and ``trial``. Gaze that is of no one eye stands under both.
    events
        The tracker's own, a row each: ``kind`` (fixation, saccade or blink), ``eye``,
        ``onset_ms`` (NaN if not given), ``duration_ms``, a fixation's ``x_px`` and ``y_px``,
        and ``trial``.
    messages
        ``t_ms``, ``text``, ``trial``. The importer finds images in them, so readers need not.
    trials
        The file's own recording blocks or trials: ``onset_ms`` and ``offset_ms``, and where it
        has columns for them, the ``participant``, the ``image`` and its rectangle on the screen
        (``left_px``, ``top_px``, ``width_px``, ``height_px``). Other columns are variables.
        A file with several participants tells them apart here.
    eyes
        Those recorded: "left" and "right", or else "average" or "unknown". Events use these too.
    participant
        The name in the file's header, for trials that name none.
    rate_hz
        As the file states it. If it does not, ``read`` measures it.
    complete, warnings
        Whether the file ends as it should, and a sentence, without the path, on each fault.
    """

    format: str
    samples: pd.DataFrame = _empty("samples")
    events: pd.DataFrame = _empty("events")
    messages: pd.DataFrame = _empty("messages")
    trials: pd.DataFrame = _empty("trials")
    eyes: tuple[str, ...] = ()
    sample_axes: Axes = PIXELS
    event_axes: Axes = PIXELS
    rate_hz: float | None = None
    screen_px: tuple[int, int] | None = None
    screen_cm: tuple[float, float] | None = None
    distance_cm: float | None = None
    participant: str = ""
    started_at: str = ""  # ISO 8601
    tracker: str = ""
    pupil_unit: str = ""
    simulated: bool = False  # as from a mouse
    complete: bool = True
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, axes in (("samples", self.sample_axes), ("events", self.event_axes)):
            named = partial(re.sub, r"^((?:left_|right_)?[xy])_.*", rf"\1_{axes.suffix}")
            object.__setattr__(self, name, getattr(self, name).rename(columns=named))

    @property
    def fixations(self) -> pd.DataFrame:
        """The fixations that the file lists, of both eyes, with their participant and image."""
        rows = self.events[self.events["kind"] == "fixation"].drop(columns="kind")
        names = self.trials[["participant", "image"]].reindex(rows["trial"]).fillna("")
        names = names.replace({"participant": {"": self.participant}})
        return pd.concat([names.reset_index(drop=True), rows.reset_index(drop=True)], axis=1)

    def in_pixels(self, screen: Screen) -> Self:
        """With positions in top-left screen pixels, as far as ``screen`` can make them so."""
        changes: dict[str, Any] = {}
        for name, prefixes in (("sample", ["left_", "right_"]), ("event", [""])):
            axes, rows = getattr(self, f"{name}_axes"), getattr(self, f"{name}s")
            no_lengths = math.isnan(screen.width_cm * screen.distance_cm)
            if axes == PIXELS or not axes.on_screen or (axes.needs_lengths and no_lengths):
                continue
            for prefix in prefixes:
                x, y = f"{prefix}x_{axes.suffix}", f"{prefix}y_{axes.suffix}"
                x_px, y_px = axes.to_px(rows[x].to_numpy(), rows[y].to_numpy(), screen)
                rows = rows.assign(**{x: x_px.astype(rows[x].dtype), y: y_px.astype(rows[y].dtype)})
            changes |= {f"{name}s": rows, f"{name}_axes": PIXELS}
        return replace(self, **changes)

    def summary(self) -> dict[str, Any]:
        """The main facts and counts, as plain values."""
        names = self.trials["participant"].replace("", self.participant)
        x = self.samples.filter(regex="^(left|right)_x_")
        return {
            "format": self.format,
            "participants": [name for name in names.unique() if name]
            or ([self.participant] if self.participant else []),
            "started_at": self.started_at,
            "complete": self.complete,
            "tracker": self.tracker,
            "simulated": self.simulated,
            "rate_hz": self.rate_hz,
            "eyes": list(self.eyes),
            "screen_px": list(self.screen_px) if self.screen_px else None,
            "positions": str(self.sample_axes if len(self.samples) else self.event_axes),
            "n_trials": len(self.trials),
            "n_samples": len(self.samples),
            "n_samples_with_gaze": int(x.notna().any(axis=1).sum()),
            "n_fixations": int((self.events["kind"] == "fixation").sum()),
            "n_messages": len(self.messages),
            "warnings": list(self.warnings),
        }
