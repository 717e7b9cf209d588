"""The model that training starts from, and the checkpoint that it ends in."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import transformers
from safetensors.torch import save
from torch import nn

from razbor.contracts.model import ModelRef
from razbor.contracts.training import Epoch
from razbor.scoring.checkpoints.families import (
    CALIBRATION,
    CONFIG,
    HEAD,
    SEEN,
    TOKENIZER_FILES,
    CheckpointError,
    Listing,
)
from razbor.scoring.checkpoints.seen import Seen
from razbor.scoring.runtime.network import window
from razbor.scoring.runtime.stock import load_model
from razbor.scoring.runtime.tokens import Vocabulary
from razbor.scoring.scorers import ru_jev
from razbor.scoring.scorers.t5_tokens import END, PAD, t5_tokenizer
from razbor.training.workspace import write_whole

# Ru-Jev's own rate, for a checkpoint that can already score.
CONTINUING_RATE = 2e-5
# Any other base has the whole task to learn, and the wider it is, the lower the rate that it stands.
RATE_TIMES_WIDTH = 0.0384


@dataclass(frozen=True)
class Base:
    encoder: Any
    head: nn.Linear
    vocabulary: Vocabulary
    window: int
    learning_rate: float


def open_base(folder: Path, output: Path) -> Base:
    """Writes the tokenizer to `output` first, so that training reads with the very files that scoring will."""
    encoder = load_model(folder, classifier=False)
    for name in TOKENIZER_FILES:
        (output / name).unlink(missing_ok=True)
    if Listing.of(folder).is_t5:
        transformers.PreTrainedTokenizerFast(
            tokenizer_object=t5_tokenizer(folder),
            pad_token=PAD,
            eos_token=END,
            model_input_names=["input_ids", "attention_mask"],
        ).save_pretrained(output)
    else:
        for name in TOKENIZER_FILES:
            if (folder / name).exists():
                shutil.copyfile(folder / name, output / name)
    vocabulary = Vocabulary(output)
    vocabulary.check_fits(encoder.get_input_embeddings().num_embeddings)
    width = encoder.config.hidden_size
    head, rate = nn.Linear(width, 1), RATE_TIMES_WIDTH / width
    if (folder / HEAD).exists():
        weight, bias = ru_jev.read_head(folder / HEAD)
        if len(weight) != width:
            raise CheckpointError(f"{HEAD} was made for an encoder of another width")
        head.load_state_dict({"weight": weight[None], "bias": bias})
        rate = CONTINUING_RATE
    max_len = ru_jev.read_calibration(folder / CALIBRATION).max_len
    return Base(encoder, head, vocabulary, window(encoder.config, max_len), rate)


def save_checkpoint(output: Path, base: Base, origin: ModelRef, epoch: Epoch, seen: Seen) -> None:
    """The head comes last: without it, the folder is refused as a model."""
    base.encoder.save_pretrained(output)
    # safetensors writes for the owner alone, and workers may run as another user.
    for weights in output.glob("model*.safetensors"):
        shutil.copymode(output / CONFIG, weights)
    calibration = {
        "temperature": round(epoch.temperature, 4),
        "max_len": base.window,
        "base_model": str(origin),
        "epoch": epoch.number,
    }
    write_whole(output / CALIBRATION, json.dumps(calibration, indent=2).encode())
    write_whole(output / SEEN, seen.model_dump_json().encode())
    write_whole(output / HEAD, save(base.head.state_dict()))
