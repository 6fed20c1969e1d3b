"""Three-flavour oscillation probabilities in constant matter, or in layers of it."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from mobayes.core.errors import InputError
from mobayes.physics import nufast
from mobayes.physics.masses import Array, Real

PHASE = 1.2669325535785776  # Δm² L / 4E for eV², km and GeV
POTENTIAL = 1.52588e-4  # eV² for g/cm³ and GeV
MAX_POINTS = 100_000_000
_MAX_PHASE = 1e6  # radians; beyond it, rounding spoils the eighth digit


def probabilities(
    s12sq: ArrayLike,
    s13sq: ArrayLike,
    s23sq: ArrayLike,
    delta: ArrayLike,
    dm21: ArrayLike,
    dm31: ArrayLike,
    baseline: ArrayLike,
    energy: ArrayLike,
    density: ArrayLike = 0.0,
    electron_fraction: ArrayLike = 0.5,
    antineutrino: ArrayLike = False,
) -> Array:
    """P(α → β) as ``[..., α, β]``, with flavours in the order e, μ, τ. Every argument broadcasts.

    P = |exp(−iHL)_βα|², where 2E H = U diag(0, dm21, dm31) U† + diag(2√2 G_F N_e E, 0, 0).

    Args:
        s12sq, s13sq, s23sq: The squared sines of the mixing angles.
        delta: δCP in radians.
        dm21, dm31: The splittings in eV². ``dm31`` is negative for IO.
        baseline: L in km.
        energy: E in GeV.
        density: Of the matter, in g/cm³.
        electron_fraction: Electrons per nucleon.
        antineutrino: Whether to reverse the signs of δCP and of the potential.

    >>> p = probabilities(0.307, 0.0216, 0.535, 1.57, 7.53e-5, 2.526e-3, 810.0, [1.0, 2.0], density=2.84)
    >>> p.shape, round(float(p[1, 1, 0]), 3)
    ((2, 3, 3), 0.04)
    """
    angles = [_checked(value, name, 0, 1) for name, value in (("s12sq", s12sq), ("s13sq", s13sq), ("s23sq", s23sq))]
    splittings = [_checked(dm21, "dm21", -1e6, 1e6), _checked(dm31, "dm31", -1e6, 1e6)]
    delta, baseline = _checked(delta, "delta", -1e6, 1e6), _checked(baseline, "baseline", 0, 1e20)
    energy, density = _checked(energy, "energy", 1e-12, 1e20), _checked(density, "density", 0, 1e20)
    fraction, anti = _checked(electron_fraction, "electron_fraction", 0, 1), np.asarray(antineutrino)
    if anti.dtype.kind not in "biu" or not ((anti == 0) | (anti == 1)).all():
        raise InputError("antineutrino must be True or False.")
    try:
        shape = np.broadcast(*angles, *splittings, delta, baseline, energy, density, fraction, anti).shape
    except ValueError as error:
        raise InputError(f"The arguments do not broadcast together: {error}") from None
    if math.prod(shape) > MAX_POINTS:
        raise InputError(f"That is more than the limit of {MAX_POINTS:,} points at once.")

    sign = np.where(anti, -1.0, 1.0)
    columns = np.broadcast_arrays(*angles, np.cos(delta), sign * np.sin(delta), *splittings)
    potential = np.broadcast_to(POTENTIAL * sign * fraction * density * energy, shape).flatten()
    phase = np.broadcast_to(PHASE * baseline / energy, shape).flatten()
    out = np.empty((len(phase), 9))
    if columns[0].size == 1:
        mixing = np.array(columns).reshape(7, 1)
        nufast.each_set(mixing.reshape(1, 7), potential[None], phase[None], out[None])
    else:
        mixing = np.array([np.broadcast_to(column, shape) for column in columns]).reshape(7, len(phase))
        nufast.each_point(mixing, potential, phase, out)
    inaccurate = np.flatnonzero(np.isnan(out[:, 0]))
    for start in range(0, len(inaccurate), 100_000):
        part = inaccurate[start : start + 100_000]
        out[part] = _diagonalised(np.broadcast_to(mixing, (7, len(phase)))[:, part], potential[part], phase[part])
    return out.reshape(*shape, 3, 3)


def one_transition(initial: int, final: int, mixing: Sequence[ArrayLike], potential: Array, phase: Array) -> Array:
    """P(initial → final) in constant matter, without checks or compiled code. All arrays broadcast.

    The eigenvalues in matter depend on neither δ nor s23², so an axis along which only those vary costs little.

    Args:
        initial, final: 0, 1 or 2 for e, μ or τ.
        mixing: s12², s13², s23², cos δ, sin δ, dm21 and dm31.
        potential: 2EV in eV².
        phase: L/4E in eV⁻².
    """
    arguments = (*mixing, potential, phase)
    with np.errstate(all="ignore"):  # what fails is not trusted
        *four, trusted = nufast.independent(*arguments)
        probability = np.maximum(nufast.all_nine(*four)[3 * initial + final], 0)
    if not trusted.all():
        probability, trusted, *by_point = np.broadcast_arrays(probability, trusted, *arguments)
        inaccurate = np.array([each[~trusted] for each in by_point])
        probability = probability.copy()
        probability[~trusted] = _diagonalised(inaccurate[:7], inaccurate[7], inaccurate[8])[:, 3 * initial + final]
    return probability


def reactor_survival(
    s12sq: Real, s13sq: Real, dm21: Real, dm31: Real, potential: Array, phase: Array, blur: Real | None = 0.0
) -> Array:
    """P(e → e) at a reactor's energies, without checks or compiled code. All arrays broadcast.

        P = 1 − 4 V₁V₂ sin²Δ₂₁ − 2 V₃ [V₁ (1 − D cos 2Δ₃₁) + V₂ (1 − D cos 2Δ₃₂)],    D = exp(−2 Δ₃₁² blur),

    with Vᵢ = |V_ei|² and the phases Δ in matter.

    Args:
        s12sq, s13sq, dm21, dm31: As for :func:`probabilities`.
        potential: 2EV in eV², negative for antineutrinos, and not zero.
        phase: L/4E in eV⁻².
        blur: The variance of ln E over which the fast oscillation is averaged. With None it is averaged out.
    """
    third, second, gap21, v3, v2, _ = nufast.electron_in_matter(s12sq, s13sq, dm21, dm31, potential)
    v1, phase21 = 1 - v2 - v3, gap21 * phase
    averaged = 1 - 4 * v1 * v2 * np.sin(phase21) ** 2 - 2 * v3 * (1 - v3)
    if blur is None:
        return np.asarray(averaged)
    phase32 = (third - second) * phase
    phase31 = phase32 + phase21
    damping = np.exp(-2 * blur * phase31**2) if np.any(blur) else 1.0
    return np.asarray(averaged + 2 * v3 * damping * (v1 * np.cos(2 * phase31) + v2 * np.cos(2 * phase32)))


def through_layers(mixing: Array, potential: Array, phase: Array, blur: Array | None = None) -> Array:
    """P(α → β) as [set, energy, 3α + β], without checks.

    Antineutrinos that cross the layers are the same as neutrinos that cross them backwards, from β to α, with the
    potential reversed.

    Args:
        mixing: Rows of s12², s13², s23², cos δ, sin δ, dm21, dm31.
        potential: 2EV in eV², as [layer, set, energy], from the source on.
        phase: L/4E in eV⁻², likewise.
        blur: For one layer, σ/E as [set, energy]. It damps an interference term of phase φ by exp(−φ² σ² / 2E²).
    """
    if len(phase) > 1:
        evolution = _evolution(mixing.T[..., None], potential[0], phase[0])
        for layer in range(1, len(phase)):
            evolution = _evolution(mixing.T[..., None], potential[layer], phase[layer]) @ evolution
        return (np.abs(evolution) ** 2).swapaxes(-1, -2).reshape(*phase[0].shape, 9)
    if blur is not None:
        values, vectors = _eigenstates(mixing.T[..., None], potential[0])
        paths = (vectors.conj()[..., :, None, :] * vectors[..., None, :, :]).reshape(*blur.shape, 9, 3)
        gaps = 2 * phase[0][..., None, None] * (values[..., :, None] - values[..., None, :])
        interference = np.exp(-1j * gaps - 0.5 * (gaps * blur[..., None, None]) ** 2)
        return ((paths @ interference) * paths.conj()).real.sum(axis=-1)
    if len(mixing) == 1:  # one spectrum does not repay the loading of compiled code
        with np.errstate(all="ignore"):  # what fails is not trusted
            *four, trusted = nufast.independent(*(*mixing[0], potential[0], phase[0]))
            out, inaccurate = np.maximum(np.stack(nufast.all_nine(*four), axis=-1), 0), ~trusted
    else:
        out = np.empty((*phase[0].shape, 9))
        nufast.each_set(mixing, np.ascontiguousarray(potential[0]), np.ascontiguousarray(phase[0]), out)
        inaccurate = np.isnan(out[..., 0])
    if inaccurate.any():
        out[inaccurate] = _diagonalised(
            mixing[inaccurate.nonzero()[0]].T, potential[0][inaccurate], phase[0][inaccurate]
        )
    return out


def _diagonalised(mixing: Array, potential: Array, phase: Array) -> Array:
    """Slower, but right where eigenvalues nearly coincide or Newton's method starts far off."""
    return (np.abs(_evolution(mixing, potential, phase)) ** 2).swapaxes(-1, -2).reshape(-1, 9)


def _eigenstates(mixing: Array, potential: Array) -> tuple[Array, Array]:
    """The eigenvalues [..., state] and eigenvectors [..., flavour, state] of 2E H, for ``mixing`` [7, ...]."""
    s12sq, s13sq, s23sq, cos_delta, sin_delta, dm21, dm31 = mixing
    s12, s13, s23 = np.sqrt([s12sq, s13sq, s23sq])
    c12, c13, c23 = np.sqrt([1 - s12sq, 1 - s13sq, 1 - s23sq])
    twist = s13 * (cos_delta + 1j * sin_delta)
    second = np.stack([s12 * c13, c12 * c23 - s12 * s23 * twist, -c12 * s23 - s12 * c23 * twist], axis=-1)
    third = np.stack([twist.conj(), s23 * c13, c23 * c13], axis=-1)
    columns = np.array([second, third])
    hamiltonian = np.einsum("i...,i...a,i...b->...ab", np.array([dm21, dm31]), columns, columns.conj())
    values, vectors = np.linalg.eigh(hamiltonian + np.multiply.outer(potential, np.diag([1.0, 0.0, 0.0])))
    return values, vectors


def _evolution(mixing: Array, potential: Array, phase: Array) -> Array:
    """exp(−iHL) as [..., β, α]."""
    values, vectors = _eigenstates(mixing, potential)
    phases = 2 * values * phase[..., None]
    if np.abs(phases).max() > _MAX_PHASE:
        raise InputError(
            f"An oscillation phase exceeds {_MAX_PHASE:g} radians, which is too fast to resolve. Lower L/E."
        )
    return np.einsum("...bi,...i,...ai->...ba", vectors, np.exp(-1j * phases), vectors.conj())


def _checked(value: ArrayLike, name: str, lowest: float, highest: float) -> Array:
    array = np.asarray(value)
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name} must be a real number or an array of them.")
    if array.size and not (array.min() >= lowest and array.max() <= highest):
        bad = array[~((array >= lowest) & (array <= highest))].flat[0]
        hint = " For antineutrinos, pass antineutrino=True." if name == "energy" and bad < 0 else ""
        raise InputError(f"{name} must lie between {lowest:g} and {highest:g}, not {bad:g}.{hint}")
    return array.astype(float, copy=False)
