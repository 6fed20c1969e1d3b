"""Where a figure is drawn: a new one of a journal's width, or the caller's axes. Also its legend, and saving."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from mobayes.core.errors import InputError, match_name, within
from mobayes.core.files import PathLike, replacing

WIDTHS = {"column": 3.4, "page": 7.0}  # inches, in a two-column journal
FONT_SIZE = 8  # points
_FORMATS = ("pdf", "png", "svg", "eps", "jpg")
_TEXT: dict[Any, Any] = {"text.usetex": False, "text.parse_math": True}  # TeX would read every label as markup
_TRUETYPE: dict[Any, Any] = {"pdf.fonttype": 42, "ps.fonttype": 42, "pdf.use14corefonts": False, "ps.useafm": False}
_SIZES = ("font.size", "axes.labelsize", "axes.titlesize", "xtick.labelsize", "ytick.labelsize", "legend.fontsize")
PRINT_SETTINGS: dict[Any, Any] = {
    **_TEXT,
    **dict.fromkeys(_SIZES, FONT_SIZE),
    "axes.linewidth": 0.6,
    "axes.titlepad": 4,
    "hatch.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "lines.markeredgewidth": 0.8,
}

GivenAxes = Axes | Sequence[Axes] | np.ndarray | None

Width = str | float


def inches_of(width: Width) -> float:
    """From ``"column"``, ``"page"`` or a number of inches."""
    if isinstance(width, str):
        return WIDTHS[match_name(width, WIDTHS, "width, which may be in inches too,")]
    return within(width, "The width, in inches,", 2.5, 30)


class PaperFigure(Figure):
    """A figure that keeps its type sizes and embeds TrueType fonts, whatever matplotlib's settings are by then."""

    def draw(self, renderer: Any) -> None:
        with rc_context(PRINT_SETTINGS):  # ticks are made only now
            super().draw(renderer)

    def savefig(self, fname: Any, **options: Any) -> None:  # type: ignore[override]
        # A PdfPages embeds its fonts when it is closed, and garbles text that was set for another type of font.
        fonts = {} if hasattr(fname, "get_pagecount") else _TRUETYPE
        with rc_context(PRINT_SETTINGS | fonts):
            super().savefig(fname, **options)


class Canvas:
    """The panels and legend of one figure. ``inches`` is the width that they have."""

    def __init__(self, width: Width, ax: GivenAxes) -> None:
        self.inches = inches_of(width)
        self.given: list[Axes] = [] if ax is None else list(np.array(ax, dtype=object).flat)
        if ax is None:
            self.figure: Figure = PaperFigure(figsize=(self.inches, 3), layout="constrained", dpi=150)
            return
        if not self.given or not all(isinstance(each, Axes) for each in self.given):
            raise InputError(f"`ax` must be matplotlib axes, or a list of them, not {ax!r}.")
        self.figure = self.given[0].figure.figure  # the whole figure, if the axes are in a subfigure
        boxes = [each.bbox for each in self.given]
        self.inches = (max(box.x1 for box in boxes) - min(box.x0 for box in boxes)) / self.figure.dpi

    @property
    def narrow(self) -> bool:
        return self.inches < 5

    def mosaic(self, layout: Sequence[Sequence[Any]], height: float, **options: Any) -> dict[Any, Axes]:
        """The panels that ``layout`` names, ``height`` inches tall in all. The caller's axes are taken in order."""
        if not self.given:
            self.figure.set_figheight(height)
            return self.figure.subplot_mosaic([list(row) for row in layout], **options)
        names = list(dict.fromkeys(name for row in layout for name in row if name != "."))
        if len(names) != len(self.given):
            raise InputError(f"This figure needs {len(names)} axes in `ax`, one for each panel, not {len(self.given)}.")
        return dict(zip(names, self.given, strict=True))

    def grid(self, count: int, columns: int, height: float, **options: Any) -> list[Axes]:
        """``count`` panels in reading order, in rows that are each ``height`` inches tall."""
        columns = min(count, columns)
        rows = math.ceil(count / columns)
        names = [*map(str, range(count)), *"." * (rows * columns - count)]
        layout = [names[start : start + columns] for start in range(0, len(names), columns)]
        panels = self.mosaic(layout, rows * height, **options)
        return [panels[name] for name in names[:count]]

    def single(self, height: float) -> Axes:
        return self.grid(1, 1, height)[0]

    def legend(self, handles: Sequence[Artist], title: str | None = None) -> None:
        """Put a legend outside the panels, in as few rows as fit. A new figure grows by its height."""
        # matplotlib would drop a label that starts with an underscore.
        labels = [f" {each}" if each.startswith("_") else each for each in (str(h.get_label()) for h in handles)]
        style: dict[str, Any] = {"frameon": False, "title": title, "columnspacing": 1.2, "handletextpad": 0.5}
        style["handlelength"] = 2.4 if any(_is_line(each) for each in handles) else 1.2
        fitting = int(self.inches * 72 / FONT_SIZE / (2.5 + 0.45 * np.mean([len(each) for each in labels])))
        for columns in range(min(len(handles), fitting + 2), 0, -1):
            style["ncols"] = math.ceil(len(handles) / math.ceil(len(handles) / columns))  # even rows
            if self.given:
                legend = self._legend_above(handles, labels, style)
            else:
                legend = self.figure.legend(handles, labels, loc="outside upper center", **style)
            box = legend.get_window_extent()
            if columns == 1 or box.width / self.figure.dpi <= self.inches - 0.05:
                break
            legend.remove()
        if not self.given:
            self.figure.set_figheight(self.figure.get_figheight() + box.height / self.figure.dpi)

    def _legend_above(self, handles: Sequence[Artist], labels: list[str], style: dict[str, Any]) -> Any:
        """Over the first of the caller's axes, clear of any scale or heading on top of them."""
        axes = self.given[0]
        whole = axes.get_tightbbox() or axes.bbox
        gap = max(0.0, whole.y1 - axes.bbox.y1) / self.figure.dpi
        above = offset_copy(axes.transAxes, self.figure, y=gap)
        return axes.legend(handles, labels, loc="lower left", bbox_to_anchor=(0, 1), bbox_transform=above, **style)


def _is_line(handle: Artist) -> bool:
    return hasattr(handle, "get_marker") and handle.get_linestyle() != "None"  # type: ignore[attr-defined]


@contextmanager
def drawing(width: Width, ax: GivenAxes = None) -> Iterator[Canvas]:
    """A canvas, with the settings for print in force. The caller's axes keep the caller's type sizes."""
    with rc_context(PRINT_SETTINGS if ax is None else _TEXT):
        yield Canvas(width, ax)


def figure_format(path: PathLike) -> str:
    """The format that a file's suffix names."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in _FORMATS:
        raise InputError(f"Cannot tell a figure format from the name {path}. End it in one of: {', '.join(_FORMATS)}.")
    return suffix


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write any matplotlib figure with embedded TrueType fonts, and at 300 dpi if it is an image.

    Args:
        figure: From a plotting function, or your own.
        path: Ending in .pdf, .png, .svg, .eps or .jpg. A file already there is replaced only by a complete one.
    """
    suffix = figure_format(path)
    with rc_context(_TRUETYPE), replacing(path) as scratch:
        figure.savefig(scratch, format=suffix, dpi=300)
