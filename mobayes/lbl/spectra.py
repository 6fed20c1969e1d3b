"""The counts that an experiment expects."""

from collections.abc import Mapping

import msgspec
import numpy as np

from mobayes.core.errors import InputError, finite, match_name, within
from mobayes.experiments.loading import ExperimentLike, get_experiment
from mobayes.experiments.parameters import OscillationPoints
from mobayes.experiments.spectra import Spectra
from mobayes.experiments.toml.experiment import Experiment
from mobayes.physics.masses import Array, match_ordering


def spectrum(
    ordering: str,
    experiment: ExperimentLike = None,
    *,
    dm32: float | None = None,
    delta: float | None = None,
    s23sq: float | None = None,
    energy_scale: float = 0.0,
    parameters: Mapping[str, float] | None = None,
) -> Array:
    """The expected count in each bin: the unoscillated events times P(α → β) over the bin, plus any background.

    An oscillation parameter that is not given has the experiment's true value.

    Args:
        ordering: ``"NO"`` or ``"IO"``.
        experiment: Anything that ``get_experiment`` takes. The default is ``nova-paper``.
        dm32: In eV², negative for IO.
        delta: δCP in radians.
        s23sq: sin²θ23.
        energy_scale: The reconstructed energy is 1 + ``energy_scale`` times the true one.
        parameters: Any others, named as in a fit: ``theta12`` and ``theta13`` in radians, ``dm21``, the factor
            ``density``, and the pulls.
    """
    experiment, order = get_experiment(experiment), match_ordering(ordering)
    priors = experiment.priors().under(order)
    given = {"dm32": priors.dm32.true, "delta": priors.delta.true, "s23sq": priors.s23sq.true}
    if dm32 is not None:
        given["dm32"] = (
            within(dm32, "dm32 for NO", 2e-4, 0.02) if order == "NO" else -within(dm32, "dm32 for IO", -0.02, -2e-4)
        )
    if delta is not None:
        given["delta"] = finite(delta, "δCP")
    if s23sq is not None:
        given["s23sq"] = within(s23sq, "s23sq", 0, 1)
    if within(energy_scale, "The energy scale", -0.6, 0.6):
        given["energy_scale"] = energy_scale
        if isinstance(experiment, Experiment) and not experiment.energy_scale:
            experiment = msgspec.structs.replace(experiment, energy_scale=0.02)  # any width gives its design the pull

    spectra = Spectra(experiment.reaching(given["dm32"]))
    values = {name: prior.true for name, prior in (priors._asdict() | dict(spectra.nuisances)).items()}
    if "energy_scale" in given and "energy_scale" not in values:
        raise InputError(f"{experiment.name} has no `energy_scale`. Give any of its pulls in `parameters`.")
    others = [name for name in values if name not in given]
    given |= {match_name(name, others, "parameter"): finite(x, name) for name, x in (parameters or {}).items()}
    point = np.array([list((values | given).values())], dtype=float)
    return np.maximum(spectra.expected(OscillationPoints(order, point, tuple(values), np.zeros(1, dtype=int)))[0], 0)
