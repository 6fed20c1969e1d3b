"""Figure 1 of arXiv:2606.03745: appearance probabilities of neutrinos and antineutrinos as δ goes round."""

import numpy as np
from common import STYLES, arguments, new_figure, save

from mobayes import lbl

args, nova, figure = arguments(__doc__), lbl.get_experiment(), new_figure("column", 3.7)
axes, delta = figure.subplots(), np.linspace(0, 2 * np.pi, 201)
for ordering, dm32 in (("NO", 2.451e-3), ("IO", -2.527e-3)):
    mixing = (nova.s12sq, nova.s13sq, nova.NO.s23sq, delta, nova.dm21, dm32 + nova.dm21)
    x, y = lbl.probabilities(*mixing, nova.baseline, 2.0, nova.density, antineutrino=[[False], [True]])[..., 1, 0]
    axes.plot(x, y, label=ordering, **STYLES[ordering])
    for index, marker, label in ((0, "o", "0"), (50, "s", "π/2"), (100, "^", "π"), (150, "D", "3π/2")):
        axes.plot(x[index], y[index], marker, color="0.2", label=f"δ = {label}" if ordering == "IO" else None)
axes.set(xlabel=r"$P(\nu_\mu \to \nu_e)$", ylabel=r"$P(\bar\nu_\mu \to \bar\nu_e)$", aspect=1)
figure.legend(frameon=False, loc="outside upper center", ncols=3, title="810 km, 2 GeV")
save(figure, args.out, "network_figure1")
