"""The short cuts of the tabulated model give what the whole grid gives, and its derivatives are right."""

import tracemalloc

import numpy as np
import pytest
from scipy.ndimage import generate_binary_structure, maximum_filter
from scipy.optimize import minimize
from scipy.special import logsumexp

from direct import deviance
from mobayes import lbl
from mobayes.experiments.loading import get_experiment
from mobayes.globalfit.shortcut import grid as grid_module
from mobayes.globalfit.shortcut.grid import mesh
from mobayes.physics.angle_basis import angle_basis
from models import tabulated

NAMES = ["nova-paper", "nova-free", "nova-systematics"]


def model_and_counts(name):
    """Toys of the other ordering, some of them far outside the priors, and an empty spectrum."""
    means = [lbl.spectrum("NO", name)] * 9 + [lbl.spectrum("NO", name, dm32=1.2e-3)] * 3 + [np.zeros(22)]
    return tabulated(get_experiment(name), "IO"), np.random.default_rng(1).poisson(means).astype(float)


def everywhere(grid, counts):
    return counts @ grid.slopes[:-1] + grid.slopes[-1]


@pytest.fixture(params=[0, np.inf], ids=["slabs", "whole"])
def either_scan(request, monkeypatch):
    monkeypatch.setattr(grid_module, "_WORTH_CUTTING", request.param)


@pytest.mark.parametrize("name", NAMES)
def test_peaks_are_those_of_the_whole_grid(name, either_scan):
    model, counts = model_and_counts(name)
    grid, margin = model._search.grid, model._search.margin
    log_l, (toys, points) = everywhere(grid, counts), grid.peaks(counts, margin)
    ceilings = grid._ceilings(np.column_stack([counts, np.ones(len(counts))]))
    assert (ceilings >= log_l.reshape(len(counts), grid.sizes[0], -1).max(axis=2) - 1e-9).all()
    for toy, row in enumerate(log_l):
        around = maximum_filter(row.reshape(grid.sizes), footprint=generate_binary_structure(4, 1), mode="nearest")
        peaks = np.flatnonzero((row == around.ravel()) & (row >= row.max() - margin))
        highest = peaks[np.argsort(-row[peaks])[:24]]
        assert sorted(map(tuple, points[toys == toy])) == sorted(map(tuple, grid.nodes[highest]))


@pytest.mark.parametrize(("few_toys", "error"), [(100, 2e-9), (0, 3e-6)])
@pytest.mark.parametrize("name", NAMES)
def test_log_sums_agree_with_scipy(name, either_scan, few_toys, error, monkeypatch):
    monkeypatch.setattr(grid_module, "_FEW_TOYS", few_toys)
    model, counts = model_and_counts(name)
    grid, weights = model._quadrature
    log_l, (log_sum, highest) = everywhere(grid, counts), grid.log_sums(counts, weights)
    assert log_sum == pytest.approx(logsumexp(log_l, 1, weights), abs=error)
    assert highest == pytest.approx(log_l.max(axis=1), abs=1e-9)


@pytest.mark.parametrize("name", NAMES)
def test_counts_on_a_grid_are_those_at_its_points(name):
    model, rng = model_and_counts(name)[0], np.random.default_rng(2)
    axes = [np.unique(each.draw(rng, 3)) for each in model.axes]
    np.testing.assert_allclose(model.table.on_grid(axes).reshape(-1, 22), model.table.expected(mesh(axes)), rtol=1e-12)


@pytest.mark.parametrize("exposure", [1, 1000])
def test_the_likelihood_of_one_spectrum_is_the_plain_one_in_either_precision(exposure):
    model, counts = model_and_counts("nova-systematics")
    table, seen = exposure * model.table.values[200, ::9], exposure * counts[0] * (np.arange(22) != 3)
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
    monkeypatch.setattr(grid_module, "_WORTH_CUTTING", 0)
    monkeypatch.setattr(grid_module, "_TOYS_AT_ONCE", 3)
    assert model.best_fits(counts).value == pytest.approx(fitted.value, abs=1e-7)
    assert model.mean_likelihood(counts).ln_z == pytest.approx(averaged.ln_z, abs=2e-9)


def test_a_large_grid_is_held_once_and_not_kept():
    experiment = get_experiment("nova-free").with_exposure(30)
    model, counts = tabulated(experiment, "NO"), lbl.spectrum("NO", experiment)[None]
    grid_bytes = 8 * model.grid_size
    tracemalloc.start()
    model.mean_likelihood(counts)
    model.best_fits(counts)
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert grid_bytes > 100e6 and peak < 1.6 * grid_bytes and kept < 0.01 * grid_bytes
