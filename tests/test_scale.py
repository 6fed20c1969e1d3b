import csv
import io
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import mobayes
from mobayes.scale import ln_b_from_sigma


def test_delta_chi2_of_nine(cli):
    record = cli.json("convert", "--delta-chi2", 9)
    assert record.pop("favoured") == "NO"
    expected = {"ln_b": 4.5, "bayes_factor": 90.0171, "p_no": 0.98901, "sigma": 2.5431, "sigma_one_sided": 2.2908}
    assert record == pytest.approx(expected | {"sigma_frequentist": 3}, abs=5e-5)


@given(st.floats(-12, 12))
def test_scale_follows_its_definitions(ln_b):
    verdict = mobayes.convert(ln_b=ln_b)
    p = math.exp(ln_b) / (1 + math.exp(ln_b))
    assert verdict.sigma == pytest.approx(math.sqrt(2) * special.erfinv(max(p, 1 - p)))
    assert verdict.sigma_one_sided == pytest.approx(stats.norm.ppf(p), abs=1e-9)
    assert ln_b_from_sigma(verdict.sigma) == pytest.approx(abs(ln_b), abs=1e-9)
    for other in ({"probability": p}, {"score": p}, {"bayes_factor": math.exp(ln_b)}, {"delta_chi2": 2 * ln_b}):
        assert mobayes.convert(**other).ln_b == pytest.approx(ln_b, abs=1e-9)


@pytest.mark.parametrize("sign", [1, -1])
def test_extreme_odds_keep_a_finite_sigma(cli, sign):
    record = cli.json("convert", "--ln-b", sign * 1000)
    assert stats.norm.logsf(record["sigma"]) + math.log(2) == pytest.approx(-1000)
    assert stats.norm.logsf(sign * record["sigma_one_sided"]) == pytest.approx(-1000)
    assert record["bayes_factor"] == (None if sign > 0 else 0)
    assert "e-435" in cli.ok("convert", "--ln-b", sign * 1000)


def test_arrays_and_training_fraction():
    verdict = mobayes.convert(score=[[0.8, 0.5, 0.9]], train_fraction=0.8)
    np.testing.assert_allclose(verdict.bayes_factor, [[1, 0.25, 2.25]])
    assert verdict.favoured.tolist() == [["neither", "IO", "NO"]]
    assert "<table>" in verdict._repr_html_()


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("--score 1", "saturated"),
        ("--score 0", "saturated"),
        ("--score 1.2", "between 0 and 1"),
        ("--probability -0.1", "between 0 and 1"),
        ("--ln-b nan", "NaN"),
        ("--bayes-factor 0", "positive"),
        ("--ln-b 1 --score 0.5", "exactly one"),
        ("", "exactly one"),
        ("--score 0.5 --train-fraction 1", "training fraction"),
        ("--ln-b 1 --train-fraction 0.3", "score only"),
        ("--file x.csv", "--column"),
        ("--file absent.csv --column a --as score", "Cannot read"),
    ],
)
def test_bad_values_are_refused(cli, args, cause):
    assert cause in cli.refuses("convert", *args.split())


def convert_text(cli, tmp_path, text, method="ok"):
    path = tmp_path / "in.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return getattr(cli, method)("convert", "--file", path, "--column", "score", "--as", "score")


@pytest.mark.parametrize(
    "text",
    [
        "id,score\na,0.8\nb,0.25\n",
        "\ufeffID;Score\r\na;0,8\r\n;\r\nb;0,25\r\n",
        "My score table\n\nid\tSCORE\na\t0.8\n\nb\t.25",
        "# id score\n  a   8e-1\n# a remark here\nb 0.25\n",
        '"id","score",\n"a, the first","0.8",\n"b","0.25",\n',
        "score\n0,8\n0,25\n",
        "Scores,\nid,score\na,0.8\nb,0.25\n",
    ],
)
def test_file_as_people_save_it(cli, tmp_path, text):
    rows = list(csv.DictReader(io.StringIO(convert_text(cli, tmp_path, text))))
    assert [float(row["bayes_factor"]) for row in rows] == pytest.approx([4, 1 / 3])


def test_file_keeps_its_columns_as_text(cli, tmp_path):
    header, row = csv.reader(io.StringIO(convert_text(cli, tmp_path, "name,sigma,score\n=1+1,-2,0.5\n")))
    assert header[:5] == ["name", "input_sigma", "score", "ln_b", "bayes_factor"]
    assert row[:3] == ["'=1+1", "-2", "0.5"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,score\na,0.5\nb,1.5\n", "line 3"),
        ("id,score\na,0.5\nb,\n", "no value, at line 3"),
        ("id,score\na,high\nb,0.5\n", "line 2"),
        ("id,score\na,0.5\nb,0,5\n", "Line 3"),
        ("id;score\na;1,234\n", "decimals or thousands"),
        ("id,scores\na,0.5\n", "nearest in its header is 'scores'"),
        ("score,score\n0.5,0.6\n", "2 columns"),
        ('id,score\na,0.5\n"b,0.5\nc,0.5\n', "Cannot read"),
        ("id,score\n", "no rows"),
        ("", "no header"),
        ("score\n0.5\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_file_names_the_cause(cli, tmp_path, text, cause):
    assert cause in convert_text(cli, tmp_path, text, "refuses")
