"""Repeats of one request. They are held out together and judged once, or they would flatter the threshold.

Two texts are repeats if they are nearly the same, or if they share most of the rare phrases of one of them.
Greetings and templates are common, so adding one hides no repeat, and sharing one makes none.
"""

import re
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csc_array, csr_array

from razbor.deciding.inputs import Floats, Ints

SAME_COSINE = 0.9
# N-grams are folded into this many signed sums, which gives a cosine near 0.9 to about 0.01.
SKETCH = 256
CHUNK, TILE = 1_024, 8_192

PHRASE_CHARACTERS = 12
READ_CHARACTERS = 600
# A phrase is rare in up to this share of the texts, within these bounds on their number.
RARE_SHARE, RARE_TEXTS = 0.03, (15, 50)
LEAST_COSINE = 0.3
# How much two texts share: a share of the rare phrases of one of them, and a number of phrases.
CLEARLY, LIKELY, POSSIBLY = (0.8, 12), (0.5, 20), (0.35, 1)
# Distinct requests are often possible repeats, and joining them would cost easy rows. So those count only
# where this share of the texts are likely repeats, and the ones left apart would add up.
MANY_REPEATS = 0.15

_WORD = re.compile(r"\w+")
_OWNER_BITS = 22
_MIX = np.uint64(0x9E3779B97F4A7C15)


def find_leaders(texts: Sequence[str], grams: csr_array) -> Ints:
    """For each text, the first one of its group. `grams` are their unit-length n-gram weights."""
    sketch = _sketch(grams)
    nearly_same = _first_nearly_same(sketch)
    later, earlier, shares, counts = _sharing_phrases(texts, sketch)

    def leaders(share: float, count: int) -> Ints:
        first, joined = nearly_same.copy(), (shares >= share) & (counts >= count)
        np.minimum.at(first, later[joined], earlier[joined])
        while (first[first] != first).any():
            first = first[first]
        return first

    distinct = np.sum(nearly_same == np.arange(len(texts)))
    many = len(np.unique(leaders(*LIKELY))) < (1 - MANY_REPEATS) * distinct
    return leaders(*(POSSIBLY if many else CLEARLY))


def _sketch(grams: csr_array) -> Floats:
    sketch = np.zeros((grams.shape[0], SKETCH), np.float32)
    for start in range(0, len(sketch), TILE):
        own = grams[start : start + TILE]
        signs = np.where(own.indices & SKETCH, np.float32(1), np.float32(-1))
        folded = csr_array((own.data * signs, own.indices % SKETCH, own.indptr), (own.shape[0], SKETCH))
        sketch[start : start + TILE] = folded.toarray()
    return np.asarray(sketch / np.maximum(np.linalg.norm(sketch, axis=1, keepdims=True), 1e-9))


def _first_nearly_same(sketch: Floats) -> Ints:
    first = np.arange(len(sketch))
    for start in range(0, len(sketch), CHUNK):
        for others in range(0, start + CHUNK, TILE):
            cosines = sketch[start : start + CHUNK] @ sketch[others : min(others + TILE, start + CHUNK)].T
            rows = np.flatnonzero(cosines.max(axis=1, initial=0) >= SAME_COSINE)
            if len(rows):
                np.minimum.at(first, start + rows, others + (cosines[rows] >= SAME_COSINE).argmax(axis=1))
    return first


def _sharing_phrases(texts: Sequence[str], sketch: Floats) -> tuple[Ints, Ints, Floats, Floats]:
    """Pairs of similar texts, with the share and the number of one's rare phrases that the other has."""
    phrases = _rare_phrases(texts)
    sizes, by_phrase, found = np.diff(phrases.indptr), phrases.T.tocsr(), []
    for start in range(0, len(texts), CHUNK):
        both = (phrases[start : start + CHUNK] @ by_phrase).tocoo()
        later, earlier = both.row + start, both.col
        shares = both.data / np.minimum(sizes[later], sizes[earlier])
        pairs = np.flatnonzero((earlier < later) & (shares >= POSSIBLY[0]))
        pairs = pairs[np.einsum("ij,ij->i", sketch[later[pairs]], sketch[earlier[pairs]]) >= LEAST_COSINE]
        found.append((later[pairs], earlier[pairs], shares[pairs], both.data[pairs]))
    later, earlier, shares, counts = map(np.concatenate, zip(*found, strict=True))
    return later, earlier, shares, counts


def _rare_phrases(texts: Sequence[str]) -> csr_array:
    """[texts, phrases]: which runs of characters each text has."""
    keys = np.concatenate(
        [_phrases(texts[start : start + TILE], start) for start in range(0, len(texts), TILE)]
    )
    keys.sort()
    owners = (keys & (1 << _OWNER_BITS) - 1).astype(np.int32)
    keys >>= _OWNER_BITS
    bounds = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]])) if len(keys) else [0]
    texts_with = np.diff(bounds)
    rare = np.repeat(texts_with <= np.clip(RARE_SHARE * len(texts), *RARE_TEXTS), texts_with)
    by_phrase = rare.astype(np.float32), owners, np.asarray(bounds, np.int32)
    phrases = csc_array(by_phrase, (len(texts), len(texts_with))).tocsr()
    phrases.eliminate_zeros()
    return phrases


def _phrases(texts: Sequence[str], first: int) -> Ints:
    """Each distinct phrase of each text, as a hash with the text's number in its lowest bits."""
    lines = [f" {' '.join(_WORD.findall(text[:READ_CHARACTERS].casefold()))} " for text in texts]
    joined = "".join(lines) + " " * PHRASE_CHARACTERS
    characters = np.frombuffer(joined.encode("utf-32-le", "replace"), np.uint32)
    owners = np.repeat(np.arange(len(lines) + 1), [*map(len, lines), PHRASE_CHARACTERS])
    hashes = np.zeros(len(joined) - PHRASE_CHARACTERS, np.uint64)
    for offset in range(PHRASE_CHARACTERS):
        hashes = (hashes ^ (hashes >> 29) ^ characters[offset : offset + len(hashes)]) * _MIX
    whole = owners[: len(hashes)] == owners[PHRASE_CHARACTERS - 1 : -1]
    numbers = (first + owners[: len(hashes)][whole]).astype(np.uint64)
    keys = np.sort(hashes[whole] >> _OWNER_BITS << _OWNER_BITS | numbers)
    return np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])
