"""The seven steps of a session, after Sharma, Alaya Cheikh and Hardeberg."""

import logging
from dataclasses import dataclass

import pandas as pd

from ..calibration import dominant_eye, measure_targets, target_positions
from ..calibration.porta import Answer
from ..recording.session import EYES, Eye, table
from ..stimuli import Plan
from ..stimuli.imageset import Stimulus
from ..stimuli.order import derive_seed
from ..stimuli.settings import Question, Settings
from .hub import TrackerError, now_ms
from .prompts import Prompts
from .recorder import Recorder
from .slideshow import Slideshow
from .stage import Stage

log = logging.getLogger(__name__)

_UNATTENDED_TARGET_MS = 400
_LIGHTING = Question(name="lighting", text="Operator: how is the room lit?")


@dataclass
class Protocol:
    """One session under way."""

    settings: Settings
    plan: Plan
    stage: Stage
    recorder: Recorder

    def __post_init__(self) -> None:
        self._screen = self.recorder.header.screen
        self._unattended = self.recorder.header.unattended
        self._prompts = Prompts(self.stage, unattended=self._unattended)
        self._slideshow = Slideshow(self.settings, self.stage, self.recorder)
        self._calibration = -1

    def run(self) -> None:
        texts = self.settings.texts
        self._check_set_up()
        self._prompts.message(texts.welcome)
        self._ask("participant", self.settings.participant)
        log.info("Step 1 of 7: Porta test")
        eye = self._porta_test()
        log.info("Step 2 of 7: calibration of the %s eye", eye)
        self._calibrate(eye, phase=1)
        if self.plan.practice:
            log.info("Practice: %d images", len(self.plan.practice))
            self._view(texts.warm_up, self.plan.practice, eye, phase=0)
        log.info("Step 3 of 7: phase 1, %d images", len(self.plan.phases[0]))
        self._view(texts.phase, self.plan.phases[0], eye, phase=1)
        log.info("Step 4 of 7: break")
        self._prompts.rest(texts.rest, self.settings.protocol.min_break_s)
        log.info("Step 5 of 7: calibration of the %s eye", eye)
        self._calibrate(eye, phase=2)
        log.info("Step 6 of 7: phase 2, %d images", len(self.plan.phases[1]))
        self._view(texts.phase, self.plan.phases[1], eye, phase=2)
        log.info("Step 7 of 7: questionnaire")
        if self.settings.questionnaire:
            self._prompts.message(texts.questionnaire)
        self._ask("questionnaire", self.settings.questionnaire)
        self.recorder.note(complete=True)
        self.recorder.save()
        self._prompts.message(texts.goodbye)

    def _check_set_up(self) -> None:
        header, screen = self.recorder.header, self._screen
        log.info("Set-up")
        self._prompts.message(
            f"Operator: is this right?\n\n"
            f"Participant {header.participant}, {len(self.plan.images)} images\n"
            f"Tracker: {header.tracker}{' (not real gaze)' if header.simulated else ''}\n"
            f"Screen: {screen.width_cm:g} × {screen.height_cm:g} cm, "
            f"{screen.width_px} × {screen.height_px} pixels\n"
            f"Eyes {screen.distance_cm:g} cm from the screen"
        )
        if not header.lighting:
            self.recorder.note(lighting=self._prompts.ask(_LIGHTING))

    def _ask(self, name: str, questions: list[Question]) -> None:
        for question in questions:
            row = (question.name, question.text, self._prompts.ask(question))
            self.recorder.save(**{name: table(name, [row])})

    def _porta_test(self) -> Eye:
        header, answers = self.recorder.header, list[Answer]()
        stand_in: Answer = EYES[derive_seed(header.seed, header.participant, "eye") % 2]
        keys: dict[str, Answer] = {"l": "left", "r": "right", "u": "unclear"}

        def draw() -> None:
            # The hand in use pulls the result towards its own side, so the hands take turns.
            hand = ("right", "left")[len(answers) % 2]
            self.stage.draw_text(self.settings.texts.porta, 0.3, 0.032)
            self.stage.draw_target(self._screen.width_px / 2, self._screen.height_px / 2)
            self.stage.draw_text(f"Round {len(answers) + 1}: use your {hand} arm.", -0.25)

        while not (result := dominant_eye(answers, self.settings.calibration.porta_repeats)):
            hint = "L: left eye      R: right eye      U: unclear"
            answers.append(self._prompts.choose(draw, hint, keys, stand_in))
        self.recorder.note(dominant_eye=result.eye, dominance=result.basis)
        self.recorder.save(porta=table("porta", enumerate(answers)))
        return result.eye

    def _calibrate(self, eye: Eye, phase: int) -> None:
        accepted = False
        while not accepted:
            self._prompts.message(self.settings.texts.calibration)
            self._calibration += 1
            self.recorder.tracker.calibrate(self.recorder.hub, eye, self._screen)
            targets = self._show_targets()
            points = measure_targets(targets, self.recorder.unsaved_samples(), eye, self._screen)
            try:
                accepted = self._judge(points, eye)
            finally:
                facts = {"calibration": self._calibration, "phase": phase, "eye": eye}
                self.recorder.save(calibrations=points.assign(**facts, accepted=accepted))

    def _show_targets(self) -> pd.DataFrame:
        settings, rows = self.settings.calibration, []
        target_ms = _UNATTENDED_TARGET_MS if self._unattended else settings.target_ms
        with self.recorder.recording():
            for x_px, y_px in target_positions(settings.points, self._screen):
                self.stage.draw_target(x_px, y_px)
                onset_ms = self.stage.flip()
                self.recorder.tracker.target_shown(self.recorder.hub, x_px, y_px)
                self.recorder.collect_until(onset_ms + target_ms)
                rows.append((onset_ms, now_ms(), x_px, y_px))
        return pd.DataFrame(rows, columns=["onset_ms", "offset_ms", "target_x_px", "target_y_px"])

    def _judge(self, points: pd.DataFrame, eye: Eye) -> bool:
        """Show the operator how far gaze fell from the targets. No gaze cannot be accepted."""
        seen = points.dropna()
        text = f"The {eye} eye was seen at {len(seen)} of {len(points)} targets."
        if len(seen):
            errors = seen["error_deg"]
            text += f"\nMean error {errors.mean():.2f}°, worst {errors.max():.2f}°"
        elif self._unattended:
            raise TrackerError(f"{text} Check the tracker.")
        log.info(text.replace("\n", " "))

        def draw() -> None:
            for x_px, y_px in points[["target_x_px", "target_y_px"]].to_numpy():
                self.stage.draw_target(x_px, y_px)
            for x_px, y_px in seen[["gaze_x_px", "gaze_y_px"]].to_numpy():
                self.stage.draw_dot(x_px, y_px, 0.007, "orange")
            self.stage.draw_text(f"{text}\nOrange: measured gaze", 0.1, 0.03)

        if not len(seen):
            return self._prompts.choose(draw, "R: repeat", {"r": False}, False)
        hint = "Space: accept      R: repeat"
        return self._prompts.choose(draw, hint, {" ": True, "r": False}, True)

    def _view(self, instruction: str, images: list[Stimulus], eye: Eye, phase: int) -> None:
        self._prompts.message(instruction)
        facts = {"phase": phase, "eye": eye, "calibration": self._calibration}
        self._slideshow.run(images, facts, self._prompts.pause)
