"""Start the display, ioHub, the tracker and the windows, and always end them."""

import gc
import logging
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version

import numpy as np

from ..recording import Header
from ..recording.journal import Journal
from ..stimuli import Study
from ..stimuli.settings import Settings
from .children import child
from .display import measure_screen, operator_monitor
from .hub import start_hub
from .live import LiveView
from .operator_window import OperatorWindow
from .prompts import Prompts
from .recorder import Recorder
from .resume import resumed_header
from .screens import Screens
from .trackers import Tracker

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rig:
    """Everything that is running."""

    settings: Settings
    screens: Screens
    prompts: Prompts
    recorder: Recorder
    live: LiveView
    frame_ms: float


@contextmanager
def open_rig(
    study: Study, tracker: Tracker, journal: Journal | None, *, unattended: bool
) -> Iterator[Rig]:
    """There must be a display already."""
    settings = study.settings
    screen, grey = measure_screen(settings.screen), settings.screen.background_grey
    with ExitStack() as stack:
        hub = stack.enter_context(start_hub(tracker.devices, settings.screen, tracker.extension))
        operator = None
        if monitor := operator_monitor(settings.screen, screen):
            streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            process = stack.enter_context(child("operator_window", *monitor, grey, **streams))
            operator = OperatorWindow(process)

        from .stage import Stage  # slow, and the other processes start meanwhile

        hub.connect()
        tracker.connect(hub, screen)
        if operator:
            operator.wait_until_open()
            if not operator.is_open:
                log.warning("The operator's window did not open, so one screen is used for all.")
        size_px = (screen.width_px, screen.height_px)
        stage = Stage(size_px, settings.screen.number, grey, pointer=tracker.shows_pointer)
        stack.callback(stage.close)
        frame_ms = float(np.median(stage.frame_intervals_ms(20)))
        header = Header(
            participant=tracker.request.participant,
            started_at=datetime.now().astimezone().isoformat(timespec="seconds"),
            screen=screen,
            tracker=tracker.name,
            simulated=tracker.simulated,
            rate_hz=tracker.rate_hz,
            tracker_model=tracker.model,
            gaze_source=tracker.gaze_source,
            pupil_unit=tracker.pupil_unit,
            unattended=unattended,
            refresh_hz=1000 / frame_ms,
            lighting=settings.screen.lighting,
            seed=settings.seed,
            psychopy_version=version("psychopy-lib"),
            study_toml=study.text,
            settings_json=settings.model_dump_json(),
        )
        if journal and journal.past:
            header = resumed_header(journal.past.header, header)
        recorder = stack.enter_context(closing(Recorder(tracker, journal, header)))
        screens = Screens(screen, stage, operator, settings.texts.wait)
        live = stack.enter_context(closing(LiveView(recorder, screens)))
        recorder.watch = live.update
        # A full collection of all that PsychoPy has loaded would take several frames.
        gc.freeze()
        stack.callback(gc.unfreeze)
        prompts = Prompts(screens, recorder.collect, unattended=unattended)
        yield Rig(settings, screens, prompts, recorder, live, frame_ms)
