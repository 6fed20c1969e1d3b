"""The evidences of many priors and likelihoods at once, as weighted sums over nodes that they all share.

Each likelihood is evaluated once, whatever the number of priors, and each prior once. The nodes are refined for the
likelihoods whose estimated error is too large. What is still out of tolerance then is left to the adaptive engine.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from mobayes.inference.marginal.batch import Batch
from mobayes.inference.marginal.evidences import Evidences
from mobayes.likelihoods.custom import Custom
from mobayes.likelihoods.term import Likelihood
from mobayes.physics.masses import Ordering, Window
from mobayes.priors import Prior
from mobayes.priors.custom import CustomPrior

_Windows = dict[int, tuple[Window, Window]]  # for each likelihood: its window, and what the priors leave of it


def marginalise(
    ordering: Ordering,
    priors: Sequence[Prior],
    likelihoods: Sequence[Likelihood],
    tolerance: float,
    with_kl: bool = True,
) -> Evidences:
    """ln Z of one ordering for every likelihood and prior that shared nodes can give within ``tolerance``."""
    found = Evidences(ordering, priors, likelihoods, tolerance, with_kl)
    for group in _groups(priors):
        for places, windows in _batches(ordering, priors, likelihoods, group).items():
            found.cut[np.ix_([index for index, (window, cut) in windows.items() if cut != window], places)] = True
            Batch(found, list(places), windows).solve()
    return found


def _groups(priors: Sequence[Prior]) -> list[list[int]]:
    """The places of the smooth priors, and of each other one alone, so that its kinks do not hold up the rest.

    A user's function is in no group, since fixed nodes could miss its features.
    """
    smooth = [place for place, prior in enumerate(priors) if prior.smooth]
    others = [place for place, prior in enumerate(priors) if not prior.smooth and not isinstance(prior, CustomPrior)]
    return [smooth, *([place] for place in others)]


def _batches(
    ordering: Ordering, priors: Sequence[Prior], likelihoods: Sequence[Likelihood], group: list[int]
) -> dict[tuple[int, ...], _Windows]:
    """Priors go together unless their boxes cut a likelihood's window of splittings differently."""
    batches = defaultdict[tuple[int, ...], _Windows](dict)
    by_limits = defaultdict[Window, list[int]](list)
    for place, prior in enumerate(priors):
        if place in group:
            by_limits[prior.splitting_limits()].append(place)
    windows: dict[int, Window] = {}
    cuts: dict[Window, dict[Window, list[int]]] = {}
    for index, likelihood in enumerate(likelihoods):
        if any(isinstance(term, Custom) for term in likelihood.factors):
            continue  # fixed nodes could miss a feature of a user's function
        oscillation = likelihood.oscillation
        if id(oscillation) not in windows:
            windows[id(oscillation)] = oscillation.window(ordering)
        window = windows[id(oscillation)]
        if window not in cuts:
            cuts[window] = defaultdict(list)
            for limits, places in by_limits.items():
                cuts[window][_overlap(window, limits)] += places
        for cut, places in cuts[window].items():
            if cut[0][0] < cut[0][1] and cut[1][0] < cut[1][1]:
                batches[tuple(places)][index] = window, cut
    return batches


def _overlap(window: Window, limits: Window) -> Window:
    (low21, high21), (low31, high31) = window
    return (max(low21, limits[0][0]), min(high21, limits[0][1])), (max(low31, limits[1][0]), min(high31, limits[1][1]))
