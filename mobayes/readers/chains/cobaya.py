"""Cobaya: ``ROOT.updated.yaml``. It holds Python, so every value is read as text and none is run."""

import re
from pathlib import Path
from typing import Any

from mobayes.errors import InputError
from mobayes.readers.chains.layout import DERIVED, Layout, Parameter, count_species
from mobayes.readers.columns import is_number

_NULL = ("", "null", "Null", "~")


def describe(path: Path) -> Layout:
    import yaml

    layout = Layout("Cobaya")
    try:
        info = _table(yaml.load(layout.read(path), yaml.BaseLoader))  # builds only text, lists and dicts
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    post, samplers = _table(info.get("post")), _table(info.get("sampler"))
    added = _table(post.get("add"))
    params = _table(info.get("params")) | _table(added.get("params"))
    external = _table(info.get("prior")) | _table(added.get("prior"))
    for name, entry in params.items():
        layout.parameters[name] = _parameter(name, entry, external)
    for options in samplers.values():
        if _number(_table(options).get("temperature"), 1) != 1 and not post:  # post-processing undoes a temperature
            raise InputError(
                f"The chain of {path} ran at a temperature other than 1, so it does not sample the posterior. "
                "Post-process it with Cobaya first."
            )
    layout.nested = any(re.search("polychord|nautilus|nest", name) for name in samplers)
    layout.has_burn_in = not (layout.nested or _number(post.get("skip"), 0) > 0)
    arguments: dict[str, Any] = {}
    for theory in _table(info.get("theory")).values():
        arguments |= _table(_table(theory).get("extra_args"))
    arguments |= {name: parameter.fixed for name, parameter in layout.parameters.items()}
    counts = [arguments.get(name, "1") for name in ("deg_ncdm", "N_ncdm")]
    layout.species = count_species(*counts) if info.get("theory") and all(isinstance(n, str) for n in counts) else None
    return layout


def _parameter(name: str, entry: Any, external: dict[str, Any]) -> Parameter:
    value = entry.get("value") if isinstance(entry, dict) else entry
    prior = entry.get("prior", "") if isinstance(entry, dict) else entry if isinstance(entry, list) else ""
    if isinstance(value, str) and is_number(value):
        return Parameter(fixed=value)
    if isinstance(prior, str):
        return DERIVED
    kind = _table(prior).get("dist", "uniform")
    if kind != "uniform":
        return Parameter(not_flat=f"has the prior '{kind if isinstance(kind, str) else '?'}'")
    for label, function in external.items():
        arguments = re.match(r"\s*lambda\b([^:]*):", function) if isinstance(function, str) else None
        if function not in _NULL and (arguments is None or name in re.findall(r"\w+", arguments[1])):
            return Parameter(not_flat=f"{'enters' if arguments else 'may enter'} the external prior '{label}'")
    start = prior.get("min", prior.get("loc")) if isinstance(prior, dict) else next(iter(prior), None)
    return Parameter(start=_number(start, 0))


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _number(value: Any, default: float) -> float:
    return float(value) if isinstance(value, str) and is_number(value) and "," not in value else default
