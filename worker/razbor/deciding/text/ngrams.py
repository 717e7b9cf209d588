"""Character n-grams, hashed with array operations: microseconds a text, and no vocabulary to store."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, vstack

from razbor.contracts import limits
from razbor.deciding.inputs import Floats

BUCKET_BITS = 20
BUCKETS = 1 << BUCKET_BITS
LONGEST = 5
# The start of a word, its stem, says more than its ending.
WORD_START = 2.0
# Counting takes ten times the memory of its result.
_COUNTED_AT_ONCE = 4_096

_TOKEN = re.compile(r"\w+|[^\w\s]")
_MIX = np.uint64(0x9E3779B97F4A7C15)


def count_ngrams(texts: Sequence[str]) -> csr_array:
    """[texts, BUCKETS] counts, damped by a logarithm."""
    if len(texts) > _COUNTED_AT_ONCE:
        starts = range(0, len(texts), _COUNTED_AT_ONCE)
        return vstack(
            [count_ngrams(texts[start : start + _COUNTED_AT_ONCE]) for start in starts], format="csr"
        )
    lines = [f" {' '.join(_TOKEN.findall(text[: limits.SIGNAL_CHARACTERS].casefold()))} " for text in texts]
    characters = np.frombuffer("".join(lines).encode("utf-32-le", "replace"), np.uint32).astype(np.uint64)
    owners = np.repeat(np.arange(len(lines), dtype=np.uint64), [len(line) for line in lines])
    starts_word = characters == ord(" ")
    hashes, found = characters * _MIX, []
    for size in range(2, LONGEST + 1):
        hashes = (hashes[:-1] ^ (hashes[:-1] >> 29) ^ characters[size - 1 :]) * _MIX
        own = owners[: len(hashes)]
        # The lowest bit of a bucket says whether its n-grams start a word.
        keys = (own << BUCKET_BITS) | (hashes >> (65 - BUCKET_BITS) << 1) | starts_word[: len(hashes)]
        found.append(keys[own == owners[size - 1 :]])
    keys, counts = np.unique(np.concatenate(found), return_counts=True)
    bounds = np.searchsorted(keys >> BUCKET_BITS, np.arange(len(lines) + 1, dtype=np.uint64))
    columns = (keys & (BUCKETS - 1)).astype(np.int32)
    values = (1 + np.log(counts)) * np.where(columns & 1, WORD_START, 1)
    return csr_array((values.astype(np.float32), columns, bounds.astype(np.int32)), (len(lines), BUCKETS))


def rarity(counts: csr_array, besides: int = 0) -> Floats:
    """Inverse document frequency of every bucket, were it in so many texts `besides` these."""
    texts_with = np.full(BUCKETS, besides, np.int64)
    # Unlike `bincount`, it makes no wider copy of the indices.
    np.add.at(texts_with, counts.indices, 1)
    return np.asarray(1 + np.log((1 + counts.shape[0]) / (1 + texts_with)), np.float32)


def weigh(counts: csr_array, weights: Floats) -> csr_array:
    """TF-IDF rows of unit length."""
    values = weights[counts.indices]
    values *= counts.data
    # No row is empty: even a blank text has its padding.
    lengths = np.sqrt(np.add.reduceat(values**2, counts.indptr[:-1]))
    values /= np.repeat(lengths, np.diff(counts.indptr))
    return csr_array((values, counts.indices, counts.indptr), counts.shape)
