"""A map of the significance over two settings, with a panel for each prior and analysis."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.patches import Patch

from mobayes.present.figures.canvas import Canvas
from mobayes.present.figures.labels import name, names, with_odds, wrapped
from mobayes.present.figures.scales import space_ticks
from mobayes.results.scan import Series
from mobayes.results.scan_map import ScanMap, Sheet
from mobayes.scale import LEVELS, ln_b_from_sigma

HATCHING: dict[str, Any] = {"facecolor": "none", "edgecolor": "0.7", "hatch": "///", "linewidth": 0}
_SIGMAS = np.array([-5, -4, -3, -2, -1, 1, 2, 3, 4, 5])  # two-sided, and negative for IO
_EDGES = np.sign(_SIGMAS) * ln_b_from_sigma(np.abs(_SIGMAS))
_NAMES = [f"{abs(sigma)}σ" if sigma > 0 else f"{abs(sigma)}σ IO" for sigma in _SIGMAS]
_COLOURS = ListedColormap(colormaps["RdBu"](np.linspace(0.17, 0.83, len(_SIGMAS) + 1)))
_NORM = BoundaryNorm(_EDGES, _COLOURS.N, extend="both")


def panel_headings(series: Sequence[Series], inches: float) -> list[str]:
    """The prior of each panel, with its analysis if there are several."""
    analyses = names({each.label: each.tex for each in series}, inches)
    priors = [f"Prior {name(each.prior_label or each.param, inches - 0.4, each.prior_tex)}" for each in series]
    if len(analyses) == 1:
        return priors
    return [f"{prior}\n{analyses[each.label]}" for prior, each in zip(priors, series, strict=True)]


def draw_map(canvas: Canvas, found: ScanMap, bad_fit: str) -> None:
    """The first setting runs across. Contours are whole sigmas, and hatching marks what ``bad_fit`` says."""
    count = len(found.sheets)
    columns = min(count, (1 if count < 3 else 2) if canvas.narrow else (2 if count == 4 else 3))
    inches = (canvas.inches - (0.6 if canvas.narrow else 1.4)) / columns
    height = min(3.6, 0.8 * inches + 0.65)
    panels = canvas.grid(count, columns, height + (0.6 * columns / count if canvas.narrow else 0))
    for index, heading in enumerate(panel_headings(found.sheets, inches)):
        axes = panels[index]
        _draw_sheet(axes, found, found.sheets[index])
        axes.set_title(heading)
        space_ticks(axes.xaxis, found.values[0], 0.8 * inches)
        space_ticks(axes.yaxis, found.values[1], height)
        lowest, first = index + columns >= count or bool(canvas.given), index % columns == 0 or bool(canvas.given)
        axes.set_xlabel(wrapped(found.axes[0].label, inches) if lowest else "")
        axes.set_ylabel(wrapped(found.axes[1].label, height - 0.4) if first else "")
        axes.tick_params(which="both", labelbottom=lowest, labelleft=first)
    label = with_odds("Significance, two-sided", found.prior_odds)
    place = "bottom" if canvas.narrow else "right"
    bar = canvas.figure.colorbar(ScalarMappable(_NORM, _COLOURS), ax=panels, label=label, location=place, pad=0.03)
    separator = "\n" if canvas.narrow else " "
    bar.set_ticks(list(_EDGES), labels=[f"{abs(n)}σ{separator}{'NO' if n > 0 else 'IO'}" for n in _SIGMAS])
    if any(sheet.fits_badly.any() for sheet in found.sheets):
        patch = Patch(label=wrapped(bad_fit, 1.7 if canvas.narrow else 5), **HATCHING)
        patch.set_edgecolor("0.35")
        canvas.legend([patch])


def _draw_sheet(axes: Axes, found: ScanMap, sheet: Sheet) -> None:
    across, up = found.values
    ln_odds = np.ma.masked_invalid(sheet.ln_odds.T)
    axes.set_xscale("log" if found.axes[0].logarithmic else "linear")
    axes.set_yscale("log" if found.axes[1].logarithmic else "linear")
    axes.contourf(across, up, ln_odds, levels=_EDGES, colors=_COLOURS(np.arange(_COLOURS.N)), extend="both")
    if sheet.fits_badly.any():
        hatched = axes.contourf(across, up, sheet.fits_badly.T * 1.0, levels=[0.5, 1.5], colors="none", hatches=["///"])
        hatched.set(edgecolor="0.35", linewidth=0)
    crossed = (ln_odds.min() < _EDGES) & (ln_odds.max() > _EDGES)
    if crossed.any():
        widths = [1.1 if abs(sigma) in LEVELS else 0.5 for sigma in _SIGMAS[crossed]]
        lines = axes.contour(
            across, up, ln_odds, _EDGES[crossed], colors="black", linewidths=widths, linestyles="solid"
        )
        axes.clabel(lines, fmt=dict(zip(_EDGES, _NAMES, strict=True)), fontsize=7)
    else:  # no contour says which band this is
        low, high = np.nanmin(sheet.sigma), np.nanmax(sheet.sigma)
        axes.text(0.5, 0.5, f"{low:.1f}σ to {high:.1f}σ", transform=axes.transAxes, ha="center", va="center")
