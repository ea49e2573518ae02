"""Fits one readout by the likelihood of fixations."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from ...stimuli import load_image
from ...stimuli.images import shrink
from ..combine import MAX_SIDE_PX
from ..jobs import ImageJob
from ..maps import gaze_map, resize_map
from .backbones import Backbone, device, one_thread
from .files import State
from .prediction import restored
from .readout import ZOOM, Readout

_BATCH, _WARM_UP_STEPS, _DROPOUT = 4, 40, 0.3
_SMOOTHING = 0.15  # the share of each fixation that is spread as in a gaze map
_FINER = 8  # fixations are placed on a grid this much finer than the density's
_OF_THE_LAB = ("places", "centre_bias", "log_sigmas")


@dataclass(frozen=True)
class Recipe:
    """``lab_rate`` is for the centre bias and the blur, which have no weight decay."""

    epochs: int
    rate: float
    lab_rate: float
    weight_decay: float
    mirrored: bool


FROM_SCRATCH = Recipe(epochs=8, rate=4e-3, lab_rate=1.2e-2, weight_decay=0.4, mirrored=True)
ADAPTING = Recipe(epochs=5, rate=5e-4, lab_rate=4e-2, weight_decay=0, mirrored=False)


@dataclass(frozen=True)
class Example:
    """An image's features and fixations in a file: all of them together may not fit in memory."""

    file: Path
    shape: tuple[int, ...]  # as the analysis sees the image
    grid: tuple[int, int]

    def load(self, mirrored: bool = False) -> tuple[Tensor, Tensor]:
        with safe_open(self.file, "pt") as file:
            target = file.get_tensor("target")
            features = file.get_tensor("mirrored" if mirrored else "features")
        return features, target.flip(1) if mirrored else target


def make_example(job: ImageJob, file: Path, backbone: Backbone, recipe: Recipe) -> Example:
    rgb = shrink(load_image(job.path), MAX_SIDE_PX)
    with one_thread():
        tensors = {"features": backbone.features(rgb)}
        if recipe.mirrored:
            tensors["mirrored"] = backbone.features(np.ascontiguousarray(rgb[:, ::-1]))
    grid = backbone.grid(rgb.shape)
    points = (ZOOM * grid[0], ZOOM * grid[1])
    fine = (_FINER * points[0], _FINER * points[1])
    x, y, sigma, _ = job.on(fine, "count")
    sharp, smooth = gaze_map(x, y, fine, _FINER / 4), gaze_map(x, y, fine, sigma)
    target = resize_map((1 - _SMOOTHING) * sharp + _SMOOTHING * smooth, points)
    save_file(tensors | {"target": torch.tensor(target / target.sum()).float()}, file)
    return Example(file, rgb.shape, grid)


def untrained(examples: list[Example], backbone: Backbone, seed: int) -> State:
    """Random weights, for features that are spread as those of ``examples``."""
    with torch.random.fork_rng(devices=[]), torch.no_grad(), one_thread():
        torch.default_generator.manual_seed(seed)
        readout, some = Readout(backbone.channels), examples[:: len(examples) // 64 + 1]
        cells = torch.cat([example.load()[0].flatten(0, 1)[::5] for example in some]).float()
        readout.narrow.weight *= 0.3
        readout.mean, spread = cells.mean(0), cells.std(0)
        readout.spread = spread + spread.mean() / 10  # a dead channel must not be magnified
    return _state(readout)


def fit(
    start: State, examples: list[Example], seed: int, backbone: Backbone, recipe: Recipe
) -> State:
    readout, rng = restored(start, backbone), np.random.default_rng(seed)
    named = dict(readout.named_parameters())
    groups = [
        {"params": [named.pop(name) for name in _OF_THE_LAB], "lr": recipe.lab_rate},
        {"params": [named.pop("narrow.weight")], "weight_decay": recipe.weight_decay},
        {"params": list(named.values()), "weight_decay": recipe.weight_decay / 8},
    ]
    optimiser = torch.optim.AdamW(groups, recipe.rate, weight_decay=0, fused=True)
    batches = [batch for _ in range(recipe.epochs) for batch in _batches(examples, rng)]
    n_steps = max(len(batches), 1)
    warm_up = min(_WARM_UP_STEPS, n_steps / 10)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / warm_up, 1 - step / n_steps)
    )
    with one_thread():
        for batch in batches:
            loaded = [example.load(recipe.mirrored and rng.random() < 0.5) for example in batch]
            features, targets = (
                torch.stack(part).to(device()) for part in zip(*loaded, strict=True)
            )
            kept = (rng.random((len(batch), 1, backbone.channels)) >= _DROPOUT) / (1 - _DROPOUT)
            densities = readout(features.float(), torch.from_numpy(kept).to(targets))
            # Each image weighs the same, as in the scores, however small its batch.
            (-(targets * densities.log()).sum() / _BATCH).backward()
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
    return _state(readout)


def _batches(examples: list[Example], rng: np.random.Generator) -> list[list[Example]]:
    """Each example once, in random batches of one shape."""
    by_grid = defaultdict[tuple[int, int], list[Example]](list)
    for number in rng.permutation(len(examples)):
        by_grid[examples[number].grid].append(examples[number])
    batches = [
        alike[at : at + _BATCH] for alike in by_grid.values() for at in range(0, len(alike), _BATCH)
    ]
    return [batches[number] for number in rng.permutation(len(batches))]


def _state(readout: Readout) -> State:
    return {name: values.cpu().numpy() for name, values in readout.state_dict().items()}
