"""MobileNetV3-Large (Howard et al., 2019), run straight from timm's weights.

timm itself needs torchvision, which must match PyTorch's build exactly.
"""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional as F

# Each stage's blocks, the stride of its first, and its activation.
_STAGES = ((2, 2, F.relu), (3, 2, F.relu), (4, 2, F.hardswish), (2, 1, F.hardswish))
_STAGES += ((3, 2, F.hardswish),)
CHANNELS = 4 * 40 + 80 + 112 + 672 + 160 + 960


def mobilenet(weights: Mapping[str, Tensor], pixels: Tensor) -> Tensor:
    """For each 16 pixels: what the last four stages give, and the wide inside of the last two."""

    def convolve(values: Tensor, block: str, kernel: str, norm: str, stride: int = 1) -> Tensor:
        taps = weights[f"{block}{kernel}.weight"]
        groups = values.shape[1] // taps.shape[1]
        parts = ("running_mean", "running_var", "weight", "bias")
        mean, variance, gain, bias = (weights[f"{block}{norm}.{part}"] for part in parts)
        # Scaling the kernel is cheaper than scaling its result.
        gain = gain / (variance + 1e-5).sqrt()
        taps = taps * gain[:, None, None, None]
        return F.conv2d(values, taps, bias - mean * gain, stride, taps.shape[3] // 2, groups=groups)

    def excite(values: Tensor, block: str) -> Tensor:
        def layer(name: str) -> tuple[Tensor, Tensor]:
            return weights[f"{block}se.{name}.weight"], weights[f"{block}se.{name}.bias"]

        if f"{block}se.conv_reduce.weight" not in weights:
            return values
        squeezed = F.relu(F.conv2d(values.mean((2, 3), keepdim=True), *layer("conv_reduce")))
        return values * F.hardsigmoid(F.conv2d(squeezed, *layer("conv_expand")))

    values = F.hardswish(convolve(pixels, "", "conv_stem", "bn1", 2), inplace=True)
    wide = F.relu_(convolve(values, "blocks.0.0.", "conv_dw", "bn1"))
    values = values + convolve(wide, "blocks.0.0.", "conv_pw", "bn2")
    outputs, insides = [], []
    for stage, (n_blocks, stride, activate) in enumerate(_STAGES, 1):
        for later in range(n_blocks):
            block = f"blocks.{stage}.{later}."
            wide = activate(convolve(values, block, "conv_pw", "bn1"), True)
            wide = activate(convolve(wide, block, "conv_dw", "bn2", 1 if later else stride), True)
            narrow = convolve(excite(wide, block), block, "conv_pwl", "bn3")
            values = values + narrow if later else narrow
        outputs.append(values)
        insides.append(wide)
    coarse = torch.cat([outputs[4], insides[4]], dim=1)
    coarse = F.interpolate(coarse, outputs[3].shape[2:], mode="bilinear")
    parts = [F.pixel_unshuffle(outputs[1], 2), outputs[2], outputs[3], insides[3], coarse]
    return torch.cat([part[0].permute(1, 2, 0) for part in parts], dim=2)
