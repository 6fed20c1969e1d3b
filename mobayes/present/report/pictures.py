"""The figures of a report: each as a PDF for a paper, and as an image inside the page."""

import base64
import io
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from matplotlib import rc_context
from matplotlib.figure import Figure

from mobayes.analyses.report_data import MOST_IN_DETAIL, ReportData
from mobayes.core.errors import MobayesError
from mobayes.core.progress import counted
from mobayes.present.figures.classes import plot_robustness
from mobayes.present.figures.forest import plot_forest
from mobayes.present.figures.oscillation_fit import plot_fit
from mobayes.present.figures.posterior import plot_posterior
from mobayes.present.figures.sum_intervals import plot_sum_intervals

MOST_OVERLAID = 5  # posteriors in one figure
MOST_AS_CURVES = 10  # more are drawn as intervals


@dataclass(frozen=True)
class Picture:
    """``wide`` and ``narrow`` are data URLs, for a desktop and a phone. Nothing in an image can act on the page."""

    caption: str
    pdf: bytes
    wide: str
    narrow: str


def file_names(analyses: int) -> list[str]:
    """The PDF files that a study of so many analyses may get."""
    names = ["forest", *(f"masses-{number + 1}" for number in range(math.ceil(analyses / MOST_OVERLAID)))]
    if analyses <= MOST_IN_DETAIL:
        names += [f"{kind}-{number + 1}" for kind in ("classes", "oscillations") for number in range(analyses)]
    return [f"{name}.pdf" for name in names]


def draw(report_data: ReportData) -> tuple[dict[str, Picture], list[str]]:
    """The pictures by name, and a line for each that could not be drawn."""
    drawn, undrawn = {}, []
    for name, caption, plot in counted(list(_planned(report_data)), "Figures"):
        try:
            wide, narrow = plot(width="page"), plot(width="column")
            drawn[name] = Picture(caption, _saved(wide, "pdf"), _data_url(wide), _data_url(narrow))
        except MobayesError as error:
            undrawn.append(f"The figure {name}.pdf is left out. {error}")
    return drawn, undrawn


def _planned(report_data: ReportData) -> Iterator[tuple[str, str, Callable[..., Figure]]]:
    """The name and caption of each figure, and the function that draws it at a ``width``."""
    sections = report_data.sections
    bands = {section.label: section.classes for section in sections if section.classes is not None}
    caption = "ln B for each analysis under each prior."
    if bands:
        caption += " A band spans a class of priors on the lightest mass, to which A, B, C and E do not belong."
    yield "forest", caption, partial(plot_forest, report_data.results, bands)

    posteriors = [each.densities for each in sections if each.densities is not None and each.measures_masses]
    count = math.ceil(len(posteriors) / MOST_OVERLAID)
    if len(posteriors) > MOST_AS_CURVES:
        count, masses = 0, [each.masses for each in sections if each.masses is not None and each.measures_masses]
        caption = f"Σ under prior {masses[0].result.prior_label}, with the orderings combined."
        yield "masses-1", caption, partial(plot_sum_intervals, masses)
    for number in range(count):
        group = posteriors[number * len(posteriors) // count : (number + 1) * len(posteriors) // count]
        prior = group[0].result.prior_label
        if len(group) == 1:
            caption = f"The posteriors of the masses under prior {prior}, with {group[0].result.label}."
        else:
            caption = f"The posteriors of the masses under prior {prior}, with the orderings combined."
        kind = "marginals" if len(report_data.study.analyses) <= MOST_IN_DETAIL else "sum"
        yield f"masses-{number + 1}", caption, partial(plot_posterior, group, kind)

    if len(report_data.study.analyses) <= MOST_IN_DETAIL:
        for number, section in enumerate(sections, 1):
            if section.classes is not None:
                caption = f"The likelihood of each ordering against the lightest mass, with {section.label}."
                yield f"classes-{number}", caption, partial(plot_robustness, section.classes)
            if section.oscillation_fit is not None and "dm32" in section.oscillation_fit.NO.best:
                shown: list[str] = [name for name in ("s23sq", "delta") if name in section.oscillation_fit.NO.best] or [
                    "dm32"
                ]
                caption = "What the oscillation data allow, with no prior on the masses."
                yield f"oscillations-{number}", caption, partial(plot_fit, section.oscillation_fit, shown)


def _saved(figure: Figure, suffix: str) -> bytes:
    """Without a date or random names, so that the same study gives the same bytes."""
    buffer = io.BytesIO()
    with rc_context({"svg.hashsalt": "mobayes", "svg.fonttype": "path"}):
        figure.savefig(buffer, format=suffix, metadata={"CreationDate" if suffix == "pdf" else "Date": None})
    with rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)  # it is laid out now, which is most of the time that saving takes
    return buffer.getvalue()


def _data_url(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(_saved(figure, "svg")).decode()
