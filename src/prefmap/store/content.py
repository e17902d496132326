"""The run's own copy of each record, so that later verbs don't depend on the input file."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path
from threading import Lock
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from prefmap import collector
from prefmap.records import Message, Record, Turns, Vote

ROWS_PER_GROUP = 2048  # Small, since looking up one row reads its whole group.
GROUPS_KEPT = 16
SCHEMA = pa.schema([("row", pa.int64()), ("record", pa.large_binary())])


def write_records(path: Path, records: Sequence[Record]) -> None:
    with pq.ParquetWriter(path, SCHEMA, use_dictionary=False, write_page_checksum=True) as writer:
        for start in range(0, len(records), ROWS_PER_GROUP):
            group = records[start : start + ROWS_PER_GROUP]
            columns = [[record.row for record in group], [_encode(record) for record in group]]
            writer.write_table(pa.table(columns, schema=SCHEMA))


@collector.paused()
def read_records(path: Path) -> list[Record]:
    batches = pq.ParquetFile(path, page_checksum_verification=True).iter_batches(ROWS_PER_GROUP)
    return [_decode(stored) for batch in batches for stored in batch["record"].to_pylist()]


class Held:
    """The file, kept open, so that it stays as it is whatever replaces it in the folder."""

    def __init__(self, path: Path) -> None:
        self._file = pq.ParquetFile(path, page_checksum_verification=True)
        groups = map(self._file.metadata.row_group, range(self._file.num_row_groups))
        self._firsts = [group.column(0).statistics.min for group in groups]
        self._lock, self._group = Lock(), lru_cache(GROUPS_KEPT)(self._read)

    def close(self) -> None:
        self._file.close()

    def records(self, rows: Iterable[int]) -> list[Record]:
        found: list[Record] = []
        for number, own in groupby(sorted(set(map(int, rows))), partial(bisect, self._firsts)):
            if number:
                group = self._group(number - 1)
                wanted = pc.is_in(group["row"], pa.array(list(own), pa.int64()))
                found += map(_decode, group["record"].filter(wanted).to_pylist())
        return found

    def holding(self, text: str) -> list[int]:
        """The rows whose prompt or responses have this text, in any case."""
        needle, as_stored, found = text.lower(), orjson.dumps(text)[1:-1].decode(), []
        for number in range(len(self._firsts)):
            stored = self._read(number)["record"].cast(pa.large_string())
            likely = stored.filter(pc.match_substring(stored, as_stored, ignore_case=True))
            for record in map(_decode, likely.to_pylist()):
                texts = (*(turn.text for turn in record.prompt), *record.texts)
                found += [record.row] * any(needle in own.lower() for own in texts)
        return found

    def _read(self, number: int) -> pa.Table:
        with self._lock:
            return self._file.read_row_group(number)


def _encode(record: Record) -> bytes:
    def turns(messages: Turns) -> list[tuple[Any, ...]]:
        return [(message.role, message.content, message.details) for message in messages]

    responses = [turns(response) for response in record.responses]
    fields = record.row, turns(record.prompt), responses, record.labels, record.reference
    more = (
        record.tools,
        record.media,
        record.variant,
        list(map(tuple, record.votes)),
        record.strength,
    )
    return orjson.dumps((*fields, record.columns, more), default=str)


def _decode(stored: bytes) -> Record:
    def turns(messages: list[list[Any]]) -> Turns:
        return tuple([Message(*message) for message in messages])

    row, prompt, responses, labels, reference, columns, *more = orjson.loads(stored)
    tools, media, variant, votes, strength = more[0] if more else ("", "", "", (), None)
    texts = turns(prompt), tuple(map(turns, responses))
    cast = tuple([Vote(*vote) for vote in votes])
    return Record(
        row, *texts, tuple(labels), reference, columns, tools, media, variant, cast, strength
    )
