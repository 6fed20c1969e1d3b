import csv
import io
import math

import numpy as np
import pytest
from scipy.special import logsumexp

import mobayes
from brute_force import rule
from direct import deviance
from helpers import ROOT, reference
from mobayes import lbl
from mobayes.lbl.disappearance import disappearance
from mobayes.lbl.global_fit import global_fit
from models import tabulated

TOYS = reference("toys.csv")
TWO = disappearance()


def two_flavour_counts(dm2):
    return TWO.unoscillated * (1 - 0.9951 * np.sin(np.outer(dm2, 1.27 * 810 / np.linspace(1.1, 2.9, 10))) ** 2)


COUNTS = np.array([[row[f"n{b}"] for b in range(22)] for row in TOYS])


def test_reference_spectra():
    for ordering in ("NO", "IO"):
        np.testing.assert_allclose(
            lbl.spectrum(ordering), [row[ordering] for row in reference("spectra.csv")], rtol=1e-9
        )
    rows = reference("two-flavour.csv")
    np.testing.assert_allclose(TWO.oscillated(2.45e-3), [row["oscillated"] for row in rows], rtol=1e-6)


def test_reference_fits_and_bayes_factors():
    result = lbl.fit(COUNTS, "nova-paper")
    for key, tolerance in (("chi2_NO", 1e-6), ("chi2_IO", 1e-6), ("dm32_NO", 1e-9), ("dm32_IO", 1e-9)):
        np.testing.assert_allclose(getattr(result, key.lower()), [row[key] for row in TOYS], rtol=0, atol=tolerance)
    np.testing.assert_allclose(result.bayes.ln_b, [row["lnB"] for row in TOYS], rtol=0, atol=1e-6)


@pytest.mark.parametrize("toys", [150, pytest.param(1000, marks=pytest.mark.full)])
def test_fits_are_global_and_bayes_factors_exact_across_the_whole_range(toys):
    nova, rng, grid = lbl.get_experiment(), np.random.default_rng(1), np.linspace(1e-3, 5e-3, 8001)

    def means(ordering, sizes):
        return tabulated(nova, ordering).tabulation(np.zeros(1), 6e-3).counts(sizes, 7.53e-5)[:, 0, 0]

    counts = rng.poisson(means("NO", rng.uniform(0.9e-3, 5.1e-3, toys)) * rng.choice([1, 1, 0.1, 3], (toys, 1)))
    result, ln_z = lbl.fit(counts, nova), []
    for ordering, chi2, window in (("NO", result.chi2_no, 2.33e-3), ("IO", result.chi2_io, 2.41e-3)):
        excess = chi2 - deviance(counts, means(ordering, grid)).min(axis=1)
        assert excess.max() < 1e-4
        assert excess.min() > -2e-3  # the grid's spacing
        nodes, weights = rule(np.linspace(window, window + 0.24e-3, 401), 10)
        ln_z.append(logsumexp(-deviance(counts, means(ordering, nodes)) / 2, axis=1, b=weights))
    np.testing.assert_allclose(result.ln_b, ln_z[0] - ln_z[1], rtol=0, atol=1e-4)


def test_two_flavour_fit_is_global():
    rng = np.random.default_rng(2)
    counts = rng.poisson(two_flavour_counts(rng.uniform(1e-3, 4e-3, 4000)))
    dense = deviance(counts, two_flavour_counts(np.linspace(1e-3, 4e-3, 3001))).min(axis=1)
    assert (global_fit(TWO.experiment, counts).best_fit("NO").chi2 - dense).max() < 1e-5


def test_asimov(cli, tmp_path):
    record = cli.json("lbl", "asimov", "--dm32", 2.45e-3, "-o", tmp_path / "counts.csv")
    assert record["delta_chi2"] == pytest.approx(0.16453, abs=1e-5)
    assert record["dm32_wrong"] == pytest.approx(-2.49913e-3, abs=1e-8)
    assert record["error_rate"] == pytest.approx(0.41, abs=0.01)
    fitted = cli.json("lbl", "fit", tmp_path / "counts.csv", "--experiment", "nova-paper")
    assert (fitted["chi2_no"], fitted["llh"]["ln_b"]) == pytest.approx((0, 0.16453 / 2), abs=1e-5)
    assert lbl.asimov(dm32=2.45e-3).profile([2.45e-3, -2.49913e-3]) == pytest.approx([0, 0.16453], abs=1e-5)


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        (
            "fixed",
            {"llh": {"auc": 0.6089, "tpr": 0.590, "fpr": 0.437}, "bayes": {"auc": 0.6098, "tpr": 0.575, "fpr": 0.419}},
        ),
        ("training", {"llh": {"auc": 0.6224}, "bayes": {"auc": 0.6804}}),
    ],
)
@pytest.mark.parametrize("toys", [50_000, pytest.param(1_000_000, marks=pytest.mark.full)])
def test_large_sample_values(sample, expected, toys, monkeypatch):
    monkeypatch.setattr("mobayes.lbl.comparison.can_train", lambda: False)
    record = lbl.compare(toys, sample).to_dict()
    for method, values in expected.items():
        for name, value in values.items():
            assert record[method]["errors"][name] == pytest.approx(0.45 / math.sqrt(toys), rel=0.5)
            assert record[method][name] == pytest.approx(value, abs=3.5 * math.hypot(0.5 / math.sqrt(toys), 0.0006))
    assert sample == "fixed" or record["bayes"]["calibration_error"] < 0.01
    assert record["nn"] is None
    assert "extra 'nn'" in record["notes"][-1]


def test_toys_are_seeded_poisson_and_survive_saving(cli, tmp_path):
    cli.ok("lbl", "simulate", "-o", tmp_path / "toys", "--toys", 20_000, "--sample", "Fixed", "--seed", 5)
    toys = lbl.load_toys(tmp_path / "toys")
    np.testing.assert_array_equal(toys.counts, lbl.simulate(20_000, "fixed", seed=5).counts)
    assert not np.array_equal(toys.counts, lbl.simulate(20_000, "fixed", seed=6).counts)
    inverted, mean = toys.counts[~toys.is_no], lbl.spectrum("IO")
    assert np.abs((inverted.mean(0) - mean) / np.sqrt(mean / 20_000)).max() < 4
    np.testing.assert_allclose(inverted.var(0), mean, rtol=0.05)
    assert set(toys.parameters["dm32"]) == {2.451e-3, -2.527e-3}


def test_toys_stored_in_format_1_open():
    toys = lbl.load_toys(ROOT / "tests" / "stored" / "toys-v1.npz")
    lbl.get_experiment().require_same(toys.experiment, "The sample")
    assert (toys.counts.shape, toys.sample, toys.seed, int(toys.is_no.sum())) == ((10, 22), "training", 7, 5)
    assert np.abs(lbl.fit(toys.counts[:5], toys.experiment).dm32_no - toys.parameters["dm32"][:5]).max() < 1.2e-4


def fit_rows(cli, tmp_path, change, method="json"):
    header, *rows = csv.reader(io.StringIO(lbl.counts_csv(COUNTS[2])))
    path = tmp_path / "counts.csv"
    path.write_text("\n".join(",".join(row) for row in [header, *change(rows)]))
    return getattr(cli, method)("lbl", "fit", path, "--experiment", "nova-paper")


def test_row_order_and_letter_case_do_not_matter(cli, tmp_path):
    record = fit_rows(cli, tmp_path, lambda rows: [[row[0].upper(), *row[1:]] for row in reversed(rows)])
    assert 0 in COUNTS[2]
    assert (record["chi2_no"], record["bayes"]["ln_b"]) == pytest.approx((TOYS[2]["chi2_NO"], TOYS[2]["lnB"]), abs=1e-6)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows[1:], "missing the row for numu 0.8-1 GeV"),
        (lambda rows: [*rows, rows[3]], "line 24"),
        (lambda rows: [*rows[:-1], [*rows[-1][:3], "-1"]], "is negative"),
        (lambda rows: [*rows[:-1], [*rows[-1][:3], "nan"]], "line 23"),
        (lambda rows: [["numu", "0.7", "1", "3"], *rows[1:]], "line 2 of"),
        (lambda rows: [["numo", *rows[0][1:]], *rows[1:]], "Did you mean 'numu'"),
    ],
)
def test_bad_counts_name_the_row(cli, tmp_path, change, cause):
    assert cause in fit_rows(cli, tmp_path, change, "refuses")


def test_a_point_that_may_group_thousands_is_refused(tmp_path):
    counts = np.r_[1107, COUNTS[2][1:]].astype(int)
    text = lbl.counts_csv(counts).replace(",", ";").replace(".", ",")
    (tmp_path / "counts.csv").write_text(text)
    np.testing.assert_array_equal(lbl.read_counts(tmp_path / "counts.csv"), counts)
    (tmp_path / "counts.csv").write_text(text.replace("1107", "1.107"))
    with pytest.raises(mobayes.InputError, match="thousands"):
        lbl.read_counts(tmp_path / "counts.csv")


@pytest.mark.parametrize("factor", [0, 5])
def test_counts_that_fit_neither_ordering_get_no_verdict(cli, tmp_path, factor):
    def scaled(rows):
        return [[*row[:3], str(factor * float(row[3]))] for row in rows]

    record = fit_rows(cli, tmp_path, scaled)
    assert record["fits_neither"]
    assert [record[method][key] for method in ("llh", "bayes") for key in ("sigma", "favoured")] == [
        None,
        "neither",
    ] * 2
    assert "fit neither ordering" in fit_rows(cli, tmp_path, scaled, "ok")


def test_bad_arrays_are_refused():
    for counts in (np.zeros(21), -COUNTS, COUNTS * np.nan):
        with pytest.raises(mobayes.InputError, match="count"):
            lbl.fit(counts)
