"""What is left of a session that broke off, and whether it may go on."""

import json
from dataclasses import dataclass, replace
from datetime import datetime

import pandas as pd

from ..recording import Header, Recording
from ..recording.session import table
from ..stimuli import InputError, Plan, Study
from ..stimuli.errors import some
from ..stimuli.images import file_sha256
from ..stimuli.imageset import Stimulus

# What the participant goes through. Addresses, monitors and the analysis may change.
_FIXED = ("seed", "screen", "protocol", "calibration", "texts", "participant", "questionnaire")
_FREE = {"number", "operator_window", "lighting", "resolution_px", "tracker", "pause_when_lost_s"}
_FREE |= {"address", "send_port", "receive_port", "folder", "fetch_timeout_s"}


@dataclass(frozen=True)
class Item:
    """An image's place in a participant's order. Phase 0 is practice."""

    position: int
    phase: int
    image: Stimulus
    seen_before: bool = False


def plan_items(plan: Plan) -> list[Item]:
    blocks = enumerate([plan.practice, *plan.phases])
    ordered = [(phase, image) for phase, images in blocks for image in images]
    return [Item(position, *entry) for position, entry in enumerate(ordered)]


def plan_table(items: list[Item]) -> pd.DataFrame:
    rows = [
        (i.position, i.phase, i.image.role, i.image.name, file_sha256(i.image.path)) for i in items
    ]
    return table("plan", rows)


def remaining(items: list[Item], past: Recording) -> list[Item]:
    """The images that were neither finished nor skipped, marked if they have been on screen."""
    done = {*past.trials.query("complete")["position"], *_positions(past, "skipped")}
    seen = {*past.trials["position"], *_positions(past, "image")}
    return [replace(i, seen_before=i.position in seen) for i in items if i.position not in done]


def require_unchanged(past: Recording, study: Study, plan: pd.DataFrame, tracker: str) -> None:
    """One file must not hold two protocols."""
    before, now = json.loads(past.header.settings_json), study.settings.model_dump(mode="json")
    changed = ["the tracker"] * (past.header.tracker != tracker)
    for section in (*_FIXED, *({tracker} & set(before))):  # and the tracker's own block
        if isinstance(old := before[section], dict):
            changed += [
                f"{section}.{k}" for k in old if k not in _FREE and old[k] != now[section][k]
            ]
        elif old != now[section]:
            changed.append(section)
    if images := set(past.plan.itertuples(index=False)) ^ set(plan.itertuples(index=False)):
        hashes = [
            set(zip(rows["image"], rows["sha256"], strict=True)) for rows in (past.plan, plan)
        ]
        names = sorted({name for name, _ in hashes[0] ^ hashes[1]})
        changed.append(some(names) if names else f"the order of {len(images) // 2} images")
    if changed:
        raise InputError(
            f"{study.file}: the session cannot be resumed, because this has changed since it "
            f"began: {'; '.join(changed)}. Change it back. The session's file holds the study "
            "file as it was, under settings/study_toml."
        )


def resumed_header(past: Header, now: Header) -> Header:
    """The header goes on as it began, provided that the rig is the same."""
    if past.screen != now.screen:
        raise InputError(
            f"The session began on {past.screen.width_px}×{past.screen.height_px} pixels, and the "
            f"screen now has {now.screen.width_px}×{now.screen.height_px}. Change it back."
        )
    if past.gaze_source != now.gaze_source:
        raise InputError(
            f"The session began with gaze from {past.gaze_source or 'a real tracker'}, and this is "
            f"{now.gaze_source or 'a real tracker'}. Start it as it was started before."
        )
    if abs(now.rate_hz / past.rate_hz - 1) > 0.05:
        raise InputError(
            f"The session began with {past.tracker_model} at {past.rate_hz:g} Hz, and this is "
            f"{now.tracker_model} at {now.rate_hz:g} Hz. Change it back."
        )
    return past


def resumed_clock_ms(past: Recording) -> float:
    """Where the clock goes on: the time since the start, and after all that is stored."""
    elapsed = datetime.now().astimezone() - datetime.fromisoformat(past.header.started_at)
    stored = pd.concat([past.samples["t_ms"], past.log["t_ms"], past.trials["offset_ms"]])
    return max(elapsed.total_seconds() * 1000, stored.max() + 2000)


def _positions(past: Recording, action: str) -> list[int]:
    return [int(detail.split()[0]) for detail in past.logged(action)]
