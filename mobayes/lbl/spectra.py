"""Expected counts: the unoscillated spectrum times the probability, integrated over each bin."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from mobayes.core.errors import InputError, finite, match_name, within
from mobayes.experiments.loading import AnyExperiment, Experiment, ExperimentLike, get_experiment
from mobayes.experiments.parameters import Rule
from mobayes.experiments.toml.channels import Channel
from mobayes.experiments.toml.priors import parameter
from mobayes.experiments.toml.response import FLAVOURS, energy_rule, largest_phase, shares, spectrum_density
from mobayes.physics.masses import Array, Ordering, match_ordering
from mobayes.physics.oscillation import PHASE, POTENTIAL, one_transition

_POINTS_AT_ONCE = 2000  # splittings times energies, whose arrays then stay in the processor's cache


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
    experiment = get_experiment(experiment)
    order = match_ordering(ordering)
    priors = experiment.priors(order)
    if dm32 is None:
        abs_dm32 = priors.dm32.true
    elif order == "NO":
        abs_dm32 = within(dm32, "dm32 for NO", 2e-4, 0.02)
    else:
        abs_dm32 = -within(dm32, "dm32 for IO", -0.02, -2e-4)
    delta = priors.delta.true if delta is None else finite(delta, "δCP")
    s23sq = priors.s23sq.true if s23sq is None else within(s23sq, "s23sq", 0, 1)
    scales = np.array([within(energy_scale, "The energy scale", -0.6, 0.6)])
    if isinstance(experiment, Experiment) and experiment.fits_a_table() and not parameters:
        return expected_counts(experiment, order, np.array([abs_dm32]), np.array([[delta, s23sq]]), scales)[0, 0, 0]
    values = {
        "dm32": abs_dm32,
        "delta": delta,
        "s23sq": s23sq,
        **({"energy_scale": energy_scale} if energy_scale else {}),
    }
    return _from_design(experiment, order, values, parameters or {})


def _from_design(
    experiment: AnyExperiment, ordering: Ordering, values: dict[str, float], others: Mapping[str, float]
) -> Array:
    from mobayes.globalfit.shortcut.model import general_model

    model = general_model(experiment, ordering)
    if "energy_scale" in values and "energy_scale" not in model.names:
        raise InputError(f"{experiment.name} has no `energy_scale`. Give any of its pulls in `parameters`.")
    if values["dm32"] > (reach := experiment.largest_dm32()):
        raise InputError(f"The counts of {experiment.name} hold up to |dm32| = {reach:g} eV². Widen its `fit_range`.")
    remaining = [name for name in model.names if name not in values]
    values = values | {match_name(name, remaining, "parameter"): finite(x, name) for name, x in others.items()}
    point = [values.get(name, true) for name, true in zip(model.names, model.true_point, strict=True)]
    return np.maximum(model.expected(np.array([point]))[0], 0)


def expected_counts(
    experiment: Experiment, ordering: Ordering, abs_dm32: Array, angles: Array, scales: Array, dm21: float | None = None
) -> Array:
    """Counts as [|dm32|, energy scale, (δ, s23²) pair, bin]. The reconstructed energy is (1 + scale) times the true."""
    dm21 = parameter(experiment.dm21).true if dm21 is None else dm21
    dm31 = (abs_dm32 if ordering == "NO" else -abs_dm32) + dm21
    s12sq, s13sq = parameter(experiment.s12sq).true, parameter(experiment.s13sq).true
    electrons = experiment.electron_fraction * experiment.central_density()
    blocks = []
    for channel in experiment.channels:
        assert channel.events is not None and channel.final is not None  # it has no components
        energy, weights = _response(experiment, channel, scales, float(abs_dm32.max()))
        pairs = angles if channel.depends_on_angles() else angles[:1]
        delta, s23sq = pairs.T[:, :, None, None]
        sign = -1 if channel.antineutrino else 1
        flavours = FLAVOURS.index(channel.initial), FLAVOURS.index(channel.final)
        mixing = (s12sq, s13sq, s23sq, np.cos(delta), sign * np.sin(delta), dm21)
        potential, phase = sign * POTENTIAL * electrons * energy, PHASE * experiment.baseline / energy
        pieces = []
        for part in np.array_split(dm31, min(1 + dm31.size * energy.size // _POINTS_AT_ONCE, dm31.size)):
            probability = one_transition(*flavours, (*mixing, part[:, None]), potential, phase)
            probability = np.broadcast_to(probability, (len(pairs), len(part), len(energy)))
            pieces.append(np.tensordot(probability, weights, (2, 2)).transpose(1, 2, 0, 3))
        signal = channel.events * np.asarray(channel.efficiency) * np.concatenate(pieces)
        total = experiment.exposure * (signal + np.asarray(channel.background or 0.0))
        blocks.append(np.broadcast_to(total, (len(dm31), len(scales), len(angles), total.shape[-1])))
    return np.concatenate(blocks, axis=-1)


def probabilities_per_splitting(experiment: Experiment, pairs: int, scales: Array, largest_dm32: float) -> int:
    """How many :func:`expected_counts` computes for each |dm32|, with that many pairs of angles."""
    return sum(
        _energies(experiment, channel, tuple(scales), largest_dm32).nodes.size
        * (pairs if channel.depends_on_angles() else 1)
        for channel in experiment.channels
    )


def fastest_oscillation(experiment: Experiment) -> float:
    """The largest angular frequency of any bin's count in dm32, in eV⁻²."""
    return 2 * PHASE * experiment.baseline / min(channel.bin_edges()[0] for channel in experiment.channels)


def _response(experiment: Experiment, channel: Channel, scales: Array, largest_dm32: float) -> tuple[Array, Array]:
    """True energies, and the weights [scale, bin, energy] that turn probabilities there into shares of the events."""
    energy, weight = _energies(experiment, channel, tuple(scales), largest_dm32)
    return energy, shares(channel, energy, scales) * weight


@lru_cache(maxsize=64)
def _energies(experiment: Experiment, channel: Channel, scales: tuple[float, ...], largest_dm32: float) -> Rule:
    """True energies, and the share of the unoscillated events for which each stands."""
    shape = channel.spectrum or experiment.spectrum
    assert shape is not None  # an experiment checks this
    energy, widths = energy_rule([channel], shape, largest_phase(experiment.baseline, largest_dm32), np.array(scales))
    weight = widths * spectrum_density(shape, energy)
    matters = weight >= 1e-18 * weight.max()
    return Rule(energy[matters], weight[matters])
