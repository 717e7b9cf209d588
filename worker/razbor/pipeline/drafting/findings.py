"""What a person should know of the labels before trusting the draft."""

from collections import Counter
from collections.abc import Iterator, Sequence

from razbor.pipeline.drafting.nesting import Grown
from razbor.pipeline.drafting.tidying import Tidied

FEW_EXAMPLES = 5
_SHOWN, _SHOWN_CHARACTERS = 3, 70


def findings(levels: Sequence[Tidied], tree: Grown) -> list[str]:
    return [
        *(f"{level.column}: {found}" for level in levels for found in _of_column(level, levels[0])),
        *(f"{levels[-1].column}: {found}" for found in _of_tree(tree)),
    ]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _of_column(level: Tidied, top: Tidied) -> Iterator[str]:
    if blank := level.labels.count(""):
        then = "A row with no label teaches nothing" if level is top else "The level above is then the label"
        yield f"blank in {counted(blank, 'row')}. {then}."
    if level.merged:
        merged = [f"{quoted(others[0])} as {quoted(label)}" for label, others in level.merged.items()]
        yield f"{counted(len(merged), 'label')} with several spellings, which are merged: {_some(merged)}."
    if pairs := [f"{quoted(rare)} and {quoted(usual)}" for rare, usual in level.doubtful()]:
        yield (
            f"these may be spellings of one label, and are kept apart: {_some(pairs, 10)}. "
            "To merge two, remove the first and name it under the second's `was`."
        )
    if level.several:
        yield (
            f"several answers in {counted(level.several.total(), 'row')}: "
            f"{_some([quoted(cell) for cell, _ in level.several.most_common()])}. The first is the label."
        )


def _of_tree(tree: Grown) -> Iterator[str]:
    if tree.strays:
        strays = [
            f"{quoted(own.path[-1])} is under {quoted(own.under)} in {counted(own.rows, 'row')}, "
            f"and belongs to {quoted(own.path[-2])}"
            for own in tree.strays
        ]
        rows = counted(sum(own.rows for own in tree.strays), "stray row")
        yield f"{rows}: {_some(strays)}. Such a row keeps its deepest label."
    if shared := [name for name, times in Counter(path[-1] for path in tree.rows).items() if times > 1]:
        yield (
            f"{counted(len(shared), 'name')} under several parents, with an option under each: "
            f"{_some([quoted(name) for name in shared])}."
        )
    inner = tree.inner
    leaves = {path: rows for path, rows in tree.rows.items() if path not in inner}
    if few := sorted((path for path in leaves if leaves[path] < FEW_EXAMPLES), key=leaves.__getitem__):
        share = sum(map(leaves.__getitem__, few)) / sum(
            tree.rows[path] for path in tree.rows if len(path) == 1
        )
        yield (
            f"too few examples (under {FEW_EXAMPLES}) for {len(few):,} of {len(leaves):,} options, with "
            f"{share:.1%} of the rows: {_some([quoted(path[-1]) for path in few])}. "
            "Such requests will mostly go to people."
        )


def quoted(label: str) -> str:
    return repr(label if len(label) <= _SHOWN_CHARACTERS else f"{label[:_SHOWN_CHARACTERS]}…")


def _some(items: Sequence[str], shown: int = _SHOWN) -> str:
    return "; ".join(items[:shown]) + (f"; and {len(items) - shown:,} more" if len(items) > shown else "")
