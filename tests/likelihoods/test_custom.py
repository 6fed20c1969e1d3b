"""A user's function with narrow features, against integrals on dense fixed grids."""

import math

import numpy as np
import pytest
from scipy.special import logsumexp

import mobayes
import synthetic
from brute_force import rule
from mobayes.inference.adaptive.features import DM31, LIGHTEST, find_features
from mobayes.inference.adaptive.window import measured_window
from mobayes.inference.engines.quadrature import Quadrature
from mobayes.inference.input_check import check_inputs
from mobayes.inference.problem import Problem
from mobayes.physics.masses import Masses, Points
from mobayes.priors import get_prior

OSC = mobayes.likelihood("osc")
MIXING = (0.31, 0.022)
QUANTITIES = {
    "sum": lambda m: m.total,
    "beta": lambda m: np.sqrt(m.beta_squared(MIXING)),
    "lightest": lambda m: m.lightest,
    "m2": lambda m: m.m2,
    "m3": lambda m: m.m3,
    "betabeta": lambda m: m.beta_beta_range(MIXING)[1],
    "dm21": lambda m: m.dm21,
    "dm31": lambda m: abs(m.dm31),
    "dm32": lambda m: abs(m.dm31 - m.dm21),
}
SHAPES = {  # of the distance from the centre, in widths
    "peak": lambda x: np.logaddexp(0, 6 - x * x / 2),
    "low peak": lambda x: 0.3 * np.exp(-x * x / 2),
    "high peak": lambda x: np.logaddexp(0, 70 - x * x / 2),
    "dip": lambda x: np.log1p(-0.99 * np.exp(-x * x / 2)),
    "box": lambda x: np.where(abs(x) < 1, 5.0, 0.0),
    "hole": lambda x: np.where(abs(x) < 1, -np.inf, 0.0),
    "step": lambda x: np.where(x > 0, -2.0, 0.0),
}


def feature(shape, quantity, centre, width):
    return lambda m: SHAPES[shape]((QUANTITIES[quantity](m) - centre) / width)


def data(function):
    return OSC + mobayes.Custom(function, name="mine")


def base(masses):
    return -0.5 * (masses.total / 0.4) ** 2


def solve(quantity, target, ordering, dm21, dm31):
    """ln m_lightest at which a quantity has each target value, by bisection; −14 if it is out of reach."""
    low, high = np.full((2, *np.broadcast(target, dm21, dm31).shape), [[[-14.0]], [[3.0]]])
    for _ in range(45):
        middle = (low + high) / 2
        above = QUANTITIES[quantity](Masses.from_lightest(ordering, np.exp(middle), dm21, dm31)) > target
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return low


def dense(problem, *features, splitting_panels=4):
    """ln Z under a prior whose box starts at 1e-6, on panels that are told where each feature lies."""
    marks = {name: centre + width * np.arange(-14, 15) for name, centre, width in features}
    dm21, w21 = rule(np.union1d(np.linspace(6.1e-5, 8.9e-5, splitting_panels + 1), marks.get("dm21", [])), 10)
    totals = []
    for small, weight in zip(dm21, w21, strict=True):
        shifted = marks.get("dm32", np.array([])) + (small if problem.ordering == "NO" else -small)
        even = np.linspace(2.29e-3, 2.71e-3, splitting_panels + 1)
        dm31, w31 = rule(np.unique(np.concatenate([even, marks.get("dm31", []), shifted])), 10)
        dm31 = dm31[:, None]
        edges = [np.union1d(np.linspace(-14, 3, 30), problem.prior.landmarks()) + 0 * dm31]
        edges += [solve(name, at, problem.ordering, small, dm31) for name, at in marks.items() if name[:2] != "dm"]
        limits = problem.prior.lightest_limits(problem.ordering, small + 0 * dm31, dm31)
        ln_m, w_m = rule(np.clip(np.sort(np.hstack(edges)), *limits), 8)
        points = Points(problem.ordering, ln_m, small + 0 * dm31, dm31)
        log_f = problem.prior.log_density(points) + problem.likelihood.log_likelihood(points.masses)
        totals.append(logsumexp(log_f, b=weight * w31[:, None] * w_m))
    return logsumexp(totals)


def check(function, features, prior="D", ordering="NO", tolerance=1e-5, **grid):
    problem = Problem(get_prior(prior), data(function), ordering)
    found = Quadrature(tolerance).run(problem)
    assert abs(found.ln_z - dense(problem, *features, **grid)) < found.ln_z_error + 1e-5  # the grid's own error


@pytest.mark.parametrize(
    ("shape", "quantity", "centre", "width", "prior", "ordering"),
    [
        ("peak", "sum", 0.3, 6e-4, "D", "NO"),
        ("peak", "sum", 0.3, 1e-4, "E", "IO"),
        ("low peak", "sum", 0.121, 2.4e-4, "D-linear", "IO"),
        ("dip", "beta", 0.07, 1.4e-4, "E", "IO"),
        ("box", "lightest", 3.3e-5, 7e-8, "D", "NO"),
        ("hole", "sum", 0.2, 4e-4, "E", "NO"),
        ("step", "sum", 0.2, 4e-4, "D", "IO"),
        ("peak", "m3", 0.07, 1.4e-4, "D", "NO"),
        ("peak", "m2", 0.012, 2.4e-5, "D", "NO"),
        ("peak", "betabeta", 0.03, 6e-5, "C", "NO"),
        ("peak", "dm31", 2.537e-3, 1.5e-6, "D", "IO"),
        ("low peak", "dm31", 2.56e-3, 1e-5, "E", "NO"),
        ("box", "dm21", 7.31e-5, 1e-7, "D", "NO"),
        ("dip", "dm21", 7.61e-5, 1e-7, "D-linear", "IO"),
        ("high peak", "dm31", 2.81e-3, 1.5e-6, "D", "NO"),  # beyond the window of the oscillation term
    ],
)
def test_a_feature_on_a_broad_base(shape, quantity, centre, width, prior, ordering):
    narrow = feature(shape, quantity, centre, width)
    check(lambda m: base(m) + narrow(m), [(quantity, centre, width)], prior, ordering)


def test_a_function_that_sums_the_whole_array_is_called_point_by_point():
    masses = Masses.from_lightest("NO", np.geomspace(1e-3, 1, 12).reshape(3, 4), np.full((3, 1), 7.5e-5), 2.5e-3)
    own = mobayes.Custom(lambda m: -np.sum([m.m1, m.m2, m.m3]), name="own")
    assert own.log_likelihood(masses) == pytest.approx(-masses.total)


def test_a_function_of_the_ordering_alone_is_not_called_point_by_point():
    calls = []

    def penalty(m):
        calls.append(m)
        return 0.0 if m.ordering == "NO" else -3.0

    assert mobayes.evidence("D", data(penalty)).ln_b == pytest.approx(mobayes.evidence("D", OSC).ln_b + 3, abs=1e-5)
    assert len(calls) < 100


def test_a_chain_is_reviewed_at_splittings_that_a_function_allows():
    term = mobayes.sum_samples(*synthetic.chain(synthetic.SHAPES["planck"], 3000, 1))
    likelihoods = data(lambda m: np.where(abs(m.dm31) > 2.52e-3, 0, -np.inf)) + term, OSC + term
    found, plain = (
        check_inputs([Problem(get_prior("D"), each, side) for side in ("NO", "IO")]) for each in likelihoods
    )
    assert found.error == pytest.approx(plain.error, rel=0.05)


@pytest.mark.full
def test_a_chain_keeps_its_error_beside_a_function_that_forbids_the_measured_splittings():
    term = mobayes.sum_samples(*synthetic.chain(synthetic.SHAPES["planck"], 3000, 1))
    found = mobayes.evidence("D", data(lambda m: np.where(abs(m.dm31) > 2.52e-3, 0, -np.inf)) + term)
    assert found.ln_b_error == pytest.approx(mobayes.evidence("D", OSC + term).ln_b_error, rel=0.05)


def test_a_peak_in_two_splittings_at_once():
    check(feature("peak", "dm32", 2.45e-3, 1.5e-6), [("dm32", 2.45e-3, 1.5e-6)])


@pytest.mark.full
@pytest.mark.parametrize("where", [("sum", 0.059, 1.2e-4), ("m3", 0.0503, 1e-4), ("m2", 0.0087, 2e-5)])
def test_a_peak_at_the_floor(where):
    check(feature("peak", *where), [where], "D-linear", tolerance=1e-4, splitting_panels=30)


@pytest.mark.full
def test_a_dip_that_crosses_the_floor():
    where = ("betabeta", 0.051416, 1.03e-4)
    dip = feature("dip", *where)
    check(lambda m: base(m) + dip(m), [where], "D", "IO", splitting_panels=12)


@pytest.mark.full
@pytest.mark.parametrize("combine", [np.add, np.logaddexp, np.multiply])
def test_peaks_in_a_mass_and_a_splitting(combine):
    places = [("sum", 0.3, 1e-3), ("dm31", 2.53e-3, 2e-6)]
    first, second = (feature("peak", *each) for each in places)
    check(lambda m: base(m) + combine(first(m), second(m) / 3), places, tolerance=1e-4)


def test_several_features_multiply():
    """Under E the axes are independent, so each feature scales Z by a one-dimensional integral."""
    places = [("dm21", 7.7e-5, 1e-7, 7.5e-5, 2e-6), ("dm31", 2.46e-3, 1.5e-6, 2.5e-3, 3e-5), ("sum", 0.3, 6e-4, 0, 0.4)]
    parts = [feature("peak", *each[:3]) for each in places]

    def normal_only(m):
        return base(m) + (sum(part(m) for part in parts) if m.ordering == "NO" else 0)

    expected = mobayes.evidence("E", data(base)).ln_b
    for name, centre, width, mean, sd in places:
        x = np.linspace(0.05866 if name == "sum" else mean - 8 * sd, mean + 8 * sd, 200_001)
        weight = np.exp(-0.5 * ((x - mean) / sd) ** 2)
        expected += math.log(np.average(np.exp(SHAPES["peak"]((x - centre) / width)), weights=weight))
    assert mobayes.evidence("E", data(normal_only)).ln_b == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("seed", range(8))
def test_peaks_at_the_limit_of_the_search_are_found_anywhere(seed):
    rng = np.random.default_rng(seed)
    lightest, dm31 = 10 ** rng.uniform(-5.5, 0.5), rng.uniform(2.3e-3, 2.7e-3)
    shape = list(SHAPES)[seed % 6]
    first, second = feature(shape, "lightest", lightest, 0.002 * lightest), feature(shape, "dm31", dm31, 1.5e-6)
    problem = Problem(get_prior("D"), data(lambda m: first(m) + second(m)), "IO")
    found = find_features(problem, measured_window(problem), 1e-5)
    for axis, place, width in ((LIGHTEST, math.log(lightest), 0.002), (DM31, dm31, 1.5e-6)):
        edges = found.edges(axis, 1)
        assert np.diff(edges)[np.searchsorted(edges, place) - 1] <= (12 if shape == "high peak" else 2) * width


@pytest.mark.parametrize("seed", range(6))
def test_a_peak_that_is_narrow_along_two_axes_is_found(seed):
    rng = np.random.default_rng(seed)
    total, dm21, dm31 = rng.uniform(0.15, 1), rng.uniform(7e-5, 8e-5), rng.uniform(2.42e-3, 2.58e-3)
    places = [("sum", total, 0.002 * total), ("dm21", dm21, 1e-7), ("dm31", dm31, 1.5e-6)]
    del places[seed % 3]

    def island(m):
        return np.logaddexp(0, 8 - sum(((QUANTITIES[name](m) - at) / width) ** 2 for name, at, width in places) / 2)

    problem = Problem(get_prior("D"), data(island), "NO")
    found = find_features(problem, measured_window(problem), 2e-6)
    assert {each.axis for each in found.found if not each.is_step} >= {0, 1, 2} - {seed % 3}


def test_a_smooth_function_has_no_features_and_costs_few_calls():
    sizes = []

    def smooth(m):
        sizes.append(np.size(m.m1))
        return base(m) - 0.5 * ((m.beta_squared(MIXING) + 0.14) / 0.13) ** 2 - 0.5 * ((m.dm21 - 7e-5) / 3e-6) ** 2

    problem = Problem(get_prior("A"), data(smooth), "NO")
    assert find_features(problem, measured_window(problem), 2e-6).found == ()
    assert len(sizes) == 5
    assert sum(sizes) < 300_000


def test_a_posterior_and_a_scan_see_a_peak():
    in_sum = feature("high peak", "sum", 0.3, 1e-3)
    own = data(lambda m: in_sum(m) / 4)
    found = mobayes.posterior("D", own)
    assert found.samples["NO"].quantile("sum", [0.16, 0.84]) == pytest.approx([0.298, 0.302], abs=1e-4)
    scanned = mobayes.scan("bounds-hi", (1, 10), "D", own, points=2).records()
    assert scanned[1]["ln_b"] == pytest.approx(found.result.ln_b, abs=1e-3)


@pytest.mark.full
def test_every_analysis_sees_the_peaks():
    in_sum, in_dm31 = feature("high peak", "sum", 0.3, 1e-3), feature("high peak", "dm31", 2.53e-3, 1.5e-6)
    own = data(lambda m: (in_sum(m) + in_dm31(m)) / 4)
    found = mobayes.posterior("D", own)
    samples = found.samples["NO"]
    assert samples.quantile("sum", [0.16, 0.84]) == pytest.approx([0.298, 0.302], abs=1e-4)
    assert samples.quantile("dm31", [0.16, 0.84]) == pytest.approx([2.5267e-3, 2.5327e-3], abs=2e-7)
    explained = mobayes.explain("D", own)
    assert explained.ln_b == found.result.ln_b
    assert explained.tension["NO"].best.total == pytest.approx(0.3, abs=1e-4)
    assert explained.tension["NO"].delta_chi2 == pytest.approx(1 / 1.01, abs=0.01)
    scanned = mobayes.scan("bounds-hi", (1, 10), "D", own, points=2).records()
    assert scanned[1]["ln_b"] == pytest.approx(explained.ln_b, abs=1e-3)


@pytest.mark.parametrize(
    "function",
    [
        lambda m: math.log1p(400 * math.exp(-0.5 * ((m.total - 0.3) / 1e-3) ** 2)) if m.total < 1 else 0.0,
        pytest.param(
            lambda m: np.log1p(400 * np.exp(-0.5 * ((np.sum([m.m1, m.m2, m.m3]) - 0.3) / 1e-3) ** 2)),
            marks=pytest.mark.full,
        ),
    ],
    ids=["raises", "sums the whole array"],
)
def test_a_function_that_takes_no_arrays(function):
    problem = Problem(get_prior("E"), data(function), "NO")
    flat = Quadrature().run(Problem(get_prior("E"), OSC, "NO")).ln_z
    gain = math.log1p(400 * 1e-3 * math.sqrt(math.tau) / (10 - 0.05866))
    assert Quadrature(1e-3).run(problem).ln_z == pytest.approx(flat + gain, abs=1e-3)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda m: np.sin(1e9 * m.total), "more fine structure"),
        (lambda m: np.where(np.log(m.lightest) % 0.031713 < 2e-5, 9.0, 0.0), "too narrow to resolve near Σ"),
    ],
)
def test_what_cannot_be_resolved_is_refused(function, cause):
    with pytest.raises(mobayes.ComputationError, match=cause):
        mobayes.evidence("D", data(function))
