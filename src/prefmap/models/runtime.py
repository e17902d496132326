"""Where a verb's models run, on this machine or a Ray cluster, and the cache that they share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from prefmap.models import hardware
from prefmap.models.cached import CachedModel
from prefmap.models.jobs import Job, Pool, Worker, way_of
from prefmap.models.memo import Memo
from prefmap.models.remote.cluster import Cluster
from prefmap.models.usage import Usage
from prefmap.store.cache import Cache

Loader = Callable[[str], Worker]  # From a device's name. It must pickle, to reach a Ray worker.

# A job is the most that a stopped run loses: a few seconds of work.
CPU_JOB_TOKENS, GPU_JOB_TOKENS = 1536, 65536


@dataclass
class Runtime:
    cache: Cache
    usage: Usage = field(default_factory=Usage)
    token_budget: int | None = None
    cluster: Cluster | None = None
    gpu_bytes: int | None = None  # Free before any model was loaded.
    rough: bool = False  # Whether states that need not be exact may be made in 8 bits.
    _workers: dict[tuple[Loader, str], Any] = field(default_factory=dict)
    _pools: dict[Loader, Pool] = field(default_factory=dict)

    @property
    def job_tokens(self) -> int:
        return GPU_JOB_TOKENS if (self.cluster or hardware).has_gpu() else CPU_JOB_TOKENS

    def cached(
        self,
        identity: str,
        to_bytes: Callable[[Any], bytes],
        group: Callable[[list[Any]], list[Job]],
        load: Loader,
        pool: Pool | None = None,
    ) -> CachedModel[Any]:
        memo = Memo(self.cache, self.usage, identity, to_bytes)
        return CachedModel(memo, group, lambda: pool or self._pool(load))

    def worker(self, load: Loader, device: str) -> Any:
        """A GPU holds one model at a time."""
        if (load, device) not in self._workers:
            if device != "cpu" and any(other is not load for other, _ in self._workers):
                self.unload()
            self._workers[load, device] = load(device)
        return self._workers[load, device]

    def unload(self) -> None:
        had_gpu = any(device != "cpu" for _, device in self._workers)
        self._workers.clear()
        self._pools.clear()
        if had_gpu:
            hardware.release_memory()

    def _pool(self, load: Loader) -> Pool:
        if self.cluster is not None:
            from prefmap.models.remote.ray_actors import RayPool

            return RayPool(self.cluster, load)
        if load not in self._pools:
            workers = [self.worker(load, device) for device in hardware.devices()]
            self._pools[load] = hardware.local_pool(workers)
            self._pools[load].way = way_of(workers[0])
        return self._pools[load]
