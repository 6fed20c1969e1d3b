"""A forecast by year: ln B with its band, and the chances of 3σ and 5σ, for all the probes and for each alone."""

import re
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from mobayes.present.figures.canvas import Canvas
from mobayes.present.figures.labels import name, with_odds, wrapped
from mobayes.present.figures.scales import LN_B
from mobayes.present.figures.style import Look
from mobayes.results.scan import Scan, Trace, by_analysis
from mobayes.scale import LEVELS, ln_b_at_sigma

_TOGETHER = {"color": "black", "linewidth": 1.8}
_BAD_FIT: dict[str, Any] = {"marker": "x", "color": "0.35", "markersize": 3.5, "linestyle": "none"}
_FULL_SCALE = 2.6  # times the ln B of 5σ, beyond which the question is long settled


def draw_timeline(canvas: Canvas, scan: Scan) -> None:
    """A row for each prior. The first analysis, which holds every probe, has the bands."""
    priors = list(dict.fromkeys(trace.param for trace in scan.traces))
    names = _short_names(list(by_analysis(scan.traces)))
    styles = dict(zip(names, [_TOGETHER, *(Look.number(place).line() for place in range(len(names) - 1))], strict=True))
    layout, heights = [], list[float]()
    for prior in priors:
        main, three, five = (f"{panel} {prior}" for panel in ("ln B", "3", "5"))
        layout += [[main], [three], [five]] if canvas.narrow else [[main, three], [main, five]]
        heights += [2.4, 1, 1] if canvas.narrow else [1, 1]
    inches = (4.2 if canvas.narrow else 3.2 if len(priors) == 1 else 2.3) * len(priors)
    ratios = {"height_ratios": heights} | ({} if canvas.narrow else {"width_ratios": [2, 1]})
    panels = canvas.mosaic(layout, inches, **ratios)
    for prior in priors:
        traces = [trace for trace in scan.traces if trace.param == prior]
        _draw_ln_b(panels[f"ln B {prior}"], scan, traces, styles)
        for level in LEVELS:
            axes = panels[f"{level} {prior}"]
            for trace in traces:
                chances = [getattr(each, f"chance_{level}_sigma") for each in trace.expected.values()]
                axes.plot(scan.values[list(trace.expected)], chances, **styles[trace.label])
            axes.set(ylim=(-0.04, 1.04), yticks=[0, 0.5, 1], ylabel=f"Chance of {level}σ")
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    for key, axes in panels.items():
        axes.set_xlim(scan.values[0], scan.values[-1])
        axes.xaxis.set_major_locator(
            MaxNLocator(8 if key.startswith("ln B") and not canvas.narrow else 4, integer=True)
        )
        axes.ticklabel_format(axis="x", useOffset=False)
        is_lowest = key.startswith("5") or (key.startswith("ln B") and not canvas.narrow)
        axes.set_xlabel("Year" if is_lowest else "")
        axes.tick_params(labelbottom=is_lowest)
    handles: list[Artist] = [Line2D([], [], label=name(text, 2), **styles[label]) for label, text in names.items()]
    handles += [
        Patch(color="0.3", alpha=alpha, linewidth=0, label=text) for text, alpha in (("68%", 0.35), ("95%", 0.14))
    ]
    if any(trace.fits_badly.any() for trace in scan.traces if trace.label == scan.traces[0].label):
        handles.append(Line2D([], [], label="Even the favoured ordering fits badly", **_BAD_FIT))
    truth = with_odds(f"Median forecast for {scan.traces[0].truth}", scan.prior_odds, "; sigmas ")
    canvas.legend(handles, wrapped(truth, canvas.inches - 0.2))


def _draw_ln_b(axes: Axes, scan: Scan, traces: list[Trace], styles: dict[str, dict]) -> None:
    first = traces[0]
    assert first.truth is not None
    for interval, alpha in (("interval_95", 0.14), ("interval_68", 0.24)):
        low, high = np.reshape([getattr(each, interval) for each in first.expected.values()], (-1, 2)).T
        axes.fill_between(scan.values[list(first.expected)], low, high, color="0.3", alpha=alpha, linewidth=0)
    for trace in reversed(traces):
        axes.plot(
            scan.values[list(trace.expected)], [each.median for each in trace.expected.values()], **styles[trace.label]
        )
    bad = scan.values[first.fits_badly]
    axes.plot(bad, np.full(len(bad), 0.025), transform=axes.get_xaxis_transform(), **_BAD_FIT)
    sign = 1 if first.truth.ordering == "NO" else -1
    levels = [float(ln_b_at_sigma(sign * level, scan.prior_odds)) for level in LEVELS]
    low, high = np.clip(axes.get_ylim(), -_FULL_SCALE * abs(levels[-1]), _FULL_SCALE * abs(levels[-1]))
    axes.set(ylim=(min(low, 0, 1.1 * levels[-1]), max(high, 0, 1.1 * levels[-1])), ylabel=LN_B)
    for level in levels:
        axes.axhline(level, color="0.4", linewidth=0.7, linestyle=":", zorder=0)
    axes.secondary_yaxis("right").set_yticks(levels, [f"{level}σ" for level in LEVELS])
    axes.set_title(f"Prior {name(first.prior_label or first.param, 2.4, first.prior_tex)}", loc="left")


def _short_names(labels: list[str]) -> dict[str, str]:
    """For the legend: each label without the data that all of them share."""
    parts = {label: re.split(r" \+ " if " + " in label else r"\+", label) for label in labels}
    shared = set.intersection(*map(set, parts.values()))
    own = {label: [part for part in each if part not in shared] for label, each in parts.items()}
    if len(labels) == 1 or any(not set(each) < set(own[labels[0]]) or not each for each in list(own.values())[1:]):
        return {label: label for label in labels}
    return {labels[0]: "All together"} | {label: f"{' + '.join(own[label])} alone" for label in labels[1:]}
