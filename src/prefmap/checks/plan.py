"""Which optional checks to run. One that was asked for once stays with the run."""

from dataclasses import dataclass
from pathlib import Path

from prefmap.checks.cutoffs import CUTS
from prefmap.checks.leakage import LEAKS
from prefmap.settings import CheckOptions
from prefmap.store.manifest import Origin


@dataclass(frozen=True)
class CheckPlan:
    options: CheckOptions
    kept: tuple[str, ...]  # The checks whose earlier findings stand, and are not run.
    origin: Origin
    loses_leaks: bool


def plan_checks(given: CheckOptions, before: Origin, has_findings: bool) -> CheckPlan:
    """`has_findings` says that the earlier findings are there, and are about the same data."""
    origin, earlier = Origin.of(given.stored(CheckOptions)), before.settings | before.paths
    options, kept, loses_leaks = dict(origin.settings), tuple[str, ...](), False

    def take_over(names: tuple[str, ...], checks: tuple[str, ...], run_again: bool) -> None:
        nonlocal kept
        origin.settings |= {name: before.settings[name] for name in names}
        origin.paths |= {name: before.paths[name] for name in names if name in before.paths}
        options.update({name: earlier[name] for name in names if run_again})
        kept += () if run_again else checks

    if given.max_length is None and earlier.get("max_length"):
        take_over(("max_length", "tokenizer"), CUTS, run_again=not has_findings)
    if not given.by and earlier.get("by") and has_findings:
        take_over(("by",), (), run_again=True)
    if given.eval is None and earlier.get("eval"):
        # Leaks are looked for again wherever they can be, since the test set may have changed.
        is_there = "eval" in before.paths and Path(before.paths["eval"]).exists()
        if not (loses_leaks := not (is_there or has_findings)):
            take_over(("eval",), LEAKS, run_again=is_there)
    return CheckPlan(CheckOptions.parse(options), kept, origin, loses_leaks)
