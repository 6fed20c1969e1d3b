"""Colours, each paired with a marker and a line style so that it survives grey print."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any

# Okabe and Ito's palette, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#999999")
_MARKERS = "osD^vPX*ph<>d"
_DOTS = (0, (1, 1.2))
_DASHES = (
    "-",
    (0, (4, 1.5)),
    _DOTS,
    (0, (5, 1.2, 1, 1.2)),
    (0, (2.2, 2.2)),
    (0, (4, 1, 1, 1, 1, 1)),
    (0, (8, 2)),
)
_PAPER_PRIORS = ("A", "B", "C", "D", "D-linear", "E")

ORDERING_COLOURS = {"NO": PALETTE[0], "IO": PALETTE[1]}
ORDERING_LINES: dict[str, dict[str, Any]] = {
    "NO": {"color": PALETTE[0], "linestyle": "-"},
    "IO": {"color": PALETTE[1], "linestyle": "--"},
}
METHOD_STYLES: dict[str, dict[str, Any]] = {
    "llh": {"color": PALETTE[2], "linestyle": ":"},
    "bayes": {"color": PALETTE[6], "linestyle": "-", "linewidth": 0.9},
    "nn": {"color": PALETTE[3], "linestyle": "--"},
}
CLASS_SHADES = {"any": "0.91", "decreasing": "0.74"}
CLASS_NAMES = {"any": "Any prior on the lightest mass", "decreasing": "Any such prior that never rises"}


@dataclass(frozen=True)
class Look:
    """How one series is told from the others."""

    colour: str
    marker: str
    dashes: Any

    @classmethod
    def number(cls, index: int) -> "Look":
        """The three lists differ in length, so a long series does not repeat a look."""
        return cls(PALETTE[index % len(PALETTE)], _MARKERS[index % len(_MARKERS)], _DASHES[index % len(_DASHES)])

    def line(self) -> dict[str, Any]:
        """Dots are thicker, so that C shows on top of A, with which it often coincides."""
        return {"color": self.colour, "linestyle": self.dashes, "linewidth": 2.1 if self.dashes == _DOTS else 1.2}

    def point(self) -> dict[str, Any]:
        size = {"*": 7.5, "D": 4, "s": 4.3, "o": 4.7}.get(self.marker, 5.2)  # for about equal areas
        outline = {"markeredgecolor": "0.15", "markeredgewidth": 0.35}
        return {"color": self.colour, "marker": self.marker, "markersize": size, "linestyle": "none", **outline}


def prior_looks(labels: Iterable[str]) -> dict[str, Look]:
    """A different look for each prior. A to E have the same in every figure."""
    labels = list(dict.fromkeys(labels))
    fixed = {label: _PAPER_PRIORS.index(label) for label in labels if label in _PAPER_PRIORS}
    free = (index for index in count() if index not in fixed.values())
    return {label: Look.number(fixed[label] if label in fixed else next(free)) for label in labels}
