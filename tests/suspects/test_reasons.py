"""Every reason in a real audit, checked against its row by other means than prefmap's."""

import re
import shutil
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoModelForCausalLM, AutoTokenizer

import prefmap
from prefmap.suspects.auroc import Auroc
from prefmap.suspects.selftest import SelfTest
from tests.builders import sample_rows
from tests.tiny import MINILM, SMOL

NUMBER = r"(-?[\d.]+\d|-?\d)"
CHECKS = {}


def checks(pattern):
    return lambda check: CHECKS.setdefault(re.compile(pattern.replace("#", NUMBER)), check)


def near(said, value, slack=0.0):
    """As a sentence would round it."""
    return abs(float(said) - value) <= 0.51 * 10 ** -len(said.partition(".")[2]) + slack


@checks(
    r"The .+ prefers the response that is labelled worse: it scores that one #, and the other #\."
)
def pair(run, row, worse, better):
    by_label = [score for _, score in sorted(zip(row["labels"], row["scores"], strict=True))]
    assert float(worse) > float(better) and near(worse, by_label[0]) and near(better, by_label[1])


@checks(
    r"The .+ prefers a .+ worse: it scores response # \(label #\) #, and response # \(label #\) #\."
)
def ranking(run, row, *said):
    for place, label, score in (said[:3], said[3:]):
        at = int(place) - 1
        assert row["labels"][at] == float(label) and near(score, row["scores"][at])
    assert float(said[1]) < float(said[4]) and float(said[2]) > float(said[5])


@checks(r"Its labels run against the reward head's scores: their correlation is #\.")
def order(run, row, said):
    assert float(said) < 0 and near(said, np.corrcoef(row["labels"], row["scores"])[0, 1])


@checks(r"The reward head predicts a rating of #, and it is rated #\.")
def rating(run, row, predicted, rated):
    """The map's scores hold the head's ratings only on average over a prompt."""
    shown = [run.show(at) for at in range(len(run.records))]
    labels, scores = ([own[name][0] for own in shown] for name in ("labels", "scores"))
    line = np.polyval(np.polyfit(scores, labels, 1), row["scores"][0])
    assert float(rated) == row["labels"][0] and abs(float(predicted) - line) < np.std(labels) / 2
    assert abs(float(predicted) - float(rated)) > np.std(labels) - 0.01


def winner_and_loser(row):
    return tuple(row["responses"][:: 1 if row["labels"][0] > row["labels"][1] else -1])


def named(run, row, rows):
    others = [run.show(int(number)) for number in re.findall(r"\d+", rows)]
    assert all(other["prompt"] == row["prompt"] for other in others)
    return list(map(winner_and_loser, others))


@checks(r"Rows? (.+) ha(?:s|ve) the same two responses, and prefers? the other one\.")
def opposite(run, row, rows):
    assert set(named(run, row, rows)) == {winner_and_loser(row)[::-1]}


@checks(r"Rows (.+), taken together, rank its two responses the other way round\.")
def chain(run, row, rows):
    circle = [winner_and_loser(row), *named(run, row, rows), winner_and_loser(row)]
    assert all(one[1] == other[0] for one, other in pairwise(circle))


@checks(r"Its response is less like its prompt than most: their similarity is #, where .+ is #\.")
def relevance(run, row, own, usual):
    vectors = embedder().encode([row["prompt"][0]["content"], row["responses"][0]])
    assert float(own) < float(usual) and near(own, vectors[0] @ vectors[1], slack=0.02)


@checks(r"Its response is less likely to the model than most: .+ is # a token, where .+ is #\.")
def likelihood(run, row, own, usual):
    assert float(own) < float(usual) and near(own, log_probs(row).mean(), slack=0.15)


@checks(
    r"Its response stops where .+ to go on: the chance of an end there is (.+), where .+ is (.+)\."
)
def ending(run, row, own, usual):
    def chance(said):
        return float(said[:-1]) / 100 if "%" in said else 1 / float(said[5:].replace(",", ""))

    if own == "under 1 in a million":
        assert log_probs(row)[-1] < np.log(1e-6) + 0.6
        return
    assert chance(own) < min(chance(usual), 0.5)
    assert np.log(chance(own)) == pytest.approx(log_probs(row)[-1], abs=0.6)


@checks(r"Asked to choose, the model picks the worse-labelled response, by # in log-odds\.")
def base(run, row, said):
    assert float(said) > 0 and near(said, -row["probes"][0]["score"])


@checks(r"Similar rows, as examples, move the model away from its label by # in log-odds\.")
def e(run, row, said):
    assert float(said) > 0 and near(said, -np.mean([own["shift"] for own in row["probes"][1:]]))


@checks(r"As an example, it shifts the model's belief in similar rows by #, where .+ has #\.")
def delta(run, row, own, usual):
    shifts = [edge["shift"] for edge in run.edges.to_pylist() if edge["teacher"] == row["row"]]
    assert float(own) < min(float(usual), 0) and near(own, np.mean(shifts))


@checks(r"Examples move it unlike its neighbours: its adv_e is # from the median, .+ has #\.")
def pairs_rule(run, row, own, usual):
    median = np.nanmedian(run.records["adv_e"].to_numpy())
    assert float(own) > float(usual) and near(own, abs(row["adv_e"] - median))


@checks(r"(It helps less|It helps, or|The model doubts) .+: its z-score is #\.")
def z_score(run, row, claim, said):
    columns = {"It helps less": ["adv_delta"], "It helps, or": ["adv_e", "adv_delta"]}.get(
        claim, "z"
    )
    assert float(said) < 0 and near(said, min(row[n] for n in columns if row[n] is not None))


@cache
def embedder():
    return SentenceTransformer(MINILM)


@cache
def language_model():
    return AutoTokenizer.from_pretrained(SMOL), AutoModelForCausalLM.from_pretrained(
        SMOL, dtype="float32"
    )


def log_probs(row):
    """Of each token of the response, and then of the end of its turn."""
    tokenizer, network = language_model()
    prompt = tokenizer.apply_chat_template(row["prompt"], add_generation_prompt=True)["input_ids"]
    response = [*tokenizer(row["responses"][0])["input_ids"], tokenizer.eos_token_id]
    with torch.no_grad():
        logits = network(torch.tensor([prompt + response])).logits[0, len(prompt) - 1 : -1]
    return logits.log_softmax(-1)[range(len(response)), response].numpy()


def kinds_of_reason(run):
    """Fails on a reason that is false, and on one that no check knows."""
    kinds = set()
    for queued in run.queue.to_pylist():
        for reason in queued["reasons"]:
            ((found, check),) = [
                (m, own) for p, own in CHECKS.items() if (m := p.fullmatch(reason))
            ]
            check(run, run.show(queued["row"]), *found.groups())
            kinds.add(check.__name__)
    return kinds


@pytest.fixture(scope="module")
def audit(audited_sample, tmp_path_factory):
    """All in one folder, so that a text is read by the model once."""
    folder = shutil.copytree(audited_sample.path, tmp_path_factory.mktemp("reasons") / "run")
    defaults = {"preset": "cpu", "influence": "off", "overwrite": True}
    return lambda rows, **options: prefmap.audit(rows, folder, **defaults | options)


def test_pairs(audited_sample):
    assert "pair" in kinds_of_reason(audited_sample)
    assert len(audited_sample.queue) <= (audited_sample.records["margin"].to_numpy() < 0).sum() + 2


def test_pairs_that_share_their_responses(audit, shared_data, tiny_model):
    run = audit(shared_data / "pandalm_pairs.jsonl", scorer="labels", model=tiny_model)
    chains = [(r["row"], m) for r in run.queue.to_pylist() for m in r["reasons"] if m[:3] == "Row"]
    assert len(chains) >= 3 and "rivals speaks against only 3 rows" in run.summary(verbose=True)
    for row, reason in chains:
        ((found, check),) = [(m, own) for p, own in CHECKS.items() if (m := p.fullmatch(reason))]
        check(run, run.show(row), *found.groups())


def test_ranked_responses(audit):
    rows = [
        {
            "prompt": row["prompt"],
            "responses": [row["rejected"], row["chosen"], "No."],
            "rank": [2, 1, 3],
        }
        for row in sample_rows(60)
    ]
    for row in rows[2::12]:
        row["rank"] = [2, 3, 1]
    assert kinds_of_reason(audit(rows)) == {"ranking", "order"}


def spoiled(rows, name):
    rows[2][name], rows[41][name] = rows[41][name], rows[2][name]
    rows[7][name] = " ".join(rows[7][name].split()[:3])
    return rows


def test_ratings(audit):
    rows = [
        {"prompt": row["prompt"], "response": row[side], "score": score}
        for side, score in (("chosen", 4), ("rejected", 0))
        for row in sample_rows(64)
    ]
    assert {"rating", "relevance", "ending"} <= kinds_of_reason(audit(spoiled(rows, "response")))


def test_instructions(audit):
    rows = [{"prompt": row["prompt"], "completion": row["chosen"]} for row in sample_rows(64)]
    assert {"relevance", "ending"} <= kinds_of_reason(audit(spoiled(rows, "completion")))


def test_the_graphs_signals(audit, tiny_model, monkeypatch):
    """No small model's graph passes its test, so here every signal is let through."""
    monkeypatch.setattr(Auroc, "beats_chance", lambda self, tried: True)
    monkeypatch.setattr("prefmap.suspects.stage.MAX_REASONS", 99)
    monkeypatch.setattr("prefmap.suspects.signals.signal.OUTLIER", 1)
    monkeypatch.setattr(SelfTest, "threshold", lambda *_: -np.inf)
    run = audit(sample_rows(80), model=tiny_model, influence="full", k=5, z_threshold=1.2)
    assert {"base", "e", "delta", "pairs_rule", "z_score"} <= kinds_of_reason(run)
