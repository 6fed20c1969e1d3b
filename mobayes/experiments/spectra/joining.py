"""One design from several."""

import math
from dataclasses import replace
from typing import Literal

from mobayes.core.errors import InputError
from mobayes.experiments.parameters import Parameter
from mobayes.experiments.spectra.design import Beam, ByOscillation, Contribution, Design, Pull, Sample
from mobayes.physics.masses import Ordering

Path = frozenset[tuple[float, ...]]


def join(designs: dict[str, Design], priors: dict[Ordering, ByOscillation[Parameter]]) -> Design:
    """The samples of each design in turn, under one set of priors. None of their pulls is shared.

    Pulls are named ``label/name``, and so are all samples if any two have the same name. The parameter ``density``
    belongs to the first path whose density is uncertain, and each later one gets a pull ``label/density``.
    """
    names = [sample.name.casefold() for design in designs.values() for sample in design.samples]
    names_clash = len(set(names)) < len(names)
    beams, samples, pulls = list[Beam](), list[Sample](), list[Pull]()
    factors: dict[Path, Literal["shared"] | int] = {}
    for label, design in designs.items():
        prefix = f"{label}/" if names_clash else ""
        for sample in design.samples:
            moved = tuple(_renumbered(each, len(beams), len(pulls)) for each in sample.contributions)
            repeats = tuple(prefix + name for name in sample.repeats)
            samples.append(replace(sample, name=prefix + sample.name, contributions=moved, repeats=repeats))
        first_pull, density = len(pulls), design.priors["NO"].density
        pulls += [replace(pull, name=f"{label}/{pull.name}") for pull in design.pulls]
        if density.free and path_of(design) not in factors:
            if factors:
                factors[path_of(design)] = len(pulls)
                pulls.append(_density_pull(label, density))
            else:
                factors[path_of(design)] = "shared"
                priors = {ordering: each._replace(density=density) for ordering, each in priors.items()}
        factor: Literal["shared", "none"] | int = factors[path_of(design)] if density.free else "none"
        central = 1.0 if factor == "shared" else density.true
        for beam in design.beams:
            scale = replace(beam.scale, pull=beam.scale.pull + first_pull) if beam.scale else None
            beams.append(replace(beam, scale=scale, densities=central * beam.densities, density_factor=factor))
    return Design(tuple(beams), tuple(samples), tuple(pulls), priors)


def path_of(design: Design) -> Path:
    """The lengths of its layers. Experiments on the same path are taken to cross the same rock."""
    return frozenset(tuple(beam.lengths.tolist()) for beam in design.beams)


def _density_pull(label: str, density: Parameter) -> Pull:
    if not (density.sd and math.isclose(density.true, density.centre)):
        raise InputError(
            f"The density of '{label}' needs a normal prior around its true value, because an experiment before it "
            "has an uncertain density on another path."
        )
    return Pull(f"{label}/density", density.sd / density.true)


def _renumbered(contribution: Contribution, first_beam: int, first_pull: int) -> Contribution:
    return replace(
        contribution,
        components=tuple(replace(each, beam=first_beam + each.beam) for each in contribution.components),
        slopes={first_pull + pull: slope for pull, slope in contribution.slopes.items()},
        shifts=tuple(first_pull + pull for pull in contribution.shifts),
    )
