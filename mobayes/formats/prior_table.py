"""A prior as a table of a mass and its density."""

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike
from mobayes.formats.tables.named import GivenNames, TableKind, read_named_table
from mobayes.formats.tables.vocabulary import LOG_LIKELIHOODS, MASSES
from mobayes.formats.tables.vocabulary import Quantity as Q
from mobayes.physics.masses import Array

_KIND = TableKind(megabytes=5, rows=20_000, example=("mass [eV]", "density"))
_NAMES_OF = {"lightest": (Q.LIGHTEST, Q.MASS), "sum": (Q.SUM, Q.SIGMA, Q.MASS)}
_LARGEST_STEP = 0.05  # in ln m. Over such a step, 1/m is straight to 3e-4


def read_prior_table(path: PathLike, variable: str, columns: GivenNames = None) -> tuple[Array, Array]:
    """Rising masses in eV, and their densities per eV. ``variable`` is ``"lightest"`` or ``"sum"``."""
    table, wanted = read_named_table(path, _KIND, columns), _NAMES_OF[variable]
    if table.is_bare:
        table.check_remarks(wanted[:1], set(MASSES) - set(wanted))
        table.check_remarks((), (Q.DENSITY_PER_LOG, Q.LOG_PRIOR, *LOG_LIKELIHOODS))
        mass, density = table.two_bare_columns()
    else:
        mass = table.find_one(wanted[0].value, *wanted)
        density = table.find_one("a density", Q.DENSITY, Q.PRIOR, Q.DENSITY_PER_LOG)
    is_per_log = table.names[density].quantity == Q.DENSITY_PER_LOG
    if table.names[mass].quantity == Q.MASS:
        table.check_remarks(wanted[:1], set(MASSES) - set(wanted))
    if not is_per_log:
        table.check_remarks((), (Q.DENSITY_PER_LOG,))
    if table.names[mass].logarithm and not is_per_log:
        raise InputError(f"The density in {path} may be per eV or per logarithm. For the second, name it dP/dlnm.")
    masses, densities = table.axis(mass, wanted[0]), table.values(density)
    valid = np.isfinite(densities) & (densities >= 0) & (masses > 0 if is_per_log else masses >= 0)
    if not valid.all():
        raise InputError(
            f"At {table.place(int(valid.argmin()))}, the mass or its density is missing, infinite or negative."
            + (" A density per logarithm can have no row at 0." if is_per_log else "")
        )
    masses, densities = np.unique([masses, densities], axis=1)
    repeated = masses[1:][np.diff(masses) == 0]
    if len(repeated):
        raise InputError(f"{path} has two densities at {repeated[0]:g} eV. For a step, move one row slightly.")
    if len(masses) < 2:
        raise InputError(f"{path} has one row, and a prior needs at least two.")
    if not densities.any():
        raise InputError(f"The density in {path} is zero everywhere.")
    return _per_ev(masses, densities) if is_per_log else (masses, densities)


def _per_ev(masses: Array, per_log: Array) -> tuple[Array, Array]:
    """dP/dm = (dP/d ln m)/m, with dP/d ln m linear in ln m between the rows. It adds rows where they are sparse."""
    logs = np.log(masses)
    steps = np.ceil(np.diff(logs) / _LARGEST_STEP).astype(int)
    fine = np.interp(np.arange(steps.sum() + 1), np.append(0, np.cumsum(steps)), logs)
    return np.exp(fine), np.interp(fine, logs, per_log) / np.exp(fine)
