"""A default audit of long pairs, beside prefmap 0.1's and cleanlab's, each as a fresh process.

python -m benchmarks.audit

It needs this repository's history. To measure a processor without bfloat16 on one that has it, set
ONEDNN_MAX_CPU_ISA=AVX2 and ATEN_CPU_CAPABILITY=avx2, and add --dtype float32 for 0.1.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq
from sklearn.metrics import roc_auc_score

from benchmarks.common import DATA, WORK, header, row

FIRST_RELEASE = "07249dc"
FOLDER = WORK / "audit"
CLEANLAB = """
import json, sys
import numpy as np
from cleanlab.rank import get_label_quality_scores
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
rows = [json.loads(line) for line in open(sys.argv[1])]
embed = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").encode
x = np.subtract(*(embed([row["response_" + side] for row in rows]) for side in "ab"))
y = np.array([row["winner"] == "A" for row in rows], int)
chances = cross_val_predict(LogisticRegression(), x, y, method="predict_proba")
get_label_quality_scores(y, chances)
"""


def timed(*arguments, **variables):
    started, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
    return time.perf_counter() - started


def main():
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    rows = [json.loads(line) for line in (DATA / "real_errors_mixed.jsonl").open(encoding="utf-8")]
    wrong = [own.pop("truth") != own["winner"] for own in rows]
    data = FOLDER / "pairs.jsonl"
    data.write_text("".join(json.dumps(own | {"verdicts": None}) + "\n" for own in rows))
    archive = ["git", "archive", "--output", FOLDER / "old.tar", FIRST_RELEASE, "src"]
    subprocess.run(archive, cwd=Path(__file__).parents[1], check=True)
    shutil.unpack_archive(FOLDER / "old.tar", FOLDER)

    def audit(name, *options, **variables):
        seconds = timed(
            "-m", "prefmap", "audit", data, "--out", FOLDER / name, *options, **variables
        )
        stages = json.loads((FOLDER / name / "run.json").read_text())["stages"]
        suspicion = pq.read_table(FOLDER / name / "records.parquet")["suspicion"].fill_null(0)
        parts = (stages.get(own, {}).get("seconds", 0) for own in ("score", "pilot"))
        return seconds, *parts, f"{roc_auc_score(wrong, suspicion):.3f}"

    found = {
        "prefmap": audit("now"),
        "prefmap 0.1": audit("first", *sys.argv[1:], PYTHONPATH=str(FOLDER / "src")),
    }
    found["cleanlab"] = timed("-c", CLEANLAB, data), 0, 0, ""
    header(f"{len(rows)} pairs", "Seconds", "Reading", "Pilot", "Times prefmap's", "AUROC")
    for name, (*times, auroc) in found.items():
        ratio = times[0] / found["prefmap"][0]
        row(name, *(f"{own:.0f}" if own else "" for own in times), f"{ratio:.2f}", auroc)


if __name__ == "__main__":
    main()
