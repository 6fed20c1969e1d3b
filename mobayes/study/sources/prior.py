"""A user's prior as a preset. It shares the files and ``based_on`` with data, and is never loaded as data."""

from typing import Any, Literal

from mobayes.core.errors import InputError
from mobayes.core.files import hashes
from mobayes.likelihoods.term import Term
from mobayes.priors import Prior
from mobayes.priors.distributions import Distribution, Named, Tabulated
from mobayes.priors.one_mass import LightestPrior, SumPrior
from mobayes.study.sources.base import Source


class PriorSource(Source, frozen=True, kw_only=True):
    """A distribution of ``scipy.stats`` with its ``parameters``, or the table at ``path``, on one mass."""

    type = "prior"
    path_fields = ("path",)

    variable: Literal["lightest", "sum"]
    dist: str | None = None
    parameters: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies it)
    path: str | None = None
    columns: str | tuple[str, ...] | None = None

    @classmethod
    def gathered(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """Every key that is not a field is a parameter of the distribution."""
        own = {key: x for key, x in fields.items() if str(key).casefold().replace("-", "_") in cls.__struct_fields__}
        others = {str(key).casefold(): value for key, value in fields.items() if key not in own}
        if len(own) + len(others) < len(fields) or (others and "parameters" in own):
            raise InputError("A parameter of the prior is given twice.")
        return own | ({"parameters": others} if others else {})

    def merged(self, changes: dict[str, Any]) -> dict[str, Any]:
        """Another distribution or a table inherits no parameters."""
        base = super().merged({})
        if "path" in changes or str(changes.get("dist", self.dist)).casefold() != str(self.dist).casefold():
            return base | {"dist": None, "parameters": {}, "path": None} | changes
        return base | changes | {"parameters": self.parameters | changes.get("parameters", {})}

    def load(self, name: str) -> Term:
        raise not_data(name)

    def prior(self, name: str, files: dict[str, str]) -> Prior:
        """``files`` are those that define the preset."""
        try:
            distribution = self._distribution()
            files = files if self.path is None else files | hashes(self.path)
            credit = {"label": self.label, "tex": self.tex, "source": self.source, "files": files}
            return (SumPrior if self.variable == "sum" else LightestPrior)(name, distribution, credit)
        except InputError as error:
            raise InputError(f"In the prior '{name}': {error}") from None

    def summary(self) -> str:
        """For ``mobayes list``. It checks a distribution, and reads no table."""
        shape = "from a table" if self.path is not None else str(self._distribution())
        return self.description or f"{'Σ' if self.variable == 'sum' else 'lightest mass'} {shape}"

    def _distribution(self) -> Distribution:
        if self.path is None:
            if self.dist is None and not self.parameters:
                raise InputError("Give `dist` with its parameters, or `min` and `max`, or the `path` of a table.")
            return Named.of(self.dist or "uniform", self.parameters)
        if self.dist is not None or self.parameters:
            extra = "dist" if self.dist is not None else next(iter(self.parameters))
            raise InputError(f"A prior from a table has no field `{extra}`. Drop that, or the `path`.")
        from mobayes.formats.prior_table import read_prior_table

        masses, densities = read_prior_table(self.path, self.variable, self.columns)
        return Tabulated(tuple(masses.tolist()), tuple(densities.tolist()))


def not_data(name: str) -> InputError:
    return InputError(f"'{name}' is a prior, not data. Name it in --param.")
