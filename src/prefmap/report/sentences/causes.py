"""What the labels reward, and which slices and raters stand out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from prefmap.causes.columns import TOPIC, names_raters
from prefmap.causes.features import LENGTH, MODEL, POSITION
from prefmap.causes.phrases import OPENER, PHRASE
from prefmap.report.sentences.words import counted, joined, quoted, rows_named
from prefmap.store.findings import Rater, Raters, Share, Shortcut, Slice, Surface
from prefmap.store.manifest import Manifest

# Each completes "A response with ...".
FEATURES = {
    "markdown": "markdown",
    "list": "a list",
    "emoji": "an emoji",
    "refusal": "a refusal",
    "apology": "an apology",
    "sure_opener": 'an opener such as "Sure"',
}
MOST_NAMED = 5


@dataclass(frozen=True)
class Names:
    """What to call raters and models. Their names come from columns that a report may not hold."""

    hidden: dict[str, str] = field(default_factory=dict)

    @classmethod
    def for_sharing(cls, found: Manifest) -> "Names":
        by, hidden = found.settings.get("by") or (), dict[str, str]()
        if found.raters and not names_raters(by):
            hidden |= {own.name: str(at) for at, own in enumerate(found.raters.raters, 1)}
        if found.surface and not set(found.surface.model_columns) <= set(by):
            models = (own.name for own in found.shortcuts or () if own.name.startswith(MODEL))
            hidden |= {name: f"{MODEL}{at}" for at, name in enumerate(models, 1)}
        return cls(hidden)

    def rater(self, rater: Rater) -> str:
        return f"Rater {self.hidden.get(rater.name) or quoted(rater.name)}"

    def shortcut(self, name: str) -> str:
        """As a chart's label."""
        name = self.hidden.get(name, name)
        if name in (LENGTH, POSITION):
            return "being longer" if name == LENGTH else "coming first"
        kind, colon, text = name.partition(":")
        return {
            MODEL: f"model {text}",
            PHRASE: quoted(text),
            OPENER: f"the opening {quoted(text)}",
        }.get(kind + colon) or FEATURES[name]


def shortcut_sentence(found: Shortcut, names: Names) -> str:
    wins, pairs = f"wins {found.wins / found.pairs:.0%}", counted(found.pairs, "pair")
    if found.name == LENGTH:
        return f"The longer response {wins} of {pairs} of unequal length."
    if found.name == POSITION:
        side = "first" if found.rate > 0.5 else "second"
        return (
            f"The first response {wins} of {pairs}: if the order was random, the labeller favours "
            f"the {side}."
        )
    how, has = ("by", "is") if found.name.startswith(MODEL) else ("with", "has it")
    return (
        f"A response {how} {names.shortcut(found.name)} {wins} of the {pairs} where only one {has}."
    )


def shortcut_in_full(found: Shortcut, names: Names) -> str:
    interval = f"95% interval {found.low:.0%} to {found.high:.0%}"
    rate = (
        interval.capitalize()
        if found.name == LENGTH
        else f"Allowing for length, {found.rate:.0%} ({interval})"
    )
    return f"{shortcut_sentence(found, names)} {rate}; see {rows_named(found.rows)}."


def surface_sentences(surface: Surface, shortcuts: Sequence[Shortcut]) -> list[str]:
    if not surface.pairs:
        return ["No two responses to a prompt are labelled differently, so nothing wins or loses."]
    told = []
    if not shortcuts:
        told.append(
            f"In {counted(surface.pairs, 'pair')}, no surface feature such as length or a phrase "
            "was shown to win beyond chance."
        )
    if surface.accuracy is not None:
        told.append(
            f"Surface features alone pick the winner of {surface.accuracy:.0%} of unseen pairs, "
            f"and length alone {surface.by_length:.0%}; a coin gets 50%."
        )
    return told


def slice_name(found: Slice) -> str:
    return f"{found.column} {quoted(found.value)}" if found.value else f"no {found.column}"


def slice_sentence(found: Slice) -> str:
    shares: dict[str, Any] = dict(found) | {POSITION: found.shortcuts.get(POSITION)}
    claims = {
        "errors": "the sample found {} of its labels wrong",
        "disagreement": "{} of its rows look suspect",
        "faults": "{} of its rows have a fault",
        POSITION: "the first response wins {} of its pairs",
    }
    facts = (_against(claims[name], shares[name], "elsewhere") for name in found.worse_in)
    return f"The slice with {slice_name(found)} stands out: {'; '.join(facts)}."


def slices_sentences(slices: Sequence[Slice], most: int = MOST_NAMED) -> list[str]:
    worse = [own for own in slices if own.worse]
    if slices and not worse:
        return [
            f"No {joined(dict.fromkeys(own.column for own in slices), 'or')} was shown to be "
            "worse than the rest."
        ]
    more = [f"More slices that stand out: {len(worse) - most:,}."] * (len(worse) > most)
    return [*map(slice_sentence, worse[:most]), *more]


def suggestion(found: Manifest) -> list[str]:
    if (columns := found.useful_columns) and not found.slices:
        return [f"To see where faults come from, add --by with {joined(columns[:3], 'or')}."]
    return []


def topics_sentences(found: Manifest) -> list[str]:
    if not found.topics:
        return []
    named = "; ".join(f"{name} ({rows:,})" for name, rows in found.topics.rows.items())
    return [f"The prompts were grouped into a column {TOPIC}, named by their words: {named}."]


def raters_sentences(found: Raters, names: Names, is_weighted: bool) -> list[str]:
    alpha = "" if found.alpha is None else f" (Krippendorff's alpha {found.alpha:.2f}; 0 is chance)"
    told = [
        f"{counted(found.count, 'rater')} voted on {counted(found.pairs, 'pair')} with several "
        f"votes. Two votes on a pair agree {found.agreement:.0%} of the time{alpha}."
    ]
    if found.changed:
        pairs = counted(found.changed, "label")
        told.append(
            f"Weighing raters by their reliability changed {pairs} from the majority's."
            if is_weighted
            else f"--consensus weighted, which weighs raters by reliability, would change {pairs}."
        )
    return told + [rater_sentence(own, names) for own in found.raters if own.marks][:MOST_NAMED]


def rater_sentence(rater: Rater, names: Names) -> str:
    claims = {
        "agreement": "agrees with {} of the other votes on a pair",
        "first": "picks the first response {} of the time",
        "longer": "picks the longer response {} of the time",
    }
    facts = (_against(claims[name], getattr(rater, name), "for the others") for name in rater.marks)
    return f"{names.rater(rater)} {'; and '.join(facts)}."


def _against(claim: str, share: Share, where: str) -> str:
    rest = share.rest or 0.0
    style = ".1%" if min(share.rate, rest) < 0.02 else ".0%"
    return f"{claim.format(format(share.rate, style))}, against {rest:{style}} {where}"
