"""SetFit on razbor's embedding model. Needs `pip install setfit`."""

import tempfile
import time

import numpy as np
from benchmarks.learning.data import Corpus
from benchmarks.learning.judging import Verdict, judge, threshold

from razbor.contracts.model import DEFAULT_EMBEDDER
from razbor.deciding.inputs import Floats, Ints
from razbor.deciding.options.temperature import fit_temperature

# What one core trains in a little under ten minutes.
STEPS = {"massive_ru": 1_450, "spb_requests": 300}


def run(corpus: Corpus, labels: int, max_error: float) -> tuple[Verdict, str]:
    """Folds would cost five more trainings, so its threshold is tested on as many labels again."""
    rows = corpus.draw(2 * labels, 0)
    train, extra = rows[:labels], rows[labels:]
    steps = STEPS[corpus.name]
    model, took = _train(corpus, train, steps)

    def logits(rows: Ints) -> Floats:
        result = np.full((len(rows), len(corpus.words)), -30.0)
        probabilities = model.predict_proba([corpus.texts[row] for row in rows], as_numpy=True)
        result[:, model.model_head.classes_] = np.log(probabilities + 1e-13)
        return result

    held_out = logits(extra)
    temperature = fit_temperature(held_out, corpus.answers[extra], biases=False)
    cut = threshold(temperature.probabilities(held_out), corpus.answers[extra], max_error)
    verdict = judge(
        temperature.probabilities(logits(corpus.test)), corpus.answers[corpus.test], cut, max_error
    )
    return verdict, f"one draw; {steps} steps of 16 pairs in {took:.0f} s"


def _train(corpus: Corpus, rows: Ints, steps: int) -> tuple[object, float]:
    import torch
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(DEFAULT_EMBEDDER)
    # Frozen word embeddings and bf16 give it several times the steps on a CPU.
    model.model_body[0].auto_model.get_input_embeddings().requires_grad_(False)
    texts, answers = [corpus.texts[row] for row in rows], corpus.answers[rows].tolist()
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            output_dir=folder, max_steps=steps, num_iterations=20, save_strategy="no", report_to="none"
        )
        trainer = Trainer(model=model, args=arguments)
        started = time.process_time()
        with torch.autocast("cpu", torch.bfloat16, cache_enabled=False):
            trainer.train_embeddings(texts, answers, args=arguments)
        took = time.process_time() - started
        trainer.train_classifier(texts, answers, args=arguments)
    return model, took
