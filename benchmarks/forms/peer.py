"""TF-IDF with `LinearSVC`, under razbor's temperature and threshold. A column is a block of one-hot features."""

from collections.abc import Sequence

import numpy as np
from benchmarks.forms.sets import MAX_ERROR, Row
from benchmarks.learning.judging import outcome, threshold
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

from razbor.deciding.inputs import Floats, Ints, Mask
from razbor.deciding.options.temperature import fit_temperature
from razbor.deciding.softmax import folds

# The margin of an option that has no example.
UNSEEN = -2.0


def decide(labels: list[Row], test: list[Row], question: str, reads: Sequence[str]) -> tuple[Mask, Mask]:
    """Which of the test rows are wrong, and which are accepted."""
    rows, count = labels + test, len(labels)
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2)
    blocks = [grams.fit(row["text"] for row in labels).transform(row["text"] for row in rows)]
    blocks += [OneHotEncoder().fit_transform([[row[column]] for row in rows]) for column in reads]
    features = hstack(blocks, format="csr")
    keys, answers = np.unique([row[question] for row in rows], return_inverse=True)

    def margins(train: Ints, judged: Ints) -> Floats:
        model = LinearSVC(tol=1e-2).fit(features[train], answers[train])
        found = np.full((len(judged), len(keys)), UNSEEN)
        found[:, model.classes_] = model.decision_function(features[judged])
        return found

    held_out = np.zeros((count, len(keys)))
    for train, held in folds(count):
        held_out[held] = margins(np.flatnonzero(train), np.flatnonzero(held))
    scaled = fit_temperature(held_out, answers[:count], biases=False, prior=0.2)
    cut = threshold(scaled.probabilities(held_out), answers[:count], MAX_ERROR)
    probabilities = scaled.probabilities(margins(np.arange(count), np.arange(count, len(rows))))
    confidence, wrong = outcome(probabilities, answers[count:])
    return wrong, confidence >= cut
