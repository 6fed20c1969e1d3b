"""A cosmological chain under the density of Σ that a prior on the masses implies."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mobayes.core.errors import match_name
from mobayes.core.files import PathLike
from mobayes.core.formatting import Block, Printable, Tabular, decimals, readable
from mobayes.physics.masses import Array
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.getdist_files import Column, Weighting, checked_files, posterior_roots, properties, write_sets

FORMAT_VERSION = 1
_MOST_PRINTED = 40  # parameters


class Moments(NamedTuple):
    mean: float
    sd: float
    error: float  # of the mean


@dataclass(frozen=True, repr=False, eq=False)
class Reweighted(Printable):
    """``which`` is ``"NO"``, ``"IO"`` or ``"combined"``. ``result`` has the odds of the orderings with the chain."""

    result: BayesFactor
    columns: tuple[Column, ...]
    sets: dict[str, Weighting]  # by ``which``
    before: dict[str, Moments]  # by parameter, under the chain's own flat prior
    after: dict[str, dict[str, Moments]]  # by ``which``, and then by parameter
    effective_samples: dict[str, float]  # by ``which``
    sampler: str

    def shift(self, name: str, which: str = "combined") -> float:
        """Of a parameter's mean, in units of its standard deviation before."""
        after = self.after[match_name(which, self.after, "posterior")][match_name(name, self.before, "parameter")]
        before = self.before[match_name(name, self.before, "parameter")]
        return (after.mean - before.mean) / before.sd

    def weights(self, which: str = "combined") -> Array:
        """Of each row of ``columns``. They sum to 1."""
        return self.sets[match_name(which, self.sets, "posterior")].weights

    def to_getdist(self, which: str = "combined") -> Any:
        """The samples as GetDist's ``MCSamples``, with their labels and ranges."""
        from getdist import IniFile, MCSamples

        which = match_name(which, self.sets, "posterior")
        weights, misfit, ranges = self.sets[which]
        kept = np.flatnonzero(weights > 1e-30 * weights.max())
        samples = MCSamples(
            samples=np.column_stack([each.values[kept] for each in self.columns]),
            weights=weights[kept] / weights.max(),
            loglikes=misfit[kept],
            names=[each.name + "*" * each.is_derived for each in self.columns],
            labels=[each.label or each.name.replace("_", r"\_") for each in self.columns],
            ranges=dict(ranges),
            label=which,
            sampler=self.sampler,
        )
        samples.properties = IniFile(properties(self.sampler))  # by which mobayes refuses them as a chain
        return samples

    def save(self, root: PathLike) -> None:
        """Write GetDist's files under the roots ``root``, ``root_NO`` and ``root_IO``."""
        checked_files(root, self.result.input_hashes)
        sets = {posterior_roots(root)[which]: each for which, each in self.sets.items()}
        write_sets(self.columns, np.arange(len(self.weights())), sets, self.sampler)

    def to_dict(self) -> dict[str, Any]:
        parameters = {
            name: {"before": before._asdict()}
            | {which: each[name]._asdict() | {"shift": self.shift(name, which)} for which, each in self.after.items()}
            for name, before in self.before.items()
        }
        keys = (
            "param",
            "data",
            "label",
            "ln_b",
            "ln_b_error",
            "p_no",
            "prior_odds",
            "inputs",
            "notes",
            "mobayes_version",
        )
        record = self.result.to_dict()
        return {key: record[key] for key in keys} | {
            "effective_samples": self.effective_samples,
            "parameters": parameters,
            "format_version": FORMAT_VERSION,
        }

    def flat_records(self) -> list[dict[str, Any]]:
        """A row for each parameter and posterior."""
        return [
            {"parameter": name, "posterior": which, **moments}
            for name, own in self.to_dict()["parameters"].items()
            for which, moments in own.items()
        ]

    def blocks(self) -> list[Block]:
        rows = [["Mean ± sd", "Flat prior", *(cell for which in self.after for cell in (which, "Shift"))]]
        shown = sorted(self.before, key=lambda name: -abs(self.shift(name)))[:_MOST_PRINTED]
        for name in (each for each in self.before if each in shown):
            cells = [(_text(each[name]), f"{self.shift(name, which):+z.2f}") for which, each in self.after.items()]
            rows.append([readable(name), _text(self.before[name]), *(cell for pair in cells for cell in pair)])
        rows.append(
            [
                "Effective samples",
                "",
                *(cell for count in self.effective_samples.values() for cell in (f"{count:,.0f}", "")),
            ]
        )
        note = "A shift is in units of the first sd. A mean is good to its sd over √(effective samples)."
        if len(shown) < len(self.before):
            note += f"\nThese {len(shown)} of {len(self.before)} parameters move most. The JSON and the CSV have all."
        odds = Tabular(self.result.scale_rows(self.result.ln_b_error), left=2, header=False)
        title = f"Reweighted to prior {self.result.prior_label}, with {self.result.label}"
        return [title, Tabular(rows, footnote=note), odds, "\n".join(self.result.notes)]


def _text(moments: Moments) -> str:
    places = decimals(moments.sd / 3, 30)
    if places > 6 or abs(moments.mean) >= 1e6:
        return f"{moments.mean:.4e} ± {moments.sd:.1e}"
    return f"{moments.mean:z.{places}f} ± {moments.sd:.{places}f}"
