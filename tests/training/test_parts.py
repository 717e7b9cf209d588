from dataclasses import replace
from uuid import UUID

import numpy as np
import pytest
import torch

import checkpoints
from razbor import Task
from razbor.contracts.errors import InputError
from razbor.contracts.validation import parse
from razbor.scoring.scorer import Ask
from razbor.scoring.scorers import ru_jev
from razbor.scoring.scorers.cross_encoder import CrossEncoder
from razbor.training import steps, wordings
from razbor.training.base import open_base
from razbor.training.labelled import Example, Labelled
from razbor.training.noise import noised
from razbor.training.rivals import Rivals
from razbor.training.splits import split
from razbor.training.student import Student
from samples import OPTIONS, requests


def labelled(texts, name="task"):
    examples = [Example(UUID(int=at), Ask(text, ("a", "b")), 0) for at, text in enumerate(texts)]
    return Labelled(name, None, (), {}, examples)


TASK = labelled([row["text"] for row in requests(200)])


def test_a_split_depends_on_the_tasks_name_and_not_on_the_order_of_its_rows():
    parts = split(TASK, (), None, 0)
    assert split(replace(TASK, examples=TASK.examples[::-1]), (), None, 0) == parts
    assert split(replace(TASK, task="other"), (), None, 0) != parts


def test_near_duplicates_stay_on_one_side():
    texts = [" ".join(row["text"] for row in requests(5, seed=seed)) for seed in range(100)]
    parts = split(labelled([text + ending for text in texts for ending in ("", " ну")]), (), None, 0)
    for _, digests in parts:
        assert digests
        assert {digest.int for digest in digests} == {digest.int ^ 1 for digest in digests}


def test_only_fair_rows_are_kept_back_and_rows_that_the_base_saw_only_train():
    task = replace(
        TASK, examples=[replace(example, fair=example.digest.int % 2) for example in TASK.examples]
    )
    seen = {example.digest for example in task.examples[:50]}
    parts = split(task, seen, None, 0)
    assert seen <= set(parts.training)
    assert len(parts.kept_back) == 40
    assert all(digest.int % 2 for digest in parts.kept_back)


def test_drawn_rivals_favour_the_confused_options_and_stand_for_all_the_others():
    example = Example(UUID(int=0), Ask("", tuple("abcdefghij")), 4)
    scores = np.array([2.0, -4, -3, -5, 3, 1, -2, -6, -3, -4])
    rivals = Rivals.of([example])
    rivals.note(0, np.roll(np.arange(10), -4), np.roll(scores, -4))
    random = np.random.default_rng(0)
    draws = [rivals.draw(0, example, 3, random) for _ in range(3_000)]
    assert {options[0] for options, _ in draws} == {4}
    assert np.mean([0 in options for options, _ in draws]) > 2 * np.mean(
        [7 in options for options, _ in draws]
    )
    sums = [np.exp(scores[options] + offsets).sum() for options, offsets in draws]
    assert np.mean(sums) == pytest.approx(np.exp(scores).sum(), rel=0.02)


@pytest.mark.parametrize("make", [checkpoints.ru_jev, checkpoints.reranker, checkpoints.nli])
def test_a_step_reads_what_scoring_reads_and_padding_or_passes_change_no_gradient(
    make, tmp_path, monkeypatch
):
    source = make(tmp_path / "base")
    asks = [
        Ask(text, tuple(checkpoints.OPTIONS[:3]), "Тема?")
        for text in (*checkpoints.TEXTS, "яма и лужа " * 60)
    ]

    def step():
        torch.manual_seed(0)
        base = open_base(source, tmp_path)
        student = Student(base.encoder, base.head, range(base.encoder.config.vocab_size), [3], "fp32")
        for module in student.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = 0
        scorer = CrossEncoder(base.vocabulary, ru_jev.FORM, base.window, student.read)
        scored = [scores.values for scores in scorer.score(asks)]
        contests = [steps.Contest(plan.pairs, [6, 21, 3], np.zeros(3), 0, 0) for plan in scorer.plans(asks)]
        plain = torch.optim.SGD([{"params": student.parameters(), "pace": 1.0}])
        np.testing.assert_allclose(steps.take_step(student, plain, contests, 1.0)[1], scored, atol=1e-4)
        return torch.nn.utils.parameters_to_vector(student.parameters()).detach()

    packed = step()
    monkeypatch.setattr("razbor.training.packing.fits", lambda config: False)
    monkeypatch.setattr(steps, "PASS_TOKENS", 400)
    torch.testing.assert_close(step(), packed, atol=1e-4, rtol=0)


def test_transliteration_goes_by_sound():
    known = {"audio": "аудио", "news": "ньюс", "weather": "вэзер"}
    assert {word: wordings.transliterated(word) for word in known} == known


def test_derived_wordings_leave_codes_and_lookalikes_their_own_words():
    options = {"007": "запах газа", "hot_water": "вода", "recall": "отзыв", "recalls": "отзывы"}
    assert wordings.derive("keys", options) == ("запах газа", "hot water", "recall", "recalls")
    assert wordings.derive("clipped", options) == ("запа газа", "хот вате", "отзыв", "отзывы")


@pytest.mark.parametrize(
    ("listed", "fault"),
    [
        ({"short": {"lifts": "лифты"}}, "not an option's key"),
        ({"short": {"roads": "Отопление"}}, "same words in the wording 'short'"),
        ({"options": {"roads": "ямы"}}, "own wording"),
    ],
)
def test_a_wording_that_does_not_fit_the_options_is_refused(listed, fault):
    with pytest.raises(InputError, match=fault):
        parse(Task, {"name": "city", "options": OPTIONS, "wordings": listed}, "The task")


def test_noise_differs_by_epoch_and_spares_texts_whose_answer_one_word_could_reverse():
    text = "батареи совсем холодные второй день подряд просим срочно прислать мастера"
    topic, asked = (
        Example(UUID(int=1), Ask(text, ("a", "b"), question), 0) for question in (None, "Жалоба?")
    )
    texts = [noised(topic, 0, epoch).ask.text for epoch in range(10)]
    assert len(set(texts)) > 5
    assert texts[0] == noised(topic, 0, 0).ask.text
    assert all(word in text for own in texts for word in own.split())
    assert noised(asked, 0, 0) == asked
