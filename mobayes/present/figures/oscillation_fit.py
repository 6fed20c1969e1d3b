"""Profiles, contours and the triangle of an oscillation fit."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, Locator, MaxNLocator
from scipy.interpolate import CubicSpline

from mobayes.core.errors import InputError, match_name
from mobayes.physics.masses import ORDERINGS, Array, Ordering, Range
from mobayes.present.figures import labels
from mobayes.present.figures.canvas import Canvas, GivenAxes, Width, drawing
from mobayes.present.figures.style import ORDERING_LINES, PALETTE, Look
from mobayes.results.oscillation_fit import OscillationFit, ProfileCurve

_AXES = {
    "s12sq": (r"$\sin^2\theta_{12}$", 1.0),
    "s13sq": (r"$\sin^2\theta_{13}$ [$10^{-2}$]", 1e-2),
    "s23sq": (r"$\sin^2\theta_{23}$", 1.0),
    "delta": (r"$\delta_\mathrm{CP}/\pi$", math.pi),
    "dm21": (r"$\Delta m^2_{21}$ [$10^{-5}$ eV$^2$]", 1e-5),
    "dm31": (r"$|\Delta m^2_{31}|$ [$10^{-3}$ eV$^2$]", 1e-3),
    "dm32": (r"$|\Delta m^2_{32}|$ [$10^{-3}$ eV$^2$]", 1e-3),
}
_ONE_SIGMA, _TWO_SIGMA, _THREE_SIGMA = 2.30, 6.18, 11.83  # Δχ² for two parameters
_TOP = 12.0  # of a profile's axis
_FINE = 200  # points along a drawn axis
_COMBINED: dict[str, Any] = {"color": PALETTE[6], "linestyle": "-", "linewidth": 1.5}

Curves = Callable[[Ordering, tuple[str, ...], bool], list[ProfileCurve]]


def plot_fit(
    result: OscillationFit, show: str | Sequence[str] = (), *, width: Width = "page", ax: GivenAxes = None
) -> Figure:
    """Draw a fit.

    One parameter gives its profile, counted from the best fit of both orderings. Two give the regions of 1σ, 2σ and 3σ
    around each ordering's own best fit. Both show each experiment beside the combination. Any other number gives a
    triangle of the combination, with regions of 1σ and 2σ.

    Args:
        result: From ``fit``.
        show: Parameters that the data measure, as named in ``result.NO.best``. Default: all.
        width: ``"page"``, ``"column"`` or inches.
        ax: Axes to draw on in place of a new figure: those of NO and IO, or the lower triangle row by row.
    """
    if not isinstance(result, OscillationFit) or result.curves is None:
        raise InputError("This figure draws the result of `fit`.")
    show = [show] if isinstance(show, str) else show
    names = tuple(match_name(name, result.NO.best, "measured parameter") for name in show)
    if len(set(names)) < len(names) or {"dm31", "dm32"} <= set(names):
        raise InputError("Show each parameter once, and only one of dm31 and dm32.")
    is_triangle = len(names) not in (1, 2)
    names = names or tuple(name for name in result.NO.best if name != "dm31")
    with drawing(width, ax) as canvas:
        if is_triangle and len(names) > 1:
            _triangle(canvas, result.curves, names)
        else:
            _side_by_side(canvas, result.curves, names)
    return canvas.figure


def _side_by_side(canvas: Canvas, curves: Curves, names: tuple[str, ...]) -> None:
    limits, handles = {name: _limits(curves, name, margin=0.3) for name in names}, {}
    panels = canvas.grid(2, 2, 1.9 if canvas.narrow else 2.9, sharex=True, sharey=True)
    for ordering, axes in zip(ORDERINGS, panels, strict=True):
        combined, *others = curves(ordering, names, True)
        styled = [(curve, Look.number(number).line() | {"linewidth": 1.0}) for number, curve in enumerate(others)]
        for place, (curve, style) in enumerate([*styled, (combined, _COMBINED)]):
            nodes, chi2 = _smooth(curve, names, limits)
            label = curve.label
            if len(names) == 1:
                axes.plot(nodes[0], chi2 + curve.above_best, **style)
            elif curve is combined:
                _regions(axes, nodes, chi2, (_ONE_SIGMA, _TWO_SIGMA, _THREE_SIGMA), _COMBINED)
                label += " (1σ, 2σ, 3σ)"
            else:
                axes.contour(
                    *nodes, chi2.T, [_TWO_SIGMA], colors=style["color"], linestyles=[style["linestyle"]], linewidths=1
                )
                label += " (2σ)"
            handles[place] = Line2D([], [], label=labels.name(label, canvas.inches / 2), **style)
        axes.set_title(ordering)
        axes.set_xlim(_scaled(limits[names[0]], names[0]))
        axes.set_xlabel(_AXES[names[0]][0])
        axes.xaxis.set_major_locator(_ticks(names[0], 3 if canvas.narrow else 5))
        if len(names) == 2:
            axes.set_ylim(_scaled(limits[names[1]], names[1]))
    if len(names) == 1:
        highest = max(curves(each, names, False)[0].above_best for each in ORDERINGS)
        for axes in panels:
            axes.set_ylim(0, _TOP + highest)
    panels[0].set_ylabel(r"$\Delta\chi^2$" if len(names) == 1 else _AXES[names[1]][0])
    canvas.legend(list(handles.values()))


def _triangle(canvas: Canvas, curves: Curves, names: tuple[str, ...]) -> None:
    limits = {name: _limits(curves, name, margin=0.0) for name in names}
    layout = [[f"{x} {y}" if j <= i else "." for j, x in enumerate(names)] for i, y in enumerate(names)]
    for key, axes in canvas.mosaic(layout, 0.95 * canvas.inches).items():
        x, y = key.split()
        own = (x,) if x == y else (x, y)
        for ordering in ORDERINGS:
            (curve,) = curves(ordering, own, False)
            nodes, chi2 = _smooth(curve, own, limits)
            if x == y:
                axes.plot(nodes[0], chi2, **ORDERING_LINES[ordering])
            else:
                _regions(axes, nodes, chi2, (_ONE_SIGMA, _TWO_SIGMA), ORDERING_LINES[ordering])
        axes.set_xlim(_scaled(limits[x], x))
        axes.set_ylim((0, _TOP) if x == y else _scaled(limits[y], y))
        axes.xaxis.set_major_locator(_ticks(x, 3))
        axes.yaxis.set_major_locator(_ticks("" if x == y else y, 3))
        axes.tick_params(labelbottom=y == names[-1], labelleft=x == names[0])
        is_cramped = canvas.inches / len(names) < 1.5
        axes.tick_params(axis="x", labelrotation=90 if is_cramped else 0)
        unit_below = "\n[" if is_cramped else " ["
        if y == names[-1]:
            axes.set_xlabel(_AXES[x][0].replace(" [", unit_below))
        if x == names[0]:
            axes.set_ylabel(r"$\Delta\chi^2$" if x == y else _AXES[y][0].replace(" [", unit_below))
    canvas.legend([Line2D([], [], label=each, **ORDERING_LINES[each]) for each in ORDERINGS])


def _regions(axes: Axes, nodes: list[Array], chi2: Array, levels: tuple[float, ...], style: dict[str, Any]) -> None:
    shades = [to_rgba(style["color"], alpha) for alpha in (0.42, 0.2, 0.07)[: len(levels)]]
    axes.contourf(*nodes, chi2.T, [-np.inf, *levels], colors=shades)
    axes.contour(*nodes, chi2.T, levels, colors=style["color"], linestyles=style["linestyle"], linewidths=0.7)


def _limits(curves: Curves, name: str, margin: float) -> Range:
    """Where the combination is within ``_TOP`` of either ordering's best fit, widened by that share on each side."""
    if name == "delta":
        return -math.pi, math.pi
    inside = []
    for ordering in ORDERINGS:
        (curve,) = curves(ordering, (name,), False)
        x = np.linspace(curve.nodes[0][0], curve.nodes[0][-1], 5 * _FINE)
        inside.append(x[CubicSpline(curve.nodes[0], curve.chi2)(x) < _TOP])
    low, high = min(each[0] for each in inside), max(each[-1] for each in inside)
    return max(low - margin * (high - low), 0.0), high + margin * (high - low)


def _ticks(name: str, most: int) -> Locator:
    """None is at an end, where it would run into the next panel's."""
    return FixedLocator([-0.5, 0, 0.5]) if name == "delta" else MaxNLocator(most + 1, steps=[1, 2, 5, 10], prune="both")


def _scaled(ends: Range, name: str) -> Range:
    return ends[0] / _AXES[name][1], ends[1] / _AXES[name][1]


def _smooth(curve: ProfileCurve, names: tuple[str, ...], limits: dict[str, Range]) -> tuple[list[Array], Array]:
    """On finer nodes, in the figure's units. Along a parameter that it does not measure, it is a band."""
    fine, chi2 = [], curve.chi2
    for axis, (name, nodes) in enumerate(zip(names, curve.nodes, strict=True)):
        if len(nodes) == 1:
            x, chi2 = np.array(limits[name]), chi2.repeat(2, axis)
        else:
            low, high = limits[name] if name == "delta" else np.clip(limits[name], nodes[0], nodes[-1])
            x = np.linspace(low, high, _FINE)
            chi2 = CubicSpline(nodes, chi2, axis=axis)(x)
        fine.append(x / _AXES[name][1])
    return fine, chi2
