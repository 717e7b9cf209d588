import pytest
from sqlalchemy import text

from completions import FIELDS, readings
from doubts.noise import PLAIN, edited, stored
from forms.city import filled, form
from guards.office import NO_AUDITS
from razbor import Task
from razbor.contracts.errors import ConflictError, InputError, NotFoundError
from razbor.kinds.intake import Checked
from razbor.labels.facts import fact_about
from razbor.labels.fairness import Terms
from razbor.labels.imports import Earlier
from razbor.store.reviewing import similar
from samples import requests

OTHERS = requests(5, seed=1)


def history(label, **cells):
    return [{"id": "pit", "text": "яма и асфальт", "label": label} | cells, *(row | cells for row in OTHERS)]


@pytest.fixture
def task(quiet, new_task):
    own = new_task(**PLAIN)
    quiet.learn(own, history("waste"), wait=False)
    return own


def test_a_mended_history_leaves_the_drawn_answer_standing_unless_it_is_relabelled(quiet, task):
    assert [quiet.learn(task, history("roads"), wait=False).mended for _ in range(2)] == [1, 0]
    assert stored(quiet, task)["pit"] == ("roads", "waste", True)
    assert [quiet.learn(task, history("roads"), relabelled=True, wait=False).changed for _ in range(2)] == [
        1,
        0,
    ]
    assert stored(quiet, task)["pit"] == ("roads", "roads", True)
    quiet.learn(task, history("waste"), wait=False)
    assert stored(quiet, task)["pit"] == ("roads", "roads", True)


def test_no_older_history_undoes_a_mend_and_a_mend_can_be_mended(quiet, task):
    quiet.learn(task, history("roads"), wait=False)
    mended = quiet.correct("pit", "отопление", task=task.name)
    assert (mended.type, mended.former, mended.answer) == ("mended", "roads", "heating")
    for label in ("waste", "roads"):
        imported = quiet.learn(task, history(label), wait=False)
        assert (imported.changed, "Left as they are: 1" in imported.notes[0]) == (0, True)
    assert stored(quiet, task)["pit"] == ("heating", "waste", True)
    quiet.correct("pit", "waste", task=task.name)
    assert stored(quiet, task)["pit"] == ("waste", "waste", True)


@pytest.mark.parametrize("label", ["waste", "roads"])
def test_a_mend_outlives_new_dates_ids_and_columns(quiet, task, label):
    quiet.correct("pit", "roads", task=task.name)
    quiet.learn(task, history(label, date="2020-01-01"), wait=False)
    assert stored(quiet, task)["pit"] == ("roads", "roads", False)
    quiet.learn(task, [history(label, date="2020-01-01")[0] | {"id": "hole"}], wait=False)
    assert stored(quiet, task)["hole"][0] == "roads"


@pytest.mark.parametrize("label", ["waste", "roads"])
def test_a_mend_follows_its_request_when_the_task_starts_to_read_a_column(quiet, task, label):
    quiet.correct("pit", "roads", task=task.name)
    quiet.learn(task.changed(reads=["район"]), history(label, район="север"), wait=False)
    now = stored(quiet, task)
    assert (len(now), now["pit"]) == (6, ("roads", "waste", True))


def test_train_only_takes_mended_rows_out_of_the_sample_only_with_their_history(quiet, task):
    quiet.learn(task, history("roads")[:1], train_only=True, wait=False)
    assert stored(quiet, task)["pit"] == ("roads", "waste", True)
    quiet.learn(task, history("roads"), train_only=True, wait=False)
    assert stored(quiet, task)["pit"] == ("roads", "roads", False)
    quiet.learn(task, history("roads"), wait=False)
    assert stored(quiet, task)["pit"] == ("roads", "waste", True)


def test_a_reviewer_is_shown_a_similar_request_with_its_mended_answer(quiet, task):
    quiet.correct("pit", "roads", task=task.name)
    job, (learner,) = quiet.submit(task, ["асфальт, яма"]), quiet.definitions.stored(task.name).learners
    with quiet.session.database.transaction() as connection:
        assert similar.labels_like(connection, learner.question_id, job.id, 0)[0] == (
            "яма и асфальт",
            None,
            "roads",
        )


def test_a_renamed_key_is_no_mend():
    old = fact_about(Checked("1", "холодно"), "cold", "history", blind=True, chance=1)
    earlier = Earlier([old], Terms(renamed={"cold": "heating"}))
    assert earlier.news([old._replace(answer="heating")], relabelled=False, keep_dates=True).facts == []


def test_correct_says_what_it_cannot_do_to_a_label(quiet, task, new_task):
    quiet.learn(new_task(**PLAIN), history("waste"), wait=False)
    for error, said, arguments, named in (
        (ConflictError, "Name the task", ("pit", "roads"), None),
        (InputError, "give the right answer", ("pit",), task.name),
        (InputError, "not one of the answers", ("pit", "дорги"), task.name),
        (NotFoundError, "no imported label", ("nobody", "roads"), task.name),
    ):
        with pytest.raises(error, match=said):
            quiet.correct(*arguments, task=named)


def test_correct_mends_one_question_of_a_forms_label(quiet):
    task, rows = form(embedder="none", reads=["Район"]), filled(3)
    quiet.learn(task, [row | {"crew": "north"} for row in rows], wait=False)
    mended = quiet.correct("0-1", "crew=south", task=task.name)
    assert (mended.former, mended.answer) == ({"crew": "north"}, {"crew": "south"})
    assert stored(quiet, task, 2)["0-1"] == ("south", "north", True)


def test_correct_mends_one_field_of_an_extraction_label(quiet):
    task, rows = Task(name="mended fields", type="extraction", fields=FIELDS), readings(2)
    quiet.learn(task, rows, wait=False)
    mended = quiet.correct("0-1", {"house": "д. 1000"}, task=task.name)
    assert mended.answer == rows[1]["label"] | {"house": "д. 1000"}


def test_a_purge_erases_the_mends_of_an_imported_label_and_of_a_reviewed_row(client, new_task):
    task = new_task(**PLAIN, review={"budget": 1})
    client.learn(task, [*requests(60), {"id": "imported", "text": "zzmended яма асфальт", "label": "waste"}])
    client.submit(task, [{"id": "sent", "text": "zzmended дорога тротуар"}]).wait()
    assert client.correct("sent", "waste", task=task.name).type == "corrected"
    lines = client.doubts(task.name).lines
    file = edited(lines, imported={"label": "roads"}, sent={"label": "roads"})
    assert client.learn(task, file).mended == 2
    for name in ("imported", "sent"):
        client.purge(row_id=name, task=task.name)
    assert client.learn(task, file).skipped == 2
    with client.session.database.transaction() as connection:
        assert connection.scalar(text("SELECT count(*) FROM labels WHERE text LIKE 'zzmended%'")) == 0


@pytest.mark.parametrize("way", ["file", "correct", "history"])
def test_mending_towards_the_model_does_not_lower_its_threshold(client, new_task, way):
    """A quarter of the texts about lifts rightly go elsewhere, so the model must not accept any of them."""
    task, lifts = new_task(**PLAIN, review=NO_AUDITS), requests(120, seed=1, keys=("lifts",))
    rows = requests(180) + [row | {"label": "heating" if at % 4 else "waste"} for at, row in enumerate(lifts)]

    def learn(rows, **use):
        client.learn(task, rows, **use)
        report = client.report(task.name)
        return report.task.threshold, report.calibration.quality.accepted

    threshold, accepted = learn(rows)
    lines = client.doubts(task.name).lines
    suggested = {line.id: line.suggested for line in lines}
    flattering = [row | {"label": suggested.get(row["id"], row["label"])} for row in rows]
    for name in suggested if way == "correct" else ():
        client.correct(name, suggested[name], task=task.name)
    file = [line.model_dump() | {"label": line.suggested} for line in lines]
    after = learn({"file": file, "correct": rows, "history": flattering}[way])
    assert {
        name: stored_now[0] for name, stored_now in stored(client, task).items()
    }.items() >= suggested.items()
    assert after[0] is None or after[0] >= threshold
    assert after[1] <= accepted + 0.05 < 0.9
    if way == "history":
        # This is what the guard prevents.
        assert learn(flattering, relabelled=True)[1] > 0.9
