"""Several spectra in one likelihood, which share δCP and θ23."""

import math

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.special import logsumexp

import mobayes
from brute_force import rule
from direct import deviance, spectra
from mobayes import lbl
from mobayes.experiments.toml.priors import Distribution
from mobayes.globalfit.term.by_rules import ProductRuleLikelihood
from mobayes.physics.masses import Masses
from models import tabulated

FREE = lbl.get_experiment("nova-free")
OSC = mobayes.likelihood("osc")
SPLITTINGS = {"NO": 2.44e-3, "IO": -2.55e-3}


def only(experiment, *names):
    channels = tuple(each for each in experiment.channels if each.name in names)
    kept = tuple(each for each in experiment.normalisations if set(each.channels) <= set(names))
    return replace(experiment, name="-".join(names), channels=channels, normalisations=kept)


def asimov_term(experiment, **truth):
    return lbl.spectra_term(lbl.spectrum("NO", experiment, **truth), experiment)


def log_l(likelihood, ordering):
    (term,) = (each for each in likelihood.factors if each.tabulated)
    return float(term.log_likelihood(Masses(ordering, 0, 0, 0, 7.53e-5, SPLITTINGS[ordering] + 7.53e-5)))


@pytest.mark.parametrize(
    "split",
    [
        pytest.param([("numu", "nue"), ("numubar", "nuebar")], marks=pytest.mark.full),
        [("nue",), ("numu", "numubar"), ("nuebar",)],
    ],
)
def test_parts_of_an_experiment_give_the_result_of_the_whole(split):
    likelihood = OSC
    for names in split:
        likelihood += asimov_term(only(FREE, *names))
    parts, whole = mobayes.evidence("D", likelihood), mobayes.evidence("D", OSC + asimov_term(FREE))
    assert parts.ln_b == pytest.approx(whole.ln_b, abs=parts.ln_b_error)
    assert parts.ln_b == pytest.approx(1.744, abs=2e-3)
    assert any("share δCP and θ23" in note for note in parts.notes)


def test_two_baselines_agree_with_a_direct_integral_and_keep_their_own_energy_scales():
    near = replace(only(FREE, "numu", "nue"), name="near", baseline=600.0, energy_scale=0.02)
    far = replace(only(FREE, "numubar", "nuebar"), name="far", energy_scale=0.03, exposure=4.0)
    rng = np.random.default_rng(3)
    seen = {each: rng.poisson(lbl.spectrum("NO", each)).astype(float) for each in (near, far)}
    (joint,) = (lbl.spectra_term(seen[near], near) + lbl.spectra_term(seen[far], far)).factors
    s23sq, weights = rule(np.array([0.4, 0.5, 0.6]), 14)
    delta = np.arange(24)[:, None] * math.tau / 24
    pulls = np.linspace(-5, 5, 41)
    prior = np.exp(-(pulls**2) / 2) / np.exp(-(pulls**2) / 2).sum()
    for ordering, dm32 in SPLITTINGS.items():
        by_angles = 0.0
        for experiment, counts in seen.items():
            means = [spectra(experiment, dm32, delta, s23sq, pull * experiment.energy_scale) for pull in pulls]
            chi2 = np.array([deviance(counts[None], each.reshape(-1, len(counts)))[0] for each in means])
            by_angles = by_angles + logsumexp(-chi2 / 2, b=prior[:, None], axis=0)
        direct = logsumexp(by_angles, b=np.tile(weights, 24) / (24 * weights.sum()))
        models, counts = [tabulated(each, ordering) for each in seen], [each.counts[0] for each in joint.datasets]
        found = ProductRuleLikelihood(models, counts, 3e-3).marginal(np.array([7.53e-5]), np.array([abs(dm32)]))
        assert found.item() == pytest.approx(direct, abs=1e-3)


def test_the_order_of_the_terms_and_the_cut_of_the_circle_do_not_matter():
    circle = Distribution(uniform=(-math.pi, math.pi), true=0.0)
    recut = replace(only(FREE, "nuebar"), NO=replace(FREE.NO, delta=circle), IO=replace(FREE.IO, delta=circle))
    first, second = asimov_term(only(FREE, "numu", "nue")), asimov_term(recut)
    assert log_l(OSC + first + second, "IO") == pytest.approx(log_l(second + OSC + first, "IO"), abs=1e-6)


def test_other_priors_on_a_shared_angle_are_refused():
    wider = replace(only(FREE, "nuebar"), NO=replace(FREE.NO, s23sq=Distribution(uniform=(0.3, 0.7))))
    with pytest.raises(mobayes.InputError, match="different assumptions about s23sq"):
        asimov_term(only(FREE, "nue")) + asimov_term(wider)


def test_spectra_that_do_not_fit_at_the_same_angles_are_refused():
    precise = only(FREE, "nue", "nuebar").with_exposure(6)
    low, high = (lbl.spectrum("NO", precise, s23sq=each) for each in (0.41, 0.59))
    one, two = lbl.spectra_term(low, precise, name="one"), lbl.spectra_term(high, precise, name="two")
    with pytest.raises(mobayes.InputError, match=r"'one\+two' fit neither ordering"):
        OSC + one + two
