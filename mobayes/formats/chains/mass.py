"""Which column of a chain is the mass, and what turns it into Σ in eV."""

import math
from dataclasses import dataclass

import numpy as np

from mobayes.core.errors import InputError
from mobayes.formats.chains import theory
from mobayes.formats.chains.names import INDEX, is_density, is_mass, is_one_species, is_sum
from mobayes.formats.chains.options import ChainOptions
from mobayes.formats.chains.relations import is_function_of, straight_line
from mobayes.formats.chains.samples import ChainSamples
from mobayes.formats.tables.vocabulary import read_name

EV_PER_DENSITY = 93.14  # Σ over Ω_ν h²


@dataclass(frozen=True)
class Mass:
    name: str
    factor: float  # from the column to Σ in eV
    model: str  # how the chain shared Σ between the states, if its files tell


def find_mass(samples: ChainSamples, options: ChainOptions) -> Mass:
    name = _choose(samples) if options.column is None else samples.find(options.column, "column")
    parameter, neutrinos = samples.layout.parameter(name), samples.layout.neutrinos
    if name == INDEX:
        raise InputError(f"Column 1 of the chain '{samples.name}' only numbers its rows. --sum-column counts it too.")
    if parameter.fixed:
        raise InputError(
            f"In the chain '{samples.name}', {name} is fixed at {parameter.fixed}. Use a run that varies the mass."
        )
    if neutrinos.not_neutrinos and is_mass(name):
        raise InputError(
            f"In the chain '{samples.name}', {name} is the mass of another relic and not Σ: {neutrinos.not_neutrinos}."
        )
    if name not in samples.names:
        raise InputError(f"In the chain '{samples.name}', {name} is derived from other parameters, and was not saved.")
    if neutrinos.species_vary and is_one_species(name):
        raise InputError(
            f"In the chain '{samples.name}', deg_ncdm varies, so no one factor turns {name} into Σ. Use a run with a "
            "flat prior on Σ itself."
        )
    if parameter.unknown_unit and options.scale is None:
        raise InputError(f"In the chain '{samples.name}', column {name} {parameter.unknown_unit}")
    _check_one_mass_varies(samples, name)
    factor = options.scale or _factor(samples, name) * (read_name(name).unit or 1.0)
    model = neutrinos.model
    if ordering := read_name(name).ordering:
        model = f"the {'normal' if ordering == 'NO' else 'inverted'} ordering"
    elif is_one_species(name) and options.scale is None:
        model = theory.equal_masses(factor)
    return Mass(name, parameter.scale * factor, model)


def _check_one_mass_varies(samples: ChainSamples, name: str) -> None:
    """No column and no factor gives a flat prior on the sum of masses that vary separately."""
    layout = samples.layout
    species = [each for each in samples.names if is_one_species(each) and not layout.parameter(each).derived]
    is_sampled_sum = is_sum(name) and (layout.parameter(name).flat or layout.parameter(name).not_flat)
    if len(species) < 2 or is_sampled_sum:
        return
    columns = samples.preview()
    varied = [each for each in species if np.ptp(columns[each]) > 0]
    if any(not is_function_of(columns[varied[0]], columns[each]) for each in varied[1:]):
        raise InputError(
            f"The chain '{samples.name}' varies the masses {' and '.join(varied)} separately, so its prior on Σ is not "
            "flat. Use a run with a flat prior on Σ itself."
        )


def _choose(samples: ChainSamples) -> str:
    """A sampled mass if there is one, since its prior is known; else one whose fault will be named."""
    layout = samples.layout
    known = list(dict.fromkeys([*samples.names, *layout.parameters]))
    masses = [name for test in (is_sum, is_one_species, is_density) for name in known if test(name)]
    masses = [name for name in masses if not (is_density(name) and layout.parameter(name).derived)]  # of any relic
    varied = [name for name in masses if name in samples.names and not layout.parameter(name).fixed]
    sampled = [name for name in varied if not layout.parameter(name).derived]
    sums = [name for name in varied if is_sum(name)]
    species = [name for name in sampled if is_one_species(name)]
    if sampled and is_sum(sampled[0]):
        rivals = [name for name in sums if name != sampled[0] and not _are_equal(samples, name, sampled[0])]
        if rivals:
            raise InputError(
                f"The chain '{samples.name}' has the columns {sampled[0]} and {' and '.join(rivals)}, which differ. "
                "Name the one that is Σ with --sum-column."
            )
        return sampled[0]
    if sampled and len(species) < 2 and (not sums or _ratio(samples, sums[0], sampled[0]) is not None):
        return sampled[0]
    if sums:
        return sums[0]
    if masses:
        return masses[0]
    unnamed = [name for name in samples.names if name.isdecimal()]
    if len(unnamed) == 1 and (len(samples.names) == 1 or layout.weights is not None):
        return unnamed[0]
    if unnamed:
        raise InputError(
            f"No file names the columns of the chain '{samples.name}'. Give Σ's number, from 1, with --sum-column."
        )
    raise InputError(
        f"The chain '{samples.name}' has no neutrino mass, such as mnu, M_tot or m_ncdm. If Σ has another name, give "
        f"--sum-column. The columns are: {', '.join(samples.names[:40])}."
    )


def _factor(samples: ChainSamples, name: str) -> float:
    """Σ over the parameter: from the settings, or from another column that is proportional to it."""
    species = samples.layout.neutrinos.species
    if is_sum(name):
        for single in filter(is_one_species, samples.names):
            _check_species(samples, name, single, _ratio(samples, name, single))
        return 1.0
    if not is_one_species(name) and not is_density(name):
        return 1.0
    total = next((each for each in samples.names if is_sum(each) and _ratio(samples, each, name)), None)
    shown = None if total is None else _ratio(samples, total, name)
    if is_density(name):
        return shown if shown and not math.isclose(shown, EV_PER_DENSITY, rel_tol=1e-3) else EV_PER_DENSITY
    if total is not None:
        _check_species(samples, total, name, shown)
    if found := species or shown:
        return found
    raise InputError(
        f"The files of the chain '{samples.name}' do not say how many neutrinos have the mass {name}. Give Σ over "
        f"{name} with --sum-scale: 3 if it is the mass of each of three, as in CLASS with deg_ncdm = 3; or 1 if it is "
        "the sum already, as with one massive state and often in desilike."
    )


def _check_species(samples: ChainSamples, total: str, single: str, shown: float | None) -> None:
    species = samples.layout.neutrinos.species
    if species and shown and not math.isclose(species, shown, rel_tol=0.01):
        raise InputError(
            f"In the chain '{samples.name}', {total} is {shown:g} × {single}, but the settings give {species:g} "
            f"species the mass {single}. Give --sum-column {single}, and the true number of species with --sum-scale."
        )


def _ratio(samples: ChainSamples, top: str, bottom: str) -> float | None:
    """One parameter over another, if that is the same in every row."""
    line = straight_line(samples.column(bottom), samples.column(top))
    if line is None or line.offset != 0 or line.slope <= 0:
        return None
    top_unit, bottom_unit = (
        samples.layout.parameter(each).scale * (read_name(each).unit or 1) for each in (top, bottom)
    )
    ratio = line.slope * top_unit / bottom_unit
    return float(round(ratio)) if abs(ratio - round(ratio)) < 1e-3 and ratio > 0.5 else ratio


def _are_equal(samples: ChainSamples, one: str, other: str) -> bool:
    return _ratio(samples, one, other) == 1
