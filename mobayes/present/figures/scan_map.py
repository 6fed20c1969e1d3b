"""A map of the significance over two settings, with a panel for each prior and analysis."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mobayes.present.figures.style import new_figure, plain, with_odds
from mobayes.results.scan import BAD_FIT, LEVELS, by_analysis
from mobayes.results.scan_map import ScanMap, Sheet
from mobayes.scale import ln_b_from_sigma

HATCHING: dict[str, Any] = {"facecolor": "none", "edgecolor": "0.7", "hatch": "//", "linewidth": 0}
_SIGMAS = np.array([-5, -4, -3, -2, -1, 1, 2, 3, 4, 5])  # two-sided, and negative for IO
_EDGES = np.sign(_SIGMAS) * ln_b_from_sigma(np.abs(_SIGMAS))
_NAMES = [f"{abs(sigma)}σ" if sigma > 0 else f"{abs(sigma)}σ IO" for sigma in _SIGMAS]
_COLOURS = ListedColormap(colormaps["RdBu"](np.linspace(0.17, 0.83, len(_SIGMAS) + 1)))
_NORM = BoundaryNorm(_EDGES, _COLOURS.N, extend="both")


def wrapped(text: str, width: int) -> str:
    """A user's text, in lines that fit a panel."""
    return plain(textwrap.fill(text, width))


def plot_map(found: ScanMap, bad_fit: str = BAD_FIT) -> Figure:
    """The first setting runs across. Contours are whole sigmas, and hatching marks what ``bad_fit`` says."""
    groups = by_analysis(found.sheets)
    columns = min(3, max(map(len, groups.values()))) if len(groups) < len(found.sheets) else min(3, len(groups))
    rows = math.ceil(len(found.sheets) / columns)
    figure = new_figure(max(3.1 * columns, 4.6) + 1.2, 2.9 * rows + 1.0)
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(len(found.sheets))]
    for axes, sheet in zip(panels, found.sheets, strict=True):
        _draw_sheet(axes, found, sheet)
        title = f"Prior {sheet.param}, {sheet.label}" if len(groups) > 1 else f"Prior {sheet.param}"
        axes.set_title(wrapped(title, 32), size=10)
    for index, axes in enumerate(panels):
        if index + columns >= len(panels):
            axes.set_xlabel(wrapped(found.axes[0].label, 34))
        if index % columns == 0:
            axes.set_ylabel(wrapped(found.axes[1].label, 34))
    label = with_odds("Significance, two-sided", found.prior_odds)
    bar = figure.colorbar(ScalarMappable(_NORM, _COLOURS), ax=panels, label=label, aspect=12 * rows)
    bar.set_ticks(list(_EDGES), labels=[name if "IO" in name else f"{name} NO" for name in _NAMES])
    first, width = found.sheets[0], int(10 * figure.get_figwidth())
    if len(groups) == 1:
        figure.suptitle(wrapped(f"With {first.title}", width))
    elif first.truth is not None:
        figure.suptitle(wrapped(f"Forecast for {first.truth}", width))
    if any(sheet.fits_badly.any() for sheet in found.sheets):
        patch = Patch(label=bad_fit, **HATCHING)
        patch.set_edgecolor("0.35")
        figure.legend(handles=[patch], loc="outside lower center", frameon=False)
    return figure


def _draw_sheet(axes: Axes, found: ScanMap, sheet: Sheet) -> None:
    across, up = found.values
    ln_odds = np.ma.masked_invalid(sheet.ln_odds.T)
    axes.set_xscale("log" if found.axes[0].logarithmic else "linear")
    axes.set_yscale("log" if found.axes[1].logarithmic else "linear")
    axes.contourf(across, up, ln_odds, levels=_EDGES, colors=_COLOURS(np.arange(_COLOURS.N)), extend="both")
    if sheet.fits_badly.any():
        hatched = axes.contourf(across, up, sheet.fits_badly.T * 1.0, levels=[0.5, 1.5], colors="none", hatches=["//"])
        hatched.set(edgecolor="0.35", linewidth=0)
    crossed = (ln_odds.min() < _EDGES) & (ln_odds.max() > _EDGES)
    if crossed.any():
        widths = [1.4 if abs(sigma) in LEVELS else 0.6 for sigma in _SIGMAS[crossed]]
        lines = axes.contour(
            across, up, ln_odds, _EDGES[crossed], colors="black", linewidths=widths, linestyles="solid"
        )
        axes.clabel(lines, fmt=dict(zip(_EDGES, _NAMES, strict=True)), fontsize=9)
    else:  # no contour says which band this is
        low, high = np.nanmin(sheet.sigma), np.nanmax(sheet.sigma)
        axes.text(0.5, 0.5, f"{low:.1f}σ to {high:.1f}σ", transform=axes.transAxes, ha="center", va="center")
