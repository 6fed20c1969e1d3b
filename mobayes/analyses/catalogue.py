"""What can be named."""

from mobayes.core.files import PathLike
from mobayes.inference.engines import ENGINES
from mobayes.lbl.experiment import get_experiment, preset_files
from mobayes.priors import PRIORS
from mobayes.study.preset_files import read_presets
from mobayes.study.presets import built_in


def catalogue(presets: PathLike | None = None) -> dict[str, list[dict[str, str]]]:
    """The name, description and source of each prior, data set, engine and experiment. ``presets`` adds a file's."""
    data = built_in().sources | ({} if presets is None else read_presets(presets).sources)
    entries = {
        "priors": [(name, prior.description, prior.source) for name, prior in PRIORS.items()],
        "data": [(name, each.description, each.source) for name, each in data.items()],
        "engines": [(name, description, source) for name, (_, description, source) in ENGINES.items()],
        "experiments": [(name, get_experiment(name).description, "arXiv:2606.03745") for name in preset_files()],
    }
    keys = ("name", "description", "source")
    return {group: [dict(zip(keys, row, strict=True)) for row in rows] for group, rows in entries.items()}
