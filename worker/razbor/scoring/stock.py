"""A checkpoint as transformers loads and runs it: the reference, and the path for every other encoder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from torch import Tensor

from razbor.scoring.batches import in_batches
from razbor.scoring.families import CheckpointError
from razbor.scoring.tokens import Tokens

BATCH_TOKENS = 2048


def load_model(folder: Path, *, classifier: bool) -> Any:
    """In fp32. Weights saved so stay mapped from their file, and processes share those pages."""
    loader = transformers.AutoModelForSequenceClassification if classifier else transformers.AutoModel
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
    except (ValueError, RuntimeError, SafetensorError) as error:
        raise CheckpointError(f"transformers refuses it ({str(error).splitlines()[0]})") from error
    # Only a classifier reads the pooler.
    missing = sorted(name for name in report["missing_keys"] if classifier or not name.startswith("pooler."))
    if missing:
        raise CheckpointError(f"it lacks weights, which would be filled at random: {', '.join(missing[:4])}")
    return model.eval().requires_grad_(False)


class Stock:
    def __init__(self, model: Any) -> None:
        self._model = model
        self.config = model.config

    def logits(self, sequences: Sequence[Tokens]) -> Tensor:
        return in_batches(lambda batch: self._model(**self._padded(batch)).logits, sequences, BATCH_TOKENS)

    def first(self, sequences: Sequence[Tokens]) -> Tensor:
        def read(batch: list[Tokens]) -> Tensor:
            states: Tensor = self._model(**self._padded(batch)).last_hidden_state
            return states[:, 0].clone()

        return in_batches(read, sequences, BATCH_TOKENS)

    def means(self, sequences: Sequence[Tokens], layers: Sequence[int]) -> Tensor:
        def read(batch: list[Tokens]) -> Tensor:
            inputs = self._padded(batch)
            output = self._model(**inputs, output_hidden_states=True)
            states = (*output.hidden_states[:-1], output.last_hidden_state)
            mask = inputs["attention_mask"][:, :, None]
            return torch.stack([(states[layer] * mask).sum(1) / mask.sum(1) for layer in layers], dim=1)

        return in_batches(read, sequences, BATCH_TOKENS)

    def _padded(self, batch: list[Tokens]) -> dict[str, Tensor]:
        length = len(batch[0].ids)
        pad = (self.config.pad_token_id or 0,)
        positions = torch.arange(length)
        mask = positions < torch.tensor([[len(tokens.ids)] for tokens in batch])
        inputs = {
            "input_ids": torch.tensor([tokens.ids + pad * (length - len(tokens.ids)) for tokens in batch]),
            "attention_mask": mask.long(),
        }
        if getattr(self.config, "type_vocab_size", 0) > 1:
            second = positions >= torch.tensor([[tokens.second] for tokens in batch])
            inputs["token_type_ids"] = (second & mask).long()
        return inputs
