"""Figure 3 of arXiv:2205.02195: KL divergences from prior to posterior."""

from common import arguments, save

import mobayes

args = arguments(__doc__)
save(mobayes.plot(mobayes.table(), kind="kl"), args.out, "bayes_figure3")
