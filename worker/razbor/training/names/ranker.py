"""Training the ranker, on made-up registries that are searched for names which the encoder has not seen."""

import random
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from razbor.scoring.names.encoder import NameEncoder
from razbor.scoring.names.index import NameIndex
from razbor.scoring.names.lexicon import Lexicon
from razbor.scoring.names.likeness import CANDIDATES
from razbor.training.names.batches import families
from razbor.training.names.contrast import Pair, mistyped
from razbor.training.names.people import (
    GIVEN_NAMES,
    Word,
    any_people,
    russian_people,
    russian_stems,
    shortened,
)
from razbor.training.watcher import Watcher

_SIZES = (100, 2_000, 40_000)
# The side of a pair that is asked for, and the side that the registry has.
_DIRECTIONS = ((0, 1), (1, 0), (0, 0), (1, 1))
_QUERIES, _ABSENT, _TYPOS = 300, 0.3, 0.12
_SHORTENED_QUERIES, _SHORTENED_ENTRIES = 0.3, 0.08
_RUSSIAN_SCENES = 4
_POOL_WORDS = 10_000
# Data sets have their share of pairs that are no spellings of each other. One in a full name would teach
# that a wrong word does not matter.
_LEAST_COSINE = 0.55
_EPOCHS, _BATCH, _RATE = 24, 256, 0.01


def fit_ranker(
    encoder: NameEncoder, seen: Sequence[Pair], unseen: Sequence[Pair], seed: int, watcher: Watcher
) -> None:
    draw, pairs = random.Random(seed), [*unseen, *seen]
    searches, groups = [], families(pairs)
    with watcher.progress(len(groups)) as advance:
        for done, family in enumerate(groups, 1):
            own, rest = (
                [pairs[at] for at in part]
                for part in (family[family < len(unseen)], family[family >= len(unseen)])
            )
            searches += [_search(encoder, *scene, draw) for scene in _scenes(encoder, own, rest, draw)]
            advance(done)
    if not searches:
        return
    features, right = (torch.cat(part) for part in zip(*searches, strict=True))
    watcher.say(f"The ranker's loss on {len(right):,} searches: {_descend(encoder, features, right):.3f}.")


def _scenes(
    encoder: NameEncoder, unseen: list[Pair], rest: list[Pair], draw: random.Random
) -> Iterator[tuple[list[Pair], int]]:
    """People as (the name asked for, the name in the registry), and how many of the first are asked for."""
    words = [_sound_words(encoder, part[:_POOL_WORDS]) for part in (unseen, rest)]
    stems = [russian_stems(part) for part in words]
    for size, (asked, stored) in product(_SIZES, _DIRECTIONS):
        count = min(_QUERIES, size, len(unseen))
        real = draw.sample(unseen, count) + draw.sample(rest, min(size - count, len(rest)))
        if count and len(real) > 2 * CANDIDATES and (asked != stored or size < _SIZES[-1]):
            yield [(pair[asked], pair[stored]) for pair in real], count
        for make, (own, other) in [(any_people, words), *[(russian_people, stems)] * _RUSSIAN_SCENES]:
            if len(own) > 2 * GIVEN_NAMES:
                yield (
                    [
                        (
                            shortened(pair[asked], draw, _SHORTENED_QUERIES),
                            shortened(pair[stored], draw, _SHORTENED_ENTRIES),
                        )
                        for pair in make(own, other, size, count, draw)
                    ],
                    count,
                )


def _sound_words(encoder: NameEncoder, pairs: Sequence[Pair]) -> list[Word]:
    single = [(left[0], right[0]) for left, right in pairs if len(left) == len(right) == 1]
    lexicon = Lexicon(encoder.vectors)
    one, other = (lexicon.sums(lexicon.add([[word[side]] for word in single])) for side in (0, 1))
    return [
        word
        for word, cosine in zip(single, (one * other).sum(dim=1).tolist(), strict=True)
        if cosine > _LEAST_COSINE
    ]


def _search(
    encoder: NameEncoder, people: list[Pair], count: int, draw: random.Random
) -> tuple[Tensor, Tensor]:
    """The ranker's inputs, and which candidates are right; the last column stands for "none"."""
    present = [
        number
        for number in range(len(people))
        if number >= min(count, len(people) - CANDIDATES) or draw.random() > _ABSENT
    ]
    asked = [mistyped(name, draw) if draw.random() < _TYPOS else name for name, _ in people[:count]]
    index = NameIndex(encoder)
    index.add([""] * len(present), [" ".join(people[number][1]) for number in present])
    places, features = (np.concatenate(part) for part in zip(*index.candidates(asked), strict=True))
    right = np.array(present)[places] == np.arange(count)[:, None]
    return torch.from_numpy(features), torch.from_numpy(np.column_stack([right, ~right.any(axis=1)]))


def _descend(encoder: NameEncoder, features: Tensor, right: Tensor) -> float:
    optimiser = torch.optim.AdamW(encoder.ranker.parameters(), _RATE, weight_decay=0.05)
    steps = -(-len(right) // _BATCH)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, total_steps=steps * _EPOCHS)
    for _ in range(_EPOCHS):
        total = 0.0
        for batch in torch.randperm(len(right)).split(_BATCH):
            scores = functional.pad(encoder.ranker(features[batch])[..., 0], (0, 1))
            loss = functional.cross_entropy(scores, right[batch].float())
            loss.backward()
            optimiser.step()
            optimiser.zero_grad()
            rates.step()
            total += loss.item() / steps
    return total
