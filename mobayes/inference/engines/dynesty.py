"""dynesty, with random slices: its default proposals stall on prior A."""

import numpy as np

from mobayes.core.memory import check_room
from mobayes.inference.engines.callbacks import callbacks
from mobayes.inference.engines.nested import NestedSampler
from mobayes.inference.problem import Problem
from mobayes.physics.masses import Array

_BYTES_PER_LIVE_POINT = 50e3  # at the end of a run under prior A, which has the most points


class Dynesty(NestedSampler):
    name = "dynesty"

    def check_available(self) -> None:
        check_room(self.nlive, _BYTES_PER_LIVE_POINT, "live points of dynesty")

    def sample(self, problem: Problem, seed: int) -> tuple[Array, Array, Array]:
        import dynesty

        transform, log_likelihood = callbacks(problem, patience=1000 * self.nlive)
        sampler = dynesty.NestedSampler(
            log_likelihood,
            lambda cube: np.array(transform(cube)),
            len(problem.prior.parameters),
            nlive=self.nlive,
            sample="rslice",
            rstate=np.random.default_rng(seed),
        )
        sampler.run_nested(dlogz=0.01, print_progress=False)
        results = sampler.results
        # Each live point was born at the death of the one that held its slot before.
        births, last_death = np.empty(len(results.logl)), np.full(self.nlive, -np.inf)
        for index, slot in enumerate(results.samples_id):
            births[index], last_death[slot] = last_death[slot], results.logl[index]
        return results.samples, results.logl, births
