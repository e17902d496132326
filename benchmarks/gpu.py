"""Whole audits on a GPU, with random weights in the presets' shapes. It downloads nothing.

python -m benchmarks.gpu [--rows 500]

Each audit has three long rows among pairs of hh. For a smaller card, the rest of this one's
memory is taken up first. Random weights find nothing, so only time and memory count.
"""

import argparse
import shutil
import time
from dataclasses import replace

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoModel, AutoModelForSequenceClassification, PreTrainedTokenizerFast

import prefmap
from benchmarks.common import WORK, header, records_of, row
from benchmarks.engine import random_probes, workload
from benchmarks.shapes import random_network
from prefmap.models import hardware
from prefmap.models.engine.likelihood import Engine, plain_log_probabilities
from prefmap.models.presets import PRESETS

FOLDER = WORK / "gpu"
CHATML = (
    "{% for turn in messages %}<|im_start|>{{ turn.role }}\n{{ turn.content }}<|im_end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
CONTEXT_GB = 0.7  # What CUDA and a desktop take of a card before any model.
CARDS = (None, None), (8, None), (8, "gpu"), (16, None), (4, None)  # In GB, and a forced preset.
LONG_ROWS = 7_500, 15_000, 150_000  # Tokens: just within the small cards' bounds, and past all.


def tokenizer_for(records):
    trained = ByteLevelBPETokenizer()
    texts = (text for r in records for text in (*(t.text for t in r.prompt), *r.texts))
    marks = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    trained.train_from_iterator(texts, 30_000, show_progress=False, special_tokens=marks)
    ends = {"pad_token": marks[0], "eos_token": marks[2], "chat_template": CHATML}
    return PreTrainedTokenizerFast(tokenizer_object=trained._tokenizer, **ends)


def stand_ins(tokenizer):
    """Points each gpu preset at folders of random weights."""

    def saved(name, **how):
        shape = next(own for own in ("0.6b", "1.7b", "4b") if f"-{own}" in name.lower())
        if not (folder := FOLDER / name).exists():
            network = random_network(f"qwen3-{shape}", "cuda", torch.bfloat16, **how)
            network.save_pretrained(folder)
            tokenizer.save_pretrained(folder)
            if "Embedding" in name:
                SentenceTransformer(str(folder), device="cpu").save(str(folder))
        return str(folder)

    reward = {"loader": AutoModelForSequenceClassification, "num_labels": 1, "pad_token_id": 0}
    for name, preset in PRESETS.items():
        if name != "cpu":
            PRESETS[name] = replace(
                preset,
                model=saved(preset.model),
                embedder=saved(preset.embedder, loader=AutoModel),
                scorer="reward:" + saved(preset.scorer.partition(":")[2], **reward),
            )


def against_a_plain_pass():
    header(
        "Qwen3 4B's shape",
        "Way",
        "Mean error in a token's log-probability, against float32",
        "A plain pass in the same precision",
    )
    requests = workload(random_probes("response", 300), 10_000)
    exact = random_network("qwen3-4b", "cuda", torch.float32)
    expected = np.array([plain_log_probabilities(exact, own).sum() for own in requests])
    sizes = np.array([len(own.continuations[0]) for own in requests])
    for dtype in (torch.float32, torch.bfloat16):
        for weight in exact.parameters():  # The rotary frequencies stay in float32, as at a load.
            weight.data = weight.data.to(dtype)
        engine = Engine(exact)
        plain = np.array([plain_log_probabilities(exact, own).sum() for own in requests])
        errors = (
            np.mean(abs(own - expected) / sizes) for own in (np.ravel(engine(requests)), plain)
        )
        row(dtype, engine.way, *(f"{own:.1e}" for own in errors))


def audit(rows, card, preset):
    hardware.release_memory()
    spare = hardware.free_gpu_bytes() - int((card or 0) * 2**30 - CONTEXT_GB * 1e9)
    ballast = torch.empty(spare if card else 0, dtype=torch.uint8, device="cuda")
    torch.cuda.reset_peak_memory_stats()
    shutil.rmtree(FOLDER / "run", ignore_errors=True)
    name, started = f"{card} GB" if card else "The whole", time.perf_counter()
    try:
        found = prefmap.audit(rows, FOLDER / "run", preset=preset, influence="full").manifest
    except prefmap.ModelError as error:
        return row(f"{name}, --preset {preset}", str(error).replace(f"{FOLDER}/", ""))
    graph, model = found["influence"], found["models"]["model"]
    return row(
        name,
        model["name"].rpartition("/")[2],
        model["ways"]["all"],
        f"{time.perf_counter() - started:.0f}",
        f"{(torch.cuda.max_memory_allocated() - len(ballast)) / 1e9:.1f}",
        f"{(torch.cuda.memory_allocated() - len(ballast)) / 1e9:.1f}",
        f"{graph['edges']:,}",
        f"{graph['window']:,}",
        graph["long_rows"],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500)
    records = records_of("hh")
    print(torch.cuda.get_device_name())
    tokenizer = tokenizer_for(records)
    stand_ins(tokenizer)
    against_a_plain_pass()
    rows = [
        {
            "prompt": [{"role": t.role, "content": t.text} for t in r.prompt],
            "chosen": r.texts[0],
            "rejected": r.texts[1],
        }
        for r in records[: parser.parse_args().rows]
    ]
    ids = tokenizer.encode(" ".join(text for record in records for text in record.texts))
    for size in LONG_ROWS:
        rows.append({"prompt": tokenizer.decode(ids[-size:]), "chosen": "Yes.", "rejected": "No."})
    header(
        "Card",
        "Model",
        "Way",
        "Seconds",
        "Peak GB",
        "Held after",
        "Edges",
        "Longest probe",
        "Rows left out",
    )
    for card, preset in CARDS:
        audit(rows, card, preset)
    shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main()
