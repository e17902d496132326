"""Model work behind the run's cache: look up, estimate, run what is missing, store as it comes."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic

import numpy as np
from numpy.typing import NDArray

from prefmap import progress
from prefmap.errors import ModelError
from prefmap.models.jobs import Finished, Job, Pool
from prefmap.models.memo import Item, Memo
from prefmap.store.cache import Cache, cache_key

ITEMS_AT_ONCE = 8192
MAX_FLOAT16 = 65504
TOKENS_WORTH_A_NOTE = 5000
SECONDS_TO_TIME = 6.0  # How much work is timed before an estimate is printed.


@dataclass
class Plan(Generic[Item]):
    """The outputs found so far, a row for each item, and the jobs that would give the rest."""

    items: Sequence[Item]
    outputs: NDArray[Any]
    cache: Cache
    jobs: list[Job] = field(default_factory=list)
    repeats: dict[int, int] = field(default_factory=dict)  # Item -> an equal item in a job.

    def store(self, index: int, output: NDArray[np.float32]) -> None:
        """Rows are as wide as the widest output, and end in NaN where theirs is shorter."""
        if len(output) > self.outputs.shape[1]:
            wider = self.cache.table(len(self.items), len(output), self.outputs.dtype)
            wider[:, : self.outputs.shape[1]] = self.outputs
            self.outputs = wider
        if self.outputs.dtype == np.float16:
            output = output.clip(-MAX_FLOAT16, MAX_FLOAT16)
        self.outputs[index, : len(output)] = output


@dataclass
class CachedModel(Generic[Item]):
    """`items` may be a lazy sequence: only a block of them is held at a time."""

    memo: Memo[Item]
    group: Callable[[list[Item]], list[Job]]
    pool: Callable[[], Pool]  # Called only when something is missing, since it loads the model.
    _was_asked: bool = False

    def __call__(self, items: Sequence[Item], title: str, dtype: type = np.float32) -> NDArray[Any]:
        plan, self._was_asked = self._plan(items, dtype), True
        if plan.jobs:
            self._run(plan, title)
        plan.outputs[list(plan.repeats)] = plan.outputs[list(plan.repeats.values())]
        return plan.outputs

    def _plan(self, items: Sequence[Item], dtype: type) -> Plan[Item]:
        plan = Plan(items, np.empty((len(items), 0), dtype), self.memo.cache)
        for start in range(0, len(items), ITEMS_AT_ONCE):
            block = {at: items[at] for at in range(start, min(start + ITEMS_AT_ONCE, len(items)))}
            found, missing, repeats = self.memo.look_up(block)
            for index, stored in found.items():
                plan.store(index, np.frombuffer(stored, np.float32))
            plan.repeats |= repeats
            for job in self.group([block[index] for index in missing]) if missing else ():
                plan.jobs.append(Job([missing[at] for at in job.indices], job.tokens, job.work))
        return plan

    def seconds_for(self, work: float) -> float:
        """At the pace last measured with this model. It is cached, so a resumed run agrees."""
        return float(self.memo.cache.get([self._pace_key])[self._pace_key]) * work

    @property
    def way(self) -> str | None:
        """How the outputs were last computed. None where it was never asked for any."""
        stored = self.memo.cache.get([self._way_key]) if self._was_asked else {}
        return stored.get(self._way_key, b"").decode() or None

    @property
    def _way_key(self) -> bytes:
        return cache_key(f"way of {self.memo.identity}", b"")

    @property
    def _pace_key(self) -> bytes:
        return cache_key(f"pace of {self.memo.identity}", b"")

    def _run(self, plan: Plan[Item], title: str) -> None:
        with self.memo.usage.loading():
            pool = self.pool()
        jobs = _running_order(plan.jobs, pool.lanes)
        keys: dict[int, list[bytes]] = {}

        def feed() -> Iterator[list[Any]]:
            for number, job in enumerate(jobs):
                items = [plan.items[index] for index in job.indices]
                keys[number] = [self.memo.key(item) for item in items]
                yield items

        for finished, pace in _with_progress(pool.run(feed()), jobs, pool.lanes, title):
            if not all(np.isfinite(output).all() for output in finished.outputs):
                raise ModelError(f"{title}: the model gave a NaN or infinity. Try --dtype float32.")
            values = [output.astype(np.float32).tobytes() for output in finished.outputs]
            entries = zip(keys.pop(finished.job), values, strict=True)
            way = self._way_key, (pool.way or "").encode()
            self.memo.store(entries, (self._pace_key, repr(pace).encode()), way)
            for index, output in zip(jobs[finished.job].indices, finished.outputs, strict=True):
                plan.store(index, output)


def _running_order(jobs: list[Job], lanes: int) -> list[Job]:
    """Shuffled, so that the first time a fair sample. Small ones last, so lanes end together."""
    jobs = [jobs[index] for index in np.random.default_rng(0).permutation(len(jobs))]
    tail = 4 * lanes
    return jobs[:-tail] + sorted(jobs[-tail:], key=lambda job: -job.work)


def _with_progress(
    results: Iterator[Finished], jobs: list[Job], lanes: int, title: str
) -> Iterator[tuple[Finished, float]]:
    """Each result with the seconds per unit of work so far."""
    total, done, busy = sum(job.work for job in jobs), 0.0, 0.0
    count, tokens = sum(len(job.indices) for job in jobs), sum(job.tokens for job in jobs)
    if tokens >= TOKENS_WORTH_A_NOTE:
        progress.note(f"{title}: {count:,} to compute, {tokens:,} tokens.")
    started, estimated = time.perf_counter(), False
    with progress.bar(title, round(total)) as advance:
        for finished in results:
            done += jobs[finished.job].work
            busy += finished.seconds
            pace = busy / lanes / done
            if not estimated and time.perf_counter() - started >= SECONDS_TO_TIME and done < total:
                estimated = True
                progress.note(f"{title}: about {progress.duration(pace * total)} in all.")
            yield finished, pace
            advance(round(jobs[finished.job].work))
