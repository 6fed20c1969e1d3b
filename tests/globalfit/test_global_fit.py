"""Unlike data sets in one fit, against dense grids and closed forms."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import logsumexp

import mobayes
from helpers import ROOT
from mobayes import Dataset, GlobalFit, InputError, ParameterPrior, SimulatedDataset, lbl
from mobayes.experiments.spectra import Spectra


@dataclass(frozen=True)
class Beam(Dataset):
    """Two octants, a δCP that the orderings pull apart, and a splitting."""

    name: str = "beam"
    appearance: float = 0.62
    contains: tuple = ()
    parameters = ("dm32", "s23sq", "delta")

    def chi2(self, points):
        return self.formula(points.ordering, points.dm32, points.s23sq, points.delta)

    def formula(self, ordering, dm32, s23sq, delta):
        rate = s23sq * (1.1 if ordering == "NO" else 0.9) - 0.1 * np.sin(delta)
        depth = 4 * s23sq * (1 - s23sq)
        return (
            ((rate - self.appearance) / 0.04) ** 2 + ((depth - 0.98) / 0.01) ** 2 + ((abs(dm32) - 2.45e-3) / 4e-5) ** 2
        )


class Reactor(Dataset):
    name, parameters, contains = "reactor", ("s13sq",), ("Daya Bay",)
    nuisances = {"flux": ParameterPrior.normal(0.0, 0.03)}  # noqa: RUF012

    def chi2(self, points):
        return ((points.s13sq * (1 + points["flux"]) - 0.024) / 0.0004) ** 2


@dataclass(frozen=True)
class Gauge(SimulatedDataset):
    """It reads s23² with an error of 0.01."""

    readings: np.ndarray
    name, parameters = "gauge", ("s23sq",)

    @property
    def toys(self):
        return len(self.readings)

    def chi2(self, points):
        return ((points.s23sq - self.readings[points.toy, 0]) / 0.01) ** 2

    def expected(self, points):
        return points.s23sq[:, None]

    def fluctuated(self, expected, rng):
        return rng.normal(expected, 0.01)

    def with_data(self, data):
        return Gauge(data)


def midpoints(low, high, count):
    return low + (high - low) * (np.arange(count) + 0.5) / count


def on_grid(ordering, *beams):
    """χ² as [dm32, s23sq, delta] over the default priors."""
    axes = np.ix_(midpoints(1e-3, 5e-3, 400), midpoints(0.2, 0.8, 200), midpoints(0, math.tau, 60))
    return sum(beam.formula(ordering, *axes) for beam in beams)


@pytest.mark.parametrize("ordering", ["NO", "IO"])
def test_two_beams_share_their_angles(ordering):
    beams = Beam(), Beam("other", appearance=0.5)
    fit, chi2 = GlobalFit(beams), on_grid(ordering, *beams)
    best, evidence = fit.best_fit(ordering), fit.evidence(ordering)
    assert best.free == ("dm32", "delta", "s23sq")
    assert chi2.min() - 0.1 < best.chi2[0] <= chi2.min()
    assert evidence.ln_z[0] == pytest.approx(logsumexp(-chi2 / 2, b=1 / chi2.size), abs=4 * evidence.error[0])
    assert fit.profile(ordering, "s23sq", midpoints(0.2, 0.8, 200)[[70, 120]])[:, 0] == pytest.approx(
        chi2.min(axis=(0, 2))[[70, 120]], abs=0.1
    )


def test_a_preset_is_a_data_set():
    fit = GlobalFit([mobayes.likelihood("nufit6.0")])
    normal, inverted = fit.evidence("NO"), fit.evidence("IO")
    assert fit.best_fit("IO").chi2[0] == pytest.approx(6.1, abs=1e-5)
    (preset,) = mobayes.likelihood("nufit6.0").terms
    for found, measured, penalty in ((normal, preset.NO, 0), (inverted, preset.IO, 3.05)):
        share_of_prior = math.tau * measured.dm21[1] * measured.large[1] / (1.2e-4 * 4e-3)
        assert found.ln_z[0] == pytest.approx(math.log(share_of_prior) - penalty, abs=4 * found.error[0])


def test_a_measured_angle_has_a_prior_that_is_flat_in_its_squared_sine():
    fit = GlobalFit([Reactor()])
    assert fit.best_fit("NO").point.s13sq == pytest.approx(0.024, rel=1e-4)
    flux = midpoints(-0.2, 0.2, 400)
    mean_width = np.average(0.0004 / (1 + flux), weights=np.exp(-0.5 * (flux / 0.03) ** 2))
    found = fit.evidence("NO")
    assert found.ln_z[0] == pytest.approx(math.log(math.sqrt(math.tau) * mean_width / 0.0999), abs=4 * found.error[0])
    assert fit.profile("NO", "s13sq", [0.025])[0] == pytest.approx(0.001**2 / (0.0004**2 + 0.00075**2), rel=1e-4)


def test_a_reactor_replaces_a_beams_constraint_on_theta13_and_is_not_added_to_it():
    experiment = lbl.get_experiment(ROOT / "tests" / "pinned" / "beam.toml")  # whose prior is 0.0216 ± 0.0006
    spectra = Spectra(experiment, lbl.spectrum("NO", experiment, parameters={"theta13": math.asin(0.024**0.5)})[None])
    assert GlobalFit([spectra]).best_fit("NO").point.s13sq == pytest.approx(0.0216, abs=2e-4)
    both = GlobalFit([Reactor(), spectra]).best_fit("NO")
    assert (both.chi2[0], both.point.s13sq[0]) == pytest.approx((0, 0.024), abs=1e-5)
    assert "reactor/flux" in both.free and "flux" in both.free


def test_given_priors_take_the_place_of_the_default_ones():
    fit = GlobalFit([Beam()], priors={"NO": {"delta": 1.0, "s23sq": {"normal": [0.45, 0.001]}}})
    assert (fit.best_fit("NO").point.delta, fit.best_fit("NO").point.s23sq) == pytest.approx((1, 0.45), abs=1e-3)
    assert "delta" in fit.best_fit("IO").free
    with pytest.raises(InputError, match="s13sq"):
        GlobalFit([Beam()], priors={"s13": 0.02})


def test_toys_of_a_data_set_are_fitted_together():
    truth, toys = GlobalFit([Gauge(np.array([[0.5]]))]).simulate("IO", 500, np.random.default_rng(0))
    readings = toys.datasets[0].readings[:, 0]
    assert (readings - truth.s23sq).std() == pytest.approx(0.01, rel=0.15)
    assert toys.best_fit("IO").point.s23sq == pytest.approx(np.clip(readings, 0.2, 0.8), abs=1e-4)
    with pytest.raises(InputError, match="no toys of 'beam'"):
        GlobalFit([Beam()]).simulate("NO", 5, np.random.default_rng(0))


def test_terms_of_two_data_sets_integrate_their_angles_once():
    beams, base = (Beam(), Beam("other", appearance=0.5)), mobayes.likelihood("juno2026")
    apart = mobayes.evidence("D", base + GlobalFit(beams[:1]).term() + GlobalFit(beams[1:]).term())

    def by_hand(masses):
        axes = np.ix_(midpoints(0.2, 0.8, 200), midpoints(0, math.tau, 60))
        chi2 = sum(beam.formula(masses.ordering, 2.45e-3, *axes) for beam in beams)
        return logsumexp(-chi2 / 2, b=1 / chi2.size) - ((abs(masses.dm31 - masses.dm21) - 2.45e-3) / 4e-5) ** 2

    exact = mobayes.evidence("D", base + mobayes.Custom(by_hand, name="by hand"))
    assert apart.ln_b_error < 0.01
    assert (apart.NO.ln_z, apart.IO.ln_z) == pytest.approx((exact.NO.ln_z, exact.IO.ln_z), abs=4 * apart.ln_b_error)


@pytest.mark.parametrize(
    ("others", "cause"),
    [
        ([Beam("again", contains=("t2k",))], "both contain T2K"),
        (["nufit6.0"], "count twice"),
        (["osc"], "no list `contains`"),
        (["nova2025"], "found at its own δCP"),
        (["desi-dr2"], "no oscillation measurement"),
    ],
)
def test_data_that_do_not_add_up_are_refused(others, cause):
    others = [mobayes.likelihood(each) if isinstance(each, str) else each for each in others]
    with pytest.raises(InputError, match=cause):
        GlobalFit([Beam(contains=("T2K",)), *others])


def test_a_term_is_refused_beside_a_fit_that_holds_its_experiment():
    with pytest.raises(InputError, match="count twice"):
        mobayes.likelihood("nufit6.0") + GlobalFit([Beam(contains=("T2K",))]).term()


def test_a_fault_in_a_data_set_is_named():
    class Broken(Beam):
        def chi2(self, points):
            return np.where(points.s23sq > 0.5, np.nan, 0.0)

    with pytest.raises(mobayes.ComputationError, match="'beam' is NaN"):
        GlobalFit([Broken()]).best_fit("NO")
    with pytest.raises(InputError, match="physical range"):
        GlobalFit([Beam()]).best_fit("NO", {"s23sq": 45})


def test_priors_that_are_given_leave_the_range_of_the_fit_as_it_was():
    from mobayes.experiments.spectra import Spectra

    juno = Spectra(mobayes.lbl.get_experiment("juno"))
    plain, given = mobayes.GlobalFit([juno]), mobayes.GlobalFit([juno], {"s13sq": 0.0216})
    assert given.priors.NO.dm32.bounds == plain.priors.NO.dm32.bounds != (1e-3, 5e-3)


def test_equal_counts_of_one_experiment_are_refused_twice():
    from mobayes.experiments.spectra import Spectra

    experiment = mobayes.lbl.get_experiment("nova-free")
    counts = mobayes.lbl.spectrum("NO", experiment)[None]
    with pytest.raises(mobayes.InputError, match="count twice"):
        mobayes.GlobalFit([Spectra(experiment, counts), Spectra(experiment, counts.copy())])
