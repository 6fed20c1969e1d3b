"""Figure 2 of arXiv:2205.02195: Bayes factors with the oscillation Δχ², at the lower end of the paper's 6.5 to 7."""

from dataclasses import replace

from common import PAPER_PRIORS, arguments, results, save

import mobayes

DELTA_CHI2 = 6.5


def with_delta_chi2(result: mobayes.BayesFactor) -> mobayes.BayesFactor:
    """As in the paper, the Δχ² is applied afterwards, unless the result already holds one."""
    if any(term["kind"] == "Δχ²" or term.get("delta_chi2") is not None for term in result.settings["terms"]):
        return result
    inverted = replace(result.IO, ln_z=result.IO.ln_z - DELTA_CHI2 / 2)
    return replace(result, IO=inverted, likelihood=f"{result.likelihood}, Δχ² = {DELTA_CHI2}")


args = arguments(__doc__, job=True)
save(mobayes.plot(map(with_delta_chi2, results(args.job, PAPER_PRIORS))), args.out, "bayes_figure2")
