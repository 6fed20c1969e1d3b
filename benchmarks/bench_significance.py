"""p-values and the timeline, as whole commands. MOBAYES_TEST_DATA must name the folder of the releases."""

import os
import sys
import tempfile
from pathlib import Path

from timing import process, report

import mobayes

TIMELINE = Path(__file__).resolve().parents[1] / "runs" / "timeline.toml"
COMMAND = [sys.executable, "-m", "mobayes"]


def main():
    for data, survey, target in (("juno2026+nova2025", (-0.036, 0.043), 2), ("juno2026+nova2025", (0.03, 0.014), 20)):
        found = mobayes.significance(data, sum_gaussian=survey).IO
        took, _ = process([*COMMAND, "significance", "--data", data, "--sum-gaussian", *survey], 3)
        precision = found.p_value_error / found.p_value
        report(f"Presets at {found.sigma_one_sided:.1f}σ, to {precision:.1%}", took, "s", f"{target} s")

    nova = Path(os.environ["MOBAYES_TEST_DATA"], "releases", "nova-2020")
    Path("nova.toml").write_text(f'[nova]\ntype = "release"\nrelease = "nova-2020"\npath = \'{nova}\'\n')
    process([*COMMAND, "lbl", "asimov", "--experiment", "juno", "-o", "juno.csv"], 1)
    spectra = ["--presets", "nova.toml", "--data", "nova", "--spectra", "juno.csv", "--experiment", "juno"]
    took, _ = process([*COMMAND, "significance", *spectra, "--toys", 10_000], 1)
    report("10,000 toys of each ordering: JUNO with NOvA's release", took, "s", "60 s")

    data = "nufit6.1+desi-dr2+juno-future+beam-future+survey-future"
    years = ["--over", "year", "--range", 2026, 2036, "--true-ordering", "NO", "-o", "timeline.pdf"]
    for priors in (["--param", "D"], []):
        took, _ = process([*COMMAND, "scan", *years, "--presets", TIMELINE, "--data", data, *priors], 1)
        report(f"The timeline, with {'one prior' if priors else 'six priors'}", took, "s", "30 s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
