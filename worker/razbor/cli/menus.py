"""One question's options in the terminal: showing them, and telling what a typed line means."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from razbor.cli.option_search import matching
from razbor.cli.terminal import percent, say, show, show_table
from razbor.contracts.errors import InputError
from razbor.contracts.options import NONE, NONE_WORDS
from razbor.contracts.result import Reason
from razbor.contracts.review import ReviewOption, ReviewQuestion
from razbor.contracts.tree import PATH_MARK
from razbor.kinds.options.spellings import plain

_SHOWN_OPTIONS = 9
_PAGE_ROWS = 20
_LIKELY_INSIDE, _LIKELY_ELSEWHERE = 5, 2
_LEAST_OF_BEST = 0.02


class Menu:
    """A list that is short enough to print."""

    def __init__(self, asked: ReviewQuestion) -> None:
        self.asked, self.listed = asked, asked.options
        # Where keys are numbers themselves, a typed number must mean the key.
        self.numbered = not any(node.key.isdecimal() for node in asked.nodes)
        self.suggested = asked.choice

    @property
    def hint(self) -> str:
        return f"number, key or words;{self.confirming} none; /all"

    @property
    def confirming(self) -> str:
        return "" if self.suggested is None else " Enter: the model's choice;"

    def show(self, most: int = _SHOWN_OPTIONS) -> None:
        if self.asked.fields:
            rows = [(percent(own.confidence), own.name, own.value) for own in self.asked.fields]
            show_table(("confidence", "field", "value"), rows)
        for number, option in enumerate(self.listed if self.suggested is None else self.listed[:most], 1):
            self._show_line(number, option, option.words)

    def meant(self, typed: str) -> Any:
        """The answer to send, or None if the line only asked to see other options."""
        if typed == "/all":
            self.show(len(self.listed))
            return None
        if not typed:
            if self.suggested is None or self.asked.reason == Reason.AMBIGUOUS:
                raise InputError("The model's choice is not shown for this row, so type your own.")
            return self.suggested
        if self.numbered and typed.isdecimal() and len(typed) < 9 and 1 <= int(typed) <= len(self.listed):
            return self.listed[int(typed) - 1].key
        return typed

    def like(self, typed: str) -> str:
        """A part of a word answers nothing, but finds an option in a long list."""
        return "\n".join(
            f"{number if self.numbered else option.key:>3}  {option.words}"
            for number, option in enumerate(self.listed, start=1)
            if typed and typed.casefold() in option.words.casefold()
        )

    def title(self, answer: Any) -> str:
        return str(answer)

    def _show_line(self, number: int, option: ReviewOption, words: str) -> None:
        share = "" if option.probability is None else percent(option.probability)
        name = words if option.words == option.key else f"{option.key}  {words}"
        columns = "".join(f"; {column}: {cell}" for column, cell in option.columns.items())
        show(f"{number if self.numbered else '':>3} {share:>6}  {name}{columns}")


class TreeMenu(Menu):
    """A tree, or a very long list: a page at a time, of one branch or of a search."""

    def __init__(self, asked: ReviewQuestion) -> None:
        super().__init__(asked)
        self._nodes = {node.key: node for node in asked.nodes}
        self._children: defaultdict[str | None, list[ReviewOption]] = defaultdict(list)
        for node in self._nodes.values():
            self._children[node.parent].append(node)
        start = self._nodes.get(asked.branch or "")
        self._at = start.parent if start and start.key not in self._children else asked.branch
        self._rows: Sequence[ReviewOption] = ()
        self._searching = False

    @property
    def hint(self) -> str:
        walking = " ..: up; /top; =: this branch;" if self._at else ""
        more = " /more" if len(self.listed) < len(self._rows) else ""
        return f"{'number, ' * self.numbered}key, or words to search;{self.confirming}{walking} none;{more}"

    def show(self, most: int = _PAGE_ROWS) -> None:
        self._show_branch(_LIKELY_ELSEWHERE)

    def meant(self, typed: str) -> Any:
        # A key may be anything, also what would otherwise be a command.
        if typed in self._nodes:
            return self._picked(typed)
        if typed in ("/more", "/all"):
            self._show_page()
        elif typed in ("..", "/top"):
            self._open(self._nodes[self._at].parent if self._at and typed == ".." else None)
        elif typed in ("=", "=!"):
            return self._whole_branch(insisting=typed == "=!")
        elif plain(typed) in NONE_WORDS:
            return NONE
        elif (key := super().meant(typed)) != typed:
            return self._picked(key)
        else:
            return self._search(typed)
        return None

    def like(self, typed: str) -> str:
        return ""

    def title(self, answer: Any) -> str:
        return PATH_MARK.join(node.words for node in self._path(answer)) or str(answer)

    def _path(self, key: str | None) -> list[ReviewOption]:
        node = self._nodes.get(key or "")
        return [*self._path(node.parent), node] if node else []

    def _picked(self, key: str) -> str | None:
        if key not in self._children:
            return key
        self._open(key)
        return None

    def _whole_branch(self, *, insisting: bool) -> str:
        if self._at is None:
            raise InputError("Open a branch first: `=` answers with the branch that is open.")
        if len(self._path(self._at)) < (self.asked.depth or 1) and not insisting:
            raise InputError(
                "The task asks for a deeper answer. If it cannot be told more exactly, type `=!`."
            )
        return self._at

    def _search(self, typed: str) -> str | None:
        """As in a short list, an option's whole words answer with it, unless they repeat."""
        named = [node for node in self._nodes.values() if plain(node.words) == plain(typed)]
        if len(named) == 1:
            return self._picked(named[0].key)
        if not (found := matching(self._nodes, typed)):
            raise InputError(f"No option matches {typed[:80]!r}. Try a part of a word.")
        self.suggested = None
        self._list(found, searching=True)
        return None

    def _open(self, key: str | None) -> None:
        # Enter must not give an answer that is no longer in sight.
        self._at, self.suggested = key, None
        self._show_branch(0)

    def _show_branch(self, most_elsewhere: int) -> None:
        leaves = [node for node in self.asked.ranked if node.key not in self._children]
        least = _LEAST_OF_BEST * (self.asked.confidence or 0)
        likely = [node for node in leaves if (node.probability or 0) > least]
        inside = [node for node in likely if self._is_inside(node)][:_LIKELY_INSIDE]
        elsewhere = [node for node in likely if not self._is_inside(node)][:most_elsewhere]
        rest = sorted(self._children[self._at], key=lambda node: -(node.probability or 0))
        if self._at:
            show(f"In {self.title(self._at)}:")
        rows = list({node.key: node for node in inside + rest}.values())
        place = _SHOWN_OPTIONS - len(elsewhere)
        self._list(rows[:place] + elsewhere + rows[place:], searching=False)

    def _is_inside(self, node: ReviewOption) -> bool:
        return self._at is None or any(step.key == self._at for step in self._path(node.key))

    def _list(self, rows: Sequence[ReviewOption], *, searching: bool) -> None:
        self._rows, self.listed, self._searching = rows, [], searching
        self._show_page()

    def _show_page(self) -> None:
        """Numbers go on from page to page, so all that were shown stay good."""
        if len(self.listed) == len(self._rows):
            say("There are no more here.")
        for node in self._rows[len(self.listed) : len(self.listed) + _PAGE_ROWS]:
            self.listed.append(node)
            self._show_line(len(self.listed), node, self._worded(node))
        if left := len(self._rows) - len(self.listed):
            show(f"{'':>12}and {left:,} more")

    def _worded(self, node: ReviewOption) -> str:
        """With the part of its path that the heading does not give."""
        below = not self._searching and self._is_inside(node)
        steps = self._path(node.key)[len(self._path(self._at)) if below else 0 :]
        words = PATH_MARK.join(step.words for step in steps)
        if node.key in self._children:
            return f"{words}{PATH_MARK}…"
        return words if below or self._searching else f"{words} (in another branch)"


def menu_for(asked: ReviewQuestion) -> Menu:
    return TreeMenu(asked) if asked.is_large else Menu(asked)
