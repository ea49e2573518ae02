"""DINOv2 ViT-S/14 (Oquab et al., 2024), run straight from its published weights.

transformers would take longer to import than several images take, and hides the class token's
attention unless it works out all the rest of it too.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional as F

_WIDTH, _HEADS, _BLOCKS, _PATCH_PX = 384, 6, 12, 14
_READ = (5, 7, 9, 11)
CHANNELS = len(_READ) * _WIDTH + _BLOCKS * _HEADS


def dino(weights: Mapping[str, Tensor], pixels: Tensor) -> Tensor:
    """For each patch: its token after four of the blocks, and all the class token's attention."""

    def layer(name: str) -> tuple[Tensor, Tensor]:
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    patches = F.conv2d(pixels, *layer("embeddings.patch_embeddings.projection"), _PATCH_PX)
    grid, places = patches.shape[2:], weights["embeddings.position_embeddings"][0]
    square = places[1:].T.unflatten(1, (math.isqrt(len(places)), -1))
    patches = patches + F.interpolate(square[None], grid, mode="bicubic")
    tokens = torch.cat([weights["embeddings.cls_token"][0] + places[:1], patches[0].flatten(1).T])
    # One array serves every block: fresh memory of this size costs more than the GELU does.
    read, attention, wide = [], [], tokens.new_empty(len(tokens), 4 * _WIDTH)
    for number in range(_BLOCKS):
        at = f"encoder.layer.{number}"
        normed = F.layer_norm(tokens, (_WIDTH,), *layer(f"{at}.norm1"), eps=1e-6)
        query, key, value = (
            F.linear(normed, *layer(f"{at}.attention.attention.{part}"))
            .view(1, len(tokens), _HEADS, -1)
            .transpose(1, 2)
            for part in ("query", "key", "value")
        )
        attention.append(_class_attention(query[0], key[0]))
        mixed = F.scaled_dot_product_attention(query, key, value)[0].transpose(0, 1).flatten(1)
        mixed = F.linear(mixed, *layer(f"{at}.attention.output.dense"))
        tokens.addcmul_(mixed, weights[f"{at}.layer_scale1.lambda1"])
        normed = F.layer_norm(tokens, (_WIDTH,), *layer(f"{at}.norm2"), eps=1e-6)
        weight, bias = layer(f"{at}.mlp.fc1")
        torch.ops.aten.gelu_(torch.addmm(bias, normed, weight.T, out=wide))
        narrow = F.linear(wide, *layer(f"{at}.mlp.fc2"))
        tokens.addcmul_(narrow, weights[f"{at}.layer_scale2.lambda1"])
        if number in _READ:
            read.append(F.layer_norm(tokens[1:], (_WIDTH,)))
    return torch.cat(read + attention, dim=1).unflatten(0, grid)


def _class_attention(query: Tensor, key: Tensor) -> Tensor:
    """(patches, heads): the logarithm of each patch's share, over an even share."""
    logits = (query[:, :1] @ key[:, 1:].mT)[:, 0] / math.sqrt(query.shape[-1])
    return (logits.log_softmax(1) + math.log(logits.shape[1])).clamp(min=-8).T / 2
