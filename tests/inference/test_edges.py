"""Priors whose edges cut the posterior, and splittings whose errors reach zero, against fixed grids."""

import math

import numpy as np
import pytest

import brute_force
import mobayes
import synthetic
from mobayes.inference.adaptive import Adaptive
from mobayes.inference.adaptive.integrand import MassIntegrand
from mobayes.inference.adaptive.window import measured_window
from mobayes.inference.constraint import log_constraint
from mobayes.inference.edge_coordinates import EdgeCoordinates
from mobayes.inference.engines.quadrature import Quadrature
from mobayes.inference.fit.tension import tension
from mobayes.inference.input_check import check_inputs
from mobayes.inference.problem import Problem
from mobayes.inference.shared_nodes import on_shared_nodes
from mobayes.inference.solution import solve
from mobayes.physics.masses import Points, gaps, sum_floor
from mobayes.priors import get_prior
from mobayes.results.tension import POOR
from mobayes.study.study import Study

full = pytest.mark.full


def fit(error):
    widths = {"dm21": [7.5e-5, 7.5e-5 * error], "splitting": [2.5e-3, 2.5e-3 * error]}
    return {"type": "oscillation", "convention": "dm31", **widths}


PRESETS = {"wide12": fit(0.12), "wide20": fit(0.2)}


def problem_of(prior, data, ordering, presets=PRESETS, **options):
    return Study.of_one(prior, data, presets=presets, **options).only_case().problem(ordering)


def assert_matches_grid(problem, panels, order):
    window = np.array(problem.likelihood.oscillation.window(problem.ordering))
    window[1, 0] -= np.ptp(window[1]) / 4  # a cap or a limit pulls |dm31| down
    ln_z, kl = brute_force.cut_evidence(problem, window, panels, order)
    for tolerance in (1e-3, 1e-5):
        found = Adaptive(tolerance).run(problem)
        assert abs(found.ln_z - ln_z) <= found.ln_z_error + 1e-6  # the grid's own error
        assert problem.prior.constrained or abs(found.kl - kl) <= found.kl_error


@pytest.fixture
def few_evaluations(monkeypatch):
    """Integrating over the lightest mass at every pair of splittings takes several million."""
    monkeypatch.setattr("mobayes.inference.adaptive.integrand._MAX_EVALUATIONS", 700_000)


@pytest.mark.parametrize(
    ("prior", "data", "ordering", "bounds"),
    [
        ("C", "osc", "IO", (1e-6, 0.051)),
        ("E", "nufit6.0+desi-dr2", "IO", (1e-6, 0.1)),
        pytest.param("B", "nufit6.0+katrin2025", "NO", (0.01, 0.0513), marks=full),
        pytest.param("C", "wide12+cosmo09", "NO", (1e-4, 0.052), marks=full),
        pytest.param("B", "wide20", "IO", (1e-6, 0.06), marks=full),
        pytest.param("E", "wide20+cosmo09", "IO", (1e-6, 0.11), marks=full),
        pytest.param("D", "wide20+desi-dr2", "NO", (7e-5, 0.0027), marks=full),
        pytest.param("A", "wide20+cosmo09", "NO", None, marks=full),
        pytest.param("anarchy-dirac", "wide20+cosmo09", "NO", None, marks=full),
    ],
)
@pytest.mark.usefixtures("few_evaluations")
def test_an_edge_or_wide_errors_match_a_fixed_grid(prior, data, ordering, bounds):
    problem = problem_of(prior, data, ordering, **({"bounds": bounds} if bounds else {}))
    assert_matches_grid(problem, *(((6, 8), 8) if "wide" in data else ((2, 4), 11)))


@full
@pytest.mark.parametrize("seed", range(30))
def test_random_boxes_match_a_fixed_grid(seed):
    rng = np.random.default_rng(seed)
    prior, error = rng.choice(["B", "C", "E"]).item(), rng.choice([0.01, 0.04, 0.12]).item()
    above = 1 + 2 * error * 10 ** rng.uniform(-2, 0.3)
    lightest = 10 ** rng.uniform(-8, -4.5 if prior == "E" else -2)
    bounds = lightest, above * (0.1008 if prior == "E" else math.hypot(lightest, 0.05075))
    options = {"presets": {"fit": fit(error)}, "bounds": bounds, "sum_limit": rng.uniform(0.05, 0.3)}
    assert_matches_grid(problem_of(prior, "fit", rng.choice(["NO", "IO"]).item(), **options), (6, 8), 8)


@pytest.mark.parametrize(("ordering", "low", "high"), [("IO", 0.1003, 0.1012), ("IO", 0.098, 0.12), ("NO", 0.0585, 1)])
@pytest.mark.parametrize("error", [0.012, 0.12])
@pytest.mark.usefixtures("few_evaluations")
def test_both_edges_of_a_uniform_sum_cross_the_floor(ordering, low, high, error):
    """In the prior's own parameters, the integral over Σ is the room between the floor and the upper edge."""
    flat = {"type": "prior", "variable": "sum", "dist": "uniform", "min": low, "max": high}
    found = Adaptive().run(problem_of("flat", "fit", ordering, presets={"fit": fit(error), "flat": flat}))
    x, w21 = brute_force.rule(np.linspace(-7, 7, 15), 8)

    def floor(y):
        return sum_floor(ordering, 7.5e-5 * (1 + error * x[:, None]), 2.5e-3 * (1 + error * y))

    fine, even = np.linspace(-7, 7, 2001), np.linspace(-7, 7, 15)
    edges = [np.sort([*even, *np.interp([low, high], row, fine)]) for row in floor(fine)]  # with one on each kink
    y, w31 = brute_force.rule(np.array(edges), 8)
    room = np.maximum(high - np.maximum(floor(y), low), 0) / (high - low)
    mean = (w21 * np.exp(-x * x / 2)) @ (room * w31 * np.exp(-y * y / 2)).sum(axis=1)
    assert abs(found.ln_z - math.log(mean * 7.5e-5 * 2.5e-3 * error**2 / (10 - 1e-6) ** 2)) <= found.ln_z_error


@pytest.mark.usefixtures("few_evaluations")
def test_the_users_functions_under_a_cutting_box():
    """A flat density of the masses has the evidence ∫ S (the room for the lightest mass) / (4 m1 m2), with 6/box³."""
    own = mobayes.Custom(lambda m: np.log(4 * m.m1 * m.m2), name="jacobian")
    prior = mobayes.CustomPrior(lambda light, middle, heavy: 0 * light, bounds=(1e-3, 0.051))
    found = Adaptive().run(problem_of(prior, mobayes.likelihood("osc") + own, "IO"))
    dm21, w21 = brute_force.rule(np.linspace(5.9e-5, 9.1e-5, 5), 10)
    room, w_room = brute_force.rule(np.linspace(1e-3, 0.02, 9), 10)  # √(box² − the heavy gap)
    dm31 = 0.051**2 - room**2 - dm21[:, None]
    like = np.exp(-0.5 * ((dm21[:, None] - 7.5e-5) / 0.2e-5) ** 2 - 0.5 * ((dm31 - 2.5e-3) / 0.03e-3) ** 2)
    exact = math.log(w21 @ like @ (w_room * 2 * room * (room - 1e-3))) - prior.record()["ln_integral"]
    assert abs(found.ln_z - exact) <= found.ln_z_error
    shared = on_shared_nodes("IO", [prior], [mobayes.likelihood("osc") + own], 1e-3)
    assert abs(shared.ln_z[0, 0] - exact) <= shared.error[0, 0]


def test_a_prior_that_does_not_declare_its_cap_is_still_right(monkeypatch):
    problem = problem_of("E", "osc", "IO", bounds=(1e-6, 0.101))
    declared = Adaptive(1e-3).run(problem)
    monkeypatch.setattr(type(problem.prior), "largest_sum", lambda _: math.inf)
    found = Adaptive(1e-3).run(problem)
    assert abs(found.ln_z - declared.ln_z) <= found.ln_z_error + declared.ln_z_error


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=full) for seed in range(1, 20))])
def test_cut_priors_among_others_on_shared_nodes(seed):
    rng = np.random.default_rng(seed)
    lightest, above = 10 ** rng.uniform(-7, -2), 1 + 10 ** rng.uniform(-3, -1.5)
    box = lightest, math.hypot(lightest, 0.0502) * above
    priors = [get_prior("A"), get_prior("B", bounds=box), get_prior("C", bounds=box)]
    priors.append(get_prior("E", bounds=(1e-6, 0.0991 * above)))
    limits = 10 ** rng.uniform(-1.5, 0, 2)
    likelihoods = [Study.of_one("A", "nufit6.0", sum_limit=limit).analyses[0].likelihood for limit in limits]
    for ordering in ("NO", "IO"):
        found = on_shared_nodes(ordering, priors, likelihoods, 5e-4)
        for row, column in np.ndindex(found.ln_z.shape):
            fast, exact = (
                found.evidence(row, column),
                Adaptive().run(Problem(priors[column], likelihoods[row], ordering)),
            )
            assert abs(fast.ln_z - exact.ln_z) <= fast.ln_z_error + exact.ln_z_error
            assert abs(fast.kl - exact.kl) <= fast.kl_error + exact.kl_error


def test_a_scan_under_a_cut_prior_keeps_its_refusals_input_errors_and_bad_fits():
    priors = [get_prior("C", bounds=(1e-6, high)) for high in (0.051, 0.0505)]
    term = mobayes.sum_samples(*synthetic.chain(synthetic.SHAPES["planck"], 2000, 0))
    likelihood = mobayes.likelihood("osc") + term
    solution = solve(priors, [likelihood], 1e-3)
    assert "excludes the measured splittings" in str(solution.refusals[0, 1])
    alone = check_inputs([Problem(priors[0], likelihood, ordering) for ordering in ("NO", "IO")])
    assert solution.input_error[0, 0] == pytest.approx(alone.error)

    limits = np.linspace(0.03, 0.08, 8)
    likelihoods = [Study.of_one("A", "osc", sum_limit=limit).analyses[0].likelihood for limit in limits]
    badly = [tension(each, "NO").p_value < POOR for each in likelihoods]
    assert 0 < sum(badly) < len(badly)
    assert solve(priors[:1], likelihoods, 1e-3).fits_badly[:, 0].tolist() == badly


@pytest.mark.parametrize("ordering", ["NO", "IO"])
@pytest.mark.parametrize("by_floor", [False, True])
@pytest.mark.parametrize("largest", [0.003, math.inf])
def test_the_chart_is_one_to_one_and_stays_below_the_cap(ordering, by_floor, largest):
    edge_coordinates, (shape, size) = (
        EdgeCoordinates(ordering, by_floor, largest),
        np.random.default_rng(0).uniform(-8, 4, (2, 50)),
    )
    dm21, abs_dm31 = edge_coordinates.splittings(shape, size)
    assert np.allclose(edge_coordinates.coordinates(dm21, abs_dm31), (shape, size))
    assert np.allclose(
        [edge_coordinates.abs_dm31_at_shape(dm21, shape), edge_coordinates.abs_dm31_at_size(dm21, size)],
        abs_dm31,
        atol=0,
    )
    measure = sum_floor(ordering, dm21, abs_dm31) ** 2 if by_floor else gaps(ordering, dm21, abs_dm31)[1]
    assert (measure < largest).all()


@pytest.mark.parametrize("ordering", ["NO", "IO"])
@pytest.mark.parametrize(("prior", "data"), [("B", "osc"), ("C", "osc"), ("C", "osc+cosmo09")])
def test_the_interpolated_constraint_has_the_mean_of_the_exact_one(prior, data, ordering):
    problem, splittings = problem_of(prior, data, ordering), (np.array([7.5e-5]), np.array([2.5e-3]))
    found = MassIntegrand(problem, 1e-3, measured_window(problem)).along_lightest(*splittings, 1e-3)
    panels = Points(ordering, found.nodes, *(each[found.row, None] for each in splittings))
    exact = problem.prior.mean_log_constraint(Points(ordering, found.nodes.ravel(), *splittings))
    interpolated = log_constraint(problem.prior, panels, found.share.sum(axis=1))
    assert abs(found.mean(interpolated - exact.reshape(found.nodes.shape))) < 2e-5


@pytest.mark.parametrize(("prior", "top"), [("C", 0.06), ("E", 0.12)])
def test_a_cap_with_errors_that_reach_below_zero(prior, top):
    problem = problem_of(prior, "wide20", "NO", bounds=(1e-6, top))
    found, adaptive = Quadrature(1e-3).run(problem), Adaptive(1e-3).run(problem)
    assert abs(found.ln_z - adaptive.ln_z) <= found.ln_z_error + adaptive.ln_z_error
