"""Everything that can be checked before a participant sits down."""

import json
import math
import platform
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

import numpy as np

from ..calibration.validation import arrival_rate_hz, eyes_averaged
from ..stimuli import GazelabError, Plan, Study, plan_session
from ..stimuli.files import write_text
from ..stimuli.imageset import check_images
from .clock import now_ms
from .display import has_display, measure_screen, scaling_problem, shape_problem, some_display
from .eye_setup import AVERAGED
from .findings import Finding, Level, judge
from .new_rig import guided_checks
from .rig import Rig, open_rig
from .run import disk_problem
from .scene import Text
from .trackers import Request, make_tracker

_LISTEN_MS = 2000


def check_study(
    study: Study, tracker: str | None = None, *, new_rig: bool = False
) -> Iterator[Finding]:
    """Check the images, the disk, the display and the tracker, going on after a failure."""
    try:
        plan = plan_session(study, "")
        check_images([image.path for image in plan.images])
        yield Finding("Images", "ok", f"All {len(plan.images)} can be read and put in order.")
    except GazelabError as error:
        plan = Plan([], ([], []))
        yield Finding("Images", "FAILED", str(error))
    yield judge("Disk", disk_problem(study, plan), "There is room for a session.")
    try:
        yield from _check_rig(study, plan, tracker, new_rig)
    except GazelabError as error:
        yield Finding("Rig", "FAILED", str(error))


def write_diagnostics(study: Study, findings: list[Finding]) -> Path:
    """A file to keep, or to send to whoever helps. It holds no participant's data."""
    now = datetime.now().astimezone()
    path = study.folder / "diagnostics" / f"check-{now:%Y%m%d-%H%M%S}.json"
    content = {
        "checked_at": now.isoformat(timespec="seconds"),
        "system": f"{platform.platform()}, Python {platform.python_version()}",
        "versions": {name: version(name) for name in ("gazelab", "psychopy-lib", "pyglet")},
        "findings": [asdict(finding) for finding in findings],
        "settings": study.settings.model_dump(mode="json"),
    }
    path.parent.mkdir(exist_ok=True)
    write_text(path, [json.dumps(content, indent=2), "\n"])
    return path


def _check_rig(study: Study, plan: Plan, name: str | None, new_rig: bool) -> Iterator[Finding]:
    tracker = make_tracker(name, Request(study, "check", plan, records=False))
    if not has_display():
        level: Level = "FAILED" if new_rig else "warning"
        yield Finding("Display", level, "There is none, so a virtual one stands in for this check.")
        new_rig = False
    with some_display(study.settings.screen):
        screen = measure_screen(study.settings.screen)
        size = f"{screen.width_px}×{screen.height_px} pixels"
        angle = "{:.1f}×{:.1f}°".format(*screen.size_deg)
        lengths = f"{screen.width_cm:g}×{screen.height_cm:g} cm at {screen.distance_cm:g} cm"
        yield judge("Geometry", shape_problem(screen), f"{size}, {lengths}: {angle}.")
        with open_rig(study, tracker, None, unattended=False) as rig:
            yield _scaling(rig)
            yield _refresh(rig)
            yield from _samples(rig)
            if new_rig:
                yield from guided_checks(rig)
            yield Finding("Tracker", "ok", f"{tracker.model}.", tracker.diagnostics())


def _scaling(rig: Rig) -> Finding:
    screen, drawn_px = rig.screens.screen, rig.screens.stage.drawn_px
    problem = scaling_problem(rig.settings.screen.number)
    if not problem and drawn_px != (screen.width_px, screen.height_px):
        text = "The window draws {}×{} pixels, so images are enlarged on their way to the screen."
        return Finding("Scaling", "warning", text.format(*drawn_px))
    return judge("Scaling", problem, "The window's pixels are the display's.")


def _refresh(rig: Rig) -> Finding:
    intervals_ms = rig.screens.stage.frame_intervals_ms(120)
    usual_ms = float(np.median(intervals_ms))
    steady = int((np.abs(intervals_ms / usual_ms - 1) < 0.1).sum())
    text = (
        f"{1000 / usual_ms:.1f} Hz, with {steady} of {len(intervals_ms)} frames within 10% of it."
    )
    if steady >= 0.95 * len(intervals_ms) and 45 < 1000 / usual_ms < 500:
        return Finding("Refresh", "ok", text)
    return Finding(
        "Refresh", "warning", f"{text} Switch vertical sync on, and close other programs."
    )


def _samples(rig: Rig) -> Iterator[Finding]:
    recorder = rig.recorder
    rig.screens.show([Text("Checking the tracker. Someone should be looking at this screen.")])
    recorder.start()
    start_ms = now_ms()
    recorder.tracker.target_shown(rig.screens.screen.width_px / 2, rig.screens.screen.height_px / 2)
    recorder.collect_until(start_ms + _LISTEN_MS + 100)
    recorder.stop()
    samples = recorder.samples_since(start_ms)
    if math.isnan(rate_hz := arrival_rate_hz(samples)):
        yield Finding("Samples", "FAILED", "None arrive. Check that the tracker is set to stream.")
        return
    stated_hz = recorder.tracker.rate_hz
    came = (samples["t_ms"] < start_ms + _LISTEN_MS).sum() / (_LISTEN_MS / 1000 * rate_hz)
    text = f"They arrive at {rate_hz:.0f} Hz, and {min(came, 1):.0%} of them came."
    if abs(rate_hz / stated_hz - 1) > 0.1:
        text += f" The rate should be {stated_hz:g} Hz."
    good = came > 0.95 and not abs(rate_hz / stated_hz - 1) > 0.1
    yield Finding("Samples", "ok" if good else "warning", text)
    eyes = [eye for eye in ("left", "right") if samples[f"{eye}_x_px"].notna().any()]
    if eyes_averaged(samples):
        yield Finding("Eyes", "FAILED", f"The dominant eye cannot be used: {AVERAGED}.")
    elif not eyes:
        yield Finding("Eyes", "warning", "None was seen. Check again with someone at the screen.")
    else:
        yield Finding("Eyes", "ok", f"Gaze comes from the {' and the '.join(eyes)} eye.")
