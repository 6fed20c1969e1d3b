"""The exceptions that users see, and the checks on input that raise them."""

import difflib
import math
from collections.abc import Iterable
from typing import Any


class MobayesError(Exception):
    """Base of every error that mobayes raises on purpose. The message names the cause."""


class InputError(MobayesError, ValueError):
    """The request or a file is wrong. The command line exits with status 2."""


class ComputationError(MobayesError, RuntimeError):
    """The input was accepted, but no trustworthy number came out. The command line exits with status 1."""


def match_name(name: str, known: Iterable[str], what: str) -> str:
    """Return the known name that equals ``name`` up to letter case, or refuse and suggest the nearest."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    folded = str(name).strip().casefold()
    if folded in by_folded:
        return by_folded[folded]
    nearest = difflib.get_close_matches(folded, by_folded, n=1, cutoff=0.5)
    hint = f" Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""
    raise InputError(f"Unknown {what} '{name}'.{hint} Choose from: {', '.join(by_folded.values())}.")


def finite(value: Any, what: str) -> float:
    """Return ``value`` as a finite float."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{what} must be a number, not {value!r}.") from None
    if not math.isfinite(number):
        raise InputError(f"{what} must be a finite number, not {'NaN' if math.isnan(number) else number}.")
    return number


def within(value: Any, what: str, lowest: float, highest: float) -> float:
    """Return ``value`` as a float in the closed range given."""
    number = finite(value, what)
    if number <= 0 < lowest:
        raise InputError(f"{what} must be positive, not {number:g}.")
    if not lowest <= number <= highest:
        raise InputError(f"{what} must lie between {lowest:g} and {highest:g}, not {number:g}.")
    return number


def whole(value: Any, what: str, lowest: int, highest: int) -> int:
    """Return ``value`` as an integer in the closed range given."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or not lowest <= value <= highest:
        raise InputError(f"{what} must be a whole number from {lowest:,} to {highest:,}, not {value!r}.")
    return int(value)


def pair(value: Any, what: str, items_are: str = "numbers") -> tuple[Any, Any]:
    """Return the two items of ``value``."""
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else []
    if len(items) != 2:
        raise InputError(f"{what} must be two {items_are}, not {value!r}.")
    return items[0], items[1]


def interval(value: Any, what: str, lowest: float, highest: float) -> tuple[float, float]:
    """Return ``value`` as an increasing pair of floats in the closed range given."""
    low, high = (within(edge, f"Each edge of {what}", lowest, highest) for edge in pair(value, f"The edges of {what}"))
    if low >= high:
        problem = "reversed" if low > high else "equal"
        raise InputError(f"The edges of {what} are {problem} ({low:g}, {high:g}): give the lower one first.")
    return low, high


def checked_seed(seed: object) -> int:
    return whole(seed, "The seed", 0, 2**64 - 1)


def unknown_version(place: object, version: object) -> InputError:
    return InputError(f"{place} has format version {version}, which this mobayes does not know. Upgrade mobayes.")
