"""The limits of --fail-on."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from prefmap.checks.names import ASKED_FOR_BY, checks_named, refuse_unknown
from prefmap.errors import InputError
from prefmap.store.folder import RunFolder

ERROR_RATE, UNREADABLE, WORSE_SLICE = "error_rate", "unreadable", "worse_slice"
SPELLING = re.compile(r"\s*([\w-]+)\s*(?:>\s*(\d*\.?\d+)\s*(%?)\s*)?")


class Limit(NamedTuple):
    text: str
    name: str
    most: float
    is_share: bool


@dataclass(frozen=True)
class Passed:
    """A limit that the data went over."""

    limit: str
    name: str
    count: int
    share: float


def parse_limits(texts: Iterable[str]) -> list[Limit]:
    limits = []
    for text in texts:
        if not (found := SPELLING.fullmatch(text)):
            raise InputError(
                f"--fail-on: can't read {text!r}. Give a name, with a limit if you like, and in "
                "quotes: 'duplicate>5%' or 'cut_off>20'."
            )
        name, most = found[1].lower().replace("-", "_"), float(found[2] or 0)
        refuse_unknown("--fail-on", name, (UNREADABLE, ERROR_RATE, WORSE_SLICE))
        is_share, most = bool(found[3]) or 0 < most < 1, most / (100 if found[3] else 1)
        if (is_share or name == ERROR_RATE) and most >= 1:
            raise InputError(f"--fail-on: no data can go over {text!r}. Give a share such as 5%.")
        limits.append(Limit(text.strip(), name, most, is_share))
    return limits


def refuse_unmeasured(limits: Sequence[Limit], run: RunFolder) -> None:
    """A limit on something that was not measured would always be kept."""
    found = run.manifest
    for limit in limits:
        if limit.name == ERROR_RATE and not found.estimate:
            need = "a sample's answers. Run sample, and give this limit to estimate"
        elif limit.name == WORSE_SLICE and not found.slices:
            need = "--by"
        elif limit.name in ASKED_FOR_BY and limit.name not in (found.checks or {}):
            need = ASKED_FOR_BY[limit.name]
        else:
            continue
        raise InputError(f"--fail-on {limit.name} needs {need}. The run itself was saved.")


def passed_limits(limits: Sequence[Limit], run: RunFolder) -> list[Passed]:
    refuse_unmeasured(limits, run)
    measured = ((limit, *_measure(limit.name, run)) for limit in limits)
    return [
        Passed(limit.text, limit.name, count, share)
        for limit, count, share in measured
        if (share if limit.is_share else count) > limit.most
    ]


def _measure(name: str, run: RunFolder) -> tuple[int, float]:
    found = run.manifest
    if name == ERROR_RATE and found.estimate:
        return round(found.estimate.rate * found.estimate.labels), found.estimate.rate
    if name == WORSE_SLICE and found.slices:
        count = sum(own.worse for own in found.slices)
        return count, count / len(found.slices)
    if name == UNREADABLE:
        return found.counts.set_aside, found.counts.set_aside / found.counts.read
    count = len(run.failing(*checks_named(name)))
    return count, count / len(run.rows)
