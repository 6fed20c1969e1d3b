"""Observed counts: a file with one row for each bin, or an array."""

import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mobayes.core.errors import InputError, match_name
from mobayes.core.files import PathLike
from mobayes.core.formatting import csv_table
from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.loading import ExperimentLike, get_experiment
from mobayes.formats.tables.text import TextColumns, read_text_columns
from mobayes.physics.masses import Array

COLUMNS = ("channel", "e_lo", "e_hi", "count")
MAX_COUNT = 1e12
MAX_CELLS = 1_000_000  # of a file
Counts = ArrayLike | PathLike | Sequence[PathLike]
_EDGE_TOLERANCE = 0.005  # of a bin's width, for edges that were rounded


def read_counts(path: PathLike, experiment: ExperimentLike = None) -> Array:
    """The counts of a file, in the experiment's order of bins.

    Args:
        path: A table with the columns channel, e_lo, e_hi and count, and a row for each bin. Energies are in
            GeV, or for a reactor in MeV.
        experiment: Anything that ``get_experiment`` takes. The default is ``nova-paper``.
    """
    experiment = get_experiment(experiment)
    bins, table = experiment.bins(), read_text_columns(path, COLUMNS, MAX_CELLS)
    names = table.text("channel")
    low, high, values = table.numbers("e_lo"), table.numbers("e_hi"), table.numbers("count")
    _check_points(table)
    of_bins, (lows, highs) = np.array([each for each, _, _ in bins]), np.array([edges for _, *edges in bins]).T
    channels = {channel: np.flatnonzero(of_bins == channel) for channel in dict.fromkeys(of_bins.tolist())}
    units = {sample.name: sample.unit for sample in experiment.design().samples}
    counts, rows = np.empty(len(bins)), dict[int, int]()
    for row, name in enumerate(names):
        try:
            channel = match_name(name.removeprefix("'"), channels, "channel")
        except InputError as error:
            raise InputError(f"At {table.place(row)}: {error}") from None
        what = f"{channel} {low[row]:g}-{high[row]:g} {units[channel]}, at {table.place(row)},"
        own = channels[channel]
        a, b = lows[own], highs[own]
        matches = own[abs(a - low[row]) + abs(b - high[row]) <= _EDGE_TOLERANCE * (b - a)].tolist()
        if not matches:
            edges = ", ".join(f"{edge:g}" for edge in [a[0], *b])
            raise InputError(
                f"The bin {what} does not match the experiment {experiment.name}, whose edges are {edges}."
            )
        if matches[0] in rows:
            raise InputError(f"The bin {what} is repeated: it is on line {table.lines[rows[matches[0]]]} too.")
        if not 0 <= values[row] <= MAX_COUNT:
            fault = "negative" if values[row] < 0 else f"not a number from 0 to {MAX_COUNT:g}"
            raise InputError(f"The count {values[row]:g} of {what} is {fault}.")
        rows[matches[0]], counts[matches[0]] = row, values[row]
    missing = [f"{name} {a:g}-{b:g} {units[name]}" for index, (name, a, b) in enumerate(bins) if index not in rows]
    if missing:
        more = f" and {len(missing) - 3} more" if len(missing) > 3 else ""
        raise InputError(
            f"{path} is missing the row for {', '.join(missing[:3])}{more}. Give 0 only where no event was seen. "
            "A bin that was not measured must be left out of the experiment too, in a file of your own."
        )
    return counts


def _check_points(table: TextColumns) -> None:
    """Where the energies have decimal commas, the point in a count of 1.107 may well group thousands."""
    if any("," in cell for cell in table.text("e_lo") + table.text("e_hi")):
        for row, cell in enumerate(table.text("count")):
            if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell):
                raise InputError(
                    f"The point in '{cell}', at {table.place(row)}, could mark decimals or thousands. "
                    "Write every column with a decimal point and no thousands separator."
                )


def counts_csv(counts: ArrayLike, experiment: ExperimentLike = None) -> str:
    """One spectrum as the text of a counts file.

    Args:
        counts: An array, in the experiment's order of bins.
        experiment: Anything that ``get_experiment`` takes. The default is ``nova-paper``.
    """
    experiment = get_experiment(experiment)
    values = as_counts(counts, experiment).tolist()
    return csv_table([COLUMNS, *((*each, value) for each, value in zip(experiment.bins(), values, strict=True))])


def _read_each(paths: Sequence[Any], experiment: AnyExperiment) -> Array:
    """A single file holds the channels of all the experiments."""
    if len(paths) == 1:
        return read_counts(paths[0], experiment)
    members = experiment.members()
    if len(paths) != len(members):
        raise InputError(
            f"There are {len(paths)} counts files for {len(members)} experiment{'s' * (len(members) > 1)}. "
            "For a joint analysis, give --experiment once for each file, in the same order."
        )
    spectra = [read_counts(path, member) for path, member in zip(paths, members, strict=True)]
    contents = [(member.bins(), each.tolist()) for member, each in zip(members, spectra, strict=True)]
    for index, content in enumerate(contents):
        if (first := contents.index(content)) < index:
            raise InputError(f"The counts of {paths[first]} are repeated in {paths[index]} and would count twice.")
    return np.concatenate(spectra)


def as_counts(counts: Counts, experiment: AnyExperiment) -> Any:
    """A checked array [..., bin], from an array, a file, or one file for each experiment of a joint analysis."""
    if isinstance(counts, str | os.PathLike):
        return read_counts(counts, experiment)
    if isinstance(counts, list | tuple) and counts and all(isinstance(each, str | os.PathLike) for each in counts):
        return _read_each(counts, experiment)
    array, bins = np.asarray(counts), len(experiment.bins())
    if array.dtype.kind not in "fiu" or array.shape[-1:] != (bins,) or not array.size:
        raise InputError(f"The counts must be numbers with the {bins} bins of {experiment.name} along the last axis.")
    if not (array.min() >= 0 and array.max() <= MAX_COUNT):
        raise InputError(f"Every count must be a number from 0 to {MAX_COUNT:g}; some are negative, NaN or too large.")
    return array
