"""Our fits of the public releases beside the official ones: the figure and the numbers of docs/validation.md.

MOBAYES_TEST_DATA must name the folder of the public files. The figure is written to the path given, if there is one.
"""

import math
import os
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import uproot
from matplotlib.lines import Line2D
from scipy.interpolate import RectBivariateSpline

import mobayes
from mobayes import lbl
from mobayes.experiments.spectra import Spectra

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
import juno_207_days

if "MOBAYES_TEST_DATA" not in os.environ:
    sys.exit(print("The releases are skipped: MOBAYES_TEST_DATA is not set."))
DATA = Path(os.environ["MOBAYES_TEST_DATA"])
RELEASES = DATA / "releases"
LEVELS = (2.30, 6.18, 11.83)
OURS, THEIRS = {"color": "#0072B2", "linewidth": 1.3}, {"color": "black", "linewidth": 0.8, "linestyle": "--"}
PRESETS = {
    "daya": {"type": "release", "release": "daya-bay-2025"},
    "juno": {"type": "release", "release": "juno-2025", "path": str(RELEASES / "juno-2025")},
}
S23SQ, DM32 = r"$\sin^2\theta_{23}$", r"$|\Delta m^2_{32}|$ [$10^{-3}$ eV$^2$]"


def surface(result, ordering, names):
    """Δχ² from the best fit of both orderings. δCP is in units of π, from 0 to 2."""
    (curve,) = result.curves(ordering, names, False)
    (x, y), chi2 = curve.nodes, curve.chi2 + curve.above_best
    if names[0] == "delta":
        x, chi2 = np.append(x[:-1], x + math.tau) / math.pi, np.vstack([chi2[:-1], chi2])
    return RectBivariateSpline(x, y, chi2)


def contours(axes, x, y, chi2, style):
    line = {f"{key}s": value for key, value in style.items()}
    axes.contour(x, y, chi2.T, LEVELS, **line)


def reactor(axes, title, ours, rows, units):
    """``rows`` has the official map, and ``ours`` takes its first two columns."""
    x, y = np.unique(rows[:, 0]), np.unique(rows[:, 1])
    official = rows[np.lexsort((rows[:, 1], rows[:, 0])), 2].reshape(len(x), len(y))
    own = np.maximum(ours(x, y), 0)
    contours(axes, x, y / units, own, OURS)
    contours(axes, x, y / units, official, THEIRS)
    inside = official < LEVELS[2]
    print(f"{title}: √Δχ² differs by {np.sqrt(np.mean((own**0.5 - official**0.5)[inside] ** 2)):.2f} rms within 3σ")
    axes.set_title(title)


def beam(axes, title, ours, graphs, x, y, unit):
    """``graphs`` has the official points on each level's contour, in the figure's units."""
    contours(axes, x, y, ours(x, y * unit), OURS)
    for level in graphs:
        for points in level:
            axes.plot(*points, **THEIRS)
    on_each = [ours(*(np.hstack(level) * [[1], [unit]]), grid=False) for level in graphs]
    print(f"{title}: Δχ² on the official contours is", ", ".join(f"{v.mean():.1f} ± {v.std():.1f}" for v in on_each))
    axes.set(title=title, xlim=x[[0, -1]], ylim=y[[0, -1]])


def graphs_of(path, starts):
    with uproot.open(path) as file:
        return [[np.abs(file[key].values()) for key in file if key.startswith(start)] for start in starts]


figure, panels = plt.subplots(3, 3, figsize=(10, 8.4), layout="constrained")
panels = iter(panels.ravel())

axes, daya = next(panels), surface(mobayes.fit("daya", presets=PRESETS), "NO", ("s13sq", "dm32"))
rows = np.genfromtxt(DATA / "maps" / "DayaBay_DeltaChiSq_NO_3158days.txt", invalid_raise=False, skip_header=8)
rows = rows[np.isfinite(rows).all(axis=1)]
reactor(axes, "Daya Bay, NO", lambda x, y: daya((1 - np.sqrt(1 - x)) / 2, y), rows, 1e-3)
axes.set(xlabel=r"$\sin^2 2\theta_{13}$", ylabel=DM32)

axes, juno = next(panels), surface(mobayes.fit("juno", presets=PRESETS), "NO", ("s12sq", "dm21"))
rows = np.loadtxt(RELEASES / "juno-2025" / "fig4_JUNO_DeltaChi2_59.1days.csv", delimiter=",", skiprows=8)
reactor(axes, "JUNO, 59 days", juno, rows[:, [1, 0, 2]] * [1, 1e-5, 1], 1e-5)
axes.set(xlabel=r"$\sin^2\theta_{12}$", ylabel=r"$\Delta m^2_{21}$ [$10^{-5}$ eV$^2$]")

axes = next(panels)
with tempfile.TemporaryDirectory() as folder:
    preset = juno_207_days.write(RELEASES / "juno-2026-digitised", Path(folder))
    experiment = lbl.get_experiment(preset["experiment"])
    fit = mobayes.GlobalFit([Spectra(experiment, lbl.read_counts(preset["path"], experiment)[None])])
best = fit.best_fit("NO")
print(f"JUNO, 207 days: the deepest minimum is at dm31 = {best.point.dm31[0]:.4g}")
official, lowest = np.loadtxt(RELEASES / "juno-2026-digitised" / "dchi2_dm31.txt"), {}
for ordering, sign in (("NO", 1), ("IO", -1)):
    sizes = np.linspace(2.26e-3, 2.75e-3, 197)
    chi2 = fit.profile(ordering, "dm32", sizes - sign * best.point.dm21[0])[:, 0] - best.chi2[0]
    theirs = official[official[:, 0] * sign > 0]
    axes.plot(sizes * 1e3, chi2, **OURS | {"color": OURS["color"] if sign > 0 else "#D55E00"}, label=ordering)
    axes.plot(np.abs(theirs[:, 0]), theirs[:, 1], **THEIRS)
    near = np.flatnonzero(np.abs(sizes - 2.5e-3) < 1e-4)
    found = fit.best_fit(ordering, {"dm32": sizes[near[chi2[near].argmin()]] - sign * best.point.dm21[0]})
    point, lowest[ordering] = found.point, found.chi2[0]
    print(f"  {ordering}: s12² = {point.s12sq[0]:.4f}, dm21 = {point.dm21[0]:.4g}, dm31 = {point.dm31[0]:.4g}")
print(f"  Δχ² = {lowest['IO'] - lowest['NO']:.2f}")
axes.set(title="JUNO, 207 days (digitised)", xlabel=r"$|\Delta m^2_{31}|$ [$10^{-3}$ eV$^2$]", ylabel=r"$\Delta\chi^2$")
axes.legend(frameon=False)

nova, octants, splittings = mobayes.fit("nova2020"), np.linspace(0.33, 0.69, 100), np.linspace(2.1, 2.8, 100)
for ordering in ("NO", "IO"):
    axes, starts = next(panels), [f"{ordering}_{level}sigma" for level in (1, 2, 3)]
    graphs = graphs_of(RELEASES / "nova-2020" / f"NOvA_2020_official_contour_deltassth23_{ordering}.root", starts)
    ours = surface(nova, ordering, ("delta", "s23sq"))
    beam(axes, f"NOvA, {ordering}", ours, graphs, np.linspace(0, 2, 100), octants, 1)
    axes.set(xlabel=r"$\delta_\mathrm{CP}/\pi$", ylabel=S23SQ)
axes = next(panels)
graphs = graphs_of(
    RELEASES / "nova-2020" / "NOvA_2020_official_contour_ssth23dmsq32_NO.root", ["NO_1s", "NO_2s", "NO_3s"]
)
beam(axes, "NOvA, NO", surface(nova, "NO", ("s23sq", "dm32")), graphs, octants, splittings, 1e-3)
axes.set(xlabel=S23SQ, ylabel=DM32)

axes, starts = next(panels), [f"gr2D_th23_dm32_wRC_NH_cred{level}_" for level in (68, 955, 997)]
graphs = graphs_of(RELEASES / "t2k-2023" / "Bayesian_DataRelease.root", starts)
graphs = [[points * [[1], [1e3]] for points in level] for level in graphs]
beam(axes, "T2K, NO", surface(mobayes.fit("t2k2023"), "NO", ("s23sq", "dm32")), graphs, octants, splittings, 1e-3)
axes.set(xlabel=S23SQ, ylabel=DM32)

axes, curve = next(panels), lbl.curve("juno", exposure=19 * 365.25 / 2590, points=19, methods="llh")
sigmas, years = curve.column("sqrt_delta_chi2", "NO"), np.array([1, 2, 4, 7, 10, 19])
axes.plot(range(1, 20), sigmas, **OURS)
axes.plot(years, [1.20, 1.68, 2.35, 3.04, 3.56, 4.68], "o", color="black", markersize=3)  # arXiv:2405.18008, Fig. 7
axes.set(title="JUNO's design, NO true", xlabel="Years of running", ylabel=r"$\sqrt{\Delta\chi^2}$")
print("JUNO's design: √Δχ² =", ", ".join(f"{sigmas[year - 1]:.2f}" for year in years))

axes = next(panels)
axes.axis("off")
handles = [Line2D([], [], label="mobayes", **OURS), Line2D([], [], label="Official", **THEIRS)]
axes.legend(handles=handles, loc="center", frameon=False, title="Contours are 1σ, 2σ and 3σ")
if sys.argv[1:]:
    figure.savefig(sys.argv[1], dpi=100)
