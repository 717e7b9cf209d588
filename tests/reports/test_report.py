import json
import re
from xml.etree import ElementTree

import pytest

from processes import razbor
from razbor.contracts.language import Translator
from razbor.contracts.report import OptionError, Report
from razbor.reports.page import report_page
from razbor.reports.plot import Plot
from samples import OPTIONS, requests
from trees.forest import in_tree, tree_task


@pytest.fixture(scope="module")
def printed(client, shared_settings):
    """The labels are not fitted yet when the command starts."""
    task = {"name": "reported", "options": OPTIONS | {"roads": "<b>дороги</b>"}, "review": {"max_error": 0.1}}
    client.learn(task, requests(200, vague=0.2), wait=False)
    return Report.model_validate(json.loads(razbor(shared_settings, "report", "reported", "--json").stdout))


def pictures(page):
    return [ElementTree.fromstring(svg) for svg in re.findall(r"<svg.*?</svg>", page, re.DOTALL)]


def test_the_command_waits_for_the_fit_and_writes_a_page_that_needs_nothing_else(
    printed, shared_settings, tmp_path
):
    quality = printed.calibration.quality
    summary = razbor(shared_settings, "report", "reported", "-o", tmp_path / "report.html").stdout
    assert f"Accuracy {quality.accuracy:.1%}, ECE {quality.ece:.3f}, AURC {quality.aurc:.3f}" in summary
    assert re.search(r"ECARB +ceiling\n5%", summary)

    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(pictures(page)) == 3
    assert not re.search(r"<script|<link|src=|href=|url\(|@import|<b>", page)
    assert "&lt;b&gt;дороги" in page


def test_the_pictures_hold_the_reports_numbers(printed):
    quality, plot = printed.calibration.quality, Plot(1)
    reliability, coverage, budgets = pictures(report_page(printed, "ru"))
    assert [(float(dot.get("cx")), float(dot.get("cy"))) for dot in reliability.iter("circle")] == [
        (plot.x(own.confidence), plot.y(own.accuracy)) for own in quality.reliability
    ]
    assert len(coverage.find("polyline").get("points").split()) == len(quality.coverage)
    ceiling, caught = (
        [float(point.split(",")[1]) for point in line.get("points").split()]
        for line in budgets.iter("polyline")
    )
    assert all(plot.top <= high <= low <= plot.bottom for high, low in zip(ceiling, caught, strict=True))


def test_only_options_over_the_target_are_flagged_and_they_come_first(printed):
    report = printed.model_copy(deep=True)
    report.calibration.quality.options = [
        OptionError(option="heating", chosen=90, accepted=90, errors=9, error=0.1),
        OptionError(option="roads", chosen=3, accepted=0, errors=0, error=None),
        OptionError(option="waste", chosen=5, accepted=4, errors=3, error=0.75),
    ]
    rows = re.findall(r"<tr>.*?</tr>", report_page(report, "en"), re.DOTALL)
    assert [row for row in rows if "over the target" in row] == [rows[1]]
    assert "waste" in rows[1]


def test_a_task_with_no_labels_has_a_report_that_says_what_to_do(client, new_task):
    page = report_page(client.report(client.task(new_task(review={}))), "en")
    assert pictures(page) == []
    assert "razbor learn" in page


def test_a_forms_page_has_the_whole_form_and_then_each_question(client, shared_settings, tmp_path):
    questions = {"topic": {"options": OPTIONS}, "<b>side</b>": {"options": {"n": "север", "s": "юг"}}}
    questions["unlabelled"] = {"type": "boolean", "question": "Срочно?"}
    task = {"name": "reported form", "model": "none", "reads": ["район"], "questions": questions}
    rows = [
        {"text": row["text"], "topic": row["label"], "<b>side</b>": side, "район": side, "unlabelled": ""}
        for row, side in zip(requests(200), "ns" * 100, strict=True)
    ]
    client.learn(task, rows)
    razbor(shared_settings, "report", "reported form", "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    whole, topic, side, unlabelled = page.split('<section class="of-question"')
    assert "Fields filled" in whole
    assert "Whole requests" in whole
    assert "Requests that needed nobody" in whole
    assert [bool(pictures(part)) for part in (whole, topic, side, unlabelled)] == [False, True, True, False]
    assert ["columns: район" in part for part in (topic, side, unlabelled)] == [False, True, False]
    assert not re.search(r'<script|<link|src=|href="[^#]|url\(|@import|<b>', page)


def test_a_missing_task_and_a_wrong_file_name_are_explained(client, shared_settings):
    assert "There is no task" in razbor(shared_settings, "report", "never stored", code=1).stderr
    assert ".html" in razbor(shared_settings, "report", "any", "-o", "history.csv", code=2).stderr


@pytest.mark.parametrize("highest", [0, 0.003, 0.05, 0.18, 0.3, 1, 5.56, 100])
def test_an_axis_reaches_its_highest_value_in_a_few_steps(highest):
    ticks = Plot(highest).ticks
    assert 3 <= len(ticks) <= 6
    assert ticks[-2] < max(highest, 0.01) <= ticks[-1] + 1e-9


def test_numbers_are_written_as_each_language_writes_them():
    russian, english = Translator("ru"), Translator("en")
    assert (russian.number(12345.6, 1), english.number(12345.6, 1)) == ("12\u00a0345,6", "12,345.6")
    assert [russian.percent(share) for share in (0.05, 0.023, None)] == ["5%", "2,3%", "—"]


def test_a_trees_report_has_the_rates_the_levels_and_paths(client, shared_settings):
    task = tree_task()
    client.learn(task, in_tree(400))
    report = client.report(task)
    assert [own.max_error for own in report.rates] == [0.02, 0.05, 0.1]
    rate = report.rates[1]
    assert rate.accepted == pytest.approx(report.calibration.quality.accepted, abs=1e-4)
    assert rate.levels[0] > 0.9 > rate.levels[1] == rate.accepted
    printed = razbor(shared_settings, "report", task.name).stdout
    assert re.search(f"if level 1 of 2 is enough +\\S+ +{rate.levels[0]:.1%}", printed)
    for shown in (printed, report_page(report, "en")):
        assert all(words in shown for words in ("up to 10% wrong", "that reach it", "улицы › вывоз мусора"))


def test_an_offered_error_comes_with_the_share_that_it_would_accept(client, new_task):
    task, rows = new_task(model="none", embedder="none", review={"max_error": 0.01}), requests(150, vague=0.4)
    client.learn(task, rows)
    offer = client.report(task).calibration
    client.learn(task.with_rule(max_error=offer.offered_error), rows)
    assert (
        0 < offer.offered_share == pytest.approx(client.report(task).calibration.quality.accepted, abs=1e-4)
    )


def test_a_calibration_stored_with_no_rates_still_has_a_page(printed):
    stored = printed.model_dump(
        exclude={"rates": True, "calibration": {"rates", "form_rates", "offered_share"}}
    )
    older = Report.model_validate(stored)
    assert older.rates == []
    assert ["each error rate" in report_page(own, "en") for own in (older, printed)] == [False, True]
