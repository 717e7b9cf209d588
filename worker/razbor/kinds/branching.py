"""How far down a tree a verdict is answered. In a flat list that is always its choice."""

import math
from collections.abc import Collection, Mapping, Sequence

from razbor.contracts.question import Question
from razbor.contracts.report import Level
from razbor.kinds.judge import Guess, Verdict


def proposal(
    verdict: Verdict, depth: int, thresholds: Mapping[int, float], unreliable: Collection[str] = ()
) -> Guess:
    """The answer that the row gets if it is accepted, and the confidence that decides whether it is.

    That confidence is of the level `depth`. The answer goes deeper where a deeper level's threshold is cleared.
    """
    if not verdict.levels:
        return Guess(verdict.choice, verdict.confidence)
    enough = verdict.levels[depth - 1]
    for level in range(len(verdict.levels), depth, -1):
        answer, confidence = verdict.levels[level - 1]
        if confidence >= thresholds.get(level, math.inf) and answer not in unreliable:
            return Guess(answer, enough.confidence)
    return enough


def partial_branch(verdict: Verdict, depth: int, levels: Sequence[Level]) -> str | None:
    """Of a row that is not accepted: the deepest node above `depth` that clears its level's threshold."""
    for own in sorted(levels, key=lambda own: -own.level):
        answer, confidence = verdict.levels[own.level - 1]
        familiar = verdict.familiarity >= (own.least_familiarity or -math.inf)
        if own.level < depth and confidence >= own.threshold and familiar:
            return answer
    return None


def plain_levels(question: Question) -> list[Level]:
    """`min_confidence` holds for every level. A budget says nothing of any but the one that is enough."""
    if (least := question.review.min_confidence) is None or question.levels == 1:
        return []
    return [
        Level(level=level + 1, threshold=least, least_familiarity=None) for level in range(question.levels)
    ]
