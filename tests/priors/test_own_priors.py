"""The random-matrix priors, and a user's prior from a distribution, a table or a function."""

import csv
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import mobayes
from mobayes.inference.adaptive import Adaptive
from mobayes.inference.problem import Problem
from mobayes.inference.solution import solve
from mobayes.physics.masses import Masses, Points
from mobayes.study.study import Study

DATA = "osc+cosmo09"
SEARCH = "nufit6.0+kamland-zen2024"


def preset(variable="lightest", **fields):
    return {"type": "prior", "variable": variable, **fields}


OWN = {"lightest": preset(dist="lognorm", s=1, scale=0.01), "sum": preset("sum", dist="expon", scale=0.1)}
REFERENCE = list(csv.DictReader((Path(__file__).parents[1] / "reference/more-priors.csv").read_text().splitlines()))


def prior_of(fields):
    return Study("own", DATA, presets={"own": fields}).priors[0]


def flat(light, middle, heavy):
    return 0 * light


@pytest.mark.parametrize("row", REFERENCE, ids=lambda row: f"{row['param']} {row['data']}")
def test_reference(row):
    found = mobayes.evidence(row["param"].split(":")[0], row["data"], presets=OWN)
    assert found.ln_b == pytest.approx(float(row["ln_b"]), abs=1e-4)


@pytest.mark.parametrize("name", ["anarchy-dirac", "anarchy-majorana"])
def test_both_statements_match_real_random_matrices(name):
    rng, count, prior = np.random.default_rng(1), 20_000, mobayes.get_prior(name, mu_range=(0.1, 0.2))
    matrices = rng.normal(size=(count, 3, 3)) + 1j * rng.normal(size=(count, 3, 3))
    if name == "anarchy-majorana":
        matrices = (matrices + matrices.transpose(0, 2, 1)) / 2
    real = np.linalg.svd(matrices, compute_uv=False)[:, ::-1] * 0.1 * 2 ** rng.random((count, 1))
    drawn = np.array([prior.from_cube(cube)[1:] for cube in rng.random((4000, 4)).tolist()])
    for column in range(3):
        assert stats.ks_2samp(real[:, column], drawn[:, column]).pvalue > 1e-3
    axes = np.linspace(-8, 0.5, 70), np.linspace(-9, 1.5, 70), np.linspace(-9, 2, 70)
    ln_light, lower, upper = np.meshgrid(axes[0], np.exp(axes[1]), np.exp(axes[2]))
    points = Points("NO", ln_light, lower, lower + upper)
    shares = np.exp(prior.log_density(points)) * lower * upper * math.prod(axis[1] - axis[0] for axis in axes)
    assert shares.sum() == pytest.approx(1, abs=1e-4)
    for mass, sample in zip((points.masses.m1, points.masses.m2, points.masses.m3), real.T, strict=True):
        assert (shares * mass).sum() == pytest.approx(sample.mean(), abs=4 * stats.sem(sample))


def test_anarchy_settles_the_nature_of_the_neutrino():
    without, dirac = mobayes.table("anarchy-dirac", ["nufit6.0", SEARCH])
    assert dirac.ln_b == pytest.approx(without.ln_b, abs=2e-3)
    assert dirac.majorana_probability == 0
    assert "no double-beta decay" in str(dirac)
    majorana = mobayes.evidence("anarchy-majorana", SEARCH, majorana_probability=0.1)
    assert majorana.majorana_probability == 1
    scan = mobayes.scan("mu-hi", (0.3, 0.5), ["anarchy-dirac", "anarchy-majorana"], SEARCH, points=2)
    assert [trace.ln_b[0] for trace in scan.traces] == pytest.approx([dirac.ln_b, majorana.ln_b], abs=2e-3)
    named = {each.param: each.ln_b for each in mobayes.robust(SEARCH, near="anarchy-dirac").priors}
    assert named["anarchy-dirac"] == pytest.approx(dirac.ln_b, abs=2e-3)
    assert mobayes.posterior("anarchy-dirac", "nufit6.0").assumptions.majorana_probability == 0


@pytest.mark.parametrize(
    "fields",
    [
        preset(dist="norm", loc=0.03, scale=1e-6),
        preset(dist="triang", c=0.3, min=0.01, max=0.04),
        preset(dist="gamma", a=0.2, scale=0.05),
        preset(dist="loguniform", min=1e-4, max=0.1),
        preset("sum", dist="laplace", loc=0.11, scale=1e-3),
        preset("sum", min=0.0588, max=0.13),
        preset("sum", min=0.07, max=0.12),
    ],
    ids=str,
)
def test_narrow_peaks_edges_and_kinks(fields):
    """Against the mean of L over quantiles of the distribution, at the measured splittings."""
    prior, likelihood = prior_of(fields), mobayes.likelihood(DATA)
    values = prior.distribution._frozen.ppf((np.arange(4000) + 0.5) / 4000)
    shared, ln_z = solve([prior], [likelihood], 1e-4), []
    for ordering in ("NO", "IO"):
        adaptive = Adaptive().run(Problem(prior, likelihood, ordering)).ln_z
        assert shared.evidence(0, 0, ordering).ln_z == pytest.approx(adaptive, abs=1.1e-4)
        points = [prior.masses([x, *likelihood.oscillation.best_fit(ordering)], ordering) for x in values.tolist()]
        ln_z.append(math.log(sum(math.exp(likelihood.log_likelihood(m)) for m in points if isinstance(m, Masses))))
    assert shared.ln_b[0, 0] == pytest.approx(ln_z[0] - ln_z[1], abs=3e-3)


@pytest.mark.parametrize("variable", ["lightest", "sum"])
def test_a_table_is_linear_between_its_rows(variable, tmp_path):
    (tmp_path / "p.csv").write_text("mass,density\n0.02,0\n0.08,7\n0.22,0\n")
    table = prior_of(preset(variable, path=str(tmp_path / "p.csv")))
    named = prior_of(preset(variable, dist="triang", c=0.3, min=0.02, max=0.22))
    found, expected = (mobayes.evidence(each, DATA).IO for each in (table, named))
    assert found.ln_z == pytest.approx(expected.ln_z, abs=2e-5)
    for u in (0.1, 0.7):
        assert table.from_cube([u, 0.5, 0.5]) == pytest.approx(named.from_cube([u, 0.5, 0.5]))


def test_a_function_is_normalised_and_in_the_stated_measure():
    """A flat density times dΣ d(dm21) d|dm31| / d³m is prior E, up to a constant."""
    like_e = mobayes.CustomPrior(lambda a, b, c: np.log(a * b + a * c + b * c) + 40, bounds=(1e-9, 10))
    assert mobayes.evidence(like_e, DATA).ln_b == pytest.approx(mobayes.evidence("E", DATA).ln_b, abs=1e-4)
    record = mobayes.CustomPrior(flat).record()
    assert record["ln_integral"] == pytest.approx(math.log(1000 / 6), abs=4 * record["ln_integral_error"] + 1e-4)
    plain, shifted = (mobayes.evidence(mobayes.CustomPrior(f), DATA) for f in (flat, lambda a, b, c: 0 * a - 30))
    assert shifted.NO.kl == pytest.approx(plain.NO.kl, abs=1e-6)


def test_a_narrow_peak_of_a_function_is_found():
    def peaked(light, middle, heavy):
        return np.logaddexp(-12, stats.norm.logpdf(light, 0.0313, 5e-5)) + np.log(middle * heavy)

    prior = mobayes.CustomPrior(peaked, bounds=(1e-6, 0.2))
    expected = mobayes.evidence(prior_of(preset(dist="norm", loc=0.0313, scale=5e-5)), DATA).ln_b
    assert solve([prior], [mobayes.likelihood(DATA)], 1e-4).ln_b[0, 0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.full
@pytest.mark.parametrize("param", ["anarchy-dirac", "anarchy-majorana", "lightest", "sum", mobayes.CustomPrior(flat)])
def test_a_sampler_agrees(param):
    found = mobayes.evidence(param, DATA, presets=OWN, engine="dynesty", nlive=100)
    exact = mobayes.evidence(param, DATA, presets=OWN)
    for side, expected in ((found.NO, exact.NO), (found.IO, exact.IO)):
        assert side.ln_z == pytest.approx(expected.ln_z, abs=4 * side.ln_z_error)
        assert side.kl == pytest.approx(expected.kl, abs=4 * side.kl_error)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (preset(dist="poisson", mu=1), "continuous distribution"),
        (preset(dist="norm", sigma=1), "parameter of norm"),
        (preset(dist="lognorm"), "needs a value for: s"),
        (preset(dist="expon", scale=-1), "NaN"),
        (preset(min=-2, max=-1), "zero at every"),
        (preset(dist="norm", min=0, max=1), "do not cut"),
        (preset("sum", min=0, max=0.08), "rules that ordering out"),
    ],
)
def test_a_bad_preset_is_refused(fields, cause):
    with pytest.raises(mobayes.InputError, match=cause):
        mobayes.evidence("own", DATA, presets={"own": fields})


@pytest.mark.parametrize(("value", "cause"), [(math.nan, "NaN"), (-math.inf, "zero everywhere")])
def test_a_bad_function_is_refused(value, cause):
    with pytest.raises(mobayes.InputError, match=cause):
        mobayes.evidence(mobayes.CustomPrior(lambda a, b, c: 0 * a + value), DATA)


def test_priors_and_data_are_not_mistaken():
    with pytest.raises(mobayes.InputError, match="is a prior, not data"):
        mobayes.evidence("D", "osc+sum", presets=OWN)
    with pytest.raises(mobayes.InputError, match="is data, not a prior"):
        mobayes.evidence("cosmo09", "osc")


def test_scan_label_and_citation():
    own = OWN | {"wide": {"based_on": "sum", "scale": 0.2, "label": "Wide", "source": "Our notes"}}
    wide = mobayes.evidence("wide", DATA, presets=own)
    scan = mobayes.scan("sum.scale", (0.1, 0.2), "sum", DATA, presets=own, points=2)
    assert scan.traces[0].ln_b[1] == pytest.approx(wide.ln_b, abs=1e-3)
    assert wide.prior_label == "Wide"
    assert "Our notes" in mobayes.cite(wide)
    assert "Long2018" in mobayes.cite(params="anarchy-dirac", data="osc")


def test_a_job_refuses_a_changed_prior(tmp_path):
    job = {"params": ["sum"], "data": [DATA], "presets": OWN}
    mobayes.run_job(job, tmp_path)
    with pytest.raises(mobayes.InputError, match="scale"):
        mobayes.run_job(job | {"presets": {"sum": OWN["sum"] | {"scale": 0.2}}}, tmp_path)


@pytest.mark.parametrize("rows", [4, 31])
@pytest.mark.parametrize(("header", "column"), [("m dP/dlnm", np.array), ("log10(m_lightest) dP/dlog10m", np.log10)])
def test_a_density_per_logarithm_is_converted(tmp_path, header, column, rows):
    np.savetxt(
        tmp_path / "p.txt", np.column_stack([column(np.geomspace(1e-4, 0.1, rows)), np.ones(rows)]), header=header
    )
    table, named = preset(path=str(tmp_path / "p.txt")), preset(dist="loguniform", min=1e-4, max=0.1)
    assert mobayes.evidence(prior_of(table), DATA).ln_b == pytest.approx(
        mobayes.evidence(prior_of(named), DATA).ln_b, abs=1e-4
    )


@pytest.mark.parametrize(
    ("header", "cause"),
    [("sum_mnu density", "is Σ"), ("m cdf", "'cdf' is unknown"), ("ln(m) density", "per eV or per logarithm")],
)
def test_a_table_of_another_quantity_is_refused(tmp_path, header, cause):
    (tmp_path / "p.txt").write_text(f"{header}\n0.01 1\n0.1 1\n")
    with pytest.raises(mobayes.InputError, match=cause):
        prior_of(preset(path=str(tmp_path / "p.txt")))


@pytest.mark.parametrize("variable", ["lightest", "sum"])
def test_a_prior_too_narrow_to_integrate_is_refused(variable):
    with pytest.raises(mobayes.InputError, match="too narrow"):
        prior_of(preset(variable, dist="norm", loc=0.12, scale=1e-30))
