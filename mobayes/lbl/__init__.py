"""The long-baseline study of arXiv:2606.03745: a network, a likelihood fit and the exact Bayes factor."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
