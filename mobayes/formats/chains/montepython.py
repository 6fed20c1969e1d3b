"""MontePython: a folder with ``log.param``. That file is Python, so it is parsed for constants and never run."""

import ast
import re
from pathlib import Path
from typing import Any

from mobayes.core.errors import InputError
from mobayes.formats.chains import theory
from mobayes.formats.chains.layout import Layout, Parameter, number
from mobayes.formats.chains.locate import MONTEPYTHON_MCMC, ChainFiles
from mobayes.formats.chains.options import MCMC, NESTED

_ASSIGNMENT = re.compile(
    r"""\s*data\.(?P<table>parameters|cosmo_arguments)\s*\[\s*['"](?P<name>.+?)['"]\s*\]\s*=(?P<value>.*)"""
)
_UPDATE = re.compile(r"\s*data\.cosmo_arguments\.update(\(.*)")
_UNKNOWN = object()  # an expression


def describe(files: ChainFiles, log_param: Path) -> Layout:
    layout = Layout("MontePython", adaptation_marker="update proposal", leaves_out_stuck=True)
    layout.sampler = MCMC if MONTEPYTHON_MCMC.fullmatch(files.samples[0].name) else NESTED
    entries, arguments = _assignments(layout.read(log_param))
    layout.parameters = {name: Parameter(fixed=str(value)) for name, value in arguments.items()}
    columns: dict[str, list[str]] = {"sampled": [], "derived": [], "derived_lkl": []}  # in the order of the rows
    for name, entry in entries.items():
        if not isinstance(entry, list) or len(entry) < 6:
            raise InputError(f"In {log_param}, '{name}' is not a list of mean, min, max, sigma, scale and role.")
        mean, low, high, sigma, scale, role, *prior = entry
        layout.parameters[name] = parameter = _parameter(mean, low, high, sigma, scale, role, prior)
        if parameter.derived:
            columns[role].append(name)
        elif parameter.fixed:
            arguments[name] = parameter.fixed
        else:
            columns["sampled"].append(name)
            arguments[name] = theory.VARIES
    layout.names = ["weight", "minuslogpost", *(name for group in columns.values() for name in group)]
    if listed := sorted(files.samples[0].parent.glob("[!.]*.paramnames")):
        layout.read_paramnames(listed[0])
        full_names = {re.sub("[$*&]", "", name): name for name in entries}  # that list leaves these symbols out
        layout.names = [full_names.get(name, name) for name in layout.names]
    layout.neutrinos = theory.of_class(arguments, complete=True)
    return layout


def _parameter(mean: Any, low: Any, high: Any, sigma: Any, scale: Any, role: Any, prior: list[Any]) -> Parameter:
    """From an entry of ``data.parameters``. A column holds the parameter over ``scale``."""
    factor = number(scale)
    if sigma == 0 and role not in ("derived", "derived_lkl"):
        value = number(mean)
        return Parameter(fixed="one value" if value is None or factor is None else f"{value * factor:g}")
    advice = "Give the factor from the column to Σ in eV with --sum-scale."
    unknown_unit = f"has a formula for its scale in log.param. {advice}" if factor is None else ""
    if role in ("derived", "derived_lkl"):
        return Parameter(derived=True, scale=factor or 1.0, unknown_unit=unknown_unit)
    if prior and str(prior[0]).casefold() != "flat":
        return Parameter(not_flat=f"has the prior '{prior[0] if isinstance(prior[0], str) else '?'}' in log.param")
    low, high = (None if end == -1 else number(end) for end in (low, high))  # -1 stands for no limit
    return Parameter(flat=True, low=low, high=high, scale=factor or 1.0, unknown_unit=unknown_unit)


def _assignments(text: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """``data.parameters`` and ``data.cosmo_arguments``."""
    entries: dict[str, Any] = {}
    arguments: dict[str, Any] = {}
    for line in text.splitlines():
        if found := _ASSIGNMENT.match(line):
            table = entries if found["table"] == "parameters" else arguments
            table[found["name"]] = _constants(found["value"])
        elif (found := _UPDATE.match(line)) and isinstance(update := _constants(found[1]), dict):
            arguments |= update
    return entries, arguments


def _constants(text: str) -> Any:
    """A constant, or a list or dict of them, with a marker in the place of anything else."""

    def value(node: Any) -> Any:
        if isinstance(node, ast.List | ast.Tuple):
            return [value(item) for item in node.elts]
        if isinstance(node, ast.Dict):
            return {str(value(key)): value(item) for key, item in zip(node.keys, node.values, strict=True)}
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.UAdd):
            inner = value(node.operand)
            return (-inner if isinstance(node.op, ast.USub) else inner) if isinstance(inner, int | float) else _UNKNOWN
        return node.value if isinstance(node, ast.Constant) else _UNKNOWN

    try:
        return value(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return _UNKNOWN
