"""One design from several."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from mobayes.core.errors import InputError
from mobayes.experiments.parameter_priors import ParameterPrior
from mobayes.experiments.rates.design import Beam, Contribution, Design, Pull, Sample

Path = frozenset[tuple[float, ...]]


class Member(NamedTuple):
    label: str
    design: Design
    density: ParameterPrior  # of the factor on its density


def join(members: Sequence[Member]) -> tuple[Design, ParameterPrior]:
    """The samples of each design in turn, and the prior of the parameter ``density``. No pull is shared.

    Pulls are named ``label/name``, and so are all samples if any two have the same name. The parameter ``density``
    belongs to the first path whose density is uncertain, and each later one gets a pull ``label/density``.
    """
    names = [sample.name.casefold() for member in members for sample in member.design.samples]
    names_clash = len(set(names)) < len(names)
    beams, samples, pulls = list[Beam](), list[Sample](), list[Pull]()
    factors: dict[Path, Literal["shared"] | int] = {}
    shared_density = ParameterPrior.fixed(1.0)
    for label, design, density in members:
        prefix = f"{label}/" if names_clash else ""
        for sample in design.samples:
            moved = tuple(_renumbered(each, len(beams), len(pulls)) for each in sample.contributions)
            repeats = tuple(prefix + name for name in sample.repeats)
            samples.append(replace(sample, name=prefix + sample.name, contributions=moved, repeats=repeats))
        first_pull = len(pulls)
        pulls += [replace(pull, name=f"{label}/{pull.name}") for pull in design.pulls]
        if density.free and not factors:
            factors[path_of(design)], shared_density = "shared", density
        elif density.free and path_of(design) not in factors:
            factors[path_of(design)] = len(pulls)
            pulls.append(_density_pull(label, density))
        factor: Literal["shared", "none"] | int = factors[path_of(design)] if density.free else "none"
        central = 1.0 if factor == "shared" else density.true
        for beam in design.beams:
            beams.append(
                replace(_with_pulls_from(beam, first_pull), densities=central * beam.densities, density_factor=factor)
            )
    return Design(tuple(beams), tuple(samples), tuple(pulls)), shared_density


def path_of(design: Design) -> Path:
    """The lengths of its layers. Experiments on the same path are taken to cross the same rock."""
    return frozenset(tuple(beam.lengths.tolist()) for beam in design.beams)


def _density_pull(label: str, density: ParameterPrior) -> Pull:
    if not (density.sd and math.isclose(density.true, density.centre)):
        raise InputError(
            f"The density of '{label}' needs a normal prior around its true value, because an experiment before it "
            "has an uncertain density on another path."
        )
    return Pull(f"{label}/density", density.sd / density.true)


def _with_pulls_from(beam: Beam, first_pull: int) -> Beam:
    return replace(
        beam,
        scale=replace(beam.scale, pull=first_pull + beam.scale.pull) if beam.scale else None,
        stretches={first_pull + pull: each for pull, each in beam.stretches.items()},
        resolutions={first_pull + pull: each for pull, each in beam.resolutions.items()},
    )


def _renumbered(contribution: Contribution, first_beam: int, first_pull: int) -> Contribution:
    return replace(
        contribution,
        components=tuple(replace(each, beam=first_beam + each.beam) for each in contribution.components),
        slopes={first_pull + pull: slope for pull, slope in contribution.slopes.items()},
        shifts=tuple(first_pull + pull for pull in contribution.shifts),
    )
