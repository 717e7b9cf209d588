import json
import os
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
from typesafe_sdk import Choice, Noul, Score, TypeSafeClient

from razbor.contracts import limits
from razbor.contracts.system_one import ChoiceQuery, ScoreQuery
from razbor.store.database import run
from samples import OPTIONS

NOUL = {"type": "noul", "instructions": "Это про дороги?"}


def ask(http, state="Во дворе яма", **questions):
    return http.post("/v1/systemone", json={"model": "jev-latest", "state": state, "questions": questions})


def test_jevcompat_passes_every_must_with_auth_on(server, tmp_path):
    command = [Path(sys.executable).with_name("jevcompat"), "test", server.url, "--key-env", "KEY"]
    variables = os.environ | {"KEY": server.key("producer"), "no_proxy": "*"}
    done = subprocess.run(
        [*command, "--json", tmp_path / "found.json"], env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    summary = json.loads((tmp_path / "found.json").read_text())["summary"]
    # The one SHOULD asks that the type `boolean` be refused.
    assert (summary["MUST"]["passed"], summary["MUST"]["failed"], summary["SHOULD"]["failed"]) == (32, 0, 1)


def test_the_official_sdk_asks_all_three_types_in_a_compressed_body(server):
    sent = []
    wire = httpx2.Client(trust_env=False, event_hooks={"request": [sent.append]})
    state = "Третий день нет горячей воды, батареи холодные. " * 24
    assert len(state.encode()) > 2_000
    with TypeSafeClient(
        base_url=server.url, api_key=server.key("producer"), http_client=wire, timeout=90
    ) as sdk:
        result = sdk.system_one(
            state=state,
            questions={
                "срочно": Noul(instructions="Это срочно?"),
                "отдел": Choice(instructions="Куда направить?", criteria=OPTIONS),
                "тон": Score(
                    instructions="Насколько зол житель?", criteria=["спокоен", "недоволен", "в ярости"]
                ),
            },
        )
        assert "jev-latest" in [model.name for model in sdk.models.list().models]
    assert sent[0].headers["content-encoding"] == "zstd"
    assert 0 <= result.nouls["срочно"].noul <= 1
    assert result.choices["отдел"].choice in OPTIONS
    assert 0 <= result.scores["тон"].score <= 2
    assert result.request_id
    assert result.usage.input_tokens > 1_000


def test_a_call_gives_a_jobs_probabilities(server, producer, new_task):
    def by_job(**task):
        return server.client.submit(new_task(**task), ["Во дворе яма"]).results(wait=True)[0].probabilities

    choice = {"type": "choice", "criteria": OPTIONS}
    answers = ask(producer, a=choice, b=NOUL, c=NOUL | {"type": "boolean"}).json()["answers"]
    assert answers["a"]["probabilities"] == pytest.approx(by_job(), abs=1e-4)
    yes = pytest.approx(by_job(type="boolean", options=None, question=NOUL["instructions"])["yes"], abs=1e-4)
    assert answers["b"] == {"type": "noul", "noul": yes}
    assert answers["c"] == {"type": "boolean", "noul": yes, "probability": yes}


def test_options_that_a_task_would_refuse_are_answered(producer):
    names = {" Да ": "одно и то же", "да": "одно и то же", "none": None, "a\0b": "газ"}
    answers = ask(
        producer,
        odd={"type": "choice", "criteria": names},
        lone={"type": "choice", "criteria": {"only": None}},
        even={"type": "score", "criteria": ["так", "так"]},
        sided={"type": "noul", "criteria": {"true": {"тема": ["ямы", "асфальт"]}}},
    ).json()["answers"]
    assert list(answers["odd"]["probabilities"]) == list(names)
    assert answers["lone"] == {
        "type": "choice",
        "choice": "only",
        "probabilities": {"only": 1},
        "confidence": 1,
    }
    assert answers["even"]["score"] == 0.5
    assert 0 < answers["sided"]["noul"] < 1


def test_confidence_follows_the_protocols_formulas():
    choice = ChoiceQuery(type="choice", criteria={"a": None, "b": None}).answer([0.88, 0.12])
    score = ScoreQuery(type="score", criteria=["a", "b", "c"]).answer([0, 0.95, 0.05])
    assert (choice.confidence, score.score, score.confidence) == pytest.approx((0.76, 1.05, 0.925))


def test_what_does_not_fit_is_refused_and_never_cut(producer):
    def refusal(status, **call):
        response = ask(producer, **call)
        assert response.status_code == status
        return response.text

    assert f"limit of {limits.TEXT_WINDOWS}" in refusal(413, state="яма " * 5_000, q=NOUL)
    assert str(limits.TEXT_CHARACTERS) in refusal(422, state="я" * (limits.TEXT_CHARACTERS + 1), q=NOUL)
    assert "no room" in refusal(422, q=NOUL | {"instructions": "вопрос " * 200})
    many = {f"q{number}": NOUL for number in range(limits.CALL_QUESTIONS + 1)}
    assert str(limits.CALL_QUESTIONS) in refusal(422, **many)
    assert "instructions" in refusal(422, q={"type": "noul"})
    for depth in (limits.NESTING + 2, 900):
        body = f'{{"state": {"[" * depth}1{"]" * depth}, "questions": {json.dumps({"q": NOUL})}}}'
        assert f"{limits.NESTING} levels" in producer.post("/v1/systemone", content=body).text
    assert "box" in refusal(422, q={"type": "box"})
    for level in ('{"a": NaN}', '"\\ud800"'):
        body = f'{{"state": "яма", "questions": {{"q": {{"type": "score", "criteria": ["a", {level}]}}}}}}'
        assert producer.post("/v1/systemone", content=body).status_code == 422


def test_calls_leave_nothing_behind_and_their_task_has_no_name(server, producer, admin):
    assert ask(producer, "незабудка", q=NOUL).status_code == 200
    assert ask(producer, "незабудка " * 2_000, q=NOUL).status_code == 413
    with server.client.session.database.transaction() as connection:
        left = """SELECT (SELECT count(*) FROM jobs WHERE call IS NOT NULL), count(*)
                  FROM rows WHERE text LIKE 'незабудка%'"""
        assert run(connection, left).one() == (0, 0)
    assert "system one" not in admin.get("/v1/tasks").text + admin.get("/metrics").text
    for name in ("system one", " system one"):
        assert admin.get(f"/v1/tasks/{name}").status_code == 404
        assert admin.post("/v1/jobs", json={"task": name, "rows": ["яма"]}).status_code == 404
