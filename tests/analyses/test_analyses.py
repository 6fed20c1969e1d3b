"""Named analyses side by side, and jobs that know their runs by content."""

import json
import shutil
import time
from pathlib import Path

import numpy as np
import pytest

import mobayes
from helpers import ROOT
from mobayes.study.fingerprints import term_fingerprint
from mobayes.study.options import Options
from mobayes.study.presets import built_in

INPUTS = ROOT / "tests" / "stored" / "inputs"
OSC = mobayes.likelihood("osc")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def profile(path, sd):
    Path(path).parent.mkdir(exist_ok=True)
    sums = np.linspace(0, 0.5, 26)
    np.savetxt(path, np.c_[sums, (sums / sd) ** 2])
    return path


def runs(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder, "runs").iterdir()}


def labels(results):
    return [each.label for each in results]


def cut(at):
    return mobayes.Custom(lambda masses: np.where(masses.total < at, 0.0, -np.inf), name="cut")


def test_repeated_options_give_an_analysis_each(cli):
    shutil.copytree(INPUTS, "a")
    shutil.copytree(INPUTS, "b")
    options = "--sum-chain a/lcdm --burn-in 0.3 --sum-chain b/lcdm --burn-in 0.5 --sum-limit 0.1 --sum-limit 0.2"
    records = cli.json("table", "--param", "D", "--data", "osc", *options.split())
    alone = [{"sum_chain": "a/lcdm", "burn_in": 0.3}, {"sum_chain": "b/lcdm", "burn_in": 0.5}]
    alone += [{"sum_limit": 0.1}, {"sum_limit": 0.2}]
    assert [each["ln_b"] for each in records] == [mobayes.evidence("D", "osc", **each).ln_b for each in alone]
    names = ["sum-chain(a/lcdm)", "sum-chain(b/lcdm)", "sum-limit(0.1)", "sum-limit(0.2)"]
    assert [each["label"] for each in records] == [f"osc+{name}" for name in names]
    assert {(each["data"], each["mobayes_version"]) for each in records} == {("osc", mobayes.__version__)}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("evidence --sum-limit 0.1 --sum-limit 0.2", "--sum-limit is repeated"),
        ("table --sum-limit 0.1 --sum-limit 0.10", "is repeated"),
        ("table --sum-table a --table-kind chi2 --table-kind nll", "once for each file"),
        ("table --sum-chain a --sum-table b --table-kind chi2 --sum-scale 3", "could belong"),
        ("table --sum-chain nowhere --sum-chain missing", "nowhere"),
    ],
)
def test_unclear_repeats_are_refused(cli, command, cause):
    assert cause in cli.refuses(*command.split(), "--param", "D", "--data", "osc")


def test_labels_name_the_rows_of_every_format():
    own = mobayes.Analysis("osc+cosmo09", "ΛCDM_1", tex=r"$\Lambda$CDM")
    results = mobayes.table("D", [own, mobayes.Analysis("osc", "50% & $5")])
    assert "ΛCDM_1" in str(results)
    assert "ΛCDM_1" in results.to_csv()
    assert r"D & $\Lambda$CDM &" in results.to_latex(layout="long")
    assert r"50\% \& \$5" in results.to_latex()
    legend = [text.get_text().strip() for text in mobayes.plot(results).legends[0].get_texts()]
    assert legend == [r"$\Lambda$CDM", r"50% & \$5"]
    Path("saved.json").write_text(results.to_json())
    assert mobayes.load_results("saved.json").select(data="ΛCDM_1")[0].tex == r"$\Lambda$CDM"
    varied = mobayes.table("D", {"Fit": "osc"}, sum_limit=np.array([0.1, 0.2]))
    assert labels(varied) == ["Fit + sum-limit(0.1)", "Fit + sum-limit(0.2)"]


def test_a_refused_row_does_not_cost_the_others(cli):
    Path("job.toml").write_text('params = ["D", "E"]\ndata = "osc"\nsum_chain = "nowhere"\nsum_limit = 0.1\n')
    table = "table --param D --param E --data osc --sum-chain nowhere --sum-limit 0.1"
    for command in (table, "run job.toml --out out"):
        done = cli(*command.split(), "--json")
        assert done.exit_code == 2
        assert [each["label"] for each in json.loads(done.stdout)] == ["osc+sum-limit(0.1)"] * 2
        assert "No result for osc+sum-chain(nowhere) under priors D, E." in done.stderr
    assert [each.param for each in mobayes.summary("out").refused] == ["D", "E"]
    narrow = mobayes.table([mobayes.get_prior("D", bounds=(0.01, 1)), "D"], "osc")
    assert (len(narrow), narrow.refused[0].param) == (1, "D bounds=[0.01, 1]")
    assert "excludes the measured splittings" in repr(narrow)


def test_help_shows_every_option_of_the_command_line():
    from mobayes.cli import main

    flags = {each.name for each in main.commands["evidence"].params} - {"param", "data", "workers", "as_json"}
    assert flags == set(Options.__annotations__)
    for function in (mobayes.evidence, mobayes.table):
        assert all(f"    {name} (" in function.__doc__ for name in flags)


def test_timeout_stops_a_function_outside_jobs():
    hangs = OSC + mobayes.Custom(lambda masses: time.sleep(999), name="hangs")
    with pytest.raises(mobayes.ComputationError, match="did not finish in 1 s"):
        mobayes.evidence("D", hangs, timeout=1)


@pytest.mark.parametrize(("param", "data"), [("D", "osc+mine"), ("E", "osc+mine"), ("E", "nufit6.0+katrin+mine")])
def test_a_name_means_one_thing_throughout_a_directory(param, data):
    def job(param, data, sd):
        return {"params": param, "data": data, "presets": {"mine": {"based_on": "cosmo09", "sd": sd}}}

    mobayes.run_job(job("D", "osc+mine", 0.05), "out")
    before = runs()
    with pytest.raises(mobayes.InputError, match=r"mine\.sd = 0\.05, but this job has 0\.06"):
        mobayes.run_job(job(param, data, 0.06), "out")
    assert runs() == before


def test_a_label_means_one_thing_and_can_be_changed():
    mobayes.run_job({"params": "D", "data": {"Old": "osc+cosmo09"}}, "out")
    before = runs()
    with pytest.raises(mobayes.InputError, match="label 'Old'"):
        mobayes.run_job({"params": "E", "data": {"Old": "osc+cosmo12"}}, "out")
    both = {"New": "osc+cosmo09", "Twin": "cosmo09+osc"}
    assert labels(mobayes.run_job({"params": "D", "data": both}, "out")) == ["New", "Twin"]
    assert runs() == before


def test_every_preset_can_be_used_again_beside_another_fit():
    others = [name for name, term in built_in().items() if term.kind != "oscillation"]
    for fit in ("osc", "nufit6.0"):
        results = mobayes.run_job({"params": "D", "data": [f"{fit}+{name}" for name in others]}, "out")
    assert len(results) == 2 * len(others)


def test_two_boxes_of_one_prior_are_two_rows():
    priors = [mobayes.get_prior("D", bounds=box) for box in ((1e-6, 10), (1e-5, 1), (1e-8, 1))]
    mobayes.run_job({"params": priors[:2], "data": "osc+cosmo09"}, "out")
    stored = mobayes.run_job({"params": priors[2], "data": "osc+cosmo09"}, "out")
    direct = mobayes.table(priors, "osc+cosmo09")
    assert [(each.prior_label, each.ln_b) for each in stored] == [(each.prior_label, each.ln_b) for each in direct]


def test_a_renamed_file_and_an_added_table_resume():
    job = {"params": "D", "data": "osc", "table_kind": "chi2"}
    mobayes.run_job({"params": "D", "data": "osc"}, "out")
    mobayes.run_job(job | {"sum_table": profile("one.txt", 0.05)}, "out")
    before = runs()
    renamed = mobayes.run_job(job | {"sum_table": profile("two.txt", 0.05)}, "out")
    assert runs() == before
    assert labels(renamed) == ["osc", "osc+sum-table(two.txt)"]
    assert list(renamed[1].inputs[1]["files"]) == ["two.txt"]
    assert [each.settings["engine"]["tolerance"] for each in renamed] == [1e-5, 1e-3]

    extended = mobayes.run_job(job | {"sum_table": ["two.txt", profile("more/two.txt", 0.08)]}, "out")
    assert before.items() < runs().items()
    assert len({each.ln_b for each in extended}) == len(set(labels(extended))) == 3
    with pytest.raises(mobayes.InputError, match="sum_table"):
        mobayes.run_job(job | {"sum_table": profile("two.txt", 0.06)}, "out")


def test_terms_that_share_a_name_under_two_labels_keep_their_own_runs():
    sums = np.linspace(0, 0.5, 26)
    data = {f"sd {sd}": OSC + mobayes.sum_table(sums, (sums / sd) ** 2, "chi2") for sd in (0.05, 0.08)}
    for _ in range(2):
        stored = mobayes.run_job({"params": "D", "data": data}, "out")
        assert [each.ln_b for each in stored] == [each.ln_b for each in mobayes.table("D", data)]


def test_the_fingerprint_sees_any_move_of_a_cut():
    places = np.random.default_rng(0).uniform(0.06, 1, 10)
    prints = [term_fingerprint(cut(at)) for at in (*places, *(places * (1 + 1e-6)))]
    assert len(set(prints)) == 20
    assert term_fingerprint(cut(places[0])) == prints[0]


def test_the_fingerprint_tells_functions_apart_that_fail_somewhere_or_differ_between_landmarks():
    def up_to_1_ev(slope):
        return mobayes.Custom(lambda masses: np.where(masses.total < 1, slope * masses.total, np.nan), name="f")

    def narrow_peak(height):
        def function(masses):
            return height * np.exp(-(((masses.total - 0.2) / 1e-6) ** 2))

        return mobayes.Custom(function, name="f", landmarks=(0.2 - 5e-6, 0.2 + 5e-6))

    for family in (up_to_1_ev, narrow_peak):
        assert term_fingerprint(family(1)) != term_fingerprint(family(2))


def test_a_users_prior_is_known_by_its_density():
    def prior(power):
        class Tilted(type(mobayes.get_prior("D-linear"))):
            name = "tilted"

            def log_density(self, points):
                return super().log_density(points) + power * points.ln_lightest

        return Tilted()

    (stored,) = mobayes.run_job({"params": prior(0), "data": "osc"}, "out", workers=2)
    assert (stored.param, stored.ln_b) == ("tilted", pytest.approx(mobayes.evidence("D-linear", "osc").ln_b, abs=1e-5))
    with pytest.raises(mobayes.InputError, match="prior tilted"):
        mobayes.run_job({"params": prior(1), "data": "osc+cosmo09"}, "out")


def test_a_moved_cut_is_noticed_and_runs_too_old_to_show_it_only_open():
    def job(at, param="D"):
        return {"params": param, "data": OSC + cut(at)}

    assert cut(0.110).settings() == cut(0.111).settings()
    (first,) = mobayes.run_job(job(0.110), "out", workers=2)
    with pytest.raises(mobayes.InputError, match=r"cut\.dense_sha256"):
        mobayes.run_job(job(0.111), "out")

    Path("out/job.json").unlink()
    for path in Path("out/runs").iterdir():
        record = json.loads(path.read_text())
        path.write_text(json.dumps({k: v for k, v in record.items() if k not in ("case", "label", "fingerprints")}))
    before = runs()
    with pytest.raises(mobayes.InputError, match=r"version 0\.1"):
        mobayes.run_job(job(0.111, "E"), "out")
    assert [each.ln_b for each in mobayes.summary("out")] == [first.ln_b]
    assert runs() == before
