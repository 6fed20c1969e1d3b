"""Daya Bay's full release (doi:10.5281/zenodo.17587229): 21 spectra, of eight detectors in three periods.

The flux is Huber and Mueller's times 1 + w(E), with w free at 19 knots. Every uncertainty that the release states is a
linear pull, whose effect is taken at the release's own oscillation parameters.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mobayes.experiments.parameter_priors import OscillationPriors
from mobayes.experiments.rates.design import Contribution, Design, Pull, Sample
from mobayes.experiments.reactor.description import borrowed_priors
from mobayes.experiments.reactor.detector import ENERGIES, Detector, Leakage, resolution_from
from mobayes.experiments.reactor.flux import MEV_PER_JOULE, falling_spectrum, hats
from mobayes.experiments.reactor.paths import SharedPath, per_area, relative
from mobayes.experiments.releases.events import Events
from mobayes.experiments.toml.priors import Distribution, GivenPriors, Overrides
from mobayes.formats.release_folder import ReleaseFolder
from mobayes.physics.masses import Array

PERIODS = {"6AD": 6, "8AD": 8, "7AD": 7}  # and the number of detectors that ran
_DENSITY = 2.6  # g/cm³. Matter changes P by less than 1e-4
_FIT_RANGE = (1e-3, 5e-3)
_STEP = 0.1  # standard deviations, in the difference that gives a pull's slope


class _Change(NamedTuple):
    """What one standard deviation of a pull does to the counts of one spectrum."""

    pull: str
    counts: Array
    sd: float = 1.0


def read(folder: ReleaseFolder) -> Events:
    release = DayaBay(folder)
    samples, counts = zip(*release.spectra(), strict=True)
    design = Design((release.path.beam(),), samples, tuple(release.pulls.values()))
    return Events(design, _priors(), np.concatenate(counts), borrows=("theta12", "dm21", "dm32", "delta", "s23sq"))


def _priors() -> OscillationPriors:
    normal, inverted = (Overrides(dm32=Distribution(uniform=ends)) for ends in ((2e-3, 3e-3), (-3e-3, -2e-3)))
    s13sq = Distribution(uniform=(0.01, 0.035), true=0.0218)
    return GivenPriors(s13sq=s13sq, fit_range=_FIT_RANGE, NO=normal, IO=inverted).over(borrowed_priors())


class Fuel:
    """The spectra of the four isotopes, as antineutrinos per MeV and per MeV of heat, at ``ENERGIES``."""

    def __init__(self, folder: ReleaseFolder) -> None:
        self.fractions = _values(folder, "reactor_fission_fractions")["fission_fractions"]
        self.energies = _values(folder, "reactor_energy_per_fission")["energy_per_fission"]
        self.energy_per_fission = sum(share * self.energies[name][0] for name, share in self.fractions.items())
        per_fission = _values(folder, "antineutrinos_per_fission_huber_mueller")["antineutrinos_per_fission"]
        self.per_heat = (
            sum(share * per_fission[name] for name, share in self.fractions.items()) / self.energy_per_fission
        )
        self.spectra = {
            name: self.fractions[name] / self.energy_per_fission * falling_spectrum(table["E_MeV"], table["N_density"])
            for name, table in folder.arrays("reactor_antineutrino_spectra_hm.hdf5").items()
        }
        self.equilibrium = np.sum(list(self.spectra.values()), axis=0)
        additions = folder.arrays("nonequilibrium_correction.hdf5")
        self.nonequilibrium = {name: self.spectra[name] * _addition(table) for name, table in additions.items()}
        self.running = self.equilibrium + sum(self.nonequilibrium.values())
        spent = folder.arrays("snf_correction.hdf5")  # at the nominal power, whether or not the core runs
        self.spent = {core: self.equilibrium * _addition(table) for core, table in spent.items()}
        self.knots = folder.columns("parameters/reactor_antineutrino_spectrum_edges.tsv", ["E_neutrino_MeV"])[
            "E_neutrino_MeV"
        ]


class DayaBay:
    """Collects the pulls as it goes through the spectra."""

    def __init__(self, folder: ReleaseFolder) -> None:
        self._folder, self._fuel = folder, Fuel(folder)
        self._files: dict[str, dict[str, Any]] = {}
        self.pulls: dict[str, Pull] = {}
        self._baselines = {  # km
            detector: {core: metres / 1000 for core, metres in cores.items()}
            for detector, cores in self._value("baselines", "baseline").items()
        }
        lengths = [each for cores in self._baselines.values() for each in cores.values()]
        self.path = SharedPath(lengths, _DENSITY, _FIT_RANGE[1])
        self._survivals = {each: self.path.survival(each, *self._oscillation()) for each in lengths}
        self._edges = folder.columns("parameters/final_erec_bin_edges.tsv", ["E_rec_MeV"])["E_rec_MeV"]
        self._days = folder.arrays("dayabay_dataset/dayabay_daily_detector_data.hdf5")
        self._weeks = folder.arrays("neutrino_rate.hdf5")
        self._detector, self._distorted = self._detectors()
        self._response, self._hats = self._detector.response(), hats(self._fuel.knots)

    def spectra(self) -> Iterator[tuple[Sample, Array]]:
        """Each detector in each period, with its events."""
        for period, running in PERIODS.items():
            events = self._folder.arrays(f"dayabay_dataset/dayabay_ibd_spectra_{period}.hdf5")
            shapes = self._folder.arrays(f"dayabay_dataset/dayabay_background_spectra_{period}.hdf5")
            for key, histogram in events.items():
                detector = key.removeprefix("ibd_spectrum_")
                days = self._days[detector][self._days[detector]["n_det"] == running]
                parts = self._signal(detector, days), self._background(detector, period, days, shapes)
                kept = np.ones(len(self._edges) - 1, dtype=bool)
                yield Sample(f"{detector}_{period}", self._edges, kept, parts, unit="MeV"), self._rebinned(histogram)

    def _signal(self, detector: str, days: Any) -> Contribution:
        fuel, baselines = self._fuel, self._baselines[detector]
        protons = self._value("detector_n_protons_nominal", "n_protons_nominal_ad")
        protons *= self._value("detector_n_protons_correction", "n_protons_correction")[detector]
        targets = protons * self._value("detector_efficiency", "efficiency")
        nominal_power = 1e9 * MEV_PER_JOULE * self._value("reactor_thermal_power_nominal", "nominal_thermal_power")
        fluences, of_cores = [], []
        for core, baseline in baselines.items():
            weeks = self._weeks[core]
            rates = weeks["neutrino_rate_per_s"][np.searchsorted(weeks["day"], days["day"], side="right") - 1]
            heat = targets * per_area(baseline) * (rates @ days["eff_livetime"]) / fuel.per_heat
            nominal_heat = targets * per_area(baseline) * nominal_power * days["eff_livetime"].sum()
            fluences.append((baseline, heat * fuel.running + nominal_heat * fuel.spent[core]))
            seen = self._response * self._survivals[baseline]
            of_cores += [each._replace(counts=seen @ each.counts) for each in self._of_core(core, heat, nominal_heat)]
        arriving = np.sum([fluence * self._survivals[baseline] for baseline, fluence in fluences], axis=0)
        counts = self._response @ arriving
        by_knot = (self._hats * arriving) @ self._response.T
        changes = [_Change(f"flux_{knot}", each, math.inf) for knot, each in enumerate(by_knot, start=1)]
        changes += [*of_cores, *self._of_detector(detector, arriving, counts)]
        component = self.path.component(0, self._response, fluences)
        return Contribution((component,), np.zeros(len(counts)), self._slopes(changes, counts))

    def _of_core(self, core: str, heat: float, nominal_heat: float) -> Iterator[_Change]:
        """Changes of its fluence."""
        fuel = self._fuel
        power = self._error("reactor_thermal_power_uncertainty", "thermal_power_scale")
        yield _Change(f"{core}.power", power * heat * fuel.running)
        yield _Change(f"{core}.spent_fuel", self._error("reactor_snf", "snf_scale") * nominal_heat * fuel.spent[core])
        for isotope, addition in fuel.nonequilibrium.items():
            error = self._error("reactor_nonequilibrium_correction", "nonequilibrium_scale")
            yield _Change(f"{core}.nonequilibrium.{isotope}", error * heat * addition)
        for isotope, (_, error) in fuel.energies.items():
            less_fissions = fuel.fractions[isotope] * error / fuel.energy_per_fission
            yield _Change(f"energy_per_fission.{isotope}", -less_fissions * heat * fuel.running)
        for number, change in enumerate(self._other_fuels, start=1):
            yield _Change(f"{core}.fuel_{number}", heat * change)

    @cached_property
    def _other_fuels(self) -> Array:
        """Independent changes of the spectrum from the fission fractions, at a fixed thermal power."""
        fuel, (isotopes, mixing) = (
            self._fuel,
            self._correlated("reactor_fission_fractions_scale", "fission_fractions_scale"),
        )
        heats = [fuel.fractions[name] * fuel.energies[name][0] / fuel.energy_per_fission for name in isotopes]
        pairs = zip(isotopes, heats, strict=True)
        return mixing.T @ [
            fuel.spectra[name] + fuel.nonequilibrium.get(name, 0) - share * fuel.running for name, share in pairs
        ]

    def _of_detector(self, detector: str, arriving: Array, counts: Array) -> Iterator[_Change]:
        changes = {name: response @ arriving for name, response in self._distorted.items()}
        by_name = {"efficiency_factor": counts, "energy_scale_factor": changes.pop("energy_scale")}
        names, mixing = self._correlated("detector_relative", "detector_relative")
        for number, change in enumerate(mixing.T @ [by_name[name] for name in names], start=1):
            yield _Change(f"{detector}.efficiency_and_scale_{number}", change)
        yield _Change(f"{detector}.leakage", changes.pop("leakage"))
        yield from (_Change(name, change) for name, change in changes.items())

    def _detectors(self) -> tuple[Detector, dict[str, Array]]:
        """The detector, and the change of its response for one standard deviation; for the energy scale, for 100%."""
        curves = self._folder.arrays("detector_lsnl_curves.hdf5")
        nominal, matrix = curves.pop("nominal"), self._folder.arrays("detector_iav_matrix.hdf5")["iav_matrix"]
        deposits = 12 * (np.arange(len(matrix)) + 0.5) / len(matrix)
        terms = self._value("detector_eres", "eres")
        order = ("b_stat", "a_nonuniform", "c_noise")

        def nonlinearity(values: Array) -> Any:
            return lambda deposit: np.interp(deposit, nominal["E_MeV"], values)

        def resolution(wider: str = "") -> Any:
            return resolution_from(
                *(terms[name][0] * (1 + _STEP * terms[name][1] / 100 * (name == wider)) for name in order)
            )

        detector = Detector(self._edges, nonlinearity(nominal["f"]), resolution(), Leakage(deposits, matrix))
        leaked = matrix - np.diag(np.diag(matrix))
        more = _STEP * self._value("detector_iav_offdiag_scale", "iav_offdiag_scale_factor")[1]
        others = {
            "leakage": replace(
                detector, leakage=Leakage(deposits, matrix + more * (leaked - np.diag(leaked.sum(axis=0))))
            )
        }
        others |= {f"resolution.{name}": replace(detector, resolution=resolution(name)) for name in order}
        for name, curve in curves.items():
            values = nominal["f"] + _STEP * (curve["f"] - nominal["f"])
            others[f"nonlinearity.{name}"] = replace(detector, nonlinearity=nonlinearity(values))
        response = detector.response()
        changes = {name: (other.response() - response) / _STEP for name, other in others.items()}
        changes["energy_scale"] = (replace(detector, edges=self._edges / 1.0002).response() - response) / 0.0002
        return detector, changes

    def _background(self, detector: str, period: str, days: Any, shapes: dict[str, Any]) -> Contribution:
        live_days, hall = days["eff_livetime"] / 86_400, f"EH{detector[2]}"
        accidentals = live_days @ days["rate_accidentals"]
        accidental_error = accidentals * self._error("background_rate_scale_accidentals", "accidentals")
        events = {"accidentals": (accidentals, accidental_error, f"{detector}_{period}.")}
        sharing = {"amc": "", "alpha_neutron": f"{detector}_{period}."}  # the others within a hall and a period
        for file in ("background_rates_correlated", "background_rates_uncorrelated"):
            for name, rates in self._file(file)["parameters"].items():
                rate, error = rates[period][detector]
                events[name] = rate * live_days.sum(), error * live_days.sum(), sharing.get(name, f"{hall}_{period}.")
        counts, changes = np.zeros(len(self._edges) - 1), []
        for name, (total, error, prefix) in events.items():
            shape = self._rebinned(shapes[f"spectrum_shape_{name}_{detector}"])
            counts += total * shape
            changes.append(_Change(prefix + name, error * shape))
        return Contribution((), counts, self._slopes(changes, counts), is_signal=False)

    def _slopes(self, changes: list[_Change], counts: Array) -> dict[int, Array]:
        for change in changes:
            self.pulls.setdefault(change.pull, Pull(change.pull, change.sd))
        places, slopes = {name: place for place, name in enumerate(self.pulls)}, dict[int, Array]()
        for change, slope in zip(changes, relative(np.array([each.counts for each in changes]), counts), strict=True):
            slopes[places[change.pull]] = slopes.get(places[change.pull], 0) + slope
        return slopes

    def _rebinned(self, histogram: Any) -> Array:
        centres = (histogram["E_min_MeV"] + histogram["E_max_MeV"]) / 2
        return np.histogram(centres, self._edges, weights=histogram["N"])[0]

    def _oscillation(self) -> tuple[float, float, float, float]:
        """s12², s13², dm21 and dm31, as the release starts from them."""
        solar, own = (self._file(name)["parameters"] for name in ("survival_probability_solar", "survival_probability"))
        s12sq, s13sq = ((1 - math.sqrt(1 - each)) / 2 for each in (solar["SinSq2Theta12"][0], own["SinSq2Theta13"]))
        return s12sq, s13sq, solar["DeltaMSq21"][0], own["DeltaMSq32"] + solar["DeltaMSq21"][0]

    def _file(self, name: str) -> dict[str, Any]:
        if name not in self._files:
            self._files[name] = self._folder.parameters(f"parameters/{name}.yaml")
        return self._files[name]

    def _value(self, file: str, name: str) -> Any:
        return self._file(file)["parameters"][name]

    def _error(self, file: str, name: str) -> float:
        """Of a factor around 1, which the file gives in per cent."""
        return float(self._value(file, name)[1]) / 100

    def _correlated(self, file: str, group: str) -> tuple[list[str], Array]:
        """The names of some factors, and the matrix [factor, pull] that gives their changes from independent pulls."""
        correlation = self._file(file)["correlations"][group]
        errors = np.array([self._value(file, group)[name][1] / 100 for name in correlation["names"]])
        return correlation["names"], errors[:, None] * np.linalg.cholesky(correlation["matrix"])


def _values(folder: ReleaseFolder, name: str) -> dict[str, Any]:
    return dict(folder.parameters(f"parameters/{name}.yaml")["parameters"])


def _addition(table: Any) -> Array:
    return np.interp(ENERGIES, table["E_MeV"], table["C"], right=0.0)
