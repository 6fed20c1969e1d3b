"""Bayes factors or KL divergences of many results: a colour for each prior and a marker for each data set."""

import math
from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mobayes.core.errors import InputError, match_name
from mobayes.formats.scans import SavedScan
from mobayes.present.figures.scan import plot_scan
from mobayes.present.figures.style import add_odds_scales, marked_up, new_figure, plain, prior_colour
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.scan import Scan
from mobayes.results.scan_map import ScanMap
from mobayes.scale import checked_odds

_MARKERS = "oXD*s^vP<>ph"
_LARGEST_LN_B = 230.0  # B = 1e100; a point beyond it is drawn at the edge, with its value


def plot(
    results: BayesFactor | Iterable[BayesFactor] | Scan | ScanMap,
    kind: str = "bayes",
    *,
    prior_odds: float | None = None,
) -> Figure:
    """Draw B with its probability and sigma scales (``"bayes"``), or the KL divergence of each ordering (``"kl"``).

    Args:
        results: One Bayes factor, a table of them, a scan or a map.
        kind: One of those two names.
        prior_odds: Of NO over IO, for the probability and sigma scales. The default is the results' own.
    """
    kind = match_name(kind, ("bayes", "kl"), "kind of plot")
    if prior_odds is not None:
        prior_odds = checked_odds(prior_odds)
    if isinstance(results, SavedScan | Scan | ScanMap):
        if kind != "bayes":
            raise InputError("A scan or a map is drawn as ln B. Leave out the kind of plot.")
        return plot_scan(results.scan if isinstance(results, SavedScan) else results, prior_odds=prior_odds)
    results = [results] if isinstance(results, BayesFactor) else list(results)
    if not results:
        raise InputError("There are no results to plot.")
    several_engines = len({result.engine for result in results}) > 1
    labels = [result.label + (f" ({result.engine})" if several_engines else "") for result in results]
    shown = {
        label: marked_up(result.label, result.tex) + plain(label.removeprefix(result.label))
        for label, result in zip(labels, results, strict=True)
    }
    markers = dict(zip(dict.fromkeys(labels), cycle(_MARKERS), strict=False))
    priors = list(dict.fromkeys(result.prior_label for result in results))

    figure = new_figure(width=7.5 if kind == "bayes" else 7.0)
    axes = figure.subplots()
    for result, label in zip(results, labels, strict=True):
        x = priors.index(result.prior_label) + 0.8 * ((list(markers).index(label) + 0.5) / len(markers) - 0.5)
        style = {"color": prior_colour(result.param), "capsize": 2, **_marker(markers[label])}
        (_draw_bayes if kind == "bayes" else _draw_kl)(axes, x, result, style)
    markup = {each.prior_label: marked_up(each.prior_label, each.prior_tex) for each in results if each.prior_tex}
    axes.set_xticks(range(len(priors)), [markup.get(prior) or plain(prior).replace(" ", "\n", 1) for prior in priors])
    axes.set(xlim=(-0.5, len(priors) - 0.5), xlabel="Prior")
    for edge in range(1, len(priors)):
        axes.axvline(edge - 0.5, color="0.9", linewidth=0.8, zorder=0)
    if kind == "bayes":
        axes.set(yscale="log", ylabel="Bayes factor, NO over IO")
        axes.axhline(1, color="0.5", linewidth=0.8, linestyle=":", zorder=0)
        low, high = axes.get_ylim()
        axes.set_ylim(min(low, 0.7), max(high, 2.0))
        add_odds_scales(axes, _shared_odds(results) if prior_odds is None else prior_odds)
    else:
        axes.set_ylabel("KL divergence, nats (filled: NO, open: IO)")
    handles = [Line2D([], [], color="0.25", **_marker(marker)) for marker in markers.values()]
    columns = max(1, min(4, 80 // (max(map(len, markers)) + 8)))
    figure.legend(
        handles,
        [f" {shown[label]}" for label in markers],
        loc="outside upper center",
        ncols=columns,
        frameon=False,
        handletextpad=0,
    )
    return figure


def _shared_odds(results: list[BayesFactor]) -> float:
    if len({result.prior_odds for result in results}) > 1:
        raise InputError("These results have different prior odds, and a figure has one scale. Give --prior-odds.")
    return results[0].prior_odds


def _marker(marker: str) -> dict[str, Any]:
    return {"marker": marker, "markersize": 10 if marker == "*" else 6.5, "linestyle": "none"}


def _draw_bayes(axes: Axes, x: float, result: BayesFactor, style: dict[str, Any]) -> None:
    ends = result.ln_b + np.array([-1, 0, 1]) * result.ln_b_error
    low, middle, high = np.exp(np.clip(ends, -_LARGEST_LN_B, _LARGEST_LN_B))
    axes.errorbar(x, middle, yerr=[[middle - low], [high - middle]], **style)
    if abs(result.ln_b) > _LARGEST_LN_B:
        offset = (0, -math.copysign(40, result.ln_b))
        text = f"off scale: ln B = {result.ln_b:.0f}"
        axes.annotate(
            text, (x, middle), offset, textcoords="offset points", rotation=90, ha="center", va="center", size=6
        )


def _draw_kl(axes: Axes, x: float, result: BayesFactor, style: dict[str, Any]) -> None:
    axes.errorbar(x - 0.03, result.NO.kl, yerr=result.NO.kl_error, **style)
    axes.errorbar(x + 0.03, result.IO.kl, yerr=result.IO.kl_error, markerfacecolor="none", **style)
