"""The records that an analysis returns, and how they print."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from mobayes.files import to_json
from mobayes.formatting import csv_table, fixed, html_table, latex_table, text_table, with_error
from mobayes.scale import Odds

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Evidence:
    """ln Z and the KL divergence, in nats, of one ordering. ``error_method`` says how the errors were found."""

    ln_z: float
    ln_z_error: float
    kl: float
    kl_error: float = 0.0
    error_method: str = ""

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}


@dataclass(frozen=True, repr=False)
class BayesFactor(Odds):
    """The evidences of both orderings under one prior and one likelihood, on the common scale.

    ``data`` names the presets, and ``likelihood`` every term, including those that options added.
    """

    param: str
    data: str
    engine: str
    NO: Evidence
    IO: Evidence
    ln_b_error: float
    likelihood: str
    settings: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def ln_b(self) -> float:  # type: ignore[override]
        """ln Z(NO) − ln Z(IO)."""
        return self.NO.ln_z - self.IO.ln_z

    @property
    def prior_label(self) -> str:
        """The prior's name, with any range that the user changed."""
        changed = self.settings.get("changed_ranges", {})
        return " ".join([self.param, *(f"{name}=[{low:g}, {high:g}]" for name, (low, high) in changed.items())])

    def to_dict(self) -> dict[str, Any]:
        """The record that ``--json`` prints."""
        return {
            "param": self.param,
            "data": self.data,
            "engine": self.engine,
            "ln_b": self.ln_b,
            "ln_b_error": self.ln_b_error,
            **self.scale_dict(),
            "NO": self.NO.to_dict(),
            "IO": self.IO.to_dict(),
            "likelihood": self.likelihood,
            "settings": self.settings,
            "notes": list(self.notes),
            "format_version": FORMAT_VERSION,
        }

    def _title(self) -> str:
        return f"Prior {self.prior_label} with {self.likelihood}, by {self.engine}"

    def _evidence_rows(self) -> list[list[str]]:
        return [["", "ln Z", "KL (nats)"]] + [
            [name, with_error(side.ln_z, side.ln_z_error), with_error(side.kl, side.kl_error, most=3)]
            for name, side in (("NO", self.NO), ("IO", self.IO))
        ]

    def __repr__(self) -> str:
        scale = text_table(self.scale_rows(self.ln_b_error), left=2)
        return "\n\n".join([self._title(), scale, text_table(self._evidence_rows()), "\n".join(self.notes)]).rstrip()

    def _repr_html_(self) -> str:
        notes = html_table([[note] for note in self.notes], header=False) if self.notes else ""
        scale = html_table(self.scale_rows(self.ln_b_error), self._title(), header=False)
        return scale + html_table(self._evidence_rows()) + notes


class Table(list[BayesFactor]):
    """A list of :class:`BayesFactor` that prints as a table."""

    def __init__(self, results: Iterable[BayesFactor] = ()) -> None:
        super().__init__(results)

    def rows(self) -> list[list[str]]:
        """The header and one rounded row for each result."""
        rows = [["Prior", "Data", "ln B", "B", "p(NO)", "Favoured", "σ (two-sided)", "KL(NO)", "KL(IO)"]]
        for result in self:
            cells = result.scale_cells(result.ln_b_error)
            rows.append(
                [
                    result.prior_label,
                    result.likelihood,
                    cells["ln_b"],
                    cells["bayes_factor"],
                    cells["p_no"],
                    "neither" if abs(result.ln_b) < result.ln_b_error else result.favoured,
                    cells["sigma"],
                    *(fixed(side.kl, side.kl_error, most=2) for side in (result.NO, result.IO)),
                ]
            )
        return rows

    def to_json(self) -> str:
        return to_json([result.to_dict() for result in self])

    def to_csv(self) -> str:
        """Every number at full precision. A Bayes factor that overflows is left empty."""
        records = [_flat(result.to_dict()) for result in self]
        columns = list(dict.fromkeys(key for record in records for key in record))
        return csv_table([columns, *([record.get(column) for column in columns] for record in records)])

    def to_latex(self) -> str:
        return latex_table(self.rows(), left=2)

    def __repr__(self) -> str:
        return text_table(self.rows(), left=2)

    def _repr_html_(self) -> str:
        return html_table(self.rows())


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """One level of columns: ``NO.ln_z`` becomes ``ln_z_no``."""
    sides = {f"{key}_{side.lower()}": value for side in ("NO", "IO") for key, value in record[side].items()}
    ranges = {
        f"{name}_{edge}": value
        for name in ("bounds", "mu_range", "sigma_range")
        for edge, value in zip(("lo", "hi"), record["settings"].get("prior", {}).get(name, ()), strict=False)
    }
    return {
        key: None if value == math.inf else value
        for key, value in (record | sides | ranges).items()
        if not isinstance(value, dict | list)
    }
