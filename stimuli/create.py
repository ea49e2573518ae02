"""Make a new study from a folder of images."""

import json
import shutil
from pathlib import Path

import pandas as pd
from jinja2 import Environment, StrictUndefined

from .errors import InputError
from .files import is_there, staged
from .images import list_images
from .imageset import check_images, read_groups
from .limits import STUDY_IMAGES
from .order import derive_seed
from .settings import AnalysisSettings, ImageSettings, ScreenSettings, Settings
from .study import STUDY_FILE, Study, load_study
from .tables import to_csv

PAPER_IMAGES = 190
# 30×23° at 70 cm.
PAPER_SCREEN = ScreenSettings(width_cm=37.5, height_cm=28.5, distance_cm=70)
_MANIFEST = "groups.csv"


def create_study(
    folder: Path,
    images: Path,
    *,
    faces: str,
    count: int | None = None,
    seed: int = 1,
    manifest: Path | None = None,
) -> Study:
    """Copy images into ``folder`` and write a commented study file with the paper's protocol.

    Parameters
    ----------
    faces
        The face detector that the study's analysis will use.
    count
        How many images to take, chosen by ``seed``. By default 190, or all if there are fewer.
    manifest
        A table that gives images their background groups.
    """
    _require_new(folder)
    paths = list_images(images)
    count = min(len(paths), PAPER_IMAGES) if count is None else count
    STUDY_IMAGES.check(images, count)
    if not 2 <= count <= len(paths):
        raise InputError(
            f"{images}: cannot take {count} of its {len(paths)} images. "
            "A study needs at least 2, and no more than the folder holds."
        )
    chosen = set(sorted(paths, key=lambda path: derive_seed(seed, path.name))[:count])
    groups = read_groups(manifest, [path.name for path in paths]) if manifest else None
    settings = Settings(seed=seed, screen=PAPER_SCREEN, analysis=AnalysisSettings(faces=faces))
    return write_study(folder, [path for path in paths if path in chosen], settings, groups)


def write_study(
    folder: Path, paths: list[Path], settings: Settings, groups: dict[str, str] | None = None
) -> Study:
    """Write a study that shows ``paths``. It holds copies, so the folder can be moved whole."""
    _require_new(folder)
    names = [path.name for path in paths]
    images = ImageSettings(files=names, manifest=None if groups is None else _MANIFEST)
    text = _render(settings.model_copy(update={"images": images}))
    with staged(folder) as new:
        copy_images(paths, new / images.folder)
        if groups is not None:
            rows = pd.DataFrame({"image": names, "group": [groups.get(n, "") for n in names]})
            (new / _MANIFEST).write_bytes(to_csv(rows).encode())
        (new / STUDY_FILE).write_bytes(text.encode())
    return load_study(folder)


def write_imported_study(folder: Path, screen: ScreenSettings, faces: str) -> None:
    """A study file for recordings made elsewhere, with those sections that an analysis reads."""
    settings = Settings(
        screen=screen, analysis=AnalysisSettings(faces=faces), images=ImageSettings(files=[])
    )
    opening = (
        "# A study of recordings that gazelab import brought in. Run: gazelab analyze STUDY\n\n"
        "# Each session keeps the geometry that it was imported with. To change it, import anew.\n"
        f"[screen]\nwidth_cm = {screen.width_cm}\nheight_cm = {screen.height_cm}\n"
        f"distance_cm = {screen.distance_cm}"
    )
    sections = _render(settings).split("\n\n")
    kept = [text for text in sections if "[analysis]\n" in text or "[exclusion]\n" in text]
    (folder / STUDY_FILE).write_bytes(("\n\n".join([opening, *kept]) + "\n").encode())


def copy_images(paths: list[Path], folder: Path) -> None:
    """Check the images and copy them. A different one of the same name is never replaced."""
    check_images(paths)
    if absent := [path for path in paths if not is_there(path, folder / path.name)]:
        with staged(folder) as new:
            for path in absent:
                shutil.copyfile(path, new / path.name)


def _require_new(folder: Path) -> None:
    if (folder / STUDY_FILE).exists():
        raise InputError(f"{folder / STUDY_FILE} exists already. Edit it, or name a new folder.")


def _render(settings: Settings) -> str:
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    # JSON's strings, numbers and lists are valid TOML.
    environment.filters["toml"] = lambda value: json.dumps(value, ensure_ascii=False)
    template = Path(__file__).with_name("study.toml.jinja").read_text(encoding="utf-8")
    return environment.from_string(template).render(settings.model_dump(mode="json"))
