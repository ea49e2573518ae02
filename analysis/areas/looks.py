"""Who looked at each area, when and for how long, and what its size and place alone would give."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ...stimuli.geometry import Floats
from ..baselines import MAX_OTHER_FIXATIONS, SEED
from ..box_tables import BOX_COLUMNS
from ..combine import MAX_SIDE_PX
from ..maps import Indices
from .boxes import usable, visible

MARGIN_DEG = 0.5  # the accuracy that makers of remote trackers usually state
EARLY = 3  # so many of a trial's fixations are its early ones
KEY = ["image", "label", "area"]
VIEWER_COLUMNS = [
    *KEY,
    *("participant", "n_fixations", "dwell_ms", "dwell_share", "early_share"),
    *("first_fixation_ms", "timing"),
]
AREA_COLUMNS = [
    *KEY,
    *BOX_COLUMNS,
    *("size_deg", "distance_deg", "n_viewers", "n_lookers", "n_fixations", "dwell_ms"),
    *("dwell_share", "share_by_area", "share_by_position"),
    *("early_share", "early_share_by_position"),
    *("viewer_share", "viewer_share_by_position", "fixated_by_position"),
    *("first_fixation_ms", "first_fixation_ms_by_position", "timing"),
]

Scene = tuple[tuple[int, int], dict[str, Floats]]  # an image's shape, and its boxes by label


@dataclass(frozen=True, eq=False)
class Looks:
    """A row for each area, and one for each area and viewer of its image.

    ``control_ms`` is each label's median time of all first looks by position.
    """

    areas: pd.DataFrame
    viewers: pd.DataFrame
    control_ms: dict[str, float]


@dataclass(frozen=True, eq=False)
class _Paths:
    """Fixations in order of time within each trial, with places in fractions of the image."""

    x: Floats
    y: Floats
    image: Indices
    trial: Indices
    share: Floats  # of the trial's dwell
    early: Floats  # of the trial's early fixations
    start_ms: Floats
    dwell_ms: Floats

    def only(self, chosen: np.ndarray) -> Self:
        return type(self)(*(values[chosen] for values in vars(self).values()))

    def hits(self, owners: Indices) -> tuple[Self, Indices]:
        """The fixations that lie on an area, and its number."""
        rows, columns = (self.y * owners.shape[0]), (self.x * owners.shape[1])
        areas = owners[rows.astype(np.intp), columns.astype(np.intp)]
        return self.only(on := np.flatnonzero(areas >= 0)), areas[on]


def measure_looks(
    fixations: pd.DataFrame, scenes: Mapping[str, Scene], margin_deg: float, timing: str
) -> Looks:
    table = fixations.sort_values(["image", "participant", "start_ms", "index"], ignore_index=True)
    paths = _paths(table, scenes)
    control = _control(paths)
    n_trials = pd.Series(control.trial).groupby(control.image).nunique()
    areas, viewers, control_ms = [], [], defaultdict(list)
    for name, rows in table.groupby("image"):
        (shape, labelled), own = scenes[str(name)], paths.only(rows.index.to_numpy())
        px_per_degree, people = rows["px_per_degree"].median(), rows["participant"].unique()
        for label, numbers, boxes in _usable(labelled, shape):
            owners = owner_map(boxes, shape, margin_deg * px_per_degree)
            each = _of_viewers(own, owners, len(boxes), len(people))
            key = {"image": name, "label": label, "timing": timing}
            who = {"area": numbers.repeat(len(people)), "participant": np.tile(people, len(boxes))}
            viewers.append(pd.DataFrame(key | who | {k: v.ravel() for k, v in each.items()}))
            expected, first_ms = _by_position(control, n_trials, own.image[0], owners, len(boxes))
            control_ms[label].append(first_ms)
            cut = visible(boxes, shape)
            offset_px = cut[:, :2] + cut[:, 2:] / 2 - np.divide(shape[::-1], 2)
            found = {
                "area": numbers,
                **dict(zip(BOX_COLUMNS, boxes.T, strict=True)),
                "size_deg": np.sqrt(cut[:, 2] * cut[:, 3]) / px_per_degree,
                "distance_deg": np.hypot(*offset_px.T) / px_per_degree,
                "share_by_area": np.bincount(owners[owners >= 0], None, len(boxes)) / owners.size,
            }
            areas.append(pd.DataFrame(key | found | expected))
    if not areas:
        return Looks(pd.DataFrame(columns=AREA_COLUMNS), pd.DataFrame(columns=VIEWER_COLUMNS), {})
    by_viewer = pd.concat(viewers, ignore_index=True)[VIEWER_COLUMNS]
    by_area = pd.concat(areas).merge(_over_viewers(by_viewer), on=KEY)[AREA_COLUMNS]
    medians = {label: pd.concat(times).median() for label, times in control_ms.items()}
    return Looks(by_area, by_viewer, medians)


def owner_map(boxes: Floats, shape: tuple[int, int], margin_px: float) -> Indices:
    """The one box that each pixel belongs to, or -1. A very large image gets a coarser grid.

    A box reaches ``margin_px`` beyond each side. Where several reach a pixel, the nearest has it,
    and among those that hold it, the one with the nearest centre.
    """
    grid = [max(1, round(n * min(1, MAX_SIDE_PX / max(shape)))) for n in shape]
    y, x = ((np.arange(cells) + 0.5) * n / cells for cells, n in zip(grid, shape, strict=True))
    owners, best = np.full(grid, -1, np.intp), np.full(grid, np.inf)
    for number, (left, top, width, height) in enumerate(boxes):
        rows = slice(*y.searchsorted([top - margin_px, top + height + margin_px]))
        columns = slice(*x.searchsorted([left - margin_px, left + width + margin_px]))
        dy, dx = abs(y[rows, None] - top - height / 2), abs(x[columns] - left - width / 2)
        outside = np.hypot((dy - height / 2).clip(0), (dx - width / 2).clip(0))
        cost = outside + 1e-9 * np.hypot(dy, dx)
        nearer = cost < best[rows, columns]
        owners[rows, columns][nearer], best[rows, columns][nearer] = number, cost[nearer]
    return owners


def _usable(
    labelled: dict[str, Floats], shape: tuple[int, int]
) -> Iterator[tuple[str, Indices, Floats]]:
    """Each label's boxes with their numbers, less copies and those that lie off the image."""
    for label, boxes in labelled.items():
        if (kept := usable(boxes, shape)).any():
            yield label, np.flatnonzero(kept) + 1, boxes[kept]


def _paths(table: pd.DataFrame, scenes: Mapping[str, Scene]) -> _Paths:
    image, names = pd.factorize(table["image"])
    sizes = np.array([scenes[name][0][::-1] for name in names])[image]
    x, y = ((np.floor(table[["x", "y"]].to_numpy()) + 0.5) / sizes).T
    trial = table.groupby(["image", "participant"]).ngroup().to_numpy().astype(np.intp)
    # Only the time for which the image was there counts.
    dwell_ms = (table["duration_ms"] + table["onset_ms"].clip(upper=0).fillna(0)).to_numpy()
    if (table["duration_ms"] > 0).all():
        weights = dwell_ms = dwell_ms.clip(1e-6)
    else:
        weights, dwell_ms = np.ones(len(x)), np.full(len(x), np.nan)
    share = weights / np.bincount(trial, weights)[trial]
    early = (table.groupby(trial).cumcount() < EARLY).to_numpy()
    early = early / np.bincount(trial, early)[trial]
    return _Paths(x, y, image, trial, share, early, table["start_ms"].to_numpy(), dwell_ms)


def _control(paths: _Paths) -> _Paths:
    """The fixations of all images or, so that the work stays linear, of a seeded sample."""
    counts = np.bincount(paths.image)
    order = np.random.default_rng(SEED).permutation(len(counts))
    n = max(2, int(counts[order].cumsum().searchsorted(MAX_OTHER_FIXATIONS, "right")))
    return paths.only(np.isin(paths.image, order[:n]))


def _of_viewers(
    own: _Paths, owners: Indices, n_areas: int, n_viewers: int
) -> dict[str, np.ndarray]:
    """Arrays of areas × viewers."""
    hits, areas = own.hits(owners)
    cells, size = areas * n_viewers + hits.trial - own.trial[0], n_areas * n_viewers
    first_ms = np.full(size, np.nan)
    np.fmin.at(first_ms, cells, hits.start_ms)
    unknown = 0 * own.dwell_ms[0]  # NaN without durations, also for those who never looked
    return {
        "n_fixations": np.bincount(cells, None, size),
        "dwell_ms": np.bincount(cells, hits.dwell_ms, size) + unknown,
        "dwell_share": np.bincount(cells, hits.share, size).astype(float),
        "early_share": np.bincount(cells, hits.early, size).astype(float),
        "first_fixation_ms": first_ms,
    }


def _by_position(
    control: _Paths, n_trials: pd.Series, image: int, owners: Indices, n_areas: int
) -> tuple[dict[str, Floats], pd.Series]:
    """What the areas get from the other images' scan paths, and the time of each first look."""
    others = n_trials.drop(image, errors="ignore")
    hits, areas = control.hits(owners)
    hits, areas = hits.only(other := hits.image != image), areas[other]
    _, first = np.unique(hits.trial * n_areas + areas, return_index=True)
    _, once = np.unique(hits.image * n_areas + areas, return_index=True)
    trials, images = others.sum() or np.nan, len(others) or np.nan
    first_ms = pd.Series(hits.start_ms[first])
    medians = first_ms.groupby(areas[first]).median().reindex(range(n_areas))
    return {
        "share_by_position": np.bincount(areas, hits.share, n_areas) / trials,
        "early_share_by_position": np.bincount(areas, hits.early, n_areas) / trials,
        "viewer_share_by_position": np.bincount(areas[first], None, n_areas) / trials,
        "fixated_by_position": np.bincount(areas[once], None, n_areas) / images,
        "first_fixation_ms_by_position": np.asarray(medians, float),
    }, first_ms


def _over_viewers(by_viewer: pd.DataFrame) -> pd.DataFrame:
    return (
        by_viewer.assign(looked=by_viewer["n_fixations"] > 0)
        .groupby(KEY, as_index=False)
        .agg(
            n_viewers=("looked", "size"),
            n_lookers=("looked", "sum"),
            n_fixations=("n_fixations", "sum"),
            dwell_ms=("dwell_ms", "mean"),
            dwell_share=("dwell_share", "mean"),
            early_share=("early_share", "mean"),
            viewer_share=("looked", "mean"),
            first_fixation_ms=("first_fixation_ms", "median"),
        )
    )
