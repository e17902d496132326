"""What an export kept and dropped, and how a selection differs from the whole."""

from collections import Counter
from collections.abc import Mapping

from prefmap.exporting.neutral import Evened
from prefmap.exporting.result import ExportResult
from prefmap.report.sentences.data import disagreement_sentences, lapsed_sentences
from prefmap.report.sentences.datamap import ties
from prefmap.report.sentences.words import counted, rows_named
from prefmap.store.findings import Drift, Map, Selection
from prefmap.store.manifest import Manifest

# Each follows a count, as in "3 unreadable".
REASONS = {
    "unreadable": "unreadable",
    "empty_response": "with an empty response",
    "identical_responses": "with identical responses",
    "duplicate": "repeating an earlier row",
    "decision": "by a decision",
    "confirmed_error": "with a label that a judge ruled wrong (--flip corrects these)",
    "contradiction": "contradicted by another row",
    "no_pair": "giving no training pair",
    "does_not_fit": "that the output can't hold (the log says why)",
    "not_selected": "not selected",
    "failed_check": "failing a check of --drop-failing",
    "neutralized": "to even out a shortcut",
    "filtered": "failing --where",
    "suspect": "as the most suspect",
    "over_max_error": "as the likeliest to be wrong, to meet --max-error",
}


def export_sentences(result: ExportResult, manifest: Manifest, of_rules: list[str]) -> list[str]:
    told = [
        f"Wrote {counted(result.written, 'row')} to {result.path}.",
        f"Of {result.read:,} read, kept {result.kept:,} ({result.changed:,} corrected) "
        f"and dropped {result.dropped:,}.",
        *([_dropped(result.reasons)] if result.dropped else []),
        *map(_evened, result.evened),
        *of_rules,
    ]
    if result.pairs_left_out:
        told.append(
            f"Pairs or examples left out as repeated or contradicted: {result.pairs_left_out:,}."
        )
    if result.leaked:
        told.append(
            f"It kept {counted(len(result.leaked), 'leaked row')}, whose prompt is in "
            f"{manifest.settings['eval']} or nearly so: {rows_named(result.leaked)}. To drop "
            "them, add --drop-failing leak --drop-failing near_leak."
        )
    if limit := manifest.input.options.get("limit"):
        told.append(f"The run used --limit {limit}, so no later row is exported.")
    told += disagreement_sentences(result.disagreements)
    return [*told, *lapsed_sentences(result.lapsed), f"Every change is listed in {result.log}."]


def cleaned_by(rule: str | None, drift: list[Drift], manifest: Manifest) -> list[str]:
    if rule:
        return list((manifest.selections or {})[rule].sentences or ())
    return [f"From the full set to the rows kept: {'; '.join(map(_shift, drift))}."] * bool(drift)


def nothing_left(reasons: Mapping[str, int]) -> str:
    return f"Nothing was written, since no row is left. {_dropped(reasons)}"


def selection_sentences(rule: str, found: Selection, data_map: Map | None) -> list[str]:
    told = (
        f"Selected {found.rows:,} of {counted(found.among, 'row')} by {rule}. From the full set to "
        f"the selection: {'; '.join(map(_shift, found.drift))}."
    )
    at_random = ["Rows that have no quality, since they are not in English, were drawn at random."]
    by_quality = data_map and data_map.no_level and rule in (*data_map.regions, "high_quality")
    return [
        told,
        *(ties(data_map) if data_map and rule in data_map.regions else []),
        *at_random * bool(by_quality),
    ]


def _evened(found: Evened) -> str:
    before, after = (
        f"{wins:,} of {counted(wins + lost, 'pair')}" for wins, lost in (found.before, found.after)
    )
    return f"Where only one side has it, {found.name} won {before}, and now wins {after}."


def _dropped(reasons: Mapping[str, int]) -> str:
    counts = (f"{count:,} {REASONS[name]}" for name, count in Counter(reasons).most_common())
    return f"Dropped: {', '.join(counts) or 'none'}."


def _shift(drift: Drift) -> str:
    style = ".0%" if drift.measure.startswith("share") else ",.0f"
    return f"{drift.measure}, {drift.full:{style}} to {drift.selected:{style}}"
