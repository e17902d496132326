"""Jobs of model work, and the pool of threads that runs them on this machine."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from itertools import islice
from queue import SimpleQueue
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]
Worker = Callable[[list[Any]], Sequence[Vector]]


@dataclass
class Job:
    """Items that run together and are cached together."""

    indices: list[int] = field(default_factory=list)
    tokens: int = 0
    work: float = 0.0  # In proportion to its time.

    def add(self, index: int, tokens: int, work: float) -> None:
        self.indices.append(index)
        self.tokens += tokens
        self.work += work


class Finished(NamedTuple):
    job: int
    outputs: Sequence[Vector]
    seconds: float


class Pool(Protocol):
    lanes: int  # How many jobs run at one time.
    way: str | None  # How its workers compute, where they have a choice.

    def run(self, jobs: Iterable[list[Any]]) -> Iterator[Finished]:
        """Each job's outputs as they become ready, in any order."""


def way_of(worker: Any) -> str | None:
    return f"{worker.way} on {worker.device.type}" if hasattr(worker, "way") else None


def run_job(worker: Worker, number: int, items: list[Any]) -> Finished:
    started = time.perf_counter()
    return Finished(number, worker(items), time.perf_counter() - started)


def group_by_length(lengths: Sequence[int], job_tokens: int) -> list[Job]:
    """Jobs of like-sized items, so that their batches need little padding."""
    jobs = [Job()]
    for index in np.argsort(lengths, kind="stable").tolist():
        if jobs[-1].tokens >= job_tokens:
            jobs.append(Job())
        jobs[-1].add(index, lengths[index], lengths[index] + 1)
    return jobs


def group_texts(texts: Sequence[str], job_tokens: int) -> list[Job]:
    """As `group_by_length`, before tokenizing: a token is about four bytes."""
    return group_by_length([len(text.encode()) // 4 + 2 for text in texts], job_tokens)


def padded_batches(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Indices of items that fit `budget` once padded. A lack of memory shows in the first."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    start = 0
    while start < len(order):
        size = max(budget // lengths[order[start]], 1)
        yield order[start : start + size]
        start += size


class ThreadPool:
    """A thread for each worker. torch and sockets release the interpreter lock."""

    def __init__(self, workers: Sequence[Worker]) -> None:
        self.lanes = len(workers)
        self.way: str | None = None
        self._threads = ThreadPoolExecutor(self.lanes)
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        for worker in workers:
            self._idle.put(worker)

    def run(self, jobs: Iterable[list[Any]]) -> Iterator[Finished]:
        waiting = enumerate(jobs)
        running: set[Future[Finished]] = set()
        try:
            while True:
                for number, items in islice(waiting, 2 * self.lanes - len(running)):
                    running.add(self._threads.submit(self._run_one, number, items))
                if not running:
                    return
                done, running = wait(running, return_when=FIRST_COMPLETED)
                # Hand over every result before raising any failure, so that none is lost.
                for future in sorted(done, key=lambda future: future.exception() is not None):
                    yield future.result()
        finally:
            for future in running:
                future.cancel()

    def _run_one(self, number: int, items: list[Any]) -> Finished:
        worker = self._idle.get()
        try:
            return run_job(worker, number, items)
        finally:
            self._idle.put(worker)
