"""emcee's ``HDFBackend``: a group with the array ``chain[step, walker, parameter]``. It names no parameters."""

from typing import Any

from mobayes.core.errors import InputError
from mobayes.formats.chains import hdf5
from mobayes.formats.chains.layout import Layout, Parameter
from mobayes.formats.chains.options import MCMC
from mobayes.physics.masses import Array


def runs(file: Any) -> list[str]:
    """The groups that emcee wrote."""
    return [name for name, group in file.items() if {"nwalkers", "iteration"} <= set(group.attrs)]


def read(file: Any) -> tuple[Layout, dict[str, Array]]:
    names = runs(file)
    if len(names) > 1:
        raise InputError(
            f"{file.filename} holds several runs of emcee: {', '.join(names)}. Copy the one that you want into a file "
            "of its own."
        )
    group = file[names[0]]
    done = slice(int(group.attrs["iteration"]))  # the steps after these are only room that was set aside
    has_blobs = "blobs" in group and group["blobs"].dtype.names
    steps, walkers, _ = group["chain"].shape
    arrays = [group["chain"], group["log_prob"], *([group["blobs"]] if has_blobs else [])]
    hdf5.check_size(file, min(steps, done.stop) * walkers, arrays, leading=2)
    chain = group["chain"][done]
    layout = Layout("emcee", sampler=MCMC, weights=(), walkers=walkers)
    columns = hdf5.columns_of(chain.reshape(-1, chain.shape[2]))
    if has_blobs:
        blobs = hdf5.columns_of(group["blobs"][done])
        layout.parameters = dict.fromkeys(blobs, Parameter(derived=True))
        columns |= blobs
    return layout, columns | {"log_prob": group["log_prob"][done].ravel()}
