"""Time and memory of fitting and predicting, apart from the models."""

import resource
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from benchmarks.learning.data import Corpus
from benchmarks.learning.judging import print_header, print_row
from benchmarks.learning.scorers import Counted, independent, learn

from razbor.deciding.inputs import Floats

SIZES = (("spb_requests", 1_000), ("spb_reasons", 3_000), ("spb_reasons", 50_000))
BATCH, SINGLES = 500, 100


def run(load: Callable[[str], Corpus]) -> None:
    print_header(
        "Set", "Labels", "Fit, s", "Peak of the process, GB", "Pairs asked", "Stored, MB",
        "A row in a batch, ms", "A row alone, ms",
    )  # fmt: skip
    for name, labels in SIZES:
        corpus = _enlarged(load(name), labels)
        scores, rows = independent(corpus, 0.57), corpus.draw(labels, 0)
        asked, started = Counted(scores[rows]), time.process_time()
        classifier = learn(corpus, rows, asked).classifier
        size, seconds = len(classifier.to_bytes()) / 1e6, time.process_time() - started
        times = []
        for batches in (corpus.test[None, :BATCH], corpus.test[:SINGLES, None]):
            started = time.process_time()
            for batch in batches:
                classifier.predict(corpus.take(batch), Counted(scores[batch]))
            times.append(1e3 * (time.process_time() - started) / batches.size)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print_row([name, labels, seconds, peak, int(asked.asked.sum()), size, *times])


def _enlarged(corpus: Corpus, labels: int) -> Corpus:
    """No set here is large enough, so further rows join two requests that have the same answer."""
    rng = np.random.default_rng(0)
    first = rng.choice(corpus.train, max(labels - len(corpus.train), 0))
    alike = {
        answer: corpus.train[corpus.answers[corpus.train] == answer] for answer in set(corpus.answers[first])
    }
    second = np.array([rng.choice(alike[answer]) for answer in corpus.answers[first]], int)
    vectors: Floats = np.concatenate([corpus.vectors, (corpus.vectors[first] + corpus.vectors[second]) / 2])
    larger = replace(
        corpus,
        texts=corpus.texts
        + [f"{corpus.texts[a]} {corpus.texts[b]}" for a, b in zip(first, second, strict=True)],
        answers=np.concatenate([corpus.answers, corpus.answers[first]]),
        train=np.concatenate([corpus.train, len(corpus.texts) + np.arange(len(first))]),
    )
    larger.vectors, larger.options = vectors, corpus.options
    return larger
