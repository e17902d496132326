"""Seconds for each verb that runs no model, as a command and in Python, on few rows and on many.

python -m benchmarks.verbs FILE [--rows 1000 200000]

The rows are check_scale's. Their suspicion and the answers are made up: only time is measured.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

import prefmap
from benchmarks.check_scale import remixed_rows
from benchmarks.common import WORK, header, row
from prefmap.pipeline.runs import editing, save
from prefmap.settings import flag
from prefmap.store.findings import SelfTest
from prefmap.store.manifest import Origin

FOLDER = WORK / "verbs"


def ranked_run(real, count, rng):
    data = FOLDER / "pairs.jsonl"
    with data.open("w", encoding="utf-8") as file:
        file.writelines(
            json.dumps(own, ensure_ascii=False) + "\n" for own in remixed_rows(real, count)
        )
    with editing(prefmap.check(data, FOLDER / "run")) as run:
        columns = {
            "suspicion": rng.beta(1, 4, count),
            "reasons": pa.nulls(count, pa.list_(pa.string())),
            "neighbor": pa.nulls(count, pa.int64()),
            "neighbor_similarity": pa.nulls(count, pa.float64()),
        }
        run.store("ranking", {"signals": {}, "self_test": SelfTest(faults={})}, Origin(), columns)
        save(run)
    return prefmap.open_run(run.path)


def seconds_to_review(run_path):
    """Until the command has printed its address."""
    command = [sys.executable, "-m", "prefmap", "review", run_path]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        assert server.stdout.readline().startswith(b"http")
        server.kill()
    return time.perf_counter() - started


def both_ways(verb, *arguments, **options):
    flags = [
        own for name, value in options.items() for own in (flag(name), value) if own is not True
    ]
    command = [sys.executable, "-m", "prefmap", verb, *map(str, (*arguments, *flags))]
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    middle = time.perf_counter()
    getattr(prefmap, verb)(*arguments, **options)
    return f"{middle - started:.1f} / {time.perf_counter() - middle:.1f}"


def measure(real, count):
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    run = ranked_run(real, count, rng := np.random.default_rng(0)).path
    sheet, out, guesses = FOLDER / "sheet.jsonl", FOLDER / "out.jsonl", FOLDER / "model.csv"
    guesses.write_text("row,choice\n" + "".join(f"{own},{own % 2}\n" for own in range(count)))
    found = {"check": both_ways("check", FOLDER / "pairs.jsonl", out=run)}
    found["sample"] = both_ways("sample", run, sheet, overwrite=True)
    lines = [json.loads(own) | {"winner": int(rng.integers(1, 3))} for own in sheet.open("rb")]
    sheet.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return found | {
        "estimate": both_ways("estimate", run, sheet),
        "decide": both_ways("decide", run, 7, "drop"),
        "show": both_ways("show", run, 7),
        "review, to start": f"{seconds_to_review(run):.1f}",
        "compare": both_ways("compare", run, run),
        "rescore": both_ways("rescore", run, guesses),
        "export": both_ways("export", run, out),
        "export --max-error": both_ways("export", run, out, max_error=0.3),
        "export --select confident": both_ways("export", run, out, select="confident"),
        "export --neutralize length": both_ways("export", run, out, neutralize="length"),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", type=Path, help="a file of pairs to take the words from")
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 200_000])
    given = parser.parse_args()
    found = [measure(given.real, count) for count in given.rows]
    header("Seconds: command / Python", *(f"{count:,} rows" for count in given.rows))
    for name in found[0]:
        row(f"`{name}`", *(own[name] for own in found))
    shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main()
