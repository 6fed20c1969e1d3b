"""A design with fewer true energies predicts the same counts."""

import numpy as np
import pytest

from mobayes.experiments.rates.design import Beam, Component, Contribution, Design, Sample
from mobayes.experiments.rates.expected import ExpectedCounts
from mobayes.experiments.rates.fewer_energies import with_fewer_energies


def design(energies, layers):
    rng = np.random.default_rng(0)
    beam = Beam(energies, np.full(layers, 1300 / layers), np.linspace(2.5, 3.3, layers), 7.6e-5)
    channels = [(1, 0, False), (1, 1, True), (0, 2, False)]
    components = tuple(Component(0, *channel, rng.random((6, len(energies)))) for channel in channels)
    sample = Sample("all", np.arange(7.0), np.ones(6, dtype=bool), (Contribution(components, np.zeros(6)),))
    return Design((beam,), (sample,), ())


@pytest.mark.parametrize("layers", [1, 3])
@pytest.mark.parametrize("ordering", ["NO", "IO"])
def test_the_counts_are_the_same_anywhere_up_to_the_largest_splitting(ordering, layers):
    whole = design(np.arange(0.06, 20, 0.125), layers)
    fewer = with_fewer_energies(whole, 5e-3)
    points = np.random.default_rng(1).uniform((1e-3, 0, 0, 0, 0, 0, 0), (5e-3, 7, 1, 1.5, 0.3, 1.9e-4, 2), (200, 7))
    assert len(fewer.beams[0].energies) < 45
    ours, exact = (ExpectedCounts(each, ordering).expected(points) for each in (fewer, whole))
    np.testing.assert_allclose(ours, exact, rtol=1e-8)


def test_a_design_with_few_energies_is_kept():
    whole = design(np.linspace(0.3, 3, 20), 1)
    assert with_fewer_energies(whole, 5e-3) is whole
