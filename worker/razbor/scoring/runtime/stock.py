"""A checkpoint as transformers loads and runs it: the reference, and the path for every other encoder."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub.errors import StrictDataclassError
from safetensors import SafetensorError
from torch import Tensor, nn

from razbor.scoring.checkpoints.families import CheckpointError, Listing
from razbor.scoring.runtime.batches import in_batches
from razbor.scoring.runtime.products import product
from razbor.scoring.runtime.tokens import Tokens

# Padding tokens that cost about as much as starting another batch.
MOST_PADDING = 64


def load_model(folder: Path, *, classifier: bool) -> Any:
    """An encoder, with or without its classifier. Of a T5, that is its first half."""
    if classifier:
        return load_with(transformers.AutoModelForSequenceClassification, folder)
    loader = transformers.AutoModelForTextEncoding if Listing.of(folder).is_t5 else transformers.AutoModel
    # Only a classifier reads the pooler.
    return load_with(loader, folder, unread=("pooler.",))


def load_with(loader: Any, folder: Path, unread: tuple[str, ...] = ()) -> Any:
    """In fp32. Weights saved so stay mapped from their file, and processes share those pages."""
    transformers.logging.disable_progress_bar()
    # Its table of unused weights is noise, and missing ones are refused below.
    transformers.logging.set_verbosity_error()
    try:
        model, report = loader.from_pretrained(
            folder,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            local_files_only=True,
            output_loading_info=True,
        )
    except (ValueError, RuntimeError, SafetensorError, StrictDataclassError) as error:
        raise CheckpointError(f"transformers refuses it ({str(error).splitlines()[0]})") from error
    missing = sorted(name for name in report["missing_keys"] if not name.startswith(unread))
    if missing:
        raise CheckpointError(f"it lacks weights, which would be filled at random: {', '.join(missing[:4])}")
    return model.eval().requires_grad_(False)


def with_packed_products(model: Any, dtype: torch.dtype) -> Any:
    """A twin on the same weights whose encoder multiplies in `dtype`; all else stays in fp32."""
    twin = deepcopy(model, {id(parameter): parameter for parameter in model.parameters()})
    for module in twin.base_model.modules():
        if isinstance(module, nn.Linear):
            _pack(module, dtype)
    return twin


def _pack(linear: Any, dtype: torch.dtype) -> None:
    multiply = product(linear.weight, linear.bias, dtype)
    linear.forward = lambda x: multiply(x).float()


class Stock:
    def __init__(self, model: Any) -> None:
        self._model = model
        self.config = model.config

    def logits(self, sequences: Sequence[Tokens]) -> Tensor:
        return in_batches(
            lambda batch: self._model(**padded(self.config, batch)).logits,
            sequences,
            most_padding=MOST_PADDING,
        )

    def first(self, sequences: Sequence[Tokens]) -> Tensor:
        def read(batch: list[Tokens]) -> Tensor:
            states: Tensor = self._model(**padded(self.config, batch)).last_hidden_state
            return states[:, 0].clone()

        return in_batches(read, sequences, most_padding=MOST_PADDING)

    def means(self, sequences: Sequence[Tokens], layers: Sequence[int]) -> Tensor:
        def read(batch: list[Tokens]) -> Tensor:
            inputs = padded(self.config, batch)
            output = self._model(**inputs, output_hidden_states=True)
            states = (*output.hidden_states[:-1], output.last_hidden_state)
            mask = inputs["attention_mask"][:, :, None]
            return torch.stack([(states[layer] * mask).sum(1) / mask.sum(1) for layer in layers], dim=1)

        return in_batches(read, sequences, most_padding=MOST_PADDING)


def padded(config: Any, batch: list[Tokens]) -> dict[str, Tensor]:
    length = max(len(tokens.ids) for tokens in batch)
    pad = (config.pad_token_id or 0,)
    positions = torch.arange(length)
    mask = positions < torch.tensor([[len(tokens.ids)] for tokens in batch])
    inputs = {
        "input_ids": torch.tensor([tokens.ids + pad * (length - len(tokens.ids)) for tokens in batch]),
        "attention_mask": mask.long(),
    }
    if getattr(config, "type_vocab_size", 0) > 1:
        second = positions >= torch.tensor([[tokens.second] for tokens in batch])
        inputs["token_type_ids"] = (second & mask).long()
    return inputs
