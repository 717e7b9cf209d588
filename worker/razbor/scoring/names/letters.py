"""What the name encoder reads: the UTF-8 bytes of each character, and those of its plain Latin reading.

A character takes one position for each letter of its reading, so `ж`, `zh` and `ジ` line up, and a script
that training never saw is still read by its sound.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from anyascii import anyascii
from numpy.typing import NDArray

_LONGEST_READING = 6
_FURTHEST = 12
# Rows of the one embedding table, for: the letter; its place in the reading; the character's first byte;
# its first two bytes; its third; the distance from the word's start; and from its end.
_SIZES = (128, _LONGEST_READING**2, 256, 4096, 256, _FURTHEST, _FURTHEST)
_OFFSETS = np.cumsum((0, *_SIZES[:-1]))
TABLE_ROWS = sum(_SIZES)
READING_ROWS = _SIZES[0]


@dataclass(frozen=True)
class Letters:
    """The positions of many words, end to end."""

    rows: NDArray[np.int64]
    lengths: NDArray[np.int64]


@cache
def _character(code: int) -> list[tuple[int, ...]]:
    first, second, third = (*chr(code).encode(errors="replace"), 0, 0)[:3]
    reading = anyascii(chr(code)).lower().encode()[:_LONGEST_READING] or b"\0"
    leading = (first & 63) * 64 + (second & 63) if second else 0
    return [
        (letter, (len(reading) - 1) * _LONGEST_READING + place, first if second else 0, leading, third)
        for place, letter in enumerate(reading)
    ]


def letters_of(words: Sequence[str]) -> Letters:
    """No word may be empty."""
    codes = np.frombuffer("".join(words).encode("utf-32-le", "replace"), np.uint32)
    distinct, which = np.unique(codes, return_inverse=True)
    readings = [_character(code) for code in distinct.tolist()]
    table = np.array([position for reading in readings for position in reading])
    sizes = np.array([len(reading) for reading in readings])
    lengths = np.add.reduceat(sizes[which], _starts(np.array([len(word) for word in words])))
    own = table[np.repeat(_starts(sizes)[which], sizes[which]) + _places(sizes[which])]
    from_start = _places(lengths)
    from_end = np.repeat(lengths - 1, lengths) - from_start
    distances = np.minimum(np.column_stack([from_start, from_end]), _FURTHEST - 1)
    return Letters(np.hstack([own, distances]) + _OFFSETS, lengths)


def _starts(lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.cumsum(lengths) - lengths


def _places(lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.arange(lengths.sum()) - np.repeat(_starts(lengths), lengths)
