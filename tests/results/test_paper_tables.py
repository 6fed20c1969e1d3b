"""Tables and references as an author puts them into a paper."""

import csv
import io
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
import yaml

import mobayes
from helpers import ROOT
from mobayes.results.paper import QUANTITIES

DATA = "nufit6.0+desi-dr2"
LABELS = ["<b>&_50%$", "ΛCDM Σν", "=1+1", "[x] -1e5"]


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, input=b"", check=False)
    assert done.returncode == 0, done.stdout[-1500:]
    return done.stdout.decode(errors="replace")


def compile_paper(folder, body, preamble=""):
    text = f"\\documentclass{{article}}{preamble}\\begin{{document}}\n{body}\n\\end{{document}}"
    (folder / "paper.tex").write_text(text, "ascii")
    run(folder, "pdflatex", "-halt-on-error", "paper")
    assert b"Missing character" not in (folder / "paper.log").read_bytes()


def cells(latex):
    """The rows between the header and the footnotes."""
    body = latex.split("\n\\midrule\n")[1].split("\n\\bottomrule")[0]
    return [line.removesuffix(r" \\").split(" & ") for line in body.splitlines()]


@pytest.mark.parametrize(
    ("quantity", "expected"),
    [
        ("ln-b", ["5.06", "1.68"]),
        ("B", ["160", "5.3"]),
        ("p_no", ["0.9937", "0.842"]),
        ("sigma", ["2.73", "1.41"]),
        ("sigma-one-sided", ["2.49", "1.00"]),
        ("kl-io", ["14.3", "11.3"]),
    ],
)
def test_analyses_are_rows_and_priors_are_columns(cli, quantity, expected):
    latex = cli.ok("table", "--param", "A", "--param", "D", "--data", "osc+cosmo09", "--latex", "--quantity", quantity)
    assert r"Data & A & D \\" in latex
    assert cells(latex) == [["osc+cosmo09", *expected]]


def test_a_preference_for_io_has_a_real_minus_sign_or_says_so():
    table = mobayes.table("D", {"x": "osc"}, delta_chi2=-30)
    assert cells(table.to_latex())[0][1] == "$-15.00$"
    assert cells(table.to_latex("bayes-factor"))[0][1] == r"$3.1\times10^{-7}$"
    assert cells(table.to_latex("sigma"))[0][1].endswith("(IO)")


@pytest.mark.parametrize(("delta_chi2", "marked"), [(0, False), (-20, True)])
def test_the_mark_follows_the_fit_of_the_favoured_ordering(delta_chi2, marked):
    """With this limit on Σ, NO fits, and IO has p = 0.013."""
    table = mobayes.table("D", "osc+cosmo09", delta_chi2=delta_chi2)
    assert table[0].fits_badly == marked == ("^{*}" in table.to_latex()) == ("fits badly" in table.to_latex())


def test_each_kind_of_error_has_its_name():
    exact = mobayes.evidence("D", "osc+cosmo09")
    both = replace(exact, ln_b_error=0.1, input_error=0.06)
    assert "(numerical error)" in str(exact)
    assert "± is the numerical error" in str(mobayes.Table([exact]))
    assert "0.06 from inputs such as a chain or a limit; 0.08 numerical" in str(both)
    assert cells(mobayes.Table([both]).to_latex())[0][1] == r"1.68${}\pm 0.06_\mathrm{input}$ $[0.08]_\mathrm{num}$"
    assert both.to_pandas()["numerical_error"][0] == pytest.approx(0.08)


def test_no_result_or_refusal_is_lost_from_the_grid():
    table = mobayes.table("D", {"one": "osc", "bad": f"{DATA}+desi-dr1"}) + mobayes.table("D", {"one": "osc+cosmo09"})
    assert cells(table.to_latex()) == [["one (osc)", "0.00"], ["one (osc+cosmo09)", "1.68"], ["bad", "refused"]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--latex --quantity odd", "ln-b"),
        ("--quantity sigma", "--latex"),
        ("--latex --layout long --quantity B", "both"),
    ],
)
def test_a_wrong_style_is_refused(cli, options, cause):
    assert cause in cli.refuses("table", *options.split())


@pytest.mark.parametrize(
    ("command", "column", "first"),
    [
        ("explain --param D", "part", ["prior", "delta_chi2", "desi-dr2"]),
        ("posterior --param D", "quantity", ["lightest", "sum", "m_beta", "m_betabeta"]),
        ("robust", "class", ["any"]),
    ],
)
def test_a_csv_has_a_row_for_each_part_quantity_or_class(cli, tmp_path, command, column, first):
    text = cli.ok(*command.split(), "--data", DATA, "--csv", "--latex", tmp_path / "t.tex")
    assert [row[column] for row in csv.DictReader(io.StringIO(text))][: len(first)] == first
    assert "\n\\toprule\n" in (tmp_path / "t.tex").read_text("ascii")


@needs("pdflatex")
def test_every_kind_compiles_and_labels_stay_text(tmp_path):
    own = mobayes.Analysis(DATA, " ".join(LABELS))
    table = mobayes.table(["A", "D"], dict.fromkeys(LABELS, DATA) | {"#refused": f"{DATA}+desi-dr1"})
    table.append(replace(table[0], ln_b_error=0.3, input_error=0.1, tex=r"[$\Lambda$]", label="markup"))
    assert [row[0] for row in cells(table.to_latex())[:3]] == [
        r"\textless{}b\textgreater{}\&\_50\%\$",
        r"$\Lambda$CDM $\Sigma$$\nu$",
        "=1+1",
    ]
    assert {row["label"] for row in csv.DictReader(io.StringIO(table.to_csv()))} >= {*LABELS[:2], "'=1+1"}
    others = [
        table[0],
        mobayes.explain("D", own),
        mobayes.posterior("D", own, reach=[("Xe136", 1e28)]),
        mobayes.robust(own),
        mobayes.forecast(params="D", data={LABELS[0]: "nufit6.0"}, true_ordering="IO", sum_error=0.02),
        mobayes.scan("delta-chi2", (-4, 4), "D", {LABELS[0]: "osc", LABELS[1]: "osc+cosmo09"}, points=3),
    ]
    tables = [*map(table.to_latex, QUANTITIES), table.to_latex(layout="long"), *(each.to_latex() for each in others)]
    for preamble in ("", r"\usepackage{booktabs}"):
        compile_paper(tmp_path, "\n\n".join(tables), preamble)


@needs("pdflatex")
@needs("bibtex")
def test_bibtex_accepts_every_reference(tmp_path):
    known = (ROOT / "mobayes" / "present" / "references.bib").read_text("utf-8")
    cited = mobayes.cite(params="D", data="nufit6.1+cuore2025")
    assert re.findall(r"@\w+\{(\w+),", cited)[0] == "mobayes"
    assert "Kotila2012" in cited
    for text in (known, cited):
        (tmp_path / "references.bib").write_text(text, "ascii")
        (tmp_path / "paper.bbl").unlink(missing_ok=True)
        body = r"Text.\nocite{*}\bibliographystyle{unsrt}\bibliography{references}"
        compile_paper(tmp_path, body)
        assert "Warning" not in run(tmp_path, "bibtex", "paper")
        assert (tmp_path / "paper.bbl").read_text().count(r"\bibitem") == text.count("@")
        compile_paper(tmp_path, body)


def test_the_citation_file_agrees_with_the_package():
    record = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    assert {"cff-version", "message", "title", "authors"} <= set(record)
    assert record["version"] == mobayes.__version__
    text = mobayes.cite(params="D", data="osc")
    assert all(each in text for each in (record["title"], record["authors"][0]["name"], record["version"]))
