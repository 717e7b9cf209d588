"""The probability that an extracted value is right, and that all of a document's are."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.special import expit, logit

from razbor.deciding.inputs import Floats, Ints
from razbor.deciding.text.ngrams import BUCKETS, count_ngrams, weigh
from razbor.kinds.extraction.token_features import MEAN_PROBABILITY

if TYPE_CHECKING:
    from xgboost import Booster

_SURE = 1e-6
# How far one field's own weights may move from those that all fields share.
_OWN_SCALE = 0.5
_TEXT_SCALE = 4.0
_FIELD_STRIDE, _PART_STRIDE = 0x9E377, 0x3C6EF


@dataclass(frozen=True)
class FieldValues:
    """Values of many documents, a line each, in the order of the documents."""

    owners: Ints
    which: Ints
    """The place of each value's field in the task."""
    features: Floats
    texts: Sequence[tuple[str, ...]]
    """The value, and what stands before and after it in the source."""

    @cached_property
    def grams(self) -> csr_array:
        """Each field, and each of its texts, has n-grams of its own."""
        total = csr_array((len(self.which), BUCKETS), dtype=np.float32)
        for part, texts in enumerate(zip(*self.texts, strict=True)):
            own = weigh(count_ngrams(texts), np.ones(BUCKETS, np.float32))
            shifts = np.repeat(self.which * _FIELD_STRIDE + part * _PART_STRIDE, np.diff(own.indptr))
            total += csr_array((own.data, (own.indices + shifts) % BUCKETS, own.indptr), own.shape)
        return total

    def with_identity(self, fields: int) -> Floats:
        return np.hstack([self.features, np.eye(fields, dtype=np.float32)[self.which]])


@dataclass(frozen=True)
class Design:
    """The inputs of the linear model: features for all fields, the same for each field alone, and n-grams."""

    fields: int
    mean: Floats
    scale: Floats
    buckets: Ints

    def matrix(self, values: FieldValues) -> csr_array:
        scaled = np.clip(np.nan_to_num((values.features - self.mean) / self.scale), -4, 4)
        dense = np.column_stack([scaled, np.full(len(scaled), 3)])
        rows, width = dense.shape
        columns = (values.which[:, None] * width + np.arange(width)).ravel()
        own = csr_array(
            (dense.ravel() * _OWN_SCALE, columns, np.arange(rows + 1) * width), (rows, self.fields * width)
        )
        return csr_array(
            hstack([csr_array(dense), own, values.grams[:, self.buckets] * _TEXT_SCALE], format="csr")
        )


@dataclass(frozen=True)
class FieldRisk:
    """With no `design` or no `trees`, labels were too few for them."""

    fields: int
    blend: Floats
    """The weights of `opinions`."""
    document: Floats
    """The weights of `document_features`."""
    design: Design | None = None
    weights: Floats | None = None
    trees: Ints | None = None
    """A gradient-boosted model, in XGBoost's own format."""

    @property
    def method(self) -> str:
        return "boosted" if self.trees is not None else "linear" if self.design else "rescaled"

    @cached_property
    def _booster(self) -> "Booster | None":
        if self.trees is None:
            return None
        from xgboost import Booster

        return Booster({"nthread": 1}, model_file=bytearray(self.trees.tobytes()))

    def confidences(self, values: FieldValues) -> Floats:
        linear = boosted = None
        if self.design is not None:
            linear = self.design.matrix(values) @ self.weights
        if self._booster is not None:
            boosted = self._booster.inplace_predict(values.with_identity(self.fields), predict_type="margin")
        return np.asarray(expit(opinions(values, linear, boosted) @ self.blend))


def opinions(values: FieldValues, linear: Floats | None, boosted: Floats | None) -> Floats:
    """A constant, and the log-odds by the mean token probability and by each model that there is."""
    tokens = _log_odds(values.features[:, MEAN_PROBABILITY].astype(np.float64))
    return np.column_stack(
        [np.ones(len(tokens)), tokens, *(own for own in (linear, boosted) if own is not None)]
    )


def document_features(confidences: Floats) -> Floats:
    """From [documents, fields]. Errors come together, so the truth lies between the product and the worst."""
    product, worst = confidences.prod(axis=1), confidences.min(axis=1)
    return np.column_stack([np.ones(len(worst)), _log_odds(product), _log_odds(worst)])


def _log_odds(probabilities: Floats) -> Floats:
    return np.asarray(logit(np.clip(probabilities, _SURE, 1 - _SURE)))
