"""What all figures share: colours, plain text, the sigma and probability scales, and saving."""

import math
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from scipy.special import logit

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike, replacing
from mobayes.core.formatting import readable
from mobayes.scale import ln_b_at_odds, ln_b_from_sigma, ln_posterior_odds, odds_text

# Okabe and Ito's palette, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#999999")
ORDERING_COLOURS = {"NO": PALETTE[0], "IO": PALETTE[1]}
METHOD_STYLES: dict[str, dict[str, Any]] = {
    "llh": {"color": PALETTE[2], "linestyle": ":"},
    "bayes": {"color": PALETTE[6], "linestyle": "-", "linewidth": 1},
    "nn": {"color": PALETTE[3], "linestyle": "--"},
}
_PRIOR_COLOURS = dict(zip(("A", "B", "C", "D", "D-linear", "E"), PALETTE, strict=False))
_FORMATS = ("pdf", "png", "svg", "eps", "jpg")


def prior_colour(name: str) -> str:
    return _PRIOR_COLOURS.get(name, "#000000")


def plain(text: str) -> str:
    """A user's text, kept from being read as mathematics."""
    return readable(text).replace("$", r"\$")


def marked_up(label: str, tex: str) -> str:
    """The user's markup if matplotlib can set it, which is only between dollars, and otherwise the plain label."""
    from matplotlib.mathtext import MathTextParser

    pieces = tex.split("$")
    if not tex or len(pieces) % 2 == 0 or any(set(text) & set("\\{}~") for text in pieces[::2]):
        return plain(label)
    try:
        MathTextParser("path").parse(tex)
    except ValueError:
        return plain(label)
    return tex


def new_figure(width: float = 7.0, height: float = 4.5) -> Figure:
    return Figure(figsize=(width, height), layout="constrained", dpi=150)


def set_title(figure: Figure, text: str) -> None:
    figure.suptitle(plain(textwrap.fill(text, int(10 * figure.get_figwidth()))))


def with_odds(label: str, prior_odds: float, separator: str = "\n") -> str:
    """A label that names the prior odds, unless they are equal."""
    return label if prior_odds == 1 else f"{label}{separator}{odds_text(prior_odds)}"


def add_odds_scales(axes: Axes, prior_odds: float = 1.0) -> None:
    """Add p(NO) and sigma to the right of a vertical axis of B, if logarithmic, or else of ln B."""
    logarithmic = axes.get_yscale() == "log"
    limits = np.log(axes.get_ylim()) if logarithmic else np.array(axes.get_ylim())
    low, high = ln_posterior_odds(limits, prior_odds)
    percents = ["50", "90", "10", "99", "1", "75", "25", "99.9", "0.1", "95", "5", "60", "40", "55", "45", "99.99"]
    percents += ["0.01", "99.9999", "0.0001"]
    step = 10.0 ** max(0, math.floor(math.log10(max(1.0, math.sqrt(2 * max(-low, high))) / 5)))
    sigmas = [*(step * np.arange(1, 51)), 1.5, 2.5, 3.5, 0.8, 0.7]
    scales = {
        with_odds("p(NO)", prior_odds, " "): [(float(logit(float(text) / 100)), f"{text}%") for text in percents],
        "Significance, two-sided": [
            (sign * float(ln_b_from_sigma(sigma)), f"{sigma:g}σ{suffix}")
            for sigma in sigmas
            for sign, suffix in ((1, ""), (-1, " IO"))
        ],
    }
    offset = 0.0
    for label, candidates in scales.items():
        ticks: dict[float, str] = {}
        for ln_odds, text in candidates:
            if low <= ln_odds <= high and all(abs(ln_odds - other) > 0.06 * (high - low) for other in ticks):
                ticks[ln_odds] = text
        ln_b = ln_b_at_odds(np.array(list(ticks)), prior_odds)
        side = axes.twinx()
        side.set(yscale=axes.get_yscale(), ylabel=label)
        side.set_yticks(np.exp(ln_b) if logarithmic else ln_b, list(ticks.values()))
        side.set_ylim(axes.get_ylim())
        side.yaxis.set_minor_locator(NullLocator())
        side.spines["right"].set_position(("outward", offset))
        offset += 32 + 7 * max(map(len, ticks.values()), default=0)  # in points: room for these labels


def figure_format(path: PathLike) -> str:
    """The format that a file's suffix names."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in _FORMATS:
        raise InputError(f"Cannot tell a figure format from the name {path}. End it in one of: {', '.join(_FORMATS)}.")
    return suffix


def save(figure: Figure, path: PathLike) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, format=figure_format(path))
