"""p-values, against plain toys that are fitted without mobayes's tables."""

import csv
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq

import mobayes
from mobayes import InputError, lbl
from mobayes.inference.frequentist.tails import Distribution
from mobayes.likelihoods.outcomes import counts_at
from mobayes.physics.double_beta import ISOTOPES
from mobayes.physics.masses import DEFAULT_MIXING, Masses

ROWS = list(csv.DictReader((Path(__file__).parents[1] / "reference" / "significance.csv").read_text().splitlines()))


def splitting(normal, inverted, sd, **fields):
    tables = {"NO": {"splitting": [normal, sd]}, "IO": {"splitting": [-inverted, sd]}}
    return {"type": "oscillation", "convention": "dm32", **tables, **fields}


PRESETS = {
    "fit": {"type": "delta-chi2", "delta_chi2": -0.6, "expected_delta_chi2": [6.47, 4.85]},
    "reactor": {"based_on": "juno2026", "IO": {"splitting": [-2.482e-3, 0.026e-3]}},
    "beam": splitting(2.431e-3, 2.479e-3, 0.035e-3, contains=["beam"], delta_chi2=2, expected_delta_chi2=[2.5, 2.0]),
}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["data"])
def test_reference_rows(row):
    found = mobayes.significance(row["data"], presets=PRESETS)
    assert found.delta_chi2 == pytest.approx(float(row["delta_chi2"]), abs=0.01)
    for value, key in ((found.NO.p_value, "p_value_no"), (found.IO.p_value, "p_value_io"), (found.cls, "cls")):
        assert value == pytest.approx(float(row[key]), rel=0.05)
    assert not found.cls_is_bound


def test_command_and_its_figure(cli, tmp_path, drawn):
    record = cli.json("significance", "--data", "osc+desi-dr2", "-o", tmp_path / "toys.pdf")
    assert record["sum_upper_95"]["any"] == pytest.approx(0.0524, abs=1e-4)  # DESI publishes 0.053
    assert record["IO"]["sigma_one_sided"] == pytest.approx(stats.norm.isf(record["IO"]["p_value"]))
    assert record["IO"]["p_value_error"] < 0.03 * record["IO"]["p_value"]
    assert (record["IO"]["point"]["lightest"], record["IO"]["is_bound"]) == (0, False)
    normal = drawn[0].axes[0].patches[0].get_data()
    assert normal.values @ np.diff(normal.edges) == pytest.approx(1, abs=0.03)
    assert "sum_upper_95" not in cli.json("significance", "--data", "nufit6.0+katrin2025", "--toys", 100)


@pytest.mark.parametrize(("measured", "limit"), [(-2.0, 0.62), (-1.0, 1.10), (0.0, 1.96), (1.5, 3.46)])
def test_table_x_of_feldman_and_cousins(measured, limit):
    found = mobayes.significance("osc", sum_gaussian=(0.1 * measured, 0.1), toys=100)
    assert found.sum_upper_95["any"] == pytest.approx(0.1 * limit, abs=1e-3)


def test_two_surveys_and_a_table_are_their_one_gaussian():
    own = {
        "a": {"type": "sum-gaussian", "mean": -0.05, "sd": 0.05, "contains": ["a"]},
        "b": {"type": "sum-gaussian", "mean": 0.03, "sd": 0.05, "contains": ["b"]},
    }
    sums = np.linspace(0, 0.5, 200)
    table = mobayes.likelihood("osc") + mobayes.sum_table(sums, ((sums + 0.01) / 0.05) ** 2 * 2, "chi2")
    one = mobayes.significance("osc", sum_gaussian=(-0.01, 0.05 / 2**0.5))
    for other in (mobayes.significance("osc+a+b", presets=own), mobayes.significance(table)):
        assert other.sum_upper_95 == pytest.approx(one.sum_upper_95, rel=2e-3)
        assert (other.delta_chi2, other.IO.p_value) == pytest.approx((one.delta_chi2, one.IO.p_value), rel=0.05)


def test_without_an_expectation_the_p_value_is_that_of_the_root():
    found = mobayes.significance("nufit6.0")
    assert (found.IO.is_bound, found.cls, found.gaussian_delta_chi2) == (True, None, ("nufit6.0",))
    assert found.IO.p_value == pytest.approx(stats.norm.sf(6.1**0.5), rel=1e-3)


def test_five_sigma_and_beyond_in_closed_form():
    """Two equal Gaussians: T is linear in their difference, with the mean −T₀ and the width 2√T₀."""
    for apart in (5.0, 8.0):
        offset = apart * 2**0.5 * 1e-5
        own = {
            "a": splitting(2.45e-3, 2.5e-3, 1e-5, contains=["a"]),
            "b": splitting(2.45e-3, 2.5e-3 + offset, 1e-5, contains=["b"]),
        }
        found = mobayes.significance("a+b", presets=own)
        assert found.delta_chi2 == pytest.approx(apart**2, abs=1e-3)
        assert found.IO.p_value == pytest.approx(
            stats.norm.sf(apart), rel=4 * found.IO.p_value_error / found.IO.p_value
        )
        assert found.IO.p_value_error < 0.05 * found.IO.p_value


def test_p_values_are_uniform_under_their_own_ordering():
    rng, p_values = np.random.default_rng(3), []
    for _ in range(60):
        first, second, own = rng.standard_normal(3)
        preference = {"delta_chi2": -3 + 2 * 3**0.5 * own, "expected_delta_chi2": [3, 3]}
        presets = {
            "a": splitting(2.40e-3 + 2e-5 * first, 2.5e-3 + 2e-5 * first, 2e-5, contains=["a"]),
            "b": splitting(2.45e-3 + 3e-5 * second, 2.5e-3 + 3e-5 * second, 3e-5, contains=["b"], **preference),
        }
        p_values.append(mobayes.significance("a+b", presets=presets, toys=1000).IO.p_value)
    assert stats.kstest(p_values, "uniform").pvalue > 0.05


@pytest.mark.parametrize("probability", [1.0, 0.5])
def test_all_three_probes_against_a_dense_scan_of_plain_toys(probability):
    exposure, background, counts = 3e5, 1.5, 2
    presets = {
        "search": {
            "type": "double-beta",
            "isotope": "Ge76",
            "exposure": exposure,
            "background": background,
            "counts": counts,
        },
        "beta": {"type": "beta-decay", "mean": 0.0, "sd": 2e-3},
    }
    found = mobayes.significance(
        "osc+search+beta", presets=presets, sum_gaussian=(0.05, 0.04), majorana_probability=probability
    )

    def signal(m_betabeta, quantile):
        return math.log(2) * 6.02214076e23 * exposure * ISOTOPES["Ge76"].rate(m_betabeta, quantile)

    def statistic(total, beta, seen):
        chi2 = {}
        for ordering, mixing in DEFAULT_MIXING.items():
            masses = Masses.from_lightest(ordering, np.linspace(0, 0.1, 200), 7.5e-5, 2.5e-3)
            least, most = masses.beta_beta_range(mixing)
            mean = background + np.clip(seen - background, signal(least, 0), signal(most, 1))
            decay = 2 * (mean - seen * np.log(mean))
            if probability < 1:
                decay = np.minimum(decay, 2 * (background - seen * np.log(background)))
            gaussians = ((masses.total - total) / 0.04) ** 2 + ((masses.beta_squared(mixing) - beta) / 2e-3) ** 2
            chi2[ordering] = (gaussians + decay).min(axis=-1)
        return chi2["IO"] - chi2["NO"]

    observed = statistic(0.05, 0.0, counts)
    assert found.delta_chi2 == pytest.approx(observed, abs=0.02)
    point, rng, size = found.IO.point, np.random.default_rng(0), (15_000, 1)
    beta = Masses.from_lightest("IO", point["lightest"], 7.5e-5, 2.5e-3).beta_squared(DEFAULT_MIXING["IO"])
    seen = rng.poisson(background + signal(point["m_betabeta"], point["matrix_elements"]), size)
    plain = np.mean(statistic(rng.normal(point["sum"], 0.04, size), rng.normal(beta, 2e-3, size), seen) >= observed)
    assert found.IO.p_value == pytest.approx(plain, abs=4 * math.sqrt(plain / size[0]) + 3 * found.IO.p_value_error)


@pytest.mark.parametrize(("experiment", "toys"), [("nova-paper", 40_000), ("nova-free", 4000)])
def test_spectra_against_plain_toys_fitted_one_by_one(experiment, toys):
    rng = np.random.default_rng(5)
    counts = rng.poisson(lbl.spectrum("NO", experiment))
    found, fit = mobayes.significance(lbl.spectra_term(counts, experiment)), lbl.fit(counts, experiment)
    assert found.delta_chi2 == pytest.approx(fit.delta_chi2, abs=0.02)
    for ordering, sign in (("NO", -1), ("IO", 1)):
        best = {key[:-3]: value for key, value in fit.best.items() if key.endswith(ordering.lower())}
        mean = lbl.spectrum(ordering, experiment, **best)
        drawn = lbl.fit(rng.poisson(mean, (toys, len(mean))), experiment).delta_chi2
        plain, test = np.mean(sign * drawn >= sign * fit.delta_chi2), found.test(ordering)
        assert test.p_value == pytest.approx(
            plain, abs=3.5 * math.hypot(test.p_value_error, math.sqrt(plain * (1 - plain) / toys))
        )


def test_each_toy_with_pulls_has_the_delta_chi2_of_its_own_fit():
    """The centres of the penalties are drawn too."""
    from mobayes.experiments.spectra import Spectra
    from mobayes.globalfit.best_fit import best_fits
    from mobayes.globalfit.objective import Objective
    from mobayes.globalfit.profiling import profile_priors
    from mobayes.inference.frequentist.spectra import SpectraToys

    experiment, rng = lbl.get_experiment("juno"), np.random.default_rng(2)
    spectra = Spectra(experiment, rng.poisson(lbl.spectrum("NO", experiment))[None].astype(float))
    priors, windows = profile_priors(spectra, True), {"NO": (2.42e-3, 2.48e-3), "IO": (2.55e-3, 2.62e-3)}
    toys = SpectraToys(spectra, priors, "NO", {}, windows)
    data = toys.data(rng.standard_normal((4, toys.pull_count)), smooth=False)
    tabulated = {each: toys.chi2(data, each, np.linspace(*windows[each], 300)).min(axis=1) for each in windows}
    for toy, row in enumerate(data):
        of_counts, of_centres = np.split(row, [spectra.design.bins])
        exact = {}
        for ordering in windows:
            objective = Objective(
                [spectra.with_data((of_counts + toys._means)[None])], priors.under(ordering), ordering
            )
            widths = np.array([each.sd for each in objective.priors]) * (objective.high > objective.low)
            objective._centre[widths > 0] += of_centres * widths[widths > 0]
            exact[ordering] = best_fits(objective, 1, {}).value[0]
        assert tabulated["IO"][toy] - tabulated["NO"][toy] == pytest.approx(exact["IO"] - exact["NO"], abs=0.4)


@pytest.mark.parametrize(("mean", "error"), [(1e-9, 0), (0.3, 0), (40.0, 0), (3e6, 0), (5.0, 0.5), (2e4, 0.02)])
def test_counts_are_the_quantiles_of_their_distribution(mean, error):
    pulls = np.linspace(-5, 5, 41) + 0.01
    law = stats.nbinom(error**-2, 1 / (1 + error**2 * mean)) if error else stats.poisson(mean)
    assert counts_at(pulls, mean, error).tolist() == law.ppf(stats.norm.cdf(pulls)).tolist()


def test_an_error_of_the_model_gives_a_range():
    found = mobayes.significance("fit", presets={"fit": PRESETS["fit"] | {"ln_b_error": 0.5}})
    ends = [brentq(lambda t, p=p: stats.norm.sf(t, -4.85, 2 * 4.85**0.5) - p, -9, 9) for p in found.IO.p_value_range]
    assert ends == pytest.approx([0.4, -1.6], abs=1e-6)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ("desi-dr2", {}, "large splitting"),
        ("solar2023", {}, "large splitting"),
        ("nufit6.0+fit", {}, "count twice"),
        ("nova2025+fit", {}, "count twice"),
        ("osc", {"toys": 5}, "number of toys"),
        ("osc", {"workers": 2, "scheduler": "tcp://127.0.0.1:1"}, "not both"),
        ("x", {"presets": {"x": {"based_on": "osc", "expected_delta_chi2": [1, 1]}}}, "no `delta_chi2`"),
        ("x", {"presets": {"x": {"based_on": "nufit6.0", "expected_delta_chi2": [6, -5]}}}, "no sign"),
        ("osc+x", {"presets": {"x": {"based_on": "desi-dr2", "expected_delta_chi2": [1, 1]}}}, "for oscillation data"),
    ],
)
def test_refusals(data, options, cause):
    with pytest.raises(InputError, match=cause):
        mobayes.significance(data, **{"presets": PRESETS} | options)


def test_what_does_not_say_how_it_scatters_is_refused():
    sums = np.linspace(0.06, 0.5, 50)
    cut, own = (
        mobayes.sum_table(sums, (sums / 0.05) ** 2, "chi2"),
        mobayes.Custom(lambda masses: -masses.total, name="own"),
    )
    for term in (cut, own):
        with pytest.raises(InputError, match="scatter"):
            mobayes.significance(mobayes.likelihood("osc") + term)


def test_a_fit_refuses_a_second_delta_chi2():
    with pytest.raises(InputError, match="count twice"):
        mobayes.fit("nufit6.0+fit", presets=PRESETS)


@pytest.mark.parametrize("seed", range(12))
def test_the_bound_is_at_the_least_favourable_sensitivity_of_a_dense_scan(seed):
    """Toys in two clumps, so that p can have two peaks along T₀."""
    rng = np.random.default_rng(seed)
    values = np.append(rng.normal(-rng.uniform(0, 30), rng.uniform(0.1, 8), 490), rng.normal(5, 3, 10))
    observed = rng.uniform(0, 40)
    found = Distribution("IO", values, np.ones(500), 0.0, may_expect_more=True).tail(observed)
    expected = np.geomspace(1e-3, 1e3, 1500)[:, None]
    dense = stats.norm.sf(observed - values, -expected, 2 * np.sqrt(expected)).mean(axis=1)
    if (values >= observed).any():
        assert found.p_value == pytest.approx(dense.max(), rel=0.02)
    else:
        assert found.p_value >= 0.98 * dense.max()
