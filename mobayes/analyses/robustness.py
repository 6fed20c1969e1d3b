"""What every prior of a class gives: the range of ln B, and the priors at its ends."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Unpack

import numpy as np

from mobayes.core.errors import ComputationError, InputError, finite, within
from mobayes.core.formatting import readable
from mobayes.inference.classes.bounds import Extreme, input_error, over_any, over_decreasing, over_near, posteriors
from mobayes.inference.classes.coverage import LARGEST_MASS, check_start, mass_range
from mobayes.inference.classes.grid import LightestMassGrid
from mobayes.inference.classes.lightest import MOST_EVALUATIONS, AlongLightest
from mobayes.inference.estimate import Estimate
from mobayes.inference.fit.single_test import covered_fit
from mobayes.inference.fit.tension import tension_notes, without_users_code
from mobayes.inference.input_check import InputCheck, assess
from mobayes.inference.input_uncertainties import InputUncertainties
from mobayes.inference.problem import under
from mobayes.inference.solution import solve
from mobayes.likelihoods.term import Likelihood
from mobayes.physics.masses import ORDERINGS, Masses, Ordering
from mobayes.priors import PAPER_PRIORS, Prior
from mobayes.results.bayes_factor import prior_label
from mobayes.results.classes import Bound, ExtremePrior, LightestMassCurves, NamedPrior, PriorClass, Robustness
from mobayes.study.analysis import Data
from mobayes.study.options import ModelOptions, model_options
from mobayes.study.study import Study

DEFAULT_FACTOR, LARGEST_FACTOR = 10.0, 1e12
_SMALLEST_MASS = 1e-6  # eV, for M
_TOLERANCE = 1e-3  # for the named priors
_AGREEMENT = 0.01  # of ln B, between a prior on the grid and by quadrature
_ALIKE = "the same for both orderings and independent of the splittings"
_QUICK = 3_000_000  # evaluations of the likelihood that ``explain`` can spare


def robust(
    data: Data | None = None,
    *,
    up_to: float | None = None,
    near: str | Prior | Iterable[str | Prior] = (),
    factor: float | None = None,
    **options: Unpack[ModelOptions],
) -> Robustness:
    """The range of ln B over whole classes of priors on the lightest mass m, and the prior at each end.

    ``any`` holds every prior on m in [0, M] that is the same for both orderings and independent of the splittings.
    ``decreasing`` holds those of them whose density never rises. ``near-P`` holds the prior P times any function of m
    between 1 and K.

    >>> [round(end, 3) for end in robust("nufit6.0+desi-dr2", up_to=0.5)["any"].ln_b]
    [4.965, 5.606]

    Args:
        data: As for :func:`evidence`.
        up_to: M in eV. Default: where both likelihoods are e⁸ below the best, within 1 eV and what the inputs cover.
        near: A prior P, or a list of them.
        factor: K, at least 1. Default: 10.
        options: Those of :func:`evidence` that change the priors or add to the data.
    """
    given = model_options(options, "robust")
    idle = ["The factor has no effect without --near."] if factor is not None and not near else []
    factor = _checked_factor(factor)
    if up_to is not None:
        up_to = within(up_to, "The largest lightest mass (--up-to), in eV,", _SMALLEST_MASS, LARGEST_MASS)
    study = Study.of_one("D", data, **given)
    near = [near] if isinstance(near, str) or not isinstance(near, Iterable) else near
    centres = {prior.label: prior for prior in map(study.prior, near or ())}
    if len({prior.name for prior in centres.values()}) < len(centres):
        raise InputError("Two priors in `near` have one name, which their classes would share. Give one at a time.")
    analysis = study.analyses[0]
    likelihood = analysis.likelihood

    classes = _Classes(likelihood, analysis.label, study.prior_odds, up_to)
    found, grid = [classes.any(), classes.decreasing()], classes.grid
    input_check = classes.input_check(study.prior("D-linear"))
    priors = {prior.label: prior for prior in map(study.prior, PAPER_PRIORS)} | centres
    named, left_out = _named_priors(list(priors.values()), likelihood, list(centres))
    for label, prior in centres.items():
        found.append(classes.near(prior, factor, next(each for each in named if each.param == label)))
    delta_chi2, best, limits = _best_fits(likelihood, classes.uncertainties)
    notes = [
        *idle,
        *input_check.notes,
        *classes.notes,
        *left_out,
        *limits,
        *tension_notes(without_users_code(likelihood)),
    ]
    top, changes = grid.log_l.max(), grid.changes(classes.uncertainties)
    return Robustness(
        label=analysis.label,
        down_to=classes.low.mass,
        up_to=classes.high.mass,
        up_to_reason=classes.high.reason,
        classes=found,
        delta_chi2=delta_chi2.value,
        delta_chi2_error=delta_chi2.error,
        best_sums={ordering: float(masses.total) for ordering, masses in best.items()},
        priors=named,
        curves=LightestMassCurves(
            grid.lightest,
            dict(zip(ORDERINGS, grid.log_l - top, strict=True)),
            grid.ln_ratio,
            input_error(classes.uncertainties, changes[:, 0] - changes[:, 1]),
        ),
        prior_odds=study.prior_odds,
        notes=tuple(dict.fromkeys(notes)),
        inputs=(*input_check.inputs, *classes.prior_records),
    )


def range_over_any(likelihood: Likelihood, label: str, prior_odds: float) -> PriorClass:
    """The class ``any`` alone, with the default M. It gives up sooner than :func:`robust` does."""
    return _Classes(likelihood, label, prior_odds, None, _QUICK).any()


def _checked_factor(factor: float | None) -> float:
    if factor is None:
        return DEFAULT_FACTOR
    if finite(factor, "The factor") < 1:
        raise InputError(
            f"The factor must be at least 1, not {float(factor):g}: it is the most by which a prior is raised."
        )
    return within(factor, "The factor", 1, LARGEST_FACTOR)


class _Classes:
    """The classes for one likelihood, each put into words."""

    def __init__(
        self, likelihood: Likelihood, label: str, prior_odds: float, up_to: float | None, budget: int = MOST_EVALUATIONS
    ) -> None:
        self.likelihood, self.label, self.prior_odds = likelihood, label, prior_odds
        self.uncertainties = InputUncertainties(likelihood)
        curves = [AlongLightest(likelihood, ordering, budget=budget) for ordering in ORDERINGS]
        self.low, self.high = mass_range(curves, up_to)
        self.grid = LightestMassGrid(curves, self.low.mass, self.high.mass)
        check_start(self.grid, self.low)
        self.notes: list[str] = []
        self.prior_records: list[dict[str, Any]] = []
        self._masses = f"up to {self.high.mass:.3g} eV"
        if self.low.mass:
            self._masses = f"between {self.low.mass:.3g} and {self.high.mass:.3g} eV"
            self.notes.append(
                f"The classes `any` and `decreasing` start at m = {self.low.mass:.3g} eV and say nothing of lighter "
                f"masses, since {self.low.reason}, above the floor of NO."
            )

    def any(self) -> PriorClass:
        members = f"every prior on the lightest mass {self._masses} that is {_ALIKE}"
        return self._class("any", members, over_any(self.grid, self.uncertainties))

    def decreasing(self) -> PriorClass:
        members = f"every prior on the lightest mass {self._masses} that never rises, and is {_ALIKE},"
        return self._class("decreasing", members, over_decreasing(self.grid, self.uncertainties))

    def near(self, prior: Prior, factor: float, itself: NamedPrior) -> PriorClass:
        """It spans the prior's own masses, so the terms judge each extreme as they would any other prior."""
        likelihood = under(prior, self.likelihood)
        curves = [AlongLightest(likelihood, ordering, prior) for ordering in ORDERINGS]
        limits = [prior.lightest_limits(each.ordering, *map(np.array, each.measured)) for each in curves]
        low, high = max(float(np.min(limits)), -300.0), min(float(np.max(limits)), 60.0)
        grid = LightestMassGrid(curves, low + 1e-12, high - 1e-12)
        ends = over_near(
            grid,
            self.uncertainties if likelihood is self.likelihood else InputUncertainties(likelihood),
            factor,
        )
        normal, inverted = np.logaddexp.reduce(grid.log_integrals(grid.log_l), axis=1)
        if not abs(normal - inverted - itself.ln_b) < _AGREEMENT:
            raise ComputationError(
                f"The grid of masses misses some of prior {prior.label} with {self.label}: it gives ln B = "
                f"{normal - inverted:.3f}, and quadrature {itself.ln_b:.3f}. So there is no result near that prior."
            )
        input_checks = [assess(likelihood, prior, end.posteriors, end.ln_b) for end in ends]
        self.notes += input_checks[0].notes
        self.prior_records += [record for record in input_checks[0].inputs if record.get("kind") == "prior"]
        members = (
            f"prior {itself.shown} times any function of the lightest mass between 1 and {factor:g}, the same for both "
            "orderings,"
        )
        return self._class(f"near-{prior.name}", members, [end.extreme for end in ends], prior.label, factor)

    def input_check(self, uniform: Prior) -> InputCheck:
        """What the terms say of the ``uniform`` prior, cut to the range of the classes."""
        flat = posteriors(self.grid, self.grid.log_integrals(self.grid.log_l))
        ln_b = Estimate(0.0)
        if self.uncertainties:
            with np.errstate(all="ignore"):  # a user's function may forbid an ordering
                normal, inverted = map(self.uncertainties.shifts_of_ln_z, flat)
                ln_b = Estimate(0.0, shifts=self.uncertainties.by_cause(normal - inverted))
        return assess(self.likelihood, uniform, flat, ln_b)

    def _class(
        self, name: str, members: str, ends: Sequence[Extreme], base: str | None = None, factor: float | None = None
    ) -> PriorClass:
        bounds = []
        for end in ends:
            if math.isinf(end.ln_b):
                self.notes.append(
                    "An infinite ln B means that at some mass one ordering's likelihood is zero for all splittings "
                    "near the measured ones."
                )
            kind = "point" if end.masses[0][0] == end.masses[0][1] else "uniform"
            prior = ExtremePrior(kind if base is None else "reweighted", end.masses, base, factor)
            bounds.append(Bound(end.ln_b, end.error, prior, self.prior_odds))
        masses = (self.low.mass, self.high.mass) if base is None else None
        return PriorClass(name, members, bounds[0], bounds[1], self.label, masses)


def _named_priors(
    priors: Sequence[Prior], likelihood: Likelihood, needed: Sequence[str]
) -> tuple[list[NamedPrior], list[str]]:
    """Each prior that the inputs can support, and a note on each other one. One that is ``needed`` is refused."""
    named, notes, solutions = [], [], {}
    for nature in dict.fromkeys(prior.majorana_probability for prior in priors):  # each sees its own likelihood
        alike = [prior for prior in priors if prior.majorana_probability == nature]
        solutions[nature] = solve(alike, [likelihood], _TOLERANCE, with_kl=False)
    for prior in priors:
        solution = solutions[prior.majorana_probability]
        place = solution.priors.index(prior)
        if refusal := solution.refusals.get((0, place)):
            if prior.label in needed:
                raise refusal
            notes.append(f"Prior {prior.label} is left out. {refusal}")
            continue
        posterior = solution.posterior((0, place), "NO")
        order = np.argsort(posterior.masses.lightest)
        median = np.interp(0.5, np.cumsum(posterior.shares[order]), posterior.masses.lightest[order])
        ln_b = solution.estimate(0, place)
        named.append(NamedPrior(prior.label, ln_b.value, ln_b.error, float(median), *_own_names(prior, priors)))
    return named, notes


def _own_names(prior: Prior, priors: Sequence[Prior]) -> tuple[str, str]:
    """The label and markup that the user gave a prior, unless another of the ``priors`` is called the same."""
    record, changed = prior.record(), prior.changed_ranges()
    label, tex = readable(record.get("label", "")), "" if changed else record.get("tex", "")
    if label and any(label in (each.name, each.record().get("label")) for each in priors if each.name != prior.name):
        return "", ""
    return label and prior_label(label, changed), tex


def _best_fits(
    likelihood: Likelihood, uncertainties: InputUncertainties
) -> tuple[Estimate, dict[Ordering, Masses], list[str]]:
    """χ²(IO) − χ²(NO) = 2 ln(max L_NO / max L_IO), the masses at each maximum, and what limits them."""
    chi2, best, notes = {}, {}, []
    for ordering in ORDERINGS:
        fit, reasons = covered_fit(likelihood, ordering)
        best[ordering] = masses = fit.masses
        at_best = Masses.from_lightest(ordering, np.array([masses.lightest]), masses.dm21, abs(masses.dm31))
        shifts = uncertainties.by_cause(uncertainties.shifts(np.log(uncertainties.ratios(at_best)[0])))
        chi2[ordering] = Estimate(fit.log_l, shifts=shifts) * -2.0
        notes += [f"The Δχ² between the orderings is only a guide: for {ordering}, {each}." for each in reasons]
    return chi2["IO"] - chi2["NO"] - Estimate(likelihood.oscillation.volume_in_chi2()), best, notes
