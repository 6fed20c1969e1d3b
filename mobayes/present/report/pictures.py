"""The figures of a report: each as a PDF for a paper, and as an image inside the page."""

import base64
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from matplotlib.figure import Figure

from mobayes.analyses.findings import Findings
from mobayes.core.errors import MobayesError
from mobayes.present.figures.classes import plot_robustness

MOST_IN_DETAIL = 3  # analyses; a larger study has no figure for each one


@dataclass(frozen=True)
class Picture:
    """``wide`` and ``narrow`` are data URLs, for a desktop and a phone. Nothing in an image can act on the page."""

    caption: str
    pdf: bytes
    wide: str
    narrow: str


def file_names(analyses: int = MOST_IN_DETAIL) -> list[str]:
    """The PDF files that a study of so many analyses may get."""
    in_detail = range(1, analyses + 1) if analyses <= MOST_IN_DETAIL else ()
    return [f"classes-{number}.pdf" for number in in_detail]


def draw(findings: Findings) -> tuple[dict[str, Picture], list[str]]:
    """The pictures by name, and a line for each that could not be drawn."""
    drawn, undrawn = {}, []
    for name, caption, plot in _planned(findings):
        try:
            figure = plot()
            drawn[name] = Picture(caption, _saved(figure, "pdf"), _data_url(figure), "")
        except MobayesError as error:
            undrawn.append(f"The figure {name}.pdf is left out. {error}")
    return drawn, undrawn


def _planned(findings: Findings) -> Iterator[tuple[str, str, Callable[..., Figure]]]:
    if len(findings.study.analyses) <= MOST_IN_DETAIL:
        for number, section in enumerate(findings.sections, 1):
            if section.classes is not None:
                caption = f"The likelihood of each ordering against the lightest mass, with {section.label}."
                yield f"classes-{number}", caption, partial(plot_robustness, section.classes)


def _saved(figure: Figure, suffix: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=suffix)
    return buffer.getvalue()


def _data_url(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(_saved(figure, "svg")).decode()
