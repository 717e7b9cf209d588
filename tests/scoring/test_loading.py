import json
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file, save_file

import checkpoints
from razbor.contracts.errors import ModelError
from razbor.scoring import models
from razbor.scoring.checkpoints import locate


@pytest.fixture
def copy(ru_jev, tmp_path):
    return shutil.copytree(ru_jev, tmp_path / "model")


def rewrite(path, change):
    weights = {name: tensor.clone() for name, tensor in load_file(path).items()}
    change(weights)
    save_file(weights, path)


def amend_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_folder_is_pinned_by_absolute_path_and_content(ru_jev, copy, monkeypatch):
    monkeypatch.chdir(copy.parent)
    ref = locate.resolve("model")
    assert ref.name == str(copy.resolve())
    assert ref.revision == locate.resolve(str(ru_jev)).revision
    assert locate.resolve(str(ref)) == ref
    assert locate.fetch(ref) == copy.resolve()


def test_retraining_one_small_tensor_of_a_large_file_changes_the_revision(tmp_path):
    path = checkpoints.reranker(tmp_path) / "model.safetensors"
    rewrite(path, lambda weights: weights.update(bulk=torch.zeros(2**21)))
    ref = locate.resolve(str(tmp_path))
    rewrite(path, lambda weights: weights["classifier.out_proj.bias"].add_(1))
    assert locate.resolve(str(tmp_path)) != ref
    with pytest.raises(ModelError, match="has changed"):
        locate.fetch(ref)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: (folder / "head.safetensors").unlink(), "no trained head"),
        (
            lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"),
            "razbor pull",
        ),
        (lambda folder: (folder / "model.safetensors").write_text("version https://git-lfs"), "cut short"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "no tokenizer.json"),
        (lambda folder: (folder / "config.json").write_text("{"), "not JSON"),
        (lambda folder: amend_config(folder, auto_map={"AutoModel": "own.Model"}), "code of its own"),
        (shutil.rmtree, "no such folder"),
    ],
)
def test_an_unusable_folder_is_refused_with_the_cause_and_models_that_work(copy, spoil, cause):
    spoil(copy)
    with pytest.raises(ModelError, match=cause) as refusal:
        locate.resolve(str(copy))
    assert locate.KNOWN_SCORERS[0] in str(refusal.value)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: rewrite(folder / "head.safetensors", lambda head: head.pop("bias")), "linear layer"),
        (
            lambda folder: rewrite(
                folder / "head.safetensors", lambda head: head.update(weight=torch.ones(1, 5))
            ),
            "another width",
        ),
        (
            lambda folder: rewrite(
                folder / "model.safetensors", lambda weights: weights.pop("final_norm.weight")
            ),
            "filled at random",
        ),
        (lambda folder: (folder / "calibration.json").write_text('{"temperature": "hot"}'), "temperature"),
        (lambda folder: (folder / "calibration.json").write_text('{"max_len": 2}'), "max_len"),
        (lambda folder: (folder / "tokenizer.json").write_text("{}"), "cannot be read"),
        (lambda folder: amend_config(folder, model_type="unheard-of"), "transformers refuses"),
        (lambda folder: amend_config(folder, hidden_size=32), "transformers refuses"),
        (lambda folder: amend_config(folder, hidden_size="wide"), "transformers refuses"),
    ],
)
def test_a_damaged_checkpoint_is_refused_at_load(load, copy, spoil, cause):
    spoil(copy)
    with pytest.raises(ModelError, match=cause):
        load(copy)


def test_a_classifier_whose_head_would_be_random_is_refused(load, tmp_path):
    checkpoints.embedder(tmp_path)
    amend_config(tmp_path, architectures=["BertForSequenceClassification"], id2label={"0": "score"})
    with pytest.raises(ModelError, match=r"filled at random: classifier\.bias"):
        load(tmp_path)


def test_a_classifier_with_fixed_classes_is_refused(tmp_path):
    amend_config(checkpoints.nli(tmp_path), id2label={"0": "bad", "1": "fair", "2": "good"})
    with pytest.raises(ModelError, match="not a one-logit reranker, an NLI"):
        locate.resolve(str(tmp_path))


def test_the_least_recently_used_model_makes_room(tmp_path):
    first, second, third = (locate.resolve(str(checkpoints.reranker(tmp_path / name))) for name in "abc")
    models.configure(threads=1, precision="auto", keep=2)
    scorer = models.load_scorer(first)
    displaced = models.load_scorer(second)
    assert models.load_scorer(first) is scorer
    models.load_scorer(third)
    assert models.load_scorer(first) is scorer
    assert models.load_scorer(second) is not displaced


def test_pinning_a_model_imports_no_model_library(ru_jev):
    script = (
        "import sys; from razbor.scoring import models; from razbor.scoring.checkpoints import locate;"
        "locate.fetch(locate.resolve(sys.argv[1])); models.configure(threads=1, precision='auto', keep=1);"
        "assert not {'torch', 'transformers', 'huggingface_hub'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, ru_jev], check=True)
