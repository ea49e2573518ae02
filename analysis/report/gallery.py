"""What the page's script needs to know, as JSON."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from ..areas.boxes import FACE
from ..areas.regions import GAZE
from ..box_tables import BOX_COLUMNS
from ..comparisons import HUMANS
from ..jobs import ImageResult
from ..results import Results
from .page import base64
from .tables import AREA_CELLS, HEADINGS

_STEP_MS = 250  # for a fixation that has no time


class Gallery:
    """An index of all images, and each image's detail apart from it, to be parsed when needed."""

    def __init__(self, results: Results) -> None:
        self._results, made = results, results.provenance
        self._viewers = {name: number for number, name in enumerate(made["participants"])}
        self._methods = [method.name for method in results.options.methods]
        self.models = self._methods + [HUMANS] * any(image.ceiling for image in results.images)
        self.scores = {
            score: HEADINGS[score] for score in results.means.dropna(axis=1, how="all").columns
        }
        self.labels = sorted({label for image in results.images for label in image.areas})

    def index(self) -> Markup:
        results, made = self._results, self._results.provenance
        faces = results.image_kinds["n_faces"].tolist()
        images = [
            {
                "number": number,
                "name": image.name,
                "width": image.shape[1],
                "height": image.shape[0],
                "fixations": image.n_fixations,
                "viewers": image.n_viewers,
                "faces": _known(faces[number]),
                "grey": image.grey,
                "labels": list(image.areas),
                "scores": [
                    [_known(found.get(score, np.nan), 6) for score in self.scores]
                    for found in (image.scores.get(model, image.ceiling) for model in self.models)
                ],
            }
            for number, image in enumerate(results.images)
        ]
        return _json(
            images=images,
            models=self.models,
            scores=list(self.scores),
            viewers=list(self._viewers),
            byDuration=results.options.picture_weight == "duration",
            timing=made["timing"],
            stepMs=_STEP_MS,
            madeBy=f"Made by gazelab {made['versions']['gazelab']} from {made['source']}"
            + ", with simulated gaze" * bool(made["simulated_participants"]),
        )

    def details(self) -> Iterator[Markup]:
        results = self._results
        areas, judged = _by(results.areas, "image"), _by(results.detector_boxes, "image")
        peaks = _by(results.peak_regions, "image", "model")
        shared = _by(results.shared_regions, "image", "model")
        paths = _Paths(results.fixations, self._viewers, results.options.sigma_deg)
        for image in results.images:
            name = image.name
            yield _json(
                photo=base64(image.pictures["image"].webp),
                paths=list(paths.of(name)),
                peaks=_circles(peaks[name, GAZE]),
                areas=[_area(row) for row in areas[name,]],
                errors=[
                    {"kind": row["outcome"], "name": row["outcome"], "box": _box(row)}
                    for row in judged[name,]
                    if row["outcome"] != "hit"
                ],
                maps=[
                    {
                        "map": base64(image.pictures[model].webp),
                        "regions": _attended(image, model),
                        "peaks": _circles(peaks[name, model]),
                        "shared": shared[name, model][0]["n_shared"],
                    }
                    for model in self._methods
                ],
            )


class _Paths:
    """Each viewer's fixations on each image. All are prepared at once, as there may be millions."""

    def __init__(self, fixations: pd.DataFrame, viewers: dict[str, int], sigma_deg: float) -> None:
        keys = ["image", "viewer"]
        rows = fixations.assign(viewer=fixations["participant"].map(viewers))
        rows = rows.sort_values([*keys, "showing", "start_ms", "index"], ignore_index=True)
        step, duration = rows.groupby(keys).cumcount(), rows["duration_ms"]
        # A repeated showing is played after the one before it.
        repeats = (step > 0) & (rows["showing"].diff() > 0)
        waits = (rows["start_ms"] + duration.fillna(0)).shift().where(repeats, 0)
        onset = rows["start_ms"] + waits.groupby((step == 0).cumsum()).cumsum(skipna=False)
        self._columns = {
            "x": rows["x"].to_numpy(float).round(1),
            "y": rows["y"].to_numpy(float).round(1),
            "onset": onset.fillna(_STEP_MS * step).round().to_numpy(int),
            "duration": np.ma.array(duration.fillna(0).round().clip(1), int, mask=~(duration > 0)),
            "sigma": (sigma_deg * rows["px_per_degree"]).to_numpy(float).round(3),
        }
        self._viewers, self._rows = rows["viewer"].to_numpy(), rows.groupby("image").indices

    def of(self, image: str) -> Iterator[dict[str, Any]]:
        """Columns, in which a missing duration is None. A ``sigma`` that all share comes once."""
        rows = self._rows[image]
        columns = {name: values[rows].tolist() for name, values in self._columns.items()}
        viewers, starts = np.unique(self._viewers[rows], return_index=True)
        for viewer, ends in zip(viewers.tolist(), pairwise([*starts, len(rows)]), strict=True):
            path = {name: values[slice(*ends)] for name, values in columns.items()}
            if len(set(path["sigma"])) == 1:
                del path["sigma"][1:]
            yield {"viewer": viewer, **path}


def _area(row: dict[str, Any]) -> dict[str, Any]:
    name, is_face = f"{row['label']} {row['area']}", row["label"] == FACE
    return {
        "kind": FACE if is_face else "area",
        "name": name,
        "tag": str(row["area"]) if is_face else name,
        "box": _box(row),
        "cells": [cell(row) for cell in AREA_CELLS.values()],
    }


def _box(row: dict[str, Any]) -> list[float]:
    return [round(row[side], 1) for side in BOX_COLUMNS]


def _circles(rows: list[dict[str, Any]]) -> list[list[int]]:
    return [[round(row[key]) for key in ("x", "y", "radius_px")] for row in rows]


def _attended(image: ImageResult, model: str) -> list[dict[str, Any]]:
    found = zip(image.winners[model], image.pictures[model].outlines, strict=True)
    return [{"x": round(x), "y": round(y), "outline": outline} for (x, y, _), outline in found]


def _by(table: pd.DataFrame, *keys: str) -> dict[tuple[str, ...], list[Any]]:
    groups = defaultdict(list)
    for row in table.to_dict("records"):
        groups[tuple(row[key] for key in keys)].append(row)
    return groups


def _known(value: float, digits: int | None = None) -> float | None:
    return round(float(value), digits) if np.isfinite(value) else None


def _json(**values: Any) -> Markup:
    """With every ``<`` escaped, so that no name can close its script element."""
    return htmlsafe_json_dumps(values, json.dumps, separators=(",", ":"), allow_nan=False)
