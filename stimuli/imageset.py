"""The images that a study shows, with their roles and background groups."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from .errors import InputError, some
from .images import list_images, load_image
from .limits import STUDY_IMAGES
from .parallel import for_each_image
from .study import Study
from .tables import read_table

Role = Literal["main", "filler", "practice"]


@dataclass(frozen=True)
class Stimulus:
    """One image of a study. Only ``main`` images are analysed."""

    name: str
    path: Path
    role: Role = "main"
    group: str = ""


def read_groups(manifest: Path, names: list[str]) -> dict[str, str]:
    """Each image's background group, from a table with columns ``image`` and ``group``."""
    table = read_table(manifest, ["image", "group"])
    if table.cells.empty:
        raise InputError(f"{manifest}: no rows under the headings. Add a row for each image.")
    images = table.image_names(names)
    # Spare rows do no harm once every image has its own. Until then they look like typos.
    if not set(names) <= set(images):
        table.reject(images.isna(), "image", "is not among the images. Correct or remove the row.")
    rows = table.cells.assign(name=images, group=table.cells["group"].str.casefold())
    clash = rows.duplicated("name") & ~rows.duplicated(["name", "group"]) & images.notna()
    table.reject(clash, "image", "is in two groups. Keep one row.")
    rows = rows[images.notna()]
    return dict(zip(rows["name"], rows["group"], strict=True))


def study_images(study: Study) -> list[Stimulus]:
    """Every image of the study, in the order in which the study file lists them."""
    settings = study.settings.images
    extras = _extras(study, settings.practice, "practice") + _extras(
        study, settings.fillers, "filler"
    )
    names = settings.files
    if names is None:
        names = [path.name for path in list_images(study.image_folder)]
    if repeated := [name for name, n in Counter(names).items() if n > 1]:
        raise InputError(f"{study.file}: images.files lists {some(repeated)} twice. Keep one.")
    taken = {extra.path.resolve() for extra in extras}
    main = [Stimulus(name, study.image_folder / name) for name in names]
    main = [image for image in main if not taken or image.path.resolve() not in taken]
    STUDY_IMAGES.check(study.file, len(main))
    if len(main) < 2:
        raise InputError(f"{study.file}: the study has {len(main)} images. Give it at least 2.")
    if settings.manifest is not None:
        groups = read_groups(study.folder / settings.manifest, names)
        main = [replace(image, group=groups.get(image.name, "")) for image in main]
    return main + extras


def check_images(paths: list[Path]) -> None:
    """Decode every image in full, and report all that fail at once."""

    def problem(path: Path) -> str:
        try:
            load_image(path)
        except InputError as error:
            return str(error)
        return ""

    found = for_each_image(problem, [(path.absolute(),) for path in paths], "Checking images")
    if problems := [text for text in found if text]:
        heading = f"{len(problems)} of {len(paths)} images cannot be used:"
        raise InputError("\n  ".join([heading, *problems]))


def _extras(study: Study, entries: list[str], role: Role) -> list[Stimulus]:
    paths = [study.folder / entry for entry in entries]
    if missing := [str(path) for path in paths if not path.exists()]:
        raise InputError(
            f"{study.file}: the {role} entry {some(missing)} does not exist. Correct it."
        )
    files = [file for path in paths for file in (list_images(path) if path.is_dir() else [path])]
    return [Stimulus(file.name, file, role) for file in files]
