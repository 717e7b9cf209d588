"""Two actors at one row of a form, in the one order that could do harm."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

from faults import free_scorer
from faults.history import Died, drain, lapse, queue_again, take_turn
from faults.ledger import broken_promises
from faults.traffic import QUESTIONS, citizens
from processes import eventually
from razbor.contracts.errors import ConflictError
from razbor.store.ledger import transitions

THEME, BODY, FUND = range(3)


class Row:
    """A job of one row. The model says `roads`, and is sure only of the questions in `sure`."""

    def __init__(self, cluster, task):
        self.cluster, self.client, self.database = cluster, cluster.client, cluster.client.session.database
        self.sure, self.meanwhile, self.choice = set(), [], 0
        self.job = self.client.submit(task, citizens(1, 0))

    def values(self, ask):
        if self.meanwhile:
            self.meanwhile.pop()()
        [name] = (name for name, own in QUESTIONS.items() if ask.options[0] in own["options"].values())
        return np.eye(len(ask.options), dtype=np.float32)[self.choice] * (9 if name in self.sure else 0.1)

    def turn(self, meanwhile=None, token="token"):
        """`meanwhile` happens between the worker's claim and its record."""
        self.cluster.sql("DELETE FROM scores")
        self.meanwhile = [meanwhile] if meanwhile else []
        with suppress(Died):
            take_turn(self.database, self.job, token)
        assert not self.meanwhile

    def claim(self):
        (self.review,) = self.client.reviews.claim("clerk")

    def answer(self, **answers):
        self.client.reviews.answer(self.review.id, self.review.token, answers)

    def undo(self):
        self.client.reviews.undo(self.review.id, self.review.token)

    def correct(self, question, answer=None):
        self.client.correct("0-0", answer, question=question)

    def states(self):
        assert broken_promises(self.database) == {}
        (result,) = self.job.results()
        return [" ".join(filter(None, (own.status, own.answer))) for own in result.questions.values()]


@pytest.fixture
def new_row(cluster, local_task, monkeypatch):
    own = Row(cluster, local_task(form=True))
    monkeypatch.setattr(free_scorer, "_values", own.values)
    return own


@pytest.fixture
def row(new_row):
    new_row.turn()
    assert new_row.states() == ["review", "review", "accepted roads"]
    return new_row


def die():
    raise Died


def test_a_question_that_is_queued_again_is_accepted_and_the_review_stays_for_the_other(cluster, row):
    row.sure = {"theme", "body"}
    queue_again(cluster, row.job, THEME)
    row.turn()
    assert row.states() == ["accepted roads", "review", "accepted roads"]


@pytest.mark.parametrize("when", ["before the claim", "before the record"])
@pytest.mark.parametrize("how", ["answer", "correct", "answer and send back"])
def test_a_decision_answered_after_it_was_queued_again_is_not_overwritten(cluster, row, how, when):
    def person():
        if how == "correct":
            row.correct("theme", "waste")
        else:
            row.claim()
            row.answer(theme="waste")
        if how == "answer and send back":
            row.correct("theme")
        # The review is open and in nobody's hands, so only the decision's own state protects it.
        cluster.sql("UPDATE reviews SET lease_until = now()")

    row.sure = {"theme"}
    queue_again(cluster, row.job, THEME)
    if when == "before the claim":
        person()
        row.turn()
    else:
        row.turn(person)
    assert row.states() == ["review" if "send back" in how else "reviewed waste", "review", "accepted roads"]
    assert row.job.status().state == "done"


def test_a_decision_in_a_persons_hands_is_left_to_them(cluster, row):
    row.sure = {"theme"}
    queue_again(cluster, row.job, THEME)
    row.turn(row.claim)
    row.answer(theme="waste", body="waste")
    assert row.states() == ["reviewed waste", "reviewed waste", "accepted roads"]


def test_a_recall_spares_an_answer_that_a_person_has_changed_meanwhile(cluster, row):
    row.choice = 1
    queue_again(cluster, row.job, FUND)
    row.claim()
    row.turn(lambda: row.answer(fund="waste"))
    assert row.states() == ["review", "review", "reviewed waste"]


def test_a_recall_opens_an_answered_review_again_and_ends_its_undo(cluster, row):
    row.claim()
    row.answer(theme="waste", body="waste")
    row.choice = 1
    queue_again(cluster, row.job, FUND)
    row.turn()
    with pytest.raises(ConflictError):
        row.undo()
    assert row.states() == ["reviewed waste", "reviewed waste", "review"]


def test_a_question_queued_while_a_worker_holds_the_row_for_another_is_decided_too(cluster, row):
    row.sure = {"theme", "body"}
    queue_again(cluster, row.job, THEME)
    row.turn(lambda: queue_again(cluster, row.job, BODY))
    drain(cluster, row.job)
    assert row.states() == ["accepted roads"] * 3


def test_a_message_delivered_twice_strands_no_question_that_was_retried_in_between(cluster, row):
    """The second turn gives the row the first one's token back, for more questions than the first has decided."""

    def retried_and_claimed_again():
        row.job.cancel()
        row.job.retry()
        row.turn(die)

    queue_again(cluster, row.job, THEME)
    row.turn(retried_and_claimed_again)
    lapse(cluster)
    drain(cluster, row.job)
    assert row.states() == ["review", "review", "accepted roads"]


def test_cancel_and_retry_touch_only_what_is_undecided(cluster, row):
    row.claim()
    row.answer(theme="waste")
    row.job.cancel()
    assert row.states() == ["reviewed waste", "cancelled", "accepted roads"]
    assert row.job.retry() == 1
    row.choice, row.sure = 1, set(QUESTIONS)
    row.turn()
    assert row.states() == ["reviewed waste", "accepted heating", "accepted roads"]


def test_an_undo_in_the_middle_of_a_cancel_leaves_no_review_without_a_question(cluster, row, monkeypatch):
    row.claim()
    row.answer(theme="waste", body="waste")
    cancel, undoing = transitions.cancel, []

    def undo_and_cancel(*arguments):
        undoing.append(threads.submit(row.undo))
        eventually(lambda: undoing[0].done() or cluster.sql("SELECT FROM pg_locks WHERE NOT granted"))
        return cancel(*arguments)

    monkeypatch.setattr(transitions, "cancel", undo_and_cancel)
    with ThreadPoolExecutor(1) as threads:
        row.job.cancel()
    undoing[0].result()
    assert row.states() == ["review", "review", "accepted roads"]


def test_the_undo_of_an_answer_to_a_failed_question_brings_its_cause_back(cluster, new_row):
    row = new_row
    cluster.sql("UPDATE rows SET error = 'unreadable'")
    row.turn()
    row.correct("theme")
    row.claim()
    row.answer(body="waste")
    row.undo()
    assert row.states() == ["review", "failed", "failed"]
    assert row.job.failures() == ["unreadable"]
