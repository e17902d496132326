"""The user's columns that findings are broken down by, and those that look worth it."""

from collections import Counter
from collections.abc import Sequence

import pyarrow as pa

from prefmap.data.names import standard_name
from prefmap.data.raters import RATERS
from prefmap.data.rows import as_text
from prefmap.errors import InputError
from prefmap.records import Record
from prefmap.store.findings import Input

TOPIC = "topic"
SAMPLE, ROWS_A_VALUE, MOST_SUGGESTED = 5000, 10, 5
MOST_OF_ONE_VALUE = 0.98
NAMES_A_GROUP = "id", "batch", "week", "round", "version", "vendor", "group", "shard", *RATERS


def resolve(names: Sequence[str], records: Sequence[Record], makes_topics: bool) -> list[str]:
    """Each as the data spells it."""
    have = dict.fromkeys(name for record in records for name in record.columns) if names else {}
    spelt = {standard_name(name): name for name in have} | {name: name for name in have}
    found = [spelt.get(name) or spelt.get(standard_name(name)) or name for name in names if name]
    has_votes = any(len(record.votes) > 1 for record in records)
    for name in (own for own in found if own not in have):
        if not ((name == TOPIC and makes_topics) or (has_votes and names_raters([name]))):
            topics = " prefmap audit can make topics." * (name == TOPIC)
            raise InputError(
                f"--by: the data has no column {name!r} with one value a row. It has: "
                f"{', '.join(have) or 'none'}.{topics}"
            )
    return list(dict.fromkeys(found))


def names_raters(by: Sequence[str]) -> bool:
    return any(standard_name(name) in RATERS for name in by)


def values_by(names: Sequence[str], records: Sequence[Record]) -> pa.Array:
    """A struct for each record. A pair with several raters' votes is no one rater's."""
    columns = {}
    for name in names:
        is_rater = names_raters([name])
        cells = (None if is_rater and len(r.votes) > 1 else r.columns.get(name) for r in records)
        if any(texts := list(map(_text, cells))):
            columns[name] = pa.array(texts, pa.string())
    if not columns:
        return pa.nulls(len(records))
    return pa.StructArray.from_arrays(list(columns.values()), list(columns))


def useful_columns(records: Sequence[Record], given: Input, taken: Sequence[str]) -> list[str]:
    """Those that put rows in groups: words, or numbers under a name such as batch."""
    sample, found = records[:: len(records) // SAMPLE + 1], []
    labels = set(str(given.label).removeprefix("the votes in ").split(", "))
    for name in dict.fromkeys(name for record in sample for name in record.columns):
        cells, words = [own.columns.get(name) for own in sample], standard_name(name).split("_")
        is_name = any(isinstance(own, str) for own in cells) or {*words} & {*NAMES_A_GROUP}
        counts = Counter(map(_text, cells))
        if (
            is_name
            and name not in taken
            and standard_name(name) not in labels
            and not (given.with_votes and names_raters([name]))
            and ROWS_A_VALUE * len(counts) <= len(sample)
            and max(counts.values()) <= MOST_OF_ONE_VALUE * len(sample)
        ):
            found.append(name)
    return found[:MOST_SUGGESTED]


def _text(cell: object) -> str | None:
    return (str(cell) if isinstance(cell, list) else as_text(cell)).strip() or None
