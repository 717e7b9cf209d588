import csv
import json
from pathlib import Path

import pytest
import torch
import transformers
from typer.testing import CliRunner

import checkpoints
from razbor.cli.main import app
from razbor.scoring import models
from samples import CUES, OPTIONS


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    """A fresh encoder, which learns within seconds: every cue and option is a token of its own."""
    folder = tmp_path_factory.mktemp("base")
    words = [word for cues in CUES.values() for word in cues] + " ".join(OPTIONS.values()).split()
    sizes = checkpoints.SIZES | {"num_hidden_layers": 2, "vocab_size": len(checkpoints.PIECES) + len(words)}
    torch.manual_seed(0)
    tokenizer = checkpoints.save(
        folder, transformers.BertModel(transformers.BertConfig(**sizes, initializer_range=0.1))
    )
    tokenizer.add_tokens(words)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs a command in this process, which has its libraries loaded already. Errors are raised."""
    monkeypatch.chdir(tmp_path)
    for name, value in {"HOME": tmp_path / "home", "THREADS": 1, "PRECISION": "fp32"}.items():
        monkeypatch.setenv(f"RAZBOR_{name}", str(value))
    monkeypatch.setattr("razbor.logs.configure", lambda **_: None)

    def run(*arguments, code=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    yield run
    models.configure(threads=1, precision="auto", keep=3)


@pytest.fixture
def write(tmp_path):
    """Writes rows to a .csv, a task to a .json, and wordings to a .yaml. A task's name seeds its split."""

    def to(name, content) -> Path:
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            if name.endswith(".csv"):
                writer = csv.DictWriter(file, content[0])
                writer.writeheader()
                writer.writerows(content)
            else:
                named = {"name": Path(name).stem} if name.endswith(".json") else {}
                json.dump(named | content, file)
        return tmp_path / name

    return to
