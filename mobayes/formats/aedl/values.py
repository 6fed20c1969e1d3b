"""The values of AEDL, and blocks of them, from which each is taken with a check of its kind."""

import difflib
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mobayes.core.errors import InputError
from mobayes.formats.aedl.source import Place
from mobayes.physics.masses import Array


class Label(NamedTuple):
    """The name of a block, without its #."""

    name: str


class Labels(NamedTuple):
    names: tuple[str, ...]


class Weighted(NamedTuple):
    """coefficient@#channel"""

    coefficient: float
    name: str


class Flavour(NamedTuple):
    number: int  # 0, 1 or 2 for e, μ or τ
    oscillates: bool


class Sign(NamedTuple):
    antineutrino: bool


class Assignment(NamedTuple):
    """What is assigned to a $setting or @key: one item, or several between colons."""

    items: tuple[Any, ...]
    place: Place


@dataclass
class Block:
    """The entries of ``kind(#name)< ... >``, or the $settings of a file."""

    title: str
    place: Place
    entries: dict[str, Assignment] = field(default_factory=dict)

    def __contains__(self, key: str) -> bool:
        return key in self.entries

    def error(self, key: str, cause: str) -> InputError:
        """An error at the line of an entry, or of the block if it lacks that entry."""
        place = self.entries[key].place if key in self else self.place
        return place.error(f"{key} of {self.title} {cause}")

    def allow_only(self, keys: Collection[str]) -> None:
        for key in self.entries:
            if key not in keys:
                nearest = difflib.get_close_matches(key, keys, n=1, cutoff=0.8)
                raise self.error(key, "is not supported." + (f" Did you mean {nearest[0]}?" if nearest else ""))

    def items(self, key: str, kind: Any, described: str, count: int | None = None) -> tuple[Any, ...]:
        if key not in self:
            raise self.error(key, "is missing.")
        items = self.entries[key].items
        if not all(isinstance(item, kind) for item in items) or count not in (None, len(items)):
            raise self.error(key, f"must be {described}.")
        return items

    def number(self, key: str, default: float | None = None) -> float:
        if key not in self and default is not None:
            return default
        return self.items(key, float, "a number", 1)[0]

    def positive(self, key: str, default: float | None = None, *, or_zero: bool = False) -> float:
        value = self.number(key, default)
        if value < 0 or (value == 0 and not or_zero):
            raise self.error(key, "must not be negative." if or_zero else "must be positive.")
        return value

    def whole(self, key: str, lowest: int, highest: int, default: int | None = None) -> int:
        value = self.number(key, default)
        if value != int(value) or not lowest <= value <= highest:
            raise self.error(key, f"must be a whole number from {lowest:,} to {highest:,}.")
        return int(value)

    def text(self, key: str) -> str:
        return self.items(key, str, "text in double quotes", 1)[0]

    def numbers(self, key: str, size: int | None = None, one_for: str = "") -> Array:
        values = self.items(key, np.ndarray, "a list of numbers in braces", 1)[0]
        if size is not None and len(values) != size:
            reason = f": one for each {one_for}" if one_for else ""
            raise self.error(key, f"has {len(values)} values, and needs {size}{reason}.")
        if not len(values):
            raise self.error(key, "is empty.")
        return values
