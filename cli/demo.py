"""The other commands in a row, on photographs that are already installed."""

from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Option

from .analysis import analyze
from .study import require_experiment

_SIMULATED_VIEWERS = 2


def demo(
    out: Annotated[
        Path | None, Option(help="A new folder for it. [default: gazelab-demo, numbered if taken]")
    ] = None,
    unattended: Annotated[
        bool, Option("--unattended", help="Use simulated viewers even where there is a screen.")
    ] = False,
) -> None:
    """Record, analyse and report, with no hardware and no download."""
    require_experiment()
    from ..experiment.display import has_display, resolution_px, some_display
    from ..experiment.run import run_session
    from ..stimuli.create import PAPER_SCREEN
    from ..stimuli.demo import create_demo_study

    out, unattended = out or _free_folder(), unattended or not has_display()
    with some_display(PAPER_SCREEN):
        study = create_demo_study(out / "study", resolution_px(0))
        if unattended:
            for number in range(1, _SIMULATED_VIEWERS + 1):
                print(f"Simulated viewer {number} of {_SIMULATED_VIEWERS}", flush=True)
                run_session(study.folder, f"viewer{number}", tracker="replay", unattended=True)
        else:
            run_session(study.folder, "you", tracker="mouse")
    analyze(study.folder, out)


def _free_folder() -> Path:
    names = (f"gazelab-demo-{n}" if n > 1 else "gazelab-demo" for n in count(1))
    return next(path for path in map(Path, names) if not path.exists())
