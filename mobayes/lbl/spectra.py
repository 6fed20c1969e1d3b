"""Expected counts: the unoscillated spectrum times the probability, integrated over each bin."""

import math

import numpy as np
from scipy.special import ndtr

from mobayes.core.errors import InputError, within
from mobayes.lbl.experiment import Channel, Experiment, ExperimentLike, Spectrum, get_experiment
from mobayes.lbl.oscillation import PHASE, probabilities
from mobayes.physics.masses import Array, Ordering, match_ordering

_FLAVOURS = ("e", "mu", "tau")
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)
_MAX_PANELS = 3000
_TAIL = 5.0  # standard deviations of the energy resolution


def spectrum(
    ordering: str,
    experiment: ExperimentLike = None,
    *,
    dm32: float | None = None,
    delta: float | None = None,
    s23sq: float | None = None,
    energy_scale: float = 0.0,
) -> Array:
    """The expected count in each bin: the unoscillated events times P(α → β) over the bin, plus any background.

    An oscillation parameter that is not given has the experiment's true value.

    Args:
        ordering: ``"NO"`` or ``"IO"``.
        experiment: A preset's name, a TOML file or an ``Experiment``. The default is ``nova-paper``.
        dm32: In eV², negative for IO.
        delta: δCP in radians.
        s23sq: sin²θ23.
        energy_scale: The reconstructed energy is 1 + ``energy_scale`` times the true one.
    """
    experiment = get_experiment(experiment)
    order = match_ordering(ordering)
    priors = experiment.parameters(order)
    if dm32 is None:
        abs_dm32 = priors.dm32.true
    elif order == "NO":
        abs_dm32 = within(dm32, "dm32 for NO", 2e-4, 0.02)
    else:
        abs_dm32 = -within(dm32, "dm32 for IO", -0.02, -2e-4)
    angles = np.array([[priors.delta.true if delta is None else delta, priors.s23sq.true if s23sq is None else s23sq]])
    scales = np.array([within(energy_scale, "The energy scale", -0.6, 0.6)])
    return expected_counts(experiment, order, np.array([abs_dm32]), angles, scales)[0, 0, 0]


def expected_counts(
    experiment: Experiment, ordering: Ordering, abs_dm32: Array, angles: Array, scales: Array, dm21: float | None = None
) -> Array:
    """Counts as [|dm32|, energy scale, (δ, s23²) pair, bin]. The reconstructed energy is (1 + scale) times the true."""
    dm21 = experiment.dm21 if dm21 is None else dm21
    dm31 = (abs_dm32 if ordering == "NO" else -abs_dm32) + dm21
    blocks = []
    for channel in experiment.channels:
        energy, weights = _response(experiment, channel, scales, float(abs_dm32.max()))
        pairs = angles if channel.depends_on_angles() else angles[:1]
        delta, s23sq = pairs.T
        pieces = []
        for part in np.array_split(dm31, 1 + dm31.size * len(pairs) * energy.size // 50_000):
            probability = probabilities(
                s12sq=experiment.s12sq,
                s13sq=experiment.s13sq,
                s23sq=s23sq[:, None],
                delta=delta[:, None],
                dm21=dm21,
                dm31=part[:, None, None],
                baseline=experiment.baseline,
                energy=energy,
                density=experiment.density,
                electron_fraction=experiment.electron_fraction,
                antineutrino=channel.antineutrino,
            )[..., _FLAVOURS.index(channel.initial), _FLAVOURS.index(channel.final)]
            pieces.append(np.tensordot(probability, weights, (2, 2)).swapaxes(1, 2))
        signal = channel.events * np.asarray(channel.efficiency) * np.concatenate(pieces)
        total = experiment.exposure * (signal + np.asarray(channel.background or 0.0))
        blocks.append(np.broadcast_to(total, (len(dm31), len(scales), len(angles), total.shape[-1])))
    return np.concatenate(blocks, axis=-1)


def fastest_oscillation(experiment: Experiment) -> float:
    """The largest angular frequency of any bin's count in dm32, in eV⁻²."""
    return 2 * PHASE * experiment.baseline / min(channel.bin_edges()[0] for channel in experiment.channels)


def _response(experiment: Experiment, channel: Channel, scales: Array, largest_dm32: float) -> tuple[Array, Array]:
    """True energies, and the weights [scale, bin, energy] that turn probabilities there into shares of the events."""
    shape = channel.spectrum or experiment.spectrum
    assert shape is not None  # an experiment checks this
    edges, blur = np.array(channel.bin_edges()) / (1 + scales[:, None]), channel.resolution
    low, high = edges.min() / (1 + _TAIL * blur), edges.max() / max(1 - _TAIL * blur, 0.05)
    phase = PHASE * experiment.baseline * (largest_dm32 + 2e-4)
    if phase / low > _MAX_PANELS:
        raise InputError(f"The oscillation is too fast to resolve in channel '{channel.name}'. Raise its lowest edge.")
    # Panels end at every kink, and are short against the oscillation, the spectrum's width and the resolution.
    cuts = [phase / np.arange(phase / high, phase / low, 0.8), np.geomspace(low, high, 6), _spectrum_cuts(shape)]
    steps = math.log(high / low) / (1.5 * blur) if blur else math.inf
    if blur > 0.02 or steps < 5 * edges.size:  # even panels, unless five around each edge are fewer
        cuts.append(np.geomspace(low, high, math.ceil(steps) + 1))
    else:
        cuts.append(np.multiply.outer(edges, 1 + blur * np.array([-_TAIL, -2, 0, 2, _TAIL])).ravel())
    panels = np.unique(np.clip(np.concatenate(cuts), low, high))
    if len(panels) * edges.size > 2e7:
        raise InputError(f"Channel '{channel.name}' has too many bins for its `resolution` and `energy_scale`.")
    half = np.diff(panels)[:, None] / 2
    energy = (panels[:-1, None] + half * (_NODES + 1)).ravel()
    weight = (half * _WEIGHTS).ravel() * _density(shape, energy)
    matters = weight >= 1e-18 * weight.max()
    energy, weight = energy[matters], weight[matters]
    below = ndtr((edges[..., None] / energy - 1) / blur) if blur else (energy < edges[..., None]).astype(float)
    return energy, np.diff(below, axis=1) * weight


def _spectrum_cuts(shape: Spectrum) -> Array:
    if shape.mean is None or shape.width is None:
        return np.array(shape.energies)
    return shape.mean + shape.width * np.arange(-9.0, 10)


def _density(shape: Spectrum, energy: Array) -> Array:
    if shape.mean is None or shape.width is None:
        return np.interp(energy, shape.energies, shape.values, 0, 0) / np.trapezoid(shape.values, shape.energies)
    return np.exp(-0.5 * ((energy - shape.mean) / shape.width) ** 2) / (shape.width * math.sqrt(math.tau))
