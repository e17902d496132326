"""Jobs on a Ray cluster, through a pool of actors that each hold the model."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import ray

from prefmap import progress
from prefmap.errors import ModelError, PrefmapError
from prefmap.models.jobs import Finished, Worker, run_job, way_of
from prefmap.models.remote.cluster import Cluster, cause_of

TRIES = 5  # For any one job. A lost machine may cost two, since Ray is slow to count it as gone.
JOBS_PER_LANE = 3  # On their way at one time, which bounds the memory that they take.
PATIENCE_SECONDS = 1800

Result = tuple[Finished, str | None] | PrefmapError


class RayPool:
    def __init__(self, cluster: Cluster, load: Callable[[str], Worker]) -> None:
        self._cluster, self._load = cluster, load
        self.lanes = cluster.lanes()[0]
        self.way: str | None = None

    def run(self, jobs: Iterable[list[Any]]) -> Iterator[Finished]:
        """After a failure, new actors on whatever is left of the cluster get the open jobs.

        Ray's own retries would wait for ever for a machine that has gone.
        """
        waiting, failures = enumerate(jobs), Counter[int]()
        sent: dict[int, list[Any]] = {}
        try:
            actors = self._actors()
            while True:
                fresh = dict(islice(waiting, JOBS_PER_LANE * self.lanes - len(sent)))
                sent |= fresh
                if not sent:
                    return
                try:
                    actors.send(fresh)
                    finished, self.way = actors.receive()
                except ray.exceptions.RayError as error:
                    failures.update(sent.keys())
                    _give_up_or_tell(error, max(failures[number] for number in sent))
                    self._cluster.dismiss()
                    actors = self._actors()
                    actors.send(sent)
                    continue
                del sent[finished.job]
                yield finished
        finally:
            if sent:  # Their results must not turn up in a later run.
                self._cluster.dismiss()

    def _actors(self) -> "Actors":
        """They stay between calls, their model loaded, until another model needs the cluster."""
        cluster = self._cluster
        if cluster.actors is None or cluster.actors.load is not self._load:
            cluster.dismiss()
            cluster.actors = Actors(self._load, *cluster.lanes())
        return cluster.actors


def _give_up_or_tell(error: Exception, failures: int) -> None:
    cause = cause_of(error)
    if failures == TRIES:
        raise ModelError(
            f"The Ray cluster failed {TRIES} times on one job: {cause} Check the workers' memory "
            "and logs. The results so far are saved: give the same command again to go on."
        ) from None
    progress.note(f"A Ray worker failed, so the workers are starting again: {cause}")


class Actors:
    """A job waits here until an actor has room, so one that never gets a machine holds none."""

    def __init__(self, load: Callable[[str], Worker], lanes: int, needs: dict[str, int]) -> None:
        self.load = load
        lane = ray.remote(Lane).options(max_restarts=0, **needs)
        device = "cuda:0" if "num_gpus" in needs else "cpu"
        self._actors: list[Any] = [lane.remote(load, device) for _ in range(lanes)]
        self._running = {actor.started.remote(): actor for actor in self._actors}
        self._room: list[Any] = []  # An actor for each further job that it may be sent.
        self._waiting: list[tuple[int, list[Any]]] = []

    def send(self, jobs: dict[int, list[Any]]) -> None:
        self._waiting += jobs.items()

    def receive(self) -> tuple[Finished, str | None]:
        while True:
            while self._room and self._waiting:
                actor = self._room.pop(0)
                self._running[actor.run.remote(*self._waiting.pop(0))] = actor
            ready, _ = ray.wait(list(self._running), timeout=PATIENCE_SECONDS)
            if not ready:
                raise ray.exceptions.GetTimeoutError(f"No result in {PATIENCE_SECONDS} s")
            actor, result = self._running.pop(ready[0]), ray.get(ready[0])
            if isinstance(result, PrefmapError):
                raise result
            # Once it has started, one job runs and the next is already there.
            self._room += [actor] * (1 if result else 2)
            if result:
                return tuple(result)

    def close(self) -> None:
        for actor in self._actors:
            ray.kill(actor)


class Lane:
    """An actor. It loads at its first job, so that a failure to load is a result like any other."""

    def __init__(self, load: Callable[[str], Worker], device: str) -> None:
        self._load, self._device = load, device
        self._worker: Worker | None = None

    def started(self) -> None:
        pass

    def run(self, number: int, items: list[Any]) -> Result:
        try:
            self._worker = self._worker or self._load(self._device)
            return run_job(self._worker, number, items), way_of(self._worker)
        except PrefmapError as error:
            return type(error)(f"On a Ray worker: {error}")
