"""An image's density, from readouts that never met its fixations."""

from functools import lru_cache

import torch
from torch import Tensor

from ...stimuli import InputError
from ...stimuli.images import RGB
from ..maps import Map
from .backbones import BACKBONES, Backbone, device, one_thread
from .files import ModelFile, State, not_a_model
from .hashes import image_hashes
from .readout import Readout


def predict(file: ModelFile, rgb: RGB) -> Map:
    with one_thread():
        features = backbone_of(file).features(rgb)
        return density(file, features, file.read().fold_of(image_hashes(rgb)))


def density(file: ModelFile, features: Tensor, fold: int | None) -> Map:
    return mean_density(_readouts(file)[file.read().allowed(fold)], features)


@torch.no_grad()
def mean_density(readouts: list[Readout], features: Tensor) -> Map:
    batch = features[None].to(device(), torch.float32)
    return torch.cat([readout(batch) for readout in readouts]).mean(0).cpu().numpy()


def backbone_of(file: ModelFile) -> Backbone:
    if (name := file.read().record.backbone) not in BACKBONES:
        raise InputError(f"{file.path}: its backbone {name!r} is unknown. Upgrade gazelab.")
    return BACKBONES[name]


def restored(state: State, backbone: Backbone) -> Readout:
    with torch.device("meta"):  # or random weights would be drawn, only to be replaced
        readout = Readout(backbone.channels)
    readout.load_state_dict({k: torch.tensor(v) for k, v in state.items()}, assign=True)
    return readout.to(device(), torch.float32)


@lru_cache(maxsize=16)
def _readouts(file: ModelFile) -> list[Readout]:
    try:
        return [restored(state, backbone_of(file)) for state in file.read().states]
    except RuntimeError as error:
        raise not_a_model(file.path) from error
