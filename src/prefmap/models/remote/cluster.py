"""A running Ray cluster: joining it, and what its machines can do."""

import logging
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cached_property
from importlib.util import find_spec
from typing import Any

from prefmap.errors import InputError, ModelError, first_line
from prefmap.models import hardware

CONNECT_SECONDS = 20
FREE_WORKER_SECONDS = 600
# Not "local", for which Ray would start a cluster, nor a ray:// client.
ADDRESS = re.compile(r"auto|[\w.\[\]:-]+:\d+")
# Or else the driver opens a socket towards a public DNS server to learn its own address, which the
# cluster already knows.
KEEP_TO_THE_CLUSTER = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
TRIAL = "import ray, sys; ray.init(sys.argv[1])"


class Cluster:
    """Answers as `hardware` does, for the workers and not the driver."""

    def __init__(self) -> None:
        self.actors: Any = None  # One model's at a time, since they take all of the cluster.

    def has_gpu(self) -> bool:
        return "num_gpus" in self.lanes()[1]

    def precision(self, asked: str) -> str:
        return self._worker[0] if asked == "auto" else asked

    def has_int8(self) -> bool:
        return self._worker[1]

    def free_gpu_bytes(self) -> int:
        return self._worker[2]

    def lanes(self) -> tuple[int, dict[str, int]]:
        """How many workers fit on the machines that are up now, and what each one takes."""
        import ray

        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        if gpus := sum(int(node.get("GPU", 0)) for node in nodes):
            return gpus, {"num_gpus": 1, "num_cpus": 0}
        cores = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
        if not cores:
            raise ModelError("The Ray cluster has no worker with a CPU or a GPU. Start one.")
        each = max(min(cores) // hardware.MAX_CPU_LANES, 1)
        return sum(own // each for own in cores), {"num_cpus": each}

    def dismiss(self) -> None:
        actors, self.actors = self.actors, None
        if actors:
            actors.close()

    @cached_property
    def _worker(self) -> tuple[str, bool, int]:
        import ray

        ask = ray.remote(_describe_worker).options(max_retries=2, **self.lanes()[1])
        try:
            return tuple(ray.get(ask.remote(), timeout=FREE_WORKER_SECONDS))
        except ray.exceptions.RayError as error:
            raise ModelError(
                f"No worker of the Ray cluster could run prefmap: {cause_of(error)} Check "
                "that one is free, and that every machine has this version of prefmap."
            ) from None


def _describe_worker() -> tuple[str, bool, int]:
    free = hardware.free_gpu_bytes() if hardware.has_gpu() else 0
    return hardware.precision("auto"), hardware.has_int8(), free


@contextmanager
def join(address: str) -> Iterator[Cluster]:
    """A connection that the user's own program made is used, and left open."""
    if not ADDRESS.fullmatch(address):
        raise InputError(
            "--ray takes the head's HOST:PORT, such as 10.0.0.5:6379, or auto. Run prefmap on a "
            "machine of the cluster: a ray:// client is not supported."
        )
    if find_spec("ray") is None:
        raise InputError("--ray needs Ray. Install it with: pip install 'prefmap[ray]'")
    os.environ.update(KEEP_TO_THE_CLUSTER | dict(os.environ))
    import ray

    ours, cluster = not ray.is_initialized(), Cluster()
    if ours:
        _try_connecting(address)
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    elif address not in ("auto", joined := ray.get_runtime_context().gcs_address):
        raise InputError(f'This program has joined Ray at {joined}. Give ray="auto" to use that.')
    try:
        with redirect_stdout(sys.stderr):  # Ray reports a dead worker on stdout.
            yield cluster
    finally:
        cluster.dismiss()
        if ours:
            ray.shutdown()


def cause_of(error: Exception) -> str:
    """Ray wraps a worker's exception, and its traceback, in one of its own."""
    error = getattr(error, "cause", None) or error
    return f"{type(error).__name__}: {first_line(error).rstrip('.')}."


def _try_connecting(address: str) -> None:
    """In another process, since ray.init keeps trying for many minutes and can't be stopped."""
    command = [sys.executable, "-P", "-c", TRIAL, address]
    try:
        subprocess.run(command, capture_output=True, timeout=CONNECT_SECONDS, check=True)
        return
    except subprocess.TimeoutExpired:
        problem = f"no answer in {CONNECT_SECONDS} s."
    except subprocess.CalledProcessError as error:
        problem = error.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    raise ModelError(
        f"Can't join the Ray cluster at {address}: {problem} Check that `ray status` works on "
        "this machine, which must be one of the cluster's. Earlier results are kept."
    )
