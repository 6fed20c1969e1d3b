"""The sources that options such as ``sum_chain`` add to any data."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from msgspec import structs

from mobayes.core.errors import InputError, finite, pair
from mobayes.core.formatting import elided
from mobayes.study.presets import Presets
from mobayes.study.sources import Source
from mobayes.study.sources.delta_chi2 import DeltaChi2Source
from mobayes.study.sources.osc_table import OscTableSource
from mobayes.study.sources.spectra import SpectraSource
from mobayes.study.sources.sum_chain import SumChainSource, SumSamplesSource
from mobayes.study.sources.sum_gaussian import SumGaussianSource
from mobayes.study.sources.sum_limit import SumLimitSource
from mobayes.study.sources.sum_table import SumTableSource

_LONGEST_NAME = 21  # of a chain, to be shown whole
REPEATABLE = ("sum_chain", "sum_table", "sum_limit")
OF_SUM = (*REPEATABLE, "sum_gaussian")  # each measures Σ, so a table sets them side by side
# For each option that names a file: the options that say how to read it, and the field of its source that each sets.
QUALIFIERS = {
    "sum_chain": SumChainSource.options,
    "sum_table": SumTableSource.options,
    "spectra": SpectraSource.options,
    "osc_table": OscTableSource.options,
}


@dataclass(frozen=True)
class OptionSource:
    """A source, the option that gave it, and the name of its term."""

    option: str
    source: Source
    name: str = ""


def sources_from_options(options: dict[str, Any]) -> list[OptionSource]:
    """Every source that the options describe, in the order in which a likelihood holds them. No file is read."""
    _check_qualifiers(options)
    found = []
    if "osc_table" in options:
        normal, inverted = pair(options["osc_table"], "osc_table", "files")
        tables = OscTableSource(paths=(_path(normal), _path(inverted)), convention=options.get("osc_convention"))
        found.append(OptionSource("osc_table", tables))
    for fields in _file_fields("spectra", options):
        found.append(OptionSource("spectra", SpectraSource(**fields)))
    for fields in _file_fields("sum_chain", _with_chains_wrapped(options)):
        found.append(OptionSource("sum_chain", (SumChainSource if "path" in fields else SumSamplesSource)(**fields)))
    for fields in _file_fields("sum_table", options):
        if "kind" not in fields:
            raise InputError("Say what the table's second column is, with --table-kind chi2, nll or density.")
        found.append(OptionSource("sum_table", SumTableSource(**fields)))
    for limit in _values("sum_limit", options):
        found.append(OptionSource("sum_limit", SumLimitSource(limit=finite(limit, "The limit on Σ"))))
    if "sum_gaussian" in options:
        numbers = pair(options["sum_gaussian"], "sum_gaussian")
        mean, sd = (finite(each, "Each number of the Gaussian in Σ") for each in numbers)
        found.append(OptionSource("sum_gaussian", SumGaussianSource(mean=mean, sd=sd)))
    if "delta_chi2" in options:
        found.append(OptionSource("delta_chi2", DeltaChi2Source(delta_chi2=finite(options["delta_chi2"], "Δχ²"))))
    return found


def named(added: list[OptionSource], presets: Presets) -> list[OptionSource]:
    """The same with distinct names. A chain is named by the root that its files show, so this reads them."""
    names = [_own_name(each.source, presets) for each in added]
    by_name: dict[str, list[Source]] = {}
    for addition, name in zip(added, names, strict=True):
        by_name.setdefault(name, []).append(addition.source)
    result = []
    for addition, name in zip(added, names, strict=True):
        namesakes = by_name[name]
        if namesakes.count(addition.source) > 1:
            raise InputError(f"The data set '{name}' is repeated. Name it once.")
        result.append(replace(addition, name=name if len(namesakes) == 1 else _told_apart(addition.source, namesakes)))
    return _with_short_labels(result)


def _with_short_labels(added: list[OptionSource]) -> list[OptionSource]:
    """A chain with a long name is shown by the two ends of the part that tells it from any others."""
    names = [each.name[len("sum-chain(") : -1] for each in added if each.option == "sum_chain"]
    start = end = 0
    if len(names) > 1:
        start = len(re.sub(r"[^\W_]*$", "", os.path.commonprefix(names)))  # noqa: RUF071
        backwards = [name[start:][::-1] for name in names]
        end = len(re.sub(r"[^\W_]*$", "", os.path.commonprefix(backwards)))  # noqa: RUF071
    labels = {}
    for name in names:
        if len(name) > _LONGEST_NAME:
            labels[f"sum-chain({name})"] = f"chain {elided(name[start : len(name) - end] or name, _LONGEST_NAME)}"
    counts = Counter(labels.values())
    return [
        replace(each, source=structs.replace(each.source, label=labels[each.name]))
        if counts[labels.get(each.name, "")] == 1
        else each
        for each in added
    ]


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def _own_name(source: Source, presets: Presets) -> str:
    try:
        return source.default_name() or presets.load(source, "").name
    except InputError:  # each analysis that holds it will be refused, and needs a name for that
        return f"{source.type}({Path(source.files()[0]).name})"


def _told_apart(source: Source, namesakes: list[Source]) -> str:
    """A name from as much of the end of the path as it takes, and then from the fields that differ."""
    if not source.path_fields:
        raise InputError(f"The data set '{source.default_name()}' is repeated. Name it once.")
    own = Path(source.files()[0]).absolute().parts
    paths = [Path(each.files()[0]).absolute().parts for each in namesakes]
    depth = 1
    while len({parts[-depth:] for parts in paths}) < len(set(paths)):
        depth += 1
    words = [Path(*own[-depth:]).as_posix()]
    of_same_file = [each for each, parts in zip(namesakes, paths, strict=True) if parts == own]
    for field in source.__struct_fields__:
        if field not in source.path_fields and len({getattr(each, field) for each in of_same_file}) > 1:
            words.append(f"{field} = {getattr(source, field)}")
    return f"{source.type}({', '.join(words)})"


def _check_qualifiers(options: dict[str, Any]) -> None:
    for qualifier in options:
        needs = [option for option, own in QUALIFIERS.items() if qualifier in own]
        present = [option for option in needs if option in options]
        if needs and not present:
            hint = " To choose how the evidences are computed, give --engine." if qualifier == "sampler" else ""
            raise InputError(f"The option {flag(qualifier)} needs {' or '.join(map(flag, needs))}.{hint}")
        if len(present) > 1:
            raise InputError(
                f"The option {flag(qualifier)} could belong to {' or to '.join(map(flag, present))}. "
                "Make each a preset with its own `scale`."
            )


def _with_chains_wrapped(options: dict[str, Any]) -> dict[str, Any]:
    """Each chain in memory becomes the first field of its source, and takes in any array of weights."""
    given = options.get("sum_chain")
    if given is None or isinstance(given, str | os.PathLike):
        return options
    from mobayes.formats.chains.memory import ChainInMemory, is_in_memory

    chains, options = [given] if is_in_memory(given) else _values("sum_chain", options), dict(options)
    has_weights = is_in_memory(given) and is_in_memory(options.get("sum_weights"))
    weights = options.pop("sum_weights") if has_weights else None
    options["sum_chain"] = [
        {"samples": ChainInMemory(each, weights, number if len(chains) > 1 else None)} if is_in_memory(each) else each
        for number, each in enumerate(chains, 1)
    ]
    return options


def _file_fields(option: str, options: dict[str, Any]) -> list[dict[str, Any]]:
    """The fields of a source for each file. A qualifier is given once for all of them, or once for each in order."""
    files: list[dict[str, Any]] = [
        each if isinstance(each, dict) and option == "sum_chain" else {"path": _path(each)}
        for each in _values(option, options)
    ]
    for qualifier, field in QUALIFIERS[option].items():
        values = _values(qualifier, options)
        if not files or not values:
            continue
        if qualifier == "table_columns" and not any("," in str(each) for each in values):  # one list of names
            values = [tuple(values)]
        if len(values) == 1:
            values *= len(files)
        if len(values) != len(files):
            raise InputError(
                f"The option {flag(qualifier)} is repeated, but not as often as {flag(option)}. "
                "Give it once, or once for each file."
            )
        for fields, value in zip(files, values, strict=True):
            fields[field] = value
    return files


def _values(option: str, options: dict[str, Any]) -> list[Any]:
    if option not in options:
        return []
    value = options[option]
    if isinstance(value, str) or not isinstance(value, Iterable) or getattr(value, "ndim", 1) == 0:
        return [value]
    values = list(value)
    if not values:
        raise InputError(f"The list of {option} is empty. Give at least one, or leave the option out.")
    return values


def _path(value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise InputError(
            f"Expected a file's path, not a {type(value).__name__}. For a table in arrays, add "
            "mobayes.sum_table(...) to the data."
        )
    return os.fsdecode(value)
