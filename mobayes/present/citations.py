"""BibTeX for what an analysis used."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Unpack

from mobayes.analyses.explanation import Explanation
from mobayes.analyses.posteriors import Posterior
from mobayes.core.version import __version__
from mobayes.inference.engines import ENGINES
from mobayes.priors import PRIORS
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.classes import Robustness
from mobayes.results.posterior_summary import PosteriorSummary
from mobayes.results.scan import Scan
from mobayes.results.scan_map import ScanMap
from mobayes.study.analysis import DataSets
from mobayes.study.options import Options, documents_options
from mobayes.study.study import Params, Study

_ALSO = {"polychord": ("arXiv:1502.01856", "anesthetic"), "dynesty": ("anesthetic",)}  # as their authors ask
_PHASE_SPACE = "arXiv:1209.5722"  # of double-beta decay
_MOBAYES = f"""@misc{{mobayes,
  author = {{{{The mobayes developers}}}},
  title = {{{{mobayes: Bayesian evidence for the neutrino mass ordering}}}},
  howpublished = {{Python package, version {__version__}}}
}}"""

Citable = BayesFactor | Iterable[BayesFactor] | Explanation | Posterior | PosteriorSummary | Robustness | Scan | ScanMap


@documents_options
def cite(
    results: Citable | None = None,
    *,
    params: Params = None,
    data: DataSets = None,
    **options: Unpack[Options],
) -> str:
    """An entry for mobayes and each prior, data set and sampler used, and a comment for each of the user's own.

    Args:
        results: What an analysis returned. Without it, the other arguments describe the analysis.
        params: The priors, as for :func:`mobayes.table`.
        data: The data sets, likewise.
    """
    if results is None:
        study = Study(params, data, **options)
        cases = [study.case(prior, analysis) for prior, analysis in study.pairs()]
        return _bibtex((case.prior.name, case.engine.name, case.input_check.inputs) for case in cases)
    if isinstance(results, Robustness | Scan | ScanMap):
        return _bibtex(results.analyses_used())
    if isinstance(results, Explanation | Posterior | PosteriorSummary):
        results = results.result
    if isinstance(results, BayesFactor):
        results = [results]
    return _bibtex((result.param, result.engine, result.inputs) for result in results)


def _bibtex(analyses: Iterable[tuple[str, str, Iterable[dict[str, Any]]]]) -> str:
    """From the name of each analysis's prior and engine, and the records of its terms."""
    text = Path(__file__).with_name("references.bib").read_text(encoding="utf-8")
    known = dict(re.findall(r"^% (\S+)\n(@.*?^})", text, re.MULTILINE | re.DOTALL))
    entries = [_MOBAYES]
    for param, engine, inputs in analyses:
        sources = []
        of_prior = {"name": f"prior {param}", "source": PRIORS[param].source if param in PRIORS else ""}
        for record in (of_prior, *inputs):
            for source in str(record.get("source", "")).split(", "):
                if source in known:
                    sources.append(source)
                elif source or record.get("files"):
                    line = f"Cite the source of {record.get('name')} yourself{': ' + source if source else '.'}"
                    entries.append("% " + " ".join(line.replace("@", " at ").split()))  # BibTeX acts on any @
            if "matrix_elements" in record:
                sources.append(_PHASE_SPACE)
        if engine in _ALSO:
            sources += [ENGINES[engine].source, *_ALSO[engine]]
        entries += [known[source] for source in sources]
    return "\n\n".join(sorted(dict.fromkeys(entries), key=lambda entry: entry.startswith("%")))
