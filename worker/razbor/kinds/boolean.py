"""`boolean`: yes or no to a question about the text."""

from razbor.contracts.errors import InputError
from razbor.contracts.row import Row
from razbor.contracts.task import YES_NO
from razbor.kinds.choice import Choice, plain
from razbor.kinds.kind import Options

_USUAL = {
    **dict.fromkeys(("yes", "да", "true", "верно", "1"), "yes"),
    **dict.fromkeys(("no", "нет", "false", "неверно", "0"), "no"),
}


class Boolean(Choice):
    yes_no = True

    def check(self, row: Row) -> None:
        if self.question(row.question) is None:
            raise InputError("no question: the task has none, so each row needs its own")

    def options(self, own: Options | None) -> Options:
        """Yes comes first. A row may bring its own words for `yes` and `no`."""
        words = YES_NO | (self.task.options or own or {})
        return {key: words[key] for key in YES_NO}

    def key_of(self, given: str, own: Options | None) -> str | None:
        return super().key_of(given, own) or _USUAL.get(plain(given))
