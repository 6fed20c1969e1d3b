"""The evidences of many priors and likelihoods at once, as weighted sums over nodes that they all share.

The likelihood is a product L = S(dm21, |dm31|) M(masses), where S holds the terms that read only the splittings. So

    Z = ∫∫ S exp(G) d dm21 d|dm31|,    G(dm21, |dm31|) = ln ∫ π M d ln m_lightest.

G is summed on a few rows of nodes (``nodes``, ``sums``) and interpolated to a Gauss rule for S (``splittings``). Each
likelihood is evaluated once, whatever the number of priors, and each prior once. The nodes are refined for the
likelihoods whose estimated error is too large (``batch``). What is still out of tolerance then is left as NaN.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext, suppress

import numpy as np

from mobayes.core.errors import MobayesError
from mobayes.inference.shared_nodes.batch import Batch
from mobayes.inference.shared_nodes.evidences import Evidences
from mobayes.inference.shared_nodes.users_code import FeatureSearches
from mobayes.likelihoods.custom import Custom
from mobayes.likelihoods.term import Likelihood
from mobayes.physics.masses import Ordering, Window
from mobayes.priors import Prior
from mobayes.priors.custom import CustomPrior

_Windows = dict[int, tuple[Window, Window]]  # for each likelihood: its window, and what the priors leave of it


def on_shared_nodes(
    ordering: Ordering,
    priors: Sequence[Prior],
    likelihoods: Sequence[Likelihood],
    tolerance: float,
    with_kl: bool = True,
) -> Evidences:
    """ln Z of one ordering for every likelihood and prior that shared nodes can give within ``tolerance``."""
    found = Evidences(ordering, priors, likelihoods, tolerance, with_kl)
    own = [index for index, each in enumerate(likelihoods) if any(isinstance(term, Custom) for term in each.factors)]
    searches = FeatureSearches(ordering, tolerance)
    for group in _groups(priors):
        searched = range(len(likelihoods)) if isinstance(priors[group[0]], CustomPrior) else own
        left_out = {index for index in searched if not searches.clear(priors[group[0]], likelihoods[index])}
        wanted = {index: each for index, each in enumerate(likelihoods) if index not in left_out}
        for places, windows in _batches(ordering, priors, wanted, group).items():
            batch = Batch(found, list(places), windows)
            cut_into = [
                index for index, (window, cut) in windows.items() if cut != window or batch.edge_coordinates is not None
            ]
            found.cut[np.ix_(cut_into, places)] = True
            # The nodes reach beyond a prior's box, where a user's function need not be defined.
            with suppress(MobayesError) if searched else nullcontext():
                batch.solve()
    found.best_log_l[own] = np.nan  # the check of fit leaves a user's term out
    return found


def _groups(priors: Sequence[Prior]) -> list[list[int]]:
    """The places of the smooth priors, and of each other one alone, so that its kinks do not hold up the rest."""
    smooth = [place for place, prior in enumerate(priors) if prior.smooth]
    others = [[place] for place, prior in enumerate(priors) if not prior.smooth]
    return [smooth, *others] if smooth else others


def _batches(
    ordering: Ordering, priors: Sequence[Prior], likelihoods: dict[int, Likelihood], group: list[int]
) -> dict[tuple[int, ...], _Windows]:
    """Priors go together unless their boxes cut a likelihood's window of splittings differently."""
    batches = defaultdict[tuple[int, ...], _Windows](dict)
    windows: dict[int, Window] = {}
    cuts: dict[Window, list[tuple[Window, list[int]]]] = {}
    for index, likelihood in likelihoods.items():
        oscillation = likelihood.oscillation
        if id(oscillation) not in windows:
            windows[id(oscillation)] = oscillation.window(ordering)
        window = windows[id(oscillation)]
        if window not in cuts:
            cuts[window] = _by_cut(ordering, {place: priors[place] for place in group}, window)
        for cut, places in cuts[window]:
            if cut[0][0] < cut[0][1] and cut[1][0] < cut[1][1]:
                batches[tuple(places)][index] = window, cut
    return batches


def _by_cut(ordering: Ordering, priors: dict[int, Prior], window: Window) -> list[tuple[Window, list[int]]]:
    """What the priors leave of the window, with their places. One whose cap reaches into it stands alone."""
    together, alone = defaultdict[Window, list[int]](list), []
    for place, prior in priors.items():
        cut = _overlap(window, prior.splitting_limits())
        if prior.caps(ordering, window[0][1], window[1][1]):
            alone.append((cut, [place]))
        else:
            together[cut].append(place)
    return [*together.items(), *alone]


def _overlap(window: Window, limits: Window) -> Window:
    (low21, high21), (low31, high31) = window
    return (max(low21, limits[0][0]), min(high21, limits[0][1])), (max(low31, limits[1][0]), min(high31, limits[1][1]))
