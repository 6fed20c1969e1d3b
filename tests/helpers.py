import csv
from pathlib import Path

ROOT = Path(__file__).parent.parent


def reference(name):
    """The rows of a reference table, with numbers as floats."""

    def parse(cell):
        try:
            return float(cell)
        except ValueError:
            return cell

    with open(ROOT / "tests" / "reference" / name) as stream:
        return [{key: parse(cell) for key, cell in row.items()} for row in csv.DictReader(stream)]
