"""Phrases that go with winning or with losing, in any script.

Every run of up to three words is hashed at once in NumPy. Scripts without spaces count each
character as a word.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prefmap.arrays import Floats, Ints, sigmoid
from prefmap.causes.chance import needed_z
from prefmap.causes.pairs import Pairs

PHRASE, OPENER = "phrase:", "opener:"
SPACED = r"(?:[^\W\u0e00-\u0eff\u2e80-\u9fff]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
APOSTROPHES = "'’"  # Between letters, one is part of the word.
WORD = rf"(?:{SPACED}+(?:[{APOSTROPHES}]{SPACED}+)*|\S)"
SPACE, SYMBOL, UNSPACED, LETTER = range(4)
LONGEST_RUN = 3
CHARACTERS_MINED, CHARACTERS_AT_ONCE, CHARACTERS_OF_A_TEXT = 16_000_000, 1_000_000, 20_000
PAIR_BITS = 19  # A key is a hash, then a pair, then which side of it.
BASE = 0x9E3779B97F4A7C15
FEWEST_PAIRS = 15  # Fewer could not pass the test, so they needn't count as tried.
LEAST_Z_IN_A_SAMPLE = 3.0
CONSIDERED, PROPOSED = 300, 16
NEARLY_ALL, LONGEST_PHRASE, HOLDERS_READ = 0.85, 120, 200

Hashes = NDArray[np.uint64]


class Proposals(NamedTuple):
    names: list[str]
    tried: int


def finder(phrase: str, opens: bool) -> Callable[[str], object]:
    """For a text in lower case. A phrase is found only as whole words."""
    literal = re.escape(phrase)
    before = f"(?<!{SPACED}{literal})(?<!{SPACED}[{APOSTROPHES}]{literal})"
    after = f"(?![{APOSTROPHES}]?{SPACED})"
    starts_a_word, ends_a_word = (bool(re.match(SPACED, phrase[at])) for at in (0, -1))
    pattern = re.compile(literal + before * starts_a_word + after * ends_a_word)
    if opens:
        return lambda text: pattern.match(text.lstrip())
    return lambda text: phrase in text and pattern.search(text)


def z_score(lead: Any, spread: Any, expected_spread: Any) -> Any:
    """The spread seen between prompts, or that which length predicts: whichever is the wider."""
    return lead / np.sqrt(np.maximum(spread, expected_spread).clip(1e-12))


def mostly_within(ours: Ints, theirs: Ints) -> bool:
    return bool(np.isin(ours, theirs).mean() > 0.5)


def propose(pairs: Pairs) -> Proposals:
    """The most lopsided, no two from the same pairs. Large data is searched in a sample."""
    sample = _sample(pairs)
    texts = [
        pairs.texts[at][:CHARACTERS_OF_A_TEXT].lower()
        for at in np.column_stack([pairs.winner[sample], pairs.loser[sample]]).ravel().tolist()
    ]
    hashes, holder = _one_sided(texts)
    starts = _starts(hashes)
    sizes = np.diff(starts, append=len(hashes))
    if not (tried := int((sizes >= FEWEST_PAIRS).sum())):
        return Proposals([], 0)
    z, lean = _scores(hashes, sample[holder // 2], 1 - 2 * (holder % 2), pairs)
    least = max(needed_z(tried) * (len(sample) / len(pairs)) ** 0.5, LEAST_Z_IN_A_SAMPLE)
    passing = np.flatnonzero((sizes >= FEWEST_PAIRS) & (abs(z) >= least))
    taken: dict[str, Ints] = {}
    for at in passing[np.argsort(-abs(z * lean)[passing], kind="stable")[:CONSIDERED]].tolist():
        own = holder[starts[at] : starts[at] + sizes[at]]
        if len(taken) < PROPOSED and not any(mostly_within(own, other) for other in taken.values()):
            taken[_name(hashes[starts[at]], [texts[n] for n in own[:HOLDERS_READ]])] = own
    return Proposals(list(taken), tried)


def _sample(pairs: Pairs) -> Ints:
    lengths = pairs.responses.lengths.clip(max=CHARACTERS_OF_A_TEXT)
    order = np.random.default_rng(0).permutation(len(pairs))[: 2**PAIR_BITS]
    sizes = (lengths[pairs.winner] + lengths[pairs.loser])[order]
    return np.sort(order[sizes.cumsum() <= CHARACTERS_MINED])


def _one_sided(texts: Sequence[str]) -> tuple[Hashes, Ints]:
    """Each run that only one text of a pair has, with that text, sorted by run and text."""
    batch = np.cumsum([len(text) for text in texts])[::2] // CHARACTERS_AT_ONCE
    bounds, found = np.append(2 * _starts(batch), len(texts)).tolist(), []
    for first, last in pairwise(bounds):
        runs = [
            hashes << np.uint64(PAIR_BITS + 1) | (holder + first).astype(np.uint64)
            for hashes, holder, *_ in _runs(texts[first:last])
        ]
        keys = np.sort(np.concatenate(runs))
        keys = keys[_starts(keys)]
        starts = _starts(keys >> np.uint64(1))
        found.append(keys[starts[np.diff(starts, append=len(keys)) == 1]])
    keys = np.sort(np.concatenate(found))
    return keys >> np.uint64(PAIR_BITS + 1), (keys % 2 ** (PAIR_BITS + 1)).astype(np.int64)


def _scores(hashes: Hashes, pair: Ints, side: Ints, pairs: Pairs) -> tuple[Floats, Floats]:
    """For each run, its z-score, and its mean lead over what length predicts."""
    starts, surprise = _starts(hashes), sigmoid(-pairs.by_length)[pair]
    is_new = np.diff(pairs.prompt[pair], prepend=-1) != 0
    is_new[starts] = True
    cells = np.flatnonzero(is_new)
    by_prompt, first_cells = np.add.reduceat(side * surprise, cells), cells.searchsorted(starts)
    lead, spread = (np.add.reduceat(own, first_cells) for own in (by_prompt, by_prompt**2))
    expected = np.add.reduceat(surprise * (1 - surprise), starts)
    return z_score(lead, spread, expected), lead / np.diff(starts, append=len(hashes))


def _runs(texts: Sequence[str]) -> Iterator[tuple[Hashes, Ints, Ints, Ints, bool]]:
    """Hashes, the text of each, where it starts and stops, and whether these open their texts."""
    codes = np.frombuffer(" ".join(texts).encode("utf-32-le"), np.uint32)
    kinds = _kinds()[codes.clip(max=0xFFFF)]
    is_inside = (kinds[:-2] == LETTER) & (kinds[2:] == LETTER)
    kinds[1:-1][is_inside & np.isin(codes[1:-1], list(map(ord, APOSTROPHES)))] = LETTER
    joins = (kinds[1:] == LETTER) & (kinds[:-1] == LETTER)
    starts = np.flatnonzero((kinds != SPACE) & ~np.append(False, joins))
    stops = np.flatnonzero((kinds != SPACE) & ~np.append(joins, False)) + 1
    powers, inverses = (
        np.full(len(codes), base, np.uint64).cumprod() for base in (BASE, pow(BASE, -1, 2**64))
    )
    sums = np.append(np.uint64(0), (codes * powers).cumsum())
    holder = np.cumsum([len(text) + 1 for text in texts]).searchsorted(starts, side="right")
    is_word, is_first = kinds[starts] != SYMBOL, np.diff(holder, prepend=-1) != 0
    for more in range(LONGEST_RUN):
        at = np.arange(len(starts) - more)
        if more:
            at = at[is_word[at] & is_word[at + more] & (holder[at] == holder[at + more])]
        for opens, own in ((False, at), (True, at[is_first[at]])):
            first, last = starts[own], stops[own + more]
            plain = (sums[last] - sums[first]) * inverses[first] + np.uint64(opens * 2**31)
            yield (
                plain * np.uint64(BASE) >> np.uint64(PAIR_BITS + 1),
                holder[own],
                first,
                last,
                opens,
            )


@cache
def _kinds() -> NDArray[np.uint8]:
    every = "".join(map(chr, range(0x10000)))
    kinds = np.full(len(every), SYMBOL, np.uint8)
    for kind, pattern in (
        (SPACE, r"\s+"),
        (UNSPACED, r"[\w\u0e00-\u0eff]+"),
        (LETTER, f"{SPACED}+"),
    ):
        for found in re.finditer(pattern, every):
            kinds[found.start() : found.end()] = kind
    return kinds


def _starts(ordered: NDArray[Any]) -> Ints:
    return np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)])


def _name(wanted: np.uint64, holders: list[str]) -> str:
    phrase, opens = next(
        (holders[0][first[at] : last[at]], opens)
        for hashes, _, first, last, opens in _runs(holders[:1])
        for at in np.flatnonzero(hashes == wanted)
    )
    for pattern in ("{}[^\\S\n]?" + WORD, WORD + "[^\\S\n]?{}")[: 2 - opens]:
        phrase = _grown(phrase, pattern, opens, holders)
    # The full stop before a phrase belongs to the sentence before.
    return OPENER + phrase if opens else PHRASE + (phrase.lstrip(".!?,。！？， ") or phrase)


def _grown(phrase: str, pattern: str, opens: bool, holders: list[str]) -> str:
    """Word by word, for as long as nearly all that hold it go on in the same way."""
    while len(phrase) < LONGEST_PHRASE:
        near = re.compile(pattern.replace("{}", re.escape(phrase)))
        longer = Counter(own for text in holders[:8] for own in set(near.findall(text)))
        for best, _ in longer.most_common(1):
            if sum(map(bool, map(finder(best, opens), holders))) >= NEARLY_ALL * len(holders):
                phrase = best
                break
        else:
            break
    return phrase
