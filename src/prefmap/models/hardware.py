"""What this machine can do: its devices, its fastest precision and how to divide its cores."""

import gc
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, TypeVar

import torch

from prefmap.errors import LESS_MEMORY, ModelError
from prefmap.models.jobs import ThreadPool, Worker

MAX_CPU_LANES = 4  # More threads than this would queue for the interpreter lock.
CPU_TOKEN_BUDGET = 512  # Larger passes are no faster: their activations leave the cache.
GPU_TOKEN_BUDGET = range(256, 16384)

Result = TypeVar("Result")

_lane = threading.local()


class Budgeted(Protocol):
    token_budget: int


def has_gpu() -> bool:
    return torch.cuda.is_available()


def free_gpu_bytes() -> int:
    """On the GPU that has the least."""
    return min(torch.cuda.mem_get_info(gpu)[0] for gpu in range(torch.cuda.device_count()))


def apple_gpu() -> str | None:
    return "mps" if torch.backends.mps.is_available() else None


def has_int8() -> bool:
    """With AMX the products are already a small part of the time, so 8 bits would gain little."""
    has_amx = _cpu_has("amx_bf16") and onednn_supports(torch.bfloat16)
    is_x86 = torch.backends.mkldnn.is_available() and _cpu_has("avx2")
    return is_x86 and not (has_gpu() or has_amx)


def onednn_supports(dtype: torch.dtype) -> bool:
    """Where it beats torch's own products. With AVX2 alone it does not."""
    if (
        not torch.backends.mkldnn.is_available()
        or torch.backends.cpu.get_cpu_capability() != "AVX512"
    ):
        return False
    has_bf16 = _cpu_has("avx512_bf16") and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return dtype == torch.float32 or (dtype == torch.bfloat16 and has_bf16)


def _cpu_has(instructions: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(instructions))


def precision(asked: str) -> str:
    """16 bits pay only where the hardware computes in them; emulated, they are slower."""
    if asked != "auto":
        return asked
    if has_gpu():
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    return "bfloat16" if onednn_supports(torch.bfloat16) else "float32"


def devices() -> list[str]:
    return [f"cuda:{gpu}" for gpu in range(torch.cuda.device_count())] if has_gpu() else ["cpu"]


def local_pool(workers: list[Worker]) -> ThreadPool:
    """From a worker for each of `devices()`: a lane for each GPU, or a few on the CPU's cores.

    Cores do more on a job each than together on one, where they wait for each other at every step.
    """
    if has_gpu():
        return ThreadPool([partial(_on_gpu, gpu, worker) for gpu, worker in enumerate(workers)])
    if getattr(workers[0], "device", torch.device("cpu")).type == "mps":
        return ThreadPool(workers)  # It takes one thread only.
    threads = torch.get_num_threads()
    lanes = max(range(1, MAX_CPU_LANES + 1), key=lambda count: (threads // count * count, count))
    return ThreadPool([partial(_on_cores, threads, set(), workers[0])] * lanes)


def _on_gpu(gpu: int, worker: Worker, items: list[Any]) -> Any:
    with torch.cuda.device(gpu):
        return worker(items)


def _on_cores(total: int, busy: set[int], worker: Worker, items: list[Any]) -> Any:
    busy.add(threading.get_ident())
    _lane.share = lambda: max(total // len(busy), 1)
    try:
        take_free_cores()
        return worker(items)
    finally:
        busy.remove(threading.get_ident())
        torch.set_num_threads(total)  # This also sets what new threads start with.


def take_free_cores() -> None:
    """Between forward passes, so that the last jobs use the cores of lanes that have finished."""
    if hasattr(_lane, "share") and (share := _lane.share()) != torch.get_num_threads():
        torch.set_num_threads(share)


def token_budget(network: Any) -> int:
    """On a GPU, as many tokens as fit in half of the free memory with logits for each."""
    if network.device.type != "cuda":
        return CPU_TOKEN_BUDGET
    config = network.config.get_text_config()
    bytes_per_token = 4 * config.vocab_size + 64 * config.hidden_size
    fitting = torch.cuda.mem_get_info(network.device)[0] // 2 // bytes_per_token
    return min(max(fitting, GPU_TOKEN_BUDGET.start), GPU_TOKEN_BUDGET.stop)


def release_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()


def within_memory(owner: Budgeted, run: Callable[[int], Result]) -> Result:
    """Call `run` with the owner's token budget, halving it for good while memory runs out."""
    while True:
        try:
            return run(owner.token_budget)
        except torch.OutOfMemoryError:
            if owner.token_budget <= 16:
                raise ModelError(
                    f"The GPU is out of memory at the smallest batch. {LESS_MEMORY}"
                ) from None
        owner.token_budget //= 2
        torch.cuda.empty_cache()
