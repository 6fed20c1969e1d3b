"""Results must not move when the code is rearranged. `python tests/pinned/test_pinned.py` writes them anew."""

import json
from pathlib import Path

import numpy as np
import pytest

import mobayes
from mobayes import lbl

HERE = Path(__file__).parent
EXPERIMENTS = {
    "nova-paper": "nova-paper",
    "nova-free": "nova-free",
    "nova-systematics": "nova-systematics",
    "beam": HERE / "beam.toml",
    "globes": HERE.parent / "stored" / "inputs" / "globes" / "small.glb",
    "joint": ["nova-systematics", "nova-free"],
}


# Each case yields a name, its values, and their error.
def toys_and_fits(name):
    toys = lbl.simulate(2, experiment=EXPERIMENTS[name], seed=7)
    yield "counts", toys.counts.sum(axis=1), 0
    yield "spectrum", lbl.spectrum("IO", EXPERIMENTS[name])[:4], 1e-6
    fit = lbl.fit(toys.counts, EXPERIMENTS[name])
    yield "chi2", [*fit.chi2_no, *fit.chi2_io], 1e-4
    yield "dm32", fit.dm32_io, 1e-6
    yield "ln_b", fit.ln_b, 1e-4 + 5 * fit.ln_b_error.max()


def spectra_in_an_evidence(name):
    counts = lbl.simulate(1, "fixed", EXPERIMENTS[name], seed=7).counts[0]
    result = mobayes.evidence("D", mobayes.likelihood("nufit6.0") + lbl.spectra_term(counts, EXPERIMENTS[name]))
    yield "ln_z", [result.NO.ln_z, result.IO.ln_z], 1e-3 if name.startswith("nova") else 4 * result.ln_b_error


def evidences(data):
    rows = mobayes.table(["A", "B", "C", "D", "E", "anarchy-majorana"], data)
    yield "ln_z", [each.ln_z for row in rows for each in (row.NO, row.IO)], 2e-5
    yield "kl", [each.kl for row in rows for each in (row.NO, row.IO)], 2e-3


def interpretations(data):
    yield "parts", [part["ln_b"] for part in mobayes.explain("E", data).to_dict()["parts"]], 1e-4
    yield "classes", [each["ln_b"] for each in mobayes.robust(data, near="D").to_dict()["classes"]], 2e-3
    yield "scan", [row.ln_b for row in mobayes.scan("mu-hi", (0.05, 5), "A", data, points=3)], 2e-3


CASES = [(toys_and_fits, name) for name in EXPERIMENTS]
CASES += [(spectra_in_an_evidence, name) for name in ("nova-systematics", "beam")]
CASES += [(evidences, "nufit6.0+desi-dr2"), (evidences, "juno2026+t2k-nova2025+katrin+legend2025")]
CASES += [(interpretations, "nufit6.0+desi-dr2")]


@pytest.mark.parametrize(("case", "argument"), CASES)
def test_a_result_is_unchanged(case, argument):
    pinned = json.loads((HERE / "pinned.json").read_text())
    for name, values, error in case(argument):
        np.testing.assert_allclose(values, pinned[f"{case.__name__} {argument} {name}"], 0, error, err_msg=name)


if __name__ == "__main__":
    lines = [
        f'"{case.__name__} {argument} {name}": {json.dumps(np.round(values, 10).tolist())}'
        for case, argument in CASES
        for name, values, _ in case(argument)
    ]
    (HERE / "pinned.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
