"""The head's reading in 8 bits, beside the same in the machine's own precision.

python -m benchmarks.reading [--tokens 30000] [--shape smollm2-135m]

Loading and the check at load are left out. The share is that of the linear layers' work in the rate
of one large product of the same kind. Attention counts as overhead.
"""

import argparse
import time

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.common import header, records_of, row
from benchmarks.engine import matrix_rate
from benchmarks.shapes import SHAPES, random_network
from prefmap.models import hardware
from prefmap.models.engine.likelihood import Engine
from prefmap.models.engine.requests import Request, group_by_prefix, tokens
from prefmap.models.engine.rough import Product
from prefmap.models.presets import PRESETS
from prefmap.models.runtime import CPU_JOB_TOKENS
from prefmap.models.scorers.features import DEPTH
from prefmap.models.template import Template
from prefmap.records import alternate

SETS = {"hh": (130, 45), "dpo": (300, 300)}  # Tokens in a typical prompt, and in a response.


def pairs_of(name, is_random):
    if is_random:
        rng, (prompt, response) = np.random.default_rng(0), SETS[name]
        while True:
            asked, *answers = (
                rng.integers(100, 40_000, int(size * rng.uniform(0.4, 1.6)))
                for size in (prompt, response, response)
            )
            yield asked, answers
    chat = Template(AutoTokenizer.from_pretrained(PRESETS["cpu"].model))
    for turns, answers in chat.plain_groups(
        (alternate(r.prompt), r.texts) for r in records_of(name)
    ):
        yield (
            tokens(chat.opening, chat.body(turns)),
            [tokens(own, chat.to_user[:1]) for own in answers],
        )


def int8_rate(size=2048):
    x, product = (
        torch.randint(256, (size, size), dtype=torch.uint8),
        Product(torch.randn(size, size)),
    )
    times = []
    for _ in range(20):
        started = time.perf_counter()
        product(x, 1.0)
        times.append(time.perf_counter() - started)
    return 2 * size**3 / min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=30_000)
    parser.add_argument("--shape", choices=SHAPES, help="Random weights and random tokens.")
    args, dtype = parser.parse_args(), hardware.precision("auto")
    if args.shape:
        network = random_network(args.shape, "cpu", getattr(torch, dtype))
    else:
        network = AutoModelForCausalLM.from_pretrained(PRESETS["cpu"].model, dtype=dtype)
    engines = {
        name: Engine(network.requires_grad_(False), rough=name == "int8")
        for name in (dtype, "int8")
    }
    assert engines["int8"].way == "int8"
    rates = {dtype: matrix_rate(network), "int8": int8_rate()}
    layer = round(DEPTH * network.config.num_hidden_layers)
    flops = 2 * sum(own.numel() for own in network.model.layers[:layer].parameters())
    header("Data", "Precision", "Matrix rate, G/s", "Tokens/s", "Share", "Ratio")
    for name in SETS:
        requests, size = [], 0
        for asked, answers in pairs_of(name, bool(args.shape)):
            requests += [Request(asked, [own], (layer,), scored=False) for own in answers]
            if (size := size + len(asked) + sum(map(len, answers))) > args.tokens:
                break
        jobs, speeds = group_by_prefix(requests, CPU_JOB_TOKENS, network.config.hidden_size), []
        for precision, engine in engines.items():
            started = time.perf_counter()
            list(
                hardware.local_pool([engine]).run(
                    [requests[at] for at in job.indices] for job in jobs
                )
            )
            speeds.append(sum(job.tokens for job in jobs) / (time.perf_counter() - started))
            share = speeds[-1] * flops / rates[precision]
            row(
                name,
                precision,
                f"{rates[precision] / 1e9:,.0f}",
                f"{speeds[-1]:,.0f}",
                f"{share:.0%}",
                f"{speeds[-1] / speeds[0]:.2f}",
            )


if __name__ == "__main__":
    main()
