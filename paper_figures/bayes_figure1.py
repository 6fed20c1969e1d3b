"""Figure 1 of arXiv:2205.02195: Bayes factors without the oscillation Δχ²."""

from common import PAPER_PRIORS, arguments, results, save

import mobayes

args = arguments(__doc__, job=True)
save(mobayes.plot(results(args.job, PAPER_PRIORS)), args.out, "bayes_figure1")
