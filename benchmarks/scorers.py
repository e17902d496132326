"""Each scorer's agreement with people, and whether the default quality axis means anything.

python -m benchmarks.scorers [--rows 500] [SCORER ...]
"""

import argparse

import numpy as np
from scipy.stats import bootstrap, spearmanr

import prefmap
from benchmarks.common import DATA, FILES, WORK, header, records_of, row
from prefmap.data.pairs import chat_messages
from prefmap.datamap.agreement import label_agreement
from prefmap.models.presets import PRESETS
from prefmap.responses import Responses

SCORERS = "head", "reference", "bertscore", f"judge:{PRESETS['cpu'].model}"


def agreement(scorers, rows):
    responses = Responses(records_of("qa")[:rows])
    header("Scorer", "Agreement with people", "Rank correlation with length")
    row("length alone", f"{label_agreement(responses, responses.lengths):.1%}", "1.00")
    for scorer in scorers:
        run = prefmap.map(DATA / FILES["qa"], WORK / "scorers", scorer=scorer, limit=rows).manifest
        found = run["map"]["scorers"][scorer]
        figures = f"{found['label_agreement']:.1%}", f"{found['length_correlation']:.2f}"
        row(scorer, *figures)


def quality():
    """Each prompt becomes one bare pair, its best response against its worst, with no ratings."""
    records = [record for record in records_of("rated") if record.best_and_worst]
    pairs = [
        {"prompt": chat_messages(record.prompt)}
        | {
            side: record.texts[at]
            for side, at in zip(("chosen", "rejected"), record.best_and_worst, strict=True)
        }
        for record in records
    ]
    ratings = [np.mean([record.labels[at] for at in record.best_and_worst]) for record in records]
    measures = {
        "default quality": prefmap.map(pairs, WORK / "quality").records["quality"].to_numpy(),
        "length alone": [len(pair["chosen"] + pair["rejected"]) for pair in pairs],
    }
    header(f"{len(pairs)} bare pairs", "Rank correlation with the mean rating", "95% interval")
    for name, values in measures.items():
        found = bootstrap(
            (values, ratings),
            _correlation,
            paired=True,
            n_resamples=2000,
            method="percentile",
            rng=0,
        )
        low, high = found.confidence_interval
        row(name, f"{_correlation(values, ratings):.2f}", f"{low:.2f} to {high:.2f}")


def _correlation(first, second):
    return spearmanr(first, second)[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scorers", nargs="*", default=SCORERS)
    parser.add_argument("--rows", type=int, default=500)
    args = parser.parse_args()
    quality()
    agreement(args.scorers, args.rows)
