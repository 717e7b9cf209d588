"""A task of several questions on the desk, in a real Chromium."""

import re
import uuid

import pytest
from playwright.sync_api import expect

from processes import eventually
from razbor import Task
from samples import OPTIONS, requests
from web.browsing import find, highlighted, press, shown, sign_in, sign_in_with
from web.served import TO_REVIEW

ACCEPT, AUDIT = {"min_confidence": 0}, {"min_confidence": 0, "audit": 1}
DEPARTMENTS = {"roads": "дорожная служба", "heating": "теплосеть", "waste": "региональный оператор"}
LEVELS = {"low": "подождёт", "middle": "на неделе", "high": "сегодня"}
QUESTIONS = {
    "topic": {"options": OPTIONS},
    "department": {"options": DEPARTMENTS},
    "refund": {"type": "boolean", "question": "Житель просит перерасчёт?"},
    "haste": {"type": "scale", "options": LEVELS},
}


def form(review=TO_REVIEW, reviews=None, **fields):
    questions = {name: own | {"review": (reviews or {}).get(name)} for name, own in QUESTIONS.items()}
    usual = {"name": f"form-{uuid.uuid4().hex[:8]}", "model": "none", "embedder": "none"}
    return Task(**usual | {"questions": questions, "review": review} | fields)


def taught(server, **fields):
    """The topic tells the department, even where the text tells neither. The district tells the haste."""
    task, rows = form(reads=["район"], **fields), requests(300, vague=0.5)
    for number, row in enumerate(rows):
        topic, north = row.pop("label"), number % 4 > 0
        row |= {"topic": topic, "department": topic, "refund": "no" if number % 9 else "yes"}
        row |= {"район": "север" if north else "юг", "haste": "high" if north else "low"}
    server.client.learn(task, rows)
    return task


def submitted(server, task, count=1, vague=1):
    rows = [
        {"id": row["id"], "text": row["text"], "район": "север"}
        for row in requests(count, seed=uuid.uuid4().int % 10**9, vague=vague)
    ]
    job = server.client.submit(task, rows)
    job.wait(90)
    return job


@pytest.fixture(scope="module")
def taught_task(server):
    return taught(server, reviews={"haste": ACCEPT})


@pytest.fixture
def opened(page, server, taught_task):
    """Opens the desk on a new job of `taught_task`, where three questions are asked and `haste` is accepted."""
    jobs = []

    def open_desk(count=1, vague=1):
        jobs.append(submitted(server, taught_task, count, vague))
        sign_in(page, server, f"/review?task={taught_task.name}")
        shown(page)
        return jobs[-1]

    yield open_desk
    for job in jobs:
        job.cancel()


def asked(page):
    """The question on screen, once the desk takes keys for it."""
    shown(page)
    return page.locator(".questions [aria-current=step] .name").text_content()


def order(page):
    return page.locator(".options li:not(.none)").evaluate_all("items => items.map(item => item.dataset.key)")


def line(page, name):
    return page.locator(f".questions [data-name={name}]")


def answers(job):
    return {result.row["text"]: result.answer for result in job.results() if result.answer}


def states(job):
    return [{name: own.status for name, own in result.questions.items()} for result in job.results()]


def hold_rankings(page):
    held = []
    page.route("**/ranking", lambda route: held.append(route))
    return held


def test_a_card_asks_only_the_open_questions_and_sends_them_in_one_request(page, opened):
    job, sent = opened(2), []
    page.on("request", lambda request: request.url.endswith("/answer") and sent.append(request))
    text, before = shown(page), states(job)
    expect(line(page, "haste").locator(".given")).to_have_text("сегодня")

    assert asked(page) == "topic"
    find(page, "vecjh")
    assert asked(page) == "department"
    expect(line(page, "topic").locator(".given")).to_have_text("вывоз мусора")
    press(page, "0")
    assert asked(page) == "refund"
    expect(page.locator(".asking h2")).to_have_text("Житель просит перерасчёт?")
    assert states(job) == before
    press(page, "1")

    given = {"topic": "waste", "department": "none", "refund": "yes"}
    eventually(lambda: answers(job) == {text: given | {"haste": "high"}})
    assert shown(page) != text
    assert asked(page) == "topic"
    assert [request.post_data_json["answer"] for request in sent] == [given]


def test_tab_reaches_an_accepted_answer_and_scales_and_yes_no_keep_their_order(page, opened):
    job = opened()
    press(page, "Tab", "Tab")
    assert (order(page), highlighted(page)) == (["yes", "no"], "no")
    press(page, "Tab")
    assert (order(page), highlighted(page)) == (list(LEVELS), "high")
    press(page, "Tab")
    assert asked(page) == "topic"
    line(page, "haste").click()
    press(page, "2")
    expect(line(page, "haste").get_by_text("ваш ответ")).to_be_visible()

    assert asked(page) == "topic"
    find(page, "отоп")
    press(page, "Shift+Tab")
    assert (asked(page), highlighted(page)) == ("topic", "heating")
    find(page, "дорог")
    find(page, "дорож")
    press(page, "Enter")
    given = {"topic": "roads", "department": "roads", "refund": "no", "haste": "middle"}
    eventually(lambda: list(answers(job).values()) == [given])


def test_shift_tab_leaves_the_form_at_its_top(page, opened):
    opened()
    press(page, "Shift+Tab")
    expect(page.locator("#search")).not_to_be_focused()


def test_undo_takes_back_one_pick_at_a_time_and_then_the_whole_card_before(page, opened):
    job = opened(2)
    text, before = shown(page), states(job)
    press(page, "Tab", "Tab", "Tab", "1")
    find(page, "мусор")
    press(page, "0", "1")
    eventually(lambda: answers(job)[text]["haste"] == "low" if answers(job) else False)

    press(page, "0", "ArrowLeft")
    assert shown(page) != text
    assert (asked(page), highlighted(page)) == ("topic", "none")
    expect(line(page, "topic").locator(".given")).to_be_empty()

    press(page, "Control+z")
    expect(page.locator(".text")).to_have_text(text)
    assert (asked(page), highlighted(page), states(job)) == ("topic", "waste", before)
    expect(line(page, "haste").locator(".given")).to_have_text("сегодня")
    press(page, "Enter", "Enter", "2")
    given = {"topic": "waste", "department": "none", "refund": "no", "haste": "high"}
    eventually(lambda: answers(job) == {text: given})


def test_a_skipped_card_stores_nothing_and_comes_back_blank(page, opened):
    job = opened(2)
    text, before = shown(page), states(job)
    press(page, "1", "ArrowRight")
    assert shown(page) != text
    assert states(job) == before
    press(page, "1", "1", "1")
    expect(page.locator(".text")).to_have_text(text)
    assert asked(page) == "topic"


def test_a_double_press_answers_one_question(page, opened):
    opened()
    page.evaluate("""() => {
        for (const _ of [1, 2]) search.dispatchEvent(new KeyboardEvent("keydown", {code: "Digit1", bubbles: true}));
    }""")
    assert asked(page) == "department"


def test_an_answer_ranks_the_next_question_again(page, opened):
    page.clock.install()
    opened()
    for topic, words in OPTIONS.items():
        shown(page)
        # With the page's clock stopped, the server is in time however busy this machine is.
        page.clock.pause_at(page.evaluate("Date.now() / 1000 + 5"))
        find(page, words)
        expect(page.locator(".options li").first).to_have_attribute("data-key", topic)
        expect(page.locator(".options li").first).to_have_attribute("aria-selected", "true")
        page.clock.resume()
        press(page, "ArrowLeft")


def unlikeliest_department(page):
    press(page, "Tab")
    before = order(page)
    press(page, "Shift+Tab")
    return before, before[-1]


@pytest.mark.parametrize("refreshed", [False, True])
def test_a_late_ranking_moves_nothing_until_esc_is_pressed(page, opened, refreshed):
    held, job = hold_rankings(page), opened()
    before, last = unlikeliest_department(page)
    find(page, OPTIONS[last])
    assert asked(page) == "department"
    while held:
        held.pop().continue_()
    expect(page.locator("#search")).to_have_attribute("placeholder", re.compile("Esc"))
    assert order(page) == before
    if refreshed:
        press(page, "Escape")
        assert order(page)[0] == last
    press(page, "1", "1")
    assert eventually(lambda: job.results()[0].answer)["department"] == (last if refreshed else before[0])


@pytest.mark.parametrize("fault", ["silent", "broken", "refused"])
def test_a_card_is_answered_when_no_ranking_comes(page, opened, fault):
    handlers = {
        "silent": lambda _: None,
        "broken": lambda route: route.abort(),
        "refused": lambda route: route.fulfill(status=500, body="{}"),
    }
    page.route("**/ranking", handlers[fault])
    job = opened()
    before, last = unlikeliest_department(page)
    find(page, OPTIONS[last])
    press(page, "2", "1")
    assert eventually(lambda: job.results()[0].answer)["department"] == before[1]


def test_a_card_that_did_not_arrive_comes_back_with_its_picks(page, opened):
    job = opened(2)
    text = shown(page)
    page.route("**/answer", lambda route: route.abort(), times=1)
    press(page, "0", "0", "1")
    expect(page.locator("#notice")).to_contain_text("Сервер не ответил")
    assert (shown(page), asked(page), answers(job)) == (text, "refund", {})
    press(page, "Enter")
    given = {"topic": "none", "department": "none", "refund": "yes", "haste": "high"}
    eventually(lambda: answers(job) == {text: given})


def test_similar_requests_follow_the_question_on_screen(page, server, taught_task):
    job = server.client.submit(taught_task, [{"text": "свалка, отходы и пакеты", "район": "юг"}])
    sign_in(page, server, f"/review?task={taught_task.name}")
    expect(page.locator(".similar li span").first).to_have_text("вывоз мусора")
    press(page, "Enter")
    expect(page.locator(".similar h2")).to_contain_text("department")
    expect(page.locator(".similar li span").first).to_have_text("региональный оператор")
    job.cancel()


def test_an_accepted_answer_that_a_pick_speaks_against_is_marked(page, server):
    task = taught(server, reviews={"department": ACCEPT})
    accepted = submitted(server, task).results()[0].questions["department"].answer
    sign_in(page, server, f"/review?task={task.name}")
    find(page, next(words for key, words in OPTIONS.items() if key != accepted))
    expect(line(page, "department").get_by_text("проверьте")).to_be_visible()
    expect(line(page, "department").locator(".given")).to_have_text(DEPARTMENTS[accepted])
    press(page, "ArrowLeft")
    expect(line(page, "department").get_by_text("принято")).to_be_visible()


def test_a_blind_question_shows_no_opinion_and_nor_does_an_answer_that_hints_at_it(page, server):
    task = taught(server, review=ACCEPT, reviews={"topic": AUDIT, "refund": TO_REVIEW})
    job = submitted(server, task, vague=0)
    accepted = job.results()[0].questions["department"].answer
    sign_in(page, server, f"/review?task={task.name}")
    shown(page)
    expect(line(page, "department").locator(".given")).to_be_empty()
    expect(line(page, "haste").locator(".given")).to_have_text("сегодня")
    for name in ("topic", "department"):
        press(page, "Enter")
        assert (asked(page), order(page)) == (name, list(OPTIONS))
        expect(page.locator(".asking")).to_contain_text("мнение модели скрыто")
        assert page.locator(".options .figure, [aria-selected=true], .similar *").count() == 0
        press(page, "Tab")
    assert (asked(page), highlighted(page)) == ("refund", "no")
    press(page, "Enter", "2")
    given = {"topic": "heating", "department": accepted, "refund": "no", "haste": "high"}
    eventually(lambda: list(answers(job).values()) == [given])


def test_an_urgent_form_shows_its_words_and_any_of_255_options_is_found(page, server):
    many = {f"k{number}": f"участок номер {number}" for number in range(255)}
    questions = {"site": {"options": many}, "crew": {"options": many}}
    task = form({"watch": ["пожар"]}, questions=questions)
    job = server.reviews(task, ["Во дворе яма, и после пожара гарь"])
    sign_in(page, server, f"/review?task={task.name}")
    expect(page.locator(".passage")).to_have_text("«пожара»")
    for number in ("254", "137"):
        press(page, "/")
        find(page, number)
    assert eventually(lambda: job.results()[0].answer) == {"site": "k254", "crew": "k137"}


def test_names_options_and_a_departments_comment_are_shown_as_text(page, server):
    markup = '"><img src x><script>alert(2)</script>'
    options = {markup: markup, "b": "<b>"}
    questions = {markup: {"options": options, "question": markup}, "__proto__": {"options": options}}
    task = form(questions=questions, reads=[f"<i>{markup}"])
    job = server.reviews(task, [{"id": "1", "text": markup, f"<i>{markup}": markup}])
    server.client.correct("1", dict.fromkeys(questions, "b"), job=job.id)
    server.client.correct("1", job=job.id, comment=markup)
    sign_in(page, server, f"/review?task={task.name}", role="admin")
    expect(page.locator(".comment bdi")).to_have_text(markup)
    expect(page.locator(".asking h2")).to_have_text(markup)
    find(page, "alert")
    expect(page.locator(".given").first).to_have_text(markup)
    assert page.locator("#work :is(img, script, i)").count() == 0
    find(page, "alert")
    assert eventually(lambda: job.results()[0].answer) == dict.fromkeys(questions, markup)

    for path in ("/overview", "/upload", f"/jobs/{job.id}", f"/report?task={task.name}"):
        page.goto(server.url + path)
        assert markup in page.locator("main").text_content()
        assert page.locator("main :is(img, script)").count() == 0


def test_the_pages_give_each_questions_figures_and_what_informs_it(page, server):
    task = taught(server, review=ACCEPT)
    job = submitted(server, task, 5)
    server.client.correct(job.results()[0].id, job=job.id, question="refund")
    sign_in(page, server, "/upload", role="admin")
    page.get_by_role("link", name="English").click()
    page.locator("[name=task]").select_option(task.name)
    expect(page.locator("[data-about]:visible")).to_have_text(re.compile(r"topic, department.*район", re.S))

    for path in (f"/jobs/{job.id}", f"/report?task={task.name}"):
        page.goto(server.url + path)
        expect(page.locator(".tile", has_text="Fields filled")).to_contain_text("95%")
        expect(page.locator(".tile", has_text="needed nobody")).to_contain_text("80%")
        expect(page.locator("tr:not(.shares)", has_text="refund")).to_contain_text("80%")
    expect(page.locator("#question-4 .facts")).to_contain_text("Informed by the columns: район")

    page.goto(f"{server.url}/overview?task={task.name}")
    expect(page.locator("tr", has_text=task.name).first).to_contain_text(re.compile(r"80%\s+95%"))
    page.locator(".pills").get_by_role("link", name="haste").click()
    expect(page.locator(".facts")).to_contain_text("Informed by the columns: район")
    expect(page.locator(".plot").first).to_be_visible()


def test_a_key_limited_to_a_task_sees_no_other_on_any_page(page, server):
    own, other = form(), form()
    mine = server.reviews(own, ["своя яма"])
    server.reviews(other, ["чужая яма"])
    sign_in_with(page, server, "/review", server.client.keys.create(own.name, "reviewer", tasks=own.name))
    assert shown(page) == "своя яма"
    expect(page.locator("#task option")).to_have_text(["Все задачи", own.name])
    expect(page.locator("#depth b").first).to_have_text("1")
    page.goto(server.url + "/overview")
    assert set(re.findall(r"(?:form|task)-\w{8}", page.content())) == {mine.status().task}
    for path in ("/report", "/overview"):
        assert page.goto(f"{server.url}{path}?task={other.name}").status == 404


def test_a_producer_sees_only_the_jobs_that_it_sent(page, server):
    task, key = form(), server.key("producer")
    other = server.reviews(task, 1)
    with server.http(key) as http:
        own = http.post("/v1/jobs", json={"task": task.name, "rows": ["яма"]}).json()["id"]
    sign_in_with(page, server, "/upload", key)
    for path in ("/upload", "/overview"):
        page.goto(server.url + path)
        assert re.findall(r'href="/jobs/(\d+)"', page.content()) == [str(own)]
    assert page.goto(f"{server.url}/jobs/{own}").status == 200
    assert page.goto(f"{server.url}/jobs/{other.id}").status == 404


def test_a_reader_who_signs_in_is_told_what_the_key_reads(page, server):
    task = server.client.task(form()).task
    key = server.client.keys.create(task.name, "reader", tasks=task.name, answer="department=waste")
    sign_in_with(page, server, "/", key)
    expect(page.locator(".facts")).to_contain_text("department=waste")
    page.get_by_role("link", name="Сводка").click()
    expect(page.get_by_role("link", name=task.name)).to_be_visible()
    expect(page.get_by_text("Задания")).to_have_count(0)
    assert [page.goto(server.url + path).status for path in ("/review", "/upload")] == [403, 403]
