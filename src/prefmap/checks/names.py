"""Every check by name, and which of them find a fault."""

from collections.abc import Iterable

from prefmap.checks.cutoffs import CUTS
from prefmap.checks.junk import JUNK, REJECTED
from prefmap.checks.leakage import LEAKS
from prefmap.checks.structure import BETWEEN_ROWS, WITHIN_ROWS
from prefmap.errors import InputError

# What these find is often intended.
HARMLESS = "refusal", *(REJECTED + name for name in JUNK)
NAMES = tuple(
    dict.fromkeys((*WITHIN_ROWS, *BETWEEN_ROWS, "near_duplicate", *JUNK, *HARMLESS, *CUTS, *LEAKS))
)
FAULTS = tuple(name for name in NAMES if name not in HARMLESS)
ANY_FAULT = "fault"
ABOUT_LABELS = (
    *("tie", "missing_label", "rating_conflict", "tied_scores", "against_scores"),
    *("contradiction", "cycle"),
)
ASKED_FOR_BY = dict.fromkeys(CUTS, "--max-length") | dict.fromkeys(LEAKS, "--eval")


def checks_named(name: str) -> tuple[str, ...]:
    return FAULTS if name == ANY_FAULT else (name,)


def refuse_unknown(option: str, name: str, others: Iterable[str] = ()) -> None:
    if name not in (known := (*NAMES, ANY_FAULT, *others)):
        raise InputError(f"{option}: there is no check {name!r}. Choose from {', '.join(known)}.")
