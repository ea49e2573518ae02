"""The study file's exclusion rules, applied to a session's trials."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ..stimuli.settings import ExclusionSettings
from .pages import count
from .quality import AFTER_CALIBRATION, DRIFT, main_trials, trial_accuracy
from .session import Recording

EXCLUSION_COLUMNS = ["participant", "trial", "image", "reason"]


def excluded_trials(recording: Recording, rules: ExclusionSettings) -> pd.DataFrame:
    """A row for each main trial that a rule leaves out, with the first rule that does."""
    trials, participant = main_trials(recording), recording.header.participant
    broken: dict[str, pd.Series | bool] = {"participants": participant in rules.participants}
    broken["images"] = trials["image"].isin(rules.images)
    measured = {
        "max_session_loss": lambda: trials["loss"].mean(),
        "max_accuracy_deg": lambda: trial_accuracy(recording, AFTER_CALIBRATION),
        "max_end_accuracy_deg": lambda: trial_accuracy(recording, DRIFT),
        "max_trial_loss": lambda: trials["loss"],
    }
    for rule, measure in measured.items():
        if (limit := getattr(rules, rule)) is not None:
            broken[f"{rule} = {limit:g}"] = measure() > limit
    broken["repeated_trials"] = trials["repeated"] & rules.repeated_trials
    broken["late_trials"] = trials["late"] & rules.late_trials
    flags = [np.broadcast_to(flag, len(trials)) for flag in broken.values()]
    reason = np.select(flags, list(broken), "")
    rows = trials[["trial", "image"]].assign(participant=participant, reason=reason)
    return rows.loc[reason != "", EXCLUSION_COLUMNS]


def describe_exclusions(exclusions: pd.DataFrame) -> list[str]:
    """A sentence for each rule that left something out."""
    return [
        f"The exclusion rule {reason} leaves out {count(len(rows), 'trial')}: "
        + ", ".join(f"{name} ({n})" for name, n in rows.groupby("participant").size().items())
        + "."
        for reason, rows in exclusions.groupby("reason")
    ]


def unjudged(imported: Sequence[Recording], rules: ExclusionSettings) -> Iterator[str]:
    """The rules in force that rest on something which imported files did not tell."""
    no_loss = sum(session.trials["loss"].isna().sum() for session in imported)
    every = sum(len(session.trials) for session in imported)
    unknown = {
        "max_session_loss": no_loss,
        "max_trial_loss": no_loss,
        "max_accuracy_deg": sum(
            trial_accuracy(s, AFTER_CALIBRATION).isna().sum() for s in imported
        ),
        "max_end_accuracy_deg": every,
        "late_trials": every,
    }
    for rule, n in unknown.items():
        limit = getattr(rules, rule)
        if n and limit is not None and limit is not False:
            yield (
                f"Kept: {count(n, 'imported trial')} to which exclusion.{rule} could not be "
                "applied, as their files do not tell."
            )
