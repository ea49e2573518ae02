"""Checks that need a person at the tracker, for what only real hardware can settle."""

from collections.abc import Iterator
from datetime import datetime

import pandas as pd

from ..recording import Recording
from ..recording.session import EYES
from .clock import now_ms
from .eye_setup import EyeSetup
from .findings import Finding, judge
from .rig import Rig
from .scene import Scene, Text, hint
from .trackers.smi import SmiTracker

_HOLD_MS = 1500


def guided_checks(rig: Rig) -> Iterator[Finding]:
    """Calibration, the order of the eyes, lost eyes, pupils, the clock, and the native file."""
    recorder = rig.recorder
    rig.prompts.message("New rig: seat a volunteer at the tracker.", operator=True)
    setup = EyeSetup(rig, Recording(recorder.header))
    accepted = setup.attempt(1) == "accept"
    yield judge("Calibration", "The right eye's was not accepted." * (not accepted), "Accepted.")

    open_eyes = _hold(rig, "none", "Keep both eyes open, and look at the screen.")
    tracked = [eye for eye in EYES if _share_seen(open_eyes, eye) > 0.5]
    yield _pupils(rig, open_eyes, tracked)
    for eye in tracked:
        samples = _hold(rig, eye, f"Cover your {eye} eye with your hand.")
        lost = [other for other in tracked if _share_seen(samples, other) < 0.2]
        problem = ""
        if eye not in lost:
            problem = f"The {eye} eye still gave gaze."
            problem += " The eyes are swapped: on an SMI, change smi.swap_eyes." * bool(lost)
        yield judge(f"Cover {eye}", problem, f"Lost: the {' and the '.join(lost)} eye.")
    closed = _hold(rig, "both", "Cover both eyes, and count slowly to five.")
    still = [eye for eye in tracked if _share_seen(closed, eye) >= 0.2]
    how = "Lost gaze comes as empty samples." if len(closed) > 10 else "The tracker falls silent."
    yield judge("Cover both", "Gaze still came, so lost gaze is not recognised." * bool(still), how)

    if isinstance(recorder.tracker, SmiTracker):
        recorder.tracker.hub.tracker("sendCommand", "ET_EST")  # the device starts it again
    later = _hold(rig, "none", "Uncover your eyes, and look at the screen.")
    yield _clock(open_eyes, later)
    if isinstance(recorder.tracker, SmiTracker):
        name = f"gazelab_check_{datetime.now():%Y%m%d_%H%M%S}.idf"
        asked = recorder.tracker.save_memory(recorder.tracker.remote_path(name))
        scene: Scene = [Text(f"{asked}\n\nIs the file there?"), hint("Y: yes      N: no")]
        there = rig.prompts.choose(scene, {"y": True, "n": False}, False, operator=True)
        yield judge(
            "Native file",
            "Not saved. Set smi.folder to a folder that exists." * (not there),
            "Saved.",
        )


def _hold(rig: Rig, covered: str, instruction: str) -> pd.DataFrame:
    rig.prompts.message(f"{instruction}\nThen the operator presses Space.")
    rig.screens.show([Text("Hold it.")])
    rig.recorder.start()
    rig.recorder.tracker.mark(f"cover {covered}")
    start_ms = now_ms() + _HOLD_MS / 2
    rig.recorder.collect_until(start_ms + _HOLD_MS)
    rig.recorder.stop()
    return rig.recorder.samples_since(start_ms)


def _share_seen(samples: pd.DataFrame, eye: str) -> float:
    return float(samples[f"{eye}_x_px"].notna().sum()) / max(len(samples), 1)


def _pupils(rig: Rig, samples: pd.DataFrame, tracked: list) -> Finding:
    sizes = ", ".join(f"{eye} {samples[f'{eye}_pupil'].median():.4g}" for eye in tracked)
    text = f"{sizes} ({rig.recorder.tracker.pupil_unit}). In millimetres it would be 2 to 8."
    return judge("Pupils", "No open eye was tracked." * (not tracked), text)


def _clock(before: pd.DataFrame, after: pd.DataFrame) -> Finding:
    first, second = (
        (samples["t_ms"] - samples["tracker_ms"]).median() for samples in (before, after)
    )
    if pd.isna(jump_ms := second - first):
        return Finding("Clock", "FAILED", "No samples came after the stream was restarted.")
    if abs(jump_ms) > 20:
        return Finding(
            "Clock",
            "warning",
            f"The tracker's clock jumped by {jump_ms:.0f} ms. gazelab follows it.",
        )
    return Finding(
        "Clock",
        "ok",
        f"The tracker's clock kept within {abs(jump_ms):.1f} ms of ours across restarts.",
    )
