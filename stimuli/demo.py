"""A small study of the photographs that scikit-image ships."""

from importlib.resources import files
from pathlib import Path

from .create import PAPER_SCREEN, write_study
from .settings import AnalysisSettings, CalibrationSettings, Settings, Texts
from .study import Study

# Files inside the package itself: its other sample images need a download.
_PHOTOGRAPHS = [
    "astronaut.png",
    "camera.png",
    "chelsea.png",
    "coffee.png",
    "motorcycle_left.png",
    "rocket.jpg",
]


def create_demo_study(folder: Path, resolution_px: tuple[int, int]) -> Study:
    """Write the demo's study. Its screen is as wide as the paper's, in the display's shape."""
    height_cm = round(PAPER_SCREEN.width_cm * resolution_px[1] / resolution_px[0], 1)
    settings = Settings(
        screen=PAPER_SCREEN.model_copy(update={"height_cm": height_cm, "lighting": "demo"}),
        calibration=CalibrationSettings(points=5, validation_points=4, target_ms=1300),
        analysis=AnalysisSettings(faces="cascade"),
        texts=Texts(
            welcome="Welcome to the demo. The mouse pointer stands in for your gaze.",
            calibration="Put the pointer on each dot, and keep it there until the dot moves.",
            validation="A few more dots. Put the pointer on each.",
            phase="Point at whatever you look at, and rest the pointer there for a moment.",
        ),
    )
    data = Path(str(files("skimage"))) / "data"
    return write_study(folder, [data / name for name in _PHOTOGRAPHS], settings)
