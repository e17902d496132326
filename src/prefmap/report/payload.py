"""The data inside the page: a few numbers for every row, and text for as many rows as fit."""

import base64
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prefmap.arrays import Ints
from prefmap.causes.slices import shortcut_counts, slice_columns
from prefmap.checks.names import HARMLESS
from prefmap.report.charts import SET_ASIDE, shortcut_key
from prefmap.report.details import detail_batches
from prefmap.report.listing import extreme_rows, listed_rows, without_repeats
from prefmap.report.sentences import measures
from prefmap.report.sentences.causes import Names
from prefmap.store.decisions import Decision
from prefmap.store.folder import RunFolder
from prefmap.suspects.queue import queue_rows

NUMBERS = "suspicion", "p_wrong", *measures.MAP_NUMBERS, *measures.INFLUENCE_NUMBERS
CATEGORIES = "region", "verdict", "decision"
VOTE = "further_vote"

FILE_BYTES = 26_000_000  # For numbers and text together, which keeps the file under 30 MB.
LEAST_TEXT_BYTES = 10_000_000
UNPACKED_BYTES, MOST_TEXTS = 48_000_000, 60_000  # More would keep a browser waiting.
FIRST = 500  # This much of the list, with its partners, and of the sample go in before the rest.

Column = dict[str, Any]


def payload(
    run: RunFolder, names: Names, decisions: Mapping[int, Decision] | None
) -> dict[str, Any]:
    """With no `decisions` it is for the review's server, and holds no text."""
    found, listed, queue = run.manifest, listed_rows(run), queue_rows(run)
    columns = dict(_columns(run, listed, names))
    room = max(FILE_BYTES - len(orjson.dumps(columns)), LEAST_TEXT_BYTES)
    texts, with_text = ([], []) if decisions is None else _texts(run, listed, decisions, room)
    return {
        "rows": len(run.table),
        "kind": run.kind,
        "served": decisions is None,
        "scorer": found.map and {"head": "the reward head"}.get(found.map.scorer, found.map.scorer),
        "borders": dict(borders) if (borders := found.map and found.map.borders) else None,
        "regions": measures.REGIONS,
        "meanings": measures.MEANINGS,
        "caveats": measures.caveats(found),
        "harmless": HARMLESS,
        "queued": len(queue),
        "listed": len(listed),
        "with_text": len(with_text),
        "queued_with_text": int(np.isin(queue, with_text).sum()),
        "columns": columns,
        "texts": texts,
    }


def _columns(run: RunFolder, listed: Ints, names: Names) -> Iterator[tuple[str, Column]]:
    place = np.full(len(run.table), np.nan)
    place[listed] = np.arange(1, len(listed) + 1)
    yield "place", {"values": _floats(place)}
    for name in (own for own in NUMBERS if run.has(own).any()):
        yield name, {"values": _floats(_rounded(run.numbers(name)))}
    for name in (own for own in CATEGORIES if run.has(own).any()):
        yield name, _category(run.table[name])
    issues = pc.binary_join(run.table["issues"].cast(pa.list_(pa.string())), ",")
    for column, name in (("set_aside", SET_ASIDE), ("merged_into", VOTE)):
        issues = pc.if_else(pa.array(run.has(column)), name, issues)
    yield "issues", _category(issues) | {"lists": True}
    if run.manifest.estimate:
        is_answered = np.isin(chances := run.numbers("p_wrong"), (0, 1))
        yield "answer", _coded(["right", "wrong"], np.where(is_answered, chances, np.nan))
    for name, values in slice_columns(run).items():
        yield f"by:{name}", _category(values) | {"title": name}
    counts = shortcut_counts(run)
    for shortcut in run.manifest.shortcuts or ():
        wins, losses = counts[shortcut.name]
        coded = _coded(["wins", "loses"], np.where(wins == losses, np.nan, wins < losses))
        yield shortcut_key(shortcut.name, names), coded | {"title": names.shortcut(shortcut.name)}


def _category(values: pa.ChunkedArray | pa.Array) -> Column:
    levels = sorted(filter(None, values.unique().to_pylist()))
    codes = pc.index_in(values, pa.array(levels, pa.string())).cast(pa.float32())
    return _coded(levels, codes.to_numpy(zero_copy_only=False))


def _coded(levels: list[str], codes: NDArray[Any]) -> Column:
    """Each row's index into `levels`. A few levels take a byte a row, with 255 for none."""
    if len(levels) >= 255:
        return {"levels": levels, "values": _floats(codes)}
    return {
        "levels": levels,
        "bytes": _packed(np.nan_to_num(codes, nan=255).astype("B").tobytes(), 1),
    }


def _rounded(values: NDArray[np.float64]) -> NDArray[np.float32]:
    """Nearly five digits are plenty on a screen, and an empty last byte costs nothing to store."""
    return ((values.astype("<f4").view("<u4") + 0x80) & 0xFFFFFF00).view("<f4")


def _floats(values: NDArray[Any]) -> str:
    """All the first bytes, then all the second, and so on: floats compress far better so."""
    return _packed(values.astype("<f4").view(np.uint8).reshape(-1, 4).T.tobytes(), level=1)


def _packed(content: bytes, level: int) -> str:
    return base64.b64encode(zlib.compress(content, level)).decode()


def _texts(
    run: RunFolder, listed: Ints, decisions: Mapping[int, Decision], room: int
) -> tuple[list[str], list[int]]:
    """Packed batches of details, and the rows in them."""
    sample = np.random.default_rng(0).permutation(len(run.table))[:MOST_TEXTS]
    first = listed[:FIRST], _pointed_at(run, listed[:FIRST]), extreme_rows(run), sample[:FIRST]
    wanted = without_repeats(*first, listed[:MOST_TEXTS], sample)[:MOST_TEXTS]
    batches, rows, unpacked = [], [], 0
    for details in detail_batches(run, wanted, decisions):
        batch = _packed(content := orjson.dumps(details), level=4)
        room, unpacked = room - len(batch), unpacked + len(content)
        if room < 0 or unpacked > UNPACKED_BYTES:
            break
        batches.append(batch)
        rows += [detail["row"] for detail in details]
    return batches, rows


def _pointed_at(run: RunFolder, rows: Ints) -> Ints:
    """By those rows, or as an example of a shortcut."""
    neighbors = run.numbers("neighbor")[rows]
    found = [row for own in run.manifest.shortcuts or () for row in own.rows]
    if run.has("partners").any():
        lists = run.table["partners"].take(rows).to_pylist()
        found += [own["rows"][0] for some in lists for own in some or ()]
    every = np.array([*neighbors[~np.isnan(neighbors)], *found], np.int64)
    return every[every < len(run.table)]  # A leak's partner is a row of another file.
