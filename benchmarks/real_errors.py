"""prefmap on real wrong labels: a model's, with people's answers as the key.

python -m benchmarks.real_errors [ranking] [rate] [budget] [gate] [cleaning] [reviewing]

The key and the recorded verdicts are taken out before each audit. Replayed, those verdicts are real
judges. Nothing is planted. The variable DRAWS sets how many samples are drawn.
"""

import argparse
import json
import os
import shutil
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import prefmap
from benchmarks.common import DATA, WORK, header, row
from prefmap.arrays import number_groups
from prefmap.exporting.bulk import ErrorsLeft
from prefmap.exporting.changes import Changes
from prefmap.intervals import wilson
from prefmap.reviewing.moves import Moves
from prefmap.sampling.estimate import Calibration
from prefmap.sampling.stage import Estimated, evidence_on
from prefmap.store.decisions import Decision
from prefmap.store.folder import RunFolder

SETS = "pandalm", "mixed"
JUDGES = "gpt4", "chatgpt", "llama2"
DRAWS, ANSWERS, SEEDS = int(os.environ.get("DRAWS", 200)), 100, 5


@dataclass(frozen=True)
class Keyed:
    rows: list
    wrong: np.ndarray
    path: Path  # Of its audit.

    def copy(self):
        return prefmap.open_run(
            shutil.copytree(self.path, Path(tempfile.mkdtemp(dir=WORK / "copies")) / "run")
        )

    def judge(self, name):
        said = {}
        for own in self.rows:
            for (first, second), verdict in zip(("ab", "ba"), own["verdicts"][name], strict=True):
                asked = own["prompt"], own[f"response_{first}"], own[f"response_{second}"]
                said[asked] = {first: 1, second: 2}.get(str(verdict).lower())

        def replay(*asked):
            return said[asked]

        replay.__name__ = name
        return replay

    def answer(self, run, rows=ANSWERS, seed=0):
        sheet = run.sample(run.path / "sheet.jsonl", rows=rows, seed=seed, overwrite=True).path
        lines = [json.loads(line) for line in sheet.read_text().splitlines()]
        for line in lines:
            own = self.rows[line["row"]]
            line["winner"] = (
                1 if line["response_1"] == own[f"response_{own['truth'].lower()}"] else 2
            )
        return run.estimate(lines)


@cache
def keyed(name, dtype="float32"):
    """In float32 by default, so that every machine gives the same figures."""
    rows = [
        json.loads(line) for line in (DATA / f"real_errors_{name}.jsonl").read_text().splitlines()
    ]
    path = WORK / f"real_{name}.jsonl"
    blind = ({k: v for k, v in own.items() if k not in ("truth", "verdicts")} for own in rows)
    path.write_text("".join(json.dumps(own) + "\n" for own in blind))
    folder = WORK / f"real_{name}_{dtype}"
    run = prefmap.audit(path, folder, preset="cpu", dtype=dtype, overwrite=True)
    return Keyed(rows, np.array([own["winner"] != own["truth"] for own in rows]), run.path)


def suspicion(run):
    return RunFolder.open(run).numbers("suspicion")


def after_dropping_a_fifth(scores, wrong):
    order = np.lexsort((np.random.default_rng(0).random(len(scores)), scores))
    return wrong[order[: round(0.8 * len(order))]].mean()


def ranking():
    from sentence_transformers import SentenceTransformer

    from benchmarks.detection import baselines
    from prefmap.models.presets import PRESETS

    embedder, found = SentenceTransformer(PRESETS["cpu"].embedder), {}
    for name, data in ((name, keyed(name)) for name in SETS):
        sides = [("a", "b") if own["winner"] == "A" else ("b", "a") for own in data.rows]
        chosen, rejected = (
            [own[f"response_{two[at]}"] for own, two in zip(data.rows, sides, strict=True)]
            for at in (0, 1)
        )
        gaps = np.log([len(a) / len(b) for a, b in zip(chosen, rejected, strict=True)])
        differences = embedder.encode(chosen) - embedder.encode(rejected)
        prompts, none = number_groups(own["prompt"] for own in data.rows), np.zeros(len(gaps), bool)
        found.setdefault("prefmap", []).append(roc_auc_score(data.wrong, suspicion(data.path)))
        rough = suspicion(keyed(name, "auto").path)
        found.setdefault("prefmap, --dtype auto", []).append(roc_auc_score(data.wrong, rough))
        seeds = [baselines(differences, gaps, prompts, none, seed) for seed in range(SEEDS)]
        for peer in seeds[0]:
            found.setdefault(peer, []).append(
                np.mean([roc_auc_score(data.wrong, own[peer]) for own in seeds])
            )
    header("AUROC", *SETS, "Mean")
    for name, own in found.items():
        row(name, *(f"{auroc:.3f}" for auroc in (*own, np.mean(own))))


def draws(data, evidence):
    for seed in range(DRAWS):
        answered = np.random.default_rng(seed).permutation(len(data.wrong))[:ANSWERS]
        yield Calibration(evidence, answered, data.wrong[answered])


def evidence_of(path):
    run = RunFolder.open(path)
    return evidence_on(run, run.rows)


def judged(calls_a_row, seed=0, names=("gpt4",)):
    data = keyed("mixed")
    run = data.copy()
    run.arbitrate(
        judge=list(map(data.judge, names)), budget=int(calls_a_row * len(data.rows)), seed=seed
    )
    return run


def rate():
    """A plain sample's interval is Wilson's, with the same correction for the data's size."""
    header("Data", "Evidence", "Holds the truth", "Width", "Plain sample's", "Worth")
    for name in SETS:
        data, own = keyed(name), evidence_of(keyed(name).path)
        kinds = {
            "Ranking": own,
            "Scrambled": np.random.default_rng(0).permutation(own),
            "Reversed": -own,
        }
        if name == "mixed":
            kinds |= {f"Ranking and GPT-4, {n} a row": evidence_of(judged(n)) for n in (1, 2)}
        for kind, evidence in kinds.items():
            found = list(draws(data, evidence))
            holds = np.mean([c.rate.low <= data.wrong.mean() <= c.rate.high for c in found])
            plain = [wilson(c.wrong.mean(), ANSWERS / (1 - ANSWERS / len(own))) for c in found]
            width, usual = (
                np.mean([i.high - i.low for i in each]) for each in ([c.rate for c in found], plain)
            )
            row(
                name,
                kind,
                f"{holds:.1%}",
                f"{width:.1%}",
                f"{usual:.1%}",
                f"{(usual / width) ** 2:.2f}",
            )


def budget():
    data, rng = keyed("mixed"), np.random.default_rng(0)
    header("Judge on mixed", "Calls a row", "AUROC", "Wrong after dropping a fifth")

    def tell(name, calls, each):
        figures = [
            (roc_auc_score(data.wrong, s), after_dropping_a_fifth(s, data.wrong)) for s in each
        ]
        auroc, left = np.mean(figures, axis=0)
        row(name, calls, f"{auroc:.3f}", f"{left:.1%}")

    tell("None", 0, [suspicion(data.path)])
    alone = [
        sum(v not in (None, own["winner"]) for v in own["verdicts"]["gpt4"]) for own in data.rows
    ]
    tell("gpt4 without prefmap", 2, [np.array(alone)])
    plans = [
        (("gpt4",), 0.5),
        (("gpt4",), 1),
        (("gpt4",), 2),
        (JUDGES[1:2], 1),
        (JUDGES[2:], 1),
        (JUDGES, 2),
    ]
    for names, calls in plans:
        tell(
            ", ".join(names),
            calls,
            [suspicion(judged(calls, seed, names)) for seed in range(SEEDS)],
        )
    useless = {
        "A coin": lambda *_: int(rng.integers(1, 3)),
        "Always the first": lambda *_: 1,
        "Always the longer": lambda _, first, second: 1 if len(first) > len(second) else 2,
    }
    for name, judge in useless.items():
        runs = [data.copy() for _ in range(SEEDS)]
        spent = [
            run.arbitrate(judge=judge, budget=len(data.rows), seed=n).calls
            for n, run in enumerate(runs)
        ]
        tell(name, f"{np.mean(spent) / len(data.rows):.2f} of 1", map(suspicion, runs))


def gate():
    data = keyed("mixed")
    header(
        "Judge on mixed", "Answers", f"Passes, of {SEEDS}", "Ruled wrong", "Of those, really wrong"
    )
    for name in ("gpt4", "llama2"):
        for answers in (0, ANSWERS):
            passes, ruled = 0, []
            for seed in range(SEEDS):
                run = data.copy()
                if answers:
                    data.answer(run, answers, seed)
                result = run.arbitrate(judge=data.judge(name), seed=seed)
                passes += result.applied
                ruled += [data.wrong[at] for at, own in result.verdicts.items() if own.wrong]
            row(name, answers, passes, round(len(ruled) / SEEDS), f"{np.mean(ruled):.0%}")


def cleaning():
    header("Data", "--max-error", "Really wrong", "Rows kept", "Its interval holds")
    for name, targets in zip(SETS, ((0.05, 0.1), (0.15, 0.2)), strict=True):
        data, run = keyed(name), RunFolder.open(keyed(name).path)
        for target in targets:
            found = []
            for own in draws(data, evidence_of(data.path)):
                changes = Changes(dict(enumerate(run.records)), settled=set(own.answered.tolist()))
                errors = ErrorsLeft(Estimated(run.rows, own, 0), changes)
                errors.drop_down_to(target)
                real = data.wrong[list(changes.kept.keys() - changes.settled)].sum() / len(
                    changes.kept
                )
                found.append(
                    (
                        real,
                        len(changes.kept) / len(run.rows),
                        errors.rate.low <= real <= errors.rate.high,
                    )
                )
            real, kept, holds = np.mean(found, axis=0)
            row(name, f"{target:.0%}", f"{real:.1%}", f"{kept:.0%}", f"{holds:.0%}")
    header("Wrong in", *SETS)
    row("The whole", *(f"{keyed(name).wrong.mean():.1%}" for name in SETS))
    for rule in ("confident", "high_avg"):
        shares = []
        for data in map(keyed, SETS):
            run = data.copy()
            lines = run.export(
                run.path / "third.jsonl", select=rule, annotate=True
            ).path.read_text()
            shares.append(
                data.wrong[[json.loads(own)["prefmap_row"] for own in lines.splitlines()]].mean()
            )
        row(f"The {rule} third", *(f"{own:.1%}" for own in shares))


def reviewing():
    """A reviewer who gives the people's answers goes down the ranking."""
    header("Data", "Answers move the prompt's other pairs", "Errors in 50", "In 100", "In 150")
    for name in SETS:
        data, run = keyed(name), RunFolder.open(keyed(name).path)
        for moves in (None, Moves(run)):
            decided = {}
            while len(decided) < 150:
                now = np.nan_to_num(run.numbers("suspicion"))
                for move in moves.after(decided) if moves else ():
                    now[move.row] = move.suspicion
                now[list(decided)] = -1
                at = int(now.argmax())
                decided[at] = Decision("", at, "flip" if data.wrong[at] else "keep")
            row(name, "Yes" if moves else "No", *data.wrong[list(decided)].cumsum()[49::50])


def main():
    parts = {part.__name__: part for part in (ranking, rate, budget, gate, cleaning, reviewing)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(parts)}. Default: all.")
    (WORK / "copies").mkdir(parents=True, exist_ok=True)
    try:
        for name in parser.parse_args().parts or parts:
            parts[name]()
    finally:
        shutil.rmtree(WORK / "copies")


if __name__ == "__main__":
    main()
