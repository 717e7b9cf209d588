import numpy as np
import pytest

from deciding.made_up import Rows, Topics
from razbor.contracts.errors import CalibrationError, ModelError
from razbor.deciding import packing
from razbor.deciding.inputs import Texts
from razbor.deciding.options.classifier import Classifier
from razbor.deciding.options.temperature import Temperature


@pytest.fixture(scope="module")
def topics():
    return Topics(12, clarity=0.5, lead=2)


@pytest.fixture(scope="module")
def classifier(topics):
    return topics.fit(topics.rows(500, among=np.arange(1, 13))).classifier


def test_a_stored_predictor_gives_the_same_results(topics, classifier):
    rows = topics.rows(100)
    for own in (classifier, Classifier(Temperature(2.0), 12), Classifier(classifier.temperature, 12)):
        restored = Classifier.from_bytes(own.to_bytes())
        assert (restored.method, restored.outcomes) == (own.method, own.outcomes)
        assert np.array_equal(rows.predicted_by(restored).probabilities, rows.predicted_by(own).probabilities)


def test_a_row_does_not_depend_on_its_batch(topics, classifier):
    rows = topics.rows(40)
    together = rows.predicted_by(classifier)
    for row in range(40):
        alone = rows.take(np.array([row])).predicted_by(classifier)
        assert alone.probabilities[0] == pytest.approx(together.probabilities[row], abs=1e-4)
        assert alone.paths == [together.paths[row]]


def test_odd_texts_get_probabilities_for_every_outcome(topics, classifier):
    texts = ["", " ", "\0", "\ud800", "я", "🙂" * 5, "очень длинно " * 8000]
    rows = topics.rows(len(texts))
    odd = Rows(Texts(texts, np.zeros_like(rows.texts.vectors)), rows.answers, rows.scores)
    probabilities = odd.predicted_by(classifier).probabilities
    assert probabilities.shape == (len(texts), 13)
    assert (probabilities > 0).all()
    assert probabilities.sum(axis=1) == pytest.approx(np.ones(len(texts)))


def test_no_rows_ask_for_no_scores(topics, classifier):
    assert classifier.predict(topics.rows(0).texts, score=None).probabilities.shape == (0, 13)


def test_a_missing_embedder_is_a_clear_error(topics, classifier):
    with pytest.raises(ModelError, match="embedder"):
        classifier.predict(Texts(["текст"], None), topics.rows(1).score)


def test_damaged_bytes_and_other_formats_are_refused(classifier, monkeypatch):
    packed = classifier.to_bytes()
    for damaged in (
        b"",
        b"not an archive",
        packed[: len(packed) // 2],
        packed[:900] + bytes(50) + packed[950:],
    ):
        with pytest.raises(CalibrationError, match="damaged"):
            Classifier.from_bytes(damaged)
    monkeypatch.setattr(packing, "FORMAT", packing.FORMAT + 1)
    with pytest.raises(CalibrationError, match="Another version"):
        Classifier.from_bytes(packed)
