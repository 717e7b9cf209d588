"""The share of rows that a fit would accept at each of several error rates: by question, and of whole rows."""

from collections.abc import Mapping, Sequence
from math import prod
from uuid import UUID

import numpy as np

from razbor.contracts.policy import ReviewPolicy
from razbor.contracts.question import Question
from razbor.contracts.report import Rate, Share
from razbor.deciding.inputs import sample_of
from razbor.kinds.judge import Fit
from razbor.pipeline.learning.acceptance import Acceptance, Unanswered, at_rate
from razbor.store.catalog.tasks import Learner

_USUAL_RATES = (0.02, 0.05, 0.1)
# Fewer rows with a label for every question say less of whole rows than each question's own share does.
_LEAST_WHOLE_ROWS = 50
_DECIMALS = 4


def rates_of(
    learners: Sequence[Learner], fits: Mapping[int, Fit], unanswered: Mapping[int, Unanswered] | None = None
) -> list[Rate]:
    """At the usual rates and the task's own. Mappings are by slot, and a question with no fit accepts nothing."""
    targets = {target for own in learners if (target := own.question.review.target)}
    return [_rate(rate, learners, fits, unanswered or {}) for rate in sorted({*_USUAL_RATES, *targets})]


def _rate(
    rate: float, learners: Sequence[Learner], fits: Mapping[int, Fit], unanswered: Mapping[int, Unanswered]
) -> Rate:
    found, shares = {}, [Share(accepted=0)] * len(learners)
    for slot, fit in fits.items():
        question, skipped = learners[slot].question, unanswered.get(slot, ((), ()))
        found[slot] = own = at_rate(question, fit, rate, skipped)
        by_level = (
            own if level == question.depth else at_rate(_down_to(level, question), fit, rate, skipped)
            for level in range(1, question.levels + 1)
            if question.levels > 1
        )
        shares[slot] = Share(accepted=share_of(own), levels=list(map(share_of, by_level)))
    if learners[0].name is None:
        return Rate(max_error=rate, **dict(shares[0]))
    by_name = {learner.name or "": shares[learner.slot] for learner in learners}
    return Rate(max_error=rate, accepted=whole_rows(learners, found), questions=by_name)


def share_of(acceptance: Acceptance) -> float:
    return round(float(acceptance.accepted[sample_of(acceptance.assessment.fair)].mean()), _DECIMALS)


def whole_rows(learners: Sequence[Learner], found: Mapping[int, Acceptance]) -> float:
    """The share of rows in which every question is accepted."""
    if len(found) < len(learners):
        return 0
    shares, by_key = list(map(share_of, found.values())), list(map(_by_request, found.values()))
    common = set(by_key[0]).intersection(*by_key[1:])
    if len(common) < _LEAST_WHOLE_ROWS:
        return round(prod(shares), _DECIMALS)
    together = sum(all(own[key] for own in by_key) for key in common) / len(common)
    return min(round(together, _DECIMALS), *shares)


def _by_request(acceptance: Acceptance) -> dict[UUID, bool]:
    own, accepted = acceptance.assessment, acceptance.accepted.tolist()
    return {own.fit.labels[row].key: accepted[row] for row in np.flatnonzero(sample_of(own.fair)).tolist()}


def _down_to(level: int, question: Question) -> Question:
    return question.model_copy(update={"review": ReviewPolicy(depth=level).over(question.review)})
