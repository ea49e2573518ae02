"""The operator's commands."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

StudyFolder = Annotated[Path, Argument(help="The study's folder.", show_default=False)]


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
    from ..stimuli.images import list_images

    n_found, faces = len(list_images(images)), best_detector()
    made = create_study(study, images, faces=faces, count=count, seed=seed, manifest=manifest)
    print(f"Wrote {made.file}")
    if (n_taken := len(made.settings.images.files or ())) < n_found:
        print(
            f"Took {n_taken} of the {n_found} images, by seed {seed}. --count {n_found} takes all."
        )
    _describe(study)
    if faces != "yunet":
        print(
            "YuNet could not be had, so the study uses the weaker cascade face detector. To change "
            'that, put YuNet\'s file in GAZELAB_MODELS and set faces = "yunet" in the study file.'
        )
    print("The screen is the paper's. Measure yours, and correct [screen] in the study file.")


def check(study: StudyFolder) -> None:
    """Check the study file, every image and their order."""
    from ..stimuli import load_study, plan_session
    from ..stimuli.images import check_images

    check_images([image.path for image in plan_session(load_study(study), "").images])
    _describe(study)
    print("The study file and its images are in order.")


def run(
    study: StudyFolder,
    participant: Annotated[str, Option(help="A new ID, such as p01.")],
    tracker: Annotated[
        str | None, Option(help="mouse or replay. [default: as in the study file]")
    ] = None,
    replay: Annotated[
        Path | None, Option(help="A data set whose fixations the replay tracker plays.")
    ] = None,
    unattended: Annotated[
        bool,
        Option("--unattended", help="Pass every prompt; use a virtual display if there is none."),
    ] = False,
) -> None:
    """Record one participant's session to STUDY/sessions/ID.h5."""
    require_experiment()
    from ..experiment.run import run_session

    run_session(study, participant, tracker=tracker, replay=replay, unattended=unattended)


def require_experiment() -> None:
    from ..stimuli import GazelabError

    if not find_spec("psychopy"):
        raise GazelabError(
            'Recording needs PsychoPy. In gazelab\'s folder, run: pip install ".[experiment]"'
        )


def _describe(folder: Path) -> None:
    from ..stimuli import load_study, plan_session

    study = load_study(folder)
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
