"""What the regions that people fixated look like, against the rest of their image."""

from collections.abc import Sequence

import cv2
import numpy as np
import pandas as pd
from skimage.filters import threshold_otsu

from ...stimuli.geometry import Floats
from ...stimuli.images import RGB
from ..ceiling import SIGMA_CELLS
from ..jobs import ImageJob
from ..maps import gaze_map
from .features import TONES, channels, tones
from .sample import Sample, factor, tested, tested_r

CONTROLS = 4  # other images that lend their gaze to each image's control
PARTS = ["inside", "outside", "control"]
SPREAD = {"fixated_regions": "Number of fixated regions", "fixated_area": "Fixated area (%)"}


def measure_fixated(
    rgb: RGB, job: ImageJob, others: Sequence[ImageJob]
) -> tuple[dict[str, float], Floats]:
    """An image's `SPREAD`, and its `TONES` × `PARTS`.

    A control is as large as the fixated regions, and lies where another image was looked at.
    """
    weight = job.options.score_weight
    zoom = min(1, SIGMA_CELLS / job.on(rgb.shape, weight)[2].min())
    grid = tuple(max(round(n * zoom), min(n, 128)) for n in rgb.shape[:2])
    grey, hsv = channels(rgb)

    def density(of: ImageJob) -> Floats:
        x, y, sigma_px, weights = of.on(grid, weight)
        return gaze_map(x, y, grid, sigma_px, weights)

    def within(cells: np.ndarray) -> list[float]:
        mask = cv2.resize(
            cells.view(np.uint8), grey.shape[::-1], None, 0, 0, cv2.INTER_NEAREST_EXACT
        )
        return list(tones(grey, hsv, mask > 0).values())

    def as_large(other: ImageJob) -> np.ndarray:
        values = density(other)
        # Beyond the reach of a few fixations the map is zero, and the nearest cells come next.
        away = cv2.distanceTransform((values <= 0).view(np.uint8), cv2.DIST_L2, 3)
        cells = np.zeros(values.size, bool)
        cells[np.argpartition((away - values).ravel(), fixated.sum())[: fixated.sum()]] = True
        return cells.reshape(grid)

    own = density(job)
    fixated = own > threshold_otsu(own)
    controls = [within(as_large(other)) for other in others] or [[np.nan] * len(TONES)]
    spread = cv2.connectedComponents(fixated.view(np.uint8))[0] - 1, 100 * float(fixated.mean())
    parts = np.column_stack([within(fixated), within(~fixated), np.mean(controls, axis=0)])
    return dict(zip(SPREAD, spread, strict=True)), parts


def inside_outside(sample: Sample, fixated: pd.DataFrame) -> pd.DataFrame:
    """A row for each feature: its means, the inside less the two others, and their r with F."""
    wide = fixated.pivot(index="image", columns="feature")
    parts = {part: pd.DataFrame(wide[part])[list(TONES)] for part in PARTS}
    columns = [pd.DataFrame({p: v.mean().to_numpy() for p, v in parts.items()})]
    for other in PARTS[1:]:
        difference = parts["inside"] - parts[other]
        # Features have single precision, so a smaller difference is round-off.
        difference = difference.mask(difference.abs() < 1e-6, 0)
        columns.append(tested(sample.means(difference), f"less_{other}"))
        columns.append(tested_r(sample.correlations(difference), f"r_less_{other}"))
    table = pd.concat(columns, axis=1)
    table.insert(0, "feature", list(TONES))
    return table


def spread(sample: Sample, images: pd.DataFrame) -> pd.DataFrame:
    """How the number and the area of fixated regions go with F, and with each other."""
    number, area = (images[[name]].to_numpy(float) for name in SPREAD)

    def partners(ef: Floats) -> Floats:
        return np.where([True, True, False], factor(ef), area)

    pairs = pd.DataFrame(
        {"measure": [*SPREAD, "fixated_regions"], "against": ["f", "f", "fixated_area"]}
    )
    return pairs.join(tested_r(sample.correlations(np.hstack([number, area, number]), partners)))
