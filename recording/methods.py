"""A draft of a paper's methods paragraph, from what the sessions stored."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple

import pandas as pd

from .detection import describe_detector
from .pages import count, degrees, percent
from .quality import MEASURES, Quality, SessionQuality, main_trials
from .session import NO_ONE_EYE, Header, Recording


def methods_paragraph(sessions: Sequence[Recording], n_excluded: int = 0) -> str:
    """Where sessions differ, each value is named. Brackets mark what no file can know."""
    if not sessions:
        return ""
    headers = [session.header for session in sessions]
    recorded = [session for session in sessions if not session.header.imported_from]
    imported = [session for session in sessions if session.header.imported_from]
    loss = pd.Series([main_trials(session)["loss"].mean() for session in sessions]).mean()
    sentences = [
        "These sessions include simulated gaze." if any(h.simulated for h in headers) else "",
        *(_recorded(recorded) if recorded else ()),
        *(_imported(imported) if imported else ()),
        f"Data loss while images were shown was {percent(loss)}." if pd.notna(loss) else "",
        *dict.fromkeys(describe_detector(header.fixation_detector) for header in headers),
        f"There were {count(sum(len(main_trials(session)) for session in sessions), 'trial')}"
        + (f", after {n_excluded} were excluded [criteria]." if n_excluded else "."),
    ]
    return " ".join(filter(None, sentences))


def _imported(sessions: Sequence[Recording]) -> list[str]:
    """Only what the files and the importer's user have said."""
    headers = [session.header for session in sessions]
    trials = pd.concat([main_trials(session) for session in sessions])
    median_ms = (trials["offset_ms"] - trials["onset_ms"]).median()
    accuracies = pd.Series([SessionQuality.of(s).at_calibration.accuracy_deg for s in sessions])
    eyes = Counter(" and ".join(sorted(session.eyes_analysed())) for session in sessions)
    tally = ", ".join(f"{n} {eye}" for eye, n in eyes.items() if eye not in NO_ONE_EYE.values())
    trackers = ("[tracker]" if h.tracker == "unknown" else h.tracker for h in headers)
    return [
        f"{count(len(sessions), 'participant')} viewed a set of "
        f"{_each(str(s.plan['image'].nunique()) for s in sessions)} images [task, order], "
        + (f"for a median of {median_ms:.0f} ms each" if pd.notna(median_ms) else "for [duration]")
        + f", on a {_screens(headers)} [head restraint, lighting].",
        f"Gaze was recorded with {_each(trackers)} at "
        f"{_each(f'{h.rate_hz:g}' if h.rate_hz > 0 else '[rate]' for h in headers)} Hz "
        f"[calibration], and imported from {_each(h.imported_from for h in headers)} by gazelab "
        f"{_each(h.gazelab_version for h in headers)}.",
        f"The gaze analysed was that of {_each(h.eye_choice for h in headers)}"
        + (f" ({tally})." if tally else "."),
        f"The tracker's own validations gave a mean accuracy of {degrees(accuracies.mean())} over "
        f"{count(int(accuracies.count()), 'participant')}."
        if accuracies.count()
        else "",
    ]


def _recorded(sessions: Sequence[Recording]) -> list[str]:
    headers = [session.header for session in sessions]
    settings = [json.loads(header.settings_json) for header in headers]
    qualities = [SessionQuality.of(session) for session in sessions]
    start = Quality.of(
        pd.DataFrame([astuple(q.at_calibration) for q in qualities], columns=MEASURES)
    )
    end_deg = pd.Series([q.at_phase_end.accuracy_deg for q in qualities]).mean()
    other_eye = sum(any(main_trials(s)["eye"] != s.header.dominant_eye) for s in sessions)

    n_extra = [sum(session.plan["role"] != "main") for session in sessions]

    def setting(section: str, key: str) -> str:
        values = (entry[section][key] for entry in settings)
        return _each(value if isinstance(value, str) else f"{value:g}" for value in values)

    gaps = {
        "none": "at once",
        "cross": "after a fixation cross",
        "drift-check": "after a drift check",
    }
    return [
        f"{count(len(sessions), 'participant')} freely viewed a set of "
        f"{_each(str(q.n_planned) for q in qualities)} images in two phases, in "
        f"{setting('protocol', 'order')} order, for {setting('protocol', 'duration_ms')} ms each, "
        f"on a {_screens(headers)} [head restraint].",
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
    ]


def _screens(headers: Iterable[Header]) -> str:
    return _each(
        f"{s.width_px} × {s.height_px} pixel screen of {s.width_cm:g} × {s.height_cm:g} cm "
        f"({s.size_deg[0]:.1f} × {s.size_deg[1]:.1f}°) at {s.distance_cm:g} cm"
        for s in (header.screen for header in headers)
    )


def _each(values: Iterable[str]) -> str:
    return " or ".join(dict.fromkeys(values))
