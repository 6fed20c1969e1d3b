"""Which columns of a table are Σ and the likelihood. Where neither the header nor the numbers say, it is refused."""

import re
from functools import cache

import numpy as np

from mobayes.core.errors import InputError
from mobayes.formats.number_table import NumberTable
from mobayes.formats.sum_header import Header, Name, find_header, kinds_mentioned, unit_in_ev
from mobayes.physics.masses import Array

_MEANINGS = {"chi2": "χ² or −2 ln L", "nll": "−ln L", "density": "a density"}
_HEADINGS = {"chi2": "chi2", "nll": "-lnL", "density": "density"}
_FAILED = re.compile(r"fail(ed|ure)?|diverged|(not|un)[ _-]?converged", re.IGNORECASE)
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average):?", re.IGNORECASE)
_ABSURD = 1e9  # such values mark failed points, and say nothing about what a column is
_SAME_VALUE = 0.02  # in χ² or ln L: two columns that differ by a constant to this accuracy are one, but for rounding
_UNNAMED = Name("?")


class SumColumns:
    """Settles which column is which, from the header and the numbers."""

    def __init__(self, table: NumberTable, kind: str, scale: float | None) -> None:
        self.table, self.kind, self.scale, self.path = table, kind, scale, table.path
        self.numbers = cache(table.numbers)
        self._use(find_header(table.above, table.separator, table.width))
        if self._header_is_a_title():
            self._use(None)
        table.check_width(len(self.names))
        if any(map(_SUMMARY.fullmatch, table.rows[-1])):
            raise InputError(f"The last {table.place(len(table.rows) - 1)} sums up the others. Delete it.")

    def _use(self, header: Header | None) -> None:
        """Give each column its name, and list the columns of numbers other than an index."""
        table, names = self.table, header.names if header else []
        if len(names) == table.width - 1:
            if table.numeric[0] > 0 or _counts_rows(self.numbers(0)):  # as R, and pandas' to_string, write an index
                names = [Name(""), *names]
            elif table.separator == " ":  # the names cannot be placed
                header, names = None, []
            elif table.separator == "," and table.width - 1 in table.numeric and _counts_thousands(table):
                raise InputError(
                    f"The header of {table.path} has {len(names)} names for {table.width} fields. Write the numbers "
                    "with a decimal point and no thousands separator, and name every column."
                )
        self.header, self.names = header, names + [_UNNAMED] * (table.width - len(names))
        self.usable = list(table.numeric)
        first = self.names[self.usable[0]]
        if len(self.usable) > 2 and _counts_rows(self.numbers(self.usable[0])):
            could_be_scaled = self.scale is not None and not first.is_index
            if not (first.is_sum or first.is_proportional or first.kind or could_be_scaled):
                del self.usable[0]

    def _named_masses(self) -> list[int]:
        for wanted in (lambda name: name.is_sum, lambda name: name.is_proportional, lambda name: name.is_other_mass):
            if found := [column for column, name in enumerate(self.names) if wanted(name)]:
                return found
        return []

    def _named_values(self) -> list[int]:
        return [column for column, name in enumerate(self.names) if name.kind and not name.is_sum]

    def _likely_mass(self) -> int:
        unnamed = [column for column in self.usable if column not in self._named_values()]
        return (self._named_masses() or unnamed or self.usable)[0]

    def _names_both(self) -> bool:
        return bool(self._named_masses() and self._named_values())

    def _header_is_a_title(self) -> bool:
        """Whether words such as "chi2 profile" only happen to be as many as the columns."""
        mass, first = self._likely_mass(), self.usable[0]
        if self._names_both() or mass == first or self.table.separator != " ":
            return False
        return _is_even(self.numbers(first)) and not _is_even(self.numbers(mass))

    def mass(self) -> int:
        """The column of Σ."""
        masses, mass = self._named_masses(), self._likely_mass()
        if self.names[mass].is_other_mass:
            raise InputError(
                f"The column '{self.names[mass].text}' of {self.path} is not Σ. Tabulate the likelihood against the "
                "sum of the three masses, in eV, and name that column 'mnu'."
            )
        if len(masses) > 1:
            exact = [column for column in masses if self.names[column].text.casefold() == "mnu"]
            if len(exact) != 1:
                raise InputError(f"Each of {self._listed(masses)} in {self.path} could be Σ. Keep one of them.")
            return exact[0]
        if self._names_both() or (masses and (mass == self.usable[0] or self.table.separator != " ")):
            return mass
        own, others = self.numbers(mass), [self.numbers(column) for column in self.usable if column != mass]
        if mass != self.usable[0]:
            settled = _is_even(own) and not _is_even(others[0])
        else:
            looks_swapped = not _is_sorted(own) and _is_sorted(others[0])
            settled = _is_even(own) or not (looks_swapped or any(map(_is_even, others)))
        if not settled:
            raise InputError(f"The first column of {self.path} may not be Σ. {self._name_them()}")
        return mass

    def factor(self, mass: int) -> float:
        """What turns the column into Σ in eV."""
        name, below = self.names[mass], self.header.below if self.header else []
        units_row = [line for line in below if len(line.split()) <= len(self.names) and not re.search(r"\d.*eV", line)]
        unit = unit_in_ev(name.text) or unit_in_ev(" ".join(units_row))
        fits_unit = self.scale is not None and (unit is None or 0.99 < self.scale / unit < 3.1)  # up to three species
        if name.is_proportional and not fits_unit:
            raise InputError(
                f"The column '{name.text}' of {self.path} is not Σ itself. Give the factor that turns it into Σ in eV "
                f"with --sum-scale: {3 * (unit or 1):g} for the mass of one of three equal species, {unit or 1:g} if "
                "only one is massive, 93.14 for Ω_ν h², or 93.14 h² for Ω_ν."
            )
        if self.scale is None:
            return unit or 1.0
        if not fits_unit:
            raise InputError(
                f"The header of {self.path} gives '{name.text}' in units of {unit:g} eV, which contradicts --sum-scale "
                f"{self.scale:g}. Drop that option, or correct the header."
            )
        return self.scale

    def value(self, mass: int) -> int:
        """The column of the likelihood."""
        others = [column for column in self.usable if column != mass]
        named = [column for column in self._named_values() if column != mass]
        faults = {column: self._contradiction(self.names[column], mass, column) for column in named}
        matching = [column for column in named if not faults[column]]
        if len(named) > 1:  # among several, a vague name such as "likelihood" does not stand for the kind given
            matching = [column for column in matching if self.names[column].kind == self.kind]
        if matching:
            value = self._one_of(matching)
            if not self.names[value].is_whole:
                self._check_no_total(value, faults)
            if self._names_both() or len(others) == 1 or self._could_be_value(mass, value):
                return value
        elif faulty := [column for column in named if faults[column]]:
            raise InputError(faults[min(faulty, key=lambda column: self.names[column].lacks_minus)])
        elif len(others) == 1 or [each for each in others if self._could_be_value(mass, each)] == others[:1]:
            self._check_unnamed(mass, others[0])
            return others[0]
        raise InputError(
            f"Nothing says which of {self._listed(others)} in {self.path} holds {_MEANINGS[self.kind]}. "
            + self._name_them()
        )

    def _one_of(self, matching: list[int]) -> int:
        """A total is preferred to its parts. Columns such as χ² and Δχ² are one."""
        first, *others = [column for column in matching if self.names[column].is_whole] or matching
        if not all(self._same(first, other) for other in others):
            raise InputError(
                f"Each of {self._listed([first, *others])} in {self.path} could be the likelihood. Name the column "
                f"that holds all of it '{_HEADINGS[self.kind]}', and no other. If these are its parts, combine them."
            )
        return first

    def _check_no_total(self, part: int, faults: dict[int, str]) -> None:
        """Refuse a column such as ``chi2_BAO`` where another, such as ``-lnL`` or ``total``, holds the whole."""
        for column, name in enumerate(self.names):
            if name.is_whole and faults.get(column):
                raise InputError(faults[column])
            if column in self.usable and name.text.casefold() in ("total", "tot"):
                raise InputError(
                    f"'{self.names[part].text}' in {self.path} may be only a part of '{name.text}'. Name the column "
                    f"that holds the whole likelihood '{_HEADINGS[self.kind]}'."
                )

    def _check_unnamed(self, mass: int, value: int) -> None:
        """Refuse another statistic, or text above the numbers that speaks only of another kind."""
        if self.names[value].is_other_value:
            raise InputError(
                f"The column '{self.names[value].text}' of {self.path} is not χ², −ln L or a density. Tabulate one of "
                "those instead."
            )
        words = [word for line in self.table.above[-20:] for word in kinds_mentioned(line[:1000])]
        # "Profile likelihood" can head any kind, so a word counts only if the numbers bear it out.
        words = [word for word in words if word.lacks_minus or self._could_be_value(mass, value, word.kind)]
        faults = [self._contradiction(word, mass, value) for word in words]
        if faults and all(faults):
            raise InputError(faults[0])

    def _contradiction(self, name: Name, mass: int, column: int) -> str:
        """Why a column of that name is not of the kind given; empty if it is."""
        says, kind = f"The header of {self.path} says '{name.text}'", str(name.kind)
        if name.lacks_minus and not self._rises(mass, column):  # L falls at large Σ, so what rises has its minus sign
            return (
                f"{says}, and no kind of table holds ln L itself. If the column is largest at the best fit, change "
                f"its sign. Once it is smallest there, name it '{_HEADINGS[kind]}' and give --table-kind {kind}."
            )
        if kind == "density" and self._rises(mass, column):  # a "profile likelihood" is mostly given as χ² or −ln L
            return ""
        if kind != self.kind:
            return (
                f"{says}, which means {_MEANINGS[kind]}, but --table-kind is {self.kind}. Give --table-kind {kind}, or "
                "correct the header if it is wrong."
            )
        return ""

    def described(self, mass: int, value: int) -> str:
        """Which columns were read, for the result's notes."""
        factor = self.factor(mass)
        times = "" if factor == 1 else f" times {factor:g}"
        return f"Σ from {self._listed([mass])}{times}, the likelihood from {self._listed([value])}"

    def marked_as_failed(self) -> list[bool]:
        """For each row, whether a word in it, or a column such as ``converged``, says that the fit failed."""
        flags = [column for column, name in enumerate(self.names) if name.is_success_flag]
        return [
            any(map(_FAILED.fullmatch, row))
            or any(row[column].casefold() in ("0", "0.0", "false", "f", "no") for column in flags if column < len(row))
            for row in self.table.rows
        ]

    def _along_sum(self, mass: int, column: int) -> Array:
        """The sane values of a column, in order of Σ."""
        values = self.numbers(column)[np.argsort(self.numbers(mass))]
        return values[abs(values) < _ABSURD]

    def _could_be_value(self, mass: int, column: int, kind: str | None = None) -> bool:
        """Whether the likelihood would have fallen at all, by Δχ² = 1, at the largest Σ."""
        values, kind = self._along_sum(mass, column), kind or self.kind
        if not len(values):
            return False
        if kind == "density":
            return bool(values.min() >= 0 and values[-1] < np.exp(-0.5) * values.max())
        return bool(values[-1] - values.min() > (1.0 if kind == "chi2" else 0.5))

    def _rises(self, mass: int, column: int) -> bool:
        values = self._along_sum(mass, column)
        return len(values) > 0 and bool(values[-1] > (values.min() + values.max()) / 2)

    def _same(self, first: int, second: int) -> bool:
        """Whether two columns give one likelihood."""
        a, b = self.numbers(first), self.numbers(second)
        sane = (abs(a) < _ABSURD) & (abs(b) < _ABSURD)
        if not sane.any():
            return False
        if self.kind == "density":
            return np.allclose(a[sane] * b[sane].max(), b[sane] * a[sane].max(), rtol=_SAME_VALUE, atol=0)
        return bool(np.ptp(a[sane] - b[sane]) <= _SAME_VALUE)

    def _listed(self, columns: list[int]) -> str:
        names = [str(each + 1) if self.names[each] is _UNNAMED else f"'{self.names[each].text}'" for each in columns]
        return f"the column {names[0]}" if len(names) == 1 else f"the columns {', '.join(names[:-1])} and {names[-1]}"

    def _name_them(self) -> str:
        return f"Name every column in a line above the numbers: Σ as 'mnu', the value as '{_HEADINGS[self.kind]}'."


def _counts_rows(values: Array) -> bool:
    """Whether these are distinct whole numbers, as an index is even after sorting or filtering."""
    return bool((values == np.round(values)).all()) and len(np.unique(values)) == len(values)


def _counts_thousands(table: NumberTable) -> bool:
    """Whether commas seem to have cut numbers such as 2,790.5 in two."""
    return all(re.search(r",\d{1,3},\d{3}\b", ",".join(row)) for row in table.rows[-3:])


def _is_even(values: Array) -> bool:
    """Whether the values form a grid of equal steps, in any order."""
    steps = np.diff(np.unique(values[np.isfinite(values)]))
    return len(steps) >= max(3, len(values) / 2) and bool(np.ptp(steps) < 0.02 * steps.mean())


def _is_sorted(values: Array) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    return bool((steps >= 0).all() or (steps <= 0).all())
