"""A row as a file holds it, its limits, and the reading of single values."""

import ast
import base64
import io
import json
import math
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

MAX_ROW_CHARACTERS = 10_000_000
MAX_NESTING = 64
TOO_LONG = f"it is longer than the limit of {MAX_ROW_CHARACTERS:,} characters"
TOO_DEEP = f"it is nested deeper than the limit of {MAX_NESTING} levels"
NOT_UTF8 = "it holds half of a surrogate pair, which is no text in UTF-8"

NO_VALUE = {"", "n/a", "#n/a", "na", "nan", "none", "null", "-"}
OPPOSITES = (
    ("true", "false"),
    ("yes", "no"),
    ("good", "bad"),
    ("chosen", "rejected"),
    ("accepted", "rejected"),
    ("preferred", "dispreferred"),
    ("desirable", "undesirable"),
    ("thumbs_up", "thumbs_down"),
)
TRUTH = {word: 1.0 - side for words in OPPOSITES for side, word in enumerate(words)}
NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?")
COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")

Fields = Mapping[str, Any]


class BadRow(Exception):
    """One row can't be read. The message says why, and the run goes on without it."""


class Row(NamedTuple):
    place: str  # Where a person finds it, such as "line 7".
    content: dict[str, Any] | BadRow
    flat: bool = False  # From a sheet, whose cells hold numbers and lists as text.


class DecimalComma(str):
    """A cell such as 4,667 from a file in which the comma can only be a decimal mark."""


def checked(content: object) -> dict[str, Any] | BadRow:
    """The row if it is an object within the limits, or else what is wrong with it."""
    if isinstance(content, BadRow):
        return content
    if not isinstance(content, dict):
        return BadRow(
            f"it is {'a list' if isinstance(content, list) else 'a single value'}, not an object "
            "with named columns"
        )
    try:
        return content if _size(content, 0) <= MAX_ROW_CHARACTERS else BadRow(TOO_LONG)
    except UnicodeEncodeError:
        return BadRow(NOT_UTF8)
    except RecursionError:
        return BadRow(TOO_DEEP)


def _size(value: object, depth: int) -> int:
    if isinstance(value, str):
        if not value.isascii():
            value.encode()  # Raises on half a surrogate pair, which no later stage could store.
        return len(value)
    if not isinstance(value, dict | list | tuple):
        return 1
    if depth >= MAX_NESTING:
        raise RecursionError
    items = [*value, *value.values()] if isinstance(value, dict) else value
    return sum(
        [len(own) if type(own) is str and own.isascii() else _size(own, depth + 1) for own in items]
    )


def quote(value: object) -> str:
    """A value, short and printable, for a message."""
    shown = repr(value)
    return shown if len(shown) <= 40 else shown[:39] + "…"


def is_missing(value: object) -> bool:
    return value is None or value == "" or (isinstance(value, float) and math.isnan(value))


def required(fields: Fields, column: str) -> Any:
    if column not in fields:
        raise BadRow(f"it has no {column} column")
    return fields[column]


def as_text(value: object) -> str:
    """A number is its digits and a missing value is empty, never the text None."""
    if isinstance(value, str):
        return str(value)
    if is_missing(value):
        return ""
    if isinstance(value, dict | list | tuple | bytes):
        raise BadRow(f"{quote(value)} stands where text should")
    return json.dumps(value) if isinstance(value, bool) else str(value)


def as_number(value: object) -> float | None:
    """A label: None where it is missing, and 1 or 0 for true or false."""
    if isinstance(value, str):
        word = unicodedata.normalize("NFKC", value).strip().lower().replace("\N{MINUS SIGN}", "-")
        if word in NO_VALUE or word in TRUTH:
            return TRUTH.get(word)
        if COULD_BE_THOUSANDS.fullmatch(word) and not isinstance(value, DecimalComma):
            raise BadRow(f"the comma in {word} could mark decimals or thousands: use a point")
        if NUMBER.fullmatch(word):
            value = Decimal(word.replace(",", "."))
    if is_missing(value):
        return None
    if not isinstance(value, int | float | Decimal) or not math.isfinite(Decimal(value)):
        raise BadRow(f"the label {quote(value)} is not a finite number")
    return float(value)


def as_rating(value: object) -> float | None:
    """One of a row's several labels. A word costs only that label, and not the row."""
    is_word = isinstance(value, str) and not any(map(str.isdigit, value))
    return (
        None
        if is_word and str(value).strip().lower() not in ("true", "false")
        else as_number(value)
    )


def number_like(old: object, label: float | None) -> Any:
    """A label, of the same type as the value that it replaces."""
    if label is None:
        return None
    if isinstance(old, bool) and label in (0, 1):
        return bool(label)
    number = int(label) if label == int(label) and not isinstance(old, float) else label
    if not isinstance(old, str):
        return number
    if (word := old.strip().lower()) in TRUTH and label in (0, 1):
        new = next(words for words in OPPOSITES if word in words)[label == 0]
        return new.upper() if old.isupper() else new.capitalize() if old.istitle() else new
    return str(number).replace(".", ",") if "," in old else str(number)


def unpacked(text: str) -> Any:
    """The list or object that a text spells, in JSON or as pandas writes it, else the text."""
    if text.lstrip().startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                value = parse(text.strip())
                if isinstance(value, list | dict) and isinstance(checked({"": value}), dict):
                    return value
    return text


def as_list(value: object, column: str) -> list[Any]:
    if is_missing(value):
        return []
    items = unpacked(value) if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        raise BadRow(f"{column} is {quote(value)}, which is not a list in valid JSON and UTF-8")
    return list(items)


def plain(value: Any) -> Any:
    """What JSON stores for a value that it has no type for, such as an array or a date."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "getbands"):  # An image that datasets has decoded.
        value.save(stored := io.BytesIO(), "PNG")
        value = stored.getvalue()
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return float(value) if isinstance(value, Decimal) else str(value)
