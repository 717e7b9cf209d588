"""The cells of a column as numbers: one for each value however it is spelled, and n-grams of its words."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from hashlib import blake2b

import numpy as np
from scipy.sparse import csr_array

from razbor.deciding.inputs import Ints
from razbor.deciding.options.hints.counting import UNKNOWN
from razbor.deciding.text.ngrams import count_ngrams

READ_CHARACTERS = 200
# Cells are short, so few buckets do, and every column of every question stores a weight for each.
BUCKETS = 1 << 16

# Only words without digits are read. Ids and dates that grow along a sorted history would give its answers away.
_WORD = re.compile(r"\b[^\W\d]+\b")


class Cells:
    """`codes` has, for each row, an index into `values`, or UNKNOWN for an empty cell."""

    def __init__(self, cells: Sequence[str]) -> None:
        spellings = {cell: _plain(cell) for cell in dict.fromkeys(cells)}
        self.values, self.codes = _numbered([spellings[cell] for cell in cells])

    @cached_property
    def keys(self) -> Ints:
        """By value. A stored state holds these in place of the text."""
        hashes = (blake2b(value.encode("utf-8", "replace"), digest_size=8).digest() for value in self.values)
        return np.frombuffer(b"".join(hashes), "<i8")

    @cached_property
    def _phrases(self) -> tuple[list[str], Ints]:
        return _numbered([phrase_of(value) for value in self.values])

    @cached_property
    def phrase_codes(self) -> Ints:
        """For each row, a number shared by cells with the same words, or UNKNOWN if it has none."""
        return np.append(self._phrases[1], UNKNOWN)[self.codes]

    def grams(self, phrase_codes: Ints) -> csr_array:
        return fold_ngrams([self._phrases[0][code] for code in phrase_codes])


def phrase_of(cell: str) -> str:
    return " ".join(_WORD.findall(_plain(cell[:READ_CHARACTERS])))


def fold_ngrams(texts: Sequence[str]) -> csr_array:
    counts = count_ngrams(texts)
    folded = csr_array((counts.data, counts.indices % BUCKETS, counts.indptr), (len(texts), BUCKETS))
    folded.sum_duplicates()
    return folded


def _plain(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().replace("ё", "е").split())


def _numbered(texts: Sequence[str]) -> tuple[list[str], Ints]:
    """The distinct texts but for the empty one, and the place of each text among them."""
    places = {text: place for place, text in enumerate(dict.fromkeys(filter(None, texts)))}
    return list(places), np.array([places.get(text, UNKNOWN) for text in texts], np.int64)
