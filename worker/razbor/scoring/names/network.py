"""The name encoder: a vector for each word, from its bytes. A name's vector is the sum of its words'.

The sum makes word order meaningless, and lets a registry encode each distinct word once.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from razbor.scoring.names.letters import READING_ROWS, TABLE_ROWS, letters_of

WIDTH, INNER, LAYERS, DIMENSIONS = 192, 320, 3, 128
# Shapes are rounded up, so that oneDNN meets the same ones again and reuses its kernels.
_POSITION_STEP, _WORD_STEP = 256, 64


def _linear(layer: nn.Linear, x: Tensor) -> Tensor:
    return functional.linear(x, layer.weight.to(x.dtype), layer.bias.to(x.dtype))


def _norm(x: Tensor) -> Tensor:
    width = x.shape[1]
    return functional.layer_norm(x, (width,), x.new_ones(width), x.new_zeros(width))


class _Block(nn.Module):
    """Each position reads its two neighbours within the word."""

    def __init__(self) -> None:
        super().__init__()
        self.read, self.write = nn.Linear(3 * WIDTH, INNER), nn.Linear(INNER, WIDTH)

    def forward(self, x: Tensor, joined: Tensor) -> Tensor:
        own = _norm(x)
        around = torch.cat([(own * joined).roll(1, 0), own, own.roll(-1, 0) * joined], 1)
        return x + _linear(self.write, _linear(self.read, around).relu_())


class NameNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # What training never meets stays zero, and so adds nothing to the reading.
        self.table = nn.Parameter(torch.zeros(TABLE_ROWS, WIDTH))
        nn.init.normal_(self.table.data[:READING_ROWS], std=0.5)
        self.blocks = nn.ModuleList(_Block() for _ in range(LAYERS))
        self.detect = nn.Linear(WIDTH, 2 * WIDTH)
        self.direct = nn.Linear(2 * WIDTH, DIMENSIONS)
        self.read, self.write = nn.Linear(2 * WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, DIMENSIONS)

    def forward(self, words: Sequence[str], dtype: torch.dtype) -> Tensor:
        letters = letters_of(words)
        spare = -len(letters.rows) % _POSITION_STEP
        owners = np.pad(
            np.repeat(np.arange(len(words)), letters.lengths), (0, spare), constant_values=len(words)
        )
        device = self.table.device
        joined = torch.from_numpy(np.append(owners[1:] == owners[:-1], False)).to(device, dtype)[:, None]
        rows = torch.from_numpy(np.pad(letters.rows, ((0, spare), (0, 0)))).to(device)
        x = functional.embedding_bag(rows, self.table, mode="sum").to(dtype)
        for block in self.blocks:
            x = block(x, joined)
        found = _linear(self.detect, _norm(x)).relu_()
        room = len(words) + 1 + -(len(words) + 1) % _WORD_STEP
        pooled = (
            found.new_zeros(room, found.shape[1]).index_add(0, torch.from_numpy(owners).to(device), found) / 4
        )
        vectors = _linear(self.direct, pooled) + _linear(
            self.write, _linear(self.read, _norm(pooled)).relu_()
        )
        return vectors[: len(words)].float()
