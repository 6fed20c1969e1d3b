"""A corner plot of a sampler's posterior for both orderings, drawn by anesthetic."""

from matplotlib.figure import Figure

from mobayes.present.figures.style import ORDERING_COLOURS, set_title
from mobayes.results.bayes_factor import BayesFactor

_COLUMNS = {
    "lightest": (1, r"$m_\mathrm{lightest}$ [eV]"),
    "sum": (1, r"$\Sigma m_\nu$ [eV]"),
    "dm21": (1e5, r"$\Delta m^2_{21}$ [$10^{-5}$ eV$^2$]"),
    "abs_dm31": (1e3, r"$|\Delta m^2_{31}|$ [$10^{-3}$ eV$^2$]"),
}


def corner(result: BayesFactor) -> Figure:
    """The lightest mass, Σ and the splittings, from a sampler's ``result``."""
    from anesthetic import make_2d_axes

    figure = Figure(figsize=(7.5, 7.5), dpi=150)  # anesthetic places the axes itself
    labels = {name: label for name, (_, label) in _COLUMNS.items()}
    _, axes = make_2d_axes(list(_COLUMNS), labels=labels, upper=False, fig=figure)
    for ordering, colour in ORDERING_COLOURS.items():
        samples = getattr(result, ordering).samples()
        samples = samples[samples.get_weights() > 1e-4 * samples.get_weights().max()]
        for name, (scale, label) in _COLUMNS.items():
            samples[name] *= scale
            samples.set_label(name, label)
        kinds = {"diagonal": "hist_1d", "lower": "kde_2d"}
        samples.plot_2d(axes, kinds=kinds, label=ordering, color=colour, alpha=0.6, diagonal_kwargs={"bins": 25})
    figure.legend(*axes.iloc[-1, 0].get_legend_handles_labels(), loc=(0.7, 0.75), frameon=False)
    set_title(figure, result.title)
    figure.subplots_adjust(left=0.11, right=0.97, bottom=0.09, top=0.93)
    return figure
