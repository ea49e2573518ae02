"""The operator's commands."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from ..stimuli import Study

StudyFolder = Annotated[Path, Argument(help="The study's folder.", show_default=False)]
TrackerName = Annotated[
    str | None, Option(help="smi, eyelink, iohub, mouse or replay. [default: the study file's]")
]


def init(
    study: StudyFolder,
    images: Annotated[Path, Option(help="A folder of images. They are copied into the study.")],
    count: Annotated[
        int | None, Option(help="How many to take. [default: 190, or all if there are fewer]")
    ] = None,
    seed: Annotated[
        int, Option(min=0, max=2**62, help="Fixes the choice of images and their order.")
    ] = 1,
    manifest: Annotated[
        Path | None, Option(help="A table that gives each image a background group.")
    ] = None,
) -> None:
    """Make a study with the paper's protocol from a folder of images."""
    from ..analysis.faces import best_detector
    from ..stimuli import create_study
    from ..stimuli.errors import some
    from ..stimuli.images import list_images

    found, faces = list_images(images), best_detector()
    n_found = len(found)
    made = create_study(study, images, faces=faces, count=count, seed=seed, manifest=manifest)
    print(f"Wrote {made.file}")
    if (n_taken := len(made.settings.images.files or ())) < n_found:
        print(
            f"Took {n_taken} of the {n_found} images, by seed {seed}. --count {n_found} takes all."
        )
    if others := sorted(
        {path.name for path in images.iterdir() if path.name[0] != "."}
        - {path.name for path in found}
    ):
        print(f"Passed over, as folders or files of a kind that cannot be shown: {some(others)}")
    _describe(made)
    if faces != "yunet":
        print(
            "YuNet could not be had, so the study uses the weaker cascade face detector. To change "
            'that, put YuNet\'s file in GAZELAB_MODELS and set faces = "yunet" in the study file.'
        )
    print("The screen is the paper's. Measure yours, and correct [screen] in the study file.")


def check(
    study: StudyFolder,
    tracker: TrackerName = None,
    new_rig: Annotated[
        bool, Option("--new-rig", help="Add guided checks with a volunteer at the tracker.")
    ] = False,
) -> None:
    """Check the study file, images, disk, display and tracker, and write a diagnostic file."""
    require_experiment()
    from ..experiment.check import check_study, write_diagnostics
    from ..stimuli import GazelabError, load_study

    loaded, findings = load_study(study), []
    for finding in check_study(loaded, tracker, new_rig=new_rig):
        findings.append(finding)
        print(f"{finding.level:<8}{finding.topic:<13}{finding.text}", flush=True)
    print(f"Wrote {write_diagnostics(loaded, findings)}")
    if failed := [finding.topic for finding in findings if finding.level == "FAILED"]:
        raise GazelabError(f"Mend what failed, and check again: {', '.join(failed)}.")


def run(
    study: StudyFolder,
    participant: Annotated[str, Option(help="A new ID, such as p01.")],
    tracker: TrackerName = None,
    replay: Annotated[
        Path | None, Option(help="A data set whose fixations the replay tracker plays.")
    ] = None,
    unattended: Annotated[
        bool,
        Option("--unattended", help="Pass every prompt; use a virtual display if there is none."),
    ] = False,
    resume: Annotated[bool, Option("--resume", help="Go on with an unfinished session.")] = False,
) -> None:
    """Record one participant's session to STUDY/sessions/ID.h5."""
    require_experiment()
    from ..experiment.prompts import SessionEnded
    from ..experiment.run import run_session

    options = {"tracker": tracker, "replay": replay, "unattended": unattended, "resume": resume}
    try:
        run_session(study, participant, **options)
    except SessionEnded as choice:  # no fault, but no complete session either
        sys.exit(str(choice))


def fetch(study: StudyFolder, participant: Annotated[str, Option(help="Whose session.")]) -> None:
    """Get the tracker's own file of an earlier session, if that failed at the time."""
    require_experiment()
    from ..experiment.native import fetch_native_files

    print("\n".join(fetch_native_files(study, participant)))


def status(study: StudyFolder) -> None:
    """Show who is done and how good their data are, and write the quality reports."""
    from ..calibration.reports import STATUS_PAGE, study_status
    from ..stimuli import load_study

    loaded = load_study(study)
    rows = study_status(loaded)
    print(rows.to_string(index=False) if len(rows) else "No sessions yet.")
    print(f"Wrote {loaded.folder / STATUS_PAGE}")


def require_experiment() -> None:
    from ..experiment.display import require_graphics
    from ..stimuli.extras import require_extra

    require_extra("experiment", "psychopy", "Recording")
    require_graphics()


def _describe(study: "Study") -> None:
    from ..stimuli import plan_session

    plan, screen = plan_session(study, ""), study.settings.screen
    first, second = (sum(image.role == "main" for image in phase) for phase in plan.phases)
    extra = len(plan.images) - first - second
    print(
        f"Images: {first} + {second}{f' and {extra} for practice or as fillers' if extra else ''}, "
        f"{study.settings.protocol.duration_ms / 1000:g} s each\n"
        f"Screen: {screen.width_cm:g} x {screen.height_cm:g} cm at {screen.distance_cm:g} cm "
        f"({screen.size_deg[0]:.1f} x {screen.size_deg[1]:.1f} degrees)\n"
        f"Faces:  {study.settings.analysis.faces}"
    )
