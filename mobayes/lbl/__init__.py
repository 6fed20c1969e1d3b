"""The long-baseline study of arXiv:2606.03745: a network, a likelihood fit and the exact Bayes factor."""

from mobayes.core.lazy import exports

__all__, __getattr__, __dir__ = exports(
    __name__,
    {
        "regression": ("two_flavour",),
        "classifier": ("load_model", "score", "train"),
        "comparison": ("compare",),
        "counts": ("counts_csv", "read_counts"),
        "experiment": ("get_experiment",),
        "fitting": ("fit",),
        "profile": ("asimov",),
        "oscillation": ("probabilities",),
        "reach": ("sensitivity",),
        "term": ("spectra_term",),
        "spectra": ("spectrum",),
        "toys": ("load_toys", "simulate"),
    },
)
