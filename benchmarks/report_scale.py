"""The report's size, writing time and time to be usable, on real text with made-up results.

python -m benchmarks.report_scale [--data FILE] [ROWS ...]
"""

import argparse
import shutil
import time
from itertools import cycle
from pathlib import Path

import numpy as np
import pyarrow as pa
from playwright.sync_api import Browser, sync_playwright

import prefmap
from prefmap.data.read import read
from prefmap.graph.metrics import Metrics
from prefmap.pipeline.runs import editing, save
from prefmap.records import Record, transcript
from prefmap.store.files import EDGES
from prefmap.store.findings import Influence
from prefmap.store.folder import RunFolder
from prefmap.store.manifest import Origin

WORK = Path(__file__).with_name("work") / "report_scale"
DATA = Path(__file__).parents[2] / "shared" / "data" / "hh_harmless_test.jsonl.gz"
K = 15
PAINTED = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def made_up_run(source: list[Record], rows: int) -> RunFolder:
    """A real map of random scores, with a made-up graph and queue."""
    rng, texts = np.random.default_rng(0), [(transcript(r.prompt), *r.texts) for r in source]
    # Copies lie far beyond the compressor's window, so the text packs no better than new text.
    data = [
        {"prompt": f"{prompt} {row}", "chosen": chosen, "rejected": rejected}
        for row, (prompt, chosen, rejected) in zip(range(rows), cycle(texts))
    ]
    shutil.rmtree(WORK, ignore_errors=True)
    with editing(prefmap.map(data, WORK, scorer=lambda *_: rng.normal())) as run:
        edges = {"student": np.arange(rows).repeat(K), "teacher": rng.integers(rows, size=K * rows)}
        edges |= {name: rng.normal(size=K * rows) for name in ("similarity", "one_shot", "shift")}
        metrics = {name: rng.normal(size=rows) for name in Metrics._fields}
        graph = Influence(
            mode="choice",
            k=K,
            edges=K * rows,
            too_long=0,
            candidates={},
            opening_ids=[],
            to_user_ids=[],
        )
        columns, tables = metrics | {"candidates": pa.nulls(rows)}, {EDGES: pa.table(edges)}
        run.store("influence", {"influence": graph}, Origin(), columns, tables)
        queue = range(rows // 10)
        run.set_column("suspicion", range(rows), np.linspace(1, 0, rows))
        run.set_column("reasons", queue, [[f"Made up for row {row}."] for row in queue])
        run.set_column("neighbor", queue, rng.integers(rows, size=len(queue)))
        run.set_column("neighbor_similarity", queue, np.ones(len(queue)))
        save(run)
    return run


def measure(browser: Browser, source: list[Record], rows: int) -> list[str]:
    run = made_up_run(source, rows)
    report = run.path / "report.html"

    page = browser.new_page(viewport={"width": 1366, "height": 1300})

    def timed(action) -> str:
        started = time.perf_counter()
        action()
        page.evaluate(PAINTED)
        return f"{time.perf_counter() - started:.2f}"

    def load() -> None:
        page.goto(report.resolve().as_uri())
        page.wait_for_selector("#rows[aria-busy=false]")

    loading = timed(load)
    zooming = timed(lambda: page.dispatch_event("#zoom-in", "click"))
    selecting = timed(lambda: page.locator("#legend button").first.dispatch_event("click"))
    held = page.evaluate("JSON.parse(document.getElementById('data').textContent).queued_with_text")
    page.close()
    return [
        f"{rows:,}",
        f"{run.manifest.stages['report'].seconds:.1f}",
        f"{report.stat().st_size / 1e6:.1f}",
        f"{held:,} of {rows // 10:,}",
        loading,
        zooming,
        selecting,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[20_000, 200_000, 1_000_000])
    parser.add_argument("--data", type=Path, default=DATA, help="Pairs whose text is repeated.")
    arguments = parser.parse_args()
    source = read(arguments.data).records
    print(
        "| Rows | Written in (s) | File (MB) | Queued rows with text | Usable in (s) | Zoom (s) "
        "| Select a region (s) |\n" + "|---:" * 7 + "|"
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for rows in arguments.rows:
            print("|", " | ".join(measure(browser, source, rows)), "|", flush=True)


if __name__ == "__main__":
    main()
