"""The influence graph and its pilot."""

from prefmap import progress
from prefmap.report.sentences.words import counted, rows_named
from prefmap.store.findings import Eligible, Influence, Pilot

FORCE = "--influence full scores it anyway"
TAKES: dict[Eligible, str] = {
    "comparisons": "choice mode needs two different responses with different labels",
    "top rated": "it takes top-rated rows with a response (--all-ratings takes the rest too)",
    "responses": "response mode needs a response that is not empty",
}


def influence_sentences(found: Influence) -> list[str]:
    flagged = ", ".join(f"{count:,} by the {rule} rule" for rule, count in found.candidates.items())
    told = [
        f"The influence graph has {counted(found.edges, 'edge')} between "
        f"{counted(found.nodes, 'distinct row')}, in {found.mode} mode. Candidates: {flagged}."
    ]
    if found.nodes <= found.k:
        told.append(
            f"There are too few rows for {found.k} teachers each, so each has {found.nodes - 1}."
        )
    if found.outside and found.eligible:
        told.append(f"The graph leaves out {found.outside:,} of the rows: {TAKES[found.eligible]}.")
    if found.too_long or found.nodes_too_long:
        told.append(
            f"Too long for the model, and left out: {found.too_long:,} of the edges and "
            f"{found.nodes_too_long:,} of the rows."
        )
    if found.long_rows:
        told.append(
            f"A probe could have {found.window:,} tokens. Too long: {rows_named(found.long_rows)}."
        )
    return told


def no_nodes(name: str, eligible: Eligible) -> str:
    return f"No row of {name} can be in the graph: {TAKES[eligible]}."


def why_skipped(
    extent: str, is_asked_for: bool, pilot: Pilot | None, eligible: Eligible, max_hours: float
) -> str:
    if pilot:
        return pilot_reason(pilot, max_hours)
    if extent == "off":
        known = "this model has failed every pilot so far; --influence pilot tries it on your data"
        return "--influence is off" if is_asked_for else known
    return f"no row can be in the graph, since {TAKES[eligible]}"


def pilot_reason(pilot: Pilot, max_hours: float) -> str:
    if pilot.outcome == "small":
        return "The whole influence graph costs no more than a pilot would"
    if pilot.outcome == "too costly":
        return "a pilot would take over a fifth of the audit; --influence pilot runs it anyway"
    if pilot.outcome == "too few rows":
        rows = "the rows that could be scored" if pilot.signals else f"{pilot.rows} rows"
        return f"{rows} are too few to tell whether it works; {FORCE}"
    figures = " and ".join(f"{own.auroc:.2f} for {name}" for name, own in pilot.signals.items())
    found = f"pilot on {pilot.rows} rows gave an AUROC of {figures} on planted faults"
    if pilot.outcome == "no signal":
        return f"no signal was shown. A {found}, and both must clearly beat 0.5; {FORCE}"
    cost = f"the whole graph takes about {progress.duration(pilot.graph_seconds or 0)}"
    if pilot.outcome == "too long":
        return f"too long. A {found}, but {cost}; raise --max-hours from {max_hours:g} to allow it"
    return f"An influence {found}, and {cost}"
