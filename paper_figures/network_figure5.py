"""Figure 5 of arXiv:2606.03745: the network's output and ROC curve, on fresh toys like the training sample."""

import numpy as np
from common import STYLES, arguments, classifier, new_figure, save

import mobayes
from mobayes.present.figures.comparison import draw_roc

args, figure = arguments(__doc__), new_figure("column", 5.4)
study = mobayes.lbl.compare(200_000, "training", model=classifier(args.out))
top, bottom = figure.subplots(2, 1, height_ratios=(2, 3))
output = mobayes.convert(ln_b=study.ln_b["nn"]).p_no
for ordering, truth in (("NO", study.toys.is_no), ("IO", ~study.toys.is_no)):
    top.hist(
        output[truth], np.linspace(0, 1, 61), histtype="step", lw=1.5, label=f"True {ordering}", **STYLES[ordering]
    )
top.set(xlabel="Network output", ylabel="Toys")
draw_roc(bottom, study, "bayes")
draw_roc(bottom, study, "nn")
top.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
bottom.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1))
save(figure, args.out, "network_figure5")
