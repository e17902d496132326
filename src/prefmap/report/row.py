"""One row and all the evidence on it, for Python and for a terminal."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from prefmap.checks.leakage import LEAKS
from prefmap.data.pairs import chat_messages
from prefmap.graph.tables import probes_of
from prefmap.report.sentences.measures import caveats
from prefmap.report.sentences.words import counted, printable, rows_named
from prefmap.store.decisions import Decision
from prefmap.store.folder import RunFolder

LAID_OUT = {
    "row",
    "prompt",
    "responses",
    "labels",
    "scores",
    "probes",
    "reasons",
    "prompt_id",
    "scorer",
    "caveats",
}


def row_with_evidence(run: RunFolder, row: int) -> dict[str, Any]:
    (record,) = run.records_of([row])
    shown = run.table.slice(record.row if record else row, 1).to_pylist()[0]
    shown |= {"row": row, "merged_into": run.merged[row]} if row in run.merged else {}
    if record is None:
        return shown | {"prompt": [], "responses": [], "labels": [], "probes": []}
    decision = run.decisions()[0].get(record.row)
    return shown | {
        "decision": decision and decision.action,
        "prompt": chat_messages(record.prompt),
        "responses": record.texts,
        "labels": list(record.labels),
        "new_labels": list(decision.labels) if decision and decision.labels else None,
        "scorer": run.manifest.map.scorer if run.manifest.map else None,
        "caveats": caveats(run.manifest),
        "reference": record.reference,
        "probes": probes_of(run, record),
    }


def row_text(shown: dict[str, Any]) -> str:
    return printable("\n".join(_lines(shown)))


def decision_sentence(row: int, now: Decision | None) -> str:
    if now is None:
        return f"Row {row}: no decision."
    copy = " It is a copy, so the first row with its content is not dropped." * bool(
        now.only_copies
    )
    return f"Row {row}: {now.action}, by a {now.by}.{copy}"


def decisions_sentence(now: list[Decision | None]) -> str:
    counts = Counter(f"{own.action} by a {own.by}" if own else "no decision" for own in now)
    return "; ".join(f"{counted(count, 'row')}: {what}" for what, count in counts.items()) + "."


def _lines(shown: dict[str, Any]) -> Iterator[str]:
    yield f"Row {shown['row']}"
    for turn in shown["prompt"]:
        yield f"\n[{turn['role']}]\n{turn['content']}"
    scores = shown.get("scores") or [None] * len(shown["responses"])
    responses = zip(shown["responses"], shown["labels"], scores, strict=True)
    for number, (text, label, score) in enumerate(responses, 1):
        scored = f", score {_plain(score)} by {shown.get('scorer')}{_caveat('scores', shown)}" * (
            score is not None
        )
        yield f"\n[response {number}, label {_plain(label)}{scored}]\n{text}"
    yield ""
    yield from shown.get("reasons") or []
    for name, value in shown.items():
        if name not in LAID_OUT and value not in (None, []):
            yield f"{name}: {_plain(value)}{_caveat(name, shown)}"
    for probe in shown["probes"][1:]:
        yield f"teacher {probe['teacher']}: shift {probe['shift']:+.3f}"


def _caveat(name: str, shown: dict[str, Any]) -> str:
    said = shown.get("caveats", {})
    rules = [f"{own['rule']}_rule" for own in shown[name]] if name == "candidates" else []
    return "".join(
        f" ({own} {said[own]})" if rules else f" (which {said[own]})"
        for own in rules or [name]
        if own in said
    )


def _plain(value: Any) -> str:
    if isinstance(value, dict) and "rater" in value:
        lean = value["lean"]
        return f"{value['rater']} for " + (f"response {1 if lean > 0 else 2}" if lean else "a tie")
    if isinstance(value, dict) and {"check", "rows"} == value.keys():
        return (
            f"{value['check']} with "
            f"{'test ' * (value['check'] in LEAKS)}{rows_named(value['rows'])}"
        )
    if isinstance(value, dict) and {"name", "wins", "losses"} == value.keys():
        return f"{value['name']} (wins {value['wins']}, loses {value['losses']})"
    if isinstance(value, dict):
        return ", ".join(f"{name} {_plain(own)}" for name, own in value.items())
    if isinstance(value, list):
        return ", ".join(map(_plain, value))
    return "none" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
