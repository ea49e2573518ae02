"""A draft of a paper's methods paragraph, from what the sessions stored."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import astuple

import pandas as pd

from .pages import count, degrees, percent
from .quality import MEASURES, Quality, SessionQuality, main_trials
from .session import Recording


def methods_paragraph(sessions: Sequence[Recording], n_excluded: int = 0) -> str:
    """Where sessions differ, each value is named. Brackets mark what no file can know."""
    if not sessions:
        return ""
    headers = [session.header for session in sessions]
    settings = [json.loads(header.settings_json) for header in headers]
    qualities = [SessionQuality.of(session) for session in sessions]
    start = Quality.of(
        pd.DataFrame([astuple(q.at_calibration) for q in qualities], columns=MEASURES)
    )
    end_deg = pd.Series([q.at_phase_end.accuracy_deg for q in qualities]).mean()
    other_eye = sum(any(main_trials(s)["eye"] != s.header.dominant_eye) for s in sessions)

    n_extra = [sum(session.plan["role"] != "main") for session in sessions]
    n_trials = sum(quality.n_trials for quality in qualities)

    def setting(section: str, key: str) -> str:
        values = (entry[section][key] for entry in settings)
        return _each(value if isinstance(value, str) else f"{value:g}" for value in values)

    screens = _each(
        f"{s.width_px} × {s.height_px} pixel screen of {s.width_cm:g} × {s.height_cm:g} cm "
        f"({s.size_deg[0]:.1f} × {s.size_deg[1]:.1f}°) at {s.distance_cm:g} cm"
        for s in (header.screen for header in headers)
    )
    gaps = {
        "none": "at once",
        "cross": "after a fixation cross",
        "drift-check": "after a drift check",
    }
    sentences = [
        "These sessions include simulated gaze." if any(h.simulated for h in headers) else "",
        f"{count(len(sessions), 'participant')} freely viewed a set of "
        f"{_each(str(q.n_planned) for q in qualities)} images in two phases, in "
        f"{setting('protocol', 'order')} order, for {setting('protocol', 'duration_ms')} ms each, "
        f"on a {screens} [head restraint].",
        f"There were also {_each(map(str, n_extra))} practice or filler images."
        if any(n_extra)
        else "",
        "Each image followed the last "
        f"{_each(gaps[s['protocol']['between_trials']] for s in settings)}.",
        f"Room lighting: {_each(h.lighting or '[not recorded]' for h in headers)}.",
        f"Gaze was recorded with {_each(h.tracker_model or h.tracker for h in headers)} at "
        f"{_each(f'{h.rate_hz:g}' for h in headers)} Hz, using gazelab "
        f"{_each(h.gazelab_version for h in headers)} and PsychoPy "
        f"{_each(h.psychopy_version for h in headers)}.",
        "The dominant eye was found by the Porta test "
        f"({sum(h.dominant_eye == 'right' for h in headers)} right, "
        f"{sum(h.dominant_eye == 'left' for h in headers)} left) and was the one analysed"
        + (
            f", except for some or all trials of {count(other_eye, 'participant')}."
            if other_eye
            else "."
        ),
        f"Before each phase it was calibrated at {setting('calibration', 'points')} points and "
        f"validated at {setting('calibration', 'validation_points')} others.",
        f"Over participants, the calibrations in force had these means: {start}.",
        f"At the end of their use, mean accuracy was {degrees(end_deg)}."
        if pd.notna(end_deg)
        else "",
        "Data loss while images were shown was "
        f"{percent(pd.Series([q.loss for q in qualities]).mean())}.",
        "Fixations of at least 50 ms were detected by a velocity threshold that adapts to the "
        f"noise ({_each(h.fixation_detector for h in headers)}).",
        f"There were {count(n_trials, 'trial')}"
        + (f", after {n_excluded} were excluded [criteria]." if n_excluded else "."),
    ]
    return " ".join(filter(None, sentences))


def _each(values: Iterable[str]) -> str:
    return " or ".join(dict.fromkeys(values))
