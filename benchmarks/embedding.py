"""Embedding beside sentence-transformers' default, on the same model and texts.

python -m benchmarks.embedding

Only texts that fit the model's window are used, since sentence-transformers cuts the others.
"""

import time

import numpy as np
from sentence_transformers import SentenceTransformer

from benchmarks.common import header, records_of, row
from prefmap.checks.boilerplate import prompt_texts
from prefmap.graph.neighbors import nearest
from prefmap.models import hardware
from prefmap.models.presets import PRESETS
from prefmap.models.runtime import Runtime
from prefmap.models.scorers.embedder import Embedder
from prefmap.models.source import Source
from prefmap.store.cache import Cache

K = 15


def main():
    name = PRESETS["cpu"].embedder
    peer = SentenceTransformer(name)
    peer.encode(["Warm up."] * 64)
    header(
        "Prompts",
        "Precision",
        "sentence-transformers, texts/s",
        "prefmap, texts/s",
        "Ratio",
        "Same neighbours",
    )
    for data in ("hh", "alpaca"):
        distinct = dict.fromkeys(prompt_texts(records_of(data)))
        texts = [
            text for text in distinct if len(peer.tokenizer(text).input_ids) <= peer.max_seq_length
        ]
        started = time.perf_counter()
        expected = peer.encode(texts)
        theirs = time.perf_counter() - started
        for dtype in dict.fromkeys(("float32", hardware.precision("auto"))):
            with Cache.open(":memory:") as cache:
                runtime = Runtime(cache)
                embed = Embedder(Source.find(name, dtype), runtime)
                started = time.perf_counter()
                vectors = embed(texts)
                ours = time.perf_counter() - started - runtime.usage.loading_seconds
            pairs = zip(nearest(vectors, K).indices, nearest(expected, K).indices, strict=True)
            same = np.mean([np.isin(found, wanted).mean() for found, wanted in pairs])
            rates = (f"{len(texts) / seconds:,.0f}" for seconds in (theirs, ours))
            row(f"{data} ({len(texts):,})", dtype, *rates, f"{theirs / ours:.1f}", f"{same:.1%}")


if __name__ == "__main__":
    main()
