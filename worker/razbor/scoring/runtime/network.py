"""Opens a checkpoint on the fastest path that agrees with transformers."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor

from razbor.scoring.checkpoints.families import CheckpointError
from razbor.scoring.runtime import bert, modernbert
from razbor.scoring.runtime.cpu import product_dtype
from razbor.scoring.runtime.stock import Stock, load_model, with_packed_products
from razbor.scoring.runtime.tokens import Tokens, Vocabulary
from razbor.scoring.runtime.tuned import Encoder, Tuned
from razbor.scoring.scorer import Precision

logger = logging.getLogger(__name__)

# Encoders with room for more are rarely trained on more for these tasks, and attention is quadratic.
LONGEST_WINDOW = 512

# The largest difference on the probes, as a share of the largest output, or of 1 if that is more.
FP32_TOLERANCE = 0.001
BF16_TOLERANCE = 0.25
_PROBES = (
    ("Во дворе яма, и машины не могут проехать.", "ремонт дорог"),
    ("The heating has been off since Monday.", "weather"),
)
# Past ModernBERT's local attention, which spans 128.
_LONG_PROBE_TOKENS = 144

_ENCODERS: dict[Callable[[Any], bool], Callable[[Any, torch.dtype], Encoder]] = {
    modernbert.fits: modernbert.ModernBert,
    bert.fits: bert.Bert,
}


class Network(Protocol):
    """Each method gives one fp32 row per sequence, in their order."""

    @property
    def config(self) -> Any: ...

    def logits(self, sequences: Sequence[Tokens]) -> Tensor:
        """The outputs of a sequence classifier."""

    def first(self, sequences: Sequence[Tokens]) -> Tensor:
        """The last hidden state at position 0."""

    def means(self, sequences: Sequence[Tokens], layers: Sequence[int]) -> Tensor:
        """The mean hidden state after each of so many layers."""


def open_network(
    folder: Path,
    vocabulary: Vocabulary,
    precision: Precision,
    read: Callable[[Network, Sequence[Tokens]], Tensor],
    *,
    classifier: bool = False,
) -> Network:
    """`read` is how the caller will use the network, and so what is compared."""
    model = load_model(folder, classifier=classifier)
    vocabulary.check_fits(model.get_input_embeddings().num_embeddings)
    probes = _probes(vocabulary, window(model.config))
    expected = read(Stock(model), probes)
    if not expected.isfinite().all():
        raise CheckpointError("its outputs are not finite numbers")

    def agrees(network: Network, tolerance: float, name: str, fallback: str) -> bool:
        difference = float((read(network, probes) - expected).abs().max())
        if difference <= tolerance * max(1.0, float(expected.abs().max())):
            return True
        logger.warning(
            "%s differs from transformers by %.2g on %s. Using %s, which is slower.",
            name,
            difference,
            folder,
            fallback,
        )
        return False

    # Always in fp32 first: bf16's rounding could hide a small mistake in the architecture.
    network = _faster(model, torch.float32)
    if not agrees(network, FP32_TOLERANCE, "The tuned path", "transformers"):
        return Stock(model)
    if product_dtype(precision) == torch.bfloat16:
        del network
        network = _faster(model, torch.bfloat16)
        if not agrees(network, BF16_TOLERANCE, "The tuned path in bf16", "fp32"):
            network = _faster(model, torch.float32)
    if isinstance(network, Tuned):
        # Only the table needs the file mapped. A new mapping lets go of every page read so far.
        network.encoder.table = load_model(folder, classifier=classifier).get_input_embeddings().weight
    return network


def window(config: Any, trained_on: int = LONGEST_WINDOW) -> int:
    """The most tokens in one sequence, special ones included."""
    positions = int(getattr(config, "max_position_embeddings", trained_on)) - bert.first_position(config)
    return min(trained_on, positions)


def _faster(model: Any, dtype: torch.dtype) -> Network:
    for fits, encoder in _ENCODERS.items():
        if fits(model.config):
            return Tuned(encoder(model, dtype), model.config)
    return Stock(with_packed_products(model, dtype))


def _probes(vocabulary: Vocabulary, longest: int) -> list[Tokens]:
    pairs = [(vocabulary.encode(text), vocabulary.encode(option)) for text, option in _PROBES]
    (russian, _), (english, option) = pairs
    pairs.append((((russian + english) * _LONG_PROBE_TOKENS)[:_LONG_PROBE_TOKENS], option))
    room = longest - vocabulary.pair_specials
    return [vocabulary.pair(text[: room - len(option)], option) for text, option in pairs]
