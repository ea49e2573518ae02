"""Run one session: check everything, start the parts, and always end them."""

import logging
from contextlib import ExitStack, closing
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from ..recording import Header
from ..recording.journal import Journal, session_path
from ..stimuli import InputError, load_study, plan_session
from ..stimuli.images import check_images
from .display import has_display, measure_screen, shape_problem, some_display
from .hub import start_hub
from .recorder import Recorder
from .trackers import Request, make_tracker

log = logging.getLogger(__name__)


def run_session(
    study_folder: Path | str,
    participant: str,
    *,
    tracker: str | None = None,
    replay: Path | str | None = None,
    unattended: bool = False,
) -> Path:
    """Take one participant through the protocol, and return the session's file.

    However the session ends, the trials so far are kept.

    Parameters
    ----------
    tracker
        A name in place of the study file's.
    replay
        A data set whose fixations the replay tracker plays.
    unattended
        Pass every prompt without a person, on a virtual display if Linux has none.
    """
    study = load_study(study_folder)
    settings, path = study.settings, session_path(study.session_folder, participant)
    plan = plan_session(study, participant)
    name = (tracker or ("replay" if replay else settings.protocol.tracker)).lower()
    device = make_tracker(name, Request(study, participant, plan, Path(replay) if replay else None))
    if not (unattended or has_display()):
        raise InputError("There is no display. Run this on a desktop, or add --unattended.")

    with ExitStack() as stack:
        journal = stack.enter_context(closing(Journal(path)))
        check_images([image.path for image in plan.images])
        stack.enter_context(some_display(settings.screen))
        screen = measure_screen(settings.screen)
        if problem := shape_problem(screen):
            if not unattended:  # a person's gaze would be stored with wrong degrees
                raise InputError(problem)
            log.warning(problem)
        hub = stack.enter_context(start_hub(device.devices, settings.screen))

        # PsychoPy's windows cannot be imported before there is a display.
        from .protocol import Protocol
        from .stage import Stage

        hub.connect()
        stage = stack.enter_context(Stage(screen, settings.screen, pointer=device.shows_pointer))
        header = Header(
            participant=participant,
            started_at=datetime.now().astimezone().isoformat(timespec="seconds"),
            screen=screen,
            tracker=name,
            simulated=device.simulated,
            rate_hz=device.rate_hz,
            gaze_source=device.gaze_source,
            pupil_unit=device.pupil_unit,
            unattended=unattended,
            refresh_hz=1000 / stage.frame_ms,
            lighting=settings.screen.lighting,
            seed=settings.seed,
            psychopy_version=version("psychopy-lib"),
            study_toml=study.text,
            settings_json=settings.model_dump_json(),
        )
        recorder = stack.enter_context(closing(Recorder(hub, device, journal, header)))
        Protocol(settings, plan, stage, recorder).run()
    return path
