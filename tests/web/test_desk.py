"""The desk in a real Chromium."""

import openpyxl
import pytest
from playwright.sync_api import expect

from processes import eventually
from web.browsing import shown, sign_in
from web.served import TO_REVIEW, serving


def press(page, code, key):
    """A key of another layout: its place is `code`, and it types `key`."""
    page.locator("#search").dispatch_event("keydown", {"code": code, "key": key, "ctrlKey": code == "KeyZ"})


def answers(job):
    return {result.row["text"]: result.answer for result in job.results() if result.answer}


@pytest.fixture
def task(new_task):
    return new_task(review=TO_REVIEW)


def test_a_reviewer_answers_skips_and_undoes_by_keyboard(page, server, task):
    job = server.reviews(task, 6)
    results = {result.row["text"]: result for result in job.results()}
    sign_in(page, server, f"/review?task={task.name}", name="Мария")
    given = {}

    text = shown(page)
    page.keyboard.press("Enter")
    given[text] = results[text].choice

    text = shown(page)
    press(page, "Digit2", "é")
    given[text] = sorted(task.options, key=results[text].probabilities.get)[-2]

    skipped = shown(page)
    page.keyboard.press("ArrowRight")

    text = shown(page)
    page.keyboard.press("0")
    assert shown(page) not in (text, skipped)
    press(page, "KeyZ", "я")
    expect(page.locator(".text")).to_have_text(text)
    assert shown(page) == text
    assert answers(job) == given

    # Russian letters, the same keys under a Latin layout, and an option's key.
    for typed, key in (("ОТОП", "heating"), ("vecjh", "waste"), ("road", "roads")):
        given[shown(page)] = key
        page.keyboard.type(typed)
        expect(page.locator(".options li:not(.none):visible")).to_have_count(1)
        page.keyboard.press("Enter")

    assert shown(page) == skipped
    page.locator(".options li[data-key=waste]").click()
    expect(page.get_by_text("Всё разобрано")).to_be_visible()
    eventually(lambda: answers(job) == given | {skipped: "waste"})
    history = server.client.history(results[text].id, job=job.id)
    assert [(event.answer, event.by) for event in history[1:]] == [
        ("none", "Мария"),
        (None, "Мария"),
        ("heating", "Мария"),
    ]


def test_a_double_or_held_key_answers_one_row(page, server, task):
    job = server.reviews(task, 4)
    sign_in(page, server, f"/review?task={task.name}")
    first = shown(page)
    # The second press comes in the very moment that the next row appears.
    page.evaluate("""() => {
        const again = () => search.dispatchEvent(new KeyboardEvent("keydown", {code: "Digit1", bubbles: true}));
        new MutationObserver(again).observe(request, {childList: true});
    }""")
    page.keyboard.down("1")
    second = shown(page)
    page.keyboard.down("1")
    assert shown(page) == second != first
    eventually(lambda: list(answers(job)) == [first])


def test_an_urgent_row_overtakes_the_one_claimed_ahead_and_leaving_frees_both(page, server, new_task):
    task = new_task(options=None, review=TO_REVIEW | {"always": ["gas"]})
    server.reviews(task, [{"text": f"яма {number}", "options": ["да", "нет"]} for number in range(5)])
    page.clock.install()
    sign_in(page, server, f"/review?task={task.name}")
    shown(page)
    eventually(lambda: server.client.reviews.depth(task.name).held == 2)

    server.reviews(task, [{"text": "пахнет газом", "options": {"gas": "газ", "other": "Газ!"}}])
    assert server.client.reviews.depth(task.name).urgent == 1
    # With the page's clock stopped, the server is in time however busy this machine is.
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 5"))
    page.keyboard.press("1")
    expect(page.locator(".text")).to_have_text("пахнет газом")
    expect(page.locator(".paper .badge")).to_have_text("Срочно")

    page.get_by_role("link", name="Сводка").click()
    eventually(lambda: server.client.reviews.depth(task.name).held == 0)


def test_an_audit_shows_no_opinion_and_enter_confirms_nothing(page, server, new_task):
    task = new_task(review={"min_confidence": 0, "audit": 1})
    job = server.reviews(task, 1)
    sign_in(page, server, f"/review?task={task.name}")
    text = shown(page)
    assert page.locator(".options .words").all_text_contents()[:-1] == list(task.options.values())
    assert page.locator(".options progress, .options .figure, [aria-selected=true], .similar *").count() == 0
    for key in ("Enter", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    eventually(lambda: answers(job) == {text: "heating"})


def test_a_citizens_text_is_shown_as_text(page, server, new_task):
    markup = '"><img src=x onerror=alert(1)><script>alert(2)</script> глубокая яма'
    task = new_task(
        name=f"<i>{markup}", options={markup: markup, "b": "<b>"}, question=markup, review=TO_REVIEW
    )
    server.client.learn(task, [{"text": f"{markup} снова", "label": markup}], wait=False)
    job = server.reviews(task, [{"id": markup, "text": markup, markup: {"a": markup}}])
    sign_in(page, server, "/review", role="admin")
    page.select_option("#task", task.name)
    expect(page.locator(".text")).to_have_text(markup)
    expect(page.locator(".similar li p")).to_have_text(f"{markup} снова")
    assert page.locator("#work :is(img, script, i, b)").count() == 0

    for path in (
        "/overview",
        "/upload",
        f"/jobs/{job.id}",
        f"/report?task={task.name}",
        f"/report?task={markup}",
    ):
        response = page.goto(server.url + path)
        assert "default-src 'none'; script-src 'self'" in response.headers["content-security-policy"]
        assert markup in page.locator("main").text_content()
        assert page.locator("main :is(img, script)").count() == 0


def test_an_answer_that_did_not_arrive_brings_its_row_back(page, server, task):
    job = server.reviews(task, 3)
    sign_in(page, server, f"/review?task={task.name}")
    text = shown(page)
    page.route("**/answer", lambda route: route.abort(), times=1)
    page.keyboard.press("0")
    expect(page.locator("#notice")).to_contain_text("Сервер не ответил")
    assert (shown(page), answers(job)) == (text, {})
    page.keyboard.press("0")
    eventually(lambda: answers(job) == {text: "none"})


def test_an_open_row_keeps_its_lease_until_it_is_settled_elsewhere(page, server, settings, task, tmp_path):
    job = server.reviews(task, [{"id": "1", "text": "яма"}])
    with serving("serve", settings.model_copy(update={"review_seconds": 1.0}), tmp_path) as hurried:
        sign_in(page, hurried, f"/review?task={task.name}")
        for _ in range(5):
            renewed = page.wait_for_event("response", lambda response: response.url.endswith("/renew"))
            assert renewed.status == 204
        server.client.correct("1", "roads", job=job.id)
        expect(page.locator("#notice")).to_contain_text("закрыто")
        expect(page.get_by_text("Всё разобрано")).to_be_visible()


def test_a_spreadsheet_is_uploaded_and_its_result_downloaded_in_english(page, server, new_task, tmp_path):
    task = server.client.task(new_task()).task
    book = openpyxl.Workbook()
    for row in (["Жалоба", "район"], ["Яма во дворе", "Северный"], ["Нет тепла", "Южный"]):
        book.active.append(row)
    book.save(tmp_path / "обращения.xlsx")

    sign_in(page, server, "/upload", role="producer")
    page.get_by_role("link", name="English").click()
    page.locator("[type=file]").set_input_files(tmp_path / "обращения.xlsx")
    page.locator("[name=task]").select_option(task.name)
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_role("alert")).to_contain_text("There is no text column")
    page.get_by_label("Text column").fill("Жалоба")
    page.get_by_role("button", name="Send").click()

    page.locator("main[data-state=done]").wait_for()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download for Excel").click()
    download.value.save_as(tmp_path / "result.xlsx")
    header, *rows = openpyxl.load_workbook(tmp_path / "result.xlsx").active.values
    assert [(row[1], row[header.index("status")]) for row in rows] == [
        ("Северный", "accepted"),
        ("Южный", "accepted"),
    ]

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Your key")).to_be_visible()


def test_an_urgent_card_shows_its_words_and_a_blind_one_suggests_nothing(page, server, new_task):
    task = new_task(review={"watch": ["пожар"]})
    server.client.submit(task, ["Во дворе яма, и после <b>пожара</b> гарь"]).wait()
    sign_in(page, server, f"/review?task={task.name}")
    shown(page)
    expect(page.locator(".passage")).to_have_text("«пожара»")
    expect(page.locator("[data-suggested], .options .figure")).to_have_count(0)


def test_a_skipped_urgent_row_does_not_hide_the_row_in_reserve(page, server, new_task):
    task = new_task(review=TO_REVIEW | {"watch": ["пожар"]})
    server.reviews(task, ["пожар", "яма", "мусор"])
    sign_in(page, server, f"/review?task={task.name}")
    seen = set()
    for _ in range(3):
        seen.add(shown(page))
        page.keyboard.press("ArrowRight")
    assert seen == {"пожар", "яма", "мусор"}
