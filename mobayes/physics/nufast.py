"""The core of the NuFast algorithm (Denton and Parke, arXiv:2405.02400).

In constant matter, 2E·H = U diag(0, dm21, dm31) U† + diag(a, 0, 0). Its third eigenvalue comes from Newton's method,
the other two from the trace and determinant, and the mixing in matter from the eigenvector-eigenvalue identity.

The formulas take numbers in the compiled loops at the end of this file, and arrays when called from Python.
"""

import math
from typing import Any

import numpy as np

from mobayes.core.compiling import compiled, inlined
from mobayes.physics.masses import Array

_TAYLOR = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(10, 0, -1))
_PI_HEAD = 3.1415926218032837  # 26 bits, so that its multiples are exact
_PI_TAIL = 3.178650954705639e-08
_BLOCK = 256


@inlined
def _sine(x: Any) -> Any:
    """Free of calls and branches, so that the loops around it use vector instructions."""
    turns = np.rint(x * (1 / math.pi))
    r = (x - turns * _PI_HEAD) - turns * _PI_TAIL
    t = _TAYLOR
    s = r * r
    series = ((((t[0] * s + t[1]) * s + t[2]) * s + t[3]) * s + t[4]) * s + t[5]
    series = (((series * s + t[6]) * s + t[7]) * s + t[8]) * s + t[9]
    return (r + r * s * series) * (1 - 2 * (turns - 2 * np.floor(turns * 0.5)))


@inlined
def electron_in_matter(s12: Any, s13: Any, dm21: Any, dm31: Any, a: Any) -> Any:
    """The third and second eigenvalues, the gap below the second, |V_e3|², |V_e2|², and Newton's last step."""
    c13, product = 1 - s13, dm21 * dm31
    trace_e, det_e = dm21 * (1 - s12 * c13) + dm31 * c13, product * (1 - s12) * c13  # of the minor without the electron
    trace, pairs, det = dm21 + dm31 + a, product + a * trace_e, a * det_e

    dmee = dm31 - s12 * dm21
    third = dm31 + 0.5 * (a - dmee + np.copysign(np.sqrt((dmee - a) ** 2 + 4 * a * dmee * s13), dmee))
    third -= (((third - trace) * third + pairs) * third - det) / ((3 * third - 2 * trace) * third + pairs)
    step = (((third - trace) * third + pairs) * third - det) / ((3 * third - 2 * trace) * third + pairs)
    third -= step
    gap21 = np.sqrt((trace - third) ** 2 - 4 * det / third)
    second = 0.5 * (trace - third + gap21)
    gap32 = third - second
    gap31 = gap32 + gap21

    inverse = 1 / (gap21 * gap31 * gap32)
    ve3 = ((third - trace_e) * third + det_e) * gap21 * inverse
    ve2 = -((second - trace_e) * second + det_e) * gap31 * inverse
    return third, second, gap21, ve3, ve2, step


@inlined
def independent(s12: Any, s13: Any, s23: Any, cos: Any, sin: Any, dm21: Any, dm31: Any, a: Any, phase: Any) -> Any:
    """P(e→e), P(μ→μ), the CP-even and CP-odd parts of P(μ→e), and whether they are accurate to 1e-9."""
    c12, c13, c23 = 1 - s12, 1 - s13, 1 - s23
    root = np.sqrt(s12 * c12 * s13 * s23 * c23)
    mu2, mu3 = c12 * c23 + s12 * s13 * s23 - 2 * root * cos, s23 * c13
    mu1, tau2, tau3 = 1 - mu2 - mu3, 1 - s12 * c13 - mu2, c23 * c13

    third, second, gap21, ve3, ve2, step = electron_in_matter(s12, s13, dm21, dm31, a)
    gap32 = third - second
    gap31 = gap32 + gap21
    inverse = 1 / (gap21 * gap31 * gap32)

    # Trace and determinant of the minor without the muon.
    product = dm21 * dm31
    trace_mu, det_mu = dm21 * (1 - mu2) + dm31 * (1 - mu3) + a, product * mu1 + a * (dm21 * tau2 + dm31 * tau3)
    vm3 = ((third - trace_mu) * third + det_mu) * gap21 * inverse
    vm2 = -((second - trace_mu) * second + det_mu) * gap31 * inverse
    ve1, vm1 = 1 - ve2 - ve3, 1 - vm2 - vm3
    jarlskog = root * c13 * sin * product * (dm31 - dm21) * inverse

    sin21, sin31, sin32 = _sine(gap21 * phase), _sine(gap31 * phase), _sine(gap32 * phase)
    q21, q31, q32 = sin21 * sin21, sin31 * sin31, sin32 * sin32
    w1, w2, w3 = ve1 * vm1, ve2 * vm2, ve3 * vm3
    p_ee = 1 - 4 * (ve1 * ve2 * q21 + ve1 * ve3 * q31 + ve2 * ve3 * q32)
    p_mm = 1 - 4 * (vm1 * vm2 * q21 + vm1 * vm3 * q31 + vm2 * vm3 * q32)
    even = 2 * ((w1 + w2 - w3) * q21 + (w1 + w3 - w2) * q31 + (w2 + w3 - w1) * q32)
    odd = -8 * jarlskog * sin21 * sin31 * sin32

    # Newton's remainder and rounding, as they grow when eigenvalues come close, and as the phases magnify them.
    scale, near = abs(dm21) + abs(dm31) + abs(a), np.minimum(abs(gap31), abs(gap32))
    gap = np.minimum(near, gap21)
    eigenvalue_error = (step * step + 2e-16 * scale * scale) * scale
    trusted = eigenvalue_error * scale * (1 + gap * phase) < 1e-9 * near * abs(third) * gap * gap
    return p_ee, p_mm, even, odd, trusted


@inlined
def all_nine(p_ee: Any, p_mm: Any, even: Any, odd: Any) -> Any:
    """P(α → β) in the order of 3α + β, from unitarity."""
    p_me, p_em = even + odd, even - odd
    p_et, p_mt = 1 - p_ee - p_em, 1 - p_me - p_mm
    return p_ee, p_em, p_et, p_me, p_mm, p_mt, 1 - p_ee - p_me, 1 - p_em - p_mm, 1 - p_et - p_mt


@inlined
def _store(out: Array, start: int, count: int, work: Array) -> None:
    """Write rows of ``out`` from the four independent numbers, which ``work`` holds a block apart."""
    for i in range(count):
        nine = all_nine(work[i], work[_BLOCK + i], work[2 * _BLOCK + i], work[3 * _BLOCK + i])
        row = out[start + i]
        for k in range(9):
            row[k] = 0.0 if nine[k] < 0 else nine[k]


@compiled
def each_set(mixing: Array, potential: Array, phase: Array, out: Array) -> None:
    """Write the probabilities to ``out`` [set, n, 9]. The first of the nine is NaN where they may be inaccurate.

    Args:
        mixing: [set, 7]: s12², s13², s23², cos δ, sin δ, dm21 and dm31.
        potential: [set, n]: 2EV in eV².
        phase: [set, n]: L/4E in eV⁻².
    """
    work = np.empty(4 * _BLOCK)
    for k in range(len(mixing)):
        s12, s13, s23, cos, sin, dm21, dm31 = mixing[k]
        for start in range(0, phase.shape[1], _BLOCK):
            a, x = potential[k, start : start + _BLOCK], phase[k, start : start + _BLOCK]
            for i in range(len(x)):
                p_ee, p_mm, even, odd, trusted = independent(s12, s13, s23, cos, sin, dm21, dm31, a[i], x[i])
                work[i] = p_ee if trusted else np.nan
                work[_BLOCK + i], work[2 * _BLOCK + i], work[3 * _BLOCK + i] = p_mm, even, odd
            _store(out[k], start, len(x), work)


@compiled
def each_point(mixing: Array, potential: Array, phase: Array, out: Array) -> None:
    """The same where each point has its own mixing: ``mixing`` is [7, n], and the others have no axis of sets."""
    work, m = np.empty(4 * _BLOCK), np.empty(7 * _BLOCK)
    for start in range(0, len(phase), _BLOCK):
        a, x = potential[start : start + _BLOCK], phase[start : start + _BLOCK]
        for k in range(7):
            for i in range(len(x)):
                m[k * _BLOCK + i] = mixing[k, start + i]
        for i in range(len(x)):
            s12, s13, s23, cos, sin = m[i], m[_BLOCK + i], m[2 * _BLOCK + i], m[3 * _BLOCK + i], m[4 * _BLOCK + i]
            dm21, dm31 = m[5 * _BLOCK + i], m[6 * _BLOCK + i]
            p_ee, p_mm, even, odd, trusted = independent(s12, s13, s23, cos, sin, dm21, dm31, a[i], x[i])
            work[i] = p_ee if trusted else np.nan
            work[_BLOCK + i], work[2 * _BLOCK + i], work[3 * _BLOCK + i] = p_mm, even, odd
        _store(out, start, len(x), work)
