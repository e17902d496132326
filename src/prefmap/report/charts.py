"""What the page's charts show. Each line has a link to its rows."""

from dataclasses import dataclass
from itertools import groupby
from urllib.parse import urlencode

from prefmap.checks.names import FAULTS
from prefmap.report.sentences import causes
from prefmap.report.sentences.causes import Names
from prefmap.store.findings import Share, Shortcut, Slice
from prefmap.store.manifest import Manifest

SET_ASIDE = "set_aside"
SLICES_SHOWN = 12  # Of one column, beside any that is worse.
NO_VALUE = "(none)"
FIGURES = {
    "faults": "with a fault",
    "disagreement": "look suspect",
    "errors": "wrong in the sample",
}


@dataclass(frozen=True)
class Line:
    label: str
    link: str
    value: float
    text: str
    low: float | None = None
    high: float | None = None
    note: str = ""


def link(**filters: str) -> str:
    return "#" + urlencode({"scope": "all", **filters})


def shortcut_key(name: str, names: Names) -> str:
    return f"shortcut:{names.hidden.get(name, name)}"


def fault_bars(found: Manifest) -> list[Line]:
    counts = {name: own.count for name, own in (found.checks or {}).items() if name in FAULTS}
    counts[SET_ASIDE] = found.counts.set_aside
    return [
        Line(name.replace("_", " "), link(issues=name), count / max(counts.values()), f"{count:,}")
        for name, count in sorted(counts.items(), key=lambda own: -own[1])
        if count
    ]


def shortcut_lines(found: Manifest, names: Names) -> list[Line]:
    def line(own: Shortcut) -> Line:
        rows = link(**{shortcut_key(own.name, names): "wins" if own.rate > 0.5 else "loses"})
        note = causes.shortcut_in_full(own, names)
        return Line(
            names.shortcut(own.name), rows, own.rate, f"{own.rate:.0%}", own.low, own.high, note
        )

    return list(map(line, found.shortcuts or ()))


@dataclass(frozen=True)
class SliceTable:
    column: str
    headings: list[str]
    lines: list[tuple[Slice, str, list[Share | None]]]
    reach: list[float]  # The share at the right edge of each heading's chart.
    more: int


def slice_tables(found: Manifest, names: Names) -> list[SliceTable]:
    shortcuts = [own.name for own in found.shortcuts or ()][:2]
    tables = []
    for column, group in groupby(found.slices or (), key=lambda own: own.column):
        slices = sorted(group, key=lambda own: not own.worse)
        shown = [own for at, own in enumerate(slices) if own.worse or at < SLICES_SHOWN]
        leans = [*shortcuts, *["position"] * any("position" in own.worse_in for own in shown)]
        figures = {title: [getattr(own, name) for own in shown] for name, title in FIGURES.items()}
        for name in leans:
            figures[f"won by {names.shortcut(name)}"] = [own.shortcuts.get(name) for own in shown]
        figures = {title: shares for title, shares in figures.items() if any(shares)}
        lines = [
            (own, link(**{f"by:{column}": own.value or NO_VALUE}), list(shares))
            for own, *shares in zip(shown, *figures.values(), strict=True)
        ]
        reach = [max(own.high for own in shares if own) for shares in figures.values()]
        tables.append(SliceTable(column, list(figures), lines, reach, len(slices) - len(shown)))
    return tables
