"""The detector's boxes against true ones."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...stimuli.geometry import Floats
from ..box_tables import BOX_COLUMNS
from ..maps import Indices

MATCH_COLUMNS = ["image", "outcome", "kind", *BOX_COLUMNS]
RATE_COLUMNS = ["kind", "n_images", "n_true", "hits", "misses", "hit_rate", "false_alarms"]
# A true box may be a whole head and a found one its face, so the usual half of their union is
# too much to ask. A profile can take a fifth of its head's box.
MIN_INSIDE, MIN_OF_UNION = 0.5, 0.1


def match(true: Floats, found: Floats) -> tuple[Indices, Indices]:
    """As many one-to-one pairs as there can be and, of those pairings, the closest."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    start = np.maximum(true[:, None, :2], found[:, :2])
    end = np.minimum(true[:, None, :2] + true[:, None, 2:], found[:, :2] + found[:, 2:])
    shared = (end - start).clip(0).prod(axis=2)
    of_true, of_found = true[:, None, 2:].prod(axis=2), found[:, 2:].prod(axis=1)
    of_union = shared / (of_true + of_found - shared)
    fits = (shared >= MIN_INSIDE * np.minimum(of_true, of_found)) & (of_union >= MIN_OF_UNION)
    rows, columns = linear_sum_assignment(fits * (len(true) + of_union), maximize=True)
    return rows[fits[rows, columns]], columns[fits[rows, columns]]


def judge(true_faces: pd.DataFrame | None, detected: Mapping[str, Floats]) -> pd.DataFrame:
    """A row for each true face and each false alarm, on the images that both know."""
    rows = []
    for name, own in () if true_faces is None else true_faces.groupby("image"):
        if (found := detected.get(str(name))) is not None:
            own = own.dropna(subset=BOX_COLUMNS)
            true = own[BOX_COLUMNS].to_numpy(float)
            hits, used = match(true, found)
            outcomes = np.where(np.isin(np.arange(len(true)), hits), "hit", "miss")
            rows += [(name, *row) for row in zip(outcomes, own["kind"], *true.T, strict=True)]
            rows += [(name, "false alarm", "", *box) for box in np.delete(found, used, axis=0)]
    return pd.DataFrame(rows, columns=MATCH_COLUMNS)


def rates(matches: pd.DataFrame, n_images: int) -> pd.DataFrame:
    """The counts over all ``n_images`` that were judged, and for each kind of true face."""

    def row(kind: object, own: pd.DataFrame, images: int, false: float) -> tuple[object, ...]:
        n, hits = len(own), (own["outcome"] == "hit").sum()
        return kind, images, n, hits, n - hits, hits / n if n else np.nan, false

    true = matches[matches["outcome"] != "false alarm"]
    rows = [row("all", true, n_images, len(matches) - len(true))] if n_images else []
    rows += [row(k, own, own["image"].nunique(), np.nan) for k, own in true.groupby("kind") if k]
    return pd.DataFrame(rows, columns=RATE_COLUMNS)
