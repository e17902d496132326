"""Who is reviewing which row now. It is a file, so that several servers can share a run."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import orjson

from prefmap.store.files import REVIEWERS
from prefmap.store.transaction import settled


class Seat(NamedTuple):
    who: str
    row: int | None
    until: float


class Presence:
    def __init__(self, run_path: Path, seconds: float) -> None:
        """A tab holds its row for `seconds` after it was last heard from."""
        self._path, self._seconds, self._tabs = run_path / REVIEWERS, seconds, set[str]()

    def sit(self, tab: str, who: str, row: int | None) -> list[Seat]:
        """Gives the other tabs."""
        with self._seats() as seats:
            seats[tab] = self._seat(tab, who, row)
            return [seat for other, seat in seats.items() if other != tab]

    def take(self, tab: str, who: str, rows: Iterable[int]) -> int | None:
        """The first of the rows that no other tab holds."""
        with self._seats() as seats:
            held = {seat.row for other, seat in seats.items() if other != tab}
            if (row := next((own for own in rows if own not in held), None)) is not None:
                seats[tab] = self._seat(tab, who, row)
            return row

    def names(self) -> set[str]:
        with self._seats() as seats:
            return {seat.who for seat in seats.values()}

    def leave(self, *tabs: str) -> None:
        """With none named, all of this server's."""
        with self._seats() as seats:
            for tab in tabs or self._tabs:
                seats.pop(tab, None)

    def _seat(self, tab: str, who: str, row: int | None) -> Seat:
        self._tabs.add(tab)
        return Seat(who, row, time.time() + self._seconds)

    @contextmanager
    def _seats(self) -> Iterator[dict[str, Seat]]:
        with settled(self._path.parent):
            try:
                stored = {
                    tab: Seat(*own) for tab, own in orjson.loads(self._path.read_bytes()).items()
                }
            except (FileNotFoundError, ValueError):  # Nobody is here, or a write was cut short.
                stored = {}
            seats = {tab: seat for tab, seat in stored.items() if seat.until > time.time()}
            yield seats
            if seats:
                self._path.write_bytes(orjson.dumps(seats, default=tuple))
            else:
                self._path.unlink(missing_ok=True)
