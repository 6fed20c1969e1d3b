"""Made-up beams with a χ² in closed form, their maps, and the same fit on a dense grid."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from mobayes.study.sources.osc_map import OscMapSource

DM32, S23SQ, DELTA = np.linspace(2.1e-3, 2.9e-3, 21), np.linspace(0.3, 0.7, 33), np.linspace(-np.pi, np.pi, 19)


@dataclass(frozen=True)
class Beam:
    """It measures sin²2θ23, so it has two octants, and a rate that is linear in s23² and in sin δ."""

    dm32: tuple[float, float] = (2.45e-3, 2.53e-3)  # its size under NO and IO
    s23sq: float = 0.56
    phase: float = 0.0
    rate: tuple[float, float] = (0.3, -0.6)
    offset: float = 1.5

    @classmethod
    def random(cls, rng):
        splittings = tuple(np.array([2.45e-3, 2.53e-3]) + rng.normal(0, 2e-5, 2))
        return cls(
            splittings, rng.uniform(0.53, 0.58), rng.uniform(-3, 3), tuple(rng.normal(0, 1, 2)), rng.uniform(1, 3)
        )

    def chi2(self, ordering, dm32, s23sq, delta):
        side = ordering == "IO"
        mixing = (4 * s23sq * (1 - s23sq) - 4 * self.s23sq * (1 - self.s23sq)) / 0.012
        rate = 8 * (s23sq - 0.5) + 1.5 * np.sin(delta + self.phase) - self.rate[side]
        return ((np.abs(dm32) - self.dm32[side]) / 4e-5) ** 2 + mixing**2 + rate**2 + side * self.offset + 5

    def rows(self, ordering, axes=(DM32, S23SQ, DELTA), share=1.0):
        dm32, s23sq, delta = (each.ravel() for each in np.meshgrid(*axes, indexing="ij"))
        signed = dm32 if ordering == "NO" else -dm32
        return np.column_stack([signed, s23sq, delta, share * self.chi2(ordering, dm32, s23sq, delta)])

    def source(self, folder, name, change=lambda rows: rows, header="dm32 s23sq delta chi2", **options):
        rows = [change(self.rows(ordering, **options)) for ordering in ("NO", "IO")]
        return map_source(folder, name, rows, header)


def map_source(folder, name, tables, header, **fields):
    paths = [str(folder / f"{name}_{number}.txt") for number in range(len(tables))]
    for path, rows in zip(paths, tables, strict=True):
        np.savetxt(path, rows, "%.8g", header=header, comments="")
    return OscMapSource(path=tuple(paths), contains=(name,), **fields)


def on_dense_grid(beams):
    """Δχ², ln B and the probability of the upper octant within each ordering, by the midpoint rule."""
    ends = (2.2e-3, 2.8e-3), (0.3, 0.7), (-np.pi, np.pi)
    axes = [low + (high - low) * (np.arange(n) + 0.5) / n for (low, high), n in zip(ends, (151, 200, 120), strict=True)]
    lowest, ln_z, upper = {}, {}, {}
    for ordering in ("NO", "IO"):
        chi2 = sum(beam.chi2(ordering, *np.meshgrid(*axes, indexing="ij", sparse=True)) for beam in beams)
        by_s23sq = logsumexp(-chi2 / 2, axis=(0, 2))
        lowest[ordering], ln_z[ordering] = chi2.min(), logsumexp(by_s23sq)
        upper[ordering] = np.exp(logsumexp(by_s23sq[100:]) - ln_z[ordering])
    return lowest["IO"] - lowest["NO"], ln_z["NO"] - ln_z["IO"], upper
