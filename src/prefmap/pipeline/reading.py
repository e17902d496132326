"""The first two stages of every verb that reads data, and what becomes of the folder's results."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from prefmap.arrays import Ints
from prefmap.calls import CheckCall
from prefmap.causes.columns import resolve, useful_columns, values_by
from prefmap.causes.pairs import Pairs, prompt_numbers
from prefmap.causes.raters import rate_raters
from prefmap.causes.shortcuts import find_shortcuts
from prefmap.checks.plan import plan_checks
from prefmap.checks.stage import run_checks
from prefmap.data.read import Reader, read, read_all
from prefmap.data.sources import Source, open_source
from prefmap.errors import DamagedFile, InputError
from prefmap.pipeline.runs import save, timed
from prefmap.report import notices
from prefmap.report.queue_csv import last_written
from prefmap.settings import ReadOptions
from prefmap.store import lock
from prefmap.store.decisions import Entry
from prefmap.store.draft import Draft
from prefmap.store.files import OWN_FILES
from prefmap.store.findings import READING
from prefmap.store.folder import RunFolder
from prefmap.store.manifest import Origin, Timing
from prefmap.store.rereading import carried_decisions, reads_alike
from prefmap.store.results import MAKES, lost


@contextmanager
def analysis(verb: str, call: CheckCall, may_score_graph: bool = False) -> Iterator[Draft]:
    """The run with its data read and checked. It is saved if the block succeeds."""
    path, started = Path(call.out).expanduser(), time.perf_counter()
    source = open_source(call.data, call)
    if own := {file.resolve() for file in source.files} & {(path / n).resolve() for n in OWN_FILES}:
        raise InputError(f"{min(own)} is one of the run's own files. Give --out another folder.")
    dataset = read(source, call)
    given, seconds = dataset.describe(call), round(time.perf_counter() - started, 3)
    with lock.claimed(path):
        earlier = _earlier_run(path, call.overwrite)
        had = list(earlier.manifest.results) if earlier else []
        run = Draft.new(path, given, dataset.records, dataset.set_aside, dataset.merged)
        run.log.standing()  # A damaged log should stop a verb before its work, not after.
        same_data = earlier is not None and earlier.manifest.input.identity == given.identity
        if earlier and earlier.manifest.input.reading < READING:
            with suppress(DamagedFile):
                run.entries = carried_decisions(earlier, run)
                same_data = same_data and reads_alike(earlier, run)

        def refuse_to_lose(results: list[str]) -> None:
            if results and not (same_data or call.overwrite):
                raise InputError(notices.would_discard(path, verb, results))

        refuse_to_lose(lost(had, MAKES[verb] | ({"influence"} if may_score_graph else set())))
        if earlier:
            earlier.manifest.queue_file = run.manifest.queue_file = last_written(earlier)
            run = earlier.mended(run) if same_data else run
        if not source.files and not run.has_copy_of_input():
            run.texts[given.files[0]] = source.lines()
        run.manifest.stages["read"] = Timing(seconds=seconds, computed=dataset.row_count, cached=0)
        refuse_to_lose(_check(run, call, earlier, makes_topics=verb == "audit"))
        yield run
        refuse_to_lose(lost(had, run.manifest.results))
        save(run, had)


def check(call: CheckCall) -> None:
    with analysis("check", call):
        pass


def _earlier_run(path: Path, overwrite: bool) -> Draft | None:
    try:
        return Draft.open_if_finished(path)
    except DamagedFile:
        if overwrite:
            return None
        raise


def _check(run: Draft, call: CheckCall, earlier: Draft | None, makes_topics: bool) -> list[str]:
    """Gives the earlier checks that could be neither kept nor repeated."""
    before = earlier.manifest.results["checks"] if earlier else Origin()
    plan = plan_checks(call, before, has_findings=run is earlier)
    records, given = run.records, run.manifest.input
    by = resolve(plan.options.by, records, makes_topics or "topics" in run.manifest.results)
    plan.origin.settings["by"] = by
    with timed(run, "check", computed=len(records)):
        found, prompts = run_checks(records, run.kind, plan.options), prompt_numbers(records)
        found.failing.update({name: run.partners(name) for name in plan.kept})
    given.languages = found.languages
    findings = {
        "checks": found.counts,
        "length_bias": found.length_bias,
        "useful_columns": useful_columns(records, given, by),
    }
    columns = found.columns(len(run.table))
    columns["prompt_id"] = run.by_row(run.rows, prompts)
    columns["by"] = run.by_row(run.rows, values_by(by, records))
    run.store("checks", findings, plan.origin, columns, rows=range(len(run.table)))
    _find_causes(run, prompts)
    return ["leaks"] * plan.loses_leaks


def _find_causes(run: Draft, prompts: Ints) -> None:
    with timed(run, "shortcuts", computed=len(run.records)):
        found, raters = find_shortcuts(Pairs(run.records, prompts)), rate_raters(run.records)
    findings = {"shortcuts": found.found, "surface": found.surface, "raters": raters}
    run.store("shortcuts", findings, Origin(), {"shortcuts": found.column})


def reopen_input(run: RunFolder) -> Reader:
    """The rows that a run was made from, provided that they are still the same."""
    given = run.manifest.input
    source = Source(
        given.name, run.input_files, sheet=given.sheet, encoding=given.options.get("encoding")
    )
    try:
        fingerprint = source.fingerprint()
    except OSError as error:
        raise InputError(notices.input_is_gone(run, error)) from None
    if fingerprint != given.fingerprint:
        raise InputError(notices.input_has_changed(run))
    return Reader(source, ReadOptions(**given.options))


def as_read_now(run: RunFolder, reader: Reader) -> tuple[RunFolder, list[Entry]]:
    """An earlier release may have read less of each row, and would export no more than that."""
    if run.manifest.input.reading == READING:
        return run, []
    dataset = read_all(reader)
    given = run.manifest.input.model_copy(update={"kind": dataset.kind})
    fresh = Draft.new(run.path, given, dataset.records, dataset.set_aside, dataset.merged)
    return fresh, carried_decisions(run, fresh)
