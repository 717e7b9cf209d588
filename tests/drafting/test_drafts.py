"""What a draft makes of an export's columns. Every draft here is saved, read back, and imports its history."""

import itertools
import random

import pytest
import yaml

from drafting.exports import THEMES, Drafted
from razbor.contracts.errors import InputError

TWO = ["Категория", "Тема"]


def test_columns_that_nest_make_one_tree_in_whatever_order(tmp_path):
    rows = [(f"{theme} {kind}", top, theme) for top, theme in THEMES for kind in ("днём", "ночью")] * 3
    header = ["Подтема", *TWO]
    drafts = [Drafted(tmp_path, header, rows, order) for order in itertools.permutations(header)]
    assert len({own.text for own in drafts}) == 1
    assert drafts[0].task.columns == (*TWO, "Подтема")
    assert drafts[0].paths == [(top, theme, kind) for kind, top, theme in rows]


def test_columns_that_do_not_nest_are_questions(tmp_path):
    rows = [
        (*pair, who, "Да" if pair[1] == "Ямы" else "нет")
        for pair in THEMES
        for who in ("север", "юг", "центр")
    ] * 2
    drafted = Drafted(tmp_path, [*TWO, "Кто=исполнитель", "Срочно"], rows)
    assert {name: (own.type, own.columns) for name, own in drafted.task.asked.items()} == {
        "Тема": ("choice", tuple(TWO)),
        "Кто исполнитель": ("choice", ("Кто=исполнитель",)),
        "Срочно": ("boolean", ("Срочно",)),
    }
    assert [fact.answer for fact in drafted.read[2][0]] == [
        {"Да": "yes", "нет": "no"}[own[3]] for own in rows
    ]


def test_one_common_value_does_not_make_a_parent(tmp_path):
    draw = random.Random(0)
    rows = [(draw.choices(["сайт", "почта"], [19, 1])[0], draw.choice(THEMES)[1]) for _ in range(600)]
    assert Drafted(tmp_path, ["Канал", "Тема"], rows).task.is_form


def test_a_stray_keeps_its_leaf_and_a_blank_theme_gives_its_category(tmp_path):
    drafted = Drafted(tmp_path, TWO, [("Дороги", "Лифты"), ("ЖКХ", ""), ("", "Ямы"), ("", "-"), *THEMES * 6])
    assert drafted.paths[:4] == [("ЖКХ", "Лифты"), ("ЖКХ",), ("Дороги", "Ямы"), None]
    assert "'Лифты' is under 'Дороги' in 1 row, and belongs to 'ЖКХ'" in drafted.findings
    assert "Тема: blank in 2 rows" in drafted.findings
    assert drafted.read[0][1].notes == [
        "Rows whose label lies under another parent: 1, such as line 2. The deepest cell is the label."
    ]


def test_a_name_under_several_parents_is_an_option_under_each(tmp_path):
    shared = [("ЖКХ", "Прочее"), ("Дороги", "Прочее"), ("ЖКХ", "Освещение"), ("Дороги", "Освещение")]
    rows = [*THEMES * 5, *shared * 5, *[("ЖКХ", "ЖКХ"), ("ЖКХ", "Дороги")] * 2, ("Парки", "Прочее")]
    drafted = Drafted(tmp_path, TWO, [*rows, ("Дороги", ""), ("", "Прочее")])
    assert drafted.paths == [*rows, ("Дороги",), None]
    assert drafted.task.options["Дороги / Прочее"].words == "Прочее"


def test_namesakes_are_told_apart_on_every_level(tmp_path):
    middle = [*THEMES, ("ЖКХ", "Прочее"), ("Дороги", "Прочее"), ("ЖКХ", "ЖКХ")]
    rows = [(top, theme, kind) for top, theme in middle for kind in ("Другое", f"{top}, {theme}")] * 4
    assert Drafted(tmp_path, [*TWO, "Вид"], rows).paths == rows


def test_certain_spellings_are_merged_and_doubtful_ones_told_of(tmp_path):
    typed = ["вывоз  МУСОРА", "«Вывоз мусора»", "Вывоз мусора.", "Вывоз мyсора", "Вывоз\nмусора"]
    apart = ["Вывоз мусроа", "Участок 1", "Участок 2", "1.1", "1.10", "C", "C++"]
    drafted = Drafted(tmp_path, ["Тема"], [(own,) for own in [*typed, *apart, *["Вывоз мусора"] * 5]])
    assert drafted.paths[:12] == [("Вывоз мусора",)] * 5 + [(own,) for own in apart]
    assert "1 label with several spellings, which are merged" in drafted.findings
    assert "kept apart: 'Вывоз мусроа' and 'Вывоз мусора'; '1.10' and '1.1'." in drafted.findings
    assert "too few examples (under 5) for 7 of 8 options" in drafted.findings


def test_of_several_answers_the_first_is_the_label(tmp_path):
    cells = ["ЖЭК; Горгаз", "Горгаз, ЖЭК", "Водоканал | ЖЭК", "Свет, фонари", "ЖЭК", "Горгаз"]
    drafted = Drafted(tmp_path, ["Кто"], [(own,) for own in cells])
    assert [own for (own,) in drafted.paths] == [
        "ЖЭК",
        "Горгаз",
        "Водоканал",
        "Свет, фонари",
        "ЖЭК",
        "Горгаз",
    ]
    assert "several answers in 3 rows" in drafted.findings
    assert "Rows with several answers in a cell: 3" in drafted.read[0][1].notes[0]


ODD = [
    *(
        "no",
        "007",
        "null",
        "~",
        "none",
        "1e3",
        "2024-01-01",
        "a: b",
        "# x",
        "x #y",
        'say "hi" \\',
        "it's",
        "<<",
    ),
    *("[a]", "{b}", "- c", "? d", "*e", "&f", "!g", "%h", "@i", "=1+1", "🙂", "a\x1b[31m", "я" * 1_000),
]


@pytest.mark.parametrize("filler", [0, 300], ids=["inline", "table"])
def test_any_text_is_safe_as_an_option_or_a_parent(tmp_path, filler):
    rows = [(own, child) for number, own in enumerate(ODD) for child in (f"a{number}", f"b{number}")]
    rows += [("Верх", own) for own in [*ODD, *(f"тема {number}" for number in range(filler))]]
    drafted = Drafted(tmp_path, ["no: #1", "Те\nма"], rows * 2)
    assert drafted.paths == rows * 2
    assert "\x1b" not in drafted.text
    if filler:
        assert drafted.files[1].name == "task-options.csv"
        assert "\n'=1+1;'=1+1;" in drafted.files[1].read_text(encoding="utf-8")
    else:
        assert list(yaml.safe_load(drafted.text)["options"]) == list(drafted.task.options)


def test_a_telling_column_is_only_suggested_for_reads(tmp_path):
    draw = random.Random(0)
    rows = []
    for number in range(400):
        district = draw.choice(["север", "юг"])
        who = draw.choice([f"префектура {district}", "ЖЭК"])
        rows.append((who, district, f"ответил {who}", draw.choice("абв"), f"дом {number // 2}"))
    drafted = Drafted(tmp_path, ["Кто", "Район", "Итог", "Канал", "Адрес"], rows, ["Кто"])
    assert [(own.column, own.suspect) for own in drafted.draft.evidence] == [("Итог", True), ("Район", False)]
    assert drafted.task.reads == ()
    assert "\n# reads: [Район]\n" in drafted.text


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        ([("a",), ("b",)], ["Тип"], "There is no column 'Тип'. The columns are: 'text', 'Тема'"),
        ([("a",), ("b",)], ["TEXT"], "holds the texts"),
        ([("",), ("-",), ("#Н/Д",), ("#DIV/0!",)], ["тема"], "'Тема' is empty"),
        ([("a",), ("A",)], ["тема"], "the same answer in every row"),
        ([(f"a{number}",) for number in range(5_001)], ["Тема"], "5,001 different values"),
        ([], ["Тема"], "no rows"),
    ],
)
def test_a_column_that_makes_no_question_is_refused(tmp_path, rows, labels, message):
    with pytest.raises(InputError, match=message):
        Drafted(tmp_path, ["Тема"], rows, labels)
