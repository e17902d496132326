"""How well `prefmap audit` finds faults planted from outside it, beside cleanlab and others.

python -m benchmarks.detection [--sets hh pandalm helpsteer qa] [--seeds 5]

Each seed flips 10% of a set's pairs in a new file, which is audited with the cpu preset and no
options. A row that prefmap doesn't rank counts as a tie, below all ranked rows.
"""

import argparse
import json
import warnings

import numpy as np
from cleanlab.rank import get_label_quality_scores
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

import prefmap
from benchmarks.common import WORK, header, records_of, row
from prefmap.arrays import number_groups
from prefmap.data.pairs import training_pairs, trl_row
from prefmap.models.presets import PRESETS
from prefmap.records import response_text

SETS = "hh", "pandalm", "helpsteer", "qa"
FLIPPED, TOP = 0.1, 0.02


def pairs_of(name):
    """One pair from each row or rated prompt: its best response against its worst."""
    return training_pairs(records_of(name), "best-worst")


def planted(pairs, seed):
    flipped = np.zeros(len(pairs), bool)
    flipped[np.random.default_rng(seed).permutation(len(pairs))[: round(FLIPPED * len(pairs))]] = (
        True
    )
    return flipped, [
        pair._replace(chosen=pair.rejected, rejected=pair.chosen) if flip else pair
        for pair, flip in zip(pairs, flipped, strict=True)
    ]


def audit(name, rows, **options):
    """Every audit of a set uses one folder, so that model outputs come from its cache."""
    WORK.mkdir(exist_ok=True)
    path = WORK / f"{name}.jsonl"
    path.write_text("".join(json.dumps(own) + "\n" for own in rows))
    return prefmap.audit(path, WORK / name, preset="cpu", overwrite=True, **options)


def column(run, name):
    return np.array(run.records[name].to_pylist(), dtype=float)


def measure(scores, faulty):
    """AUROC, and precision in the top 2% with ties in random order."""
    scores = np.nan_to_num(scores, nan=-1e9)
    order = np.lexsort((np.random.default_rng(0).random(len(scores)), -scores))
    return roc_auc_score(faulty, scores), faulty[order[: round(TOP * len(scores))]].mean()


def baselines(differences, length_gaps, prompts, flipped, seed):
    """From chosen less rejected before the flips. A coin picks which response is seen first."""
    sign = np.where(flipped, -1, 1)
    shown = np.random.default_rng(100 + seed).choice([-1, 1], len(sign))
    x, label = differences * (sign * shown)[:, None], (shown > 0).astype(int)
    chances = cross_val_predict(LogisticRegression(), x, label, cv=5, method="predict_proba")
    ridge = RidgeCV(np.logspace(-1, 3, 9), fit_intercept=False)
    fitted = cross_val_predict(ridge, x, shown, groups=prompts, cv=GroupKFold(10))
    gaps = length_gaps * sign
    return {
        "cleanlab": -get_label_quality_scores(label, chances),
        "Tuned ridge on MiniLM": -fitted * shown,
        "Length alone": -gaps * np.sign(np.sign(gaps).sum()),
    }


def flips(name, seeds, embedder):
    pairs = pairs_of(name)
    chosen, rejected = (
        [response_text(getattr(p, side)) for p in pairs] for side in ("chosen", "rejected")
    )
    differences = embedder.encode(chosen) - embedder.encode(rejected)
    gaps = np.log([len(a) / len(b) for a, b in zip(chosen, rejected, strict=True)])
    prompts = number_groups(str(pair.prompt) for pair in pairs)
    results = {}
    for seed in range(seeds):
        flipped, faulty = planted(pairs, seed)
        scores = {"prefmap": column(audit(name, map(trl_row, faulty)), "suspicion")}
        for method, own in (scores | baselines(differences, gaps, prompts, flipped, seed)).items():
            results.setdefault(method, []).append(measure(own, flipped))
    return {method: np.mean(own, axis=0) for method, own in results.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    embedder = SentenceTransformer(PRESETS["cpu"].embedder)
    found = {name: flips(name, args.seeds, embedder) for name in args.sets}
    header("AUROC (precision in the top 2%)", *args.sets, "Mean above 0.5")
    for method in found[args.sets[0]]:
        own = [found[name][method] for name in args.sets]
        cells = (f"{auroc:.3f} ({precision:.0%})" for auroc, precision in own)
        row(method, *cells, f"{np.mean(own, axis=0)[0] - 0.5:.3f}")

    header("Set", "Pairs", "Outside", "Self-test (interval)", "Like length", "Signals used")
    for name in args.sets:
        manifest = audit(name, map(trl_row, pairs_of(name))).manifest
        used = [signal for signal, own in manifest["signals"].items() if own["used"]]
        own = manifest["self_test"]["faults"].get("flipped") or manifest["signals"]["head"]
        told = f"{own['auroc']:.3f} ({own['low']:.3f} to {own['high']:.3f})"
        outside, alike = f"{found[name]['prefmap'][0]:.3f}", f"{own['like_length']:.3f}"
        row(name, manifest["counts"]["read"], outside, told, alike, ", ".join(used) or "none")


if __name__ == "__main__":
    main()
