"""What the review's page may ask of its server."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
from flask import abort
from pydantic import BaseModel, Field, FiniteFloat

from prefmap.exporting.changes import untrainable
from prefmap.report.details import detail_batches
from prefmap.reviewing.moves import Moves
from prefmap.reviewing.team import Team
from prefmap.store.decisions import Action, persons_decision
from prefmap.store.files import EDGES

SECONDS_HELD = 10  # A page is heard from every second or two.
PUTS_BACK = {
    "empty_response": "This row has an empty response",
    "identical_responses": "This row's responses are the same",
}


class Rows(BaseModel):
    rows: list[int]


class Search(BaseModel):
    text: str


class Visit(BaseModel):
    tab: str = Field("", max_length=40)
    at: int | None = None  # The row that is open there.
    version: str | None = None  # Of the decisions that it has.


class Next(Visit, Rows):
    pass


class Choice(Visit):
    row: int
    action: Action
    labels: list[FiniteFloat] | None = None
    confirmed: bool = False
    settles: bool = False


class Withdrawal(Visit):
    id: str


class Name(Visit):
    name: str = Field(pattern=r"\S", max_length=60)


class Review:
    def __init__(self, team: Team) -> None:
        self._team, self._run, self._moves = team, team.run, Moves(team.run)
        if self._run.manifest.influence:
            self._run.hold(EDGES)
        _ = self._run.scale

    def rows(self, asked: Rows, who: str) -> list[dict[str, Any]]:
        if not all(0 <= row < len(self._run.table) for row in asked.rows):
            abort(404, "This run has no such row.")
        batches = detail_batches(self._run, np.array(asked.rows, dtype=np.int64))
        return [detail for batch in batches for detail in batch]

    def search(self, asked: Search, who: str) -> list[int]:
        return self._run.hold_content().holding(asked.text)

    def sync(self, visit: Visit, who: str) -> dict[str, Any]:
        """Who else is here, and the decisions if they have changed."""
        seats, state = self._team.presence.sit(visit.tab, who, visit.at), self._team.state()
        others = [{"who": own.who, "row": own.row} for own in seats if own.who != who]
        news: dict[str, Any] = {"me": who, "others": others, "version": state.version}
        if visit.version != state.version:
            by_age = sorted(state.decisions.items(), key=lambda own: own[1].time)
            news["state"] = {
                "decisions": [vars(own) | {"row": row} for row, own in by_age],
                "disputes": [{"row": row, "opinions": own} for row, own in state.disputes.items()],
                "moves": [own._asdict() for own in self._moves.after(state.decisions)],
            }
        return news

    def next(self, asked: Next, who: str) -> dict[str, Any]:
        decisions = self._team.state().decisions
        free = (row for row in asked.rows if row not in decisions or decisions[row].by != "person")
        row = self._team.presence.take(asked.tab, who, free)
        visit = asked if row is None else asked.model_copy(update={"at": row})
        return self.sync(visit, who) | {"row": row}

    def decide(self, choice: Choice, who: str) -> dict[str, Any]:
        if (record := self._run.records_at([choice.row]).get(choice.row)) is None:
            abort(404, f"Row {choice.row} is not among the rows that were read.")
        is_copy = record.row in self._run.copies
        made = persons_decision(record, choice.action, choice.labels, is_copy, self._run.scale, who)
        fault = made.action != "drop" and untrainable(
            replace(record, labels=made.labels or record.labels)
        )
        if fault and not (choice.confirmed or choice.settles):
            warning = f"{PUTS_BACK[fault]}, so exports leave it out. This would put it back in."
            return self.sync(choice, who) | {"warning": warning}
        against = self._team.record(made, choice.settles)
        return self.sync(choice, who) | {"id": made.id, "against": against and asdict(against)}

    def undo(self, asked: Withdrawal, who: str) -> dict[str, Any]:
        self._team.undo(who, asked.id)
        return self.sync(asked, who)

    def leave(self, visit: Visit, who: str) -> None:
        self._team.presence.leave(visit.tab)
