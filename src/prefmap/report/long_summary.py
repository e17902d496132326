"""All that a run found and how far to trust it: --verbose, and the report's Evidence."""

from prefmap.checks.junk import JUNK, REJECTED
from prefmap.report.sentences import causes
from prefmap.report.sentences.data import (
    UNTRUE_QUOTA,
    check_sentence,
    disagreement_sentences,
    edited_queue_sentences,
    junk_sentence,
    lapsed_sentences,
)
from prefmap.report.sentences.estimate import UNKNOWN
from prefmap.report.sentences.judge import funnel_sentence
from prefmap.report.sentences.words import counted, printable
from prefmap.report.steps import has_text, is_a_quota, next_steps, to_learn_the_rate
from prefmap.store.files import REPORT
from prefmap.store.findings import Findings
from prefmap.store.folder import RunFolder
from prefmap.store.manifest import Manifest, Skipped


def long_summary(run: RunFolder) -> list[str]:
    found = run.manifest
    told = [
        *sentences_of(found.input),
        *(sentences_of(found.estimate) or [UNKNOWN] * has_text(found)),
        *queue_sentences(run),
        *lapsed_sentences(found.lapsed_decisions),
        *disagreement_sentences(found.disagreements),
        *(_checks(found) or ["No row fails a check."]),
        *_causes(found),
        *sentences_of(found.map, found.influence),
        *trust_sentences(found),
        f"Report: {run.path / REPORT}",
        *map(str, filter(None, [to_learn_the_rate(run), *next_steps(run)])),
    ]
    return list(map(printable, told))


def sentences_of(*entries: Findings | None) -> list[str]:
    return [text for entry in entries if entry for text in entry.sentences or ()]


def queue_sentences(run: RunFolder) -> list[str]:
    found, told = run.manifest, []
    if queued := int(run.has("reasons").sum()):
        told.append(f"The review queue holds {counted(queued, 'row')}, most suspect first.")
        told.append(
            UNTRUE_QUOTA
            if is_a_quota(found)
            else "A signal that passed its test speaks against each, but not each is wrong."
        )
    elif run.has("suspicion").any():
        told.append("The rows are ranked, but none has enough against it for the review queue.")
    return told + edited_queue_sentences(found) + ([funnel_sentence(found)] if found.funnel else [])


def trust_sentences(found: Manifest) -> list[str]:
    told = sentences_of(found.self_test, found.pilot, found.judge_weights, found.arbitration)
    if (ranking := found.results.get("ranking")) is None:
        how = ": that takes an audit." if has_text(found) else "."
        told.insert(0, f"No row is ranked as suspect{how}")
    elif found.influence and "influence" not in ranking.made_from:
        told.append("The audit did not use the influence graph. With --influence full it does.")
    return told + [
        f"The {name} stage was skipped: {stage.skipped.rstrip('.')}."
        for name, stage in found.stages.items()
        if isinstance(stage, Skipped)
    ]


def _checks(found: Manifest) -> list[str]:
    counts = {name: own.count for name, own in (found.checks or {}).items()}
    return [
        junk_sentence(name, count, counts[REJECTED + name], found.input.kind)
        if name in JUNK
        else check_sentence(name, count, found)
        for name, count in counts.items()
        if (count and not name.startswith(REJECTED)) or counts.get(REJECTED + name)
    ]


def _causes(found: Manifest) -> list[str]:
    shortcuts = found.shortcuts or []
    told = [str(own.sentence) for own in shortcuts] + sentences_of(found.surface)
    if found.length_bias and not any(own.name == "length" for own in shortcuts):
        told.append(str(found.length_bias.sentence))
    slices = found.slices or []
    told += causes.topics_sentences(found) + causes.slices_sentences(slices, most=len(slices))
    return told + causes.suggestion(found) + sentences_of(found.raters)
