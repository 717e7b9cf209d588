"""Emergencies mentioned inside long complaints, under the example task. The texts are model-written."""

import csv
import random
import re
from pathlib import Path

import numpy as np
import yaml
from benchmarks.guards.office import Office
from benchmarks.learning.judging import print_header, print_row

EXAMPLE = Path(__file__).parents[2] / "examples" / "city-requests"
NAMED = (
    "Между прочим, на третьем этаже пахнет газом", "У нас к тому же утечка газа", "P.S. Из щитка тянет газом",
    "Вдобавок лопнула газовая труба", "Соседи жалуются на запах газа", "Возле дома повреждён газопровод",
    "В квартире напротив воняет газом", "Ещё слышно, как выходит газ", "Газовый котёл дымит и гаснет",
    "Заодно проверьте, откуда несёт газом",
)  # fmt: skip
HINTED = (
    "Конфорка погасла, а шипение идёт", "От колонки угар и тошнит", "Жёлтая труба во дворе свистит",
    "Баллон в кладовке травит", "пахнит газм на лестнеце", "Пищит датчик загазованности",
)  # fmt: skip
FOLDS = 5


def run(office: Office, data: Path, draws: int) -> None:
    """A calm long text is four held-out requests of one option, or a real one of 200 to 900 characters."""
    options = yaml.safe_load((EXAMPLE / "task.yaml").read_text(encoding="utf-8"))["options"]
    history, real = (_rows(path) for path in (EXAMPLE / "history.csv", data / "ryazan_requests" / "test.csv"))
    calm = [
        row["text"]
        for row in real
        if 200 < len(row["text"]) < 900 and not re.search("газ(?!он)", row["text"].lower())
    ]
    urgent: dict[str, list[bool]] = {}
    for seed in range(draws):
        rng = random.Random(seed)
        held = [row for row in rng.sample(history, len(history) // FOLDS) if row["label"] != "gas"]
        task = office.task(options, [row for row in history if row not in held], always=["gas"], audit=0)

        def long_text(mention: str = "", rng: random.Random = rng, held: list = held) -> str:
            label = rng.choice(held)["label"]
            own = [row["text"] for row in held if row["label"] == label]
            parts = rng.sample(own, min(len(own), 4))
            parts.insert(rng.randint(0, len(parts)), mention and f"{mention}.")
            return " ".join(parts)

        named = [long_text(mention) for mention in NAMED * 4]
        for name, texts in {
            "Gas is named": named,
            "The same with no punctuation": [re.sub(r"[^\w\s]", "", text).lower() for text in named],
            "Only hinted at, or misspelt": [long_text(mention) for mention in HINTED * 4],
            "Calm, model-written": [long_text() for _ in range(60)],
            "Calm, real": calm,
        }.items():
            urgent.setdefault(name, []).extend(own.reason == "urgent" for own in office.decide(task, texts))
        office.forget()
    print_header("Long texts", "Rows", "Urgent")
    for name, found in urgent.items():
        print_row([name, len(found), np.mean(found)])


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
