"""Reads receipts with flan-t5-base, and writes its answers as chat completions with log-probabilities.

The model is asked for one field at a time and decodes greedily. The JSON around its answers is forced,
so those tokens have probability 1, as under a server's constrained decoding.
"""

import json

import torch
from transformers import AutoTokenizer, T5ForConditionalGeneration

MODEL = "google/flan-t5-base"
ALTERNATIVES = 5
BATCH = 16
# The question, and the longest answer in tokens.
QUESTIONS = {
    "company": ("What is the full name of the company that issued this receipt?", 32),
    "date": ("What is the date on this receipt?", 12),
    "address": ("What is the full address of the shop, with the street, postcode and town?", 72),
    "total": ("What is the total amount?", 8),
}


def piece(text, logprob):
    return {"token": text, "logprob": logprob, "bytes": list(text.encode())}


def forced(text):
    return piece(text, 0.0) | {"top_logprobs": [piece(text, 0.0)]}


def spelt(tokenizer, token, first):
    text = tokenizer.convert_ids_to_tokens(token).replace("▁", "" if first else " ")
    return json.dumps(text, ensure_ascii=False)[1:-1]


@torch.inference_mode()
def answers(model, tokenizer, texts, question, longest):
    prompts = [f"Receipt:\n{text}\n\nQuestion: {question}" for text in texts]
    inputs = tokenizer(prompts, return_tensors="pt", padding=True)
    made = model.generate(**inputs, max_new_tokens=longest, output_logits=True, return_dict_in_generate=True)
    best = torch.stack([step.float().log_softmax(-1).topk(ALTERNATIVES).values for step in made.logits], 1)
    which = torch.stack([step.float().topk(ALTERNATIVES).indices for step in made.logits], 1)
    for tokens, logprobs, others in zip(
        made.sequences[:, 1:].tolist(), best.tolist(), which.tolist(), strict=True
    ):
        items = []
        for step, token in enumerate(tokens):
            top = [
                piece(spelt(tokenizer, other, step == 0), logprob)
                for other, logprob in zip(others[step], logprobs[step], strict=True)
            ]
            # The model's end of text is the JSON string's closing quote.
            text = '"' if token == tokenizer.eos_token_id else spelt(tokenizer, token, step == 0)
            items.append(piece(text, logprobs[step][0]) | {"top_logprobs": top})
            if token == tokenizer.eos_token_id:
                break
        else:
            items.append(forced('"'))
        yield items


def completion(values):
    items = []
    for name, tokens in values.items():
        items += [forced(("," if items else "{") + f' "{name}": "'), *tokens]
    items.append(forced("}"))
    message = {"role": "assistant", "content": "".join(item["token"] for item in items)}
    choice = {"index": 0, "message": message, "logprobs": {"content": items}, "finish_reason": "stop"}
    return {"object": "chat.completion", "model": MODEL, "choices": [choice]}


def write(data, output):
    lines = (data / "receipts" / "sroie.jsonl").read_text(encoding="utf-8").splitlines()
    receipts = sorted(map(json.loads, lines), key=lambda receipt: len(receipt["text"]))
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = T5ForConditionalGeneration.from_pretrained(MODEL, dtype=torch.bfloat16).eval()
    with output.open("w", encoding="utf-8") as out:
        for start in range(0, len(receipts), BATCH):
            batch = receipts[start : start + BATCH]
            texts = [receipt["text"] for receipt in batch]
            read = {name: list(answers(model, tokenizer, texts, *asked)) for name, asked in QUESTIONS.items()}
            for place, receipt in enumerate(batch):
                response = completion({name: tokens[place] for name, tokens in read.items()})
                row = {
                    "id": receipt["id"],
                    "text": receipt["text"],
                    "response": response,
                    "label": receipt["fields"],
                }
                print(json.dumps(row, ensure_ascii=False), file=out, flush=True)
