"""How well values of ln B separate the orderings, and whether they are calibrated. NO is the positive class."""

from typing import Any

import numpy as np
from scipy.special import expit, log_expit

from mobayes.physics.masses import Array

CALIBRATION_BINS = 10
_BATCHES = 20


def roc(ln_b: Array, is_no: Any) -> tuple[Array, Array, Array]:
    """False and true positive rates, and the ln B from which a toy counts as NO.

    These are the values of scikit-learn's ``roc_curve``, which the tests compare.
    """
    order = np.argsort(-ln_b)
    ranked = ln_b[order]
    ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))  # of each run of equal values
    true = np.append(0, np.cumsum(is_no[order])[ends])
    false = np.append(0, ends + 1) - true
    return false / false[-1], true / true[-1], np.append(np.inf, ranked[ends])


def reliability(ln_b: Array, is_no: Any) -> Array:
    """For bins of equal size in p(NO): the mean p(NO), the share of true NO, and the number of toys."""
    p_no = expit(ln_b)
    index = np.searchsorted(np.quantile(p_no, np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1]), p_no)
    size = np.bincount(index)
    filled = size > 0
    claimed, true = np.bincount(index, p_no)[filled], np.bincount(index, is_no)[filled]
    return np.array([claimed / size[filled], true / size[filled], size[filled]])


def measure(ln_b: Array, is_no: Any) -> dict[str, float]:
    """Every metric. Rates, accuracy and F1 are at p(NO) > 0.5.

    ``calibration_floor`` is the mean calibration error that binomial noise alone would give, were every p(NO) right.
    """
    normal, inverted = int(is_no.sum()), int((~is_no).sum())

    def f1(tpr: Any, fpr: Any) -> Any:
        return 2 * tpr * normal / (tpr * normal + fpr * inverted + normal)

    false, true, thresholds = roc(ln_b, is_no)
    tpr, fpr, best = np.mean(ln_b[is_no] > 0), np.mean(ln_b[~is_no] > 0), np.argmax(f1(true, false))
    claimed, observed, size = reliability(ln_b, is_no)
    values = {
        "auc": np.trapezoid(true, false),
        "accuracy": np.mean((ln_b > 0) == is_no),
        "f1": f1(tpr, fpr),
        "tpr": tpr,
        "fpr": fpr,
        "log_loss": -np.mean(log_expit(np.where(is_no, ln_b, -ln_b))),
        "calibration_error": np.average(np.abs(claimed - observed), weights=size),
        "calibration_floor": np.average(np.sqrt(2 / np.pi * claimed * (1 - claimed) / size), weights=size),
        "best_f1": f1(true[best], false[best]),
        "best_f1_threshold": expit(thresholds[best]),
        "best_f1_tpr": true[best],
        "best_f1_fpr": false[best],
    }
    return {name: float(value) for name, value in values.items()}


def by_batch(ln_b: Array, is_no: Any) -> dict[str, Array]:
    """Every metric on each of some interleaved batches of the toys, whose scatter gives its statistical error."""
    count = int(min(_BATCHES, is_no.sum(), (~is_no).sum()))
    order = np.argsort(is_no, kind="stable")
    batches = [measure(ln_b[order[k::count]], is_no[order[k::count]]) for k in range(count)]
    return {name: np.array([batch[name] for batch in batches]) for name in batches[0]}


def standard_error(batches: Array) -> float:
    return float(np.std(batches, ddof=1) / np.sqrt(len(batches)))
