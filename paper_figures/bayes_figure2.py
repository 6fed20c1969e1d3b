"""Figure 2 of arXiv:2205.02195: Bayes factors with the oscillation Δχ², at the lower end of the paper's 6.5 to 7."""

from common import PAPER_PRIORS, arguments, save

import mobayes

args = arguments(__doc__)
save(mobayes.plot(mobayes.table(PAPER_PRIORS, delta_chi2=6.5)), args.out, "bayes_figure2")
