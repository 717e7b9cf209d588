from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from guards.office import NO_AUDITS, accepted, counts
from processes import razbor
from razbor.contracts.errors import InputError, NotFoundError
from razbor.contracts.table import ColumnNames
from razbor.files.columns import find_columns
from razbor.kinds.intake import table_of
from samples import requests


def dated(rows, days):
    return [row | {"date": f"{datetime.now(UTC) - timedelta(days=days):%d.%m.%Y}"} for row in rows]


def test_importing_again_changes_what_a_label_is_for(idle_client, new_task):
    task, rows = new_task(), requests(20)
    for train_only, fair in ((False, 20), (True, 0), (False, 20)):
        assert idle_client.learn(task, rows, train_only=train_only, wait=False).changed == 20
        assert counts(idle_client, task) == (20, fair)


def test_old_history_trains_and_is_purged_by_its_dates(client, new_task):
    task = new_task()
    imported = client.learn(
        task, dated(requests(30), 400) + dated(requests(20, seed=1), 30) + requests(2, seed=2)
    )
    assert (imported.date_column, imported.undated, imported.unfair) == ("date", 2, {"old": 30})
    assert counts(client, task) == (52, 22)
    assert client.purge(older_than=timedelta(days=365), task=task.name).tasks[0].labels == 30
    assert counts(client, task) == (22, 22)


def test_dates_that_come_with_a_second_import_count_too(client, new_task):
    task, rows = new_task(), requests(10)
    client.learn(task, rows)
    client.learn(task, dated(rows, 400))
    assert client.learn(task, rows).changed == 0
    assert counts(client, task) == (10, 0)
    client.purge(older_than=timedelta(days=365), task=task.name)
    assert counts(client, task) == (0, 0)


def test_a_date_column_is_found_by_its_header_or_by_the_flag(client, shared_settings, new_task, tmp_path):
    file = tmp_path / "history.csv"
    file.write_text(
        "Текст;Категория;Дата создания;Закрыто\nяма;roads;05.03.2019;\nмусор;waste;06.03.2019;нет\n"
    )
    for flags, fair, said in (
        ((), 0, "'Дата создания'"),
        (("--date-column", "закрыто"), 2, "2 rows have none"),
        (("--date-column", "none"), 2, "2 distinct"),
    ):
        task = client.task(new_task()).task
        assert said in razbor(shared_settings, "learn", file, "--task", task.name, *flags).stderr
        assert counts(client, task) == (2, fair)


def test_importing_with_no_date_column_takes_stored_dates_back(idle_client, new_task):
    task, rows = new_task(), dated(requests(10), 400)
    idle_client.learn(task, rows, wait=False)
    idle_client.learn(task, replace(table_of(rows), names=ColumnNames(date="none")), wait=False)
    assert counts(idle_client, task) == (10, 10)


@pytest.mark.parametrize(
    ("headers", "subject", "found"),
    [
        (["Дата закрытия обращения", "Дата", "Дата и время обращения"], "text", "Дата и время обращения"),
        (["Дата рег.", "Дата создания"], "text", "Дата рег."),
        (["due_date", "created_at"], "text", "created_at"),
        (["Дата рождения", "Срок исполнения"], "text", None),
        (["Дата"], "text", "Дата"),
        (["Дата"], "name", None),
    ],
)
def test_the_date_is_that_of_the_request(headers, subject, found):
    assert (
        find_columns(["text", "label", *headers], ColumnNames(subject=subject), labelled=True).date == found
    )


def test_a_change_of_rules_inside_the_history_leaves_only_the_later_part_fair(client, new_task):
    task = new_task(review=NO_AUDITS)
    lately = [row | {"label": "waste"} if row["label"] == "roads" else row for row in requests(45, seed=1)]
    earlier = [row for month in range(2, 10) for row in dated(requests(100, seed=month), 30 * month)]
    client.learn(task, earlier + dated(lately, 3))
    status = client.report(task.name).task
    assert (status.fair_labels, status.threshold, "Drift" in status.advice) == (45, None, True)


def test_repeats_with_a_few_words_added_do_not_flatter_the_threshold(client, new_task):
    task, added = (
        new_task(review=NO_AUDITS),
        ("", "Повторное обращение.", "Прошу принять меры!", "Ответа нет."),
    )
    history = [
        row | {"text": f"{words} {row['text']}"} for row in requests(200, vague=0.3) for words in added
    ]
    client.learn(task, history)
    share, error = accepted(client.submit(task, requests(600, seed=1, vague=0.3)).results(wait=True))
    assert share > 0.5
    assert error <= 0.07


def test_razbors_answers_that_come_back_retyped_from_another_system_set_no_threshold(client, new_task):
    task = new_task()
    results = client.submit(task, requests(10)).results(wait=True)
    back = [{"text": f" {own.row['text'].capitalize()}.", "label": own.answer} for own in results]
    assert client.learn(task, back, wait=False).unfair == {"picked": 10}


def test_blank_labels_stop_an_import_only_if_their_rows_are_unlike_the_rest(idle_client, new_task):
    task, history = new_task(review={}), requests(300)
    at_random, hard = (
        [row | {"label": ""} for row in rows]
        for rows in (requests(100, seed=1), requests(100, seed=2, keys=("lifts",)))
    )
    with pytest.raises(InputError, match="100 rows have no label"):
        idle_client.learn(task, history + hard, wait=False)
    assert idle_client.learn(task, history + at_random, wait=False).unlabelled == 100
    assert idle_client.learn(task, history + hard, skip_unknown=True, wait=False).unlabelled == 100


@pytest.mark.parametrize("row_id", ["501", "502"])
def test_a_text_imported_under_two_ids_is_purged_by_either(client, shared_settings, new_task, row_id):
    task, texts = new_task(), {"501": "Яма у ворот", "502": "ЯМА у ворот!", "503": "Мусор"}
    client.learn(task, [{"id": own, "text": text, "label": "roads"} for own, text in texts.items()])
    assert client.purge(row_id=row_id, task=task.name).tasks[0].labels == 1
    assert counts(client, task) == (1, 1)
    with pytest.raises(NotFoundError):
        client.purge(row_id="501", task=task.name)
    assert (
        "Nothing was erased"
        in razbor(shared_settings, "purge", "--id", "502", "--task", task.name, code=1).stderr
    )
    assert "Nothing is that old" in razbor(shared_settings, "purge", "--older-than", 9_000).stdout
