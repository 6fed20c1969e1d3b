"""The minimiser and its Newton step, against SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize, rosen, rosen_der, rosen_hess

from mobayes.experiments.derivatives import Quadratic
from mobayes.globalfit.kinks import BESIDE_KINK, KinkedBox
from mobayes.globalfit.minimiser import Box, lowest_of_each, minimise
from mobayes.globalfit.newton import newton_step

SIZES = st.sampled_from([1, 3, 8, 20])  # which between them take both ways of solving for a step


def one_by_one(value, gradient, hessian):
    return lambda _, points: Quadratic(*(np.array([each(x) for x in points]) for each in (value, gradient, hessian)))


@given(st.integers(0, 1000), SIZES)
def test_a_step_is_newtons_where_that_is_allowed_and_downhill_everywhere(seed, size):
    rng = np.random.default_rng(seed)
    root, gradient, room = rng.normal(size=(60, size, size)), rng.normal(size=(60, size)), np.full((60, size), 8.0)
    positive, indefinite = root @ root.mT + np.eye(size), root + root.mT
    exact = -np.linalg.solve(positive, gradient[..., None])[..., 0]
    np.testing.assert_allclose(newton_step(gradient, positive, -room, room), exact, atol=1e-4)
    low, high = -rng.random((60, size)), rng.random((60, size))
    step = newton_step(gradient, indefinite, low, high)
    assert ((low - 1e-12 <= step) & (step <= high + 1e-12)).all()
    assert (np.einsum("ni,ni->n", gradient + np.einsum("nij,nj->ni", indefinite, step) / 2, step) < 0).all()


@given(st.integers(0, 1000), SIZES)
def test_a_convex_function_in_a_box_has_scipys_minimum(seed, size):
    rng = np.random.default_rng(seed)
    matrix, centre = rng.normal(size=(2 * size, size)), rng.normal(size=2 * size)

    def value(x):
        return np.cosh((matrix @ x - centre) / 3).sum()

    def gradient(x):
        return matrix.T @ np.sinh((matrix @ x - centre) / 3) / 3

    def hessian(x):
        return matrix.T * np.cosh((matrix @ x - centre) / 3) @ matrix / 9

    box, starts = Box(-rng.random(size), rng.random(size), np.ones(size)), np.zeros((1, size))
    found = minimise(one_by_one(value, gradient, hessian), starts, np.zeros(1, dtype=int), box, 1e-10)
    bounds = list(zip(box.low, box.high, strict=True))
    by_scipy = minimize(value, starts[0], jac=gradient, bounds=bounds, options={"ftol": 1e-14, "gtol": 1e-10})
    assert found.around.value[0] == pytest.approx(by_scipy.fun, abs=1e-8)


@pytest.mark.parametrize("size", [2, 3])
def test_every_start_follows_rosenbrocks_valley_to_its_end(size):
    starts = np.random.default_rng(0).uniform(-2, 2, (60, size))
    box = Box(np.full(size, -np.inf), np.full(size, np.inf), np.ones(size))
    found = minimise(one_by_one(rosen, rosen_der, rosen_hess), starts, np.arange(60), box, 1e-10)
    np.testing.assert_allclose(found.polished()[1], 1, atol=1e-5)


def test_a_group_keeps_its_lowest_minimum_although_its_other_descents_stop_early():
    expand = one_by_one(
        lambda x: 30 * np.cos(x[0]) + (x[0] - 7) ** 2,
        lambda x: -30 * np.sin(x) + 2 * (x - 7),
        lambda x: (2 - 30 * np.cos(x))[None],
    )
    starts, groups = np.linspace(-20, 30, 26)[:, None], np.zeros(26, dtype=int)
    found = minimise(expand, starts, groups, Box(np.array([-30.0]), np.array([40.0]), np.ones(1)), 1e-9)
    line = np.linspace(-30, 40, 700_001)
    (winner,) = lowest_of_each(groups, found.around.value)
    assert found.around.value[winner] == pytest.approx((30 * np.cos(line) + (line - 7) ** 2).min(), abs=1e-6)


@pytest.mark.parametrize(("pull", "lowest"), [(-3.0, -1.0), (0.5, 0.0), (3.0, 1.0)])
def test_a_kink_is_crossed_only_if_the_minimum_lies_beyond_it(pull, lowest):
    expand = one_by_one(
        lambda x: x[0] ** 2 + abs(x[0]) - pull * x[0], lambda x: 2 * x + np.sign(x) - pull, lambda x: np.eye(1) * 2
    )
    box = KinkedBox(np.array([-9.0]), np.array([9.0]), np.ones(1), kinks={0: np.zeros(1)})
    found = minimise(expand, np.array([[-2.0], [BESIDE_KINK], [2.0]]), np.arange(3), box, 1e-10)
    np.testing.assert_allclose(found.points, lowest, atol=1e-9)
