"""Figure 6 of arXiv:2606.03745: the network's output against the fitted splitting, for 1000 toys of true IO."""

import numpy as np
from common import STYLES, arguments, classifier, new_figure, save

import mobayes

args, figure = arguments(__doc__), new_figure("page", 4.4)
study = mobayes.lbl.compare(1000, "fixed", model=classifier(args.out))
inverted, fit = ~study.toys.is_no, study.fit
output = mobayes.convert(ln_b=study.ln_b["nn"]).p_no
panels = figure.subplots(2, 2, sharex="col", sharey="row", height_ratios=(1, 3))
sides = (("IO", fit.dm32_io, fit.delta_chi2 < 0), ("NO", fit.dm32_no, fit.delta_chi2 >= 0))
for (top, bottom), (ordering, dm32, picked) in zip(panels.T, sides, strict=True):
    x, colour = 1e3 * dm32[inverted & picked], STYLES[ordering]["color"]
    top.hist(x, 25, color=colour)
    top.set_title(f"The fit picks {ordering}: {len(x)} toys")
    bottom.plot(x, output[inverted & picked], ".", ms=3, color=colour)
    bottom.axhline(np.mean(output[inverted]), color="0.3", lw=1, label=f"Mean output {np.mean(output[inverted]):.3f}")
    bottom.set(xlabel=r"Fitted $\Delta m^2_{32}$ [$10^{-3}$ eV$^2$]", ylim=(0, 1))
    bottom.locator_params(axis="x", nbins=5)
panels[1, 0].axvline(-2.527, color="0.3", linestyle=":", label="True value")
figure.legend(*panels[1, 0].get_legend_handles_labels(), frameon=False, loc="outside upper center", ncols=2)
panels[0, 0].set_ylabel("Toys")
panels[1, 0].set_ylabel("Network output")
save(figure, args.out, "network_figure6")
