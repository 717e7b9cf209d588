import os
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import checkpoints
import other_checkpoints
from razbor.contracts.errors import ConflictError, ModelError
from razbor.scoring.checkpoints import locate
from razbor.scoring.checkpoints.pull import pull
from razbor.scoring.scorer import Ask

ASKS = [Ask(checkpoints.TEXTS[0], tuple(checkpoints.OPTIONS))]


def pickle_in_place(path, *names):
    """Turns a safetensors file into as many pickles as there are names."""
    tensors = list(load_file(path).items())
    for at, name in enumerate(names):
        torch.save(dict(tensors[at :: len(names)]), path.with_name(name))
    path.unlink()


def test_fred_t5_in_pytorchs_format_is_refused_until_it_is_pulled(load, tmp_path):
    pickled = other_checkpoints.fred_t5(tmp_path / "pickled", pickled=True)
    with pytest.raises(ModelError, match="razbor pull"):
        load(pickled)
    pull(str(pickled), tmp_path / "pulled")
    assert not list((tmp_path / "pulled").glob("*.bin"))
    expected = load(other_checkpoints.fred_t5(tmp_path / "plain")).score(ASKS)[0].values
    np.testing.assert_allclose(load(tmp_path / "pulled").score(ASKS)[0].values, expected, atol=1e-4)


def test_pickled_shards_and_a_pickled_head_are_converted(load, ru_jev, tmp_path):
    old = shutil.copytree(ru_jev, tmp_path / "old")
    pickle_in_place(old / "model.safetensors", *(f"pytorch_model-0000{at}-of-00002.bin" for at in (1, 2)))
    pickle_in_place(old / "head.safetensors", "head.pt")
    pull(str(old), tmp_path / "pulled")
    np.testing.assert_allclose(
        *(load(folder).score(ASKS)[0].values for folder in (tmp_path / "pulled", ru_jev))
    )


def test_a_bert_with_only_a_word_list_gets_a_tokenizer(tmp_path):
    old = checkpoints.embedder(tmp_path / "old")
    for path in old.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(ModelError, match="no tokenizer"):
        pull(str(old), tmp_path / "nothing")
    (old / "vocab.txt").write_text("\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "яма"]))
    pull(str(old), tmp_path / "pulled")
    assert locate.resolve_base(str(tmp_path / "pulled"))
    assert "яма" in (tmp_path / "pulled" / "tokenizer.json").read_text()


def test_a_pickle_that_would_run_code_is_refused_and_leaves_no_model(ru_jev, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    old = shutil.copytree(ru_jev, tmp_path / "old")
    (old / "model.safetensors").unlink()
    torch.save({"weight": MakesAFolder()}, old / "pytorch_model.bin")
    with pytest.raises(ModelError, match="holds code"):
        pull(str(old), tmp_path / "pulled")
    assert not (tmp_path / "ran").exists()
    assert not (tmp_path / "pulled" / "config.json").exists()


def test_a_pull_keeps_the_revision_and_finishes_when_run_again(tmp_path):
    source, target = other_checkpoints.laya(tmp_path / "laya"), tmp_path / "pulled"
    pull(str(source), target)
    (target / "rl_agent_config.json").unlink()
    (target / "model.safetensors").write_bytes(b"cut short")
    pull(str(source), target)
    assert locate.resolve(str(target)).revision == locate.resolve(str(source)).revision


def test_another_models_folder_is_left_alone(ru_jev, tmp_path):
    pull(str(ru_jev), tmp_path / "pulled")
    with pytest.raises(ConflictError, match="Name a new folder"):
        pull(str(checkpoints.reranker(tmp_path / "other")), tmp_path / "pulled")
