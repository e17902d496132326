"""The data map and its scorers."""

from prefmap.records import Kind
from prefmap.report.sentences.words import counted
from prefmap.store.findings import Map

ROWS_NAMED = 5
NOTABLE_TIES = 0.05  # Of the map's points.
LEVELS = {
    "own ratings": "Its quality axis is fitted to this data's own ratings.",
    "shipped": "Its quality axis comes from a head fitted to HelpSteer2's ratings.",
}


def point_noun(kind: Kind) -> str:
    """Rows of one response share their prompt's point."""
    return "row" if kind in ("pairs", "ranked") else "prompt"


def map_sentences(found: Map, kind: Kind) -> list[str]:
    placed = ", ".join(
        f"{counted(count, point_noun(kind))} in {name}" for name, count in found.regions.items()
    )
    if found.points < 2:
        how_many = "only one" if found.points else "no"
        placed = f"no regions, since {how_many} prompt has two scored responses"
    elif found.no_level and not any(found.regions.values()):
        placed = "no regions"
    elif not any(found.regions.values()):
        placed = "no regions, since all its points are equal"
    opening = [f"The map, scored by {found.scorer}: {placed}."]
    if found.shortened:
        opening.append(
            f"The head skipped the middle of {found.shortened:,} of the rows, for length."
        )
    told = [" ".join([*opening, *([LEVELS[found.level]] if found.level else [])]), *ties(found)]
    told += no_level_sentences(found)
    if found.unscored:
        told.append(f"The map leaves out {found.unscored:,} of the responses, which got no score.")
    for name, own in found.scorers.items():
        facts = []
        if own.label_agreement is not None and name != "labels":
            facts.append(f"agrees with {own.label_agreement:.0%} of the labelled comparisons")
        if own.length_correlation is not None:
            facts.append(f"has a rank correlation of {own.length_correlation:.2f} with length")
        told += [f"The scorer {name} {' and '.join(facts)}."] if facts else []
    told += [
        f"{' and '.join(pair.scorers)} have a rank correlation of {pair.correlation:.2f}."
        for pair in found.between_scorers
        if pair.correlation is not None
    ]
    if found.worst_rows:
        worst, best = (
            ", ".join(map(str, rows[:ROWS_NAMED])) for rows in (found.worst_rows, found.best_rows)
        )
        told.append(f"By S_corr, labels fit scores worst in rows {worst}, and best in {best}.")
    return told


def no_level_sentences(found: Map) -> list[str]:
    if not found.no_level:
        return []
    return [
        f"The map gives no quality to {counted(found.no_level, 'row')}, since prefmap's quality "
        "scale holds only for English."
    ]


def ties(found: Map) -> list[str]:
    if found.tied <= NOTABLE_TIES * found.points:
        return []
    return [
        f"{found.tied:,} of the map's {counted(found.points, 'point')} lie on a border between "
        "regions, and only their row numbers decide their side."
    ]
