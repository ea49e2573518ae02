"""Fits each fold's readouts, and scores each image by those that did not see it."""

import shutil
from dataclasses import dataclass
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from ...stimuli import GazelabError, load_image
from ...stimuli.images import shrink
from ...stimuli.parallel import for_each_image
from ..baselines import Baselines
from ..combine import MAX_SIDE_PX
from ..jobs import ImageJob
from ..maps import Indices, density_at_image_size
from ..scores import Comparison
from .backbones import Backbone, load_weights, one_thread
from .files import ModelFile, State
from .fitting import ADAPTING, FROM_SCRATCH, Example, Recipe, fit, make_example, untrained
from .folds import assign_folds, may_see
from .hashes import Hashes, groups, image_hashes
from .prediction import backbone_of, density, mean_density, restored

STAGES = ("before", "after")


@dataclass(frozen=True, eq=False)
class Fitted:
    """``earlier`` has each image's fold in the model that is compared with, if it is in one."""

    recipe: Recipe
    states: list[State]
    hashes: Hashes
    folds: Indices
    earlier: list[int | None]
    examples: list[Example]


def fit_folds(jobs: list[ImageJob], start: ModelFile, anew: bool, seed: int, room: Path) -> Fitted:
    """``room`` is a folder for the features."""
    known, backbone = start.read(), backbone_of(start)
    recipe, n_folds = FROM_SCRATCH if anew else ADAPTING, known.record.n_folds
    hashes = np.stack(for_each_image(_hashes, [(job.path,) for job in jobs], "Hashing"))
    earlier = [known.fold_of(own) for own in hashes]
    group_of = groups(hashes)
    folds = assign_folds(group_of, [None] * len(jobs) if anew else earlier, n_folds, seed)

    _require_room(room, len(jobs) * (1 + recipe.mirrored), backbone)
    load_weights(backbone)  # any download happens once, and here
    files = [(job, room / str(number)) for number, job in enumerate(jobs)]
    work = partial(make_example, backbone=backbone, recipe=recipe)
    examples = for_each_image(work, files, "Finding features")

    tasks = []
    for number, state in enumerate(known.states):
        others = list(compress(examples, may_see(number % n_folds, folds, group_of)))
        own_seed = seed * len(known.states) + number
        tasks.append((untrained(others, backbone, own_seed) if anew else state, others, own_seed))
    work = partial(fit, backbone=backbone, recipe=recipe)
    states = for_each_image(work, tasks, "Fitting", slow=True)
    return Fitted(recipe, states, hashes, folds, earlier, examples)


def score_image(
    number: int, job: ImageJob, fitted: Fitted, start: ModelFile, baselines: Baselines | None
) -> pd.DataFrame:
    """Each fixation's scores before and after, as the analysis finds them. CC is the image's."""
    example = fitted.examples[number]
    with one_thread():
        features = example.load()[0]
        states = fitted.states[start.read().allowed(fitted.folds[number])]
        readouts = [restored(state, backbone_of(start)) for state in states]
        maps = density(start, features, fitted.earlier[number]), mean_density(readouts, features)
    gaze, columns = job.gaze(example.shape, baselines), {}
    for stage, values in zip(STAGES, maps, strict=True):
        comparison = Comparison(density_at_image_size(values, example.shape), gaze, density=True)
        found = comparison.per_fixation | {"cc": comparison.cc()}
        columns |= {(score, stage): values for score, values in found.items()}
    return pd.DataFrame(columns, pd.MultiIndex.from_frame(job.fixations[["image", "participant"]]))


def _hashes(path: Path) -> Hashes:
    return image_hashes(shrink(load_image(path), MAX_SIDE_PX))


def _require_room(folder: Path, n_views: int, backbone: Backbone) -> None:
    needed = 1.1 * n_views * backbone.n_cells * backbone.channels * 2
    if needed > shutil.disk_usage(folder).free:
        raise GazelabError(
            f"Training needs {needed / 1e9:.1f} GB in {folder.parent} while it runs. Make room "
            "there, or set TMPDIR to a folder on a larger disk."
        )
