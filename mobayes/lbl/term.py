"""Long-baseline counts as one more likelihood in an evidence."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from mobayes.core.errors import InputError
from mobayes.core.files import hashes
from mobayes.experiments.counts import Counts, as_counts
from mobayes.experiments.loading import ExperimentLike, experiment_file, free_by_default, get_experiment
from mobayes.experiments.spectra import Spectra
from mobayes.globalfit.fit import GlobalFit
from mobayes.likelihoods.term import Term


def spectra_term(counts: Counts, experiment: ExperimentLike = None, *, name: str | None = None) -> Term:
    """A likelihood term of the splittings and the ordering: exp(−χ²/2), averaged over every other parameter's prior.

    Several such terms in one likelihood integrate the oscillation parameters once, over their product.

    Args:
        counts: A counts file, one for each of several experiments, or one array in the order of the bins.
        experiment: Anything that ``get_experiment`` takes. The default is ``nova-free``.
        name: What results call the term. By default it is named after the file, or else the experiment.
    """
    experiment = free_by_default(experiment)
    loaded = get_experiment(experiment)
    array = as_counts(counts, loaded)
    if array.ndim != 1:
        raise InputError("A likelihood term takes one spectrum, not an array of them.")
    own = _paths(counts)
    name = name or f"spectra({', '.join(path.name for path in own) or loaded.name})"
    term = GlobalFit([Spectra(loaded, array[None].astype(float))]).term(name)
    return replace(
        term, files=hashes(*dict.fromkeys([*own, *map(experiment_file, _paths(experiment)), *loaded.files()]))
    )


def _paths(given: Any) -> list[Path]:
    """The names of files or presets among one argument or a list of them."""
    items = given if isinstance(given, list | tuple) else [given]
    return [Path(each) for each in items if isinstance(each, str | os.PathLike)]
