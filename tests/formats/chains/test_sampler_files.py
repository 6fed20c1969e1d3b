"""What each sampler's own files say about a chain."""

import json

import numpy as np
import pytest

from chain_files import holds, is_whole_nested_run, markov, nested, refusal, save
from mobayes import read_chain

SUMS, WEIGHTS, MISFIT = markov()
OTHER = np.random.default_rng(1).normal(0.7, 0.01, len(SUMS))
DEAD, DEAD_WEIGHTS, LOG_L, BIRTHS = nested()
FLAT = "{prior: {min: 0, max: 5}}"


def cobaya(folder, settings, suffix="updated", **columns):
    columns = columns or {"mnu": SUMS, "h": OTHER}
    save(folder / "r.1.txt", WEIGHTS, MISFIT, *columns.values(), header=f"weight minuslogpost {' '.join(columns)}")
    (folder / f"r.{suffix}.yaml").write_text(settings)
    return folder


@pytest.mark.parametrize(
    ("theory", "factor"),
    [
        ("classy: {extra_args: {N_ncdm: 1, deg_ncdm: 3}}", 3),
        ("classy: {extra_args: {<<: {deg_ncdm: 3}, N_ur: 0.00441}}", 3),
        ("classy: {extra_args: {N_ncdm: 1, N_ur: 2.0328}}", 1),
        ("classy: {extra_args: {N_ncdm: 3}}", None),
        ("classy: !defaults [mine]", None),
        ("classy: {extra_args: !defaults mine}", None),
        ("classy_szfast.classy_sz.classy_sz: {extra_args: {deg_ncdm: 1}}", None),
        ("my.Emulator: {}", None),
    ],
)
def test_cobaya_species_come_from_the_settings_or_a_derived_sum(tmp_path, theory, factor):
    single = SUMS / (factor or 3)
    settings = f"theory:\n  {theory}\nparams:\n  m_ncdm: {FLAT}\n"
    cobaya(tmp_path, settings, m_ncdm=single)
    if factor is None:
        assert "--sum-scale" in refusal(tmp_path)
        assert holds(read_chain(tmp_path, scale=3), 3 * single, WEIGHTS)
        cobaya(tmp_path, settings + "  mnu: {derived: 'lambda m_ncdm: 3 * m_ncdm'}", m_ncdm=single, mnu=SUMS)
        assert read_chain(tmp_path, "mnu").facts["prior_range"] == pytest.approx([0, 15])
    term = read_chain(tmp_path)
    assert holds(term, (factor or 3) * single, WEIGHTS)
    assert term.facts["mass_model"] == ("one massive state" if factor == 1 else "three degenerate states")


def test_a_sum_that_contradicts_the_number_of_species(tmp_path):
    settings = (
        f"theory: {{classy: {{extra_args: {{deg_ncdm: 3}}}}}}\nparams: {{mnu: {FLAT}, m_ncdm: 'lambda mnu: mnu'}}"
    )
    assert "--sum-scale" in refusal(cobaya(tmp_path, settings, mnu=SUMS / 3, m_ncdm=SUMS / 3))
    assert holds(read_chain(tmp_path, "m_ncdm", scale=3), 3 * (SUMS / 3), WEIGHTS)


@pytest.mark.parametrize(
    ("prior", "outcome"),
    [
        ("'lambda h: -h**2'", "read"),
        ("'lambda twice_h: -twice_h**2'", "read"),
        ("'lambda omega_nu: -omega_nu**2'", "refused"),
        ("'lambda omega_nu: -1e30 * (omega_nu > 1)'", "asked"),
        ("'lambda hidden: -hidden**2'", "asked"),
        ("import_module('mine').f", "asked"),
    ],
)
def test_cobaya_priors_are_followed_through_formulas(tmp_path, prior, outcome):
    cobaya(
        tmp_path,
        f"prior:\n  lab: {prior}\nparams:\n  mnu: {FLAT}\n  h: [0, 1]\n  twice_h: 'lambda h: 2 * h'\n"
        "  omnuh2: {value: 'lambda mnu: mnu / 93.14', derived: false}\n  omega_nu: 'lambda omnuh2, h: omnuh2 / h**2'\n"
        "  hidden: {value: import_module('mine').g}",
    )
    if outcome == "read":
        assert read_chain(tmp_path).facts["prior_known_from"] == "files"
    elif outcome == "asked":
        assert "--flat-prior" in refusal(tmp_path)
        assert read_chain(tmp_path, flat_prior=True).facts["prior_known_from"] == "user"
    else:
        assert "--flat-prior" not in refusal(tmp_path)
        assert "prior 'lab'" in refusal(tmp_path, flat_prior=True)


def test_a_derived_mass_is_read_only_if_it_is_linear(tmp_path):
    settings = "params: {x: [0, 1], mnu: 'lambda x: f(x)'}"
    term = read_chain(cobaya(tmp_path, settings, x=(SUMS - 0.06) / 2, mnu=SUMS))
    assert holds(term, SUMS, WEIGHTS)
    assert term.facts["prior_range"] == pytest.approx([0.06, 2.06])
    assert "not linear" in refusal(cobaya(tmp_path, settings, x=np.log10(SUMS), mnu=SUMS), flat_prior=True)
    lightest = SUMS / 3
    total = lightest + np.hypot(lightest, 0.0087) + np.hypot(lightest, 0.05)
    assert "not linear" in refusal(cobaya(tmp_path, settings, x=lightest, mnu=total))


def test_post_processing_is_known_from_the_input_file(tmp_path):
    cobaya(tmp_path, f"params: {{mnu: {FLAT}}}\nprior: {{}}")
    before = f"params: {{mnu: {FLAT}}}\nprior: {{lab: 'lambda mnu: -mnu'}}\nsampler: {{mcmc: {{temperature: 2}}}}\n"
    cobaya(tmp_path, before + "post: {skip: 0.3, remove: {prior: [lab]}}", "input")
    assert holds(read_chain(tmp_path), SUMS, WEIGHTS, burn_in=0)
    for name in ("1.txt", "input.yaml"):  # processed once more
        (tmp_path / f"r.post.a.{name}").write_text((tmp_path / f"r.{name}").read_text())
    (tmp_path / "r.post.a.1.txt").rename(again := tmp_path / "r.post.a.post.b.1.txt")
    (tmp_path / "r.post.a.post.b.input.yaml").write_text(f"params: {{mnu: {FLAT}}}\npost: {{suffix: b}}")
    assert holds(read_chain(again), SUMS, WEIGHTS, burn_in=0)
    again.unlink()
    cobaya(tmp_path, before + "post: {suffix: cool, remove: {prior: [lab]}}", "input")
    assert holds(read_chain(tmp_path), SUMS, WEIGHTS)


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        ("inputparams", "temperature = 2.d0", "temperature"),
        ("inputparams", "action = 1\ntemperature = 1\nredo_temp = 2", "temperature"),
        ("inputparams", "action = 1\ntemperature = 2\n#prior[mnu] = 0 1\nprior[mnu] =", None),
        ("properties.ini", "temperature=2", "temperature"),
        ("inputparams", "linear_combination[a] = h mnu\nlinear_combination_weights[a] = 1 2\nprior[a] = 0 1", "prior"),
        ("inputparams", "linear_combination[a] = h mnu\nlinear_combination_weights[a] = 1 0\nprior[a] = 0 1", None),
        ("paramnames", "mnu 10^{-2}M\nh h", "--sum-scale"),
        ("paramnames", "m_ncdm m\nh h", "desilike"),
        ("paramnames", "mnu m", "describe 3"),
    ],
)
def test_cosmomc_and_getdist_settings(tmp_path, suffix, text, cause):
    save(tmp_path / "r_0.txt", WEIGHTS, MISFIT, SUMS, OTHER)
    (tmp_path / "r.paramnames").write_text("mnu m\nh h\n")
    (tmp_path / f"r.{suffix}").write_text(text)
    assert cause in refusal(tmp_path) if cause else holds(read_chain(tmp_path), SUMS, WEIGHTS)


def test_files_written_by_getdist(tmp_path):
    getdist = pytest.importorskip("getdist")
    run = getdist.MCSamples(samples=DEAD[:, None], weights=DEAD_WEIGHTS, loglikes=-LOG_L, names=["mnu"])
    run.saveAsText(str(tmp_path / "nested"))  # which calls every run "mcmc"
    assert is_whole_nested_run(read_chain(tmp_path / "nested"))
    points = np.column_stack([SUMS, 50 * SUMS**2])
    run = getdist.MCSamples(samples=points, weights=WEIGHTS, loglikes=MISFIT, names=["mnu", "minuslogprior*"])
    run.saveAsText(str(tmp_path / "gaussian"))
    assert "minuslogprior" in refusal(tmp_path / "gaussian")


def montepython(folder, name="M_tot", more="data.cosmo_arguments['deg_ncdm'] = 3"):
    (folder / "log.param").write_text(f"data.parameters['{name}'] = [0.1, 0, None, 0.05, 1, 'cosmo']\n{more}\n")
    return folder


@pytest.mark.parametrize("name", [r"{\sum}m_nu", r"{\sum}mnu", "M_nu", "Mnu", "m_nu_camb", "M_tot_NH"])
def test_montepython_names_and_its_last_update(tmp_path, name):
    path = save(montepython(tmp_path, name) / "2025-01-01_9000__1.txt", WEIGHTS, MISFIT, SUMS)
    lines = path.read_text().splitlines()
    for row, what in ((2000, "stop adapting the jumping factor"), (1500, "update proposal"), (10, "update proposal")):
        lines.insert(row, f"# After {row} accepted steps: {what} ")
    path.write_text("\n".join(lines) + "\n")
    term = read_chain(tmp_path)
    assert holds(term, SUMS, WEIGHTS, burn_in=0.5)
    assert term.facts["mass_model"] == ("the normal ordering" if "NH" in name else "three degenerate states")


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("data.cosmo_arguments['N_ur'] = 3.044", "relic"),
        ("data.cosmo_arguments['T_ncdm'] = 0.5", "relic"),
        ("data.parameters['deg_ncdm'] = [3, 0, 9, 1, 1, 'cosmo']", "deg_ncdm varies"),
    ],
)
def test_montepython_masses_that_are_not_the_sum(tmp_path, more, cause):
    others = [OTHER] * ("parameters" in more)
    save(montepython(tmp_path, "m_ncdm", more) / "2025-01-01_9000__1.txt", WEIGHTS, MISFIT, SUMS, *others)
    assert cause in refusal(tmp_path)
    assert cause in refusal(tmp_path, scale=1)


@pytest.mark.parametrize("kind", ["NS", "PC"])
def test_montepython_nested_runs(tmp_path, kind):
    path = save(montepython(tmp_path, "m_ncdm") / f"chain_{kind}__accepted.txt", DEAD_WEIGHTS, -LOG_L, DEAD / 3)
    save(tmp_path / f"chain_{kind}__rejected.txt", WEIGHTS, MISFIT, SUMS)
    assert is_whole_nested_run(read_chain(tmp_path))
    save(tmp_path / "2025-01-01_9000__1.txt", WEIGHTS, MISFIT, SUMS)
    assert "several chains" in refusal(tmp_path)
    assert is_whole_nested_run(read_chain(path))


def cosmosis(path, sampler, columns, values="mnu = 0 0.1 1", priors="", settings="", end=""):
    names = [
        name if name in ("post", "weight") or "_weight" in name else f"cosmological_parameters--{name}"
        for name in columns
    ]
    names = [name.upper() if name.endswith("MNU") else name for name in names]
    head = "\t".join(names) + f"\nsampler={sampler}\n{settings}"
    for kind, text in (("VALUES", values), ("PRIORS", priors)):
        head += f"# START_OF_{kind}_INI\n# [cosmological_parameters]\n# {text}\n# END_OF_{kind}_INI\n"
    return save(path, *columns.values(), header=head + "# one two three", footer=end, comments="#", delimiter="\t")


def test_cosmosis_counts_only_the_last_state_of_a_nested_run(tmp_path):
    early = np.full(1000, 0.5)
    columns = {"mnu": np.append(early, DEAD), "post": np.append(-early, LOG_L)}
    columns["weight"] = np.append(early / 500, DEAD_WEIGHTS)
    term = read_chain(cosmosis(tmp_path / "c.txt", "multinest", columns, end=f"nsample={len(DEAD)}\nlog_z=-3"))
    assert is_whole_nested_run(term)
    assert (term.facts["prior_range"], term.facts["prior_known_from"]) == ([0, 1], "files")


@pytest.mark.parametrize("sampler", ["nautilus", "dynesty", "importance"])
def test_cosmosis_log_weights_and_density(tmp_path, sampler):
    columns = {"omnuh2": DEAD / 93.14, "log_weight": np.log(DEAD_WEIGHTS) - 5000, "post": LOG_L}
    if sampler == "importance":
        columns |= {"old_weight": DEAD_WEIGHTS * np.exp(-LOG_L / 2), "log_weight": LOG_L / 2}
    term = read_chain(cosmosis(tmp_path / "c.txt", sampler, columns, values="omnuh2 = 0 0.001 0.01"))
    assert is_whole_nested_run(term)
    assert term.facts["prior_range"] == pytest.approx([0, 0.9314])


def test_cosmosis_priors_and_samplers(tmp_path):
    path, columns = tmp_path / "c.txt", {"mnu": SUMS, "post": -MISFIT}
    term = read_chain(cosmosis(path, "metropolis", columns, priors="mnu = uniform -1 0.9"), "mnu")
    assert holds(term, SUMS)
    assert term.facts["prior_range"] == [0, 0.9]
    assert "gaussian" in refusal(cosmosis(path, "emcee", columns, priors="mnu = gaussian 0 0.1"), flat_prior=True)
    assert "not posterior samples" in refusal(cosmosis(path, "apriori", columns))
    assert "fixed at 0.06" in refusal(cosmosis(path, "emcee", {"h0": OTHER}, values="mnu = 0.06"))
    derived = {"omega_nu": SUMS / 93.14 / OTHER**2, "h0": OTHER, "MNU": SUMS}
    assert "omega_nu" in refusal(cosmosis(path, "emcee", derived, values="h0 = 0 0.7 1"))
    derived = {"omnuh2": SUMS / 94.07, "MNU": SUMS}
    assert read_chain(cosmosis(path, "emcee", derived, values="")).facts["scale"] == pytest.approx(94.07)


def test_polychord_by_any_of_its_files(tmp_path):
    again = np.sort(np.random.default_rng(0).choice(len(DEAD), 3000, p=DEAD_WEIGHTS))
    (tmp_path / "r.paramnames").write_text("mnu m\n")
    (tmp_path / "r.stats").write_text("Evidence estimates:\n")
    save(tmp_path / "r.txt", DEAD_WEIGHTS / DEAD_WEIGHTS.max(), -2 * LOG_L, DEAD)
    save(tmp_path / "r_dead-birth.txt", DEAD, LOG_L, BIRTHS)
    save(tmp_path / "r_equal_weights.txt", np.ones(3000), -2 * LOG_L[again], DEAD[again])
    for name in ("r_dead.txt", "r_prior.txt", "r_phys_live.txt"):
        save(tmp_path / name, 1 + 0 * DEAD, LOG_L, DEAD)
    for source in (tmp_path, tmp_path / "r.stats", tmp_path / "r_prior.txt", tmp_path / "r_dead-birth.txt"):
        assert is_whole_nested_run(term := read_chain(source))
        assert "r.txt" in term.files
    (tmp_path / "r.txt").unlink()
    assert is_whole_nested_run(read_chain(tmp_path))
    save(tmp_path / "r_dead-birth.txt", DEAD[:1200], LOG_L[:1200], BIRTHS[:1200])
    assert "not finished" in refusal(tmp_path)
    (tmp_path / "r_dead-birth.txt").unlink()
    assert is_whole_nested_run(read_chain(tmp_path))


def test_weights_of_dead_points_agree_with_anesthetic():
    from anesthetic import NestedSamples

    from mobayes.formats.chains.polychord import log_weights

    ours = np.exp(log_weights(LOG_L, BIRTHS))
    theirs = NestedSamples(DEAD[:, None], logL=LOG_L, logL_birth=BIRTHS).get_weights()
    assert (ours / ours.sum())[1:-1] == pytest.approx((theirs / theirs.sum())[1:-1], rel=0.01, abs=1e-6)


def test_multinest_with_its_fortran_numbers(tmp_path):
    again = np.random.default_rng(0).choice(len(DEAD), 3000, p=DEAD_WEIGHTS)
    path = save(tmp_path / "1-.txt", DEAD_WEIGHTS, -2 * LOG_L, DEAD)
    path.write_text("    0.123456789012345678-310    0.14E+04    0.9E+00\n" + path.read_text())
    save(tmp_path / "1-post_equal_weights.dat", DEAD[again], LOG_L[again])
    save(tmp_path / "1-ev.dat", DEAD, LOG_L, LOG_L, 1 + 0 * DEAD)
    save(tmp_path / "1-summary.txt", [1.0], [2.0])
    (tmp_path / "1-stats.dat").write_text("Nested Sampling Global Log-Evidence : -2\n")
    (tmp_path / "1-params.json").write_text(json.dumps(["mnu"]))
    for source in (tmp_path, tmp_path / "1-", tmp_path / "1-ev.dat"):
        assert is_whole_nested_run(read_chain(source))
    path.unlink()
    assert is_whole_nested_run(read_chain(tmp_path))
    (tmp_path / "1-post_equal_weights.dat").unlink()
    rows, live = np.array([DEAD, LOG_L, BIRTHS, 0 * DEAD, 1 + 0 * DEAD]), (DEAD < 0.03) & (BIRTHS < -0.045)
    save(tmp_path / "1-dead-birth.txt", *rows[:, DEAD > 0.03])
    assert "live points" in refusal(tmp_path)
    save(tmp_path / "1-phys_live-birth.txt", *rows[:4, live])
    assert is_whole_nested_run(read_chain(tmp_path))


def save_cosmosis(path, names, *columns, priors="", footer=""):
    head = "\t".join(f"cosmological_parameters--{name}" if name in ("mnu", "h0") else name for name in names.split())
    head += (
        "\nsampler=importance\n# START_OF_VALUES_INI\n# [cosmological_parameters]\n# mnu = 0 0.1 1\n# END_OF_VALUES_INI"
    )
    head += f"\n# START_OF_PRIORS_INI\n{priors}# END_OF_PRIORS_INI"
    return save(path, *columns, header=head, footer=footer, comments="#", delimiter="\t")


def test_a_prior_under_the_default_section_of_cosmosis(tmp_path):
    path = save_cosmosis(tmp_path / "c.txt", "mnu post", SUMS, -MISFIT, priors="# [DEFAULT]\n# mnu = gaussian 0 0.1\n")
    assert "gaussian" in refusal(path)


@pytest.mark.parametrize(
    "own",
    [
        lambda m: -0.5 * (m / 0.3) ** 2,
        lambda m: -m / 0.2,
        lambda m: -np.log1p((m / 0.05) ** 2),
        lambda m: -2.0 * (m > 0.1),
    ],
    ids=["Gaussian", "exponential", "Cauchy", "step"],
)
@pytest.mark.parametrize("written_by", ["CosmoSIS", "PolyChord", "Cobaya"])
def test_no_column_of_log_priors_may_change_with_the_mass(tmp_path, written_by, own):
    h0 = OTHER - SUMS / 5  # correlated with the mass, and with a prior of its own
    of_h0, flat = -0.5 * ((h0 - 0.7) / 0.02) ** 2, np.full(len(SUMS), -2.5)

    def chain(second):
        if written_by == "CosmoSIS":
            return save_cosmosis(tmp_path / "c.txt", "mnu h0 prior post prior", SUMS, h0, second, -MISFIT, flat)
        if written_by == "Cobaya":
            settings = f"params: {{mnu: {FLAT}, h0: [0, 1]}}"
            return cobaya(tmp_path, settings, mnu=SUMS, h0=h0, minuslogprior__0=-flat, minuslogprior__x=-second)
        (tmp_path / "c.paramnames").write_text("mnu m\nh0 h\nlogprior__0* a\nlogprior__x* b\n")
        return save(tmp_path / "c.txt", WEIGHTS, MISFIT, SUMS, h0, flat, second)

    assert read_chain(chain(of_h0)).facts["prior"] == "flat"
    assert "prior" in refusal(chain(of_h0 + own(SUMS)))


def test_correlated_and_unusual_priors_on_other_parameters_are_no_prior_on_the_mass(tmp_path):
    a, b, c = np.random.default_rng(2).normal(size=(3, len(SUMS))) + 8 * SUMS
    log_prior = -0.5 * (a + 1.6 * b) ** 2 - np.abs(c)
    assert holds(
        read_chain(save(tmp_path / "c.txt", SUMS, a, b, c, log_prior, header="mnu a b c logprior"), weights="none"),
        SUMS,
    )
    mixed = log_prior - 0.5 * (SUMS / 0.08) ** 2
    assert "logprior" in refusal(
        save(tmp_path / "c.txt", SUMS, a, b, c, mixed, header="mnu a b c logprior"), weights="none"
    )


@pytest.mark.parametrize("scale", [1, 1 / DEAD_WEIGHTS.max()])
def test_a_stale_nsample_drops_no_weight(tmp_path, scale):
    columns = {"mnu": DEAD, "post": LOG_L, "weight": scale * DEAD_WEIGHTS}
    term = read_chain(cosmosis(tmp_path / "c.txt", "polychord", columns, end=f"nsample={len(DEAD) // 5}"))
    assert is_whole_nested_run(term)
    shuffled = {name: np.random.default_rng(0).permutation(values) for name, values in columns.items()}
    shuffled["weight"] = 3 * shuffled["weight"]
    assert "nsample=100" in refusal(cosmosis(tmp_path / "c.txt", "polychord", shuffled, end="nsample=100"))


def test_two_columns_of_log_weights_add(tmp_path):
    first = np.log(DEAD_WEIGHTS) - LOG_L / 2
    path = save_cosmosis(
        tmp_path / "c.txt", "mnu log_weight old_post log_weight post", DEAD, first, LOG_L / 2, LOG_L / 2, LOG_L
    )
    assert is_whole_nested_run(read_chain(path))


@pytest.mark.parametrize(
    "options", [{}, {"column": "m_ncdm__1"}, {"column": "m_ncdm__1", "scale": 3, "flat_prior": True}]
)
def test_masses_that_vary_separately_are_refused_whatever_the_options(tmp_path, options):
    more = "data.parameters['m_ncdm__2'] = [0.1, 0, None, 0.05, 1, 'cosmo']"
    save(montepython(tmp_path, "m_ncdm__1", more) / "2025-01-01_9000__1.txt", WEIGHTS, MISFIT, SUMS, SUMS[::-1])
    assert "separately" in refusal(tmp_path, **options)


def test_a_unit_in_the_name_of_the_mass_is_applied(tmp_path):
    path = save(tmp_path / "a.csv", 1000 * SUMS, WEIGHTS, header="mnu [meV],weight", delimiter=",")
    assert read_chain(path).facts["scale"] == 0.001
