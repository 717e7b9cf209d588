"""Every path gives what transformers gives for the tokenizer's own encoding of the pair."""

import json
import logging

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file
from scipy.special import softmax

import checkpoints
from razbor.scoring import models
from razbor.scoring.checkpoints import locate
from razbor.scoring.runtime import modernbert, products
from razbor.scoring.scorer import Ask

OPTIONS = tuple(checkpoints.OPTIONS)
# The last three lie around ModernBERT's local attention: 64 positions to each side.
TEXTS = [*checkpoints.TEXTS, "", "ж" * 59, "нет воды " * 10, "во дворе яма " * 21]
ASKS = [Ask(text, OPTIONS) for text in TEXTS]
MODERNBERT_IDS = {"bos_token_id": 2, "cls_token_id": 2, "eos_token_id": 1, "sep_token_id": 1}


@pytest.fixture(autouse=True)
def no_silent_fallback(caplog):
    """Parity proves nothing if the check at load has put transformers in the tuned path's place."""
    yield
    assert not caplog.get_records("call")


def encoded(folder, first, second):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return tokenizer(list(first), list(second), padding=True, return_tensors="pt")


def plain_ru_jev(folder, texts=TEXTS, options=OPTIONS):
    encoder, head = transformers.AutoModel.from_pretrained(folder), load_file(folder / "head.safetensors")
    inputs = encoded(folder, [text for text in texts for _ in options], options * len(texts))
    states = encoder(**inputs).last_hidden_state[:, 0].detach()
    return (states @ head["weight"][0] + head["bias"]).view(len(texts), -1).numpy()


def plain_logits(folder, first, second):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    return model(**encoded(folder, first, second)).logits.detach()


def values(scorer, asks=ASKS):
    return np.array([scores.values for scores in scorer.score(asks)])


def change(actual, expected):
    return np.abs(softmax(actual, axis=1) - softmax(expected, axis=1)).max(axis=1)


def test_fp32_gives_the_plain_recipes_scores(load, ru_jev):
    assert values(load(ru_jev)) == pytest.approx(plain_ru_jev(ru_jev), abs=1e-3)


def test_bf16_stays_close_to_the_plain_recipe(load, ru_jev):
    assert 1e-5 < change(values(load(ru_jev, "bf16")), plain_ru_jev(ru_jev)).mean() <= 0.01


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("bf16", 0.01)])
def test_a_cpu_without_packed_products_gives_the_same_scores(load, ru_jev, monkeypatch, precision, tolerance):
    monkeypatch.setattr(products, "can_pack", lambda dtype: False)
    assert change(values(load(ru_jev, precision)), plain_ru_jev(ru_jev)).mean() <= tolerance


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("bf16", 0.01)])
def test_scores_depend_on_neither_batch_mates_nor_other_options(load, ru_jev, precision, tolerance):
    scorer = load(ru_jev, precision)
    alone = np.array([[values(scorer, [Ask(text, (option,))])[0, 0] for option in OPTIONS] for text in TEXTS])
    beside_a_long_text = values(scorer, [Ask("я" * 230, OPTIONS), *ASKS])[1:]
    backwards = values(scorer, [Ask(text, OPTIONS[::-1]) for text in reversed(TEXTS)])[::-1, ::-1]
    assert change(beside_a_long_text, alone).max() <= tolerance
    assert change(backwards, alone).max() <= tolerance


def test_ru_jev_reads_the_question_last(load, ru_jev):
    ask = Ask("Нет воды.", ("да", "нет"), "Это авария?", yes_no=True)
    expected = plain_ru_jev(ru_jev, ["Текст: Нет воды.\nВопрос: Это авария?"], ask.options)
    assert values(load(ru_jev), [ask]) == pytest.approx(expected, abs=1e-3)


def test_both_spellings_of_the_rope_bases_are_read(load, tmp_path):
    path = checkpoints.ru_jev(tmp_path) / "config.json"
    config = json.loads(path.read_text())
    by_default = values(load(tmp_path))
    config["rope_parameters"]["sliding_attention"]["rope_theta"] = 160_000.0
    path.write_text(json.dumps(config))
    expected = plain_ru_jev(tmp_path)
    assert by_default != pytest.approx(expected, abs=0.01)
    assert values(load(tmp_path)) == pytest.approx(expected, abs=1e-3)
    del config["rope_parameters"], config["layer_types"]
    path.write_text(json.dumps(config | {"global_rope_theta": 160_000.0, "local_rope_theta": 160_000.0}))
    assert values(load(tmp_path)) == pytest.approx(expected, abs=1e-3)


def test_ru_jevs_head_works_on_a_bert_encoder(load, tmp_path):
    config = transformers.BertConfig(**checkpoints.SIZES)
    checkpoints.with_head(tmp_path, checkpoints.randomised(transformers.BertModel, config))
    assert values(load(tmp_path)) == pytest.approx(plain_ru_jev(tmp_path), abs=1e-3)


@pytest.mark.parametrize(
    ("model_type", "settings"),
    [
        ("bert", {}),
        ("xlm-roberta", {"type_vocab_size": 1}),
        ("roberta", {"type_vocab_size": 1}),
        ("modernbert", MODERNBERT_IDS | {"classifier_pooling": "cls"}),
        (
            "modernbert",
            MODERNBERT_IDS | {"classifier_pooling": "mean", "attention_bias": True, "mlp_bias": True},
        ),
        ("bert", {"hidden_act": "relu"}),
        ("electra", {}),
    ],
)
def test_a_reranker_reads_the_option_as_its_query(load, tmp_path, model_type, settings):
    config = transformers.AutoConfig.for_model(model_type, **checkpoints.SIZES, num_labels=1, **settings)
    architecture = transformers.AutoModelForSequenceClassification.from_config
    checkpoints.save(tmp_path, checkpoints.randomised(architecture, config))
    expected = plain_logits(tmp_path, OPTIONS * len(TEXTS), [text for text in TEXTS for _ in OPTIONS])
    assert values(load(tmp_path)).ravel() == pytest.approx(expected[:, 0].numpy(), abs=1e-4)
    assert values(load(tmp_path, "bf16")).ravel() == pytest.approx(expected[:, 0].numpy(), abs=0.05)


def test_a_reranker_reads_the_question_before_the_option(load, tmp_path):
    actual = values(load(checkpoints.reranker(tmp_path)), [Ask("Нет воды", ("да", "нет"), "Авария?", True)])
    expected = plain_logits(tmp_path, ["Авария? да", "Авария? нет"], ["Нет воды"] * 2)
    assert actual == pytest.approx(expected.T.numpy(), abs=1e-4)


def test_an_nli_model_tests_a_statement_as_it_is_and_a_question_with_each_answer(load, tmp_path):
    asks = [Ask("Нет воды", ("да", "нет"), words, yes_no=True) for words in ("Это авария.", "Авария?")]
    actual = values(load(checkpoints.nli(tmp_path)), asks)
    logits = plain_logits(tmp_path, ["Нет воды"] * 3, ["Это авария.", "Авария? да", "Авария? нет"])
    assert actual.ravel() == pytest.approx(np.insert(logits.softmax(1)[:, 1].logit().numpy(), 1, 0), abs=1e-4)


def test_several_threads_give_the_same_scores(load, ru_jev):
    models.configure(threads=2, precision="fp32", keep=1)
    actual = values(models.load_scorer(locate.resolve(str(ru_jev))))
    assert actual == pytest.approx(values(load(ru_jev)), abs=1e-3)


def test_an_nli_model_gives_the_log_odds_of_entailment_in_the_options_language(load, tmp_path):
    scorer = load(checkpoints.nli(tmp_path))
    hypotheses = ["Тема этого текста: вода.", "This text is about water."]
    entailment = plain_logits(tmp_path, ["Нет воды"] * 2, hypotheses).softmax(1)[:, 1]
    actual = values(scorer, [Ask("Нет воды", ("вода", "water"))])[0]
    assert actual == pytest.approx(entailment.logit().numpy(), abs=1e-4)


@pytest.mark.parametrize("model_type", ["bert", "modernbert", "electra"])
def test_an_embedding_is_the_mean_hidden_state_at_each_depth(load, tmp_path, model_type):
    ids = MODERNBERT_IDS if model_type == "modernbert" else {}
    config = transformers.AutoConfig.for_model(model_type, **checkpoints.SIZES, **ids)
    model = checkpoints.randomised(transformers.AutoModel.from_config, config)
    tokenizer = checkpoints.save(tmp_path, model)
    models.configure(threads=1, precision="fp32", keep=1)
    actual = models.load_embedder(locate.resolve_embedder(str(tmp_path))).embed(TEXTS, (1.0, 0.0, 0.6))
    for text, embedding in zip(TEXTS, actual, strict=True):
        output = model(**tokenizer(text, return_tensors="pt"), output_hidden_states=True)
        states = torch.cat([output.last_hidden_state, output.hidden_states[0], output.hidden_states[2]])
        assert embedding == pytest.approx(states.mean(1).numpy(), abs=1e-4)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_tuned_path_that_errs_only_on_long_texts_gives_way_to_transformers(
    load, ru_jev, monkeypatch, caplog, precision
):
    attend = modernbert.attend
    monkeypatch.setattr(modernbert, "attend", lambda *args, reach, **rest: attend(*args, **rest))
    assert values(load(ru_jev, precision)) == pytest.approx(plain_ru_jev(ru_jev), abs=1e-3)
    [warning] = caplog.records
    assert warning.levelno == logging.WARNING
    assert "Using transformers" in warning.message
    caplog.clear()


def test_broken_bf16_products_give_way_to_fp32(load, ru_jev, monkeypatch, caplog):
    def product(weight, bias, dtype, **rest):
        return products.product(weight * (torch.nan if dtype == torch.bfloat16 else 1), bias, dtype, **rest)

    monkeypatch.setattr(modernbert, "product", product)
    assert values(load(ru_jev, "bf16")) == pytest.approx(plain_ru_jev(ru_jev), abs=1e-3)
    assert "Using fp32" in caplog.text
    caplog.clear()
