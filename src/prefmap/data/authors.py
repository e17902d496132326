"""Which model wrote each response, where the data's columns say."""

import re
from collections.abc import Sequence

from prefmap.data.names import standard_name
from prefmap.records import Record

AUTHOR = r"(model|generator|policy)(_name)?"
# A column for each of a row's responses.
COLUMNS = (
    (f"{AUTHOR}_?a", f"{AUTHOR}_?b"),
    (f"{AUTHOR}_?1", f"{AUTHOR}_?2"),
    (f"chosen_{AUTHOR}|{AUTHOR}_chosen", f"rejected_{AUTHOR}|{AUTHOR}_rejected"),
    (AUTHOR,),
)


def author_columns(records: Sequence[Record]) -> list[str]:
    names = {standard_name(name): name for name in records[0].columns}
    for patterns in COLUMNS:
        found = [next((names[n] for n in names if re.fullmatch(own, n)), "") for own in patterns]
        if all(found) and all(len(record.responses) == len(found) for record in records):
            return found
    return []


def authors_of(records: Sequence[Record]) -> list[str]:
    """One for each response, flat in record order. Empty where the data doesn't say."""
    columns = author_columns(records)
    return [str(record.columns.get(name)) for record in records for name in columns]
