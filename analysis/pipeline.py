"""From a study or a data set to scores."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from ..recording import Source, load_source
from ..stimuli import InputError
from ..stimuli.errors import some
from ..stimuli.images import image_shape
from ..stimuli.parallel import for_each_image
from . import baselines, bootstrap, ceiling
from .areas.boxes import read_markings, read_true_faces
from .areas.looks import MARGIN_DEG
from .box_tables import describe_file
from .cache import open_cache
from .cluster import cluster
from .faces import NO_BOXES, face_finders
from .gaze import UNIFORM_SHARE, require_share
from .jobs import ImageJob, Options, Weight, baselines_of
from .map_files import find_maps
from .methods import Method, parse_methods
from .per_image import analyze_image
from .pictures import photo_px
from .results import Results
from .selection import image_notes, learned_notes, select, study_groups
from .timing import with_times

DEFAULT_MODELS = ("itti", "itti+face")
_LIBRARIES = ("gazelab", "numpy", "scipy", "opencv-python-headless", "pillow")


def analyze(
    source: Path | str | Source,
    *,
    models: Sequence[str] | str = DEFAULT_MODELS,
    px_per_degree: float | None = None,
    faces: Path | str | None = None,
    face_corrections: Path | str | None = None,
    true_faces: Path | str | None = None,
    areas: Path | str | None = None,
    margin_deg: float = MARGIN_DEG,
    fixations: str | None = None,
    sigma_deg: float | None = None,
    score_weight: Weight = "count",
    picture_weight: Weight = "duration",
    fixated_share: float | None = None,
    include_early: bool = False,
    include_simulated: bool = False,
    pictures: bool = True,
    cache: bool = True,
    scheduler: str | None = None,
) -> Results:
    """Compare saliency models with the fixations of a study or a data set.

    Parameters
    ----------
    source
        A folder, or what ``load_source`` made of one with the same arguments.
    models
        Names, as a list or joined by commas. ``NAME=DIR`` scores a folder of maps, and a
        path or ``NAME=FILE`` a model from ``train``.
        ``centre`` is always added, and so is each ``+face`` method without its faces.
    px_per_degree
        Image pixels per degree, for a data set.
    faces
        ``yunet``, ``cascade``, or a table of boxes. By default the study's choice, or YuNet.
    face_corrections
        A table of boxes that replace those faces, on the images that it names.
    true_faces
        A table of boxes to judge the detector by.
    areas
        A table of boxes with a ``label``. They are measured as faces are, and serve in
        models such as ``gbvs+text`` and ``gbvs+areas``.
    margin_deg
        How far outside a face or an area a fixation still counts as on it.
    fixations
        For a study: ``stored``, ``tracker``, or a detector such as ``ivt:threshold_deg_s=40``.
        By default the study's choice, or the stored ones.
    sigma_deg
        The Gaussian of gaze maps. By default the study's choice, or 1.
    fixated_share
        Adds ``auc_thresholded``, for which this share of each image counts as fixated.
    include_early
        Keep fixations that began before their image appeared.
    include_simulated
        Pool simulated with real sessions.
    pictures
        Draw what a report needs.
    cache
        Keep maps and scores on disk, and use those of earlier runs.
    scheduler
        The address of a Dask scheduler whose workers do the images, in place of this machine's
        cores. They need the same gazelab, and the images and the cache under the same paths.
    """
    if not areas:
        _methods(models, [])  # a mistyped name fails before the source is read
    if not 0 <= margin_deg <= 5:
        raise InputError(f"A margin of {margin_deg}° is out of range. Give 0 to 5.")
    if fixated_share is not None:
        require_share(fixated_share)
    if sigma_deg is not None and not 0 < sigma_deg <= 10:
        raise InputError(f"A sigma of {sigma_deg}° is out of range. Give more than 0, up to 10.")
    if {score_weight, picture_weight} - {"count", "duration"}:
        raise InputError("score_weight and picture_weight must be 'count' or 'duration'.")
    if not isinstance(loaded := source, Source):
        loaded = load_source(
            loaded,
            px_per_degree=px_per_degree,
            include_simulated=include_simulated,
            fixations=fixations,
        )
    timed, timing, about_times = with_times(loaded.fixations)
    table, notes = select(replace(loaded, fixations=timed), include_early)
    notes += about_times
    marked = read_markings(loaded.images, areas, face_corrections)
    truth = read_true_faces(true_faces, loaded.images) if true_faces else None
    methods = _methods(models, marked.labels)
    if not (table["duration_ms"] > 0).all():
        if score_weight == "duration":
            raise InputError(
                f"{loaded.folder}: some fixations lack a duration. Use --score-weight count."
            )
        if picture_weight == "duration":
            notes.append("Some fixations lack a duration, so the heat maps count fixations.")
        picture_weight = "count"
    sigma_deg = sigma_deg or loaded.settings.sigma_deg
    side_px = photo_px(table["image"].nunique())
    options = Options(
        methods, sigma_deg, score_weight, picture_weight, fixated_share, pictures, side_px
    )
    finders, about_faces = {}, "not used"
    if faces or face_corrections or true_faces or any(method.face_weight for method in methods):
        folder = Path() if faces else loaded.folder
        finders, about_faces = face_finders(faces or loaded.settings.faces, loaded.images, folder)

    by_image = {str(name): rows for name, rows in table.groupby("image")}
    paths = {name: loaded.images[name] for name in by_image}
    shapes = {name: image_shape(path) for name, path in paths.items()}
    folders = {m.model: find_maps(m.folder, paths) for m in methods if m.folder and not m.additions}
    jobs = [
        ImageJob(
            name,
            paths[name].absolute(),
            shapes[name],
            rows,
            finders.get(name, NO_BOXES),
            {model: files[name].absolute() for model, files in folders.items()},
            options,
            marked.by_image[name],
        )
        for name, rows in by_image.items()
    ]
    others = baselines_of(jobs)
    with cluster(scheduler), open_cache(cache) as store:
        work = partial(analyze_image, store=store, baselines=others)
        images = for_each_image(work, [(job,) for job in jobs], "Analysing")
    if other := [str(paths[i.name]) for i in images if i.sha256 != loaded.image_sha256[i.name]]:
        raise InputError(
            f"{some(other)}: changed during the run, or a worker has another file under that "
            "path. Run again, on a disk that any workers share."
        )
    if corrected := [job.name for job in jobs if job.marks.faces is not None]:
        notes.append(f"The corrections replace the faces of {some(corrected)}.")
    groups, about_groups = study_groups(loaded)
    learned = {method.model: method.file.describe() for method in methods if method.file}
    notes += about_groups + image_notes(images) + learned_notes(images, learned)

    provenance = {
        "versions": {library: version(library) for library in _LIBRARIES},
        "source": loaded.folder.resolve().name,
        "participants": sorted(table["participant"].unique()),
        "simulated_participants": loaded.simulated,
        "settings": {
            "models": [method.name for method in methods],
            "px_per_degree": float(px_per_degree or 0) or "from each trial's geometry",
            "sigma_deg": sigma_deg,
            "margin_deg": margin_deg,
            "score_weight": score_weight,
            "picture_weight": picture_weight,
            "fixated_share": fixated_share,
            "include_early": include_early,
            "include_simulated": include_simulated,
        },
        **({"learned_models": learned} if learned else {}),
        "faces": about_faces,
        **marked.about,
        **({"true_faces": describe_file(true_faces)} if true_faces else {}),
        "timing": timing,
        "bootstrap": {"seed": bootstrap.SEED, "resamples": bootstrap.RESAMPLES},
        "baselines": {
            "bandwidth": others and others.bandwidth,
            "uniform_share": UNIFORM_SHARE,
            "max_other_fixations": baselines.MAX_OTHER_FIXATIONS,
            "seed": baselines.SEED,
        },
        "ceiling": {"seed": ceiling.SEED, "splits": ceiling.SPLITS},
        "notes": notes,
        "fixation_detectors": loaded.detectors,
        "recording_methods": loaded.methods,
        "fixation_files_sha256": loaded.files,
        "images_sha256": {image.name: image.sha256 for image in images},
        "maps_sha256": {model: {i.name: i.maps_sha256[model] for i in images} for model in folders},
    }
    return Results(images, table, options, notes, loaded.exclusions, provenance, truth, groups)


def _methods(names: Sequence[str] | str, labels: list[str]) -> tuple[Method, ...]:
    asked = parse_methods(names, labels)
    needed = [m for method in asked for m in (method.without_faces, method.baseline, method)]
    return tuple(dict.fromkeys([*needed, Method("centre")]))
