"""What the figure scripts share. Each writes its figure into the folder given by --out."""

import argparse
import sys
from pathlib import Path

from matplotlib import rcParams
from matplotlib.figure import Figure

import mobayes
from mobayes.present.figures.canvas import PRINT_SETTINGS, WIDTHS

STYLES = {"NO": {"color": "#0072B2"}, "IO": {"color": "#E69F00", "linestyle": "--"}}
PAPER_PRIORS = ["A", "B", "C", "D", "E"]


def arguments(description: str | None, job: bool = False) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    if job:
        parser.add_argument("job", nargs="?", help="a job's directory; without one, quadrature is run")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "out", help="folder for the figure")
    return parser.parse_args()


def results(job: str | None, priors: list[str] | None = None) -> list[mobayes.BayesFactor]:
    """A job's results for those priors, or the paper's grid by quadrature."""
    if job is None:
        return mobayes.table(priors)
    try:
        stored = mobayes.summary(job)
    except mobayes.MobayesError as error:
        sys.exit(str(error))
    for line in stored.missing:
        print(line, file=sys.stderr)
    return [result for result in stored if priors is None or result.param in priors]


def classifier(folder: Path) -> object:
    """The network that Figures 5 to 7 share: trained once, and kept in the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "classifier.npz"
    if not path.exists():
        mobayes.lbl.train().save(path)
    return mobayes.lbl.load_model(path)


def new_figure(width: str, height: float) -> Figure:
    """An empty figure of a "column" or a "page", ``height`` inches tall, with the type sizes of mobayes's own."""
    rcParams.update(PRINT_SETTINGS)
    return Figure(figsize=(WIDTHS[width], height), layout="constrained")


def save(figure: Figure, folder: Path, name: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for suffix in ("pdf", "png"):
        mobayes.save_figure(figure, folder / f"{name}.{suffix}")
    print(folder / f"{name}.pdf")
