"""Ways to compute an evidence, loaded by name."""

from dataclasses import fields
from importlib import import_module
from typing import Any, ClassVar, NamedTuple, Protocol

from mobayes.core.errors import match_name
from mobayes.inference.problem import Problem
from mobayes.results.evidence import Evidence


class EngineEntry(NamedTuple):
    class_name: str  # in the module that has the engine's name
    description: str
    source: str


ENGINES = {
    "quadrature": EngineEntry("Quadrature", "adaptive integration, without sampling noise (default)", "mobayes"),
    "polychord": EngineEntry("PolyChord", "nested sampling as in the paper; installed separately", "arXiv:1506.00171"),
    "dynesty": EngineEntry("Dynesty", "nested sampling with random slices", "arXiv:1904.02180"),
}


class Engine(Protocol):
    """A problem and a seed in, an evidence out. An engine is a frozen dataclass whose fields are its settings.

    A stochastic engine can be repeated, and is only ever run in a child process of its own.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    name: ClassVar[str]
    stochastic: ClassVar[bool]

    def check_available(self) -> None:
        """Raise if the engine cannot run on this machine."""

    def run(self, problem: Problem, seed: int) -> Evidence: ...


def get_engine(name: str, **settings: Any) -> Engine:
    """The engine of that name, with those of the settings that it has. ``None`` keeps a default."""
    name = match_name(name, ENGINES, "engine")
    engine = getattr(import_module(f"{__name__}.{name}"), ENGINES[name].class_name)
    return engine(**{f.name: settings[f.name] for f in fields(engine) if settings.get(f.name) is not None})
