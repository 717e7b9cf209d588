"""Token ids for texts and pairs, and the windows in which a long text is read."""

from bisect import bisect_right
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tokenizers import Encoding, Tokenizer

from razbor.contracts import limits
from razbor.scoring.checkpoints.families import TOKENIZER, CheckpointError

Ids = tuple[int, ...]


class Tokens(NamedTuple):
    """One sequence as the model reads it. Token type 1 starts at `second`."""

    ids: Ids
    second: int


@dataclass(frozen=True)
class Passage:
    """A text's ids, between those of the words that every window must keep."""

    before: Ids
    text: Ids
    after: Ids


class Vocabulary:
    """Tokenises each segment alone and joins the ids by the tokenizer's own template."""

    def __init__(self, source: Path | Tokenizer) -> None:
        """From a checkpoint's folder, or from a tokenizer that is already loaded."""
        try:
            self._tokenizer = (
                Tokenizer.from_file(str(source / TOKENIZER)) if isinstance(source, Path) else source
            )
        except Exception as error:  # The library raises nothing narrower.
            raise CheckpointError(f"{TOKENIZER} cannot be read ({error})") from error
        # A saved tokenizer may carry these over from its training.
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._single = _special_runs(self._tokenizer.encode("a"))
        pair = self._tokenizer.encode("a", "a")
        self._pair = _special_runs(pair)
        if len(self._single) != 2 or len(self._pair) != 3:
            raise CheckpointError(f"{TOKENIZER} does not mark where the two texts of a pair meet")
        # The second segment's type may start on a special token before it.
        tail = len(self.encode("a")) + len(self._pair[2])
        self._typed_early = sum(pair.type_ids) - tail if any(pair.type_ids) else None
        self.single_specials = sum(map(len, self._single))
        self.pair_specials = sum(map(len, self._pair))

    def check_fits(self, embeddings: int) -> None:
        if self._tokenizer.get_vocab_size() > embeddings:
            raise CheckpointError(
                f"{TOKENIZER} has more tokens than the weights do, so it is another model's"
            )

    def encode(self, text: str) -> Ids:
        return tuple(self._encoding(text).ids)

    def passage(self, before: str, text: str, after: str) -> Passage:
        """Tokenised as one string, because tokens may merge across the joins."""
        encoding = self._encoding(before + text + after)
        ids = tuple(encoding.ids)
        if not before and not after:
            return Passage((), ids, ())
        ends = [end for _, end in encoding.offsets]
        start, stop = bisect_right(ends, len(before)), bisect_right(ends, len(before) + len(text))
        return Passage(ids[:start], ids[start:stop], ids[stop:])

    def single(self, ids: Ids) -> Tokens:
        joined = self._single[0] + ids + self._single[1]
        return Tokens(joined, len(joined))

    def pair(self, first: Ids, second: Ids) -> Tokens:
        opening = self._pair[0] + first + self._pair[1]
        joined = opening + second + self._pair[2]
        return Tokens(joined, len(joined) if self._typed_early is None else len(opening) - self._typed_early)

    def _encoding(self, text: str) -> Encoding:
        # The tokenizer refuses a lone surrogate; it becomes one "?", so offsets hold.
        return self._tokenizer.encode(text.encode(errors="replace").decode(), add_special_tokens=False)


def _special_runs(encoding: Encoding) -> list[Ids]:
    """The special tokens before, between and after the segments."""
    runs: list[Ids] = [()]
    in_segment = False
    for token, special in zip(encoding.ids, encoding.special_tokens_mask, strict=True):
        if special:
            runs[-1] += (token,)
        elif not in_segment:
            runs.append(())
        in_segment = not special
    return runs


def windows(ids: Ids, room: int, overlap: int) -> tuple[list[Ids], bool]:
    """Full windows of `room` ids, evenly spread, and whether the limit on their number left ids unread."""
    if len(ids) <= room:
        return [ids], False
    stride = room - overlap
    last = min(len(ids) - room, stride * (limits.TEXT_WINDOWS - 1))
    steps = -(-last // stride)
    starts = (last * step // steps for step in range(steps + 1))
    return [ids[start : start + room] for start in starts], last + room < len(ids)
