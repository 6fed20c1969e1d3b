"""Tables of Δχ² in one splitting. Those of parabolas must give what the same Gaussians give."""

import numpy as np
import pytest

import mobayes
from helpers import published

X = np.linspace(2.2, 2.8, 61)
NO, IO = ((X - 2.433) / 0.035) ** 2, ((X - 2.479) / 0.036) ** 2 + 1.8
BEAM = {"convention": "dm32", "contains": ["NOvA"]}
GAUSSIAN = {"NO": {"splitting": [2.433e-3, 3.5e-5]}, "IO": {"splitting": [2.479e-3, 3.6e-5]}, "delta_chi2": 1.8}


def text(header, *columns, separator=" "):
    return (
        header + "\n" + "".join(separator.join(f"{x:.10g}" for x in row) + "\n" for row in zip(*columns, strict=True))
    )


@pytest.fixture
def result(tmp_path):
    def of(*texts, data="juno2026+x", **fields):
        paths = [tmp_path / f"table{index}.txt" for index in range(len(texts))]
        for path, each in zip(paths, texts, strict=True):
            path.write_text(each, encoding="utf-8")
        own = {"type": "splitting-table", "path": list(map(str, paths))} | BEAM | fields
        return mobayes.evidence("D", data, presets={"x": own})

    return of


@pytest.fixture(scope="module")
def exact():
    return mobayes.evidence("D", "juno2026+x", presets={"x": {"type": "oscillation"} | BEAM | GAUSSIAN}).ln_b


LAYOUTS = {
    "a file each": [text("# dm32 chi2", X, NO), text("# dm32 chi2", -X, IO)],
    "unsigned, in eV², absolute χ²": [text("", X / 1e3, NO + 350), text("", X / 1e3, IO + 350)],
    "both signs": [text("dm2_32,dchi2", [*-X, *X], [*IO, *NO], separator=",")],
    "χ² first": [text("dchi2 dm32", [*IO, *NO], [*-X, *X])],
    "a column each, in meV²": [text("dm32;chi2_IH;chi2_NH", 1e3 * X, IO, NO, separator=";")],
    "two columns each": [text("dm32 normal dm32 inverted", X, NO, -X, IO)],
    "numbered rows": [text("No. dm32 IO NO", range(61), X, IO, NO)],
    "the splitting last": [text("chi2_IO chi2_NO dm32", IO, NO, X)],
    "−ln L": [text("dm32 nll_NO nll_IO", X, NO / 2, IO / 2)],
    "ln L": [text("dm32 lnL", X, -NO / 2), text("dm32 lnL", -X, -IO / 2)],
    "TeX": [text(r"dm32 -2\Delta\lnL", X, NO), text(r"dm32 -2\Delta\lnL", -X, IO)],
    "ROOT": [text("#Deltam^{2}_{32} (10^{-3} eV^{2}),-2#Deltaln(L)", [*-X, *X], [*IO, *NO], separator=",")],
    "a far failed point": [text("dm32 NO IO", X, np.where(X[-3] == X, np.nan, NO), IO)],
}


@pytest.mark.parametrize("texts", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(result, exact, texts):
    assert result(*texts).ln_b == pytest.approx(exact, abs=1e-4)


def test_the_orderings_delta_chi2_counts_once(result, exact):
    with pytest.raises(mobayes.InputError, match=r"already holds Δχ² = 1\.8"):
        result(text("dm32 NO IO", X, NO, IO), delta_chi2=1.8)
    own_minima = text("dm32 NO IO", X, NO - NO.min(), IO - IO.min())
    with pytest.raises(mobayes.InputError, match="as `delta_chi2`"):
        result(own_minima)
    assert result(own_minima, delta_chi2=1.8).ln_b == pytest.approx(exact, abs=1e-4)


FAULTS = {
    "which column": [text("", X, NO, IO)],
    "one ordering only": [text("", X, NO)],
    "wrong sign": [text("", -X, IO), text("", X, NO)],
    "is not of NO": [text("dm32 chi2_IO", X, IO), text("dm32 chi2_NO", X, NO)],
    "names dm31": [text("dm31 NO IO", X, NO, IO)],
    "'sigma_NO' is": [text("dm32 sigma_NO sigma_IO", X, NO**0.5, IO**0.5)],
    "any of these units": [text("dm32 NO IO", 10 * X, NO, IO)],
    "does not cover": [text("dm32 NO IO", X[:38], NO[:38], IO[:38])],
    "too near the best fit": [text("dm32 NO IO", X, np.where(X[25] == X, np.nan, NO), IO)],
    "a failed fit at line 27": [text("dm32 NO IO", X, np.where(X[25] == X, 9999, NO), IO)],
    "repeats a splitting": [text("dm32 NO IO", [*X, X[5]], [*NO, 1], [*IO, 1])],
}


@pytest.mark.parametrize("cause", FAULTS)
def test_refusals(result, cause):
    with pytest.raises(mobayes.InputError, match=cause):
        result(*FAULTS[cause])


def test_the_error_covers_a_coarse_table(result):
    def table(x):
        return text("dm32 NO IO", x, *(8 * np.hypot(1, (x - best) / 0.06) for best in (2.43, 2.49)))

    fine, coarse = (result(table(np.linspace(2.0, 3.0, rows)), delta_chi2=0) for rows in (501, 41))
    assert fine.input_error < 1e-4
    assert abs(coarse.ln_b - fine.ln_b) < coarse.input_error < 0.1


def test_a_table_in_dm21(result):
    small = np.linspace(6, 9, 31)
    found = result(text("", small, ((small - 7.5) / 0.2) ** 2), data="nova2025+x", measures="dm21", contains=["SNO"])
    own = {"x": {"type": "oscillation", "dm21": [7.5e-5, 0.2e-5], "contains": ["SNO"]}}
    assert found.ln_b == pytest.approx(mobayes.evidence("D", "nova2025+x", presets=own).ln_b, abs=1e-4)


@pytest.mark.full
def test_nufits_one_dimensional_blocks_agree_with_its_two_dimensional_one():
    paths = [str(published(f"nufit/v53.release-SKyes-{each}.txt.xz")) for each in ("NO", "IO")]
    found = mobayes.evidence("D", "x+desi-dr2", presets={"x": {"type": "splitting-table", "path": paths}})
    assert found.ln_b == pytest.approx(mobayes.evidence("D", "desi-dr2", osc_table=paths).ln_b, abs=0.02)


def test_nufits_blocks_are_read_from_among_those_that_are_not(result):
    unread = text("# T23/DMA projection: sin^2(theta23) Delta_m31^2 Delta_chi^2", X / 5, X, 0 * X)
    no, io = text("# DMA projection:", X, NO), text("# DMA projection:", -X, IO)
    found = result(unread + no + unread, unread + io + unread, convention="nufit")
    assert found.ln_b == result(text("", X, NO), text("", -X, IO), convention="nufit").ln_b


def test_a_header_is_believed_or_contradicted_for_each_ordering(result):
    files = text("dm2_32 chi2", X, NO), text("dm2_13 chi2", X, IO)
    own = {"x": {"type": "oscillation"} | BEAM | GAUSSIAN | {"convention": "dm32-dm31"}}
    expected = mobayes.evidence("D", "juno2026+x", presets=own).ln_b
    for convention in (None, "dm32-dm31"):
        assert result(*files, convention=convention).ln_b == pytest.approx(expected, abs=1e-4)
    with pytest.raises(mobayes.InputError, match=r"dm32 for NO and dm31 for IO.*convention dm32-dm31"):
        result(*files)
    assert result(*files, columns="dm32,chi2").ln_b == result(text("dm32 NO IO", X, NO, IO)).ln_b


@pytest.mark.parametrize(
    ("top", "cause"),
    [
        ("dm3l NO IO", "dm31 for NO"),
        ("dm32 (NO), dm31 (IO)\n# dm2 NO IO", "dm31 for IO"),
        ("-lnL of each\n# dm32 NO IO", "-lnL"),
    ],
)
def test_a_title_can_contradict_the_reading(result, top, cause):
    with pytest.raises(mobayes.InputError, match=cause):
        result(text(top, X, NO, IO))


def test_a_map_is_not_taken_for_a_table(result):
    angle, size = (each.ravel() for each in np.meshgrid([0.4, 0.5, 0.6], X))
    with pytest.raises(mobayes.InputError, match=r"osc-map.*'s23sq'"):
        result(*(text("s23sq dm32 chi2", angle, sign * size, ((size - 2.45) / 0.03) ** 2) for sign in (1, -1)))
