"""What would not fit in 2 GB is refused, with the limit named."""

import numpy as np
import pytest

import mobayes
from mobayes import lbl
from mobayes.core.errors import InputError
from mobayes.formats import number_table
from mobayes.formats.chains import samples


def test_a_long_table_is_refused_before_its_numbers_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(number_table, "MAX_LINES", 100)
    (tmp_path / "table.txt").write_text("0 1\n" * 5000)
    with pytest.raises(InputError, match="limit of 100 lines"):
        mobayes.read_sum_table(tmp_path / "table.txt", "chi2")


def test_the_rows_of_a_chain_are_counted_over_its_files(tmp_path, monkeypatch):
    monkeypatch.setattr(samples, "MAX_ROWS", 1500)
    for number in (1, 2):
        mass = np.abs(np.random.default_rng(number).normal(0, 0.06, 1000))
        np.savetxt(tmp_path / f"run.{number}.txt", np.column_stack([np.ones(1000), mass]), header="weight mnu")
    with pytest.raises(InputError, match="limit of 1,500 rows"):
        mobayes.read_chain(tmp_path / "run", flat_prior=True)


@pytest.mark.parametrize(("function", "limit"), [("compare", "2,000,000"), ("simulate", "limit of 1100 MB")])
def test_too_many_toys_are_refused_before_any_is_drawn(function, limit):
    with pytest.raises(InputError, match=limit):
        getattr(lbl, function)(50_000_000)
