"""What old labels mean after each kind of change, on lists of options alone."""

import pytest

from razbor import Task
from razbor.labels.succession import Change, succession

FIRST = {"roads": "дороги", "cold": "холодно", "radiators": "батареи", "waste": "мусор"}


def after(*lists, ordered=False, today=-1):
    trees = [Task(name="task", options=options).tree for options in lists]
    return succession(trees[today], tuple(enumerate(trees, 1)), ordered=ordered)


def without(*keys, **more):
    return {key: words for key, words in FIRST.items() if key not in keys} | more


def test_a_renaming_or_a_merger_changes_nothing_but_keys():
    found = after(FIRST, without("cold", "radiators", heating={"was": ["cold", "radiators"]}))
    assert (found.same, found.changes) == ({1, 2}, ())
    assert found.renamed == {"cold": "heating", "radiators": "heating"}


def test_was_holds_after_it_is_deleted_from_the_file_and_through_a_second_renaming():
    lists = [
        without("cold", heat={"was": "cold"}),
        without("cold", heat="тепло"),
        without("cold", warm={"was": "heat"}),
    ]
    assert after(FIRST, *lists[:2]).renamed == {"cold": "heat"}
    found = after(FIRST, *lists)
    assert (found.renamed, found.same) == ({"cold": "warm", "heat": "warm"}, {1, 2, 3, 4})


def test_a_merger_that_is_taken_back_gives_the_old_labels_their_key_again():
    found = after(FIRST, without("cold", radiators={"words": "батареи", "was": "cold"}), today=0)
    assert found.renamed == {}
    assert found.changes == (Change("change 1", frozenset({2}), added=("cold",)),)


def test_each_change_keeps_its_own_pool_through_later_versions():
    second = FIRST | {"lifts": "лифты"}
    third = {key: words for key, words in second.items() if key != "waste"} | {"gas": "газ"}
    assert after(FIRST, second, third, third | {"gas": "запах газа"}).changes == (
        Change("change 3", frozenset({1, 2}), added=("gas",), removed=("waste",)),
        Change("change 2", frozenset({1}), added=("lifts",)),
    )


def test_a_version_that_was_dropped_adds_nothing_to_what_the_old_labels_lack():
    dropped = without("cold", radiators={"was": "cold"}, lifts="лифты")
    changes = after(FIRST, dropped, FIRST | {"lifts": "лифты"}).changes
    assert [own.added for own in changes if 1 in own.before] == [("lifts",)]
    assert after(FIRST, dropped, FIRST, without("cold")).renamed == {}


def test_leaves_under_a_former_leaf_are_a_split_and_cutting_them_off_is_a_merger():
    split = FIRST | {"holes": {"parent": "roads"}, "signs": {"parent": "roads"}}
    assert after(FIRST, split).changes == (Change("change 2", frozenset({1}), split=("holes", "signs")),)
    back = after(split, FIRST)
    assert (back.renamed, back.same) == ({"holes": "roads", "signs": "roads"}, {1, 2})


def test_a_move_names_the_branch_that_was_left():
    def tree(parent):
        nodes = {"cold": "house", "radiators": "house", "roads": "street", "waste": parent}
        return {"house": "дом", "street": "улица"} | {key: {"parent": own} for key, own in nodes.items()}

    found = after(tree("house"), tree("street"))
    assert found.changes == (Change("change 2", frozenset({1}), moved=("waste",), left=("house",)),)


@pytest.mark.parametrize(
    ("later", "ordered"), [(FIRST | {"gas": "газ"}, True), ({"roads": "дороги", "a": "а", "b": "б"}, False)]
)
def test_old_labels_say_nothing_of_another_scale_or_of_a_mostly_new_list(later, ordered):
    found = after(FIRST, later, ordered=ordered)
    assert (found.same, found.changes) == ({2}, ())
