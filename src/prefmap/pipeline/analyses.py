"""The verbs that run models on data, each as the list of its stages."""

from collections import Counter
from contextlib import nullcontext

import numpy as np
import pyarrow as pa

from prefmap.arrays import Vectors
from prefmap.calls import AuditCall, InfluenceCall, MapCall
from prefmap.causes.columns import TOPIC
from prefmap.causes.slices import slice_columns
from prefmap.causes.topics import find_topics
from prefmap.datamap.scorers import reads_no_text, refuse_unknown
from prefmap.datamap.scoring import Scoring
from prefmap.datamap.stage import DataMap, draw_map
from prefmap.errors import InputError
from prefmap.graph.nodes import Nodes, embed_prompts
from prefmap.graph.stage import ScoredGraph, measure_influence
from prefmap.models.catalog import Catalog
from prefmap.pipeline.reading import analysis
from prefmap.pipeline.runs import models_for, timed
from prefmap.records import Record
from prefmap.report.sentences import graph as graph_words
from prefmap.report.sentences.data import only_media
from prefmap.report.sentences.reasons import reasons_column
from prefmap.responses import Responses
from prefmap.settings import AuditOptions, InfluenceOptions, MapOptions, Options, PilotOptions
from prefmap.store.draft import Draft
from prefmap.store.findings import Topics
from prefmap.store.manifest import Origin, SearchTiming, Skipped
from prefmap.suspects.opposed import most_opposed
from prefmap.suspects.pilot import run_pilot
from prefmap.suspects.signals.signal import Evidence
from prefmap.suspects.stage import rank


def map_data(call: MapCall) -> None:
    refuse_unknown(call.scorers.values())
    with analysis("map", call) as run, models_for(run, call) as models:
        records = run.records if reads_no_text(call.scorers.values()) else _text_records(run)
        _map(run, Scoring(records, run.manifest.input, models, call))


def influence(call: InfluenceCall) -> None:
    with analysis("influence", call) as run, models_for(run, call) as models:
        nodes = Nodes(Responses(_text_records(run)), run.kind, models, call)
        if not len(nodes):
            raise InputError(graph_words.no_nodes(run.manifest.input.name, nodes.eligible))
        models.probe_model()  # A wrong name or server should stop the run before any long stage.
        _graph(run, nodes, _embed(run, nodes.responses, models))


def audit(call: AuditCall) -> None:
    refuse_unknown(call.scorers.values())
    with analysis("audit", call, call.influence != "off") as run, models_for(run, call) as models:
        if not (records := run.text_records):
            return  # The summary says why.
        scoring = Scoring(records, run.manifest.input, models, call)
        nodes = Nodes(scoring.responses, run.kind, models, call)
        if models.has_server and call.influence != "off":
            models.probe_model()
        models.embedder()  # A wrong name should stop the run now, not after the map.
        data_map = _map(run, scoring)
        vectors = _embed(run, scoring.responses, models)
        _topics(run, scoring.responses, vectors)
        graph = (
            _graph(run, nodes, vectors) if _is_worth_a_graph(run, nodes, vectors, call) else None
        )
        _rank(run, scoring, data_map, vectors, graph, call)


def _text_records(run: Draft) -> list[Record]:
    if not (records := run.text_records):
        raise InputError(only_media(run.manifest.input.name))
    return records


def _map(run: Draft, scoring: Scoring) -> DataMap:
    with timed(run, "score", scoring.models.usage):
        found = draw_map(scoring)
    origin = Origin.of(scoring.options.stored(MapOptions), scoring.models.used)
    run.store("map", {"map": found.findings}, origin, found.columns, rows=scoring.responses.rows)
    return found


def _embed(run: Draft, responses: Responses, models: Catalog) -> Vectors:
    with timed(run, "embed", models.usage):
        return embed_prompts(responses, models)


def _topics(run: Draft, responses: Responses, vectors: Vectors) -> None:
    """Where they were asked for, or the data has no column to be broken down by."""
    run.clear("topics")
    by = run.manifest.results["checks"].settings["by"]
    is_wanted = TOPIC in by or not (by or run.manifest.useful_columns)
    if (
        is_wanted
        and TOPIC not in slice_columns(run)
        and (names := find_topics(responses.records, vectors))
    ):
        found = {"topics": Topics(rows=dict(Counter(names).most_common()))}
        run.store("topics", found, Origin(), {TOPIC: names}, rows=responses.rows)


def _is_worth_a_graph(run: Draft, nodes: Nodes, vectors: Vectors, call: AuditCall) -> bool:
    extent, pilot = call.influence or nodes.models.extent, None
    run.clear("pilot")
    if extent == "pilot" and len(nodes):
        with timed(run, "pilot", nodes.models.usage):
            pilot = run_pilot(nodes, vectors, call.max_hours, call.seed, bool(call.influence))
        run.store("pilot", {"pilot": pilot}, _graph_origin(nodes, PilotOptions))
    if pilot.go_on if pilot else extent == "full" and len(nodes):
        return True
    if not run.manifest.influence:
        why = graph_words.why_skipped(
            extent, bool(call.influence), pilot, nodes.eligible, call.max_hours
        )
        run.manifest.stages["influence"] = Skipped(skipped=why)
    return False


def _graph(run: Draft, nodes: Nodes, vectors: Vectors) -> ScoredGraph:
    with timed(run, "neighbors", computed=len(nodes)):
        teachers = nodes.teachers(vectors)
    if teachers.recall is not None:
        timing = run.manifest.stages["neighbors"].model_dump()
        run.manifest.stages["neighbors"] = SearchTiming(**timing, recall=teachers.recall)
    with timed(run, "influence", nodes.models.usage):
        found = measure_influence(nodes, teachers, vectors)
    run.store(
        "influence",
        {"influence": found.findings},
        _graph_origin(nodes),
        found.columns,
        found.tables,
        nodes.responses.rows,
    )
    return found.scored


def _graph_origin(nodes: Nodes, *more: type[Options]) -> Origin:
    used = {role: own for role, own in nodes.models.used.items() if role in ("model", "embedder")}
    return Origin.of(nodes.options.stored(InfluenceOptions, *more), used)


def _rank(
    run: Draft,
    scoring: Scoring,
    data_map: DataMap,
    vectors: Vectors,
    graph: ScoredGraph | None,
    call: AuditCall,
) -> None:
    models, rows = scoring.models, scoring.responses.rows
    with timed(run, "rank", models.usage):
        evidence = Evidence.of(scoring, data_map.by_scorer, vectors, graph)
        found = rank(evidence, call.seed)
    queued, opposed = np.array(list(found.reasons), np.int64), np.full(len(rows), -1)
    with timed(run, "neighbors", computed=len(queued)) if graph is None else nullcontext():
        opposed[queued] = most_opposed(queued, evidence, call.k)
    similarity = np.full(len(rows), np.nan)
    similarity[queued] = np.einsum("ij,ij->i", vectors[queued], vectors[opposed[queued]])
    columns = {
        "neighbor_similarity": np.where(opposed < 0, np.nan, similarity),
        "suspicion": found.suspicion,
        "reasons": reasons_column(found.reasons, len(rows)),
        "neighbor": pa.array(rows[opposed], mask=opposed < 0),
    }
    findings = {"signals": found.signals, "self_test": found.self_test}
    origin = Origin.of(call.stored(AuditOptions), models.used)
    run.store(
        "ranking", findings, origin, columns, rows=rows, made_without=() if graph else {"influence"}
    )
