"""Fixations from gaze samples: the detectors, and the text that chooses one."""

import logging
import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import ValidationError

from ...stimuli import InputError
from ...stimuli.errors import suggestion
from .adaptive import Adaptive
from .base import ROUNDING_MS, Detector, Gaze
from .classic import Idt, Ivt

DETECTORS: dict[str, type[Detector]] = {kind.name: kind for kind in (Adaptive, Ivt, Idt)}
DEFAULT = Adaptive()
DETECTOR = DEFAULT.label
TRACKER = "tracker"  # in place of a detector: the tracker's own fixations

_COLUMNS = pd.Index(["onset_ms", "offset_ms", "x_deg", "y_deg"])

log = logging.getLogger(__name__)


def detect_fixations(
    t_ms: ArrayLike,
    x_deg: ArrayLike,
    y_deg: ArrayLike,
    *,
    method: str = DEFAULT.name,
    **settings: float,
) -> pd.DataFrame:
    """Find the fixations in one eye's samples. docs/scores.md defines the methods.

    Parameters
    ----------
    t_ms
        Sample times, rising. The clock may be uneven and may have gaps.
    x_deg, y_deg
        Gaze in degrees, NaN where it was lost.
    method
        ``adaptive``, ``ivt`` or ``idt``, alone or with settings: ``ivt:threshold_deg_s=40``.
    settings
        ``min_duration_ms`` for any method; ``threshold_deg_s``, ``window_ms`` and
        ``max_gap_ms`` for I-VT; ``dispersion_deg`` and ``max_gap_ms`` for I-DT.

    Returns
    -------
    DataFrame
        ``onset_ms`` (the first sample's time), ``offset_ms`` (the last sample's time plus
        one sample interval), and the mean position ``x_deg``, ``y_deg``.
    """
    detector, gaze = parse_detector(method, settings), Gaze.of(t_ms, x_deg, y_deg)
    if 0 < gaze.interval_ms < 0.05:
        log.warning("Samples lie %.2g ms apart. Give t_ms in ms, not seconds.", gaze.interval_ms)
    first = last = np.empty(0, np.intp)
    if len(gaze.t_ms) > 1 and gaze.interval_ms > 0:
        first, last = detector.find(gaze)
    long = gaze.duration_ms(first, last) >= detector.min_duration_ms - ROUNDING_MS
    first, last = first[long], last[long]
    found = [gaze.t_ms[first], gaze.end_ms[last], *gaze.centres(first, last)]
    return pd.DataFrame(np.array(found).T, columns=_COLUMNS.view(), copy=False)


def parse_detector(text: str, settings: Mapping[str, float] = {}) -> Detector:
    """The detector that ``NAME[/VERSION][:KEY=VALUE,...]`` names. A label is such a text."""
    name, version, pairs = split_choice(text)
    if name not in DETECTORS:
        raise InputError(f"There is no fixation detector {name!r}. {suggestion(name, DETECTORS)}")
    kind = DETECTORS[name]
    if version not in ("", str(kind.version)):
        raise InputError(
            f"This gazelab has version {kind.version} of {name}, not {version}, and its fixations "
            f"may differ. Leave out /{version} to use it."
        )
    return _with_settings(kind, [*pairs, *settings.items()])


def split_choice(text: str) -> tuple[str, str, list[tuple[str, str]]]:
    """A choice's name, version and settings, as typed in any letter case and spacing."""
    head, _, tail = text.lower().partition(":")
    name, _, version = head.partition("/")
    # A comma before a digit is a decimal comma.
    items = re.split("[,;]", re.sub(r",(?=\d)", ".", tail))
    pairs = [item.partition("=") for item in items if item.strip()]
    return (
        name.strip().replace("i-", "i"),
        version.strip(),
        [(key.strip(), value.strip()) for key, _, value in pairs],
    )


def describe_detector(label: str) -> str:
    """A sentence for a paper's methods, from a session's ``fixation_detector``."""
    name, _, pairs = split_choice(label)
    if name == TRACKER:
        return f"Fixations were those of the tracker's own software ({label}) [its settings]."
    if not (kind := DETECTORS.get(name.removesuffix("-velocity"))):  # as version 1 was named
        return f"Fixations were detected by {label or '[not recorded]'}."
    detector = _with_settings(kind, [*pairs])
    return (
        f"Fixations of at least {detector.min_duration_ms:g} ms were detected by "
        f"{detector.describe()} ({label.partition(':')[0]})."
    )


def _with_settings(kind: type[Detector], pairs: list[tuple[str, str | float]]) -> Detector:
    keys = [key for key, _ in pairs]
    for key in keys:
        if key not in kind.model_fields:
            raise InputError(
                f"{kind.name} has no setting {key!r}. {suggestion(key, kind.model_fields)} "
                f"Write settings as in {kind().label.replace(f'/{kind.version}', '')}"
            )
        if keys.count(key) > 1:
            raise InputError(f"{kind.name}: {key} is given twice. Give it once.")
    try:
        return kind.model_validate(dict(pairs))
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"{kind.name}: {problem['loc'][0]} cannot be {problem['input']!r}. {problem['msg']}."
        ) from error
