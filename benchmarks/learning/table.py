"""Accuracy and the accepted share: razbor with the small cross-encoder, and its peers."""

from collections import Counter
from collections.abc import Callable

import numpy as np
from benchmarks.learning import setfit_peer
from benchmarks.learning.data import Corpus
from benchmarks.learning.judging import Verdict, average, judge, print_header, print_row, threshold
from benchmarks.learning.scorers import learn
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from razbor.deciding.inputs import Floats, Ints
from razbor.deciding.options.temperature import cross_fit_temperature, fit_temperature
from razbor.deciding.softmax import folds

# Set, labels and max_error.
ROWS = (
    ("spb_requests", 1000, 0.05),
    ("massive_ru", 1000, 0.05),
    ("massive_ru", 300, 0.05),
    ("sentiment_ru", 1000, 0.05),
    ("spb_reasons", 3000, 0.10),
)
DRAWS = 5
# With this many options logistic regression takes minutes, and gets one draw.
SLOW_OPTIONS = 100
# The temperature needs every option scored, so it gets this many pairs of labels, and of test rows.
TEMPERATURE_PAIRS = 6_000


def razbor(corpus: Corpus, labels: int, max_error: float) -> tuple[Verdict, str]:
    verdicts, methods = [], Counter()
    for seed in range(DRAWS):
        rows = corpus.draw(labels, seed)
        fitted = learn(corpus, rows, corpus.cross_encoder(rows))
        cut = threshold(fitted.probabilities, corpus.answers[rows][fitted.rows], max_error)
        prediction = fitted.classifier.predict(corpus.take(corpus.test), corpus.cross_encoder(corpus.test))
        verdicts.append(judge(prediction.probabilities, corpus.answers[corpus.test], cut, max_error))
        methods[fitted.classifier.method] += 1
    shares = " ".join(f"{verdict.accepted:.2f}" for verdict in verdicts)
    return average(verdicts), f"{dict(methods)}; accepted {shares}"


def tfidf(corpus: Corpus, labels: int, max_error: float) -> tuple[Verdict, str]:
    draws = DRAWS if len(corpus.words) < SLOW_OPTIONS else 1
    verdicts = [_tfidf_draw(corpus, corpus.draw(labels, seed), max_error) for seed in range(draws)]
    return average(verdicts), f"draws: {draws}"


def temperature(corpus: Corpus, labels: int, max_error: float) -> tuple[Verdict, str]:
    most = TEMPERATURE_PAIRS // len(corpus.words)
    rows, test = corpus.draw(min(labels, most), 0), np.random.default_rng(0).permutation(corpus.test)[:most]
    scores, test_scores = (
        corpus.cross_encoder(own)(np.ones((len(own), len(corpus.words)), bool)) for own in (rows, test)
    )
    fitted, held_out = cross_fit_temperature(scores, corpus.answers[rows], biases=True, prior=1.0)
    cut = threshold(np.exp(held_out), corpus.answers[rows], max_error)
    verdict = judge(fitted.probabilities(test_scores), corpus.answers[test], cut, max_error)
    return verdict, f"one draw of {len(rows)} labels, {len(test)} test rows"


METHODS = {"razbor": razbor, "tfidf": tfidf, "temperature": temperature, "setfit": setfit_peer.run}


def run(load: Callable[[str], Corpus], method: str) -> None:
    print_header("Set", "n", "Method", "Accuracy", "ECE", "Best cut", "Accepted", "Their error", "Note")
    for name, labels, max_error in ROWS[:2] if method == "setfit" else ROWS:
        own, note = METHODS[method](load(name), labels, max_error)
        print_row([name, labels, method, own.accuracy, own.ece, own.best_cut, own.accepted, own.error, note])


def _tfidf_draw(corpus: Corpus, rows: Ints, max_error: float) -> Verdict:
    """Character n-grams and logistic regression, with razbor's temperature and threshold on top."""
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    grams = vectorizer.fit_transform([corpus.texts[row] for row in rows])
    test_grams = vectorizer.transform([corpus.texts[row] for row in corpus.test])
    # The weights lie in the span of the labelled rows, so its basis gives the same fit far sooner.
    lengths, axes = np.linalg.eigh((grams @ grams.T).toarray())
    basis = axes[:, lengths > 1e-6] / np.sqrt(lengths[lengths > 1e-6])
    features, test_features = (
        ((own @ grams.T).toarray() @ basis).astype(np.float32) for own in (grams, test_grams)
    )
    answers = corpus.answers[rows]

    def logits(train: np.ndarray, judged: Floats) -> Floats:
        model = LogisticRegression(C=30, max_iter=300).fit(features[train], answers[train])
        result = np.full((len(judged), len(corpus.words)), -10.0)
        result[:, model.classes_] = model.predict_log_proba(judged)
        return result

    held_out = np.zeros((len(rows), len(corpus.words)))
    for train, held in folds(len(rows)):
        held_out[held] = logits(train, features[held])
    scaled = fit_temperature(held_out, answers, biases=False)
    cut = threshold(scaled.probabilities(held_out), answers, max_error)
    probabilities = scaled.probabilities(logits(np.arange(len(rows)), test_features))
    return judge(probabilities, corpus.answers[corpus.test], cut, max_error)
