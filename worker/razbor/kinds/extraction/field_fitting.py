"""Fitting `FieldRisk`. Its models are calibrated on documents that they were not trained on."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import xgboost
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from razbor.deciding.inputs import Floats, Ints, Mask, sample_of
from razbor.deciding.softmax import FOLDS, fit_linear
from razbor.deciding.text.ngrams import BUCKETS
from razbor.kinds.extraction.field_risk import Design, FieldRisk, FieldValues, document_features, opinions

Model = TypeVar("Model")

# Of right values and of wrong ones, whichever are fewer.
LEAST_FOR_LINEAR, LEAST_FOR_TREES = 10, 40
_LINEAR_FREEDOM = 0.2
_TREES = 200
_TREE_SETTINGS = {
    "objective": "binary:logistic",
    "max_depth": 4,
    "eta": 0.05,
    "subsample": 0.8,
    "colsample_bynode": 0.5,
}
_PULL = 4.0
# The constant of a calibration is drawn to zero ten times less.
_CONSTANT = 3.0


@dataclass(frozen=True)
class LabelledFields:
    """`right` is for each of `values`; the rest are for each document."""

    values: FieldValues
    right: Mask
    fields: int
    folds: Ints
    fair: Mask
    whole: Mask
    """Documents that have a value, and a label, for every field."""


@dataclass(frozen=True)
class FieldFit:
    """Out of fold: `confidences` for each value, and `documents` for each whole document."""

    risk: FieldRisk
    confidences: Floats
    documents: Floats
    losses: dict[str, float]


def fit_field_risk(labelled: LabelledFields) -> FieldFit:
    values, right = labelled.values, labelled.right
    folds, fair = labelled.folds[values.owners], labelled.fair[values.owners]
    scarce = min(min(right[train].sum(), (~right[train]).sum()) for train, _ in _splits(folds))
    design = weights = trees = linear = boosted = None
    if scarce >= LEAST_FOR_LINEAR:
        design = _design(values, labelled.fields)
        matrix = design.matrix(values)
        weights, linear = _cross_fit(
            folds, lambda rows: _logistic(matrix[rows], right[rows]), lambda own, rows: matrix[rows] @ own
        )
    if scarce >= LEAST_FOR_TREES:
        table = values.with_identity(labelled.fields)
        booster, boosted = _cross_fit(
            folds,
            lambda rows: xgboost.train(_TREE_SETTINGS, xgboost.DMatrix(table[rows], right[rows]), _TREES),
            lambda own, rows: own.inplace_predict(table[rows], predict_type="margin"),
        )
        trees = np.frombuffer(booster.save_raw("ubj"), np.uint8)
    said = opinions(values, linear, boosted)
    models = said.shape[1] - 2
    blend, blended = _calibrate(
        said, right, fair, folds, np.array([0, not models] + [1 / max(models, 1)] * models)
    )

    whole = labelled.whole[values.owners]
    by_document = expit(blended)[whole].reshape(-1, labelled.fields)
    document, documents = _calibrate(
        document_features(by_document),
        np.asarray(right[whole].reshape(-1, labelled.fields).all(axis=1)),
        labelled.fair[labelled.whole],
        labelled.folds[labelled.whole],
        np.array([0.0, 1, 0]),
    )
    tried = dict(zip(("token probability", "linear", "boosted"), said.T[1:], strict=False)) | {
        "calibrated": blended
    }
    losses = {
        name: float(np.logaddexp(0, np.where(right, -odds, odds)).mean()) for name, odds in tried.items()
    }
    risk = FieldRisk(labelled.fields, blend, document, design, weights, trees)
    return FieldFit(risk, expit(blended), expit(documents), losses)


def _splits(folds: Ints) -> Iterator[tuple[Mask, Mask]]:
    return ((folds != held, folds == held) for held in range(FOLDS) if (folds == held).any())


def _cross_fit(
    folds: Ints, fit: Callable[[Mask], Model], predict: Callable[[Model, Mask], Floats]
) -> tuple[Model, Floats]:
    held_out = np.zeros(len(folds))
    for train, held in _splits(folds):
        held_out[held] = predict(fit(train), held)
    return fit(np.ones(len(folds), bool)), held_out


def _design(values: FieldValues, fields: int) -> Design:
    known = np.ma.masked_invalid(values.features)
    # An n-gram met once teaches nothing about another document.
    buckets = np.flatnonzero(np.bincount(values.grams.indices, minlength=BUCKETS) > 1).astype(np.int32)
    return Design(fields, known.mean(axis=0).filled(0), known.std(axis=0).filled(0) + 0.05, buckets)


def _logistic(matrix: object, right: Mask) -> Floats:
    model = LogisticRegression(C=_LINEAR_FREEDOM, fit_intercept=False, solver="newton-cg", tol=1e-3)
    with warnings.catch_warnings(action="ignore"):
        return np.asarray(model.fit(matrix, right).coef_[0], np.float32)


def _calibrate(said: Floats, right: Mask, fair: Mask, folds: Ints, prior: Floats) -> tuple[Floats, Floats]:
    """Weights for log-odds, and those out of fold. Picked or distorted rows would skew them, so fair ones rule."""
    stretch = np.array([_CONSTANT] + [1] * (said.shape[1] - 1))
    features = np.stack([np.zeros_like(said), said * stretch], axis=1)
    counted = sample_of(fair)

    def fit(rows: Mask) -> Floats:
        rows = rows & counted
        if not rows.any():
            return prior
        offsets = np.zeros((rows.sum(), 2))
        weights, _ = fit_linear(features[rows], offsets, offsets > 0, right[rows].astype(int), prior, _PULL)
        return np.asarray(weights * stretch)

    return _cross_fit(folds, fit, lambda weights, rows: np.asarray(said[rows] @ weights))
