"""Compiles a GLoBES experiment to a :class:`Design`, with one sample for each rule."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from mobayes.experiments.parameters import PARAMETERS
from mobayes.experiments.rates.design import Beam, Component, Contribution, Design, Pull, Sample
from mobayes.formats.aedl import GlobesFile
from mobayes.formats.aedl.grids import centres
from mobayes.formats.aedl.rules import AedlRule, Chi2
from mobayes.formats.aedl.values import Weighted
from mobayes.physics.masses import Array

POTENTIAL = 7.63247e-5  # GLoBES's 2 E V / (E ρ), from V = 7.63247e-14 eV × 0.5 × ρ
MAX_PULLS = 500


def globes_design(file: GlobesFile, systematics: bool = True) -> Design:
    """Without ``systematics``, each rule takes the file's ``@sys_off_function``, which may still have pulls."""
    functions = {name: rule.chi2(systematics, file.systematics) for name, rule in file.rules.items()}
    if all(chi2.function == "chiZero" for chi2 in functions.values()):
        raise next(iter(file.rules.values())).block.place.error("every rule has chiZero, so there is nothing to fit.")
    pulls = _Pulls(file)
    samples: list[Sample] = []
    for name, rule in file.rules.items():
        chi2 = functions[name]
        contributions = (
            *_contributions(file, rule.signal, pulls.of_channels(name, chi2, is_signal=True), is_signal=True),
            *_contributions(file, rule.background, pulls.of_channels(name, chi2, is_signal=False), is_signal=False),
        )
        use = _use(chi2)
        repeats = tuple(earlier.name for earlier in samples if _same_events(file, rule, use, earlier))
        samples.append(Sample(name, file.edges, rule.kept, contributions, use, repeats))
    beam = Beam(file.energies, file.lengths, file.densities, POTENTIAL, file.filter_width)
    return Design((beam,), tuple(samples), tuple(pulls.pulls))


def _use(chi2: Chi2) -> Literal["spectrum", "total", "none"]:
    if chi2.function == "chiZero":
        return "none"
    return "total" if chi2.function in ("chiTotalRatesTilt", "chiNoSysTotalRates") else "spectrum"


def _same_events(file: GlobesFile, rule: AedlRule, use: str, earlier: Sample) -> bool:
    """Whether two rules count some events twice.

    A shared channel alone does not show that, since two selections can each take a part of it. It takes signals from
    the same flux and flavours in the same bins, and then one of: a total beside a spectrum, the same backgrounds, or
    more than the whole of one signal channel.
    """
    other = file.rules[earlier.name]
    if "none" in (use, earlier.use) or not np.any(rule.kept & other.kept):
        return False

    def processes(terms: Sequence[Weighted]) -> set[tuple[str, bool, int, int]]:
        channels = [file.channels[term.name] for term in terms if term.coefficient]
        return {(channel.flux, channel.antineutrino, channel.initial, channel.final) for channel in channels}

    if not processes(rule.signal) & processes(other.signal):
        return False
    same_backgrounds = bool(processes(rule.background)) and sorted(rule.background) == sorted(other.background)
    overdrawn = any(
        a.name == b.name and a.coefficient + b.coefficient > 1 + 1e-9 for a in rule.signal for b in other.signal
    )
    return use != earlier.use or same_backgrounds or overdrawn


class _Moves(NamedTuple):
    """The pulls that move a channel, as in a :class:`Contribution`."""

    slopes: dict[int, Array]
    shifts: tuple[int, ...] = ()
    side_by_side: bool = False  # the slopes act on the unshifted counts R, which gives shifted(R) + Σ x · slope · R


class _Pulls:
    """Collects the pulls of an experiment as its rules name them."""

    def __init__(self, file: GlobesFile) -> None:
        self.file = file
        self.pulls: list[Pull] = []
        self._flat = np.ones(len(file.edges) - 1)
        self._sets: dict[tuple[str, ...], _Moves] = {}

    def of_channels(self, name: str, chi2: Chi2, is_signal: bool) -> list[_Moves]:
        """For each channel of a rule's signal or background. Channels with the same pulls get the same object."""
        rule = self.file.rules[name]
        terms = rule.signal if is_signal else rule.background
        if chi2.function == "chiMultiExp":
            sets = chi2.signal_pulls if is_signal else chi2.background_pulls
            self._check_listed_energies({name for names in sets for name in names}, rule)
            return [self._shared(tuple(sorted(names)), rule) for names in sets]
        return [self._own(name, chi2, is_signal)] * len(terms) if terms else []

    def _own(self, name: str, chi2: Chi2, is_signal: bool) -> _Moves:
        rule = self.file.rules[name]
        prefix = f"{name}.signal" if is_signal else f"{name}.background"
        if chi2.function == "chiSpectrumOnly" and is_signal:
            return _Moves({self._place(f"{prefix}_norm", math.inf, rule): self._flat})
        if not chi2.widths:
            return _Moves({})
        norm_sd, second_sd = chi2.widths[:2] if is_signal else chi2.widths[2:]
        slopes = {self._place(f"{prefix}_norm", norm_sd, rule): self._flat}
        if chi2.function == "chiSpectrumCalib":
            return _Moves(slopes, (self._shift(f"{prefix}_scale", second_sd, rule),))
        low, high = self.file.settings.number("$emin"), self.file.settings.number("$emax")
        tilt_sd = second_sd if is_signal else second_sd * (high - low)  # GLoBES gives only the background's per GeV
        slopes[self._place(f"{prefix}_tilt", tilt_sd, rule)] = (centres(self.file.edges) - (low + high) / 2) / (
            high - low
        )
        return _Moves(slopes)

    def _shared(self, names: tuple[str, ...], rule: AedlRule) -> _Moves:
        if names not in self._sets:
            slopes: dict[int, Array] = defaultdict(lambda: np.zeros_like(self._flat))
            shifts = []
            for name in names:
                widths, energies, shifts_energy = self.file.systematics[name]
                if shifts_energy:
                    shifts.append(self._shift(name, widths[0], rule))
                elif energies is None:
                    slopes[self._place(name, widths[0], rule)] += 1.0
                else:
                    for node, width in enumerate(widths):
                        place = self._place(f"{name}.{node}", width, rule)
                        slopes[place] += np.interp(centres(self.file.edges), energies, np.arange(len(widths)) == node)
            self._sets[names] = _Moves(dict(slopes), tuple(shifts), side_by_side=bool(slopes and shifts))
        return self._sets[names]

    def _check_listed_energies(self, names: set[str], rule: AedlRule) -> None:
        counted = centres(self.file.edges)[rule.kept]
        for name in sorted(names):
            energies = self.file.systematics[name].energies
            if energies is not None and not energies[0] - 1e-9 <= counted[0] <= counted[-1] <= energies[-1] + 1e-9:
                raise rule.block.place.error(
                    f"the @energy_list of sys(#{name}) must span the bin centres of {rule.block.title}, "
                    f"from {counted[0]:g} to {counted[-1]:g} GeV."
                )

    def _shift(self, name: str, sd: float, rule: AedlRule) -> int:
        widths = np.diff(self.file.edges)
        if np.ptp(widths) > 1e-6 * widths[0]:
            raise rule.block.place.error(f"{rule.block.title} has an energy calibration error, which needs equal bins.")
        return self._place(name, sd, rule)

    def _place(self, name: str, sd: float, rule: AedlRule) -> int:
        if name in (*PARAMETERS, "density", "chi2"):  # results name every parameter
            name = f"sys.{name}"
        pull = Pull(name, float(sd))
        if pull not in self.pulls:
            if len(self.pulls) == MAX_PULLS:
                raise rule.block.place.error(f"the experiment has more than the limit of {MAX_PULLS} pulls.")
            self.pulls.append(pull)
        return self.pulls.index(pull)


def _contributions(
    file: GlobesFile, terms: Sequence[Weighted], moves: Sequence[_Moves], is_signal: bool
) -> list[Contribution]:
    """Channels that the same pulls move are one contribution, in which equal flavours are one component."""
    contributions = []
    for shared in {id(move): move for move in moves}.values():
        constant = np.zeros(len(file.edges) - 1)
        responses: dict[tuple[int, int, bool], Array] = {}
        for term, move in zip(terms, moves, strict=True):
            if move is not shared:
                continue
            channel = file.channels[term.name]
            response = term.coefficient * channel.response
            constant += term.coefficient * channel.background
            if channel.oscillates:
                flavours = (channel.initial, channel.final, channel.antineutrino)
                responses[flavours] = responses.get(flavours, 0.0) + response
            elif channel.initial == channel.final:
                constant += response.sum(axis=1)
        components = tuple(Component(0, *flavours, response) for flavours, response in responses.items())
        if shared.side_by_side:  # shifted(R) + (1 + Σ x · slope) R − R
            negated = tuple(replace(component, response=-component.response) for component in components)
            contributions += [
                Contribution(components, constant, {}, shared.shifts, is_signal),
                Contribution(components, constant, shared.slopes, (), is_signal),
                Contribution(negated, -constant, {}, (), is_signal),
            ]
        else:
            contributions.append(Contribution(components, constant, shared.slopes, shared.shifts, is_signal))
    return contributions
