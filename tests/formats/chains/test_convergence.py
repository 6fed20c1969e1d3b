"""Burn-in, and files that disagree with the others."""

import numpy as np
import pytest

from chain_files import holds, markov, refusal, save
from mobayes import read_chain
from mobayes.formats.chains.convergence import ConvergedLevel, automatic_burn_in, check_agreement
from mobayes.formats.chains.parts import ChainPart


def write(folder, number, sums, weights, misfit):
    save(folder / f"c.{number}.txt", weights, misfit, sums, header="weight minuslogpost mnu")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda sums, misfit: (0.2 + sums / 100, misfit),
        lambda sums, misfit: (0.067 + sums / 100, misfit),
        lambda sums, misfit: (2 * sums, misfit),
        lambda sums, misfit: (sums, misfit + 30),
    ],
    ids=["stuck in the tail", "stuck at the median", "another analysis", "a worse fit"],
)
@pytest.mark.parametrize("rows", [600, 3000])
def test_the_file_that_disagrees_is_named(tmp_path, spoil, rows):
    for number in (1, 2, 4):
        write(tmp_path, number, *markov(seed=number))
    sums, weights, misfit = markov(rows)
    sums, misfit = spoil(sums, misfit)
    write(tmp_path, 3, sums, weights, misfit)
    assert "c.3.txt" in refusal(tmp_path)
    (tmp_path / "c.3.txt").unlink()
    assert len(read_chain(tmp_path).files) == 3


def test_a_burn_in_longer_than_usual(tmp_path):
    sums, weights, misfit = markov()
    sums[:1500], misfit[:1500], misfit[1500] = sums[:1500] + 0.5, misfit[:1500] + 40, 1000
    write(tmp_path, 1, sums, weights, misfit)
    assert holds(read_chain(tmp_path), sums, weights, burn_in=0.5)
    assert holds(read_chain(tmp_path, burn_in=0.6), sums, weights, burn_in=0.6)


@pytest.mark.parametrize("chains", [10, pytest.param(200, marks=pytest.mark.full)])
@pytest.mark.parametrize(
    ("lengths", "memory"),
    [([3000] * 2, 0.5), ([3000] * 4, 0.97), ([6000, 6000, 2000, 300], 0.95), ([1000] * 16, 0.97), ([200] * 64, 0.98)],
)
def test_healthy_chains_raise_no_alarm(lengths, memory, chains):
    for seed in range(chains):
        parts = [
            ChainPart(str(k), k, *markov(rows, [seed, k], memory), np.arange(rows)) for k, rows in enumerate(lengths)
        ]
        fit = ConvergedLevel.of(parts)
        kept = [part.rows(slice(automatic_burn_in(part, fit), None)) for part in parts]
        assert sum(map(len, kept)) == pytest.approx(0.7 * np.sum(lengths), rel=0.03)
        assert not any(map(fit.is_stuck, kept))
        check_agreement("healthy", kept)
