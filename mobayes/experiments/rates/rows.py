"""A design laid out as *rows*, each of which is one counted bin of one contribution.

The first contributions of all samples come first, then the second ones, and so on. So the sum over contributions is a
few additions of long slices.
"""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from mobayes.experiments.parameters import Mask
from mobayes.experiments.rates.design import Contribution, Design
from mobayes.physics.masses import Array


class RowGroup(NamedTuple):
    """The rows of one contribution."""

    contribution: Contribution
    edges: Array  # of every bin of its sample
    counted: Mask  # of those bins
    rows: slice
    bins: slice  # in an array of counts


def row_groups(design: Design, every_bin: bool) -> list[RowGroup]:
    """Of the contributions that have any events. The kept bins are counted, or else ``every_bin``."""
    by_sample, first_bin = [], 0
    for sample in design.samples:
        counted = np.ones_like(sample.kept) if every_bin else sample.kept
        bins = slice(first_bin, first_bin + int(counted.sum()))
        by_sample.append([(each, sample.edges, counted, bins) for each in sample.contributions if _has_events(each)])
        first_bin = bins.stop
    groups, first_row = [], 0
    for layer in zip_longest(*by_sample):
        for contribution, edges, counted, bins in filter(None, layer):
            rows = slice(first_row, first_row + bins.stop - bins.start)
            groups.append(RowGroup(contribution, edges, counted, rows, bins))
            first_row = rows.stop
    return groups


def runs(groups: list[RowGroup]) -> Iterator[tuple[slice, slice]]:
    """The longest slices of rows that each go into one slice of bins, and those slices."""
    first = 0
    for place, (group, following) in enumerate(zip_longest(groups, groups[1:])):
        if following is None or following.bins.start != group.bins.stop:
            yield slice(groups[first].rows.start, group.rows.stop), slice(groups[first].bins.start, group.bins.stop)
            first = place + 1


def _has_events(contribution: Contribution) -> bool:
    return bool(any(each.response.any() for each in contribution.components) or np.any(contribution.constant))
