"""A chain that is already in Python: an array, a data frame, or GetDist's or anesthetic's samples.

Those packages are recognised by their methods, and never imported.
"""

import os
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from mobayes.core.errors import InputError
from mobayes.formats.chains.getdist import apply_properties, check_label, set_range
from mobayes.formats.chains.layout import Layout
from mobayes.formats.chains.options import NESTED
from mobayes.formats.chains.samples import ChainSamples
from mobayes.formats.chains.table import ArrayTable, ChainTable, check_columns, check_rows, numbered
from mobayes.physics.masses import Array

_WEIGHT = "weight"


def is_in_memory(value: Any) -> bool:
    """Whether it is one chain, as opposed to a path or a list of chains."""
    if isinstance(value, list | tuple):
        return bool(value) and isinstance(value[0], Real)
    if isinstance(value, np.ndarray):
        return value.dtype.kind not in "US" and not isinstance(next(iter(value.flat), None), str | os.PathLike)
    return isinstance(value, Mapping) or hasattr(value, "to_numpy") or hasattr(value, "getParamNames")


class ChainInMemory:
    """``weights`` has one for each row, if the samples do not hold their own."""

    def __init__(self, samples: Any, weights: Any = None, number: int | None = None) -> None:
        self._samples, self._weights = samples, weights
        own = [vars(samples).get(key) for key in ("label", "name_tag")] if hasattr(samples, "__dict__") else []
        self.name = next((each for each in own if isinstance(each, str) and each), "samples")
        if number is not None:
            self.name += f" {number}"

    def open(self) -> ChainSamples:
        """Its rows are taken to be past their burn-in, unless GetDist loaded them from files without dropping any."""
        samples, layout, starts = self._samples, Layout("in memory", burn_in_removed=True), []
        if hasattr(samples, "getParamNames"):
            columns, starts = (
                _of_getdist(samples, layout),
                list(samples.chain_offsets if samples.chain_offsets is not None else ())[1:-1],
            )
        elif hasattr(samples, "columns"):
            columns = _of_frame(samples, layout)
        else:
            columns = _of_arrays(samples)
        if self._weights is not None:
            if _WEIGHT in columns:
                raise InputError(f"The chain '{self.name}' has weights of its own. Leave out sum_weights.")
            columns[_WEIGHT], layout.weights = _numbers(self._weights), (_WEIGHT,)
        if not columns or len({each.shape for each in columns.values()}) > 1 or next(iter(columns.values())).ndim != 1:
            raise InputError(f"The chain '{self.name}' needs columns of numbers, and weights, that are equally long.")
        check_columns(f"The chain '{self.name}'", len(columns))
        rows = len(next(iter(columns.values())))
        check_rows(f"The chain '{self.name}'", rows)
        if not rows:
            raise InputError(f"The chain '{self.name}' has no samples.")
        tables: list[ChainTable] = [
            ArrayTable(Path(f"part {place}"), {name: values[start:end] for name, values in columns.items()})
            for place, (start, end) in enumerate(zip([0, *starts], [*starts, rows], strict=True), 1)
        ]
        return ChainSamples(self.name, layout, tables)


def _of_getdist(samples: Any, layout: Layout) -> dict[str, Array]:
    properties = {} if samples.properties is None else samples.properties.params
    layout.format, layout.weights = "GetDist in memory", (_WEIGHT,)
    layout.burn_in_removed = bool(samples.ignore_rows or not samples.root)
    apply_properties(layout, {**properties, "sampler": samples.sampler}, Path("GetDist"))
    columns = {_WEIGHT: samples.weights}
    if samples.loglikes is not None:
        columns["minuslogpost"] = samples.loglikes
    for parameter, values in zip(samples.getParamNames().names, samples.samples.T, strict=True):
        name, ranges = parameter.name, samples.ranges
        columns.setdefault(name, values)
        layout.update(name, label=parameter.label, derived=parameter.isDerived)
        check_label(layout, name, parameter.label)
        set_range(layout, name, ranges.getLower(name), ranges.getUpper(name))
    return columns


def _of_frame(frame: Any, layout: Layout) -> dict[str, Array]:
    """anesthetic keeps the weights in the index, and each column's label beside its name."""
    columns = {}
    for place, key in enumerate(frame.columns):
        name, *label = key if isinstance(key, tuple) else (key,)
        name = str(place + 1) if isinstance(name, int) else str(name)
        if name in columns:
            raise InputError(f"The samples have two columns named '{name}'. Keep one.")
        if frame.dtypes.iloc[place].kind in "fiub":
            columns[name] = frame.iloc[:, place].to_numpy(dtype=float, na_value=np.nan)
            layout.update(name, label=str(label[0]).strip("$") if label else "")
            check_label(layout, name, layout.parameter(name).label)
    if "weights" in frame.index.names:
        columns[_WEIGHT], layout.weights = _numbers(frame.index.get_level_values("weights")), (_WEIGHT,)
    if hasattr(type(frame), "logZ"):
        layout.sampler = NESTED
    return columns


def _of_arrays(samples: Any) -> dict[str, Array]:
    if isinstance(samples, Mapping):
        return {str(name): _numbers(values) for name, values in samples.items()}
    if getattr(getattr(samples, "dtype", None), "names", None):
        return {name: _numbers(samples[name]) for name in samples.dtype.names}
    if hasattr(samples, "to_frame"):  # a series, which may have a name and weights
        name = getattr(samples, "name", None)
        is_label = not isinstance(name, str) or not name.isidentifier()  # anesthetic names a series by its TeX label
        return _of_frame(samples.to_frame("mnu" if is_label else name), Layout(""))
    values = _numbers(samples)
    if values.ndim > 2:
        raise InputError("An array of samples has a row for each sample. Put several chains end to end.")
    if values.ndim == 2:
        check_columns("The array of samples", values.shape[1])
    return dict(zip(numbered(values.shape[1]), values.T, strict=True)) if values.ndim == 2 else {"mnu": values}


def _numbers(values: Any) -> Array:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError("The samples and their weights must be arrays of numbers.") from None
