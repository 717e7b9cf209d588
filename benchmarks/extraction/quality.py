"""Which confidence finds the wrong fields, by cross-validation with each company's receipts in one fold."""

import json

import numpy as np
from benchmarks.learning.judging import print_header, print_row
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.isotonic import IsotonicRegression
from sklearn.model_selection import GroupKFold, GroupShuffleSplit

from razbor import Task
from razbor.deciding import metrics
from razbor.kinds import intake
from razbor.kinds.extraction.documents import documents_of
from razbor.kinds.extraction.fit import fit_fields
from razbor.kinds.extraction.judge import FieldJudge
from razbor.kinds.extraction.token_features import FEATURES, MEAN_PROBABILITY, PUBLISHED
from razbor.kinds.extraction.values import same, squeezed
from razbor.labels.fairness import Terms, labels_of
from razbor.pipeline.learning.history import Use, read_labels

FIELDS = ("company", "date", "address", "total")
# The model gets hardly a receipt wholly right, so documents are also judged on the fields that it can read.
EASY_FIELDS = ("date", "total")
FOLDS, RESAMPLES = 5, 1_000
FEW_LABELS = (20, 100)


def load(task, rows):
    rows = [row | {"label": dict.fromkeys(FIELDS) | row["label"]} for row in rows]
    return labels_of(read_labels(task, intake.table_of(rows), Use())[0][0], Terms())


def article(features, right, train, test):
    """Eight features and gradient boosting, calibrated on a quarter of the training documents."""
    fitted, calibrating = (
        train[part]
        for part in next(GroupShuffleSplit(1, test_size=0.25, random_state=0).split(train, groups=train))
    )

    def flat(documents):
        return features[documents].reshape(-1, features.shape[2])[:, :PUBLISHED]

    model = GradientBoostingClassifier(random_state=0).fit(flat(fitted), right[fitted].ravel())
    raw, own = (model.predict_proba(flat(part))[:, 1] for part in (calibrating, test))
    calibrated = IsotonicRegression(out_of_bounds="clip").fit(raw, right[calibrating].ravel()).predict(own)
    # The steps of an isotonic fit tie many fields, and its input still ranks them.
    fields = (0.999 * calibrated + 0.001 * own).reshape(len(test), -1)
    return fields, fields.min(axis=1)


def razbor(task, labels, train, test):
    fit = fit_fields(task.fields, [labels[row] for row in train])
    verdicts = FieldJudge(task.fields, fit.fitted).verdicts([labels[row] for row in test])
    return np.array([own.probabilities for own in verdicts]), np.array([own.confidence for own in verdicts])


def cross_validate(names, rows):
    """Which fields are wrong, each receipt's company, and by method the confidences of fields and of receipts."""
    task = Task(name="receipts", type="extraction", fields=names)
    labels, company_of = load(task, rows), {row["id"]: squeezed(row["label"]["company"]) for row in rows}
    documents, answers = documents_of(task.fields, labels), [json.loads(label.answer) for label in labels]
    assert documents.judged.all(), "every response is whole"
    right = np.array(
        [
            [same(own[name], answer[name]) for name in own]
            for own, answer in zip(documents.values, answers, strict=True)
        ]
    )
    features = documents.fields.features.reshape(*right.shape, -1)
    companies = np.unique([company_of[label.external_id] for label in labels], return_inverse=True)[1]
    least, mean = features[..., FEATURES.index("least top probability")], features[..., MEAN_PROBABILITY]
    random = np.random.default_rng(0)
    methods = {
        "Least token probability": lambda _, test: (least[test], least[test].min(axis=1)),
        "Mean token probability": lambda _, test: (mean[test], mean[test].min(axis=1)),
        "The article's recipe": lambda train, test: article(features, right, train, test),
        **{
            f"razbor, {count} labels": lambda train, test, count=count: razbor(
                task, labels, random.permutation(train)[:count], test
            )
            for count in FEW_LABELS
        },
        "razbor": lambda train, test: razbor(task, labels, train, test),
    }
    found = {name: (np.zeros(right.shape), np.zeros(len(right))) for name in methods}
    for name, method in methods.items():
        for train, test in GroupKFold(FOLDS).split(right, groups=companies):
            found[name][0][test], found[name][1][test] = method(train, test)
    return ~right, companies, found


def run(rows):
    wrong, companies, found = cross_validate(FIELDS, rows)
    print(
        f"{len(wrong)} receipts of {companies.max() + 1} companies. Wrong: {wrong.mean():.3f} of the fields,"
    )
    print(dict(zip(FIELDS, wrong.mean(axis=0).round(2).tolist(), strict=True)))
    _table(wrong, companies, {name: own[0] for name, own in found.items()})
    wrong, companies, found = cross_validate(EASY_FIELDS, rows)
    print(f"\nDocuments of {' and '.join(EASY_FIELDS)}. Wrong: {wrong.any(axis=1).mean():.3f}")
    _table(wrong.any(axis=1), companies, {name: own[1] for name, own in found.items()})


def _table(wrong, companies, confidences):
    print_header("Method", "ECE", "95% interval", "ROC AUC", "Precision", "Recall", "ECARB at 20%", "At 60%")
    for name, confidence in confidences.items():
        own, wide = (
            metrics.flagging(confidence.ravel(), wrong.ravel()),
            metrics.ecarb(confidence.ravel(), wrong.ravel(), 0.6),
        )
        low, high = _interval(confidence, wrong, companies)
        print_row(
            [
                name,
                own.ece,
                f"{low:.3f} to {high:.3f}",
                own.auc,
                own.precision,
                own.recall,
                own.budget.ecarb,
                wide.ecarb,
            ]
        )
    print_row(["A perfect ranking", *[""] * 5, own.budget.ceiling, wide.ceiling])


def _interval(confidence, wrong, companies):
    """By resampling companies. ECE cannot be negative, so noise raises it, and the interval lies high."""
    members = [np.flatnonzero(companies == company) for company in range(companies.max() + 1)]
    draws = np.random.default_rng(0).integers(len(members), size=(RESAMPLES, len(members)))
    samples = (np.concatenate([members[company] for company in draw]) for draw in draws)
    return np.quantile(
        [metrics.ece(confidence[rows].ravel(), wrong[rows].ravel()) for rows in samples], [0.025, 0.975]
    )
