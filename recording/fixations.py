"""From a session's samples to its fixation table."""

from dataclasses import fields

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..stimuli import Placement
from ..stimuli.geometry import Floats
from .detection import detect_fixations
from .session import COLUMNS, Recording, table


def off_image(
    x: Floats, y: Floats, width: float | Floats, height: float | Floats
) -> NDArray[np.bool_]:
    return ~((x >= 0) & (x < width) & (y >= 0) & (y < height))


def trial_fixations(recording: Recording) -> pd.DataFrame:
    """The fixations of each trial's eye, in image pixels and from the image's onset.

    Detection runs over a whole phase, so a fixation that spans a change of image is known
    as one. It is cut at the end of the first trial, and flagged ``before_onset`` in the next.
    """
    screen, parts = recording.header.screen, []
    samples = recording.samples
    for (_, eye), trials in recording.trials.groupby(["phase", "eye"]):
        # The margin holds the start of a fixation that was under way at the first onset.
        span = samples["t_ms"].between(
            trials["onset_ms"].min() - 1000, trials["offset_ms"].max() + 1000
        )
        gaze_deg = screen.to_degrees(samples[f"{eye}_x_px"][span], samples[f"{eye}_y_px"][span])
        found = detect_fixations(samples["t_ms"][span], *gaze_deg)
        onset_ms, offset_ms = found["onset_ms"].to_numpy(), found["offset_ms"].to_numpy()
        x_px, y_px = screen.to_pixels(found["x_deg"], found["y_deg"])
        for trial in trials.to_dict("records"):
            shown = slice(
                np.searchsorted(offset_ms, trial["onset_ms"], "right"),
                np.searchsorted(onset_ms, trial["offset_ms"], "left"),
            )
            placement = Placement(*(trial[field.name] for field in fields(Placement)))
            x, y = placement.to_image(x_px[shown], y_px[shown])
            parts.append(
                {
                    "participant": [recording.header.participant] * len(x),
                    "image": [trial["image"]] * len(x),
                    "index": np.arange(len(x)),
                    "x": x,
                    "y": y,
                    "onset_ms": onset_ms[shown] - trial["onset_ms"],
                    "duration_ms": np.minimum(offset_ms[shown], trial["offset_ms"])
                    - onset_ms[shown],
                    "before_onset": onset_ms[shown] < trial["onset_ms"],
                    "off_image": off_image(
                        x, y, placement.image_width_px, placement.image_height_px
                    ),
                    "trial": [trial["trial"]] * len(x),
                }
            )
    columns = {
        name: [value for part in parts for value in part[name]] for name in COLUMNS["fixations"]
    }
    return table("fixations", columns).sort_values(["trial", "index"], ignore_index=True)
