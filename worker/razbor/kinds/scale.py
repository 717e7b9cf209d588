"""`scale`: ordered levels, from low to high."""

from collections.abc import Iterable

from razbor.kinds.choice import Choice


class Scale(Choice):
    ordered = True

    def score(self, probabilities: Iterable[float]) -> float | None:
        """The expected level, from 0, given that some level fits."""
        shares = [float(share) for share in probabilities]
        total = sum(shares)
        return round(sum(level * share for level, share in enumerate(shares)) / total, 6) if total else None

    def looks_like_code(self, words: str) -> bool:
        return not words.isdigit() and super().looks_like_code(words)
