"""The settings that a scan can vary, and what each does to a prior or to a source of data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mobayes.core.errors import InputError, match_name
from mobayes.priors import Prior, get_prior
from mobayes.results.scan import SETTINGS, Setting
from mobayes.study.sources import Source
from mobayes.study.sources.delta_chi2 import DeltaChi2Source
from mobayes.study.sources.sum_gaussian import SumGaussianSource
from mobayes.study.sources.sum_limit import SumLimitSource

FUTURE_SUM = "sum-error"


@dataclass(frozen=True)
class PriorAxis:
    """One edge of the range ``field`` of the priors that have it, or the number ``field`` of the prior ``owner``."""

    setting: Setting
    field: str
    upper: bool = False
    owner: str = ""

    def changes(self, prior: Prior) -> bool:
        return prior.name == self.owner if self.owner else hasattr(prior, self.field)


@dataclass(frozen=True)
class FieldAxis:
    """The number ``path`` of the source ``name``: a preset among the data, or ``added`` to them."""

    setting: Setting
    name: str
    path: str
    added: Source | None = None


@dataclass(frozen=True)
class YearAxis:
    """The date, by which future measurements start and grow."""

    setting: Setting = SETTINGS["year"]


Axis = PriorAxis | FieldAxis | YearAxis

_ADDED: dict[str, tuple[str, Source]] = {
    "sum-limit": ("limit", SumLimitSource(limit=1.0)),
    "delta-chi2": ("delta_chi2", DeltaChi2Source(delta_chi2=0.0)),
    FUTURE_SUM: ("sd", SumGaussianSource(mean=0.0, sd=1.0)),
}


def named_axis(over: str, sources: Mapping[str, Source], priors: Sequence[Prior] = ()) -> Axis:
    """The axis that ``over`` names, where ``sources`` are those of the data."""
    if not isinstance(over, str):
        raise InputError(f"The setting to scan must be a name, such as 'sum-limit' or 'desi-dr2.sd', not {over!r}.")
    fields = {f"{name}.{path}": (name, path) for name, source in sources.items() for path in source.numeric_fields()}
    of_priors = {f"{prior.name}.{field}": (prior.name, field) for prior in priors for field in prior.numeric_fields()}
    known = {_folded(name): name for name in (*SETTINGS, *fields, *of_priors)}
    name = known.get(_folded(over))
    if name is None:
        owners = [*sources, *(prior.name for prior in priors)]
        if "." in over and not any(_folded(over).startswith(_folded(each) + ".") for each in owners):
            raise InputError(
                f"'{over}' is not a field of the data, whose presets are: {', '.join(sources) or 'none'}. "
                "Write PRESET.FIELD, and name that preset in --data, or in --param if it is a prior."
            )
        name = match_name(over, known.values(), "setting to scan")
    if name in fields:
        return FieldAxis(Setting(name, name), *fields[name])
    if name in of_priors:
        owner, field = of_priors[name]
        return PriorAxis(Setting(name, name), field, owner=owner)
    if name == YearAxis.setting.name:
        return YearAxis()
    if name in _ADDED:
        return FieldAxis(SETTINGS[name], name, *_ADDED[name])
    what, end = name.split("-")
    return PriorAxis(SETTINGS[name], what if what == "bounds" else f"{what}_range", upper=end == "hi")


def _folded(name: str) -> str:
    return name.strip().casefold().replace("_", "-")


def with_edges(prior: Prior, edges: list[tuple[PriorAxis, float]]) -> Prior:
    """The prior with those edges moved, all at once. It is unchanged by an edge of a range that it lacks."""
    ranges: dict[str, tuple[float, float]] = {}
    own = {axis.field: value for axis, value in edges if axis.owner and axis.changes(prior)}
    if own:
        prior = prior.with_fields(own)
    for axis, value in edges:
        if axis.changes(prior) and not axis.owner:
            low, high = ranges.get(axis.field, getattr(prior, axis.field))
            ranges[axis.field] = (low, value) if axis.upper else (value, high)
    return get_prior(prior, **ranges) if ranges else prior
