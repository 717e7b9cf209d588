"""Confidences of documents and of their fields."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit
from sqlalchemy import Connection

from razbor.contracts.fields import Fields
from razbor.contracts.row import Context
from razbor.deciding.inputs import Floats
from razbor.deciding.packing import unpack
from razbor.kinds.extraction.documents import Documents, documents_of
from razbor.kinds.extraction.field_risk import FieldRisk, document_features
from razbor.kinds.extraction.token_features import MEAN_PROBABILITY
from razbor.kinds.extraction.values import encoded
from razbor.kinds.judge import DECIMALS, Batch, Judge, KnownLabels, Verdict
from razbor.store.learning.calibrations import Fitted


def verdicts_of(documents: Documents, fields: Floats, whole: Floats, path: str) -> list[Verdict]:
    """`fields` is NaN where a value could not be judged. Such a document's confidence is zero."""
    return [
        Verdict(encoded(values), 0.0 if fault else confidence, own, path, obstacle=fault)
        for values, fault, own, confidence in zip(
            documents.values,
            documents.faults,
            fields.round(DECIMALS),
            whole.round(DECIMALS).tolist(),
            strict=True,
        )
    ]


class FieldJudge(Judge):
    def __init__(self, rules: Fields, fitted: Fitted | None) -> None:
        self._rules = rules
        self._risk = None if fitted is None else unpack(FieldRisk, fitted.state)

    def load(self) -> None:
        """The language model has run elsewhere."""

    def batch(
        self, connection: Connection, rows: Sequence[Context], known: KnownLabels, *, cache: bool
    ) -> Batch:
        return Batch([0] * len(rows), lambda count: [self.verdicts(rows[:count])])

    def verdicts(self, rows: Sequence[Context]) -> list[Verdict]:
        documents, risk = documents_of(self._rules, rows), self._risk
        fields = np.full(documents.judged.shape, np.nan)
        if risk is None or not documents.judged.any():
            fields[documents.judged] = documents.fields.features[:, MEAN_PROBABILITY]
            return verdicts_of(documents, fields, fields.min(axis=1), "uncalibrated")
        fields[documents.judged] = risk.confidences(documents.fields)
        return verdicts_of(documents, fields, expit(document_features(fields) @ risk.document), risk.method)
