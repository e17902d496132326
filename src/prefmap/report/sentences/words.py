"""Counts and lists as they stand in a sentence."""

import re
from collections.abc import Iterable, Sequence

ROWS_NAMED, LONGEST_QUOTE = 10, 80
# In a terminal these would be commands, not text.
CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    return CONTROL_CHARACTERS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def quoted(text: str) -> str:
    """A user's text, on one line."""
    text = printable(" ".join(text.split()))
    return f'"{text if len(text) <= LONGEST_QUOTE else text[: LONGEST_QUOTE - 1] + "…"}"'


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def joined(items: Iterable[object], word: str = "and") -> str:
    *most, last = map(str, items)
    return f"{', '.join(most)} {word} {last}" if most else last


def rows_named(rows: Sequence[int]) -> str:
    more = [f"{len(rows) - ROWS_NAMED:,} more"] if len(rows) > ROWS_NAMED else []
    return f"row{'s' * (len(rows) > 1)} {joined([*rows[:ROWS_NAMED], *more])}"


def share(value: float, low: float, high: float) -> str:
    return f"{value:.1%} ({100 * low:.1f} to {100 * high:.1f})"
