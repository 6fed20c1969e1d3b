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
from mobayes.experiments.parameter_priors import ParameterPrior
from mobayes.experiments.rates.design import Pull
from mobayes.experiments.spectra import Spectra
from mobayes.globalfit.evidence import sampling as averaging
from mobayes.globalfit.term.splittings import MarginalLikelihood
from mobayes.physics.masses import ORDERINGS
from models import General, made_up, one_shift, tabulated

DUNE, NOVA, T2K = "globes/dune-tdr/DUNE_GLoBES.glb", "globes/nova/NOvA.glb", "globes/t2k/T2K.glb"


def ln_b(models, counts, **options):
    normal, inverted = (model.evidence(counts, **options) for model in models)
    return normal.ln_z - inverted.ln_z, np.hypot(normal.error, inverted.error)


def both(experiment):
    return [General(experiment, each) for each in ORDERINGS]


def from_priors(model, uniforms):
    """Points of a model whose priors are uniform or normal."""
    columns = zip(model.priors, uniforms.T, strict=True)
    return np.column_stack([p.centre + p.sd * ndtri(u) if p.sd else p.low + (p.high - p.low) * u for p, u in columns])


def log_likelihood(model, counts, points):
    return -(model.chi2(counts, points) - model.objective.penalty(points)) / 2


def toys(model, size, seed):
    rng = np.random.default_rng(seed)
    return rng.poisson(model.expected(from_priors(model, rng.random((size, len(model.names))))))


def with_priors(experiment, **priors):
    return made_up(experiment.design(), experiment.priors().with_priors(**priors), experiment.density_prior())


def detailed(exposure=1.0):
    """nova-free with all seven parameters free, and a normalisation, a tilt and an energy shift of each channel."""
    design, pulls, samples = lbl.get_experiment("nova-free").with_exposure(exposure).design(), [], []
    for sample in design.samples:
        (part,), first = sample.contributions, len(pulls)
        slopes = {first: np.ones(len(sample.kept)), first + 1: np.linspace(-0.5, 0.5, len(sample.kept))}
        samples.append(replace(sample, contributions=(replace(part, slopes=slopes, shifts=(first + 2,)),)))
        pulls += [Pull(f"{sample.name}.{name}", sd) for name, sd in (("norm", 0.08), ("tilt", 0.1), ("scale", 0.03))]
    priors = lbl.get_experiment("nova-free").priors()
    values = {name: getattr(priors.NO, name).true for name in ("theta12", "theta13", "dm21")}
    priors = priors.with_priors(**{name: ParameterPrior.normal(x, 0.03 * x) for name, x in values.items()})
    return made_up(replace(design, samples=tuple(samples), pulls=tuple(pulls)), priors, ParameterPrior.normal(1, 0.03))


@pytest.mark.parametrize(
    ("name", "exposure"),
    [("nova-free", 1), ("nova-free", 10), ("nova-systematics", 1)],
)
def test_it_matches_the_product_rule(name, exposure):
    experiment = lbl.get_experiment(name).with_exposure(exposure)
    counts = np.vstack([toys(model, 2, 1) for model in both(lbl.get_experiment("nova-free").with_exposure(exposure))])
    for ordering in ORDERINGS:
        found, exact = (
            General(experiment, ordering).evidence(counts),
            tabulated(experiment, ordering).mean_likelihood(counts),
        )
        assert found.error.max() < 0.0036
        assert np.all(abs(found.ln_z - exact.ln_z) < 4 * found.error + 0.002)


def test_it_matches_plain_monte_carlo_in_19_dimensions():
    model = both(detailed(0.5))[0]
    (counts,) = toys(model, 1, 2)
    log_l = log_likelihood(model, counts, from_priors(model, np.random.default_rng(0).random((200_000, 19))))
    weights = np.exp(log_l - log_l.max())
    error = weights.std() / weights.mean() / math.sqrt(len(weights))
    found = model.evidence(counts[None])
    assert error < 0.015
    assert found.ln_z[0] == pytest.approx(logsumexp(log_l, b=1 / len(log_l)), abs=4 * math.hypot(error, found.error[0]))


def test_the_error_is_the_scatter_and_a_seed_repeats():
    model = both(detailed(3))[1]
    counts = np.repeat(toys(model, 1, 3), 60, axis=0)
    found = model.evidence(counts)
    scatter, error = found.ln_z.std(), np.sqrt(np.mean(found.error**2))
    print(f"ln L scatters by {scatter:.3f}, with an error of {error:.3f}")
    assert 0.7 < scatter / error < 1.4
    assert found.error.max() <= averaging.ERROR_OF_MANY
    assert np.array_equal(model.evidence(counts[:9]).ln_z, model.evidence(counts[:9]).ln_z)


def test_a_normal_prior_is_followed_far_from_its_mean():
    experiment = lbl.get_experiment("nova-paper").with_exposure(3000)
    model = General(with_priors(experiment, dm32=ParameterPrior.normal(2.4e-3, 1e-5, 2.52e-3)), "NO")
    points = np.tile(model.true_point, (4001, 1))
    counts = model.expected(points[:1])
    points[:, 0], step = np.linspace(2.4e-3, 2.6e-3, len(points), retstep=True)
    exact = logsumexp(-model.chi2(counts[0], points) / 2, b=step / 1e-5 / math.sqrt(math.tau))
    assert model.evidence(counts).ln_z[0] == pytest.approx(exact, abs=0.01)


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
        model.evidence(toys(model, 1, 1), error=1e-6)
    averaging._sobol.cache_clear()


@pytest.mark.parametrize("cause", ["again", "100%"])
def test_a_chi2_that_is_no_likelihood_gets_no_bayes_factor(cause):
    design = detailed().design()
    assert design.why_no_likelihood() is None
    if cause == "again":
        design = replace(design, samples=(*design.samples[:3], replace(design.samples[3], repeats=("nue",))))
    else:
        design = replace(design, pulls=(Pull("shape", 10.0), *design.pulls[1:]))
    experiment = made_up(design)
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
    free = General(experiment, "NO")
    sampled = with_priors(experiment)
    first, second = np.random.default_rng(5).poisson(free.expected(np.tile(free.true_point, (2, 1))))
    exact = evidence(lbl.spectra_term(first, experiment, name="a"), lbl.spectra_term(second, experiment, name="b"))
    found = evidence(lbl.spectra_term(first, sampled, name="a"), lbl.spectra_term(second, experiment, name="b"))
    assert 0.002 < found.ln_b_error < 0.008
    assert found.ln_b == pytest.approx(exact.ln_b, abs=3.5 * found.ln_b_error)


def test_the_rule_and_the_sampling_give_a_plain_term_the_same_constant(monkeypatch):
    """Each ordering chooses between the two by itself, so a difference would enter ln B."""
    experiment = lbl.get_experiment("nova-systematics")
    arguments = [Spectra(experiment, lbl.spectrum("NO", experiment)[None])], experiment.priors().NO, "NO"
    window = ((7e-5, 8e-5), (2.45e-3, 2.6e-3))
    by_rule = MarginalLikelihood(*arguments, window)
    monkeypatch.setattr("mobayes.globalfit.term.splittings._QUICK_RULES", 0)
    sampled = MarginalLikelihood(*arguments, window)
    assert sampled.is_sampled and not by_rule.is_sampled
    assert sampled(7.5e-5, 2.52e-3) == pytest.approx(by_rule(7.5e-5, 2.52e-3), abs=0.02)


def test_the_oscillation_term_replaces_the_priors_of_the_splittings():
    experiment = detailed(0.3)
    elsewhere = {"dm21": ParameterPrior.normal(5e-5, 1e-7, 5e-5), "dm32": ParameterPrior.fixed(3e-3)}
    other = with_priors(experiment, **elsewhere)
    counts, window = toys(both(experiment)[0], 1, 6), ((6e-5, 9e-5), (2.35e-3, 2.67e-3))
    tables = [
        MarginalLikelihood([Spectra(each, counts)], each.priors().NO, "NO", window) for each in (experiment, other)
    ]
    assert tables[0](7.5e-5, 2.5e-3) == pytest.approx(tables[1](7.5e-5, 2.5e-3), abs=0.02)


def test_spectra_that_disagree_about_a_prior_or_repeat_are_refused():
    experiment = detailed()
    first, second = toys(both(experiment)[0], 2, 7)
    term = lbl.spectra_term(first, experiment, name="a")
    with pytest.raises(mobayes.InputError, match="different assumptions about"):
        term + lbl.spectra_term(second, "nova-free", name="b")
    with pytest.raises(mobayes.InputError, match="count twice"):
        term + lbl.spectra_term(np.concatenate([second, first]), [experiment, experiment], name="b")


def test_t2k_gets_no_bayes_factor():
    assert "again" in lbl.get_experiment(published(T2K)).design().why_no_likelihood()


@pytest.mark.full
@pytest.mark.parametrize("ordering", ORDERINGS)
@pytest.mark.parametrize("name", [DUNE, NOVA])
def test_it_matches_a_nested_sampler(name, ordering):
    """A unit cube reaches only 8 widths of a normal prior, so each is moved to the best fit, and L makes up for it."""
    dynesty, experiment = pytest.importorskip("dynesty"), lbl.get_experiment(published(name))
    truth, model = General(experiment, "NO"), General(experiment, ordering)
    counts = np.random.default_rng(1).poisson(truth.expected(truth.true_point[None]))
    widths = np.array([prior.sd or np.inf for prior in model.priors])
    move = np.where(np.isfinite(widths), model.fit(counts).points - model.objective.guess, 0)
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
    found, nested, error = model.evidence(counts).ln_z[0], sampler.results.logz[-1], sampler.results.logzerr[-1]
    largest = abs(move / widths).max()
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


@pytest.mark.parametrize("events", [30, 300])
def test_the_average_over_a_shift_takes_in_both_sides_of_an_emptied_bin(events):
    model, rng = General(one_shift(0.025, events), "NO"), np.random.default_rng(0)
    truths, line = np.tile(model.true_point, (8, 1)), np.tile(model.true_point, (30_001, 1))
    truths[:, 7], line[:, 7] = np.linspace(0.028, 0.042, len(truths)), np.linspace(-0.15, 0.15, len(line))
    counts = rng.poisson(model.expected(truths))
    density = np.ptp(line[:2, 7]) / (0.025 * math.sqrt(math.tau))
    direct = [np.logaddexp.reduce(-model.chi2(toy, line) / 2) + math.log(density) for toy in counts]
    found = model.evidence(counts)
    assert (np.abs(found.ln_z - direct) < 4 * found.error + 1e-3).all()


def test_a_toy_with_peaks_on_both_sides_of_an_emptied_bin_agrees_with_sequential_monte_carlo():
    """That took 8,000 points from the prior, with 50 Metropolis steps at each temperature, and is good to 0.03."""
    counts = [
        [0, 1, 3, 4, 3, 12, 7, 15, 8, 11, 7, 5, 5, 7, 4, 2, 1, 2, 0, 4],
        [54, 33, 28, 8, 2, 14, 50, 97, 140, 123, 108, 66, 62, 46, 45, 35, 23, 30, 28, 4],
        [0, 1, 0, 4, 6, 8, 9, 14, 9, 6, 9, 4, 2, 1, 1, 1, 1, 1, 0, 0],
        [19, 6, 9, 7, 2, 2, 16, 33, 53, 41, 49, 37, 15, 18, 21, 24, 10, 12, 7, 2],
    ]
    experiment = lbl.get_experiment(published(NOVA))
    for ordering, ln_z in {"NO": -57.76, "IO": -55.78}.items():
        assert General(experiment, ordering).evidence(np.reshape(counts, (1, -1))).ln_z == pytest.approx(ln_z, abs=0.09)
