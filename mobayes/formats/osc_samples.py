"""Samples of an oscillation posterior: a table, or a ROOT file in the format of NuMCMCTools."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike
from mobayes.formats.oscillation_columns import parameter_columns, splitting_name, standard_values
from mobayes.formats.root import opened_root
from mobayes.formats.sample_priors import SamplePrior, Variable, read_prior, read_variable
from mobayes.formats.tables.named import GivenNames, TableKind, read_named_table
from mobayes.formats.tables.vocabulary import Quantity as Q
from mobayes.physics.masses import ORDERINGS, Array, Ordering

MOST_SAMPLES = 20_000_000
_KIND = TableKind(megabytes=3000, rows=MOST_SAMPLES, cells=80_000_000, example=("dm32", "s23sq", "delta", "weight"))
_BRANCHES = {
    "splitting": "Deltam2_32",
    "dm21": "Deltam2_21",
    "s12sq": "Theta12",
    "s13sq": "Theta13",
    "s23sq": "Theta23",
    "delta": "DeltaCP",
}
_LIMITS = {"splitting": (-0.02, 0.02), "dm21": (0.0, 1e-3), "delta": (-7.0, 7.0)}  # an angle is from 0 to π/2


@dataclass(frozen=True, eq=False)
class EmpiricalPrior:
    """Another experiment's likelihood at scattered points of two variables."""

    name: str
    variables: tuple[Variable, ...]
    orderings: tuple[Ordering, ...]
    points: Array  # [point, variable]
    values: Array


@dataclass(frozen=True, eq=False)
class SampleFile:
    columns: dict[str, Array]  # squared sines, δCP, dm21 and the signed ``splitting``, in the order drawn
    splitting: dict[Ordering, str]  # dm31, dm32 or dmee
    weights: Array | None = None
    priors: dict[str, SamplePrior] = field(default_factory=dict)  # by the name of the column
    empirical_priors: tuple[EmpiricalPrior, ...] = ()  # that are to be applied
    citation: str = ""


def read_samples(
    path: PathLike,
    columns: GivenNames = None,
    convention: str | None = None,
    priors: Mapping[str, str] | None = None,
    empirical_priors: bool | None = None,
) -> SampleFile:
    """The samples in a file, with the prior of each parameter.

    Args:
        path: A table, or a file that ends in .root.
        columns: A name for each column of a table, in place of its header.
        convention: Of a table's large splitting, if its name does not say.
        priors: By parameter, in place of those in the file.
        empirical_priors: Whether to apply those that a ROOT file marks to be applied.
    """
    is_root = Path(path).suffix.casefold() == ".root"
    found = _read_root(path, empirical_priors) if is_root else _read_table(path, columns, convention)
    given = [read_prior(name, text) for name, text in (priors or {}).items()]
    found = replace(found, priors=found.priors | {prior.variable.parameter: prior for prior in given})
    if missing := [name for name in found.columns if name not in found.priors]:
        names = [found.splitting["NO"] if name == "splitting" else name for name in missing]
        example = ", ".join(f'{name} = "Uniform"' for name in names)
        raise InputError(
            f"{path} does not say with which prior {', '.join(names)} was sampled, and that must be divided out. "
            f"Give `priors`. If each is flat, that is {{ {example} }}."
        )
    if idle := [name for name in found.priors if name not in found.columns]:
        raise InputError(f"`priors` names {', '.join(idle)}, of which {path} has no samples.")
    return found


def _read_table(path: PathLike, names: GivenNames, convention: str | None) -> SampleFile:
    table = read_named_table(path, _KIND, names)
    places = parameter_columns(table)
    if "splitting" not in places:
        raise InputError(f"{path} has no large splitting, whose sign tells each sample's ordering. {table.remedy}")
    unknown = [column for column in table.data_columns if table.names[column].quantity in (Q.UNKNOWN, Q.UNNAMED)]
    if unknown and not table.named_by_user:
        raise InputError(f"In {path}, {table.listed(unknown[:5])} may hold weights or the ordering. {table.remedy}")
    weights = None
    for column in table.columns_of(Q.WEIGHT, Q.LOG_WEIGHT):
        values = table.values(column)
        if table.names[column].quantity == Q.LOG_WEIGHT:
            values = np.exp(values - np.nanmax(values))
        is_valid = (values >= 0) & np.isfinite(values)
        if not is_valid.all():
            raise InputError(f"The weight at {table.place(int(is_valid.argmin()))} is missing or negative.")
        weights = values if weights is None else weights * values
    likely = len(table.numbers.lines) // 2 if weights is None else int(weights.argmax())
    columns: dict[str, Any] = {
        name: standard_values(table, column, likely).astype(np.float32) for name, column in places.items()
    }
    splitting = {each: splitting_name(table, places["splitting"], each, convention) for each in ORDERINGS}
    return SampleFile(columns, splitting, weights)


def _read_root(path: PathLike, apply_empirical: bool | None) -> SampleFile:
    with ThreadPoolExecutor(2) as threads, opened_root(path, decompression_executor=threads) as file:
        return _from_root(file, path, apply_empirical)


def _from_root(file: Any, path: PathLike, apply_empirical: bool | None) -> SampleFile:
    trees = [file[name] for name in file.keys(cycle=False, filter_classname=["TTree", "*RNTuple"])]
    trees = [tree for tree in trees if set(_BRANCHES.values()) <= set(tree.keys())]
    if len(trees) != 1:
        raise InputError(
            f"{path} must hold one tree with the branches {', '.join(_BRANCHES.values())}, not {len(trees)}."
        )
    if trees[0].num_entries > MOST_SAMPLES:
        raise InputError(f"{path} has more than the limit of {MOST_SAMPLES:,} samples. Thin the chain.")
    if weighted := [name for name in trees[0].keys() if "weight" in name.casefold()]:  # noqa: SIM118
        raise InputError(f"The format has no weights, but {path} has the branch '{weighted[0]}'. Save it as a table.")
    priors, marked = {}, []
    for entry in file.get("priors", ()):
        name, text = entry.member("fName"), entry.member("fTitle")
        if name in _BRANCHES.values():
            prior = read_prior(name, text)
            priors[prior.variable.parameter] = prior
        elif text.startswith("EmpiricalPrior") and text.strip().endswith(":1"):
            marked.append((name, text))
    if marked and apply_empirical is None:
        raise InputError(
            f"{path} marks the empirical priors {', '.join(name for name, _ in marked)} to be applied. They are "
            "another experiment's data. Give `empirical_priors = true` and list that experiment in `contains`, or "
            "`empirical_priors = false`."
        )
    return SampleFile(
        columns={name: _branch(trees[0], name, path) for name in _BRANCHES},
        splitting=dict.fromkeys(ORDERINGS, "dm32"),
        priors=priors,
        empirical_priors=tuple(_empirical_prior(file, *each, path) for each in marked if apply_empirical),
        citation=str(file["citation"]) if "citation" in file else "",
    )


def _branch(tree: Any, name: str, path: PathLike) -> Any:
    values = np.asarray(tree[_BRANCHES[name]].array(library="np")).astype(np.float32, copy=False)
    low, high = _LIMITS.get(name, (0.0, np.pi / 2 + 1e-6))
    if values.ndim != 1 or not len(values) or not (low <= values.min() and values.max() <= high):
        raise InputError(f"{_BRANCHES[name]} in {path} is empty, NaN or out of range. The format has radians and eV².")
    return np.sin(values) ** 2 if name.endswith("sq") else values


def _empirical_prior(file: Any, name: str, text: str, path: PathLike) -> EmpiricalPrior:
    _, *words, _ = (word.strip() for word in text.split(":"))
    graph = file["empirical_priors"][name]
    variables = tuple(read_variable(word) for word in words if word not in ORDERINGS)
    if graph.classname != "TGraph2D" or len(variables) != 2:
        raise InputError(
            f"The empirical prior {name} in {path} is a {graph.classname}, and only a TGraph2D is read. Give "
            "`empirical_priors = false`, and add that experiment as a preset of its own."
        )
    orderings = tuple(each for each in ORDERINGS if each in words) or ORDERINGS
    points = np.column_stack([graph.member("fX"), graph.member("fY")]).astype(float)
    return EmpiricalPrior(name, variables, orderings, points, np.asarray(graph.member("fZ"), dtype=float))
