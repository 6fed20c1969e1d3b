"""The short cuts of the tabulated model give what the whole grid gives."""

import numpy as np
import pytest
from scipy.special import logsumexp

from mobayes import lbl
from mobayes.lbl import kernels
from mobayes.lbl.experiment import get_experiment
from mobayes.lbl.model import tabulated_model


@pytest.mark.parametrize("name", ["nova-free", "nova-systematics"])
def test_leaving_out_slabs_changes_no_fit(name):
    model, rng = tabulated_model(get_experiment(name), "IO"), np.random.default_rng(1)
    counts = rng.poisson(lbl.spectrum("NO", name), (110, len(model.rates.group)))
    counts[100:105] = rng.poisson(lbl.spectrum("NO", name, dm32=1.2e-3), counts[:5].shape)
    counts[105] = 0
    grid, margin, _ = model._search
    for _, block, log_l in grid.scan(counts):
        highest = log_l.reshape(len(block), grid.sizes[0], -1).max(axis=2)
        assert (grid.ceilings(block) >= highest - 1e-9).all()
    assert len(next(grid.parts(counts, margin))[1].nodes) < len(grid.nodes)
    on_whole_grid = np.concatenate([model.fit(half).chi2 for half in (counts[:55], counts[55:])])
    assert model.fit(counts).chi2 == pytest.approx(on_whole_grid, abs=1e-7)


def test_log_sums_agree_with_scipy():
    rng = np.random.default_rng(2)
    log_l, weights = 500 - rng.exponential(20, (30, 101)), rng.uniform(0.1, 1, 101)
    log_l[:, 3] = -1e30
    assert kernels.log_sums(log_l.copy(), weights)[0] == pytest.approx(logsumexp(log_l, 1, weights), abs=1e-10)
