"""MobileNetV3-Large (Howard et al., 2019), run straight from timm's weights.

timm itself needs torchvision, which must match PyTorch's build exactly.
"""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_weights

# Each stage's blocks, the stride of its first, and its activation.
_STAGES = ((2, 2, F.relu), (3, 2, F.relu), (4, 2, F.hardswish), (2, 1, F.hardswish))
_STAGES += ((3, 2, F.hardswish),)
CHANNELS = 4 * 40 + 80 + 112 + 672 + 160 + 960


def folded(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """The weights with each batch norm worked into the convolution before it."""
    pairs = {"conv_stem": "bn1", "blocks.0.0.conv_dw": "blocks.0.0.bn1"}
    pairs["blocks.0.0.conv_pw"] = "blocks.0.0.bn2"
    for stage, (n_blocks, *_) in enumerate(_STAGES, 1):
        for block in (f"blocks.{stage}.{number}." for number in range(n_blocks)):
            layers = enumerate(("conv_pw", "conv_dw", "conv_pwl"), 1)
            pairs |= {block + layer: f"{block}bn{number}" for number, layer in layers}
    for layer, norm in pairs.items():
        parts = ("running_mean", "running_var", "weight", "bias")
        mean, variance, gain, bias = (weights[f"{norm}.{part}"] for part in parts)
        weights[f"{layer}.weight"], weights[f"{layer}.bias"] = fuse_conv_bn_weights(
            weights[f"{layer}.weight"], None, mean, variance, 1e-5, gain, bias
        )
    return weights


def mobilenet(weights: Mapping[str, Tensor], pixels: Tensor) -> Tensor:
    """For each 16 pixels: what the last four stages give, and the wide inside of the last two."""

    def convolve(values: Tensor, layer: str, stride: int = 1) -> Tensor:
        taps, bias = weights[f"{layer}.weight"], weights[f"{layer}.bias"]
        groups = values.shape[1] // taps.shape[1]
        return F.conv2d(values, taps, bias, stride, taps.shape[3] // 2, groups=groups)

    def excite(values: Tensor, block: str) -> Tensor:
        if f"{block}se.conv_reduce.weight" not in weights:
            return values
        squeezed = F.relu(convolve(values.mean((2, 3), keepdim=True), f"{block}se.conv_reduce"))
        return values * F.hardsigmoid(convolve(squeezed, f"{block}se.conv_expand"))

    values = F.hardswish(convolve(pixels, "conv_stem", 2), inplace=True)
    values += convolve(F.relu_(convolve(values, "blocks.0.0.conv_dw")), "blocks.0.0.conv_pw")
    outputs, insides = {}, {}
    for stage, (n_blocks, stride, activate) in enumerate(_STAGES, 1):
        for later in range(n_blocks):
            block = f"blocks.{stage}.{later}."
            wide = activate(convolve(values, f"{block}conv_pw"), True)
            wide = activate(convolve(wide, f"{block}conv_dw", 1 if later else stride), True)
            narrow = convolve(excite(wide, block), f"{block}conv_pwl")
            values = values + narrow if later else narrow
            outputs[stage], insides[stage] = values, wide  # the last block's stay
    coarse = torch.cat([outputs[5], insides[5]], dim=1)
    coarse = F.interpolate(coarse, outputs[4].shape[2:], mode="bilinear")
    parts = [F.pixel_unshuffle(outputs[2], 2), outputs[3], outputs[4], insides[4], coarse]
    return torch.cat([part[0].permute(1, 2, 0) for part in parts], dim=2)
