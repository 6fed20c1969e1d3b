"""Every form of a result gives the same verdict, and keeps a user's text as text."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mobayes
from helpers import ROOT
from mobayes.core.formatting import csv_table, latex_table
from mobayes.core.tex import tex_text


def result(ln_b, error, label="osc"):
    normal, inverted = mobayes.Evidence(ln_b, error, 1.0), mobayes.Evidence(0.0, 0.0, 1.0)
    return mobayes.BayesFactor("D", label, "quadrature", normal, inverted, error, label)


@pytest.mark.parametrize(
    ("ln_b", "error", "verdict"),
    [
        (0.01, 0.08, "neither"),
        (-0.01, 0.08, "neither"),
        (0.08, 0.08, "neither"),
        (1e-12, 0.0, "neither"),
        (0.09, 0.08, "NO"),
        (-0.09, 0.08, "IO"),
        (0.01, 1e-6, "NO"),
    ],
)
def test_one_verdict_in_every_form(ln_b, error, verdict, tmp_path):
    one = result(ln_b, error)
    table = mobayes.Table([one])
    (tmp_path / "saved.json").write_text(table.to_json())
    assert one.favoured == verdict
    assert mobayes.load_results(tmp_path / "saved.json")[0].favoured == verdict
    assert json.loads(table.to_json())[0]["favoured"] == verdict
    assert next(csv.DictReader(io.StringIO(table.to_csv())))["favoured"] == verdict
    assert str(one).split("Favoured")[1].split()[0] == verdict
    assert f"<td>Favoured</td><td>{verdict}" in one._repr_html_()
    assert verdict in str(table).splitlines()[1].split()
    assert f"& {verdict} &" in table.to_latex(layout="long")


def test_rounding_for_display_does_not_change_the_verdict():
    verdict = mobayes.convert(ln_b=0.005)
    assert verdict.scale_rows(0.01)[0] == ["Favoured", verdict.to_dict()["favoured"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("νΛCDM", r"$\nu$$\Lambda$CDM"),
        ("w₀wₐ, 10⁻³", r"w\textsubscript{0}w\textsubscript{a}, 10\textsuperscript{$-$}\textsuperscript{3}"),
        ("Jiménez, Jime\u0301nez", r"Jim\'{e}nez, Jim\'{e}nez"),
        ("ν\u0304 µ", r"$\bar{\nu}$ $\mu$"),
        ("a--b", "a-{}-b"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("中\r\n", "{[}U+4E2D]  "),
    ],
)
def test_tex_text(text, expected):
    assert tex_text(text) == expected


@given(st.text())
def test_any_text_is_ascii_with_balanced_markup(text):
    markup = tex_text(text)
    assert markup.isascii() and markup.isprintable()
    for escaped in "&%$#_{}":
        markup = markup.replace("\\" + escaped, "")
    assert not set(markup) & set("&%#_")
    assert markup.count("{") == markup.count("}")
    assert markup.count("$") % 2 == 0


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles(tmp_path):
    labels = ["Planck, ΛCDM + Σm_ν", "[1] 95% & $x^2$ #~{", r"* \end{tabular}", "ν\u0304\u0301 \u0301ά 中 🙂"]
    blocks = [range(0x500), range(0x1D00, 0x2300)]  # Latin, Greek, Cyrillic, punctuation and mathematics
    everything = [chr(code) for block in blocks for code in block]
    tables = [mobayes.Table(result(-1.0, 0.1, label) for label in labels).to_latex()]
    tables += [latex_table([everything[i : i + 16]] * 2) for i in range(0, len(everything), 16)]
    body = "\n\n".join(tables)
    (tmp_path / "paper.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}", "ascii")
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-1000:]
    assert b"Missing character" not in (tmp_path / "paper.log").read_bytes()


@given(st.text(st.sampled_from('=+-@\t\r\n ,;"aΛ(')))
def test_a_csv_cell_stays_one_cell_of_text(text):
    ((cell, number),) = csv.reader(io.StringIO(csv_table([[text, -1.5]]), newline=""))
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))
    assert cell.removeprefix("'").splitlines() == text.splitlines()
    assert number == "-1.5"


@pytest.mark.parametrize(
    "locale",
    [{"PYTHONIOENCODING": "cp1252"}, {"LC_ALL": "C"}, {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}],
    ids=["cp1252", "C", "ASCII"],
)
def test_output_is_utf8_in_any_locale(locale, tmp_path):
    shutil.copy(ROOT / "tests" / "stored" / "inputs" / "profile.txt", tmp_path / "ΛCDM.txt")
    line = "table --param D --data osc --sum-table ΛCDM.txt --table-kind chi2 --csv t.csv --latex t.tex"
    done = subprocess.run(
        [sys.executable, "-m", "mobayes", *line.split()], cwd=tmp_path, env=os.environ | locale, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert "σ (two-sided)" in done.stdout.decode()
    assert "ΛCDM" in done.stdout.decode()
    assert "ΛCDM" in (tmp_path / "t.csv").read_text(encoding="utf-8")
    assert r"$\Lambda$CDM" in (tmp_path / "t.tex").read_text(encoding="ascii")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_that_is_not_utf8_can_be_drawn(cli, tmp_path):
    path = shutil.copy(ROOT / "tests" / "stored" / "inputs" / "profile.txt", tmp_path / os.fsdecode(b"caf\xe9.txt"))
    line = "scan --param D --data osc --over delta-chi2 --range 0 1 --points 2 --table-kind chi2 --sum-table"
    cli.ok(*line.split(), path, "-o", tmp_path / "figure.pdf")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


def test_figures_ignore_a_users_usetex(cli, tmp_path):
    from matplotlib import rc_context

    (tmp_path / "saved.json").write_text(mobayes.Table([result(1.0, 0.1, "Λ 95% $")]).to_json())
    with rc_context({"text.usetex": True, "svg.fonttype": "none"}):
        cli.ok("plot", tmp_path / "saved.json", "-o", tmp_path / "figure.svg")
    assert "Λ 95% $" in (tmp_path / "figure.svg").read_text(encoding="utf-8")
