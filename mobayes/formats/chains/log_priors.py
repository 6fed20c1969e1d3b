"""Whether a chain's column of log-priors changes with the mass, at fixed values of the other parameters.

The parameters are correlated in the posterior, so the column's plain correlation with the mass shows nothing. But a
log-prior is an exact function of its row. It is fitted first without the mass, by the terms of the usual priors (x, x²
and ln x of each parameter, and products of pairs), and then with a free function of the mass added.
"""

from enum import Enum

import numpy as np

from mobayes.physics.masses import Array

_MOST_ROWS = 4000
_MOST_PRODUCTS = 60
_KNOTS = 12  # of the function of the mass
_ROUNDING = 1e-3  # of a log-prior that is written with few digits
_EXPLAINED = 0.03  # the share of a residual's size that is left once its cause has been found
_HARMLESS = 0.03  # a spread of ln prior over the samples, which moves ln B by about as much


class Dependence(Enum):
    NONE = "none"
    POSSIBLE = "possible"  # the mass explains a part of the column, and nothing known explains the rest
    CERTAIN = "certain"


def dependence_on_mass(log_prior: Array, mass: Array, others: list[Array]) -> Dependence:
    """``others`` are the columns of the other sampled parameters."""
    usable = np.flatnonzero((np.abs([log_prior, mass, *others]) < 1e29).all(axis=0))  # 1e30 marks a row that failed
    rows = usable[:: 1 + len(usable) // _MOST_ROWS]
    log_prior, mass = log_prior[rows], mass[rows]
    if len(rows) < 4 * _KNOTS + 8 * len(others) or np.ptp(mass) == 0:
        return Dependence.NONE
    of_mass = _free_function(mass)
    of_mass_alone = _residual(log_prior, [np.ones(len(rows)), *of_mass]).std() < _ROUNDING * log_prior.std()
    if of_mass_alone and log_prior.std() > _ROUNDING:
        return Dependence.CERTAIN
    parameters = _independent_of(mass, [values[rows] for values in others if np.ptp(values[rows]) > 0])
    standard = np.array([_standardised(values) for values in parameters]).reshape(-1, len(rows))
    usual = [np.ones(len(rows)), *standard, *standard**2, *(np.log(each) for each in parameters if each.min() > 0)]
    for _ in range(3):
        usual += _likely_products(standard, _residual(log_prior, usual + of_mass), min(_MOST_PRODUCTS, len(rows) // 40))
    without_mass = _residual(log_prior, usual)
    with_mass = _residual(log_prior, [*usual, *of_mass, *(standard * _standardised(mass))])
    if without_mass.std() < _ROUNDING:
        return Dependence.NONE
    if with_mass.std() < _EXPLAINED * without_mass.std():
        return Dependence.CERTAIN
    # By chance, each term explains a share of one over the number of independent rows.
    explained = without_mass.var() - _residual(log_prior, usual + of_mass).var()
    memory = min(float(np.corrcoef(with_mass[1:], with_mass[:-1])[0, 1]), 0.99)
    by_chance = len(of_mass) * with_mass.var() / len(rows) * max((1 + memory) / (1 - memory), 1)
    return Dependence.POSSIBLE if explained > max(_HARMLESS**2, 10 * by_chance) else Dependence.NONE


def _standardised(values: Array) -> Array:
    return np.asarray((values - values.mean()) / (values.std() or 1.0))


def _residual(values: Array, terms: list[Array]) -> Array:
    design = np.column_stack(terms)
    return np.asarray(values - design @ np.linalg.lstsq(design, values)[0])


def _independent_of(mass: Array, columns: list[Array]) -> list[Array]:
    """The columns before the first that, with those, fixes the mass. That one is derived, as Ω_m is."""
    if not columns:
        return []
    terms = [
        [values, _standardised(values) ** 2, *([np.log(values)] if values.min() > 0 else [])] for values in columns
    ]
    basis, _ = np.linalg.qr(np.column_stack([_standardised(term) for own in terms for term in own]))
    last_terms = np.cumsum([len(own) for own in terms]) - 1
    is_derived = np.zeros(len(columns), dtype=bool)
    for target in (mass, np.log(mass)) if mass.min() > 0 else (mass,):
        unexplained = 1 - np.cumsum((basis.T @ _standardised(target)) ** 2)[last_terms] / len(mass)
        is_derived |= unexplained < np.maximum(0.01 * np.append(1, unexplained[:-1]), 1e-4)
    return columns[: is_derived.argmax()] if is_derived.any() else columns


def _free_function(mass: Array) -> list[Array]:
    """Terms that hold the usual priors exactly, and any other nearly."""
    standard = _standardised(mass)
    kinks = [np.maximum(standard - knot, 0) for knot in np.quantile(standard, np.linspace(0, 1, _KNOTS + 2)[1:-1])]
    return [standard, standard**2, *kinks, *([np.log(mass)] if mass.min() > 0 else [])]


def _likely_products(standard: Array, residual: Array, count: int) -> list[Array]:
    """The products of two parameters that the residual follows most closely, as under a correlated Gaussian prior."""
    first, second = np.triu_indices(len(standard), 1)
    closeness = np.abs((standard * residual) @ standard.T)[first, second]
    return [standard[first[pair]] * standard[second[pair]] for pair in np.argsort(-closeness)[: count // 3]]
