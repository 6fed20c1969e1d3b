"""One thread for linear algebra.

The fits multiply many small matrices, which further threads do not speed up. Those threads wait for each other at every
product, so they make the work several times slower as soon as another program uses a core.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np  # noqa: F401  (the controller finds only the libraries that are loaded)
from threadpoolctl import ThreadpoolController


@contextmanager
def one_thread() -> Iterator[None]:
    """A ``with`` block or a decorator, after which the user's own number of threads holds again."""
    with _controller().limit(limits=1, user_api="blas"):
        yield


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
