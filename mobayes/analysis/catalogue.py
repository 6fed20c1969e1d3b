"""What can be named."""

from mobayes.engines import ENGINES
from mobayes.model.presets import presets
from mobayes.model.priors import PRIORS


def catalogue() -> dict[str, list[dict[str, str]]]:
    """The priors, data sets and engines, each with its name, description and source."""
    entries = {
        "priors": [(name, prior.description, prior.source) for name, prior in PRIORS.items()],
        "data": [(name, term.description, term.source) for name, term in presets().items()],
        "engines": [(name, description, source) for name, (_, description, source) in ENGINES.items()],
    }
    keys = ("name", "description", "source")
    return {group: [dict(zip(keys, row, strict=True)) for row in rows] for group, rows in entries.items()}
