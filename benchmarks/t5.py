"""The T5 scorer against transformers called once for each option, on MASSIVE's English texts.

    python benchmarks/t5.py DATA [--model MODEL] [--rows N]

The reference is transformers' own loss in fp32, times the option's tokens. It is slow, so it and the
differences are taken over the first rows only. Speeds are by CPU time, on one thread.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
import transformers
from scipy.special import softmax

from razbor.scoring import models
from razbor.scoring.checkpoints import locate
from razbor.scoring.scorer import Ask
from razbor.scoring.scorers.t5 import stock_prompt
from stand_in import massive

REFERENCE_ROWS = 10


@torch.inference_mode()
def reference(folder: Path, asks: list[Ask]) -> tuple[np.ndarray, float]:
    """The scores, and the seconds for a row."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.T5ForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)

    def score(ask: Ask) -> list[float]:
        # The tokenizer adds the closing token itself.
        given = tokenizer(ask.text + stock_prompt(ask).after.removesuffix("</s>"), return_tensors="pt")
        outputs = [tokenizer(option, return_tensors="pt").input_ids for option in ask.options]
        return [-model(**given, labels=labels).loss.item() * labels.shape[1] for labels in outputs]

    score(asks[0])
    started = time.process_time()
    scores = np.array([score(ask) for ask in asks])
    return scores, (time.process_time() - started) / len(asks)


def main(data: Path, model: str, rows: int) -> None:
    texts, labels, options = massive(data, "test")
    asks = [Ask(text, options) for text in texts[:rows]]
    answers = np.array([options.index(label) for label in labels[:rows]])
    ref = locate.resolve(model)
    torch.set_num_threads(1)
    expected, slow = reference(locate.fetch(ref), asks[:REFERENCE_ROWS])
    print(f"{model}, {len(options)} options")
    print("| Runtime | Rows a second | Speed-up | Worst Δ log-likelihood | Worst Δp | Accuracy |")
    print("| --- | --- | --- | --- | --- | --- |")
    print(f"| transformers, once for each option | {1 / slow:.2f} | 1 | | | |")
    for precision in ("fp32", "bf16"):
        models.configure(threads=1, precision=precision, keep=1)
        scorer = models.load_scorer(ref)
        scorer.score(asks[:2])
        started = time.process_time()
        first = np.array([scores.values for scores in scorer.score(asks[:REFERENCE_ROWS])])
        seconds = (time.process_time() - started) / len(first)
        scores = np.array([own.values for own in scorer.score(asks)])
        shift = abs(softmax(first, axis=1) - softmax(expected, axis=1)).max()
        print(
            f"| razbor, {precision} | {1 / seconds:.1f} | {slow / seconds:.1f} | {abs(first - expected).max():.1g} "
            f"| {shift:.1g} | {np.mean(scores.argmax(axis=1) == answers):.2f} |"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="google/flan-t5-base")
    parser.add_argument("--rows", type=int, default=100, help="for the accuracy")
    arguments = parser.parse_args()
    main(arguments.data, arguments.model, arguments.rows)
