import csv
import io
import json
import subprocess
import sys

import pytest

import mobayes

MAIN = ("evidence", "--param", "D", "--data", "osc+cosmo09")


def test_evidence_record(cli):
    record = cli.json("Evidence", "--param", "d", "--data", "OSC+Cosmo09")
    assert [record[key] for key in ("param", "data", "engine", "favoured")] == ["D", "osc+cosmo09", "quadrature", "NO"]
    expected = {"ln_b": 1.675307, "bayes_factor": 5.3404, "p_no": 0.84228, "sigma": 1.4128, "sigma_one_sided": 1.0039}
    assert {key: record[key] for key in expected} == pytest.approx(expected, abs=1e-4)
    assert record["IO"]["kl"] == pytest.approx(11.25574, abs=1e-3)


def test_options_reach_the_likelihood(cli):
    record = cli.json("evidence", "--param", "D", "--data", "osc", "--sum-limit", 0.045 * 1.959964, "--delta-chi2", 7)
    assert record["ln_b"] == pytest.approx(1.675307 + 3.5, abs=1e-5)
    negative = cli.json("evidence", "--param", "D", "--data", "osc", "--sum-gaussian", -0.03, 0.045)
    assert negative["ln_b"] > 1.7
    assert "no bounds" in cli.ok("evidence", "--param", "A", "--data", "osc", "--bounds", 1e-5, 1)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("--param D --data osc+cosmo9", "Did you mean 'cosmo09'"),
        ("--param Dlinear --data osc", "Did you mean 'D-linear'"),
        ("--param D --data osc+katrin+KATRIN", "repeated"),
        ("--param D --data osc --data osc+katrin", "repeated"),
        ("--param D --data cosmo09", "no oscillation term"),
        ("--param D", "no oscillation term"),
        ("--param D --data osc+cosmo09+cosmo12", "two cosmology terms"),
        ("--param D --data osc+cosmo09 --sum-limit 0.1", "two cosmology terms"),
        ("--param D --data osc --delta-chi2 nan", "NaN"),
        ("--param D --data osc --sum-gaussian nan 1", "NaN"),
        ("--param D --data osc --sum-gaussian 0 0", "positive"),
        ("--param D --data osc --sum-limit -0.1", "positive"),
        ("--param D --data osc --bounds 1 1e-5", "reversed"),
        ("--param A --data osc --bounds 1 1e-5", "reversed"),
        ("--param D --data osc --bounds 0 1", "positive"),
        ("--param D --data osc --bounds 1e-3 1", "excludes the measured splittings"),
        ("--param B --data osc --bounds 1e-6 0.04", "excludes the measured splittings"),
        ("--param E --data osc --bounds 1e-6 0.08", "excludes the measured splittings for IO"),
        ("--param D --data osc --engine quadratur", "Did you mean 'quadrature'"),
    ],
)
def test_bad_input_exits_2_with_its_cause(cli, args, cause):
    assert cause in cli.refuses("evidence", *args.split())


def test_failed_computation_exits_1(cli, monkeypatch):
    monkeypatch.setattr("mobayes.inference.shared_nodes.batch._ROUNDS", 0)
    monkeypatch.setattr("mobayes.inference.adaptive.integrand._MAX_EVALUATIONS", 100)
    assert "tolerance" in cli.refuses(*MAIN, status=1)


def test_misspelt_python_option_is_refused():
    with pytest.raises(mobayes.InputError, match="Did you mean 'sum_limit'"):
        mobayes.evidence("D", "osc", sum_limt=0.1)


def test_table_formats(cli, tmp_path):
    assert len(cli.json("table")) == 24
    assert [r["data"] for r in cli.json("table", "--param", "D", "--sum-limit", 0.1)] == ["osc", "osc+katrin"]
    args = ("table", "--param", "D", "--param", "E", "--data", "osc+cosmo09")
    rows = list(csv.DictReader(io.StringIO(cli.ok(*args, "--csv", "--latex", tmp_path / "t.tex"))))
    assert [float(row["ln_z_no"]) for row in rows] == pytest.approx([-13.176113, -33.129997], abs=1e-5)
    assert r"& 1.68" in (tmp_path / "t.tex").read_text()
    assert "Only one" in cli.refuses(*args, "--csv", "--json")
    assert "Cannot write" in cli.refuses(*args, "--csv", tmp_path / "absent" / "t.csv")


def test_users_names_stay_text(tmp_path):
    name = r"=<b>$\bad{$ 5%_"
    results = mobayes.table("D", mobayes.Custom(lambda m: 0.0, name=name) + mobayes.likelihood("osc"))
    assert list(csv.reader(io.StringIO(results.to_csv())))[1][1] == f"'{name}+osc"
    assert r"\$\textbackslash{}bad\{\$ 5\%\_" in results.to_latex()
    assert "<b>" not in results._repr_html_() + results[0]._repr_html_()
    mobayes.save_figure(mobayes.plot(results), tmp_path / "figure.png")  # mathtext would raise on \bad
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_list_gives_sources(cli):
    groups = cli.json("list")
    assert [entry["name"] for entry in groups["priors"][:6]] == ["A", "B", "C", "D", "D-linear", "E"]
    assert all(entry["source"] for entries in groups.values() for entry in entries)


def test_saved_results_load_whole_and_plot(cli, tmp_path):
    path = tmp_path / "results.json"
    path.write_text(
        cli.ok("table", "--param", "D", "--param", "A", "--delta-chi2", 2000, "--bounds", 1e-5, 1, "--json")
    )
    assert json.loads(mobayes.load_results(path).to_json()) == json.loads(path.read_text())
    for kind in ("bayes", "KL"):
        cli.ok("plot", path, "-o", tmp_path / f"{kind}.pdf", "--kind", kind)
        assert (tmp_path / f"{kind}.pdf").read_bytes().startswith(b"%PDF")
    assert "format" in cli.refuses("plot", path, "-o", tmp_path / "figure.doc")
    for text, cause in (
        ("{", "not JSON"),
        ("[]", "no results"),
        ('{"param": 1}', "param"),
        ('{"format_version": 9}', "version 9"),
    ):
        path.write_text(text)
        assert cause in cli.refuses("plot", path, "-o", tmp_path / "figure.pdf")


def test_figure_puts_points_and_scales_in_the_right_place():
    result = mobayes.evidence("A", "osc+cosmo09")
    axes, probability, sigma = mobayes.plot(result).axes
    assert axes.get_yscale() == "log"
    assert axes.containers[0][0].get_ydata()[0] == pytest.approx(156.9, abs=0.05)
    for side, label, b in ((probability, "90%", 9), (sigma, "2σ", 20.978)):
        ticks = {text.get_text(): y for text, y in zip(side.get_yticklabels(), side.get_yticks(), strict=True)}
        assert ticks[label] == pytest.approx(b, rel=1e-4)
        assert side.get_ylim() == axes.get_ylim()


def test_main_job_imports_nothing_heavy():
    code = f"import sys; from mobayes.cli import main; main({MAIN}, standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "scipy.special" in loaded
    assert not {"scipy.stats", "scipy.optimize", "matplotlib", "numba", "pandas"} & set(loaded)


@pytest.mark.parametrize("group", [(), ("lbl",)])
def test_help_gives_each_command_a_whole_sentence(cli, group):
    summaries = cli.ok(*group, "--help").partition("Commands:")[2]
    assert "common scale of probability" in summaries or "Poisson toys" in summaries
    assert "..." not in summaries


def test_a_limit_in_mev_is_refused(cli):
    assert "For 64 meV, give 0.064" in cli.refuses("evidence", "--param", "D", "--data", "osc", "--sum-limit", 64)


def test_ln_z_says_what_it_can_be_compared_with(cli):
    assert "cannot compare data sets or cosmological models" in cli.ok("evidence", "--param", "D", "--data", "osc")
