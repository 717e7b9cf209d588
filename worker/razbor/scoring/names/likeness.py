"""How alike a name and each of its candidates are, word by word: the inputs of the ranker."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from rapidfuzz.distance import OSA, Indel
from rapidfuzz.process import cpdist
from torch.nn import functional

from razbor.scoring.names.lexicon import Lexicon, Numbers

Floats = NDArray[np.floating]

CANDIDATES, FEATURES = 48, 41
_MOST_EDITS = 4
_FEMININE = ord("a")


@dataclass(frozen=True)
class Side:
    lexicon: Lexicon
    words: Numbers
    """[pairs, most words]"""


def likeness(asked: Side, offered: Side, shares: Floats, candidates: int, entries: int) -> Floats:
    """[names, candidates, FEATURES]. `shares` has each registry word's frequency, and `entries` its size."""
    one, other = asked.lexicon.traits, offered.lexicon.traits
    whole = (asked.lexicon.sums(asked.words) * offered.lexicon.sums(offered.words)).sum(dim=1).numpy()
    left, right, cosines = _paired(asked, offered)
    paired = left > 0
    short = paired & (one.initial[left] | other.initial[right])
    full = paired & ~short
    one_script = paired & (one.scripts[left] == other.scripts[right])

    spelling, edits, begins_alike = np.ones((3, *left.shape), np.float32)
    spelling[full] = cpdist(
        one.latin[left[full]], other.latin[right[full]], scorer=Indel.normalized_similarity
    )
    typed = full & one_script
    edits[~typed] = 0
    edits[typed] = cpdist(one.written[left[typed]], other.written[right[typed]], scorer=OSA.distance)
    begins_alike[short] = [
        first[0] == second[0] if same else first_read[:1] == second_read[:1]
        for same, first, second, first_read, second_read in zip(
            one_script[short], one.written[left[short]], other.written[right[short]],
            one.latin[left[short]], other.latin[right[short]], strict=True,
        )
    ]  # fmt: skip
    sizes = np.log1p(np.minimum(one.sizes[left], other.sizes[right])) - 2
    # An ending tells a woman from a man, and a patronymic from a surname.
    ends = one.endings[left], other.endings[right]
    endings = [
        ends[0] != ends[1],
        (ends[0] == _FEMININE) != (ends[1] == _FEMININE),
        np.minimum(abs(one.sizes[left] - other.sizes[right]), 4) / 2,
    ]
    rarity = -np.log(shares[right] + 1 / entries) / 10

    # The two worst pairs of whole words, and the best. A name with fewer has perfect ones in their place.
    by_word = np.stack(
        [
            5 * (1 - cosines),
            2 * (1 - spelling),
            np.minimum(edits, _MOST_EDITS),
            one_script,
            sizes,
            rarity,
            *endings,
        ],
        -1,
    )
    by_word = np.pad(by_word * full[..., None], ((0, 0), (0, 1), (0, 0)))
    order = np.argsort(
        np.pad(np.where(full, cosines, 2), ((0, 0), (0, 1)), constant_values=2), axis=1, kind="stable"
    )
    counts, rows = full.sum(axis=1), np.arange(len(left))
    best = order[rows, np.maximum(counts - 1, 0)]
    asked_size, offered_size = one.sizes[asked.words].sum(axis=1), other.sizes[offered.words].sum(axis=1)
    # How like the name the last candidate is tells of a crowd beyond it, unless the candidates are all there is.
    crowd = whole.reshape(-1, candidates).min(axis=1) * (candidates == CANDIDATES)
    features = [
        by_word[rows, order[:, 0]],
        by_word[rows, order[:, 1]],
        by_word[rows, best],
        5 * (1 - whole),
        5 * (1 - np.repeat(crowd, candidates)),
        np.minimum(counts, 4) - 2,
        (rarity * full).sum(axis=1),
        np.minimum(short.sum(axis=1), 3),
        np.where(short & ~one_script, cosines - 1, 0).min(axis=1),
        (short & one_script & (begins_alike == 0)).any(axis=1),
        (short & ~one_script & (begins_alike == 0)).sum(axis=1),
        np.minimum((asked.words > 0).sum(axis=1) - paired.sum(axis=1), 3),
        np.minimum((offered.words > 0).sum(axis=1) - paired.sum(axis=1), 3),
        np.log((1 + asked_size) / (1 + offered_size)),
        (endings[1] * full).sum(axis=1),
        np.minimum(edits.sum(axis=1), _MOST_EDITS),
        np.full(len(left), np.log10(np.clip(entries, 300, 100_000)) - 4),
    ]
    return np.column_stack(features).astype(np.float32).reshape(-1, candidates, FEATURES)


def _paired(asked: Side, offered: Side) -> tuple[Numbers, Numbers, Floats]:
    """Each word with at most one of the other name's, the likest pair first. Word 0 where none is left."""
    one, other = (
        functional.normalize(side.lexicon.traits.vectors[torch.from_numpy(side.words)], dim=2)
        for side in (asked, offered)
    )
    cosines = (one @ other.mT).numpy()
    initials = (
        asked.lexicon.traits.initial[asked.words][:, :, None]
        | offered.lexicon.traits.initial[offered.words][:, None]
    )
    # Two initials agree too easily to go ahead of whole words that are alike.
    claims = np.where(initials, np.minimum(cosines, 0.5) + cosines / 100, cosines)
    claims[(asked.words == 0)[:, :, None] | (offered.words == 0)[:, None]] = -np.inf
    rows, steps = np.arange(len(cosines)), []
    for _ in range(min(cosines.shape[1:])):
        first, second = np.divmod(claims.reshape(len(rows), -1).argmax(axis=1), claims.shape[2])
        found = np.isfinite(claims[rows, first, second])
        steps.append(
            (
                asked.words[rows, first] * found,
                offered.words[rows, second] * found,
                cosines[rows, first, second],
            )
        )
        claims[rows, first], claims[rows, :, second] = -np.inf, -np.inf
    left, right, own = (np.column_stack(part) for part in zip(*steps, strict=True))
    return left, right, own
