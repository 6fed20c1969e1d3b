"""Refining shared nodes until each likelihood of a batch is within tolerance.

The error of ln Z has four sources: the sums along the rows, the interpolation along each splitting, and the Gauss rule.
A likelihood is solved once they add up to no more than the tolerance less a reserve. Until then, each source that
exceeds a quarter of that gets more nodes.
"""

from collections import Counter, defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mobayes.core.progress import counted
from mobayes.inference.adaptive.window import is_wide
from mobayes.inference.edge_coordinates import EdgeCoordinates
from mobayes.inference.shared_nodes.capped import capped_rule
from mobayes.inference.shared_nodes.evidences import Centre, Evidences
from mobayes.inference.shared_nodes.nodes import Nodes, coordinates
from mobayes.inference.shared_nodes.splittings import ORDERS, SplittingRule, splitting_rule, splitting_terms
from mobayes.inference.shared_nodes.sums import Demands, RowSums, over_splittings, panel_errors, row_sums, within
from mobayes.likelihoods.custom import Custom
from mobayes.likelihoods.term import Term
from mobayes.physics.masses import Array, Points, Real, Window
from mobayes.priors import Prior
from mobayes.priors.custom import CustomPrior

Indices = NDArray[np.intp]

_LOOSE = 1e-4  # a tolerance above which fewer nodes are tried first
_OUTSIDE_SPAN = 1e-6  # bounds what an unseen kink beyond the span of the splittings could change
_RESERVE = 0.125  # of the tolerance, added to every error, since the panels' estimates can cancel by chance
_SMOOTH = 0.3  # without kinks, a panel's error is below this share of its last Chebyshev coefficients
_ROUNDING = 1e-14  # of ln Z, relative
_ROUNDS = 14
_MOST_ROWS, _MOST_ROWS_TO_A_CAP = 17, 33  # along each coordinate
_MOST_NODES = 150_000
_VALUES_AT_ONCE = 60_000  # of ln L, which then stay in the processor's cache
_PAIRS_AT_ONCE = 256
_MOST_BASIS = 4_000_000  # entries of the matrices that interpolate from the rows to the nodes of the rules
_SAMPLE = 12  # likelihoods that decide which panels are halved
_FEW = 3  # products whose every landmark becomes an edge
_MOST_LANDMARKS = 60


class _Errors(NamedTuple):
    """Of each likelihood's ln Z under its worst prior, by source."""

    rows: Array  # the sums along ln m_lightest
    dm21: Array  # the interpolation of G along each splitting
    abs_dm31: Array
    rule: Array  # the Gauss rule over the splittings

    @property
    def total(self) -> Array:
        return self.rows + self.dm21 + self.abs_dm31 + self.rule


class Batch:
    """Likelihoods and priors that share their nodes.

    Args:
        out: Receives what is solved.
        places: Of the priors, in ``out.priors``.
        windows: For each likelihood, by its place: its window of splittings, and what the priors leave of that.
    """

    def __init__(self, out: Evidences, places: list[int], windows: dict[int, tuple[Window, Window]]) -> None:
        self.out, self.places, self.windows = out, places, windows
        self.reserve = max(_RESERVE * out.tolerance, _OUTSIDE_SPAN)
        self.allowed = out.tolerance - self.reserve
        self.share = self.allowed / 4  # for the rows, each splitting, and the rule

        # A product is the terms of one likelihood that read the masses. Equal products are one object.
        self.products: dict[int, tuple[Term, ...]] = {}
        distinct: dict[tuple[int, ...], tuple[Term, ...]] = {}
        for index in windows:
            terms = tuple(term for term in out.likelihoods[index].factors if not term.splittings_only)
            self.products[index] = distinct.setdefault(tuple(map(id, terms)), terms)
        uses = Counter(key for keys in distinct for key in keys)
        terms_by_id = {id(term): term for terms in distinct.values() for term in terms}
        # The terms whose values are worth keeping from one product to the next.
        self.shared = [terms_by_id[key] for key, count in uses.most_common(8) if count > 1 or len(distinct) <= _FEW]
        marked = terms_by_id.values() if len(distinct) <= _FEW else [t for t in terms_by_id.values() if t.tabulated]
        priors = [out.priors[place] for place in places]
        self.searched = any(isinstance(each, Custom | CustomPrior) for each in (*priors, *terms_by_id.values()))
        rough = self.searched or any(term.tabulated for term in terms_by_id.values())
        self.smooth = all(prior.smooth for prior in priors) and not rough
        self.caution = _SMOOTH if self.smooth else 1.0
        # The values of Σ at which a term or a prior has a kink or a peak.
        sums = [total for term in marked for total in term.sum_landmarks()]
        sums += [total for prior in priors for total in prior.sum_landmarks()]
        self.sums = tuple({float(total) for total in sums if total > 0})
        self.edge_coordinates = self._coordinates_for_cap(priors[0]) if len(priors) == 1 else None

    def _coordinates_for_cap(self, prior: Prior) -> EdgeCoordinates | None:
        """For a prior whose cap reaches into the splittings, if :func:`capped_rule` serves every likelihood."""
        ordering = self.out.ordering
        capped = [window for window, _ in self.windows.values() if prior.caps(ordering, window[0][1], window[1][1])]
        if not capped:
            return None
        for window, cut in self.windows.values():
            if is_wide(window):  # it may even reach below zero
                return None
            if prior.caps(ordering, window[0][0], cut[1][1]):  # a limit on |dm31| beyond the cap cuts nothing more
                cut = cut[0], (cut[1][0], window[1][1])
            if cut != window:
                return None
        terms = (term for index in self.windows for term in splitting_terms(self.out.likelihoods[index]))
        if any(term.gaussian_factors(ordering) is None for term in terms):
            return None
        return EdgeCoordinates.of(prior, ordering, capped[0])

    def solve(self) -> None:
        left = list(self.windows) if len(self.sums) <= _MOST_LANDMARKS and self.allowed > 0 else []
        for level in range(len(ORDERS)):
            if left:
                left = self._solve_with(self._rules(left, level))

    def _rules(self, indices: list[int], level: int) -> dict[int, SplittingRule]:
        ordering, rules = self.out.ordering, {}
        made: dict[tuple[int, ...], SplittingRule | None] = {}
        for index in indices:
            terms = splitting_terms(self.out.likelihoods[index])
            key = tuple(map(id, terms))
            if key not in made and self.edge_coordinates is not None:
                made[key] = capped_rule(terms, self.edge_coordinates, level, self.share)
            elif key not in made:
                made[key] = splitting_rule(terms, ordering, *self.windows[index], level, self.share / 2)
            rule = made[key]
            if rule is not None and rule.span[0][0] > 0 and rule.span[0][1] < rule.span[1][0]:
                rules[index] = rule
        return rules

    def _solve_with(self, rules: dict[int, SplittingRule]) -> list[int]:
        """Refine the nodes until each likelihood is solved. Returns those for which only the rule is too coarse."""
        if not rules:
            return []
        nodes = self._first_nodes(list({id(rule): rule for rule in rules.values()}.values()))
        if (nodes.limits[:, 1] <= nodes.limits[:, 0]).any():  # G is −inf in a row, and no series follows that
            return []
        left, need_finer_rule = np.array(list(rules)), list[int]()
        for _ in range(_ROUNDS):
            known = {id(term): nodes.evaluated(term, partial(_log_l, term)) for term in self.shared}
            errors = self._attempt(nodes, left, rules, known)
            within_tolerance = errors.total <= self.allowed
            nodes_too_coarse = (np.array([errors.rows, errors.dm21, errors.abs_dm31]) > self.share).any(axis=0)
            need_finer_rule += left[~within_tolerance & ~nodes_too_coarse].tolist()
            to_refine = ~within_tolerance & nodes_too_coarse & np.isfinite(errors.rows)
            if not to_refine.any():
                break
            rough_rows = to_refine & (errors.rows > self.share)
            if rough_rows.any():  # first, since rough sums along the rows would look like a rough G
                nodes = self._with_more_panels(nodes, left[rough_rows], known)
            else:
                order21, order31 = nodes.orders
                if (errors.dm21[to_refine] > self.share).any():
                    order21 = 2 * order21 - 1
                if (errors.abs_dm31[to_refine] > self.share).any():
                    order31 = 2 * order31 - 1
                nodes = nodes.with_orders((order21, order31))
            left = left[to_refine]
            most_rows = _MOST_ROWS if self.edge_coordinates is None else _MOST_ROWS_TO_A_CAP
            if max(nodes.orders) > most_rows or nodes.edges.size * nodes.panel_order > _MOST_NODES:
                break
        return need_finer_rule

    def _first_nodes(self, rules: list[SplittingRule]) -> Nodes:
        orders, panel_order = (5, 5), 17
        if self.out.tolerance > _LOOSE and not self.searched:  # a search leaves to the nodes only what these would see
            orders, panel_order = (3, 3 if self.smooth else 5), 9
        covered = np.hstack([rule.span for rule in rules])
        if self.edge_coordinates is not None:
            orders, covered = (5, 17), np.hstack([(rule.dm21, rule.abs_dm31) for rule in rules])
        places = coordinates(self.edge_coordinates, *covered)
        span = np.column_stack([places.min(axis=1), places.max(axis=1)])
        priors = [self.out.priors[place] for place in self.places]
        return Nodes(self.out.ordering, priors, self.sums, self.edge_coordinates, span, orders, panel_order)

    def _with_more_panels(self, nodes: Nodes, rough: Indices, known: dict[int, Array]) -> Nodes:
        sample = rough[np.unique(np.linspace(0, len(rough) - 1, _SAMPLE).astype(int))]
        errors = self.caution * panel_errors(nodes, [self.products[index] for index in sample], known)
        return nodes.with_halved(errors >= min(self.share / 6, errors.max()))

    def _attempt(
        self, nodes: Nodes, indices: Indices, rules: dict[int, SplittingRule], known: dict[int, Array]
    ) -> _Errors:
        """Store each of these likelihoods that is within tolerance under every prior, and return the errors of all.

        Likelihoods that differ only in the terms of the splittings have one product, and share its sums along the rows.
        """
        by_product = defaultdict[int, list[int]](list)
        for position, index in enumerate(indices.tolist()):
            by_product[id(self.products[index])].append(position)
        groups = list(by_product.values())
        errors = _Errors(*np.zeros((4, len(indices))))
        pairs_at_once = _PAIRS_AT_ONCE
        if len({id(rule) for rule in rules.values()}) > 1:
            pairs_at_once = min(pairs_at_once, 1 + _MOST_BASIS // (nodes.rows * len(rules[indices[0]].dm21)))
        for start in counted(range(0, len(groups), _PAIRS_AT_ONCE), f"Batches of points for {self.out.ordering}"):
            some = groups[start : start + _PAIRS_AT_ONCE]
            sums = self._row_sums(nodes, [self.products[indices[group[0]]] for group in some], known)
            positions = np.concatenate(some)
            products = np.repeat(np.arange(len(some)), [len(group) for group in some])
            of_rows, along21, along31 = _under_worst_prior(sums.errors)[:, products]
            errors.rows[positions], errors.dm21[positions], errors.abs_dm31[positions] = of_rows, along21, along31

            hopeful = within(sums.errors, self.allowed)[products]  # the others need finer nodes, whatever the rule
            positions, products = positions[hopeful], products[hopeful]
            for first in range(0, len(positions), pairs_at_once):
                part = slice(first, first + pairs_at_once)
                errors.rule[positions[part]] = self._finish(
                    nodes, sums, products[part], indices[positions[part]], rules
                )
        return errors

    def _row_sums(self, nodes: Nodes, products: list[tuple[Term, ...]], known: dict[int, Array]) -> RowSums:
        demands = Demands(self.allowed, self.caution, self.out.with_kl)
        step = max(1, _VALUES_AT_ONCE // nodes.points.ln_lightest.size)
        starts = range(0, len(products), step)
        return RowSums.joined([row_sums(nodes, products[start : start + step], known, demands) for start in starts])

    def _finish(
        self, nodes: Nodes, sums: RowSums, products: Indices, indices: Indices, rules: dict[int, SplittingRule]
    ) -> Array:
        """Integrate over the splittings, and store what is within tolerance. Returns each likelihood's rule error."""
        own_rules = [rules[index] for index in indices.tolist()]
        if all(rule is own_rules[0] for rule in own_rules):
            own_rules = own_rules[:1]
        totals = over_splittings(nodes, sums, products, own_rules)
        rule_error = _under_worst_prior(totals.rule_error)
        solved = _under_worst_prior(sums.errors[:, products]).sum(axis=0) + rule_error <= self.allowed

        error = sums.errors[:, products].sum(axis=0) + totals.rule_error + _ROUNDING * np.abs(totals.ln_z)
        cells = np.ix_(indices[solved], self.places)
        self.out.ln_z[cells] = totals.ln_z[solved]
        self.out.error[cells] = error[solved] + self.reserve
        if totals.mean_log_l is not None:
            self.out.mean_log_l[cells] = totals.mean_log_l[solved]
        # A rule that ends at a cap misses some splittings, and has no row at the best fit.
        if self.edge_coordinates is None:
            self.out.best_log_l[indices[solved]] = totals.best[solved]
            for index, product in zip(indices[solved].tolist(), products[solved].tolist(), strict=True):
                self.out.centres[index].append(Centre(nodes, self.places, sums.centre[product]))
        return rule_error


def _under_worst_prior(errors: Array) -> Array:
    """The largest along the last axis. An error that is NaN counts as infinite."""
    return np.asarray(np.nan_to_num(errors, nan=np.inf).max(axis=-1))


def _log_l(term: Term, points: Points) -> Real:
    return term.log_likelihood(points.masses)
