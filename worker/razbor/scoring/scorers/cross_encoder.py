"""Scores asks pair by pair, for every family that reads a text and one option together."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from razbor.scoring.runtime.tokens import Ids, Passage, Tokens, Vocabulary, windows
from razbor.scoring.scorer import Ask, Scores

# Windows narrower than this would hold scraps of words.
NARROWEST_WINDOW = 8
NO_ROOM = "The question and an option leave no room for the text in the model's {} tokens. Shorten them."
NOT_FINITE = "The model gave a score that is not a finite number. Check its weights."


@dataclass(frozen=True)
class Form:
    """How a family was trained to read an ask."""

    # The segment that is paired with the text, for each option. None scores 0 without being read.
    partners: Callable[[Ask], Sequence[str | None]]
    text_first: bool
    # The words before and after the text in its own segment.
    frame: Callable[[Ask], tuple[str, str]] = lambda _: ("", "")


@dataclass(frozen=True)
class Plan:
    """For each option, the pairs of its windows."""

    pairs: list[list[Tokens]]
    truncated: bool


@dataclass(frozen=True)
class Planner:
    """The pairs that a model reads for an ask, in scoring and in training alike."""

    vocabulary: Vocabulary
    form: Form
    window: int

    def plans(self, asks: Sequence[Ask]) -> list[Plan | None]:
        """None for an ask that leaves no room for its text."""
        # These last for the call only, so no text outlives its batch.
        encode, passage = functools.cache(self.vocabulary.encode), functools.cache(self.vocabulary.passage)
        plans = []
        for ask in asks:
            before, after = self.form.frame(ask)
            partners = [None if words is None else encode(words) for words in self.form.partners(ask)]
            plans.append(self._plan(passage(before, ask.text, after), partners))
        return plans

    def _plan(self, passage: Passage, partners: list[Ids | None]) -> Plan | None:
        fixed = self.vocabulary.pair_specials + len(passage.before) + len(passage.after)
        pairs: list[list[Tokens]] = []
        truncated = False
        for partner in partners:
            if partner is None:
                pairs.append([])
                continue
            room = self.window - fixed - len(partner)
            if room < min(len(passage.text), NARROWEST_WINDOW):
                return None
            parts, cut = windows(passage.text, room, overlap=room // 4)
            truncated |= cut
            pairs.append([self._pair(passage.before + part + passage.after, partner) for part in parts])
        return Plan(pairs, truncated)

    def _pair(self, text: Ids, partner: Ids) -> Tokens:
        first, second = (text, partner) if self.form.text_first else (partner, text)
        return self.vocabulary.pair(first, second)


@dataclass(frozen=True)
class CrossEncoder(Planner):
    read: Callable[[Sequence[Tokens]], Tensor]
    temperature: float = 1.0
    biases: Mapping[str, float] = field(default_factory=dict)
    pointwise: ClassVar[bool] = True

    def score(self, asks: Sequence[Ask]) -> list[Scores]:
        plans = self.plans(asks)
        distinct = list({pair: None for plan in plans if plan for option in plan.pairs for pair in option})
        scored = dict(zip(distinct, self.read(distinct).tolist(), strict=True)) if distinct else {}
        return [self._scores(ask, plan, scored) for ask, plan in zip(asks, plans, strict=True)]

    def _scores(self, ask: Ask, plan: Plan | None, scored: Mapping[Tokens, float]) -> Scores:
        values: NDArray[np.float32] = np.zeros(len(ask.options), np.float32)
        if plan is None:
            return Scores(values, False, 0, NO_ROOM.format(self.window))
        tokens = sum(len(pair.ids) for option in plan.pairs for pair in option)
        by_window = [[scored[pair] for pair in option] for option in plan.pairs]
        if not np.isfinite(sum(map(sum, by_window))):
            return Scores(values, plan.truncated, tokens, NOT_FINITE)
        values[:] = [max(option, default=0.0) for option in by_window]
        return Scores(values, plan.truncated, tokens)
