"""What an answer says of the prompt's other pairs, where they share a response with it."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from prefmap.arrays import Floats, Ints, log_odds, sigmoid
from prefmap.records import Record
from prefmap.store.decisions import Decision
from prefmap.store.folder import RunFolder

STEP = 1.0  # In log-odds, for each answer that a response has won or lost.
MOST_ROWS = 256  # Of one prompt.


class Move(NamedTuple):
    row: int
    suspicion: float
    because: list[int]


class Moves:
    def __init__(self, run: RunFolder) -> None:
        self._run, self._suspicion = run, run.numbers("suspicion")
        self._prompt = run.numbers("prompt_id").copy()
        self._prompt[np.isnan(self._suspicion) | (run.kind != "pairs")] = np.nan
        self._order: Ints = np.argsort(self._prompt, kind="stable")
        self._sorted: Floats = self._prompt[self._order]
        self._siblings: dict[float, list[Record]] = {}

    def after(self, decisions: Mapping[int, Decision]) -> list[Move]:
        answered = (row for row, own in decisions.items() if _is_an_answer(own))
        prompts = {self._prompt[row] for row in answered if not np.isnan(self._prompt[row])}
        return [move for own in sorted(prompts) for move in self._within(own, decisions)]

    def _within(self, prompt: float, decisions: Mapping[int, Decision]) -> list[Move]:
        if prompt not in self._siblings:
            rows = self._order[slice(*self._sorted.searchsorted([prompt, prompt + 1]))][:MOST_ROWS]
            found = self._run.records_at(rows).values() if len(rows) > 1 else ()
            self._siblings[prompt] = [own for own in found if own.best_and_worst]
        lead, because, waiting = Counter[str](), defaultdict(list), []
        counted = set()  # One decision covers a row's exact copies too.
        for record in self._siblings[prompt]:
            winner, loser = (record.texts[at] for at in record.best_and_worst or ())
            if (own := decisions.get(record.row)) is None or own.by != "person":
                waiting.append((record.row, winner, loser))
            elif _is_an_answer(own) and own.id not in counted:
                counted.add(own.id)
                for text, side in ((winner, 1), (loser, -1)):
                    lead[text] += side if own.action == "keep" else -side
                    because[text].append(record.row)
        return [
            Move(row, self._moved(row, shift), sorted({*because[winner], *because[loser]}))
            for row, winner, loser in waiting
            if (shift := lead[loser] - lead[winner])
        ]

    def _moved(self, row: int, shift: int) -> float:
        return float(sigmoid(log_odds(self._suspicion[row]) + STEP * shift))


def _is_an_answer(decision: Decision) -> bool:
    """A drop or a tie says nothing of which response is better."""
    return (
        decision.by == "person" and decision.action in ("keep", "flip") and decision.answer != "tie"
    )
