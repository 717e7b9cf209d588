"""Deciding a batch of rows under one calibration. Nothing here touches the database."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from razbor.contracts import limits
from razbor.contracts.model import ModelRef
from razbor.contracts.result import Reason
from razbor.deciding import routing
from razbor.deciding.inputs import Floats, Mask
from razbor.deciding.temperature import Temperature
from razbor.deciding.threshold import within_budget
from razbor.kinds import kind_of
from razbor.kinds.choice import Choice
from razbor.pipeline.score_sheet import Context, ScoreSheet
from razbor.pipeline.signals import texts_of
from razbor.scoring import models
from razbor.store import reviews
from razbor.store.jobs import Job
from razbor.store.labels import Source
from razbor.store.pending import DueRow
from razbor.store.tasks import Version

if TYPE_CHECKING:
    from razbor.deciding.predictor import Predictor

_DECIMALS = 6


@dataclass(frozen=True)
class Calibration:
    predictor: "Predictor"
    embedder: ModelRef | None
    releases: dict[int, float]
    unlearned: Sequence[str]


@dataclass(frozen=True)
class Rules:
    """All that a decision depends on, beside the row."""

    version: Version
    calibration: Calibration | None
    audit_share: float
    recent_confidences: Sequence[float]


@dataclass(frozen=True, slots=True)
class Decision:
    result: dict[str, Any]
    review: dict[str, object] | None = None


def failure(position: int, reason: str) -> Decision:
    return Decision({"position": position, "status": "failed", "reason": reason, "tokens": 0})


def shipped_temperature(model: ModelRef, words: Sequence[str]) -> Temperature:
    """The checkpoint's own temperature, and its biases for options with these words."""
    scorer = models.load_scorer(model)
    return Temperature(scorer.temperature, np.array([scorer.biases.get(option, 0.0) for option in words]))


def urgency_of(kind: Choice, rows: Sequence[Context], probabilities: Floats) -> Floats:
    always = kind.task.review.always
    if kind.task.shared_options or not always:
        return routing.urgency(probabilities, kind.outcomes(None), always)
    return np.concatenate(
        [
            routing.urgency(shares[None], kind.outcomes(row.options), always)
            for row, shares in zip(rows, probabilities, strict=True)
        ]
    )


def decide(job: Job, rules: Rules, rows: Sequence[DueRow], sheet: ScoreSheet) -> list[Decision]:
    if not rows:
        return []
    kind = kind_of(rules.version.task)
    random = np.random.default_rng()
    # Drawn before anything is known of the rows, so that audits are a fair sample.
    draws = random.random(len(rows)).tolist()
    probabilities, paths = _predict(rules, rows, sheet)
    unlearned = _unlearned_urgency(rules, sheet)
    unusable = set(np.flatnonzero(~np.isfinite(probabilities.sum(axis=1))).tolist())
    probabilities = np.nan_to_num(probabilities.astype(np.float64)).round(_DECIMALS)
    chosen, confidence = probabilities.argmax(axis=1).tolist(), probabilities.max(axis=1)
    cleared = _cleared(rules, rows, confidence, random).tolist()
    urgency = np.maximum(urgency_of(kind, rows, probabilities), unlearned).tolist()
    calibrated = rules.version.task.review.target is None or rules.version.threshold is not None
    shared_keys = kind.outcomes(None)

    decisions = []
    for index, row in enumerate(rows):
        if index in sheet.errors or index in unusable:
            decisions.append(failure(row.position, sheet.errors.get(index, "the model gave no usable score")))
            continue
        # A row that a threshold once rejected is no random sample any more.
        rejected = row.reason == Reason.LOW_CONFIDENCE
        audited = draws[index] < rules.audit_share and not rejected
        # The cross-encoder says whether it read all of a text; where it scored nothing, the signals must have.
        truncated = bool(sheet.truncated[index]) or (
            paths[index] == "signals" and len(row.text) > limits.SIGNAL_CHARACTERS
        )
        reason = routing.reason(
            urgent=urgency[index] > 0,
            truncated=truncated,
            calibrated=calibrated or rejected,
            audited=audited,
            cleared=cleared[index],
        )
        width = len(sheet.asks[index].options)
        shares = probabilities[index] if rules.version.task.shared_options else probabilities[index, :width]
        choice = (shared_keys if row.options is None else kind.outcomes(row.options))[chosen[index]]
        result = {
            "position": row.position,
            "status": "accepted" if reason is None else "review",
            "choice": choice,
            "confidence": confidence[index],
            "probabilities": shares,
            "scores": sheet.values[index, :width],
            "score": kind.score(shares[:width]),
            "reason": reason,
            "answer": choice if reason is None else None,
            "calibration": rules.version.calibration,
            "path": paths[index],
            "tokens": sheet.tokens[index],
        }
        review = None
        if reason is not None:
            source: Source = "audit" if audited or reason == Reason.UNCALIBRATED else "review"
            early = not (calibrated or rejected or truncated)
            turn = 1 - urgency[index] if urgency[index] else random.random()
            review = reviews.new(
                job.id, job.lane, row.position, reason, source, turn, cleared=cleared[index], early=early
            )
        decisions.append(Decision(result, review))
    return decisions


def _predict(rules: Rules, rows: Sequence[DueRow], sheet: ScoreSheet) -> tuple[Floats, Sequence[str]]:
    calibration = rules.calibration
    if calibration is None:
        temperature = _shipped_by_row(sheet)
    elif rules.version.task.shared_options is None:
        temperature = calibration.predictor.temperature
    else:
        prediction = calibration.predictor.predict(texts_of(rows, calibration.embedder), sheet.score)
        return np.ascontiguousarray(prediction.probabilities), prediction.paths
    return temperature.probabilities(sheet.score(sheet.offered)), ["exact"] * len(rows)


def _unlearned_urgency(rules: Rules, sheet: ScoreSheet) -> Floats:
    """Labels with hardly an example of an urgent option teach that it never comes. So the model is asked too."""
    if rules.calibration is None or not rules.calibration.unlearned:
        return np.zeros(len(sheet.asks))
    unaided = _shipped_by_row(sheet).probabilities(sheet.score(sheet.offered))
    return routing.urgency(unaided, kind_of(rules.version.task).outcomes(None), rules.calibration.unlearned)


def _shipped_by_row(sheet: ScoreSheet) -> Temperature:
    shipped = {
        words: shipped_temperature(sheet.model, words) for words in {ask.options for ask in sheet.asks}
    }
    biases = np.zeros(sheet.offered.shape)
    biases[sheet.offered] = np.concatenate([np.asarray(shipped[ask.options].biases) for ask in sheet.asks])
    return Temperature(shipped[sheet.asks[0].options].temperature, biases)


def _cleared(rules: Rules, rows: Sequence[DueRow], confidence: Floats, random: np.random.Generator) -> Mask:
    policy, threshold = rules.version.task.review, rules.version.threshold
    if policy.budget is not None:
        return within_budget(confidence, np.array(rules.recent_confidences), policy.budget, random)
    if policy.min_confidence is not None:
        return confidence >= policy.min_confidence
    if threshold is None or rules.calibration is None:
        return np.zeros(len(rows), dtype=bool)
    # Rows that an earlier threshold rejected leave the queue only by their own group's test.
    releases = rules.calibration.releases
    floors = [
        releases.get(row.calibration or 0, np.inf) if row.reason == Reason.LOW_CONFIDENCE else 0.0
        for row in rows
    ]
    return confidence >= np.maximum(floors, threshold)
