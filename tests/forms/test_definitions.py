"""What a task with `questions` may say, and what becomes of its labels when it changes."""

import pytest

from forms.city import ACCEPT, QUESTIONS, filled, form
from razbor import Task
from razbor.contracts.errors import ConflictError, InputError
from razbor.contracts.validation import parse
from samples import OPTIONS, requests


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"questions": {}}, "at least 1"),
        ({"questions": [{"options": OPTIONS}]}, "no dash"),
        ({"questions": {"a": {"options": OPTIONS, "reads": ["b"]}}}, "Put it beside `questions`"),
        ({"questions": {"a": {}}}, "questions.a: it needs `options`"),
        ({"questions": {"a": ["x", "y"]}}, "questions.a: write the question's settings"),
        ({"questions": {"a": {"type": "boolean"}}}, "needs a `question`"),
        ({"questions": {"a": {"type": "match"}}}, "choice, boolean or scale"),
        ({"questions": {"a=b": {"options": OPTIONS}}}, "cannot have `=`"),
        ({"questions": {"a": {"options": OPTIONS}, "b": {"options": OPTIONS, "column": "A"}}}, "same name"),
        ({"questions": QUESTIONS, "options": OPTIONS}, "Put it under a question"),
        ({"questions": QUESTIONS, "type": "scale"}, "Put it under a question"),
        ({"questions": QUESTIONS, "reads": ["тематика"]}, "holds a question's answers"),
        ({"questions": QUESTIONS, "reads": ["Район", "район "]}, "named twice"),
        ({"questions": QUESTIONS, "review": {"always": ["gas"]}}, "no question's key"),
        ({"questions": QUESTIONS, "column": "Тема"}, "Put it under a question"),
        ({"type": "match", "reads": ["born"]}, "has no `reads`"),
    ],
)
def test_a_mistake_in_a_form_is_named(fields, message):
    with pytest.raises(InputError, match=message):
        parse(Task, {"name": "t", **fields}, "The task")


def test_the_tasks_policy_holds_wherever_a_question_says_nothing():
    general = {"max_error": 0.1, "audit": 0.3, "always": ["heating"], "watch": ["пожар"]}
    topic, department, crew = (
        own.review
        for own in form(general, reviews={"department": {"audit": 0}, "crew": ACCEPT}).asked.values()
    )
    assert (topic.target, topic.audit_share, topic.always) == (0.1, 0.3, ("heating",))
    assert (department.target, department.audit_share, department.always) == (0.1, 0, ())
    assert (crew.target, crew.min_confidence, crew.watch) == (None, 0, ("пожар",))


def test_a_rule_for_one_run_replaces_every_questions_own():
    task = form(reviews={"crew": {"budget": 0.5, "audit": 0.3}}).with_rule(max_error=0.2)
    assert [own.review.target for own in task.asked.values()] == [0.2] * 3
    assert task.asked["crew"].review.audit_share == 0.3


def labels(client, task):
    return {
        name: (own.labels, own.fair_labels) for name, own in client.report(task.name).task.questions.items()
    }


def test_labels_outlive_the_change_to_a_form_and_a_renaming(client):
    task = form()
    client.learn(Task(name=task.name, options=OPTIONS, model="none"), requests(30), wait=False)
    assert "topic: keeps the labels of the only question" in client.task(task).changes
    assert labels(client, task) == {"topic": (30, 30), "department": (0, 0), "crew": (0, 0)}
    renamed = task.changed(questions={"crew": QUESTIONS["crew"], "theme": QUESTIONS["topic"]})
    assert {"theme: keeps the labels of topic", "question removed: department"} <= {
        *client.task(renamed).changes
    }
    assert labels(client, task) == {"crew": (0, 0), "theme": (30, 30)}


def test_another_wording_costs_only_its_own_question_the_fair_labels(client):
    task = form()
    client.learn(task, filled(30), wait=False)
    wider = task.changed(
        questions=QUESTIONS | {"topic": {"options": OPTIONS | {"lifts": "лифты"}, "question": "О чём?"}}
    )
    assert "topic: options added: lifts" in client.task(wider).changes
    assert labels(client, task) == {"topic": (30, 0), "department": (30, 30), "crew": (30, 30)}
    swapped = {"options": {"north": "вторая бригада", "south": "первая бригада"}}
    with pytest.raises(ConflictError, match="had the key"):
        client.task(wider.changed(questions=wider.questions | {"crew": swapped}))


def test_a_question_with_the_same_keys_and_other_words_starts_with_no_labels(client):
    task = form()
    client.learn(task, filled(30), wait=False)
    client.task(task.changed(questions={"haste": {"options": {"north": "срочно", "south": "подождёт"}}}))
    assert labels(client, task) == {"haste": (0, 0)}


def test_a_questions_former_name_is_not_given_to_another(client):
    task = form()
    client.task(task)
    client.task(task.changed(questions={"brigade": QUESTIONS["crew"]}))
    with pytest.raises(ConflictError, match="both been used for one question"):
        client.task(task.changed(questions={"brigade": QUESTIONS["crew"], "crew": {"options": OPTIONS}}))


def test_a_change_names_the_departments_that_it_cuts_off(client):
    client.task(task := form())
    for side in ("north", "south"):
        client.keys.create(f"{side} of {task.name}", "reader", tasks=task.name, answer=f"crew={side}")

    def cut_off(questions):
        changes = client.preview(task.changed(questions=questions)).changes
        return [own.split()[2] for own in changes if "no more requests" in own]

    other_crews = {"options": {"north": "первая бригада", "west": "третья бригада"}}
    assert cut_off({"brigade": QUESTIONS["crew"]}) == []
    assert cut_off({"crew": other_crews}) == ["'south"]
    assert cut_off({"brigade": other_crews}) == ["'north", "'south"]
