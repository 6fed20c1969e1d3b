"""Figure 3 of arXiv:2205.02195: KL divergences from prior to posterior."""

from common import arguments, results, save

import mobayes

args = arguments(__doc__, job=True)
save(mobayes.plot(results(args.job), kind="kl"), args.out, "bayes_figure3")
