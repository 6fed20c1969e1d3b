"""Turning a classifier's raw scores, or values of Δχ², into probabilities that a labelled sample supports."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from mobayes.core.errors import InputError, match_name
from mobayes.core.files import PathLike
from mobayes.formats.tables.cells import NumberParser
from mobayes.formats.tables.text import blocks_to_hold
from mobayes.physics.masses import Array
from mobayes.scale import KINDS, Verdict, checked_values, plain, sigma_from_ln_b

FEWEST = 10  # examples of each ordering
_LABELS = dict.fromkeys(("no", "nh", "normal", "1", "1.0", "1,0", "true"), True)
_LABELS |= dict.fromkeys(("io", "ih", "inverted", "0", "0.0", "0,0", "false"), False)


@dataclass(frozen=True, eq=False)
class Calibration:
    """An increasing map from a raw value to p(NO) at equal prior odds."""

    values: Array
    p_no: Array
    size_no: int  # of the sample
    size_io: int

    def __call__(
        self, values: ArrayLike, locate: Callable[[int], str] = "index {}".format, *, prior_odds: float = 1.0
    ) -> Verdict:
        """The calibrated verdict on raw ``values``, at ``prior_odds``. ``locate`` names the place of a bad one."""
        p_no = np.interp(checked_values("value", values, locate), self.values, self.p_no)
        most_for_no, most_for_io = sigma_from_ln_b(logit(self.p_no[[-1, 0]]))
        note = (
            f"Calibrated on {self.size_no:,} NO and {self.size_io:,} IO examples, which support at most "
            f"{most_for_no:.2f}σ for NO and {most_for_io:.2f}σ for IO"
        )
        note += "." if prior_odds == 1 else " before the prior odds are applied."
        return Verdict(plain(logit(p_no)), note=note, prior_odds=prior_odds)

    def convert(
        self,
        kind: str,
        values: ArrayLike,
        train_fraction: float | None,
        locate: Callable[[int], str] = "index {}".format,
        *,
        prior_odds: float = 1.0,
    ) -> Verdict:
        """As :func:`mobayes.scale.convert_as`, but calibrated. A raw score may be any finite number."""
        if train_fraction is not None:
            raise InputError("A calibration already allows for the class balance. Drop the training fraction.")
        verdict = self(values, locate, prior_odds=prior_odds)
        is_delta_chi2 = match_name(kind.replace("_", "-"), KINDS, "kind of value") == "delta-chi2"
        return replace(verdict, delta_chi2=plain(np.asarray(values, dtype=float))) if is_delta_chi2 else verdict


def calibrate(values: ArrayLike, labels: ArrayLike, locate: Callable[[int], str] = "index {}".format) -> Calibration:
    """Isotonic regression on values that grow with the preference for NO, labelled NO/IO or 1/0.

    The orderings get equal weight. One contrary example is added at each end of the sample, so the odds never exceed
    the size of the smaller class.

    Args:
        values: The raw scores, or values of Δχ², of the sample.
        labels: The true ordering of each.
        locate: Names the place of a bad value, from its index.
    """
    from scipy.optimize import isotonic_regression

    array, is_no = checked_values("value", values, locate), _is_no(labels, locate)
    if array.shape != is_no.shape:
        raise InputError(f"The calibration sample needs one label for each value, not {is_no.size} for {array.size}.")
    size_no, size_io = int(is_no.sum()), int((~is_no).sum())
    if min(size_no, size_io) < FEWEST:
        raise InputError(
            f"The calibration sample has {size_no} NO and {size_io} IO examples. It needs {FEWEST} of each."
        )
    levels, rank = np.unique(array, return_inverse=True)
    share_no = np.bincount(rank[is_no], minlength=len(levels)) / size_no
    share_io = np.bincount(rank[~is_no], minlength=len(levels)) / size_io
    auc = share_no @ (np.cumsum(share_io) - share_io / 2)  # the chance that an NO example is above an IO one
    if auc < 0.5 - 3 * math.sqrt((1 / size_no + 1 / size_io) / 12):
        raise InputError(
            "In the calibration sample, larger values favour IO. A label of 1 must mean NO. If it does, keep the "
            "labels, and give 1 − score or the opposite sign, in the sample and in the values to convert."
        )
    share_no[0] += 1 / min(size_no, size_io)  # the two contrary examples
    share_io[-1] += 1 / min(size_no, size_io)
    weights = share_no + share_io
    return Calibration(levels, isotonic_regression(share_no / weights, weights=weights).x, size_no, size_io)


def read_calibration(path: PathLike, column: str, label_column: str = "label") -> Calibration:
    """Calibrate on two columns of a file, as :func:`calibrate` does.

    Args:
        path: A table with a header.
        column: The name of the column of raw values.
        label_column: The name of the column of NO/IO or 1/0.
    """
    parser, values, labels, lines = NumberParser(f"Column '{column}'"), [], [], []
    for block in blocks_to_hold(path, [column, label_column], keep_others=False):  # as text they would fill the memory
        values.append(parser.numbers(block.text(column), block.place))
        labels.append(_is_no(block.text(label_column), block.place))
        lines.append(np.array(block.lines))
    parser.check_commas()
    return calibrate(
        np.concatenate(values), np.concatenate(labels), lambda row: f"line {np.concatenate(lines)[row]} of {path}"
    )


def _is_no(labels: Any, locate: Callable[[int], str]) -> Any:
    flat = np.ravel(labels)
    if flat.dtype == bool:
        return flat
    names, index = np.unique(flat.astype(str), return_inverse=True)
    for position, name in enumerate(names):
        if name.strip().casefold() not in _LABELS:
            raise InputError(
                f"The label '{name}' at {locate(int(np.argmax(index == position)))} is not NO, IO, 1 or 0."
            )
    return np.array([_LABELS[name.strip().casefold()] for name in names], dtype=bool)[index]
