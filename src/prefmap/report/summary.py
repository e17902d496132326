"""A run in at most 200 words: what the command prints, and what the report opens with."""

from dataclasses import dataclass, field
from typing import NamedTuple

from prefmap.checks.junk import JUNK, REJECTED
from prefmap.checks.names import FAULTS
from prefmap.report.sentences import causes, data
from prefmap.report.sentences.causes import Names
from prefmap.report.sentences.datamap import no_level_sentences, ties
from prefmap.report.sentences.estimate import brief_estimate, nouns
from prefmap.report.sentences.judge import brief_rulings
from prefmap.report.sentences.words import counted, joined, printable
from prefmap.report.steps import Step, has_text, is_a_quota, next_steps, to_learn_the_rate
from prefmap.report.templates import render
from prefmap.store.files import REPORT
from prefmap.store.folder import RunFolder

MOST_WORDS = 200
KINDS_NAMED, SHORTCUTS_NAMED = 4, 3
# What is said last, where the words run out.
ALWAYS, URGENT, USEFUL, SPARE = range(4)


class Line(NamedTuple):
    text: str | Step
    need: int = ALWAYS


@dataclass
class Answer:
    name: str
    question: str
    lines: list[Line] = field(default_factory=list)


def summary(run: RunFolder) -> list[str]:
    opening, *others = answers(run, Names())
    told = [str(line.text) for line in opening.lines]
    for answer in others:
        told += ["", answer.question, *(f"  {line.text}" for line in answer.lines)]
    return list(map(printable, [*told, "", _closing(run)]))


def notebook_html(run: RunFolder) -> str:
    return render(
        "notebook.html", run=run.manifest, answers=answers(run, Names()), report=run.path / REPORT
    )


def answers(run: RunFolder, names: Names) -> list[Answer]:
    things, fault = nouns(run.kind)
    found = [
        Answer("read", "", _read(run)),
        Answer("wrong", f"How many {things}s are {fault}?", _wrong(run)),
        Answer("broken", "What is broken?", _broken(run, names)),
        Answer("teaches", "What does the data teach?", _teaches(run, names)),
        Answer("next", "What next?", [Line(next_steps(run)[0])]),
    ]
    room = MOST_WORDS - _words(_closing(run), *(answer.question for answer in found))
    left_out = set()
    for line in sorted((own for answer in found for own in answer.lines), key=lambda o: o.need):
        if line.need == ALWAYS or _words(line.text) <= room:
            room -= _words(line.text)
        else:
            left_out.add(line)
    for answer in found:
        answer.lines = [line for line in answer.lines if line not in left_out]
    return found


def _closing(run: RunFolder) -> str:
    return f"The rest is in {run.path / REPORT}, and --verbose prints it."


def _words(*texts: object) -> int:
    return sum(len(str(text).split()) for text in texts)


def _lines(sentences: list[str], need: int) -> list[Line]:
    return [Line(own, need) for own in sentences]


def _read(run: RunFolder) -> list[Line]:
    found = run.manifest
    return [
        Line(data.read_sentence(found.input, found.counts)),
        *_lines(data.reading_notes(found.input), URGENT),
        *_lines(data.language_sentences(found.input), USEFUL),
        *_lines(no_level_sentences(found.map) if found.map else [], URGENT),
        *_lines(data.lapsed_sentences(found.lapsed_decisions), URGENT),
        *_lines(data.disagreement_sentences(found.disagreements), URGENT),
        *_lines(data.edited_queue_sentences(found), URGENT),
    ]


def _wrong(run: RunFolder) -> list[Line]:
    found, lines = run.manifest, []
    if found.estimate:
        lines.append(Line(brief_estimate(found.estimate, run.kind)))
    elif step := to_learn_the_rate(run):
        lines += [Line("It is not known yet."), Line(step)]
    else:
        lines.append(Line("It is not known: no row is only text."))
    if queued := int(run.has("reasons").sum()):
        look = "looks" if queued == 1 else "look"
        lines.append(
            Line(f"{counted(queued, 'row')} {look} suspect. That is not a count of errors.")
        )
        lines += _lines([data.UNTRUE_QUOTA] * is_a_quota(found), URGENT)
    elif run.has("suspicion").any():
        lines.append(Line("No row stands out as suspect, which does not make them right."))
    elif found.self_test and has_text(found):
        lines.append(
            Line("prefmap can't tell which: none of its methods passed a test on this data.")
        )
    return lines + _lines(brief_rulings(found), URGENT)


def _broken(run: RunFolder, names: Names) -> list[Line]:
    found, lines = run.manifest, []
    counts = {name: own.count for name, own in (found.checks or {}).items() if own.count}
    faults = sorted((name for name in counts if name in FAULTS), key=lambda name: -counts[name])
    if len(faults) == 1:
        lines.append(Line(data.check_sentence(faults[0], counts[faults[0]], found)))
    elif faults:
        kinds = [f"{counts[name]:,} {data.brief_fault(name, run.kind)}" for name in faults]
        more = len(kinds) - KINDS_NAMED
        kinds[KINDS_NAMED:] = [counted(more, "other kind")] if more > 1 else kinds[KINDS_NAMED:]
        rows = len(run.failing(*FAULTS))
        lines.append(Line(f"{data.rows_have(rows)} a fault: {joined(kinds)}."))
    else:
        lines.append(
            Line(
                f"No {'readable ' * bool(found.counts.set_aside)}row has a fault that a check can "
                "see."
            )
        )
    if aside := found.counts.set_aside:
        first = run.table["set_aside"].drop_null()[0].as_py()
        lines.append(Line(f"{counted(aside, 'row')} could not be read."))
        lines.append(
            Line(f"{'The first is ' if aside > 1 else 'It is '}{first.rstrip('.')}.", URGENT)
        )
    slices = causes.slices_sentences(found.slices or [], most=2)
    is_worse = any(own.worse for own in found.slices or ())
    lines += _lines(slices, URGENT if is_worse else SPARE if found.topics else USEFUL)
    marked = [own for own in (found.raters.raters if found.raters else ()) if own.marks]
    lines += _lines([causes.rater_sentence(own, names) for own in marked[::-1][:2]], USEFUL)
    if meant := len(run.failing(*(REJECTED + name for name in JUNK if name in FAULTS))):
        lines.append(
            Line(
                f"{data.rows_have(meant)} junk on the rejected side, which may be intended.", SPARE
            )
        )
    return lines + _lines(causes.suggestion(found), USEFUL)


def _teaches(run: RunFolder, names: Names) -> list[Line]:
    found = run.manifest
    if found.surface is None:
        return [Line("This run is older than the search for shortcuts. prefmap check adds it.")]
    shortcuts = found.shortcuts or []
    told = [causes.shortcut_sentence(own, names) for own in shortcuts[:SHORTCUTS_NAMED]]
    lines = list(map(Line, told, (ALWAYS, USEFUL, SPARE)))
    for sentence in found.surface.sentences or ():
        lines.append(Line(sentence, USEFUL if lines else ALWAYS))
    if not found.self_test:  # Then a map or a graph is what was asked for.
        made = [
            str(own.sentences[0]) for own in (found.map, found.influence) if own and own.sentences
        ]
        lines += _lines(made + (ties(found.map) if found.map else []), URGENT)
    if refusals := found.checks and found.checks["refusal"].count:
        lines.append(
            Line(f"{data.rows_have(refusals)} {data.WINNERS[run.kind]} that refuses.", SPARE)
        )
    return lines
