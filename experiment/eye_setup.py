"""The Porta test, calibration and validation, on screen."""

import logging
import math

import pandas as pd

from ..calibration import dominant_eye, measure_targets, validation_targets
from ..calibration.porta import Answer
from ..calibration.validation import arrival_rate_hz, eyes_averaged, limit_problems
from ..recording import Recording
from ..recording.pages import degrees
from ..recording.quality import AFTER_CALIBRATION, DRIFT, Quality
from ..recording.session import EYES, Eye
from ..stimuli import Screen
from ..stimuli.order import derive_seed
from .clock import now_ms
from .hub import TrackerError
from .live import EYE_COLOURS
from .rig import Rig
from .scene import Dot, Line, Scene, Text, fractions, hint, target

log = logging.getLogger(__name__)

AVERAGED = "the tracker averages the two eyes (switch that off)"
_UNATTENDED_TARGET_MS = 400
_LATENCY_MS = 100


class EyeSetup:
    """Decides which eye is used, and keeps it calibrated. Each attempt is stored by itself."""

    def __init__(self, rig: Rig, past: Recording) -> None:
        self._rig, self._recorder, self._screen = rig, rig.recorder, rig.screens.screen
        # A crash can leave a validation whose attempt was never judged, so both tables count.
        self.calibration = max(
            [-1, *past.calibrations["calibration"], *past.validations["calibration"]]
        )
        self._validation = max([-1, *past.validations["validation"]])

    def porta_test(self) -> Eye:
        rig, header, answers = self._rig, self._recorder.header, list[Answer]()
        stand_in: Answer = EYES[derive_seed(header.seed, header.participant, "eye") % 2]
        keys: dict[str, Answer] = {"l": "left", "r": "right", "u": "unclear"}
        while not (result := dominant_eye(answers, rig.settings.calibration.porta_repeats)):
            # The hand in use pulls the result towards its own side, so the hands take turns.
            hand = ("right", "left")[len(answers) % 2]
            scene = [
                Text(rig.settings.texts.porta, 0.2, 0.032),
                *target(self._screen.width_px / 2, self._screen.height_px / 2, self._screen),
                Text(f"Round {len(answers) + 1}: use your {hand} arm.", 0.75),
                hint("L: left eye      R: right eye      U: unclear      Esc: pause"),
            ]
            answers.append(rig.prompts.choose(scene, keys, stand_in))
        self._recorder.note(dominant_eye=result.eye, dominance=result.basis)
        self._recorder.add("porta", *enumerate(answers))
        return result.eye

    def change_eye(self) -> None:
        self._recorder.stop()
        self._recorder.save()
        self._recorder.eye = "left" if self._recorder.eye == "right" else "right"
        self._recorder.log("changed eye", self._recorder.eye)

    def calibrate(self, phase: int) -> None:
        """Calibrate and validate until the operator accepts the result."""
        while (verdict := self.attempt(phase)) != "accept":
            if verdict == "other eye":
                self.change_eye()

    def attempt(self, phase: int) -> str:
        """One calibration with its validation. Returns ``accept``, ``repeat`` or ``other eye``."""
        rig, recorder, limits = self._rig, self._recorder, self._rig.settings.calibration
        recorder.stop()
        rig.prompts.message(rig.settings.texts.calibration)
        self.calibration += 1
        row = {
            "calibration": self.calibration,
            "phase": phase,
            "t_ms": now_ms(),
            "eye": recorder.eye,
        }
        row |= {"points": limits.points, "result": "interrupted", "problems": "", "accepted": False}
        try:
            outcome = recorder.tracker.calibrate(rig.screens, recorder.eye)
            row["result"], points, problems = outcome.text, pd.DataFrame(), [outcome.text]
            if outcome.ok:
                points, averaged = self.validate(phase, AFTER_CALIBRATION)
                problems = limit_problems(points[points["eye"] == recorder.eye], limits)
                problems += [AVERAGED] * averaged
            row["problems"] = ", ".join(problems)
            verdict = self._judge(points, problems)
            row["accepted"] = verdict == "accept"
            return verdict
        finally:
            recorder.add("calibrations", row)
            recorder.save()

    def measure_drift(self, phase: int) -> None:
        self._rig.prompts.message(self._rig.settings.texts.validation)
        points, _ = self.validate(phase, DRIFT)
        own = points[points["eye"] == self._recorder.eye]
        log.info("Drift in phase %d: %s", phase, Quality.of(own))
        if problems := limit_problems(own, self._rig.settings.calibration):
            log.warning("Not good: %s.", ", ".join(problems))

    def validate(self, phase: int, purpose: str) -> tuple[pd.DataFrame, bool]:
        """Show targets and store what each eye did. Also says whether the eyes are averaged."""
        rig, recorder, settings = self._rig, self._recorder, self._rig.settings.calibration
        target_ms = settings.target_ms
        target_ms = min(target_ms, _UNATTENDED_TARGET_MS) if rig.prompts.unattended else target_ms
        rig.live.progress("Validation")
        recorder.start()
        shown, batches = [], []
        for x_px, y_px in validation_targets(settings.validation_points, self._screen):
            onset_ms = rig.screens.show(target(x_px, y_px, self._screen))
            recorder.tracker.target_shown(x_px, y_px)
            recorder.collect_until(onset_ms + target_ms + _LATENCY_MS)
            recorder.collect()  # or a stall of our own would count as the tracker's data loss
            shown.append((onset_ms, onset_ms + target_ms, x_px, y_px))
            batches.append(recorder.samples_since(onset_ms))
        recorder.stop()
        samples = pd.concat(batches)
        if math.isnan(recorder.header.rate_hz):
            recorder.note(rate_hz=round(arrival_rate_hz(samples), 0))
        targets = pd.DataFrame(
            shown, columns=["onset_ms", "offset_ms", "target_x_px", "target_y_px"]
        )
        points = measure_targets(targets, samples, self._screen, recorder.header.rate_hz)
        self._validation += 1
        facts = {"validation": self._validation, "calibration": self.calibration, "phase": phase}
        recorder.add("validations", *points.assign(**facts, purpose=purpose).to_dict("records"))
        recorder.save()
        return points, eyes_averaged(samples)

    def _judge(self, points: pd.DataFrame, problems: list[str]) -> str:
        """Limits can be overruled, with a key of its own. No gaze at all cannot be accepted."""
        eye, keys = self._recorder.eye, {"r": "repeat", "e": "other eye"}
        own = points[points["eye"] == eye] if len(points) else points
        lines = [f"The {eye} eye: {Quality.of(own)}."] if len(own) else []
        lines.append(
            f"Not good: {', '.join(problems)}." if problems else "Within the study's limits."
        )
        log.info(" ".join(lines))
        offer = "R: repeat      E: use the other eye      Esc: pause"
        if not problems:
            keys, offer = keys | {" ": "accept"}, f"Space: accept      {offer}"
        elif len(own) and own["accuracy_deg"].notna().any():
            keys, offer = keys | {"a": "accept"}, f"A: accept all the same      {offer}"
        elif self._rig.prompts.unattended:
            raise TrackerError(f"The calibration failed: {', '.join(problems)}. Check the tracker.")
        scene = [
            *_plot(points, eye, self._screen),
            Text("\n".join(lines), 0.07, 0.026),
            hint(offer),
        ]
        return self._rig.prompts.choose(scene, keys, "accept", operator=True)


def _plot(points: pd.DataFrame, eye: Eye, screen: Screen) -> Scene:
    """Each target, a line to where each eye looked, and the chosen eye's error."""
    scene: Scene = []
    for row in points.to_dict("records"):
        at = fractions(row["target_x_px"], row["target_y_px"], screen)
        if row["eye"] == eye:
            scene[:0] = target(row["target_x_px"], row["target_y_px"], screen)
            scene.append(Text(degrees(row["accuracy_deg"]), at[1] + 0.045, 0.024, at[0]))
        if not math.isnan(row["gaze_x_px"]):
            gaze, colour = (
                fractions(row["gaze_x_px"], row["gaze_y_px"], screen),
                EYE_COLOURS[row["eye"]],
            )
            scene += [
                Line(at, gaze, colour),
                Dot(*gaze, 0.009 if row["eye"] == eye else 0.005, colour),
            ]
    return [*scene, Text("Blue: left eye      Orange: right eye", 0.915, 0.023)] if scene else []
