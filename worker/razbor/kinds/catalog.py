"""Which code serves which type. The pipeline never asks what type a task or a question has."""

from collections.abc import Callable
from typing import Any

from razbor.contracts.question import Question
from razbor.contracts.table import Subject
from razbor.contracts.task import Task
from razbor.kinds.answer import AnswerType
from razbor.kinds.extraction.answers import FieldValuesAnswer
from razbor.kinds.extraction.predictor import FieldPredictor
from razbor.kinds.extraction.reader import ResponseReader
from razbor.kinds.match.answers import RegistryId
from razbor.kinds.match.predictor import NamePredictor
from razbor.kinds.match.reader import NameReader
from razbor.kinds.options.answers import OPTION_ANSWERS
from razbor.kinds.options.predictor import OptionPredictor
from razbor.kinds.options.reader import TextReader
from razbor.kinds.predictor import Predictor
from razbor.kinds.reader import RowReader

_ANSWERS: dict[str, Callable[[Any], AnswerType]] = {
    **OPTION_ANSWERS,
    "extraction": FieldValuesAnswer,
    "match": lambda _: RegistryId(),
}
_OF_OPTIONS = TextReader, OptionPredictor()
_BY_SUBJECT: dict[Subject, tuple[Callable[[Task], RowReader], Predictor]] = {
    "text": _OF_OPTIONS,
    "form": _OF_OPTIONS,
    "response": (lambda _: ResponseReader(), FieldPredictor()),
    "name": (lambda _: NameReader(), NamePredictor()),
}


def answer_type(question: Question) -> AnswerType:
    return _ANSWERS[question.type](question)


def reader_of(task: Task) -> RowReader:
    return _BY_SUBJECT[task.subject][0](task)


def predictor_of(task: Task) -> Predictor:
    """A task keeps it through all of its versions, since its labels depend on it."""
    return _BY_SUBJECT[task.subject][1]
