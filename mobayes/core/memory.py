"""The cap on memory that a batch system or ``ulimit -v`` sets."""

import math
import sys

from mobayes.core.errors import InputError

_OWN_BYTES = 600e6  # of address space, for Python and the libraries


def memory_cap() -> float:
    """The bytes of address space that this process may take."""
    if sys.platform != "win32":
        import resource

        limit, _ = resource.getrlimit(resource.RLIMIT_AS)
        if limit != resource.RLIM_INFINITY:
            return limit
    return math.inf


def check_room(count: int, bytes_each: float, what: str, advice: str = "ask for fewer") -> None:
    """Refuse ``count`` things that the cap has no room for, rather than fail after hours."""
    most = max((memory_cap() - _OWN_BYTES) / bytes_each, 1)
    if count > most:
        raise InputError(
            f"This process's limit of {memory_cap() / 1e9:.1f} GB (ulimit -v) leaves room for {int(most):,} {what}, "
            f"not {count:,}. Allow it more, or {advice}."
        )
