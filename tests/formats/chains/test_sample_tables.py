"""Tables without a sampler's settings: their headers, weights and order, and the options that settle them."""

import numpy as np
import pandas as pd
import pytest
from anesthetic import MCMCSamples, NestedSamples, Samples

from chain_files import holds, is_whole_nested_run, markov, nested, refusal, save
from mobayes import evidence, read_chain

SUMS, WEIGHTS, MISFIT = markov()
DEAD, DEAD_WEIGHTS, LOG_L, BIRTHS = nested()
RNG = np.random.default_rng(1)
ROWS = len(SUMS)


@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize(
    "form",
    [
        {},
        {"index": False},
        {"sep": "\t"},
        {"sep": " "},
        {"sep": ";", "decimal": ","},
        {"index_label": False},
        {"quoting": 1},
    ],
)
def test_pandas(tmp_path, weighted, form):
    frame = pd.DataFrame({"w": -1 - SUMS, "mnu": SUMS} | ({"Weight": WEIGHTS} if weighted else {}))
    if form.get("sep") != " ":
        frame["remark"], frame["gaps"] = "a, b", np.where(SUMS > 0.1, 1, np.nan)
    frame.to_csv(tmp_path / "a.csv", **form)
    assert holds(read_chain(tmp_path), SUMS, WEIGHTS if weighted else None)


def test_pandas_numbers_are_not_names_or_samples(tmp_path):
    for index in (True, False):
        pd.DataFrame(np.column_stack([SUMS, -MISFIT])).to_csv(tmp_path / "a.csv", index=index)
        assert holds(read_chain(tmp_path, 1 + index), SUMS)


@pytest.mark.parametrize("labels", [None, ["$m$"]])
def test_anesthetic(tmp_path, labels):
    path, named = tmp_path / "a.csv", {"data": SUMS[:, None], "columns": ["mnu"], "labels": labels}
    MCMCSamples(weights=WEIGHTS, logL=-MISFIT, **named).to_csv(path)
    assert holds(read_chain(path), SUMS, WEIGHTS)
    Samples(**named).to_csv(path)
    assert holds(read_chain(path), SUMS)
    run = NestedSamples(**named | {"data": DEAD[:, None]}, logL=LOG_L, logL_birth=BIRTHS)
    run.to_csv(path)
    assert is_whole_nested_run(read_chain(path))
    run.to_csv(path, index=False)  # which loses the weights
    assert "dead points" in refusal(path)


@pytest.mark.parametrize(
    ("first", "outcome"),
    [
        (WEIGHTS, "weights"),
        (WEIGHTS / WEIGHTS.sum(), "weights"),
        (np.arange(ROWS), "equal"),
        (1 + np.arange(ROWS) % 30, "equal"),
        (68 - 10 * SUMS, "equal"),
        (SUMS - 0.1, "equal"),
        (RNG.normal(0.055, 0.007, ROWS), "equal"),
        (0.1 + SUMS * RNG.uniform(size=ROWS), "asked"),
    ],
)
def test_the_first_of_bare_columns(tmp_path, first, outcome):
    path = save(tmp_path / "chain.dat", first, SUMS, header="two words")
    if outcome == "asked":
        assert "--sum-weights" in refusal(path, column=2)
    else:
        assert holds(read_chain(path, 2), SUMS, first if outcome == "weights" else None)
    assert holds(read_chain(path, 2, weights="none"), SUMS)


def test_the_mass_is_never_its_own_weight(tmp_path):
    path = save(tmp_path / "chain.dat", SUMS, WEIGHTS)
    assert holds(read_chain(path, 1), SUMS)
    assert holds(read_chain(path, 1, weights=2), SUMS, WEIGHTS)
    assert "both the mass and the weight" in refusal(path, column=1, weights=1)


def test_names_that_leave_a_question(tmp_path):
    path = save(tmp_path / "a.txt", SUMS, WEIGHTS, header="mnu importance_weight")
    assert "--sum-weights" in refusal(path)
    assert holds(read_chain(path, weights="importance_weight"), SUMS, WEIGHTS)
    assert "--sum-weights" in refusal(save(path, SUMS, WEIGHTS, -SUMS, header="mnu weight log_weight"))
    assert holds(read_chain(save(path, SUMS, WEIGHTS, np.log(WEIGHTS), header="mnu weight log_weight")), SUMS, WEIGHTS)
    assert "--sum-column" in refusal(save(path, SUMS / 3, SUMS, header="m_nu sum_mnu"))


@pytest.mark.parametrize("name", ["m_ncdm_tot", "mnu_eff", r"{\sum}m_nu", r"$\Sigma m_\nu$", "Σmν [eV]", "MNU"])
def test_names_of_the_sum(tmp_path, name):
    (tmp_path / "a.csv").write_text(f"{name},x\n" + "".join(f"{value},-1\n" for value in SUMS), encoding="utf-8")
    assert holds(read_chain(tmp_path), SUMS)


def test_nested_rows_are_known_by_their_order(tmp_path):
    path = tmp_path / "a.txt"
    assert is_whole_nested_run(read_chain(save(path, DEAD_WEIGHTS, DEAD, header="weight mnu")))
    assert is_whole_nested_run(read_chain(save(path, DEAD_WEIGHTS, -2 * LOG_L, DEAD), 3))
    assert "--burn-in" in refusal(path, column=3, burn_in=0.3)
    assert "sorted by likelihood" in refusal(path, column=3, sampler="mcmc")
    assert "dead points" in refusal(save(path, DEAD, LOG_L), column=1)
    shells = np.argsort(np.arange(len(DEAD)) // 400 + RNG.uniform(size=len(DEAD)))
    assert is_whole_nested_run(
        read_chain(save(path, *np.array([DEAD, np.log(DEAD_WEIGHTS), LOG_L])[:, shells], header="mnu log_w log_l"))
    )
    assert "--sampler" in refusal(save(path, DEAD[shells], DEAD_WEIGHTS[shells], header="mnu weight"))
    assert is_whole_nested_run(read_chain(path, sampler="nested"))


@pytest.mark.parametrize("header", ["mnu", "mnu log_l"])
def test_a_nested_run_drawn_again_does_not_lose_its_tails_as_burn_in(tmp_path, header):
    points = np.random.default_rng(0).normal(size=(4, 8000))
    log_l = -0.5 * (points**2).sum(axis=0)
    shells = np.argsort(np.floor(log_l * 2), kind="stable")
    columns = np.array([0.1 * np.abs(points[0]), log_l])[: len(header.split()), shells]
    assert "--sampler nested" in refusal(path := save(tmp_path / "a.txt", *columns, header=header))
    assert is_whole_nested_run(read_chain(path, sampler="nested"))


def test_a_markov_chain_that_was_sorted_is_not_taken_for_nested(tmp_path):
    rows = np.array([WEIGHTS, MISFIT, SUMS])[:, np.argsort(MISFIT)]
    assert "order in which it was drawn" in refusal(save(tmp_path / "a.txt", *rows, header="weight minuslogpost mnu"))


@pytest.mark.parametrize(
    ("names", "read"),
    [
        (["desi_2025.txt", "desi_2024.txt"], 1),
        (["planck_18.txt", "planck_15.txt"], 1),
        (["mnu_0.1.txt", "mnu_0.2.txt"], 1),
        (["run_1.txt", "run.2.txt"], 1),
        (["run_0.txt", "run_1.txt"], 2),
        (["run.2.txt", "run.3.txt", "run.5.txt"], 3),
    ],
)
def test_siblings_join_only_as_a_sampler_numbers_them(tmp_path, names, read):
    for seed, name in enumerate(names):
        save(tmp_path / name, markov(seed=seed)[0], header="mnu")
    (tmp_path / "README.txt").write_text("2025\n")
    (tmp_path / "about.txt").write_text("Notes on this run.\n")
    assert sorted(read_chain(tmp_path / names[0]).files) == sorted(names[:read])
    assert "several chains" in refusal(tmp_path) if read == 1 else len(read_chain(tmp_path).files) == read


def test_columns_that_speak_against_a_flat_prior(tmp_path):
    path, tau, scale = tmp_path / "a.txt", RNG.normal(0.055, 0.007, ROWS) + SUMS / 20, RNG.uniform(1, 5, ROWS)
    nuisance = -0.5 * ((tau - 0.05) / 0.01) ** 2 - np.log(scale)
    header = "mnu tau scale logprior"
    assert read_chain(save(path, SUMS, tau, scale, nuisance, header=header)).facts["prior_known_from"] == "assumed"
    for own in (-0.5 * (SUMS / 0.3) ** 2, -np.log(SUMS)):
        assert "logprior" in refusal(save(path, SUMS, tau, scale, nuisance + own, header=header), flat_prior=True)
    assert "--flat-prior" in refusal(save(path, SUMS, np.log10(SUMS), header="mnu log10_mnu"))


def test_a_users_file_with_a_name_like_polychords(tmp_path):
    assert holds(read_chain(save(tmp_path / "a_equal_weights.txt", 68 - SUMS, 1 + SUMS, SUMS), 3), SUMS)
    assert holds(read_chain(save(tmp_path / "b_equal_weights.txt", 1 + 0 * SUMS, SUMS, header="x mnu")), SUMS)


@pytest.mark.filterwarnings("error")
def test_any_small_table_is_refused_without_a_crash(tmp_path):
    rng = np.random.default_rng(0)
    headers = [
        "",
        "weight minuslogpost mnu",
        "mnu log_weight prior",
        "m_ncdm mnu logL",
        "x w mnu",
        "a--mnu post weight",
    ]
    cells = np.array(["0", "1", "0.1", "-1", "nan", "inf", "-inf", "1e300", "x", ""])
    for trial in range(300):
        folder = tmp_path / str(trial)
        folder.mkdir()
        header, column = rng.choice(headers), rng.choice([None, 1, 3])
        for number in range(1, rng.integers(2, 4)):
            rows = rng.choice(rng.choice(cells, 3), (rng.integers(1, 6), 3))
            (folder / f"c_{number}.txt").write_text(f"#{header}\n" + "".join(" ".join(row) + "\n" for row in rows))
        assert refusal(folder, column=column)


def test_text_in_a_needed_column_is_named(tmp_path):
    path = save(tmp_path / "a.csv", SUMS, WEIGHTS, header="mnu,weight", delimiter=",", comments="")
    path.write_text(path.read_text().replace("\n", "\n#N/A,1\n", 1))
    assert "line 2" in refusal(path)


def test_options_on_the_command_line_in_python_and_in_a_job(cli, tmp_path):
    path = save(tmp_path / "a.txt", SUMS, WEIGHTS, header="mnu count")
    case = ("evidence", "--param", "D", "--data", "osc")
    flags = ("--sum-chain", path, "--sum-weights", "count", "--sampler", "nested", "--flat-prior")
    record = cli.json(*case, *flags)
    stated = {"column": "mnu", "weights": "count", "sampler": "nested", "prior_known_from": "user", "dropped": 0}
    assert stated.items() <= record["inputs"][1].items()
    assert "weights from column count; prior flat, as you stated; nested sampling" in record["notes"][0]
    found = evidence("D", "osc", sum_chain=path, sum_weights=2, sampler="nested", flat_prior=True)
    assert found.ln_b == record["ln_b"]
    job = (
        'params = "D"\ndata = "osc"\nsum_chain = "a.txt"\nsum_weights = "count"\nsampler = "nested"\nflat_prior = true'
    )
    (tmp_path / "job.toml").write_text(job)
    assert cli.json("run", tmp_path / "job.toml", "--out", tmp_path / "out") == [record]
    assert "--engine" in cli.refuses(*case, "--sampler", "polychord")
    assert "mcmc, nested" in cli.refuses(*case, "--sum-chain", path, "--sampler", "gibbs")


@pytest.mark.parametrize("name", ["logprior", "prior_mnu", "neg_log_prior", "chi2__mnu_prior"])
def test_a_derived_column_does_not_hide_a_prior_on_the_sum(tmp_path, name):
    rng = np.random.default_rng(2)
    cold, hubble = rng.normal(0.142, 0.001, ROWS), rng.normal(67.5, 0.6, ROWS) - 8 * SUMS
    columns = SUMS, cold, hubble, (cold + SUMS / 93.14) / (hubble / 100) ** 2
    header, on_hubble = f"mnu omegach2 H0 omegam {name}", -0.5 * (hubble - 70) ** 2
    assert read_chain(save(tmp_path / "a.txt", *columns, on_hubble, header=header))
    assert name in refusal(save(tmp_path / "a.txt", *columns, on_hubble - SUMS / 0.1, header=header))


def test_a_prior_shows_between_the_posterior_and_the_likelihood(tmp_path):
    header = "mnu loglike logpost"
    assert read_chain(save(tmp_path / "a.txt", SUMS, -MISFIT, -MISFIT - 3, header=header))
    assert "logpost" in refusal(save(tmp_path / "a.txt", SUMS, -MISFIT, -MISFIT - SUMS / 0.1, header=header))


def test_masses_that_vary_separately_give_no_flat_prior(tmp_path):
    masses = np.abs(np.random.default_rng(2).normal(0, 0.04, (3, ROWS)))
    assert "separately" in refusal(save(tmp_path / "a.txt", *masses, masses.sum(axis=0), header="m1 m2 m3 mnu"))


def test_only_logarithms_of_weights_are_taken_as_changes_of_weight(tmp_path):
    path, log_w = tmp_path / "a.txt", np.log(WEIGHTS)
    whole = read_chain(save(path, SUMS, log_w, header="mnu log_weight"))
    parts = read_chain(save(path, SUMS, 0.25 * log_w, 0.75 * log_w, header="mnu log_weight log_weight"))
    assert parts.facts["effective_samples"] == pytest.approx(whole.facts["effective_samples"])
    header = "cosmological_parameters--mnu old_weight weight"
    assert "--sum-weights" in refusal(save(path, SUMS, WEIGHTS, WEIGHTS * np.exp(-SUMS / 0.1), header=header))
