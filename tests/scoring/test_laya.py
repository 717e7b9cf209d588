import json
import shutil
import sys

import laya
import numpy as np
import pytest

import other_checkpoints
from checkpoints import TEXTS
from razbor.contracts.errors import ModelError
from razbor.kinds.options.sheet import ScoreSheet
from razbor.scoring.checkpoints import locate
from razbor.scoring.scorer import Ask

TOPICS = ("дороги", "вода", "газ")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return other_checkpoints.laya(tmp_path_factory.mktemp("laya"))


def test_each_decision_type_gives_the_probabilities_of_layas_own_call(load, folder, tmp_path):
    asks = [
        Ask(TEXTS[0], TOPICS, "Тема?"),
        Ask(TEXTS[0], TOPICS, "Тема?", ordered=True),
        Ask(TEXTS[0], ("да", "нет"), "Срочно?", yes_no=True),
        Ask(TEXTS[0], ("срочно", "терпит"), "Срочно?", yes_no=True),
    ]
    questions = [
        {"type": "choice", "instructions": "Тема?", "criteria": dict.fromkeys(TOPICS)},
        {"type": "score", "instructions": "Тема?", "criteria": list(TOPICS)},
        {"type": "noul", "instructions": "Срочно?"},
        {"type": "noul", "instructions": "Срочно?", "criteria": {"true": "срочно", "false": "терпит"}},
    ]
    agent = laya.load(str(shutil.copytree(folder, tmp_path / "copy")), device="cpu")
    for scores, question in zip(load(folder).score(asks), questions, strict=True):
        answer = agent.predict(TEXTS[0], {"q": question})["answers"]["q"]
        expected = list(answer["probabilities"].values()) if "probabilities" in answer else [answer["noul"]]
        np.testing.assert_allclose(np.exp(scores.values[: len(expected)]), expected, atol=2e-4)


def test_loading_leaves_the_revision_as_it_was(load, folder):
    before = locate.resolve(str(folder))
    load(folder)
    assert locate.resolve(str(folder)) == before


def test_a_shortlist_gets_the_scores_of_the_whole_question(load, folder):
    ask = Ask(TEXTS[1], TOPICS)
    (whole,) = load(folder).score([ask])
    sheet = ScoreSheet(locate.resolve(str(folder)), None, [ask])
    np.testing.assert_allclose(sheet.score(np.array([[True, False, True]]))[0], whole.values)


def test_a_cut_text_is_reported_and_options_that_do_not_fit_fail_alone(load, folder):
    alike = tuple(f"очень длинное название темы номер {number}" for number in range(10))
    many = tuple(f"{number} тема" for number in range(200))
    cut, *crowded = load(folder).score([Ask("яма " * 200, TOPICS), Ask("яма", alike), Ask("яма", many)])
    assert (cut.truncated, cut.error) == (True, None)
    assert all("too little room" in scores.error for scores in crowded)


def test_a_missing_extra_is_named(load, folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "laya", None)
    with pytest.raises(ModelError, match="extra `laya`"):
        load(folder)


def test_a_checkpoint_that_would_reach_for_the_hub_or_for_code_is_refused(load, folder, tmp_path):
    config = shutil.copytree(folder, tmp_path / "copy") / "encoder" / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"auto_map": {"AutoModel": "own.Model"}}))
    with pytest.raises(ModelError, match="code of its own"):
        load(tmp_path / "copy")
    config.unlink()
    with pytest.raises(ModelError, match=r"no encoder/config\.json"):
        load(tmp_path / "copy")
