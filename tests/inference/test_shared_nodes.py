"""The shared nodes against the adaptive engine, with which they have no rule in common but Clenshaw-Curtis."""

import numpy as np
import pytest

import mobayes
from mobayes.inference.adaptive import Adaptive
from mobayes.inference.fit.tension import tension
from mobayes.inference.input_check import check_inputs
from mobayes.inference.problem import Problem
from mobayes.inference.shared_nodes import on_shared_nodes
from mobayes.inference.solution import solve
from mobayes.likelihoods.gaussian import BetaDecay, SumGaussian
from mobayes.priors import get_prior
from mobayes.results.tension import POOR
from mobayes.study.study import Study
from synthetic import SHAPES, chain

SIX = [get_prior(name) for name in ("A", "B", "C", "D", "D-linear", "E")]
OSC, NUFIT = mobayes.likelihood("osc"), mobayes.likelihood("nufit6.0")


def gaussian(mean, sd):
    return SumGaussian(name="g", mean=mean, sd=sd)


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def tight_limits(rng):
    return SIX, [NUFIT + gaussian(-rng.uniform(0, 0.1), log_uniform(rng, 0.004, 0.05)) for _ in range(4)]


def narrow_measurements(rng):
    return SIX, [OSC + gaussian(log_uniform(rng, 0.055, 0.5), log_uniform(rng, 0.002, 0.03)) for _ in range(4)]


def weak_limits(rng):
    return SIX, [OSC + BetaDecay(name="b", mean=rng.normal(0, 0.2), sd=log_uniform(rng, 0.01, 3)) for _ in range(4)]


def tables(rng):
    sums = np.append(0, np.cumsum(rng.uniform(0.5, 1.5, 80) * log_uniform(rng, 0.008, 0.03)))
    log_l = SHAPES[rng.choice(["flat-top", "bump", "step", "desi"])](sums) + rng.normal(0, 0.02, len(sums))
    return SIX, [NUFIT + mobayes.sum_table(sums, -log_l, "nll")]


def boxes(rng):
    bounds = rng.choice([log_uniform(rng, 1e-9, 5e-5), rng.uniform(6e-5, 7.4e-5)]), log_uniform(rng, 0.105, 30)
    ranges = {"mu_range": (1e-3, log_uniform(rng, 0.02, 3)), "sigma_range": (log_uniform(rng, 0.01, 0.5), 10)}
    priors = [get_prior(prior, bounds=bounds, **ranges) for prior in SIX]
    return priors, [OSC + gaussian(0, log_uniform(rng, 0.03, 1)) for _ in range(2)]


@pytest.mark.parametrize("seeds", [1, pytest.param(25, marks=pytest.mark.full)])
@pytest.mark.parametrize("draw", [tight_limits, narrow_measurements, weak_limits, tables, boxes])
def test_the_fast_path_is_within_its_reported_error(draw, seeds):
    solved = []
    for seed in range(seeds):
        rng = np.random.default_rng([seed, len(draw.__name__)])
        (priors, likelihoods), ordering = draw(rng), rng.choice(["NO", "IO"]).item()
        found = [on_shared_nodes(ordering, priors, likelihoods, tolerance) for tolerance in (1e-3, 1e-5)]
        solved.append(np.isfinite(found[0].ln_z).mean())
        engine = Adaptive(1e-4 if draw is tables else 1e-6)
        for row, column in np.ndindex(found[0].ln_z.shape):
            exact = engine.run(Problem(priors[column], likelihoods[row], ordering))
            for fast in (each.evidence(row, column) for each in found if np.isfinite(each.ln_z[row, column])):
                assert abs(fast.ln_z - exact.ln_z) <= fast.ln_z_error + exact.ln_z_error, (seed, row, column)
                assert abs(fast.kl - exact.kl) <= fast.kl_error + exact.kl_error, (seed, row, column)
    assert np.mean(solved) > 0.7


def test_what_the_nodes_cannot_do_falls_back_or_is_refused():
    own = mobayes.Custom(lambda masses: np.where(masses.total < 0.11, 0, -np.inf), name="cut")
    likelihoods = [OSC + gaussian(0, 0.001), OSC + own, OSC + gaussian(0, 0.05)]
    priors = [get_prior("D"), get_prior("D", bounds=(1e-4, 1))]
    assert np.isnan(on_shared_nodes("IO", priors[:1], likelihoods, 1e-3).ln_z[:2]).all()
    solution = solve(priors, likelihoods, 1e-3)
    assert solution.ln_b[:, 0] == pytest.approx([mobayes.evidence("D", each).ln_b for each in likelihoods], abs=2e-3)
    assert np.isnan(solution.ln_b[:, 1]).all()
    assert all("excludes the measured splittings" in str(solution.refusals[row, 1]) for row in range(3))


def test_a_chain_has_the_same_error_and_refusals_in_a_batch():
    term = mobayes.sum_samples(*chain(SHAPES["planck"], 2000, 0, stop=0.11))
    likelihoods = [OSC + term + BetaDecay(name="b", mean=0, sd=sd) for sd in (1e-3, 1.0)]
    solution, refused = solve(SIX, likelihoods, 1e-3), 0
    for row, column in np.ndindex(solution.ln_b.shape):
        try:
            alone = check_inputs([Problem(SIX[column], likelihoods[row], ordering) for ordering in ("NO", "IO")])
        except mobayes.InputError:
            assert "does not cover" in str(solution.refusals[row, column])
            refused += 1
        else:
            assert solution.input_error[row, column] == pytest.approx(alone.error, rel=0.05)
            assert solution.estimate(row, column).error == pytest.approx(solution.ln_b_error[row, column])
    assert 0 < refused == len(solution.refusals) < solution.ln_b.size


@pytest.mark.parametrize("more", [(), (BetaDecay(name="b", mean=0.004, sd=0.003),)])
def test_bad_fits_are_marked_where_the_tension_says(more):
    likelihoods = [NUFIT + mobayes.Likelihood((gaussian(0, sd), *more)) for sd in np.linspace(0.02, 0.08, 15)]
    exact = [tension(each, "NO").p_value < POOR for each in likelihoods]
    assert 0 < sum(exact) < len(exact)
    assert solve(SIX[:1], likelihoods, 1e-3).fits_badly[:, 0].tolist() == exact


@pytest.mark.parametrize("prior", ["D", "E", pytest.param("A", marks=pytest.mark.full)])
def test_splittings_with_errors_of_twelve_percent(prior):
    fit = {"type": "oscillation", "convention": "dm31", "dm21": [7.5e-5, 0.9e-5], "splitting": [2.5e-3, 0.3e-3]}
    likelihood = Study(prior, "wide+cosmo09", presets={"wide": fit}).analyses[0].likelihood
    found, exact = mobayes.evidence(prior, likelihood).IO, Adaptive().run(Problem(get_prior(prior), likelihood, "IO"))
    assert abs(found.ln_z - exact.ln_z) <= found.ln_z_error + exact.ln_z_error


@pytest.mark.parametrize("ordering", ["NO", "IO"])
def test_a_users_function_shares_the_nodes_only_if_it_has_no_feature(ordering):
    def peak(masses):  # where the other data leave no weight, but a scan could put some
        return np.logaddexp(-0.5 * (masses.total / 0.02) ** 2, -0.5 * ((masses.total - 0.6) / 1e-3) ** 2 - 400)

    def far_peak(masses):  # twelve errors from the measured |dm31|
        return 80 * np.exp(-0.5 * ((abs(masses.dm31) - 2.86e-3) / 3e-6) ** 2)

    def only_in_the_box(masses):
        return np.where(masses.lightest < 20, -masses.total, np.nan)

    functions = lambda masses: -0.5 * (masses.lightest / 0.06) ** 2, peak, far_peak, only_in_the_box
    likelihoods = [OSC + mobayes.Custom(each, name="own") for each in functions]
    priors = [get_prior("D"), mobayes.CustomPrior(lambda light, middle, heavy: -np.log(light * middle * heavy))]
    found = on_shared_nodes(ordering, priors, likelihoods, 1e-3)
    assert np.isnan(found.ln_z[1:]).all()
    for column, prior in enumerate(priors):
        exact = Adaptive().run(Problem(prior, likelihoods[0], ordering))
        assert abs(found.ln_z[0, column] - exact.ln_z) <= found.error[0, column] + exact.ln_z_error
    assert solve(priors[:1], likelihoods[3:], 1e-3).refusals == {}
