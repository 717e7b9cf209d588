"""A name encoder's checkpoint: the network that gives words their vectors, and the one that ranks candidates."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from razbor.scoring.checkpoints.families import WEIGHTS, CheckpointError
from razbor.scoring.names.likeness import FEATURES
from razbor.scoring.names.network import DIMENSIONS, NameNetwork
from razbor.scoring.runtime.cpu import product_dtype
from razbor.scoring.scorer import Precision

_BATCH_WORDS = 256
_HIDDEN = 48


class NameEncoder(nn.Module):
    def __init__(self, precision: Precision) -> None:
        super().__init__()
        self.network, self.dtype = NameNetwork(), product_dtype(precision)
        self.ranker = nn.Sequential(
            nn.Linear(FEATURES, _HIDDEN),
            nn.SiLU(),
            nn.Linear(_HIDDEN, _HIDDEN),
            nn.SiLU(),
            nn.Linear(_HIDDEN, 1),
        )

    @torch.no_grad()
    def vectors(self, words: Sequence[str]) -> Tensor:
        batches = (words[start : start + _BATCH_WORDS] for start in range(0, len(words), _BATCH_WORDS))
        return torch.cat(
            [torch.zeros(0, DIMENSIONS), *(self.network(batch, self.dtype) for batch in batches)]
        )


def load(folder: Path, precision: Precision) -> NameEncoder:
    encoder = NameEncoder(precision)
    try:
        encoder.load_state_dict(load_file(folder / WEIGHTS[0]))
    except (SafetensorError, RuntimeError) as error:
        raise CheckpointError(f"its {WEIGHTS[0]} is damaged, or is not that of a name encoder") from error
    return encoder
