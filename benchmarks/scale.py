"""Every stage of a full audit but the models, as the rows grow.

python -m benchmarks.scale [ROWS ...]

The real pipeline runs on short pairs, with stand-ins for the models: random scores and hidden
states of SmolLM2's width, and prompt vectors that each mix three real MiniLM embeddings.
"""

import json
import re
import shutil
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from threading import Thread
from unittest.mock import patch

import numpy as np

import prefmap
from benchmarks.common import WORK, header, records_of, row
from benchmarks.verbs import seconds_to_review
from prefmap.checks.boilerplate import prompt_texts
from prefmap.models.cached import CachedModel
from prefmap.models.presets import PRESETS

STAGES = "read", "check", "shortcuts", "score", "embed", "neighbors", "influence", "rank", "report"
BLOCK, WIDTH = 20_000, 2 + 2 * 576


def write_pairs(path, count):
    words = np.array(" ".join(r.texts[0] for r in records_of("alpaca")).split(), object)
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        for _ in range(count):
            texts = (
                " ".join(own) for own in words[rng.integers(len(words), size=(3, 16))].tolist()
            )
            file.write(
                json.dumps(dict(zip(("prompt", "chosen", "rejected"), texts, strict=True))) + "\n"
            )


def real_vectors():
    if not (path := WORK / "prompt_vectors.npy").exists():
        from sentence_transformers import SentenceTransformer

        texts = prompt_texts(records_of("hh")) + prompt_texts(records_of("alpaca"))
        WORK.mkdir(exist_ok=True)
        np.save(path, SentenceTransformer(PRESETS["cpu"].embedder).encode(list(set(texts))))
    return np.load(path)


def mixed(vectors, count, rng):
    part = sum(w * vectors[rng.integers(len(vectors), size=count)] for w in (1, 0.6, 0.4))
    return part / np.linalg.norm(part, axis=1, keepdims=True)


def stand_in(spent):
    """`spent` gets the models' usage, in which the stand-ins' time counts as loading."""
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((BLOCK, WIDTH), np.float32).astype(np.float16)
    vectors = real_vectors()

    def outputs(model, items, title, dtype=np.float32):
        spent[:] = [model.memo.usage]
        if model.memo.identity.startswith("embedding"):
            with model.memo.usage.loading():
                return filled(
                    model, len(items), vectors.shape[1], dtype, partial(mixed, vectors, rng=rng)
                )
        if dtype == np.float32:
            return rng.standard_normal((len(items), 2), dtype)
        with model.memo.usage.loading():
            return filled(model, len(items), WIDTH, dtype, states)

    def filled(model, count, width, dtype, make):
        table = model.memo.cache.table(count, width, dtype)
        for part in np.split(table, range(BLOCK, count, BLOCK)):
            part[:] = make(len(part))
        return table

    def states(count):
        part = noise[rng.integers(len(noise), size=count)]
        part[0::2, 2:12] += 0.3  # So that the head has something to find, and a queue is made.
        return part

    return outputs


def watch_memory(peak):
    """Pages of mapped files don't count: the system takes them back when memory is short."""
    while True:
        held = re.search(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())
        peak[0] = max(peak[0], int(held[1]) * 1024 / 1e9)
        time.sleep(0.05)


def measure(count):
    folder = WORK / "scale"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    write_pairs(folder / "pairs.jsonl", count)
    peak = [0]
    Thread(target=watch_memory, args=[peak], daemon=True).start()
    with patch.object(CachedModel, "__call__", stand_in(spent := [])):
        started = time.perf_counter()
        run = prefmap.audit(folder / "pairs.jsonl", folder / "run", preset="cpu", influence="full")
    whole, started = time.perf_counter() - started - spent[0].loading_seconds, time.perf_counter()
    run.export(folder / "third.jsonl", select="high_avg")
    exporting, manifest = time.perf_counter() - started, run.manifest
    reviewing = seconds_to_review(run.path)
    shutil.rmtree(folder)
    seconds = [manifest["stages"][name]["seconds"] for name in STAGES]
    return (
        f"{count:,}",
        f"{manifest['influence']['edges']:,}",
        *(f"{own:.0f}" for own in (*seconds, whole, exporting, reviewing)),
        f"{peak[0]:.1f}",
        f"{manifest['stages']['neighbors'].get('recall', 1):.3f}",
    )


def main(counts=(100_000, 1_000_000)):
    header("Rows", "Edges", *STAGES, "All, s", "export, s", "review, s", "Peak GB", "Recall")
    for count in counts:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            row(*fresh.submit(measure, count).result())


if __name__ == "__main__":
    main(*[list(map(int, sys.argv[1:]))] * (len(sys.argv) > 1))
