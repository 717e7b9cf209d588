import numpy as np
import pytest
import torch
import transformers

import other_checkpoints
from checkpoints import OPTIONS, TEXTS
from razbor.scoring.scorer import Ask
from razbor.scoring.scorers import likelihood

ASKS = [Ask(text, tuple(OPTIONS[at % 3 :])) for at, text in enumerate(TEXTS)]


@pytest.fixture(scope="module")
def fred(tmp_path_factory):
    return other_checkpoints.fred_t5(tmp_path_factory.mktemp("fred"))


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    return other_checkpoints.stock_t5(tmp_path_factory.mktemp("t5"))


def by_loss(folder, tokenizer, prompt, outputs):
    """transformers' loss is the mean over the output's tokens."""
    model = transformers.T5ForConditionalGeneration.from_pretrained(folder)
    given = torch.tensor([tokenizer.encode(prompt)])
    labels = [torch.tensor([tokenizer.encode(output)]) for output in outputs]
    return [-model(input_ids=given, labels=own).loss.item() * own.shape[1] for own in labels]


def test_fred_t5_fills_a_gap_with_the_option(load, fred):
    tokenizer = transformers.GPT2Tokenizer.from_pretrained(fred, eos_token="</s>")
    for ask, scores in zip(ASKS, load(fred).score(ASKS), strict=True):
        prompt = f"<SC1>Текст: {ask.text}\nТема текста:<extra_id_0>."
        expected = by_loss(fred, tokenizer, prompt, [f"<extra_id_0> {option}</s>" for option in ask.options])
        np.testing.assert_allclose(scores.values, expected, atol=1e-3)


def test_fred_t5_continues_a_question_with_the_option(load, fred):
    tokenizer = transformers.GPT2Tokenizer.from_pretrained(fred, eos_token="</s>")
    (scores,) = load(fred).score([Ask(TEXTS[0], ("да", "нет"), "Это срочно?", yes_no=True)])
    prompt = f"<LM>Текст: {TEXTS[0]}\nВопрос: Это срочно?\nОтвет:"
    np.testing.assert_allclose(
        scores.values, by_loss(fred, tokenizer, prompt, [" да</s>", " нет</s>"]), atol=1e-3
    )


def test_stock_t5_is_asked_in_the_language_of_the_question(load, stock):
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(stock)
    asks = [
        Ask(TEXTS[4], ("alarm", "the weather")),
        Ask(TEXTS[4], ("да", "нет"), "is it urgent?", yes_no=True),
    ]
    topic, urgent = load(stock).score(asks)
    expected = by_loss(stock, tokenizer, f"{TEXTS[4]}\nWhat is the topic of this text?", asks[0].options)
    np.testing.assert_allclose(topic.values, expected, atol=1e-3)
    expected = by_loss(stock, tokenizer, f"{TEXTS[4]}\nis it urgent?", ["yes", "no"])
    np.testing.assert_allclose(urgent.values, expected, atol=1e-3)


def test_an_option_scores_the_same_alone_and_among_more_than_one_pass_holds(load, fred):
    options = tuple(f"вариант номер {number}" for number in range(100))
    scorer = load(fred)
    (together,) = scorer.score([Ask(TEXTS[0], options)])
    assert together.tokens > likelihood.LONGEST_RUN
    alone = scorer.score([Ask(TEXTS[0], (option,)) for option in options])
    np.testing.assert_allclose(together.values, [scores.values[0] for scores in alone], atol=1e-3)


def test_bf16_stays_close(load, fred):
    exact, rounded = (load(fred, precision).score(ASKS[:1])[0].values for precision in ("fp32", "bf16"))
    np.testing.assert_allclose(rounded, exact, rtol=0.03)


def test_long_texts_are_read_in_windows_and_a_question_with_no_room_fails_alone(load, stock):
    options = ("да", "нет")
    long, endless, crowded = load(stock).score(
        [
            Ask("яма " * 300, options),
            Ask("яма " * 3_000, options),
            Ask("глубокая яма", options, "вопрос " * 100),
        ]
    )
    assert (long.truncated, long.error, endless.truncated) == (False, None, True)
    assert long.tokens > 1_200
    assert "no room" in crowded.error
