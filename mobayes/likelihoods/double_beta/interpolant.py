"""The average over the phases as Chebyshev series in the lightest mass and the splittings.

For limits it is very smooth, so a few thousand averages serve every prior. The series cover any splittings near the
measured ones. Outside them, and on a panel whose last coefficients are too large, each point is averaged by itself.
"""

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from mobayes.likelihoods.double_beta.phases import LAST_TERM, over_phases
from mobayes.likelihoods.double_beta.profile import Profile
from mobayes.physics.masses import Array, Masses, Mixing, Ordering, Real, electron_shares

_OFFSET = 0.004  # eV. The panels are even in ln(m_lightest + this)
_PANELS, _PANEL_WIDTH = 15, 0.7  # up to 145 eV
_LN_SPLITTINGS = np.log([(5.5e-5, 9.5e-5), (2.1e-3, 2.9e-3)])


class Precision(NamedTuple):
    orders: tuple[int, int, int]  # along the lightest mass, dm21 and |dm31|
    last_term: float  # the largest that is accepted, near the top of ln L
    phases: float  # the same for the series in the phases


FINE = Precision((11, 5, 6), 3e-6, LAST_TERM)
COARSE = Precision((6, 2, 3), 3e-2, 5e-3)  # for the size of an error


class Interpolant:
    """ln ⟨L⟩ for one ordering."""

    def __init__(self, profile: Profile, ordering: Ordering, mixing: Mixing, precision: Precision) -> None:
        self._orders = precision.orders
        along, small, large = (chebpts1(order) for order in precision.orders)
        lightest = _OFFSET * np.expm1(_PANEL_WIDTH * (np.arange(_PANELS)[:, None] + (1 + along) / 2))
        dm21, abs_dm31 = (
            np.exp(ends.mean() + np.ptp(ends) / 2 * nodes)
            for ends, nodes in zip(_LN_SPLITTINGS, (small, large), strict=True)
        )
        masses = Masses.from_lightest(ordering, lightest[..., None, None], dm21[:, None], abs_dm31)
        lengths = np.array(np.broadcast_arrays(*vector_lengths(masses, mixing)))
        values = over_phases(profile, lengths.reshape(3, -1), precision.phases).log_value.reshape(lengths.shape[1:])
        inverses = [np.linalg.inv(chebvander(nodes, len(nodes) - 1)) for nodes in (along, small, large)]
        series = np.einsum("ai,bj,ck,pijk->pabc", *inverses, values, optimize=True)

        last_terms = [np.abs(series.take(-1, axis)).sum(axis=(1, 2)) for axis in (1, 2, 3)]
        depth = np.minimum(profile.top - values.max(axis=(1, 2, 3)), 1e6)
        converged = np.max(last_terms, axis=0) < precision.last_term * (1 + (depth / 5) ** 3)
        series[~converged] = np.nan
        self._series = series.reshape(_PANELS, len(along), -1)

    def __call__(self, masses: Masses) -> Array:
        """NaN where the series do not serve."""
        place = np.log1p(masses.lightest / _OFFSET) / _PANEL_WIDTH
        splittings = np.broadcast_arrays(masses.dm21, np.abs(masses.dm31))
        small, large = (
            _chebyshev((np.log(np.maximum(each, 1e-300)) - ends.mean()) / (np.ptp(ends) / 2), order)
            for each, ends, order in zip(splittings, _LN_SPLITTINGS, self._orders[1:], strict=True)
        )
        across = (small[..., :, None] * large[..., None, :]).reshape(splittings[0].size, -1)
        place, row = np.broadcast_arrays(place, np.arange(len(across)).reshape(splittings[0].shape))
        panel = np.minimum(place, _PANELS - 1).astype(np.intp)
        along = _chebyshev(2 * (place - panel) - 1, self._orders[0])
        by_row = across @ self._series.reshape(-1, across.shape[1]).T
        coefficients = by_row.reshape(len(across), _PANELS, -1)[row, panel]
        return np.asarray(np.einsum("...k,...k->...", along, coefficients))


_BUILT: WeakKeyDictionary[Profile, dict[tuple[Ordering, Mixing, Precision], Interpolant]] = WeakKeyDictionary()


def interpolant_of(profile: Profile, ordering: Ordering, mixing: Mixing, precision: Precision) -> Interpolant:
    """Built once, and kept for as long as the profile is: a scan comes back to each of its points several times."""
    built, key = _BUILT.setdefault(profile, {}), (ordering, mixing, precision)
    if key not in built:
        built[key] = Interpolant(profile, ordering, mixing, precision)
    return built[key]


def vector_lengths(masses: Masses, mixing: Mixing) -> tuple[Real, Real, Real]:
    """|U_ei|² mᵢ."""
    first, second, third = electron_shares(mixing)
    return first * masses.m1, second * masses.m2, third * masses.m3


def _chebyshev(x: Array, order: int) -> Array:
    """The polynomials along a new last axis; NaN outside [−1, 1]."""
    return np.asarray(chebvander(np.where(np.abs(x) <= 1, x, math.nan), order - 1), dtype=float).reshape(
        *np.shape(x), order
    )
