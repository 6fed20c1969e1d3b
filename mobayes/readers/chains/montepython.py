"""MontePython: a folder with ``log.param``. That file is Python, so it is parsed for constants and never run."""

import ast
import re
from pathlib import Path
from typing import Any

from mobayes.errors import InputError
from mobayes.readers.chains.layout import DERIVED, Layout, Parameter, count_species

_ASSIGNMENT = re.compile(r"""\s*data\.(parameters|cosmo_arguments)\s*\[\s*['"](.+?)['"]\s*\]\s*=(.*)""")
_UPDATE = re.compile(r"\s*data\.cosmo_arguments\.update(\(.*)")
_UNKNOWN = object()  # an expression


def describe(log_param: Path) -> Layout:
    layout = Layout("MontePython")
    entries: dict[str, Any] = {}
    arguments: dict[str, Any] = {}
    for line in layout.read(log_param).splitlines():
        if found := _ASSIGNMENT.match(line):
            (entries if found[1] == "parameters" else arguments)[found[2]] = _constants(found[3])
        elif (found := _UPDATE.match(line)) and isinstance(update := _constants(found[1]), dict):
            arguments |= update
    layout.parameters = {name: Parameter(fixed=str(value)) for name, value in arguments.items()}
    sampled, derived = [], []
    for name, entry in entries.items():
        if not isinstance(entry, list) or len(entry) < 6:
            raise InputError(f"In {log_param}, '{name}' is not a list of mean, min, max, sigma, scale and role.")
        mean, low, _, sigma, scale, role, *prior = entry
        numbers = all(isinstance(each, int | float) for each in (low or 0, scale))
        if role in ("derived", "derived_lkl"):
            derived.append(name)
            layout.parameters[name] = DERIVED
        elif sigma == 0:
            arguments[name] = mean * scale if numbers and isinstance(mean, int | float) else _UNKNOWN
            layout.parameters[name] = Parameter(fixed="one value" if arguments[name] is _UNKNOWN else str(mean * scale))
        else:
            sampled.append(name)
            arguments[name] = _UNKNOWN
            if not numbers or prior[:1] not in ([], ["flat"]):
                fault = f"has the prior '{prior[0]}'" if numbers else "has a formula for its limit or scale"
                layout.parameters[name] = Parameter(not_flat=f"{fault} in log.param")
            else:
                layout.parameters[name] = Parameter(start=0.0 if low in (None, -1) else low, scale=scale)
    layout.names = ["weight", "minuslogpost", *sampled, *derived]
    if listed := sorted(log_param.parent.glob("[!.]*.paramnames")):
        layout.read_paramnames(listed[0])
    layout.species = count_species(arguments.get("deg_ncdm", 1), arguments.get("N_ncdm", 1))
    return layout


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
