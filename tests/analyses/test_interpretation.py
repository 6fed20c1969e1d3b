"""explain, the check of fit and posterior."""

import math

import anesthetic
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

import mobayes
from brute_force import rule
from mobayes.inference.adaptive import Adaptive
from mobayes.inference.adaptive.sampling import sample
from mobayes.inference.problem import Problem
from mobayes.likelihoods.gaussian import SumGaussian
from mobayes.physics.masses import Masses
from mobayes.priors import PRIORS, get_prior
from synthetic import SHAPES, chain, write_cobaya

TODAY = "nufit6.0+desi-dr2"


def test_parts(cli, tmp_path, drawn):
    record = cli.json("explain", "--param", "A", "--data", TODAY, "-o", tmp_path / "figure.png")
    assert [part["name"] for part in record["parts"]] == ["prior", "delta_chi2", "desi-dr2"]
    assert [part["ln_b"] for part in record["parts"]] == pytest.approx([1.3313724, 3.05, 4.5614181], abs=2e-5)
    assert record["prior_range"]["ln_b"] == pytest.approx([5.5118629, 8.9427905], abs=1e-3)
    assert not record["order_dependent"]
    bars = [bar.get_width() for bar in drawn[0].axes[0].patches]
    assert bars == pytest.approx([*(part["ln_b"] for part in record["parts"]), record["ln_b"]])


@settings(max_examples=12)
@given(st.sampled_from(list(PRIORS)), st.floats(-20, 20), st.floats(0.03, 2))
def test_parts_sum_to_ln_b(prior, delta_chi2, limit):
    options = {"delta_chi2": delta_chi2, "sum_limit": limit}
    parts = mobayes.explain(prior, "katrin+osc", **options).parts
    assert sum(part.ln_b for part in parts) == pytest.approx(
        mobayes.evidence(prior, "osc+katrin", **options).ln_b, abs=1e-9
    )
    assert [parts[0].ln_b, parts[1].ln_b] == pytest.approx([mobayes.evidence(prior, "osc").ln_b, delta_chi2 / 2])


def test_order_dependence_is_reported():
    first, second = (
        mobayes.explain("A", f"nufit6.0+{more}") for more in ("katrin2025+desi-dr2", "desi-dr2+katrin2025")
    )
    assert first.order_dependent
    assert "depends on the order" in repr(first)
    assert first.parts[2].ln_b_range == pytest.approx((second.parts[3].ln_b, first.parts[2].ln_b), abs=1e-3)


def test_a_prior_that_the_box_excludes_is_left_out_of_the_range():
    found = mobayes.explain("C", "osc", bounds=(1e-3, 1))
    assert [each.param for each in found.priors] == ["A", "B", "C"]
    assert "Prior D is left out" in found.notes[0]


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("sum_term", [(0, 100), (0.2, 0.001), (0, 0.003)])
def test_importance_weights_reproduce_the_evidence(prior, sum_term):
    term = SumGaussian(name="s", mean=sum_term[0], sd=sum_term[1])
    problem = Problem(get_prior(prior), mobayes.likelihood("nufit6.0") + term, "IO")
    _, log_weights = sample(Adaptive(1e-3).locate(problem), 0)
    assert logsumexp(log_weights) - math.log(len(log_weights)) == pytest.approx(Adaptive().run(problem).ln_z, abs=3e-3)
    assert 2 * logsumexp(log_weights) - logsumexp(2 * log_weights) > math.log(20_000)


def test_posterior_limits_files_and_figure(cli, tmp_path):
    files = ("--samples", tmp_path / "masses", "-o", tmp_path / "figure.png")
    record = cli.json("posterior", "--param", "D-linear", "--data", TODAY, *files)
    limits = [record[ordering][name]["upper_95"] for name in ("sum", "lightest") for ordering in ("NO", "IO")]
    assert limits == pytest.approx([0.097, 0.129, 0.021, 0.021], abs=5e-4)
    lightest, weight = rule(np.linspace(0, 0.1, 4001), 2)
    weight = weight * np.exp(SHAPES["desi"](Masses.from_lightest("NO", lightest, 7.49e-5, 2.513e-3).total))
    expected = np.interp([0.5, 0.95], np.cumsum(weight) / weight.sum(), lightest)
    assert [record["NO"]["lightest"][key] for key in ("median", "upper_95")] == pytest.approx(expected, rel=3e-3)
    combined = anesthetic.read_chains(str(tmp_path / "masses"))
    assert np.average(combined["dm31"] > 0, weights=combined.get_weights()) == pytest.approx(record["p_no"], abs=1e-6)
    assert combined["m_beta"].median() == pytest.approx(record["combined"]["m_beta"]["median"], rel=1e-3)
    inverted = pytest.importorskip("getdist").loadMCSamples(str(tmp_path / "masses_IO"), no_cache=True)
    assert inverted.confidence(inverted["sum"], 0.05, upper=True) == pytest.approx(limits[1], rel=1e-3)


@pytest.mark.parametrize("ordering", ["NO", "IO"])
def test_m_betabeta_fills_its_analytic_bounds(ordering):
    samples = mobayes.posterior("D", "nufit6.0+katrin2025").samples[ordering]
    s13 = 0.02215 if ordering == "NO" else 0.02231
    a, b, c = 0.692 * (1 - s13) * samples["m1"], 0.308 * (1 - s13) * samples["m2"], s13 * samples["m3"]
    low, high = np.max([a - b - c, b - a - c, c - a - b, 0 * a], axis=0), a + b + c
    place = (samples["m_betabeta"] - low) / (high - low)
    assert -1e-9 < place.min() < 0.01 < 0.99 < place.max() < 1 + 1e-9
    assert np.mean(samples["m_betabeta"] ** 2 / (a * a + b * b + c * c)) == pytest.approx(1, abs=2e-3)
    assert samples["m_beta"] ** 2 == pytest.approx(a * samples["m1"] + b * samples["m2"] + c * samples["m3"])


@pytest.mark.full
@pytest.mark.parametrize("prior", ["A", "D"])
def test_quantiles_agree_with_a_nested_sampler(prior):
    exact = mobayes.posterior(prior, TODAY)
    sampled = mobayes.posterior(prior, TODAY, engine="dynesty", nlive=250, workers=2)
    for ordering in ("NO", "IO"):
        samples = sampled.samples[ordering]
        for name in ("lightest", "sum", "m_beta", "m_betabeta"):
            for share in (0.16, 0.5, 0.95):
                below = samples.weights[samples[name] < exact.samples[ordering].quantile(name, share)].sum()
                assert abs(below - share) < 4 * math.sqrt(share * (1 - share) * np.sum(samples.weights**2)) + 0.01


@pytest.mark.parametrize("source", ["chain", "table"])
def test_every_command_takes_chains_and_tables(cli, tmp_path, source):
    sums = np.linspace(0, 0.3, 31)
    np.savetxt(tmp_path / "table.txt", np.column_stack([sums, -SHAPES["desi"](sums)]))
    options = {
        "chain": ("--sum-chain", write_cobaya(tmp_path / "run", *chain(SHAPES["desi"], 20_000, 3))),
        "table": ("--sum-table", tmp_path / "table.txt", "--table-kind", "nll"),
    }[source]
    common = ("--param", "D-linear", "--data", "nufit6.0", *options)
    explained = cli.json("explain", *common)
    assert abs(explained["parts"][2]["ln_b"] - 2.5258794) < 3 * explained["parts"][2]["ln_b_error"] + 1e-4
    assert explained["tension"]["NO"]["sigma"] == pytest.approx(2.2, abs=0.1)
    assert cli.json("posterior", *common)["NO"]["sum"]["upper_95"] == pytest.approx(0.097, abs=0.003)
    scanned = cli.json("scan", "--over", "bounds-hi", "--range", 1, 10, "--points", 2, *common)
    for key in ("ln_b", "ln_b_error"):
        assert scanned[1][key] == pytest.approx(explained[key], abs=1e-3)


def test_samples_never_replace_the_users_own_chain(cli, tmp_path):
    command = ("posterior", "--param", "D", "--data", "osc", "--samples")
    (tmp_path / "mine_IO.txt").write_text("precious")
    assert "in the way" in cli.refuses(*command, tmp_path / "mine")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]
    assert cli.ok(*command, tmp_path / "new") == cli.ok(*command, tmp_path / "new")
