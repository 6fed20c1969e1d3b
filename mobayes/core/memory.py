"""The cap on memory that a batch system or ``ulimit -v`` sets."""

import math
import sys


def memory_cap() -> float:
    """The bytes of address space that this process may take."""
    if sys.platform != "win32":
        import resource

        limit, _ = resource.getrlimit(resource.RLIMIT_AS)
        if limit != resource.RLIM_INFINITY:
            return limit
    return math.inf
