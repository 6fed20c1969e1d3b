"""One design from several."""

from dataclasses import replace

from mobayes.lbl.general.design import Beam, ByOscillation, Contribution, Design, Pull, Sample
from mobayes.lbl.parameters import Parameter
from mobayes.physics.masses import Ordering


def join(designs: dict[str, Design], priors: dict[Ordering, ByOscillation[Parameter]]) -> Design:
    """The samples of each design in turn, under one set of priors. No pull is shared.

    Pulls are named ``label/name``, and so are all samples if any two have the same name.
    """
    names = [sample.name.casefold() for design in designs.values() for sample in design.samples]
    names_clash = len(set(names)) < len(names)
    beams, samples, pulls = list[Beam](), list[Sample](), list[Pull]()
    for label, design in designs.items():
        prefix = f"{label}/" if names_clash else ""
        for sample in design.samples:
            moved = tuple(_renumbered(each, len(beams), len(pulls)) for each in sample.contributions)
            repeats = tuple(prefix + name for name in sample.repeats)
            samples.append(replace(sample, name=prefix + sample.name, contributions=moved, repeats=repeats))
        for beam in design.beams:
            scale = replace(beam.scale, pull=beam.scale.pull + len(pulls)) if beam.scale else None
            beams.append(replace(beam, scale=scale))
        pulls += [replace(pull, name=f"{label}/{pull.name}") for pull in design.pulls]
    return Design(tuple(beams), tuple(samples), tuple(pulls), priors)


def _renumbered(contribution: Contribution, first_beam: int, first_pull: int) -> Contribution:
    return replace(
        contribution,
        components=tuple(replace(each, beam=first_beam + each.beam) for each in contribution.components),
        slopes={first_pull + pull: slope for pull, slope in contribution.slopes.items()},
        shifts=tuple(first_pull + pull for pull in contribution.shifts),
    )
