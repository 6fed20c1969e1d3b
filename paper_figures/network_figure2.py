"""Figure 2 of arXiv:2606.03745: the four spectra for both orderings."""

import numpy as np
from common import STYLES, arguments, new_figure, save

from mobayes import lbl

TITLES = {"numu": r"$\nu_\mu$", "numubar": r"$\bar\nu_\mu$", "nue": r"$\nu_e$", "nuebar": r"$\bar\nu_e$"}

args, figure, bins = arguments(__doc__), new_figure("page", 4.8), lbl.get_experiment().bins()
for axes, (channel, title) in zip(figure.subplots(2, 2).flat, TITLES.items(), strict=True):
    own = [index for index, (name, _, _) in enumerate(bins) if name == channel]
    edges = [bins[own[0]][1], *(bins[index][2] for index in own)]
    normal, inverted = lbl.spectrum("NO")[own], lbl.spectrum("IO")[own]
    axes.stairs(normal, edges, fill=True, alpha=0.4, label="NO", **STYLES["NO"])
    axes.stairs(inverted, edges, linewidth=1.4, label="IO", zorder=3, **STYLES["IO"])
    band = {"baseline": normal - np.sqrt(normal), "hatch": "///", "linewidth": 0, "edgecolor": "0.5"}
    axes.stairs(normal + np.sqrt(normal), edges, label="Statistical error", **band)
    axes.set(xlabel="Energy [GeV]", ylabel="Events", title=title, ylim=(0, None))
figure.legend(*figure.axes[0].get_legend_handles_labels(), frameon=False, loc="outside upper center", ncols=3)
save(figure, args.out, "network_figure2")
