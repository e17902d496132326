"""The likelihood engine beside lm-evaluation-harness: same token ids, model and precision.

python -m benchmarks.engine [--model NAME] [--dtype bfloat16] [--tokens 30000]
python -m benchmarks.engine --shape qwen3-4b --tokens 2000000    # A GPU, with no downloads.

prefmap's time includes preparing its weights, its check at load and writing its cache. The
harness gets a warm-up and the best of several batch sizes.
"""

import argparse
import copy
import logging
import tempfile
import time
from functools import partial

import numpy as np
import torch
from tokenizers import Tokenizer, models
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedTokenizerFast

from benchmarks.common import header, records_of, row
from benchmarks.shapes import SHAPES, random_network
from prefmap.graph.probes import NO_TEACHER, Probes, Tokenized, shown_texts
from prefmap.models import hardware
from prefmap.models.engine.likelihood import Engine
from prefmap.models.engine.projection import Projection
from prefmap.models.engine.requests import Request, group_by_prefix, tokens
from prefmap.models.presets import PRESETS
from prefmap.models.runtime import Runtime
from prefmap.models.template import Template
from prefmap.store.cache import Cache

K = 15
CASES = [
    ("choice", "hh", 220),
    ("choice", "dpo", 700),
    ("response", "hh", 160),
    ("response", "helpsteer", 450),
]
MAX_RECORD_TOKENS = 1200


def real_probes(name, mode, tokenizer):
    """Each prompt once, so that students share nothing but their teacher."""
    records = {r.prompt_key: r for r in records_of(name) if shown_texts(r, mode)}
    probes = Probes.of(list(records.values()), mode, Template(tokenizer))
    fitting = np.flatnonzero(probes.sizes() <= MAX_RECORD_TOKENS)
    return Probes([probes.nodes[at] for at in fitting], probes.opening, probes.to_user)


def random_probes(mode, size):
    rng = np.random.default_rng(0)

    def text(mean):
        return tokens(rng.integers(100, 40_000, int(mean * rng.uniform(0.4, 1.6))))

    def node():
        if mode == "choice":
            return Tokenized(text(size), (tokens([16]), tokens([17])), 0, 1)
        return Tokenized(text(0.4 * size), (text(0.6 * size),), 0, 1)

    return Probes([node() for _ in range(2000)], text(5), text(5))


def workload(probes, about_tokens):
    """Random teachers, each with its base and K students."""
    rng, requests = np.random.default_rng(0), []
    teachers = max(round(about_tokens / probes.sizes().mean() / (K + 1)), 2)
    for teacher in rng.permutation(len(probes.nodes))[:teachers]:
        students = rng.choice(len(probes.nodes), K, replace=False)
        requests += [
            probes.request(teacher, NO_TEACHER),
            *(probes.request(s, teacher) for s in students),
        ]
    return requests


def time_prefmap(network, requests, rough=False):
    with tempfile.TemporaryDirectory() as folder, Cache.open(f"{folder}/cache") as cache:
        runtime = Runtime(cache)
        group = partial(
            group_by_prefix, job_tokens=runtime.job_tokens, hidden_size=network.config.hidden_size
        )

        def load(device):
            own = torch.device(device) == network.device
            return Engine(network if own else copy.deepcopy(network).to(device), rough=rough)

        started = time.perf_counter()
        scores = runtime.cached("benchmark", Request.to_bytes, group, load)(requests, "prefmap")
        return time.perf_counter() - started, scores, sum(job.tokens for job in group(requests))


def time_harness(network, tokenizer, requests):
    from lm_eval.models.huggingface import HFLM

    def run(batch_size, some):
        harness = HFLM(network, tokenizer=tokenizer, batch_size=batch_size, max_length=4096)
        asked = [(None, r.context.tolist(), end.tolist()) for r in some for end in r.continuations]
        started = time.perf_counter()
        found = harness._loglikelihood_tokens(asked, disable_tqdm=True)
        return time.perf_counter() - started, np.array([s for s, _ in found]).reshape(len(some), -1)

    run(1, requests[:2])
    sizes = (1, 4, 16) if hardware.has_gpu() else (1, 4)
    # Rows of like length, as the harness's own sorting would put together in a long run.
    by_length = sorted(requests, key=lambda r: len(r.context) + len(r.continuations[0]))
    middle = by_length[len(requests) // 2 - sizes[-1] :][: sizes[-1]]
    best = min(sizes, key=lambda size: run(size, middle)[0])
    return *run(best, requests), best


def matrix_rate(network):
    """FLOP/s of one large product, with every core or one GPU."""
    size, like = (
        8192 if hardware.has_gpu() else 2048,
        {"dtype": network.dtype, "device": network.device},
    )
    x, product = torch.randn(size, size, **like), Projection(torch.randn(size, size, **like))
    times = []
    for _ in range(20):
        started = time.perf_counter()
        product(x)[0, 0].item()
        times.append(time.perf_counter() - started)
    return 2 * size**3 / min(times)


def useful_flops(network, requests, read):
    """The linear layers on each distinct token, and the head at scored positions. No attention."""
    body = sum(p.numel() for p in network.model.layers.parameters())
    scored = sum(len(request.continuations[0]) for request in requests)
    return 2 * (body * read + network.lm_head.weight.numel() * scored)


def load(args):
    device, dtype = hardware.devices()[0], getattr(torch, hardware.precision(args.dtype))
    if not args.shape:
        network = AutoModelForCausalLM.from_pretrained(args.model, dtype=dtype, device_map=device)
        return network, AutoTokenizer.from_pretrained(args.model)
    network = random_network(args.shape, device, dtype)
    unused = Tokenizer(models.WordLevel({"<end>": 0}, unk_token="<end>"))
    return network.eval(), PreTrainedTokenizerFast(tokenizer_object=unused, eos_token="<end>")


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=PRESETS["cpu"].model)
    parser.add_argument("--shape", choices=SHAPES, help="Random weights and random tokens.")
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--tokens", type=int, default=30_000, help="About this many for each case.")
    parser.add_argument("--mode", choices=["choice", "response"], help="Default: both.")
    args = parser.parse_args(argv)
    logging.getLogger("lm_eval").setLevel(logging.ERROR)
    network, tokenizer = load(args)
    rate = matrix_rate(network.requires_grad_(False)) * len(hardware.devices())
    print(f"\n{args.shape or args.model}, {network.dtype}, matrix rate {rate / 1e9:,.0f} GFLOP/s")
    header(
        "Mode", "Tokens a record", "Probes", "Harness, probes/s (batch)", "prefmap, probes/s",
        "Ratio", "Tokens/s", "Share of matrix rate", "Mean score difference",
    )  # fmt: skip
    for mode, name, size in (case for case in CASES if args.mode in (None, case[0])):
        probes = random_probes(mode, size) if args.shape else real_probes(name, mode, tokenizer)
        requests = workload(probes, args.tokens)
        ours, scores, read = time_prefmap(network, requests)
        theirs, expected, batch = time_harness(network, tokenizer, requests)
        row(
            mode,
            f"{probes.sizes().mean():.0f}",
            len(requests),
            f"{len(requests) / theirs:.2f} ({batch})",
            f"{len(requests) / ours:.2f}",
            f"{theirs / ours:.2f}",
            f"{read / ours:,.0f}",
            f"{useful_flops(network, requests, read) / ours / rate:.0%}",
            f"{np.abs(scores - expected).mean():.3f}",
        )


if __name__ == "__main__":
    main()
