"""The records that an analysis returns, and how they print."""

import math
from dataclasses import dataclass, field
from typing import Any

from mobayes.core.errors import InputError, match_name
from mobayes.core.files import to_json
from mobayes.core.formatting import csv_table, fixed, html_table, latex_table, readable, text_table, with_error
from mobayes.scale import Odds

FORMAT_VERSION = 1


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
    chains: tuple[Any, ...] = field(default=(), repr=False, compare=False)

    @property
    def pull(self) -> float | None:
        """The distance from the quadrature value, in standard errors."""
        return None if self.quadrature_ln_z is None else (self.ln_z - self.quadrature_ln_z) / self.ln_z_error

    def samples(self) -> Any:
        """A sampler's runs, merged, as ``anesthetic.NestedSamples``."""
        from anesthetic.samples import merge_nested_samples

        if not self.chains:
            raise InputError("This result holds no chains. They come from the engines polychord and dynesty.")
        return merge_nested_samples([chain.to_anesthetic() for chain in self.chains])

    def to_dict(self) -> dict[str, Any]:
        values = vars(self) | {"pull": self.pull, "chains": None}
        return {key: value for key, value in values.items() if value is not None}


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
    input_error: float = 0.0  # the part of ln_b_error that comes from a chain or a table
    inputs: tuple[dict[str, Any], ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "likelihood", readable(self.likelihood))

    @property
    def ln_b(self) -> float:  # type: ignore[override]
        """ln Z(NO) − ln Z(IO)."""
        return self.NO.ln_z - self.IO.ln_z

    @property
    def ln_b_std(self) -> float | None:
        """The standard deviation of ln B between single pairs of runs."""
        normal, inverted = self.NO.ln_z_std, self.IO.ln_z_std
        return None if normal is None or inverted is None else math.hypot(normal, inverted)

    @property
    def quadrature_ln_b(self) -> float | None:
        normal, inverted = self.NO.quadrature_ln_z, self.IO.quadrature_ln_z
        return None if normal is None or inverted is None else normal - inverted

    @property
    def pull(self) -> float | None:
        """A sampler's distance from the quadrature's ln B, in standard errors."""
        error = math.hypot(self.NO.ln_z_error, self.IO.ln_z_error)
        return None if self.quadrature_ln_b is None else (self.ln_b - self.quadrature_ln_b) / error

    @property
    def input_hashes(self) -> set[str]:
        """The SHA-256 of every file that went into this result."""
        return {digest for each in self.inputs for digest in each.get("files", {}).values()}

    @property
    def prior_label(self) -> str:
        """The prior's name, with any range that the user changed."""
        changed = self.settings.get("changed_ranges", {})
        return " ".join([self.param, *(f"{name}=[{low:g}, {high:g}]" for name, (low, high) in changed.items())])

    def to_dict(self) -> dict[str, Any]:
        """The record that ``--json`` prints."""
        sampled = {key: getattr(self, key) for key in ("ln_b_std", "quadrature_ln_b", "pull")}
        return {
            "param": self.param,
            "data": self.data,
            "engine": self.engine,
            "ln_b": self.ln_b,
            "ln_b_error": self.ln_b_error,
            **self.scale_dict(),
            **{key: value for key, value in sampled.items() if value is not None},
            "NO": self.NO.to_dict(),
            "IO": self.IO.to_dict(),
            "likelihood": self.likelihood,
            "input_error": self.input_error,
            "inputs": list(self.inputs),
            "settings": self.settings,
            "notes": list(self.notes),
            "format_version": FORMAT_VERSION,
        }

    @property
    def title(self) -> str:
        return f"Prior {self.prior_label} with {self.likelihood}, by {self.engine}"

    def _scale_rows(self) -> list[list[str]]:
        rows = self.scale_rows(self.ln_b_error)
        if self.ln_b_std is not None:
            rows.append(["Scatter of ln B", f"{self.ln_b_std:.2f} between single pairs of runs"])
        if self.pull is not None:
            rows.append(
                ["Quadrature", f"ln B = {self.quadrature_ln_b:z.3f}; this is {self.pull:+.1f} standard errors away"]
            )
        return rows

    def _evidence_rows(self) -> list[list[str]]:
        rows = [["", "ln Z" + ", without the inputs' error" * bool(self.input_error), "KL (nats)"]]
        if self.NO.runs:
            rows[0] += ["Runs", "sd(ln Z)", "sd(KL)", "Pull"]
        for name, side in (("NO", self.NO), ("IO", self.IO)):
            rows.append([name, with_error(side.ln_z, side.ln_z_error), with_error(side.kl, side.kl_error, most=3)])
            if self.NO.runs:
                rows[-1] += [
                    str(side.runs),
                    _optional(side.ln_z_std),
                    _optional(side.kl_std),
                    _optional(side.pull, "+.1f"),
                ]
        return rows

    def __repr__(self) -> str:
        scale = text_table(self._scale_rows(), left=2)
        return "\n\n".join([self.title, scale, text_table(self._evidence_rows()), "\n".join(self.notes)]).rstrip()

    def _repr_html_(self) -> str:
        notes = html_table([[note] for note in self.notes], header=False) if self.notes else ""
        scale = html_table(self._scale_rows(), self.title, header=False)
        return scale + html_table(self._evidence_rows()) + notes


class Table(list[BayesFactor]):
    """A list of :class:`BayesFactor` that prints as a table."""

    def remarks(self) -> list[str]:
        """Each distinct note of the results."""
        return list(dict.fromkeys(note for result in self for note in result.notes))

    def select(self, param: str | None = None, data: str | None = None) -> "Table":
        """The results with that prior, that data set, or both."""
        param = param and match_name(param, (result.param for result in self), "prior")
        data = data and match_name(data, (result.data for result in self), "data set")
        return Table(result for result in self if param in (None, result.param) and data in (None, result.data))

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
                    result.favoured,
                    cells["sigma"],
                    *(fixed(side.kl, side.kl_error, most=2) for side in (result.NO, result.IO)),
                ]
            )
        if any(result.NO.runs for result in self):
            rows[0] += ["Runs", "sd(ln B)", "Pull"]
            for row, result in zip(rows[1:], self, strict=True):
                runs = f"{result.NO.runs}+{result.IO.runs}" if result.NO.runs else "-"
                row += [runs, _optional(result.ln_b_std), _optional(result.pull, "+.1f")]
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


def _optional(value: float | None, style: str = ".2f") -> str:
    return "-" if value is None else format(value, style)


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
