"""One-logit rerankers: the option is the query, and the text is the passage that may answer it."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from razbor.scoring.cross_encoder import CrossEncoder, Form, bare_question
from razbor.scoring.network import Network, open_network, window
from razbor.scoring.scorer import Ask, Precision, Scorer
from razbor.scoring.tokens import Tokens, Vocabulary


def _queries(ask: Ask) -> Sequence[str | None]:
    # "Yes" and "no" are no queries. The logit is already the log-odds that the text bears on the question.
    if question := bare_question(ask):
        return question, None
    return [f"{ask.question} {option}" if ask.question else option for option in ask.options]


FORM = Form(partners=_queries, text_first=False)


def _read(network: Network, pairs: Sequence[Tokens]) -> Tensor:
    return network.logits(pairs)[:, 0]


def load(folder: Path, precision: Precision) -> Scorer:
    vocabulary = Vocabulary(folder)
    network = open_network(folder, vocabulary, precision, _read, classifier=True)
    return CrossEncoder(vocabulary, FORM, window(network.config), lambda pairs: _read(network, pairs))
