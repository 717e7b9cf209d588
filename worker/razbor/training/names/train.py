"""From pairs of spellings to a name encoder's checkpoint: a tuned copy of another, or a new one."""

import hashlib
import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from uuid import UUID

import torch
from safetensors.torch import save

from razbor.contracts.errors import InputError
from razbor.contracts.settings import Settings
from razbor.contracts.training import Recipe, Trained
from razbor.scoring.checkpoints import locate
from razbor.scoring.checkpoints.families import CONFIG, NAMES_TYPE, SEEN, WEIGHTS
from razbor.scoring.checkpoints.seen import Seen, seen_by
from razbor.scoring.names.encoder import NameEncoder, load
from razbor.scoring.names.index import NameIndex
from razbor.scoring.names.words import words_of
from razbor.scoring.runtime.cpu import prepare_process
from razbor.training.names.contrast import Pair
from razbor.training.names.epochs import Course, run_epochs
from razbor.training.names.ranker import fit_ranker
from razbor.training.names.spellings import Spellings
from razbor.training.watcher import Watcher
from razbor.training.workspace import settle, workspace, write_whole

NEW = "new"
"""As a base: start from nothing."""
_NEW_RATE, _TUNING_RATE = 0.012, 0.006
# A user's pairs are few, and in large batches would make too few steps.
_NEW_BATCH_WORDS, _TUNING_BATCH_WORDS = 2_048, 256
_NEW_EPOCHS = 8
# Into so many lots, and which of them is judged by. A user's is kept back whole, for the threshold.
_NEW_SPLIT, _TUNING_SPLIT = (25, 0), (5, 1)
_LEAST_PAIRS, _LEAST_FOR_NEW = 50, 10_000
_JUDGED, _RIVALS = 2_000, 10_000


def train_names(
    given: Sequence[Spellings], base: str, output: Path, recipe: Recipe, settings: Settings, watcher: Watcher
) -> Trained:
    """If training does no better than the base on the names kept back, the base's weights are saved."""
    new = base == NEW
    if len(given) < (least := _LEAST_FOR_NEW if new else _LEAST_PAIRS):
        raise InputError(f"There are {len(given):,} pairs of spellings, and this takes at least {least:,}.")
    prepare_process(settings.threads)
    torch.manual_seed(recipe.seed)
    encoder, inherited = NameEncoder(settings.precision), Seen()
    if not new:
        source = locate.fetch(locate.resolve_names(base))
        with locate.explained(base, locate.KNOWN_NAME_ENCODERS):
            encoder, inherited = load(source, settings.precision), seen_by(source) or inherited
    training, ranking, kept, digests = _split(given, *(_NEW_SPLIT if new else _TUNING_SPLIT))
    watcher.say(f"{len(training):,} pairs train the encoder, and {len(ranking):,} the ranker.")
    epochs = _NEW_EPOCHS if new and "epochs" not in recipe.model_fields_set else recipe.epochs
    rate = recipe.learning_rate or (_NEW_RATE if new else _TUNING_RATE)
    course = Course(
        training, epochs, rate, _NEW_BATCH_WORDS if new else _TUNING_BATCH_WORDS, recipe.seed, encoder.dtype
    )
    with workspace(output) as folder:
        terms = {"base": base, "set of pairs": hashlib.sha256(ascii(training).encode()).hexdigest()}
        settle(folder, terms | {"recipe": f"{epochs} {rate} {recipe.seed}"}, dict)
        before, weights = _reciprocal_rank(encoder, kept, training), _weights(encoder)
        run_epochs(
            encoder.network.to("cuda" if torch.cuda.is_available() else "cpu"), course, folder, watcher
        )
        fit_ranker(encoder.cpu(), training, ranking, recipe.seed, watcher)
        after = _reciprocal_rank(encoder, kept, training)
        watcher.say(f"MRR@10 on names that the encoder has not seen: {before:.3f} before, {after:.3f} after.")
        better = new or after > before
        seen = Seen(rows=inherited.rows | digests) if better else inherited
        write_whole(output / WEIGHTS[0], _weights(encoder) if better else weights)
        write_whole(output / SEEN, seen.model_dump_json().encode())
        # Last, because a folder with a config passes for a model.
        write_whole(output / CONFIG, json.dumps({"model_type": NAMES_TYPE}).encode() + b"\n")
    return Trained(epoch=epochs if better else 0, quality=max(before, after))


def _split(
    given: Sequence[Spellings], lots: int, kept_lot: int
) -> tuple[list[Pair], list[Pair], list[Pair], set[UUID]]:
    """Pairs for the encoder, for the ranker and to judge by, and the digests of those that are trained on.

    A stored name falls in one lot. The ranker has lot 0: it must learn how the encoder does on unseen names.
    """
    by_lot: list[tuple[int, Pair]] = []
    digests = set()
    for own in given:
        pair = words_of(own.asked), words_of(own.stored)
        by_lot.append((lot := zlib.crc32(" ".join(pair[1]).encode()) % lots, pair))
        if lot != kept_lot or not lot:
            digests.add(own.digest)
    training = [pair for lot, pair in by_lot if lot not in (0, kept_lot)]
    ranking, kept = ([pair for lot, pair in by_lot if lot == wanted] for wanted in (0, kept_lot))
    if not training or not kept:
        raise InputError("The pairs are of too few different names. Give more.")
    return training, ranking, kept, digests


def _weights(encoder: NameEncoder) -> bytes:
    return save({name: tensor.half() for name, tensor in encoder.state_dict().items()})


def _reciprocal_rank(encoder: NameEncoder, kept: Sequence[Pair], training: Sequence[Pair]) -> float:
    judged, rivals = kept[:: -(-len(kept) // _JUDGED)], training[:: -(-len(training) // _RIVALS)]
    index, stored = NameIndex(encoder), list(dict.fromkeys(" ".join(pair[1]) for pair in [*judged, *rivals]))
    index.add(stored, stored)
    found = zip(index.find([" ".join(pair[0]) for pair in judged]).keys, judged, strict=True)
    return sum(
        1 / rank for keys, pair in found for rank, key in enumerate(keys, 1) if key == " ".join(pair[1])
    ) / len(judged)
