import csv
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def reference(name):
    """The rows of a reference table, with numbers as floats."""

    def parse(cell):
        try:
            return float(cell)
        except ValueError:
            return cell

    with open(ROOT / "tests" / "reference" / name) as stream:
        return [{key: parse(cell) for key, cell in row.items()} for row in csv.DictReader(stream)]


def published(name):
    """A public file that is not ours to distribute, from the folder that MOBAYES_TEST_DATA names."""
    folder = os.environ.get("MOBAYES_TEST_DATA")
    if not folder:
        pytest.skip("MOBAYES_TEST_DATA does not name a folder of published chains and tables")
    path = Path(folder) / name
    if not path.exists():
        pytest.skip(f"MOBAYES_TEST_DATA holds no {name}")
    return path
