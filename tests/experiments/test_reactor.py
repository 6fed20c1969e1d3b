"""The reactor model against direct integrals, and JUNO against its published sensitivity."""

import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.special import ndtr

import juno_207_days
import mobayes
from helpers import published
from mobayes import lbl
from mobayes.experiments.reactor.detector import ENERGIES
from mobayes.experiments.reactor.flux import measured_flux
from mobayes.experiments.spectra import Spectra
from mobayes.globalfit.minimiser import Box, minimise
from mobayes.globalfit.objective import Objective
from mobayes.physics.inverse_beta_decay import positrons
from mobayes.physics.oscillation import PHASE, POTENTIAL, reactor_survival

OWN = """
rate_error = 0.02
cores = [{{ power = 3.0, baseline = {near} }}, {{ power = 2.0, baseline = {far}, error = 0.01 }}]

[[detectors]]
name = "main"
protons = 1e33
efficiency = 0.8
days = 1000
edges = [1.2, 7.2]
bins = [60]
resolution = {{ a = 0.03, b = 0.005 }}
energy_scale = 0.005
resolution_error = 0.05
"""


def own(tmp_path, near=52.0, far=52.6, top="", bottom=""):
    (tmp_path / "own.toml").write_text(top + OWN.format(near=near, far=far) + bottom)
    return tmp_path / "own.toml"


def direct(baselines, dm31, scale=0.0, wider=0.0):
    """The counts of ``OWN`` by a dense sum, with the general probabilities."""
    energies = np.linspace(1.8065, 11, 12_000)
    flux = np.exp(np.interp(energies, ENERGIES, np.log(measured_flux().per_gigawatt_second())))
    arriving = 0
    for power, baseline in zip((3.0, 2.0), baselines, strict=True):
        p = lbl.probabilities(0.307, 0.021748, 0.5, 0, 7.5e-5, dm31, baseline, energies / 1e3, 2.45, antineutrino=True)
        arriving += power * flux * p[:, 0, 0] / (4 * math.pi * (1e5 * baseline) ** 2)
    deposits, cross_sections = positrons(energies)
    widths = (1 + wider) * np.sqrt(0.03**2 * deposits + (0.005 * deposits) ** 2)
    below = [
        np.sum(ndtr((edge / (1 + scale) - deposits) / widths) * cross_sections * arriving)
        for edge in np.linspace(1.2, 7.2, 61)
    ]
    return np.diff(below) * 1e33 * 0.8 * 1000 * 86_400 * (energies[1] - energies[0])


def test_the_cross_section():
    """The values are from an independent implementation of Vogel and Beacom's formula."""
    total = positrons(np.array([3.0, 5.0, 8.0])).cross_section.sum(axis=0)
    assert total * 1e42 == pytest.approx([0.26246, 1.26584, 4.07346], abs=1e-5)


@settings(max_examples=25)
@given(
    st.floats(0.1, 0.5), st.floats(0, 0.05), st.floats(1.5e-3, 3.5e-3), st.sampled_from([1, -1]), st.floats(0.3, 300)
)
def test_the_survival_of_reactor_antineutrinos_is_the_general_probability(s12sq, s13sq, size, sign, baseline):
    energies = ENERGIES[::10] / 1e3
    general = lbl.probabilities(s12sq, s13sq, 0.5, 1, 7.4e-5, sign * size, baseline, energies, 2.45, antineutrino=True)
    own = reactor_survival(
        s12sq, s13sq, 7.4e-5, sign * size, -POTENTIAL * 2.45 / 2 * energies, PHASE * baseline / energies
    )
    assert own == pytest.approx(general[:, 0, 0], abs=1e-8)


@pytest.mark.parametrize(
    ("baselines", "tolerance"),
    [((52.0, 52.6), 3e-4), ((0.4, 1.7), 3e-4), ((30.0, 60.0), 3e-4), ((52.0, 240.0), 1e-3)],  # the last is averaged
)
@pytest.mark.parametrize(("ordering", "dm32"), [("NO", 2.45e-3), ("IO", -3.4e-3)])
def test_counts_match_a_direct_integral(tmp_path, baselines, tolerance, ordering, dm32):
    counts = lbl.spectrum(ordering, own(tmp_path, *baselines), dm32=dm32)
    assert counts == pytest.approx(direct(baselines, dm32 + 7.5e-5), rel=tolerance)


@pytest.mark.parametrize(("scale", "wider"), [(0.01, 0.0), (-0.01, 0.0), (0.0, 0.1)])
def test_the_energy_scale_and_resolution_move_the_fast_oscillation(tmp_path, scale, wider):
    """Two standard deviations, for which a linear change would miss by 1%."""
    counts = lbl.spectrum("NO", own(tmp_path), energy_scale=scale, parameters={"resolution": wider})
    assert counts[:50] == pytest.approx(direct((52.0, 52.6), 2.525e-3, scale, wider)[:50], rel=3e-3)


def test_errors_of_single_bins_are_minimised_in_closed_form(tmp_path):
    experiment = lbl.get_experiment(own(tmp_path, bottom="bin_error = 0.04\nbin_error_width = 0.4\n"))
    mean = lbl.spectrum("NO", experiment)
    counts = np.random.default_rng(0).poisson(1.1 * mean)

    def one_bin(n, m, k=1 / 0.08**2):
        return minimize_scalar(
            lambda f: 2 * (f * m - n + n * math.log(n / f / m) + k * (f - 1 - math.log(f))), bounds=(0.3, 3)
        ).fun

    fit = mobayes.GlobalFit([Spectra(experiment, counts[None])])
    (chi2,) = fit.datasets[0].chi2(fit.expectation("NO").points)
    assert chi2 == pytest.approx(sum(map(one_bin, counts, mean)), abs=1e-4)
    toys = lbl.simulate(3000, "training", experiment).counts[:3000, 20:40].astype(float)
    ratios = toys[:, 1:] / toys[:, :-1] / (mean[21:40] / mean[20:39])
    assert ratios.std() > 0.08 * math.sqrt(2)


def test_near_and_far_detectors_share_the_rate(tmp_path):
    first = OWN.format(near=[0.4, 1.6], far=[0.5, 1.7])
    second = first[first.index("[[detectors]]") :].replace("main", "far")
    (tmp_path / "two.toml").write_text("s13sq = { uniform = [0.005, 0.05], true = 0.03 }\n" + first + second)
    experiment = lbl.get_experiment(tmp_path / "two.toml")
    counts = lbl.spectrum("NO", experiment, parameters={"rate": 0.02})
    result = mobayes.fit(lbl.spectra_term(counts, experiment))
    assert result.NO.best["s13sq"] == pytest.approx(0.03, abs=1e-4)
    assert result.NO.chi2 == pytest.approx(1, abs=0.7)  # the rate's pull, which the flux partly takes over
    assert abs(result.delta_chi2) < 0.05


@pytest.mark.parametrize(
    ("top", "bottom", "cause"),
    [
        ("", "bin_error = 0.01\n", "bin_error_width"),
        ("", "nonlinearity = { energies = [1, 8], values = [0.9, 8.1] }\n", "over the deposited"),
        ("", '[[detectors.backgrounds]]\nname = "a"\nerror = 30\nper_day = 1\nshape = "flat"\n', "share of the rate"),
        ("", '[[detectors.backgrounds]]\nname = "a"\nerror = 0.3\ncounts = [1, 2]\n', "60 values"),
        ("lod = 0.9\n", "", "load"),
    ],
)
def test_bad_files_name_the_cause(cli, tmp_path, top, bottom, cause):
    assert cause in cli.refuses("lbl", "asimov", "--experiment", own(tmp_path, top=top, bottom=bottom))


def test_juno_has_its_published_sensitivity():
    """arXiv:2405.18008, Fig. 7, whose band is ±2%."""
    for years, sigma in {1: 1.20, 4: 2.35, 7: 3.04, 19: 4.68}.items():
        found = lbl.asimov(experiment="juno", exposure=years * 365.25 / 2590)
        assert math.sqrt(found.delta_chi2) == pytest.approx(sigma, rel=0.02)


def test_a_reactors_curve_runs_over_the_exposure(cli, tmp_path):
    records = cli.json(
        "lbl", "curve", "--experiment", "juno", "--points", 2, "--method", "llh", "-o", tmp_path / "a.pdf"
    )
    assert [each["exposure"] for each in records] == [0.5, 1, 0.5, 1]
    assert records[1]["delta_chi2"] == pytest.approx(lbl.asimov(experiment="juno").delta_chi2)


def test_a_beam_joins_juno_and_takes_its_solar_parameters():
    joint = lbl.get_experiment(["nova-free", "juno"])
    assert joint.priors().NO.dm21 == lbl.get_experiment("juno").priors().NO.dm21
    assert joint.priors().NO.theta13 == lbl.get_experiment("nova-free").priors().NO.theta13
    apart = sum(lbl.asimov(experiment=each, toys=0).delta_chi2 for each in ("nova-free", "juno"))
    assert lbl.asimov(experiment=joint).delta_chi2 > apart + 3  # their wrong-ordering splittings disagree


@pytest.mark.parametrize("toys", [2, pytest.param(40, marks=pytest.mark.full)])
@pytest.mark.parametrize("exposure", [0.03, 1])
def test_the_global_fit_finds_the_deepest_of_junos_minima(exposure, toys):
    experiment = lbl.get_experiment("juno").with_exposure(exposure)
    spectra = Spectra(experiment, lbl.simulate(toys // 2, "training", experiment, seed=1).counts)
    for ordering in ("NO", "IO"):
        objective, sizes = (
            Objective([spectra], experiment.priors().under(ordering), ordering),
            np.linspace(1.5e-3, 3.5e-3, 201),
        )
        others = np.flatnonzero(objective.high > objective.low)[1:]
        box = Box(
            objective.low[others],
            objective.high[others],
            np.array([objective.priors[k].high - objective.priors[k].low for k in others]),
        )
        for toy, found in enumerate(mobayes.GlobalFit([spectra]).best_fit(ordering).chi2):

            def expand(nodes, values, objective=objective, others=others, sizes=sizes, toy=toy):
                points = np.tile(objective.guess, (len(nodes), 1))
                points[:, 0], points[:, others] = sizes[nodes], values
                return objective.expand(points, np.full(len(nodes), toy), others, convex=True)

            scan = minimise(expand, np.tile(objective.guess[others], (201, 1)), np.arange(201), box, 0.01).around.value
            assert sum(a > b < c for (a, b), (_, c) in pairwise(pairwise(scan))) > 4
            assert scan.min() - 1.5 < found <= scan.min() + 1e-3  # the scan's step is two standard deviations


def test_junos_207_days(tmp_path):
    preset = juno_207_days.write(published("releases/juno-2026-digitised"), tmp_path)
    alone = mobayes.fit("own", presets={"own": preset})
    assert alone.NO.best["dm31"] == pytest.approx(1.958e-3, abs=1e-5)
    near = {
        "type": "oscillation",
        "convention": "dm31",
        "NO": {"splitting": [2.5e-3, 1.2e-4]},
        "IO": {"splitting": [2.48e-3, 1.2e-4]},
    }
    found = mobayes.fit("own+near", presets={"own": preset, "near": near})
    assert (found.NO.best["dm31"], found.IO.best["dm31"]) == pytest.approx((2.509e-3, -2.482e-3), abs=1e-5)
    assert found.delta_chi2 == pytest.approx(0.31, abs=0.4)
    assert found.NO.best["s12sq"] == pytest.approx(0.3036, abs=0.006)
    assert found.NO.best["dm21"] == pytest.approx(7.388e-5, abs=0.09e-5)
