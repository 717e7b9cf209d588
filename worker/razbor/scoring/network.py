"""Opens a checkpoint on the fastest path that agrees with transformers."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor

from razbor.scoring import bert, modernbert
from razbor.scoring.cpu import product_dtype
from razbor.scoring.families import TOKENIZER, CheckpointError
from razbor.scoring.scorer import Precision
from razbor.scoring.stock import Stock, load_model, with_packed_products
from razbor.scoring.tokens import Tokens, Vocabulary
from razbor.scoring.tuned import Encoder, Tuned

log = logging.getLogger(__name__)

# Encoders with room for more are rarely trained on more for these tasks, and attention is quadratic.
LONGEST_WINDOW = 512

# The largest difference on the probes, as a share of the largest output, or of 1 if that is more.
TOLERANCE = {torch.float32: 0.001, torch.bfloat16: 0.06}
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
    if vocabulary.size > model.get_input_embeddings().num_embeddings:
        raise CheckpointError(f"{TOKENIZER} has more tokens than the weights do, so it is another model's")
    probes = _probes(vocabulary, window(model.config))
    expected = read(Stock(model), probes)
    if not expected.isfinite().all():
        raise CheckpointError("its outputs are not finite numbers")
    for dtype in dict.fromkeys((product_dtype(precision), torch.float32)):
        network = _faster(model, dtype)
        difference = float((read(network, probes) - expected).abs().max() / expected.abs().max().clamp(min=1))
        if difference <= TOLERANCE[dtype]:
            if isinstance(network, Tuned):
                # The file stays mapped for the table alone. A new mapping lets go of all the pages read so far.
                network.encoder.table = (
                    load_model(folder, classifier=classifier).get_input_embeddings().weight
                )
            return network
        failed, fallback = ("fp32", "transformers") if dtype == torch.float32 else ("bf16", "fp32")
        log.warning(
            "The tuned path in %s differs from transformers by %.2g on %s. Using %s, which is slower.",
            failed,
            difference,
            folder,
            fallback,
        )
        del network
    return Stock(model)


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
