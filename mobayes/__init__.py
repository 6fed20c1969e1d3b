"""How strongly the data favour the normal neutrino mass ordering, and how much of that is the prior.

``__init__.pyi`` lists the public names. Each is imported on first use, so that a command loads only what it needs.
"""

import lazy_loader

from mobayes.core.version import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
