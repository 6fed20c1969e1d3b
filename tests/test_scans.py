"""Scans along one setting."""

import math

import pytest

import mobayes


@pytest.mark.parametrize(
    ("over", "ends", "options"),
    [
        ("sum-limit", (0.02, 0.2), lambda x: {"sum_limit": x}),
        ("Delta_Chi2", (-40, 40), lambda x: {"delta_chi2": x}),
        ("bounds-lo", (1e-9, 1e-5), lambda x: {"bounds": (x, 10)}),
        ("bounds-hi", (0.2, 100), lambda x: {"bounds": (1e-6, x)}),
        ("mu-lo", (1e-5, 0.1), lambda x: {"mu_range": (x, 0.3)}),
        ("mu-hi", (0.01, 10), lambda x: {"mu_range": (5e-4, x)}),
        ("sigma-lo", (1e-3, 1), lambda x: {"sigma_range": (x, 20)}),
        ("sigma-hi", (0.5, 50), lambda x: {"sigma_range": (5e-3, x)}),
    ],
)
def test_scan_matches_evidence_at_its_points_and_crossings(cli, over, ends, options):
    records = cli.json("scan", "--over", over, "--range", *ends, "--points", 3, "--data", "osc", "--param", "C")
    assert (records[0]["value"], records[2]["value"]) == ends
    for record in records:
        exact = mobayes.evidence("C", "osc", **options(record["value"]))
        assert (record["ln_b"], record["likelihood"]) == (pytest.approx(exact.ln_b, abs=1e-4), exact.likelihood)
    assert len(records[0]["crossings"]) == {"sum-limit": 2, "Delta_Chi2": 4}.get(over, 0)
    for crossing in records[0]["crossings"]:
        exact = mobayes.evidence("C", "osc", **options(crossing["value"]))
        assert (exact.sigma, exact.favoured) == (pytest.approx(crossing["sigma"], abs=1e-3), crossing["favoured"])


def test_forecast(cli, tmp_path):
    truth = ("--true-ordering", "io", "--true-lightest", 0.01, "-o", tmp_path / "figure.pdf")
    records = cli.json("scan", "--over", "sum-error", "--range", 0.01, 0.1, "--points", 2, "--data", "osc", *truth)
    total = 0.01 + math.sqrt(1e-4 + 2.5e-3) + math.sqrt(1e-4 + 2.575e-3)
    assert len(records) == 12
    assert records[0]["ln_b"] == pytest.approx(mobayes.evidence("A", "osc", sum_gaussian=(total, 0.01)).ln_b, abs=1e-4)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (("--over", "sum-limt", "--range", 1, 2), "Did you mean 'sum-limit'"),
        (("--over", "sum-limit", "--range", 2, 1), "reversed"),
        (("--over", "sum-limit", "--range", 0, 1), "positive"),
        (("--over", "sum-limit", "--range", 1, 2, "--sum-limit", 3), "count twice"),
        (("--over", "delta-chi2", "--range", 1, 2), "count twice"),
        (("--over", "mu-hi", "--range", 1, 2, "--param", "D"), "None of these priors"),
        (("--over", "bounds-lo", "--range", 1e-3, 1e-2, "--param", "D"), "excludes"),
        (("--over", "sum-error", "--range", 1, 2), "--true-ordering"),
    ],
)
def test_bad_scans(cli, more, cause):
    assert cause in cli.refuses("scan", "--data", "nufit6.0", *more)
