"""The average over the phases as Chebyshev series in the lightest mass and the splittings.

For limits it is very smooth, so a few thousand averages serve every prior. The series cover any splittings near the
measured ones. Outside them, and on a panel whose last coefficients are too large, each point is averaged by itself.
"""

import math
from functools import cache, lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from mobayes.likelihoods.double_beta.phases import LAST_TERM, over_phases
from mobayes.likelihoods.double_beta.profile import Profile
from mobayes.physics.masses import Array, Masses, Mixing, Ordering

_OFFSET = 0.004  # eV. The panels are even in ln(m_lightest + this)
_PANELS, _PANEL_WIDTH = 15, 0.7  # up to 145 eV
_LIGHT_PANELS = 6  # up to 0.26 eV
_LN_SPLITTINGS = np.log([(5.5e-5, 9.5e-5), (2.1e-3, 2.9e-3)])


class Precision(NamedTuple):
    orders: tuple[int, int, int]  # along the lightest mass, dm21 and |dm31|
    heavy_orders: tuple[int, int]  # along the splittings, where the masses are so large that those hardly move them
    last_term: float  # the largest that is accepted, near the top of ln L
    phases: float  # the same for the series in the phases
    steps_per_width: int  # of the profile's table


FINE = Precision((11, 5, 6), (2, 3), 3e-6, LAST_TERM, 8)  # for 1e-6 in ln Z
MEDIUM = Precision((7, 3, 4), (2, 2), 2e-3, 2e-3, 4)  # for 1e-4
COARSE = Precision((6, 2, 3), (2, 2), 3e-2, 5e-3, 3)  # for the size of an error


class Interpolant:
    """ln ⟨L⟩ for one ordering."""

    def __init__(self, profile: Profile, ordering: Ordering, mixing: Mixing, precision: Precision) -> None:
        self._orders = precision.orders
        light, heavy = _nodes(ordering, mixing, precision)
        lengths = np.hstack([light.reshape(3, -1), heavy.reshape(3, -1)])
        values = np.split(over_phases(profile, lengths, precision.phases).log_value, [light[0].size])
        series = np.zeros((_PANELS, *precision.orders))
        for panels, own, nodes in zip(np.split(series, [_LIGHT_PANELS]), values, (light, heavy), strict=True):
            _, _, small, large = shape = nodes.shape[1:]
            panels[:, :, :small, :large] = _series(own.reshape(shape), profile.top, precision.last_term)
        self._series = series.reshape(_PANELS, precision.orders[0], -1)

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
        along, order = np.minimum(2 * (place - panel) - 1, 2), self._orders[0]
        by_row = across @ self._series.reshape(-1, across.shape[1]).T
        first = (row * _PANELS + panel) * order  # the place in ``by_row`` of each point's first coefficient
        later, sooner = np.zeros(place.shape), np.zeros(place.shape)
        for degree in range(order - 1, 0, -1):  # Clenshaw's recurrence
            later, sooner = sooner, by_row.take(first + degree) + 2 * along * sooner - later
        return np.where(along <= 1, by_row.take(first) + along * sooner - later, np.nan)


@lru_cache(maxsize=16)
def _nodes(ordering: Ordering, mixing: Mixing, precision: Precision) -> list[Array]:
    """|U_ei|² mᵢ as [i, panel, lightest mass, dm21, |dm31|], for the light panels and for the heavy ones."""
    found, groups = [], np.split(np.arange(_PANELS), [_LIGHT_PANELS])
    for panels, orders in zip(groups, (precision.orders, (precision.orders[0], *precision.heavy_orders)), strict=True):
        along, small, large = map(chebpts1, orders)
        lightest = _OFFSET * np.expm1(_PANEL_WIDTH * (panels[:, None] + (1 + along) / 2))
        dm21, abs_dm31 = (
            np.exp(ends.mean() + np.ptp(ends) / 2 * nodes)
            for ends, nodes in zip(_LN_SPLITTINGS, (small, large), strict=True)
        )
        masses = Masses.from_lightest(ordering, lightest[..., None, None], dm21[:, None], abs_dm31)
        found.append(np.array(np.broadcast_arrays(*masses.decay_terms(mixing))))
    return found


def _series(values: Array, top: float, last_term: float) -> Array:
    """The coefficients of ``values`` [panel, lightest mass, dm21, |dm31|]; NaN in a panel if they fall too slowly."""
    series = values
    for _ in range(3):  # each axis in turn becomes the last
        series = np.tensordot(series, _to_series(series.shape[1]), (1, 1))
    last_terms = [np.abs(series.take(-1, axis)).sum(axis=(1, 2)) for axis in (1, 2, 3)]
    depth = np.minimum(top - values.max(axis=(1, 2, 3)), 1e6)
    series[~(np.max(last_terms, axis=0) < last_term * (1 + (depth / 5) ** 3))] = np.nan
    return series


@cache
def _to_series(order: int) -> Array:
    return np.asarray(np.linalg.inv(chebvander(chebpts1(order), order - 1)), dtype=float)


_BUILT: WeakKeyDictionary[Profile, dict[tuple[Ordering, Mixing, Precision], Interpolant]] = WeakKeyDictionary()


def interpolant_of(profile: Profile, ordering: Ordering, mixing: Mixing, precision: Precision) -> Interpolant:
    """Built once, and kept for as long as the profile is: a scan comes back to each of its points several times."""
    built, key = _BUILT.setdefault(profile, {}), (ordering, mixing, precision)
    if key not in built:
        built[key] = Interpolant(profile, ordering, mixing, precision)
    return built[key]


def _chebyshev(x: Array, order: int) -> Array:
    """The polynomials along a new last axis; NaN outside [−1, 1]."""
    return np.asarray(chebvander(np.where(np.abs(x) <= 1, x, math.nan), order - 1), dtype=float).reshape(
        *np.shape(x), order
    )
