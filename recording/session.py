"""What one recording session holds. docs/file-format.md describes every field.

pandas is imported only once a table is made, as that takes longer than ``gazelab info`` may.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ..stimuli import Screen
from ..stimuli.errors import some

if TYPE_CHECKING:
    import pandas as pd

Eye = Literal["left", "right"]
EYES: tuple[Eye, Eye] = ("left", "right")
# The values of a header's ``eye_choice`` that say that left and right hold the same gaze.
NO_ONE_EYE = {
    "the average of both eyes": "average",
    "an eye that the files do not name": "unknown",
}
IMPORTED, IMPORT_NOTE = "imported", "import note"  # actions in the log

_ANSWERS = {"name": "str", "question": "str", "answer": "str"}

COLUMNS: dict[str, dict[str, str]] = {
    "samples": {
        "t_ms": "f8",
        "tracker_ms": "f8",
        **{f"{eye}_{value}": "f4" for eye in EYES for value in ("x_px", "y_px", "pupil")},
    },
    "events": {
        "t_ms": "f8",
        "kind": "str",
        "eye": "str",
        "duration_ms": "f8",
        "x_px": "f8",
        "y_px": "f8",
    },
    "trials": {
        "trial": "i4",
        "position": "i4",
        "phase": "i4",
        "role": "str",
        "image": "str",
        "group": "str",
        "sha256": "str",
        "image_width_px": "i4",
        "image_height_px": "i4",
        "left_px": "i4",
        "top_px": "i4",
        "width_px": "i4",
        "height_px": "i4",
        "px_per_degree": "f8",
        "onset_ms": "f8",
        "offset_ms": "f8",
        "eye": "str",
        "calibration": "i4",
        "complete": "bool",
        "repeated": "bool",
        "late": "bool",
        "drift_deg": "f8",
        "loss": "f8",
    },
    "fixations": {
        "participant": "str",
        "image": "str",
        "index": "i4",
        "x": "f8",
        "y": "f8",
        "onset_ms": "f8",
        "duration_ms": "f8",
        "before_onset": "bool",
        "off_image": "bool",
        "trial": "i4",
    },
    "calibrations": {
        "calibration": "i4",
        "phase": "i4",
        "t_ms": "f8",
        "eye": "str",
        "points": "i4",
        "result": "str",
        "problems": "str",
        "accepted": "bool",
    },
    "validations": {
        "validation": "i4",
        "calibration": "i4",
        "phase": "i4",
        "purpose": "str",
        "eye": "str",
        "onset_ms": "f8",
        "offset_ms": "f8",
        "target_x_px": "f8",
        "target_y_px": "f8",
        "gaze_x_px": "f8",
        "gaze_y_px": "f8",
        "accuracy_deg": "f8",
        "rms_deg": "f8",
        "sd_deg": "f8",
        "loss": "f8",
    },
    "plan": {"position": "i4", "phase": "i4", "role": "str", "image": "str", "sha256": "str"},
    "log": {"t_ms": "f8", "action": "str", "detail": "str"},
    "porta": {"round": "i4", "eye": "str"},
    "participant": _ANSWERS,
    "questionnaire": _ANSWERS,
}


def table(name: str, rows: Iterable[Any] | Mapping[str, Any] = ()) -> pd.DataFrame:
    """The table ``name`` with its columns and types, from rows or from a mapping of columns."""
    data = dict(rows) if isinstance(rows, Mapping) else list(rows)
    return _typed(name, data) if data else _no_rows(name).copy(deep=False)


@cache
def _no_rows(name: str) -> pd.DataFrame:
    return _typed(name, None)


def _typed(name: str, data: Any) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(data, columns=list(COLUMNS[name])).astype(COLUMNS[name])


@dataclass(frozen=True)
class Header:
    """Who was recorded, with what, and how the session ended."""

    participant: str
    started_at: str
    screen: Screen
    tracker: str
    simulated: bool
    rate_hz: float
    tracker_model: str = ""
    gaze_source: str = ""
    pupil_unit: str = ""
    unattended: bool = False
    refresh_hz: float = float("nan")
    lighting: str = ""
    seed: int = 0
    dominant_eye: str = ""
    dominance: str = ""
    complete: bool = False
    fixation_detector: str = ""
    gazelab_version: str = field(default_factory=partial(version, "gazelab"))
    psychopy_version: str = ""
    imported_from: str = ""
    eye_choice: str = ""
    study_toml: str = field(default="", repr=False)
    settings_json: str = field(default="", repr=False)

    def eye_names(self, eyes: Iterable[str]) -> list[str]:
        """Each once. Imported gaze of no one eye is stored as the left, but never called so."""
        return [NO_ONE_EYE.get(self.eye_choice, str(eye)) for eye in dict.fromkeys(eyes)]


def _empty(name: str) -> Any:
    return field(default_factory=partial(table, name), repr=False)


@dataclass(frozen=True, eq=False)
class Recording:
    """A session, or a part of one."""

    header: Header
    samples: pd.DataFrame = _empty("samples")
    events: pd.DataFrame = _empty("events")
    trials: pd.DataFrame = _empty("trials")
    fixations: pd.DataFrame = _empty("fixations")
    calibrations: pd.DataFrame = _empty("calibrations")
    validations: pd.DataFrame = _empty("validations")
    plan: pd.DataFrame = _empty("plan")
    log: pd.DataFrame = _empty("log")
    porta: pd.DataFrame = _empty("porta")
    participant: pd.DataFrame = _empty("participant")
    questionnaire: pd.DataFrame = _empty("questionnaire")

    def logged(self, action: str) -> list[str]:
        """The details of each entry of the log with this action."""
        return self.log["detail"][self.log["action"] == action].tolist()

    def eyes_analysed(self) -> list[str]:
        return self.header.eye_names(self.trials["eye"])

    def summary(self) -> dict[str, Any]:
        """The main facts and counts, as plain values."""
        return summarise(self.header, vars(self))


def summarise(header: Header, tables: Mapping[str, Any]) -> dict[str, Any]:
    """The summary of a session whose tables are DataFrames, or else columns by their names."""
    samples, analysed = tables["samples"], header.eye_names(tables["trials"]["eye"])
    seen = [eye for eye in EYES if not np.isnan(samples[f"{eye}_x_px"]).all()]
    return {
        "participant": header.participant,
        "started_at": header.started_at,
        "complete": header.complete,
        "tracker": header.tracker,
        "simulated": header.simulated,
        "rate_hz": None if math.isnan(header.rate_hz) else header.rate_hz,
        "eyes": analysed if header.eye_choice in NO_ONE_EYE else seen,
        "dominant_eye": header.dominant_eye,
        "eyes_analysed": analysed,
        "imported_from": header.imported_from,
        "n_trials": len(tables["trials"]["trial"]),
        "n_samples": len(samples["t_ms"]),
        "n_fixations": len(tables["fixations"]["trial"]),
    }


def by_note(notes: Iterable[tuple[str, str]]) -> list[str]:
    """From pairs of participant and note, each note once, after those whom it concerns."""
    names: dict[str, list[str]] = {}
    for name, note in notes:
        names.setdefault(note, []).append(name)
    return [f"{some(whom, 20)}: {note}" for note, whom in names.items()]
