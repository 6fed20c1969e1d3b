"""A package's public names, loaded on first use so that a command imports only what it needs."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def exports(
    package: str, names_by_module: dict[str, tuple[str, ...]]
) -> tuple[list[str], Callable[[str], Any], Callable[[], list[str]]]:
    """The package's ``__all__``, ``__getattr__`` and ``__dir__``. An empty tuple exports the module itself."""
    module_of = {name: module for module, names in names_by_module.items() for name in names or (module,)}

    def get(name: str) -> Any:
        if name not in module_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_module(f"{package}.{module_of[name]}")
        return getattr(module, name) if names_by_module[module_of[name]] else module

    return sorted(module_of), get, lambda: sorted(module_of)
