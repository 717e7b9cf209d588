"""Trees for reviewers: a small one with names that repeat, and large ones."""

from trees.forest import PARENTS, TREE, in_tree, tree_task


def _under(parent, **children):
    return {key: {"words": words, "parent": parent} for key, words in children.items()}


CITY = {
    "housing": "Жильё",
    "streets": "Улицы",
    **_under("housing", heating="Отопление", roof="Ремонт крыши", **{"0005.0099": "Прочее"}),
    **_under("heating", cold="Холодные батареи", bills="Плата за отопление", **{"0005.0001.0099": "Прочее"}),
    **_under("streets", hatch="Открытый люк", **{"0003.0099": "Прочее"}),
}
# What is typed, and the best match.
SEARCHES = {
    "улицы проч": "0003.0099",
    "ghjxtt jnjgk": "0005.0001.0099",
    "отоплен": "heating",
    "крыша": "roof",
    "k.r": "hatch",
    ":bkm": "housing",
    "рфеср": "hatch",
    "0005 0099": "0005.0099",
    "0003": "0003.0099",
}
BLIND = {"min_confidence": 0, "audit": 1}


def large(children):
    """5,000 nodes: five levels with six children each, and a flat list with 5,000."""
    return {
        f"n{number}": {
            "words": f"вопросы содержания и ремонта общего имущества, участок {number}",
            "parent": f"n{number // children - 1}" if number >= children else None,
        }
        for number in range(5_000)
    }


def taught(client, **fields):
    task = tree_task(**fields)
    client.learn(task, in_tree(600))
    return task


def taught_form(client, **review):
    """The crew, which is always asked, tells the theme."""
    crews = {key: f"бригада {number}" for number, key in enumerate(PARENTS)}
    questions = {"crew": {"options": crews, "review": {"budget": 1}}, "theme": {"options": TREE}}
    task = tree_task(review, options=None, questions=questions)
    client.learn(
        task, [{"text": row["text"], "crew": row["label"], "theme": row["label"]} for row in in_tree(600)]
    )
    return task


def waiting_in_housing(client, task):
    """A job of one row that is sure of its branch, and not of its leaf."""
    job = client.submit(task.name, ["бавиго дузека квартира подъезд"])
    job.wait(90)
    (result,) = job.results()
    assert (result.status, result.branch) == ("review", "housing")
    return job
