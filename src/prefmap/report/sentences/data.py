"""What was read, what the checks found, and decisions that no longer fit."""

from collections.abc import Sequence

from prefmap.checks.junk import REJECTED
from prefmap.records import Kind
from prefmap.report.sentences.words import counted, joined, rows_named
from prefmap.store.findings import ENGLISH, Counts, Input, Lapsed, LengthBias
from prefmap.store.manifest import Manifest

NOTABLE_LANGUAGE = 0.02  # Of the rows. A few lists of names or code are taken for any language.
UNTRUE_QUOTA = (
    "prefmap 0.1 filled the queue to that size whatever the evidence, and not all of its reasons "
    "are true of their rows."
)
PROBLEMS_NAMED, COLUMNS_NAMED = 3, 8
# Each completes "3 rows have ...", and may name one of the check's settings.
FAULTS = {
    "empty_response": "an empty response",
    "identical_responses": "two responses that are the same",
    "tie": "the same label on every response, and so no training pair",
    "missing_label": "a response with no label",
    "rating_conflict": "an overall rating far from the ratings of its aspects",
    "tied_scores": "a winner, though the scores in the same row are a tie",
    "against_scores": "a winner that the scores in the same row put lower",
    "duplicate": "an exact copy in an earlier row",
    "contradiction": "the same responses as another row, with the opposite label",
    "cycle": "a preference that runs in a circle, such as A over B over C over A",
    "near_duplicate": "nearly the same prompt and responses as an earlier row",
    "cut_empty": "a prompt that fills all {max_length:,} tokens, so that no response is left",
    "cut_identical": "two responses that are the same once cut to {max_length:,} tokens",
    "cut_question": "none of the prompt left, if the trainer keeps the last {max_length:,} tokens",
    "leak": "a prompt that is also in {eval}",
    "near_leak": "nearly the same prompt as a row of {eval}",
}
# Each completes "3 rows have a chosen response ...".
JUNK = {
    "looping": "that loops",
    "placeholder": "that holds a placeholder",
    "cut_off": "that seems cut off",
    "template_leak": "with a chat template's markers",
    "other_language": "in another language than its prompt",
    "refusal": "that refuses",
}
WINNERS: dict[Kind, str] = {
    "pairs": "a chosen response",
    "ranked": "a winning response",
    "rated": "a well-rated response",
    "instructions": "a response",
}
# Each follows a count of rows.
BRIEFLY = {
    "empty_response": "with an empty response",
    "identical_responses": "with identical responses",
    "tie": "tied",
    "missing_label": "lacking a label",
    "rating_conflict": "with conflicting ratings",
    "tied_scores": "with a winner but tied scores",
    "against_scores": "with a winner that scores lower",
    "duplicate": "copied exactly",
    "contradiction": "contradicted",
    "cycle": "in a circle of preferences",
    "near_duplicate": "nearly copied",
    "cut_empty": "left with no response by --max-length",
    "cut_identical": "made identical by --max-length",
    "cut_question": "left with no prompt by --max-length",
    "leak": "leaked from the test set",
    "near_leak": "nearly leaked from the test set",
}


def read_sentence(given: Input, counts: Counts) -> str:
    labels = f", with labels from {given.label}" if given.label else ""
    return f"Read {counted(counts.read, 'row')} of {given.name} as {given.layout}{labels}."


def input_sentences(given: Input, counts: Counts, problems: Sequence[str]) -> list[str]:
    """`problems` are those of the first rows that were set aside."""
    told = [read_sentence(given, counts)]
    if counts.set_aside:
        more = "; and so on" if counts.set_aside > len(problems) else ""
        told.append(f"Set aside {counts.set_aside:,}: {'; '.join(problems)}{more}.")
    return told + reading_notes(given) + language_sentences(given)


def language_sentences(given: Input) -> list[str]:
    shares = {name: own for name, own in given.languages.items() if own >= NOTABLE_LANGUAGE}
    if shares.keys() <= {ENGLISH}:
        return []
    named = joined([f"{own:.0%} {name}" for name, own in shares.items()][:4])
    unread = " The cpu preset's models read only the English." * (not given.is_multilingual)
    return [f"By language, the rows are {named}.{unread}"]


def reading_notes(given: Input) -> list[str]:
    told = []
    if left_out := given.exports_left_out:
        what = "it is an export" if len(left_out) == 1 else "they are exports"
        told.append(f"Left out {joined(left_out)}, since {what} that prefmap wrote.")
    if given.reads_part:
        told.append(
            "Only the replies to each tree's first prompt are compared, and no deeper ones."
        )
    if given.with_votes:
        rows = f", from {given.with_votes + given.merged:,} rows" * bool(given.merged)
        have = "pair has" if given.with_votes == 1 else "pairs have"
        rule = "Reliable raters count for more" if given.is_weighted else "The majority wins"
        told.append(f"{given.with_votes:,} {have} several raters' votes{rows}. {rule}.")
    if given.with_media:
        told.append(
            f"No model scores or ranks the {counted(given.with_media, 'row')} with images, video "
            "or audio, since prefmap's models read only text."
        )
    return told + unread_sentences(given)


def unread_sentences(given: Input) -> list[str]:
    if not (columns := given.unread_columns):
        return []
    named = joined([*columns[:COLUMNS_NAMED], *["others"] * (len(columns) > COLUMNS_NAMED)])
    told = [
        f"Columns of text that were not read: {named}. If one belongs to the prompt, add it with "
        "--columns context=NAME."
    ]
    if given.told_apart:
        told.append(f"Rows that differ only there are not taken for copies: {given.told_apart:,}.")
    return told


def only_media(name: str) -> str:
    return (
        f"Every row of {name} has an image, video or audio, and prefmap's models read only text. "
        "prefmap check works on it, and so does a map with --scorer column:NAME."
    )


def rows_have(count: int) -> str:
    return f"{count:,} rows have" if count > 1 else f"{count or 'No'} row has"


def check_sentence(name: str, count: int, found: Manifest) -> str:
    if name in FAULTS:
        return f"{rows_have(count)} {FAULTS[name].format(**found.settings)}."
    if name.startswith(REJECTED):
        return (
            f"{rows_have(count)} a response {JUNK[name.removeprefix(REJECTED)]}, on the rejected "
            "side."
        )
    return f"{rows_have(count)} {WINNERS[found.input.kind]} {JUNK[name]}."


def junk_sentence(name: str, chosen: int, rejected: int, kind: Kind) -> str:
    if kind == "instructions":
        return f"{rows_have(chosen)} a response {JUNK[name]}."
    return (
        f"Rows with a response {JUNK[name]}: {chosen:,} on the chosen side, {rejected:,} on the "
        "rejected."
    )


def brief_fault(name: str, kind: Kind) -> str:
    return BRIEFLY.get(name) or f"with {WINNERS[kind]} {JUNK[name]}"


def edited_queue_sentences(found: Manifest) -> list[str]:
    if not (edited := found.edited_queues):
        return []
    current = f" The queue as it is now is in {found.queue_file[0]}." if found.queue_file else ""
    return [
        f"Left untouched, and perhaps out of date, since you edited: {joined(edited)}.{current}"
    ]


def length_sentence(bias: LengthBias) -> str:
    pairs = counted(bias.pairs, "pair")
    return f"The longer response wins in {bias.longer_wins:.0%} of {pairs} of unequal length."


def lapsed_sentences(lapsed: Sequence[Lapsed]) -> list[str]:
    if not lapsed:
        return []
    verb, whose = ("has", "its row was") if len(lapsed) == 1 else ("have", "their rows were")
    return [
        f"{counted(len(lapsed), 'decision')} {verb} lapsed, since {whose} edited, removed or not "
        f"read: {rows_named([own.row for own in lapsed])}, as numbered at the time. Decide again "
        "where that is still needed."
    ]


def disagreement_sentences(rows: Sequence[int]) -> list[str]:
    if not rows:
        return []
    return [f"Reviewers disagree on {rows_named(rows)}. Settle that with prefmap review or decide."]
