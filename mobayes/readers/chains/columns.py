"""Which column of a chain is Σ, in what unit, and whether its prior is flat."""

import re
from dataclasses import dataclass

from mobayes.errors import InputError, match_name, whole
from mobayes.readers.chains.layout import Layout, Parameter

_TOTAL = re.compile(r"(sum_?m_?nu|m_?nu(_?sum|_?tot)?|m_?tot)(_[ni]h)?", re.IGNORECASE)
_PER_SPECIES = "m_ncdm"
_WEIGHTS = ("weight", "weights", "w", "multiplicity")


@dataclass(frozen=True)
class Choice:
    name: str
    place: int
    weight_place: int | None
    factor: float  # from the column to Σ in eV
    start: float  # of the prior, in eV


def choose(
    chain: str, names: list[str], width: int, layout: Layout, column: str | int | None, scale: float | None
) -> Choice:
    """``names`` is empty if the files name no columns. The first column is then the weight, if there are several."""
    numbered = not names
    names = names or (["weight"] * (width > 1) + [str(k) for k in range(1 + (width > 1), width + 1)])
    if column is None:
        name = names[0] if numbered and width == 1 else _find_mass(chain, names, layout, numbered)
    elif str(column).isdecimal():
        name = names[whole(int(column), "The number of the column", 1, len(names)) - 1]
    else:
        name = match_name(str(column), dict.fromkeys([*names, *layout.parameters]), "column")
    parameter = layout.parameters.get(name, Parameter())
    if parameter.fixed:
        raise InputError(
            f"In the chain '{chain}', {name} is fixed at {parameter.fixed}. Use a run that varies the mass."
        )
    if parameter.not_flat:
        raise InputError(
            f"In the chain '{chain}', {name} {parameter.not_flat}, and only a flat prior on Σ gives its likelihood. "
            "If a sampled column is proportional to Σ, give --sum-column and --sum-scale. Otherwise divide the weights "
            "by the prior and pass them to mobayes.sum_samples."
        )
    if names.count(name) != 1:
        raise InputError(f"The chain '{chain}' has {names.count(name)} columns named '{name}', and needs one.")
    if scale is None and name.casefold() == _PER_SPECIES:
        scale = layout.species
        if scale is None:
            raise InputError(
                f"In the chain '{chain}', {name} is the mass of one species, and the files do not say how many have "
                "it. Give that number with --sum-scale."
            )
    weights = [place for place, each in enumerate(names) if each.casefold() in _WEIGHTS[:2]]
    weights += [0] * (names[0].casefold() in _WEIGHTS and len(names) > 1)
    if not weights and len(names) > 1:
        raise InputError(f"The chain '{chain}' has no column named 'weight'. Name the weights so, or add them as 1.")
    factor = parameter.scale * (scale or 1.0)
    return Choice(name, names.index(name), weights[0] if weights else None, factor, parameter.start * factor)


def _find_mass(chain: str, names: list[str], layout: Layout, numbered: bool) -> str:
    """A sampled mass if there is one, since its prior is known; else one whose fault the caller will name."""
    known = [name for name in dict.fromkeys([*names, *layout.parameters]) if _TOTAL.fullmatch(name)]
    known += [name for name in dict.fromkeys([*names, *layout.parameters]) if name.casefold() == _PER_SPECIES]
    faults = {name: layout.parameters.get(name, Parameter()) for name in known}
    usable = [name for name in known if name in names and not (faults[name].fixed or faults[name].not_flat)]
    totals = [name for name in usable if _TOTAL.fullmatch(name)]
    if len(totals) > 1:
        raise InputError(f"The chain '{chain}' has the columns {' and '.join(totals)}. Choose one with --sum-column.")
    if not known:
        if numbered:
            raise InputError(f"No file names the columns of the chain '{chain}'. Give Σ's number with --sum-column.")
        raise InputError(
            f"The chain '{chain}' has no neutrino mass, such as mnu, M_tot or m_ncdm. If it has another name, give "
            f"--sum-column. The columns are: {', '.join(names[:40])}."
        )
    return (usable or known)[0]
