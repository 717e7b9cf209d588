"""The apostrophe that keeps a spreadsheet from running a CSV cell as a formula."""

import re

# Text that already starts with apostrophes gets one more, so that taking one off is always right.
_FORMULA = re.compile(r"(?!-[0-9]+(?:[.,][0-9]+)?\Z)['\s\0]*[=+\-@＝＋－＠]|'*[\t\r]")


def guard(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text
