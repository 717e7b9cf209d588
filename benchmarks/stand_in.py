"""A stand-in for Ru-Jev, and Ru-Jev's published way of running it.

    python benchmarks/stand_in.py DATA FOLDER [--fine-tune]

ModernBERT-base has Ru-Jev's architecture and cost, with an English vocabulary. It is saved into FOLDER in
Ru-Jev's format, under a head fitted on the frozen encoder's outputs for DATA/massive_ru/train.csv.
Ru-Jev's own encoder is fine-tuned, which --fine-tune imitates in about five minutes.
"""

import argparse
import csv
import json
import random
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
import transformers
from safetensors.torch import load_file, save_file

from razbor.scoring.runtime.cpu import prepare_process
from razbor.scoring.runtime.network import open_network
from razbor.scoring.runtime.tokens import Vocabulary

BASE = "answerdotai/ModernBERT-base"
# The standard deviation of Ru-Jev's logits.
SPREAD = 2.5
HEAD_ROWS = 1200
TEMPERATURE_ROWS = 300
TUNING_ROWS = 1600
TUNING_BATCH_ROWS = 8
WRONG_OPTIONS = 3
PENALTY = 0.01


def massive(data: Path, split: str) -> tuple[list[str], list[str], tuple[str, ...]]:
    """MASSIVE's distinct English texts, their scenarios, and the 18 scenarios as options."""
    with (data / "massive_ru" / f"{split}.csv").open(encoding="utf-8", newline="") as file:
        labels = {row["text_en"]: row["label"] for row in csv.DictReader(file)}
    return list(labels), list(labels.values()), tuple(sorted(set(labels.values())))


def plain_recipe(folder: Path) -> Callable[[str, Sequence[str]], np.ndarray]:
    """From a text and its options to raw scores: transformers in fp32, one padded batch per decision."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    encoder = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32).eval()
    head = torch.nn.Linear(encoder.config.hidden_size, 1)
    head.load_state_dict(load_file(folder / "head.safetensors"))
    max_len = json.loads((folder / "calibration.json").read_text())["max_len"]

    @torch.inference_mode()
    def score(text: str, options: Sequence[str]) -> np.ndarray:
        pairs = tokenizer(
            [text] * len(options),
            list(options),
            padding=True,
            truncation=True,
            max_length=max_len,
            return_tensors="pt",
        )
        return head(encoder(**pairs).last_hidden_state[:, 0])[:, 0].numpy()

    return score


def build(data: Path, folder: Path, *, fine_tune: bool) -> None:
    decisions = _decisions(data)
    encoder = transformers.AutoModel.from_pretrained(BASE, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(BASE)
    tokenizer.save_pretrained(folder)
    if fine_tune:
        _fine_tune(encoder, tokenizer, decisions[-TUNING_ROWS:])
    encoder.save_pretrained(folder)

    states = _states(folder, decisions[: HEAD_ROWS + TEMPERATURE_ROWS])
    weight = _fit(states[:HEAD_ROWS])
    weight *= SPREAD / (states @ weight).std()
    save_file({"weight": weight[None], "bias": -(states @ weight).mean()[None]}, folder / "head.safetensors")
    held_out = states[HEAD_ROWS:] @ weight
    temperature = min(np.arange(0.2, 8.0, 0.01), key=lambda candidate: _loss(held_out / candidate))
    (folder / "calibration.json").write_text(
        json.dumps({"temperature": round(temperature, 2), "max_len": 256})
    )


def _decisions(data: Path) -> list[list[tuple[str, str]]]:
    """The pairs of each training row: with the right option first, then with a few wrong ones."""
    texts, labels, options = massive(data, "train")
    draw = random.Random(0)
    return [
        [(text, option) for option in (label, *draw.sample(sorted(set(options) - {label}), WRONG_OPTIONS))]
        for text, label in zip(texts, labels, strict=True)
    ]


def _loss(logits: torch.Tensor) -> torch.Tensor:
    """Cross-entropy over each row's options, as Ru-Jev was trained."""
    return -logits.log_softmax(1)[:, 0].mean()


def _fine_tune(
    encoder: transformers.PreTrainedModel,
    tokenizer: transformers.PreTrainedTokenizerBase,
    decisions: list[list[tuple[str, str]]],
) -> None:
    torch.manual_seed(0)
    head = torch.nn.Linear(encoder.config.hidden_size, 1)
    encoder.get_input_embeddings().requires_grad_(False)
    decisions = sorted(decisions, key=lambda pairs: len(tokenizer.tokenize(pairs[0][0])))
    batches = [decisions[at : at + TUNING_BATCH_ROWS] for at in range(0, len(decisions), TUNING_BATCH_ROWS)]
    random.Random(0).shuffle(batches)
    optimiser = torch.optim.AdamW([*encoder.parameters(), *head.parameters()], lr=5e-5, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimiser, len(batches) // 16, len(batches))
    for batch in batches:
        inputs = tokenizer([pair for pairs in batch for pair in pairs], padding=True, return_tensors="pt")
        with torch.autocast("cpu", torch.bfloat16):
            states = encoder(**inputs).last_hidden_state[:, 0]
        _loss(head(states.float()).view(len(batch), -1)).backward()
        torch.nn.utils.clip_grad_norm_(encoder.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()


def _states(folder: Path, decisions: list[list[tuple[str, str]]]) -> torch.Tensor:
    """[rows, options, width] at position 0."""
    vocabulary = Vocabulary(folder)
    network = open_network(folder, vocabulary, "auto", lambda network, pairs: network.first(pairs))
    encoded = [vocabulary.pair(*map(vocabulary.encode, pair)) for pairs in decisions for pair in pairs]
    return network.first(encoded).clone().unflatten(0, (len(decisions), -1))


def _fit(states: torch.Tensor) -> torch.Tensor:
    centred = states - states.mean(1, keepdim=True)
    centred /= centred.std()
    weight = torch.zeros(states.shape[-1], requires_grad=True)
    optimiser = torch.optim.LBFGS([weight], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        value = _loss(centred @ weight) + PENALTY * weight.square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    return weight.detach()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fine-tune", action="store_true")
    arguments = parser.parse_args()
    prepare_process(threads=None)
    build(arguments.data, arguments.folder, fine_tune=arguments.fine_tune)
