"""What a judge ruled, and how far its test says to trust it."""

from collections import Counter
from collections.abc import Mapping

from prefmap.judging.controls import CONFIDENCE, FEWEST_ANSWERS
from prefmap.report.sentences.words import counted
from prefmap.store.findings import Arbitration
from prefmap.store.manifest import Manifest

AGAINST_CHANCE = {
    "works": "",
    "near chance": " That is little or no better than chance.",
    "can't tell": " These controls are too few to tell whether it beats chance.",
}


def arbitration_sentences(found: Arbitration) -> list[str]:
    told = [*_rulings(found), _controls(found), *_on_the_sample(found)]
    if found.candidates.wrong or found.showing != "works":
        told.append(_outcome(found))
    return told


def funnel_sentence(manifest: Manifest) -> str:
    funnel, judged = manifest.funnel, manifest.arbitration
    assert funnel and judged
    sent = f"Of {counted(funnel.rows, 'row')}, {funnel.candidates:,} went to the judge"
    if judged.passed and judged.faults:
        return (
            f"{sent}, with {funnel.confirmed:,} confirmed as wrong: {funnel.review_saved:.1%} less "
            "to review than every row."
        )
    if wrong := sum(judged.faults.values()):
        return f"{sent}. It ruled {wrong:,} wrong, but did not pass its test."
    return f"{sent}, which ruled none wrong."


def brief_rulings(manifest: Manifest) -> list[str]:
    if not (manifest.funnel and (judged := manifest.arbitration)):
        return []
    wrong, read = sum(judged.faults.values()), counted(len(judged.rows), "suspect")
    doubt = ", but it did not pass its test" * (not judged.passed)
    return [f"A judge read {read} and ruled {wrong or 'none'} wrong{doubt}."]


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in Counter(counts).most_common())


def _rulings(found: Arbitration) -> list[str]:
    wrong, unsure = sum(found.faults.values()), sum(found.doubts.values())
    told = [
        f"Rulings of {' and '.join(found.judges)} on the candidates' labels: {wrong:,} wrong, "
        f"{len(found.rows) - wrong - unsure:,} right, {unsure:,} unsure."
    ]
    if wrong:
        told.append(f"Kinds of fault: {_listed(found.faults)}.")
    if unsure:
        told.append(f"Why unsure: {_listed(found.doubts)}.")
    if found.no_reply:
        told.append(f"The same command asks again where it got this: {found.no_reply}")
    if found.partners_wrong:
        told.append(f"Partners ruled wrong, which is advice only: {found.partners_wrong:,}.")
    return told


def _controls(found: Arbitration) -> str:
    planted, alarms = found.planted, found.unflagged
    if not planted.of:
        return "The judge is untested: no rows served as controls."
    upheld = f" (a person agreed on {alarms.upheld:,})" if alarms.upheld else ""
    return (
        f"The judge caught {planted.wrong:,} of {planted.of:,} planted faults "
        f"({planted.rate:.0%}), and raised an alarm on {alarms.wrong:,} of {alarms.of:,} rows that "
        f"are likely right ({alarms.rate:.0%}){upheld}.{AGAINST_CHANCE[found.showing or 'works']}"
    )


def _on_the_sample(found: Arbitration) -> list[str]:
    hits, alarms = found.sample_hits, found.sample_alarms
    if not (hits and alarms):
        return []
    told = [
        f"In the sample it ruled against {hits.wrong:,} of {counted(hits.of, 'label')} that a "
        f"person found wrong, and against {alarms.wrong:,} of {alarms.of:,} found right."
    ]
    if found.precision_low is not None:
        told.append(
            f"So about {hits.wrong / (hits.wrong + alarms.wrong):.0%} of its rulings against a "
            f"label hold, and at least {int(found.precision_low * 100)}% with {CONFIDENCE:.0%} "
            "confidence."
        )
    return told


def _outcome(found: Arbitration) -> str:
    measure = (
        f"answer at least {2 * FEWEST_ANSWERS} rows from prefmap sample, run prefmap estimate, and "
        "arbitrate again"
    )
    if found.passed:
        unknown = f" Some may be mistaken. To learn how many, {measure}." * (
            not found.sample_alarms
        )
        return f"It passed its test, so its rulings are now decisions.{unknown}"
    if found.applied:
        return "It did not pass its test. Its rulings are decisions only because of --accept."
    told = (
        "It did not pass its test, so its rulings are advice and change no row. --accept applies "
        "them anyway."
    )
    if found.showing == "can't tell":
        return f"{told} More --controls may settle it."
    if found.showing == "works" and not found.sample_alarms:
        return f"{told} Its alarms may be real errors. To find out, {measure}."
    hits, alarms = found.sample_hits, found.sample_alarms
    is_promising = hits and alarms and hits.wrong >= alarms.wrong
    return f"{told} More answers to the sample may settle it." if is_promising else told
