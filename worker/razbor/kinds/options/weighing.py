"""The words that weighed most for an answer: each is left out in turn, and the judge is asked again."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from razbor.contracts import limits
from razbor.contracts.explanation import WeighedWords
from razbor.contracts.row import Clues, Context
from razbor.kinds.judge import DECIMALS, Verdict
from razbor.kinds.options.answers import Choice

_WORD = re.compile(r"\w+(?:[-'’]\w+)*")
# A text of more words is cut into passages, and only so many words of the most telling ones are weighed.
_WORDS, _PASSAGE_WORDS = 48, 12
# What one round of questions may cost: tokens of the cross-encoder, and the least and most texts.
_TOKENS, _LEAST_TEXTS, _MOST_TEXTS = 12_000, 6, 120
_SHOWN = 5
# In log-odds. Less is noise.
_LEAST_WEIGHT = 0.05


class Variant(NamedTuple):
    text: str
    question: str | None
    options: dict[str, str] | None
    clues: Clues | None
    parsed: None = None


class Target(NamedTuple):
    answer: Choice
    key: str


class Weighed(NamedTuple):
    words: dict[int, tuple[list[WeighedWords], list[WeighedWords]]]
    """By slot: for and against, the weightiest first."""
    whole: bool
    """False if only passages of the text were weighed."""


Ask = Callable[[Sequence[Variant]], list[list[Verdict]]]
"""Verdicts by slot and variant."""


def weigh(row: Context, targets: Mapping[int, Target], ask: Ask) -> Weighed:
    """`targets` are by slot. All of a form's questions share the variants."""
    base = Variant(row.text[: limits.SIGNAL_CHARACTERS], row.question, row.options, row.clues)
    if len(words := list(_WORD.finditer(base.text))) > _WORDS:
        base = base._replace(text=_excerpt(base, words, targets, ask))
    as_it_is = ask([base])
    variants = _leaving_out(base, _affordable(as_it_is))
    verdicts, found = ask(list(variants.values())) if variants else None, {}
    for slot, target in targets.items():
        odds = _log_odds(_probability(target, as_it_is[slot][0], row))
        shares = [_probability(target, own, row) for own in verdicts[slot]] if verdicts else []
        weighed = [
            WeighedWords(words=own, weight=round(odds - _log_odds(share), 2), without=round(share, DECIMALS))
            for own, share in zip(variants, shares, strict=True)
        ]
        weighed.sort(key=lambda own: -abs(own.weight))
        found[slot] = (
            [own for own in weighed if own.weight >= _LEAST_WEIGHT][:_SHOWN],
            [own for own in weighed if own.weight <= -_LEAST_WEIGHT][:_SHOWN],
        )
    return Weighed(found, whole=base.text == row.text)


def _affordable(verdicts: Sequence[Sequence[Verdict]]) -> int:
    """How many texts may be asked about, going by what the first one cost."""
    tokens = sum(own[0].tokens for own in verdicts)
    return min(max(_TOKENS // max(tokens, 1), _LEAST_TEXTS), _MOST_TEXTS)


def _excerpt(base: Variant, words: Sequence[re.Match[str]], targets: Mapping[int, Target], ask: Ask) -> str:
    """The passages that say most for each target when read alone, and those that say most against it."""
    starts = [word.start() for word in words[::_PASSAGE_WORDS]]
    passages = [
        base._replace(text=base.text[start:end].strip())
        for start, end in zip(starts, [*starts[1:], None], strict=True)
    ]
    passages = passages[: _affordable(ask(passages[:1]))]
    verdicts, turns = ask(passages), []
    for slot, target in targets.items():
        shares = [_probability(target, own, base) for own in verdicts[slot]]
        best = sorted(range(len(passages)), key=lambda place: -shares[place])
        turns.append([*best[:2], best[-1], *best[2:-1]])
    chosen = list(dict.fromkeys(chain.from_iterable(zip(*turns, strict=True))))[: _WORDS // _PASSAGE_WORDS]
    return " … ".join(passages[place].text for place in sorted(chosen))


def _leaving_out(base: Variant, most: int) -> dict[str, Variant]:
    """By what each lacks: a word wherever it stands or, if that would be too many, a few words in a row."""
    words, clues = list(_WORD.finditer(base.text)), base.clues or {}
    size = math.ceil(len(words) / most) or 1
    spans: dict[str, list[tuple[int, int]]] = {}
    for first in range(0, len(words), size):
        start, end = words[first].start(), words[first : first + size][-1].end()
        spans.setdefault(" ".join(base.text[start:end].lower().split()), []).append((start, end))
    variants = {}
    for phrase, places in spans.items():
        text = base.text
        for start, end in reversed(places):
            text = text[:start] + text[end:]
        variants[phrase] = base._replace(text=" ".join(text.split()) or "…")
    for column, cell in clues.items():
        others = {name: own for name, own in clues.items() if name != column}
        variants[f"{column}: {cell}"] = base._replace(clues=others or None)
    return variants


def _probability(target: Target, verdict: Verdict, row: Context) -> float:
    """Of a branch too. What is not among a large tree's leading probabilities is taken to be like the last."""
    tree, keys = target.answer.question.tree, verdict.keys or target.answer.outcomes(row.options)
    if exact := [guess.confidence for guess in verdict.levels if guess.answer == target.key]:
        return exact[0]
    shares = [
        float(share)
        for key, share in zip(keys, verdict.probabilities, strict=False)
        if key == target.key or (tree is not None and tree.holds(target.key, key))
    ]
    return sum(shares) if shares else float(verdict.probabilities.min())


def _log_odds(share: float) -> float:
    least = 10**-DECIMALS / 2
    return math.log(max(share, least) / max(1 - share, least))
