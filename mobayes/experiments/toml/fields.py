"""What the tables of experiment files have in common."""

from itertools import pairwise
from typing import Annotated

import msgspec
from msgspec import Meta

Fraction = Annotated[float, Meta(ge=0, le=1)]
Number = Annotated[float, Meta(ge=-1e3, le=1e3)]
Splitting = Annotated[float, Meta(ge=2e-4, le=0.02)]
SolarSplitting = Annotated[float, Meta(ge=0, le=1.9e-4)]
Exposure = Annotated[float, Meta(gt=0, le=1e6)]
Name = Annotated[str, Meta(min_length=1, max_length=100)]


class Section(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Defaults are left out of ``to_dict``, so a new field does not change the digest of a file without it."""


def require(condition: object, message: str) -> None:
    """msgspec adds the place in the file to the message."""
    if not condition:
        raise ValueError(message)


def increasing(values: tuple[float, ...]) -> bool:
    return len(values) > 1 and all(a < b for a, b in pairwise(values))
