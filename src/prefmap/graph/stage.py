"""The `influence` stage: the scored graph, its metrics and the published rules' candidates."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from prefmap.arrays import Floats, Ints, Vectors
from prefmap.graph import rules
from prefmap.graph.neighbors import Neighbors, nearest
from prefmap.graph.nodes import Nodes
from prefmap.graph.probes import NO_TEACHER, shown_texts, tokenize_rows
from prefmap.graph.shifts import Graph, Links
from prefmap.graph.tables import graph_tables
from prefmap.records import Record
from prefmap.responses import place_on_scale
from prefmap.store.findings import Influence

MOST_NAMED = 1000
CANDIDATES = pa.list_(pa.struct([("rule", pa.string()), ("partners", pa.list_(pa.int64()))]))


@dataclass(frozen=True)
class ScoredGraph:
    nodes: Nodes
    graph: Graph

    @classmethod
    def of(cls, nodes: Nodes, teachers: Neighbors, title: str = "Scoring probes") -> "ScoredGraph":
        links, model = Links.of(nodes.probes, teachers), nodes.models.probe_model()
        return cls(nodes, Graph.score(links, model, nodes.options.per_token, title))

    @property
    def columns(self) -> dict[str, Floats]:
        """What signals read, for each record."""
        return self.nodes.by_record(self.graph.columns)

    def with_faults(self, faulty: Mapping[int, Record]) -> "ScoredGraph":
        """The graph if the records at these positions were others."""
        nodes, model = self.nodes, self.nodes.models.probe_model()
        by_node = {int(nodes.node_of[position]): record for position, record in faulty.items()}
        shown = {at: own for at, own in by_node.items() if at >= 0 and shown_texts(own, nodes.mode)}
        tokenized = tokenize_rows(list(shown.values()), nodes.mode, model.chat)
        changed = self.graph.with_nodes(
            dict(zip(shown, tokenized, strict=True)), model, "Self-test"
        )
        return ScoredGraph(nodes, changed)


@dataclass(frozen=True)
class Influences:
    scored: ScoredGraph
    columns: dict[str, Any]  # For each record.
    tables: dict[str, pa.Table]
    findings: Influence


def measure_influence(nodes: Nodes, teachers: Neighbors, vectors: Vectors) -> Influences:
    scored = ScoredGraph.of(nodes, teachers)
    graph, rows = scored.graph, nodes.responses.rows
    candidates = _candidates(nodes, graph, vectors)
    flags: list[Any] = [None] * len(rows)
    for rule, flagged in candidates.items():
        for position, partners in flagged.items():
            flag = {"rule": rule, "partners": rows[partners].tolist()}
            flags[position] = [*(flags[position] or ()), flag]
    columns = {
        **nodes.by_record(graph.metrics._asdict()),
        "candidates": pa.array(flags, CANDIDATES),
    }
    findings = Influence(
        mode=nodes.mode,
        k=nodes.options.k,
        edges=len(graph.edges.shift),
        too_long=int(np.isnan(graph.one_shot).sum()),
        candidates={rule: len(flagged) for rule, flagged in candidates.items()},
        opening_ids=nodes.probes.opening.tolist(),
        to_user_ids=nodes.probes.to_user.tolist(),
        nodes=len(nodes),
        nodes_too_long=int(np.isnan(graph.base).sum()),
        window=nodes.models.probe_model().window,
        long_rows=rows[nodes.positions[_too_long(graph)]].tolist(),
        outside=int((nodes.node_of < 0).sum()),
        eligible=nodes.eligible,
    )
    return Influences(scored, columns, graph_tables(graph, rows[nodes.positions]), findings)


def _too_long(graph: Graph) -> Ints:
    """The longer node of each probe that did not fit, the longest first."""
    student, teacher = (own[np.isnan(graph.scores)] for own in graph.links.every_probe())
    sizes = graph.links.probes.sizes()
    is_teachers = (teacher != NO_TEACHER) & (sizes[teacher] > sizes[student])
    found = np.unique(np.where(is_teachers, teacher, student))
    return found[np.argsort(-sizes[found], kind="stable")][:MOST_NAMED]


def _candidates(nodes: Nodes, graph: Graph, vectors: Vectors) -> dict[str, rules.Candidates]:
    """By position in the data."""
    edges, metrics, threshold = graph.edges, graph.metrics, nodes.options.z_threshold
    records, prompt, position = nodes.responses.records, nodes.responses.prompt, nodes.positions
    by_node = {}
    if nodes.kind in ("pairs", "ranked"):
        share = nodes.options.candidate_share
        by_node["pairs"] = rules.pairs_rule(edges, metrics, prompt[position], share)
        by_node["mutual"] = rules.mutual_rule(edges, metrics, threshold)
    by_node["calibrated"] = rules.calibrated_rule(edges, metrics, threshold)
    found = {
        rule: {int(position[node]): position[others].tolist() for node, others in own.items()}
        for rule, own in by_node.items()
    }
    if nodes.kind != "rated":
        return found

    def embed(positions: Ints) -> Vectors:
        return nodes.models.embedder()([records[at].texts[0] for at in positions.tolist()])

    flagged = position[rules.rated_flags(metrics, threshold)]
    near = nearest(vectors, nodes.options.k, flagged).indices
    return {
        "rated": rules.rated_partners(flagged, near, prompt, place_on_scale(records), embed)
    } | found
