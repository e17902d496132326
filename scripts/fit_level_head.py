"""Fit the level head that ships with the package.

Usage: python scripts/fit_level_head.py HELPSTEER2.jsonl
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

from prefmap.data.read import read
from prefmap.datamap import level
from prefmap.datamap.head import RATING_PENALTY, Scaler, ridge
from prefmap.models.language import LanguageModel
from prefmap.models.presets import PRESETS
from prefmap.models.runtime import Runtime
from prefmap.models.scorers.features import read_features
from prefmap.models.source import Source
from prefmap.store.cache import Cache


def main(path):
    records, name = read(path).records, PRESETS["cpu"].model
    with Cache.open(":memory:") as cache:
        model = LanguageModel(Source.find(name, "bfloat16"), Runtime(cache))
        states = read_features(records, model, scored=False).states
    ratings = np.array([record.labels[0] for record in records])
    scaler = Scaler(states)
    x = scaler(states).astype(np.float64)
    weights = scaler.scale * ridge(x.T @ x, x.T @ (ratings - ratings.mean()), RATING_PENALTY)
    head = level.LevelHead(
        model=name,
        intercept=float(ratings.mean() - scaler.mean @ weights),
        weights=[float(f"{weight:.6g}") for weight in weights],
        credit=f"Fitted to {len(records):,} helpfulness ratings by people, from HelpSteer2 "
        "(Wang et al., NVIDIA, 2024; CC BY 4.0).",
    )
    Path(level.__file__).with_name(level.FILE).write_text(json.dumps(asdict(head)) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
