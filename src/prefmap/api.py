"""The verbs, and a finished run as Python sees it. `calls.py` defines their parameters."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa

from prefmap import calls
from prefmap.deliveries.comparison import Comparison
from prefmap.evaluation.rescore import Rescoring
from prefmap.exporting.result import ExportResult
from prefmap.judging.stage import Arbitration
from prefmap.pipeline import deciding, deliveries, evaluating, exports, reading, sampling
from prefmap.pipeline.runs import opened
from prefmap.report.long_summary import long_summary
from prefmap.report.row import row_with_evidence
from prefmap.report.summary import notebook_html, summary
from prefmap.sampling.results import EstimateResult, SampleResult
from prefmap.signatures import takes
from prefmap.store.decisions import Decision
from prefmap.store.files import EDGES
from prefmap.store.findings import Trial
from prefmap.suspects.queue import queue_rows

# What loads SciPy or Flask is imported inside its verb, so that `check` and `--help` don't wait.


@takes(calls.AuditCall)
def audit(call: calls.AuditCall) -> "Run":
    """The main job: checks, the map, influence, a ranked review queue and the report."""
    from prefmap.pipeline import analyses

    return _analysed(analyses.audit, call)


@takes(calls.CheckCall)
def check(call: calls.CheckCall) -> "Run":
    """Read the data and find its faults and shortcuts. Runs no model."""
    return _analysed(reading.check, call)


@takes(calls.MapCall)
def map(call: calls.MapCall) -> "Run":
    """Place each prompt on the data map."""
    from prefmap.pipeline import analyses

    return _analysed(analyses.map_data, call)


@takes(calls.InfluenceCall)
def influence(call: calls.InfluenceCall) -> "Run":
    """Score every edge of the influence graph, and flag the published rules' candidates."""
    from prefmap.pipeline import analyses

    return _analysed(analyses.influence, call)


def _analysed(verb: Callable[[Any], None], call: calls.CheckCall) -> "Run":
    def analyse() -> Run:
        verb(call)
        return Run(call.out)

    return deliveries.within_limits(call, call.out, analyse)


@takes(calls.CompareCall)
def compare(call: calls.CompareCall) -> Comparison:
    """Say which rows changed between two runs, and which rates differ beyond chance."""
    return deliveries.compare(call)


@takes(calls.ShowCall)
def show(call: calls.ShowCall) -> dict[str, Any]:
    """One row and its evidence: its columns, texts and labels, and each probe that scored it."""
    with opened(call.run_path) as run:
        return row_with_evidence(run, call.row)


@takes(calls.ArbitrateCall)
def arbitrate(call: calls.ArbitrateCall) -> Arbitration:
    """Have a judge rule on the suspect rows, or improve the ranking, and test it as it does."""
    return deciding.arbitrate(call)


@takes(calls.ReviewCall)
def review(call: calls.ReviewCall) -> None:
    """Review a run's rows in the browser, and save your decisions.

    Prints the page's address, then serves until interrupted. Other verbs can run meanwhile.
    """
    from prefmap.report.server import serve

    if call.sample:
        sampling.draw_unless_some_wait(call.run_path)
    with opened(call.run_path) as run:
        since = run.log.version()
        serve(run, call.port, call.who, call.sample)
    if call.sample:
        sampling.count_any_answers(call.run_path)
    else:
        deciding.show_any_decisions(call.run_path, since)


@takes(calls.SampleCall)
def sample(call: calls.SampleCall) -> SampleResult:
    """Write a blind random sample, for a person to answer."""
    return sampling.sample(call)


@takes(calls.EstimateCall)
def estimate(call: calls.EstimateCall) -> EstimateResult:
    """Record a sample's answers as decisions, and say how many labels are wrong."""
    return deliveries.within_limits(call, call.run_path, lambda: sampling.estimate(call))


@takes(calls.DecideCall)
def decide(call: calls.DecideCall) -> Decision | list[Decision | None] | None:
    """Record your own decision on a row, or on many. It outranks a judge's.

    Gives the decision that is in force afterwards, or for many rows a list.
    """
    return deciding.decide(call)


@takes(calls.ExportCall)
def export(call: calls.ExportCall) -> ExportResult:
    """Write the cleaned or selected data, and a log of every row dropped or changed."""
    return exports.export(call)


@takes(calls.TrialCall)
def trial(call: calls.TrialCall) -> Trial:
    """Train on each selection, a random subset and the full set, and compare them."""
    return evaluating.trial(call)


@takes(calls.RescoreCall)
def rescore(call: calls.RescoreCall) -> Rescoring:
    """Give models' accuracy on a test set, before and after its repair.

    Each scorer is tested as a model of its own.
    """
    return evaluating.rescore(call)


class Run:
    """Reads its folder afresh each time, so it sees what any verb has done since.

    Each verb that takes a run folder is also a method.
    """

    show, arbitrate, review, decide = show, arbitrate, review, decide
    sample, estimate, compare = sample, estimate, compare
    export, trial, rescore = export, trial, rescore

    def __init__(self, path: calls.Place) -> None:
        with opened(path) as run:
            self.path: Path = run.path

    @property
    def manifest(self) -> dict[str, Any]:
        """run.json"""
        with opened(self) as run:
            return run.manifest.as_dict()

    @property
    def records(self) -> pa.Table:
        """A row for every input row."""
        with opened(self) as run:
            return run.table

    @property
    def joined(self) -> pa.Table:
        """Every input row with its own columns, and those of `records` as prefmap_NAME."""
        return exports.joined(self)

    @property
    def edges(self) -> pa.Table | None:
        """The influence graph, if there is one."""
        with opened(self) as run:
            return run.read(EDGES) if run.manifest.influence else None

    @property
    def queue(self) -> pa.Table:
        """The queued rows, most suspect first. Empty where nothing was ranked."""
        with opened(self) as run:
            return run.table.take(queue_rows(run))

    def summary(self, verbose: bool = False) -> str:
        """At most 200 words. With `verbose`, all that was found and how far to trust it."""
        with opened(self) as run:
            return "\n".join(long_summary(run) if verbose else summary(run))

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def _repr_html_(self) -> str:
        with opened(self) as run:
            return notebook_html(run)


def open_run(path: calls.Place) -> Run:
    """A run that was made earlier, by this release or by any before it."""
    return Run(path)
