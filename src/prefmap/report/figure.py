"""map.png: the data map at print resolution."""

from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from prefmap.report.sentences.datamap import point_noun
from prefmap.report.sentences.words import counted
from prefmap.store.folder import RunFolder

# Okabe and Ito's colours, and a shape each, for colour-blind readers and for grey print.
REGIONS = {
    "high_avg": ("High average", "#0072b2", "o"),
    "low_avg": ("Low average", "#d55e00", "s"),
    "high_var": ("High variance", "#009e73", "^"),
    None: ("No region", "#777777", "o"),
}
MOST_POINTS = 50_000  # More only cover each other.


def draw_map(run: RunFolder, path: Path) -> None:
    found = run.manifest.map
    assert found
    x, y = run.numbers("variability"), run.numbers("quality")
    placed = np.flatnonzero(np.isfinite(x + y))
    rows = np.random.default_rng(0).permutation(placed)[:MOST_POINTS]
    regions = np.asarray(pc.take(run.table["region"], rows).to_pylist(), dtype=object)
    points = x[rows] + 1j * y[rows]
    piles = np.unique(points, return_counts=True)[1]
    # Whole-number ratings put many rows on one point, which a plain dot would hide.
    piled = len(piles) < len(rows) / 8
    dot = np.clip(15_000 / len(piles), 1.5, 25)

    figure = Figure(figsize=(6, 4.2), dpi=300, layout="constrained")
    axes = figure.add_subplot()
    legend = []
    for region, (name, colour, marker) in REGIONS.items():
        spots, counts = np.unique(points[regions == region], return_counts=True)
        if len(spots):
            area = np.maximum(4, 400 * counts / piles.max()) if piled else dot
            axes.scatter(spots.real, spots.imag, area, colour, marker=marker, lw=0, alpha=0.6)
            count = found.regions.get(region or "")
            label = f"{name} ({counted(count, point_noun(run.kind))})" if count else name
            legend.append(Line2D([], [], label=label, color=colour, marker=marker, linestyle=""))
    _set_root_axis(axes, float(x[rows].max()) or 1.0)
    if borders := found.borders:
        right = borders.variability
        axes.axvline(right, color="black", linewidth=0.7, linestyle="--")
        axes.plot([axes.get_xlim()[0], right], [borders.quality] * 2, "k--", linewidth=0.7)
    axes.set_xlabel("Variability (variance of a prompt's scores, square-root scale)")
    axes.set_ylabel("Quality (mean of a prompt's scores)")
    axes.spines[["top", "right"]].set_visible(False)
    notes = ["Area shows the number of rows."] if piled else []
    if len(rows) < len(placed):
        notes.append(f"A random {len(rows):,} of {len(placed):,} rows.")
    axes.set_title(" ".join(notes), loc="right", fontsize=8)
    figure.legend(handles=legend, loc="outside upper center", ncols=3, frameon=False, fontsize=8)
    figure.savefig(path)


def _set_root_axis(axes: Axes, widest: float) -> None:
    """Variances crowd near zero. On a square-root axis, distance is the spread of the scores."""
    there_and_back = (lambda x: np.sign(x) * np.sqrt(np.abs(x)), lambda root: root * np.abs(root))
    axes.set_xscale("function", functions=there_and_back)
    axes.set_xlim(-widest * 0.04**2, widest * 1.08)
    roots = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, widest**0.5)
    ticks = [root**2 for root in roots if root**2 <= widest * 1.08]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
