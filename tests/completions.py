"""Chat completions as servers send them, and generated documents whose mistakes show in their tokens."""

import json
import math
import random


def item(piece, probability=0.999):
    """`piece` is text, or bytes that may end inside a character."""
    raw = piece.encode() if isinstance(piece, str) else piece
    own = {"token": raw.decode(errors="replace"), "logprob": math.log(probability), "bytes": list(raw)}
    rival = {"token": "?", "logprob": math.log((1 - probability) * 0.9), "bytes": [63]}
    return own | {"top_logprobs": sorted([dict(own), rival], key=lambda entry: -entry["logprob"])}


def completion(*pieces, content=None, finish="stop"):
    """Each piece is a token, or a token with its probability."""
    items = [item(*piece) if isinstance(piece, tuple) else item(piece) for piece in pieces]
    if content is None:
        content = bytes(byte for own in items for byte in own["bytes"]).decode()
    message = {"role": "assistant", "content": content}
    return {"choices": [{"message": message, "logprobs": {"content": items}, "finish_reason": finish}]}


def answering(values, probabilities=None):
    """Two tokens for each value, the first of them with the given probability."""
    pieces = []
    for name, value in values.items():
        spelt = json.dumps(value, ensure_ascii=False)[1:-1]
        own = (probabilities or {}).get(name, 0.99)
        pieces += [f'{", " if pieces else "{"}"{name}": "', (spelt[:2], own), spelt[2:], '"']
    return completion(*pieces, "}")


FIELDS = ("street", "house", "meter")
_STREETS = ("Лесная", "Садовая", "Полевая", "Школьная", "Заречная", "Луговая")


def readings(count, seed=0):
    """Labelled rows. A wrong `house` has unsure tokens; a wrong `meter` is sure of itself, and not in the text."""
    draw, rows = random.Random(seed), []
    for number in range(count):
        right = {
            "street": draw.choice(_STREETS),
            "house": f"д. {draw.randrange(1, 200)}",
            "meter": str(draw.randrange(10**6, 10**7)),
        }
        text = "Улица {street}, {house}\nСчётчик № {meter} не работает".format(**right)
        read, probabilities = dict(right), {name: draw.uniform(0.85, 0.999) for name in FIELDS}
        if draw.random() < 0.1:
            read["house"], probabilities["house"] = "д. 999", draw.uniform(0.2, 0.7)
        if draw.random() < 0.15:
            read["meter"] = str(draw.randrange(10**6, 10**7))
        response = answering(read, probabilities)
        rows.append({"id": f"{seed}-{number}", "text": text, "response": response, "label": right})
    return rows
