"""The labelled sets, and a disk cache of what the models say about them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
import yaml

from razbor.contracts.model import DEFAULT_EMBEDDER
from razbor.deciding.inputs import EMBEDDING_DEPTHS, Floats, Ints, Mask, OptionWords, Score, Texts
from razbor.scoring.checkpoints.locate import resolve, resolve_embedder
from razbor.scoring.models import load_embedder, load_scorer
from razbor.scoring.scorer import Ask

CROSS_ENCODER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
# Folder, task file and label column.
SETS = {
    "spb_requests": ("spb_requests", "task.yaml", "label"),
    "spb_reasons": ("spb_requests", "task-reason.yaml", "reason"),
    "massive_ru": ("massive_ru", "task.yaml", "label"),
    "sentiment_ru": ("sentiment_ru", "task.yaml", "label"),
    "clinc150": ("clinc150", None, "label"),
}
OUT_OF_SCOPE = "oos"


@dataclass
class Corpus:
    """`train` and `test` index the rows. An answer of len(words) is "none of these"."""

    name: str
    texts: list[str]
    answers: Ints
    train: Ints
    test: Ints
    words: tuple[str, ...]
    ordered: bool
    cache: Path

    @cached_property
    def options(self) -> OptionWords:
        return OptionWords(self.words, self._embedded(f"{self.name}-options", self.words), self.ordered)

    @cached_property
    def vectors(self) -> Floats:
        return self._embedded(SETS[self.name][0], self.texts)

    def take(self, rows: Ints) -> Texts:
        return Texts([self.texts[row] for row in rows], self.vectors[rows])

    def draw(self, labels: int, seed: int) -> Ints:
        return np.random.default_rng(seed).permutation(self.train)[:labels]

    def cross_encoder(self, rows: Ints) -> Score:
        path = self.cache / f"{self.name}-scores.npy"
        if not path.exists():
            np.save(path, np.full((len(self.texts), len(self.words)), np.nan, np.float32))

        def score(asked: Mask) -> Floats:
            known = np.load(path, mmap_mode="r+")
            missing = asked & np.isnan(known[rows])
            wanted = [(row, np.flatnonzero(own)) for row, own in zip(rows, missing, strict=True) if own.any()]
            if wanted:
                asks = [Ask(self.texts[row], tuple(self.words[at] for at in own)) for row, own in wanted]
                results = load_scorer(resolve(CROSS_ENCODER)).score(asks)
                for (row, own), result in zip(wanted, results, strict=True):
                    known[row, own] = result.values
            return np.array(known[rows])

        return score

    def _embedded(self, name: str, texts: list[str] | tuple[str, ...]) -> Floats:
        path = self.cache / f"{name}-vectors-{'-'.join(f'{depth:.2f}' for depth in EMBEDDING_DEPTHS)}.npy"
        if not path.exists():
            np.save(path, load_embedder(resolve_embedder(DEFAULT_EMBEDDER)).embed(texts, EMBEDDING_DEPTHS))
        return np.load(path)


def load(data: Path, cache: Path, name: str) -> Corpus:
    folder, task_file, column = SETS[name]
    train, test = (
        pl.read_csv(data / folder / f"{part}.csv", infer_schema=False) for part in ("train", "test")
    )
    table = pl.concat([train, test])
    if task_file:
        task = yaml.safe_load((data / folder / task_file).read_text(encoding="utf-8"))
    else:
        keys = sorted(set(table[column]) - {OUT_OF_SCOPE})
        task = {"type": "choice", "options": {key: key.replace("_", " ") for key in keys}}
    options = task["options"] if isinstance(task["options"], dict) else {key: key for key in task["options"]}
    places = {key: place for place, key in enumerate([*options, OUT_OF_SCOPE])}
    texts = table["text"].to_list()
    # razbor learns from distinct texts only.
    distinct = np.flatnonzero(train["text"].is_first_distinct())
    answers = np.array([places[label] for label in table[column]])
    cache.mkdir(parents=True, exist_ok=True)
    test_rows = np.arange(len(train), len(table))
    return Corpus(
        name, texts, answers, distinct, test_rows, tuple(options.values()), task["type"] == "scale", cache
    )
