"""What an export keeps, corrects and drops, with a reason for each row that it touches."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from prefmap.data.pairs import training_pairs
from prefmap.records import Record, bare
from prefmap.store.decisions import Decision
from prefmap.store.folder import RunFolder


@dataclass
class Changes:
    """Every row is either in `kept`, or in `log` as dropped. A corrected row is in both."""

    kept: dict[int, Record] = field(default_factory=dict)
    log: dict[int, dict[str, Any]] = field(default_factory=dict)
    merged: Mapping[int, int] = field(default_factory=dict)  # These rows share their pair's fate.
    settled: set[int] = field(default_factory=set)  # The rows that a person has decided.
    pairs_left_out: int = 0  # Of a trainer's format, as repeated or contradicted.

    def keeps(self, row: int) -> bool:
        return self.merged.get(row, row) in self.kept

    def drop(self, row: int, reason: str, detail: str = "", **more: Any) -> None:
        self.kept.pop(row, None)
        self.log[row] = {"row": row, "action": "dropped", "reason": reason, "detail": detail} | more

    def keep_only(self, rows: Iterable[int], reason: str, detail: str) -> None:
        for row in self.kept.keys() - set(rows):
            self.drop(row, reason, detail)

    @property
    def entries(self) -> list[dict[str, Any]]:
        """The change log, in the order of the rows."""
        raters = {
            row: self.log[pair] | {"row": row}
            for row, pair in self.merged.items()
            if pair in self.log
        }
        return [entry for _, entry in sorted((self.log | raters).items())]

    @property
    def kept_rows(self) -> int:
        return len(self.kept) + sum(pair in self.kept for pair in self.merged.values())

    @property
    def changed(self) -> list[int]:
        return [entry["row"] for entry in self.entries if self.keeps(entry["row"])]

    @property
    def dropped(self) -> Counter[str]:
        return Counter(entry["reason"] for entry in self.entries if not self.keeps(entry["row"]))


def clean(run: RunFolder, decisions: Mapping[int, Decision], flip: bool) -> Changes:
    """Apply the decisions, and drop what can't be trained on. Suspicion plays no part."""
    settled = {row for row, decision in decisions.items() if decision.by == "person"}
    changes = Changes(merged=run.merged, settled=settled)
    for row, problem in enumerate(run.values("set_aside")):
        if problem:
            changes.drop(row, "unreadable", problem)
    first_with: dict[str, int] = {}
    for record in run.records:
        row, key = record.row, run.keys[record.row]
        changes.kept[row] = record
        if decision := decisions.get(row):
            _apply(decision, record, flip, changes)
            if row not in changes.kept:
                continue
            key = _key_as_written(record, changes.kept[row])
        if row not in settled and (fault := untrainable(changes.kept[row])):
            changes.drop(row, fault, "nothing can be learnt from it")
        elif first_with.setdefault(key, row) != row:
            changes.drop(row, "duplicate", f"the same as row {first_with[key]}")
    return changes


def _key_as_written(record: Record, corrected: Record) -> str:
    """A flipped pair is written with its responses exchanged, and may then repeat another row."""
    if (record.labels, corrected.labels) == ((1, 0), (0, 1)):
        return replace(record, responses=record.responses[::-1]).key
    return corrected.key


def _apply(decision: Decision, record: Record, flip: bool, changes: Changes) -> None:
    row, source = record.row, {"by": decision.by, "who": decision.who, "decision": decision.action}
    labels = decision.labels or (record.flipped().labels if decision.action == "flip" else ())
    if decision.action == "keep" or (decision.action != "drop" and labels == record.labels):
        return
    if decision.action == "drop" or len(labels) != len(record.labels):
        changes.drop(row, "decision", decision.reason, **source)
    elif decision.by != "person" and not flip:
        changes.drop(row, "confirmed_error", decision.reason, **source)
    else:
        changes.kept[row] = replace(record, labels=tuple(labels))
        entry = {"row": row, "action": "changed", "reason": "decision", "detail": decision.reason}
        changes.log[row] = entry | source | {"old_labels": record.labels, "new_labels": labels}


def untrainable(record: Record) -> str | None:
    """One bad response among several doesn't cost a row that still gives a pair."""
    texts = list(map(bare, record.texts))
    if all(texts) and len(set(texts)) == len(texts):
        return None
    if training_pairs([record], "best-worst") or (
        set(record.labels) == {None} and len(texts) > 1 and any(texts)
    ):
        return None
    return "identical_responses" if all(texts) else "empty_response"
