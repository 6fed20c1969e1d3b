"""What a user can say about a chain."""

from dataclasses import dataclass

from mobayes.core.errors import InputError, match_name, within
from mobayes.likelihoods.curves.curve import checked_scale

MCMC, NESTED = "mcmc", "nested"


@dataclass(frozen=True)
class ChainOptions:
    """Each field that is None is left to the chain's files."""

    column: str | int | None = None  # of the mass: a name, or a number from 1
    burn_in: float | None = None  # the share of each file's rows to drop
    scale: float | None = None  # from the mass's parameter to Σ in eV
    weights: str | int | None = None  # a name, a number from 1, or "none"
    sampler: str | None = None  # MCMC or NESTED
    flat_prior: bool | None = None  # the user's word, where the files cannot show it

    def checked(self) -> "ChainOptions":
        """The same options with plain values, or a refusal."""
        if self.flat_prior not in (None, True, False):
            raise InputError(f"The option flat_prior must be true or false, not {self.flat_prior!r}.")
        burn_in = self.burn_in
        return ChainOptions(
            column=self.column,
            burn_in=None if burn_in is None else within(burn_in, "The burn-in, as a share of the rows,", 0, 0.95),
            scale=checked_scale(self.scale),
            weights=self.weights,
            sampler=None if self.sampler is None else match_name(self.sampler, (MCMC, NESTED), "sampler"),
            flat_prior=self.flat_prior,
        )
