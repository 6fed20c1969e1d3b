"""PolyChord, through ``pypolychord``, without the defaults that give wrong evidences here."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np

from mobayes.core.child_process import abort
from mobayes.core.errors import InputError
from mobayes.inference.engines.callbacks import callbacks
from mobayes.inference.engines.nested import NestedSampler
from mobayes.inference.problem import Problem
from mobayes.physics.masses import Array

_SLICES_PER_PARAMETER = 5


class PolyChord(NestedSampler):
    name = "polychord"

    def check_available(self) -> None:
        if find_spec("pypolychord") is None:
            raise InputError(f"PolyChord is not installed: Python cannot import pypolychord. {_REMEDY}")

    def sample(self, problem: Problem, seed: int) -> tuple[Array, Array, Array]:
        try:
            import pypolychord
            from pypolychord.settings import PolyChordSettings  # 1.18 has it only here
        except ImportError as error:
            raise InputError(f"PolyChord is installed, but does not load ({error}). {_REMEDY}") from None

        dimensions = len(problem.prior.parameters)
        settings = PolyChordSettings(
            dimensions,
            0,
            nlive=self.nlive,
            num_repeats=_SLICES_PER_PARAMETER * dimensions,
            seed=seed,
            base_dir=".",  # the child process's own empty directory; Fortran fails on a long path
            do_clustering=False,  # it splits prior E's one mode into many, and ln Z comes out too high
            read_resume=False,
            feedback=-1,
            **dict.fromkeys(_FILE_OUTPUT, False),
        )
        last: list[Array] = []

        def dumper(live: Array, dead: Array, *_: Any) -> None:
            if len(live) == 0:  # the final call, when every point has died
                last.append(dead.copy())

        transform, log_likelihood = map(_aborting, callbacks(problem, patience=1000 * self.nlive))

        def with_derived(point: Array) -> tuple[float, list[float]]:
            """Before 1.21.2, the derived parameters must be returned even if there are none."""
            return log_likelihood(point), []

        pypolychord.run_polychord(with_derived, dimensions, 0, settings, transform, dumper)
        dead = last[-1]
        return dead[:, :dimensions], dead[:, -1], np.where(dead[:, -2] <= settings.logzero, -np.inf, dead[:, -2])


_FILE_OUTPUT = ("write_resume", "write_live", "write_dead", "write_prior", "posteriors", "equals", "cluster_posteriors")
_REMEDY = "Build it from https://github.com/PolyChord/PolyChordLite, or use the engine quadrature or dynesty."


def _aborting(callback: Callable[[Array], Any]) -> Callable[[Array], Any]:
    """PolyChord swallows an exception in the prior and returns a wrong ln Z, so an exception ends the process."""

    def guarded(point: Array) -> Any:
        try:
            return callback(point)
        except Exception as error:
            abort(error)

    return guarded
