"""The density of Σ, reweighted chains and Cobaya, against sums over the priors' own formulas."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from getdist import MCSamples, loadMCSamples
from scipy import stats

import mobayes
from mobayes import InputError
from mobayes.physics.masses import Points, sum_floor

PRIORS = ("A", "B", "C", "D", "D-linear", "E")
WIDTH, SLOPE, NOISE = 0.07, -10.0, 0.3  # the made-up cosmology: Σ = 0 ± WIDTH, and H0 = 68 + SLOPE · Σ ± NOISE


def made_up_chain(rows, seed=0, width=WIDTH):
    rng = np.random.default_rng(seed)
    sums = np.abs(rng.normal(0, width, rows))
    return pd.DataFrame({"H0": 68 + SLOPE * sums + rng.normal(0, NOISE, rows), "mnu": sums, "tau": rng.random(rows)})


def weighted_points(param, ordering, data="nufit6.1", size=2**17):
    """Masses with the weights of their posterior, by plain quasi-random integration."""
    likelihood, prior, cube = (
        mobayes.likelihood(data),
        mobayes.get_prior(param),
        stats.qmc.Sobol(3, seed=1).random(size),
    )
    best, errors = likelihood.oscillation.best_fit(ordering), likelihood.oscillation.errors(ordering)
    pulls = 1.2 * stats.norm.ppf(cube[:, 1:])
    dm21, abs_dm31 = (best + errors * pulls).T
    low, high = prior.lightest_limits(ordering, dm21, abs_dm31)
    low, high = np.maximum(low, -40), np.minimum(high, 1)
    points = Points(ordering, low + (high - low) * (1 - cube[:, 0] ** 2), dm21, abs_dm31)
    log_f = prior.log_density(points) + likelihood.log_likelihood(points.masses) + (pulls**2).sum(axis=1) / 2.88
    return points.masses, np.exp(log_f) * (high - low) * cube[:, 0] * errors.prod()


def true_mean_sums(param, width=WIDTH):
    sums, weights = {}, {}
    for ordering in ("NO", "IO"):
        masses, weight = weighted_points(param, ordering)
        sums[ordering], weights[ordering] = masses.total, weight * np.exp(-0.5 * (masses.total / width) ** 2)
    sums["combined"], weights["combined"] = np.concatenate(list(sums.values())), np.concatenate(list(weights.values()))
    return {which: np.average(sums[which], weights=weights[which]) for which in sums}


@pytest.mark.parametrize("param", PRIORS)
def test_the_density_is_that_of_the_posterior(param):
    density, data = mobayes.sum_density(param, "nufit6.1+cosmo12"), "nufit6.1+cosmo12"
    for ordering in ("NO", "IO"):
        masses, weights = weighted_points(param, ordering, data)
        edges = density.floors[ordering] + np.array([-2e-4, 0, 2e-4, 1e-3, 0.01, 0.05])
        expected = [weights[masses.total < edge].sum() / weights.sum() for edge in edges]
        assert density.cdf(edges, ordering) == pytest.approx(expected, abs=4e-3)
    sums = np.union1d(np.linspace(0.05, 0.11, 30_000), np.linspace(0.11, 1, 5000))
    assert np.trapezoid(np.exp(density.log_pdf(sums)), sums) == pytest.approx(1, abs=2e-3)
    both = density.result.p_no * density.pdf(0.12, "NO") + (1 - density.result.p_no) * density.pdf(0.12, "IO")
    assert (density.pdf(0.12), density.log_pdf(0.03)) == (pytest.approx(both), -np.inf)


def test_the_density_holds_far_up_a_tail():
    density = mobayes.sum_density("E", "nufit6.1+cosmo12")
    sums = np.array([0.12, 0.2, 0.3, 0.45])
    assert np.diff(density.log_pdf(sums, "IO")) == pytest.approx(np.diff(-0.5 * (sums / 0.06) ** 2), abs=0.02)


@pytest.mark.parametrize(("param", "width"), [*((each, WIDTH) for each in PRIORS), ("D", 0.032), ("E", 0.032)])
def test_reweighted_means_are_right_within_their_errors(param, width):
    """The narrow chain has only a hundred samples above the floor of IO."""
    found = mobayes.reweight(param, "nufit6.1", sum_chain=made_up_chain(60_000, width=width))
    for which, mean in true_mean_sums(param, width).items():
        sums, hubble = found.after[which]["mnu"], found.after[which]["H0"]
        assert sums.mean == pytest.approx(mean, abs=4 * sums.error + 1e-4)
        assert hubble.mean == pytest.approx(68 + SLOPE * mean, abs=4 * hubble.error)
        assert hubble.error < (0.02 if width == WIDTH else 0.06)
    assert found.weights("NO").sum() == pytest.approx(1)
    with pytest.raises(InputError, match="posterior from mobayes"):
        mobayes.evidence("D", "osc", sum_chain=found.to_getdist())


def test_the_command_writes_every_column_with_limits_at_the_floors(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chain = made_up_chain(40_000)
    labels = {
        "names": ["H0", "mnu", "tau*"],
        "labels": ["H_0", r"\Sigma m_\nu", r"\tau"],
        "ranges": {"mnu": (0, 5), "tau": (0, 1)},
    }
    MCSamples(samples=chain.to_numpy(), loglikes=(chain.mnu.to_numpy() / WIDTH) ** 2 / 2, **labels).saveAsText("run")
    request = ("reweight", "--param", "E", "--data", "nufit6.1", "--sum-chain", "run")
    record = cli.json(*request, "-o", "out")
    for root, which, floor in (("out", "combined", 0.0588), ("out_NO", "NO", 0.0588), ("out_IO", "IO", 0.0989)):
        samples = loadMCSamples(f"./{root}", no_cache=True)
        assert samples.mean("H0") == pytest.approx(record["parameters"]["H0"][which]["mean"], abs=1e-5)
        assert samples.ranges.getLower("mnu") == pytest.approx(floor, abs=1e-3)
        assert samples.getMargeStats().parWithName("mnu").limits[1].onetail_upper
        assert [(each.label, each.isDerived) for each in samples.paramNames.names][::2] == [
            ("H_0", False),
            (r"\tau", True),
        ]
    assert np.isin(samples["tau"].round(7), chain.tau.round(7)).mean() > 0.99
    assert "Effective samples" in cli.ok(*request)
    assert "posterior from mobayes" in cli.refuses("evidence", "--param", "E", "--data", "osc", "--sum-chain", "out")
    assert "run" in cli.refuses(*request, "-o", "run")


def test_too_few_samples_are_refused():
    with pytest.raises(InputError, match="Too few samples are left"):
        mobayes.reweight("D", "nufit6.1", sum_chain=made_up_chain(5000, seed=1, width=0.035))
    with pytest.raises(InputError, match="Give one chain"):
        mobayes.reweight("D", "nufit6.1")


@pytest.mark.parametrize("param", ["D-linear", "E", "D"])
def test_getdist_quotes_a_limit_on_an_exported_posterior(param, tmp_path):
    mobayes.posterior(param, "nufit6.1+desi-dr2").save(tmp_path / "masses")
    for root in ("masses", "masses_NO", "masses_IO"):
        samples = loadMCSamples(str(tmp_path / root), no_cache=True)
        assert samples.getMargeStats().parWithName("sum").limits[1].onetail_upper
    best = mobayes.likelihood("nufit6.1").oscillation.best_fit("IO")
    assert samples.ranges.getLower("sum") == pytest.approx(sum_floor("IO", *best))


def cobaya_run(param, ordering, output=None, steps=6000):
    import cobaya
    from cobaya.yaml import yaml_load

    info = yaml_load(f"""
        likelihood:
          mobayes.cobaya.SumPrior: {{param: {param}, data: nufit6.1, ordering: {ordering}}}
          cosmology: "lambda mnu, H0: -0.5 * (mnu / {WIDTH}) ** 2 - 0.5 * ((H0 - 68 - {SLOPE} * mnu) / {NOISE}) ** 2"
        params:
          mnu: {{prior: [0, 1], ref: 0.11, proposal: 0.02}}
          H0: {{prior: [60, 75], ref: 67, proposal: 0.3}}
        sampler:
          mcmc: {{seed: 1, max_samples: {steps}, Rminus1_stop: 0, learn_proposal: false, max_tries: 100000}}
        debug: 40
    """)
    return cobaya.run(info, output=output)[1].samples(skip_samples=0.1)


@pytest.mark.parametrize(
    ("param", "ordering", "steps"),
    [
        ("E", "both", 2500),
        ("D-linear", "NO", 2500),
        *(pytest.param(each, "both", 60_000, marks=pytest.mark.full) for each in PRIORS),
    ],
)
def test_a_cobaya_run_agrees(param, ordering, steps, tmp_path):
    from mobayes.inference.reweighting import moments

    run = cobaya_run(param, ordering, str(tmp_path / "run"), steps)
    weights, mean = (
        run["weight"].to_numpy() / run["weight"].sum(),
        true_mean_sums(param)[ordering.replace("both", "combined")],
    )
    for name, expected in (("mnu", mean), ("H0", 68 + SLOPE * mean)):
        found, sd, error = moments(run[name].to_numpy(), weights)
        assert (found, error < 0.2 * sd) == (pytest.approx(expected, abs=4 * error), True)
    with pytest.raises(InputError, match="posterior from mobayes"):
        mobayes.read_chain(tmp_path / "run")


def test_every_kind_of_samples_in_memory_gives_one_result():
    from anesthetic import MCMCSamples

    frame = made_up_chain(20_000)
    weights = np.exp(-0.5 * (frame.mnu.to_numpy() / 0.1) ** 2)
    expected = mobayes.evidence("D", ["nufit6.1", mobayes.sum_samples(frame.mnu, weights)]).ln_b
    getdist = MCSamples(samples=frame.to_numpy(), names=list(frame), weights=weights, ranges={"mnu": (0, 3)})
    anesthetic = MCMCSamples(frame.to_numpy(), columns=list(frame), weights=weights, labels=dict.fromkeys(frame, "$x$"))
    requests = [
        {"sum_chain": frame.mnu.to_numpy(), "sum_weights": weights},
        {"sum_chain": frame.mnu.tolist(), "sum_weights": weights.tolist()},
        {"sum_chain": frame.to_numpy(), "sum_column": 2, "sum_weights": weights},
        {"sum_chain": frame.assign(weight=weights, note="text")},
        {"sum_chain": {"mnu": frame.mnu, "weight": weights}},
        {"sum_chain": anesthetic},
        {"sum_chain": anesthetic["mnu"]},
        {"sum_chain": getdist},
    ]
    found = [mobayes.evidence("D", "nufit6.1", **each) for each in requests]
    assert [each.ln_b for each in found] == pytest.approx([expected] * len(found), abs=1e-6)
    assert found[-1].inputs[1]["prior_range"] == [0, 3]
    assert [each.label[-10:] for each in mobayes.table("D", "osc", sum_chain=[frame, getdist])] == [
        "samples 1)",
        "samples 2)",
    ]


def test_a_nested_run_in_memory_keeps_its_weights():
    from anesthetic import NestedSamples

    rng = np.random.default_rng(0)
    sums = np.cumprod(rng.random(12_000) ** (1 / 1000))  # the prior volume is Σ itself
    run = NestedSamples(sums[:, None], columns=["mnu"], logL=-0.5 * (sums / WIDTH) ** 2, logL_birth=1000)
    found, exact = mobayes.evidence("E", "osc", sum_chain=run), mobayes.evidence("E", "osc", sum_gaussian=(0, WIDTH))
    assert (found.ln_b, found.inputs[1]["sampler"]) == (pytest.approx(exact.ln_b, abs=4 * found.ln_b_error), "nested")


@pytest.mark.parametrize(
    ("samples", "options", "cause"),
    [
        (np.zeros((3, 4, 5)), {}, "a row for each"),
        (np.arange(500.0), {"sum_weights": np.ones(3)}, "equally long"),
        (pd.DataFrame({"H0": np.arange(500.0), "tau": 1.0}), {}, "no neutrino mass"),
        (made_up_chain(5000).assign(minuslogprior=lambda frame: np.log(frame.mnu)), {}, "prior"),
        (made_up_chain(5000).to_numpy(), {}, "--sum-column"),
        (np.array([]), {}, "no samples"),
        (MCSamples(samples=10 * made_up_chain(5000).mnu.values, names=["mnu"], labels=["10^{+1}M"]), {}, "not in eV"),
    ],
)
def test_refusals_of_samples_in_memory(samples, options, cause):
    with pytest.raises(InputError, match=cause):
        mobayes.evidence("D", "osc", sum_chain=samples, **options)


def test_long_names_of_chains_are_shown_by_what_differs(tmp_path):
    paths = [
        tmp_path / f"base_mnu_desi-bao-all_planck2018-lowl-TT-clik_{part}_planck-act-dr6-lensing.csv"
        for part in ("desy5", "union3")
    ]
    for seed, path in enumerate(paths):
        made_up_chain(5000, seed).to_csv(path, index=False)
    assert [each.label for each in mobayes.table("D", "osc", sum_chain=paths)] == [
        "osc + chain desy5",
        "osc + chain union3",
    ]
    assert len(mobayes.evidence("D", "osc", sum_chain=paths[0]).label) < 35


@pytest.mark.parametrize("options", [{}, {"engine": "dynesty", "nlive": 25}, {"sum_chain": made_up_chain(5000)}])
def test_a_model_that_allows_one_ordering(options, tmp_path):
    model = mobayes.Custom(lambda masses: 0.0 if masses.ordering == "IO" else -np.inf, name="model")
    found = mobayes.evidence("E", ["osc", model], **options)
    assert (found.favoured, found.p_no, found.ln_b) == ("IO", 0, -np.inf)
    assert "Only IO is allowed" in str(found)
    Path(tmp_path / "saved.json").write_text(found.to_json())
    assert mobayes.load_results(tmp_path / "saved.json")[0].ln_b == -np.inf
    assert all(text() for text in (found.to_latex, found.to_csv))


def test_what_else_takes_such_a_model(tmp_path):
    def light_and_normal(masses):
        return np.where((masses.total < 0.08) & (masses.ordering == "NO"), 0, -np.inf)

    data = ["nufit6.1", mobayes.Custom(light_and_normal, name="light")]
    posterior = mobayes.posterior("D-linear", data)
    assert list(posterior.samples) == ["NO", "combined"]
    assert posterior.samples["NO"].to_pandas().query("weight > 0")["sum"].max() < 0.08
    (tmp_path / "saved.json").write_text(posterior.to_json())
    assert mobayes.load_results(tmp_path / "saved.json").posterior.summary("NO") == posterior.summary("NO")
    assert mobayes.plot_posterior(posterior, width=5).get_figwidth() == 5
    assert mobayes.sum_density("E", data).pdf([0.07, 0.09]) == pytest.approx([1 / (0.08 - 0.0588), 0], rel=0.01)
    table = mobayes.run_job({"params": ["D", "E"], "data": {"Light": data}}, tmp_path / "job")
    assert [each.ln_b for each in mobayes.summary(tmp_path / "job")] == [np.inf] * 2
    assert "infty" in table.to_latex()
    assert all(mobayes.plot(table, kind).axes for kind in ("bayes", "forest", "kl"))
    with pytest.raises(InputError, match="Only NO is allowed"):
        mobayes.explain("D", data)


@pytest.mark.parametrize(
    ("param", "data"),
    [("D-linear", "nufit6.1+desi-dr2"), ("D", "osc+cosmo12"), ("A", "nufit6.1+cosmo12+kamland-zen2024")],
)
def test_the_curves_of_a_figure_are_the_densities(param, data):
    posterior, phases = mobayes.posterior(param, data), np.pi * stats.qmc.Sobol(2, seed=3).random(2**20).T * [[1], [2]]
    for ordering in ("NO", "IO"):
        masses, weights = weighted_points(param, ordering, data.removesuffix("+kamland-zen2024"), 2**20)
        mixing, order = posterior.oscillation.mixing(ordering), np.random.default_rng(0).permutation(2**20)
        values = {"lightest": masses.lightest, "sum": masses.total, "m_beta": masses.beta_squared(mixing) ** 0.5}
        values["m_betabeta"] = masses.beta_beta(mixing, *phases[:, order])
        if "kamland" in data:
            search = mobayes.likelihood("kamland-zen2024").terms[0]
            weights = weights * np.exp(search.at_mass(values["m_betabeta"], np.random.default_rng(1).random(2**20)))
        for name, own in values.items():
            density = posterior.densities.of(name, ordering)
            edges = density.quantile([0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 0.97])
            under_curve = [np.trapezoid(density.pdf(x), x) for x in np.geomspace(edges[:-1], edges[1:], 400).T]
            share = 0.045 if name == "m_betabeta" else 0.02  # the random phases scatter these sums by 1%
            assert under_curve == pytest.approx(np.histogram(own, edges, weights=weights)[0] / weights.sum(), rel=share)


def test_under_a_dirac_prior_the_curve_of_m_betabeta_obeys_the_searches_as_its_quantiles_do():
    found = mobayes.posterior("anarchy-dirac", "nufit6.1+kamland-zen2024")
    for which in ("NO", "IO", "combined"):
        limit = found.summary(which)["m_betabeta"]["upper_95"]
        assert found.densities.of("m_betabeta", which).cdf(limit) == pytest.approx(0.95, abs=0.005)


@pytest.mark.parametrize("option", [{"engine": "dynesty"}, {"tolerance": 1e-3}])
def test_options_that_would_do_nothing_are_refused(option):
    for function in (mobayes.sum_density, mobayes.reweight):
        with pytest.raises(InputError, match="option of"):
            function("E", "osc", **option)
    with pytest.raises(InputError, match="option of `significance`"):
        mobayes.significance("osc", prior_odds=3)
