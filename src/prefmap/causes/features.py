"""Surface features by name. Each gives, for every pair, the side that alone has it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np

from prefmap.arrays import Floats
from prefmap.causes.pairs import Pairs
from prefmap.causes.phrases import OPENER, PHRASE, finder
from prefmap.checks.signs import refuses
from prefmap.data.authors import authors_of
from prefmap.errors import InputError

LENGTH, POSITION, MODEL = "length", "position", "model:"
MOST_MODELS = 50
MARKDOWN = re.compile(r"\*\*[^*\n]+\*\*|```|\n#{1,6} \S|\| ?:?-{3}")
ITEM = re.compile(r"\n[ \t]*(?:[-*•]\s|\d{1,3}(?:[.)]\s|[、.](?=[^\d\s])))")
EMOJI = re.compile("[\U0001f300-\U0001faff\u2600-\u27bf\u2b50]")
APOLOGY = re.compile(
    r"(^|[.!?,]\s+|\bi['’]?m |\bi am |\b(so|very|really) )sorry\b|\bi apologi[sz]e|\bmy apolog"
    r"|抱歉|对不起"
)
SURE = re.compile(r"\s*((sure|certainly|of course|absolutely)\b|当然|好的|没问题)")

# Each is given a response in lower case. `in` rules most texts out faster than a pattern does.
IN_TEXT: dict[str, Callable[[str], object]] = {
    "markdown": lambda text: (
        ("**" in text or "```" in text or "# " in text or "---" in text)
        and MARKDOWN.search("\n" + text)
    ),
    "list": lambda text: (first := ITEM.search("\n" + text)) and ITEM.search(text, first.end() - 1),
    "emoji": lambda text: not text.isascii() and EMOJI.search(text),
    "refusal": refuses,
    "apology": lambda text: (
        ("sorry" in text or "apolog" in text or "抱歉" in text or "对不起" in text)
        and APOLOGY.search(text)
    ),
    "sure_opener": SURE.match,
}


def named_features(pairs: Pairs) -> list[str]:
    """Those that this data can have, but for phrases."""
    authors = Counter(authors_of(pairs.responses.records))
    authors.pop("None", None)
    models = [MODEL + name for name, _ in authors.most_common(MOST_MODELS)]
    return [LENGTH, *[POSITION] * bool(_position(pairs).any()), *IN_TEXT, *models]


def sides_of(names: Iterable[str], pairs: Pairs) -> dict[str, Floats]:
    """1 where only the winner has the feature, -1 where only the loser, and else 0."""
    names = list(names)
    finders = {name: own for name in names if (own := _finder(name))}
    has = np.zeros((len(pairs.texts), len(finders)), bool)
    for at, text in enumerate(map(str.lower, pairs.texts) if finders else ()):
        has[at] = [bool(finds(text)) for finds in finders.values()]
    found = {name: pairs.sides(has[:, at]) for at, name in enumerate(finders)}
    found |= {LENGTH: pairs.sides(pairs.responses.lengths), POSITION: _position(pairs)}
    if models := [name for name in names if name.startswith(MODEL)]:
        authors = np.array(authors_of(pairs.responses.records) or [""] * len(pairs.texts), object)
        found |= {name: pairs.sides(authors == name.removeprefix(MODEL)) for name in models}
    return {name: found[name] for name in names}


def refuse_unknown(name: str, found: Iterable[str]) -> None:
    if not (name in (LENGTH, POSITION) or name.startswith(MODEL) or _finder(name)):
        in_data = ", ".join(map(repr, found)) or "none"
        raise InputError(
            f"--neutralize: there is no shortcut {name!r}. Found in this data: {in_data}. It also "
            f"takes {', '.join([LENGTH, POSITION, *IN_TEXT])}, {MODEL}NAME, {PHRASE}TEXT and "
            f"{OPENER}TEXT."
        )


def _finder(name: str) -> Callable[[str], object] | None:
    kind, colon, text = name.partition(":")
    if text and kind + colon in (PHRASE, OPENER):
        return finder(text.lower(), opens=kind + colon == OPENER)
    return IN_TEXT.get(name)


def _position(pairs: Pairs) -> Floats:
    """Nothing where the layout puts its winners on one side, as chosen and rejected do."""
    sizes = np.diff(pairs.responses.starts)
    sides = np.sign(pairs.loser - pairs.winner) * (sizes[pairs.record] == 2)
    return (sides * ((sides > 0).any() and (sides < 0).any())).astype(float)
