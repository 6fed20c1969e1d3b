"""One ordering of an experiment, with and without the shortcut of a table, in the form that tests need."""

import numpy as np

from mobayes.experiments.compiled import CompiledExperiment
from mobayes.experiments.derivatives import Differences
from mobayes.experiments.parameter_priors import ParameterPrior, usual_priors
from mobayes.experiments.rates.design import Beam, Contribution, Design, Pull, Sample
from mobayes.experiments.rates.expected import ExpectedCounts
from mobayes.experiments.spectra import Spectra
from mobayes.globalfit.best_fit import best_fits
from mobayes.globalfit.evidence.sampling import mean_likelihood
from mobayes.globalfit.objective import Objective
from mobayes.globalfit.shortcut.model import tabulated_model


def made_up(design, priors=None, density=None, name="made-up"):
    """An experiment of that design, by default with the priors of a GLoBES file."""
    density = density or ParameterPrior.normal(1.0, 0.02)
    return CompiledExperiment(name, design, priors or usual_priors(), density, {"design": id(design)})


def one_shift(sd, events):
    """Twenty bins from 1 to 3.5 GeV, of which a shift of 1/27.5 empties the last, with hardly any background."""
    edges, ones = np.linspace(1, 3.5, 21), np.ones(20)
    signal = Contribution((), events * (np.exp(-(((edges[:-1] - 2) / 0.4) ** 2)) + 0.1), {}, (0,))
    sample = Sample("a", edges, ones > 0, (signal, Contribution((), 1e-3 * ones)))
    beam = Beam(edges, np.array([810.0]), np.array([2.8]), 7.63e-5)
    return Design((beam,), (sample,), (Pull("shift", sd),))


def tabulated(experiment, ordering):
    return tabulated_model(Spectra(experiment), experiment.priors().under(ordering), ordering)


class General:
    """Without the table. A design stands for `made_up(design)`."""

    def __init__(self, experiment, ordering):
        self.experiment = made_up(experiment) if isinstance(experiment, Design) else experiment
        self.ordering = ordering
        self.objective = self.of_counts(None)
        self.names, self.priors = self.objective.names, self.objective.priors
        self.rates = self.objective.spectra.poisson(ordering).rates

    def of_counts(self, counts):
        spectra = Spectra(self.experiment, None if counts is None else np.atleast_2d(counts))
        return Objective([spectra], self.experiment.priors().under(self.ordering), self.ordering)

    @property
    def true_point(self):
        return np.array([prior.true for prior in self.priors], dtype=float)

    def expected(self, points):
        return self.rates.expected(points)

    def jacobian(self, points):
        found = self.rates.derivatives(points, Differences(self.rates.steps, np.arange(len(self.names)), central=0))
        return found.expected, found.jacobian.mT

    def chi2(self, counts, points):
        """With the penalties, for counts [bin] or [point, bin]."""
        return self.of_counts(counts).data_chi2(points, np.arange(len(points))) + self.objective.penalty(points)

    def fit(self, counts, fixed=None):
        columns = {self.names.index(name): value for name, value in (fixed or {}).items()}
        return best_fits(self.of_counts(counts), len(counts), columns)

    def evidence(self, counts, **options):
        return mean_likelihood(self.of_counts(counts), np.arange(len(counts)), **options)

    def signal_and_background(self, point):
        """[signal or background, bin] by the name of each sample, with the bins that are not counted."""
        design = self.experiment.design()
        both = np.array(ExpectedCounts(design, self.ordering, every_bin=True).signal_and_background(point))
        parts = np.split(both, np.cumsum([len(sample.kept) for sample in design.samples])[:-1], axis=1)
        return {sample.name: part for sample, part in zip(design.samples, parts, strict=True)}
