"""From a study or a data set to its predictability."""

from functools import partial
from importlib.metadata import version
from pathlib import Path

import joblib

from ...recording import load_source
from .. import selector
from ..bootstrap import MIN_IMAGES
from ..cache import open_cache
from ..cluster import cluster
from ..faces import NO_BOXES, face_finders
from ..jobs import ImageJob, Weight
from ..pipeline import analyze
from .fixated import CONTROLS
from .measure import measure_images
from .sample import MIN_SORTED
from .tables import Predictability


def predictability(
    source: Path | str,
    *,
    px_per_degree: float | None = None,
    faces: Path | str | None = None,
    fixations: str | None = None,
    sigma_deg: float | None = None,
    score_weight: Weight = "count",
    include_early: bool = False,
    include_simulated: bool = False,
    cache: bool = True,
    scheduler: str | None = None,
) -> Predictability:
    """Find which images are easy to predict, by which method, and whether that can be foreseen.

    The arguments are those of `analyze`. Only the selector uses ``faces``.
    """
    loaded = load_source(
        source,
        px_per_degree=px_per_degree,
        include_simulated=include_simulated,
        fixations=fixations,
    )
    finders, about_faces = {}, "not used"
    # Before the long work, since the detector may be missing.
    if select := loaded.fixations["image"].nunique() >= selector.MIN_IMAGES:
        folder = Path() if faces else loaded.folder
        finders, about_faces = face_finders(faces or loaded.settings.faces, loaded.images, folder)
    results = analyze(
        loaded,
        models="nascimento",
        px_per_degree=px_per_degree,
        fixations=fixations,
        sigma_deg=sigma_deg,
        score_weight=score_weight,
        include_early=include_early,
        include_simulated=include_simulated,
        pictures=False,
        cache=cache,
        scheduler=scheduler,
    )
    hashes, rows = results.provenance["images_sha256"], results.fixations.groupby("image")
    jobs = {
        image.name: ImageJob(
            name=image.name,
            path=loaded.images[image.name].absolute(),
            shape=image.shape,
            fixations=rows.get_group(image.name),
            faces=finders.get(image.name, NO_BOXES),
            map_files={},
            options=results.options,
        )
        for image in results.images
    }
    with cluster(scheduler):
        each = measure_images([*jobs.values()], hashes, select, cache)
    measured = dict(zip(jobs, each, strict=True))
    compare = partial(
        selector.compare_selectors,
        {name: found.example for name, found in measured.items() if found.example},
        results.scores,
        faces=about_faces,
        source=results.provenance["source"],
        viewer_scores=results.viewer_scores,
        settings=results.provenance["settings"],
    )
    libraries = [version(name) for name in ("gazelab", "scikit-learn")]
    key = str(joblib.hash((measured, results.scores, results.ceiling, compare.keywords, libraries)))
    with open_cache(cache) as store:
        selection = store.get((key, "selection"), compare)

    notes = results.notes + _unavailable(len(jobs))
    if not selection:
        notes.append(
            f"The selector is unavailable: it needs {selector.MIN_IMAGES} different images."
        )
    provenance = results.provenance | {
        "versions": results.provenance["versions"] | {"scikit-image": version("scikit-image")},
        "faces": about_faces,
        "notes": notes,
        "fixated_regions": {"threshold": "Otsu", "controls": CONTROLS},
        "selector": selection and selection.settings,
    }
    return Predictability(results, jobs, measured, selection, notes, provenance, store, key)


def _unavailable(n_images: int) -> list[str]:
    needs = {
        "Intervals and correlations": MIN_IMAGES,
        "Smoothing and the comparisons of easy with hard images": MIN_SORTED,
    }
    return [
        f"{what} are unavailable: they need {n} images."
        for what, n in needs.items()
        if n_images < n
    ]
