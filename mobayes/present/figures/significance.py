"""The distributions of Δχ² under both orderings, with the observed one."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mobayes.physics.masses import ORDERINGS, Array
from mobayes.present.figures.canvas import GivenAxes, Width, drawing
from mobayes.present.figures.labels import wrapped
from mobayes.present.figures.style import ORDERING_COLOURS, ORDERING_LINES
from mobayes.results.significance import OrderingTest, Significance, short_p

_BINS = 70
_HATCHES = {"NO": "\\\\\\\\", "IO": "////"}


def plot_significance(found: Significance, *, width: Width = "page", ax: GivenAxes = None) -> Figure:
    """The toys of each ordering on a logarithmic scale, with the tail that is its p-value hatched.

    Args:
        found: From :func:`mobayes.significance`.
        width: ``"page"``, ``"column"`` or inches.
        ax: Axes to draw on, in place of a new figure.
    """
    tests = {each: found.test(each) for each in ORDERINGS}
    smallest = min(1e-3, max(1e-12, min(each.p_value for each in tests.values()) / 20))
    edges = _edges(list(tests.values()), found.delta_chi2)
    with drawing(width, ax) as canvas:
        axes, handles = canvas.single(2.5 if canvas.narrow else 3.2), []
        densities = {each: test.density(edges, test.expected_delta_chi2) for each, test in tests.items()}
        bottom = smallest / (edges[-1] - edges[0])
        for ordering, test in tests.items():
            density, colour = np.maximum(densities[ordering], bottom / 10), ORDERING_COLOURS[ordering]
            in_tail = (edges[1:] + edges[:-1] < 2 * found.delta_chi2) == (ordering == "NO")
            axes.stairs(density, edges, baseline=None, linewidth=1.2, **ORDERING_LINES[ordering])
            hatching: dict[str, Any] = {
                "facecolor": "none",
                "edgecolor": colour,
                "hatch": _HATCHES[ordering],
                "linewidth": 0,
            }
            axes.stairs(np.where(in_tail, density, bottom / 10), edges, baseline=bottom / 10, fill=True, **hatching)
            label = f"True {ordering}: $p$ {'≤' if test.is_bound else '='} {short_p(test.p_value, test.is_bound)}"
            handles.append(Line2D([], [], label=label, **ORDERING_LINES[ordering]))
        handles.append(
            axes.axvline(found.delta_chi2, color="black", linewidth=1, label=f"Observed: {found.delta_chi2:z.2f}")
        )
        top = 3 * max(each.max() for each in densities.values())
        axes.set(yscale="log", ylim=(bottom, top), xlim=edges[[0, -1]], ylabel="Density of toys")
        axes.set_xlabel(r"$\Delta\chi^2 = \chi^2(\mathrm{IO}) - \chi^2(\mathrm{NO})$")
        title = found.label + (", at the least favourable sensitivity" if found.cls_is_bound else "")
        canvas.legend(handles, wrapped(title, canvas.inches - 0.2))
    return canvas.figure


def _edges(tests: list[OrderingTest], observed: float) -> Array:
    """Even bins that hold both distributions, with an edge on the observed value."""
    reach = 10 * abs(observed) + 100 + 4 * max(each.expected_delta_chi2 for each in tests)
    wide = np.linspace(-reach, reach, 2001)
    ends = [observed - 1, observed + 1]
    for test in tests:
        below = np.cumsum(test.density(wide, test.expected_delta_chi2))
        ends += np.interp([0.002, 0.998], below / below[-1], wide[1:]).tolist()
    low, high = min(ends), max(ends)
    step = 1.15 * (high - low) / _BINS
    return observed + step * np.arange(np.floor((low - observed) / step) - 5, np.ceil((high - observed) / step) + 6)
