"""Signs in a response itself: it is off the subject, unlikely, or unfinished."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from prefmap.arrays import Floats, Ints
from prefmap.models.scorers.features import Features
from prefmap.responses import Responses
from prefmap.store.findings import Fault
from prefmap.suspects.copies import LABEL_FAULTS, Copy
from prefmap.suspects.plants import can_be_spoiled
from prefmap.suspects.reason import Reason
from prefmap.suspects.signals.signal import Evidence, Signal, by_copy, stands_out, typical

# Each measure is low where its fault is.
FINDS: dict[str, Fault] = {"relevance": "swapped", "likelihood": "swapped", "ending": "cut"}
EVEN_ODDS = np.log(0.5)


def text_signals(evidence: Evidence, copies: Sequence[Copy]) -> Iterator[Signal]:
    if evidence.kind not in ("rated", "instructions"):
        return
    responses = evidence.responses
    # All the reading goes before any embedding, since a GPU holds one model at a time.
    read = [
        evidence.read(list(own.faulty.values())) if _changes_text(own) else None for own in copies
    ]
    own = _measures(evidence, responses, np.arange(len(responses.records)), evidence.features)
    after = [_with_faults(evidence, own, *both) for both in zip(copies, read, strict=True)]

    def reason(name: str, usual: float, at: int) -> Reason:
        several = len(responses.records[at].responses) > 1
        return Reason(name, {"value": own[name][at], "usual": usual, "several": several})

    for name, fault in FINDS.items():
        if np.isnan(own[name]).all():  # An encoder gives no likelihood.
            continue
        planted = by_copy((-measures[name] for measures in after), own[name])
        # Among low-rated rows a bad response is no fault, and would hide one that is.
        unusual = stands_out(np.where(can_be_spoiled(responses.records), -own[name], np.nan))
        bar = min(typical(own[name]), EVEN_ODDS if name == "ending" else np.inf)
        against = unusual & (own[name] < bar)
        yield Signal(
            name, fault, -own[name], planted, against, partial(reason, name, typical(own[name]))
        )


def _changes_text(copy: Copy) -> bool:
    return copy.fault not in LABEL_FAULTS and bool(copy.faulty)


def _with_faults(
    evidence: Evidence, own: dict[str, Floats], copy: Copy, features: Features | None
) -> dict[str, Floats]:
    if features is None:
        return own
    positions, faulty = np.array(list(copy.faulty)), Responses(list(copy.faulty.values()))
    changed = {name: values.copy() for name, values in own.items()}
    for name, values in _measures(evidence, faulty, positions, features).items():
        changed[name][positions] = values
    return changed


def _measures(
    evidence: Evidence, responses: Responses, positions: Ints, features: Features
) -> dict[str, Floats]:
    """For each record, the lowest value of its responses."""
    texts = [text for record in responses.records for text in record.texts]
    prompts = evidence.prompt_vectors[positions[responses.record]]
    found = {
        "relevance": np.einsum("ij,ij->i", prompts, evidence.embed(texts)),
        "likelihood": features.likelihood,
        "ending": features.ending,
    }
    return {
        name: np.minimum.reduceat(values, responses.starts[:-1], dtype=np.float64)
        for name, values in found.items()
    }
