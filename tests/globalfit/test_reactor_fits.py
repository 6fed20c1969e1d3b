"""Spectra that measure dm21 far better than the oscillation term does, and two spectra at once."""

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.special import logsumexp

import mobayes
from brute_force import rule
from direct import deviance, spectra
from mobayes import lbl

REACTOR = """
baseline = 52.5
density = 2.45
fit_range = [2.2e-3, 2.8e-3]
spectrum = { mean = 0.004, width = 0.0013 }
NO = { dm32 = { uniform = [2.3e-3, 2.6e-3], true = 2.43e-3 }, delta = { uniform = [0, 6.2832] }, s23sq = 0.5 }
IO = { dm32 = { uniform = [-2.7e-3, -2.4e-3] }, delta = { uniform = [0, 6.2832] }, s23sq = 0.5 }

[[channels]]
name = "nuebar"
initial = "e"
final = "e"
antineutrino = true
range = [0.002, 0.008]
bins = 60
events = 1e5
resolution = 0.02
"""


@pytest.fixture
def reactor(tmp_path):
    (tmp_path / "reactor.toml").write_text(REACTOR)
    return lbl.get_experiment(tmp_path / "reactor.toml")


def ln_mean_likelihood(experiment, counts, ordering):
    """ln of the counts' likelihood averaged over the posterior of prior D with osc, which is two Gaussians / dm21 dm31.

    Three passes of a Gauss-Legendre grid close in on the peak.
    """
    sign = 1 if ordering == "NO" else -1

    def ln_posterior(dm21, abs_dm31):
        return -0.5 * ((dm21 - 7.5e-5) / 2e-6) ** 2 - 0.5 * ((abs_dm31 - 2.5e-3) / 3e-5) ** 2 - np.log(dm21 * abs_dm31)

    def grid(box):
        (x, wx), (y, wy) = (rule(np.array(side), 28) for side in box)
        return *(each.ravel() for each in np.meshgrid(x, y)), np.outer(wy, wx).ravel()

    box = [(6.3e-5, 8.7e-5), (2.32e-3, 2.68e-3)]
    x, y, w = grid(box)
    without = logsumexp(ln_posterior(x, y), b=w)
    for _ in range(3):
        x, y, w = grid(box)
        chi2 = deviance(counts[None], spectra(experiment, sign * y - x, 0.0, 0.5, dm21=x, panels=120))[0]
        values = ln_posterior(x, y) - chi2 / 2
        near = values > values.max() - 14
        box = [(v[near].min() - np.ptp(v) / 16, v[near].max() + np.ptp(v) / 16) for v in (x, y)]
    return logsumexp(values, b=w) - without


@pytest.mark.parametrize("exposure", [pytest.param(1, marks=pytest.mark.full), 10])
def test_a_reactor_spectrum_agrees_with_an_independent_integral(reactor, exposure):
    experiment = reactor.with_exposure(exposure)
    counts = np.random.default_rng(exposure).poisson(lbl.spectrum("NO", experiment)).astype(float)
    alone = mobayes.evidence("D", "osc").to_dict()
    record = mobayes.evidence("D", mobayes.likelihood("osc") + lbl.spectra_term(counts, experiment)).to_dict()
    assert record["ln_b_error"] < 0.005
    for ordering in ("NO", "IO"):
        gain = record[ordering]["ln_z"] - alone[ordering]["ln_z"]
        assert gain == pytest.approx(ln_mean_likelihood(experiment, counts, ordering), abs=record["ln_b_error"])


def test_fine_bins_with_an_energy_scale_match_direct_integration(reactor):
    fine = replace(reactor, energy_scale=0.005, channels=(replace(reactor.channels[0], bins=200, resolution=0.012),))
    expected = spectra(fine, 2.43e-3, 1.0, 0.4, scale=0.004, panels=600)
    np.testing.assert_allclose(lbl.spectrum("NO", fine, energy_scale=0.004), expected, rtol=1e-5)


def term(experiment, name, truth="NO"):
    experiment = replace(lbl.get_experiment(experiment), name=name)
    return lbl.spectra_term(lbl.spectrum(truth, experiment), experiment)


@pytest.mark.parametrize(
    ("first", "second", "truth", "cause"),
    [
        ("nova-free", "nova-paper", "NO", "different assumptions about delta"),
        ("nova-paper", "nova-paper", "NO", "count twice"),
    ],
)
def test_spectra_whose_product_is_not_their_joint_likelihood_are_refused(first, second, truth, cause):
    with pytest.raises(mobayes.InputError, match=cause):
        term(first, "one") + term(second, "two", truth)


def test_spectra_that_share_no_free_parameter_multiply(reactor):
    assert (term("nova-free", "beam") + term(reactor, "reactor")).name == "spectra(beam)+spectra(reactor)"
    halves = mobayes.likelihood("osc") + term("nova-paper", "one") + term("nova-paper", "two", "IO")
    doubled = lbl.get_experiment("nova-paper").with_exposure(2)
    whole = mobayes.likelihood("osc") + lbl.spectra_term(lbl.spectrum("NO") + lbl.spectrum("IO"), doubled)
    assert mobayes.evidence("D", halves).ln_b == pytest.approx(mobayes.evidence("D", whole).ln_b, abs=2e-3)
