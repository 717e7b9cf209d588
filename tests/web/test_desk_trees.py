"""Trees and very long lists on the desk, in a real Chromium."""

import pytest
from playwright.sync_api import expect

from processes import eventually
from trees.forest import PARENTS, TREE, tree_task
from trees.thicket import BLIND, CITY, SEARCHES, large, taught, taught_form, waiting_in_housing
from web.browsing import find, highlighted, press, shown, sign_in
from web.served import TO_REVIEW


@pytest.fixture
def opened(page, server):
    def open_desk(options=CITY, review=BLIND, rows=1, **fields):
        task = tree_task(review, options=options, **fields)
        job = server.reviews(task, rows)
        sign_in(page, server, f"/review?task={task.name}")
        shown(page)
        return job

    return open_desk


def listed(page):
    return page.locator(".tree .node").evaluate_all("items => items.map(item => item.dataset.key)")


def path(page):
    return page.locator(".crumbs .plain").all_text_contents()[1:]


def answers(job):
    return [result.answer for result in job.results() if result.answer]


def test_a_card_opens_inside_its_branch_and_shows_paths(page, server):
    task = taught(server.client, review={"min_confidence": 0.8})
    job = waiting_in_housing(server.client, task)
    sign_in(page, server, f"/review?task={task.name}")
    shown(page)
    choice = job.results()[0].choice
    assert (path(page), highlighted(page)) == (["жильё"], choice)
    assert (listed(page)[0], set(listed(page)[:2])) == (choice, {"heating", "lifts"})
    expect(page.locator(".similar .path").first).to_have_text("жильё")

    press(page, "ArrowLeft")
    assert (path(page), highlighted(page), listed(page)[-2:]) == ([], "housing", ["housing", "streets"])
    expect(page.locator(f".node[data-key={choice}] .path")).to_have_text("жильё")
    press(page, "ArrowDown", "ArrowRight")
    assert path(page) == ["улицы"]
    press(page, str(listed(page).index("waste") + 1))
    expect(page.locator("#notice")).to_have_text("Ответ: улицы › вывоз мусора")
    eventually(lambda: answers(job) == ["waste"])


def test_a_likely_leaf_of_another_branch_is_one_key_away(page, server):
    task = taught(server.client, review={"min_confidence": 0.5, "audit": 0, "watch": ["бавиго"]})
    job = server.reviews(task, ["бавиго квартира улица"])
    sign_in(page, server, f"/review?task={task.name}")
    shown(page)
    branch = PARENTS[listed(page)[0]]
    assert path(page) == [TREE[branch]]
    expect(page.locator(".caption")).to_have_text("В других разделах")
    outside = listed(page)[2]
    press(page, "3")
    assert eventually(lambda: answers(job)) == [outside] and PARENTS[outside] != branch


def test_a_blind_card_starts_at_the_top_in_the_tasks_order_and_hints_at_nothing(page, opened):
    job = opened(rows=["холодные батареи и отопление"])
    assert (path(page), listed(page)) == ([], ["housing", "streets"])
    for key, rows in (("1", ["heating", "roof", "0005.0099"]), ("1", ["cold", "bills", "0005.0001.0099"])):
        press(page, "Enter", key)
        assert listed(page) == rows
        assert page.locator(".tree :is(progress, .figure, .caption), [aria-selected=true]").count() == 0
    press(page, "Enter", "3")
    eventually(lambda: answers(job) == ["0005.0001.0099"])


def test_arrows_only_walk_the_tree_and_with_shift_they_skip_and_undo(page, opened):
    job = opened(rows=3)
    first = shown(page)
    press(page, "2", "1")
    second = shown(page)
    press(page, "ArrowLeft", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowDown", "ArrowRight")
    assert (shown(page), path(page)) == (second, ["Улицы"])
    eventually(lambda: answers(job) == ["hatch"])
    press(page, "Shift+ArrowRight")
    assert shown(page) not in (first, second)
    press(page, "Shift+ArrowLeft")
    expect(page.locator(".text")).to_have_text(first)
    assert answers(job) == []


def test_search_covers_paths_and_codes_in_either_layout_with_the_best_first(page, opened):
    opened()
    press(page, "2")
    for typed, best in SEARCHES.items():
        page.fill("#search", typed)
        assert listed(page)[0] == highlighted(page) == best, typed
    page.fill("#search", "прочее")
    paths = page.locator(".node").evaluate_all(
        "items => items.map(item => item.querySelector('.path').textContent)"
    )
    assert paths == ["Улицы", "Жильё", "ЖильёОтопление"]
    page.fill("#search", "вертолёт")
    expect(page.locator("#no-match")).to_be_visible()
    press(page, "Enter", "Escape")
    assert path(page) == ["Улицы"]
    page.keyboard.type("отоплен")
    press(page, "ArrowRight")
    assert (path(page), page.input_value("#search")) == (["Жильё", "Отопление"], "")


def test_a_branch_that_is_deep_enough_takes_one_key_and_a_higher_one_must_be_repeated(page, opened):
    job = opened(review=BLIND | {"depth": 2}, rows=3)
    find(page, "отоплен")
    press(page, "1", "1", "=")
    eventually(lambda: answers(job) == ["heating", "heating"])

    find(page, "жил")
    assert path(page) == ["Жильё"]
    page.evaluate("""() => {
        for (const _ of [1, 2]) search.dispatchEvent(new KeyboardEvent("keydown", {code: "Equal", bubbles: true}));
    }""")
    expect(page.locator(".whole-branch")).to_contain_text("Повторите")
    expect(page.locator("#count")).to_have_text("2")
    press(page, "=")
    eventually(lambda: sorted(answers(job)) == ["heating", "heating", "housing"])


def test_the_mouse_alone_goes_down_and_up_in_english_and_names_stay_text(page, opened):
    markup = '"><img src=x><script>alert(2)</script>'
    job = opened(CITY | {"heating": {"words": markup, "parent": "housing"}, "none": "Не наше"}, rows=2)
    page.get_by_role("link", name="English").click()
    expect(page.locator(".hints:visible")).to_contain_text("whole branch")
    shown(page)
    for name in ("Улицы", None, "Жильё", markup):
        (page.locator(".node", has_text=name) if name else page.get_by_label("One level up")).click()
    assert path(page) == ["Жильё", markup]
    assert page.locator("#work :is(img, script)").count() == 0
    page.get_by_role("button", name="All branches").click()
    page.locator(".node", has_text="Не наше").click()
    press(page, "0")
    eventually(lambda: answers(job) == ["none", "none"])


@pytest.mark.parametrize("children", [6, 5_000])
def test_of_5000_options_few_are_drawn_and_all_are_sent_only_once(page, opened, children):
    responses = []
    page.on("response", lambda response: response.request.method == "POST" and responses.append(response))
    job = opened(large(children), TO_REVIEW, rows=3)
    page.keyboard.type("ремонт")
    assert len(listed(page)) == 50
    page.locator(".more").click()
    assert len(listed(page)) == 100
    for number in (4999, 2500, 1700):
        press(page, "Escape", "/")
        find(page, f"участок {number}")
    eventually(lambda: sorted(answers(job)) == ["n1700", "n2500", "n4999"])
    assert sum(int(own.headers.get("content-length", 0)) > 50_000 for own in responses) == 1


def test_in_a_form_an_answer_ranks_the_tree_again_and_the_summary_shows_the_path(page, server):
    task = taught_form(server.client, min_confidence=0.8)
    job = server.reviews(task, ["бавиго дузека квартира подъезд"])
    page.clock.install()
    sign_in(page, server, f"/review?task={task.name}")
    press(page, "Tab")
    assert path(page) == ["жильё"]
    press(page, "Shift+Tab")
    for crew in ("heating", "lifts"):
        shown(page)
        # With the page's clock stopped, the server is in time however busy this machine is.
        page.clock.pause_at(page.evaluate("Date.now() / 1000 + 5"))
        page.locator(f".options [data-key={crew}]").click()
        expect(page.locator(".node[aria-selected=true]")).to_have_attribute("data-key", crew)
        page.clock.resume()
        press(page, "Control+z")

    press(page, "Tab")
    find(page, "мусор")
    expect(page.locator("[data-name=theme] .given")).to_have_text("улицы › вывоз мусора")
    press(page, "Tab")
    assert (path(page), highlighted(page)) == (["улицы"], "waste")
    press(page, "Shift+Tab", "Enter")
    eventually(lambda: answers(job) == [{"crew": "lifts", "theme": "waste"}])


def test_the_overview_gives_each_levels_share_and_the_job_explains_the_branch(page, server):
    task = taught(server.client)
    job = server.client.submit(task.name, ["яма асфальт улица"])
    sign_in(page, server, f"/overview?task={task.name}", role="admin")
    levels = server.client.report(task.name).calibration.levels
    expect(page.locator(".levels b")).to_have_text([f"{own.reached:.0%}" for own in levels])
    page.goto(f"{server.url}/jobs/{job.id}")
    expect(page.locator("main")).to_contain_text("В столбце branch")
