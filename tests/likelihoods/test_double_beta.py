"""Double-beta decay, against reference values, published intervals and plain Monte Carlo."""

import math
import weakref

import numpy as np
import pytest
from scipy.stats import poisson

import mobayes
from helpers import reference
from mobayes import DoubleBetaSource, InputError, Masses
from mobayes.likelihoods.double_beta import profile_cache
from mobayes.likelihoods.double_beta.profile import Profile
from mobayes.likelihoods.double_beta.term import Assumptions, double_beta_factor, with_majorana_probability
from mobayes.physics.double_beta import ISOTOPES

THREE = "kamland-zen2024+legend2025+cuore2025"
DISCOVERY = {"isotope": "Xe136", "exposure": 3e5, "background": 10.0, "counts": 110.0}  # T = 1.25e27 yr, to 10%
NARROW = {"isotope": "Xe136", "exposure": 6e6, "background": 10.0, "counts": 2000.0, "matrix_elements": 2.5}


def own(param="D", data="nufit6.0", options=None, **fields):
    presets = {"own": DoubleBetaSource(**{"isotope": "Xe136", **fields})}
    return mobayes.evidence(param, f"{data}+own", presets=presets, **(options or {}))


def rate(phase_space, element, m_bb):
    return phase_space * 1.27**4 * (element * m_bb / 510998.95) ** 2


def three_limits(m_bb, u):
    total = 0
    for limit, g, low, high in [(3.8e26, 14.58, 1.11, 4.77), (1.9e26, 2.363, 2.35, 6.34), (3.5e25, 14.22, 1.79, 6.41)]:
        x = limit * rate(g * 1e-15, low * (high / low) ** u, m_bb)
        total = total - 2.705543 * (x + x * x) / 4
    return np.exp(total)


def counting(fields):
    def likelihood(m_bb, u):
        element = fields.get("matrix_elements") or 1.11 * (4.77 / 1.11) ** u
        signal = math.log(2) * 6.02214076e23 * fields["exposure"] * rate(14.58e-15, element, m_bb)
        counts = fields["counts"]
        return poisson.pmf(counts, fields["background"] + signal) / poisson.pmf(counts, counts)

    return likelihood


def monte_carlo(likelihood, ordering, size=300_000):
    """The mean of L under prior D, given NuFIT 6.0's splittings, and its relative error."""
    rng, oscillation = np.random.default_rng(1), mobayes.likelihood("nufit6.0").oscillation
    splittings = rng.normal(oscillation.best_fit(ordering), oscillation.errors(ordering), (size, 2)).T
    masses = Masses.from_lightest(ordering, 10 ** rng.uniform(-6, 1, size), *splittings)
    m_bb = masses.beta_beta(oscillation.mixing(ordering), *rng.uniform(0, 2 * np.pi, (2, size)))
    values = likelihood(m_bb, rng.uniform(size=size))
    return values.mean(), values.std() / values.mean() / math.sqrt(size)


@pytest.mark.parametrize("row", reference("double-beta.csv"))
def test_reference_values(row):
    options = {"matrix_elements": row["matrix_elements"], "majorana_probability": float(row["majorana_probability"])}
    result = mobayes.evidence(row["param"], row["data"], **options)
    assert result.ln_b == pytest.approx(float(row["ln_b"]), abs=3e-5)
    assert result.input_error == pytest.approx(float(row["shape_error"]), abs=1e-3)


@pytest.mark.parametrize(
    ("isotope", "limit", "published"),
    [
        ("Ge76", 1.9e26, (75, 200)),
        ("Xe136", 3.8e26, (28, 122)),
        ("Te130", 3.5e25, (70, 250)),
        ("Mo100", 1.6e27, (9.6, 16.3)),
    ],
)
def test_published_intervals(isotope, limit, published):
    interval = DoubleBetaSource(isotope=isotope, limit=limit).load("own").mass_limits()["own"]
    assert 1e3 * np.array(interval) == pytest.approx(published, rel=0.015)
    assert ISOTOPES[isotope].half_life(interval[0], 1) == pytest.approx(limit)


@pytest.mark.parametrize("fields", [None, DISCOVERY, pytest.param(NARROW, marks=pytest.mark.full)])
def test_plain_monte_carlo_agrees(fields):
    result = own(**fields) if fields else mobayes.evidence("D", f"nufit6.0+{THREE}")
    without = mobayes.evidence("D", "nufit6.0")
    for ordering in ("NO", "IO"):
        mean, error = monte_carlo(counting(fields) if fields else three_limits, ordering)
        gain = getattr(result, ordering).ln_z - getattr(without, ordering).ln_z
        assert gain == pytest.approx(math.log(mean), abs=4 * error)


@pytest.mark.parametrize(
    "fields", [{"isotope": "Xe136", "limit": 3.8e26}, DISCOVERY, NARROW, NARROW | {"exposure": 6e8}]
)
@pytest.mark.parametrize("ordering", ["NO", "IO"])
def test_average_over_phases_matches_a_dense_grid(fields, ordering):
    term, rng = DoubleBetaSource(**fields).load("own"), np.random.default_rng(2)
    phases = (np.arange(600) + 0.5) * 2 * np.pi / 600
    lightest, dm21, dm31 = 10 ** rng.uniform(-3.3, -0.7, 12), rng.uniform(7e-5, 8e-5, 12), rng.uniform(2e-3, 3e-3, 12)
    together = term.log_likelihood(Masses.from_lightest(ordering, lightest, dm21, dm31))
    for found, point in zip(together, np.transpose([lightest, dm21, dm31]).tolist(), strict=True):
        masses = Masses.from_lightest(ordering, *point)
        if found > -30:
            m_bb = masses.beta_beta(term.mixing[ordering == "IO"], phases[:300, None], phases)
            assert found == pytest.approx(
                math.log(np.exp(term.profile(m_bb**2)).mean()), abs=6e-5 if term.tabulated else 3e-6
            )
            assert term.log_likelihood(masses) == pytest.approx(found, abs=5e-3)


@pytest.mark.parametrize(
    "fields", [{"isotope": "Ge76", "limit": 1e27}, DISCOVERY, NARROW | {"matrix_elements": (2, 3)}]
)
def test_average_over_matrix_elements_matches_a_dense_grid(fields):
    term, m_bb = DoubleBetaSource(**fields).load("own"), np.geomspace(1e-3, 0.3, 60)
    dense = np.exp(term.at_mass(m_bb[:, None], (np.arange(20_000) + 0.5) / 20_000)).mean(axis=1)
    assert np.exp(term.profile(m_bb**2)) == pytest.approx(dense, rel=3e-5, abs=1e-7)


@pytest.mark.full
@pytest.mark.parametrize("data", [THREE, "seen"])
def test_a_nested_sampler_agrees(data):
    presets = {"seen": DoubleBetaSource(**DISCOVERY)}
    result = mobayes.evidence("D", f"nufit6.0+{data}", presets=presets, engine="dynesty", nlive=200, workers=2)
    assert abs(result.NO.pull) < 3.5 and abs(result.IO.pull) < 3.5


def test_every_form_gives_the_same_likelihood(tmp_path):
    a, b = 2.705543 * 3.8**2 / 2, 2.705543 * 3.8 / 2
    path = tmp_path / "profile.csv"
    path.write_text("S,delta_chi2\n" + "".join(f"{s},{a * s * s + b * s}\n" for s in np.linspace(0, 1.5, 31)))
    limit, exact = own(limit=3.8e26), own(coefficients=(a, b))
    assert exact.ln_b == pytest.approx(limit.ln_b, abs=1e-5) and exact.input_error == 0
    table = own(path=str(path))
    assert abs(table.ln_b - limit.ln_b) < table.ln_b_error < 0.005
    function = own(function=lambda t: -0.5 * (a * math.pow(1e26 / t, 2) + b * 1e26 / t))
    assert function.ln_b == pytest.approx(limit.ln_b, abs=1e-4)
    empty = own(exposure=1e4, background=3.0, counts=0.0)
    assert empty.ln_b == pytest.approx(own(coefficients=(0, 2 * math.log(2) * 60.2214076)).ln_b, abs=1e-5)


@pytest.mark.full
def test_a_hard_cut_on_the_half_life():
    result, without = own(function=lambda t: np.where(t > 1e27, 0, -np.inf)), mobayes.evidence("D", "nufit6.0")
    mean, error = monte_carlo(lambda m, u: rate(14.58e-15, 1.11 * (4.77 / 1.11) ** u, m) < 1e-27, "IO")
    assert result.IO.ln_z - without.IO.ln_z == pytest.approx(math.log(mean), abs=4 * error)


def test_searches_share_their_phases_and_matrix_elements():
    halves = {name: DoubleBetaSource(isotope="Xe136", coefficients=(10, 3), contains=(name,)) for name in "ab"}
    both = mobayes.evidence("D", "nufit6.0+a+b", presets=halves)
    assert both.ln_b == pytest.approx(own(coefficients=(20, 6)).ln_b, abs=1e-5)


def test_majorana_probability_mixes_the_evidences():
    dirac, part, majorana = (mobayes.evidence("E", f"osc+{THREE}", majorana_probability=p) for p in (0, 0.3, 1))
    assert dirac.ln_b == pytest.approx(mobayes.evidence("E", "osc").ln_b, abs=1e-5) and dirac.input_error == 0
    mixed = np.logaddexp(math.log(0.3) + majorana.IO.ln_z, math.log(0.7) + dirac.IO.ln_z)
    assert part.IO.ln_z == pytest.approx(mixed, abs=2e-5)
    odds = np.logaddexp(majorana.NO.ln_z, majorana.IO.ln_z) - np.logaddexp(dirac.NO.ln_z, dirac.IO.ln_z)
    for result, probability in ((dirac, 0), (part, 0.3), (majorana, 1)):
        assert result.to_dict()["ln_b_majorana"] == pytest.approx(odds, abs=2e-3)
        assert f"P(Majorana) = {probability:g}" in str(result) and "Majorana over Dirac" in str(result)
    none = with_majorana_probability(mobayes.likelihood(f"osc+{THREE}"), 0)
    assert mobayes.evidence("E", none).ln_b == pytest.approx(dirac.ln_b)


def test_own_matrix_elements():
    high = own(limit=3.8e26, options={"matrix_elements": "high"}).ln_b
    assert own(limit=3.8e26, matrix_elements=4.77).ln_b == pytest.approx(high, abs=1e-5)
    other = own(isotope="82Se", limit=3.8e26, phase_space=14.58e-15 / 4, matrix_elements=(2.22, 9.54))
    assert other.ln_b == pytest.approx(own(limit=3.8e26).ln_b, abs=1e-5)


def test_the_mixing_angles_are_the_oscillation_terms():
    likelihood = mobayes.likelihood(f"{THREE}+bari2025")
    assert double_beta_factor(likelihood).mixing[1] == likelihood.oscillation.mixing("IO") == (0.303, 0.0223)


def test_a_further_search_adds_only_its_own_shape_error():
    one, two = (mobayes.evidence("D", f"nufit6.0+kamland-zen2024{more}") for more in ("", "+legend2025"))
    part = mobayes.explain("D", two.data).parts[-1]
    assert part.ln_b_error == pytest.approx(two.input_error - one.input_error, abs=2e-3)


def test_each_search_is_cited_and_explained():
    explanation = mobayes.explain("D", f"nufit6.0+{THREE}")
    assert [part.name for part in explanation.parts][-3:] == THREE.split("+")
    assert all(number in mobayes.cite(explanation) for number in ("2406.11438", "2505.10440", "2404.04453"))


def test_the_check_of_fit_sees_a_discovery_that_cosmology_excludes():
    assert "fit poorly" not in str(own(**DISCOVERY))
    assert "fit poorly" in str(own(data="nufit6.0+desi-dr2", **DISCOVERY | {"exposure": 1e4}))


@pytest.mark.parametrize(("field", "values"), [("limit", (2e26, 2e27)), ("matrix_elements.high", (2, 4))])
def test_a_scan_keeps_the_options(field, values):
    options = {"majorana_probability": 0.7, "matrix_elements": "high"}
    scan = mobayes.scan(
        f"kamland-zen2024.{field}", values, params="D", data="nufit6.0+kamland-zen2024", points=3, **options
    )
    changed = {"limit": values[1]} if field == "limit" else {"limit": 3.8e26, "matrix_elements": (1.11, values[1])}
    assert scan.trace("D").result(2).ln_b == pytest.approx(own(options=options, **changed).ln_b, abs=2e-3)


def test_a_scan_holds_a_limited_number_of_tables_and_gives_the_same(monkeypatch):
    alive = weakref.WeakSet()

    def counted_profile(*arguments):
        profile = Profile(*arguments)
        alive.add(profile)
        return profile

    def scan():
        return mobayes.scan("legend2025.limit", (3e26, 9e26), "D", "nufit6.0+legend2025", points=4)

    expected = scan().trace("D").ln_b
    profile_cache.cached_profile.cache_clear()
    monkeypatch.setattr(profile_cache, "_MOST_BYTES", 5e5)
    monkeypatch.setattr(profile_cache, "Profile", counted_profile)
    found = scan()
    assert 1 <= len(alive) <= 6
    assert found.trace("D").ln_b == pytest.approx(expected, abs=1e-12)


def test_a_job_resumes_only_under_the_same_assumptions(tmp_path):
    job = tmp_path / "job.toml"
    fields = f'params = "D"\ndata = "nufit6.0+{THREE}"\nmatrix_elements = "low"\n'
    job.write_text(fields)
    (first,) = mobayes.run_job(job, tmp_path / "out")
    job.write_text(fields + "majorana_probability = 1\n")
    (again,) = mobayes.run_job(job, tmp_path / "out")
    assert again.ln_b == first.ln_b and again.ln_b_majorana == first.ln_b_majorana < 0
    job.write_text(fields + "majorana_probability = 0.5\n")
    with pytest.raises(InputError, match=r"majorana_probability = 1\.0, but this job has 0\.5"):
        mobayes.run_job(job, tmp_path / "out")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ('isotope = "Se82"\nlimit = 1e26', "Unknown isotope 'Se82'"),
        ('isotope = "xenon"\nlimit = 1e26', "Unknown isotope 'xenon'"),
        ('isotope = "Xe136"\nlimit = 0', "half-life, in years, must be positive"),
        ('isotope = "Xe136"\nlimit = -1e26', "must be positive"),
        ('isotope = "Xe136"\nlimit = 1e31', "excludes IO by a Δχ² above 2000"),
        ('isotope = "Xe136"\nlimit = 3.8', "must lie between"),
        ('isotope = "Xe136"\nlimit = 1e26\nmatrix_elements = [2, 3]', "two ranges of matrix elements for Xe136"),
        ('isotope = "Xe136"\nlimit = 1e26\nmatrix_elements = [3, 2]', "reversed"),
        ('isotope = "Xe136"\nlimit = 1e26\ncoefficients = [1, 1]', "has limit, coefficients"),
        ('isotope = "Xe136"\nexposure = 1e4\ncounts = 2', "has exposure, counts"),
        ('isotope = "Xe136"\ncoefficients = [0, -1]', "excludes no half-life"),
        ('isotope = "Xe136"\nfunction = "print"', "must be a Python function"),
    ],
)
def test_bad_presets_are_refused(cli, tmp_path, fields, cause):
    path = tmp_path / "own.toml"
    path.write_text(f'[own]\ntype = "double-beta"\ncontains = ["ours"]\n{fields}\n')
    assert cause in cli.refuses("evidence", "--param", "D", "--data", "osc+kamland-zen2024+own", "--presets", path)


@pytest.mark.parametrize("options", [{"majorana_probability": 1.2}, {"matrix_elements": "middle"}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError, match=r"between 0 and 1|range, low, high"):
        Assumptions.of(**options)


ROWS = [(0, 0.0), (0.25, 2.5), (0.5, 7.5), (0.75, 15.0), (1, 25.0)]


@pytest.mark.parametrize(
    ("header", "line"),
    [("Our profile\nS;Δχ²\n", "{s};{c}"), ("# dchi2 S\n", "{c} {s}"), (",S,chi2\n", "{i},{s},{c}"), ("", "{s}\t{c}")],
)
def test_a_table_as_people_save_it(tmp_path, header, line):
    path = tmp_path / "profile.txt"
    path.write_text(header + "\n".join(line.format(i=i, s=s, c=c) for i, (s, c) in enumerate(ROWS[::-1])), "utf-8")
    (search,) = DoubleBetaSource(isotope="Xe136", path=str(path)).load("own").searches
    assert list(zip(search.shape.strengths, search.shape.chi2, strict=True)) == ROWS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1e25 9\n1e26 4\n1e27 1\n1e28 0", "not a half-life"),
        ("1 0\n2 1\n3 4\n4 9", "a row at S = 0"),
        ("0 1\n1 0.5\n2 0.1\n3 0", "must be rising"),
        ("S sigma\n0 0\n1 1\n2 2\n3 3", "No column .* is Δχ²"),
        ("m_bb chi2\n0 0\n1 1\n2 4\n3 9", "'m_bb' is m_β or m_ββ"),
        ("0 0\n1 1\n1 2\n2 4\n3 9", "two values"),
    ],
)
def test_a_table_of_something_else_is_refused(tmp_path, text, cause):
    (tmp_path / "profile.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        own(path=str(tmp_path / "profile.txt"))


def rate_table(tmp_path, header, factor=1.0, of_chi2=1.0, failed=None, **fields):
    strengths = np.linspace(0, 1.5, 16)
    chi2 = strengths * (19.5 * strengths + 5.1)
    if failed:
        chi2[failed[0]] = failed[1]
    rows = "".join(f"{factor * s:.8g},{of_chi2 * c:.8g}\n" for s, c in zip(strengths, chi2, strict=True))
    (tmp_path / "scan.csv").write_text(f"{header}\n{rows}", "utf-8")
    (search,) = DoubleBetaSource(isotope="Xe136", path=str(tmp_path / "scan.csv"), **fields).load("own").searches
    return np.array([search.shape.strengths, search.shape.chi2])


@pytest.mark.parametrize(
    ("header", "factor", "of_chi2"),
    [
        ("S [1e-27/yr],dchi2", 10, 1),
        (r"1/T_{1/2} (10^{-25} yr^{-1}),-2\Delta\ln L", 0.1, 1),
        ("rate,nll", 1e-26, 0.5),
        ("S,lnL", 1, -0.5),
    ],
)
def test_the_units_of_a_table_are_converted(tmp_path, header, factor, of_chi2):
    assert rate_table(tmp_path, header, factor, of_chi2) == pytest.approx(rate_table(tmp_path, "S,chi2"))


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("signal_events,dchi2", "'signal_events' is unknown"),
        ("S,sigma", "No column .* is Δχ²"),
        ("rate,chi2", "has no unit"),
        ("# S is in 1e-27/yr\nS,chi2", "speaks of '.*1e-27/yr'"),
    ],
)
def test_the_columns_of_a_table_are_never_guessed(tmp_path, header, cause):
    with pytest.raises(InputError, match=f"{cause}.*`columns`"):
        rate_table(tmp_path, header)
    assert rate_table(tmp_path, header, columns=("S", "chi2")) == pytest.approx(rate_table(tmp_path, "S,chi2"))


@pytest.mark.parametrize("failed", [(3, 999), (3, np.nan), (3, 1e308), (3, 12), (9, 0)], ids=str)
def test_a_failed_row_is_named(tmp_path, failed):
    with pytest.raises(InputError, match=f"line {failed[0] + 2} "):
        rate_table(tmp_path, "S,chi2", failed=failed)


@pytest.mark.parametrize("width", [3e-3, 5e-4, 1e-6])
def test_a_function_with_too_narrow_a_peak_is_refused(width):
    with pytest.raises(InputError, match=r"the limit is 0\.5%"):
        own(function=lambda half_life: -0.5 * ((1e26 / half_life - 1) / width) ** 2)
