"""The Bayes factor of NO over IO, under one prior and one likelihood."""

import math
from dataclasses import dataclass, field
from typing import Any

from scipy.special import expit

from mobayes.core.errors import InputError
from mobayes.core.formatting import Block, Printable, Tabular, error_size, optional, readable, with_error
from mobayes.core.protection import hashes_of
from mobayes.physics.masses import ORDERINGS, Ordering
from mobayes.results.evidence import Evidence
from mobayes.results.paper import LN_Z_SCOPE, Reported, one_result
from mobayes.scale import checked_odds

FORMAT_VERSION = 1


def prior_label(name: str, changed: dict[str, Any]) -> str:
    """A prior's name with its changed settings, as in ``D bounds=[1e-05, 1]``."""

    def text(value: Any) -> str:
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(text, value))}]"
        return f"{value:g}" if isinstance(value, float) else str(value)

    return " ".join([name, *(f"{setting}={text(value)}" for setting, value in changed.items())])


@dataclass(frozen=True, repr=False, eq=False)
class BayesFactor(Reported, Printable):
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
    label: str = ""  # of the data, as plain text; by default ``likelihood``
    tex: str = ""  # the same as markup, if the user gave any
    mobayes_version: str = ""  # that computed it, if that is known
    prior_odds: float = 1.0  # of NO over IO

    def __post_init__(self) -> None:
        object.__setattr__(self, "prior_odds", checked_odds(self.prior_odds))
        object.__setattr__(self, "likelihood", readable(self.likelihood))
        object.__setattr__(self, "label", readable(self.label) or self.likelihood)

    @property
    def ln_b(self) -> float:  # type: ignore[override]
        """ln Z(NO) − ln Z(IO)."""
        return self.NO.ln_z - self.IO.ln_z

    @property
    def orderings(self) -> tuple[Ordering, ...]:
        """Those that are allowed: both, unless a user's function rules one out and so makes ln B infinite."""
        return tuple(each for each in ORDERINGS if not getattr(self, each).is_zero)

    def allowed(self, ordering: Ordering) -> Ordering:
        """The ordering itself, which is refused if it is ruled out."""
        if ordering not in self.orderings:
            raise InputError(f"{self.label} rules out {ordering}, which therefore has no posterior.")
        return ordering

    def probability(self, ordering: Ordering) -> float:
        """The posterior probability of that ordering."""
        return float(expit(self.ln_odds if ordering == "NO" else -self.ln_odds))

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
        return hashes_of(self.inputs)

    @property
    def majorana_probability(self) -> float | None:
        """The assumed probability that neutrinos are Majorana particles. None without double-beta data."""
        return self._double_beta().get("majorana_probability")

    @property
    def ln_b_majorana(self) -> float | None:
        """ln B of Majorana over Dirac neutrinos, at equal odds of the orderings. None without double-beta data."""
        return self._double_beta().get("ln_b_majorana")

    def _double_beta(self) -> dict[str, Any]:
        """What the record of every search holds alike."""
        record = next((each for each in self.inputs if "majorana_probability" in each), {})
        return {
            key: record[key] for key in ("majorana_probability", "matrix_elements", "ln_b_majorana") if key in record
        }

    @property
    def prior_label(self) -> str:
        """The prior's label or name, with any range that the user changed."""
        name = readable(self._own_prior().get("label", "")) or self.param
        return prior_label(name, self.settings.get("changed_ranges", {}))

    @property
    def prior_tex(self) -> str:
        """The same as markup, if the user gave any and changed no range."""
        return "" if self.settings.get("changed_ranges") else str(self._own_prior().get("tex", ""))

    def _own_prior(self) -> dict[str, Any]:
        """The record of a user's prior."""
        return next((each for each in self.inputs if each.get("kind") == "prior"), {})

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
            "label": self.label,
            "tex": self.tex,
            "likelihood": self.likelihood,
            "input_error": self.input_error,
            "numerical_error": self.numerical_error,
            **self._double_beta(),
            "inputs": list(self.inputs),
            "settings": self.settings,
            "notes": list(self.notes),
            "mobayes_version": self.mobayes_version,
            "format_version": FORMAT_VERSION,
        }

    @property
    def title(self) -> str:
        return f"Prior {self.prior_label} with {self.label}, by {self.engine}"

    def _scale_rows(self) -> list[list[str]]:
        rows = self.scale_rows(self.ln_b_error)
        if self.input_error:
            of_inputs, numerical = error_size(self.input_error), error_size(self.numerical_error)
            rows.insert(2, ["Its error", f"{of_inputs} from inputs such as a chain or a limit; {numerical} numerical"])
        elif self.ln_b_error:
            rows[1][1] += " (numerical error)"
        if self.ln_b_std is not None:
            rows.append(["Scatter of ln B", f"{self.ln_b_std:.2f} between single pairs of runs"])
        if self.pull is not None:
            rows.append(
                ["Quadrature", f"ln B = {self.quadrature_ln_b:z.3f}; this is {self.pull:+.1f} standard errors away"]
            )
        return rows

    def _evidence_rows(self) -> list[list[str]]:
        header = ["", "ln Z, without the inputs' error" if self.input_error else "ln Z", "KL (nats)"]
        is_sampled = self.NO.runs or self.IO.runs
        if is_sampled:
            header += ["Runs", "sd(ln Z)", "sd(KL)", "Pull"]
        rows = [header]
        for name, side in (("NO", self.NO), ("IO", self.IO)):
            row = [name, with_error(side.ln_z, side.ln_z_error), with_error(side.kl, side.kl_error, most=3)]
            if side.is_zero:
                row[1:] = "−∞", "-"
            if is_sampled:
                row += [
                    optional(side.runs, "d"),
                    optional(side.ln_z_std),
                    optional(side.kl_std),
                    optional(side.pull, "+.1f"),
                ]
            rows.append(row)
        return rows

    def blocks(self) -> list[Block]:
        scale = Tabular(self._scale_rows(), left=2, header=False)
        return [self.title, scale, Tabular(self._evidence_rows(), footnote=LN_Z_SCOPE), "\n".join(self.notes)]

    def latex_blocks(self) -> list[Block]:
        """With the digits for a paper."""
        return [self.title, *one_result(self), *self.notes]

    def remarks(self) -> list[str]:
        return list(self.notes)

    def flat_records(self) -> list[dict[str, Any]]:
        """One row of single values, in which ``NO.ln_z`` is ``ln_z_no`` and a range has ``_lo`` and ``_hi``."""
        record = self.to_dict()
        for side in ("NO", "IO"):
            record |= {f"{key}_{side.lower()}": value for key, value in record[side].items()}
        prior = self.settings.get("prior", {})
        for name in ("bounds", "mu_range", "sigma_range"):
            if name in prior:
                record[f"{name}_lo"], record[f"{name}_hi"] = prior[name]
        for key in ("numerical_error", "prior_odds"):  # the last columns
            record[key] = record.pop(key)
        return [{key: value for key, value in record.items() if not isinstance(value, dict | list)}]
