import numpy as np
import pytest

from prefmap.checks.boilerplate import prompt_texts
from prefmap.graph import neighbors
from prefmap.graph.neighbors import nearest
from tests.builders import record, sample_rows


def unit_vectors(count, width=12):
    vectors = np.random.default_rng(0).normal(size=(count, width)).astype("f")
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def brute_force(vectors, k):
    similarity = vectors @ vectors.T
    np.fill_diagonal(similarity, -np.inf)
    return np.argsort(-similarity, axis=1)[:, :k]


def test_exact_search_across_blocks(monkeypatch):
    monkeypatch.setattr(neighbors, "SCORES_AT_ONCE", 37)
    vectors = unit_vectors(200)
    assert (nearest(vectors, 5).indices == brute_force(vectors, 5)).all()
    assert (
        nearest(vectors, 5, np.array([90, 3])).indices == brute_force(vectors, 5)[[90, 3]]
    ).all()


def test_a_row_is_never_its_own_neighbour_even_among_equal_vectors():
    found = nearest(np.tile(unit_vectors(1), (4, 1)), 15)
    assert found.indices.tolist() == [[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]]
    assert nearest(unit_vectors(1), 15).indices.shape == (1, 0)


def test_approximate_search_reports_its_true_recall(monkeypatch):
    monkeypatch.setattr(neighbors, "MAX_EXACT_COMPARISONS", 0)
    vectors = unit_vectors(4200, 16)
    found, truth = nearest(vectors, 15), brute_force(vectors, 15)
    recall = np.mean([np.isin(a, b).mean() for a, b in zip(found.indices, truth, strict=True)])
    assert 0.95 <= recall < 1
    assert found.recall == pytest.approx(recall, abs=0.01)
    assert all(len(set(own)) == 15 and at not in own for at, own in enumerate(found.indices))


def test_approximate_search_among_many_equal_vectors(monkeypatch):
    monkeypatch.setattr(neighbors, "MAX_EXACT_COMPARISONS", 0)
    found = nearest(unit_vectors(20, 16).repeat(210, axis=0), 15)
    assert found.recall >= 0.95 and (found.indices != np.arange(4200)[:, None]).all()


@pytest.mark.parametrize(
    "template",
    [
        "You are Acme's careful assistant. Stay polite.\n{}",
        "### Instruction:\n{}\n\n### Response:",
        "Answer this for a child, please: {} Keep it under ten words.",
        "请认真回答下面的问题：{}",
    ],
)
def test_a_template_that_most_prompts_share_is_removed(template):
    questions = [row["prompt"] for row in sample_rows(30)]
    prompts = [template.format(question) for question in questions[:20]] + questions[20:]
    found = prompt_texts([record(prompt, ["a"]) for prompt in prompts])
    # A question mark before the template is shared by most prompts too.
    assert [text.rstrip("?") for text in found] == [text.rstrip("?") for text in questions]


def test_a_prompt_that_many_rows_repeat_is_not_boilerplate():
    prompts = ["How far is the moon from here?"] * 9 + ["Name a fish.", "What is two and two?"]
    assert prompt_texts([record(prompt, ["a"]) for prompt in prompts]) == prompts
