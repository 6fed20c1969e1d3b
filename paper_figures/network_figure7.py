"""Figure 7 of arXiv:2606.03745: the network's ROC curve and the operating points, on 1000 + 1000 fixed toys."""

from common import arguments, classifier, new_figure, save

import mobayes
from mobayes.present.figures.comparison import draw_roc

args, figure = arguments(__doc__), new_figure("column", 3.9)
study, axes = mobayes.lbl.compare(1000, "fixed", model=classifier(args.out)), figure.subplots()
draw_roc(axes, study, "bayes")
draw_roc(axes, study, "nn")
network, fit = study.metrics["nn"], study.metrics["llh"]
best = f"Network at best F1 ({network['best_f1_threshold']:.2f})"
axes.plot(network["best_f1_fpr"], network["best_f1_tpr"], "ko", label=best, clip_on=False)
axes.plot(network["fpr"], network["tpr"], "D", color="#E69F00", label="Network at 0.5")
axes.plot(fit["fpr"], fit["tpr"], "*", color="#009E73", ms=9, label="Fit")
figure.legend(frameon=False, loc="outside upper center")
save(figure, args.out, "network_figure7")
