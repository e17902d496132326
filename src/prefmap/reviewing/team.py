"""The decisions in force as reviewers add to them. Nobody's replaces another's unasked."""

import threading
from dataclasses import dataclass, replace
from itertools import count

from prefmap.errors import InputError
from prefmap.reviewing.presence import Presence
from prefmap.store.decisions import Decision, Undo, disagreements, in_force
from prefmap.store.folder import RunFolder


@dataclass(frozen=True)
class State:
    version: str
    standing: list[Decision]
    decisions: dict[int, Decision]  # In force, by row.
    disputes: dict[int, list[Decision]]  # Each reviewer's latest, where they differ.


class Team:
    """It holds the run as it was, whatever verbs run beside it."""

    def __init__(self, run: RunFolder, who: str, seconds_held: float) -> None:
        self.run, self.presence = run, Presence(run.path, seconds_held)
        self._who, self._names, self._lock = who, set[str](), threading.RLock()
        run.hold_content()
        self._state = State("", [], {}, {})
        self.state()  # A damaged log should stop it now, not at the first decision.

    def new_name(self) -> str:
        """For a browser that has none. The first gets --who."""
        with self._lock:
            taken = self._names | self.presence.names() | {own.who for own in self.state().standing}
            numbered = (f"{self._who or 'reviewer'} {n}" for n in count(1 + bool(self._who)))
            is_free = self._who and self._who not in self._names
            return self.known(self._who if is_free else next(n for n in numbered if n not in taken))

    def known(self, name: str) -> str:
        self._names.add(name)
        return name

    def state(self) -> State:
        with self._lock:
            if (version := self.run.log.version()) != self._state.version:
                standing = self.run.log.standing()
                decisions = in_force(standing, self.run.keys_for(standing), self.run.copies)[0]
                self._state = State(
                    version, standing, decisions, disagreements(standing, decisions)
                )
            return self._state

    def record(self, decision: Decision, settles: bool = False) -> Decision | None:
        """Gives another person's decision, if this one differs from it and so had to wait."""
        with self._lock, self.run.log.held():
            held = self.state().decisions.get(decision.row)
            is_anothers = held and held.by == "person" and held.who != decision.who
            role = "settles" if settles else "second" if is_anothers else None
            self.run.log.append(replace(decision, role=role))  # type: ignore[arg-type]
            return held if held and role == "second" and not held.agrees_with(decision) else None

    def undo(self, who: str, wanted: str) -> None:
        with self._lock:
            found = next((own for own in self.state().standing if own.id == wanted), None)
            if found and (found.by, found.who) != ("person", who):
                raise InputError(f"Only {found.who or 'its maker'} can undo that decision.")
            self.run.log.append(*[Undo(wanted)] * bool(found))
