"""nautilus's checkpoint: points of the unit cube, shell by shell. It holds neither the priors nor any names."""

from typing import Any

import numpy as np

from mobayes.core.errors import InputError
from mobayes.formats.chains import hdf5
from mobayes.formats.chains.layout import Layout, Parameter
from mobayes.formats.chains.options import NESTED
from mobayes.physics.masses import Array

_UNIT_CUBE = (
    "runs from 0 to 1 across its prior, which nautilus does not save. If the prior on Σ was flat from exactly 0 to "
    "X eV, give --sum-scale X. For a flat prior that starts anywhere else, save sampler.posterior() as a table with "
    "the columns mnu and log_weight, and read that."
)


def wrote(file: Any) -> bool:
    return "sampler" in file and "shell_log_v" in file["sampler"].attrs


def read(file: Any) -> tuple[Layout, dict[str, Array]]:
    """A point's weight is its likelihood times the volume of its shell, over the number of points in that shell."""
    group = file["sampler"]
    if not group.attrs["explored"]:
        raise InputError(f"The run in {file.filename} has not finished exploring, so it has no posterior yet.")
    counts = group.attrs["shell_n"]
    starts = group.attrs["shell_end_exp"] if group.attrs["_discard_exploration"] else np.zeros_like(counts)

    has_blobs = "blobs_0" in group and group["blobs_0"].dtype.names
    lengths = [max(len(group[f"log_l_{shell}"]) - int(start), 0) for shell, start in enumerate(starts)]
    hdf5.check_size(
        file, sum(lengths), [group["points_0"], group["log_l_0"], *([group["blobs_0"]] if has_blobs else [])]
    )

    def joined(kind: str) -> Any:
        """The shells end to end, without a second copy of them all."""
        first, filled = group[f"{kind}_0"], 0
        whole = np.empty((sum(lengths), *first.shape[1:]), first.dtype)
        for shell, (start, length) in enumerate(zip(starts, lengths, strict=True)):
            whole[filled : filled + length] = group[f"{kind}_{shell}"][int(start) :]
            filled += length
        return whole

    columns, log_l = hdf5.columns_of(joined("points")), joined("log_l")
    layout = Layout("nautilus", sampler=NESTED, weights=("log_weight",))
    layout.parameters = dict.fromkeys(columns, Parameter(low=0.0, high=1.0, unknown_unit=_UNIT_CUBE))
    if has_blobs:
        blobs = hdf5.columns_of(joined("blobs"))
        layout.parameters |= dict.fromkeys(blobs, Parameter(derived=True))
        columns |= blobs
    log_volumes = np.repeat(group.attrs["shell_log_v"] - np.log(np.maximum(counts, 1)), counts)
    return layout, columns | {"log_weight": log_l + log_volumes, "log_l": log_l}
