"""The figures of a question's report, from its out-of-fold verdicts."""

from dataclasses import asdict

import numpy as np

from razbor.contracts.report import Quality
from razbor.deciding import metrics
from razbor.deciding.inputs import Ints, sample_of
from razbor.pipeline.learning.acceptance import Acceptance


def quality_of(acceptance: Acceptance) -> Quality:
    own = acceptance.assessment
    rows = np.flatnonzero(sample_of(own.fair))
    confidence, wrong, accepted = own.confidence[rows], own.wrong[rows], acceptance.accepted[rows]
    return Quality.model_validate(
        {
            "rows": len(rows),
            "fair": own.fair.any(),
            "accuracy": metrics.accuracy(wrong),
            "ece": metrics.ece(confidence, wrong),
            "aurc": metrics.aurc(confidence, wrong),
            "accepted": accepted.mean(),
            "accepted_error": wrong[accepted].mean() if accepted.any() else None,
            "losses": own.fit.losses,
            "reliability": [asdict(point) for point in metrics.reliability(confidence, wrong)],
            "coverage": [asdict(point) for point in metrics.coverage_curve(confidence, wrong)],
            "budgets": [asdict(point) for point in metrics.ecarb_curve(confidence, wrong)],
            "flags": own.fit.flags,
            **_by_category(acceptance, rows),
        }
    )


def _by_category(acceptance: Acceptance, rows: Ints) -> dict[str, object]:
    own = acceptance.assessment
    chosen = [own.answers[row] for row in rows]
    # A branch that holds the right leaf is not confused with it.
    given = [own.fit.labels[row].answer if own.wrong[row] else own.answers[row] for row in rows]
    named = [
        category for answer in given + chosen if (category := own.answer_type.category(answer)) is not None
    ]
    if not named:
        return {}
    keys, numbered = np.unique(named, return_inverse=True)
    answers, choices = np.split(numbered, 2)
    paths = own.answer_type.choices(None) if own.question.levels > 1 else {}
    return {
        "confusions": [
            {"answer": keys[pair.answer], "choice": keys[pair.choice], "rows": pair.rows}
            for pair in metrics.confusions(answers, choices)
        ],
        "options": [
            asdict(option) | {"option": keys[option.option], "path": paths.get(keys[option.option])}
            for option in metrics.option_errors(choices, own.wrong[rows], acceptance.cleared[rows], len(keys))
        ],
    }
