"""Learning which values are wrong, from documents whose right values are known."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from hashlib import blake2b
from typing import Any

import numpy as np

from razbor.contracts.errors import RazborError
from razbor.contracts.fields import Fields
from razbor.contracts.report import Flags
from razbor.deciding import metrics
from razbor.deciding.inputs import Floats, Ints, Mask, sample_of
from razbor.deciding.packing import pack
from razbor.deciding.softmax import FOLDS
from razbor.kinds.extraction.documents import documents_of
from razbor.kinds.extraction.field_fitting import LabelledFields, fit_field_risk
from razbor.kinds.extraction.field_risk import FieldValues
from razbor.kinds.extraction.judge import verdicts_of
from razbor.kinds.extraction.values import as_written, decoded, same, squeezed
from razbor.kinds.judge import Fit
from razbor.labels.fairness import Label
from razbor.store.learning.calibrations import Fitted

# Of the newest labels. More would cost minutes and gigabytes, and teach little.
_MOST_VALUES = 100_000


def fit_fields(rules: Fields, labels: list[Label]) -> Fit:
    labels = labels[-(_MOST_VALUES // len(rules)) :]
    documents, answers = documents_of(rules, labels), [decoded(label.answer) for label in labels]
    # A label from before a field was added says nothing of that field.
    known = documents.judged & np.array([[name in answer for name in rules] for answer in answers])
    if not known.any():
        raise RazborError(
            "No labelled response has JSON with log-probabilities and the task's fields. "
            "Check the fields' names, and ask the server for `logprobs`."
        )
    right = np.array(
        [
            [same(values[name], answer.get(name)) for name in rules]
            for values, answer in zip(documents.values, answers, strict=True)
        ]
    )
    fair, whole = np.array([label.fair for label in labels]), known.all(axis=1)
    values = _only(documents.fields, known[documents.judged])
    fit = fit_field_risk(LabelledFields(values, right[known], len(rules), _folds(answers), fair, whole))

    fields, confidence = np.full(known.shape, np.nan), np.zeros(len(labels))
    fields[known], confidence[whole] = fit.confidences, fit.documents
    counted = sample_of(fair)
    each, wrong = known & counted[:, None], ~right
    flags = _flags({"scope": "document"}, confidence, np.asarray(wrong.any(axis=1)), whole & counted)
    flags += _flags({"scope": "all fields"}, fields, wrong, each)
    for place, name in enumerate(rules):
        flags += _flags({"scope": "field", "field": name}, fields[:, place], wrong[:, place], each[:, place])
    verdicts = verdicts_of(documents, fields, confidence, fit.risk.method)
    return Fit(Fitted(pack(fit.risk)), fit.risk.method, labels, verdicts, fit.losses, flags=flags)


def _only(values: FieldValues, kept: Mask) -> FieldValues:
    texts = [own for own, keep in zip(values.texts, kept, strict=True) if keep]
    return replace(
        values,
        owners=values.owners[kept],
        which=values.which[kept],
        features=values.features[kept],
        texts=texts,
    )


def _folds(answers: Sequence[dict[str, Any]]) -> Ints:
    """Documents that share a long right value are held out together: copies of one, or those of one issuer.

    So the confidences also hold for an issuer that no label has shown.
    """
    texts = [{squeezed(as_written(value)) for value in answer.values()} for answer in answers]
    counts = Counter(text for own in texts for text in own)
    most = max(len(answers) // FOLDS, 2)
    families = [
        max((text for text in own if counts[text] <= most), key=lambda text: (len(text), text), default="")
        or " ".join(sorted(own))
        for own in texts
    ]
    sizes, fold_of = [0] * FOLDS, {}
    # Equal sizes go in the order of a hash, since a file may have a rhythm of its own.
    for family, size in Counter(
        sorted(families, key=lambda text: blake2b(text.encode()).digest())
    ).most_common():
        fold_of[family] = sizes.index(min(sizes))
        sizes[fold_of[family]] += size
    return np.array([fold_of[family] for family in families])


def _flags(about: dict[str, str], confidence: Floats, wrong: Mask, counted: Mask) -> list[Flags]:
    if not counted.any():
        return []
    return [Flags.model_validate(about | asdict(metrics.flagging(confidence[counted], wrong[counted])))]
