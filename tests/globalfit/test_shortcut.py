"""The short cuts of the tabulated model give what the whole grid gives, and its derivatives are right."""

import tracemalloc

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from direct import deviance
from mobayes import lbl
from mobayes.experiments.loading import get_experiment
from mobayes.globalfit.shortcut import grid as grid_module
from mobayes.globalfit.shortcut.count_table import ByAxis, mesh
from mobayes.physics.angle_basis import angle_basis
from models import tabulated

NAMES = ["nova-paper", "nova-free", "nova-systematics"]


def model_and_counts(name):
    """Toys of the other ordering, some of them far outside the priors, and an empty spectrum."""
    means = [lbl.spectrum("NO", name)] * 9 + [lbl.spectrum("NO", name, dm32=1.2e-3)] * 3 + [np.zeros(22)]
    return tabulated(get_experiment(name), "IO"), np.random.default_rng(1).poisson(means).astype(float)


def log_l_on_grid(model, axes, counts):
    slopes = model.poisson.slopes(model.table.on_grid(axes).reshape(-1, 22))
    return counts @ slopes[:-1] + slopes[-1]


@pytest.mark.parametrize(("name", "exposure"), [*((name, 1) for name in NAMES), ("nova-free", 30)])
def test_no_node_of_a_dense_grid_beats_a_fit(name, exposure):
    experiment = get_experiment(name).with_exposure(exposure)
    model, counts = tabulated(experiment, "IO"), lbl.simulate(150, experiment=experiment).counts.astype(float)
    ranges = (2.3e-3, 2.7e-3), *(each.bounds for each in model.axes[1:3]), (-0.04, 0.04)
    sizes = (30, 20, 21, 9) if model.axes.energy_scale.free else (100, 30, 41, 1)
    axes = [
        np.linspace(*span, size) if prior.free else np.array([prior.true])
        for prior, span, size in zip(model.axes, ranges, sizes, strict=True)
    ]
    penalty = (mesh(axes)[:, 3] / 0.02) ** 2
    lowest = [(penalty - 2 * log_l_on_grid(model, axes, part)).min(axis=1) for part in np.split(counts, 2)]
    assert (model.best_fits(counts).value <= np.concatenate(lowest) + 2 * model.poisson.saturated(counts) + 1e-5).all()


@pytest.mark.parametrize("few_toys", [100, 0], ids=["double", "single"])
@pytest.mark.parametrize("name", NAMES)
def test_log_sums_agree_with_scipy(name, few_toys, monkeypatch):
    monkeypatch.setattr(grid_module, "_FEW_TOYS", few_toys)
    model, counts = model_and_counts(name)
    grid, weights = model._quadrature
    log_l, (log_sum, highest) = log_l_on_grid(model, grid.axes, counts), grid.log_sums(counts, weights)
    assert log_sum == pytest.approx(logsumexp(log_l, 1, mesh(weights).prod(axis=1)), abs=1e-3)
    assert highest == pytest.approx(log_l.max(axis=1), abs=1)


@pytest.mark.parametrize(("name", "exposure"), [("nova-free", 1), ("nova-free", 20), ("nova-systematics", 2)])
def test_the_rules_are_within_their_claimed_error_of_finer_ones(name, exposure):
    experiment = get_experiment(name).with_exposure(exposure)
    model, counts = tabulated(experiment, "IO"), lbl.simulate(40, experiment=experiment).counts.astype(float)
    nodes, weights = zip(*model.rules(model.prior_widths / 2), strict=True)
    finer = grid_module.LikelihoodGrid(model.table, model.poisson, nodes).log_sums(counts, ByAxis(*weights))[0]
    grid, weights = model._quadrature
    assert grid.log_sums(counts, weights)[0] == pytest.approx(finer, abs=1.5e-3)


@pytest.mark.parametrize("name", NAMES)
def test_counts_on_a_grid_are_those_at_its_points(name):
    model, rng = model_and_counts(name)[0], np.random.default_rng(2)
    axes = [np.unique(each.draw(rng, 3)) for each in model.axes]
    np.testing.assert_allclose(model.table.on_grid(axes).reshape(-1, 22), model.table.expected(mesh(axes)), rtol=1e-12)


@pytest.mark.parametrize("exposure", [1, 1000])
def test_the_likelihood_of_one_spectrum_is_the_plain_one_in_either_precision(exposure):
    model, counts = model_and_counts("nova-systematics")
    table, seen = exposure * model.table.values[100, ::9], exposure * counts[0] * (np.arange(22) != 3)
    basis = angle_basis(np.random.default_rng(5).uniform((0, 0.4), (6, 0.6), (50, 2)))
    mean = (basis @ table).reshape(-1, 22)
    plain = model.poisson.log_likelihood(np.broadcast_to(seen, mean.shape), mean) - model.poisson.saturated(seen)
    np.testing.assert_allclose(model.poisson.of_one_spectrum(seen, table, basis).ravel(), plain, rtol=0, atol=5e-5)


def test_derivatives_agree_with_differences():
    (model, counts), rng = model_and_counts("nova-systematics"), np.random.default_rng(3)
    toys, widths = np.arange(len(counts)), model.prior_widths
    points = np.array([each.draw(rng, len(counts)) for each in model.axes]).T
    here = model._search.expand(counts, toys, toys, points)
    for axis, step in enumerate(1e-4 * np.diag(widths)):
        above, below = (model._search.expand(counts, toys, toys, points + each) for each in (step, -step))
        np.testing.assert_allclose(here.gradient[:, axis] * widths[axis], (above.value - below.value) / 2e-4, atol=1e-6)
        change = (above.gradient - below.gradient) * widths / 2e-4
        np.testing.assert_allclose(here.hessian[:, axis] * widths * widths[axis], change, atol=1e-6)


def test_scipy_cannot_lower_a_fit_inside_the_box_or_on_its_edge():
    model, counts = model_and_counts("nova-free")
    found, widths = model.best_fits(counts), model.prior_widths
    bounds = np.array([(1e-3, 5e-3), (-np.inf, np.inf), (0.4, 0.6)]) / widths[:3, None]
    assert np.isin(found.points[:, 2], (0.4, 0.6)).any() and not np.isin(found.points[:, 2], (0.4, 0.6)).all()
    for seen, chi2, point in zip(counts, *found, strict=True):

        def cost(x, seen=seen):
            return deviance(seen[None], model.expected(x[None] * widths[:3]))[0, 0]

        assert cost(point[:3] / widths[:3]) == pytest.approx(chi2, abs=1e-7)
        assert minimize(cost, point[:3] / widths[:3], bounds=bounds).fun > chi2 - 1e-7


def test_toys_do_not_depend_on_the_blocks_that_they_share(monkeypatch):
    model, counts = model_and_counts("nova-free")
    fitted, averaged = model.best_fits(counts), model.mean_likelihood(counts)
    monkeypatch.setattr("mobayes.globalfit.shortcut.blocks._MOST_TOYS_AT_ONCE", 7)
    monkeypatch.setattr(grid_module, "_VALUES_AT_ONCE", 1)
    monkeypatch.setattr(grid_module, "_FEWEST_ROWS", 3)
    assert model.best_fits(counts).value == pytest.approx(fitted.value, abs=1e-7)
    assert model.mean_likelihood(counts).ln_z == pytest.approx(averaged.ln_z, abs=2e-9)


def test_a_large_grid_is_never_held_whole():
    experiment = get_experiment("nova-free").with_exposure(30)
    model, counts = tabulated(experiment, "NO"), lbl.spectrum("NO", experiment)[None]
    grid_bytes = 8 * model.grid_size
    tracemalloc.start()
    model.mean_likelihood(counts)
    model.best_fits(counts)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert grid_bytes > 50e6 and peak < 0.6 * grid_bytes
