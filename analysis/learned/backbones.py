"""From an image to a frozen network's features, on a grid of cells."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import torch
from safetensors.torch import load_file
from threadpoolctl import ThreadpoolController
from torch import Tensor

from ...stimuli.images import RGB, resize
from ..model_files import FOLDER_VARIABLE, ModelUnavailable, model_file
from . import dino, mobilenet

_FILE = "model.safetensors"
_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's, as both expect


@dataclass(frozen=True)
class Backbone:
    """Every image is resized to about ``n_cells`` cells, and so takes the same time."""

    repository: str
    sha256: str
    network: Callable[[Mapping[str, Tensor], Tensor], Tensor]
    channels: int
    cell_px: int
    n_cells: int
    prepare: Callable[[dict[str, Tensor]], dict[str, Tensor]] = dict

    def grid(self, shape: tuple[int, ...]) -> tuple[int, int]:
        zoom = (self.n_cells / (shape[0] * shape[1])) ** 0.5
        return max(1, round(shape[0] * zoom)), max(1, round(shape[1] * zoom))

    def features(self, rgb: RGB) -> Tensor:
        """(rows, columns, channels), in the half precision that training keeps on disk."""
        rows, columns = self.grid(rgb.shape)
        pixels = torch.from_numpy(resize(rgb, columns * self.cell_px, rows * self.cell_px))
        pixels = pixels.float().div_(255).sub_(torch.tensor(_MEAN)).div_(torch.tensor(_SPREAD))
        return self.network(
            load_weights(self), pixels[None].permute(0, 3, 1, 2).to(device())
        ).half()


BACKBONES = {
    backbone.repository: backbone
    for backbone in (
        Backbone(
            "facebook/dinov2-small",
            "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
            dino.dino,
            dino.CHANNELS,
            cell_px=14,
            n_cells=24 * 32,
        ),
        Backbone(
            "timm/mobilenetv3_large_100.ra_in1k",
            "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
            mobilenet.mobilenet,
            mobilenet.CHANNELS,
            cell_px=16,
            n_cells=18 * 24,
            prepare=mobilenet.folded,
        ),
    )
}


@cache
def load_weights(backbone: Backbone) -> dict[str, Tensor]:
    try:
        path = model_file(backbone.repository, _FILE, backbone.sha256)
    except ModelUnavailable as error:
        raise ModelUnavailable(
            f"The backbone {backbone.repository} is not available: {error}\n"
            f"Get {_FILE} from https://huggingface.co/{backbone.repository}, save it as "
            f"FOLDER/{backbone.repository}/{_FILE}, and set {FOLDER_VARIABLE} to that FOLDER."
        ) from error
    return backbone.prepare(load_file(path, str(device())))


def device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


_thread_pools = cache(ThreadpoolController)  # finding them takes longer than hashing does


@contextmanager
def one_thread() -> Iterator[None]:
    """Images are shared among the cores already, and round-off must not depend on their number."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _thread_pools().limit(limits=1, user_api="blas"):  # NumPy's, for the hashes
            yield
    finally:
        torch.set_num_threads(before)
