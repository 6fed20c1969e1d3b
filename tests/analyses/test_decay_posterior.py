"""The posterior of m_ββ and of the half-lives, and the chance of a discovery, against plain Monte Carlo."""

import math
from functools import cache

import anesthetic
import numpy as np
import pytest
from scipy.stats import qmc

import mobayes
from mobayes.inference.decay_sampling import draw_decays
from mobayes.physics.masses import Masses
from mobayes.present.figures.plane import credible_regions
from mobayes.study.sources.double_beta import DoubleBetaSource

ORDERINGS = ("NO", "IO")
BOX = (1e-5, 1.0)
NUCLEI = {"Xe136": (14.58e-15, 1.11, 4.77), "Ge76": (2.363e-15, 2.35, 6.34)}
REACH = ("Ge76", 2e27)


def limit(half_life):
    x = 3.8e26 / half_life
    return -2.705543 * (x + x * x) / 4


def counting(exposure, background, counts):
    def log_l(half_life):
        mean = background + math.log(2) * 6.02214076e23 * exposure / half_life
        return counts * np.log(mean / counts) - mean + counts

    return {"exposure": exposure, "background": background, "counts": counts}, log_l


SEARCHES = {
    "none": (None, lambda half_life: 0.0),
    "limit": ({"limit": 3.8e26}, limit),
    "hint": counting(1e4, 3, 8),
    "discovery": counting(1e6, 5, 405),
}


def data(search):
    """The splittings, and the search in xenon."""
    fields = SEARCHES[search][0]
    oscillation = mobayes.likelihood("nufit6.0")
    return oscillation if fields is None else oscillation + DoubleBetaSource(isotope="Xe136", **fields).load(search)


@cache
def posterior(search, probability=1.0, elements="range", **options):
    options |= {"majorana_probability": probability, "matrix_elements": elements}
    return mobayes.posterior("D", data(search), bounds=BOX, reach=[REACH], **options)


@cache
def without_searches():
    return posterior("none")


def monte_carlo(search, probability, elements, size=400_000):
    """Masses from the posterior without searches, with phases, matrix elements and nature from their priors."""
    rng, base, parts = np.random.default_rng(1), without_searches(), {}
    for ordering, prior in zip(ORDERINGS, (base.result.p_no, 1 - base.result.p_no), strict=True):
        samples = base.samples[ordering]
        rows = rng.choice(len(samples.weights), size, p=samples.weights)
        s13 = 0.02215 if ordering == "NO" else 0.02231
        shares = np.array([[0.692 * (1 - s13)], [0.308 * (1 - s13)], [s13]])
        masses = np.array([samples[name][rows] for name in ("m1", "m2", "m3")])
        m_bb = np.abs(np.sum(shares * masses * np.exp(2j * np.pi * rng.random((3, size))), axis=0))
        quantile = {"range": rng.random(size), "low": 0.0, "high": 1.0}[elements]
        columns = {"sum": masses.sum(axis=0), "m_betabeta": m_bb}
        for name, (g, low, high) in NUCLEI.items():
            columns[name] = 1 / (g * 1.27**4 * (low * (high / low) ** quantile * m_bb / 510998.95) ** 2)
        log_l = SEARCHES[search][1]
        columns["if_majorana"] = np.full(size, prior) * np.exp(log_l(columns["Xe136"]))
        columns["majorana"] = probability * columns["if_majorana"]
        columns["whole"] = columns["majorana"] + prior * (1 - probability) * np.exp(log_l(np.inf))
        parts[ordering] = columns
    return parts | {"combined": {name: np.append(parts["NO"][name], parts["IO"][name]) for name in parts["NO"]}}


def share(part, whole):
    """The ratio of two sums, and its standard error."""
    ratio = part.sum() / whole.sum()
    return ratio, np.linalg.norm(part - ratio * whole) / whole.sum()


@pytest.mark.parametrize(
    ("search", "probability", "elements"),
    [
        ("none", 0.4, "range"),
        ("limit", 1.0, "range"),
        ("limit", 0.0, "high"),
        ("hint", 0.3, "range"),
        ("discovery", 1.0, "range"),
        pytest.param("discovery", 0.5, "low", marks=pytest.mark.full),
    ],
)
def test_plain_monte_carlo_agrees(search, probability, elements):
    record = posterior(search, probability, elements).to_dict()
    for which, plain in monte_carlo(search, probability, elements).items():
        found = record[which] | record[which]["half_life"]
        for name in ("sum", "m_betabeta", "Xe136", "Ge76"):
            weights = plain["whole" if name == "sum" else "if_majorana"]
            for key, expected in (("lower_95", 0.05), ("median", 0.5), ("upper_95", 0.95)):
                below, error = share(weights * (plain[name] <= found[name][key]), weights)
                assert abs(below - expected) < 4 * math.hypot(error, 0.001), (which, name, key)
        within_reach = plain["majorana"] * (plain[REACH[0]] <= REACH[1])
        for value, part in (
            (found["p_majorana"], plain["majorana"]),
            (found["discovery"][0]["probability"], within_reach),
        ):
            expected, error = share(part, plain["whole"])
            assert abs(value - expected) < 4 * math.hypot(error, 0.001), which


@pytest.mark.parametrize("width", [0.3, 0.02, 0.003])
@pytest.mark.parametrize(("ordering", "lightest"), [("NO", 0.003), ("IO", 0.02)])
def test_a_narrow_peak_costs_no_samples(ordering, lightest, width):
    mixing, one = (0.308, 0.022), Masses.from_lightest(ordering, lightest, 7.5e-5, 2.5e-3)
    middle = np.mean(one.beta_beta_range(mixing))

    def log_l(m_bb, quantile):
        return -0.5 * ((m_bb * 4 ** (quantile - 0.5) / middle - 1) / width) ** 2

    many = Masses.from_lightest(ordering, np.full(4096, lightest), 7.5e-5, 2.5e-3)
    weights = np.exp(draw_decays(many, mixing, log_l).log_weight)
    cube = qmc.Sobol(3, seed=1).random(2**19).T
    expected = np.exp(log_l(one.beta_beta(mixing, *(2 * np.pi * cube[:2])), cube[2])).mean()
    assert weights.mean() == pytest.approx(expected, rel=0.01 + 1e-4 / width)
    assert weights.sum() ** 2 / (weights @ weights) > 0.7 * len(weights)


@pytest.mark.full
@pytest.mark.parametrize(("search", "probability"), [("limit", 0.5), ("discovery", 1.0)])
def test_a_nested_sampler_agrees_within_its_errors(search, probability):
    exact = posterior(search, probability).to_dict()
    sampled = posterior(search, probability, engine="dynesty", nlive=100).to_dict()
    for ordering in ORDERINGS:
        ours, theirs = (each[ordering] | each[ordering]["half_life"] for each in (exact, sampled))
        for name in ("m_betabeta", "Xe136"):
            for key in ("median", "upper_95"):
                assert (
                    abs(ours[name][key] - theirs[name][key]) < 5 * theirs[name][f"{key}_error"] + 0.02 * ours[name][key]
                )
        assert theirs["p_majorana"] == pytest.approx(ours["p_majorana"], abs=0.03)


def test_the_error_holds_the_shape_of_a_limit():
    def shortest(**fields):
        term = DoubleBetaSource(isotope="Xe136", **fields).load("search")
        return mobayes.posterior("D", data("none") + term, bounds=BOX).half_lives("IO")["Xe136"]["lower_95"]

    spread = shortest(coefficients=(0, 2.705543 * 3.8)) - shortest(coefficients=(2.705543 * 3.8**2, 0))
    assert posterior("limit").half_lives("IO")["Xe136"]["lower_95_error"] == pytest.approx(abs(spread) / 2, rel=0.3)


def test_exported_samples_keep_their_columns_and_mark_dirac_rows(tmp_path):
    found = posterior("hint", 0.3)
    found.save(tmp_path / "masses")
    chain = anesthetic.read_chains(str(tmp_path / "masses"))
    names = [line.split()[0] for line in (tmp_path / "masses.paramnames").read_text().splitlines()]
    assert names[:9] == ["lightest", "sum", "m_beta", "m_betabeta", "m1", "m2", "m3", "dm21", "dm31"]
    assert np.average(chain["majorana"], weights=chain.get_weights()) == pytest.approx(found.p_majorana(), abs=1e-6)
    assert np.array_equal(chain["majorana"] == 0, chain["m_betabeta"] == 0)
    median = chain[chain["majorana"] == 1]["m_betabeta"].median()
    assert median == pytest.approx(found.summary("combined")["m_betabeta"]["median"], rel=2e-3)
    assert "given for Majorana neutrinos" in str(found)
    loaded = pytest.importorskip("getdist").loadMCSamples(str(tmp_path / "masses"), no_cache=True)
    assert loaded.mean("majorana") == pytest.approx(found.p_majorana(), abs=1e-6)


def test_reach_on_the_command_line(cli):
    command = ("posterior", "--param", "D", "--data", "nufit6.0", "--bounds", *BOX)
    searches = cli.json(*command, "--reach", "76ge", 2e27, "--reach", "Xe136", 1e30)["IO"]["discovery"]
    expected = [without_searches().discovery_probability(*REACH, "IO"), 1]
    assert [each["probability"] for each in searches] == pytest.approx(expected)
    assert "Unknown isotope" in cli.refuses(*command, "--reach", "Xe137", 1e28)
    assert "positive" in cli.refuses(*command, "--reach", "Xe136", 0)
    assert "finite" in cli.refuses(*command, "--reach", "Xe136", "nan")


@pytest.mark.parametrize("search", ["limit", "discovery"])
def test_contours_hold_their_share_and_the_axes_show_them(search):
    found = posterior(search)
    (axes,) = mobayes.plot_posterior(found, "betabeta").axes
    for ordering in ORDERINGS:
        samples = found.samples[ordering]
        x, y, density, levels = credible_regions(samples)
        column = np.abs(np.log(samples["lightest"][:, None] / x)).argmin(axis=1)
        row = np.abs(np.log(samples["m_betabeta"][:, None] / y)).argmin(axis=1)
        assert [samples.weights @ (density[row, column] > level) for level in levels] == pytest.approx(
            [0.95, 0.68], abs=0.01
        )
        assert samples.weights @ (samples["lightest"] > axes.get_xlim()[0]) > 0.995
    if search == "limit":
        (band,) = axes.patches
        assert [band.get_y(), band.get_y() + band.get_height()] == pytest.approx([0.0282, 0.121], rel=3e-3)
