"""Opening a run for a verb, timing its stages, and saving it with its report."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from prefmap import progress
from prefmap.calls import Place
from prefmap.errors import DamagedFile, InputError, NeedsVerb, PrefmapError, first_line
from prefmap.models.catalog import Catalog
from prefmap.models.usage import Usage
from prefmap.pipeline.refreshing import refresh
from prefmap.report import commands, notices
from prefmap.report.files import stage_report
from prefmap.report.queue_csv import last_written
from prefmap.report.wording import add_sentences
from prefmap.settings import ModelOptions
from prefmap.store import lock, transaction
from prefmap.store.cache import Cache
from prefmap.store.decisions import disagreements
from prefmap.store.draft import Draft
from prefmap.store.files import CACHE
from prefmap.store.folder import RunFolder
from prefmap.store.manifest import Timing
from prefmap.store.results import lost


@contextmanager
def opened(path: Place) -> Iterator[RunFolder]:
    """To read. An error that a verb would mend gains that verb's command."""
    run = RunFolder.open(Path(path))
    try:
        yield run
    except NeedsVerb as error:
        raise InputError(f"{error} First run: {commands.command(run, error.verb)}") from None
    except DamagedFile as error:
        raise InputError(f"{error} To mend it, run: {commands.remake(run)}") from None


@contextmanager
def editing(path: Place) -> Iterator[Draft]:
    """Held against other processes. Nothing is written until `save`."""
    with opened(path) as found, lock.held(found.path):
        run = Draft.open(found.path)
        run.log.standing()  # A damaged log should stop a verb before its work, not after.
        run.manifest.queue_file = last_written(run)
        yield run


@contextmanager
def models_for(run: RunFolder, options: ModelOptions) -> Iterator[Catalog]:
    multilingual = run.manifest.input.is_multilingual
    with (
        Cache.open(run.path / CACHE) as cache,
        Catalog.open(options, cache, multilingual) as models,
    ):
        yield models


@contextmanager
def timed(run: Draft, stage: str, usage: Usage | None = None, computed: int = 0) -> Iterator[None]:
    """Counts the models' work in the block, and leaves out the time that they take to load."""
    usage = usage or Usage()
    before, started = Usage(**vars(usage)), time.perf_counter()
    yield
    seconds = time.perf_counter() - started - (usage.loading_seconds - before.loading_seconds)
    run.manifest.stages[stage] = Timing(
        seconds=round(seconds, 3),
        computed=computed + usage.computed - before.computed,
        cached=usage.cached - before.cached,
    )


def save(run: Draft, had: list[str] | None = None) -> None:
    """All of the run and its report, or nothing. `had` are the results that were there before."""
    decisions, run.manifest.lapsed_decisions = run.decisions(run.entries)
    run.manifest.disagreements = list(disagreements(run.log.standing(run.entries), decisions))
    actions = pa.array([decision.action for decision in decisions.values()], pa.string())
    run.set_column("decision", list(decisions), actions)
    run.count_confirmed(decisions)
    refresh(run)
    add_sentences(run)
    try:
        with transaction.Transaction(run.path) as files:
            run.manifest.stages.pop("report", None)
            with timed(run, "report", computed=len(run.table)):
                stage_report(run, decisions, files)
            run.commit(files)
    except OSError as error:
        landed = transaction.is_pending(run.path)
        raise PrefmapError(notices.not_saved(run.path, first_line(error), landed)) from None
    if cleared := lost(had or [], run.manifest.results):
        progress.note(notices.cleared(cleared))
