"""What a run is, apart from what anything in it is called."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any, Self

import msgspec
import numpy as np

from mobayes.core.errors import InputError

Settings = dict[str, Any]
FINGERPRINT = "dense_sha256"


@dataclass(frozen=True)
class Content:
    """The settings of a case as they read back from a file, with the fingerprint of any code of the user's."""

    prior: Settings
    terms: dict[str, Settings]  # by name, which is not among the settings
    engine: Settings

    @classmethod
    def of(cls, settings: Settings, fingerprints: list[str]) -> Self:
        """``fingerprints`` are the prior's and then each term's. Runs of version 0.1 have none."""
        settings = as_stored(settings)
        prior, *terms = parts = [settings["prior"], *settings["terms"]]
        for part, fingerprint in zip(parts, fingerprints, strict=False):
            if fingerprint:
                part[FINGERPRINT] = fingerprint
        # A tolerance sets only the error, which each run records. The directory's options guard one that was given.
        engine = without(settings["engine"], "tolerance")
        return cls(prior, {term["name"]: without(term, "name") for term in terms}, engine)

    def key(self) -> str:
        """The same for two cases if, and only if, they can share their runs."""
        text = json.dumps([self.prior, self.data_key(), self.engine], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()

    def data_key(self) -> list[str]:
        """The terms alone, in any order."""
        return sorted(json.dumps(term, sort_keys=True) for term in self.terms.values())

    @property
    def lacks_fingerprints(self) -> bool:
        """Whether it knows a user's function only by the coarse hash, which can miss a cut that has moved."""
        return any("values_sha256" in term and FINGERPRINT not in term for term in self.terms.values())


def without(settings: Settings, *names: str) -> Settings:
    return {name: value for name, value in settings.items() if name not in names}


def as_stored(value: Any) -> Any:
    """A copy in the types of JSON."""
    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=_plain))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise InputError(f"A job cannot store the setting {value!r}. Use numbers, text or arrays as fields.")
