"""Figure 3 of arXiv:2606.03745: Δχ² of both orderings for the Asimov spectrum of NO at 2.45e-3 eV²."""

import numpy as np
from common import STYLES, arguments, new_figure, save

from mobayes import lbl

args, figure, asimov = arguments(__doc__), new_figure("column", 3.0), lbl.asimov("NO", dm32=2.45e-3)
axes, size = figure.subplots(), np.linspace(2.38e-3, 2.57e-3, 150)
for ordering, sign in (("NO", 1), ("IO", -1)):
    axes.plot(1e3 * size, asimov.profile(sign * size), label=ordering, **STYLES[ordering])
label = f"Δχ² = {asimov.delta_chi2:.4f}, error rate {asimov.error_rate:.0%}"
axes.plot(-1e3 * asimov.dm32_wrong, asimov.delta_chi2, "o", color="0.2", label=label)
axes.set(xlabel=r"$|\Delta m^2_{32}|$ [$10^{-3}$ eV$^2$]", ylabel="Δχ²", ylim=(0, 6))
figure.legend(frameon=False, loc="outside upper center", ncols=2)
save(figure, args.out, "network_figure3")
