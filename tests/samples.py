"""Generated requests whose right answer follows from their words."""

import random

OPTIONS = {"roads": "ремонт дорог", "heating": "отопление", "waste": "вывоз мусора"}
CUES = {
    "roads": ["яма", "асфальт", "дорога", "тротуар", "разметка", "бордюр"],
    "heating": ["батареи", "холодно", "радиатор", "котельная", "стояк", "тепло"],
    "waste": ["мусор", "контейнер", "свалка", "пакеты", "отходы", "бак"],
    "lifts": ["лифт", "кабина", "кнопка", "застрял", "шахта", "трос"],
    "none": ["рецепт", "футбол", "песня", "погода", "анекдот", "кино"],
}
_SYLLABLES = [consonant + vowel for consonant in "бвгдзклмнпрст" for vowel in "аоуие"]


def requests(count, *, seed=0, keys=tuple(OPTIONS), vague=0.0):
    """Distinct rows with `id`, `text` and `label`. A share `vague` has no cue, and so a random label."""
    rng = random.Random(seed)
    rows = []
    for number in range(count):
        label = rng.choice(keys)
        words = ["".join(rng.choices(_SYLLABLES, k=3)) for _ in range(3)]
        if rng.random() >= vague:
            words += rng.sample(CUES[label], 2)
        rng.shuffle(words)
        rows.append({"id": f"{seed}-{number}", "text": " ".join(words), "label": label})
    return rows
