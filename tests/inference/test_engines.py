"""One suite for every engine."""

import math
import os
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mobayes
from mobayes.inference.engines.callbacks import callbacks
from mobayes.inference.problem import Problem
from mobayes.priors import PRIORS
from mobayes.study.runs import average, error_of_ln_b

NEEDS_POLYCHORD = pytest.mark.skipif(not find_spec("pypolychord"), reason="PolyChord is not installed")
SAMPLERS = ["dynesty", pytest.param("polychord", marks=NEEDS_POLYCHORD)]
ENGINES = ["quadrature", *SAMPLERS]


def with_custom(function):
    return mobayes.likelihood("osc") + mobayes.Custom(function, name="mine")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("prior", "expected"),  # ln Z and KL of NO and IO, from tests/reference
    [
        ("A", (-13.31965, 11.24886, -18.37537, 14.25911)),
        pytest.param("E", (-33.13000, 30.47423, -35.16330, 30.76868), marks=pytest.mark.full),
    ],
)
def test_evidence_and_kl_within_their_errors(engine, prior, expected):
    result = mobayes.evidence(prior, "osc+cosmo09", engine=engine, nlive=80, seed=1, workers=2)
    for side, ln_z, kl in ((result.NO, *expected[:2]), (result.IO, *expected[2:])):
        assert abs(side.ln_z - ln_z) < 4 * side.ln_z_error + 1e-5
        assert abs(side.kl - kl) < 4 * side.kl_error
        assert side.ln_z_error < 0.7
    assert result.engine == engine


@pytest.mark.full
@pytest.mark.parametrize("engine", ENGINES)
def test_zero_likelihood_keeps_its_prior_volume(engine):
    """Dropping the 90% of the prior that has zero likelihood would raise ln Z by 2.3."""
    data = with_custom(lambda m: np.where(m.lightest < 10**-5.3, 0.0, -np.inf))
    side = mobayes.evidence("D", data, engine=engine, nlive=80, seed=2, workers=2).NO
    assert abs(side.ln_z - (-11.768341 + math.log(0.1))) < 4 * side.ln_z_error + 1e-6 < 2


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("function", "cause"),
    [(lambda m: 1 / 0, "ZeroDivisionError"), (lambda m: math.nan, "NaN"), (lambda m: -math.inf, "zero wherever")],
)
def test_broken_likelihood_gives_no_number(engine, function, cause):
    with pytest.raises(mobayes.ComputationError, match=cause):
        mobayes.evidence("D", with_custom(function), engine=engine, nlive=25)


@pytest.mark.parametrize("engine", SAMPLERS)
@pytest.mark.full
def test_seeds_chains_and_figures(engine, cli, tmp_path, monkeypatch, drawn):
    import anesthetic

    monkeypatch.chdir(tmp_path)
    options = {"engine": engine, "nlive": 25, "repeats": 2, "seed": 2**40}
    direct = mobayes.evidence("D", with_custom(lambda m: 0), **options)
    assert os.listdir() == []
    (stored,) = mobayes.run_job({"params": "D", "data": with_custom(lambda m: 0), **options}, "job", workers=2)
    assert (stored.ln_b, stored.IO.kl) == (direct.ln_b, direct.IO.kl)
    assert stored.NO.ln_z_std > 0
    assert stored.pull == pytest.approx(stored.ln_b / stored.ln_b_error, abs=1e-3)
    assert "standard errors" in str(stored)

    chains = [anesthetic.read_chains(f"job/chains/D_osc+mine_IO_00{k}") for k in (0, 1)]
    assert np.mean([chain.logZ() for chain in chains]) == pytest.approx(stored.IO.ln_z, abs=1e-9)
    m1, m2, m3, total = (chains[0][name].to_numpy() for name in ("m1", "m2", "m3", "sum"))
    np.testing.assert_allclose(m1 + m2 + m3, total)
    assert chains[0]["abs_dm31"].mean() == pytest.approx(2.5e-3, abs=3e-5)
    cli.ok("plot", "job", "--kind", "corner", "-o", "corner.png")
    assert [len(axes.patches) for axes in drawn[-1].axes if not axes.collections] == [2] * 4  # NO and IO
    assert [len(axes.collections) for axes in drawn[-1].axes if axes.collections] == [4] * 6


@NEEDS_POLYCHORD
def test_exception_in_the_prior_is_not_swallowed():
    class Failing(type(PRIORS["D"])):
        def from_cube(self, cube):
            return [1 / 0] if cube[0] > 0.9 else super().from_cube(cube)

    with pytest.raises(mobayes.ComputationError, match="ZeroDivisionError"):
        mobayes.evidence(Failing(), "osc", engine="polychord", nlive=25)


def test_absent_polychord_names_the_alternatives(cli, monkeypatch):
    monkeypatch.setattr("mobayes.inference.engines.polychord.find_spec", lambda name: None)
    message = cli.refuses("evidence", "--param", "D", "--data", "osc", "--engine", "PolyChord")
    assert all(word in message for word in ("github.com/PolyChord", "dynesty", "quadrature"))


def test_hopeless_points_slope_and_stay_above_polychords_zero():
    _, log_e = callbacks(Problem(PRIORS["E"], mobayes.likelihood("osc+cosmo09"), "IO"), 10)
    _, log_a = callbacks(Problem(PRIORS["A"], mobayes.likelihood("osc+katrin"), "NO"), 10)
    for values in (
        [log_e(np.array([total, 7.5e-5, 2.5e-3])) for total in (1e-6, 0.05, 0.1, 0.1008)],
        [log_a(np.array([0.1, 20, -5, -4, heavy])) for heavy in (170, 149, 60, 20, 0)],
    ):
        assert values[0] > -1e30
        assert np.all(np.diff(values) > 0)


@given(st.lists(st.floats(-40, -10), min_size=2, max_size=8), st.floats(0.01, 0.7))
def test_standard_error_is_the_larger_of_scatter_and_own_error(values, error):
    mean = average([mobayes.Evidence(value, error, -value, error) for value in values])
    assert (mean.ln_z, mean.kl_std) == pytest.approx((np.mean(values), np.std(values, ddof=1)), abs=1e-9)
    assert mean.ln_z_error == pytest.approx(max(np.std(values, ddof=1), error) / math.sqrt(len(values)))


def test_the_error_of_many_repeats_covers_their_common_bias():
    """Ideal runs on ln L = −X/width, whose evidence is the width: each point's volume shrinks by a Beta(nlive, 1)."""
    nlive, width, rng = 25, 1e-6, np.random.default_rng(0)
    runs = []
    for _ in range(150):
        log_l = -np.cumprod(rng.beta(nlive, 1, 30 * nlive)) / width
        assumed = (nlive / (nlive + 1)) ** np.arange(len(log_l) + 2)  # the volumes that anesthetic takes
        weights = np.exp(log_l) * (assumed[:-2] - assumed[2:]) / 2
        ln_z = math.log(weights.sum())
        kl = np.average(log_l, weights=weights) - ln_z
        runs.append(mobayes.Evidence(ln_z, math.sqrt(kl / nlive), kl))
    mean = average(runs)
    assert 3 * mean.ln_z_std / math.sqrt(len(runs)) < mean.ln_z - math.log(width) < 1.5 * mean.ln_z_error


@pytest.mark.parametrize(("miss", "error"), [(0.0, 0.5), (1.4, 0.5), (1.6, 1.6), (-4.0, 4.0)])
def test_a_sampler_that_misses_the_quadrature_gets_a_wider_error(miss, error):
    normal = mobayes.Evidence(-10 + miss, 0.3, 10, runs=5, quadrature_ln_z=-10)
    found, remarks = error_of_ln_b(normal, mobayes.Evidence(-12, 0.4, 10, runs=5, quadrature_ln_z=-12))
    assert found == pytest.approx(error)
    assert any("ln B = 2.000" in remark for remark in remarks) == (error > 0.5)
