import json
import signal
import subprocess

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file

import checkpoints
import other_checkpoints
from processes import eventually, start
from razbor.contracts.errors import ConflictError, InputError, ModelError
from razbor.scoring import models
from razbor.scoring.checkpoints import locate
from razbor.scoring.checkpoints.seen import seen_by
from razbor.scoring.scorer import Ask
from razbor.training import epochs
from samples import OPTIONS, requests

WORDS = tuple(OPTIONS.values())


@pytest.fixture
def train(command, write, base, tmp_path):
    write("rows.csv", requests(60))
    write("task.json", {"options": OPTIONS})

    def run(*more, base=base, output="out", epochs=1):
        return command(
            "train", "rows.csv", "-t", "task.json", "--base", base, "-o", output, "--epochs", epochs, *more
        )

    return run


def scores_of(folder, texts, options=WORDS):
    models.configure(threads=1, precision="fp32", keep=3)
    scorer = models.load_scorer(locate.resolve(str(folder)))
    return np.array([scores.values for scores in scorer.score([Ask(text, options) for text in texts])])


def by_published_recipe(folder, text, loader):
    encoder, tokenizer = loader.from_pretrained(folder), transformers.AutoTokenizer.from_pretrained(folder)
    head = torch.nn.Linear(encoder.config.hidden_size, 1)
    head.load_state_dict(load_file(folder / "head.safetensors"))
    max_len = json.loads((folder / "calibration.json").read_text())["max_len"]
    pairs = tokenizer(
        [text] * len(WORDS),
        list(WORDS),
        padding=True,
        truncation=True,
        max_length=max_len,
        return_tensors="pt",
    )
    return head(encoder(**pairs).last_hidden_state[:, 0])[:, 0].detach().numpy()


def test_training_learns_the_task_with_no_database_and_keeps_its_best_epoch(train, write, tmp_path):
    write("rows.csv", requests(500))
    said = train("--learning-rate", 0.001, epochs=6).stderr
    unseen = requests(100, seed=1)
    choices = scores_of(tmp_path / "out", [row["text"] for row in unseen]).argmax(axis=1)
    assert np.mean(choices == [list(OPTIONS).index(row["label"]) for row in unseen]) > 0.9
    assert "350 rows train, 50 choose the epoch, 100 are kept back" in said
    losses = [float(line.split()[-1].rstrip(".")) for line in said.splitlines() if line.startswith("Epoch")]
    assert losses[json.loads((tmp_path / "out" / "calibration.json").read_text())["epoch"] - 1] == min(losses)
    assert not (tmp_path / "home").exists()
    assert not (tmp_path / "out" / "unfinished").exists()


@pytest.mark.parametrize(
    ("make", "loader"),
    [
        (checkpoints.embedder, transformers.AutoModel),
        (checkpoints.ru_jev, transformers.AutoModel),
        (checkpoints.reranker, transformers.AutoModel),
        (other_checkpoints.fred_t5, transformers.T5EncoderModel),
        (other_checkpoints.stock_t5, transformers.T5EncoderModel),
    ],
)
def test_every_kind_of_base_gives_a_checkpoint_that_the_published_recipe_reads_alike(
    train, tmp_path, make, loader
):
    train(base=make(tmp_path / "base"))
    text = requests(1)[0]["text"]
    expected = by_published_recipe(tmp_path / "out", text, loader)
    np.testing.assert_allclose(scores_of(tmp_path / "out", [text])[0], expected, atol=1e-3)
    assert len({path.stat().st_mode for path in (tmp_path / "out").iterdir()}) == 1


def test_a_ru_jev_base_goes_on_from_its_head_and_hands_down_what_it_has_seen(train, write, tmp_path):
    train(output="first")
    write("rows.csv", requests(60, seed=1))
    write("task.json", {"options": {key: key for key in OPTIONS}})
    train("--learning-rate", 1e-9, base="first")
    first, second = (tmp_path / name for name in ("first", "out"))
    np.testing.assert_allclose(scores_of(second, ["яма"]), scores_of(first, ["яма"]), atol=1e-3)
    assert seen_by(first).rows < seen_by(second).rows
    assert seen_by(second).wordings == {*OPTIONS, *WORDS}
    assert requests(1)[0]["text"] not in (first / "seen.json").read_text()


def test_a_mixture_of_all_three_types_trains_one_checkpoint(command, write, base, tmp_path):
    rows = requests(120)
    own = [row | {"options": f"{row['label']}|другое"} for row in rows[90:]]
    tasks = {
        "topic": ({"options": OPTIONS}, [*rows[:30], {"id": "", "text": "гол", "label": "none"}]),
        "urgent": (
            {"type": "boolean", "question": "Срочно?"},
            [row | {"label": "да"} for row in rows[30:60]],
        ),
        "mood": (
            {"type": "scale", "options": ["плохо", "хорошо"]},
            [row | {"label": "плохо"} for row in rows[60:90]],
        ),
        "own": ({}, own),
    }
    arguments = []
    for name, (task, labelled) in tasks.items():
        arguments += [write(f"{name}.csv", labelled), "--task", write(f"{name}.json", task)]
    said = command("train", *arguments, "--base", base, "-o", "out", "--epochs", 1).stderr
    assert said.count("21 rows train, 3 choose the epoch, 6 are kept back") == 4
    assert "topic: 1 rows are left out" in said
    assert seen_by(tmp_path / "out").wordings >= {"да", "плохо", "отопление", "другое"}


def test_a_text_that_one_task_keeps_back_is_trained_on_by_no_other(train, write, tmp_path):
    train("rows.csv", "-t", write("other.json", {"options": OPTIONS, "question": "Куда?"}))
    assert len(seen_by(tmp_path / "out").rows) <= 60 - 12


def test_each_example_draws_one_wording_for_all_its_options(train, write, monkeypatch):
    english = {"roads": "potholes", "heating": "radiators", "waste": "bins"}
    write("task.json", {"options": OPTIONS, "wordings": {"english": english, "unused": {"waste": "свалка"}}})
    drawn, plans = set(), epochs.CrossEncoder.plans

    def noting(scorer, asks):
        drawn.update(frozenset(ask.options) for ask in asks)
        return plans(scorer, asks)

    monkeypatch.setattr(epochs.CrossEncoder, "plans", noting)
    train("--wording", "english", "--wording", "clipped")
    assert drawn == {frozenset(words) for words in (WORDS, english.values(), ("роуд", "хити", "васт"))}


def interrupted(monkeypatch, run, step):
    """Saves after every step, and stops before the given one."""
    steps, take_step = iter(range(step)), epochs.take_step

    def failing(*arguments):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        return take_step(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(epochs, "SAVE_EVERY_SECONDS", 0)
        patch.setattr(epochs, "SAVING_SHARE", np.inf)
        patch.setattr(epochs, "take_step", failing)
        with pytest.raises(AssertionError):
            run()


def test_a_resumed_run_ends_in_the_same_weights_even_if_rows_were_added(train, write, monkeypatch, tmp_path):
    train("--rivals", 1, output="unbroken", epochs=3)
    interrupted(monkeypatch, lambda: train("--rivals", 1, epochs=3), step=5)
    with pytest.raises(ModelError):
        locate.resolve(str(tmp_path / "out"))
    write("rows.csv", requests(80))
    assert "Resuming after step 5 of 9" in train("--rivals", 1, epochs=3).stderr
    assert len({locate.resolve(str(tmp_path / name)).revision for name in ("out", "unbroken")}) == 1


def test_a_run_is_not_resumed_on_other_terms_or_rows(train, write, monkeypatch):
    interrupted(monkeypatch, train, step=1)
    with pytest.raises(ConflictError, match="another --epochs"):
        train(epochs=2)
    write("rows.csv", requests(60, seed=1))
    with pytest.raises(ConflictError, match="rows of task that are not among these"):
        train()


def test_training_resumes_after_a_kill_and_never_runs_twice_at_once(train, new_settings, base, tmp_path):
    arguments = ("train", "rows.csv", "-t", "task.json", "--base", base, "-o", "out", "--epochs", 40)
    with start(new_settings(), *arguments, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        try:
            eventually((tmp_path / "out" / "unfinished" / "state.safetensors").exists)
            process.send_signal(signal.SIGSTOP)
            with pytest.raises(ConflictError, match="Another command"):
                train(epochs=40)
        finally:
            process.kill()
    assert "Resuming after step" in train(epochs=40).stderr
    assert locate.resolve(str(tmp_path / "out"))


def test_mistakes_are_explained(train, command, write, base, tmp_path):
    with pytest.raises(ConflictError, match="not empty"):
        train(output=tmp_path)
    with pytest.raises(InputError, match="no wording named 'slang'"):
        train("--wording", "slang")
    with pytest.raises(InputError, match="lower --keep-back"):
        train("--keep-back", 1_000)
    with pytest.raises(InputError, match="epochs"):
        train(epochs=0)
    with pytest.raises(ModelError, match="an encoder or a T5"):
        train(base=other_checkpoints.laya(tmp_path / "laya"))
    three = ("rows.csv", "rows.csv", "rows.csv", "-t", "task.json", "-t", "task.json")
    assert "one for each" in command("train", *three, "--base", base, "-o", "out", code=2).stderr
    write("task.json", {"options": OPTIONS, "question": "я " * 900})
    with pytest.raises(InputError, match="no room"):
        train()
