"""The priors, by name. Every class with a ``name`` in a module of this folder is one, without being listed anywhere."""

import pkgutil
from dataclasses import fields, replace
from importlib import import_module

from mobayes.core.errors import match_name
from mobayes.physics.masses import Range
from mobayes.priors.base import RANGES, Prior, checked_range

PAPER_PRIORS = ("A", "B", "C", "D", "D-linear", "E")  # of arXiv:2205.02195: the default wherever priors are compared


def _is_named(kind: type) -> bool:
    """False for the kinds of a user's prior, whose instances have the names."""
    return isinstance(vars(kind).get("name"), str)


def find_priors() -> dict[str, Prior]:
    """Each prior of this folder with its default settings: the paper's first, and then the others."""
    found: dict[str, Prior] = {}
    for entry in pkgutil.iter_modules(__path__):
        module = import_module(f"{__name__}.{entry.name}")
        for kind in dict.fromkeys(each for each in vars(module).values() if isinstance(each, type)):
            if issubclass(kind, Prior) and kind.__module__ == module.__name__ and _is_named(kind):
                if kind.name.casefold() in map(str.casefold, found):
                    raise ImportError(f"The name '{kind.name}' of the prior in {module.__name__} is taken.")
                found[kind.name] = kind()
    return {name: found[name] for name in PAPER_PRIORS} | found


PRIORS = find_priors()


def get_prior(param: str | Prior, **ranges: Range | None) -> Prior:
    """A prior by name, with those of the ranges ``bounds``, ``mu_range`` and ``sigma_range`` that it has changed.

    >>> get_prior("d", bounds=(1e-5, 1)).label
    'D bounds=[1e-05, 1]'
    """
    prior = param if isinstance(param, Prior) else PRIORS[match_name(param, PRIORS, "prior")]
    named = {match_name(name, RANGES, "range"): value for name, value in ranges.items()}
    given = {name: checked_range(name, value) for name, value in named.items() if value is not None}
    return replace(prior, **{field.name: given[field.name] for field in fields(prior) if field.name in given})
