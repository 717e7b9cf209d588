"""T5 and FRED-T5: the context is encoded once, and an option's score is its log-likelihood as the output."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
import transformers

from razbor.scoring.runtime.network import LONGEST_WINDOW
from razbor.scoring.runtime.stock import load_with
from razbor.scoring.runtime.tokens import Vocabulary, windows
from razbor.scoring.scorer import Ask, Precision, Scorer, Scores
from razbor.scoring.scorers.cross_encoder import NARROWEST_WINDOW, NO_ROOM, NOT_FINITE
from razbor.scoring.scorers.likelihood import Likelihood, Query
from razbor.scoring.scorers.questions import is_bare, is_russian, question_of
from razbor.scoring.scorers.t5_tokens import END, t5_tokenizer

CONTINUE, FILL, GAP = "<LM>", "<SC1>", "<extra_id_0>"


class Prompt(NamedTuple):
    """The input is the text between `before` and `after`. There is an output for each option."""

    before: str
    after: str
    outputs: Sequence[str]


def fred_prompt(ask: Ask) -> Prompt:
    """FRED-T5 follows no instructions. It continues a text, or fills a gap in one."""
    if ask.question:
        outputs = [f" {option}{END}" for option in ask.options]
        return Prompt(f"{CONTINUE}Текст: ", f"\nВопрос: {ask.question}\nОтвет:", outputs)
    outputs = [f"{GAP} {option}{END}" for option in ask.options]
    return Prompt(f"{FILL}Текст: ", f"\n{'Оценка' if ask.ordered else 'Тема'} текста:{GAP}.", outputs)


def stock_prompt(ask: Ask) -> Prompt:
    question = question_of(ask)
    # A yes/no task's usual words are Russian, which an English T5 cannot even spell.
    options = ("yes", "no") if is_bare(ask) and not is_russian(question) else ask.options
    return Prompt("", f"\n{question}{END}", [option + END for option in options])


@dataclass(frozen=True)
class T5Scorer:
    vocabulary: Vocabulary
    prompt: Callable[[Ask], Prompt]
    likelihood: Likelihood
    temperature: float = 1.0
    biases: Mapping[str, float] = field(default_factory=dict)
    pointwise: ClassVar[bool] = True

    def score(self, asks: Sequence[Ask]) -> list[Scores]:
        plans = [self._plan(ask) for ask in asks]
        scored = self.likelihood.of([query for queries, _ in plans for query in queries])
        results = []
        for ask, (queries, truncated) in zip(asks, plans, strict=True):
            zeros = np.zeros(len(ask.options), np.float32)
            by_window = np.array([scored[query] for query in queries], np.float32)
            tokens = sum(len(query.context) + sum(map(len, query.outputs)) for query in queries)
            if not queries:
                results.append(Scores(zeros, False, 0, NO_ROOM.format(LONGEST_WINDOW)))
            elif not np.isfinite(by_window).all():
                results.append(Scores(zeros, truncated, tokens, NOT_FINITE))
            else:
                results.append(Scores(by_window.max(axis=0), truncated, tokens))
        return results

    def _plan(self, ask: Ask) -> tuple[list[Query], bool]:
        """A query for each window of the text, and whether some of the text is in none."""
        before, after, outputs = self.prompt(ask)
        passage = self.vocabulary.passage(before, ask.text, after)
        room = LONGEST_WINDOW - len(passage.before) - len(passage.after)
        if room < min(len(passage.text), NARROWEST_WINDOW):
            return [], False
        parts, truncated = windows(passage.text, room, overlap=room // 4)
        encoded = tuple(map(self.vocabulary.encode, outputs))
        return [Query(passage.before + part + passage.after, encoded) for part in parts], truncated


def load(folder: Path, precision: Precision) -> Scorer:
    tokenizer = t5_tokenizer(folder)
    vocabulary = Vocabulary(tokenizer)
    model = load_with(transformers.AutoModelForSeq2SeqLM, folder)
    vocabulary.check_fits(model.config.vocab_size)
    denoises = all(tokenizer.token_to_id(token) is not None for token in (CONTINUE, FILL, GAP))
    return T5Scorer(vocabulary, fred_prompt if denoises else stock_prompt, Likelihood(model, precision))
