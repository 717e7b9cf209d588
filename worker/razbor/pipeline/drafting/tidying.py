"""One label column, with each answer under one spelling."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz import process
from rapidfuzz.distance import DamerauLevenshtein

from razbor.contracts import limits
from razbor.contracts.errors import InputError, LimitError
from razbor.contracts.question import BooleanQuestion
from razbor.kinds.options.answers import Boolean
from razbor.kinds.options.spellings import bare, first_answer

_YES_OR_NO = Boolean(BooleanQuestion(type="boolean"))
_CODE = re.compile(r"[+-]?\d+([.,]\d+)?")
_WHOLE = re.compile(r"[.,]0\Z")
_DIGITS = re.compile(r"\d+")
# One slip of a key for so many characters, and never more than two.
_CHARACTERS_A_SLIP, _SLIPS = 6, 2


@dataclass(frozen=True, eq=False)
class Tidied:
    column: str
    labels: list[str]
    """For each row; empty if it has none."""
    merged: dict[str, list[str]]
    """A label's other spellings. The import takes these as they are."""
    several: Counter[str]
    """The cells that hold more than one answer."""
    yes_no: bool = False

    @property
    def counts(self) -> Counter[str]:
        return Counter(filter(None, self.labels))

    def doubtful(self) -> list[tuple[str, str]]:
        """Labels that may be one, the rarer first. Another number is another label."""
        names = [name for name, _ in self.counts.most_common()]
        bares, pairs = [bare(name) for name in names], []
        for place, own in enumerate(bares):
            slips = min(len(own) // _CHARACTERS_A_SLIP, _SLIPS)
            near = process.extract(own, bares[:place], scorer=DamerauLevenshtein.distance, score_cutoff=slips)
            like = [other for text, _, other in near if _DIGITS.findall(text) == _DIGITS.findall(own)]
            pairs += [(names[place], names[other]) for other in like[:1]]
        return pairs


def tidied(column: str, cells: Sequence[str]) -> Tidied:
    written = Counter(filter(None, cells))
    answers = {cell: _YES_OR_NO.parse(cell, None) for cell in written}
    if set(answers.values()) == {"yes", "no"}:
        return Tidied(column, [answers.get(cell) or "" for cell in cells], {}, Counter(), yes_no=True)

    known = set(map(bare, written))
    firsts = {cell: first_answer(cell, lambda part: bare(part) in known) or cell for cell in written}
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for cell, count in written.items():
        spellings[_identity(firsts[cell])][firsts[cell]] += count
    usual = {identity: _usual(own) for identity, own in spellings.items()}
    _check(column, list(usual.values()))
    labels = {cell: usual[_identity(first)] for cell, first in firsts.items()}
    return Tidied(
        column,
        [labels.get(cell, "") for cell in cells],
        {
            usual[identity]: [name for name in own if name != usual[identity]]
            for identity, own in spellings.items()
            if len(own) > 1
        },
        Counter({cell: count for cell, count in written.items() if firsts[cell] != cell}),
    )


def _identity(label: str) -> str:
    """The codes 1.1 and 1.10 are one number, and two options."""
    return _WHOLE.sub("", label) if _CODE.fullmatch(label) else bare(label)


def _usual(spellings: Counter[str]) -> str:
    return " ".join(max(spellings, key=lambda name: (spellings[name], -len(name))).split())


def _check(column: str, labels: Sequence[str]) -> None:
    advice = "Name a column whose answers repeat; `razbor init FILE` lists them."
    if not labels:
        raise InputError(f"The column {column!r} is empty. {advice}")
    if len(labels) > limits.OPTIONS:
        raise LimitError(
            f"The column {column!r} has {len(labels):,} different values, and a question may have "
            f"{limits.OPTIONS:,} options. {advice}"
        )
    if max(map(len, labels)) > limits.OPTION_CHARACTERS:
        raise LimitError(
            f"The column {column!r} has a value of over {limits.OPTION_CHARACTERS:,} characters. {advice}"
        )
