"""The JSON of `posterior`, `forecast`, `explain` and `robust`, as typed records. ``None`` is an infinite number."""

from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec import Meta, Struct, field

from mobayes.formats.results import InputRecord
from mobayes.results.classes import NamedPrior
from mobayes.results.forecast import Expectation, Truth

T = TypeVar("T")
Pair = tuple[float, float]
OpenPair = tuple[float | None, float | None]


class ByOrdering(Struct, Generic[T]):
    NO: T
    IO: T


class Quantiles(Struct, Generic[T]):
    median: T
    lower_95: T
    upper_95: T
    interval_68: tuple[T, T]
    interval_95: tuple[T, T]
    median_error: T
    upper_95_error: T
    interval_68_error: tuple[T, T]
    interval_95_error: tuple[T, T]


class Discovery(Struct):
    isotope: str
    reach: float
    probability: float
    probability_error: float


class MassesRecord(Struct):
    lightest: Quantiles[float]
    sum: Quantiles[float]
    m_beta: Quantiles[float]
    m_betabeta: Quantiles[float]
    half_life: dict[str, Quantiles[float | None]]
    p_majorana: float
    p_majorana_error: float
    discovery: list[Discovery]


class Assumed(Struct):
    matrix_elements: Literal["range", "low", "high"]
    may_be_dirac: bool


class PosteriorRecord(Struct):
    combined: MassesRecord
    assumed: Assumed
    NO: MassesRecord | None = None  # which is absent if it is ruled out
    IO: MassesRecord | None = None

    def __post_init__(self) -> None:
        if len({len(each.discovery) for each in (self.NO, self.IO, self.combined) if each is not None}) > 1:
            raise ValueError("The lists `discovery` differ in length")


class Remarks(Struct):
    notes: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()


class ProspectRecord(Struct):
    curve: str
    analysis: str
    truth: Truth
    fits_badly: bool
    expected: Expectation | None
    whole: Remarks = field(default_factory=Remarks)


class ExtremePriorRecord(Struct):
    kind: Literal["point", "uniform", "reweighted"]
    masses: list[tuple[float, float | None]]
    base: str = ""
    factor: float = 1.0

    def __post_init__(self) -> None:
        if self.kind != "reweighted" and not self.masses:
            raise ValueError("An extreme prior has no `masses`")


class ClassRecord(Struct):
    name: str
    members: str
    masses: Pair | None
    ln_b: OpenPair
    ln_b_error: OpenPair
    p_no: Pair
    extreme_priors: tuple[ExtremePriorRecord, ExtremePriorRecord]

    def __post_init__(self) -> None:
        if any(value is not None and error is None for value, error in zip(self.ln_b, self.ln_b_error, strict=True)):
            raise ValueError("A bound has no `ln_b_error`")


class TensionRecord(Struct):
    delta_chi2: float | None
    limited_by: tuple[str, ...]
    between: tuple[str, ...] = ()
    p_value_interval: Pair | None = None
    ln_p_value: Annotated[float, Meta(le=0)] | None = None
    tests: "tuple[TensionRecord, ...]" = ()


class BestFitRecord(Struct):
    m1: float
    m2: float
    m3: float
    dm21: float
    dm31: float
    ln_p_value: Annotated[float, Meta(le=0)] | None


class ExplanationRecord(Struct):
    parts: list[Any]
    priors: Annotated[list[dict[str, Any]], Meta(min_length=1)]
    tension: ByOrdering[TensionRecord]
    best_fits: ByOrdering[BestFitRecord]
    any_prior: ClassRecord | None


class CurvesRecord(Struct):
    lightest: Annotated[list[float], Meta(min_length=1)]
    log_l: ByOrdering[list[float | None]]
    ln_ratio: list[float | None]
    error: list[float | None]

    def __post_init__(self) -> None:
        if any(len(each) != len(self.lightest) for each in (self.log_l.NO, self.log_l.IO, self.ln_ratio, self.error)):
            raise ValueError("The curves differ in length")


class RobustnessRecord(Struct):
    data: str
    down_to: float
    up_to: float
    up_to_reason: str
    classes: Annotated[list[ClassRecord], Meta(min_length=1)]
    delta_chi2: float | None
    delta_chi2_error: float | None
    best_sum: ByOrdering[float]
    priors: list[NamedPrior]
    curves: CurvesRecord
    prior_odds: Annotated[float, Meta(gt=0)]
    notes: tuple[str, ...]
    inputs: list[InputRecord]
