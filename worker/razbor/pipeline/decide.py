"""From verdicts to results and reviews, by the task's policy. Nothing here touches the database."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from razbor.contracts.result import Reason
from razbor.deciding import routing
from razbor.deciding.inputs import Floats, Mask
from razbor.deciding.threshold import within_budget
from razbor.kinds.judge import Verdict
from razbor.store import reviews
from razbor.store.jobs import Job
from razbor.store.labels import Source
from razbor.store.pending import DueRow
from razbor.store.tasks import Version


@dataclass(frozen=True)
class Rules:
    """All that a decision depends on, beside the row and its verdict."""

    version: Version
    releases: Mapping[int, float]
    audit_share: float
    recent_confidences: Sequence[float]


@dataclass(frozen=True, slots=True)
class Decision:
    result: dict[str, Any]
    review: dict[str, object] | None = None


def failure(position: int, reason: str) -> Decision:
    return Decision({"position": position, "status": "failed", "reason": reason, "tokens": 0})


def decide(job: Job, rules: Rules, rows: Sequence[DueRow], verdicts: Sequence[Verdict]) -> list[Decision]:
    random = np.random.default_rng()
    # Nothing of a row has a say in its draw, so audits are a fair sample.
    drawn = (random.random(len(rows)) < rules.audit_share).tolist()
    cleared = _cleared(rules, rows, np.array([verdict.confidence for verdict in verdicts]), random).tolist()
    calibrated = rules.version.task.review.target is None or rules.version.threshold is not None

    decisions = []
    for index, (row, verdict) in enumerate(zip(rows, verdicts, strict=True)):
        if verdict.error is not None:
            decisions.append(failure(row.position, verdict.error))
            continue
        # A row that a threshold once rejected is no random sample any more.
        rejected = row.reason == Reason.LOW_CONFIDENCE
        audited = drawn[index] and not rejected
        reason = routing.reason(
            urgent=verdict.urgency > 0,
            held=verdict.held,
            calibrated=calibrated or rejected,
            audited=audited,
            cleared=cleared[index],
        )
        result = {
            "position": row.position,
            "status": "accepted" if reason is None else "review",
            "choice": verdict.choice,
            "confidence": verdict.confidence,
            "keys": verdict.keys,
            "probabilities": verdict.probabilities,
            "scores": verdict.scores,
            "score": verdict.score,
            "reason": reason,
            "answer": verdict.choice if reason is None else None,
            "calibration": rules.version.calibration,
            "path": verdict.path,
            "tokens": verdict.tokens,
        }
        review = None
        if reason is not None:
            source: Source = "audit" if audited or reason == Reason.UNCALIBRATED else "review"
            early = not (calibrated or rejected or verdict.held)
            turn = 1 - verdict.urgency if verdict.urgency else random.random()
            review = reviews.new(
                job.id, job.lane, row.position, reason, source, turn, cleared=cleared[index], early=early
            )
        decisions.append(Decision(result, review))
    return decisions


def _cleared(rules: Rules, rows: Sequence[DueRow], confidence: Floats, random: np.random.Generator) -> Mask:
    policy, threshold = rules.version.task.review, rules.version.threshold
    if policy.budget is not None:
        return within_budget(confidence, np.array(rules.recent_confidences), policy.budget, random)
    if policy.min_confidence is not None:
        return confidence >= policy.min_confidence
    if threshold is None:
        return np.zeros(len(rows), dtype=bool)
    # Rows that an earlier threshold rejected leave the queue only by their own group's test.
    floors = [
        rules.releases.get(row.calibration or 0, np.inf) if row.reason == Reason.LOW_CONFIDENCE else 0.0
        for row in rows
    ]
    return confidence >= np.maximum(floors, threshold)
