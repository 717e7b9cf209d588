import json

import numpy as np
import pytest

import checkpoints
import other_checkpoints
from razbor.contracts.errors import InputError
from razbor.scoring import models
from razbor.scoring.checkpoints import locate
from razbor.scoring.checkpoints.seen import seen_by
from razbor.scoring.scorer import Ask
from razbor.training import findings
from razbor.training.cells import Logits
from razbor.training.labelled import Labelled
from samples import OPTIONS, requests

SEVEN = OPTIONS | {"lifts": "лифты", "gas": "газ", "water": "вода", "light": "свет"}


@pytest.fixture
def compare(command, write):
    write("rows.csv", requests(40))
    write("task.json", {"options": SEVEN})
    return lambda *more: json.loads(command("compare", "rows.csv", "-t", "task.json", "--json", *more).stdout)


def test_the_figures_are_those_of_the_models_own_scores(compare, tmp_path):
    folders = [checkpoints.ru_jev(tmp_path / f"model-{seed}", seed=seed, temperature=0.2) for seed in (0, 1)]
    found = compare("--model", folders[0], "--model", folders[1])
    answers = np.array([list(SEVEN).index(row["label"]) for row in requests(40)])
    asks = [Ask(row["text"], tuple(SEVEN.values())) for row in requests(40)]
    rights = []
    for folder in folders:
        scores = np.array([own.values for own in models.load_scorer(locate.resolve(str(folder))).score(asks)])
        rights.append(scores.argmax(axis=1) == answers)
        sure = 1 / np.exp((scores - scores.max(axis=1, keepdims=True)) / 0.2).sum(axis=1) > 0.8
        every, five = (cell for cell in found["cells"] if cell["model"] == str(folder))
        assert every["accuracy"] == pytest.approx(rights[-1].mean())
        assert every["confident_errors"] == pytest.approx(1_000 * np.mean(sure & ~rights[-1]))
        assert five["accuracy"] >= every["accuracy"]
    test = found["differences"][0]
    assert (test["fixed"], test["broken"]) == (sum(rights[1] & ~rights[0]), sum(rights[0] & ~rights[1]))
    assert not (tmp_path / "home").exists()


def test_the_audit_leaves_out_trained_rows_and_marks_trained_words(
    compare, command, write, base, tiny_model, tmp_path
):
    training = ("train", "rows.csv", "-t", "task.json", "--base", base, "--epochs", 1)
    command(*training, "-o", "trained")
    other = {key: f"отдел {key}" for key in SEVEN} | {"roads": "Ремонт", "gas": "газовая служба"}
    arguments = (
        "--model",
        tiny_model,
        "--model",
        "trained",
        "--wordings",
        write("more.yaml", {"other": other}),
    )
    found = compare(*arguments)
    assert (found["rows"], found["left_out"]) == (8, len(seen_by(tmp_path / "trained").rows))
    assert {cell["rows"] for cell in found["cells"] if cell["view"] != "strict"} == {8}
    assert {cell["wording"] for cell in found["cells"] if cell["view"] == "strict"} == {"other"}
    unknown, trained = found["overlaps"]
    assert unknown["rows"] is None
    assert trained["options"] == {"options": list(SEVEN), "other": ["roads", "gas"]}
    shown = command("compare", "rows.csv", "-t", "task.json", *arguments).stdout
    assert all(
        part in shown for part in ("no record of its training", "AURC", "Holm p", "four others", "keep the")
    )

    command(*training, "-o", "greedy", "--keep-back", 0)
    with pytest.raises(InputError, match="every one of these rows"):
        compare("--model", "greedy")


def test_every_family_can_be_compared_on_a_sample(compare, tmp_path):
    fred, laya = other_checkpoints.fred_t5(tmp_path / "fred"), other_checkpoints.laya(tmp_path / "laya")
    found = compare("--model", fred, "--model", laya, "--wording", "keys", "--rows", 10)
    assert [cell["rows"] for cell in found["cells"]] == [10] * 8


def test_rows_may_bring_their_own_options(compare, write, tiny_model):
    rows = [
        row | {"options": f"{row['label']}|x|y" if at % 2 else f"z|{row['label']}"}
        for at, row in enumerate(requests(20))
    ]
    write("rows.csv", rows)
    write("task.json", {})
    assert [(cell["view"], cell["rows"]) for cell in compare("--model", tiny_model)["cells"]] == [("all", 20)]


@pytest.mark.parametrize("pointwise", [True, False])
def test_the_better_wording_and_the_hurt_option_are_named(pointwise):
    answers = np.arange(90) % 3
    plain = np.eye(3)[answers] + [0, 0.1, 0]
    coded = plain - [0, 0, 5]
    wordings = {"options": ("дороги", "тепло", "ТКО"), "plain": ("ямы", "батареи", "мусор")}
    grid = findings.Grid(
        Labelled("city", None, tuple(OPTIONS), wordings, []),
        {("m", "options"): Logits(coded, coded, pointwise), ("m", "plain"): Logits(plain, plain, pointwise)},
        answers,
        answers,
        dict.fromkeys(wordings, np.ones(90, bool)),
    )
    (hurt,) = findings.hurt_options(grid)
    assert (hurt.key, hurt.words, hurt.better_words, hurt.fixed, hurt.broken) == (
        "waste",
        "ТКО",
        "мусор",
        30,
        0,
    )
    (advice,) = findings.advice(grid, findings.differences(grid))
    assert "use the wording plain. It is right in 33.3% more" in advice
