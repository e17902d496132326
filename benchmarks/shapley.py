"""Does a one-shot shift approximate a teacher's exact in-context Shapley value?

python -m benchmarks.shapley [--model NAME]

For each student, every subset of its nearest teachers is shown as examples, the nearest last.
"""

import argparse
from itertools import combinations
from math import comb

import numpy as np
from scipy.stats import spearmanr

from benchmarks.common import WORK, header, records_of, row
from prefmap.checks.boilerplate import prompt_texts
from prefmap.graph.neighbors import nearest
from prefmap.graph.probes import Probes, shown_texts
from prefmap.models.engine.requests import Request, tokens
from prefmap.models.language import LanguageModel
from prefmap.models.presets import PRESETS
from prefmap.models.runtime import Runtime
from prefmap.models.scorers.embedder import Embedder
from prefmap.models.source import Source
from prefmap.store.cache import Cache

STUDENTS, TEACHERS, SHORTEST = 30, 4, 200
SUBSETS = [own for size in range(TEACHERS + 1) for own in combinations(range(TEACHERS), size)]


def request(probes, student, teachers):
    nodes = [probes.nodes[teacher] for teacher in teachers]
    examples = [part for x in nodes for part in (x.question, x.answers[x.option], probes.to_user)]
    asked = probes.nodes[student]
    answers = asked.answers[:: -1 if asked.option else 1]
    return Request(tokens(probes.opening, *examples, asked.question), answers)


def shapley(value, teacher):
    return sum(
        (value[tuple(sorted((*others, teacher)))] - value[others])
        / (TEACHERS * comb(TEACHERS - 1, len(others)))
        for others in SUBSETS
        if teacher not in others
    )


def compare(name, mode, model, embed):
    distinct = {r.prompt_key: r for r in records_of(name) if shown_texts(r, mode)}.values()
    records = sorted(distinct, key=lambda r: len(str(r.prompt)) + sum(map(len, r.texts)))[:SHORTEST]
    probes = Probes.of(records, mode, model.chat)
    students = np.random.default_rng(0).permutation(SHORTEST)[:STUDENTS]
    teachers = nearest(embed(prompt_texts(records)), TEACHERS, students).indices[:, ::-1]
    requests = [
        request(probes, student, own[list(subset)])
        for student, own in zip(students, teachers, strict=True)
        for subset in SUBSETS
    ]
    found = model.score(requests)
    scores = found[:, 0] - (found[:, 1] if mode == "choice" else 0)
    values = [dict(zip(SUBSETS, own, strict=True)) for own in scores.reshape(STUDENTS, -1)]
    exact = np.array([[shapley(value, t) for t in range(TEACHERS)] for value in values])
    shifts = np.array([[value[t,] - value[()] for t in range(TEACHERS)] for value in values])
    within = np.mean([spearmanr(a, b)[0] for a, b in zip(shifts, exact, strict=True)])
    one_shot = [
        r for r, subset in zip(requests, SUBSETS * STUDENTS, strict=True) if len(subset) < 2
    ]
    full, cheap = (sum(job.tokens for job in model.group(own)) for own in (requests, one_shot))
    overall = spearmanr(shifts.ravel(), exact.ravel())[0]
    row(f"{name}, {mode}", f"{overall:.2f}", f"{within:.2f}", f"{1 - cheap / full:.0%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=PRESETS["cpu"].model)
    WORK.mkdir(exist_ok=True)
    with Cache.open(WORK / "shapley.sqlite") as cache:
        runtime = Runtime(cache)
        model = LanguageModel(Source.find(parser.parse_args().model, "float32"), runtime)
        embed = Embedder(Source.find(PRESETS["cpu"].embedder, "float32"), runtime)
        header("Data and mode", "Rank correlation, all edges", "Within a student", "Tokens saved")
        compare("alpaca", "response", model, embed)
        compare("hh", "choice", model, embed)


if __name__ == "__main__":
    main()
