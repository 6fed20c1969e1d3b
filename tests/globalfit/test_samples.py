"""Samples of a posterior, against the likelihood that they were drawn from."""

import numpy as np
import pytest

import mobayes
from helpers import published
from made_up_maps import Beam, on_dense_grid
from mobayes import InputError
from mobayes.study.sources.osc_samples import OscSamplesSource
from mobayes.study.sources.oscillation import OscillationSource

FLAT = {"dm32": "Uniform", "s23sq": "Uniform", "delta": "Uniform"}


def drawn_from(beam, prior=lambda dm32, s23sq, delta: 1.0, size=40_000, seed=0):
    rng = np.random.default_rng(seed)
    pool = rng.uniform((2.25e-3, 0.33, -np.pi), (2.75e-3, 0.67, np.pi), (1_500_000, 3))
    pool[::2, 0] *= -1
    chi2 = np.where(pool[:, 0] > 0, beam.chi2("NO", *pool.T), beam.chi2("IO", *pool.T))
    density = np.exp(-chi2 / 2) * prior(*pool.T)
    return rng.permutation(pool[rng.random(len(pool)) < density / density.max()])[:size]


def source(folder, rows, header="dm32 s23sq delta", priors=FLAT):
    np.savetxt(folder / "chain.txt", rows, "%.7g", header=header, comments="")
    return OscSamplesSource(path=str(folder / "chain.txt"), priors=priors, contains=("chain",))


def test_samples_reweighted_by_a_map_agree_with_a_dense_grid(tmp_path):
    other = Beam(phase=2.0, dm32=(2.47e-3, 2.52e-3))
    presets = {"chain": source(tmp_path, drawn_from(Beam())), "b": other.source(tmp_path, "b")}
    found, (_, ln_b, upper) = mobayes.fit("chain+b", presets=presets), on_dense_grid([Beam(), other])
    assert abs(found.ln_b - ln_b) < 3 * found.ln_b_error < 0.1
    assert found.upper_octant == pytest.approx(upper, abs=0.02)
    assert found.delta_chi2 is None
    flat = mobayes.evidence("D-linear", "chain+b+solar2023", presets=presets)
    assert (flat.ln_b, flat.input_error) == pytest.approx((found.ln_b, found.ln_b_error), abs=2e-3)


def test_priors_are_divided_out(tmp_path):
    rows = drawn_from(Beam(), lambda dm32, s23sq, delta: np.where(dm32 < 0, 0.8, 0.2) / np.sqrt(s23sq * (1 - s23sq)))
    priors = {"dm32": "Step(80)", "theta23": "Uniform", "delta": "Uniform"}
    found = mobayes.fit("chain", presets={"chain": source(tmp_path, rows, priors=priors)})
    assert abs(found.ln_b - on_dense_grid([Beam()])[1]) < 3 * found.ln_b_error


def test_a_gaussian_prior_counts_once(tmp_path):
    rows = drawn_from(Beam(), lambda dm32, s23sq, delta: np.exp(-0.5 * ((s23sq - 0.56) / 0.08) ** 2))
    presets = {
        "chain": source(tmp_path, rows, priors=FLAT | {"s23sq": "Gaussian(0.56, 0.08)"}),
        "same": OscillationSource(s23sq=(0.56, 0.08), contains=("same",)),
    }
    alone, again = (mobayes.fit(data, presets=presets) for data in ("chain", "chain+same"))
    assert again.upper_octant == pytest.approx(alone.upper_octant, abs=1e-4)
    assert alone.upper_octant["NO"] > on_dense_grid([Beam()])[2]["NO"] + 0.05


def test_the_error_grows_with_the_autocorrelation_of_the_ordering(tmp_path):
    rng, errors, values = np.random.default_rng(1), [], []
    for _ in range(12):
        signs = np.repeat(rng.choice([-1, 1], 100), 100)  # 100 independent orderings in 10,000 rows
        rows = np.column_stack([signs * rng.normal(2.5e-3, 4e-5, len(signs)), rng.normal(0.5, 0.03, len(signs))])
        own = source(tmp_path, rows, "dm32 s23sq", {"dm32": "Uniform", "s23sq": "Uniform"})
        found = mobayes.fit("chain", presets={"chain": own})
        errors.append(found.ln_b_error), values.append(found.ln_b)
    assert np.mean(errors) == pytest.approx(2 / 100**0.5, rel=0.15)
    assert np.std(np.divide(values, errors)) < 1.6


def test_what_samples_leave_open_is_refused(tmp_path):
    rows = drawn_from(Beam(), size=2000)
    for arguments, cause in [
        ((rows, "dm32 s23sq delta", None), "Give `priors`"),
        ((rows[np.argsort(rows[:, 0])],), "change their ordering 1 times"),
        ((np.column_stack([rows, rows[:, 1]]), "dm32 s23sq delta w8"), "may hold weights"),
        ((rows, "dm32 s23sq delta", FLAT | {"delta": "Uniform:sin(Theta23)"}), "another parameter"),
        ((rows[:80],), "worth only"),
    ]:
        with pytest.raises(InputError, match=cause):
            mobayes.fit("chain", presets={"chain": source(tmp_path, *arguments)})


def test_a_root_file_gives_what_its_table_does(tmp_path):
    uproot, rows = pytest.importorskip("uproot"), drawn_from(Beam(), size=5000)
    others = np.random.default_rng(0).normal((7.5e-5, 0.59, 0.149), (2e-6, 0.01, 0.002), (len(rows), 3))
    branches = dict(zip(("Deltam2_21", "Theta12", "Theta13"), others.T, strict=True))
    branches |= {"Deltam2_32": rows[:, 0], "Theta23": np.arcsin(rows[:, 1] ** 0.5), "DeltaCP": rows[:, 2] % (2 * np.pi)}
    with uproot.recreate(tmp_path / "chain.root") as file:
        file.mktree("mcmc", dict.fromkeys(branches, float)).extend(branches)
    priors = FLAT | dict.fromkeys(("dm21", "s12sq", "s13sq"), "Uniform")
    own = OscSamplesSource(path=str(tmp_path / "chain.root"), priors=priors)
    found = mobayes.fit("chain", presets={"chain": own})
    table = mobayes.fit("chain", presets={"chain": source(tmp_path, rows)})
    assert found.ln_b == pytest.approx(table.ln_b, abs=0.02)
    assert found.NO.interval["delta"] == pytest.approx(table.NO.interval["delta"], abs=0.1)
    assert len(mobayes.plot_fit(found, ["delta", "dm31", "s13sq"]).axes) == 6
    (tmp_path / "chain.root").write_text("no ROOT file")
    with pytest.raises(InputError, match="Cannot read"):
        mobayes.fit("chain", presets={"chain": own})


def test_the_test_chain_of_numcmctools():
    pytest.importorskip("uproot")

    def presets(**fields):
        return {"chain": OscSamplesSource(path=str(published("samples/testchaindata.root")), contains=("a",), **fields)}

    found = mobayes.fit("chain+juno2026", presets=presets(empirical_priors=False))
    assert (found.ln_b, found.ln_b - found.parts[1].ln_b) == pytest.approx((2.029, 1.099), abs=0.005)
    with pytest.raises(InputError, match="`empirical_priors = true`"):
        mobayes.fit("chain", presets=presets())
    # Its empirical prior is Daya Bay's map, which a Gaussian describes well.
    weighted = mobayes.fit("chain", presets=presets(empirical_priors=True))
    gaussian = mobayes.fit("chain+daya-bay2022", presets=presets(empirical_priors=False))
    assert weighted.ln_b == pytest.approx(gaussian.ln_b, abs=0.1)
