"""Tables in Σ as people save them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mobayes
from mobayes.core.errors import InputError
from mobayes.formats.prior_table import read_prior_table
from mobayes.formats.rate_table import read_rate_table
from mobayes.formats.sum_table import read_sum_rows
from mobayes.formats.tables.vocabulary import Quantity, read_name

SUMS = np.arange(16) / 50
CHI2 = (((SUMS + 0.036) / 0.043) ** 2).round(4)
COLUMNS = {
    "s": SUMS,
    "c": CHI2,
    "mev": 1000 * SUMS,
    "total": CHI2 + 2790,
    "part": CHI2 / 3,
    "lnl": -CHI2 / 2,
    "nll": CHI2 / 2,
    "p": np.exp(-CHI2 / 2),
    "h": 68 - 9 * SUMS,
    "i": np.arange(16),
}


def table(header, row, order=range(16)):
    return header + "\n" + "".join(row.format(**{k: v[i] for k, v in COLUMNS.items()}) + "\n" for i in order)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "profile.txt"

    def read(text, kind="chi2", scale=None):
        path.write_text(text, encoding="utf-8")
        return read_sum_rows(path, kind, scale)

    return read


@pytest.mark.parametrize(
    "text",
    [
        table("", "{s} {c}"),
        table("", "{s} {c} {h}"),
        table("", "{i} {s} {c}"),
        table("", "run{i} {s} {c}"),
        table("# mnu chi2 H0", "{s:.4E} {c:.7E} {h:.4E}").replace("E", "D"),
        table("# H0 chi2 mnu", "{h} {c} {s}"),
        table("# mnu H0 chi2", "{s} {h} {c}"),
        table("mnu chi2_CMB chi2", "{s} {part} {c}"),
        table("mnu,dchi2,chi2", "{s},{c},{total}"),
        table("mnu,-lnL,-2lnL,L", "{s},{nll},{c},{p}"),
        table(",mnu,chi2", "{i},{s},{c}"),
        table(",0,1", "{i},{s},{c}"),
        table("0,1", "{s},{c}"),
        table("#,chi2,mnu", "{i},{c},{s}"),
        table("     chi2   mnu", "{i}  {c}  {s}"),
        table('"chi2" "mnu"', '"{i}" {c} {s}'),
        table("# chi2 profile", "{s} {c}"),
        table("# chi2 vs mnu", "{s} {c} {h}"),
        table("Profile likelihood, Planck 2018 + DESI 2024\n16", "{s} {c}"),
        table("# best fit: -lnL = 1393.5", "{s} {c}"),
        table("# Sum m_nu [meV] Delta chi^2", "{mev} {c}"),
        table("# H0 [km/s/Mpc]   Δχ²   Σmν (meV)", "{h} {c} {mev}"),
        table(r"$\Delta\chi^2$;$\sum m_\nu$ [$10^{-3}$ eV]", "{c};{mev}").replace(".", ","),
        table("mnu,chi2\nmeV,-", "{mev},{c}"),
        table("# mnu chi2\n# fiducial mass 60 meV\n#0.5 99", "{s} {c}"),
        table("# column 1: H0\n# column 2: -2 ln L\n# column 3: Sum m_nu in meV", "{h} {c} {mev}"),
        table("# 1:H0 2:mnu 3:chi2", "{h} {s} {c}"),
        table("| chi2 | mnu |\n|---|---|", "| {c} | {s} |"),
        table("```\nchi2\tmnu", "{c}\t\t{s}") + "```\n",
        table("% a remark\nmnu\tnote\tchi2", "{s}\tall fine\t{c}  # checked"),
        table("mnu,note,chi2,more", "{s},,{c},"),
        table("mnu\tchi2\tnote", "{s}\t{c}\trun {i}"),
        table("mnu chi2 H0 part", "{s}\t{c} {h}\t{part}"),
        table("mnu,profile likelihood", "{s},{c}"),
        table("mnu,chi2,converged", "{s},{c},True"),
    ],
    ids=lambda text: " / ".join(text.splitlines()[:2]),
)
def test_forms_of_one_table(read, text):
    rows = read(text)
    np.testing.assert_allclose(rows.sums, SUMS, rtol=1e-14)
    np.testing.assert_array_equal(rows.values, CHI2)


@given(st.permutations(["s", "c", "h", "part"]), st.sampled_from(" \t,;|"), st.permutations(range(16)), st.booleans())
def test_a_header_settles_any_order_of_columns_and_rows(read, columns, separator, order, indexed):
    names = {"s": "Mnu_eV", "c": "chi2", "h": "H0", "part": "chi2_BAO", "i": ""}
    columns = ["i", *columns] if indexed else columns
    header, row = separator.join(names[each] for each in columns), separator.join(f"{{{each}}}" for each in columns)
    rows = read(table(header, row, order))
    assert (rows.sums.tolist(), rows.values.tolist()) == (SUMS[order].tolist(), CHI2[order].tolist())


@pytest.mark.parametrize(
    ("quantity", "names"),
    [
        ("CHI2", r"chi2;dchi2;Δχ²;-2lnL;-2 ln L;m2lnL;$\Delta\chi^2$;chisq;-2*log(L);2NLL;chi-squared;total_chi2"),
        ("CHI2", "−2Δln L;minus2logL;2*deltaNLL;Delta_chi^2;chi**2;-2 log likelihood;Delta(-2lnL);chi2_NO;ΔΧ²"),
        ("CHI2", r"-2\Delta\lnL;#Delta#chi^{2};-2#Deltaln(L);-2 #Delta ln #it{L};chi2 - chi2_min;chi2(S)"),
        ("NLL", r"minus_lnL;-logL;nll;-ln L;−ln(L/Lmax);minuslogpost;neg_log_like;-loglkl;$-\ln\mathcal{L}$;deltaNLL"),
        ("NLL", "negative log-likelihood;-log(Like);-Δ ln L;mloglike"),
        ("DENSITY", "posterior;pdf;P/P_max;p;P(mnu);probability density;dP/dm;density [1/eV]"),
        ("DENSITY_PER_LOG", r"dP/dlnm;dP/dlog10(m);$dP/d\ln m$;density per dex"),
        ("LIKELIHOOD", "L/Lmax;likelihood;exp(-chi2/2);L;profile likelihood"),
        ("LOG_L", "lnL;loglike;log_likelihood;logpost;ln P;log-likelihood;dlnL"),
        ("SUM", r"mnu;Σ;sum_mnu;#Sigma m_{#nu};$\sum m_\nu$ [eV];M_tot_NH;cosmological_parameters--mnu"),
        ("DM31", r"dm31;dm2_13;|Δm²31|;#Deltam^{2}_{31};Delta_m31^2/[1e-3_eV^2];dmsq31"),
        ("UNKNOWN", "H0;logA;ln10^10A_s;chi2_err;chi2_BAO;y;value;omega_b;phase;ns;signal_events;P(ln m);S [eV]"),
    ],
)
def test_what_a_name_stands_for(quantity, names):
    found = {name: read_name(name).quantity for name in names.split(";")}
    assert found == dict.fromkeys(names.split(";"), Quantity[quantity])


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("Mnu_meV", 1e-3),
        ("mnuMeV", None),
        ("Σ [10^-2 eV]", 1e-2),
        ("sum_m eV", 1),
        ("S [1e-27/yr]", 1e-27),
        (r"1/T_{1/2} (10^{-27} yr^{-1})", 1e-27),
        ("S = 1e25 yr/T", 1e-25),
        ("Delta m^2_21 [x 10^{-5} eV^2]", 1e-5),
        ("dm32 (10⁻³ eV²/c⁴)", 1e-3),
        ("deltaCP/pi", np.pi),
    ],
)
def test_the_unit_in_a_name(name, unit):
    assert read_name(name).unit == unit


@pytest.mark.parametrize(
    ("text", "kind", "cause"),
    [
        (table("# Mnu_eV minus_lnL", "{s} {nll}"), "chi2", "Give --table-kind nll"),
        (table("# Sum m_nu (eV) -2 ln L", "{s} {c}"), "nll", "Give --table-kind chi2"),
        (table("# A profile of -ln L for Planck", "{s} {nll}"), "chi2", "Give --table-kind nll"),
        (table("# A table of -lnL", "{s} {nll}"), "chi2", "Give --table-kind nll"),
        (table("# mnu -lnL H0 Om\n# a note", "{s} {nll} {h}"), "chi2", "does not fit its 3 columns"),
        (table("mnu minuslogpost chi2__BAO", "{s} {nll} {part}"), "chi2", "Give --table-kind nll"),
        (table("mnu chi2_CMB total", "{s} {part} {c}"), "chi2", "'chi2_CMB' is unknown"),
        (table("mnu chi2_CMB chi2_BAO", "{s} {part} {c}"), "chi2", "'chi2_BAO' is unknown"),
        (table("m_ncdm[meV] chi2", "{mev} {c}"), "chi2", "0.003 for the mass of one"),
        (table("mnu,chi2", '{s},"{total:,.2f}"'), "chi2", "thousands separator"),
        (table("mnu,chi2", "{s},{total:,.2f}"), "chi2", "thousands separator"),
        (table("", "{s};{total:_.2f}").replace(".", ",").replace("_", "."), "chi2", "thousands separator"),
        (table("", "{s},{c}") + "0.32,6B.5\n", "chi2", "'6B.5', which is not a number"),
        (table("mnu,L/Lmax", "{s},{p}"), "nll", "Give --table-kind density"),
        (table("mnu H0 dchi2", "{s} {h} {c}"), "density", "Give --table-kind chi2"),
        (table("mnu lnL", "{s} {lnl}"), "nll", "change its sign"),
        (table("mnu loglike", "{s} {nll}"), "chi2", "--table-kind nll"),
        (table("mnu chi2_lcdm chi2_w0wa", "{s} {c} {part}"), "chi2", "--table-columns"),
        (table("", "{s} {part} {c}"), "chi2", "which of the columns 2 and 3"),
        (table("", "{s} {h} {c}"), "chi2", "which of the columns 2 and 3"),
        (table("", "{p} {s}"), "density", "may not be Σ"),
        (table("", "{c} {s}"), "chi2", "may not be Σ"),
        (table("mnu 2lnL", "{s} {lnl}"), "chi2", "change its sign"),
        (table("mnu,p-value", "{s},{p}"), "density", "is unknown"),
        (table("mnu chi2/dof", "{s} {part}"), "chi2", "is unknown"),
        (table("m_lightest chi2", "{s} {c}"), "chi2", "is the lightest mass"),
        (table("log(mnu) chi2", "{s} {c}"), "chi2", "ln or log10"),
        (table("m_ncdm chi2", "{s} {c}"), "chi2", "--sum-scale"),
        (table("", "{s},{c}") + "0.32,1,068.5\n", "chi2", "has 3 fields"),
        (table("", "{s},{c}") + "about 0.4,90\n", "chi2", "'about 0.4', which is not a number, at line 18"),
        (table("name,mnu,chi2", "a,{s},{c}") + "Total,2.4,300\n", "chi2", "sums up"),
        ("mnu chi2\n", "chi2", "no rows"),
        (table("# dP/dlnm", "{s} {p}"), "density", "speaks of 'dP/dlnm'"),
    ],
    ids=lambda value: value.splitlines()[0],
)
def test_doubt_is_refused(read, text, kind, cause):
    with pytest.raises(InputError) as refusal:
        read(text, kind)
    assert cause in str(refusal.value)


def test_a_log_likelihood_that_rises_has_its_minus_sign_already(read):
    np.testing.assert_array_equal(read(table("mnu loglike", "{s} {nll}"), "nll").values, CHI2 / 2)


def test_a_scale_is_applied_once_and_must_agree_with_the_unit(read):
    in_mev = table("mnu_meV chi2", "{mev} {c}")
    np.testing.assert_array_equal(read(in_mev, scale=0.001).sums, read(in_mev).sums)
    np.testing.assert_array_equal(read(table("m_ncdm[eV] chi2", "{s} {c}"), scale=3).sums, 3 * SUMS)
    for text, scale in ((in_mev, 1), (table("mnu[eV] chi2", "{s} {c}"), 0.001)):
        with pytest.raises(InputError, match="contradicts --sum-scale"):
            read(text, scale=scale)


@pytest.mark.parametrize("row", [0, 5, 15])
@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [
        *(("mnu chi2", "{s} {c}", "{s}" + cell) for cell in ("", " nan", "*********", " 1.#INF", " 5 failed")),
        *(("mnu,chi2,H0", "{s},{c},{h}", f"{{s}},{cell},{{h}}") for cell in ("", "n/a", "#DIV/0!")),
        ("mnu chi2 H0", "{s} {c} {h}", "{s} {h}"),
        ("mnu\tchi2\tH0", "{s}\t{c}\t{h}", "{s}\t\t{h}"),
        (",mnu,chi2", "{i},{s},{c}", "{i},{s},"),
        ("mnu,chi2,success", "{s},{c},True", "{s},{c},False"),
        ("A title", "{s} {c}", "{s} error"),
    ],
)
def test_a_failed_point_keeps_its_row(read, header, good, bad, row):
    lines = table(header, good).splitlines()
    lines[row + 1] = table(header, bad).splitlines()[row + 1]
    rows = read("\n".join(lines))
    np.testing.assert_array_equal(rows.sums, SUMS)
    np.testing.assert_array_equal(rows.values, np.where(np.arange(16) == row, np.nan, CHI2))
    assert rows.place(row).startswith(f"row {row + 1} (line {row + 2} of ")


def test_further_columns_give_the_same_term(tmp_path):
    (tmp_path / "profile.txt").write_text(table("# H0 chi2 mnu", "{h} {c} {s}"))
    assert (
        mobayes.read_sum_table(tmp_path / "profile.txt", "chi2").sha256 == mobayes.sum_table(SUMS, CHI2, "chi2").sha256
    )


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("x y", "'x' is unknown"),
        ("mnu pull", "'pull' is unknown"),
        ("mnu chi2_err", "'chi2_err' is unknown"),
        ("event count dchi2", "does not fit its 2 columns"),
        ("# chi2 against m_lightest", "speaks of 'm_lightest'"),
        ("# The masses are in meV\nmnu chi2", "speaks of '.*meV'"),
    ],
)
def test_a_name_that_is_not_known_is_refused_until_the_columns_are_given(tmp_path, cli, header, cause):
    (path := tmp_path / "profile.txt").write_text(table(header, "{s} {c}"))
    with pytest.raises(InputError, match=f"{cause}.*--table-columns"):
        read_sum_rows(path, "chi2")
    expected = mobayes.evidence("D", "osc", sum_gaussian=(-0.036, 0.043)).ln_b
    options = "evidence --param D --data osc --table-kind chi2 --table-columns mnu,chi2 --sum-table"
    assert cli.json(*options.split(), path)["ln_b"] == pytest.approx(expected, abs=1e-4)
    own = {"x": {"type": "sum-table", "path": str(path), "kind": "chi2", "columns": ["mnu", "chi2"]}}
    for found in (
        mobayes.evidence("D", "osc+x", presets=own),
        mobayes.evidence("D", "osc", sum_table=path, table_kind="chi2", table_columns=["mnu", "chi2"]),
    ):
        assert found.ln_b == pytest.approx(expected, abs=1e-4)


def test_given_columns_may_skip_and_have_units(tmp_path):
    (path := tmp_path / "profile.txt").write_text(table("a b c", "{h} {c} {mev}"))
    np.testing.assert_allclose(read_sum_rows(path, "chi2", columns="-,chi2,mnu [meV]").sums, SUMS)
    for columns, cause in (("mnu,chi2", "3 columns, and 2 names"), ("H0,chi2,mnu", "'H0' is not a name")):
        with pytest.raises(InputError, match=cause):
            read_sum_rows(path, "chi2", columns=columns)


def test_a_logarithm_of_the_sum_is_converted(read):
    text = "log10(mnu) chi2\n" + "".join(f"{np.log10(s)} {c}\n" for s, c in zip(SUMS[1:], CHI2[1:], strict=True))
    np.testing.assert_allclose(read(text).sums, SUMS[1:])


@pytest.mark.parametrize("size", ["1e308", "-1e308", "1e29"])
def test_a_huge_sum_is_named(tmp_path, size):
    (tmp_path / "profile.txt").write_text(table("mnu chi2", "{s} {c}") + f"{size} 99\n")
    with pytest.raises(InputError, match="line 18"):
        mobayes.read_sum_table(tmp_path / "profile.txt", "chi2")


@pytest.mark.parametrize("top", ["# DESI DR2", "# Planck lensing", "smnu -2logLR"])
def test_a_title_of_two_words_is_no_header(read, top):
    assert np.array_equal(read(table(top, "{s} {c}"), "chi2").values, read(table("", "{s} {c}"), "chi2").values)


def rate_table(tmp_path, top, changed=None):
    strengths = np.arange(0, 4, 0.25)
    chi2 = 2 * strengths + 3 * strengths**2
    for row, value in (changed or {}).items():
        chi2[row] = value
    (tmp_path / "rate.txt").write_text(top + "\n" + "".join(f"{s},{c}\n" for s, c in zip(strengths, chi2, strict=True)))
    return read_rate_table(tmp_path / "rate.txt")


@pytest.mark.parametrize(
    "top",
    ["# S = 1e27 yr/T\nS,dchi2", "# S in 1x10^-27 /yr\nS,dchi2", "S,dchi2\n[counts],", "# number of signal events"],
)
def test_a_rate_in_a_unit_that_only_a_title_gives_is_refused(tmp_path, top):
    with pytest.raises(InputError, match="speaks of"):
        rate_table(tmp_path, top)
    assert rate_table(tmp_path, "# T > 1.9e25 yr, or 3.1 x 10^27 yr\nS,dchi2") == rate_table(tmp_path, "S,dchi2")


@pytest.mark.parametrize("changed", [{0: 999}, {0: -99}, {1: -5}])
def test_a_failed_fit_beside_the_minimum_of_a_rate_is_named(tmp_path, changed):
    with pytest.raises(InputError, match="failed fit"):
        rate_table(tmp_path, "S,dchi2", changed)


@pytest.mark.parametrize("top", ["# dP/dlnm\nm0,density", "# Prior on sum_mnu\nm,pdf", "n/a,1500"])
def test_the_top_of_a_prior_table_is_not_passed_over(tmp_path, top):
    (tmp_path / "prior.txt").write_text(top + "\n0.01,3.5\n0.02,2.5\n0.03,1.5\n")
    with pytest.raises(InputError, match=r"speaks of|line 1"):
        read_prior_table(tmp_path / "prior.txt", "lightest")
