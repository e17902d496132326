"""Holding a run to its limits, and comparing two runs."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from prefmap import collector
from prefmap.calls import CompareCall, Place
from prefmap.deliveries.comparison import Comparison, compare_runs
from prefmap.deliveries.limits import parse_limits, passed_limits
from prefmap.errors import LimitPassed
from prefmap.pipeline.runs import opened
from prefmap.report.sentences.deliveries import comparison_sentences, limit_line
from prefmap.settings import LimitOptions

Result = TypeVar("Result")


def within_limits(options: LimitOptions, run_path: Place, verb: Callable[[], Result]) -> Result:
    """A mistyped limit stops the verb before its work. One that is passed stops nothing."""
    limits = parse_limits(options.fail_on)
    result = verb()
    with opened(run_path) as run:
        if passed := passed_limits(limits, run):
            raise LimitPassed(list(map(limit_line, passed)), result)
    return result


@collector.paused()
def compare(call: CompareCall) -> Comparison:
    with opened(call.run_path) as first:
        _ = first.table, first.records  # Here, so that any damage is put down to this run.
    with opened(call.other) as second:
        found = compare_runs(first, second)
    return replace(found, sentences=comparison_sentences(found, first.path, second.path))
