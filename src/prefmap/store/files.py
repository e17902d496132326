"""The names of a run folder's files. docs/run-folder.md describes them."""

import json
import re
from pathlib import Path

MANIFEST = "run.json"
RECORDS = "records.parquet"
CONTENT = "content.parquet"
EDGES = "edges.parquet"
PROBES = "probes.parquet"
CALLS = "judge_calls.parquet"
CACHE = "cache.sqlite"
DECISIONS = "decisions.jsonl"
REPORT = "report.html"
FIGURE = "map.png"
QUEUE = "queue.csv"
REVIEWERS = ".reviewers.json"
TRIALS = "trials"
OWN_FILES = (
    MANIFEST,
    RECORDS,
    CONTENT,
    EDGES,
    PROBES,
    CALLS,
    CACHE,
    DECISIONS,
    REPORT,
    FIGURE,
    QUEUE,
    REVIEWERS,
)
NUMBERED = re.compile(r"input-[0-9a-f]{32}\.jsonl|queue-\d+\.csv")


def input_copy(fingerprint: str) -> str:
    return f"input-{fingerprint}.jsonl"


def belongs_to_a_run(path: Path) -> bool:
    """A user may keep files of their own in a run folder, and those don't."""
    if path.name not in (*OWN_FILES, TRIALS) and not NUMBERED.fullmatch(path.name):
        return False
    try:
        return {"format", "finished"} <= json.loads(path.with_name(MANIFEST).read_bytes()).keys()
    except (OSError, ValueError, AttributeError):
        return False
