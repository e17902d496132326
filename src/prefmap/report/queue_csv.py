"""The review queue as a CSV."""

import hashlib
from collections.abc import Sequence
from itertools import count

from prefmap.errors import DamagedFile
from prefmap.records import transcript
from prefmap.report.sentences.measures import caveats
from prefmap.report.spreadsheets import csv_bytes
from prefmap.store.files import QUEUE
from prefmap.store.folder import RunFolder
from prefmap.store.transaction import Transaction
from prefmap.suspects.queue import queue_rows

EVIDENCE = ("row", "suspicion", "reasons", "neighbor", "verdict")


def stage_queue(run: RunFolder, files: Transaction) -> None:
    """A file that the user has typed in is theirs, so the queue then takes another name."""
    ours, written = run.manifest.queue_file or (None, None)
    if ours and (run.path / ours).is_file() and _hash((run.path / ours).read_bytes()) == written:
        files.remove(ours)
    else:
        ours = None
    run.manifest.queue_file, run.manifest.edited_queues = None, []
    for name in (QUEUE if number == 1 else f"queue-{number}.csv" for number in count(1)):
        if name == ours or not (run.path / name).exists():
            break
        run.manifest.edited_queues.append(name)
    if run.has("reasons").any():
        files.path(name).write_bytes(
            content := _queue_csv(run, caveats(run.manifest).get("verdict"))
        )
        run.manifest.queue_file = name, _hash(content)


def last_written(run: RunFolder) -> tuple[str, str] | None:
    """Format 1 has no hash of its queue, but the same results give the same file."""
    try:
        if run.manifest.queue_file is None and (run.path / QUEUE).exists():
            return QUEUE, _hash(_queue_csv(run))
    except DamagedFile:
        return None
    return run.manifest.queue_file


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _queue_csv(run: RunFolder, doubt: str | None = None) -> bytes:
    rows = queue_rows(run)
    records = run.records_at(rows)
    present = [name for name in EVIDENCE if name in run.table.column_names]
    widest = max((len(record.responses) for record in records.values()), default=0)
    responses = [f"{name}_{n + 1}" for n in range(widest) for name in ("response", "label")]
    lines: list[Sequence[object]] = [[*EVIDENCE, "prompt", *responses]]
    for found in run.table.select(present).take(rows).to_pylist():
        record = records[found["row"]]
        if found.get("verdict") and doubt:
            found["verdict"] += f" (the judge {doubt})"
        cells = [*map(found.get, EVIDENCE), transcript(record.prompt)]
        for labelled in zip(record.texts, record.labels, strict=True):
            cells += labelled
        cells += [None] * 2 * (widest - len(record.responses))
        lines.append(cells)
    return csv_bytes(lines)
