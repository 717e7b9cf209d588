"""Generated requests with three answers: a topic by their words, its department, and a crew by their district."""

import random
import uuid

from razbor import Task
from samples import OPTIONS, requests

DEPARTMENTS = {"streets": "благоустройство", "housing": "жилищное хозяйство"}
CREWS = {"north": "первая бригада", "south": "вторая бригада"}
DISTRICTS = {"Выборгский": "north", "Приморский": "north", "Московский": "south", "Фрунзенский": "south"}
QUESTIONS = {
    "topic": {"options": OPTIONS, "column": "Тематика"},
    "department": {"options": DEPARTMENTS},
    "crew": {"options": CREWS},
}
ACCEPT, ASK = {"min_confidence": 0}, {"budget": 1}


def form(review=ACCEPT, *, reviews=None, **fields):
    """`reviews` are some questions' own policies."""
    questions = {name: own | {"review": (reviews or {}).get(name)} for name, own in QUESTIONS.items()}
    usual = {
        "name": f"form-{uuid.uuid4().hex[:8]}",
        "model": "none",
        "questions": questions,
        "review": review,
    }
    return Task(**usual | fields)


def filled(count, *, seed=0, vague=0.0):
    draw, rows = random.Random(seed), requests(count, seed=seed, vague=vague)
    for row in rows:
        row["Тематика"] = topic = row.pop("label")
        row["department"] = "housing" if topic == "heating" else "streets"
        row["Район"] = draw.choice(list(DISTRICTS))
        row["crew"] = DISTRICTS[row["Район"]]
    return rows


def truth(row):
    return {"topic": row["Тематика"], "department": row["department"], "crew": row["crew"]}


def claimed(client, task):
    (review,) = client.reviews.claim("clerk", task.name)
    return review


def states(result):
    return {name: own.status for name, own in result.questions.items()}
