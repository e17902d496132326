"""The `pilot` stage: a small graph that shows whether the whole one is worth its hours."""

import numpy as np

from prefmap.arrays import Ints, Vectors
from prefmap.graph.nodes import Nodes
from prefmap.graph.probes import NO_TEACHER
from prefmap.graph.stage import ScoredGraph
from prefmap.models.engine.requests import work
from prefmap.responses import Responses
from prefmap.store.findings import Pilot
from prefmap.suspects.copies import SHARE_PLANTED, Copy, graph_fault
from prefmap.suspects.figures import signal_figures
from prefmap.suspects.plants import plant, shuffle
from prefmap.suspects.selftest import SelfTest
from prefmap.suspects.signals.influence import graph_signals

ROWS, K, COPIES = 200, 2, 4
MIN_ROWS = 80
# Of each row: alone, after each teacher, and again wherever a fault is planted in it or in them.
READINGS = 1 + K + COPIES * SHARE_PLANTED * (1 + 2 * K)
# The head reads each row once, and a token of its reading costs a third of a probe's or more.
TOKENS_FOR_EACH_READ = 1 / 3 / 4
TESTED = "base", "e"


def run_pilot(
    nodes: Nodes, vectors: Vectors, max_hours: float, seed: int, is_asked_for: bool
) -> Pilot:
    """One that was not asked for takes no more than a fifth of the audit."""
    sizes, teachers = nodes.probes.sizes(), min(nodes.options.k + 1, len(nodes))
    allowed = np.inf if is_asked_for else TOKENS_FOR_EACH_READ * sizes.sum()
    if len(nodes) * teachers <= ROWS * (K + 1):
        return Pilot(outcome="small" if is_asked_for else "too costly")
    if len(nodes) < MIN_ROWS:
        return Pilot(outcome="too few rows", rows=len(nodes))
    short = _short_rows(nodes, seed)
    chosen = nodes.positions[short[READINGS * sizes[short].cumsum() <= allowed]]
    if len(chosen) < MIN_ROWS:
        return Pilot(outcome="too costly")
    signals = signal_figures(_test(nodes, chosen, vectors, seed))
    pilot = Pilot(outcome="passed", rows=len(chosen), signals=signals)
    if any(signal.auroc is None for signal in signals.values()):
        pilot.outcome = "too few rows"
    elif any(signal.showing != "works" for signal in signals.values()):
        pilot.outcome = "no signal"
    else:
        pilot.graph_seconds = _seconds_for(nodes)
        pilot.outcome = "too long" if pilot.graph_seconds > 3600 * max_hours else "passed"
    return pilot


def _short_rows(nodes: Nodes, seed: int) -> Ints:
    """Drawn from the shortest quarter, since the very shortest rows are often degenerate."""
    content = nodes.responses.content[nodes.positions]
    short = np.lexsort((content, nodes.probes.sizes()))[: max(ROWS, len(content) // 4)]
    return short[shuffle(content[short], seed)[:ROWS]]


def _test(whole: Nodes, positions: Ints, vectors: Vectors, seed: int) -> SelfTest:
    responses = Responses([whole.responses.records[position] for position in positions.tolist()])
    options = whole.options.model_copy(update={"k": K, "all_ratings": True})
    nodes, fault = Nodes(responses, whole.kind, whole.models, options), graph_fault(whole.kind)
    graph = ScoredGraph.of(nodes, nodes.teachers(vectors[positions]), "Influence pilot")
    copies = []
    for index in range(1, COPIES + 1):
        order = shuffle(responses.content, seed, index)
        faulty = plant(fault, responses.records, round(SHARE_PLANTED * len(positions)), order)
        copies.append(Copy.of(responses, fault, faulty, in_graph=True))
    signals = [signal for signal in graph_signals(graph, copies) if signal.name in TESTED]
    every = np.ones(len(positions), bool)
    return SelfTest(signals, copies, {fault: every}, responses.prompt, like_length=~every)


def _seconds_for(nodes: Nodes) -> float:
    """At the pilot's pace, taking a row's teachers to be about as long as itself."""
    model, own = nodes.models.probe_model(), np.arange(len(nodes))
    total = 0.0
    for teacher, times in ((np.full_like(own, NO_TEACHER), 1), (own, nodes.options.k)):
        shared, length = nodes.probes.lengths(own, teacher)
        total += (
            times * work(shared, length, model.config.hidden_size)[length <= model.window].sum()
        )
    return model.outputs.seconds_for(total)
