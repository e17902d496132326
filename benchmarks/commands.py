"""Whole commands from an empty run folder: time, memory, and how good the printed estimate was.

python -m benchmarks.commands
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import DATA, FILES, WORK, header, row

RUN = WORK / "commands"
SAMPLE = Path(__file__).parents[1] / "examples" / "sample.jsonl"
ESTIMATE = re.compile(r"(Reading responses|Scoring probes): about ([\d.]+) (s|min|h)")
SECONDS = {"s": 1, "min": 60, "h": 3600}


def measure(name, *arguments, fresh=True):
    if fresh:
        shutil.rmtree(RUN, ignore_errors=True)
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        log.seek(0)
        said = log.read()
    if status:
        sys.exit(said)
    estimate = ""
    if found := ESTIMATE.search(said):
        stages = json.loads((RUN / "run.json").read_text())["stages"]
        taken = stages["score" if found[1] == "Reading responses" else "influence"]["seconds"]
        estimate = f"{float(found[2]) * SECONDS[found[3]]:.0f} against {taken:.0f}"
    row(name, f"{seconds:.1f}", f"{usage.ru_maxrss * 1024 / 1e9:.1f}", estimate)


def main():
    def verb(name, data, *options):
        return "-m", "prefmap", name, data, "--out", RUN, *options

    header("Command", "Seconds", "Peak GB", "Longest stage: estimate against actual, s")
    measure("`--help`", "-m", "prefmap", "--help")
    measure(
        "`audit`, the sample, in Python",
        "-c",
        f"import prefmap; prefmap.audit({str(SAMPLE)!r}, {str(RUN)!r})",
    )
    measure("`audit`, the sample", *verb("audit", SAMPLE))
    for name in ("hh", "helpsteer"):
        measure(f"`audit`, {name}", *verb("audit", DATA / FILES[name]))
        measure(f"`audit`, {name}, again", *verb("audit", DATA / FILES[name]), fresh=False)
        measure(
            f"`influence --limit 50`, {name}",
            *verb("influence", DATA / FILES[name], "--limit", 50),
        )


if __name__ == "__main__":
    main()
