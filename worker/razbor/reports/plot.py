"""The geometry of a picture. Its marks are in templates/pictures.html, and its colours in the stylesheet."""

import math
from collections.abc import Iterable

_MOST_STEPS = 5


class Plot:
    """Shares from 0 to 1 run along the bottom; the side runs from 0 to a round number past `highest`."""

    width, height = 360, 260
    left, right, top, bottom = 46, 342, 22, 216

    def __init__(self, highest: float) -> None:
        least = max(highest, 0.01) / _MOST_STEPS
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
        self.ticks = [step * number for number in range(math.ceil(least * _MOST_STEPS / step - 1e-9) + 1)]

    def x(self, share: float) -> float:
        return round(self.left + share * (self.right - self.left), 1)

    def y(self, value: float) -> float:
        return round(self.bottom - value / self.ticks[-1] * (self.bottom - self.top), 1)

    def line(self, points: Iterable[object], across: str, up: str) -> str:
        """The `points` attribute of a polyline through two fields of each point."""
        return " ".join(f"{self.x(getattr(point, across))},{self.y(getattr(point, up))}" for point in points)
