"""What was decided about each record, by whom and why: a log that only ever grows."""

import codecs
import os
import secrets
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from threading import get_ident
from typing import Literal

import orjson
from pydantic import TypeAdapter, ValidationError

from prefmap.errors import InputError
from prefmap.records import Record, Scale, digest
from prefmap.store.files import DECISIONS
from prefmap.store.transaction import settled

Action = Literal["keep", "drop", "flip", "relabel"]
Answer = Literal["right", "wrong", "tie"]
Decider = Literal["person", "judge", "score"]
RANK: dict[Decider, int] = {"score": 0, "judge": 1, "person": 2}


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Decision:
    key: str  # Record.key, so that the decision follows the content if the rows move.
    row: int  # Where the record stood at the time.
    action: Action
    labels: tuple[float | None, ...] | None = None  # The corrected label of each response.
    by: Decider = "person"
    who: str = ""
    reason: str = ""
    # Whether it spares the first of the rows with this content. None where a line doesn't say.
    only_copies: bool | None = field(default=None, compare=False)
    answer: Answer | None = None  # What it says of the label, if it is a sample's blind answer.
    # second: another person's decision was in force, and stays so. settles: it ends a disagreement.
    role: Literal["second", "settles"] | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(8), compare=False)
    time: str = field(default_factory=_now, compare=False)

    def says_as(self, other: "Decision | None") -> bool:
        return other is not None and (self.answer, self.labels) == (other.answer, other.labels)

    def agrees_with(self, other: "Decision") -> bool:
        return (self.action == "drop", self.labels) == (other.action == "drop", other.labels)

    @property
    def finds_fault(self) -> bool:
        """To drop a copy says nothing of its label."""
        return self.action != "keep" and not self.only_copies


@dataclass(frozen=True)
class Undo:
    """Withdraws the decision with this id, so that whatever it overruled holds again."""

    undo: str
    time: str = field(default_factory=_now)


Entry = Decision | Undo
_ENTRY: TypeAdapter[Entry] = TypeAdapter(Entry)


def persons_decision(
    record: Record,
    action: Action,
    labels: Sequence[float] | None,
    is_copy: bool,
    scale: Scale | None,
    who: str,
    reason: str = "",
) -> Decision:
    """Refuses one that can't apply to the record. `is_copy`: an earlier row is the same."""
    if action == "relabel" and len(labels or ()) != len(record.labels):
        raise InputError(
            f"Give a --label for each response. Row {record.row} has {len(record.labels)}."
        )
    if labels and action != "relabel":
        raise InputError("--label goes only with relabel.")
    if scale and (unfit := [own for own in labels or () if not scale.holds(own)]):
        raise InputError(
            f"Row {record.row} can't be labelled {unfit[0]:g}. A label here is {scale}."
        )
    if action == "flip" and record.best_and_worst is None:
        raise InputError(f"Row {record.row} prefers no response to another. Use relabel or drop.")
    new = record.flipped().labels if action == "flip" else tuple(labels or ()) or None
    only_copies = is_copy and action == "drop"
    return Decision(record.key, record.row, action, new, "person", who, reason, only_copies)


def in_force(
    standing: Iterable[Decision], keys: Mapping[int, str], copies: Container[int]
) -> tuple[dict[int, Decision], list[Decision]]:
    """The highest rank's latest decision on each row of `keys`, and those that fit no row."""
    on_firsts: dict[str, Decision] = {}
    on_copies: dict[str, Decision] = {}
    for decision in sorted(standing, key=lambda decision: RANK[decision.by]):
        if decision.only_copies is None and (decision.by, decision.action) == ("person", "drop"):
            is_copy = decision.row in copies and keys.get(decision.row) == decision.key
            decision = replace(decision, only_copies=is_copy)
        held = (on_copies if decision.only_copies else on_firsts).get(decision.key)
        if decision.role == "second" and held and held.by == "person" and held.who != decision.who:
            continue
        if (
            decision.answer
            and held
            and (held.by, held.action, held.answer) == ("person", "drop", None)
        ):
            continue  # It was dropped for a reason that a blind answer never weighed.
        on_copies[decision.key] = decision
        if not decision.only_copies:
            on_firsts[decision.key] = decision
    by_row = {
        row: found
        for row, key in keys.items()
        if (found := (on_copies if row in copies else on_firsts).get(key))
    }
    applied = {decision.id for decision in by_row.values()}
    latest = {decision.id: decision for decision in (*on_firsts.values(), *on_copies.values())}
    lapsed = [decision for decision in latest.values() if decision.id not in applied]
    return by_row, sorted(lapsed, key=lambda decision: decision.row)


def disagreements(
    standing: Iterable[Decision], decisions: Mapping[int, Decision]
) -> dict[int, list[Decision]]:
    """Each person's latest decision on a row, where they differ and nobody has settled it since."""
    latest: dict[tuple[str, bool], dict[str, Decision]] = {}
    for own in (decision for decision in standing if decision.by == "person"):
        about = own.key, bool(own.only_copies)
        earlier = {} if own.role == "settles" else latest.get(about, {})
        latest[about] = earlier | {own.who: own}
    found = {}
    for row, held in sorted(decisions.items()):
        opinions = list(latest.pop((held.key, bool(held.only_copies)), {}).values())
        if not all(own.agrees_with(opinions[0]) for own in opinions):
            found[row] = opinions
    return found


class DecisionLog:
    """Safe to share between threads and processes. A write is on disk before it returns."""

    def __init__(self, run_path: str | Path) -> None:
        self.path = Path(run_path) / DECISIONS
        self._holder: int | None = None

    def standing(self, unsaved: Iterable[Entry] = ()) -> list[Decision]:
        """Every decision that was not undone, oldest first, the overruled ones too."""
        entries = [*self._entries(), *unsaved]
        undone = {entry.undo for entry in entries if isinstance(entry, Undo)}
        return [e for e in entries if isinstance(e, Decision) and e.id not in undone]

    def version(self) -> str:
        """Changes whenever the log does."""
        found = self.path.stat() if self.path.exists() else None
        return f"{found.st_size} {found.st_mtime_ns}" if found else "none"

    @contextmanager
    def held(self) -> Iterator[None]:
        """Nobody else can add to the log until the block ends."""
        with nullcontext() if self._holder == get_ident() else settled(self.path.parent):
            outer, self._holder = self._holder, get_ident()
            try:
                yield
            finally:
                self._holder = outer

    def append(self, *entries: Entry) -> None:
        with self.held():
            whole = self._whole_lines()
            with self.path.open("ab") as log:
                log.truncate(len(whole))
                log.write(_lines_after(whole, entries))
                log.flush()
                os.fsync(log.fileno())

    def extended(self, entries: Iterable[Entry]) -> bytes:
        """The file as it would be with these entries."""
        whole = self._whole_lines()
        return whole + _lines_after(whole, entries)

    def _whole_lines(self) -> bytes:
        """Without a last line whose writing was stopped, and so was never reported as saved."""
        stored = self.path.read_bytes() if self.path.exists() else b""
        last = stored[stored.rfind(b"\n") + 1 :]
        try:
            _ENTRY.validate_json(last.removeprefix(codecs.BOM_UTF8))
        except ValidationError as error:
            if last.strip() and "EOF while parsing" in error.errors()[0]["msg"]:
                return stored[: -len(last)]
        return stored

    def _entries(self) -> list[Entry]:
        entries = []
        for number, line in enumerate(self._whole_lines().splitlines(), 1):
            if not (line := line.removeprefix(codecs.BOM_UTF8).strip()):
                continue
            try:
                entry = _ENTRY.validate_json(line)
            except ValidationError:
                raise InputError(
                    f"{self.path}, line {number}, is not a decision in JSON and UTF-8. Correct or "
                    "delete that line."
                ) from None
            # A line written by hand needs an id that is the same each time, to be undone by.
            if isinstance(entry, Decision) and b'"id"' not in line:
                entry = replace(entry, id=digest(line.hex()))
            entries.append(entry)
        return entries


def _lines_after(whole: bytes, entries: Iterable[Entry]) -> bytes:
    lines = (orjson.dumps(entry, option=orjson.OPT_SERIALIZE_NUMPY) + b"\n" for entry in entries)
    return b"\n" * (whole[-1:] not in (b"", b"\n")) + b"".join(lines)
