"""What the text above a table in Σ says: which column is which, in what unit, and of what kind."""

import csv
import re
import unicodedata
from dataclasses import dataclass

# These patterns apply to names as `_plain` writes them.
_DELTA = r"(?:delta|d)?"
_LOG = r"(?:ln|log)(?:l|p|like(?:lihood)?|lkl|lik|post(?:erior)?|prob(?:ability)?|pdf|density)"
_MINUS = r"(?:-|minus|neg(?:ative)?|m|n)"
_KINDS = {
    "chi2": rf"{_DELTA}(?:chi(?:2|sq(?:uared?|r)?)|{_MINUS}?(?:2|two){_DELTA}(?:{_LOG}|nll|ll))",
    "nll": rf"{_DELTA}(?:{_MINUS}?{_DELTA}{_LOG}|nll)",
    "density": r"(?:rel(?:ative)?|norm(?:ali[sz]ed)?|marg(?:inal)?)?"
    r"(?:posterior|pdf|density|prob(?:ability)?|likelihood|exp-.*|[lp]/[lp](?:max|0)|[lp](?![a-z0-9]))",
}
_WHOLE = r"(?:/?[lp]?max|tot(?:al)?|min|eff|prof(?:ile)?|density)?"  # endings that do not make it a part or a variant
_OTHER_VALUE = re.compile(
    r"err(?:or)?$|std$|uncert|/n?(?:dof|df)|perdof|reduced|chi2red|redchi|^(?:-|minus)?(?:log|ln)?prior|log10[lp]"
    r"|^p-?val|^cdf|cumulative|^(?:1-)?cl$|significance|^n?sigmas?$|^sqrt"
)
_SUM = re.compile(r"sum(?:$|of|m|nu|neutrino)|sigmam|m(?:nu|tot|ncdm(?:tot|sum))|(?:total)?(?:neutrino)?mass(?:es)?$")
_PROPORTIONAL = re.compile(r"mncdm|om(?:ega)?(?:nu|ncdm)|(?:m|mnu|mass)(?:per|each|single)")
_OTHER_MASS = re.compile(
    r".*(?:lightest|sterile)|m(?:nu)?(?:[0-3]|l|min|light|b|bb|ee|beta.*)$|(?:log(?:10)?|ln)(?:sum|mnu|mtot|mass)"
)
_UNIT = re.compile(r"(?:(?:1e|10\^?)\{?(-\d)\}?[\W_]*(?:mathrm|rm|text)?[\W_]*|(?<![a-z]))([mk]?)ev(?![a-z])")
_PREFIXES = {"": 0, "m": -3, "k": 3}
_SYMBOLS = {"Σ": "sum", "∑": "sum", "Δ": "delta", "∆": "delta", "χ": "chi", "ν": "nu", "Ω": "omega", "ω": "omega"}

_COMMENT_MARK = re.compile(r"^\s*(?:[#%!]+|//)\s*(?:columns?\s*[:=]\s*)?", re.IGNORECASE)
_ONE_COLUMN = re.compile(r"(?:col(?:umn)?\.?\s*)?[(\[]?(\d+)[)\]:.=\s-]*?[)\]:.=\s]\s*(\D.*|2.*)", re.IGNORECASE)
_SENTENCE = re.compile(r"\s(?:vs\.?|versus|against|for|from|with|as)\s", re.IGNORECASE)
# A name that holds spaces, such as "Sum m_nu [eV]" or "-2 Delta ln L".
_SPACED_NAME = re.compile(
    r"(?:(?:\$?\\?(?:sum|Σ|∑)(?=\s+\\?m)|\$?\\?delta|Δ|[-−]?2|[-−]|minus|\S*(?:ln|log)(?=\s+[lp(]))\s+)*\S+"
    r"(?:\s+(?:\[.*?\]|\(.*?\)|(?:/\s*|in\s+)?m?eV\b))*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Name:
    """The name of a column, as written."""

    text: str

    @property
    def is_sum(self) -> bool:
        return bool(_SUM.match(_plain(self.text))) and not (self.is_other_mass or self.is_proportional)

    @property
    def is_proportional(self) -> bool:
        """Whether it is Σ only after a factor, as the mass of one species or Ω_ν h² is."""
        name = _plain(self.text)
        return bool(_PROPORTIONAL.match(name)) and not name.endswith(("tot", "total", "sum"))

    @property
    def is_other_mass(self) -> bool:
        """Whether no factor turns it into Σ, as for the lightest mass or log Σ."""
        return bool(_OTHER_MASS.match(_plain(self.text)))

    @property
    def is_index(self) -> bool:
        return _plain(self.text) in ("", "#", "unnamed0", "index", "idx", "id", "i", "n", "no", "row", "point")

    @property
    def is_success_flag(self) -> bool:
        return _plain(self.text) in ("converged", "success", "valid", "isvalid", "ok")

    @property
    def is_other_value(self) -> bool:
        """Whether it is a statistic that no kind of table holds, such as a reduced χ² or a p-value."""
        return bool(_OTHER_VALUE.search(_plain(self.text)))

    @property
    def kind(self) -> str | None:
        """The kind of table that the name suggests."""
        return next((kind for kind, pattern in _KINDS.items() if re.match(pattern, self._statistic())), None)

    @property
    def lacks_minus(self) -> bool:
        """Whether it is ``lnL`` or the like, under which programs write both ln L and −ln L."""
        return bool(re.match(rf"{_DELTA}(?:2|two)?{_DELTA}{_LOG}", self._statistic()))

    def _statistic(self) -> str:
        """The name from the word on that tells its kind, as in "total_chi2" or "Planck -lnL"."""
        if self.is_other_value:
            return ""
        words = re.split(r"[\s_]+", re.sub(r"(?i)^([lp])\s*\(.*\)", r"\1", self.text[:100]))
        for start in range(len(words)):
            rest = _plain(" ".join(words[start:])).removeprefix("profile")
            if (start == 0 or len(rest) > 2) and any(re.match(pattern, rest) for pattern in _KINDS.values()):
                return rest
        return ""

    @property
    def is_whole(self) -> bool:
        """Whether it names its kind and nothing more: ``chi2`` or ``chi2_total``, but not ``chi2_CMB``."""
        return any(re.fullmatch(f"(?:total)?(?:{pattern}){_WHOLE}", _plain(self.text)) for pattern in _KINDS.values())


@dataclass(frozen=True)
class Header:
    names: list[Name]
    below: list[str]  # lines between it and the numbers, such as a row of units


def find_header(above: list[str], separator: str, width: int) -> Header | None:
    """The line nearest the numbers that names Σ and a value; failing that, one of them; failing that, any columns."""
    lines = [_COMMENT_MARK.sub("", line, count=1) for line in above[-200:]]
    headers = [Header(names, []) for names in _one_line_each(lines, width)]
    for index in reversed(range(len(lines))):
        headers += [Header(names, lines[index + 1 :]) for names in _splittings(lines[index], separator, width)]

    def recognised(header: Header) -> int:
        has_mass = any(name.is_sum or name.is_proportional or name.is_other_mass for name in header.names)
        return has_mass + any(name.kind for name in header.names)

    return max(headers, key=recognised, default=None)


def unit_in_ev(text: str) -> float | None:
    """The unit of mass that a text states.

    >>> unit_in_ev("Mnu_meV"), unit_in_ev("Σ [10^-2 eV]"), unit_in_ev("mnu/eV"), unit_in_ev("level")
    (0.001, 0.01, 1.0, None)
    """
    found = _UNIT.search(_spelt_out(text))
    return float(f"1e{int(found[1] or 0) + _PREFIXES[found[2]]}") if found else None


def kinds_mentioned(line: str) -> list[Name]:
    """The words in a line of prose that name a kind of value. A quoted result, "chi2 = 5", is left out."""
    words = _SPACED_NAME.findall(re.sub(r"\S+\s*[=:]\s*[-+]?\d+(?:\.\d*)?(?![\w.]|\s*(?:ln|log))", "", line))
    return [Name(word.strip(",;")) for word in words if len(word) > 2 and Name(word).kind]


def _splittings(line: str, separator: str, width: int) -> list[list[Name]]:
    """The ways to cut a line into one name for each column. A leading index column may lack its name."""
    found = []
    for delimiter in dict.fromkeys((separator, "\t", ",", ";", "|")):
        if delimiter != " ":
            found.append(next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), []))
    if not _SENTENCE.search(line):
        quoted = next(csv.reader([" ".join(line[:10_000].split())], delimiter=" "), [])
        found += [re.split(r"\s{2,}", line.strip()), _SPACED_NAME.findall(line), quoted]
    fitting = []
    for order, cells in enumerate(found):
        while cells and not cells[-1].strip():
            cells = cells[:-1]
        has_empty_columns = order == 0 and separator != " " and len(cells) > width
        if len(cells) >= 2 and (width - 1 <= len(cells) <= width or has_empty_columns):
            fitting.append([Name(re.sub(r"^\d+:", "", cell.strip())) for cell in cells])
    return sorted(fitting, key=lambda names: len(names) < width)


def _one_line_each(lines: list[str], width: int) -> list[list[Name]]:
    """The names, if they are listed as in "column 1: Σ"."""
    listed = {int(found[1]): Name(found[2]) for line in lines if (found := _ONE_COLUMN.fullmatch(line.strip()))}
    numbers = sorted(listed)
    if numbers in (list(range(width)), list(range(1, width + 1))):
        return [[listed[number] for number in numbers]]
    return []


def _spelt_out(text: str) -> str:
    text = re.sub(r"(?<=[a-z])(?<![mk])(?=[mk]?eV)", " ", unicodedata.normalize("NFKC", text))
    for symbol, word in (_SYMBOLS | {"−": "-", "–": "-"}).items():
        text = text.replace(symbol, word)
    return text.casefold()


def _plain(text: str) -> str:
    """A name in lower case, without its unit, markup or punctuation: ``$-2\\Delta\\ln L$`` is ``-2deltalnl``."""
    text = _UNIT.sub("", re.sub(r"\\(?:mathrm|mathcal|rm|text|cal|left|right)\b", "", _spelt_out(text)))
    text = re.sub(r"(?<=[a-z]{2})-(?=[a-z])", "", text.replace("delta-", "delta -").replace("exp-", "exp -"))
    return re.sub(r"[^\w/#-]|_", "", text).strip("/")
