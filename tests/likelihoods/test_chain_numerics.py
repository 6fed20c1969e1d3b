"""The fit to a chain's samples: its error, its ends and its sharp structure, against the exact likelihood."""

import numpy as np
import pytest

import mobayes
from mobayes.likelihoods.curves.histogram import variance_of_sum
from synthetic import SHAPES, chain, exact_ln_b, nested, write_cobaya

OSC = mobayes.likelihood("osc")
PRIORS = ["A", "D", "E"]


def pulls(shape, values, weights, nested=False):
    found = mobayes.table(PRIORS, OSC + mobayes.sum_samples(values, weights, nested=nested))
    assert max(each.ln_b_error for each in found) < 0.25
    return (np.array([each.ln_b for each in found]) - exact_ln_b(shape, *PRIORS)) / [each.ln_b_error for each in found]


@pytest.mark.parametrize("chains", [3, pytest.param(60, marks=pytest.mark.full)])
def test_reported_errors_cover_the_truth(chains):
    cases = [("planck", 1000), ("flat-top", 2000), ("desi-w0wa", 3000), ("desi", 20_000)]
    found = [
        pulls(shape, *chain(SHAPES[shape], effective, [effective, seed]))
        for shape, effective in cases
        for seed in range(chains)
    ]
    assert (np.abs(found) < 2).mean(axis=0).min() >= (0.9 if chains > 50 else 0.8)
    assert np.abs(np.mean(found, axis=0)).max() < (0.5 if chains > 50 else 0.9)
    assert 0.5 < np.std(found) < 1.3


@pytest.mark.parametrize("chains", [2, pytest.param(40, marks=pytest.mark.full)])
@pytest.mark.parametrize(
    ("shape", "effective", "limits"),
    [
        ("bound-0.12", 3000, {"start": 0.06}),
        ("desi", 5000, {"start": 0.059}),
        ("planck", 2000, {"start": 0.07}),
        ("wide", 3000, {"stop": 0.6}),
        ("step", 10_000, {}),
    ],
)
def test_errors_cover_a_short_range_and_a_step(shape, effective, limits, chains):
    found = np.abs([pulls(shape, *chain(SHAPES[shape], effective, seed, **limits)) for seed in range(chains)])
    assert found.max() < 3.5
    if chains > 30:
        assert (found < 2).mean(axis=0).min() >= 0.9


def test_errors_cover_a_nested_run():
    for seed in range(3):
        values, weights, _ = nested(SHAPES["planck"], 500, seed)
        assert np.abs(pulls("planck", values, weights, nested=True)).max() < 3


def test_a_step_is_followed_and_a_smooth_chain_gets_none():
    stepped = mobayes.sum_samples(*chain(SHAPES["step"], 20_000, 0))
    assert stepped.curve(0.085) - stepped.curve(0.095) == pytest.approx(2.14, abs=0.25)
    assert not mobayes.sum_samples(*chain(SHAPES["bound-0.12"], 20_000, 0)).density.sharp_at


def test_rounded_samples_are_not_taken_for_peaks():
    values, weights = chain(SHAPES["planck"], 5000, 0)
    assert np.abs(pulls("planck", values.round(3), weights)).max() < 3


@pytest.mark.parametrize("seed", range(6))
def test_the_continuation_never_rises(seed):
    term = mobayes.sum_samples(*chain(SHAPES["wide"], 300, seed, start=0.06, stop=0.3))
    low, high = term.covered
    assert (np.diff(term.curve(np.linspace(high, 50, 200))) <= 0).all()
    assert (np.diff(term.curve(np.linspace(low, 0, 200))) <= 0).all()


@pytest.mark.parametrize(
    ("shape", "limits", "cause"),
    [("desi", {"start": 0.1}, "above the NO floor"), ("planck", {"stop": 0.11}, "does not cover")],
)
def test_a_range_whose_continuation_decides_is_refused(shape, limits, cause):
    term = mobayes.sum_samples(*chain(SHAPES[shape], 3000, 0, **limits))
    with pytest.raises(mobayes.InputError, match=cause):
        mobayes.evidence("E", OSC + term)


def test_variance_allows_for_autocorrelation():
    rng, series = np.random.default_rng(0), np.zeros((4000, 200))
    for row in range(1, len(series)):
        series[row] = 0.8 * series[row - 1] + rng.normal(size=200)
    assert variance_of_sum(series).mean() == pytest.approx(4000 / (1 - 0.8) ** 2, rel=0.07)


def test_repeating_rows_adds_no_information():
    values, weights = chain(SHAPES["planck"], 1000, 1)
    once, repeated = (
        mobayes.evidence("A", OSC + mobayes.sum_samples(np.repeat(values, n), np.repeat(weights, n))) for n in (1, 20)
    )
    assert repeated.ln_b == pytest.approx(once.ln_b, abs=0.3 * once.ln_b_error)
    assert repeated.ln_b_error == pytest.approx(once.ln_b_error, rel=0.2)


def test_a_detection_far_above_both_floors():
    found = mobayes.table(PRIORS, OSC + mobayes.sum_samples(*chain(SHAPES["detection"], 5000, 0)))
    assert [each.ln_b for each in found] == pytest.approx(exact_ln_b("detection", *PRIORS), abs=0.02)


def test_a_posterior_from_mobayes_is_no_likelihood(cli, tmp_path):
    mobayes.posterior("D", "osc+cosmo09").save(tmp_path / "post")
    chain_options = ("--sum-chain", tmp_path / "post", "--sum-column", "sum")
    assert "posterior from mobayes" in cli.refuses("evidence", "--param", "D", "--data", "osc", *chain_options)


def test_a_table_of_results_beside_a_chain_does_not_hide_its_root(tmp_path):
    root = write_cobaya(tmp_path / "lcdm", *chain(SHAPES["planck"], 1000, 1))
    (tmp_path / "lcdm.csv").write_text("param,ln_b\nD,1.0\n")
    assert mobayes.read_chain(root).facts["format"] == "Cobaya"
