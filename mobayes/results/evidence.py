"""The evidence of one ordering."""

import math
from dataclasses import dataclass, field
from typing import Any

from mobayes.core.errors import ComputationError, InputError

RULED_OUT = "ruled out"
IF_NARROW = "If it is non-zero in a narrow range of Σ, give the ends of that range as landmarks."


class ZeroEvidenceError(ComputationError):
    """A user's function rules an ordering out."""


@dataclass(frozen=True)
class Evidence:
    """ln Z and the KL divergence, in nats, of one ordering. ``error_method`` says how the errors were found.

    For a sampler the values are means over ``runs``, and the errors are standard errors of those means.
    """

    ln_z: float
    ln_z_error: float
    kl: float
    kl_error: float = 0.0
    error_method: str = ""
    runs: int | None = None
    ln_z_std: float | None = None
    kl_std: float | None = None
    quadrature_ln_z: float | None = None
    cpu_seconds: float | None = None  # of one run
    nested_runs: tuple[Any, ...] = field(default=(), repr=False, compare=False)

    @classmethod
    def by_quadrature(cls, ln_z: float, error: float, mean_log_l: float, tolerance: float) -> "Evidence":
        """KL = ⟨ln L⟩ − ln Z.

        Misplaced weight moves ⟨ln L⟩ by the range of ln L over the posterior, which is about 20. It is interpolated to
        20 times the tolerance, and a prior's constraint is averaged to 1e-4.
        """
        return cls(ln_z, error, mean_log_l - ln_z, 20 * (error + tolerance) + 1e-4, "quadrature bound")

    @classmethod
    def zero(cls) -> "Evidence":
        """That of an ordering which is ruled out. It has no posterior, and so no KL divergence."""
        return cls(-math.inf, 0.0, math.nan, 0.0, RULED_OUT)

    @property
    def is_zero(self) -> bool:
        return self.ln_z == -math.inf

    @property
    def pull(self) -> float | None:
        """The distance from the quadrature value, in standard errors."""
        return None if self.quadrature_ln_z is None else (self.ln_z - self.quadrature_ln_z) / self.ln_z_error

    def samples(self) -> Any:
        """A sampler's runs, merged, as ``anesthetic.NestedSamples``."""
        from anesthetic.samples import merge_nested_samples

        if not self.nested_runs:
            raise InputError("This result holds no chains. They come from the engines polychord and dynesty.")
        return merge_nested_samples([run.to_anesthetic() for run in self.nested_runs])

    def to_dict(self) -> dict[str, Any]:
        """The record under ``NO`` or ``IO`` in JSON."""
        values = vars(self) | {"pull": self.pull, "nested_runs": None}
        return {key: value for key, value in values.items() if value is not None}


def with_infinity(record: Any) -> Any:
    """An evidence as read from JSON, which has null for the ln Z of an ordering that is ruled out."""
    is_zero = isinstance(record, dict) and record.get("error_method") == RULED_OUT
    return Evidence.zero().to_dict() if is_zero else record
