"""One-logit rerankers: the option is the query, and the text is the passage that may answer it."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from razbor.scoring.runtime.network import Network, open_network, window
from razbor.scoring.runtime.tokens import Tokens, Vocabulary
from razbor.scoring.scorer import Ask, Precision, Scorer
from razbor.scoring.scorers.cross_encoder import CrossEncoder, Form


def _queries(ask: Ask) -> list[str]:
    return [f"{ask.question} {option}" if ask.question else option for option in ask.options]


FORM = Form(partners=_queries, text_first=False)


def _read(network: Network, pairs: Sequence[Tokens]) -> Tensor:
    return network.logits(pairs)[:, 0]


def load(folder: Path, precision: Precision) -> Scorer:
    vocabulary = Vocabulary(folder)
    network = open_network(folder, vocabulary, precision, _read, classifier=True)
    return CrossEncoder(vocabulary, FORM, window(network.config), lambda pairs: _read(network, pairs))
