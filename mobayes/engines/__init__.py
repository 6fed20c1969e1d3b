"""Ways to compute an evidence, loaded by name."""

from dataclasses import fields
from importlib import import_module
from typing import Any, ClassVar, Protocol

from mobayes.errors import InputError, match_name
from mobayes.model.problem import Problem
from mobayes.results import Evidence

# name: (class in the module of that name, description, source)
ENGINES = {
    "quadrature": ("Quadrature", "adaptive integration, without sampling noise (default)", "mobayes"),
}


class Engine(Protocol):
    """A problem and a seed in, an evidence out. An engine is a frozen dataclass whose fields are its settings."""

    name: ClassVar[str]

    def run(self, problem: Problem, seed: int) -> Evidence: ...


def get_engine(name: str, **settings: Any) -> Engine:
    """The engine of that name. A setting of ``None`` keeps its default; one that the engine lacks is refused."""
    name = match_name(name, ENGINES, "engine")
    engine = getattr(import_module(f"{__name__}.{name}"), ENGINES[name][0])
    given = {key: value for key, value in settings.items() if value is not None}
    for key in given.keys() - {field.name for field in fields(engine)}:
        raise InputError(f"The option '{key}' does not apply to the {name} engine. Drop it, or choose another engine.")
    return engine(**given)
