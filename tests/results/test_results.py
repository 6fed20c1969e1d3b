"""Public names, the forms in which results print, and tables as lists."""

import copy
import csv
import io
import json
import subprocess
import sys

import numpy as np
import pytest

import mobayes
from mobayes import lbl

RESULTS = {
    "verdict": lambda: mobayes.convert(delta_chi2=9),
    "evidence": lambda: mobayes.evidence("D", "osc+cosmo09"),
    "table": lambda: mobayes.table("D", "osc+cosmo09"),
    "explanation": lambda: mobayes.explain("D", "osc+cosmo09"),
    "posterior": lambda: mobayes.posterior("D", "osc+cosmo09"),
    "fit": lambda: lbl.fit(lbl.spectrum("NO"), "nova-paper"),
    "asimov": lambda: lbl.asimov(toys=100),
}


@pytest.fixture(scope="module")
def table():
    narrow = mobayes.table("D", "osc+cosmo09", bounds=(1e-6, 1.0))
    return mobayes.table(["A", "D"], ["osc", "osc+cosmo09"]) + narrow + mobayes.table("A", "osc", delta_chi2=4)


@pytest.mark.parametrize("package", [mobayes, lbl])
def test_every_public_name_loads_and_is_documented(package):
    for name in package.__all__:
        assert getattr(package, name).__doc__, name


def test_a_function_is_not_hidden_by_its_module_and_nothing_heavy_loads_at_start():
    script = (
        "import sys, mobayes.cli; assert 'numpy' not in sys.modules\n"
        "from mobayes.lbl.asimov import Asimov; print(callable(mobayes.lbl.asimov))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True\n"


@pytest.mark.parametrize("kind", RESULTS)
def test_a_result_has_a_public_type_and_prints_in_every_form(kind):
    result = RESULTS[kind]()
    assert type(result).__name__ in (*mobayes.__all__, *lbl.__all__)
    document = json.loads(result.to_json())
    record = document[0] if isinstance(document, list) else document
    row = next(csv.DictReader(io.StringIO(result.to_csv())))
    key = "ln_b" if "ln_b" in record else "delta_chi2"
    if kind not in ("explanation", "posterior"):
        assert float(row[key]) == record[key]
    assert result.to_latex().count(r"\begin{tabular}") == result._repr_html_().count("<table>")
    assert result.to_latex()


def test_an_array_of_verdicts_has_a_row_for_each_value():
    rows = list(csv.DictReader(io.StringIO(mobayes.convert(ln_b=np.array([1.0, -2.0, 800.0])).to_csv())))
    assert [row["favoured"] for row in rows] == ["NO", "IO", "NO"]
    assert rows[2]["bayes_factor"] == ""


def test_select_takes_every_name_that_the_table_prints(table):
    for result, (prior, data, *_) in zip(table, table.rows()[1:], strict=True):
        assert table.select(prior, data) == table.select(prior.lower(), data.upper()) == [result]
    assert table[4:5].select("D") == [table[4]]  # a bare name stands for any range, where none is printed so
    with pytest.raises(mobayes.InputError, match="Unknown prior 'Z'"):
        table.select("Z")


def test_slices_copies_and_sums_are_tables(table):
    for made in (table[:], table.copy(), copy.copy(table), table[:2] + table[2:]):
        assert isinstance(made, mobayes.Table)
        assert made is not table
        assert repr(made) == repr(table)
    assert isinstance(table[0], mobayes.BayesFactor)


@pytest.mark.parametrize("kind", ["explanation", "posterior"])
def test_cite_takes_an_explanation_or_a_posterior_live_or_saved(cli, tmp_path, kind):
    result, expected = RESULTS[kind](), mobayes.cite(params="D", data="osc+cosmo09")
    (tmp_path / "saved.json").write_text(result.to_json())
    assert "@" in expected
    assert mobayes.cite(result) == cli.ok("cite", tmp_path / "saved.json").strip() == expected
