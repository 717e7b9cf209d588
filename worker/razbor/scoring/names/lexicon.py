"""Distinct words with all that ranking needs of each. Word 0 is the padding."""

import unicodedata
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cache

import numpy as np
import torch
from anyascii import anyascii
from numpy.typing import NDArray
from torch import Tensor

from razbor.scoring.names.network import DIMENSIONS

Numbers = NDArray[np.int32]


@cache
def script_of(letter: str) -> int:
    return zlib.crc32(unicodedata.name(letter, "").partition(" ")[0].encode()) // 2


@dataclass(frozen=True)
class Traits:
    vectors: Tensor
    written: NDArray[np.object_]
    latin: NDArray[np.object_]
    sizes: Numbers
    endings: Numbers
    """The length and the last letter of the Latin reading."""
    scripts: Numbers
    initial: NDArray[np.bool_]
    """A lone letter of an alphabet. One Chinese or Korean character is a whole word."""

    @classmethod
    def of(cls, words: Sequence[str], vectors: Tensor) -> "Traits":
        latin = [word if word.isascii() else anyascii(word).lower() for word in words]
        return cls(
            vectors,
            np.array(words, object),
            np.array(latin, object),
            np.array([len(word) for word in latin], np.int32),
            np.array([ord(word[-1:] or " ") for word in latin], np.int32),
            np.array([script_of(word[:1] or " ") for word in words], np.int32),
            np.array([len(word) == 1 and word.isalpha() and word < "\u3000" for word in words], bool),
        )

    def joined(self, more: "Traits") -> "Traits":
        arrays = (
            np.concatenate([getattr(self, own.name), getattr(more, own.name)]) for own in fields(self)[1:]
        )
        return Traits(torch.cat([self.vectors, more.vectors]), *arrays)


class Lexicon:
    def __init__(self, encode: Callable[[Sequence[str]], Tensor]) -> None:
        self._encode = encode
        self._numbers = {"": 0}
        self.traits = Traits.of([""], torch.zeros(1, DIMENSIONS))

    def add(self, names: Sequence[Sequence[str]]) -> Numbers:
        """[names, most words]: the number of each word, new ones encoded."""
        new = [
            word
            for word in dict.fromkeys(word for name in names for word in name)
            if word not in self._numbers
        ]
        if new:
            self.traits = self.traits.joined(Traits.of(new, self._encode(new)))
            self._numbers.update(
                zip(new, range(len(self._numbers), len(self._numbers) + len(new)), strict=True)
            )
        lengths = np.array([len(name) for name in names], int)
        numbers = np.zeros((len(names), lengths.max(initial=1)), np.int32)
        numbers[np.arange(numbers.shape[1]) < lengths[:, None]] = [
            self._numbers[w] for name in names for w in name
        ]
        return numbers

    def sums(self, names: Numbers) -> Tensor:
        """The names' vectors, of unit length."""
        summed = torch.nn.functional.embedding_bag(torch.from_numpy(names), self.traits.vectors, mode="sum")
        return torch.nn.functional.normalize(summed)
