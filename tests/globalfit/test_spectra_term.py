"""Counts as one more likelihood beside the mass priors."""

import math

import numpy as np
import pytest
from scipy.special import logsumexp

import mobayes
from brute_force import rule
from direct import deviance, spectra
from mobayes import lbl
from mobayes.physics.masses import Masses


def toy(experiment, seed=5):
    return lbl.simulate(1, experiment=experiment, seed=seed).counts[seed % 2].astype(float)


def counts_file(folder, counts):
    (folder / "counts.csv").write_text(lbl.counts_csv(counts))
    return folder / "counts.csv"


def ln_z(experiment, counts, ordering):
    """Under prior D with nufit6.0 and desi-dr2, up to a constant: five integrals on fixed grids."""
    sign, mean = (1, 2.513e-3) if ordering == "NO" else (-1, 2.484e-3)
    nodes, w21 = np.polynomial.hermite_e.hermegauss(3)
    (large, w3l), (ln_m, w_m) = (
        rule(mean + np.linspace(-1.6e-4, 1.6e-4, 4), 10),
        rule(np.log(np.geomspace(1e-6, 10, 30)), 8),
    )
    angles = np.array([[getattr(experiment, ordering).delta, 0.535, 1]]) if experiment.name == "nova-paper" else None
    if angles is None:
        octants = zip(*rule(np.array([0.4, 0.5, 0.6]), 14), strict=True)
        angles = np.array([(k * math.tau / 20, s, w) for s, w in octants for k in range(20)])
    terms = []
    for dm21, weight in zip(7.49e-5 + 0.19e-5 * nodes, w21, strict=True):
        for size, w in zip(large, w3l, strict=True):
            dm32 = size - dm21 if ordering == "NO" else -size
            chi2 = deviance(counts[None], spectra(experiment, dm32, angles[:, 0], angles[:, 1], dm21=dm21))[0]
            abs_dm31 = sign * (dm32 + dm21)
            total = Masses.from_lightest(ordering, np.exp(ln_m), dm21, abs_dm31).total
            cosmology = logsumexp(-0.5 * ((total + 0.036) / 0.043) ** 2, b=w_m)
            own = math.log(weight * w / (dm21 * abs_dm31)) - 0.5 * ((size - mean) / 2e-5) ** 2
            terms.append(logsumexp(-chi2 / 2, b=angles[:, 2]) + cosmology + own)
    return logsumexp(terms) - 3.05 * (ordering == "IO")


@pytest.mark.parametrize("name", ["nova-paper", "nova-free"])
@pytest.mark.parametrize("seed", [5, 6])
def test_agrees_with_an_independent_integral(cli, tmp_path, name, seed):
    experiment, counts = lbl.get_experiment(name), toy(name, seed)
    options = ("--spectra", counts_file(tmp_path, counts), "--experiment", name)
    record = cli.json("evidence", "--param", "D", "--data", "nufit6.0+desi-dr2", *options)
    assert (
        abs(record["ln_b"] - ln_z(experiment, counts, "NO") + ln_z(experiment, counts, "IO"))
        < record["ln_b_error"]
        < 0.002
    )


@pytest.mark.parametrize("name", ["nova-free", "nova-systematics"])
@pytest.mark.full
def test_averaging_over_the_experiments_own_prior_gives_its_bayes_factor(name):
    counts = toy(name)
    term, evidences = (mobayes.likelihood("osc") + lbl.spectra_term(counts, name)).terms[1], []
    for ordering, edges in (("NO", (2.33e-3, 2.57e-3)), ("IO", (-2.65e-3, -2.41e-3))):
        dm32, weights = rule(np.array(edges), 40)
        evidences.append(logsumexp(term.log_likelihood(Masses(ordering, 0, 0, 0, 7.53e-5, dm32 + 7.53e-5)), b=weights))
    assert evidences[0] - evidences[1] == pytest.approx(lbl.fit(counts, name).ln_b, abs=1e-3)


@pytest.mark.full
def test_a_sampler_in_a_job_agrees(cli, tmp_path):
    counts_file(tmp_path, toy("nova-free"))
    (tmp_path / "job.toml").write_text(
        'engine = "dynesty"\nnlive = 150\nparams = "D"\ndata = "osc"\nspectra = "counts.csv"\nexperiment = "nova-free"'
    )
    (record,) = cli.json("run", tmp_path / "job.toml", "--out", tmp_path / "out", "--workers", 2)
    assert max(abs(record[ordering]["pull"]) for ordering in ("NO", "IO")) < 3
    assert list(record["inputs"][1]["files"]) == ["counts.csv", "nova-free.toml"]
    assert "2405.02400" in cli.ok("cite", tmp_path / "out")


def test_every_prior_explain_and_posterior(cli, tmp_path):
    common = ("--data", "osc", "--spectra", counts_file(tmp_path, lbl.spectrum("NO")))
    added = [
        row["ln_b"] - alone.ln_b
        for row, alone in zip(cli.json("table", *common), mobayes.table(data="osc"), strict=True)
    ]
    assert np.ptp(added) < 0.1 < min(added)  # the priors differ by a power of dm31, which the counts move by 3%
    assert cli.json("explain", "--param", "A", *common)["parts"][2]["ln_b"] == pytest.approx(added[0], abs=1e-3)
    dm31 = mobayes.posterior("D", "osc", spectra=common[-1]).samples["NO"].quantile("dm31", [0.16, 0.84])
    assert 2.5e-3 < np.mean(dm31) < 2.5263e-3
    assert np.ptp(dm31) < 1.5 * 0.03e-3


@pytest.mark.parametrize("counts", [lambda: 3 * lbl.spectrum("NO"), lambda: lbl.spectrum("NO", dm32=4e-3)])
def test_counts_that_fit_neither_ordering_are_refused(cli, tmp_path, counts):
    options = ("--param", "D", "--data", "osc", "--spectra", counts_file(tmp_path, counts()))
    assert "fit neither ordering" in cli.refuses("evidence", *options)


def test_counts_that_contradict_the_splittings_show_as_tension(cli, tmp_path):
    path = counts_file(tmp_path, lbl.spectrum("NO", dm32=2.62e-3))
    assert "fit poorly" in cli.ok("evidence", "--param", "D", "--data", "nufit6.0", "--spectra", path)
    assert "--spectra" in cli.refuses("evidence", "--param", "D", "--data", "osc", "--experiment", "nova-free")
