"""Counts and fits of any design, against direct sums, finite differences, SciPy and the table."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.optimize import minimize
from scipy.special import ndtr

from mobayes import InputError, lbl
from mobayes.experiments.rates.design import Beam, Component, Contribution, Design, EnergyScale, Pull, Sample
from mobayes.physics.oscillation import PHASE
from models import General, one_shift, tabulated

ENERGIES, EDGES = np.linspace(0.9, 3.3, 13), np.linspace(1.0, 3.0, 9)
BEAM = Beam(ENERGIES, np.array([810.0]), np.array([2.8]), 7.63e-5)
BEAMS = {
    "one layer": BEAM,
    "layers": replace(BEAM, lengths=np.array([200.0, 500.0, 110.0]), densities=np.array([1.0, 3.0, 8.0])),
    "filter": replace(BEAM, filter_width=0.2),
    "scale": replace(BEAM, scale=EnergyScale(4, lambda energy: np.exp(-((energy - 2) ** 2)))),
}
PULLS = (Pull("norm", 0.05), Pull("tilt", 0.1), Pull("shift", 0.03), Pull("flux", 0.1, "gamma"), Pull("scale", 0.02))


def small(beam=BEAM, events=1.0, pulls=PULLS, shifts=(2,)):
    smearing = events * np.diff(ndtr((EDGES[:, None] - ENERGIES) / 0.2), axis=0)
    ones, kept = np.ones(8), np.arange(8) > 0

    def sample(name, final, anti, size, use="spectrum"):
        right, wrong = Component(0, 1, final, anti, size * smearing), Component(0, 1, final, not anti, 9 * smearing)
        signal = Contribution((right, wrong), 0 * ones, {0: ones, 1: np.linspace(-0.5, 0.5, 8)}, shifts)
        others = (Component(0, 0, 0, anti, 0.5 * smearing), Component(0, 1, 2, anti, 0.2 * smearing))
        return Sample(name, EDGES, kept, (signal, Contribution(others, 0.3 * events * ones, {3: ones}, (), False)), use)

    samples = (sample("e", 0, False, 200), sample("ebar", 0, True, 90, "total"), sample("mu", 1, False, 150))
    return Design((beam,), (*samples, sample("unused", 1, True, 50, "none")), pulls)


def direct_probability(beam, point, sign, energy, component):
    dm32, delta, s23sq, theta12, theta13, dm21, density = point[:7]
    mixing = np.eye(3, dtype=complex)
    for i, j, angle, phase in ((1, 2, math.asin(s23sq**0.5), 0), (0, 2, theta13, delta), (0, 1, theta12, 0)):
        rotation = np.eye(3, dtype=complex)
        rotation[i, i] = rotation[j, j] = math.cos(angle)
        rotation[i, j], rotation[j, i] = math.sin(angle) * np.exp(-1j * phase), -math.sin(angle) * np.exp(1j * phase)
        mixing = mixing @ rotation
    mixing = mixing.conj() if component.antineutrino else mixing
    vacuum = mixing @ np.diag([0, dm21, sign * dm32 + dm21]) @ mixing.conj().T
    matter = np.diag([beam.potential * density * energy * (-1 if component.antineutrino else 1), 0, 0])
    # The filter is the mean over a normal spread of the length, of relative width σ/E.
    nodes, weights = np.polynomial.hermite_e.hermegauss(12 if beam.filter_width else 1)
    total = 0.0
    for node, weight in zip(nodes, weights / weights.sum(), strict=True):
        evolution = np.eye(3)
        for length, rho in zip(beam.lengths * (1 + node * beam.filter_width / energy), beam.densities, strict=True):
            evolution = expm(-2j * PHASE * length / energy * (vacuum + rho * matter)) @ evolution
        total += weight * abs(evolution[component.final, component.initial]) ** 2
    return total


def direct_rates(design, point, sign, contribution):
    beam, pulls, counts = design.beams[0], point[7:], contribution.constant
    stretch = 1 + pulls[beam.scale.pull] if beam.scale else 1
    weights = beam.scale.spectrum(ENERGIES / stretch) / stretch if beam.scale else 1
    for component in contribution.components:
        probability = np.array([direct_probability(beam, point, sign, e / stretch, component) for e in ENERGIES])
        counts = counts + component.response @ (weights * probability)
    x, index = pulls[list(contribution.shifts)].sum(), np.arange(8)
    counts = (1 + x) * np.interp(index + x * (index + 0.5 + 8 * 1.0 / 2.0), np.arange(-1, 9), np.pad(counts, 1))
    return counts * (1 + sum(pulls[k] * slope for k, slope in contribution.slopes.items()))


def some_points(model, count, seed=0):
    rng = np.random.default_rng(seed)
    return np.array([parameter.draw(rng, count) for parameter in model.priors]).T


def scipy_minimum(model, counts, starts):
    objective = model.objective
    unit = np.array([p.sd or (p.high - p.low) / 10 for p in model.priors])
    bounds = list(zip(objective.low / unit, objective.high / unit, strict=True))

    def chi2_and_gradient(z):
        values = model.chi2(counts, (z + 1e-6 * np.vstack([0 * z, np.eye(len(z))])) * unit)
        return values[0], (values[1:] - values[0]) / 1e-6

    return min(minimize(chi2_and_gradient, each / unit, jac=True, bounds=bounds).fun for each in starts)


@pytest.mark.parametrize(
    ("kind", "ordering", "shift"),
    [("one layer", "NO", 0.02), ("layers", "IO", -0.2), ("filter", "NO", 0.3), ("scale", "IO", -0.01)],
)
def test_rates_agree_with_direct_sums(kind, ordering, shift):
    design = small(BEAMS[kind])
    model = General(design, ordering)
    point = some_points(model, 1)[0]
    point[model.names.index("shift")] = shift
    sign, kept = 1 if ordering == "NO" else -1, []
    for sample in design.samples:
        parts = [direct_rates(design, point, sign, each) for each in sample.contributions]
        np.testing.assert_allclose(model.signal_and_background(point)[sample.name], parts, rtol=1e-7, atol=1e-10)
        kept.append(sum(parts)[sample.kept])
    np.testing.assert_allclose(model.expected(point[None])[0], np.concatenate(kept), rtol=1e-7)


def uneven(rng):
    """Samples with none to four contributions, some of them empty or shifted, and any choice of bins."""
    whole = small()
    empty = Contribution((Component(0, 1, 2, False, np.zeros((8, 13))),), np.zeros(8), {0: np.ones(8)}, (2,))
    choices = [empty, *whole.contributions(), *small(shifts=(2, 4)).contributions(), *small(shifts=()).contributions()]
    samples = []
    for sample in whole.samples:
        places = rng.integers(len(choices), size=rng.integers(4))
        contributions = (*[empty] * rng.integers(2), *(choices[place] for place in places))
        samples.append(replace(sample, contributions=contributions, kept=rng.random(8) < rng.choice([0, 0.6, 1, 1])))
    return replace(whole, samples=(*samples, replace(whole.samples[0], name="last")))


@pytest.mark.parametrize("seed", range(12))
def test_any_layout_gives_the_direct_sums_and_their_derivatives(seed):
    design = uneven(np.random.default_rng(seed))
    model = General(design, "NO")
    points = some_points(model, 2, seed)
    expected, jacobian = model.jacobian(points)
    direct = [
        sum((direct_rates(design, points[1], 1, each) for each in sample.contributions), np.zeros(8))[sample.kept]
        for sample in design.samples
    ]
    np.testing.assert_allclose(expected[1], np.concatenate(direct), rtol=1e-7, atol=1e-10)
    np.testing.assert_allclose(model.expected(points), expected, rtol=1e-12)
    for index, parameter in enumerate(model.priors):
        step = 1e-6 * (parameter.high - parameter.low) * np.eye(len(model.names))[index]
        slope = (model.expected(points + step) - model.expected(points - step)) / (2 * step[index])
        np.testing.assert_allclose(jacobian[..., index], slope, atol=2e-5 * np.abs(slope).max() + 1e-5)


@pytest.mark.parametrize("constant", [0.0, 2.0])
def test_counts_that_do_not_oscillate_fit_both_orderings_alike(constant):
    sample = Sample("flat", EDGES, np.ones(8, dtype=bool), (Contribution((), np.full(8, constant), {0: np.ones(8)}),))
    design, counts = Design((BEAM,), (sample,), PULLS[:1]), np.full((1, 8), constant)
    for ordering in ("NO", "IO"):
        assert General(design, ordering).fit(counts).value == pytest.approx([0], abs=1e-9)


def test_the_filter_is_refused_for_several_layers():
    with pytest.raises(InputError, match="one layer"):
        General(small(replace(BEAMS["layers"], filter_width=0.1)), "NO")


@pytest.mark.parametrize("kind", BEAMS)
def test_the_jacobian_agrees_with_finite_differences(kind):
    model = General(small(BEAMS[kind]), "IO")
    points = some_points(model, 3)
    expected, jacobian = model.jacobian(points)
    np.testing.assert_allclose(expected, model.expected(points), rtol=1e-12)
    for index, parameter in enumerate(model.priors):
        step = 1e-5 * (parameter.high - parameter.low) * np.eye(len(model.names))[index]
        slope = (model.expected(points + step) - model.expected(points - step)) / (2 * step[index])
        np.testing.assert_allclose(jacobian[..., index], slope, atol=2e-5 * np.abs(slope).max() + 1e-9)


def test_chi2_pools_totals_skips_unused_samples_and_adds_penalties():
    model = General(small(), "NO")
    point = model.true_point
    point[6:11] = 1.04, 0.1, 0.0, 0.0, 0.2
    mean, counts = model.expected(point[None])[0], np.arange(28.0)
    m, n = (np.array([*each[:7], each[7:14].sum(), *each[14:21]]) for each in (mean, counts))
    poisson = 2 * m[0] + 2 * (m - n + n * np.log(np.maximum(n, 1) / m))[1:].sum()
    assert model.chi2(counts, point[None])[0] == pytest.approx(poisson + 4 + 4 + 200 * (0.2 - math.log(1.2)))
    point[7] = -5
    assert model.chi2(counts, point[None])[0] >= 2e100


@pytest.mark.parametrize(("events", "ordering"), [(0.05, "NO"), (1, "IO"), (30, "IO")])
def test_no_descent_by_scipy_beats_the_fit(events, ordering):
    design = small(events=events)
    truth, model = General(design, "NO"), General(design, ordering)
    counts = np.random.default_rng(1).poisson(truth.expected(some_points(truth, 2, seed=2)))
    found = model.fit(counts)
    np.testing.assert_allclose(model.chi2(counts, found.points), found.value, atol=1e-9)
    for toy, chi2, point in zip(counts, *found, strict=True):
        assert chi2 < scipy_minimum(model, toy, [point, *some_points(model, 5)]) + 1e-3


@pytest.mark.parametrize("shift", [-0.1, -1 / 11.5, 0.0, 0.12])
def test_a_shift_is_fitted_across_its_kinks(shift):
    model = General(small(events=20, pulls=(*PULLS[:2], Pull("shift", 0.1), *PULLS[3:])), "NO")
    point = model.true_point
    line = np.tile(point, (4001, 1))
    point[9], line[:, 9] = shift, np.linspace(-0.2, 0.2, len(line))
    counts = np.random.default_rng(3).poisson(model.expected(point[None])[0], (5, 28))
    held = {name: value for name, value in zip(model.names, point, strict=True) if name != "shift"}
    lowest = [model.chi2(toy, line).min() for toy in counts]
    assert (model.fit(counts, fixed=held).value < np.array(lowest) + 1e-4).all()


@pytest.mark.parametrize("sd", [0.025, 0.1])
@pytest.mark.parametrize("events", [30, 300])
def test_a_shift_is_not_trapped_where_it_has_emptied_a_bin(sd, events):
    model, rng = General(one_shift(sd, events), "NO"), np.random.default_rng(0)
    truths, line = np.tile(model.true_point, (200, 1)), np.tile(model.true_point, (20_001, 1))
    truths[:, 7], line[:, 7] = rng.uniform(-3 * sd, 3 * sd, len(truths)), np.linspace(-5 * sd, 5 * sd, len(line))
    counts, means = rng.poisson(model.expected(truths)), model.expected(line)
    dense = 2 * (means.sum(axis=1) - counts @ np.log(means).T) + (line[:, 7] / sd) ** 2
    lowest = model.chi2(counts, line[dense.argmin(axis=1)])
    assert (model.fit(counts).value - lowest).max() < 0.01


@pytest.mark.parametrize("sd", [10.0, math.inf])
@pytest.mark.parametrize("factor", [0.0, 0.02, 8.0])
def test_a_nearly_free_rate_is_fitted_far_from_its_start(sd, factor):
    design = small(pulls=(Pull("norm", sd), *PULLS[1:]), shifts=())
    model = General(design, "NO")
    point = model.true_point
    point[7] = factor - 1
    found = model.fit(model.expected(point[None]))
    assert found.value[0] < model.chi2(model.expected(point[None])[0], point[None])[0] + 1e-4
    assert found.points[0, 7] == pytest.approx(factor - 1, rel=0.01)


def test_empty_counts_are_fitted_where_predictions_turn_negative():
    model = General(small(pulls=(Pull("norm", 10.0), *PULLS[1:]), shifts=()), "NO")
    point = model.true_point
    point[7] = -1
    found = model.fit(np.zeros((1, 28)))
    assert found.value[0] < model.chi2(np.zeros(28), point[None])[0]
    assert model.chi2(np.zeros(28), found.points) == pytest.approx(found.value)


def test_a_normal_prior_does_not_cut_the_fit():
    model = General(small(events=1e6), "NO")
    point = model.true_point
    point[4] *= 1 + 12 * 0.015
    held = {name: value for name, value in zip(model.names, point, strict=True) if name != "theta13"}
    found = model.fit(model.expected(point[None]), fixed=held)
    assert found.points[0] == pytest.approx(point, rel=1e-3)
    assert found.value[0] == pytest.approx(144, abs=0.1)


def test_the_hessian_is_that_of_chi2():
    design = small(shifts=())
    truth, model = General(design, "NO"), General(design, "IO")
    counts = truth.expected(truth.true_point[None])
    (point,) = model.fit(counts).points
    (hessian,) = model.of_counts(counts).expand(point[None], np.zeros(1, dtype=int), np.arange(3)).hessian
    steps = 0.01 * np.diag(hessian)[:, None] ** -0.5 * np.eye(3, len(point))
    corners = [point + a * steps[:, None] + b * steps for a, b in ((1, 1), (1, -1), (-1, 1), (-1, -1))]
    values = [model.chi2(counts, each.reshape(-1, len(point))).reshape(3, 3) for each in corners]
    expected = (values[0] - values[1] - values[2] + values[3]) / 4
    np.testing.assert_allclose(steps[:, :3] @ hessian @ steps[:, :3], expected, atol=1e-7)


def test_a_reactor_fit_finds_the_lowest_of_its_many_minima():
    edges, energies = np.linspace(2e-3, 8e-3, 61), np.linspace(2e-3, 8e-3, 240)
    response = 1e3 * np.diff(ndtr((edges[:, None] / energies - 1) / 0.02), axis=0)
    contribution = Contribution((Component(0, 0, 0, True, response),), np.zeros(60))
    beam = Beam(energies, np.array([52.5]), np.array([2.45]), 7.63e-5)
    design = Design((beam,), (Sample("a", edges, np.ones(60, dtype=bool), (contribution,)),), ())
    model = General(design, "IO")
    line = np.tile(model.true_point, (4001, 1))
    line[:, 0] = np.linspace(1e-3, 5e-3, len(line))
    counts = np.random.default_rng(4).poisson(General(design, "NO").expected(line[[300, 1450, 3500]]))
    lowest = np.array([model.chi2(toy, line).min() for toy in counts])
    held = dict(zip(model.names[3:], model.true_point[3:], strict=True))
    np.testing.assert_allclose(model.fit(counts, fixed=held).value, lowest - 0.01, atol=0.0101)
    assert (model.fit(counts).value < lowest).all()


@pytest.mark.parametrize("name", ["nova-free", "nova-systematics"])
@pytest.mark.parametrize("abs_dm32", [None, 2.6e-3])
def test_the_general_and_tabulated_fits_agree(name, abs_dm32):
    experiment = lbl.get_experiment(name)
    mean = lbl.spectrum("NO", experiment)
    counts = np.random.default_rng(5).poisson(mean, (10, len(mean)))
    general = General(experiment, "IO").fit(counts, abs_dm32 and {"dm32": abs_dm32})
    np.testing.assert_allclose(general.value, tabulated(experiment, "IO").best_fits(counts, abs_dm32).value, atol=1e-3)
