"""Which languages the data is in, by CLD2, and responses that are in another than their prompt."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from heapq import nsmallest
from zlib import crc32

import pycld2

from prefmap.checks.prompts import question
from prefmap.checks.signs import CODE
from prefmap.records import Record
from prefmap.store.findings import ENGLISH

READ = 300  # Characters from the start of a text.
FEWEST_BYTES, MAINLY = 30, 70  # Of letters, and the percentage of them in one language.
SAMPLE = 2000
# CLD2 refuses control characters, and those that Unicode leaves unassigned.
REFUSED = re.compile(
    "[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ufdd0-\ufdef\ufffe\uffff\U0001f000-\U0010ffff]"
)
# Its name for a way of writing, and what it often takes English for.
SAME_AS = {"ChineseT": "Chinese", "SCOTS": ENGLISH}
NAMES = {SAME_AS.get(own, own).lower() for own in pycld2.DETECTED_LANGUAGES}
ASKS_FOR_A_LANGUAGE = re.compile(
    r"transl|tradu|übersetz|перев[ео]|language|langue|idioma|sprache|язык|engl|ingl|angl|англ"
    r"|翻[译譯訳]|번역|영어|[英中日法德俄韩汉][文语語]|语言"
)
LINE_OF_CODE = re.compile(r"(?m)^.*([{}=_]|\);?$|;$).*$")
MOST_CAPITALS = 0.5  # Of words. With more it is a list of names.


@lru_cache(maxsize=8)  # A prompt is asked about for each of its responses.
def shares(text: str) -> dict[str, int]:
    """The percentage of a text in each language, the largest first. Empty where it is unclear."""
    text = REFUSED.sub(" ", (CODE.sub(" ", text) if "`" in text else text)[:READ])
    is_reliable, size, found = pycld2.detect(text, isPlainText=True)
    if not is_reliable or size < FEWEST_BYTES:
        return {}
    return {
        SAME_AS.get(name, name).title(): share for name, code, share, _ in found if code != "un"
    }


def language_of(record: Record) -> str | None:
    """That of most of its text, since a short prompt alone often can't be told."""
    texts = (question(record), *record.texts[:2])
    return next(iter(shares("\n".join(own[: READ // 2] for own in texts))), None)


def language_shares(records: Sequence[Record]) -> dict[str, float]:
    """Among the rows whose language can be told, the largest first. Large data is sampled."""
    sample = nsmallest(SAMPLE, records, key=lambda own: crc32(own.prompt[-1].content.encode()))
    counts = Counter(filter(None, map(language_of, sample)))
    return {name: count / counts.total() for name, count in counts.most_common()}


def is_in_another_language(text: str, record: Record) -> bool:
    """Prose with nothing in its prompt's language, where that asks for no language."""
    if _is_plainly_english(text) and _is_plainly_english(record.prompt[-1].text):
        return False
    asked, answered = _main(record.prompt[-1].text), _main(text)
    if asked is None or answered in (None, asked):
        return False
    prompt, prose = "\n".join(turn.text for turn in record.prompt), LINE_OF_CODE.sub("", text)
    lower, words = prompt.lower(), prose.split()
    return (
        _main(prose) == answered
        and sum(word[0].isupper() for word in words) < MOST_CAPITALS * len(words)
        and not ASKS_FOR_A_LANGUAGE.search(lower)
        and NAMES.isdisjoint(re.findall(r"[a-z]+", lower))
        and answered not in _all_in(prompt)
        and asked not in _all_in(text)
    )


def _is_plainly_english(text: str) -> bool:
    """Many times faster than CLD2, and enough for most of an English set."""
    return " the " in text or " you " in text or " and " in text or " with " in text


def _main(text: str) -> str | None:
    return next((name for name, share in shares(text).items() if share >= MAINLY), None)


def _all_in(text: str) -> set[str]:
    return {name for at in range(0, len(text), READ) for name in shares(text[at : at + READ])}
