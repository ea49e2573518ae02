"""The quality of one session on one page, and of a whole study in one table."""

import json
from pathlib import Path

import pandas as pd

from ..recording import Recording
from ..recording.exclusion import excluded_trials
from ..recording.methods import methods_paragraph
from ..recording.pages import count, degrees, percent, render
from ..recording.quality import (
    AFTER_CALIBRATION,
    DRIFT,
    SessionQuality,
    main_trials,
    trial_accuracy,
    validation_table,
)
from ..recording.studies import read_sessions
from ..stimuli import Study
from ..stimuli.files import write_text

_HERE = Path(__file__).parent
STATUS_PAGE = "status.html"


def concerns(recording: Recording) -> list[str]:
    """What the operator should know before trusting a session, by its own limits."""
    trials, settings = main_trials(recording), json.loads(recording.header.settings_json or "{}")
    found = {"Over half of the samples are lost": trials["loss"] > 0.5}
    if not recording.header.imported_from:
        limit_deg = settings["calibration"]["max_accuracy_deg"]
        start, end = (trial_accuracy(recording, when) for when in (AFTER_CALIBRATION, DRIFT))
        over = f"over the limit of {degrees(limit_deg)}"
        found[f"Accuracy was {over} after calibration"] = start > limit_deg
        found[f"Accuracy was {over} at the end"] = end > limit_deg
        found["Accuracy was not measured at the end"] = end.isna()
    return [f"{what}: {count(int(of.sum()), 'image')}." for what, of in found.items() if of.any()]


def write_session_report(path: Path, recording: Recording) -> Path:
    """Write ``ID.html`` beside the session's file ``path``."""
    validations, trials = validation_table(recording), recording.trials
    page = render(
        _HERE / "session.html.jinja",
        header=recording.header,
        quality=SessionQuality.of(recording),
        concerns=concerns(recording),
        validations=validations.to_dict("records"),
        points=recording.validations.to_dict("records"),
        failed=recording.calibrations.query("calibration not in @validations.calibration"),
        trials=trials.assign(duration_ms=trials["offset_ms"] - trials["onset_ms"]).to_dict(
            "records"
        ),
        log=recording.log.query("action not in ('image', 'message')").to_dict("records"),
        methods=methods_paragraph([recording]),
    )
    write_text(path.with_suffix(".html"), page)
    return path.with_suffix(".html")


def study_status(study: Study) -> pd.DataFrame:
    """A row for each session, as text. This writes the status page and each session's page."""
    sessions, rows = read_sessions(study), []
    for path, session in sessions.items():
        write_session_report(path, session)
        header, quality = session.header, SessionQuality.of(session)
        marks = " (imported)" * bool(header.imported_from) + " (simulated)" * header.simulated
        rows.append(
            {
                "participant": path.stem,
                "date": header.started_at[:10],
                "state": "complete" if header.complete else "unfinished",
                "tracker": header.tracker + marks,
                "images": f"{quality.n_trials} of {quality.n_planned}",
                "accuracy": degrees(quality.at_calibration.accuracy_deg),
                "at end": degrees(quality.at_phase_end.accuracy_deg),
                "RMS": degrees(quality.at_calibration.rms_deg),
                "loss": percent(quality.loss) if quality.loss >= 0 else "unknown",
                "excluded": len(excluded_trials(session, study.settings.exclusion)),
                "concerns": len(concerns(session)),
            }
        )
    page = render(_HERE / "status.html.jinja", name=study.folder.resolve().name, rows=rows)
    write_text(study.folder / STATUS_PAGE, page)
    return pd.DataFrame(rows)
