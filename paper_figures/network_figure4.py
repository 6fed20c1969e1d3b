"""Figure 4 of arXiv:2606.03745: the two-flavour spectrum, and the splitting by fit and by network."""

import numpy as np
from common import STYLES, arguments, new_figure, save

from mobayes import lbl

args, figure, study = arguments(__doc__), new_figure("page", 2.9), lbl.two_flavour(1000)
left, middle, right = figure.subplots(1, 3)
edges, unoscillated, oscillated = study.spectra
left.stairs(unoscillated, edges, hatch="//", label="No oscillation", **STYLES["NO"])
left.stairs(oscillated, edges, fill=True, label="Oscillated", **STYLES["IO"])
left.errorbar((edges[1:] + edges[:-1]) / 2, study.counts, np.sqrt(study.counts), fmt="ko", ms=2, label="One toy")
left.set(xlabel="Energy [GeV]", ylabel="Events")
fit, network, unit = 1e3 * study.estimates["llh"], 1e3 * study.estimates["nn"], r" [$10^{-3}$ eV$^2$]"
for values, label, style in ((fit, "Fit", STYLES["NO"]), (network, "Network", STYLES["IO"])):
    label = f"{label}: {values.mean():.3f} ± {values.std():.3f}"
    middle.hist(values, np.linspace(2.33, 2.57, 31), histtype="step", linewidth=1.2, label=label, **style)
middle.axvline(2.45, color="0.4", linestyle=":")
middle.set(xlabel=r"$\Delta m^2$" + unit, ylabel="Toys")
right.plot(fit, network, ".", ms=2, color="0.2", label=f"Correlation {study.to_dict()['correlation']:.3f}")
right.set(xlabel=r"Fit $\Delta m^2$" + unit, ylabel=r"Network $\Delta m^2$" + unit)
for axes in (left, middle, right):
    axes.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1))
save(figure, args.out, "network_figure4")
