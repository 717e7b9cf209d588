"""What reaches the model. With the tiny checkpoints' tokenizer, a letter is a token."""

import dataclasses

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

import checkpoints
from razbor.contracts import limits
from razbor.scoring import models
from razbor.scoring.checkpoints import locate
from razbor.scoring.runtime.tokens import windows
from razbor.scoring.scorer import Ask

# Of 256 tokens, a pair spends three on special ones.
ROOM = 253


def watched(scorer):
    """The scorer, and the list of the pairs that it goes on to read."""
    seen = []

    def read(pairs):
        seen.extend(pairs)
        return scorer.read(pairs)

    return dataclasses.replace(scorer, read=read), seen


def spelled(pair):
    return "".join(checkpoints.PIECES[token].removeprefix("##") for token in pair.ids)


def test_a_text_that_fills_the_window_is_read_once_and_one_token_more_twice(load, ru_jev):
    fits, over = load(ru_jev).score([Ask("я" * (ROOM - 3 + extra), ("газ",)) for extra in (0, 1)])
    assert (fits.tokens, fits.truncated) == (256, False)
    assert (over.tokens, over.truncated) == (512, False)


def test_every_window_keeps_the_question_and_the_option_whole(load, ru_jev):
    scorer, seen = watched(load(ru_jev))
    scorer.score([Ask(" ".join(map(str, range(300))), ("конечно",), "Это авария?")])
    assert len(seen) > 3
    for pair in seen:
        assert len(pair.ids) == 256
        assert spelled(pair).startswith("<bos>текст:")
        assert spelled(pair).endswith("вопрос:этоавария?<eos>конечно<eos>")
    assert "текст:012" in spelled(seen[0])
    assert "298299вопрос" in spelled(seen[-1])


def test_an_option_gets_its_highest_score_over_the_windows(load, ru_jev):
    scorer, seen = watched(load(ru_jev))
    [scores] = scorer.score([Ask(" ".join(checkpoints.TEXTS * 5), ("газ",))])
    by_window = scorer.read(seen[:])
    assert by_window.min() < by_window.max()
    assert scores.values[0] == pytest.approx(float(by_window.max()), abs=1e-4)


def test_only_a_text_past_the_last_window_is_truncated(load, ru_jev):
    room = ROOM - 1
    most = room + (room - room // 4) * (limits.TEXT_WINDOWS - 1)
    whole, cut = load(ru_jev).score([Ask("я" * length, ("а",)) for length in (most, most + 1)])
    assert (whole.truncated, cut.truncated) == (False, True)
    assert cut.tokens == 256 * limits.TEXT_WINDOWS


@given(length=st.integers(0, 3000), room=st.integers(8, 200))
def test_windows_overlap_and_skip_no_token(length, room):
    parts, truncated = windows(tuple(range(length)), room, room // 4)
    read = sorted({token for part in parts for token in part})
    assert read == list(range(len(read)))
    assert truncated == (len(read) < length)
    assert len(parts) <= limits.TEXT_WINDOWS
    assert all(len(set(parts[at]) & set(parts[at + 1])) >= room // 4 for at in range(len(parts) - 1))


def test_an_ask_with_no_room_for_its_text_fails_alone(load, ru_jev):
    crowded, fine = load(ru_jev).score([Ask("Нет воды", ("да",), "я" * 250), Ask("Нет воды", ("да",))])
    assert "no room" in crowded.error
    assert fine.error is None


def test_equal_pairs_are_read_once(load, ru_jev):
    scorer, seen = watched(load(ru_jev))
    first, second = scorer.score([Ask("Нет воды", ("вода", "газ")), Ask("Нет воды", ("газ", "свет"))])
    assert len(seen) == 3
    assert first.values[1] == second.values[0]


def test_no_asks_give_no_scores(load, ru_jev):
    assert load(ru_jev).score([]) == []


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_odd_texts_and_a_short_pair_beside_a_full_one_get_finite_scores(load, ru_jev, precision):
    texts = ["я", "я" * (ROOM - 1), "нет\0воды", "нет \ud83d воды", "", " \n", "<eos><pad>", "🔥"]
    for scores in load(ru_jev, precision).score([Ask(text, ("а",)) for text in texts]):
        assert scores.error is None
        assert np.isfinite(scores.values).all()


def test_a_nan_is_an_error_of_its_own_row(load, tmp_path):
    path = checkpoints.ru_jev(tmp_path) / "model.safetensors"
    weights = {name: tensor.clone() for name, tensor in load_file(path).items()}
    weights["embeddings.tok_embeddings.weight"][checkpoints.PIECES.index("№")] = torch.nan
    save_file(weights, path)
    broken, fine = load(tmp_path).score([Ask("дом №", ("газ",)), Ask("дом 1", ("газ",))])
    assert "finite" in broken.error
    assert np.isfinite(broken.values).all()
    assert fine.error is None


def test_calibration_gives_the_temperature_the_biases_and_the_window(load, tmp_path):
    scorer = load(checkpoints.ru_jev(tmp_path, temperature=1.864, biases={"газ": 0.5}, max_len=32, epoch=3))
    assert (scorer.temperature, scorer.biases) == (1.864, {"газ": 0.5})
    assert scorer.score([Ask("я" * 27, ("газ",))])[0].tokens == 64


def test_a_long_texts_embedding_is_the_average_of_its_windows(tmp_path):
    embedder = models.load_embedder(locate.resolve_embedder(str(checkpoints.embedder(tmp_path))))
    first, second = "вода " * 25, "свет " * 25
    whole, *halves = embedder.embed([first + second, first, second])
    assert whole == pytest.approx(np.mean(halves, axis=0), abs=1e-5)
    assert embedder.embed([], (0.0, 1.0)).shape == (0, 2, 64)
