"""The range of ln B over classes of priors, against the reference and against priors drawn from each class."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.special import logsumexp

import mobayes
from helpers import reference
from mobayes.cli import main
from mobayes.physics.masses import Points
from synthetic import SHAPES, chain

DATA = "nufit6.0+desi-dr2"
OSC = mobayes.likelihood("osc")


def custom(function):
    return OSC + mobayes.Custom(function, name="mine")


def direct(data, masses, prior=None):
    """[ordering, mass]: ln L(m) by the trapezoid rule over the splittings."""
    likelihood, found = mobayes.likelihood(data), []
    for ordering in ("NO", "IO"):
        small, large = (np.linspace(*edges, 21) for edges in likelihood.oscillation.window(ordering))
        mass, dm21, dm31 = np.broadcast_arrays(np.asarray(masses)[:, None, None], small[:, None], large)
        log_f = likelihood.log_likelihood(mobayes.Masses.from_lightest(ordering, mass, dm21, dm31))
        if prior:
            log_f = log_f + mobayes.get_prior(prior).log_density(Points(ordering, np.log(mass), dm21, dm31))
        found.append(logsumexp(log_f, axis=(1, 2)) + np.log(np.ptp(small) * np.ptp(large)))
    return np.array(found)


def ln_b(log_l, weights):
    return logsumexp(log_l[0], b=weights) - logsumexp(log_l[1], b=weights)


def middles(low, high, count):
    return low + (high - low) * (np.arange(count) + 0.5) / count


@pytest.mark.parametrize("row", reference("classes.csv"), ids=lambda row: f"{row['data']}-{row['class']}")
def test_reference(row):
    near = [row["class"].removeprefix("near-")] if row["class"].startswith("near") else []
    found = mobayes.robust(row["data"], up_to=row["up_to"] or None, near=near)[row["class"]]
    assert found.ln_b == pytest.approx((row["ln_b_low"], row["ln_b_high"]), abs=2e-4)


@pytest.mark.parametrize("data", [DATA, "osc+cosmo09"])
def test_random_priors_lie_inside_and_the_extremes_reach_the_ends(data):
    rng, found, masses = np.random.default_rng(1), mobayes.robust(data, up_to=0.2), middles(0, 0.2, 1000)
    log_l = direct(data, masses)
    for _ in range(100):
        spiky = np.zeros(len(masses))
        spiky[rng.choice(len(masses), rng.integers(1, 6), replace=False)] = 1
        spiky *= rng.lognormal(0, 3, len(masses))
        for name, weights in (("any", spiky), ("decreasing", np.cumsum(spiky[::-1])[::-1])):
            assert found[name].low.ln_b - 1e-4 < ln_b(log_l, weights) < found[name].high.ln_b + 1e-4
    for each in found.classes:
        for end in (each.low, each.high):
            own = direct(data, middles(*end.prior.masses[0], 500))
            assert ln_b(own, None) == pytest.approx(end.ln_b, abs=1e-4)


@pytest.mark.parametrize(("prior", "factor"), [("D", 10), ("D-linear", 1000), ("E", 3)])
def test_random_reweightings_lie_inside_and_the_extremes_reach_the_ends(prior, factor):
    rng, found = np.random.default_rng(2), mobayes.robust(DATA, near=prior, factor=factor)[f"near-{prior}"]
    masses = np.exp(middles(np.log(1e-6), np.log(0.3), 2000))
    log_f = direct(DATA, masses, prior)
    for _ in range(100):
        pieces = np.searchsorted(np.sort(rng.choice(masses, 4)), masses)
        weights = factor ** rng.beta(0.3, 0.3, 5)[pieces]
        assert found.low.ln_b - 2e-4 < ln_b(log_f, weights) < found.high.ln_b + 2e-4
    for end in (found.low, found.high):
        raised = np.any([(low < masses) & (masses < high) for low, high in end.prior.masses], axis=0)
        assert ln_b(log_f, np.where(raised, factor, 1)) == pytest.approx(end.ln_b, abs=2e-4)


def test_a_factor_of_one_leaves_the_prior_itself():
    found = mobayes.robust(DATA, near="B", factor=1)["near-B"]
    assert found.ln_b == pytest.approx([mobayes.evidence("B", DATA).ln_b] * 2, abs=1e-4)
    assert str(found.low.prior) == "prior B itself"


def test_default_range_and_best_fits():
    found = mobayes.robust(DATA)
    assert direct(DATA, [0]).max() - direct(DATA, [found.up_to]).max() == pytest.approx(8, abs=0.01)
    fits = mobayes.explain("D", DATA).tension
    assert found.delta_chi2 == pytest.approx(6.1 + fits["IO"].delta_chi2 - fits["NO"].delta_chi2, abs=1e-3)
    assert mobayes.robust("osc").up_to == 1
    far = mobayes.robust(DATA, up_to=30)["any"].low  # where L underflows
    assert far.ln_b == pytest.approx(ln_b(direct(DATA, [30]), None), abs=1e-3)


def test_a_strong_pull_on_the_splittings():
    options = {"sum_gaussian": (0, 0.003)}
    narrow = mobayes.evidence("D-linear", "osc", bounds=(1e-12, 10), **options).ln_b
    low, high = mobayes.robust("osc", **options)["decreasing"].ln_b
    assert low - 1e-3 < narrow < high + 1e-3


def test_a_narrow_feature_of_a_users_function_sets_a_bound():
    data = custom(lambda m: (m.ordering == "NO") * 3 * np.exp(-0.5 * ((m.lightest - 0.2) / 0.0005) ** 2))
    found = mobayes.robust(data)["any"]
    assert found.ln_b == pytest.approx((0, 3), abs=1e-3)
    assert found.high.prior.masses[0][0] == pytest.approx(0.2, abs=2e-5)


@pytest.mark.parametrize("chains", [4, pytest.param(40, marks=pytest.mark.full)])
def test_errors_from_a_chain_cover_the_truth(chains):
    pulls = []
    for data, shape, start in (("osc", "desi", 0), ("osc", "planck", 0.06), ("osc", "flat-top", 0)):
        for seed in range(chains):
            values, weights = chain(SHAPES[shape], 5000, seed, start=start)
            found = mobayes.robust(OSC + mobayes.sum_samples(values, weights))
            masses = np.linspace(found.down_to, found.up_to, 401)
            at = [mobayes.Masses.from_lightest(each, masses, *OSC.oscillation.best_fit(each)) for each in ("NO", "IO")]
            assert values.min() - 1e-3 < at[0].total[0] < at[1].total[-1] < values.max()
            log_l = direct(data, [0]) + [SHAPES[shape](each.total) for each in at]
            running = np.logaddexp.accumulate(log_l, axis=1)
            for each, ratio in zip(found.classes, (log_l[0] - log_l[1], running[0] - running[1]), strict=True):
                pulls.append((np.array(each.ln_b) - [ratio.min(), ratio.max()]) / each.ln_b_error)
    assert (np.abs(pulls) < 2).mean(axis=0).min() >= (0.9 if chains > 10 else 0.8)
    assert np.std(pulls) > 0.3


def test_a_range_that_a_table_does_not_cover_is_refused():
    sums = np.linspace(0.06, 0.3, 25)
    data = OSC + mobayes.sum_table(sums, -2 * SHAPES["bound-0.12"](sums), "chi2")
    found = mobayes.robust(data)
    assert 0.001 < found.down_to < 0.002
    assert "say nothing of lighter" in str(found)
    with pytest.raises(mobayes.InputError, match=r"ends at Σ = 0\.3 eV"):
        mobayes.robust(data, up_to=0.1)
    late = mobayes.sum_table(sums[6:], -2 * SHAPES["bound-0.12"](sums[6:]), "chi2")
    with pytest.raises(mobayes.InputError, match=r"starts at Σ = 0\.12 eV"):
        mobayes.robust(OSC + late)


def test_command(tmp_path, drawn):
    arguments = ["robust", "--data", DATA, "--up-to", "0.5", "--near", "d", "--prior-odds", "0.1", "--json"]
    done = CliRunner().invoke(main, [*arguments, "-o", str(tmp_path / "classes.png")])
    record = json.loads(done.stdout)
    assert record["up_to"] == 0.5
    assert [each["name"] for each in record["classes"]] == ["any", "decreasing", "near-D"]
    first = record["classes"][0]
    assert "between 143 and 272" in first["sentence"]
    assert first["sigma"][0] == pytest.approx(mobayes.convert(ln_b=first["ln_b"][0] + np.log(0.1)).sigma)
    assert {"NO", "IO", "Prior A", "Any prior on the lightest mass"} <= {
        text.get_text() for text in drawn[0].legends[0].get_texts()
    }


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("--factor 0.5", "at least 1"), ("--factor nan", "finite"), ("--up-to 0", "positive"), ("--near Q", "Unknown")],
)
def test_bad_input(arguments, cause):
    done = CliRunner().invoke(main, ["robust", "--data", DATA, *arguments.split()])
    assert done.exit_code == 2
    assert cause in done.stderr


def test_explain_gives_the_range_or_goes_on_without_it(monkeypatch):
    found = mobayes.explain("D", DATA)
    assert found.any_prior.ln_b == mobayes.robust(DATA)["any"].ln_b
    assert "ln B from 5.317 to 5.606" in str(found)
    monkeypatch.setattr("mobayes.analyses.robustness._QUICK", 10)
    without = mobayes.explain("D", DATA)
    assert without.to_dict()["any_prior"] is None
    assert "`mobayes robust`" in str(without)


def test_a_range_whose_ends_read_the_same_is_one_value():
    sentence = mobayes.robust("nufit6.1")["any"].sentence
    assert "NO over IO equal to 19.6: 1.97σ for NO, two-sided" in sentence


def test_a_users_prior_goes_by_its_label(tmp_path):
    (tmp_path / "priors.toml").write_text(
        '[light]\ntype = "prior"\nvariable = "lightest"\ndist = "expon"\nscale = 0.01\nlabel = "Falling"\n'
    )
    found = mobayes.robust(DATA, near="light", presets=tmp_path / "priors.toml")
    assert "prior Falling times any function" in found["near-light"].sentence
    (tmp_path / "saved.json").write_text(found.to_json())
    for figure in (mobayes.plot_robustness(found), mobayes.plot_forest(mobayes.load_results(tmp_path / "saved.json"))):
        legend = [text.get_text() for text in figure.legends[0].get_texts()]
        assert {"Falling", "Priors close to Falling"} <= {text.removeprefix("Prior ") for text in legend}
        assert not any(text.endswith(" light") for text in legend)


def test_cite_takes_the_result():
    assert mobayes.cite(mobayes.robust(DATA)) == mobayes.cite(data=DATA)
