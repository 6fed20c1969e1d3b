"""``mobayes convert --file`` beside pandas, which only reads the same table and writes it with the added columns."""

import sys
import tempfile
from pathlib import Path

from timing import process, report

PANDAS = """
import sys, pandas
table = pandas.read_csv(sys.argv[1])
for number, name in enumerate(["ln_b", "bayes_factor", "p_no", "sigma", "sigma_one_sided"]):
    table[name] = table["score"] / (number + 1.1)
table["favoured"] = "NO"
table.to_csv(sys.stdout, index=False)
"""


def write_scores(path: Path, rows: int) -> None:
    golden = (5**0.5 - 1) / 2  # its multiples spread evenly between 0 and 1
    with path.open("w") as stream:
        stream.write("id,score\n")
        stream.writelines(f"{row},{row * golden % 1!r}\n" for row in range(1, rows + 1))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "scores.csv"
        convert = [sys.executable, "-m", "mobayes", "convert", "--file", path, "--column", "score", "--as", "score"]
        write_scores(path, 1_000_000)
        ours, memory = process(convert, 1)
        theirs, _ = process([sys.executable, "-c", PANDAS, path], 1)
        report("convert --file, 1M rows", ours, "s", f"{theirs / 2:.2g}, half of pandas")
        report("  its memory", memory, "MB", "300")
        report("  pandas", theirs, "s")
        report("  with --json", process([*convert, "--json"], 1)[0], "s")
        write_scores(path, 10_000_000)
        ours, memory = process(convert, 1)
        report("convert --file, 10M rows", ours, "s")
        report("  its memory", memory, "MB", "300")


if __name__ == "__main__":
    main()
