"""Double-beta decay. Its tables are dropped before each call, so every time includes making them."""

import sys
from functools import partial

import numpy as np
from timing import process, report, seconds

import mobayes
from mobayes.inference.fit import tension
from mobayes.likelihoods.double_beta import profile_cache, term

DATA = "nufit6.0+desi-dr2+kamland-zen2024+legend2025+cuore2025"
DISCOVERY = {"seen": mobayes.DoubleBetaSource(isotope="Xe136", exposure=3e5, background=10, counts=110)}


def afresh(function, *arguments, **keywords):
    for cached in (
        profile_cache.cached_profile,
        term._joint,
        term._changed,
        tension._surely_fits,
        tension._remembered_tension,
    ):
        cached.cache_clear()
    return function(*arguments, **keywords)


report("Six priors, cosmology and three searches", seconds(partial(afresh, mobayes.table, None, DATA)), "s", "0.3")
report("One prior", seconds(partial(afresh, mobayes.evidence, "D", DATA)), "s")
discovery = partial(afresh, mobayes.evidence, "D", "nufit6.0+seen", presets=DISCOVERY)
report("One prior, a discovery of 100 events", seconds(discovery), "s")
command = [sys.executable, "-m", "mobayes", "evidence", "--param", "D", "--data", DATA]
report("mobayes evidence", process(command)[0], "s")

searches = term.double_beta_factor(mobayes.likelihood(DATA))
points = [mobayes.Masses.from_lightest("IO", each, 7.5e-5, 2.5e-3) for each in np.geomspace(1e-5, 1, 1000).tolist()]
report("One point, as a sampler asks", 1e3 * seconds(lambda: [searches.log_likelihood(each) for each in points]), "µs")
