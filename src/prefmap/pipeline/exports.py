"""The export verb."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from prefmap.calls import ExportCall, Place
from prefmap.checks.leakage import LEAKS
from prefmap.data.read import Reader
from prefmap.errors import InputError
from prefmap.exporting import bulk, columns
from prefmap.exporting.bulk import ErrorsLeft
from prefmap.exporting.changes import Changes, clean
from prefmap.exporting.neutral import Evened, neutralize
from prefmap.exporting.result import ExportResult
from prefmap.exporting.rows import output_rows
from prefmap.exporting.target import Target
from prefmap.pipeline.reading import as_read_now, reopen_input
from prefmap.pipeline.runs import editing, opened, save
from prefmap.report.sentences import estimate as estimate_words
from prefmap.report.sentences import export as words
from prefmap.sampling.stage import Estimated, answers_of
from prefmap.settings import SelectOptions
from prefmap.store.decisions import Decision, disagreements
from prefmap.store.draft import Draft
from prefmap.store.findings import Selection
from prefmap.store.folder import RunFolder
from prefmap.store.manifest import Origin

NEEDED_BY = {"influence": "influence", "ranking": "confident"}  # Each result, by a selection.


def export(call: ExportCall) -> ExportResult:
    """Only a selection is entered in the run, so any other export only reads it."""
    with (editing if call.select else opened)(call.run_path) as run:
        reader, target = reopen_input(run), Target(run, call)
        data, carried = as_read_now(run, reader)
        decisions, lapsed = data.decisions(carried)
        changes = clean(data, decisions, call.flip)
        estimated = Estimated.of(run, answers) if (answers := answers_of(run)) else None
        reads_columns = call.annotate or call.where is not None
        table = _as_of_now(run, decisions, estimated) if reads_columns else run.table
        rows, shift = output_rows(data, reader, changes, call, table), []
        errors = ErrorsLeft(estimated, changes) if estimated else None
        before, evened = list(changes.kept.values()), []
        if call.bulk_rules and before:
            from prefmap.exporting.drift import drift  # SciPy takes a while to load.

            evened = _apply_rules(run, table, reader, changes, errors, call)
            rows = output_rows(data, reader, changes, call, table)
            shift = drift(run, before, changes.kept, call.balance) if changes.kept else []
        if not changes.kept:
            raise InputError(words.nothing_left(changes.dropped))
        if isinstance(run, Draft):
            _store_selection(
                run, Selection(rows=len(changes.kept), drift=shift, among=len(before)), call
            )
        with target.writing(rows, changes):
            if isinstance(run, Draft):
                save(run)
        kept, dropped = changes.kept_rows, changes.dropped
        # The sample says how errors go with suspicion, and not with what another rule picks by.
        errors = None if call.select or call.where or call.neutralize else errors
        result = ExportResult(
            target.path,
            target.log,
            read=kept + dropped.total(),
            kept=kept,
            changed=len(changes.changed),
            dropped=dropped.total(),
            written=len(rows) if isinstance(rows, list) else kept,
            reasons=dict(dropped),
            pairs_left_out=changes.pairs_left_out,
            leaked=[row for row in run.failing(*LEAKS).tolist() if row in changes.kept],
            lapsed=lapsed,
            disagreements=list(disagreements(run.log.standing(), decisions)),
            drift=shift,
            evened=evened,
            error=errors.rate if errors else None,
        )
        told = words.cleaned_by(call.select, shift, run.manifest)
        if errors and result.error and (labels := errors.labels):
            told.append(
                estimate_words.of_an_export(
                    result.error, labels, len(changes.kept) - labels, run.kind
                )
            )
        return replace(result, sentences=words.export_sentences(result, run.manifest, told))


def joined(run_path: Place) -> pa.Table:
    with opened(run_path) as run:
        return columns.joined(run.table, reopen_input(run))


def _as_of_now(
    run: RunFolder, decisions: dict[int, Decision], estimated: Estimated | None
) -> pa.Table:
    """records.parquet with what a review in the browser has added since it was saved."""
    actions = [own.action if (own := decisions.get(row)) else None for row in range(len(run.table))]
    fresh = {"decision": pa.array(actions, pa.string())}
    if estimated:
        chances = np.full(len(run.table), np.nan)
        chances[estimated.rows] = estimated.calibration.chances
        fresh["p_wrong"] = pa.array(chances, from_pandas=True)
    return pa.table(dict(zip(run.table.column_names, run.table.columns, strict=True)) | fresh)


def _apply_rules(
    run: RunFolder,
    table: pa.Table,
    reader: Reader,
    changes: Changes,
    errors: ErrorsLeft | None,
    call: ExportCall,
) -> list[Evened]:
    for name in call.drop_failing:
        bulk.drop_failing(run, changes, name)
    if call.where is not None:
        passed = columns.passing(run, table, reader, call.where)
        changes.keep_only(passed, "filtered", f"it fails {call.where}")
    if call.drop_suspects is not None and changes.kept:
        bulk.drop_suspects(run, changes, call.drop_suspects)
    if call.select and changes.kept:
        from prefmap.exporting.selection import select_rows  # SciPy takes a while to load.

        changes.keep_only(select_rows(run, changes, call), "not_selected", f"outside {call.select}")
    evened = neutralize(run, changes, call.neutralize) if call.neutralize and changes.kept else []
    if call.max_error is not None:
        if errors is None:
            raise InputError(f"--max-error needs an error rate. {estimate_words.no_answers(run)}")
        if errors.rate.value > call.max_error:
            bulk.require_ranking(run, "--max-error")
        errors.drop_down_to(call.max_error)
    return evened


def _store_selection(run: Draft, found: Selection, call: ExportCall) -> None:
    found.settings = call.stored(SelectOptions)
    selections = (run.manifest.selections or {}) | {str(call.select): found}
    unused = {need for need, rule in NEEDED_BY.items() if rule not in selections}
    run.store("selections", {"selections": selections}, Origin(), made_without=unused)
