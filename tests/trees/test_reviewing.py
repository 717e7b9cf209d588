"""A tree in a reviewer's hands: through the client, and in the terminal."""

import io

import pytest

from processes import razbor
from razbor.cli.reviewing import Sitting
from trees.forest import PARENTS, TREE, tree_task
from trees.thicket import BLIND, CITY, SEARCHES, large, taught, taught_form, waiting_in_housing


@pytest.fixture
def typing(client, monkeypatch, capsys):
    """Works on a task's next review, and gives what was printed before each line was typed."""

    def type_in(task, *lines):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        Sitting(client).work_on(*client.reviews.claim("clerk", task.name))
        return capsys.readouterr().out.split("] > ")

    return type_in


def waiting(client, options=CITY, review=BLIND, **fields):
    task = tree_task(review, options=options, **fields)
    job = client.submit(task, ["холодные батареи"])
    job.wait()
    return task, job


def keys(screen):
    return [line[12:].split()[0] for line in screen.splitlines() if line[:3].strip().isdecimal()]


def test_a_review_lists_every_node_and_the_terminal_starts_in_its_branch(client, shared_settings):
    task = taught(client, review={"min_confidence": 0.8})
    job = waiting_in_housing(client, task)
    (review,) = client.reviews.claim("clerk", task.name)
    shares = {own.key: own.probability for own in review.nodes}
    assert (list(shares), review.branch, review.options[0].key) == (list(TREE), "housing", review.choice)
    assert shares["housing"] == pytest.approx(shares["heating"] + shares["lifts"])
    client.reviews.release(review.id, review.token)

    printed = razbor(shared_settings, "review", "--task", task.name, stdin="\n").stdout
    assert "In жильё:" in printed and set(keys(printed)[:2]) == {"heating", "lifts"}
    assert f"Answered: жильё › {TREE[review.choice]['words']}" in printed
    assert job.results()[0].answer == review.choice


def test_a_blind_tree_is_walked_down_and_up_by_numbers(client, typing):
    task, job = waiting(client)
    screens = typing(task, "", "2", "..", "1", "1", "/top", "housing", "Отопление", "3")
    assert "%" not in "".join(screens)
    assert keys(screens[0]) == keys(screens[3]) == keys(screens[6]) == ["housing", "streets"]
    assert keys(screens[5]) == keys(screens[8]) == ["cold", "bills", "0005.0001.0099"]
    assert job.results()[0].answer == "0005.0001.0099"


def test_search_puts_the_best_match_first_and_tells_namesakes_apart(client, typing):
    task, job = waiting(client)
    _, *found, namesakes, _ = typing(task, *SEARCHES, "прочее", "3")
    assert [keys(screen)[0] for screen in found] == list(SEARCHES.values())
    assert "Жильё › Прочее" in namesakes and "Жильё › Отопление › Прочее" in namesakes
    assert job.results()[0].answer == keys(namesakes)[2] == "0003.0099"


@pytest.mark.parametrize(
    ("lines", "answer"),
    [
        (["heating", "="], "heating"),
        (["=", "housing", "=", "=", ""], None),
        (["housing", "=!"], "housing"),
        (["1", "none"], "none"),
    ],
)
def test_a_branch_above_the_depth_is_answered_only_on_purpose(client, typing, lines, answer):
    task, job = waiting(client, review=BLIND | {"depth": 2})
    typing(task, *lines)
    assert job.results()[0].answer == answer


@pytest.mark.parametrize("children", [6, 5_000])
def test_5000_options_are_all_in_the_review_and_printed_a_page_at_a_time(client, typing, children):
    task, job = waiting(client, large(children))
    (review,) = client.reviews.claim("clerk", task.name)
    assert len(review.options) + len(review.branches) == 5_000
    client.reviews.release(review.id, review.token)
    screens = typing(task, "/all", "ремонт", "/more", "участок 4321", "1")
    assert max(len(screen.splitlines()) for screen in screens) < 30
    assert len({*keys(screens[2]), *keys(screens[3])}) == 40
    assert job.results()[0].answer == "n4321"


def test_in_a_form_an_answer_that_speaks_against_the_branch_leaves_it(client, typing):
    task = taught_form(client, min_confidence=0.5, watch=["бавиго"])
    job = client.submit(task.name, ["бавиго квартира подъезд улица"])
    job.wait()
    (review,) = client.reviews.claim("clerk", task.name)
    before = review.questions["theme"]
    parent = PARENTS[before.choice]
    (sibling,) = (key for key in PARENTS if PARENTS[key] == parent and key != before.choice)
    other = next(key for key in PARENTS if PARENTS[key] != parent)
    for crew, branch in ((before.choice, before.branch), (sibling, parent), (other, None)):
        theme = client.reviews.rerank(review.id, review.token, {"crew": crew}).questions["theme"]
        assert (theme.choice, theme.branch) == (crew, branch)
    client.reviews.release(review.id, review.token)

    assert f"{TREE[PARENTS[other]]} › {TREE[other]['words']}" in typing(task, other, "1")[1]
    assert job.results()[0].answer == {"crew": other, "theme": other}
