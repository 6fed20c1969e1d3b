"""The kinds of data. Each module of this folder defines one, and is found without being listed anywhere."""

import pkgutil
from importlib import import_module

from mobayes.study.sources.base import KINDS, Source

__all__ = ["KINDS", "Source"]

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
