"""The verbs that rule on rows: a judge's, and a person's."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from prefmap import progress
from prefmap.calls import ArbitrateCall, DecideCall, Place
from prefmap.errors import InputError, NeedsVerb
from prefmap.judging.budget import Budget
from prefmap.judging.cases import candidate_rows, draw_cases
from prefmap.judging.comparing import FunctionJudge, Judge
from prefmap.judging.evidence import CALL_SCHEMA
from prefmap.judging.rulings import Judging
from prefmap.judging.stage import Arbitration, judge_cases
from prefmap.models.chat.questions import read_instructions
from prefmap.pipeline.refreshing import calls_of, prior_of
from prefmap.pipeline.runs import editing, models_for, save, timed
from prefmap.report.sentences.budget import spent
from prefmap.report.sentences.judge import funnel_sentence
from prefmap.sampling.questions import can_be_asked
from prefmap.sampling.stage import answers_of
from prefmap.settings import ModelOptions, by_name
from prefmap.store.decisions import Decision, DecisionLog, Undo, disagreements, persons_decision
from prefmap.store.draft import Draft
from prefmap.store.files import CALLS
from prefmap.store.manifest import Origin


def arbitrate(call: ArbitrateCall) -> Arbitration:
    guidelines = read_instructions("--guidelines", call.guidelines)
    with editing(call.run_path) as run:
        if run.kind in ("rated", "instructions") and any(
            map(callable, by_name(call.judge).values())
        ):
            raise InputError(
                f"A function compares two responses, and a row of {run.path} has one. Name a chat "
                "model as the judge."
            )
        scale = sorted({x for record in run.records for x in record.labels if x is not None})
        judging = Judging(run.kind, scale, guidelines)
        return _weigh(run, judging, call, call.budget) if call.budget else _rule(run, judging, call)


@contextmanager
def _judges(run: Draft, call: ArbitrateCall, stage: str, origin: Origin) -> Iterator[list[Judge]]:
    with models_for(run, ModelOptions.parse({"dtype": call.dtype})) as models:
        with timed(run, stage, models.usage):
            yield [
                FunctionJudge(name, own)
                if callable(own)
                else models.chat(own, call, f"arbiter:{name}")
                for name, own in by_name(call.judge).items()
            ]
        origin.models |= Origin.of({}, models.used).models


def _rule(run: Draft, judging: Judging, call: ArbitrateCall) -> Arbitration:
    answers, origin = prior_of(run, answers_of(run)).wrong, Origin.of(call.stored())
    candidates = candidate_rows(run, call.top, call.rule)
    cases = draw_cases(run, candidates, answers.keys(), call.controls, call.seed)
    with _judges(run, call, "arbitrate", origin) as judges:
        found = judge_cases(run, cases, judges, judging, answers, call.accept)
    run.store("arbitration", {"arbitration": found.findings, "funnel": None}, origin, found.columns)
    run.entries += found.entries
    save(run)
    sentences = [*(found.findings.sentences or ()), funnel_sentence(run.manifest)]
    confirmed = run.confirmed(run.decisions()[0])
    return Arbitration(found.verdicts, found.findings.applied, confirmed, sentences)


def _weigh(run: Draft, judging: Judging, call: ArbitrateCall, budget: int) -> Arbitration:
    """These calls replace any earlier ones of the same judges. Other judges' calls stay."""
    if "ranking" not in run.manifest.results:
        raise NeedsVerb(f"--budget improves a ranking, and {run.path} has none.")
    records = [record for record in run.records if can_be_asked(record, run.kind)]
    if not records:
        raise InputError(f"{run.path} has no row with text and a label that could be judged.")
    prior, origin = prior_of(run, answers_of(run)), Origin.of(call.stored())
    with _judges(run, call, "budget", origin) as judges:
        made = Budget(records, prior, judging, budget, call.seed).spend(judges)
    calls = [own for own in calls_of(run) if own.judge not in by_name(call.judge)] + made
    table = pa.Table.from_pylist([own._asdict() for own in calls], CALL_SCHEMA)
    run.store("calls", {"judge_weights": None}, origin, tables={CALLS: table})
    save(run)
    return Arbitration({}, False, [], spent(run, len(made), budget), calls=len(made))


def decide(call: DecideCall) -> Decision | list[Decision | None] | None:
    rows = [call.row] if isinstance(call.row, int) else [int(row) for row in call.row]
    with editing(call.run_path) as run:
        in_force, lapsed = run.decisions()
        disputed = disagreements(run.log.standing(), in_force)
        records = run.records_of(rows)
        for row, record in dict(zip(rows, records, strict=True)).items():
            if record is None:
                raise InputError(f"Row {row} could not be read, so no export has it anyway.")
            if call.action != "undo":
                is_copy, by = record.row in run.copies, (call.who, call.reason)
                made = persons_decision(record, call.action, call.label, is_copy, run.scale, *by)
                run.entries.append(
                    replace(made, role="settles") if record.row in disputed else made
                )
            elif undone := in_force.get(record.row) or next(
                (o for o in lapsed if o.row == row), None
            ):
                run.entries.append(Undo(undone.id))
            else:
                raise InputError(f"Row {row} has no decision to undo.")
        save(run)
        in_force, _ = run.decisions()
        now = [in_force.get(record.row) for record in records if record]
        return now[0] if isinstance(call.row, int) else now


def show_any_decisions(run_path: Place, since: str) -> None:
    """Brings report.html up to date after a review."""
    if DecisionLog(Path(run_path).expanduser()).version() != since:
        progress.note("Every decision is saved. Writing them into the report.")
        with editing(run_path) as run:
            save(run)
