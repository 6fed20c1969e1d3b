"""Presets, users' presets, tables in Σ, NuFIT tables and citations."""

import gzip
import json
import lzma
import math
import re

import numpy as np
import pytest

import mobayes
from helpers import published, reference
from mobayes.physics.masses import DEFAULT_MIXING, Masses

DESI = ("--param", "D", "--data", "nufit6.0+desi-dr2")


@pytest.mark.parametrize("row", reference("current-evidences.csv"), ids=lambda row: f"{row['param']}-{row['data']}")
def test_reference_evidences(row):
    result = mobayes.evidence(row["param"], row["data"])
    for side, name in ((result.NO, "no"), (result.IO, "io")):
        assert abs(side.ln_z - row[f"ln_z_{name}"]) < side.ln_z_error + 1e-7 < 1e-4
        assert side.kl == pytest.approx(row[f"kl_{name}"], abs=side.kl_error)


def presets(tmp_path, text):
    (tmp_path / "own.toml").write_text(text)
    return tmp_path / "own.toml"


def fit(convention, normal, inverted, extra=""):
    return (
        f'[Mine]\ntype = "oscillation"\nconvention = "{convention}"\ndm21 = [7.5e-5, 1e-7]\n{extra}\n'
        f"NO.splitting = [{normal}, 2e-5]\nIO.splitting = [{inverted}, 2e-5]\n"
    )


def test_one_fit_in_each_convention_gives_one_answer(cli, tmp_path):
    forms = {"dm31": (2.5, 2.4), "dm32": (2.425, -2.475), "NuFIT": (2.5, -2.475), "bari": (2.4625, -2.4375)}
    forms_in_ev = [fit(name, 1e-3 * a, 1e-3 * b) for name, (a, b) in forms.items()] + [fit("dm31", 2.5e-3, 2.475e-3)]
    *same, misread = (
        cli.json("evidence", "--param", "A", "--data", "mine+desi-dr2", "--presets", presets(tmp_path, text))["ln_b"]
        for text in forms_in_ev
    )
    assert np.ptp(same) < 1e-4
    assert misread - same[0] > 0.05


def test_beta_decay_takes_the_mixing_of_the_oscillation_term(tmp_path):
    own = mobayes.read_presets(presets(tmp_path, fit("dm31", 2.5e-3, 2.5e-3, "s12sq = 0\ns13sq = 1")))
    masses = Masses("NO", 0.1, 0.2, 0.3, 0.03, 0.08)
    assert mobayes.likelihood("katrin2025+mine", own).terms[0].measured(masses) == pytest.approx(0.09)
    assert {each: mobayes.likelihood("nufit6.0").oscillation.mixing(each) for each in ("NO", "IO")} == DEFAULT_MIXING


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (fit("dm31", 2.5e-3, 2.5e-3).replace("convention", "#"), "convention"),
        (fit("valencia", 2.5e-3, 2.5e-3), "Unknown convention"),
        (fit("dm31", 2.5, 2.5), "`splitting` for NO, in eV²"),
        (fit("dm31", -2.5e-3, 2.5e-3), "`splitting` for NO"),
        (fit("dm31", 2.5e-3, 2.5e-3, "delta_chi = 3"), "Did you mean 'delta_chi2'"),
        ('[osc]\ntype = "sum-gaussian"\nmean = 0\nsd = 1', "name is taken"),
        ('[mine]\ntype = "sum-gaussian"\nmean = 0\nsd = nan', "NaN"),
        ('[fit1.0]\ntype = "sum-gaussian"', "needs quotes"),
    ],
)
def test_bad_presets(cli, tmp_path, text, cause):
    assert cause in cli.refuses("list", "--presets", presets(tmp_path, text))


@pytest.mark.parametrize(
    "more",
    [
        ("--data", "nufit6.0", "--delta-chi2", 6.1),
        ("--data", "nufit6.0", "--delta-chi2", 0),
        ("--data", "nufit6.0+osc"),
        ("--data", "osc+desi-dr2+desi-dr1"),
        ("--data", "osc+katrin+katrin2025"),
        ("--data", "osc+desi-dr2", "--sum-limit", 0.1),
    ],
)
def test_nothing_counts_twice(cli, more):
    assert "count twice" in cli.refuses("evidence", "--param", "D", *more)


def test_cite_names_only_what_was_used(cli, tmp_path):
    text = cli.ok("cite", *DESI)
    assert re.findall(r"eprint = \{(.*)\}", text) == ["2205.02195", "2410.05380", "2503.14744"]
    (tmp_path / "result.json").write_text(cli.ok("evidence", *DESI, "--json"))
    assert cli.ok("cite", tmp_path / "result.json") == text
    assert "1502.01856" in cli.ok("cite", *DESI, "--engine", "polychord")
    own = presets(tmp_path, '[mine]\ntype = "sum-gaussian"\nmean = 0\nsd = 1\nsource = "a\\n@misc{b}"')
    assert cli.ok("cite", "--data", "osc+mine", "--presets", own).count("@") == 2
    for entry in mobayes.catalogue()["data"]:
        partners = dict.fromkeys(("nova2025", "t2k-nova2025", "daya-bay2022", "nova2020", "t2k2023"), "+solar2023") | {
            "solar2023": "+nova2025"
        }
        data = entry["name"] + partners.get(entry["name"], "")
        text = mobayes.cite(params="D", data=data if entry["kind"] == "oscillation" else f"osc+{data}")
        assert all(source.removeprefix("arXiv:") in text for source in entry["source"].split(", "))


# Tables in Σ

SUMS = np.linspace(0, 0.3, 31)
CHI2 = ((SUMS + 0.036) / 0.043) ** 2


def with_table(cli, tmp_path, text, kind="chi2", method="json", prior="D"):
    (tmp_path / "table.txt").write_text(text)
    table = ("--sum-table", tmp_path / "table.txt", "--table-kind", kind)
    return getattr(cli, method)("evidence", "--param", prior, "--data", "nufit6.0", *table)


def rows(sums, values, separator=" "):
    return "".join(f"{a:.10g}{separator}{b:.10g}\n" for a, b in zip(sums, values, strict=True))


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (rows(SUMS, CHI2 + 2800), "chi2"),
        ("2025 profile\n\nSum;NLL\n" + rows(SUMS[::-1], CHI2[::-1] / 2, ";").replace(".", ","), "NLL"),
        ("# mnu, p\n" + rows(SUMS, 7 * np.exp(-CHI2 / 2), ","), "density"),
        ("# density Mnu_eV\n" + rows(np.exp(-CHI2 / 2), SUMS), "density"),
        (rows(SUMS, np.exp(-CHI2 / 2).round(7), "\t"), "density"),
    ],
)
def test_a_tabulated_gaussian_is_the_gaussian(cli, tmp_path, text, kind):
    assert with_table(cli, tmp_path, text, kind)["ln_b"] == pytest.approx(5.5118629, abs=2e-4)


@pytest.mark.parametrize(
    ("text", "kind", "cause"),
    [
        (rows(SUMS[8:], CHI2[8:]), "chi2", "above the NO floor"),
        (rows(SUMS, np.exp(-CHI2 / 2) * (SUMS < 0.095)), "density", "does not cover"),
        (rows(SUMS, CHI2), "density", "does not cover"),
        (rows(1000 * SUMS, CHI2), "chi2", "meV"),
        (rows(SUMS, -CHI2), "density", "line 1 of"),
        (rows(SUMS, CHI2) + "0.1 5\n", "chi2", "repeated"),
        ("0 0\n1 9\n", "chi2", "at least 5"),
    ],
)
def test_bad_tables(cli, tmp_path, text, kind, cause):
    assert cause in with_table(cli, tmp_path, text, kind, "refuses")


def test_options_that_need_each_other(cli):
    assert "--table-kind" in cli.refuses("evidence", *DESI[:3], "osc", "--sum-table", "x")
    assert "--sum-chain" in cli.refuses("evidence", *DESI, "--burn-in", 0.5)


def test_published_profiles(cli):
    common = ("table", "--data", "osc", "--table-kind", "nll", "--sum-table")
    assert max(row["ln_b_error"] for row in cli.json(*common, published("profiles/planck-desi-dr1.txt"))) < 0.02
    assert "NO floor" in cli.refuses(*common, published("profiles/starts-above-floor.txt"))


# NuFIT tables


def release(mean, penalty):
    """The text of a file that holds the Gaussians of nufit6.0, on an uneven grid."""
    small = -4.125 + 0.2 * np.sinh(np.linspace(-2, 2, 61)) / math.sinh(2)
    large = np.sort(np.sign(mean) * (2.5 + 0.5 * np.sinh(np.linspace(-3, 3, 71)) / math.sinh(3)))
    body = "".join(
        f"{x:.6f} {y:+.6f} {((10**x - 7.49e-5) / 0.19e-5) ** 2 + ((y - mean) / 0.02) ** 2 + penalty:e}\n"
        for x in small.round(6)
        for y in large.round(6)
    )
    return f"### Ordering\n# T13 projection: \n0.02 1\n\n# DMS/DMA projection: a b c\n{body}\n# DMA projection:\n2 3\n"


@pytest.fixture(scope="module")
def nufit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nufit")
    (folder / "no.txt.xz").write_bytes(lzma.compress(release(2.513, 0).encode()))
    (folder / "io.txt.gz").write_bytes(gzip.compress(release(-2.484, 6.1).encode()))
    return folder / "no.txt.xz", folder / "io.txt.gz"


def test_tabulated_gaussians_are_the_preset(cli, nufit):
    for data in ((), ("--data", "desi-dr2")):
        found = cli.json("table", "--osc-table", *nufit, *data)
        expected = mobayes.table(data="nufit6.0+desi-dr2" if data else "nufit6.0")
        assert [row["IO"]["ln_z"] for row in found] == pytest.approx([each.IO.ln_z for each in expected], abs=1e-3)
        assert [row["ln_b"] for row in found] == pytest.approx([each.ln_b for each in expected], abs=1e-3)


def test_bad_nufit_files(cli, nufit, tmp_path):
    def refusal(*more):
        return cli.refuses("evidence", "--param", "D", "--osc-table", *more)

    assert "wrong order" in refusal(*nufit[::-1])
    assert "wrong order" in refusal(nufit[0], nufit[0])
    assert "count twice" in refusal(*nufit, "--delta-chi2", 3)
    assert "count twice" in refusal(*nufit, "--data", "osc")
    for name, content, cause in (
        ("cut.txt.gz", nufit[1].read_bytes()[:-9], "truncated"),
        ("cut.txt.xz", lzma.compress(release(-2.484, 6.1).encode())[:-30], "truncated"),
        ("cut.txt", release(-2.484, 6.1)[:70_000].encode(), "truncated"),
        ("other.txt", b"1 2 3\n", "no block"),
    ):
        (tmp_path / name).write_bytes(content)
        assert cause in refusal(nufit[0], tmp_path / name)


def test_published_nufit_tables(cli):
    files = [published(f"nufit/v53.release-SKyes-{each}.txt.xz") for each in ("NO", "IO")]
    priors = [part for prior in ("A", "D", "D-linear", "E") for part in ("--param", prior)]
    for data, expected in (((), [5.902, 4.521, 4.559, 4.563]), (("--data", "cosmo09"), [9.441, 6.108, 6.219, 6.491])):
        found = cli.json("table", *priors, "--osc-table", *files, *data)
        assert [row["ln_b"] for row in found] == pytest.approx(expected, abs=0.005)


@pytest.mark.full
def test_a_sampler_and_a_job_take_both_kinds_of_table(cli, nufit, tmp_path):
    (tmp_path / "table.txt").write_text(rows(SUMS, CHI2))
    (tmp_path / "job.toml").write_text(
        f'engine = "dynesty"\nnlive = 100\nparams = "D"\nsum_table = "table.txt"\ntable_kind = "chi2"\n'
        f"osc_table = {json.dumps(list(map(str, nufit)))}"
    )
    (record,) = cli.json("run", tmp_path / "job.toml", "--out", tmp_path / "out", "--workers", 2)
    assert abs(record["ln_b"] - 5.5118629) < 3 * record["ln_b_error"]
    assert [list(each["files"]) for each in record["inputs"]] == [["no.txt.xz", "io.txt.gz"], ["table.txt"]]
