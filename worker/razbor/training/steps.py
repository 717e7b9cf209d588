"""One optimiser step: cross-entropy over each row's options, on the very pairs that scoring would read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from razbor.deciding.inputs import Floats
from razbor.scoring.runtime.tokens import Tokens
from razbor.training.student import Student

WEIGHT_DECAY = 0.01
WARM_UP = 0.06
LARGEST_GRADIENT = 1.0
# A token's embedding is touched by few steps, so each must move it further.
EMBEDDING_PACE = 10.0
# The guides start from nothing, and are of use only once they are right.
GUIDE_PACE = 20.0
GUIDE_SMOOTHING = 0.1
# Tokens in one backward pass. It bounds memory, however long the texts are.
PASS_TOKENS = 3_072


@dataclass(frozen=True)
class Contest:
    """A row in one step. The lists are for the right option and then its rivals."""

    pairs: list[list[Tokens]]  # one for each window of the text
    option_tokens: list[int]
    offsets: Floats  # added to the scores
    task: int | None  # None if the task's rows bring their own options, so that it can have no guide
    answer: int


def new_optimiser(student: Student) -> torch.optim.AdamW:
    paces = dict.fromkeys(student.parameters(), 1.0) | dict.fromkeys(student.guides.parameters(), GUIDE_PACE)
    paces[student.encoder.get_input_embeddings().weight] = EMBEDDING_PACE
    groups = [
        {"params": [parameter for parameter, own in paces.items() if own == pace], "pace": pace}
        for pace in dict.fromkeys(paces.values())
    ]
    return torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)


def schedule(step: int, steps: int) -> float:
    """The share of the full learning rate: up in a line, then down in a line."""
    return min((step + 1) / (WARM_UP * steps), (steps - step) / ((1 - WARM_UP) * steps), 1.0)


def take_step(
    student: Student, optimiser: torch.optim.AdamW, contests: Sequence[Contest], learning_rate: float
) -> tuple[float, list[Floats]]:
    """Returns the summed loss and each contest's scores, from before the step."""
    rows = [[_best_window(student, windows) for windows in contest.pairs] for contest in contests]
    scores: dict[int, Floats] = {}
    total = 0.0
    student.train()
    for part in _passes(rows):
        pairs = [pair for row in part for pair in rows[row]]
        tails = [tokens + 1 for row in part for tokens in contests[row].option_tokens]
        outputs = student(pairs, [len(pair.ids) - tail for pair, tail in zip(pairs, tails, strict=True)])
        sizes = [len(rows[row]) for row in part]
        losses = []
        for row, own, texts in zip(part, *(output.split(sizes) for output in outputs), strict=True):
            loss = -(own + own.new_tensor(contests[row].offsets)).log_softmax(0)[0]
            losses.append(loss + _guidance(student, contests[row], texts))
            total += loss.item()
            scores[row] = own.numpy(force=True)
        (torch.stack(losses).sum() / len(contests)).backward()
    torch.nn.utils.clip_grad_norm_(student.parameters(), LARGEST_GRADIENT)
    for group in optimiser.param_groups:
        group["lr"] = learning_rate * group["pace"]
    optimiser.step()
    optimiser.zero_grad()
    return total, [scores[row] for row in range(len(rows))]


def _guidance(student: Student, contest: Contest, texts: Tensor) -> Tensor | float:
    if contest.task is None:
        return 0.0
    logits: Tensor = student.guides[contest.task](texts)
    answers = torch.full((len(logits),), contest.answer, device=logits.device)
    return torch.nn.functional.cross_entropy(logits, answers, label_smoothing=GUIDE_SMOOTHING)


def _best_window(student: Student, windows: list[Tokens]) -> Tokens:
    """A long text scores as its best window, so no other window has a gradient."""
    return windows[int(student.read(windows).argmax())] if len(windows) > 1 else windows[0]


def _passes(rows: list[list[Tokens]]) -> Iterator[list[int]]:
    """Rows of like length together, for the encoders that need padding."""
    part: list[int] = []
    tokens = 0
    for row in sorted(range(len(rows)), key=lambda row: len(rows[row][0].ids)):
        size = sum(len(pair.ids) for pair in rows[row])
        if part and tokens + size > PASS_TOKENS:
            yield part
            part, tokens = [], 0
        part.append(row)
        tokens += size
    yield part
