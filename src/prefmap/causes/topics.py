"""The `topics` stage: clusters of prompts, each named by the words that set it apart."""

import re
from collections import Counter
from collections.abc import Sequence
from math import log
from warnings import catch_warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from prefmap.arrays import Vectors
from prefmap.checks.boilerplate import prompt_texts
from prefmap.records import Record

ROWS_A_TOPIC, MOST_TOPICS = 75, 12
ROWS_FITTED, TRIES, ROWS_READ, CHARACTERS_READ = 10_000, 3, 400, 1000
WORDS_IN_A_NAME = 3
WORD = re.compile(r"[^\W\d_\u2e80-\u9fff]{4,}")
# Chinese and Japanese have no spaces. Their words are sought between particles and hiragana.
RUN = re.compile(
    r"(?:(?![的了是在和与或一个这那你我他她它们请为把吗呢])[\u30a0-\u30ff\u3400-\u9fff])+"
)
LONGEST_PIECE, WHOLE = 6, 0.8
MOST_ELSEWHERE = 0.08  # A word in more of the other topics' prompts is only the language.


def find_topics(records: Sequence[Record], vectors: Vectors) -> list[str] | None:
    """A name for each record. None where the rows are too few for two topics."""
    if (count := min(len(records) // ROWS_A_TOPIC, MOST_TOPICS)) < 2:
        return None
    rng = np.random.default_rng(0)
    fitted = vectors[rng.permutation(len(vectors))[:ROWS_FITTED]]
    with catch_warnings(action="ignore"):  # Of fewer distinct prompts than topics.
        topic = KMeans(count, n_init=TRIES, random_state=0).fit(fitted).predict(vectors)
    read = [
        at
        for own in range(count)
        for at in rng.permutation(np.flatnonzero(topic == own))[:ROWS_READ]
    ]
    prompts: list[set[str]] = [set() for _ in range(count)]
    for at, text in zip(read, prompt_texts([records[at] for at in read]), strict=True):
        prompts[topic[at]].add(text[:CHARACTERS_READ].lower())
    holders = [Counter(word for text in own for word in _words(text)) for own in prompts]
    everywhere, total = sum(holders, Counter[str]()), sum(map(len, prompts))
    names: list[str] = []
    for texts, own in zip(prompts, holders, strict=True):
        elsewhere = {w: (everywhere[w] - n + 1) / (total - len(texts) + 1) for w, n in own.items()}
        name = _name({w: n / len(texts) for w, n in own.items() if n > 1}, elsewhere)
        names.append(f"{name} ({len(names) + 1})" if name in names else name)
    return [names[own] for own in topic.tolist()]


def _words(text: str) -> set[str]:
    sizes = range(2, LONGEST_PIECE + 1)
    pieces = (
        run[at : at + n]
        for run in RUN.findall(text)
        for n in sizes
        for at in range(len(run) - n + 1)
    )
    return {*WORD.findall(text), *pieces} - ENGLISH_STOP_WORDS


def _name(here: dict[str, float], elsewhere: dict[str, float]) -> str:
    merits = {
        word: share * log(share / elsewhere[word])
        for word, share in here.items()
        if elsewhere[word] < min(share, MOST_ELSEWHERE)
    }
    words: list[str] = []
    for word in sorted(merits, key=lambda own: (-merits[own], own)):
        if len(words) < WORDS_IN_A_NAME and not any(_overlap(word, own) for own in words):
            longer = (own for own in merits if word in own and here[own] >= WHOLE * here[word])
            words.append(max(sorted(longer), key=len) if RUN.match(word) else word)
    return ", ".join(words) or "miscellaneous"


def _overlap(one: str, other: str) -> bool:
    """Two forms of a word, or two pieces of one."""
    return not {*one}.isdisjoint(other) if RUN.match(one) else one[:4] == other[:4]
