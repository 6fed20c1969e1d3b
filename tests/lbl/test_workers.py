"""Toys give the same numbers however they are shared out."""

import numpy as np

from mobayes import lbl


def test_two_workers_draw_and_fit_the_same_toys():
    one, two = (lbl.simulate(15_000, workers=workers) for workers in (1, 2))
    assert np.array_equal(one.counts, two.counts)
    first, second = (lbl.fit(one.counts, "nova-paper", workers=workers) for workers in (1, 2))
    assert np.array_equal(first.delta_chi2, second.delta_chi2)
    assert np.array_equal(first.ln_b, second.ln_b)


def test_two_workers_find_the_same_sensitivity():
    request = {"exposures": [1], "points": 2, "toys": 2000, "methods": ["llh", "bayes"]}
    assert lbl.sensitivity("nova-paper", workers=2, **request) == lbl.sensitivity("nova-paper", **request)
