"""NOvA's release of 2020 (arXiv:2108.08219): 431 events in 178 bins, with the predictions at its best fit.

The release has no true energies and no systematic errors. Following Newtrinos.jl, each component that oscillates is

    counts = its released counts × ⟨P⟩ / ⟨P at the best fit⟩.

⟨P⟩ is the mean over the true energies of a bin: a Gaussian resolution, times the unoscillated spectrum. For νμ, the
resolution of each quartile is the one that best turns its released unoscillated spectrum into the oscillated one.
The seven pulls, and the shares of hadronic energy that they act through, are guesses.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from mobayes.experiments.parameter_priors import BORROWED, FIT_RANGE, OscillationPriors, usual_priors
from mobayes.experiments.rates.design import FIRST_PULL, Beam, Component, Contribution, Design, Pull, Sample
from mobayes.experiments.rates.interpolation import EnergyNodes, largest_phase
from mobayes.experiments.rates.poisson import PoissonChi2
from mobayes.experiments.releases.events import Events
from mobayes.experiments.toml.priors import Distribution, GivenPriors, Overrides
from mobayes.formats.release_folder import Histogram, ReleaseFolder
from mobayes.physics.masses import Array
from mobayes.physics.oscillation import PHASE, POTENTIAL, one_transition

_DATA, _PREDICTIONS = "NOvA_2020_data_histograms.root", "NOvA_2020_data_release_predictions_with_systs_all_hists.root"
_BASELINE, _DENSITY, _POTENTIAL = 810.0, 2.84, POTENTIAL / 2
# The best fit. The release does not give θ12, θ13 and dm21; those are the Particle Data Group's of its day.
_DM32, _DELTA, _S23SQ, _S12SQ, _S13SQ, _DM21 = 2.4064e-3, 0.8208 * math.pi, 0.5682, 0.307, 0.0218, 7.53e-5

PULLS = (
    Pull("signal", 0.05),
    Pull("antineutrino_mode", 0.03),
    Pull("nue_signal", 0.04),
    Pull("nue_background", 0.08),
    Pull("muon_scale", 0.01),
    Pull("hadronic_scale", 0.05),
    Pull("hadronic_scale_antineutrino", 0.02),
)
_SIGNAL, _ANTINEUTRINO_MODE, _NUE_SIGNAL, _NUE_BACKGROUND, _MUON, _HADRONIC, _HADRONIC_ANTI = range(len(PULLS))


class _Mode(NamedTuple):
    name: str  # in the predictions
    in_data: str
    is_antineutrino: bool
    nue_resolution: float
    hadronic_shares: tuple[float, ...]  # of the energy, in each quartile


_MODES = (
    _Mode("fhc", "neutrino_mode", False, 0.11, (0.1, 0.25, 0.4, 0.6)),
    _Mode("rhc", "antineutrino_mode", True, 0.09, (0.05, 0.15, 0.3, 0.5)),
)


class _Selection(NamedTuple):
    in_data: slice
    in_predictions: slice
    edges: Array


_NUE_EDGES = np.linspace(1.0, 4.0, 7)
_SELECTIONS = {
    "low": _Selection(slice(2, 8), slice(1, 7), _NUE_EDGES),
    "high": _Selection(slice(11, 17), slice(9, 15), _NUE_EDGES),
    "peripheral": _Selection(slice(20, 21), slice(18, 19), _NUE_EDGES[[0, -1]]),
}
_E, _MU, _TAU = range(3)
# The flavours of each νe component that oscillates, and whether it is of the other sign than the beam.
_NUE_CHANNELS = {
    "Signal": (_MU, _E, False),
    "Wrong_sign_bkg": (_MU, _E, True),
    "Beam_nue_bkg": (_E, _E, False),
    "NumuCC_bkg": (_MU, _MU, False),
    "TauCC_bkg": (_MU, _TAU, False),
}
_NUE_PARTS = (*_NUE_CHANNELS, "NC_bkg", "Cosmic_bkg")
_NUMU_PARTS = ("NoOscillations_Signal", "Oscillated_Signal", "Oscillated_Total_beam_bkg", "Cosmic_bkg")
_WIDTHS = np.linspace(0.04, 0.16, 25)  # of the νμ resolution, among which the best is chosen
_ENERGIES = np.geomspace(0.5, 7.0, 200)  # true ones, in GeV. The first νμ bin starts at 0, but the beam does not
_NODES = EnergyNodes(_ENERGIES[0], _ENERGIES[-1], largest_phase(_BASELINE, FIT_RANGE[1]))
_BEAM = Beam(_NODES.energies, np.array([_BASELINE]), np.array([_DENSITY]), _POTENTIAL)


def read(folder: ReleaseFolder) -> Events:
    quartiles = [(mode, quartile) for mode in _MODES for quartile in (1, 2, 3, 4)]
    keys = [f"prediction_components_numu_{m.name}_Quartile{q}/{part}" for m, q in quartiles for part in _NUMU_PARTS]
    keys += [f"prediction_components_nue_{mode.name}/{part}" for mode in _MODES for part in _NUE_PARTS]
    predictions = folder.histograms(_PREDICTIONS, keys)
    keys = [f"{m.in_data}_numu_quartile{q}" for m, q in quartiles] + [f"{mode.in_data}_nue" for mode in _MODES]
    data = folder.histograms(_DATA, keys)

    beams, samples, counts = list[Beam](), list[Sample](), list[Array]()
    for mode, quartile in quartiles:
        parts = {
            part: predictions[f"prediction_components_numu_{mode.name}_Quartile{quartile}/{part}"]
            for part in _NUMU_PARTS
        }
        beam, sample = _muon_sample(mode, quartile, parts, len(beams))
        beams.append(beam)
        samples.append(sample)
        counts.append(data[f"{mode.in_data}_numu_quartile{quartile}"].values)
    for mode in _MODES:
        values = {part: predictions[f"prediction_components_nue_{mode.name}/{part}"].values for part in _NUE_PARTS}
        flux = predictions[
            f"prediction_components_numu_{mode.name}_Quartile1/NoOscillations_Signal"
        ]  # the least smeared
        for name, selection in _SELECTIONS.items():
            samples.append(_electron_sample(mode, name, values, flux, len(beams)))
            counts.append(data[f"{mode.in_data}_nue"].values[selection.in_data])
    design, events = Design((*beams, _BEAM), tuple(samples), PULLS), np.concatenate(counts)
    return Events(
        _centred(design, events), _priors(), events, borrows=("theta12", "theta13", "dm21", "dm32", "delta", "s23sq")
    )


def _muon_sample(mode: _Mode, quartile: int, parts: dict[str, Histogram], beam: int) -> tuple[Beam, Sample]:
    unoscillated, (oscillated, edges), (of_beam, _), (cosmic, _) = (parts[name] for name in _NUMU_PARTS)
    survival = _at_best_fit(_MU, _MU, mode.is_antineutrino, _ENERGIES)

    def misfit(width: float) -> float:
        """Of the shape alone, since only the oscillated spectrum is pulled."""
        predicted = unoscillated.values * (_response(edges, width, unoscillated) @ survival)
        return float(np.sum((predicted * oscillated.sum() / predicted.sum() - oscillated) ** 2 / oscillated))

    weights = _response(edges, min(_WIDTHS, key=misfit), unoscillated)
    response = _NODES.weights((oscillated / (weights @ survival))[:, None] * weights, _ENERGIES)
    signal = Component(beam, _MU, _MU, mode.is_antineutrino, response)
    hadronic = np.full(len(_NODES.energies), mode.hadronic_shares[quartile - 1])
    stretches = {_MUON: 1 - hadronic, _HADRONIC: hadronic} | (
        {_HADRONIC_ANTI: hadronic} if mode.is_antineutrino else {}
    )
    contributions = (
        Contribution((signal,), of_beam, _rates(mode, len(of_beam), _SIGNAL)),
        Contribution((), cosmic, is_signal=False),
    )
    sample = Sample(f"numu_{mode.name}_q{quartile}", edges, np.ones(len(cosmic), dtype=bool), contributions)
    return replace(_BEAM, stretches=stretches), sample


def _electron_sample(mode: _Mode, name: str, values: dict[str, Array], flux: Histogram, beam: int) -> Sample:
    selection = _SELECTIONS[name]
    bins, components = len(selection.edges) - 1, {}
    by_bin = _response(_NUE_EDGES, mode.nue_resolution, flux)
    for part, (initial, final, is_wrong_sign) in _NUE_CHANNELS.items():
        is_antineutrino = mode.is_antineutrino != is_wrong_sign
        weights = by_bin / (by_bin @ _at_best_fit(initial, final, is_antineutrino, _ENERGIES))[:, None]
        if bins == 1:  # the peripheral events have no energy, and are taken to be spread like those of "high"
            spread = values[part][_SELECTIONS["high"].in_predictions]
            weights = spread[None] @ weights / spread.sum()
        response = values[part][selection.in_predictions, None] * _NODES.weights(weights, _ENERGIES)
        components[part] = Component(beam, initial, final, is_antineutrino, response)
    appearing = components.pop("Signal"), components.pop("Wrong_sign_bkg")
    neutral, cosmic = (values[part][selection.in_predictions] for part in ("NC_bkg", "Cosmic_bkg"))
    contributions = (
        Contribution(appearing, np.zeros(bins), _rates(mode, bins, _SIGNAL, _NUE_SIGNAL)),
        Contribution(tuple(components.values()), neutral, {_NUE_BACKGROUND: np.ones(bins)}, is_signal=False),
        Contribution((), cosmic, is_signal=False),
    )
    return Sample(f"nue_{mode.name}_{name}", selection.edges, np.ones(bins, dtype=bool), contributions)


def _rates(mode: _Mode, bins: int, *pulls: int) -> dict[int, Array]:
    return dict.fromkeys((*pulls, _ANTINEUTRINO_MODE) if mode.is_antineutrino else pulls, np.ones(bins))


def _response(edges: Array, width: float, unoscillated: Histogram) -> Array:
    """[bin, true energy]: the share of a bin's unoscillated events at each of ``_ENERGIES``."""
    ends = np.maximum(unoscillated.edges, _ENERGIES[0])
    density = np.exp(np.interp(_ENERGIES, (ends[1:] + ends[:-1]) / 2, np.log(unoscillated.values / np.diff(ends))))
    events = np.diff(ndtr((edges[:, None] / _ENERGIES - 1) / width), axis=0) * density * _ENERGIES
    return np.asarray(events / events.sum(axis=1, keepdims=True))


def _at_best_fit(initial: int, final: int, is_antineutrino: bool, energies: Array) -> Array:
    sign = -1 if is_antineutrino else 1
    mixing = _S12SQ, _S13SQ, _S23SQ, math.cos(_DELTA), sign * math.sin(_DELTA), _DM21, _DM32 + _DM21
    return one_transition(initial, final, mixing, sign * _POTENTIAL * _DENSITY * energies, PHASE * _BASELINE / energies)


def _centred(design: Design, counts: Array) -> Design:
    """The released predictions are already pulled. So each penalty is centred where it balances the events there:

    ∂χ²/∂x + 2 (0 − centre)/sd² = 0.
    """
    angles = math.asin(math.sqrt(_S12SQ)), math.asin(math.sqrt(_S13SQ))
    best = np.array([[_DM32, _DELTA, _S23SQ, *angles, _DM21, 1.0, *np.zeros(len(PULLS))]])
    columns = FIRST_PULL + np.arange(len(PULLS))
    (slopes,) = (
        PoissonChi2(design, "NO").expand(counts[None], np.zeros(1, dtype=int), best, columns, convex=True).gradient
    )
    pulls = (
        replace(pull, centre=round(pull.sd**2 * float(slope) / 2, 5))
        for pull, slope in zip(design.pulls, slopes, strict=True)
    )
    return replace(design, pulls=tuple(pulls))


def _priors() -> OscillationPriors:
    """Flat, and wide enough to hold the posterior. Toys that do not vary a parameter have NOvA's best fits."""

    def under(sign: int, dm32: float, delta: float, s23sq: float) -> Overrides:
        return Overrides(
            dm32=Distribution(
                uniform=(min(sign * 2.1e-3, sign * 2.8e-3), max(sign * 2.1e-3, sign * 2.8e-3)), true=dm32
            ),
            delta=Distribution(uniform=(0, math.tau), true=delta),
            s23sq=Distribution(uniform=(0.35, 0.68), true=s23sq),
        )

    s12sq, s13sq, dm21 = (BORROWED[name][0] for name in ("s12sq", "s13sq", "dm21"))
    normal, inverted = under(1, _DM32, _DELTA, _S23SQ), under(-1, -2.45e-3, 1.52 * math.pi, 0.56)
    return GivenPriors(s12sq=s12sq, s13sq=s13sq, dm21=dm21, NO=normal, IO=inverted).over(usual_priors())
