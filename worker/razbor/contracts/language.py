"""Russian and English. Each phrase stands in both, side by side, so that neither can go missing."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

Language = Literal["ru", "en"]

_UNKNOWN = "—"
_SPACE = "\N{NO-BREAK SPACE}"
_UNITS = ((86_400, "дн", "d"), (3_600, "ч", "h"), (60, "мин", "min"))


@dataclass(frozen=True)
class Translator:
    """`t` in templates."""

    language: Language

    def __call__(self, russian: str, english: str) -> str:
        return russian if self.language == "ru" else english

    def number(self, value: float | None, decimals: int = 0) -> str:
        if value is None:
            return _UNKNOWN
        english = f"{value:,.{decimals}f}"
        return self(english.replace(",", _SPACE).replace(".", ","), english)

    def percent(self, share: float | None, decimals: int = 1) -> str:
        if share is None:
            return _UNKNOWN
        return self.number(share * 100, 0 if round(share * 100, decimals) % 1 == 0 else decimals) + "%"

    def probability(self, share: float | None) -> str:
        """Never a round 0% or 100%, which would promise too much."""
        if share is None:
            return ""
        return "<1%" if share < 0.01 else ">99%" if share > 0.99 else self.percent(share, 0)

    def age(self, since: datetime | None) -> str:
        """Ages need no time zone, and the reader's is not known."""
        if since is None:
            return _UNKNOWN
        seconds = (datetime.now(UTC) - since).total_seconds()
        for length, russian, english in _UNITS:
            # "90 min" says more than "1 h".
            if seconds >= (2 * length if length > 60 else length):
                return f"{seconds // length:.0f}{_SPACE}{self(russian, english)}"
        return f"<{_SPACE}1{_SPACE}{self('мин', 'min')}"
