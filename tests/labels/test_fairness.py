"""The rule of fair labels, on facts alone."""

from datetime import UTC, datetime, timedelta
from uuid import UUID

import pytest

from razbor.labels.facts import Fact
from razbor.labels.fairness import Terms, labels_of

NOW = datetime(2027, 1, 1, tzinfo=UTC)


def ago(days):
    return NOW - timedelta(days=days)


def history(text=1, answer="roads", **changes):
    return Fact(UUID(int=text), answer, "history", True, 1, version_id=1, stored_at=NOW)._replace(**changes)


def review(text=1, answer="roads", **changes):
    usual = {
        "source": "review",
        "job_id": 1,
        "position": text,
        "lane": "bulk",
        "dated": ago(1),
        "reason": "audit",
    }
    return history(text, answer, **usual | changes)


def only(*facts, **terms):
    (label,) = labels_of(facts, Terms(**terms))
    return label


@pytest.mark.parametrize(
    ("fact", "terms", "unfair"),
    [
        (history(), {}, None),
        (review(chance=0.02), {}, None),
        (review(chance=None), {}, None),
        (history(source="example", chance=0), {}, "picked"),
        (review(chance=0, blind=False, reason="low_confidence"), {}, "picked"),
        (review(blind=False, reason="uncalibrated"), {}, "not blind"),
        (history(), {"same_question": {2}}, "other options"),
        (history(), {"seen": {UUID(int=1)}}, "trained on"),
        (history(dated=ago(364)), {}, None),
        (history(dated=ago(366)), {}, "old"),
        (history(), {"fair_since": ago(5)}, "before drift"),
        (history(dated=ago(6)), {"fair_since": ago(5)}, "before drift"),
        (history(dated=ago(4)), {"fair_since": ago(5)}, None),
    ],
)
def test_a_label_is_fair_if_drawn_blind_and_of_today(fact, terms, unfair):
    assert only(fact, **terms).unfair == unfair


def test_a_later_import_replaces_the_answer_and_the_use_of_an_earlier_one():
    label = only(history(stored_at=ago(2)), history(answer="waste", source="example", chance=0))
    assert (label.answer, label.fair, len(label.requests)) == ("waste", False, 1)


def test_a_corrected_audit_stays_fair_and_keeps_its_blind_answer():
    label = only(review(), review(answer="waste", source="correction", blind=False, chance=0))
    assert (label.fair, label.answer, label.drawn_answer) == (True, "waste", "roads")


def test_the_commonest_answer_holds_and_a_suggested_one_weighs_half():
    label = only(history(), history(), review(answer="waste", blind=False, chance=0))
    assert (label.answer, label.support()) == ("roads", (2, 2.5))


def test_an_answer_that_is_no_option_any_more_gives_no_label():
    assert labels_of([history()], Terms(keys={"waste"})) == []


def test_an_urgent_answer_counts_once_the_random_order_has_reached_its_lot():
    waiting = {"pool": "lane bulk", "reason": "uncalibrated"}
    urgent = [
        review(text, **waiting | {"reason": "urgent", "lot": lot}) for text, lot in ((1, 0.2), (2, 0.6))
    ]
    before_they_came = review(3, **waiting, lot=0.99, dated=ago(9), stored_at=ago(8))
    other_lane = review(4, **waiting | {"pool": "lane interactive"}, lot=0.99)

    def fair(*others):
        return [label.fair for label in labels_of([*urgent, *others], Terms())[:2]]

    assert fair(before_they_came, other_lane) == [False, False]
    assert fair(review(5, **waiting, lot=0.3)) == [True, False]


def test_history_speaks_for_both_lanes_and_an_answer_for_its_own():
    assert only(history()).pools == {"lane bulk", "lane interactive"}
    assert only(review(lane="interactive", run=7)).pools == {"lane interactive", "run 7"}


def test_a_recalled_row_speaks_for_its_own_pool_alone():
    label = only(review(reason="recalled", pool="recalled by 3", lot=0.1, run=7))
    assert (label.fair, label.pools) == (False, {"recalled by 3"})


def test_several_responses_to_one_text_are_one_piece_of_evidence():
    facts = [history(text, document=UUID(int=text // 2)) for text in (2, 3, 4)]
    assert [label.unfair for label in labels_of(facts, Terms())] == [None, "repeated", None]


def test_a_correction_outweighs_the_answers_before_it():
    label = only(history(), history(), review(answer="waste", source="correction", blind=False, chance=0))
    assert (label.answer, label.support()) == ("waste", (1, 1))
