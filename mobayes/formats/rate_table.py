"""A double-beta search as a table of Δχ² over the signal strength S = 1e26 yr/T."""

import re

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike
from mobayes.formats.tables.named import GivenNames, NamedTable, TableKind, read_named_table
from mobayes.formats.tables.vocabulary import LOG_LIKELIHOODS, MASSES, RATES, spelt_out
from mobayes.formats.tables.vocabulary import Quantity as Q
from mobayes.likelihoods.curves.failed import FAR_CHI2, failed_points
from mobayes.likelihoods.double_beta.shapes import CHI2_AT_90, UNIT_HALF_LIFE, RateTable
from mobayes.physics.masses import Array

_KIND = TableKind(megabytes=5, rows=1_000_000, example=("S [1e-26/yr]", "chi2"))
_FEWEST_ROWS = 4
_LARGEST_RATE = 1e-15  # 1/yr; a column of smaller numbers can be in no other unit
_SECOND_MINIMUM = 1.0  # in χ²: a bump of this height is no noise of a minimiser
# A power of ten other than 26 that is no quoted limit, or events as a unit.
_ANOTHER_UNIT = re.compile(
    r"(?<![\d.])(?<![\d.] x )(?<![\d.]x)(?:1(?:\.0*)?(?:e| ?x ?10\^?)|10(?:\^|\*\*))\(?[+-]?2[0-57-9]\b"
    r"|number of (?:signal )?(?:events|counts)|^\W*(?:events|counts)\W*$"
)


def read_rate_table(path: PathLike, columns: GivenNames = None) -> RateTable:
    """The rows may be in any order. Without a header, the columns are S and Δχ²."""
    table = read_named_table(path, _KIND, columns)
    if table.is_bare:
        table.check_remarks(RATES, MASSES)
        table.check_remarks((Q.CHI2,), (Q.NLL, Q.LOG_L))
        rate, value = table.two_bare_columns()
    else:
        rate, value = table.find_one("the rate 1/T", *RATES), table.find_one("Δχ²", *LOG_LIKELIHOODS)
    strengths = _strengths(table, rate)
    chi2 = table.chi2(value, strengths)
    order = np.argsort(strengths, kind="stable")
    _check_no_failed_fit(table, order, chi2[order])
    strengths, chi2 = np.unique([strengths, chi2], axis=1)
    _check_range(path, strengths, chi2)
    _check_smooth_minimum(path, strengths, chi2)
    return RateTable(tuple(strengths.tolist()), tuple(chi2.tolist()))


def _strengths(table: NamedTable, column: int) -> Array:
    name, values = table.names[column], table.axis(column, Q.SIGNAL_STRENGTH, default_unit=None)
    if name.unit is not None or (name.quantity == Q.DECAY_RATE and values.max() < _LARGEST_RATE):
        return values * UNIT_HALF_LIFE
    if name.quantity == Q.DECAY_RATE:
        raise InputError(f"The column '{name.text}' of {table.path} has no unit. {table.remedy}")
    table.axis(column, Q.SIGNAL_STRENGTH, default_unit=1 / UNIT_HALF_LIFE)  # which refuses a title with another
    for line in table.remarks:
        if found := _ANOTHER_UNIT.search(spelt_out(line[:1000])):
            raise InputError(
                f"The text above the numbers in {table.path} speaks of '{found[0].strip()}', but S is 1e26 yr/T. "
                f"{table.remedy}"
            )
    return values


def _check_no_failed_fit(table: NamedTable, rows: np.ndarray, chi2: Array) -> None:
    """Δχ² of a signal strength has one minimum, so a row that makes a second is a failed fit too."""
    failed = failed_points(-chi2 / 2)
    if failed.any():
        raise InputError(f"Δχ² at {table.place(rows[failed.argmax()])} is a failed fit. Correct or delete that row.")
    lower_on_both_sides = np.maximum(np.minimum.accumulate(chi2), np.minimum.accumulate(chi2[::-1])[::-1])
    bump = chi2 - lower_on_both_sides
    if bump.max() > _SECOND_MINIMUM:
        top = int(bump.argmax())
        bends = np.abs(np.diff(np.pad(chi2, 1, mode="edge"), 2))
        worst = top - 1 + int(bends[top - 1 : top + 2].argmax())
        raise InputError(
            f"Δχ² has a second minimum near {table.place(rows[worst])}, as after a failed fit. Correct or delete "
            "that row."
        )


def _check_range(path: PathLike, strengths: Array, chi2: Array) -> None:
    """The table must say what no decay gives, and where large rates are excluded."""
    repeated = strengths[1:][np.diff(strengths) == 0]
    if len(repeated):
        raise InputError(f"{path} has two values of Δχ² at S = {repeated[0]:g}. Keep one.")
    if len(strengths) < _FEWEST_ROWS:
        raise InputError(f"{path} has {len(strengths)} rows, and a table needs at least {_FEWEST_ROWS}.")
    if not 1e-7 < strengths[-1] < 1e8:
        raise InputError(
            f"S in {path} runs up to {strengths[-1]:g}. It must be 1e26 yr/T, not a half-life. For a rate in 1/yr, "
            "name its column '1/T [1/yr]'."
        )
    if strengths[0] > 0:
        raise InputError(
            f"{path} starts at S = {strengths[0]:g}, so it does not say how well no decay fits. Its first column "
            "must be S = 1e26 yr/T, with a row at S = 0."
        )
    if chi2[-1] <= chi2[-2] or chi2[-1] - chi2[strengths >= 0].min() < CHI2_AT_90 - 0.01:
        raise InputError(
            f"Δχ² in {path} must be rising at its largest S, and at least 2.7 above its minimum there. "
            "The columns must be S = 1e26 yr/T and Δχ² = −2 ln L."
        )


def _check_smooth_minimum(path: PathLike, strengths: Array, chi2: Array) -> None:
    """A smooth Δχ² is flattest beside its minimum. A leap there is a failed fit, in that row or the one before it."""
    best, rises, slopes = int(chi2.argmin()), np.diff(chi2), np.abs(np.diff(chi2) / np.diff(strengths))
    if best + 1 >= len(slopes):
        return
    leaps_after = rises[best] > 3 and slopes[best] > 3 * slopes[best + 1]
    leaps_before = best > 0 and -rises[best - 1] > FAR_CHI2 and slopes[best - 1] > 30 * slopes[best : best + 2].max()
    if leaps_after or leaps_before:
        row = best if leaps_after else best - 1
        raise InputError(
            f"Δχ² in {path} leaps by {abs(rises[row]):.3g} from S = {strengths[row]:g} to {strengths[row + 1]:g}, "
            "beside its minimum, as after a failed fit. Correct that row, or add rows between the two."
        )
