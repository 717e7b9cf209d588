"""Older formats to the ones that razbor reads. This is the only place where a pickle is opened."""

import json
import pickle
from pathlib import Path

import torch
import transformers
from safetensors.torch import save_file

from razbor.scoring.checkpoints.families import TOKENIZER, WEIGHTS, CheckpointError


def convert_weights(pickles: list[Path], target: Path) -> None:
    if len(pickles) == 1:
        convert_tensors(pickles[0], target / WEIGHTS[0])
        return
    places: dict[str, str] = {}
    for number, path in enumerate(pickles, start=1):
        shard = f"model-{number:05}-of-{len(pickles):05}.safetensors"
        places |= dict.fromkeys(convert_tensors(path, target / shard), shard)
    (target / WEIGHTS[1]).write_text(json.dumps({"metadata": {}, "weight_map": places}))


def convert_tensors(source: Path, target: Path) -> list[str]:
    """Returns the tensors' names. `weights_only` lets a pickle build tensors, and run nothing."""
    try:
        tensors = torch.load(source, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError) as error:
        raise CheckpointError(f"{source.name} is damaged, or holds code, which razbor never runs") from error
    if not isinstance(tensors, dict) or not all(
        isinstance(value, torch.Tensor) for value in tensors.values()
    ):
        raise CheckpointError(f"{source.name} holds something other than named tensors")
    # One at a time, to spare memory. Tied weights share theirs, which safetensors refuses.
    for name, tensor in tensors.items():
        tensors[name] = tensor.clone(memory_format=torch.contiguous_format)
    save_file(tensors, target, {"format": "pt"})
    return list(tensors)


def convert_tokenizer(source: Path, target: Path) -> None:
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            source, trust_remote_code=False, local_files_only=True
        )
    except Exception as error:  # Each format fails in its own way, down to a bare Exception.
        cause = " ".join(str(error).split())
        raise CheckpointError(f"it has no {TOKENIZER}, and transformers cannot make one ({cause})") from error
    # With no vocabulary file, transformers builds a tokenizer of the special tokens alone.
    if not any((source / name).exists() for name in tokenizer.vocab_files_names.values()):
        raise CheckpointError("it has no tokenizer")
    tokenizer.save_pretrained(target)
