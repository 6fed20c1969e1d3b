"""What the figures draw: their artists' data, their text, and the fonts in their files."""

import json
import re
from dataclasses import replace
from functools import cache
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy.integrate import cumulative_trapezoid
from scipy.stats import norm

import mobayes
from mobayes.present.figures import labels
from mobayes.present.figures.scales import add_odds_scales
from mobayes.present.figures.style import prior_looks

TODAY = "nufit6.0+desi-dr2"
CHAIN = "nufit6.0+sum-chain(base_mnu_plikHM_TTTEEE_lowl_lowE_zlinP_{})"


@cache
def table():
    return mobayes.table(None, ["osc+cosmo09", TODAY])


@cache
def band():
    return mobayes.robust(TODAY, near=["A"])


@cache
def posteriors():
    return [mobayes.posterior(prior, TODAY) for prior in "AD"]


def twenty():
    return [replace(each, label=CHAIN.format(row)) for row in range(20) for each in table().select(data=TODAY)]


def moved(result, ln_b):
    return replace(result, IO=replace(result.IO, ln_z=result.NO.ln_z - ln_b))


FIGURES = {
    "forest": lambda **how: mobayes.plot_forest(table(), {TODAY: band()}, **how),
    "twenty": lambda **how: mobayes.plot(twenty(), **how),
    "extreme": lambda **how: mobayes.plot_forest([moved(table()[0], 3000), moved(table()[1], -80)], **how),
    "bayes": lambda **how: mobayes.plot(table(), **how),
    "kl": lambda **how: mobayes.plot(table(), "kl", **how),
    "posterior": lambda **how: mobayes.plot_posterior(posteriors()[0], **how),
    "overlay": lambda **how: mobayes.plot_posterior(posteriors(), **how),
    "explain": lambda **how: mobayes.plot_explanation(mobayes.explain("D", TODAY), **how),
    "robust": lambda **how: mobayes.plot_robustness(band(), **how),
    "scan": lambda **how: mobayes.plot(mobayes.scan("bounds-lo", (1e-6, 3e-5), ["D"], TODAY, points=3), **how),
    "forecast": lambda **how: mobayes.plot(
        mobayes.scan("sum-error", (0.01, 0.05), ["D", "E", "D-linear"], "osc", points=2, true_ordering="NO"), **how
    ),
    "map": lambda **how: mobayes.plot(
        mobayes.scan(("desi-dr2.mean", "desi-dr2.sd"), ((-0.1, 0.1), (0.02, 0.1)), [*"DEB"], TODAY, points=3),
        **how,
    ),
}


def tick_labels(axis):
    low, high = sorted(axis.get_view_interval())
    ticks = [tick for tick in (*axis.get_major_ticks(), *axis.get_minor_ticks()) if low <= tick.get_loc() <= high]
    shown = [label for tick in ticks for label in (tick.label1, tick.label2) if label.get_visible()]
    return [label for label in shown if label.get_text() and axis.get_visible()]


def assert_fit_to_print(figure):
    """No title, no type under 7 points, nothing cut off, no tick label on another and no legend on a panel."""
    FigureCanvasAgg(figure).draw()
    assert not figure.get_suptitle()
    assert all(7 <= text.get_fontsize() <= 9 for text in figure.findobj(Text) if text.get_text())
    whole = figure.get_tightbbox()
    assert min(whole.x0, whole.y0, figure.get_figwidth() - whole.x1, figure.get_figheight() - whole.y1) > -0.01
    every = [*figure.axes, *(child for axes in figure.axes for child in axes.child_axes)]
    ticks = [label for axes in every for axis in (axes.xaxis, axes.yaxis) for label in tick_labels(axis)]
    boxes = [(label.get_text(), label.get_window_extent().padded(-1)) for label in ticks]
    assert [(a, b) for (a, first), (b, second) in combinations(boxes, 2) if first.overlaps(second)] == []
    (legend,) = figure.legends or [None]
    assert all(axes.get_legend() is None for axes in figure.axes)
    assert legend is None or not any(legend.get_window_extent().overlaps(axes.bbox) for axes in figure.axes)


@pytest.mark.parametrize(("width", "inches"), [("column", 3.4), ("page", 7)])
@pytest.mark.parametrize("name", FIGURES)
def test_figures_are_fit_to_print(name, width, inches):
    figure = FIGURES[name](width=width)
    assert figure.get_figwidth() == inches
    assert figure.get_figheight() < 9.2  # the text of a journal's page is 9.25 inches high
    assert_fit_to_print(figure)


def markers(axes):
    """By prior. A label reads "Prior A: what it is"."""
    named = [(line.get_label().partition(":")[0], line) for line in axes.lines]
    return {label.removeprefix("Prior "): line for label, line in named if label.startswith("Prior ")}


def row_names(figure):
    return [text.get_text().removesuffix("*") for text in figure.axes[0].get_yticklabels()]


def test_forest_puts_markers_bands_and_sigmas_in_their_places():
    (axes,) = FIGURES["forest"]().axes
    for result in table():
        line, row = markers(axes)[result.param], row_names(axes.figure).index(result.label)
        assert line.get_xdata()[row] == result.ln_b
        assert np.abs(axes.get_yticks() - line.get_ydata()[row]).argmin() == row
    for patch, name in zip(axes.patches, ("any", "decreasing"), strict=True):
        assert [patch.get_x(), patch.get_x() + patch.get_width()] == pytest.approx(band()[name].ln_b)
        assert patch.get_center()[1] == pytest.approx(axes.get_yticks()[1])
    (top,) = axes.child_axes
    for text, ln_b in zip(top.get_xticklabels(), top.get_xticks(), strict=True):
        assert norm.isf(0.5 / (1 + np.exp(ln_b))) == pytest.approx(float(text.get_text().removesuffix("σ")))


@pytest.mark.parametrize("name", ["forest", "extreme", "bayes"])
def test_the_scale_of_sigma_lies_on_that_of_ln_b_even_after_a_zoom(name):
    figure = FIGURES[name]()
    axes, along = figure.axes[0], int(name == "bayes")
    scale = figure.axes[-1] if along else axes.child_axes[0]
    for _ in range(2):
        FigureCanvasAgg(figure).draw()
        points = [(2, 2), (50, 50)]
        assert scale.transData.transform(points)[:, along] == pytest.approx(axes.transData.transform(points)[:, along])
        (axes.set_ylim if along else axes.set_xlim)(1, 70)


def test_the_forest_marks_a_bad_fit():
    (axes,) = FIGURES["forest"]().axes
    assert [text.get_text() for text in axes.get_yticklabels()] == ["osc+cosmo09", f"{TODAY}*"]
    hollow = [line for line in axes.lines if line.get_markerfacecolor() == "white"]
    assert [line.get_xdata()[0] for line in hollow] == [each.ln_b for each in table().select(data=TODAY)]
    assert "fits badly" in axes.figure.legends[0].get_texts()[-1].get_text()


def test_an_endless_band_gets_an_arrowhead():
    first, *others = band().classes
    endless = replace(band(), classes=[replace(first, high=replace(first.high, ln_b=np.inf)), *others])
    (axes,) = mobayes.plot_forest(endless).axes
    assert [line.get_xdata()[0] for line in axes.lines if line.get_marker() == ">"] == [axes.get_xlim()[1]]


def test_different_results_under_one_label_do_not_share_a_row():
    own = table().select(data=TODAY)
    others = [moved(each, each.ln_b + 1) for each in own]
    assert row_names(mobayes.plot_forest([*own, *own, band()])) == [TODAY]
    assert row_names(mobayes.plot_forest([*own, *others])) == [TODAY, f"{TODAY} (2)"]
    assert row_names(mobayes.plot_forest([*others, band()])) == [TODAY, f"{TODAY} (2)"]


def test_overlaid_curves_are_normalised_and_on_their_axes():
    figure = mobayes.plot_posterior(posteriors())
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["Prior A", "Prior D"]
    for axes, name in zip(figure.axes, ("lightest", "sum", "m_beta", "m_betabeta"), strict=True):
        for line, posterior in zip(axes.lines, posteriors(), strict=True):
            x, density = line.get_data()
            shares = cumulative_trapezoid(density, np.log10(x) if axes.get_xscale() == "log" else x, initial=0)
            assert 0.98 <= shares[-1] <= 1.001
            assert np.interp(posterior.summary("combined")[name]["median"], x, shares) == pytest.approx(0.5, abs=0.02)
    assert (figure.axes[0].get_xscale(), figure.axes[1].get_yscale()) == ("log", "log")


@pytest.mark.parametrize("text", ["<b>&_50%$", r"$\bad{$ and $x$", "=ΛCDM ν", "_first", r"a\$b$"])
def test_labels_stay_text(text, tmp_path):
    results = [replace(each, label=text, tex=r"$\unknown{$") for each in table()[:1]]
    for kind in ("bayes", "forest"):
        with matplotlib.rc_context({"svg.fonttype": "none", "text.usetex": True}):
            mobayes.plot(results, kind).savefig(tmp_path / "figure.svg")
        written = (tmp_path / "figure.svg").read_text(encoding="utf-8")
        assert text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;") + "</text>" in written


def test_file_names_are_shortened_unless_they_then_look_alike():
    assert labels.name(CHAIN.format(10), 9) == "nufit6.0+chain base_mnu_p…E_zlinP_10"
    alike = [CHAIN.format(1), CHAIN.format(1).replace("TTTEEE", "TT")]
    assert list(labels.names(dict.fromkeys(alike, ""), 9).values()) == alike


def test_scans_and_maps_use_markup_when_live_and_saved(cli, tmp_path):
    presets = tmp_path / "own.toml"
    presets.write_text('[mine]\nbased_on = "desi-dr2"\nlabel = "Mine"\ntex = \'$\\Lambda$CDM\'\n')
    cases = ("--param", "D", "--data", "osc", "--data", "osc+mine", "--presets", presets, "--points", 2)
    first, second = ("--over", "delta-chi2", "--range", 0, 5), ("--over", "bounds-hi", "--range", 1, 5)
    for over in (first, first + second):
        (tmp_path / "saved.json").write_text(cli.ok("scan", *over, *cases, "--json"))
        figure = mobayes.plot(mobayes.load_results(tmp_path / "saved.json"))
        assert any(r"$\Lambda$CDM" in axes.get_title() for axes in figure.axes)


def test_no_two_priors_look_alike_in_grey():
    looks = prior_looks(["mine", "A", "D", "D bounds=[1e-05, 1]", "B", "C", "E"]).values()
    assert len({each.marker for each in looks}) == len({each.dashes for each in looks}) == 7


@pytest.mark.parametrize("limits", [(-0.5, 0.6), (-1, 1), (-40, 40), (5.3, 5.6), (-3, -2), (0, 900)])
def test_sigma_ticks_are_right_and_never_a_fraction_for_both_orderings(limits):
    axes = Figure().subplots()
    axes.set_ylim(limits)
    add_odds_scales(axes, probability=False)
    side = axes.figure.axes[1]
    sigmas = [float(text.get_text().partition("σ")[0]) for text in side.get_yticklabels()]
    assert norm.logsf(sigmas) == pytest.approx(np.log(0.5) - np.logaddexp(0, np.abs(side.get_yticks())))
    assert all(sigma >= 1 for sigma in sigmas)
    assert len(sigmas) >= 2 or max(limits) < 1


def font_types(path):
    return set(re.findall(rb"/Subtype /(Type3|Type1|CIDFontType2)|/FontType (3|42) def", path.read_bytes()))


def test_fonts_are_truetype_however_a_figure_is_saved(tmp_path):
    before, figure, own = dict(matplotlib.rcParams), mobayes.plot(table()), Figure()
    mobayes.plot_forest(table(), ax=own.subplots())
    figure.savefig(tmp_path / "a.pdf")
    mobayes.save_figure(own, tmp_path / "b.pdf")
    assert font_types(tmp_path / "a.pdf") == font_types(tmp_path / "b.pdf") == {(b"CIDFontType2", b"")}
    figure.savefig(tmp_path / "a.eps")
    assert font_types(tmp_path / "a.eps") == {(b"", b"42")}
    with PdfPages(tmp_path / "pages.pdf") as pages:  # its fonts are the user's choice, and the text must match them
        pages.savefig(figure)
    assert font_types(tmp_path / "pages.pdf") == {(b"Type3", b"")}
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize(
    ("name", "count"), [("forest", 1), ("bayes", 1), ("kl", 2), ("overlay", 4), ("robust", 3), ("scan", 1), ("map", 3)]
)
def test_the_callers_axes_are_drawn_on(name, count):
    figure = Figure(figsize=(8, 5))
    *panels, spare = figure.subplots(1, count + 1)
    assert FIGURES[name](ax=panels[0] if count == 1 else panels) is figure
    assert all(axes.has_data() for axes in panels)
    assert not spare.has_data()
    assert list(figure.get_size_inches()) == [8, 5]
    with pytest.raises(mobayes.InputError, match=f"needs {count} axes"):
        FIGURES[name](ax=[*panels, spare])


@pytest.fixture(autouse=True)
def in_a_scratch_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def test_plot_joins_files_and_draws_saved_bands(cli, drawn, tmp_path):
    for name, result in (("a", table().select(data="osc+cosmo09")), ("b", table().select(data=TODAY)), ("c", band())):
        (tmp_path / f"{name}.json").write_text(result.to_json())
    cli.ok("plot", "a.json", "b.json", "c.json", "-o", "f.pdf", "--width", "Column")
    assert (row_names(drawn[0]), drawn[0].get_figwidth()) == (["osc+cosmo09", TODAY], 3.4)
    assert drawn[0].axes[0].patches[0].get_x() == pytest.approx(band()["any"].ln_b[0])
    cli.ok("plot", "a.json", "c.json", "-o", "f.pdf", "--data", TODAY, "--param", "d")
    assert (row_names(drawn[1]), list(markers(drawn[1].axes[0]))) == ([TODAY], ["D"])
    assert "forest" in cli.refuses("plot", "a.json", "c.json", "-o", "f.pdf", "--kind", "kl")
    assert "column" in cli.refuses("plot", "a.json", "-o", "f.pdf", "--width", "wide")


def test_posterior_overlays_repeated_priors(cli, drawn):
    line = ("posterior", "--param", "A", "--param", "D", "--data", TODAY)
    records = cli.json(*line, "--kind", "sum", "--ordering", "io", "-o", "f.pdf")
    assert records == [json.loads(each.to_json()) for each in posteriors()]
    assert [0.095 < curve.get_xdata()[0] < 0.1 for curve in drawn[0].axes[0].lines] == [True, True]
    assert "one posterior" in cli.refuses(*line, "--samples", "masses")
