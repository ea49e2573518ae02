"""The rows of a plain table that its own columns mark as lost gaze."""

from collections.abc import Collection

import pandas as pd

from ..session import EYES
from .headings import plain_name
from .roles import TRUTHS, decoded
from .rows import KEYS, changes
from .sheet import Sheet

# Tobii's scale runs the other way: 0 and 1 mean that the eye was found, and which eye it is.
_TOBII_CODES = {"0": True, "1": True, "2": False, "3": False, "4": False}
_ROLES = ("valid", "left_valid", "right_valid")


def valid_rows(sheet: Sheet, rows: pd.DataFrame, stated: Collection[str]) -> dict[str, pd.Series]:
    """Where gaze is valid, for each prefix of x and y. Bare ones need either eye."""
    scales = [role for role in _ROLES if "validity" in plain_name(sheet.titles.get(role, ""))]
    codes = {str(code) for role in scales for code in rows[role].unique()} - {""}
    # Nothing but 0 beside positions is a flawless recording on Tobii's scale.
    on_scale = "4" in codes or codes == {"0"}
    valid = {}
    for role in _ROLES:
        known = _TOBII_CODES | {"": False} if on_scale and role in scales else TRUTHS
        valid[role] = decoded(sheet, rows, role, known, True).astype(bool)
    # In cueing experiments, this heading says whether the trial's cue was valid.
    if "valid" in scales and "valid" not in stated and valid["valid"].nunique() > 1:
        within_trials = changes(rows, ["valid"]) > changes(rows, KEYS)
        if not (on_scale or within_trials.any()):
            title = sheet.titles["valid"]
            raise sheet.error(
                f"{title} changes only between trials. If it marks lost gaze, give --columns "
                f"valid={title}. If it is a condition, rename the column."
            )
    eyes = {f"{eye}_": valid[f"{eye}_valid"] & valid["valid"] for eye in EYES}
    judged = [eyes[f"{eye}_"] for eye in EYES if f"{eye}_valid" in rows] or [valid["valid"]]
    return eyes | {"": judged[0] | judged[-1]}
