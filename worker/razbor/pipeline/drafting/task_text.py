"""A draft as a task file, with the comments that a newcomer needs to edit it."""

import re
import textwrap
from collections.abc import Iterator, Mapping

import yaml

from razbor.pipeline.drafting.draft import Draft, DraftQuestion
from razbor.pipeline.drafting.evidence import Evidence
from razbor.pipeline.drafting.findings import counted

_WIDTH = 110
_PLAIN = re.compile(r"\w[\w ()./«»№%+-]*(?<! )")
# Other programs read these as numbers, dates, booleans or nothing.
_RESOLVER = yaml.resolver.Resolver()
_TEXT_TAG = "tag:yaml.org,2002:str"
# YAML takes a longer key only after a question mark.
_LONGEST_KEY = 1_000


def task_text(draft: Draft, source: str, tables: Mapping[str, str]) -> str:
    """`tables` names the file of each question whose options stand beside the task."""
    task = draft.task
    lines = [
        *_comment(
            f"Drafted by `razbor init` from {source} ({counted(draft.rows, 'row')}). It works as it is."
        ),
        *(line for found in draft.findings for line in _comment(found, bullet="- ")),
        "",
        "# Labels belong to the name, so keep it when you edit the task.",
        f"name: {_scalar(task.name)}",
        "",
        "# Under `none` the labels decide. A cross-encoder, such as besktech/ru-jev, helps while they are few.",
        f"model: {_scalar(task.model or '')}",
    ]
    for setting in ("embedder", "text_column"):
        if (own := getattr(task, setting)) is not None:
            lines.append(f"{setting}: {_scalar(own)}")
    lines += [
        *_reads(draft.evidence),
        "",
        "review:",
        f"  # The share of wrong answers allowed among accepted ones{', for each question' * task.is_form}.",
        f"  max_error: {task.review.max_error}",
    ]
    if not task.is_form:
        (sole,) = draft.questions
        lines += [*_indented(_depth(sole, "depth: 1")), "", _column(sole), *_answers(sole, tables)]
        return "\n".join([*lines, ""])
    lines += ["", "questions:"]
    for own in draft.questions:
        settings = [_column(own), *_depth(own, "review: {depth: 1}"), *_answers(own, tables)]
        lines += [*_indented([f"{_scalar(own.name)}:", *_indented(settings)]), ""]
    return "\n".join(lines)


def _reads(evidence: list[Evidence]) -> Iterator[str]:
    if not evidence:
        return
    yield ""
    yield from _comment(
        "Other columns can count as evidence. Name one only if it is known when a request arrives: a column that "
        "operators fill in afterwards flatters the threshold."
    )
    for own in evidence:
        yield from _comment(str(own), bullet="- ")
    suggested = [own for own in evidence if not own.suspect] or evidence
    yield f"# reads: [{', '.join(_scalar(own.column.strip()) for own in suggested)}]"


def _depth(question: DraftQuestion, setting: str) -> list[str]:
    if len(question.columns) == 1:
        return []
    return [*_comment(f"If an answer as deep as {question.columns[0]!r} is enough, add:"), f"# {setting}"]


def _column(question: DraftQuestion) -> str:
    columns = [_scalar(column.strip()) for column in question.columns]
    if len(columns) == 1:
        return f"column: {columns[0]}  # in labelled files"
    return f"column: [{', '.join(columns)}]  # in labelled files, from the top level down"


def _answers(question: DraftQuestion, tables: Mapping[str, str]) -> Iterator[str]:
    if question.yes_no:
        yield "type: boolean"
        yield f"question: {_scalar(question.settings['question'])}  # reviewers read it"
    elif question.name in tables:
        yield f"options: {_scalar(tables[question.name])}  # a table beside this file"
    else:
        yield "options:  # each with its rows in the history; to reword one, keep its key and give it `words`"
        yield from _indented(list(_options(question)))


def _options(question: DraftQuestion) -> Iterator[str]:
    nested, first = bool(question.tree.inner), True
    for (key, node), rows in zip(question.options.items(), question.tree.rows.values(), strict=True):
        if nested and "parent" not in node and not first:
            yield ""
        first = False
        settings = ", ".join(f"{name}: {_scalar(value)}" for name, value in node.items())
        rest = f":{f' {{{settings}}}' if settings else ''}  # {rows:,}"
        written = _scalar(key)
        yield from [written + rest] if len(written) < _LONGEST_KEY else [f"? {written}", rest]


def _scalar(text: str) -> str:
    if _PLAIN.fullmatch(text) and _RESOLVER.resolve(yaml.ScalarNode, text, (True, False)) == _TEXT_TAG:
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=2**20).strip()


def _comment(text: str, bullet: str = "") -> list[str]:
    printable = "".join(mark if mark.isprintable() else " " for mark in text)
    return textwrap.wrap(
        printable, _WIDTH, initial_indent=f"# {bullet}", subsequent_indent=f"# {' ' * len(bullet)}"
    )


def _indented(lines: list[str]) -> list[str]:
    return [line and f"  {line}" for line in lines]
