"""The prior with which a chain sampled one oscillation parameter, in the notation of NuMCMCTools.

That is a form and the variable that it applies to, as in ``Gaussian(0.085, 0.003):sin^2(2Theta13)``. As a density in
the parameter x in which mobayes's own prior is flat, it is form(v) |dv/dx| for the variable v(x).
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mobayes.core.errors import InputError, match_name
from mobayes.formats.oscillation_columns import PARAMETER_OF
from mobayes.formats.tables.vocabulary import Quantity as Q
from mobayes.formats.tables.vocabulary import read_name
from mobayes.physics.masses import Array

_NUMBERS_OF_FORM = {"Uniform": (0,), "Gaussian": (2,), "BimodalGaussian": (4, 5), "Step": (1, 2)}
_FORM = re.compile(r"\s*([a-z]+)\s*(?:\(([^()]*)\))?\s*(?::(.+))?", re.IGNORECASE)
_VARIABLE = re.compile(r"(?:(?P<function>sin|cos|abs)(?:\^(?P<power>[24]))?\()?(?P<twice>2\*?)?(?P<name>[^()]+)\)?")
_SQUARED_SINES = (Q.S12SQ, Q.S13SQ, Q.S23SQ, Q.SIN2_2THETA13)


class Variable(NamedTuple):
    """function(multiple × angle or splitting) ** power."""

    parameter: str  # s12sq, s13sq, s23sq, delta, dm21, or splitting for the large one
    function: str = ""
    multiple: int = 1
    power: int = 1

    def value_and_slope(self, x: Array) -> tuple[Array, Array | float]:
        """v and |dv/dx|, at values x of the parameter."""
        slope: Array | float = self.multiple
        if self.parameter.endswith("sq"):
            if self[1:] == ("sin", 1, 2):
                return x, 1.0
            if self[1:] == ("sin", 2, 2):
                return 4 * x * (1 - x), np.abs(4 - 8 * x)
            x, slope = np.arcsin(np.sqrt(x)), self.multiple / (2 * np.sqrt(x * (1 - x)))
        x = self.multiple * x
        if self.function in ("", "abs"):
            return np.abs(x) if self.function else x, slope
        value, derivative = (np.sin(x), np.cos(x)) if self.function == "sin" else (np.cos(x), np.sin(x))
        return value**self.power, slope * np.abs(self.power * value ** (self.power - 1) * derivative)


@dataclass(frozen=True)
class SamplePrior:
    form: str
    numbers: tuple[float, ...]
    variable: Variable

    @property
    def is_measurement(self) -> bool:
        return self.form.endswith("Gaussian")

    def density(self, x: Array, without_measurement: bool) -> Array | float:
        """In the parameter x, up to a factor. What is left ``without_measurement`` is a choice, and never data."""
        value, slope = self.variable.value_and_slope(x)
        if self.form == "Step":
            share, boundary = _share(self.numbers[0]), (*self.numbers, 0.0)[1]
            return slope * np.where(value < boundary, share, 1 - share)
        if self.form == "Gaussian" and not without_measurement:
            return slope * _normal(value, *self.numbers)
        if self.form == "BimodalGaussian":
            first, second = _normal(value, *self.numbers[:2]), _normal(value, *self.numbers[2:4])
            share = _share((*self.numbers, 0.5)[4])
            both = share * first + (1 - share) * second
            return slope * (both / (first + second) if without_measurement else both)
        return slope


def read_variable(text: str) -> Variable:
    """From the name of a parameter, or a function of one such as ``sin^2(2Theta13)`` or ``abs(Deltam2_32)``."""
    found = _VARIABLE.fullmatch(text.replace(" ", "").casefold())
    quantity = read_name(found["name"]).quantity if found else Q.UNKNOWN
    if found is None or quantity not in PARAMETER_OF or (quantity in _SQUARED_SINES and found["function"]):
        raise InputError(f"'{text}' is no oscillation parameter, nor a sine, cosine or size of one.")
    if quantity in _SQUARED_SINES:
        return Variable(PARAMETER_OF[quantity], "sin", 2 if quantity == Q.SIN2_2THETA13 else 1, 2)
    return Variable(
        PARAMETER_OF[quantity], found["function"] or "", 2 if found["twice"] else 1, int(found["power"] or 1)
    )


def read_prior(name: str, text: str) -> SamplePrior:
    """The prior of the parameter ``name``. Without a variable of its own, the form applies to that name."""
    found = _FORM.fullmatch(text)
    if found is None:
        raise InputError(f"The prior '{text}' of {name} is not of the form Gaussian(0.085, 0.003):sin^2(2Theta13).")
    form = match_name(found[1], _NUMBERS_OF_FORM, "form of a prior")
    try:
        numbers = tuple(float(each) for each in found[2].split(",")) if found[2] else ()
    except ValueError:
        raise InputError(f"The prior '{text}' of {name} must hold plain numbers.") from None
    widths = numbers[1:4:2] if form.endswith("Gaussian") else ()
    shares = map(_share, numbers[:1] if form == "Step" else numbers[4:])
    is_valid = np.isfinite(numbers).all() and min(widths, default=1) > 0 and all(0 < each < 1 for each in shares)
    if len(numbers) not in _NUMBERS_OF_FORM[form] or not is_valid:
        raise InputError(f"The prior '{text}' of {name} has too many or too few numbers, or one that is out of range.")
    variable = read_variable(found[3] or name)
    if variable.parameter != read_variable(name).parameter:
        raise InputError(f"The prior '{text}' is of another parameter than {name}.")
    return SamplePrior(form, numbers, variable)


def _share(bias: float) -> float:
    """The format's description has a percentage, and its own code a fraction."""
    return bias / 100 if bias > 1 else bias


def _normal(x: Array, mean: float, sd: float) -> Array:
    return np.asarray(np.exp(-0.5 * ((x - mean) / sd) ** 2) / sd)
