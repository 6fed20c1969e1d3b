"""Bayes factors or KL divergences of many results: a column for each prior and a marker for each analysis."""

import math
from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mobayes.core.errors import InputError, match_name
from mobayes.formats.scans import SavedScan
from mobayes.physics.masses import ORDERINGS
from mobayes.present.figures.canvas import Canvas, GivenAxes, Width, drawing
from mobayes.present.figures.forest import plot_forest
from mobayes.present.figures.labels import names, prior_names
from mobayes.present.figures.rows import FigureRow, analysis_rows
from mobayes.present.figures.scales import add_odds_scales, shared_odds
from mobayes.present.figures.scan import plot_scan
from mobayes.present.figures.style import Look
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.classes import Robustness
from mobayes.results.scan import Scan
from mobayes.results.scan_map import ScanMap
from mobayes.scale import checked_odds

KINDS = ("bayes", "forest", "kl")
_MOST_SIDE_BY_SIDE = 6  # analyses; more get a forest plot by default
_LARGEST_LN_B = 230.0  # B = 1e100; a point beyond it is drawn at the edge, with its value


def plot(
    results: BayesFactor | Robustness | Iterable[BayesFactor | Robustness] | Scan | ScanMap,
    kind: str | None = None,
    *,
    prior_odds: float | None = None,
    width: Width = "page",
    ax: GivenAxes = None,
) -> Figure:
    """Draw B by prior (``"bayes"``), ln B by analysis (``"forest"``), or each ordering's KL divergence (``"kl"``).

    Args:
        results: One Bayes factor, a table of them, results of :func:`mobayes.robust`, a scan or a map.
        kind: One of those names. The default is ``"bayes"``, or ``"forest"`` with bands or over six analyses.
        prior_odds: Of NO over IO, for the probability and sigma scales. The default is the results' own.
        width: ``"page"``, ``"column"`` or inches.
        ax: Axes to draw on, in place of a new figure. ``"kl"`` takes two, for NO and IO.
    """
    kind = None if kind is None else match_name(kind, KINDS, "kind of plot")
    if prior_odds is not None:
        prior_odds = checked_odds(prior_odds)
    if isinstance(results, SavedScan | Scan | ScanMap):
        if kind not in (None, "bayes"):
            raise InputError("A scan or a map is drawn as ln B. Leave out the kind of plot.")
        scan = results.scan if isinstance(results, SavedScan) else results
        return plot_scan(scan, prior_odds=prior_odds, width=width, ax=ax)
    everything = list(results) if isinstance(results, Iterable) else [results]
    if not all(isinstance(each, BayesFactor | Robustness) for each in everything):
        raise InputError(
            "`plot` draws Bayes factors, bounds, scans and maps. Other results have a function of their own, such as "
            "plot_posterior, plot_fit or plot_significance."
        )
    if not everything:
        raise InputError("There are no results to plot.")
    factors = [each for each in everything if not isinstance(each, Robustness)]
    rows, has_bands = analysis_rows(factors), len(factors) < len(everything)
    if kind == "forest" or (kind is None and (has_bands or len(rows) > _MOST_SIDE_BY_SIDE)):
        return plot_forest(everything, prior_odds=prior_odds, width=width, ax=ax)
    if has_bands:
        raise InputError(f"The results of `robust` are drawn as bands of a forest plot, and not in the kind {kind}.")

    with drawing(width, ax) as canvas:
        priors = list(dict.fromkeys(each.prior_label for each in factors))
        if kind == "kl":
            panels = _draw_kl(canvas, rows, priors)
        else:
            panels = [_draw_bayes(canvas, rows, priors, shared_odds([f.prior_odds for f in factors], prior_odds))]
        for axes in panels:
            _name_priors(axes, factors, canvas.inches - (1.1 if canvas.narrow else 1.8))
        panels[-1].set_xlabel("Prior")
        shown = names({row.label: row.tex for row in rows}, 2.9).values()
        canvas.legend([Line2D([], [], label=text, **Look.number(index).point()) for index, text in enumerate(shown)])
    return canvas.figure


def _places(rows: list[FigureRow], priors: list[str]) -> list[tuple[float, BayesFactor, Look]]:
    """Each result with its place across, where the analyses stand side by side in their prior's column."""
    return [
        (priors.index(prior) + 0.84 * ((index + 0.5) / len(rows) - 0.5), result, Look.number(index))
        for index, row in enumerate(rows)
        for prior, result in row.results.items()
    ]


def _name_priors(axes: Axes, results: list[BayesFactor], inches: float) -> None:
    """Names that are too long for their columns are set aslant."""
    labels = {each.prior_label for each in results}
    if max(len(word) for label in labels for word in label.split()) * 0.055 <= inches / len(labels) + 0.12:
        axes.set_xticks(range(len(labels)), prior_names(results, inches / len(labels)).values())
    else:
        shown = prior_names(results, 1.6).values()
        axes.set_xticks(range(len(labels)), shown, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_xlim(-0.5, len(labels) - 0.5)
    for edge in range(1, len(labels)):
        axes.axvline(edge - 0.5, color="0.85", linewidth=0.5, zorder=0)


def _draw_bayes(canvas: Canvas, rows: list[FigureRow], priors: list[str], prior_odds: float) -> Axes:
    axes = canvas.single(2.6 if canvas.narrow else 3.4)
    for x, result, look in _places(rows, priors):
        ends = result.ln_b + np.array([-1, 0, 1]) * result.ln_b_error
        low, middle, high = np.exp(np.clip(ends, -_LARGEST_LN_B, _LARGEST_LN_B))
        axes.errorbar(x, middle, yerr=[[middle - low], [high - middle]], elinewidth=0.9, **look.point())
        if abs(result.ln_b) > _LARGEST_LN_B:
            offset, text = (0, -math.copysign(48, result.ln_b)), f"off scale: ln B = {result.ln_b:.0f}"
            axes.annotate(
                text, (x, middle), offset, textcoords="offset points", rotation=90, ha="center", va="center", size=7
            )
    axes.set(yscale="log", ylabel="Bayes factor, NO over IO")
    axes.axhline(1, color="0.5", linewidth=0.8, linestyle=":", zorder=0)
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, 0.7), max(high, 12.0 if low > 0.1 else 2.0))
    add_odds_scales(axes, prior_odds, probability=not canvas.narrow)
    return axes


def _draw_kl(canvas: Canvas, rows: list[FigureRow], priors: list[str]) -> list[Axes]:
    """A panel for each ordering, since their divergences are often too close to tell apart on one."""
    panels = canvas.grid(2, 1, 1.8, sharex=True, sharey=True)
    for axes, ordering in zip(panels, ORDERINGS, strict=True):
        for x, result, look in _places(rows, priors):
            side = getattr(result, ordering)
            axes.errorbar(x, side.kl, yerr=side.kl_error, elinewidth=0.9, **look.point())
        axes.set_ylabel(f"KL divergence, {ordering} [nats]")
        axes.margins(y=0.08)
    return panels
