"""Finding a name among many: a vector search for candidates, then a closer look at each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import faiss
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from razbor.scoring.names.encoder import NameEncoder
from razbor.scoring.names.lexicon import Lexicon, Numbers
from razbor.scoring.names.likeness import CANDIDATES, Floats, Side, likeness
from razbor.scoring.names.network import DIMENSIONS
from razbor.scoring.names.words import likeliest_words, with_initials, words_of

SHOWN = 10
# Up to here the search is exact. Beyond, it scans 32-byte codes, which need no rebuilding as entries come and go.
EXACT_ENTRIES = 30_000
_CODE_PARTS, _CODE_BITS, _CODE_BLOCK = 64, 4, 32
_ROUGH_CANDIDATES = 400
_CODEBOOK_SAMPLE = 4_096
_CHUNK_ENTRIES = 50_000
_CHUNK_NAMES = 128
# In log-odds: two letters with no dots may as well be a short name.
_INITIALS_DOUBT = 0.5
# The ranker has met no smaller registry, and in one every word would seem common.
_LEAST_ENTRIES = 64


@dataclass(frozen=True)
class Found:
    """For each name its best ids, and their scores: [names, SHOWN], with -inf where there are fewer."""

    keys: list[list[str]]
    scores: Floats


class NameIndex:
    def __init__(self, encoder: NameEncoder) -> None:
        faiss.omp_set_num_threads(torch.get_num_threads())
        self._encoder = encoder
        self.lexicon = Lexicon(encoder.vectors)
        self.words: Numbers = np.zeros((0, 1), np.int32)
        self._keys: NDArray[Any] = np.zeros(0, np.dtypes.StringDType())
        self._shares: Floats | None = None
        self._search: faiss.Index = faiss.IndexFlatIP(DIMENSIONS)

    def __len__(self) -> int:
        return len(self.words)

    def add(self, keys: Sequence[str], names: Sequence[str]) -> None:
        new, known = self.lexicon.add([likeliest_words(name) for name in names]), len(self)
        width = max(new.shape[1], self.words.shape[1])
        self.words = np.vstack(
            [np.pad(part, ((0, 0), (0, width - part.shape[1]))) for part in (self.words, new)]
        )
        self._keys, self._shares = np.append(self._keys, np.array(keys, self._keys.dtype)), None
        if len(self) > EXACT_ENTRIES and isinstance(self._search, faiss.IndexFlat):
            known, self._search = (
                0,
                faiss.IndexPQFastScan(DIMENSIONS, _CODE_PARTS, _CODE_BITS, faiss.METRIC_INNER_PRODUCT),
            )
            self._search.train(self.lexicon.sums(self.words[:: len(self) // _CODEBOOK_SAMPLE].copy()).numpy())
        for start in range(known, len(self), _CHUNK_ENTRIES):
            self._search.add(self.lexicon.sums(self.words[start : start + _CHUNK_ENTRIES]).numpy())

    def keep(self, kept: NDArray[np.bool_]) -> None:
        # Faiss leaves old codes in a part-filled last block, and they would spoil the next that are added.
        # So that block is taken out too, and put back.
        places = np.flatnonzero(kept)
        tail = places[len(places) - len(places) % _CODE_BLOCK :]
        self._search.remove_ids(faiss.IDSelectorBatch(np.concatenate([np.flatnonzero(~kept), tail])))
        if len(tail):
            self._search.add(self.lexicon.sums(self.words[tail]).numpy())
        self.words, self._keys, self._shares = self.words[kept], self._keys[kept], None

    def candidates(self, names: Sequence[Sequence[str]]) -> Iterator[tuple[NDArray[np.int64], Floats]]:
        """For some of the names at a time: the places of their candidates, and the ranker's inputs for those."""
        entries = max(len(self), _LEAST_ENTRIES)
        if self._shares is None:
            self._shares = np.bincount(self.words.ravel()) / entries
        count = min(CANDIDATES, len(self))
        for start in range(0, len(names), _CHUNK_NAMES):
            # A lexicon of their own, so that the registry's does not grow with every name asked for.
            lexicon = Lexicon(self._encoder.vectors)
            asked = lexicon.add(names[start : start + _CHUNK_NAMES])
            places = self._nearest(lexicon.sums(asked), count)
            offered = self.words[places.ravel()]
            offered = offered[:, : max(offered.any(axis=0).sum(), 1)].copy()
            sides = Side(lexicon, np.repeat(asked, count, axis=0)), Side(self.lexicon, offered)
            yield places, likeness(*sides, self._shares, count, entries)

    def _nearest(self, vectors: Tensor, count: int) -> NDArray[np.int64]:
        if isinstance(self._search, faiss.IndexFlat):
            return np.asarray(self._search.search(vectors.numpy(), count)[1])
        # Codes rank roughly, so many more are fetched and then ranked by their true vectors.
        rough = self._search.search(vectors.numpy(), min(_ROUGH_CANDIDATES, len(self)))[1]
        stored = self.lexicon.sums(self.words[rough.ravel()]).view(*rough.shape, DIMENSIONS)
        return np.take_along_axis(rough, (stored @ vectors[..., None])[..., 0].topk(count).indices.numpy(), 1)

    def find(self, names: Sequence[str]) -> Found:
        """An id scores as its best spelling, under the better reading of the name."""
        ranked = list(self._ranked([words_of(name) for name in names]))
        others = {place: words for place, name in enumerate(names) if (words := with_initials(name))}
        for place, own in zip(others, self._ranked(list(others.values())), strict=True):
            ranked[place] += [(score - _INITIALS_DOUBT, key) for score, key in own]
        found = Found([], np.full((len(names), SHOWN), -np.inf))
        for scores, own in zip(found.scores, ranked, strict=True):
            best: dict[str, float] = {}
            for score, key in sorted(own, reverse=True):
                best.setdefault(key, score)
            found.keys.append(list(best)[:SHOWN])
            scores[: len(best)] = list(best.values())[:SHOWN]
        return found

    @torch.no_grad()
    def _ranked(self, names: Sequence[Sequence[str]]) -> Iterator[list[tuple[float, str]]]:
        for places, features in self.candidates(names):
            scores = self._encoder.ranker(torch.from_numpy(features))[..., 0]
            for own in zip(scores.tolist(), self._keys[places].tolist(), strict=True):
                yield list(zip(*own, strict=True))
