import numpy as np
import pytest
from scipy.linalg import expm

import mobayes
from helpers import reference
from mobayes.lbl import probabilities
from mobayes.physics.oscillation import PHASE, POTENTIAL, one_transition

USUAL = {"s12sq": 0.307, "s13sq": 0.0216, "s23sq": 0.535, "delta": 1.0, "dm21": 7.5e-5, "dm31": 2.5e-3}
USUAL |= {"baseline": 810.0, "energy": 2.0, "density": 2.84}


def by_matrix_exponential(s12sq, s13sq, s23sq, delta, dm21, dm31, baseline, energy, density, antineutrino):
    def rotation(i, j, sine_squared, phase=0.0):
        matrix, s = np.eye(3, dtype=complex), np.sqrt(sine_squared)
        matrix[i, i] = matrix[j, j] = np.sqrt(1 - sine_squared)
        matrix[i, j], matrix[j, i] = s * np.exp(-1j * phase), -s * np.exp(1j * phase)
        return matrix

    sign = -1 if antineutrino else 1
    u = rotation(1, 2, s23sq) @ rotation(0, 2, s13sq, sign * delta) @ rotation(0, 1, s12sq)
    h = u @ np.diag([0, dm21, dm31]) @ u.conj().T + np.diag([sign * 1.52588e-4 * 0.5 * density * energy, 0, 0])
    return np.abs(expm(-2j * 1.2669325535785776 * baseline / energy * h).T) ** 2


def test_reference_probabilities():
    table = np.array([list(row.values()) for row in reference("probabilities.csv")]).T
    result = probabilities(*table[:7], abs(table[7]), table[8], table[9], antineutrino=table[7] < 0)
    np.testing.assert_allclose(result.reshape(-1, 9), table[10:].T, rtol=0, atol=1e-12)


def test_unusual_parameters_match_the_matrix_exponential():
    rng, size = np.random.default_rng(0), 3000

    def spread(low, high, *factors):
        return 10 ** rng.uniform(low, high, size) * rng.choice(factors or [1], size)

    angles = np.where(rng.random((3, size)) < 0.3, rng.choice([0, 1e-9, 0.5, 1], (3, size)), rng.random((3, size)))
    dm21 = spread(-8, -2, -1, 0, 1, 1)
    dm31 = np.where(rng.random(size) < 0.1, dm21, spread(-6, -1, -1, 0, 1, 1))
    args = (*angles, rng.uniform(-7, 7, size), dm21, dm31, spread(0, 4, 0, 1, 1, 1), spread(-2, 3), spread(-2, 2, 0, 1))
    anti = rng.random(size) < 0.5
    result = probabilities(*args, antineutrino=anti)
    expected = [by_matrix_exponential(*each) for each in zip(*args, anti, strict=True)]
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-8)
    assert result.min() >= 0

    *angles, delta, dm21, dm31, baseline, energy, density = args
    sign = np.where(anti, -1, 1)
    mixing = (*angles, np.cos(delta), sign * np.sin(delta), dm21, dm31)
    for initial, final in np.ndindex(3, 3):
        uncompiled = one_transition(
            initial, final, mixing, sign * POTENTIAL * density * energy / 2, PHASE * baseline / energy
        )
        np.testing.assert_allclose(uncompiled, np.array(expected)[:, initial, final], rtol=0, atol=1e-8)


@pytest.mark.parametrize("name", [*USUAL, "electron_fraction"])
def test_every_argument_broadcasts(name):
    values = USUAL.get(name, 0.5) * np.array([[0.9], [1.1]])
    result = probabilities(**USUAL | {name: values}, antineutrino=[False, True, True])
    assert result.shape == (2, 3, 3, 3)
    np.testing.assert_allclose(
        result[1, 2], probabilities(**USUAL | {name: values[1, 0]}, antineutrino=True), atol=1e-14
    )
    assert probabilities(**USUAL | {name: []}).shape == (0, 3, 3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"energy": -1}, "antineutrino=True"),
        ({"energy": [1, 0]}, "energy"),
        ({"s13sq": 1.1}, "s13sq"),
        ({"delta": np.nan}, "delta"),
        ({"density": -1}, "density"),
        ({"baseline": 1e15}, "too fast"),
        ({"dm21": "x"}, "real number"),
        ({"antineutrino": -1}, "True or False"),
        ({"energy": [1, 2], "delta": [1, 2, 3]}, "broadcast"),
    ],
)
def test_unusable_parameters_are_refused(change, cause):
    with pytest.raises(mobayes.InputError, match=cause):
        probabilities(**USUAL | change)
