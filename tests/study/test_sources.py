"""Sources, presets of every kind, and what a new file in a scanned folder adds."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import mobayes
from helpers import ROOT
from mobayes.formats import sum_table
from mobayes.study.presets import built_in

INPUTS = ROOT / "tests" / "stored" / "inputs"


def written(folder, text):
    (folder / "mine.toml").write_text(text, encoding="utf-8")
    return folder / "mine.toml"


@pytest.mark.parametrize(
    ("fields", "data", "options"),
    [
        ('type = "sum-limit"\nlimit = 0.1', "osc", {"sum_limit": 0.1}),
        ('type = "delta-chi2"\ndelta_chi2 = 3', "osc", {"delta_chi2": 3}),
        ('type = "sum-chain"\npath = "in/lcdm"\nburn-in = 0.4', "osc", {"sum_chain": INPUTS / "lcdm", "burn_in": 0.4}),
        (
            'type = "sum-table"\npath = "in/profile.txt"\ntable_kind = "chi2"\nlabel = "Mine"',
            "osc",
            {"sum_table": INPUTS / "profile.txt", "table_kind": "chi2"},
        ),
        (
            'type = "osc-table"\npaths = ["in/fit-no.txt", "in/fit-io.txt"]',
            "cosmo09",
            {"osc_table": (INPUTS / "fit-no.txt", INPUTS / "fit-io.txt")},
        ),
        (
            'type = "spectra"\npath = "in/counts.csv"\nexperiment = "nova-free"',
            "osc",
            {"spectra": INPUTS / "counts.csv"},
        ),
    ],
    ids=["limit", "delta-chi2", "chain", "table", "nufit", "spectra"],
)
def test_a_preset_gives_what_its_option_does(tmp_path, fields, data, options):
    shutil.copytree(INPUTS, tmp_path / "in")
    preset = mobayes.evidence("D", f"{data}+mine", presets=written(tmp_path, f"[mine]\n{fields}"))
    option = mobayes.evidence("D", data, **options)
    assert (preset.ln_b, preset.ln_b_error) == (option.ln_b, option.ln_b_error)


def test_files_are_read_once_and_only_if_used(tmp_path, monkeypatch):
    reads, read = [], sum_table.read_sum_table
    monkeypatch.setattr(sum_table, "read_sum_table", lambda *args: reads.append(args) or read(*args))
    text = f"""
        a = {{ type = "sum-table", path = '{INPUTS / "profile.txt"}', kind = "chi2" }}
        b = {{ based_on = "a", label = "Again" }}
        unused = {{ based_on = "a", path = "nowhere.txt" }}
    """
    mobayes.catalogue(written(tmp_path, text))
    assert not reads
    assert len(mobayes.table(["D", "E"], ["osc+a", "nufit6.0+a", "osc+b"], presets=tmp_path / "mine.toml")) == 6
    assert len(reads) == 1


def test_based_on_changes_only_what_it_names(tmp_path):
    text = """
        third = { based-on = "SECOND", NO = { s13sq = 0.03 } }
        second = { based_on = "first", splitting = [2.5e-3, 1e-5] }
        first = { based_on = "nufit6.0", delta_chi2 = 9.4, label = "With JUNO", tex = "JUNO" }
    """
    own = mobayes.read_presets(written(tmp_path, text))
    first, third, original = own["first"], own["third"], built_in()["nufit6.0"]
    assert (first.delta_chi2, first.NO, first.IO, first.source) == (9.4, original.NO, original.IO, original.source)
    assert first.description == "nufit6.0 with delta_chi2 = 9.4"
    assert third.NO.large == third.IO.large == (2.5e-3, 1e-5)
    assert (third.NO.mixing, third.IO.mixing) == ((0.308, 0.03), original.IO.mixing)
    assert (third.delta_chi2, third.label, third.tex) == (9.4, "", "")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('a.based_on = "b"\nb.based_on = "a"', "a → b → a"),
        ('a.based_on = "desi-dr3"', "Did you mean"),
        ('a = { based_on = "osc", type = "sum-limit" }', "has the type oscillation"),
        ('a = { based_on = "desi-dr2", sigma = 1 }', "Unknown field 'sigma'"),
        ('a = { based_on = "desi-dr2", sd = -1 }', "must be positive"),
        ('a = { type = "sum-table", path = "x" }', "kind"),
        ('a = { type = "sum-table", path = "x", kind = "nll", table_kind = "chi2" }', "twice"),
    ],
)
def test_bad_presets_name_the_cause(cli, tmp_path, text, cause):
    assert cause in cli.refuses("list", "--presets", written(tmp_path, text))


@given(st.sampled_from(list(built_in())), st.floats(0.9, 1.1), st.data())
def test_each_numeric_field_changes_itself_and_nothing_else(name, factor, draw):
    source = built_in().sources[name]
    before = source.numeric_fields()
    assume(any(before.values()))
    path = draw.draw(st.sampled_from([path for path in before if before[path]]))
    value = factor * before[path]
    changed = source.with_field(path, value)
    after = changed.numeric_fields()
    assert after[path] == pytest.approx(value, rel=1e-14)
    related = {each for each in after if each.endswith(path) or path.endswith(each)}
    if path in ("delta_chi2", "bayes_factor"):  # one takes the place of the other
        related |= {"delta_chi2", "bayes_factor"}
    assert {each for each in after if after[each] != before[each]} <= related
    assert changed.load(name) != source.load(name) or value == before[path]


@pytest.mark.parametrize("path", ["splitting", "dm21.width", "NO.delta_chi2", "label", "NO", "s12sq.mean"])
def test_a_path_that_is_no_number_is_refused(path):
    with pytest.raises(mobayes.InputError):
        built_in().sources["nufit6.0"].with_field(path, 1.0)


def test_one_new_file_adds_a_prior_or_a_kind_of_data(tmp_path):
    package = shutil.copytree(ROOT / "mobayes", tmp_path / "mobayes")
    manual = (ROOT / "docs" / "api.md").read_text("utf-8")
    prior = re.search(r'title="exponential.py"\n(.*?)```', manual, re.DOTALL)[1]
    (package / "priors" / "exponential.py").write_text(prior, "utf-8")
    kind = (package / "study" / "sources" / "sum_limit.py").read_text("utf-8").replace("sum-limit", "new-limit")
    (package / "study" / "sources" / "new_limit.py").write_text(kind, "utf-8")
    script = """
import mobayes
own = {"mine": {"type": "new-limit", "limit": 0.045 * 1.959964}}
print(mobayes.evidence("Exponential", "osc+mine", presets=own).ln_b, len(mobayes.table(data="osc")))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    ln_b, rows = map(float, done.stdout.split())
    assert rows == 6
    assert ln_b == pytest.approx(exponential_ln_b(), abs=2e-3)  # the splittings' errors, which that leaves out


def exponential_ln_b():
    lightest = np.linspace(0, 0.3, 30_001)
    normal, inverted = (
        np.trapezoid(np.exp(-lightest / 0.05 - 0.5 * (masses.total / 0.045) ** 2), lightest)
        for masses in (mobayes.Masses.from_lightest(each, lightest, 7.5e-5, 2.5e-3) for each in ("NO", "IO"))
    )
    return np.log(normal / inverted)
