"""The limits that a delivery went over, and how two deliveries differ."""

from collections.abc import Sequence
from pathlib import Path

from prefmap.checks.names import ANY_FAULT
from prefmap.deliveries.comparison import Change, Comparison
from prefmap.deliveries.limits import ERROR_RATE, UNREADABLE, WORSE_SLICE, Passed
from prefmap.report.sentences.causes import Names
from prefmap.report.sentences.words import counted, joined, quoted, rows_named

MOST_NAMED = 10
RATES = {
    UNREADABLE: "rows that can't be read",
    ERROR_RATE: "labels estimated wrong",
    ANY_FAULT: "rows with a fault",
}
OF_A_SLICE = {
    "rows": "its share of the rows",
    "faults": "its rows with a fault",
    "errors": "its labels that the sample found wrong",
}


def limit_line(passed: Passed) -> str:
    what = "slices that are worse" if passed.name == WORSE_SLICE else _rate_name(passed.name)
    return (
        f"Failed {passed.limit}. {what.capitalize()}: {passed.count:,} ({_percent(passed.share)})."
    )


def comparison_sentences(found: Comparison, first: Path, second: Path) -> list[str]:
    told = [
        f"From {first} to {second}: {counted(len(found.added), 'row')} added, "
        f"{len(found.removed):,} removed, {len(found.relabelled):,} relabelled and "
        f"{found.unchanged:,} unchanged."
    ]
    if found.unchanged or found.relabelled:
        rows = {
            f"Added, in {second}": found.added,
            f"Removed, from {first}": found.removed,
            f"Relabelled, in {second}": [row for _, row in found.relabelled],
        }
        told += [f"{what}: {rows_named(own)}." for what, own in rows.items() if own]
    differences = [
        *(_shift(_rate_name(own.name), own) for own in _differing(found.rates)),
        *(
            _shift(f"pairs won by {Names().shortcut(o.name)}", o)
            for o in _differing(found.shortcuts)
        ),
        *(
            _shift(f"{own.column} {quoted(str(own.value))}, {OF_A_SLICE[own.name]}", own)
            for own in _differing(found.slices)
        ),
    ]
    compared = len(found.rates + found.shortcuts + found.slices)
    differ = sum(own.differs for own in found.rates + found.shortcuts + found.slices)
    told.append(
        f"Of {counted(compared, 'rate')} compared, {differ or 'none'} changed beyond chance."
    )
    lone = [f"Only one run has {joined(found.not_compared)}."] if found.not_compared else []
    return told + differences + lone


def _differing(changes: Sequence[Change]) -> list[Change]:
    return sorted((own for own in changes if own.differs), key=lambda own: -abs(own.z))[:MOST_NAMED]


def _rate_name(name: str) -> str:
    return RATES.get(name, f"rows that fail {name}")


def _shift(what: str, change: Change) -> str:
    way = "Up" if change.after > change.before else "Down"
    return f"{way}: {what}, from {_percent(change.before)} to {_percent(change.after)}."


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"
