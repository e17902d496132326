"""The report's files, staged beside the results that they show."""

from collections.abc import Mapping

from prefmap.report.listing import on_map
from prefmap.report.page import page
from prefmap.report.queue_csv import stage_queue
from prefmap.store.decisions import Decision
from prefmap.store.files import FIGURE, REPORT
from prefmap.store.folder import RunFolder
from prefmap.store.transaction import Transaction


def stage_report(run: RunFolder, decisions: Mapping[int, Decision], files: Transaction) -> None:
    stage_queue(run, files)
    files.path(REPORT).write_text(page(run, decisions), encoding="utf-8")
    files.remove(FIGURE)
    if on_map(run).any():
        from prefmap.report.figure import draw_map  # matplotlib takes a while to load.

        draw_map(run, files.path(FIGURE))
