"""ln B over two settings: a sheet for each prior and analysis."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import msgspec
import numpy as np

from mobayes.core.formatting import EITHER_ERROR, Block, Printable, Rows, csv_table
from mobayes.core.protection import hashes_of
from mobayes.core.version import __version__
from mobayes.physics.masses import Array
from mobayes.results.scan import MARK_MEANS, Series, Setting, by_analysis, chosen, only, paper_error_note
from mobayes.scale import Odds, odds_remarks

MAP_FORMAT_VERSION = 1
_ROWS_SHOWN, _COLUMNS_SHOWN = 11, 6


@dataclass(frozen=True, eq=False, kw_only=True)
class Sheet(Series, Odds):
    """One panel of a map. ``ln_b[i, j]``, like ``sigma`` and ``p_no``, is at ``values[0][i]`` and ``values[1][j]``."""

    prior: str  # its name, without the ranges that ``param`` may add
    engine: str
    inputs: tuple[dict[str, Any], ...]  # a record of each term

    @property
    def input_hashes(self) -> set[str]:
        """The SHA-256 of every file that went into it."""
        return hashes_of(self.inputs)

    @property
    def _margin(self) -> Any:
        return np.maximum(self.ln_b_error, 1e-9)


@dataclass(frozen=True, repr=False, eq=False)
class ScanMap(Printable):
    """What :func:`mobayes.scan` returns for two settings."""

    axes: tuple[Setting, Setting]
    values: tuple[Array, Array]
    sheets: list[Sheet]
    notes: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # a line for each analysis that was refused

    @property
    def prior_odds(self) -> float:
        """Of NO over IO. All the sheets share them."""
        return self.sheets[0].prior_odds

    def sheet(self, param: str, data: str | None = None) -> Sheet:
        """One prior's panel. ``data`` is the label of an analysis, if there are several."""
        return only(chosen(self.sheets, param, data))

    def select(self, param: str | None = None, data: str | None = None) -> Self:
        """The map of that prior, that analysis, or both."""
        return replace(self, sheets=chosen(self.sheets, param, data))

    @property
    def ln_b(self) -> dict[str, Array]:
        """By prior, for a map of one analysis."""
        return {each.param: self.sheet(each.param).ln_b for each in self.sheets}

    @property
    def ln_b_error(self) -> dict[str, Array]:
        return {each.param: self.sheet(each.param).ln_b_error for each in self.sheets}

    def remarks(self) -> list[str]:
        return [*self.notes, *self.missing]

    def analyses_used(self) -> list[tuple[str, str, tuple[dict[str, Any], ...]]]:
        """The prior, engine and inputs of each sheet, for :func:`mobayes.cite`."""
        return [(sheet.prior, sheet.engine, sheet.inputs) for sheet in self.sheets]

    def records(self) -> list[dict[str, Any]]:
        """One document for each analysis."""
        return [self._document(sheets) for sheets in by_analysis(self.sheets).values()]

    def _document(self, sheets: list[Sheet]) -> dict[str, Any]:
        first = sheets[0]
        document = {
            "over": [axis.name for axis in self.axes],
            "values": [each.tolist() for each in self.values],
            "ln_b": {each.param: each.ln_b.tolist() for each in sheets},
            "ln_b_error": {each.param: each.ln_b_error.tolist() for each in sheets},
            "fits_badly": {each.param: each.fits_badly.tolist() for each in sheets},
            "prior_odds": first.prior_odds,
            "label": first.label,
            "priors": {each.param: each.prior for each in sheets},
            "tex": first.tex,
            "prior_labels": {each.param: each.prior_label for each in sheets if each.prior_label},
            "prior_tex": {each.param: each.prior_tex for each in sheets if each.prior_tex},
            "engine": first.engine,
            "axes": [dict(vars(axis)) for axis in self.axes],
            "inputs": list(first.inputs),
            "notes": list(self.notes),
            "missing": list(self.missing),
            "format_version": MAP_FORMAT_VERSION,
            "mobayes_version": __version__,
        }
        if first.truth is not None:
            document["truth"] = dict(vars(first.truth))
        return document

    def document(self) -> Any:
        """One record, or a list of them for several analyses."""
        records = self.records()
        return records[0] if len(records) == 1 else records

    def to_json(self) -> str:
        """On one line, since a map has so many numbers. A point with no result is ``null``."""
        return msgspec.json.encode(self.document(), enc_hook=lambda number: number.item()).decode()

    def flat_records(self) -> list[dict[str, Any]]:
        header, *rows = self._point_rows()
        return [dict(zip(header, row, strict=True)) for row in rows]

    def to_csv(self) -> str:
        """A row for each point that has a result, at full precision."""
        return csv_table(self._point_rows())

    def _point_rows(self) -> list[list[Any]]:
        keys = ("ln_b", "ln_b_error", "p_no", "favoured", "sigma", "sigma_one_sided", "fits_badly")
        grid = np.meshgrid(*self.values, indexing="ij")
        rows: list[list[Any]] = [[*(axis.name for axis in self.axes), "param", *keys, "label"]]
        if self.sheets[0].truth is not None:
            rows[0] += self.sheets[0].truth.columns()
        rows[0].append("prior_odds")
        for sheet in self.sheets:
            kept = ~np.isnan(sheet.ln_b)
            columns = [column[kept].tolist() for column in (*grid, *(getattr(sheet, key) for key in keys))]
            truth = [] if sheet.truth is None else list(sheet.truth.columns().values())
            last = [sheet.label, *truth, sheet.prior_odds]
            rows += [[x, y, sheet.param, *cells, *last] for x, y, *cells in zip(*columns, strict=True)]
        return rows

    def _tables(self, for_paper: bool) -> Iterator[tuple[Sheet, Rows]]:
        """Evenly spread rows and columns of each sheet, as many as a page holds."""
        down, across = _spread(len(self.values[0]), _ROWS_SHOWN), _spread(len(self.values[1]), _COLUMNS_SHOWN)
        for sheet in self.sheets:
            rows = [[f"Prior {sheet.param}", *(f"{self.values[1][j]:.5g}" for j in across)]]
            rows += [[f"{self.values[0][i]:.5g}", *(sheet.cell((i, j), for_paper) for j in across)] for i in down]
            yield sheet, rows

    def blocks(self, for_paper: bool = False) -> list[Block]:
        blocks: list[Block] = []
        for sheet, rows in self._tables(for_paper):
            title = self._title(sheet)
            blocks += [rows] if title in blocks else [title, rows]
        blocks += [paper_error_note(self.sheets) if for_paper else EITHER_ERROR, *odds_remarks(self.prior_odds)]
        if any(sheet.fits_badly.any() for sheet in self.sheets):
            blocks.append(MARK_MEANS)
        down, across = map(len, self.values)
        if down > _ROWS_SHOWN or across > _COLUMNS_SHOWN:
            blocks.append(f"These are some of the {down} × {across} points. The JSON and the CSV hold them all.")
        return blocks

    def latex_blocks(self) -> list[Block]:
        """The paragraphs become comments."""
        return self.blocks(for_paper=True)

    def _title(self, sheet: Sheet) -> str:
        title = f"ln B with {sheet.title}. Down: {self.axes[0].name}. Across: {self.axes[1].name}"
        return title if sheet.truth is None else f"{title}\n{sheet.truth.details()}"


def _spread(count: int, most: int) -> list[int]:
    return [round(index) for index in np.linspace(0, count - 1, min(count, most))]
