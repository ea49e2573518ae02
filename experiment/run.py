"""Run one session: check everything, record, and put the files in order however it ends."""

import logging
import shutil
from contextlib import ExitStack
from pathlib import Path

from ..calibration.reports import concerns, write_session_report
from ..recording.journal import RESERVE_BYTES, Journal, session_path
from ..recording.pages import count
from ..recording.quality import SessionQuality
from ..stimuli import GazelabError, InputError, Plan, Study, load_study, plan_session
from ..stimuli.imageset import check_images
from ..stimuli.interrupts import uninterrupted
from .clock import set_clock
from .display import has_display, measure_screen, scaling_problem, shape_problem, some_display
from .native import save_native_files
from .protocol import run_protocol
from .resume import plan_items, plan_table, require_unchanged, resumed_clock_ms
from .rig import open_rig
from .trackers import Request, make_tracker

log = logging.getLogger(__name__)


def run_session(
    study_folder: Path | str,
    participant: str,
    *,
    tracker: str | None = None,
    replay: Path | str | None = None,
    unattended: bool = False,
    resume: bool = False,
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
    resume
        Go on with an unfinished session, in its own order.
    """
    study = load_study(study_folder)
    path = session_path(study.session_folder, participant)
    plan = plan_session(study, participant)
    with ExitStack() as stack:
        journal = Journal(path, resume=resume)
        stack.callback(_report, journal)
        stack.callback(uninterrupted()(journal.close))  # whoever presses Ctrl-C presses it again
        if (past := journal.past) and past.header.complete:
            return path  # only its file was missing
        name = tracker or (past.header.tracker if past else "replay" if replay else None)
        request = Request(
            study,
            participant,
            plan,
            Path(replay) if replay else None,
            unattended=unattended,
        )
        device = make_tracker(name, request)
        check_images([image.path for image in plan.images])
        items = plan_items(plan)
        listed = plan_table(items)
        if past:
            require_unchanged(past, study, listed, device.name)
        if problem := disk_problem(study, plan):
            raise InputError(problem)
        if not (unattended or has_display()):
            raise InputError("There is no display. Run this on a desktop, or add --unattended.")
        stack.enter_context(some_display(study.settings.screen))
        _check_screen(study, unattended)
        set_clock(resumed_clock_ms(past) if past else 0)
        rig = stack.enter_context(open_rig(study, device, journal, unattended=unattended))
        try:
            run_protocol(rig, items, listed, past)
        except (GazelabError, KeyboardInterrupt) as error:
            rig.recorder.log("ended", str(error) or "interrupted")
            raise
        finally:
            if past or rig.recorder.has_images:
                names = [*(past.logged("native file") if past else []), device.native_name]
                stack.callback(save_native_files, device, list(filter(None, names)), path)
                stack.callback(rig.recorder.flush)
    return path


def disk_problem(study: Study, plan: Plan) -> str:
    """Say so if the disk lacks room for a journal and a file at 2000 Hz."""
    seconds = len(plan.images) * study.settings.protocol.duration_ms / 1000
    needed = 2 * RESERVE_BYTES + 2 * seconds * 2000 * 40 + len(plan.images) * 100_000
    folder = study.session_folder if study.session_folder.exists() else study.folder
    if (free := shutil.disk_usage(folder).free) >= needed:
        return ""
    sizes = f"may need {needed / 1e6:.0f} MB, and {free / 1e6:.0f} MB are free"
    return f"{folder}: a session {sizes}. Make room."


def _check_screen(study: Study, unattended: bool) -> None:
    screen = measure_screen(study.settings.screen)
    if unattended:
        if problem := shape_problem(screen):
            log.warning(problem)
    # A person's gaze would be stored in wrong pixels or degrees.
    elif problem := scaling_problem(study.settings.screen.number) or shape_problem(screen):
        raise InputError(problem)


def _report(journal: Journal) -> None:
    if recording := journal.recording:
        quality = SessionQuality.of(recording)
        counts = f"{quality.n_trials} of {count(quality.n_planned, 'image')}"
        counts += ", " + count(len(recording.fixations), "fixation")
        ending = "" if recording.header.complete else ". It is unfinished: --resume goes on"
        log.info("Saved %s: %s%s", journal.path, counts, ending)
        for concern in concerns(recording):
            log.warning(concern)
        log.info("Quality report: %s", write_session_report(journal.path, recording))
