"""The names that a column may have, and the quantity and unit that each stands for.

A name is stripped of TeX and ROOT markup, and then split into a unit, an ordering, a logarithm and the rest. That rest
must match a pattern below in full, or the name is unknown: ``chi2_err`` and ``chi2/dof`` are no χ².
"""

import math
import re
import unicodedata
from dataclasses import dataclass, replace
from enum import Enum
from functools import lru_cache

import numpy as np

from mobayes.physics.masses import Array, Ordering


class Quantity(Enum):
    """The value is how a message says it."""

    UNKNOWN = "unknown"
    UNNAMED = "a column without a name"
    INDEX = "the number of a row"
    CONVERGED = "whether a fit converged"

    SUM = "Σ"
    SIGMA = "Σ or a significance"
    MASS = "a mass"
    SPECIES_MASS = "the mass of one species"
    OMEGA_NU_H2 = "Ω_ν h²"
    OMEGA_NU = "Ω_ν"
    LIGHTEST = "the lightest mass"
    STATE_MASS = "the mass of one state"
    EFFECTIVE_MASS = "m_β or m_ββ"

    SIGNAL_STRENGTH = "S = 1e26 yr/T"
    DECAY_RATE = "the rate 1/T"

    DM21 = "dm21"
    DM31 = "dm31"
    DM32 = "dm32"
    DMEE = "dmee"
    SPLITTING = "a splitting"
    S12SQ = "s12sq"
    S13SQ = "s13sq"
    S23SQ = "s23sq"
    SIN2_2THETA13 = "sin²2θ13"
    THETA12 = "θ12"
    THETA13 = "θ13"
    THETA23 = "θ23"
    DELTA = "δCP"

    CHI2 = "χ² or −2 ln L"
    NLL = "−ln L"
    LOG_L = "ln L"  # under this name and the next, programs write the value with either sign
    TWO_LOG_L = "2 ln L"
    LIKELIHOOD = "a likelihood"  # "profile likelihood" heads L itself, and also χ² and −ln L
    DENSITY = "a density"
    DENSITY_PER_LOG = "a density per logarithm"
    ORDERING = "a value for one ordering"

    WEIGHT = "a weight"
    LOG_WEIGHT = "the logarithm of a weight"
    PRIOR = "a prior"  # its density in a table, and its logarithm in a chain
    LOG_PRIOR = "the logarithm of a prior"
    LIKE_OR_POST = "CosmoSIS's ln L or ln posterior"


Q = Quantity
MASSES = (Q.SUM, Q.SIGMA, Q.MASS, Q.SPECIES_MASS, Q.LIGHTEST, Q.STATE_MASS, Q.EFFECTIVE_MASS)
RATES = (Q.SIGNAL_STRENGTH, Q.DECAY_RATE)
LARGE_SPLITTINGS = (Q.DM31, Q.DM32, Q.DMEE, Q.SPLITTING)
SPLITTINGS = (Q.DM21, *LARGE_SPLITTINGS)
ANGLES = (Q.S12SQ, Q.S13SQ, Q.S23SQ, Q.SIN2_2THETA13, Q.THETA12, Q.THETA13, Q.THETA23, Q.DELTA)
LOG_LIKELIHOODS = (Q.CHI2, Q.NLL, Q.LOG_L, Q.TWO_LOG_L)
STATISTICS = (*LOG_LIKELIHOODS, Q.LIKELIHOOD, Q.DENSITY, Q.DENSITY_PER_LOG)

# The patterns apply to a name in lower case, without spaces, brackets or underscores: "-2 Δ ln(L)" is "-2deltalnl".
_D = "(delta|d)?"
_MINUS = "(-|minus|neg|negative|m|n)"
_LOG_L = "(ln|log)(l|lr|lambda|p|like|likelihood|lkl|lik|post|posterior|prob|probability|pdf|density)(/[lp](max|0))?"
_CHI2 = "chi(2|sq|sqr|square|squared)"
_DM = "(delta|d)m"
_SQUARED = "(2|sq)"
_SIN2 = "(sin2|sinsq|ssq|s2)(theta|th|t)?"
_DENSITY = "(posterior|prior|probability|prob|pdf|density|p)(density|pdf)?"
_OF_MASS = "(sum|sigma)?(m|mass|mnu|mlightest|ml|m0|m1|m3|x)?"


def _whole(statistic: str) -> str:
    """With the words that do not make it a part or a variant."""
    return f"(total|profiled?|min)?({statistic})(tot|total|min|eff|prof|profiled?)?"


def _splitting(indices: str) -> str:
    return f"{_DM}({_SQUARED}({indices})|({indices}){_SQUARED}?)"


def _sine_squared(indices: str) -> str:
    return f"{_SIN2}{indices}|(s|sin|sintheta){indices}{_SQUARED}"


_PATTERNS = {
    Q.INDEX: "index|idx|id|i|n|row|point|unnamed0",
    Q.CONVERGED: "converged|success|valid|isvalid|ok",
    Q.SUM: "sum|(sum|sigma)(of)?(m|mi|mnus?|mass|masses|neutrinomass|neutrinomasses)(eff)?|neutrinomasssum|smnu"
    "|mnu(sum|tot|total|eff|camb)?|m(tot|total|sum)|mncdm(tot|total|sum)|total(neutrino)?mass",
    Q.SIGMA: "sigma",
    Q.MASS: "m|(neutrino)?mass(es)?",
    Q.SPECIES_MASS: r"mncdm\d?",
    Q.OMEGA_NU_H2: "om(ega)?nuh2",
    Q.OMEGA_NU: "om(ega)?(nu|ncdm)",
    Q.LIGHTEST: "m(nu)?(l|light|lightest|min|0)|lightest(neutrino)?(mass)?",
    Q.STATE_MASS: "m(nu)?[123]",
    Q.EFFECTIVE_MASS: "m(b|bb|ee|beta|betabeta)",
    Q.SIGNAL_STRENGTH: "s|(signal)?strength",
    Q.DECAY_RATE: "(decay|signal)?rate|1/t(1/2|half)?(0nu)?|t(1/2|half)?(0nu)?-1|inversehalflife",
    Q.DM21: _splitting("21|12|sol|solar") + "|dms",
    Q.DM31: _splitting("31|13"),
    Q.DM32: _splitting("32|23"),
    Q.DMEE: _splitting("ee"),
    Q.SPLITTING: _splitting("3l|atm") + f"|{_DM}{_SQUARED}|dma|splitting",
    Q.S12SQ: _sine_squared("12"),
    Q.S13SQ: _sine_squared("13"),
    Q.S23SQ: _sine_squared("23"),
    Q.SIN2_2THETA13: "(sin2|sinsq|ssq)2(theta|th|t)?13",
    Q.THETA12: "(theta|th)12",
    Q.THETA13: "(theta|th)13",
    Q.THETA23: "(theta|th)23",
    Q.DELTA: "delta|(delta|d)cp",
    Q.CHI2: _whole(f"{_D}{_CHI2}(-{_CHI2}min)?|{_D}{_MINUS}(2|two){_D}({_LOG_L}|ll)|{_D}(2|two){_D}nll"),
    Q.NLL: _whole(f"{_D}{_MINUS}{_D}{_LOG_L}|{_D}nll"),
    Q.LOG_L: _whole(f"{_D}{_LOG_L}"),
    Q.TWO_LOG_L: _whole(f"{_D}(2|two){_D}{_LOG_L}"),
    Q.LIKELIHOOD: f"(profiled?|rel|relative|marginal)?(likelihood|l)(/l(max|0))?|exp-{_D}{_CHI2}/2",
    Q.PRIOR: "prior",
    Q.DENSITY: f"(rel|relative|norm|normali[sz]ed|marg|marginal)?{_DENSITY}(/p(max|0))?|dp/d{_OF_MASS}",
    Q.DENSITY_PER_LOG: f"(dp/d|{_DENSITY}per)((ln|log|log10){_OF_MASS}|dex|decade)",
    Q.WEIGHT: "weights?|multiplicity|[af]weight|oldweight",
    Q.LOG_WEIGHT: "(old)?(log|ln)(w|wt|weights?)",
    Q.LOG_PRIOR: "(old)?(-|minus)?(log|ln)prior.*|minusprior|oldprior|prior0|chi2prior",
    Q.LIKE_OR_POST: "like|post",
}
_COMPILED = {quantity: re.compile(pattern) for quantity, pattern in _PATTERNS.items()}

_MARKUP = re.compile(r"[\\#](mathrm|mathcal|mathit|text|rm|cal|it|bf|left|right|[lr]vert)\b|\\[,;! ]|[$|{}'\"<>]")
_SYMBOLS = {"δ": "delta", "∆": "delta", "χ": "chi", "ν": "nu", "ω": "omega", "θ": "theta", "σ": "sigma", "β": "beta"}
_SYMBOLS |= {"π": "pi", "ℓ": "l", "−": "-", "–": "-", "×": "x", "\\times": "x", "#times": "x", "°": " deg"}
_YEAR = "(?:y|yrs?|years?)"
# Each unit, the quantities that it can be of, and its size in eV, eV², 1/yr or radians.
_UNITS = [
    (r"ev\^?2(?:/c\^?4)?", SPLITTINGS, 1.0),
    (r"mev\^?2", SPLITTINGS, 1e-6),
    (r"ev(?:/c\^?2)?", MASSES, 1.0),
    (r"mev(?:/c\^?2)?", MASSES, 1e-3),
    (r"kev", MASSES, 1e3),
    (rf"(?:1 ?/|/|per) ?{_YEAR}|{_YEAR}\^?-1", RATES, 1.0),
    (r"deg|degrees?", ANGLES, math.pi / 180),
    (r"rad|radians?", ANGLES, 1.0),
    (r"pi", ANGLES, math.pi),
    (r"(?:1 ?/|per ) ?m?ev|m?ev\^?-1", (Q.DENSITY, Q.PRIOR), 1.0),  # a density is normalised in any case
]
_POWER = r"(?:1e|10\^?)(?P<power>[+-]?\d+)"
_UNIT_AT_END = re.compile(
    rf"(?P<name>.*?)(?:^|[\s_/\[(,]+)(?:in (?:units of )?)?(?:x ?)?(?:{_POWER}[\s_*]*)?"
    rf"(?P<unit>{'|'.join(unit for unit, _, _ in _UNITS)})[\])]*"
)
_POWER_AT_END = re.compile(r"(?P<name>.*?)[\[(](?:x ?)?(?:1e|10\^?)(?P<power>-\d+)(?P<unit>)[\])]")
_ORDERING = re.compile(
    r"(?<![a-z])(?:(n[oh]|normal)|i[oh]|inverted|inverse(?!.?half))(?:(?: mass)? (?:ordering|hierarchy))?(?![a-z.])"
)
_LOGARITHM = re.compile(r"(log_?10|ln|log)[\s_]*(.+)")
_LONGEST = 80  # characters of a name


@dataclass(frozen=True)
class Name:
    """A column's name, as it is written and as it is understood."""

    text: str
    quantity: Quantity = Quantity.UNKNOWN
    unit: float | None = None  # in eV, eV², 1/yr or radians, if the name states it
    ordering: Ordering | None = None
    logarithm: str = ""  # "ln", "log10", or "log" of either base, if the column holds that of the quantity

    @property
    def is_known(self) -> bool:
        """Whether it says what the column measures. A line with such a name is likely to be a header."""
        return self.quantity not in (Q.UNKNOWN, Q.UNNAMED, Q.INDEX)

    def converted(self, values: Array) -> Array:
        """The quantity itself, in the standard unit if the name states one. "log" counts as log10."""
        if self.logarithm:
            with np.errstate(over="ignore"):
                values = np.exp(values) if self.logarithm == "ln" else 10**values
        return values if self.unit is None else values * self.unit


@lru_cache(maxsize=20_000)
def read_name(text: str) -> Name:
    r"""What a name stands for.

    >>> name = read_name(r"$\Delta m^2_{32}$ [$10^{-3}$ eV$^2$]")
    >>> name.quantity.value, name.unit
    ('dm32', 0.001)
    >>> read_name("-2#Delta ln(L)").quantity.value, read_name("chi2/dof").quantity.value
    ('χ² or −2 ln L', 'unknown')
    """
    words = spelt_out(text)
    if not words.strip("#"):
        return Name(text, Q.UNNAMED)
    if words == "no.":
        return Name(text, Q.INDEX)
    if len(words) > _LONGEST:
        return Name(text)
    ordering: Ordering | None = None
    if found := _ORDERING.search(words):
        ordering = "NO" if found[1] else "IO"
        words = re.sub(r"\(\)|\[\]", "", words.replace(found[0], "", 1)).strip(" _-,") if words != found[0] else ""
        if not words.strip("()[]"):
            return Name(text, Q.ORDERING, ordering=ordering)
    name = _with_unit(words)
    if not name.is_known and (found := _LOGARITHM.fullmatch(words)):
        inner = _with_unit(found[2])
        if inner.quantity in (*MASSES, *SPLITTINGS, Q.OMEGA_NU_H2):
            name = replace(inner, logarithm=found[1].replace("_", ""))
    return replace(name, text=text, ordering=ordering)


def read_unit(text: str) -> tuple[tuple[Quantity, ...], float] | None:
    """For a text that is a unit and nothing else: the quantities that it can be of, and its size.

    >>> read_unit("[10^-27 / yr]")[1], read_unit("level")
    (1e-27, None)
    """
    found = _UNIT_AT_END.fullmatch(spelt_out(text))
    return _unit(found) if found and not found["name"] else None


def spelt_out(text: str) -> str:
    """In lower case, with words for Greek letters, and without markup or CosmoSIS's section."""
    text = re.sub(r"^\w+--(?=\w)", "", unicodedata.normalize("NFKC", text.strip()))
    text = re.sub(r"(?<=[a-z])(?<![mk])(?=[mk]?eV)", " ", re.sub(r"[\\#]Sigma|Σ|∑", "sum", text))
    text = _MARKUP.sub("", re.sub(r"\| ?d(ata)?(?=\))", "", text.casefold()))
    for symbol, word in _SYMBOLS.items():
        text = text.replace(symbol, word)
    text = re.sub(rf"^(?:s ?= ?)?(?:1e|10\^?)(\d\d) ?{_YEAR} ?/ ?t(?:_?1/2)?$", r"s [1e-\1/yr]", text)
    return " ".join(re.sub(r"[\\#]", "", text).split())


def compact(words: str) -> str:
    """Only the letters, digits, signs and fractions of a name that is spelt out. A hyphen between words is none."""
    words = re.sub(r"(?<=[a-z]{2})(?<!delta)(?<!exp)-(?=[a-z])", "", words)
    return re.sub(r"[^\w/+=%-]|_", "", words)


def _with_unit(words: str) -> Name:
    if found := _UNIT_AT_END.fullmatch(words) or _POWER_AT_END.fullmatch(words):
        quantity, (of_quantities, size) = _quantity(found["name"]), _unit(found)
        if quantity in of_quantities:
            return Name(words, quantity, size)
    return Name(words, _quantity(words))


def _unit(found: re.Match[str]) -> tuple[tuple[Quantity, ...], float]:
    power = float(f"1e{found['power'] or 0}")
    for pattern, quantities, size in _UNITS:
        if re.fullmatch(pattern, found["unit"]):
            return quantities, power * size
    return (*MASSES, *SPLITTINGS, *RATES), power


def _quantity(words: str) -> Quantity:
    plain = compact(words)
    for quantity, pattern in _COMPILED.items():
        if pattern.fullmatch(plain):
            return quantity
    function = re.fullmatch(r"(.+)\((.+)\)", words)  # such as P(Σ)
    if function and _quantity(function[1]) in STATISTICS and _quantity(function[2]) in (*MASSES, *SPLITTINGS, *RATES):
        return _quantity(function[1])
    return Q.UNKNOWN
