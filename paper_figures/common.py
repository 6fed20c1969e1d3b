"""What the figure scripts share. Each writes its figure into the folder given by --out."""

import argparse
from pathlib import Path

from matplotlib.figure import Figure

PAPER_PRIORS = ["A", "B", "C", "D", "E"]


def arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "out", help="folder for the figure")
    return parser.parse_args()


def save(figure: Figure, folder: Path, name: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for suffix in ("pdf", "png"):
        figure.savefig(folder / f"{name}.{suffix}")
    print(folder / f"{name}.pdf")
