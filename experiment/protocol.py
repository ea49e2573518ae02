"""The seven steps of a session, after Sharma, Alaya Cheikh and Hardeberg."""

import logging

import pandas as pd

from ..recording import Recording
from ..recording.pages import count
from ..stimuli.settings import Question
from .eye_setup import EyeSetup
from .resume import Item, remaining
from .rig import Rig
from .slideshow import Slideshow

log = logging.getLogger(__name__)

_LIGHTING = Question(name="lighting", text="Operator: how is the room lit?")


def run_protocol(rig: Rig, items: list[Item], plan: pd.DataFrame, past: Recording | None) -> None:
    """Take the participant through whatever ``past`` has not covered."""
    settings, recorder, texts = rig.settings, rig.recorder, rig.settings.texts
    recorder.log("resumed" if past else "started")
    if recorder.tracker.native_name:
        recorder.log("native file", recorder.tracker.native_name)
    if not past:
        recorder.add("plan", *plan.itertuples(index=False))
    past = past or Recording(recorder.header)
    to_show, setup = remaining(items, past), EyeSetup(rig, past)
    slideshow = Slideshow(rig, setup, past, len(items))
    _check_set_up(rig, len(to_show), resuming=bool(past.header.dominant_eye))

    if past.header.dominant_eye:
        eye = [past.header.dominant_eye, *past.logged("changed eye")][-1]
        recorder.eye = "left" if eye == "left" else "right"
    else:
        if not recorder.header.lighting:
            recorder.note(lighting=rig.prompts.ask(_LIGHTING, operator=True))
        rig.prompts.message(texts.welcome)
        _ask(rig, "participant", settings.participant)
        log.info("Step 1 of 7: Porta test")
        recorder.eye = setup.porta_test()

    for phase, step in ((1, 2), (2, 5)):
        practice = [item for item in to_show if item.phase == 0 and phase == 1]
        if not (images := [item for item in to_show if item.phase == phase]):
            continue
        log.info("Step %d of 7: calibration of the %s eye", step, recorder.eye)
        setup.calibrate(phase)
        if practice:
            log.info("Practice: %s", count(len(practice), "image"))
            rig.prompts.message(texts.warm_up)
            slideshow.run(practice)
        log.info("Step %d of 7: phase %d, %s", step + 1, phase, count(len(images), "image"))
        rig.prompts.message(texts.phase)
        slideshow.run(images)
        setup.measure_drift(phase)
        if phase == 1:
            log.info("Step 4 of 7: break")
            rig.prompts.rest(texts.rest, settings.protocol.min_break_s)

    log.info("Step 7 of 7: questionnaire")
    answered = set(past.questionnaire["name"])
    if questions := [q for q in settings.questionnaire if q.name not in answered]:
        rig.prompts.message(texts.questionnaire)
        _ask(rig, "questionnaire", questions)
    recorder.note(complete=True)
    recorder.save()
    rig.prompts.message(texts.goodbye)


def _check_set_up(rig: Rig, n_images: int, *, resuming: bool) -> None:
    header, screen = rig.recorder.header, rig.screens.screen
    log.info("Set-up")
    rig.prompts.message(
        "Operator: is this right? If not, press Esc and end the session.\n\n"
        f"{'Resuming' if resuming else 'Participant'} {header.participant}, "
        f"{count(n_images, 'image')} to show\n"
        f"Tracker: {header.tracker_model}{' (not real gaze)' if header.simulated else ''}\n"
        f"Screen: {screen.width_cm:g} × {screen.height_cm:g} cm, "
        f"{screen.width_px} × {screen.height_px} pixels\n"
        f"Eyes {screen.distance_cm:g} cm from the screen"
        + "\nThe pointer stands in for gaze: move it onto each dot."
        * rig.recorder.tracker.shows_pointer,
        operator=True,
    )


def _ask(rig: Rig, name: str, questions: list[Question]) -> None:
    for question in questions:
        rig.recorder.add(name, (question.name, question.text, rig.prompts.ask(question)))
        rig.recorder.save()
