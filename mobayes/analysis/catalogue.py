"""What can be named."""

from mobayes.engines import ENGINES
from mobayes.files import PathLike
from mobayes.model.presets import presets as built_in
from mobayes.model.priors import PRIORS
from mobayes.readers.presets import read_presets


def catalogue(presets: PathLike | None = None) -> dict[str, list[dict[str, str]]]:
    """The priors, data sets and engines, each with its name, description and source. ``presets`` adds a file's."""
    data = built_in() | ({} if presets is None else read_presets(presets))
    entries = {
        "priors": [(name, prior.description, prior.source) for name, prior in PRIORS.items()],
        "data": [(name, term.description, term.source) for name, term in data.items()],
        "engines": [(name, description, source) for name, (_, description, source) in ENGINES.items()],
    }
    keys = ("name", "description", "source")
    return {group: [dict(zip(keys, row, strict=True)) for row in rows] for group, rows in entries.items()}
