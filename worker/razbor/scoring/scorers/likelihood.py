"""The log-likelihood of several outputs of a T5 for one input, in one pass.

The outputs lie end to end in one decoder sequence, under a mask that hides them from each other. T5's
positions are relative, so each is read as if it stood alone. The encoder, and the keys and values of
cross-attention, are computed once for them all.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from razbor.scoring.runtime.batches import in_batches
from razbor.scoring.runtime.cpu import product_dtype
from razbor.scoring.runtime.products import product
from razbor.scoring.runtime.stock import MOST_PADDING, padded, with_packed_products
from razbor.scoring.runtime.tokens import Ids, Tokens
from razbor.scoring.scorer import Precision

# Attention is quadratic in the decoder's sequence, so outputs past this many tokens start another.
LONGEST_RUN = 1_024
# Each position has a logit for every token of the vocabulary.
_LOGIT_ROWS = 256


class Query(NamedTuple):
    context: Ids
    outputs: tuple[Ids, ...]

    @property
    def tokens(self) -> Tokens:
        return Tokens(tuple(chain(self.context, *self.outputs)), len(self.context))


class Likelihood:
    def __init__(self, model: Any, precision: Precision) -> None:
        self._config = config = model.config
        self._encoder, self._decoder = (
            with_packed_products(half, product_dtype(precision)) for half in (model.encoder, model.decoder)
        )
        scale = config.d_model**-0.5 if getattr(config, "scale_decoder_outputs", False) else 1.0
        # In fp32: logits reach 50, where bf16 moves in steps of a quarter.
        self._logits = product(model.lm_head.weight * scale, None, torch.float32)
        start = getattr(config, "decoder_start_token_id", None)
        self._start: int = config.pad_token_id if start is None else start

    def of(self, queries: Sequence[Query]) -> dict[Query, list[float]]:
        if not queries:
            return {}
        runs = {query: list(_runs(query)) for query in queries}
        distinct = {run.tokens: run for run in chain.from_iterable(runs.values())}
        width = max(len(run.outputs) for run in distinct.values())
        sums = in_batches(
            lambda batch: self._read([distinct[tokens] for tokens in batch], width),
            list(distinct),
            most_padding=MOST_PADDING,
        )
        scored = dict(zip(distinct, sums.tolist(), strict=True))
        return {
            query: [value for run in own for value in scored[run.tokens][: len(run.outputs)]]
            for query, own in runs.items()
        }

    def _read(self, batch: list[Query], width: int) -> Tensor:
        inputs = padded(self._config, [Tokens(query.context, len(query.context)) for query in batch])
        wanted = _rows([list(chain(*query.outputs)) for query in batch], 0)
        given = _rows(
            [[token for ids in query.outputs for token in (self._start, *ids[:-1])] for query in batch], 0
        )
        owners = _rows([[at for at, ids in enumerate(query.outputs) for _ in ids] for query in batch], width)
        hidden = ~(owners[:, :, None] == owners[:, None]).tril()
        states = self._decoder(
            input_ids=given,
            attention_mask=torch.zeros(hidden.shape).masked_fill_(hidden, torch.finfo().min)[:, None],
            encoder_hidden_states=self._encoder(**inputs).last_hidden_state,
            encoder_attention_mask=inputs["attention_mask"],
            use_cache=False,
        ).last_hidden_state
        real = owners < width
        by_token = torch.zeros(owners.shape)
        by_token[real] = torch.cat(
            [
                self._logits(some).log_softmax(dim=1).gather(1, tokens[:, None])[:, 0]
                for some, tokens in zip(
                    states[real].split(_LOGIT_ROWS), wanted[real].split(_LOGIT_ROWS), strict=True
                )
            ]
        )
        return torch.zeros(len(batch), width + 1).scatter_add_(1, owners, by_token)[:, :width]


def _rows(rows: list[list[int]], filler: int) -> Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=filler)


def _runs(query: Query) -> Iterator[Query]:
    start = size = 0
    for at, output in enumerate(query.outputs):
        if size and size + len(output) > LONGEST_RUN:
            yield Query(query.context, query.outputs[start:at])
            start, size = at, 0
        size += len(output)
    yield Query(query.context, query.outputs[start:])
