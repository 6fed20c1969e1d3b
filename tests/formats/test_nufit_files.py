"""NuFIT tables as they are found in use."""

import numpy as np
import pytest

import mobayes
from mobayes.core.errors import InputError

SMALL, STEPS = np.linspace(-4.2, -4.05, 21).round(4), np.linspace(-0.15, 0.15, 31)
CENTRE = 10 * 31 + 15


def release(ordering, penalty=None, tags=True, cell=None):
    """A file with three blocks. ``cell`` is a row of the DMS/DMA block, and the text in place of its Δχ²."""
    mean, name = (2.513, "Delta_m31^2") if ordering == "NO" else (-2.484, "Delta_m32^2")
    if penalty is None:
        penalty = 0 if ordering == "NO" else 6.1
    rows = [
        [f"{x:.4f}", f"{mean + step:+.3f}", f"{((x + 4.125) / 0.011) ** 2 + (step.round(3) / 0.02) ** 2 + penalty:e}"]
        for x in SMALL
        for step in STEPS
    ]
    if cell:
        rows[cell[0]][2] = cell[1]
    blocks = {
        "DMS/DMA": (f"Log10(Delta_m21^2/[eV^2]) {name}/[1e-3_eV^2]", "".join(" ".join(row) + "\n" for row in rows)),
        "T13/T12": ("sin^2(theta13) sin^2(theta12)", "0.021 0.30 4\n0.023 0.32 0\n"),
        "DMS/T23": ("Log10(Delta_m21^2/[eV^2]) sin^2(theta23)", "-4.1 0.5 3\n"),
    }
    text = f"### {ordering}\n"
    for tag, (columns, body) in blocks.items():
        text += f"\n# {tag} projection:" if tags else "\n"
        text += f" {columns} Delta_chi^2\n{body}"
    return text


@pytest.fixture
def read(tmp_path):
    def read(normal, inverted, names=("no.txt", "io.txt")):
        for name, text in zip(names, (normal, inverted), strict=True):
            (tmp_path / name).write_text(text)
        return mobayes.read_osc_table(*(tmp_path / name for name in names))

    return read


def reversed_columns(text):
    return "\n".join(" ".join(line.split()[::-1]) for line in text.splitlines())


@pytest.mark.parametrize(
    "form",
    [
        lambda ordering: release(ordering, tags=False),
        lambda ordering: release(ordering, tags=False).replace("\n ", "\n# "),
        lambda ordering: release(ordering).replace("projection:", "projection:\n"),
        lambda ordering: release(ordering).upper(),
        lambda ordering: release(ordering).replace("e+", "D+").replace("e-0", "D-0"),
        lambda ordering: release(ordering, tags=False).replace("\n ", "\n").replace(" ", ","),
        lambda ordering: reversed_columns(release(ordering, tags=False)),
        lambda ordering: release(ordering).replace("\n-4.1250", "\n# the best chi^2 is here\n\n-4.1250"),
    ],
)
def test_forms_of_one_release(read, form):
    found = read(form("NO"), form("IO"))
    assert found.sha256 == read(release("NO"), release("IO")).sha256
    assert (found.delta_chi2, found.mixing("IO")) == (6.1, (0.32, 0.023))


@pytest.mark.parametrize("cell", ["1e30", "inf", "nan", "", "*********", "-999", "9999"])
def test_failed_points_are_named(read, cell):
    clean, patched = read(release("NO"), release("IO")), read(release("NO"), release("IO", cell=(40, cell)))
    assert "line 44 of io.txt" in patched.description
    with pytest.raises(InputError, match=f"failed point at line {CENTRE + 4},"):
        read(release("NO", cell=(CENTRE, cell)), release("IO"))
    if cell == "1e30":
        result = mobayes.evidence("E", patched)
        assert result.ln_b == pytest.approx(mobayes.evidence("E", clean).ln_b, abs=1e-5)
        assert "line 44" in str(result)


def test_a_stray_zero_is_not_the_best_fit(read):
    patched = read(release("NO"), release("IO", cell=(40, "0.0")))
    assert patched.delta_chi2 == 6.1
    assert "line 44 of io.txt" in patched.description


@pytest.mark.parametrize(
    ("normal", "inverted", "cause"),
    [
        (release("IO", tags=False), release("NO", tags=False), "wrong order"),
        (release("NO"), release("IO").replace("m32", "m31"), "--osc-convention"),
        (release("NO"), release("IO", penalty=0), "global minimum"),
        (release("NO") + release("IO"), release("IO"), "2 DMS/DMA blocks"),
        (release("NO").replace("-4.1250 +2.513", "x"), release("IO"), f"line {CENTRE + 4} "),
    ],
    ids=range(5),
)
def test_files_that_do_not_belong_together(read, normal, inverted, cause):
    with pytest.raises(InputError, match=cause):
        read(normal, inverted)


def test_files_named_for_two_fits(read):
    with pytest.raises(InputError, match="two fits"):
        read(release("NO"), release("IO"), ("v53.release-SKyes-NO.txt", "v53.release-SKoff-IO.txt"))


def test_the_convention_overrules_the_header(read, tmp_path, cli):
    clean = mobayes.evidence("D", read(release("NO"), release("IO")) + mobayes.likelihood("desi-dr2")).ln_b
    (tmp_path / "no.txt").write_text(release("NO").replace("m31", "m32"))
    line = ("evidence", "--param", "D", "--data", "desi-dr2", "--osc-table", tmp_path / "no.txt", tmp_path / "io.txt")
    assert "--osc-convention" in cli.refuses(*line)
    assert cli.json(*line, "--osc-convention", "nufit")["ln_b"] == clean
    as_dm32 = mobayes.read_osc_table(*line[-2:], convention="dm32")
    dm21, dm31 = as_dm32.best_fit("NO")
    assert dm31 - dm21 == pytest.approx(2.513e-3)
