"""A result that is missing from a table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Refusal:
    """A row that could not be computed: the labels of its prior and its data, and why."""

    param: str
    label: str
    reason: str
