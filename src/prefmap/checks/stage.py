"""The `check` stage, and the table of checks."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from prefmap import collector
from prefmap.checks.cutoffs import find_cuts
from prefmap.checks.junk import junk
from prefmap.checks.languages import language_shares
from prefmap.checks.leakage import find_leaks, read_prompts
from prefmap.checks.length import length_bias
from prefmap.checks.near_copies import near_copies
from prefmap.checks.structure import Failing, between_rows, within_rows
from prefmap.checks.tokens import TrainerTokenizer
from prefmap.records import Kind, Record
from prefmap.settings import CheckOptions
from prefmap.store.findings import Check, LengthBias

# Each takes the records, their kind and what those before it found.
CHECKS = (within_rows, between_rows, near_copies, junk)
PARTNERS = pa.list_(pa.struct([("check", pa.string()), ("rows", pa.list_(pa.int64()))]))


@dataclass(frozen=True)
class Checked:
    failing: Failing
    length_bias: LengthBias | None
    languages: dict[str, float]

    @property
    def counts(self) -> dict[str, Check]:
        return {name: Check(count=len(rows)) for name, rows in self.failing.items()}

    def columns(self, rows: int) -> dict[str, pa.Array]:
        """For each row, the names of the checks that it fails, and the other rows involved."""
        names: dict[int, list[str]] = {}
        partners: dict[int, list[dict[str, object]]] = {}
        for name, failing in self.failing.items():
            for row, others in failing.items():
                names.setdefault(row, []).append(name)
                if others:
                    partners.setdefault(row, []).append({"check": name, "rows": others})
        return {
            "issues": pa.array([names.get(row, []) for row in range(rows)], pa.list_(pa.string())),
            "partners": pa.array([partners.get(row) for row in range(rows)], PARTNERS),
        }


@collector.paused()
def run_checks(records: Sequence[Record], kind: Kind, options: CheckOptions) -> Checked:
    failing: Failing = {}
    for check in CHECKS:
        failing |= check(records, kind, failing)
    if options.max_length and options.tokenizer:
        failing |= find_cuts(records, TrainerTokenizer(options.tokenizer), options.max_length)
    if options.eval is not None:
        failing |= find_leaks(records, read_prompts(options.eval, options))
    return Checked(failing, length_bias(records), language_shares(records))
