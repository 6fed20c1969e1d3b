"""What a sampler's files say about its columns."""

from dataclasses import dataclass, field
from pathlib import Path

from mobayes.files import read_text

MAX_MEGABYTES = 5  # of a file of settings


@dataclass(frozen=True)
class Parameter:
    fixed: str = ""  # its value, if it was not varied
    not_flat: str = ""  # why its prior is not known to be flat
    start: float = 0.0  # of its prior, in the units of its column
    scale: float = 1.0  # from those units to eV


@dataclass
class Layout:
    sampler: str
    files: list[Path] = field(default_factory=list)  # that this was read from
    names: list[str] = field(default_factory=list)  # of all columns, unless the samples have a header
    parameters: dict[str, Parameter] = field(default_factory=dict)
    species: float | None = None  # how many neutrinos have the mass m_ncdm
    has_burn_in: bool = True
    nested: bool = False  # its rows are independent, but sorted by likelihood

    def read(self, path: Path) -> str:
        self.files.append(path)
        return read_text(path, MAX_MEGABYTES)

    def read_paramnames(self, path: Path) -> None:
        """One name on each line, after which comes its label. A star marks a derived parameter."""
        names = [line.split()[0] for line in self.read(path).splitlines() if line.strip() and line.lstrip()[0] != "#"]
        self.names = ["weight", "minuslogpost", *(name.rstrip("*") for name in names)]
        self.parameters |= {name.rstrip("*"): DERIVED for name in names if name.endswith("*")}


DERIVED = Parameter(not_flat="is derived from other parameters")


def count_species(degeneracy: object, kinds: object) -> float | None:
    """From CLASS's ``deg_ncdm`` and ``N_ncdm``. One mass for several kinds of neutrino has no single reading."""
    try:
        return float(str(degeneracy)) if float(str(kinds)) == 1 else None
    except ValueError:
        return None
