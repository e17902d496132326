"""Junk in responses. On the rejected side it is often meant to be there, so that counts apart."""

from collections.abc import Callable, Sequence

from prefmap.checks import signs
from prefmap.checks.languages import is_in_another_language
from prefmap.checks.structure import Failing
from prefmap.progress import bar
from prefmap.records import Kind, Record
from prefmap.responses import place_on_scale

# Each takes what a response's first turn says, and its row.
JUNK: dict[str, Callable[[str, Record], bool]] = {
    "looping": lambda text, _: signs.loops(text),
    "placeholder": lambda text, _: signs.is_placeholder(text),
    "cut_off": lambda text, _: signs.is_cut_off(text),
    "template_leak": lambda text, record: signs.leaks_template(text, record.prompt),
    "other_language": is_in_another_language,
    "refusal": lambda text, _: signs.refuses(text),
}
REJECTED = "rejected_"


def junk(records: Sequence[Record], kind: Kind, _: Failing) -> Failing:
    found: Failing = {side + name: {} for name in JUNK for side in ("", REJECTED)}
    heights = place_on_scale(records) if kind == "rated" else [1.0] * len(records)
    with bar("Looking for junk", len(records)) as advance:
        for record, height in zip(records, heights, strict=True):
            for response, label in zip(record.responses, record.labels, strict=True):
                text = response[0].content if response else ""
                for name, shows in JUNK.items():
                    if (
                        shows(text, record)
                        and (wins := kind == "instructions" or _wins(label, height, record))
                        is not None
                    ):
                        found[REJECTED * (not wins) + name][record.row] = ()
            advance(1)
    return found


def _wins(label: float | None, height: float, record: Record) -> bool | None:
    """`height` is a lone response's place on the scale. None for a tie, or with no label."""
    if label is None:
        return None
    if len(record.labels) == 1:
        return not height < 0.5
    return label == record.labels[ends[0]] if (ends := record.best_and_worst) else None
