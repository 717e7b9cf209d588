"""A comparison, as tables."""

from razbor.cli.terminal import percent, show, show_table
from razbor.contracts.comparison import Comparison, Overlap, View

_TITLES: dict[View, str] = {
    "all": "With all options",
    "five": "With the right option and four others",
    "strict": "With all options, on rows whose right words are new to the models",
}


def show_comparison(comparison: Comparison) -> None:
    left_out = (
        f" Another {comparison.left_out:,} are left out: a model trained on them, or could not score them."
    )
    show(f"{comparison.rows:,} rows.{left_out if comparison.left_out else ''}")
    for overlap in comparison.overlaps:
        show(_audit(overlap))
    for view in _TITLES:
        _show_view(comparison, view)
    if comparison.hurt_options:
        show("\nOptions that their words hurt")
        show_table(
            ("model", "key", "words", "better", "fixed", "broken", "Holm p"),
            [
                (own.model, own.key, own.words, own.better_words, own.fixed, own.broken, f"{own.holm:.2g}")
                for own in comparison.hurt_options
            ],
        )
    if comparison.advice:
        show("\n" + "\n".join(comparison.advice))


def _audit(overlap: Overlap) -> str:
    if overlap.rows is None:
        return f"{overlap.model} has no record of its training: make sure that it has not seen these rows."
    met = ", ".join(f"{len(keys)} of {wording}" for wording, keys in overlap.options.items() if keys)
    return f"{overlap.model} trained on {overlap.rows:,} of the rows. Options' words that it has met: {met or 'none'}."


def _show_view(comparison: Comparison, view: View) -> None:
    cells = [cell for cell in comparison.cells if cell.view == view]
    if not cells:
        return
    show(f"\n{_TITLES[view]}")
    show_table(
        ("model", "wording", "rows", "accuracy", "95% interval", "AURC", "confident errors per 1,000"),
        [
            (
                cell.model,
                cell.wording,
                cell.rows,
                percent(cell.accuracy),
                " to ".join(map(percent, cell.interval)),
                f"{cell.aurc:.3f}",
                f"{cell.confident_errors:.0f}",
            )
            for cell in cells
        ],
    )
    first = comparison.cells[0]
    if tests := [test for test in comparison.differences if test.view == view]:
        show("")
        show_table(
            ("model", "wording", "against", "gain", "95% interval", "fixed", "broken", "p", "Holm p"),
            [
                (
                    test.model,
                    test.wording,
                    getattr(first, test.of),
                    f"{test.gain:+.1%}",
                    " to ".join(f"{end:+.1%}" for end in test.interval),
                    test.fixed,
                    test.broken,
                    f"{test.p:.2g}",
                    f"{test.holm:.2g}",
                )
                for test in sorted(tests, key=lambda test: test.of)
            ],
        )
