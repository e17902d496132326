"""The `shortcuts` stage: which surface features win or lose beyond chance and beyond length."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from prefmap.arrays import Floats, Ints, sigmoid
from prefmap.causes import phrases
from prefmap.causes.chance import SMALLEST, needed_z
from prefmap.causes.features import IN_TEXT, LENGTH, POSITION, named_features, sides_of
from prefmap.causes.pairs import Pairs, fit_wins
from prefmap.data.authors import author_columns
from prefmap.intervals import wilson
from prefmap.store.findings import Shortcut, Surface

FEWEST_PAIRS = 12  # Fewer could not pass the test, so they needn't count as tried.
EXAMPLES, MOST_PHRASES = 5, 10
FOLDS, FEWEST_TO_PREDICT, MOST_TO_PREDICT = 5, 50, 40_000


@dataclass(frozen=True)
class Shortcuts:
    found: list[Shortcut]  # The strongest first.
    surface: Surface
    column: pa.Array  # For each record, its pairs' wins and losses by shortcut.


def find_shortcuts(pairs: Pairs) -> Shortcuts:
    if not len(pairs):
        return Shortcuts([], Surface(pairs=0, tried=0), _by_record({}, pairs))
    named, mined = named_features(pairs), phrases.propose(pairs)
    sides = sides_of([*named, *mined.names], pairs)
    tried = [name for name in named if abs(sides[name]).sum() >= FEWEST_PAIRS]
    passed = [
        own
        for names, count in ((tried, len(tried)), (mined.names, mined.tried))
        for name in names
        if (own := measure(name, sides[name], pairs)) and _stands(own, needed_z(count))
    ]
    found = _distinct(sorted(passed, key=lambda own: -abs(own.z * (own.rate - 0.5))), sides, named)
    names = [own.name for own in found]
    leads = [sides[name] for name in dict.fromkeys([*tried, *names]) if name != LENGTH]
    surface = Surface(pairs=len(pairs), tried=len(tried) + mined.tried)
    surface.model_columns = author_columns(pairs.responses.records)
    if len(np.unique(pairs.prompt)) >= FEWEST_TO_PREDICT:
        surface.accuracy = _accuracy(np.column_stack([pairs.length_leads, *leads]), pairs.prompt)
        surface.by_length = _accuracy(pairs.length_leads, pairs.prompt)
    # One rater may follow length or position where the whole does not.
    kept = {name: own for name, own in sides.items() if name in (*names, LENGTH, POSITION)}
    return Shortcuts(found, surface, _by_record(kept, pairs))


def measure(name: str, sides: Floats, pairs: Pairs) -> Shortcut | None:
    """`rate` is how often the feature would win against a response of the same length."""
    if not len(at := np.flatnonzero(sides)):
        return None
    side, prompt = sides[at], np.unique(pairs.prompt[at], return_inverse=True)[1]
    won, by_length = side > 0, side * pairs.by_length[at] * (name != LENGTH)
    chance = sigmoid(by_length)
    by_prompt = np.bincount(prompt, won - chance)
    z = phrases.z_score(by_prompt.sum(), by_prompt @ by_prompt, chance @ (1 - chance))
    rate = float(sigmoid(lift := _lift(by_length, int(won.sum()))))
    chance = sigmoid(by_length + lift)
    by_prompt, information = np.bincount(prompt, won - chance), chance @ (1 - chance)
    worth = information**2 / max(by_prompt @ by_prompt, information) / (rate * (1 - rate))
    if won.all() or not won.any():  # Nothing then shows how far a prompt's pairs go together.
        rate, worth = float(won.all()), min(worth, prompt.max() + 1)
    _, low, high = wilson(rate, min(float(worth), len(at)))
    examples = np.unique(pairs.rows[at[won == (rate > 0.5)]])[:EXAMPLES].tolist()
    return Shortcut(
        name=name,
        pairs=len(at),
        wins=int(won.sum()),
        rate=rate,
        low=low,
        high=high,
        z=z,
        rows=examples,
    )


def _lift(by_length: Floats, wins: int) -> Floats:
    """The log-odds that, added to length's, give as many wins as there are."""
    low, high = np.array([-20.0, 20.0])
    for _ in range(30):
        middle = (low + high) / 2
        is_low = sigmoid(by_length + middle).sum() < np.clip(wins, 0.25, len(by_length) - 0.25)
        low, high = (middle, high) if is_low else (low, middle)
    return np.asarray(low)


def _stands(found: Shortcut, needed: float) -> bool:
    """One that wins as counted, and loses once length is allowed for, is neither."""
    leans = found.rate - 0.5, found.wins / found.pairs - 0.5
    return abs(found.z) >= needed and abs(leans[0]) >= SMALLEST and leans[0] * leans[1] > 0


def _distinct(
    passed: list[Shortcut], sides: Mapping[str, Floats], named: list[str]
) -> list[Shortcut]:
    """Without the phrases that only repeat a stronger finding about the text."""
    kept, in_text, room = [], list[Ints](), MOST_PHRASES
    for found in passed:
        is_phrase, at = found.name not in named, np.flatnonzero(sides[found.name])
        holders = 2 * at + (sides[found.name][at] < 0)
        if is_phrase and (not room or any(phrases.mostly_within(holders, o) for o in in_text)):
            continue
        kept.append(found)
        in_text += [holders] * (is_phrase or found.name in IN_TEXT)
        room -= is_phrase
    return kept


def _accuracy(leads: Floats, prompt: Ints) -> float:
    """On prompts that the fit has not seen. A draw counts half."""
    some = np.random.default_rng(0).permutation(len(leads))[:MOST_TO_PREDICT]
    leads, fold = leads[some], np.unique(prompt[some], return_inverse=True)[1] % FOLDS
    margins = [leads[fold == own] @ fit_wins(leads[fold != own]) for own in range(FOLDS)]
    return float(np.sign(np.concatenate(margins)).mean() / 2 + 0.5)


def _by_record(sides: Mapping[str, Floats], pairs: Pairs) -> pa.Array:
    size = len(pairs.responses.records)
    wins, losses = np.zeros((2, size, len(sides)), np.int32)
    for at, own in enumerate(sides.values()):
        wins[:, at], losses[:, at] = (
            np.bincount(pairs.record[own == s], None, size) for s in (1, -1)
        )
    record, name = np.nonzero(wins + losses)
    fields = pa.array(list(sides), pa.string()).take(name), wins[record, name], losses[record, name]
    entries = pa.StructArray.from_arrays(fields, ["name", "wins", "losses"])
    return pa.ListArray.from_arrays(record.searchsorted(np.arange(size + 1)).astype("i"), entries)
