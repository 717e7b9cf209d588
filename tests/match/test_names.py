"""The encoder that ships with razbor, and the index."""

import numpy as np
import pytest

from people import latin, people
from razbor.contracts.model import NAME_ENCODER
from razbor.kinds.match.scale import AS_SHIPPED, too_close
from razbor.scoring import models
from razbor.scoring.checkpoints import locate
from razbor.scoring.names import index as indexing
from razbor.scoring.names.index import NameIndex

KNOWN = ["Йосеф Бен-Давид", "Королёва Наталья Сергеевна", "Щукин Юрий Евгеньевич", "Mohammed al-Rashid"]


def index_of(names):
    index = NameIndex(models.load_names(NAME_ENCODER))
    index.add(names, names)
    return index


@pytest.fixture(scope="module")
def index():
    # Other tests leave this process with their own precision.
    models.configure(threads=None, precision="auto", keep=3)
    return index_of(KNOWN + people(500))


def best(index, name):
    found = index.find([name])
    return found.keys[0][0], AS_SHIPPED.probabilities(found.scores)[0, 0]


@pytest.mark.parametrize(
    ("asked", "known"),
    [
        ("Yosef Ben-David", 0),
        ("יוסף בן דוד", 0),
        ("Королева Н.С.", 1),
        ("N. S. Koroleva", 1),
        ("КОРОЛЕВА НС", 1),
        ("КоролеваН.С.", 1),
        ("Наталья Королева", 1),
        ("Королева Наталия Сергевна", 1),
        ("SHCHUKIN IURII", 2),
        ("Мухаммед аль-Рашид", 3),
        ("محمد الرشيد", 3),
    ],
)
def test_a_name_is_found_across_scripts_with_initials_typos_or_no_patronymic(index, asked, known):
    key, probability = best(index, asked)
    assert key == KNOWN[known]
    assert probability > 0.5


def test_word_order_case_and_the_dots_of_a_letter_change_nothing(index):
    spellings = [KNOWN[1], "наталья сергеевна КОРОЛЕВА", " Сергеевна,Короле\u0308ва\u00a0Ната\u0301лья "]
    spellings.append(KNOWN[1].translate(str.maketrans("оаеКС", "oaeKC")))
    scores = index.find(spellings).scores[:, 0]
    assert scores == pytest.approx(scores[0], abs=0.01)


@pytest.mark.parametrize(
    "asked",
    [
        "John Smith",
        "Королева Ольга Сергеевна",
        "Королева Н.П.",
        "Королева Наталья Петровна",
        "Щукина Юлия Евгеньевна",
        "12345",
    ],
)
def test_a_stranger_or_a_relative_is_no_match(index, asked):
    assert best(index, asked)[1] < 0.5


def test_namesakes_tie_and_an_ids_own_spellings_do_not():
    index = index_of(people(50))
    index.add(["1", "2", "3", "3"], [KNOWN[1], KNOWN[1], KNOWN[0], "Yosef Ben-David"])
    found = index.find([KNOWN[1], KNOWN[0]])
    assert too_close(found.scores).tolist() == [True, False]
    assert AS_SHIPPED.probabilities(found.scores)[0].max() <= 0.5
    assert found.keys[1].count("3") == 1


def test_two_capitals_are_initials_or_a_short_name_as_the_registry_has_it():
    index = index_of([*people(50), "Ли Иван", "Жуков ВА"])
    assert [best(index, name)[0] for name in ("ЛИ Иван", "Жуков Виктор Андреевич")] == ["Ли Иван", "Жуков ВА"]


def test_a_registry_of_one_name_works():
    found = index_of(KNOWN[:1]).find(["Yosef Ben-David"])
    assert (found.keys, np.isfinite(found.scores).sum()) == ([KNOWN[:1]], 1)
    assert AS_SHIPPED.probabilities(found.scores)[0, 0] > 0.9


def test_a_compressed_index_takes_additions_and_removals(monkeypatch):
    monkeypatch.setattr(indexing, "EXACT_ENTRIES", 4_500)
    names = people(6_000)
    index = index_of(names[:4_000])
    index.add(names[4_000:5_000], names[4_000:5_000])
    index.keep(np.arange(5_000) % 3 > 0)
    index.add(added := [name for place, name in enumerate(names) if place >= 5_000 and place % 3], added)
    assert [keys[0] for keys in index.find(added[:40]).keys] == added[:40]
    found = [keys[0] for keys in index.find([latin(name) for name in names[::20]]).keys]
    kept = np.arange(0, len(names), 20) % 3 > 0
    right = np.array(found) == names[::20]
    assert right[kept].mean() > 0.98
    assert not right[~kept].any()


def test_the_weights_fit_in_a_package():
    assert sum(path.stat().st_size for path in locate.fetch(NAME_ENCODER).iterdir()) < 10**7
