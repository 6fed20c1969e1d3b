"""The common scale: ln B, the probability of NO, and sigma.

The posterior odds of NO over IO are B times the prior odds. Everything derives from their logarithm,
so a probability that rounds to 1 still has a finite sigma.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from mobayes.core.errors import InputError, finite, match_name
from mobayes.core.formatting import (
    Block,
    Printable,
    Tabular,
    by_row,
    decimals,
    exponential,
    fixed,
    flattened,
    with_error,
)

KINDS = ("delta-chi2", "score", "ln-b", "bayes-factor", "probability")
_EVEN_ODDS = 1e-9  # a smaller logarithm of the odds is rounding error, not a preference
LEVELS = (3, 5)  # the two-sided sigmas that scans, forecasts and figures mark


def checked_odds(prior_odds: Any) -> float:
    """The prior odds of NO over IO as a positive, finite number. ``None`` stands for 1."""
    odds = 1.0 if prior_odds is None else finite(prior_odds, "The prior odds")
    if odds <= 0:
        raise InputError(f"The prior odds are p(NO)/p(IO) before the data, and must be positive, not {odds:g}.")
    return odds


def ln_posterior_odds(ln_b: Any, prior_odds: float) -> Any:
    """ln p(NO)/p(IO) = ln B + ln(prior odds)."""
    return ln_b + math.log(prior_odds)


def ln_b_at_odds(ln_odds: Any, prior_odds: float) -> Any:
    """The ln B that gives those posterior odds."""
    return ln_odds - math.log(prior_odds)


def ln_b_at_sigma(sigma: Any, prior_odds: float) -> Any:
    """The ln B that gives a two-sided ``sigma`` for NO, or for IO where ``sigma`` is negative."""
    return ln_b_at_odds(np.sign(sigma) * ln_b_from_sigma(np.abs(sigma)), prior_odds)


def odds_text(prior_odds: float) -> str:
    """The words that follow a probability or a sigma."""
    return "at equal prior odds" if prior_odds == 1 else f"at prior odds NO:IO = {prior_odds:g}:1"


def odds_remarks(prior_odds: float) -> list[str]:
    """The sentence that goes with a table or a figure, unless the odds are equal."""
    return [] if prior_odds == 1 else [f"Verdicts, probabilities and sigmas are {odds_text(prior_odds)}."]


class Odds:
    """Everything that follows from ``ln_b`` and ``prior_odds``. Each property is a number or an array, like ln B."""

    ln_b: Any
    prior_odds: float = 1.0  # of NO over IO

    @property
    def ln_odds(self) -> Any:
        """The logarithm of the posterior odds of NO over IO."""
        return ln_posterior_odds(self.ln_b, self.prior_odds)

    @property
    def bayes_factor(self) -> Any:
        """Z(NO)/Z(IO); infinite where it overflows."""
        with np.errstate(over="ignore"):
            return plain(np.exp(self.ln_b))

    @property
    def p_no(self) -> Any:
        """O/(1 + O), where O is B times the prior odds."""
        return plain(special.expit(self.ln_odds))

    @property
    def _margin(self) -> float:
        """How far ``ln_odds`` must lie from 0 to favour an ordering: the error of ln B, if there is one."""
        return max(_EVEN_ODDS, getattr(self, "ln_b_error", 0.0))

    @property
    def favoured(self) -> Any:
        """``"NO"``, ``"IO"``, or ``"neither"`` where the posterior odds are even within the error, or missing.

        Every form of a result takes its verdict from here.
        """
        ln_odds = self.ln_odds
        return plain(np.where(ln_odds > self._margin, "NO", np.where(ln_odds < -self._margin, "IO", "neither")))

    @property
    def sigma(self) -> Any:
        """√2 erfinv(p) for the favoured ordering: the two-sided sigma of arXiv:2205.02195."""
        return plain(sigma_from_ln_b(self.ln_odds))

    @property
    def sigma_one_sided(self) -> Any:
        """Φ⁻¹(p(NO)), negative when IO is favoured."""
        return plain(np.sign(self.ln_odds) * np.abs(special.ndtri_exp(special.log_expit(-np.abs(self.ln_odds)))))

    def scale_dict(self) -> dict[str, Any]:
        """The keys of the common scale."""
        keys = ("ln_b", "bayes_factor", "p_no", "favoured", "sigma", "sigma_one_sided", "prior_odds")
        return {key: getattr(self, key) for key in keys}

    def scale_cells(self, error: float = 0.0) -> dict[str, str]:
        """One value's scale as text, with the digits that an error in ln B supports."""
        if math.isnan(self.ln_b):
            return dict.fromkeys(("ln_b", "bayes_factor", "p_no", "sigma", "sigma_one_sided"), "-")
        if math.isinf(self.ln_b):
            ln_b, factor, p_no = ("∞", "∞", "1") if self.ln_b > 0 else ("−∞", "0", "0")
            return {"ln_b": ln_b, "bayes_factor": factor, "p_no": p_no, "sigma": "∞", "sigma_one_sided": ln_b}
        slope = float(sigma_from_ln_b(abs(self.ln_odds) + 0.01) - self.sigma) / 0.01
        ln_disfavoured = float(special.log_expit(-abs(self.ln_odds)))
        if ln_disfavoured > math.log(1e-4):
            places = decimals(error * self.p_no * (1 - self.p_no), 5)
            p_no = f"{self.p_no:.{max(places, math.ceil(-ln_disfavoured / math.log(10)))}f}"
        else:
            p_no = ("1 - " if self.ln_odds > 0 else "") + exponential(ln_disfavoured, error, most=2)
        return {
            "ln_b": with_error(self.ln_b, error) if error else f"{self.ln_b:z.6g}",
            "bayes_factor": exponential(self.ln_b, error),
            "p_no": p_no,
            "sigma": fixed(self.sigma, error * slope),
            "sigma_one_sided": fixed(self.sigma_one_sided, error * slope),
        }

    def scale_rows(self, error: float = 0.0) -> list[list[str]]:
        """Labelled lines for one value."""
        cells = self.scale_cells(error)
        favoured = self.favoured
        if favoured == "neither" and self._margin > _EVEN_ODDS:
            favoured = "neither ordering, within the error"
        return [
            ["Favoured", favoured],
            ["ln B (NO over IO)", cells["ln_b"]],
            ["Bayes factor B", cells["bayes_factor"]],
            ["p(NO)", f"{cells['p_no']} {odds_text(self.prior_odds)}"],
            ["Significance", f"{cells['sigma']}σ two-sided ({cells['sigma_one_sided']}σ one-sided)"],
        ]


@dataclass(frozen=True, repr=False, eq=False)
class Verdict(Odds, Printable):
    """One value or an array on the common scale."""

    ln_b: Any
    delta_chi2: Any = None
    note: str = ""
    prior_odds: float = field(default=1.0, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "prior_odds", checked_odds(self.prior_odds))

    @property
    def sigma_frequentist(self) -> Any:
        """√|Δχ²|, or ``None`` if the input was not a Δχ²."""
        return None if self.delta_chi2 is None else plain(np.sqrt(np.abs(self.delta_chi2)))

    def to_dict(self) -> dict[str, Any]:
        """The record that ``mobayes convert --json`` prints."""
        extra = {} if self.delta_chi2 is None else {"sigma_frequentist": self.sigma_frequentist}
        record = self.scale_dict() | extra
        del record["prior_odds"]
        if self.prior_odds != 1:
            record["prior_odds"] = self.prior_odds
        return record

    def rows(self) -> list[list[str]]:
        """Labelled lines for one value, or a table of the first values of an array."""
        if np.ndim(self.ln_b):
            values = np.ravel(self.ln_b)
            first = [Verdict(float(value), prior_odds=self.prior_odds) for value in values[:10]]
            cells = [list(each.scale_cells().values()) for each in first]
            more = [[f"({values.size - 10} more)", "", "", "", ""]] if values.size > 10 else []
            return [["ln B", "B", "p(NO)", "σ two-sided", "σ one-sided"], *cells, *more]
        rows = self.scale_rows()
        if self.delta_chi2 is not None:
            rows.append(["Frequentist", f"{self.sigma_frequentist:.3f}σ, as √|Δχ²|"])
        return rows

    def blocks(self) -> list[Block]:
        table = Tabular(self.rows(), left=2, header=np.ndim(self.ln_b) > 0, footnote=self.note)
        return [table, *odds_remarks(self.prior_odds)] if np.ndim(self.ln_b) else [table]

    def flat_records(self) -> list[dict[str, Any]]:
        """A row for each value."""
        return by_row(flattened(self.to_dict()))


def sigma_from_ln_b(ln_b: ArrayLike) -> NDArray[np.float64]:
    """The two-sided sigma of the favoured ordering, at equal prior odds."""
    return -special.ndtri_exp(special.log_expit(-np.abs(ln_b)) - math.log(2))


def ln_b_from_sigma(sigma: ArrayLike) -> NDArray[np.float64]:
    """The ln B at which NO reaches a two-sided ``sigma``, at equal prior odds."""
    ln_disfavoured = special.log_ndtr(-np.asarray(sigma, dtype=float)) + math.log(2)
    return np.log(-np.expm1(ln_disfavoured)) - ln_disfavoured


def convert(
    *,
    delta_chi2: ArrayLike | None = None,
    score: ArrayLike | None = None,
    ln_b: ArrayLike | None = None,
    bayes_factor: ArrayLike | None = None,
    probability: ArrayLike | None = None,
    train_fraction: float | None = None,
    prior_odds: float = 1.0,
) -> Verdict:
    """Put one kind of value, a number or an array, on the common scale.

    Args:
        delta_chi2: χ²(IO) − χ²(NO), for which ln B = Δχ²/2.
        score: A classifier's score s for NO, for which ln B = logit(s) − logit(``train_fraction``).
        ln_b: ln Z(NO) − ln Z(IO).
        bayes_factor: B = Z(NO)/Z(IO).
        probability: p(NO) at equal prior odds, for which ln B = logit(p).
        train_fraction: The share of NO in the training set behind a ``score``. The default is 0.5.
        prior_odds: Of NO over IO, for the probability and the sigmas that come out. They never change ln B.

    >>> round(convert(delta_chi2=9).sigma, 4)
    2.5431
    """
    values = (delta_chi2, score, ln_b, bayes_factor, probability)
    given = [(kind, value) for kind, value in zip(KINDS, values, strict=True) if value is not None]
    if len(given) != 1:
        raise InputError(f"Give exactly one of {', '.join(KINDS)}; {len(given)} were given.")
    ((kind, value),) = given
    return replace(convert_as(kind, value, train_fraction=train_fraction), prior_odds=prior_odds)


def convert_as(
    kind: str,
    values: ArrayLike,
    train_fraction: float | None = None,
    locate: Callable[[int], str] = "index {}".format,
) -> Verdict:
    """As :func:`convert`, at equal odds and with the kind as a name. ``locate`` names the place of a bad value."""
    kind = match_name(kind.replace("_", "-"), KINDS, "kind of value")
    if train_fraction is not None and kind != "score":
        raise InputError(f"A training fraction applies to a classifier score only, not to a {kind}.")
    array = checked_values(kind, values, locate)
    if kind == "delta-chi2":
        return Verdict(plain(array / 2), plain(array), "ln B is taken as Δχ²/2, which is profiled, not marginalised.")
    if kind == "score":
        fraction = 0.5 if train_fraction is None else finite(train_fraction, "The training fraction")
        if not 0 < fraction < 1:
            raise InputError(f"The training fraction must lie strictly between 0 and 1, not {fraction:g}.")
        ln_b = special.logit(array) - special.logit(fraction)
        return Verdict(plain(ln_b), note="A score is a probability only if the classifier is calibrated.")
    if kind == "probability":
        return Verdict(plain(special.logit(array)))
    return Verdict(plain(np.log(array) if kind == "bayes-factor" else array))


def checked_values(kind: str, values: ArrayLike, locate: Callable[[int], str]) -> NDArray[np.float64]:
    """``values`` as floats, refusing the first that a ``kind`` cannot take."""
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"A {kind} must be a number or an array of numbers.") from None
    rules = [(np.isfinite(array), "must be a finite number")]
    if kind in ("score", "probability"):
        rules.append(((array >= 0) & (array <= 1), "must lie strictly between 0 and 1"))
        rules.append(((array > 0) & (array < 1), "of exactly 0 or 1 is saturated and has no finite ln B"))
    if kind == "bayes-factor":
        rules.append((array > 0, "must be positive"))
    for good, rule in rules:
        if not good.all():
            index = int(np.argmin(good))
            value = f"{array.flat[index]:.12g}".replace("nan", "NaN")
            raise InputError(f"A {kind} {rule}: got {value}{' at ' + locate(index) if array.ndim else ''}.")
    return array


def plain(value: Any) -> Any:
    """A Python scalar in place of an array without dimensions."""
    return value.item() if np.ndim(value) == 0 else value
