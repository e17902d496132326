"""The random sample, and how many labels its answers say are wrong."""

from pathlib import Path

from prefmap.intervals import Interval
from prefmap.records import Kind
from prefmap.report import commands
from prefmap.report.sentences.words import counted
from prefmap.sampling.questions import Questions
from prefmap.store.findings import Estimate
from prefmap.store.folder import RunFolder

NOTABLE_GAIN = 1.05
UNKNOWN = "How many labels are wrong is not known: only answers to a random sample can tell."
TASKS = {
    "winner": "which response is better",
    "rating": "the rating that the response deserves",
    "fit": "whether the response is fit to train on",
}


def task(questions: Questions) -> str:
    return f"{TASKS[questions.column]}: {questions.allowed}"


def sheet_sentences(path: Path, rows: int, questions: Questions, command: str) -> list[str]:
    return [
        f"Wrote {counted(rows, 'random row')} to {path}, with no label or score.",
        f"In the column {questions.column}, write {task(questions)}.",
        f"Work from the top, skip none, and stop when you like. Then run: {command}",
    ]


def no_answers(run: RunFolder) -> str:
    if run.manifest.sample:
        command = commands.on_run(run, "estimate", "SHEET")
        return (
            f"No answer to the sample of {run.path} is recorded. Fill in its sheet, then run: "
            f"{command}"
        )
    return f"{run.path} has no random sample. Draw one with: {commands.sample(run)}"


def rate_text(found: Interval) -> str:
    return f"{found.value:.1%} (95% interval {found.low:.1%} to {found.high:.1%})"


def nouns(kind: Kind) -> tuple[str, str]:
    return ("response", "unfit") if kind == "instructions" else ("label", "wrong")


def estimate_sentences(found: Estimate, kind: Kind) -> list[str]:
    thing, fault = nouns(kind)
    about = f"Of {counted(found.labels, thing)} as they came"
    if found.answered == found.labels:
        return [
            f"{about}, {found.wrong:,} are {fault} ({found.rate:.1%}), by blind answers on all."
        ]
    ties = f" and {found.ties:,} a tie, which counts as right" if found.ties else ""
    told = [
        f"{about}, an estimated {rate_text(Interval(found.rate, found.low, found.high))} are "
        f"{fault}: about {found.rate * found.labels:,.0f}.",
        f"That is from {counted(found.answered, 'blind answer')} on random rows, which found "
        f"{found.wrong:,} {fault}{ties}.",
    ]
    if kind == "rated":
        told[-1] += " A rating is wrong where it is over a quarter of the scale from the answer."
    if found.gain >= NOTABLE_GAIN:
        told[-1] += f" With the ranking they are worth about {found.gain * found.answered:,.0f}."
    return told


def brief_estimate(found: Estimate, kind: Kind) -> str:
    thing, _ = nouns(kind)
    if found.answered == found.labels:
        return (
            f"{found.wrong:,} of {counted(found.labels, thing)} ({found.rate:.1%}), by blind "
            "answers on all."
        )
    return (
        f"About {found.rate:.1%} of {counted(found.labels, thing)} (95% interval {found.low:.1%} "
        f"to {found.high:.1%}), by {counted(found.answered, 'blind answer')} on random rows."
    )


def more_answers(count: int, within: float) -> str:
    reach = f"to within {100 * within:.3g} points"
    if not count:
        return f"The rate is already known {reach}."
    return f"To know the rate {reach} would take about {counted(count, 'more answer')}."


def skipped(count: int) -> str:
    return (
        f"The sheet has {counted(count, 'row')} with no answer above its last one. If those were "
        "the hard ones, the rate is too low: answer them."
    )


def of_an_export(found: Interval, labels: int, outside: int, kind: Kind) -> str:
    thing, fault = nouns(kind)
    others = f" That leaves out {counted(outside, 'row')} that no sample can check." * bool(outside)
    return (
        f"Of the {counted(labels, thing)} kept, an estimated {rate_text(found)} are "
        f"{fault}.{others}"
    )
