"""Which header is the id, the text, the label, the question and the options."""

import re
from collections.abc import Iterable, Sequence

from razbor.contracts import limits
from razbor.contracts.errors import InputError, LimitError
from razbor.contracts.table import NO_COLUMN, ColumnNames, Subject, fold

# Headers of one rank are equally likely, so two of them are ambiguous. A later rank is tried only
# when the earlier one finds nothing: "Описание" beside "Текст обращения" is some other column.
_USUAL: dict[str, list[set[str]]] = {
    "text": [
        {"text", "context", "текст", "текст обращения", "текст сообщения", "текст заявки", "текст жалобы"},
        {"input", "обращение", "сообщение", "содержание", "содержание обращения", "суть обращения"},
        {"описание", "описание проблемы"},
    ],
    "label": [{"label", "answer", "метка", "категория", "категория обращения"}, {"класс", "рубрика"}],
    "id": [{"id"}, {"ид", "идентификатор", "id обращения", "номер обращения", "№ обращения", "номер заявки"}],
    "question": [{"question"}],
    "options": [{"options"}],
}
# When a request came. Exports have several dates, and those of a deadline or a birth will not do.
_CAME = re.compile(
    r"дата\b.*\b(обращ|поступ|созда|рег\b|регистрац|подач|заявк|сообщ).*|создано"
    r"|(date )?(created|received|submitted)( at| on| date)?"
)
_NOT_CAME = re.compile("закры|исполн|ответ|рассмотр|решен|срок")
# Beside a name or a document, these are more likely its own date.
_ANY_DATE = {"дата", "дата и время", "date", "datetime", "timestamp"}
NAME_PARTS = (
    {"surname", "last name", "lastname", "family name", "фамилия"},
    {"name", "first name", "firstname", "given name", "имя"},
    {"patronymic", "middle name", "отчество"},
)
_NAMES = [
    {"full name", "фио", "ф.и.о.", "ф. и. о.", "фамилия имя отчество", "фамилия, имя, отчество"},
    NAME_PARTS[0],
    {"name"},
    {"text", "context", "input", "текст", "наименование", "заявитель"},
]
_KEYS = [{"key", "ключ"}, {"code", "код"}, {"id", "ид", "идентификатор"}]
_PARTS: dict[Subject, dict[str, list[set[str]]]] = {
    "text": _USUAL,
    # The task names its label columns, so no header is usual.
    "form": {"text": _USUAL["text"], "label": [], "id": _USUAL["id"]},
    "name": {"text": _NAMES, "label": [{"label", "answer", "метка"}], "id": _USUAL["id"]},
    "option": {
        "text": [{"words", "слова"}, {"название", "наименование", "name", "title"}, {"описание"}, _KEYS[0]],
        "id": _KEYS,
    },
    "response": {part: _USUAL[part] for part in ("text", "label", "id")} | {"response": [{"response"}]},
}
_TEXT_IS = {"name": "name", "option": "words"}
_WITH_FLAG = ("id", "text", "label", "date")
_LABELLED_ONLY = ("label", "date")
_SHOWN_HEADERS = 30
_SHOWN_CHARACTERS = 40


def find_columns(headers: Sequence[str], names: ColumnNames, *, labelled: bool = False) -> ColumnNames:
    """The headers that play each part: those in `names`, otherwise the usual ones."""
    check_width(len(headers))
    found = {"date": NO_COLUMN} if names.date == NO_COLUMN else {}
    for part, matches in candidates(headers, names, labelled=labelled).items():
        asked = getattr(names, part)
        advice = f"Name the right one with --{part}-column." if part in _WITH_FLAG else "Rename the column."
        if names.subject == "option":
            advice = "A table of options has the headers `key` and `words`, and may have `parent` and `was`."
        if len(matches) == 1 or (matches and part == "date" and asked is None):
            found[part] = matches[0]
        elif len(set(matches)) < len(matches):
            raise InputError(f"Several {part} columns have the same name: {listed(matches)}. Rename one.")
        elif matches:
            raise InputError(f"Several columns could be the {part}: {listed(matches)}. {advice}")
        elif asked is not None or part == main_part(names) or (part == "label" and names.subject != "form"):
            missing = (
                f"{_TEXT_IS.get(names.subject, part) if part == 'text' else part} column"
                if asked is None
                else f"column {asked!r}"
            )
            raise InputError(f"There is no {missing}. The columns are: {listed(headers)}. {advice}")
    return ColumnNames(**found, subject=names.subject)


def column_named(header: str, columns: Iterable[str]) -> str | None:
    """However it is typed. Of columns that differ only in that, it takes the exact name."""
    matches = [column for column in columns if fold(str(column)) == fold(header)]
    if len(matches) > 1 and header not in matches:
        raise InputError(f"The columns {listed(matches)} could both be {header!r}. Rename one.")
    return header if len(matches) > 1 else next(iter(matches), None)


def main_part(names: ColumnNames) -> str:
    """The part that every table must have."""
    return "response" if names.subject == "response" else "text"


def candidates(headers: Sequence[str], names: ColumnNames, *, labelled: bool) -> dict[str, list[str]]:
    """For each part that is wanted, the headers that could play it."""
    folded = [(header, fold(header)) for header in headers]
    asked = names.parts
    taken = {fold(name) for name in asked.values()}
    found = {}
    came = {key for _, key in folded if labelled and _CAME.fullmatch(key) and not _NOT_CAME.search(key)}
    dates = {} if names.date == NO_COLUMN else {"date": [came, _ANY_DATE if names.of_requests else set()]}
    parts = _PARTS[names.subject] | dates
    if names.usual_text is not None:
        parts["text"] = [{fold(names.usual_text)}, *parts["text"]]
    for part, ranks in parts.items():
        if part not in asked:
            if labelled or part not in _LABELLED_ONLY:
                by_rank = ([h for h, key in folded if key in rank and key not in taken] for rank in ranks)
                found[part] = next(filter(None, by_rank), [])
        elif asked[part] in headers:
            found[part] = [header for header in headers if header == asked[part]]
        else:
            wanted = fold(asked[part])
            found[part] = [header for header, key in folded if key == wanted]
    return found


def check_width(columns: int) -> None:
    if columns > limits.COLUMNS:
        raise LimitError(f"There are more than {limits.COLUMNS:,} columns. Remove those you do not need.")


def listed(names: Iterable[str]) -> str:
    """Names for a message, cut short: in a file with no header they are somebody's text."""
    shown = [repr(name[:_SHOWN_CHARACTERS]) for name in names if name.strip()]
    rest = len(shown) - _SHOWN_HEADERS
    return (", ".join(shown[:_SHOWN_HEADERS]) or "none") + (f" and {rest} more" if rest > 0 else "")
