"""Files that emcee and nautilus themselves write."""

import sys

import numpy as np
import pytest

from chain_files import BOUND, WIDTH, holds, is_whole_nested_run, nested, refusal
from mobayes import read_chain

h5py = pytest.importorskip("h5py")


def test_emcee_with_a_stuck_walker_and_room_for_more_steps(tmp_path):
    emcee = pytest.importorskip("emcee")

    def log_prob(point):
        return (-0.5 * (point @ point) / WIDTH**2 if point[1] > 0 else -np.inf), point[1]

    rng, blob = np.random.default_rng(0), [("mnu", float)]
    sampler = emcee.EnsembleSampler(16, 2, log_prob, blobs_dtype=blob)
    sampler.run_mcmc(emcee.State(rng.uniform(0, 0.1, (16, 2)), random_state=np.random.RandomState(0).get_state()), 700)
    backend = emcee.backends.HDFBackend(path := tmp_path / "run.h5")
    emcee.EnsembleSampler(16, 2, log_prob, backend=backend, blobs_dtype=blob).run_mcmc(sampler.get_last_sample(), 2)
    backend.grow(800, sampler.get_blobs()[0])
    with h5py.File(path, "a") as file:  # in one go, since emcee opens the file again for every step
        for name in ("chain", "log_prob", "blobs"):
            file["mcmc"][name][:700] = sampler.get_value(name)
        file["mcmc"].attrs["iteration"] = 700
    assert holds(read_chain(path, 2), backend.get_chain(discard=210)[:, :, 1].T.ravel(), burn_in=0)
    assert read_chain(tmp_path).sha256 == read_chain(path, 2).sha256  # the blob has a name
    with h5py.File(path, "a") as file:
        file["mcmc/chain"][:, 4], file["mcmc/log_prob"][:, 4] = 1.0, -100
        del file["mcmc/blobs"]
    assert "--sum-column" in refusal(path)
    facts = read_chain(path, 2).facts
    assert facts["left_out"] == ["walker 5 of run.h5"]
    assert facts["upper_95"] == pytest.approx(BOUND, rel=0.15)


def test_a_checkpoint_laid_out_as_nautilus_does(tmp_path):
    """Two shells along the mass, each after 50 points of exploration that would spoil the bound."""
    rng = np.random.default_rng(0)
    with h5py.File(path := tmp_path / "run.hdf5", "w") as file:
        group = file.create_group("sampler")
        group.attrs.update(explored=True, _discard_exploration=True, shell_end_exp=[50, 50], shell_n=[3000, 3000])
        group.attrs["shell_log_v"] = np.log([1 - WIDTH, WIDTH])
        for shell, ends in enumerate([(WIDTH, 1), (0, WIDTH)]):
            sums = np.append(np.full(50, 0.9), rng.uniform(*ends, 3000))
            group[f"points_{shell}"] = np.column_stack([rng.random(3050), sums])
            group[f"log_l_{shell}"] = np.append(np.zeros(50), -0.5 * (sums[50:] / WIDTH) ** 2)
    assert "--sum-scale" in refusal(path, column=2)
    assert read_chain(path, 2, scale=1).facts["upper_95"] == pytest.approx(1.96 * WIDTH, rel=0.05)


@pytest.mark.full
@pytest.mark.parametrize("discard", [False, True])
def test_nautilus(tmp_path, discard):
    nautilus = pytest.importorskip("nautilus")

    def log_l(points):
        return -0.5 * ((points[:, 0] - 1) ** 2 + points[:, 1] ** 2) / WIDTH**2

    settings = {"n_dim": 2, "n_live": 200, "n_networks": 0, "vectorized": True, "seed": 0}
    sampler = nautilus.Sampler(lambda cube: 2 * cube, log_l, filepath=(path := tmp_path / "run.hdf5"), **settings)
    sampler.run(n_eff=1500, discard_exploration=discard)
    assert "--sum-scale" in refusal(path, column=2)
    term = read_chain(path, 2, scale=2)
    assert is_whole_nested_run(term)
    points, log_w, log_like = sampler.posterior()
    with h5py.File(tmp_path / "saved.h5", "w") as file:
        file.update({"points": points, "log_w": log_w, "log_l": log_like})
    assert read_chain(tmp_path / "saved.h5", 2).facts["upper_95"] == pytest.approx(term.facts["upper_95"], rel=1e-6)


def test_other_binary_files(tmp_path, monkeypatch):
    sums, weights, *_ = nested()
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.update({"mnu": sums, "weight": weights})
    assert is_whole_nested_run(read_chain(path))
    with h5py.File(path, "w") as file:
        file.create_group("frame")
    assert "neither emcee's nor nautilus's" in refusal(path)
    path.write_bytes(path.read_bytes()[:100])
    assert "Cannot read" in refusal(path)
    np.save(tmp_path / "chain.npy", {"mnu": sums})
    assert "write_getdist" in refusal(tmp_path / "chain.npy")
    monkeypatch.setitem(sys.modules, "h5py", None)
    assert "hdf5" in refusal(path)
