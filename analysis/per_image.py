"""Everything that the analysis does with one image."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
import pandas as pd

from ..stimuli import InputError, load_image
from ..stimuli.geometry import Floats
from ..stimuli.images import RGB, shrink
from . import pictures
from .areas.groups import is_grey
from .areas.regions import GAZE, peaks
from .attention import Region, attend
from .baselines import Baselines
from .cache import Cache
from .ceiling import SIGMA_CELLS, human_ceiling
from .combine import MAX_SIDE_PX, blend, predict
from .comparisons import HUMANS
from .faces import face_map, find_faces
from .jobs import FALSE_POSITIVE_RATES, ImageJob, ImageResult, Options
from .map_files import read_map
from .maps import Indices, Map, at_image_size
from .methods import Method
from .models.itti import itti_maps
from .scores import Comparison, efficiency


def analyze_image(job: ImageJob, store: Cache, baselines: Baselines | None) -> ImageResult:
    """Score each method, unless just this was done before."""
    hashes = job.hashes()
    key = (
        job.name,
        hashes,
        repr(job.fixations["participant"].tolist()),  # one text is hashed far faster than many
        job.fixations[["x", "y", "duration_ms", "px_per_degree"]].to_numpy().tobytes(),
        job.faces_key,
        vars(job.marks),
        baselines and baselines.key,
        repr(job.options),
    )
    return store.get(key, partial(_analyze, job, store, baselines, *hashes))


def _analyze(
    job: ImageJob,
    store: Cache,
    baselines: Baselines | None,
    sha256: str,
    maps_sha256: dict[str, str],
) -> ImageResult:
    original, options = load_image(job.path), job.options
    rgb, detected = shrink(original, MAX_SIDE_PX), find_faces(original, job.faces, store)
    boxes = job.marks.faces_or(detected)
    given = {model: read_map(path, rgb.shape) for model, path in job.map_files.items()}
    if job.hashes() != (sha256, maps_sha256):  # or the result would be kept under a false key
        raise InputError(f"{job.path}, or a map of it, changed while it was read. Run again.")
    scale, drawn = job.scale(rgb.shape), {}
    if options.pictures:
        drawn["image"] = pictures.of_image(rgb, options.photo_px)

    viewers, participants = pd.factorize(job.fixations["participant"], sort=True)
    gaze, scores, curves, winners = job.gaze(rgb.shape, baselines), {}, {}, {}
    ceiling, of_humans = _ceiling(job, rgb.shape, viewers, baselines)
    per_fixation = {HUMANS: of_humans} if ceiling else {}
    totals = np.bincount(viewers, gaze.weights)
    px_per_degree = job.px_per_degree * scale[0]
    tops = {GAZE: peaks(gaze.density.reshape(rgb.shape[:2]), px_per_degree, 0)}
    areas = {label: own * np.tile(scale, 2) for label, own in job.marks.areas.items()}
    maps = _maps(rgb, boxes * np.tile(scale, 2), areas, given, options, store)
    comparison, found, top = None, {}, np.empty((0, 2))
    for method, values, regions in maps:
        # On an image without faces, a +face map is the one before it.
        if not (comparison and np.array_equal(values.ravel(), comparison.values)):
            comparison = Comparison(values, gaze, method.is_density)
            found, top = comparison.scores(), peaks(values, px_per_degree, options.sigma_deg)
        tops[method.name], scores[method.name] = top, found | {"ef": efficiency(found)}
        per_fixation[method.name] = comparison.per_fixation
        curves[method.name] = np.interp(FALSE_POSITIVE_RATES, *comparison.roc())
        winners[method.name] = [(r.x_px / scale[0], r.y_px / scale[1], r.time_ms) for r in regions]
        if options.pictures:
            drawn[method.name] = pictures.of_map(values, regions)
    return ImageResult(
        name=job.name,
        shape=job.shape,
        sha256=sha256,
        maps_sha256=maps_sha256,
        map_changes={model: changes for model, (_, changes) in given.items()},
        held_out={m.model for m in options.methods if m.file and m.file.knows(rgb)},
        n_fixations=len(job.fixations),
        n_viewers=len(participants),
        px_per_degree=job.px_per_degree,
        grey=is_grey(rgb),
        faces=boxes,
        detected=detected,
        areas=job.marks.areas,
        peaks=tops,
        scores=scores,
        ceiling=ceiling,
        viewer_weights=dict(zip(participants, totals, strict=True)),
        viewer_scores={
            model: {k: np.bincount(viewers, gaze.weights * v) / totals for k, v in each.items()}
            for model, each in per_fixation.items()
        },
        true_positive_rates=curves,
        winners=winners,
        pictures=drawn,
    )


def _maps(
    rgb: RGB,
    boxes: Floats,
    areas: dict[str, Floats],
    given: dict[str, tuple[Map, list[str]]],
    options: Options,
    store: Cache,
) -> Iterator[tuple[Method, Map, list[Region]]]:
    """Each method's map, and its attended regions if it is Itti-Koch with nothing but faces."""
    itti = cache(partial(itti_maps, rgb))

    @cache
    def plain(method: Method) -> Map:
        if method.folder:
            return given[method.model][0]
        if method.model == "itti":  # attention needs its inner maps, so it runs anyway
            return at_image_size(itti().saliency, rgb.shape)
        return predict(rgb, method, store)

    @cache
    def regions(weight: float) -> list[Region]:
        return attend(itti(), faces=face_map(boxes, rgb.shape) if weight else None, weight=weight)

    for method in options.methods:
        attends = method.without_faces == Method("itti") and not method.areas
        found = regions(method.face_weight if len(boxes) else 0) if attends else []
        yield method, blend(plain(method.plain), method, boxes, areas), found


def _ceiling(
    job: ImageJob, shape: tuple[int, ...], viewers: Indices, baselines: Baselines | None
) -> tuple[dict[str, float], dict[str, Floats]]:
    zoom = min(1, SIGMA_CELLS / job.on(shape, "count")[2].min())
    grid = tuple(max(round(n * zoom), min(n, 32)) for n in shape[:2])
    everyone, sigmas_px = job.gaze(grid, baselines), job.on(grid, "count")[2]
    return human_ceiling(viewers, everyone, grid, sigmas_px, job.options.fixated_share)
