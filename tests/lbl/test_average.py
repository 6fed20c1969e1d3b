"""The sampled Bayes factor of a general model, against product rules, plain Monte Carlo and a nested sampler."""

import math
from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as changed
from scipy.special import expit, logsumexp, ndtri

import mobayes
from helpers import published
from mobayes import lbl
from mobayes.experiments.compiled import CompiledExperiment
from mobayes.experiments.parameters import Parameter
from mobayes.experiments.spectra.design import Pull
from mobayes.globalfit.evidence import sampling as averaging
from mobayes.globalfit.evidence.sampling import average, why_no_average
from mobayes.globalfit.fit import GeneralModel
from mobayes.globalfit.shortcut.model import general_model, tabulated_model
from mobayes.globalfit.term import splittings as marginal
from mobayes.physics.masses import ORDERINGS

DUNE, NOVA, T2K = "globes/dune-tdr/DUNE_GLoBES.glb", "globes/nova/NOvA.glb", "globes/t2k/T2K.glb"


def ln_b(models, counts, **options):
    normal, inverted = (average(model, counts, **options) for model in models)
    return normal.log_l - inverted.log_l, np.hypot(normal.error, inverted.error)


def both(experiment):
    return [general_model(experiment, each) for each in ORDERINGS]


def from_priors(model, uniforms):
    """Points of a model whose priors are uniform or normal."""
    columns = zip(model.parameters, uniforms.T, strict=True)
    return np.column_stack([p.centre + p.sd * ndtri(u) if p.sd else p.low + (p.high - p.low) * u for p, u in columns])


def log_likelihood(model, counts, points):
    return -(model.chi2(counts, points) - model.objective.penalty(points)) / 2


def toys(model, size, seed):
    rng = np.random.default_rng(seed)
    return rng.poisson(model.expected(from_priors(model, rng.random((size, len(model.names))))))


def with_priors(design, **priors):
    return replace(design, priors={each: old._replace(**priors) for each, old in design.priors.items()})


def detailed(exposure=1.0):
    """nova-free with all seven parameters free, and a normalisation, a tilt and an energy shift of each channel."""
    design, pulls, samples = lbl.get_experiment("nova-free").with_exposure(exposure).design(), [], []
    for sample in design.samples:
        (part,), first = sample.contributions, len(pulls)
        slopes = {first: np.ones(len(sample.kept)), first + 1: np.linspace(-0.5, 0.5, len(sample.kept))}
        samples.append(replace(sample, contributions=(replace(part, slopes=slopes, shifts=(first + 2,)),)))
        pulls += [Pull(f"{sample.name}.{name}", sd) for name, sd in (("norm", 0.08), ("tilt", 0.1), ("scale", 0.03))]
    fixed = design.priors["NO"]._asdict()
    normal = {name: fixed[name].true for name in ("theta12", "theta13", "dm21", "density")}
    normal = {name: Parameter.normal(value, 0.03 * value, value) for name, value in normal.items()}
    design = with_priors(replace(design, samples=tuple(samples), pulls=tuple(pulls)), **normal)
    return CompiledExperiment("detailed", design, {"exposure": exposure})


@pytest.mark.parametrize(
    ("name", "exposure"),
    [("nova-free", 1), ("nova-free", 10), pytest.param("nova-systematics", 1, marks=pytest.mark.full)],
)
def test_it_matches_the_product_rule(name, exposure):
    experiment = lbl.get_experiment(name).with_exposure(exposure)
    counts = np.vstack([toys(model, 2, 1) for model in both(lbl.get_experiment("nova-free").with_exposure(exposure))])
    normal, inverted = (tabulated_model(experiment, each).marginalise(counts).log_l for each in ORDERINGS)
    found, error = ln_b(both(experiment), counts)
    assert error.max() < 0.005
    assert np.all(abs(found - (normal - inverted)) < 4 * error + 0.002)


def test_it_matches_plain_monte_carlo_in_19_dimensions():
    model = both(detailed(0.5))[0]
    (counts,) = toys(model, 1, 2)
    log_l = log_likelihood(model, counts, from_priors(model, np.random.default_rng(0).random((200_000, 19))))
    weights = np.exp(log_l - log_l.max())
    error = weights.std() / weights.mean() / math.sqrt(len(weights))
    found = average(model, counts[None])
    assert error < 0.015
    assert found.log_l[0] == pytest.approx(
        logsumexp(log_l, b=1 / len(log_l)), abs=4 * math.hypot(error, found.error[0])
    )


def test_the_error_is_the_scatter_and_a_seed_repeats():
    model = both(detailed(3))[1]
    counts = np.repeat(toys(model, 1, 3), 60, axis=0)
    found = average(model, counts)
    scatter, error = found.log_l.std(), np.sqrt(np.mean(found.error**2))
    print(f"ln L scatters by {scatter:.3f}, with an error of {error:.3f}")
    assert 0.7 < scatter / error < 1.4
    assert found.error.max() <= averaging.ERROR_OF_MANY
    assert np.array_equal(average(model, counts[:9]).log_l, average(model, counts[:9]).log_l)


def test_a_normal_prior_is_followed_far_from_its_mean():
    design = lbl.get_experiment("nova-paper").with_exposure(3000).design()
    model = GeneralModel(with_priors(design, dm32=Parameter.normal(2.4e-3, 1e-5, 2.52e-3)), "NO")
    points = np.tile(model.true_point, (4001, 1))
    counts = model.expected(points[:1])
    points[:, 0], step = np.linspace(2.4e-3, 2.6e-3, len(points), retstep=True)
    exact = logsumexp(-model.chi2(counts[0], points) / 2, b=step / 1e-5 / math.sqrt(math.tau))
    assert average(model, counts).log_l[0] == pytest.approx(exact, abs=0.01)


def test_two_halves_give_the_whole():
    whole = lbl.get_experiment("nova-free")
    halves = [
        changed(whole, name=f"half{side}", channels=tuple(c for c in whole.channels if c.antineutrino == side))
        for side in (False, True)
    ]
    joint = lbl.get_experiment(halves)
    order = [whole.bins().index(each) for each in joint.bins()]
    counts = toys(both(whole)[0], 4, 4)
    assert lbl.fit(counts[:, order], joint).ln_b == pytest.approx(lbl.fit(counts, whole).ln_b, abs=0.008)


@pytest.mark.full
def test_counts_that_fit_nothing_get_no_verdict(monkeypatch):
    monkeypatch.setattr(averaging, "_MOST_POINTS", 10_000)
    monkeypatch.setattr(averaging, "_MOST_NEW_CELLS", 10)
    experiment = detailed(100)
    result = lbl.fit(1000 * toys(both(experiment)[0], 1, 1)[0, ::-1], experiment)
    assert np.isnan(result.bayes.ln_b) and "no verdict" in str(result)


def test_an_average_that_does_not_converge_is_refused(monkeypatch):
    monkeypatch.setattr(averaging, "WORST_ERROR", 0.0)
    monkeypatch.setattr(averaging, "_MOST_PER_SET", 4)
    monkeypatch.setattr(averaging, "_MOST_HALVINGS", 0)
    model = both(lbl.get_experiment("nova-free"))[0]
    averaging._sobol.cache_clear()
    monkeypatch.setattr(averaging, "_TRIAL_POINTS", 4)
    with pytest.raises(mobayes.InputError, match="could not be averaged"):
        average(model, toys(model, 1, 1), error=1e-6)
    averaging._sobol.cache_clear()


@pytest.mark.parametrize("cause", ["again", "100%"])
def test_a_chi2_that_is_no_likelihood_gets_no_bayes_factor(cause):
    design = detailed().design()
    assert why_no_average(design) is None
    if cause == "again":
        design = replace(design, samples=(*design.samples[:3], replace(design.samples[3], repeats=("nue",))))
    else:
        design = replace(design, pulls=(Pull("shape", 10.0), *design.pulls[1:]))
    experiment = CompiledExperiment("twice", design)
    (counts,) = toys(both(detailed())[0], 1, 1)
    result = lbl.fit(counts, experiment)
    assert np.isnan(result.bayes.ln_b) and np.isfinite(result.delta_chi2)
    assert cause in str(result)
    with pytest.raises(mobayes.InputError, match=cause):
        lbl.spectra_term(counts, experiment)


def evidence(*terms):
    return mobayes.evidence("D", sum(terms, mobayes.likelihood("nufit6.0")))


@pytest.mark.parametrize("name", ["nova-free", pytest.param("nova-systematics", marks=pytest.mark.full)])
@pytest.mark.full
def test_sampled_spectra_terms_match_the_product_rule(name):
    experiment = lbl.get_experiment(name)
    free = general_model(experiment, "NO")
    sampled = CompiledExperiment("sampled", experiment.design())
    first, second = np.random.default_rng(5).poisson(free.expected(np.tile(free.true_point, (2, 1))))
    exact = evidence(lbl.spectra_term(first, experiment, name="a"), lbl.spectra_term(second, experiment, name="b"))
    found = evidence(lbl.spectra_term(first, sampled, name="a"), lbl.spectra_term(second, experiment, name="b"))
    assert 0.002 < found.ln_b_error < 0.008
    assert found.ln_b == pytest.approx(exact.ln_b, abs=3.5 * found.ln_b_error)


def test_the_oscillation_term_replaces_the_priors_of_the_splittings():
    experiment = detailed(0.3)
    elsewhere = {"dm21": Parameter.normal(5e-5, 1e-7, 5e-5), "dm32": Parameter.fixed(3e-3)}
    other = CompiledExperiment("other", with_priors(experiment.design(), **elsewhere))
    counts, window = tuple(toys(both(experiment)[0], 1, 6)[0]), ((6e-5, 9e-5), (2.35e-3, 2.67e-3))
    tables = [
        marginal.SplittingTable([marginal.Observation(counts, each)], "NO", window) for each in (experiment, other)
    ]
    assert tables[0](7.5e-5, 2.5e-3) == pytest.approx(tables[1](7.5e-5, 2.5e-3), abs=0.02)


def test_spectra_that_disagree_about_a_prior_or_repeat_are_refused():
    experiment = detailed()
    first, second = toys(both(experiment)[0], 2, 7)
    term = lbl.spectra_term(first, experiment, name="a")
    assert term.marginalises == ("δCP", "θ23", "θ12", "θ13", "the factor on the density")
    with pytest.raises(mobayes.InputError, match="different assumptions about"):
        term + lbl.spectra_term(second, "nova-free", name="b")
    with pytest.raises(mobayes.InputError, match="count twice"):
        term + lbl.spectra_term(np.concatenate([second, first]), [experiment, experiment], name="b")


def test_t2k_gets_no_bayes_factor():
    assert "again" in why_no_average(lbl.get_experiment(published(T2K)).design())


@pytest.mark.full
@pytest.mark.parametrize("ordering", ORDERINGS)
@pytest.mark.parametrize("name", [DUNE, NOVA])
def test_it_matches_a_nested_sampler(name, ordering):
    """A unit cube reaches only 8 widths of a normal prior, so each is moved to the best fit, and L makes up for it."""
    dynesty, experiment = pytest.importorskip("dynesty"), lbl.get_experiment(published(name))
    truth, model = general_model(experiment, "NO"), general_model(experiment, ordering)
    counts = np.random.default_rng(1).poisson(truth.expected(truth.true_point[None]))
    move = np.where(model.objective.inverse_sd > 0, model.fit(counts).point - model.objective.centre, 0)
    sampler = dynesty.NestedSampler(
        lambda point: (model.objective.penalty(point[None]) - model.chi2(counts[0], point + move))[0] / 2,
        lambda cube: from_priors(model, cube[None])[0],
        len(model.names),
        nlive=100,
        sample="rwalk",
        walks=150,  # with the default, ln Z comes out too high in 23 dimensions
        rstate=np.random.default_rng(0),
    )
    sampler.run_nested(dlogz=0.5, print_progress=False)
    found, nested, error = average(model, counts).log_l[0], sampler.results.logz[-1], sampler.results.logzerr[-1]
    largest = abs(move * model.objective.inverse_sd).max()
    print(f"{name} {ordering}: {found:.3f} against {nested:.2f} ± {error:.2f}, with a pull of {largest:.1f}σ")
    assert found == pytest.approx(nested, abs=3 * error)


@pytest.mark.full
def test_p_no_is_calibrated_on_toys_from_the_priors():
    models, size = both(lbl.get_experiment(published(DUNE)).with_exposure(0.005)), 2000
    counts = np.vstack([toys(model, size, seed) for seed, model in enumerate(models)])
    p_no, is_normal = expit(ln_b(models, counts)[0]), np.arange(2 * size) < size
    miss = abs(np.bincount((10 * p_no).astype(int), p_no - is_normal)).sum() / len(counts)
    print(f"calibration error {miss:.4f}, accuracy {np.mean((p_no > 0.5) == is_normal):.3f}")
    assert miss < 0.02
