"""Several oscillation measurements in one likelihood."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2

import mobayes
from helpers import reference
from mobayes.inference.fit.screening import fit_badly
from mobayes.inference.fit.tension import tension
from mobayes.physics.masses import ORDERINGS, Masses
from mobayes.study.preset_files import as_presets
from mobayes.study.presets import built_in

BOTH = "juno2026+nova2025"
BEAM = {"type": "oscillation", "convention": "dm32", "contains": ["T2K"]}
SOLAR = {"type": "oscillation", "dm21": [7.5e-5, 0.2e-5], "contains": ["KamLAND"]}


def data(names, **own):
    return mobayes.likelihood(names, as_presets(own))


def under_both(*quoted):
    return {"NO": {"splitting": list(quoted)}, "IO": {"splitting": list(quoted)}}


def log_l(term, ordering, dm21, abs_dm31):
    return term.log_likelihood(Masses.from_lightest(ordering, 0.0, dm21, abs_dm31))


def as_function(term):
    """The same term, which then plays no part in the choice of windows and nodes."""
    return mobayes.Custom(term.log_likelihood, name="function")


@pytest.mark.parametrize("row", reference("splittings.csv"), ids=lambda row: f"{row['param']}-{row['data']}")
def test_reference(row):
    assert mobayes.evidence(row["param"], row["data"]).ln_b == pytest.approx(row["ln_b"], abs=2e-5)


@pytest.mark.parametrize(("ordering", "published", "off_by"), [("NO", 2.434e-3, 0.001e-3), ("IO", -2.527e-3, 0.004e-3)])
def test_published_joint_dm32(ordering, published, off_by):
    joint = mobayes.likelihood(BOTH).oscillation
    best = Masses.from_lightest(ordering, 0.0, *joint.best_fit(ordering))
    assert best.dm31 - best.dm21 == pytest.approx(published, abs=off_by)
    assert joint.errors(ordering)[1] == pytest.approx(0.021e-3, abs=0.001e-3)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("nufit6.1+nova2025", "both contain NOvA"),
        ("juno2026+bari2025", "both contain Daya Bay"),
        ("nufit6.0+juno2026", "both contain Daya Bay"),
        ("osc+nova2025", "'osc' has no list `contains`"),
        ("nova2025+desi-dr2", "dm21 unmeasured"),
    ],
)
def test_refusals(cli, names, cause):
    assert cause in cli.refuses("evidence", "--param", "D", "--data", names)


def test_overlap_ignores_spelling_and_serves_cosmology():
    with pytest.raises(mobayes.InputError, match="both contain Daya Bay"):
        data("juno2026+x", x=SOLAR | {"contains": ["DAYABAY"]})
    one = {"type": "sum-gaussian", "mean": 0, "sd": 0.06 * math.sqrt(2)}
    two = data("osc+a+b", a=one | {"contains": ["A"]}, b=one | {"contains": ["B"]})
    assert mobayes.evidence("D", two).ln_b == pytest.approx(mobayes.evidence("D", "osc+cosmo12").ln_b, abs=1e-4)


def test_a_splitting_may_be_missing_until_the_likelihood_is_used():
    partial = data("solar+katrin2025", solar=SOLAR)
    with pytest.raises(mobayes.InputError, match="large splitting unmeasured"):
        mobayes.evidence("D", partial)
    assert (partial + mobayes.likelihood("nova2025")).oscillation.times_measured == (1, 1)


@pytest.mark.parametrize("inverted", [[-2.5e-3, 6e-5], [-2.5e-3, +7e-5, -2e-5]])
def test_bayes_factor_is_the_terms_own_under_a_flat_prior(inverted):
    own = BEAM | {"bayes_factor": 3.0, "NO": {"splitting": [2.4e-3, 3e-5]}, "IO": {"splitting": inverted}}
    sizes = np.linspace(1.8e-3, 3.2e-3, 20001)
    no, io = (np.exp(log_l(data("x", x=own), each, 7.5e-5, sizes)).sum() for each in ORDERINGS)
    assert no / io == pytest.approx(3.0, rel=1e-6)
    with pytest.raises(mobayes.InputError, match="count twice"):
        data("x", x=own | {"delta_chi2": 1})
    assert data("x", x={"based_on": "nova2025", "delta_chi2": 1}).terms[0].delta_chi2 == 1


def test_delta_chi2_never_counts_twice(cli):
    assert "'nova2025' already holds" in cli.refuses("evidence", "--param", "D", "--data", BOTH, "--delta-chi2", 3)
    own = {
        "x": BEAM | under_both(2.45e-3, 3e-5),
        "sk": {"type": "delta-chi2", "delta_chi2": 3, "contains": ["SK"]},
    }
    with pytest.raises(mobayes.InputError, match="count twice"):
        mobayes.evidence("D", "juno2026+x", presets=own, delta_chi2=3)
    with pytest.raises(mobayes.InputError, match="count twice"):
        mobayes.evidence("D", "nufit6.1+sk", presets=own)
    with_sk, without = (mobayes.evidence("D", each, presets=own) for each in ("juno2026+x+sk", "juno2026+x"))
    added = with_sk.ln_b - without.ln_b
    assert added == pytest.approx(1.5, abs=1e-5)


def test_angles_come_from_the_narrowest_dm21_that_gives_them():
    assert mobayes.likelihood(BOTH).oscillation.mixing("IO") == (0.3036, 0.02231)
    wider = SOLAR | {"s12sq": 0.33, "s13sq": 0.03}
    assert data("x+juno2026", x=wider).oscillation.mixing("NO") == (0.3036, 0.03)
    assert data("juno2026+x", x=wider | {"dm21": [7.5e-5, 1e-7]}).oscillation.mixing("NO") == (0.33, 0.03)
    assert data("juno2026+x", x=SOLAR | {"dm21": [7.5e-5, 1e-7]}).oscillation.mixing("NO")[0] == 0.3036


@pytest.mark.parametrize("errors", [[+4e-5, -2e-5], [-2e-5, +4e-5]])
def test_unequal_errors_refer_to_the_signed_value(errors):
    own = BEAM | {"convention": "dm31", "NO": {"splitting": [2.5e-3, *errors]}, "IO": {"splitting": [-2.5e-3, *errors]}}
    term = data("x", x=own)
    assert log_l(term, "NO", 7.5e-5, np.array([2.54e-3, 2.48e-3])) == pytest.approx([-0.5, -0.5])
    assert log_l(term, "IO", 7.5e-5, np.array([2.46e-3, 2.52e-3])) == pytest.approx([-0.5, -0.5])
    with pytest.raises(mobayes.InputError, match="with their signs"):
        data("x", x=BEAM | {"splitting": [2.5e-3, 4e-5, 2e-5]})


def test_unequal_errors_against_a_plain_sum():
    """Under D-linear the prior is nearly flat in the splittings, so the beam adds the ln B of its mean likelihood."""
    own = BEAM | {"NO": {"splitting": [2.40e-3, +6e-5, -2e-5]}, "IO": {"splitting": [-2.5e-3, +5e-5, -2e-5]}}
    juno, beam = data("juno2026+x", x=own).terms
    small, large = np.linspace(6.8e-5, 8e-5, 61)[:, None], np.linspace(2.2e-3, 2.8e-3, 3001)
    no, io = (
        np.average(np.exp(log_l(beam, each, small, large)), weights=np.exp(log_l(juno, each, small, large)))
        for each in ORDERINGS
    )
    ln_b = mobayes.evidence("D-linear", juno + beam).ln_b
    assert ln_b - mobayes.evidence("D-linear", juno).ln_b == pytest.approx(math.log(no / io), abs=0.02)
    assert ln_b == pytest.approx(mobayes.evidence("D-linear", juno + as_function(beam), tolerance=1e-4).ln_b, abs=2e-4)


@given(st.floats(2.2e-3, 2.8e-3), st.floats(2e-6, 1e-4), st.floats(0.5, 1.0))
def test_summary_holds_the_peak_of_the_product(mean, sd, ratio):
    product = data("juno2026+x", x=BEAM | under_both(mean, sd, -sd * ratio))
    for ordering in ORDERINGS:
        joint = product.oscillation
        small, large = (np.linspace(*edges, 81) for edges in joint.window(ordering))
        fall = joint.best_log_likelihood(ordering) - log_l(product, ordering, small[:, None], large)
        assert -1e-4 < fall.min() < 0.2
        assert min(fall[[0, -1]].min(), fall[:, [0, -1]].min()) > 30


def test_disagreement_has_a_degree_of_freedom_for_each_redundant_measurement():
    both = mobayes.likelihood(BOTH)
    apart = (2.482 + 0.07388 - 2.479) ** 2 / (0.0255**2 + 0.036**2 + 0.00078**2)
    assert tension(both, "IO").delta_chi2 == pytest.approx(apart, abs=1e-3)
    assert tension(both, "IO").p_value == pytest.approx(chi2.sf(apart, 1), rel=0.01)
    assert not fit_badly("IO", [both], np.array([both.oscillation.best_log_likelihood("IO")]))[0]  # p = 0.08
    found = tension(data(f"{BOTH}+x+y", x=SOLAR, y=BEAM | under_both(2.5e-3, 3e-5)), "NO").tests[0]
    assert found.p_value == pytest.approx(chi2.sf(found.delta_chi2, 3), rel=0.01)


def test_check_of_fit_with_cosmology_against_toys():
    """Each toy draws JUNO, NOvA and DESI about the best fit, and is fitted on a grid. dm21 stays fixed."""
    found = tension(mobayes.likelihood(f"{BOTH}+desi-dr2"), "NO").tests[0]
    best, errors = found.best, np.array([0.026e-3, 0.035e-3, 0.043])
    lightest, dm31 = np.meshgrid(np.linspace(0, 0.25**0.5, 40) ** 2, best.dm31 + 2e-5 * np.linspace(-4.5, 4.5, 37))
    grid = Masses.from_lightest("NO", lightest.ravel(), best.dm21, dm31.ravel())
    nodes = np.column_stack([grid.dm31 - best.dm31, grid.dm31 - best.dm31, grid.total - best.total]) / errors
    toys = np.random.default_rng(0).normal(size=(10_000, 3))
    joint = (toys**2).sum(axis=1) + ((nodes**2).sum(axis=1) - 2 * toys @ nodes.T).min(axis=1)
    alone = np.minimum(toys[:, 2] + best.total / errors[2], 0) ** 2
    assert found.p_value == pytest.approx((joint - alone >= found.delta_chi2).mean(), abs=0.01)


def test_explain_splits_off_the_comparison():
    found = mobayes.explain("D", f"desi-dr2+{BOTH}")
    parts = {part.name: part.ln_b for part in found.parts}
    assert list(parts) == ["prior", "delta_chi2", "splittings", "desi-dr2"]
    assert sum(parts.values()) == pytest.approx(found.ln_b, abs=1e-9)
    assert parts["delta_chi2"] == pytest.approx(math.log(3.3 * 36 / 35))
    assert parts["splittings"] == pytest.approx((3.036 - 0.009) / 2 + math.log(0.02087 / 0.02081), abs=2e-3)


def test_a_shared_mean_keeps_the_offset_between_the_orderings():
    moved = built_in().sources["juno2026"].with_field("splitting.mean", 2.519e-3)
    assert (moved.NO.splitting[0], moved.IO.splitting[0]) == pytest.approx((2.519e-3, -2.492e-3))
    (first, _) = mobayes.scan("juno2026.splitting.mean", (2.509e-3, 2.55e-3), params="D", data=BOTH, points=2)
    assert first.ln_b == pytest.approx(2.71762, abs=1e-3)


def test_a_job_resumes(cli, tmp_path):
    (tmp_path / "job.toml").write_text(f'params = ["D"]\ndata = ["{BOTH}"]\n')
    cli.ok("run", tmp_path / "job.toml", "--out", tmp_path / "out")
    before = {path: path.stat().st_mtime_ns for path in (tmp_path / "out").rglob("D_*")}
    cli.ok("run", tmp_path / "job.toml", "--out", tmp_path / "out")
    assert before and before == {path: path.stat().st_mtime_ns for path in before}
    assert cli.json("summary", tmp_path / "out")[0]["ln_b"] == pytest.approx(2.71762, abs=1e-4)


@pytest.mark.full
def test_a_sampler_agrees():
    found = mobayes.evidence("D-linear", BOTH, engine="dynesty", nlive=200, seed=1)
    assert abs(found.ln_b - 2.7386) < 3 * found.ln_b_error


def test_list_groups_the_presets(cli):
    text = cli.ok("list")
    assert text.index("Data: oscillation") < text.index("nova2025") < text.index("Data: cosmology")
    assert "Contains JUNO, Daya Bay" in text and "Known from two transcriptions" in text


T2K = BEAM | {"bayes_factor": 3.3, "NO": {"splitting": [2.49e-3, 5e-5]}, "IO": {"splitting": [-2.54e-3, 5e-5]}}


@pytest.mark.parametrize(
    ("other", "outcome"),
    [
        (T2K, "δCP.*t2k-nova2025"),
        (T2K | {"contains": ["IceCube"]}, "δCP"),
        (T2K | {"probe": "reactor"}, "δCP"),
        (T2K | {"contains": ["Mine"], "probe": "Beam"}, "δCP"),
        ({"type": "delta-chi2", "delta_chi2": 3, "contains": ["SK"]}, "δCP"),
        (T2K | {"contains": ["Mine"]}, "Say what 'x' is, with `probe`"),
        (T2K | {"contains": ["Mine"], "probe": "reactor"}, None),
        (T2K | {"contains": ["RENO"]}, None),
        (T2K | {"bayes_factor": None}, None),
    ],
)
def test_two_preferences_that_depend_on_delta_do_not_multiply(other, outcome):
    if outcome is None:
        assert len(data("solar2023+nova2025+x", x=other).terms) == 3
    else:
        with pytest.raises(mobayes.InputError, match=outcome):
            data("solar2023+nova2025+x", x=other)


def test_the_probe_is_asked_for_only_beside_another_preference():
    assert mobayes.evidence("D", data("juno2026+x", x=T2K | {"contains": ["Mine"]})).ln_b > 0


@pytest.mark.parametrize(
    ("names", "published", "within"),
    [("solar2023+t2k-nova2025", 1 / 1.3, 0.03), ("solar2023+daya-bay2022+nova2025", 6.6, 0.06), (BOTH, 15.7, 0.03)],
)
def test_published_bayes_factors(names, published, within):
    assert mobayes.evidence("D-linear", names).bayes_factor == pytest.approx(published, rel=within + 0.02)


def test_junos_large_splitting_is_a_preset_of_its_own():
    for without, delta_chi2 in (("nufit6.1", 9.4 - 5.9), ("nufit6.1-no-sk", 4.6 - 1.5)):
        found, base = (mobayes.evidence("D", each) for each in (without.replace("6.1", "6.1-juno"), without))
        assert found.ln_b - base.ln_b == pytest.approx(delta_chi2 / 2)
    with pytest.raises(mobayes.InputError, match=r"both contain JUNO \(solar parameters\)"):
        data("nufit6.1+x", x=SOLAR | {"contains": ["JUNO"]})


def test_one_splitting_for_both_orderings_cannot_be_compared():
    sky = BEAM | {"splitting": [2.4e-3, 4.5e-5]}
    for names in ("juno2026+x", "x+juno2026"):
        with pytest.raises(mobayes.InputError, match="'x' has one `splitting` for both orderings"):
            data(names, x=sky)
    assert mobayes.evidence("D-linear", data("solar2023+x", x=sky)).ln_b == pytest.approx(0, abs=0.05)


def test_the_convention_of_t2k():
    mixed = BEAM | {
        "convention": "dm32-dm31",
        "NO": {"splitting": [2.45e-3, 3e-5]},
        "IO": {"splitting": [2.44e-3, 3e-5]},
    }
    term = data("x", x=mixed)
    assert log_l(term, "NO", 7.5e-5, 2.525e-3) == pytest.approx(0, abs=1e-12) == log_l(term, "IO", 7.5e-5, 2.44e-3)


@pytest.mark.parametrize("param", ["D", "D-linear", "A"])
def test_the_ratio_of_the_errors_is_not_the_priors(param):
    def parts(width):
        own = {"x": {"based_on": "nufit6.0", "IO": {"splitting": [-2.484e-3, width]}}}
        return {part.name: part.ln_b for part in mobayes.explain(param, "x", presets=own).parts}

    equal, unequal = parts(2e-5), parts(3e-5)
    assert "splittings" not in equal
    assert unequal["prior"] == pytest.approx(equal["prior"], abs=1e-3)
    assert unequal["splittings"] == pytest.approx(math.log(2 / 3), abs=1e-6)
