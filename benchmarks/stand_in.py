"""A stand-in for Ru-Jev, and Ru-Jev's published way of running it.

    python benchmarks/stand_in.py DATA FOLDER

ModernBERT-base has Ru-Jev's architecture and cost, with an English vocabulary. It is saved into FOLDER in
Ru-Jev's format, under a head fitted on the frozen encoder's outputs for DATA/massive_ru/train.csv.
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

from razbor.scoring.cpu import prepare_process
from razbor.scoring.network import open_network
from razbor.scoring.tokens import Vocabulary

BASE = "answerdotai/ModernBERT-base"
# The standard deviation of Ru-Jev's logits.
SPREAD = 2.5
FIT_ROWS = 1500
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


def build(data: Path, folder: Path) -> None:
    transformers.AutoModel.from_pretrained(BASE, dtype=torch.float32).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(BASE).save_pretrained(folder)
    states = _states(data, folder)
    weight = _fit(states)
    weight *= SPREAD / (states @ weight).std()
    save_file({"weight": weight[None], "bias": -(states @ weight).mean()[None]}, folder / "head.safetensors")
    (folder / "calibration.json").write_text(json.dumps({"temperature": 1.0, "max_len": 256}))


def _states(data: Path, folder: Path) -> torch.Tensor:
    """[rows, options, width] at position 0, with the right option first and a few wrong ones after it."""
    texts, labels, options = massive(data, "train")
    vocabulary = Vocabulary(folder)
    network = open_network(folder, vocabulary, "auto", lambda network, pairs: network.first(pairs))
    draw = random.Random(0)
    pairs = [
        vocabulary.pair(vocabulary.encode(text), vocabulary.encode(option))
        for text, label in zip(texts[:FIT_ROWS], labels, strict=False)
        for option in (label, *draw.sample([other for other in options if other != label], WRONG_OPTIONS))
    ]
    return network.first(pairs).clone().unflatten(0, (-1, 1 + WRONG_OPTIONS))


def _fit(states: torch.Tensor) -> torch.Tensor:
    """Cross-entropy over each row's options, as Ru-Jev was trained."""
    centred = states - states.mean(1, keepdim=True)
    centred /= centred.std()
    weight = torch.zeros(states.shape[-1], requires_grad=True)
    optimiser = torch.optim.LBFGS([weight], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        value = -(centred @ weight).log_softmax(1)[:, 0].mean() + PENALTY * weight.square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    return weight.detach()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    prepare_process(threads=None)
    build(arguments.data, arguments.folder)
