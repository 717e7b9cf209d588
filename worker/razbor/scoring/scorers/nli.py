"""NLI classifiers: the text is the premise, and the option is made into a hypothesis."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from razbor.scoring.checkpoints.families import Listing
from razbor.scoring.runtime.network import Network, open_network, window
from razbor.scoring.runtime.tokens import Tokens, Vocabulary
from razbor.scoring.scorer import Ask, Precision, Scorer
from razbor.scoring.scorers.cross_encoder import CrossEncoder, Form
from razbor.scoring.scorers.questions import is_bare, is_russian


def _hypothesis(question: str | None, option: str) -> str:
    if question:
        return f"{question} {option}"
    template = "Тема этого текста: {}." if is_russian(option) else "This text is about {}."
    return template.format(option.rstrip("."))


def _hypotheses(ask: Ask) -> Sequence[str | None]:
    # A statement is a hypothesis as it stands. A question is none until an answer follows it.
    is_statement = ask.question and "?" not in ask.question
    if is_statement and is_bare(ask):
        return ask.question, None
    return [_hypothesis(ask.question, option) for option in ask.options]


FORM = Form(partners=_hypotheses, text_first=True)


def load(folder: Path, precision: Precision) -> Scorer:
    listing = Listing.of(folder)
    others = [index for index in listing.labels if index != listing.entailment]
    entailment = listing.entailment

    def read(network: Network, pairs: Sequence[Tokens]) -> Tensor:
        logits = network.logits(pairs)
        return logits[:, entailment] - logits[:, others].logsumexp(dim=1)

    vocabulary = Vocabulary(folder)
    network = open_network(folder, vocabulary, precision, read, classifier=True)
    return CrossEncoder(vocabulary, FORM, window(network.config), lambda pairs: read(network, pairs))
