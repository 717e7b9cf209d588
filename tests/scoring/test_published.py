"""With published weights, downloaded on first use."""

import os

import numpy as np
import pytest
import transformers
from scipy.special import softmax

from razbor.contracts.model import DEFAULT_EMBEDDER, DEFAULT_MODEL
from razbor.scoring import models
from razbor.scoring.checkpoints import locate
from razbor.scoring.scorer import Ask

RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
OPTIONS = ("ямы и ремонт дорог", "отопление и горячая вода", "вывоз мусора")
TEXTS = [
    "На дороге у дома № 5 огромная яма, её не ремонтируют с весны.",
    "Третий день нет горячей воды,\nбатареи холодные 🥶",
    "Мусор из контейнеров не вывозят уже неделю.",
]


def test_the_small_reranker_agrees_with_transformers_and_sorts_plain_requests(load, caplog):
    folder = locate.fetch(locate.resolve(RERANKER))
    pairs = [(option, text) for text in TEXTS for option in OPTIONS]
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(pairs, padding=True, return_tensors="pt")
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    expected = model(**inputs).logits.detach().view(len(TEXTS), -1).numpy()
    for precision, tolerance in (("fp32", 1e-3), ("bf16", 0.15)):
        scored = load(folder, precision).score([Ask(text, OPTIONS) for text in TEXTS])
        actual = np.array([scores.values for scores in scored])
        assert actual == pytest.approx(expected, abs=tolerance)
        assert actual.argmax(axis=1).tolist() == [0, 1, 2]
        assert sum(scores.tokens for scores in scored) == inputs["attention_mask"].sum()
    assert "differs from transformers" not in caplog.text


def test_the_default_embedder_puts_each_request_nearest_its_theme(caplog):
    embedder = models.load_embedder(locate.resolve_embedder(DEFAULT_EMBEDDER))
    vectors = embedder.embed([*TEXTS, *OPTIONS])[:, 0]
    texts, options = np.split(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), 2)
    assert (texts @ options.T).argmax(axis=1).tolist() == [0, 1, 2]
    assert "differs from transformers" not in caplog.text


@pytest.mark.skipif(
    "RAZBOR_TEST_RU_JEV" not in os.environ, reason="set RAZBOR_TEST_RU_JEV=1; downloads 1.2 GB"
)
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 0.001), ("bf16", 0.01)])
def test_ru_jev_gives_the_probabilities_in_its_article(load, caplog, precision, tolerance):
    scorer = load(DEFAULT_MODEL, precision)
    options = ("техническая проблема", "оплата, счета и возвраты", "продажи")
    [scores] = scorer.score([Ask("Приложение падает при входе после обновления.", options)])
    assert softmax(scores.values / scorer.temperature) == pytest.approx([0.947, 0.013, 0.039], abs=tolerance)
    assert "differs from transformers" not in caplog.text
