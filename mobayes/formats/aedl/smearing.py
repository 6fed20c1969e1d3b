"""The matrix [bin, true energy] of an energy block."""

import numpy as np

from mobayes.formats.aedl.values import Block, Label
from mobayes.physics.masses import Array

_MEV = 1e-3  # in GeV


def matrix(block: Block, settings: Block, edges: Array, energies: Array) -> Array:
    block.allow_only(("@energy", "@type", "@sigma_e", "@sigma_function"))
    if "@energy" in block:
        return _listed(block, len(edges) - 1, len(energies))
    from scipy.special import ndtr

    variance = _width(block, energies) ** 2
    if block.whole("@type", 1, 2) == 2:
        variance = variance - settings.number("$filter_value", 0.0) ** 2
        if np.any(variance <= 0):
            raise block.error("@type", "is 2, which needs a resolution wider than $filter_value at every energy.")
    below = ndtr((edges[:, None] - energies) / np.sqrt(variance))
    return np.round(np.diff(below, axis=0), 7)  # as GLoBES rounds it


def _width(block: Block, energies: Array) -> Array:
    """σ in GeV: a E + b √E + c, or for inverse beta decay a √(E/MeV − 0.8) MeV."""
    function = "standard"
    if "@sigma_function" in block:
        function = block.items("@sigma_function", Label, "#standard or #inverse_beta", 1)[0].name
    if function == "standard":
        a, b, c = block.numbers("@sigma_e", 3)
        width = a * energies + b * np.sqrt(energies) + c
    elif function == "inverse_beta":
        width = block.numbers("@sigma_e")[0] * np.sqrt(np.maximum(energies / _MEV - 0.8, 1.0)) * _MEV
    else:
        raise block.error("@sigma_function", f"is #{function}. Only #standard and #inverse_beta are supported.")
    if np.any(width <= 0):
        raise block.error("@sigma_e", "must give a positive width at every energy.")
    return width


def _listed(block: Block, bins: int, samples: int) -> Array:
    """Each row is {first, last, values...}, where first and last count true energies from 0."""
    rows = block.items("@energy", np.ndarray, "lists of numbers between colons")
    if len(rows) != bins:
        raise block.error("@energy", f"is a matrix of the wrong size: it has {len(rows)} rows for {bins} bins.")
    elements = np.zeros((bins, samples))
    for index, row in enumerate(rows):
        wrong = f"is a matrix of the wrong size: its row {index + 1}"
        if len(row) < 3 or row[0] % 1 or row[1] % 1 or not 0 <= row[0] <= row[1] < samples:
            raise block.error("@energy", f"{wrong} must start with two sampling indices from 0 to {samples - 1}.")
        first, last = int(row[0]), int(row[1])
        if len(row) - 2 != last - first + 1:
            raise block.error("@energy", f"{wrong} has {len(row) - 2} values for the indices {first} to {last}.")
        elements[index, first : last + 1] = row[2:]
    return elements
