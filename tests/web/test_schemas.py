import json
import os
import subprocess
import sys
from pathlib import Path

from jsonschema_rs import validate

from razbor.web.schemas import documents
from samples import OPTIONS
from web.served import TO_REVIEW

SCHEMAS = Path(__file__).parents[2] / "schemas"


def test_the_committed_schemas_are_current():
    committed = {path.name: path.read_text(encoding="utf-8") for path in SCHEMAS.glob("*.json")}
    assert committed == documents(), "Run `python -m razbor.web.schemas schemas`."


def test_what_razbor_takes_and_gives_fits_them(server, reader):
    task = {"name": "described", "options": list(OPTIONS.values()), "review": {"max_error": 0.1}}
    row = {"id": "described", "text": "яма", "district": "Северный"}
    job = server.reviews(task, [row])
    for name, value in {
        "task": task,
        "row": row,
        "job-message": {"task": task, "rows": [row], "idempotency_key": "night"},
        "result": reader.get(f"/v1/jobs/{job.id}/results").json()["results"][0],
        "event": reader.get("/v1/history?id=described").json()[0],
    }.items():
        validate(json.loads((SCHEMAS / f"{name}.schema.json").read_text(encoding="utf-8")), value)


def test_schemathesis_finds_no_server_error(server, new_task, tmp_path):
    # Known names, so that some requests get past "not found". No long poll, which would only wait.
    task = new_task(review=TO_REVIEW)
    job = server.reviews(task, 5)
    [review] = server.client.reviews.claim("somebody", task.name)
    (tmp_path / "schemathesis.toml").write_text(f"""
        [parameters]
        "path.name" = "{task.name}"
        "path.job" = {job.id}
        "path.review" = {review.id}
        "query.wait" = 0
    """)
    done = subprocess.run(
        [
            Path(sys.executable).with_name("schemathesis"),
            *("run", SCHEMAS / "openapi.json", "--url", server.url),
            *("--header", f"Authorization: Bearer {server.key('admin')}"),
            *("--checks", "not_a_server_error,response_schema_conformance,status_code_conformance"),
            *("--phases", "fuzzing", "--max-examples", "12", "--seed", "1"),
            *("--suppress-health-check", "all", "--request-timeout", "90"),
        ],
        cwd=tmp_path,
        env=os.environ | {"no_proxy": "*"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-8_000:]
