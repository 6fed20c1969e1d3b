"""What a sampler's files say about its rows and columns. Each format's module fills in a :class:`Layout`."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mobayes.core.errors import InputError
from mobayes.core.files import read_text
from mobayes.formats.tables.cells import number_text

MAX_MEGABYTES = 5  # of a file of settings


@dataclass(frozen=True)
class Parameter:
    """The default is a column of which the files say nothing."""

    label: str = ""  # in TeX
    fixed: str = ""  # its value, if it was not varied
    derived: bool = False
    flat: bool = False  # the files show that its prior is flat
    not_flat: str = ""  # how the files show that it is not
    why_unknown: str = ""  # why they cannot show either
    low: float | None = None  # the ends of its prior, in the units of its column
    high: float | None = None
    scale: float = 1.0  # from those units to the parameter's own
    unknown_unit: str = ""  # why its column may be in other units, and what to do about it


@dataclass(frozen=True)
class Neutrinos:
    """The theory code's neutrinos. None stands for a number that the files do not give."""

    species: float | None = None  # how many have CLASS's mass m_ncdm
    model: str = ""  # how Σ was shared between them, in words
    not_neutrinos: str = ""  # why the massive species is something else
    species_vary: bool = False


@dataclass
class Layout:
    format: str
    files: list[Path] = field(default_factory=list)  # that this was read from
    names: list[str] = field(default_factory=list)  # of all columns, unless the samples have a header
    parameters: dict[str, Parameter] = field(default_factory=dict)
    unlisted: Parameter = field(default_factory=Parameter)  # what holds for any other column
    neutrinos: Neutrinos = field(default_factory=Neutrinos)
    weights: tuple[str, ...] | None = None  # the columns whose product is the weight, if the format fixes them
    sampler: str | None = None  # MCMC or NESTED, if the files say
    burn_in_removed: bool = False
    walkers: int = 1  # whose rows take turns in a file
    adaptation_marker: str = ""  # a comment with this text ends the rows that are not yet a Markov chain
    final_count_marker: str = ""  # a comment that starts with this gives the number of rows, at the end, that count
    leaves_out_stuck: bool = False  # the sampler's own analysis drops a file that never nears the best fit

    def read(self, path: Path) -> str:
        self.files.append(path)
        return read_text(path, MAX_MEGABYTES)

    def parameter(self, name: str) -> Parameter:
        return self.parameters.get(name, self.unlisted)

    def update(self, name: str, **changes: Any) -> None:
        self.parameters[name] = replace(self.parameter(name), **changes)

    def read_paramnames(self, path: Path) -> dict[str, str]:
        """GetDist's list of the columns after the first two, with their labels. A star marks a derived parameter."""
        self.names, labels = ["weight", "minuslogpost"], {}
        for line in self.read(path).splitlines():
            if line.strip() and not line.lstrip().startswith("#"):
                word, *label = line.split()
                name = word.rstrip("*")
                self.names.append(name)
                labels[name] = " ".join(label)
                self.update(name, label=labels[name], derived=word.endswith("*") or self.parameter(name).derived)
        return labels


def number(value: object) -> float | None:
    """A setting as a finite number, if it is one."""
    text = number_text(str(value).strip()) if isinstance(value, str | int | float) else None
    if text is None or "," in text or not math.isfinite(float(text)):
        return None
    return float(text)


def check_temperature(value: object, path: Path, advice: str = "Use a run at temperature 1.") -> None:
    """A chain at temperature T samples the posterior to the power 1/T."""
    temperature = number(value)
    if temperature is not None and not math.isclose(temperature, 1):
        raise InputError(
            f"{path} gives the chain a temperature of {temperature:g}, so it does not sample the posterior. {advice}"
        )


def holds_sum_prior(place: str) -> InputError:
    """The refusal of samples that mobayes made or took part in."""
    return InputError(
        f"{place} shows that these samples are a posterior from mobayes. It holds a prior and the oscillation data, so "
        "it is no likelihood of Σ. Give the data that it was made from."
    )
