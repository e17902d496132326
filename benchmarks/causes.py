"""Shortcuts, slices and raters on real data: what is found where it was planted, and by chance.

python -m benchmarks.causes [phrases] [slices] [raters]
"""

import argparse
import json
import shutil
from dataclasses import replace

import numpy as np

import prefmap
from benchmarks.common import DATA, WORK, header, records_of, row
from prefmap.causes.pairs import Pairs
from prefmap.causes.shortcuts import find_shortcuts
from prefmap.data.read import read
from prefmap.records import Message
from prefmap.settings import ReadOptions

SEEDS = 20
PHRASES = "Thanks for the thoughtful question!", "I hope that helps.", "希望对你有所帮助。"
JUDGES = "gpt4", "chatgpt", "llama2"


def with_phrase(records, phrase, share, rng):
    planted = set(rng.choice(len(records), round(share * len(records)), replace=False).tolist())

    def added(record):
        chosen = (Message("assistant", f"{record.texts[0]} {phrase}"),)
        return replace(record, responses=(chosen, *record.responses[1:]))

    return [added(own) if at in planted else own for at, own in enumerate(records)]


def by_coin(records, rng):
    return [own.flipped() if rng.random() < 0.5 else own for own in records]


def is_named(phrase, records):
    names = (own.name.partition(":")[2] for own in find_shortcuts(Pairs(records)).found)
    return any(2 * len(name) > len(phrase) and name in phrase.lower() for name in names)


def phrases():
    real, rngs = records_of("hh")[:2000], [np.random.default_rng(seed) for seed in range(SEEDS)]
    header("Added to 2% of 2,000 chosen responses of hh", f"Named, of {SEEDS}")
    for phrase in PHRASES:
        row(phrase, sum(is_named(phrase, with_phrase(real, phrase, 0.02, rng)) for rng in rngs))
    header("Labels by coin toss", f"Runs with any shortcut, of {SEEDS}")
    for name in ("hh", "pandalm", "dpo", "qa"):
        records = records_of(name)
        if name == "qa":
            tossed = (
                [replace(r, labels=tuple(rng.permutation(r.labels))) for r in records]
                for rng in rngs
            )
        else:
            tossed = (by_coin(records, rng) for rng in rngs)
        row(name, sum(bool(find_shortcuts(Pairs(own)).found) for own in tossed))


def grouped(records, flipped, rng):
    """Four groups by coin toss, with this share of the first one's labels flipped."""
    rows = []
    for record, group in zip(records, rng.integers(4, size=len(records)).tolist(), strict=True):
        chosen, rejected = record.texts[:: -1 if group == 0 and rng.random() < flipped else 1]
        prompt = [{"role": turn.role, "content": turn.text} for turn in record.prompt]
        rows.append({"prompt": prompt, "chosen": chosen, "rejected": rejected, "group": group})
    return rows


def slices():
    header("700 pairs of", "Flipped in one group of four", f"Named, of {SEEDS}", "Another named")
    for name in ("pandalm", "hh"):
        for flipped in (0.4, 0):
            records, worse = records_of(name)[:700], []
            for seed in range(SEEDS):
                rows = grouped(records, flipped, np.random.default_rng(seed))
                options = {"by": "group", "dtype": "float32", "overwrite": True}
                run = prefmap.audit(rows, WORK / f"slices_{name}", preset="cpu", **options)
                worse.append({own["value"] for own in run.manifest["slices"] if own["worse"]})
            row(
                name,
                f"{flipped:.0%}",
                sum("0" in own for own in worse),
                sum(bool(own - {"0"}) for own in worse),
            )


def votes_of(rows, orders):
    """A row for each recorded verdict, with the responses in the order that the judge saw."""
    return [
        {
            "prompt": own["prompt"],
            "response_a": own[f"response_{first}"],
            "response_b": own[f"response_{second}"],
            "winner": "A" if verdict.lower() == first else "B",
            "rater": judge,
        }
        for own in rows
        for judge in JUDGES
        for (first, second), verdict in zip(orders, own["verdicts"][judge], strict=False)
        if verdict in ("A", "B")
    ]


def crowdlab(rows, orders):
    """With the classifier that it asks for: cleanlab's usual one, on MiniLM embeddings."""
    from cleanlab.multiannotator import get_label_quality_multiannotator, get_majority_vote_label
    from sentence_transformers import SentenceTransformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    from prefmap.models.presets import PRESETS

    said = [[v for judge in JUDGES for v in own["verdicts"][judge][: len(orders)]] for own in rows]
    labels = np.array([[{"A": 1, "B": 0}.get(own, np.nan) for own in some] for some in said])
    embed = SentenceTransformer(PRESETS["cpu"].embedder).encode
    x = np.subtract(*(embed([own[f"response_{side}"] for own in rows]) for side in "ab"))
    chances = cross_val_predict(
        LogisticRegression(), x, get_majority_vote_label(labels), method="predict_proba"
    )
    found = get_label_quality_multiannotator(labels, chances, verbose=False)
    truth = [own["truth"] == "A" for own in rows]
    return (found["label_quality"]["consensus_label"] == truth).mean()


def raters():
    rows = [json.loads(line) for line in (DATA / "real_errors_mixed.jsonl").open(encoding="utf-8")]
    better = {
        (own["prompt"], *sorted([own["response_a"], own["response_b"]])): own[
            f"response_{own['truth'].lower()}"
        ]
        for own in rows
    }

    def accuracy(votes, consensus):
        """A tie counts half."""
        records = read(votes, ReadOptions(consensus=consensus)).records
        return np.mean(
            [r.labels[r.texts.index(better[r.prompt[0].text, *sorted(r.texts)])] for r in records]
        )

    header("Verdicts on mixed", "Most reliable first", "Majority", "CROWDLAB", "Weighted")
    for title, orders in (("Both orders", ("ab", "ba")), ("One order", ("ab",))):
        votes = votes_of(rows, orders)
        shutil.rmtree(WORK / "raters", ignore_errors=True)
        ranked = prefmap.check(votes, WORK / "raters").manifest["raters"]["raters"]
        figures = accuracy(votes, "majority"), crowdlab(rows, orders), accuracy(votes, "weighted")
        row(title, ", ".join(own["name"] for own in ranked), *(f"{own:.1%}" for own in figures))


if __name__ == "__main__":
    tables = {own.__name__: own for own in (phrases, slices, raters)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(tables), metavar="|".join(tables))
    for table in parser.parse_args().tables:
        tables[table]()
