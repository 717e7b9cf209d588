"""The model in training: an encoder and a linear head on position 0."""

from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from razbor.scoring.runtime.batches import in_batches
from razbor.scoring.runtime.cpu import product_dtype
from razbor.scoring.runtime.stock import padded
from razbor.scoring.runtime.tokens import Tokens
from razbor.scoring.scorer import Precision
from razbor.training import packing


class Student(nn.Module):
    """`guides` are dropped after training. There is one for each task, and it names the answer from the text's
    states alone: a pair by itself tells the encoder only whether one option fits."""

    def __init__(
        self,
        encoder: Any,
        head: nn.Linear,
        used_ids: Collection[int],
        options: Sequence[int],
        precision: Precision,
    ) -> None:
        super().__init__()
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        if self.device.type == "cuda":
            self._bf16 = precision != "fp32" and torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            self._bf16 = product_dtype(precision) == torch.bfloat16
        # On a GPU padding costs less than a kernel for each length.
        self._packs = self.device.type == "cpu" and packing.fits(encoder.config)
        if self._packs:
            encoder.set_attn_implementation(packing.ATTENTION)
        # In a list, so that it is neither trained, moved nor saved with the rest.
        self._whole_table = [encoder.get_input_embeddings()]
        encoder.set_input_embeddings(_UsedRows(encoder.get_input_embeddings().weight, used_ids))
        self.encoder, self.head = encoder, head
        self.guides = nn.ModuleList(nn.Linear(head.in_features, count) for count in options)
        self.requires_grad_(True).to(self.device)

    def forward(self, pairs: Sequence[Tokens], text_lengths: Sequence[int]) -> tuple[Tensor, Tensor]:
        """Each pair's score, and the mean state of its first tokens, which hold the text."""
        states, starts = self._states(pairs)
        places = torch.arange(len(states), device=self.device) - starts[:, None]
        in_text = ((places >= 0) & (places < starts.new_tensor(text_lengths)[:, None])).float()
        return self.head(states[starts])[:, 0], in_text @ states / in_text.sum(dim=1, keepdim=True)

    def read(self, pairs: Sequence[Tokens]) -> Tensor:
        """Scores with no gradient and no dropout, for any number of pairs."""

        def score(batch: list[Tokens]) -> Tensor:
            states, starts = self._states(batch)
            scores: Tensor = self.head(states[starts])[:, 0]
            return scores.cpu()

        self.eval()
        return in_batches(score, pairs)

    def _states(self, pairs: Sequence[Tokens]) -> tuple[Tensor, Tensor]:
        """[tokens, width] in fp32, and where each pair starts in it."""
        order = sorted(range(len(pairs)), key=lambda index: -len(pairs[index].ids))
        batch = [pairs[index] for index in order]
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._bf16):
            if self._packs:
                states, starts = packing.last_states(self.encoder, batch)
            else:
                inputs = padded(self.encoder.config, batch)
                output = self.encoder(**{name: values.to(self.device) for name, values in inputs.items()})
                states = output.last_hidden_state.flatten(0, 1)
                starts = torch.arange(len(batch)) * len(batch[0].ids)
        return states.float(), starts[torch.tensor(order).argsort()].to(self.device)

    @property
    def place(self) -> str:
        return f"{'GPU' if self.device.type == 'cuda' else 'CPU'} in {'bf16' if self._bf16 else 'fp32'}"

    def finish(self) -> None:
        """Gives the encoder its whole table of tokens back. No training can follow."""
        self.requires_grad_(False).cpu()
        used, (table,) = self.encoder.get_input_embeddings(), self._whole_table
        table.weight = nn.Parameter(table.weight.index_copy(0, used.ids, used.weight), requires_grad=False)
        self.encoder.set_input_embeddings(table)


class _UsedRows(nn.Module):
    """The embeddings of the tokens in the data. A multilingual table is several times the size of the
    layers, and the optimiser would spend most of its time and memory on rows that never get a gradient."""

    ids: Tensor
    places: Tensor

    def __init__(self, table: Tensor, ids: Collection[int]) -> None:
        super().__init__()
        self.register_buffer("ids", torch.tensor(sorted(ids)), persistent=False)
        # Only padding, which is masked, can be a token from outside the data.
        places = torch.zeros(len(table), dtype=torch.long).index_copy_(0, self.ids, torch.arange(len(ids)))
        self.register_buffer("places", places, persistent=False)
        self.weight = nn.Parameter(table[self.ids])

    def forward(self, ids: Tensor) -> Tensor:
        return functional.embedding(self.places[ids], self.weight)
