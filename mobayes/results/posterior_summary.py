"""The medians, intervals and chances of a posterior, without its samples."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from mobayes.core.errors import match_name
from mobayes.core.formatting import EITHER_ERROR, NUMERICAL_ERROR, Block, Markup, Printable, Rows, Tabular, with_error
from mobayes.physics.double_beta import MATRIX_ELEMENTS_IN_WORDS
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.paper import caveats
from mobayes.results.samples import LABELS
from mobayes.scale import odds_remarks

QUANTITIES = {"lightest": "Lightest", "sum": "Σ", "m_beta": "m_β", "m_betabeta": "m_ββ"}


class MassQuantiles(NamedTuple):
    """The masses alone, without the half-lives."""

    result: BayesFactor
    summaries: dict[str, dict[str, dict[str, Any]]]  # by ordering or ``combined``, and then by quantity


@dataclass(frozen=True, repr=False, eq=False)
class PosteriorSummary(Printable):
    """What ``posterior`` prints. ``records`` has the JSON record of ``NO``, ``IO`` and ``combined``."""

    result: BayesFactor
    records: dict[str, dict[str, Any]]
    matrix_elements: str
    may_be_dirac: bool

    def summary(self, which: str) -> dict[str, dict[str, Any]]:
        """The median, one-sided limits and central intervals of each quantity, in eV, each with its ``_error``."""
        record = self.records[match_name(which, self.records, "posterior")]
        return {name: record[name] for name in QUANTITIES}

    def half_lives(self, which: str) -> dict[str, dict[str, Any]]:
        """The same for each isotope's half-life, in years."""
        return dict(self.records[match_name(which, self.records, "posterior")]["half_life"])

    def to_dict(self) -> dict[str, Any]:
        record = self.result.to_dict()
        record |= {which: record.get(which, {}) | each for which, each in self.records.items()}
        return record | {"assumed": {"matrix_elements": self.matrix_elements, "may_be_dirac": self.may_be_dirac}}

    def flat_records(self) -> list[dict[str, Any]]:
        """A row for each quantity under each ordering, and one for each chance."""
        rows = []
        for which, record in self.records.items():
            found = [{"quantity": name, "unit": "eV", **_columns(each)} for name, each in self.summary(which).items()]
            for isotope, each in self.half_lives(which).items():
                found.append({"quantity": f"half_life_{isotope}", "unit": "yr", **_columns(each)})
            if self.may_be_dirac:
                chance = {"probability": record["p_majorana"], "probability_error": record["p_majorana_error"]}
                found.append({"quantity": "majorana", **chance})
            found += [{"quantity": "discovery", **search} for search in record["discovery"]]
            case = {"param": self.result.prior_label, "label": self.result.label, "ordering": which}
            rows += [case | row | {"prior_odds": self.result.prior_odds} for row in found]
        return rows

    def _assumptions(self) -> list[str]:
        return [
            *odds_remarks(self.result.prior_odds),
            "m_ββ and the half-lives are given for Majorana neutrinos, with the matrix elements "
            f"{MATRIX_ELEMENTS_IN_WORDS[self.matrix_elements]}.",
        ]

    def blocks(self) -> list[Block]:
        result = self.result
        combined = f"The orderings are combined with p(NO) = {result.scale_cells(result.ln_b_error)['p_no']}."
        masses = Tabular(self._mass_rows(), footnote=EITHER_ERROR if result.input_error else "")
        lines = "\n".join([combined, *self._assumptions(), *result.notes])
        return [result.title, masses, self._half_life_rows(), *self._chances(), lines]

    def latex_blocks(self) -> list[Block]:
        """With symbols for the quantities. The paragraphs become comments."""
        title, _, _, *rest = self.blocks()
        half_lives = [[*row[:3], row[4]] for row in self._half_life_rows()]  # a page has no room for both intervals
        header, *rows = self._mass_rows()
        names = [Markup(f"${LABELS[name]}$, {which}") for which in self.records for name in QUANTITIES]
        rows = [[name, *row[1:]] for name, row in zip(names, rows, strict=True)]
        notes = [*([EITHER_ERROR] if self.result.input_error else []), *caveats(self.result)]
        return [title, Tabular([header, *rows], footnote="\n".join(notes)), half_lives, *rest]

    def _mass_rows(self) -> Rows:
        rows = [["In eV", "Median", "Central 68%", "Central 95%", "95% below"]]
        for which in self.records:
            for name, found in self.summary(which).items():
                spans = (" to ".join(map(_mass, found[key])) for key in ("interval_68", "interval_95"))
                median, limit = (self._cell(found, key) for key in ("median", "upper_95"))
                rows.append([f"{QUANTITIES[name]}, {which}", median, *spans, limit])
        return rows

    def _cell(self, found: dict[str, Any], key: str) -> str:
        """With its error where a chain, a table or the shape of a limit adds to it."""
        if self.result.input_error and found[key] >= 1e-3:
            return with_error(found[key], found[f"{key}_error"])
        return _mass(found[key])

    def _half_life_rows(self) -> Rows:
        rows = [["Half-life in years", "Median", "Central 68%", "Central 95%", "95% above"]]
        for which in self.records:
            for isotope, found in self.half_lives(which).items():
                spans = (" to ".join(map(_years, found[key])) for key in ("interval_68", "interval_95"))
                rows.append([f"{isotope}, {which}", _years(found["median"]), *spans, _years(found["lower_95"])])
        return rows

    def _chances(self) -> list[Tabular]:
        """The table of probabilities, if there are any."""
        rows, records = [["Probability", *self.records]], self.records.values()
        if self.may_be_dirac:
            cells = (with_error(each["p_majorana"], each["p_majorana_error"], 4) for each in records)
            rows.append(["Majorana neutrinos", *cells])
        for searches in zip(*(each["discovery"] for each in records), strict=True):
            cells = (with_error(each["probability"], each["probability_error"], 4) for each in searches)
            rows.append([f"Decay of {searches[0]['isotope']} found, at a reach of {searches[0]['reach']:g} yr", *cells])
        footnote = EITHER_ERROR if self.result.input_error else NUMERICAL_ERROR
        return [Tabular(rows, footnote=footnote)] if len(rows) > 1 else []


def _columns(found: dict[str, Any]) -> dict[str, float]:
    """One quantity's numbers, with ``interval_68`` as ``low_68`` and ``high_68``, and likewise the others."""
    columns = {}
    for key, value in found.items():
        if key.startswith("interval"):
            columns[key.replace("interval", "low")], columns[key.replace("interval", "high")] = value
        else:
            columns[key] = value
    return columns


def _mass(value: float) -> str:
    return f"{value:#.3g}" if value >= 1e-3 else f"{value:.1e}"


def _years(value: float | None) -> str:
    """JSON has ``null`` for a half-life that is infinite."""
    return "inf" if value is None else f"{value:.2e}".replace("e+", "e")
