"""Extracted fields and registry entries, over HTTP and in a real Chromium."""

import json

from playwright.sync_api import expect

from completions import answering
from processes import eventually
from web.browsing import shown, sign_in

HOSTILE = "<img src=x onerror=alert(1)></textarea>"


def test_a_reviewer_corrects_the_riskiest_field_beside_its_source(server, producer, page):
    values = {"street": HOSTILE, "house": "д. 5", "meter": "4417"}
    task = {
        "name": "desk fields",
        "type": "extraction",
        "fields": list(values),
        "review": {"min_confidence": 1},
    }
    row = {
        "text": f"{HOSTILE}\nД.5, счётчик 4471",
        "response": answering(values, {"meter": 0.2, "house": 0.6}),
    }
    assert producer.post("/v1/tasks", json=task).status_code == 200
    sent = producer.post(
        "/v1/jobs/file", params={"task": task["name"], "filename": "a.jsonl"}, content=json.dumps(row)
    )
    job = server.client.job(sent.json()["id"])
    sign_in(page, server, "/review?task=desk fields")
    assert shown(page) == row["text"]
    expect(page.locator(".values .name")).to_have_text(["meter", "house", "street"])
    page.keyboard.press("Control+a")
    page.keyboard.type("4471")
    page.keyboard.press("Tab")
    expect(page.locator("mark")).to_have_text("Д.5")
    page.keyboard.press("Enter")
    assert eventually(lambda: job.results()[0].answer) == values | {"meter": "4471"}
    expect(page.locator("#empty")).to_be_visible()
    page.keyboard.press("Control+z")
    expect(page.locator("textarea[name=meter]")).to_have_value("4471")
    (result,) = producer.get(f"/v1/jobs/{job.id}/results").json()["results"]
    assert (result["status"], result["fields"]["street"]["value"]) == ("review", HOSTILE)


def test_a_reviewer_tells_namesakes_apart_by_their_columns_or_searches_the_registry(
    server, admin, producer, page
):
    entries = [
        {"id": "b", "name": "Лесков Олег", "born": "1990"},
        {"id": "c", "name": "Лесков Олег", "born": "1961"},
        {"id": "d", "name": "Жуков Виктор", "born": "1955", "note": HOSTILE},
    ]
    task, path = {"name": "desk names", "type": "match"}, "/v1/tasks/desk names/registry"
    assert "cannot be sent" in admin.post("/v1/tasks", json=task | {"registry": "list.csv"}).text
    producer.post("/v1/tasks", json=task)
    assert producer.post(path, json={"rows": entries}).status_code == 403
    assert admin.post(path, json={"rows": entries}).json()["total"] == 3
    job = server.reviews(task["name"], ["Oleg Leskov", "Leskov Oleg"])
    sign_in(page, server, "/review?task=desk names")
    shown(page)
    expect(page.locator("[aria-selected=true]")).to_have_count(0)
    page.locator(".entries [role=option]").filter(has_text="1961").click()
    expect(page.locator("#count")).to_have_text("1")
    shown(page)
    page.keyboard.type("жук 1955")
    expect(page.locator(".entries [role=option]")).to_have_count(2)
    expect(page.locator(".entries [role=option]").first).to_contain_text(HOSTILE)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    eventually(lambda: {result.answer for result in job.results()} == {"c", "d"})
    assert admin.post(f"{path}/remove", json={"ids": ["d"]}).json()["total"] == 2
