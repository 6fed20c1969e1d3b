"""Profiles that are built when needed, and dropped when too many are held.

A scan over a search's own number has new profiles at every point, and comes back to each of them several times.
"""

from functools import lru_cache, partial
from weakref import WeakKeyDictionary

from mobayes.likelihoods.double_beta.profile import DecaySearch, Profile

_MOST_BYTES = 250e6
_BYTES_PER_NODE = 72  # of a profile's grid
_BYTES_OF_INTERPOLANTS = 40_000  # which live as long as their profile does


class CachedProfile:
    def __init__(self, searches: tuple[DecaySearch, ...], quantile: float | None, steps_per_width: int) -> None:
        self._build = partial(Profile, searches, quantile, steps_per_width)
        self._profile: Profile | None = None

    def get(self) -> Profile:
        profile = self._profile
        if profile is None:
            profile = self._profile = self._build()
            _BYTES[self] = _BYTES_PER_NODE * len(profile.grid) + _BYTES_OF_INTERPOLANTS
            while len(_BYTES) > 1 and sum(_BYTES.values()) > _MOST_BYTES:
                oldest = next(iter(_BYTES))
                oldest._profile = None
                del _BYTES[oldest]
        return profile


_BYTES: WeakKeyDictionary[CachedProfile, int] = WeakKeyDictionary()  # of those that are built, the oldest first


@lru_cache(maxsize=32)  # every prior, and each point of a scan over other data, needs the same one
def cached_profile(searches: tuple[DecaySearch, ...], quantile: float | None, steps_per_width: int) -> CachedProfile:
    return CachedProfile(searches, quantile, steps_per_width)
