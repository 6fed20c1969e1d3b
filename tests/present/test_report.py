"""A report says what the single commands say, keeps users' text as text, and loses nothing."""

import html
import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import mobayes
from helpers import ROOT
from mobayes.analyses import report_data
from mobayes.core.errors import ComputationError, InputError
from mobayes.present.report import folder, pictures
from mobayes.study.jobfile import read_job

LABELS = ["<b>&_50%$ <script>alert(1)</script>", "=ΛCDM + Σ, $x_1$"]
QUICK = {"params": "D-linear", "data": "osc+cosmo09"}


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory, and reports without figures, which take most of the time."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pictures, "draw", lambda report_data: ({}, []))
    return tmp_path


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    (root / "study.toml").write_text(
        f'params = ["A", "D-linear"]\n[data]\n"{LABELS[0]}" = "nufit6.1+desi-dr2"\n"{LABELS[1]}" = "osc+mine"\n'
        '[presets.mine]\nbased_on = "cosmo12"\nlabel = "<i>mine</i>"\ndescription = "<u>mine</u>"\n',
        encoding="utf-8",
    )
    return mobayes.report(root / "study.toml", root / "new" / "out")


def text_of(directory):
    return (Path(directory) / "index.html").read_text(encoding="utf-8")


def tables(page, name):
    """The cells of each table of that name."""
    found = re.findall(f'aria-label="{name}">(.*?)</table>', page, re.DOTALL)
    rows = [re.findall("<tr>(.*?)</tr>", each) for each in found]
    return [[list(map(html.unescape, re.findall("<t[hd].*?>(.*?)</t[hd]>", row))) for row in each] for each in rows]


def contents(directory):
    return {path: path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}


def write_chain(path):
    sums = np.abs(np.random.default_rng(0).normal(0, 0.08, 20_000))
    np.savetxt(path, np.c_[np.ones_like(sums), (sums / 0.08) ** 2 / 2, sums], header="weight minuslogpost mnu")


def test_the_page_agrees_with_the_single_commands(written):
    page, data = text_of(written.directory), "nufit6.1+desi-dr2"
    assert tables(page, "ln B under each prior")[0][1] == [
        LABELS[0],
        *(f"{each.ln_b:.2f}*" for each in mobayes.table(["A", "D-linear"], data)),
    ]
    explained = mobayes.explain("A", data)
    parts = [row[1] for row in tables(page, "The parts of ln B")[0][1:-2]]
    assert parts == [f"{each.ln_b:.2f}" for each in explained.parts]
    checks = [cell.split("\xa0")[-1] for cell in tables(page, "Check of fit")[0][1][1:]]
    assert checks == [each.cells()["p"] for each in explained.tension.values()]
    measures, found = dict(zip(*tables(page, "Measures")[0][:2], strict=True)), mobayes.significance(data)
    assert (measures["Δχ²"], measures["√|Δχ²|"]) == (f"{found.delta_chi2:.2f}", f"{found.delta_chi2**0.5:.1f}")
    assert float(measures["p-value of IO"].removeprefix("≤")) == pytest.approx(found.IO.p_value, rel=0.2)
    bounds = [end for each in mobayes.robust(data).classes for end in each.ln_b]
    assert [row[1] for row in tables(page, "Bounds over classes of priors")[0][1:]] == [f"{end:.2f}" for end in bounds]
    masses = {row[0]: row for row in tables(page, "The masses")[0]}
    limit = mobayes.posterior("D-linear", data).summary("NO")["sum"]["upper_95"]
    assert float(masses["Σ, NO"][-1]) == pytest.approx(1e3 * limit, abs=0.5)
    opening = re.search('class="conclusion">(.*?)</p>', page)[1]
    assert opening.startswith("Both analyses favour the normal ordering under every prior")
    assert "In 1 of them even the favoured ordering fits the data badly" in opening
    assert page.index(opening) < page.index("<figure>") < page.index("<table")
    assert "NO: |dm31| = 2.5110e-03" in page
    assert "IO: |dm32| = 2.4830e-03" in page
    assert not written.problems


def test_users_text_stays_text(written):
    page = text_of(written.directory)
    assert not re.search("<(b|i|u|script)>", page)
    assert all(text in html.unescape(page) for text in (*LABELS, "<i>mine</i>", "<u>mine</u>"))
    assert all(target.startswith(("data:", "#")) for target in re.findall('(?:src|srcset|href)="(.*?)"', page))
    assert "'=ΛCDM" in (written.directory / "table.csv").read_text(encoding="utf-8")


# Runs in a copy of the page, and leaves its answer in the title.
PROBE = """<script>addEventListener("load", () => {
  document.querySelectorAll("details").forEach(each => each.open = true);
  document.title = JSON.stringify({
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
    images: [...document.images].map(each => each.naturalWidth > 0),
    labels: [...document.querySelectorAll("summary h3")].map(each => each.textContent),
    fetched: performance.getEntriesByType("resource").length,
  });
});</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
@pytest.mark.parametrize("width", [500, 1280])  # the narrowest window that Chromium opens, and a desktop's
def test_the_page_in_a_browser(written, tmp_path, width):
    alone = tmp_path / "alone.html"
    alone.write_text(text_of(written.directory) + PROBE, encoding="utf-8")
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--disable-component-update"]
    flags += ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += [f"--user-data-dir={tmp_path / 'profile'}", f"--window-size={width},900", "--dump-dom"]
    done = subprocess.run(["chromium", *flags, alone.as_uri()], capture_output=True, check=True, timeout=120)
    seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", done.stdout.decode())[1]))
    figures = [path for path in written.files if path.suffix == ".pdf"]
    assert figures
    assert seen == {"overflow": 0, "images": [True] * len(figures), "labels": LABELS, "fetched": 0}


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("bibtex")), reason="LaTeX is not installed")
def test_the_files_make_a_paper(written, tmp_path):
    shutil.copytree(written.directory, tmp_path, dirs_exist_ok=True)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\IfFileExists{booktabs.sty}{\usepackage{booktabs}}{}\begin{document}\input{table}"
        r"\nocite{*}\bibliographystyle{plain}\bibliography{references}\end{document}"
    )
    latex = ["pdflatex", "-halt-on-error", "paper"]
    for command in (latex, ["bibtex", "paper"], latex):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, input=b"", check=False)
        assert done.returncode == 0, done.stdout.decode(errors="replace")
    entries = re.findall("^@", (tmp_path / "references.bib").read_text(encoding="utf-8"), re.MULTILINE)
    assert (tmp_path / "paper.bbl").read_text(encoding="utf-8").count(r"\bibitem") == len(entries) >= 3


def test_a_chain_is_read_once_and_gives_the_results_of_table(here, cli, monkeypatch):
    from mobayes.study.sources.sum_chain import SumChainSource as Source

    write_chain("run.1.txt")
    options = ["--param", "D-linear", "--data", "osc", "--data", "nufit6.1", "--sum-chain", "run", "--flat-prior"]
    options += ["--prior-odds", "0.5"]
    expected, load, loads = cli("table", *options, "--json").stdout, Source.load, []
    monkeypatch.setattr(Source, "load", lambda self, name: loads.append(name) or load(self, name))
    assert cli("report", *options, "-o", "out").exit_code == 0
    assert Path("out/results.json").read_text() == expected
    assert len(loads) == 1
    assert all(digest in text_of("out") for digest in mobayes.load_results("out/results.json")[0].input_hashes)
    assert "NO:IO = 0.5:1" in text_of("out")
    assert "equal prior odds" not in text_of("out")


def test_a_refused_analysis_is_listed_and_the_rest_reported(here, cli):
    done = cli("report", "--param", "D", "--data", "nufit6.0+nufit6.1", "--data", "osc", "-o", "out")
    assert done.exit_code == 2
    (cause,) = mobayes.table("D", ["nufit6.0+nufit6.1", "osc"]).refusals()
    assert cause in done.stderr
    assert cause in html.unescape(text_of("out"))
    assert [each.label for each in mobayes.load_results("out/results.json")] == ["osc"]
    assert cli("report", "--data", "nufit6.0+nufit6.1", "-o", "none").exit_code == 2
    assert not Path("none").exists()


def test_a_section_that_fails_costs_nothing_else(here, monkeypatch):
    def robust(analysis, **options):
        if analysis.label == "osc":
            raise ComputationError("No grid.")
        return mobayes.robust(analysis, **options)

    monkeypatch.setattr(report_data, "robust", robust)
    result = mobayes.report(params="D", data=["osc", "osc+cosmo09"], output="out")
    assert result.problems == ["Left out for osc: the bounds over classes of priors. No grid."]
    assert [len(tables(text_of("out"), name)) for name in ("Bounds over classes of priors", "The masses")] == [1, 2]


def test_a_second_report_replaces_and_removes_only_its_own(here):
    first = {"index.html": b"1", "classes-2.pdf": b"2", "classes-3.pdf": b"3"}
    folder.Folder("out").write(first)
    Path("out/notes.txt").write_text("mine")
    Path("out/classes-3.pdf").write_text("annotated")
    said = []
    mobayes.report(**QUICK, output="out", say=said.append)
    assert "<h1>" in text_of("out")
    assert not Path("out/classes-2.pdf").exists()
    assert [Path("out", name).read_text() for name in ("notes.txt", "classes-3.pdf")] == ["mine", "annotated"]
    assert "classes-3.pdf" in said[0]


def edit(path):
    path.write_text("mine")


def link(path):
    path.rename(path.with_name("kept"))
    path.symlink_to("kept")


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("table.tex", edit, "table.tex .changed since"),
        ("classes-1.pdf", edit, "classes-1.pdf .not from a report"),
        ("table.tex", link, "table.tex"),
        ("table.tex", lambda path: path.chmod(0o444), "read-only"),
        ("index.html", Path.mkdir, "index.html"),
        (folder.MANIFEST, Path.unlink, "table.tex .not from a report"),
        (folder.MANIFEST, edit, "damaged"),
        (folder.MANIFEST, lambda path: path.write_text('{"format_version": 2}'), "newer"),
        (folder.MANIFEST, lambda path: path.write_text('{"format_version": 1, "files": {"../a.txt": []}}'), "damaged"),
    ],
)
def test_what_is_in_the_way_is_refused_before_the_work(here, monkeypatch, name, change, cause):
    folder.Folder("out").write({"table.tex": b"old"})
    change(Path("out", name))
    before = contents("out")
    monkeypatch.setattr(report_data, "compute", None)
    with pytest.raises(InputError, match=cause):
        mobayes.report(**QUICK, output="out")
    assert contents("out") == before


@pytest.mark.parametrize("name", ["table.csv", "stale.csv"])
def test_an_input_is_never_touched(here, name):
    rows = "".join(f"{total},{(total / 0.05) ** 2}\n" for total in np.linspace(0, 0.5, 51))
    folder.Folder("out").write({name: rows.encode()})
    before = contents("out")
    with pytest.raises(InputError, match="would overwrite the input"):
        mobayes.report(params="D", data="osc", sum_table=f"out/{name}", table_kind="chi2", output="out")
    assert contents("out") == before


def test_a_report_that_was_cut_short_can_be_written_again(here, monkeypatch):
    def full_disk(path, replacing=folder.replacing):
        if path.name == "b.tex":
            raise OSError("No space left")
        return replacing(path)

    folder.Folder("out").write({"a.tex": b"old", "b.tex": b"old"})
    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space"):
        patch.setattr(folder, "replacing", full_disk)
        folder.Folder("out").write({"a.tex": b"new", "b.tex": b"new"})
    assert Path("out/a.tex").read_text() == Path("out/b.tex").read_text() == "old"
    folder.Folder("out").write({"a.tex": b"third", "b.tex": b"third"})
    assert Path("out/a.tex").read_text() == Path("out/b.tex").read_text() == "third"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["study.toml", "-o", "study.toml"], "not a directory"),
        (["study.toml", "-o", "study.toml/out"], "not a directory"),
        (["study.toml", "-o", ""], "needs a directory"),
        (["study.toml", "-o", "out", "--data", "osc"], "not both"),
        (["study.toml", "-o", "out", "--lead", "E"], "Unknown lead prior"),
        (["absent.toml", "-o", "out"], "absent.toml"),
    ],
)
def test_bad_requests(here, cli, arguments, cause):
    Path("study.toml").write_text('params = ["D"]\ndata = ["osc"]\n')
    done = cli("report", *arguments)
    assert (done.exit_code, cause in done.stderr) == (2, True), done.stderr
    assert [path.name for path in here.iterdir()] == ["study.toml"]


@pytest.mark.full
def test_a_samplers_study_resumes_and_reports_only_its_own_rows(here):
    mobayes.run_job({"params": "E", "data": "osc+cosmo12", "engine": "dynesty", "nlive": 25}, "out")
    study, said = {"params": "E", "data": {"Mine": "osc+cosmo09"}, "engine": "dynesty", "nlive": 25}, []
    first = mobayes.report(study, "out", say=said.append)
    second = mobayes.report(study, "out", say=said.append)
    assert said == ["0 of 2 runs are stored; 2 to do.", "2 of 2 runs are stored; 0 to do."]
    assert [(each.label, each.engine, each.ln_b) for each in second.results] == [
        ("Mine", "dynesty", first.results[0].ln_b)
    ]
    assert "nested sampling with dynesty" in text_of("out")


def test_the_status_study_has_every_current_preset():
    study = read_job(ROOT / "runs" / "status-2026.toml")
    used = {name for analysis in study.analyses for name in analysis.sources}
    assert set(study.presets) - used == {"osc", "katrin", "cosmo12", "cosmo09"}  # those of arXiv:2205.02195


def test_oscillations_alone_are_not_passed_off_as_a_measurement_of_the_masses(here):
    mobayes.report(params="D", data=["osc", "osc+cosmo09"], output="out")
    page = text_of("out")
    assert page.count("These data fix only the splittings") == 1
    assert [row[0] for row in tables(page, "Check of fit")[0][1:]] == ["osc+cosmo09"]


def test_data_that_measure_angles_have_their_fit(here):
    mobayes.report(params="D", data=["nufit6.1", "juno2026+t2k2023"], output="out")
    (rows,) = tables(text_of("out"), "The oscillation fit")
    assert float(rows[1][1]) == pytest.approx(mobayes.fit("juno2026+t2k2023").NO.best["s23sq"], abs=5e-3)


def test_priors_that_share_a_label_keep_their_columns(here):
    light = {"type": "prior", "variable": "lightest", "dist": "lognorm", "s": 1, "scale": 0.01, "label": "Mine"}
    presets = {"light": light, "heavy": light | {"scale": 0.1}}
    result = mobayes.report(params=["light", "heavy"], data="osc+cosmo09", presets=presets, output="out")
    expected = [f"{each.ln_b:.2f}" for each in result.results]
    (rows,), (parts,) = (tables(text_of("out"), name) for name in ("ln B under each prior", "The parts of ln B"))
    assert (rows[0][1:], parts[0][1:], rows[1][1:]) == (["Mine (light)", "Mine (heavy)"],) * 2 + (expected,)


def test_a_stored_manifest_still_tells_our_files(here):
    shutil.copytree(Path(__file__).parents[1] / "stored" / "report-v1", "out")
    folder.Folder("out").check(["table.csv"])
    edit(Path("out/table.csv"))
    with pytest.raises(InputError, match="changed since"):
        folder.Folder("out").check(["table.csv"])


@pytest.mark.parametrize("fatal", range(4))
def test_old_and_new_files_never_stand_together(here, monkeypatch, fatal):
    """Wherever it is killed, no page stands without its own results. A failure brings the old report back."""
    names, seen, replace = ("index.html", "results.json"), [], Path.replace

    def state():
        return {name: Path("out", name).read_text() for name in names if Path("out", name).exists()}

    def watched(source, target):
        if source.name in names or (Path(target).parent.name == "out" and Path(target).name in names):
            seen.append(state())
            if len(seen) == fatal + 1:
                raise OSError("Input/output error")
        return replace(source, target)

    folder.Folder("out").write(dict.fromkeys(names, b"old"))
    monkeypatch.setattr(Path, "replace", watched)
    with pytest.raises(InputError, match="Input/output"):
        folder.Folder("out").write(dict.fromkeys(names, b"new"))
    assert all(len(set(each.values())) <= 1 and ("index.html" not in each or len(each) == 2) for each in seen)
    assert state() == dict.fromkeys(names, "old")


def test_two_reports_at_once_do_not_interleave(here):
    names = [f"file-{number}.txt" for number in range(20)]

    def write(content):
        folder.Folder("out").write(dict.fromkeys(names, content))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, [b"a", b"b", b"c", b"d"] * 3))
    assert len({Path("out", name).read_bytes() for name in names}) == 1


def test_a_large_study_draws_its_sums_as_intervals(tmp_path):
    from mobayes.present.figures.sum_intervals import plot_sum_intervals
    from mobayes.results.posterior_summary import MassQuantiles

    mobayes.report(params=["E"], data="osc", sum_limit=np.linspace(0.1, 0.3, 11).tolist(), output=tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").glob("masses-*")] == ["masses-1.pdf"]
    found = mobayes.posterior("E", "osc+cosmo12")
    (axes,) = plot_sum_intervals([MassQuantiles(found.result, {"combined": found.summary("combined")})]).axes
    assert axes.collections[1].get_segments()[0][:, 0].tolist() == found.summary("combined")["sum"]["interval_95"]
