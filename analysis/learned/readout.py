"""The small network that turns a backbone's features into a density of fixations."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

ZOOM = 2  # the density has this many points to a cell, each way
_WIDTH, _FINE_WIDTH, _BLOCKS = 32, 8, 2
_SIGMAS = (0.8, 2.0)  # in points, before training
_FLOOR = 1e-4  # spread evenly, so that no fixation is impossible


class Readout(nn.Module):
    """Features (batch, rows, columns, channels) to densities (batch, 2·rows, 2·columns).

    ``places``, ``centre_bias`` and ``log_sigmas`` describe a lab rather than a picture.
    """

    mean: Tensor
    spread: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("spread", torch.ones(channels))
        self.narrow = nn.Linear(channels, _WIDTH)
        self.norm = nn.LayerNorm(_WIDTH)
        self.blocks = nn.Sequential(*(_Block() for _ in range(_BLOCKS)))
        self.to_fine = nn.Linear(_WIDTH, ZOOM**2 * _FINE_WIDTH)
        self.fine = nn.Conv2d(_FINE_WIDTH, len(_SIGMAS), 1)
        self.coarse = nn.Linear(_WIDTH, len(_SIGMAS))
        off_centre = torch.linspace(-1, 1, 9) ** 2
        self.places = nn.Parameter(torch.zeros(1, _WIDTH, 6, 6))
        self.centre_bias = nn.Parameter(-1.2 * (off_centre[:, None] + off_centre)[None, None])
        self.log_sigmas = nn.Parameter(torch.tensor(_SIGMAS).log())

    def forward(self, features: Tensor, kept: Tensor | float = 1.0) -> Tensor:
        """``kept`` weighs each image's channels, (batch, 1, channels), for dropout."""
        batch, rows, columns, _ = features.shape
        # Standardising the weights is far cheaper than standardising the features.
        weight = (self.narrow.weight / self.spread)[None] * kept
        bias = self.narrow.bias - weight @ self.mean
        cells = (features.flatten(1, 2) @ weight.mT + bias[:, None]).view(batch, rows, columns, -1)
        cells = cells + _stretched(self.places, rows, columns).permute(0, 2, 3, 1)
        cells = self.blocks(F.gelu(self.norm(cells)))

        size = (ZOOM * rows, ZOOM * columns)
        logits = self.fine(F.gelu(F.pixel_shuffle(self.to_fine(cells).permute(0, 3, 1, 2), ZOOM)))
        logits = logits + F.interpolate(
            self.coarse(cells).permute(0, 3, 1, 2), size, mode="bilinear"
        )
        logits = logits + _stretched(self.centre_bias, *size)
        # Each point's share is split between a narrow and a wide Gaussian.
        shares = logits.flatten(1).softmax(1).view_as(logits)
        return (1 - _FLOOR) * blurred(shares, self.log_sigmas.exp()).sum(1) + _FLOOR / shares[
            0, 0
        ].numel()


class _Block(nn.Module):
    """Each cell is seen beside its neighbours, the whole image, and the image's chief rival."""

    def __init__(self) -> None:
        super().__init__()
        self.near = nn.Conv2d(_WIDTH, _WIDTH, 5, padding=2, groups=_WIDTH)
        self.norm = nn.LayerNorm(_WIDTH)
        self.rival = nn.Linear(_WIDTH, 1)
        self.whole = nn.Linear(2 * _WIDTH, 2 * _WIDTH)
        self.widen = nn.Linear(_WIDTH, 2 * _WIDTH)
        self.narrow = nn.Linear(2 * _WIDTH, _WIDTH)

    def forward(self, cells: Tensor) -> Tensor:
        seen = self.norm(cells + self.near(cells.permute(0, 3, 1, 2)).permute(0, 2, 3, 1))
        flat = seen.flatten(1, 2)
        whole = torch.cat([flat.mean(1), (self.rival(flat).softmax(1) * flat).sum(1)], dim=1)
        return cells + self.narrow(F.gelu(self.widen(seen) + self.whole(whole)[:, None, None]))


def blurred(maps: Tensor, sigmas: Tensor) -> Tensor:
    """Each of (..., len(sigmas), rows, columns) under its Gaussian. No mass leaves the image."""

    def spreading(length: int) -> Tensor:
        at = torch.arange(length, device=maps.device)
        # The limit keeps denormal numbers out, which are slow.
        taps = (-0.5 * ((at[:, None] - at) / sigmas[:, None, None]) ** 2).clamp(min=-30).exp()
        return taps / taps.sum(1, keepdim=True)

    return spreading(maps.shape[-2]) @ maps @ spreading(maps.shape[-1]).mT


def _stretched(grid: Tensor, rows: int, columns: int) -> Tensor:
    return F.interpolate(grid, (rows, columns), mode="bilinear", align_corners=True)
