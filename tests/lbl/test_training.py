"""The training sample, the scaling of the inputs, and the process that holds TensorFlow."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import special, stats

from mobayes import ComputationError, InputError, lbl
from mobayes.lbl import keras_process, paired_toys
from mobayes.lbl.network import Network, can_train
from mobayes.lbl.paired_toys import PairedToys, expected_spectra
from mobayes.lbl.training import CLASSIFIER, input_scaling, with_newton_step

needs_tensorflow = pytest.mark.skipif(not can_train(), reason="the extra nn is not installed")


def pilot(name):
    return np.concatenate(expected_spectra(lbl.get_experiment(name), (1000, 1000), (0, 0, 0)))


def paired(name, sizes, part=1):
    direction = input_scaling(pilot(name), CLASSIFIER).matrix[:, 0]
    return PairedToys(lbl.get_experiment(name), sizes, direction, part, 0)


def joined(sample):
    counts, is_no = zip(*sample.blocks(), strict=True)
    return np.concatenate(counts).astype(float), np.concatenate(is_no)


@pytest.mark.parametrize(("name", "sizes"), [("nova-paper", (20_000, 20_000)), ("nova-free", (8000, 20_000))])
def test_paired_toys_are_distributed_like_independent_ones(name, sizes):
    counts, is_no = joined(paired(name, sizes))
    assert (is_no.sum(), (~is_no).sum()) == sizes
    plain = lbl.simulate(20_000, experiment=name)
    mixtures = np.random.default_rng(0).normal(size=(22, 5))
    for side in (True, False):
        ours, theirs = counts[is_no == side], plain.counts[plain.is_no == side]
        assert stats.ks_2samp(ours @ mixtures, theirs @ mixtures, method="asymp").pvalue.min() > 1e-3
        assert ours.var(axis=0) == pytest.approx(theirs.var(axis=0), rel=0.07)


def test_partners_share_most_of_their_noise():
    counts, _ = joined(paired("nova-paper", (5000, 5000)))
    squared = np.sum((counts[::2] - counts[1::2]) ** 2, axis=1)
    assert np.median(squared) < 0.05 * 2 * counts.mean(axis=0).sum()  # of what independent toys would give


def test_toys_that_are_not_kept_are_the_same_in_each_epoch_and_differ_between_parts(monkeypatch):
    monkeypatch.setattr(paired_toys, "_BLOCK", 22 * 300)
    monkeypatch.setattr(paired_toys, "_KEPT", 20_000)
    sample = paired("nova-paper", (1000, 777))
    first, again, other = joined(sample), joined(sample), joined(paired("nova-paper", (1000, 777), part=2))
    assert np.array_equal(first[0], again[0])
    assert not set(map(tuple, first[0])) & set(map(tuple, other[0]))


def test_the_inputs_keep_what_the_likelihood_uses_and_shrink_the_rest():
    expected = pilot("nova-paper")
    scaling, counts = input_scaling(expected, CLASSIFIER), lbl.simulate(2000).counts
    inputs = scaling.inputs(counts)
    assert inputs.shape[1] == 22
    assert inputs[:, 6:].std(axis=0).max() < 0.01
    ln_ratio, terms = counts @ np.log(expected[0] / expected[-1]), np.column_stack([inputs[:, :6], np.ones(4000)])
    assert np.std(terms @ np.linalg.lstsq(terms, ln_ratio)[0] - ln_ratio) < 0.01


def test_inputs_depend_only_on_the_sums_that_the_network_may_see_and_empty_bins_do_no_harm():
    expected = np.random.default_rng(0).uniform(1, 9, (500, 5)) * [1, 1, 1, 1, 0]
    sums = np.array([[1.0, 0, 0], [0, 1, 0], [0, 1, 0], [0, 0, 0], [0, 0, 1]])
    inputs = input_scaling(expected, CLASSIFIER, sums).inputs(np.array([[3, 2, 7, 1, 0], [3, 8, 1, 50, 0]]))
    assert inputs[0] == pytest.approx(inputs[1], abs=1e-5)
    assert 0.1 < np.abs(inputs).max() < 12


def test_the_newton_step_finds_a_logistic_law_but_leaves_a_small_sample_alone():
    rng = np.random.default_rng(0)
    counts = rng.poisson(5, (150_000, 2))
    ln_odds = 0.1 * counts[:, 0] - 0.2 * counts[:, 1] + 0.5
    labels = rng.random(len(counts)) < special.expit(ln_odds)
    weights = (np.eye(2, 64), np.zeros(64), np.eye(64), np.zeros(64), np.zeros((64, 1)), np.zeros(1))
    blank = Network(np.zeros(2), np.ones(2), weights)
    assert np.std(with_newton_step(blank, [(counts, labels)])(counts) - ln_odds) < 0.1 * np.std(ln_odds)
    assert with_newton_step(blank, [(counts[:1000], labels[:1000])]) is blank


@pytest.fixture
def worker(monkeypatch):
    """Puts other code in the place of the function that runs Keras."""
    monkeypatch.setattr(keras_process, "_idle", type(keras_process._idle)(list))
    monkeypatch.setattr("mobayes.lbl.classifier.can_train", lambda: True)
    return lambda code: monkeypatch.setattr(keras_process, "train_networks", lambda: exec(code))


CRASH = "import os; os.write(2, b'I0000 oneDNN is on.\\nThis machine lacks AVX.\\n'); os._exit(1)"


def test_a_crash_of_tensorflow_is_an_error_with_its_last_words_and_prints_nothing(worker, capfd, monkeypatch):
    worker(CRASH)
    monkeypatch.setattr(keras_process, "memory_cap", lambda: np.inf)
    with pytest.raises(ComputationError, match=r"trained\..* This machine lacks AVX\.$"):
        lbl.train(1000)
    assert capfd.readouterr() == ("", "")


def test_a_low_cap_on_memory_is_named(worker, monkeypatch):
    worker(CRASH)
    monkeypatch.setattr(pytest.importorskip("resource"), "getrlimit", lambda _: (10**9, 10**9))
    with pytest.raises(InputError, match=r"may use 1\.0 GB.*ulimit -v"):
        lbl.train(1000)


def test_an_interrupted_training_leaves_no_process(worker):
    worker("import time; time.sleep(600)")
    with pytest.raises(KeyboardInterrupt), keras_process.keras_process() as process:
        raise KeyboardInterrupt
    assert not process.running()


@needs_tensorflow
@pytest.mark.full
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_training_works_silently_under_a_cap_of_2_gb(tmp_path, monkeypatch):
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "1")  # which has start-up lines of its own
    code = "import resource; resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9)); "
    code += "from mobayes import lbl; lbl.train(100_000).save('model.npz')"
    ran = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, check=False)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, b"", b"")
    assert lbl.load_model(tmp_path / "model.npz").slope == pytest.approx(1, abs=0.1)
