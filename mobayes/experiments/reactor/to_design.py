"""The design of a reactor experiment that a file describes.

    signal = efficiency × protons × time × Σ over cores of flux × σ × P / 4πL², as the detector sees it.

The energy scale and the resolution act inside P, where they move and damp the fast oscillation exactly. What they do
to the spectrum without oscillations is linear, as is every other pull.
"""

import hashlib
import math
from dataclasses import replace
from functools import lru_cache

import msgspec
import numpy as np

from mobayes.core.errors import InputError
from mobayes.experiments.compiled import CompiledExperiment
from mobayes.experiments.parameter_priors import ParameterPrior
from mobayes.experiments.rates.design import Beam, Contribution, Design, Pull, Sample
from mobayes.experiments.reactor.description import Background, DetectorSection, Points, Reactor
from mobayes.experiments.reactor.detector import Detector, resolution_from
from mobayes.experiments.reactor.flux import measured_flux
from mobayes.experiments.reactor.paths import MEV, SharedPath, per_area, relative
from mobayes.physics.masses import Array
from mobayes.physics.oscillation import PHASE

_SECONDS_PER_DAY = 86_400
_SAME_PATH = 0.02  # the relative spread of baselines that share their probabilities, if that is below 2 km
# A core's fast oscillation is averaged out if the resolution spreads its phase by this much, at that energy in MeV.
_WASHED_OUT, _HIGH_ENERGY = 2.5, 6.0
_MOST_PHASE = 1500  # radians of an oscillation that is not
_STEP = 0.1  # standard deviations, in the difference that gives a pull's slope
_NODES_IN_BIN = 16


@lru_cache(maxsize=4)
def reactor_experiment(reactor: Reactor) -> CompiledExperiment:
    physics = msgspec.structs.replace(reactor, name="", description="", exposure=1.0)
    content = {
        "reactor": hashlib.sha256(msgspec.json.encode(physics)).hexdigest(),
        "exposure": 1.0,
        "borrows": reactor.borrows(),
        "largest_dm32": reactor.fit_range[1],
    }
    design, priors, density = _ReactorDesign(reactor).design(), reactor.priors(), ParameterPrior.fixed(1.0)
    experiment = CompiledExperiment(reactor.name, design, priors, density, content, description=reactor.description)
    return experiment.with_exposure(reactor.exposure)


class _ReactorDesign:
    """Collects the beams and pulls of one detector after another."""

    def __init__(self, reactor: Reactor) -> None:
        self._reactor, self._beams, self._pulls = reactor, list[Beam](), list[Pull]()
        self._spectrum = measured_flux().per_gigawatt_second()

    def design(self) -> Design:
        samples = tuple(self._sample(number, section) for number, section in enumerate(self._reactor.detectors))
        return Design(tuple(self._beams), samples, tuple(self._pulls))

    def _pull(self, name: str, sd: float) -> int:
        if Pull(name, sd) not in self._pulls:
            self._pulls.append(Pull(name, sd))
        return self._pulls.index(Pull(name, sd))

    def _own_pull(self, section: DetectorSection, name: str, sd: float) -> int:
        return self._pull(name if len(self._reactor.detectors) == 1 else f"{section.name}.{name}", sd)

    def _sample(self, number: int, section: DetectorSection) -> Sample:
        edges, terms = section.bin_edges(), section.resolution
        detector = Detector(edges, section.nonlinearity or np.ones_like, resolution_from(terms.a, terms.b, terms.c))
        response = detector.response()
        unoscillated = response @ self._spectrum
        if not unoscillated.any():
            raise InputError(f"The bins of '{section.name}' hold no antineutrinos. Its `edges` are in MeV.")
        signals, counts = self._signals(number, section, detector, response)
        backgrounds = [_background_counts(each, section, unoscillated) for each in section.backgrounds]
        contributions = list(signals)
        if backgrounds:
            total = np.sum(backgrounds, axis=0)
            slopes = {
                self._own_pull(section, f"background.{each.name}", each.error): relative(own, total)
                for each, own in zip(section.backgrounds, backgrounds, strict=True)
                if each.error
            }
            contributions.append(Contribution((), total, slopes, is_signal=False))
        kept, errors = np.ones(len(counts), dtype=bool), _bin_errors(section, counts, backgrounds)
        return Sample(section.name, edges, kept, tuple(contributions), unit="MeV", bin_errors=errors)

    def _signals(
        self, number: int, section: DetectorSection, detector: Detector, response: Array
    ) -> tuple[list[Contribution], Array]:
        """The detector's signal, and its counts at the true values of NO."""
        reactor, true = self._reactor, self._reactor.priors().NO
        s12sq, s13sq = math.sin(true.theta12.true) ** 2, math.sin(true.theta13.true) ** 2
        dm21, dm31 = true.dm21.true, true.dm32.true + true.dm21.true
        exposure = reactor.load * section.efficiency * section.protons * section.days * _SECONDS_PER_DAY
        baselines = [core.baselines()[number] for core in reactor.cores]
        sizes = [exposure * core.power * per_area(each) for core, each in zip(reactor.cores, baselines, strict=True)]
        components, arriving = [], np.zeros((len(baselines), len(self._spectrum)))
        for cores in _groups(baselines):
            path = self._path([baselines[core] for core in cores], detector)
            fluences = [(baselines[core], sizes[core] * self._spectrum) for core in cores]
            components.append(path.component(len(self._beams), response, fluences))
            self._beams.append(self._beam(path, section, detector))
            arriving[cores] = [sizes[core] * path.survival(baselines[core], s12sq, s13sq, dm21, dm31) for core in cores]

        by_core = (arriving * self._spectrum) @ response.T
        counts, flat = by_core.sum(axis=0), np.ones(len(response))
        slopes = {self._pull("rate", reactor.rate_error): flat} if reactor.rate_error else {}
        if section.efficiency_error:
            slopes[self._own_pull(section, "efficiency", section.efficiency_error)] = flat
        for place, (core, own) in enumerate(zip(reactor.cores, by_core, strict=True), start=1):
            if core.error:
                slopes[self._pull(f"core_{place}", core.error)] = relative(own, counts)
        if reactor.flux_errors:
            for place, change in enumerate(measured_flux().variations() * arriving.sum(axis=0), start=1):
                slopes[self._pull(f"flux_{place}", 1.0)] = relative(response @ change, counts)
        slopes |= self._distortions(section, detector, response @ self._spectrum)
        return [Contribution(tuple(components), np.zeros(len(counts)), slopes)], counts

    def _distortions(self, section: DetectorSection, detector: Detector, unoscillated: Array) -> dict[int, Array]:
        """The slopes of the energy scale and the resolution, on the spectrum without oscillations."""
        changed = {}
        if scale := _STEP * section.energy_scale:
            pull = self._own_pull(section, "energy_scale", section.energy_scale)
            changed[pull] = scale, replace(detector, edges=detector.edges / (1 + scale))
        if wider := _STEP * section.resolution_error:
            pull = self._own_pull(section, "resolution", section.resolution_error)
            changed[pull] = (
                wider,
                replace(detector, resolution=lambda energy: (1 + wider) * detector.resolution(energy)),
            )
        slopes = {}
        for pull, (step, other) in changed.items():
            slope = relative(other.response() @ self._spectrum - unoscillated, unoscillated) / step
            most = 0.2 / self._pulls[pull].sd  # in the far tails, where a linear change would turn the rate negative
            slopes[pull] = np.clip(slope, -most, most)
        return slopes

    def _path(self, baselines: list[float], detector: Detector) -> SharedPath:
        reactor, energy = self._reactor, np.array([_HIGH_ENERGY])
        per_splitting = 2 * PHASE * min(baselines) / (MEV * _HIGH_ENERGY)
        is_averaged = per_splitting * reactor.priors().NO.dm32.true * math.sqrt(detector.blur(energy)[0]) > _WASHED_OUT
        if not is_averaged and per_splitting * reactor.fit_range[1] > _MOST_PHASE:
            raise InputError(f"The oscillation at {min(baselines):g} km is too fast to resolve. Narrow `fit_range`.")
        return SharedPath(baselines, reactor.density, None if is_averaged else reactor.fit_range[1])

    def _beam(self, path: SharedPath, section: DetectorSection, detector: Detector) -> Beam:
        stretches, resolutions = {}, {}
        if section.energy_scale:
            stretches[self._own_pull(section, "energy_scale", section.energy_scale)] = detector.stretch(path.energies)
        if section.resolution_error:
            resolutions[self._own_pull(section, "resolution", section.resolution_error)] = detector.blur(path.energies)
        return replace(path.beam(), stretches=stretches, resolutions=resolutions)


def _groups(baselines: list[float]) -> list[list[int]]:
    """The places of the cores that share a path."""
    groups: list[list[int]] = []
    for core in sorted(range(len(baselines)), key=baselines.__getitem__):
        if groups and baselines[core] - baselines[groups[-1][0]] < min(_SAME_PATH * baselines[core], 2.0):
            groups[-1].append(core)
        else:
            groups.append([core])
    return groups


def _background_counts(background: Background, section: DetectorSection, unoscillated: Array) -> Array:
    if background.per_day is None:
        return np.array(background.counts)
    edges = section.bin_edges()
    shares = np.diff(edges)
    if isinstance(background.shape, Points):
        inside = edges[:-1, None] + shares[:, None] * (np.arange(_NODES_IN_BIN) + 0.5) / _NODES_IN_BIN
        shares = shares * background.shape(inside).mean(axis=1)
    elif background.shape == "reactor":
        shares = unoscillated
    if not shares.any():
        raise InputError(f"The `shape` of the background '{background.name}' is zero in every bin.")
    return background.per_day * section.days * shares / shares.sum()


def _bin_errors(section: DetectorSection, signal: Array, backgrounds: list[Array]) -> Array | None:
    """Relative to all the counts. Independent errors average out in a wider bin, as one over the root of its width."""
    if section.bin_error_width is None:
        return None
    edges = section.bin_edges()
    centres = (edges[1:] + edges[:-1]) / 2
    of_signal = section.bin_error(centres) if isinstance(section.bin_error, Points) else section.bin_error
    pairs = zip(section.backgrounds, backgrounds, strict=True)
    variance = (of_signal * signal) ** 2 + sum((each.bin_error * counts) ** 2 for each, counts in pairs)
    return relative(np.sqrt(variance * section.bin_error_width / np.diff(edges)), signal + sum(backgrounds))
