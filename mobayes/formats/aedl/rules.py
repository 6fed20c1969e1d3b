"""A rule: the channels that add up to one spectrum, and the systematics of its χ²."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mobayes.formats.aedl.values import Block, Labels, Weighted
from mobayes.physics.masses import Array

_NUMBERED = {
    0: "chiSpectrumTilt",
    2: "chiNoSysSpectrum",
    4: "chiTotalRatesTilt",
    7: "chiSpectrumOnly",
    8: "chiNoSysTotalRates",
    9: "chiSpectrumCalib",
}
FUNCTIONS = (*_NUMBERED.values(), "chiMultiExp", "chiZero")
WITH_FOUR_PULLS = ("chiSpectrumTilt", "chiTotalRatesTilt", "chiSpectrumCalib")

_WIDTHS = (1e-30, 1e30)  # of a pull, whose square must be a float
_WIDEST_PAIR = 100.0

_SWITCHED = ("@sys_{}_function", "@errordim_sys_{}", "@sys_{}_errors")
_SWITCHED_SETS = ("@sys_{}_multiex_errors_sig", "@sys_{}_multiex_errors_bg")
_KEYS = (
    *("@signal", "@background", "@signalerror", "@backgrounderror", "@backgroundcenter", "@energy_window"),
    *("@data", "@data_flag"),
    *(key.format(state) for key in (*_SWITCHED, *_SWITCHED_SETS) for state in ("on", "off")),
)


class Systematic(NamedTuple):
    """A sys block: one pull, or one at each of several energies."""

    widths: Array
    energies: Array | None  # GeV
    shifts_energy: bool


@dataclass(frozen=True)
class Chi2:
    """How a rule is compared with data."""

    function: str  # one of FUNCTIONS
    widths: tuple[float, ...] = ()  # of the four pulls: the signal's norm and second pull, then the background's
    signal_pulls: tuple[tuple[str, ...], ...] = ()  # for chiMultiExp, the systematics of each channel
    background_pulls: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True, eq=False)
class AedlRule:
    signal: tuple[Weighted, ...]
    background: tuple[Weighted, ...]
    kept: NDArray[np.bool_]  # the bins of its energy window
    block: Block

    def chi2(self, systematics: bool, known: Collection[str]) -> Chi2:
        """The χ² that the file gives with systematics on or off. ``known`` are the names of its sys blocks."""
        state = "on" if systematics else "off"
        function = _function(self.block, state)
        if function in WITH_FOUR_PULLS:
            return Chi2(function, widths=_widths(self.block, state))
        if function == "chiMultiExp":
            signal, background = (key.format(state) for key in _SWITCHED_SETS)
            return Chi2(
                function,
                signal_pulls=_sets(self.block, signal, len(self.signal), known),
                background_pulls=_sets(self.block, background, len(self.background), known),
            )
        return Chi2(function)


def rule(block: Block, channels: Collection[str], bin_centres: Array, emax: float) -> AedlRule:
    block.allow_only(_KEYS)
    if "@backgroundcenter" in block and block.items("@backgroundcenter", float, "two numbers", 2) != (1, 0):
        raise block.error("@backgroundcenter", "is supported only as 1 : 0.")
    if block.whole("@data_flag", 0, 1, 0) and "@data" in block:
        raise block.error("@data_flag", "is 1, but observed counts are read from a counts file. Set it to 0.")
    low, high = 0.0, emax
    if "@energy_window" in block:
        window = block.items("@energy_window", float, "two numbers, as low : high", 2)
        if window[0] < 0:
            raise block.error("@energy_window", "starts below 0, for which GLoBES would ignore it. Correct it.")
        low, high = min(window), min(max(window), emax)
    kept = (bin_centres > low) & (bin_centres < high)
    if not kept.any():
        raise block.error("@energy_window", "holds the centre of no bin.")
    background = _channels(block, "@background", channels) if "@background" in block else ()
    return AedlRule(_channels(block, "@signal", channels), background, kept, block)


def systematic(block: Block) -> Systematic:
    block.allow_only(("@error", "@systype", "@energy_list", "@error_list"))
    shifts_energy = block.whole("@systype", 0, 1, 0) == 1
    if "@energy_list" not in block and "@error_list" not in block:
        _check_widths(block, "@error", [block.positive("@error")])
        return Systematic(np.array([block.positive("@error")]), None, shifts_energy)
    if shifts_energy or "@error" in block:
        raise block.error("@energy_list", "is not supported together with @error or @systype = 1.")
    energies = block.numbers("@energy_list")
    widths = block.numbers("@error_list", len(energies), "energy in @energy_list")
    if len(energies) < 2 or np.any(np.diff(energies) <= 0):
        raise block.error("@energy_list", "must hold two or more increasing energies.")
    _check_widths(block, "@error_list", widths.tolist())
    return Systematic(widths, energies, False)


def _channels(block: Block, key: str, known: Collection[str]) -> tuple[Weighted, ...]:
    terms = block.items(key, Weighted, "terms such as 0.5@#channel, between colons")
    for term in terms:
        if term.name not in known:
            raise block.error(key, f"names #{term.name}, but there is no such channel.")
    return terms


def _function(block: Block, state: str) -> str:
    named, numbered = f"@sys_{state}_function", f"@errordim_sys_{state}"
    if named not in block and numbered in block:
        number = block.number(numbered)
        if number not in _NUMBERED:
            raise block.error(numbered, f"must be one of {', '.join(map(str, _NUMBERED))}.")
        return _NUMBERED[int(number)]
    name = block.text(named)
    if name not in FUNCTIONS:
        raise block.error(
            named,
            f'is "{name}", a χ² function written in C in the program that goes with the file, which cannot be used '
            f"here. The built-in ones are {', '.join(FUNCTIONS)}.",
        )
    return name


def _widths(block: Block, state: str) -> tuple[float, ...]:
    """A list of errors comes before the two pairs. With systematics off, that for on stands in for a missing one."""
    listed = next((key for key in (f"@sys_{state}_errors", "@sys_on_errors") if key in block), None)
    widths = [] if listed is None else block.numbers(listed).tolist()
    if listed is not None and (len(widths) > 4 or (len(widths) < 4 and listed == f"@sys_{state}_errors")):
        raise block.error(listed, f"has {len(widths)} values, and needs 4.")
    if listed is not None:
        _check_widths(block, listed, widths)
    if len(widths) < 4:
        pairs = {
            key: block.items(key, float, "two numbers, as a : b", 2) for key in ("@signalerror", "@backgrounderror")
        }
        for key, pair in pairs.items():
            _check_widths(block, key, pair)
            if pair[0] > _WIDEST_PAIR:
                raise block.error(key, f"is over {_WIDEST_PAIR:g}, for which GLoBES would ignore it. Correct it.")
        widths += [width for pair in pairs.values() for width in pair][len(widths) :]
    return tuple(widths)


def _check_widths(block: Block, key: str, widths: Sequence[float]) -> None:
    if min(widths) <= 0:
        raise block.error(key, "must be positive. A tiny width, such as 0.0001, stands for none.")
    if not _WIDTHS[0] <= min(widths) <= max(widths) <= _WIDTHS[1]:
        raise block.error(key, f"must lie between {_WIDTHS[0]:g} and {_WIDTHS[1]:g}.")


def _sets(block: Block, key: str, channels: int, known: Collection[str]) -> tuple[tuple[str, ...], ...]:
    if not channels and key not in block:
        return ()
    described = f"{channels} sets such as {{#a, #b}} or {{}}, between colons: one for each channel"
    sets = []
    for item in block.items(key, Labels | np.ndarray, described, channels):
        if isinstance(item, np.ndarray) and len(item):
            raise block.error(key, f"must be {described}.")
        sets.append(item.names if isinstance(item, Labels) else ())
        for name in sets[-1]:
            if name not in known:
                raise block.error(key, f"names #{name}, but there is no such sys block.")
    return tuple(sets)
