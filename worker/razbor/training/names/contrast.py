"""The contrastive loss of one batch of spellings."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from razbor.scoring.names.network import NameNetwork

Words = Sequence[str]
Pair = tuple[Words, Words]

TEMPERATURE = 0.07
TYPO_SHARE = 0.1
# Every given name meets every surname, so that each word of a full name has to count.
_GIVEN_NAMES, _SURNAMES = 24, 16
_COMPOSED_WEIGHT = 0.25


def mistyped(words: Words, draw: random.Random) -> Words:
    """A letter left out, put in, replaced, or swapped with the next."""
    which = draw.randrange(len(words))
    word = words[which]
    if len(word) < 4:
        return words
    at, stray = draw.randrange(len(word) - 1), draw.choice(word)
    head, letter, following, tail = word[:at], word[at], word[at + 1], word[at + 2 :]
    middle = draw.choice([following, letter + stray + following, stray + following, following + letter])
    return [*words[:which], head + middle + tail, *words[which + 1 :]]


def _contrast(left: Tensor, right: Tensor, dtype: torch.dtype) -> Tensor:
    left, right = functional.normalize(left), functional.normalize(right)
    scores = (left.to(dtype) @ right.to(dtype).T).float() / TEMPERATURE
    return -(scores.log_softmax(1).diagonal() + scores.log_softmax(0).diagonal()).mean() / 2


def batch_loss(
    network: NameNetwork, pairs: Sequence[Pair], draw: random.Random, dtype: torch.dtype
) -> tuple[Tensor, Tensor]:
    """Also returns each pair's vector, by which the next epoch finds it hard company."""
    names = [mistyped(name, draw) if draw.random() < TYPO_SHARE else name for pair in pairs for name in pair]
    single = [place for place, (left, right) in enumerate(pairs) if len(left) == len(right) == 1]
    composing = len(single) >= _GIVEN_NAMES + _SURNAMES
    drawn = draw.sample(single, _GIVEN_NAMES + _SURNAMES) if composing else []
    given, surnames = drawn[:_GIVEN_NAMES], drawn[_GIVEN_NAMES:]
    side = draw.randrange(2)
    initials = [[pairs[place][side][0][0]] for place in given[: _GIVEN_NAMES // 3]]
    words = network([word for name in names + initials for word in name], dtype)
    owners = torch.tensor([place for place, name in enumerate(names + initials) for _ in name])
    sums = words.new_zeros(len(names) + len(initials), words.shape[1]).index_add(
        0, owners.to(words.device), words
    )
    own, other = sums[side : len(names) : 2], sums[1 - side : len(names) : 2]
    loss = _contrast(own, other, dtype)
    if composing:
        shortened = torch.cat([sums[len(names) :], own[given[len(initials) :]]])
        left = (shortened[:, None] + own[surnames]).flatten(0, 1)
        right = (other[given][:, None] + other[surnames]).flatten(0, 1)
        loss = loss + _COMPOSED_WEIGHT * _contrast(left, right, dtype)
    return loss, functional.normalize(own + other).detach().cpu()
