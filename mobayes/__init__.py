"""How strongly the data favour the normal neutrino mass ordering, and how much of that is the prior."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that a command imports only what it needs.
_EXPORTS = {
    "analysis.bayes": ("evidence", "table"),
    "analysis.catalogue": ("catalogue",),
    "analysis.conversion": ("convert_file",),
    "errors": ("ComputationError", "InputError", "MobayesError"),
    "jobs.run": ("run_job",),
    "jobs.summary": ("summary",),
    "model.likelihood": ("Likelihood",),
    "model.masses": ("Masses",),
    "model.presets": ("likelihood",),
    "model.terms": ("Custom",),
    "plots.corner": ("corner",),
    "plots.summary": ("plot",),
    "readers.results": ("load_results",),
    "results": ("BayesFactor", "Evidence", "Table"),
    "scale": ("Verdict", "convert"),
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
