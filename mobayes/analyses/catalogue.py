"""What can be named."""

import textwrap
from typing import Any

from mobayes.core.files import PathLike
from mobayes.core.formatting import text_table
from mobayes.experiments.loading import preset_files
from mobayes.formats.toml import read_toml
from mobayes.inference.engines import ENGINES
from mobayes.priors import PRIORS
from mobayes.study.preset_files import read_presets
from mobayes.study.presets import built_in
from mobayes.study.sources import Source

# What each type that reads files measures, so that listing a preset reads none.
_KIND_OF_FILES = {
    "osc-map": "oscillation",
    "osc-samples": "oscillation",
    "release": "oscillation",
    "osc-table": "oscillation",
    "splitting-table": "oscillation",
    "sum-chain": "cosmology",
    "sum-table": "cosmology",
}


def catalogue(presets: PathLike | None = None) -> dict[str, list[dict[str, Any]]]:
    """The name, description and source of each prior, data set, engine and experiment. ``presets`` adds a file's.

    A data set also has its ``kind``, the experiments that it ``contains``, and what it is ``known_from``.
    """
    own = built_in() if presets is None else read_presets(presets)
    data = built_in().sources | own.sources
    return {
        "priors": [_entry(name, prior.description, prior.source) for name, prior in PRIORS.items()]
        + [_entry(name, each.summary(), each.source) for name, each in own.priors.items()],
        "data": [
            _entry(name, each.description, each.source)
            | {"kind": _kind(name, each), "contains": list(each.contains), "known_from": each.known_from}
            for name, each in data.items()
        ],
        "engines": [_entry(name, description, source) for name, (_, description, source) in ENGINES.items()],
        "experiments": [
            _entry(name, read_toml(path)["description"], "arXiv:2405.18008" if name == "juno" else "arXiv:2606.03745")
            for name, path in preset_files().items()
        ],
    }


def catalogue_text(groups: dict[str, list[dict[str, Any]]]) -> str:
    """A table for each group, and for each kind of data."""
    sections: dict[str, list[list[str]]] = {}
    for group, entries in groups.items():
        for entry in entries:
            rows = sections.setdefault(group.capitalize() + (f": {entry['kind']}" if group == "data" else ""), [])
            remarks = [f"Contains {', '.join(entry['contains'])}"] if entry.get("contains") else []
            remarks += [f"Known from {entry['known_from']}"] if entry.get("known_from") else []
            rows.append(["", entry["name"], entry["source"], entry["description"]])
            rows += [["", "", "", line] for remark in remarks for line in textwrap.wrap(remark, 80)]
    return "\n\n".join(f"{title}\n{text_table(rows, left=4)}" for title, rows in sections.items())


def _entry(name: str, description: str, source: str) -> dict[str, Any]:
    return {"name": name, "description": description, "source": source}


def _kind(name: str, source: Source) -> str:
    if source.path_fields and (source.files() or source.type in _KIND_OF_FILES):
        return _KIND_OF_FILES.get(source.type, source.type)
    return source.load(name).kind or source.type
