"""Figure 1 of arXiv:2205.02195: Bayes factors without the oscillation Δχ²."""

from common import PAPER_PRIORS, arguments, save

import mobayes

args = arguments(__doc__)
save(mobayes.plot(mobayes.table(PAPER_PRIORS)), args.out, "bayes_figure1")
