"""Fits of χ² maps, against dense grids of the χ² that they were made from."""

import numpy as np
import pytest

import mobayes
from helpers import published
from made_up_maps import DELTA, DM32, S23SQ, Beam, map_source, on_dense_grid
from mobayes import InputError, lbl
from mobayes.experiments.spectra import Spectra
from mobayes.study.presets import Presets
from mobayes.study.sources.osc_map import OscMapSource
from mobayes.study.sources.oscillation import OscillationSource


@pytest.mark.parametrize("seed", range(4))
def test_random_beams_agree_with_a_dense_grid(tmp_path, seed):
    rng = np.random.default_rng(seed)
    beams = [Beam.random(rng), Beam.random(rng)]
    found = mobayes.fit(
        "a+b", presets={name: beam.source(tmp_path, name) for name, beam in zip("ab", beams, strict=True)}
    )
    delta_chi2, ln_b, upper = on_dense_grid(beams)
    assert abs(found.ln_b - ln_b) < 3 * found.ln_b_error < 0.02
    assert found.delta_chi2 == pytest.approx(delta_chi2, abs=0.03)  # the dense grid's own spacing
    assert found.upper_octant == pytest.approx(upper, abs=2e-3)
    assert sum(p for each in found.octants.values() for p in each.values()) == pytest.approx(1)


def test_splitting_one_likelihood_into_two_maps_changes_nothing(tmp_path):
    presets = {name: Beam().source(tmp_path, name, share=share) for name, share in (("all", 1), ("a", 0.4), ("b", 0.6))}
    whole, parts = mobayes.fit("all", presets=presets), mobayes.fit("a+b", presets=presets)
    assert (parts.ln_b, parts.delta_chi2) == pytest.approx((whole.ln_b, whole.delta_chi2), abs=1e-4)
    assert parts.NO.interval["s23sq"] == pytest.approx(whole.NO.interval["s23sq"], abs=1e-3)
    assert parts.parts[0].ln_b == pytest.approx(whole.ln_b - mobayes.fit("b", presets=presets).ln_b)


def test_measured_angles_have_their_own_intervals_across_pi():
    own = OscillationSource(s23sq=(0.52, 0.02), delta=(3.0, 0.4), s13sq=(0.025, 0.001), contains=("mine",))
    found = mobayes.fit("juno2026+mine", presets={"mine": own})
    assert found.IO.interval["delta"] == pytest.approx((2.6, 3.4 - 2 * np.pi), abs=3e-3)
    assert found.IO.interval["dm31"] == pytest.approx((-2.5075e-3, -2.4565e-3), abs=3e-7)
    assert found.NO.best["dm32"] == pytest.approx(2.509e-3 - 7.388e-5)
    assert found.upper_octant["NO"] == pytest.approx(0.84134, abs=1e-4)
    assert found.ln_b == pytest.approx(np.log(0.026 / 0.0255), abs=1e-4)
    mixing = mobayes.likelihood("juno2026+mine", Presets({"mine": own})).oscillation.mixing("NO")
    assert mixing == pytest.approx((0.3036, 0.025))


def test_data_without_a_large_splitting_give_no_odds(cli):
    record = cli.json("fit", "--data", "solar2023")
    assert record["ln_b"] is record["p_no"] is None
    assert record["NO"]["interval"]["dm21"] == pytest.approx([7.315e-5, 7.685e-5], rel=1e-4)
    assert "comes from solar2023" in cli.ok("fit", "--data", "nova2025")
    assert "no oscillation measurement" in cli.refuses("fit", "--data", "nufit6.0+desi-dr2")


def test_what_lies_beyond_an_edge_is_in_the_error(tmp_path):
    beam, (_, ln_b, _) = Beam(), on_dense_grid([Beam()])
    short = mobayes.fit(
        "a", presets={"a": beam.source(tmp_path, "a", axes=(np.linspace(2.2e-3, 2.6e-3, 11), S23SQ, DELTA))}
    )
    assert abs(short.ln_b - ln_b) < short.errors["edges"] < 0.1
    with pytest.raises(InputError, match="does not cover the posterior"):
        mobayes.fit(
            "a", presets={"a": beam.source(tmp_path, "a", axes=(np.linspace(2.2e-3, 2.5e-3, 11), S23SQ, DELTA))}
        )


def with_holes_and_a_best_fit(rows):
    rng = np.random.default_rng(0)
    inner = np.flatnonzero((np.abs(rows[:, 2]) < 3) & (np.abs(rows[:, 1] - 0.5) < 0.15))
    rows[rng.choice(inner, 20), 3] = [99999, np.nan] * 10
    stray = [rows[0, 0] * 1.1713, 0.5612, 0.123, 4.0]
    return rng.permutation(np.vstack([np.delete(rows, rng.choice(inner, 200), axis=0), stray]))


def in_other_units(rows):
    dm32, s23sq, delta, chi2 = rows.T
    return np.column_stack(
        [np.degrees(delta) + 360 * (delta < -1e-9), np.degrees(np.arcsin(s23sq**0.5)), 1e3 * dm32, chi2 / 2]
    )


@pytest.mark.parametrize(
    ("change", "header"),
    [(with_holes_and_a_best_fit, "dm32 s23sq delta chi2"), (in_other_units, "DeltaCP theta23 Deltam2_32 nll")],
)
def test_a_map_as_experiments_write_it(tmp_path, change, header):
    presets = {"clean": Beam().source(tmp_path, "clean"), "own": Beam().source(tmp_path, "own", change, header)}
    clean, own = (mobayes.fit(name, presets=presets) for name in presets)
    assert (own.ln_b, own.delta_chi2) == pytest.approx((clean.ln_b, clean.delta_chi2), abs=3e-3)


@pytest.mark.parametrize(
    "change",
    [
        lambda chi2: np.minimum(chi2, 35),
        lambda chi2: np.where(chi2 > 35, 9999, chi2),
        lambda chi2: np.where(chi2 > 30, np.nan, chi2),
        lambda chi2: chi2 + np.random.default_rng(int(chi2.sum())).normal(0, 0.1, len(chi2)),
    ],
    ids=["capped", "placeholders", "only the low rows", "noisy"],
)
def test_a_rough_map_is_right_within_its_error(tmp_path, change):
    own = Beam().source(tmp_path, "a", lambda rows: np.column_stack([rows[:, :3], change(rows[:, 3])]))
    found, (delta_chi2, ln_b, _) = mobayes.fit("a", presets={"a": own}), on_dense_grid([Beam()])
    assert abs(found.ln_b - ln_b) < 3 * found.ln_b_error + 1e-4 < 0.1
    assert found.delta_chi2 == pytest.approx(delta_chi2, abs=0.3)


def test_one_file_and_nufits_block(tmp_path):
    rows, expected = [Beam().rows(each) for each in ("NO", "IO")], on_dense_grid([Beam()])[1]
    both = map_source(tmp_path, "both", [np.vstack(rows)], "dm32 s23sq delta chi2")
    assert mobayes.fit("a", presets={"a": both}).ln_b == pytest.approx(expected, abs=3e-3)
    for ordering, name, (dm32, s23sq, delta, chi2) in zip(
        ("NO", "IO"), ("31", "32"), np.transpose(rows, (0, 2, 1)), strict=True
    ):
        with open(tmp_path / f"{ordering}.txt", "w") as file:
            header = f"T23/DMA/DCP projection: sin^2(theta23) Delta_m{name}^2/[1e-3_eV^2] Delta_CP/deg Delta_chi^2"
            np.savetxt(file, np.column_stack([s23sq, 1e3 * dm32, np.degrees(delta), chi2]), header=header)
            x = np.linspace(-4.3, -4.0, 61)
            header = "DMS projection: Log10(Delta_m21^2/[eV^2]) Delta_chi^2"
            np.savetxt(file, np.column_stack([x, ((10**x - 7.4e-5) / 2e-6) ** 2 + chi2.min()]), header=header)
    found = mobayes.fit("a", presets={"a": OscMapSource(path=(str(tmp_path / "NO.txt"), str(tmp_path / "IO.txt")))})
    assert found.ln_b == pytest.approx(expected, abs=3e-3)
    best = found.NO.best["dm31"], found.IO.best["dm32"], found.NO.best["dm21"]
    assert best == pytest.approx((2.45e-3, -2.53e-3, 7.4e-5), rel=1e-3)


def test_a_reactors_map_serves_io_at_the_same_dmee(tmp_path):
    dm32, amplitude = (each.ravel() for each in np.meshgrid(DM32, np.linspace(0.06, 0.11, 11)))
    rows = np.column_stack([amplitude, dm32, ((dm32 - 2.466e-3) / 6e-5) ** 2 + ((amplitude - 0.085) / 0.003) ** 2])
    header = "sin2_2theta13 dm32 chi2"
    found = mobayes.fit("a", presets={"a": map_source(tmp_path, "a", [rows], header, probe="reactor")})
    assert found.IO.best["dm32"] == pytest.approx(-2.466e-3 - 2 * 0.693 * 7.5e-5, rel=1e-4)
    assert (found.ln_b, found.NO.best["s13sq"]) == pytest.approx((0, (1 - 0.915**0.5) / 2), abs=1e-5)
    with pytest.raises(InputError, match="holds NO alone"):
        mobayes.fit("a", presets={"a": map_source(tmp_path, "a", [rows], header)})


def test_minima_at_zero_need_a_stated_delta_chi2(tmp_path):
    rows = [each - (0, 0, 0, each[:, 3].min()) for each in map(Beam().rows, ("NO", "IO"))]
    with pytest.raises(InputError, match="`delta_chi2`"):
        mobayes.fit("a", presets={"a": map_source(tmp_path, "a", rows, "dm32 s23sq delta chi2")})
    stated = map_source(tmp_path, "a", rows, "dm32 s23sq delta chi2", delta_chi2=-2.0)
    assert mobayes.fit("a", presets={"a": stated}).delta_chi2 == pytest.approx(-2, abs=5e-3)


@pytest.mark.parametrize(
    ("change", "header", "cause"),
    [
        (lambda rows: rows, "", "does not say what its columns are"),
        (lambda rows: rows, "dm2 s23sq delta chi2", "`convention`"),
        (lambda rows: rows, "dm32 s23sq phase chi2", "comes again"),
        (lambda rows: rows, "dm32 s13sq delta chi2", "cannot be"),
        (lambda rows: rows, "dm32 s23sq delta lnL", "either sign"),
        (lambda rows: rows / (1, 1, np.pi, 1), "dm32 s23sq delta chi2", "delta_pi"),
        (lambda rows: np.where(rows > 60, 0, rows), "dm32 s23sq delta chi2", "never computed"),
        (lambda rows: rows * (-1, 1, 1, 1), "dm32 s23sq delta chi2", "NO file first"),
        (
            lambda rows: rows * np.random.default_rng(0).normal(1, 0.01, rows.shape),
            "dm32 s23sq delta chi2",
            "on a grid",
        ),
    ],
)
def test_what_a_map_leaves_open_is_refused(tmp_path, change, header, cause):
    with pytest.raises(InputError, match=cause):
        mobayes.fit("a", presets={"a": Beam().source(tmp_path, "a", change, header)})


def test_a_hidden_delta_cannot_join_a_map_in_delta(tmp_path):
    with pytest.raises(InputError, match="its own δCP"):
        mobayes.fit("a+nova2025", presets={"a": Beam().source(tmp_path, "a")})
    rows = [Beam().rows(each, (DM32, S23SQ, [0.0]))[:, [0, 1, 3]] for each in ("NO", "IO")]
    presets = {
        probe: map_source(tmp_path, probe, rows, "dm32 s23sq chi2", probe=probe) for probe in ("beam", "atmospheric")
    }
    presets["a"] = Beam().source(tmp_path, "a")
    with pytest.raises(InputError, match="its own δCP"):
        mobayes.fit("a+beam", presets=presets)
    assert "taken as flat" in mobayes.fit("a+atmospheric", presets=presets).notes[1]


def test_maps_that_disagree_are_flagged(tmp_path):
    presets = {"a": Beam().source(tmp_path, "a"), "b": Beam(dm32=(2.7e-3, 2.78e-3)).source(tmp_path, "b")}
    assert mobayes.evidence("D", "a+b+solar2023", presets=presets).fits_badly


def test_other_commands_and_a_sampler_agree_with_the_fit(tmp_path):
    options = {"presets": {"a": Beam().source(tmp_path, "a"), "b": Beam(phase=2.0).source(tmp_path, "b")}}
    data = "a+b+juno2026"
    found, flat = mobayes.fit(data, **options), mobayes.explain("D-linear", data, **options)
    assert flat.result.ln_b == pytest.approx(found.ln_b, abs=2e-3)
    assert flat.parts[1].ln_b == pytest.approx(found.delta_chi2 / 2)
    (row,) = mobayes.run_job({"params": "D-linear", "data": data, **options}, tmp_path / "job")
    assert row.ln_b == flat.result.ln_b
    assert abs(mobayes.evidence("D", data, engine="dynesty", nlive=50, **options).pull) < 4


def test_spectra_share_their_angles_with_a_measurement():
    """Narrow measurements of δCP and θ23 act as if the experiment's file had fixed those."""
    experiment = lbl.get_experiment("nova-free")
    counts = mobayes.GlobalFit([Spectra(experiment)]).expectation("NO").data[0]
    known = {"delta": 1.0, "s23sq": 0.55}
    fixed = mobayes.GlobalFit([Spectra(experiment, counts)], {"NO": known, "IO": known}).term("counts")
    own = Presets({"mine": OscillationSource(delta=(1.0, 0.03), s23sq=(0.55, 0.003), contains=("mine",))})
    shared = mobayes.likelihood("juno2026+mine", own) + mobayes.GlobalFit([Spectra(experiment, counts)]).term("counts")
    expected = mobayes.evidence("D", mobayes.likelihood("juno2026") + fixed).ln_b
    assert mobayes.evidence("D", shared).ln_b == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(("show", "panels"), [((), 6), (("delta",), 2), (("s23sq", "dm31"), 2)])
def test_figures(tmp_path, cli, drawn, show, panels):
    Beam().source(tmp_path, "a")
    (tmp_path / "p.toml").write_text('[a]\ntype = "osc-map"\npath = ["a_0.txt", "a_1.txt"]\n')
    cli.ok(
        "fit",
        "--presets",
        tmp_path / "p.toml",
        "--data",
        "a",
        *(("--show", *show) if show else ()),
        "-o",
        tmp_path / "f.png",
    )
    assert len(drawn[0].axes) == panels


def test_the_official_maps():
    orca = tuple(str(published(f"maps/chi2_landscape_{each}.csv")) for each in ("NO", "IO"))
    daya_bay = str(published("maps/DayaBay_DeltaChiSq_NO_3158days.txt"))
    juno = str(published("releases/juno-2025/fig4_JUNO_DeltaChi2_59.1days.csv"))
    presets = {
        "orca": OscMapSource(path=orca, contains=("ORCA",)),
        "db": OscMapSource(path=daya_bay, probe="reactor", contains=("Daya Bay",)),
        "juno": OscMapSource(path=juno, contains=("JUNO",)),
    }
    alone, found = mobayes.fit("orca", presets=presets), mobayes.fit("orca+db+juno", presets=presets)
    assert (alone.delta_chi2, 1e3 * alone.NO.best["dm31"]) == pytest.approx((0.31, 2.18), abs=0.01)
    assert (found.delta_chi2, found.ln_b) == pytest.approx((0.939, 0.4616), abs=0.01)


PUBLISHED = "juno2026+t2k2023+nova2020"


def test_the_check_of_fit_sees_a_conflict_among_maps_as_fit_does():
    off = {"type": "oscillation", "contains": ["off"], "convention": "dm32"}
    presets = {"off": off | {"NO": {"splitting": [2.62e-3, 2e-5]}, "IO": {"splitting": [-2.72e-3, 2e-5]}}}
    data = f"{PUBLISHED}+off"
    expected, found = mobayes.fit(data, presets=presets).p_values, mobayes.explain("D", data, presets=presets).to_dict()
    assert {each: found["tension"][each]["p_value"] for each in expected} == pytest.approx(expected, rel=1e-3)
    assert max(expected.values()) < 1e-5
    assert mobayes.scan("sum-limit", (1, 2), "D", data, presets=presets, points=2).trace("D").fits_badly.all()


def test_robust_gives_the_profiled_delta_chi2_of_maps():
    assert mobayes.robust(PUBLISHED).delta_chi2 == pytest.approx(mobayes.fit(PUBLISHED).delta_chi2, abs=0.01)


def test_the_error_of_a_simplified_model_is_not_the_priors():
    errors = {part["name"]: part["ln_b_error"] for part in mobayes.explain("D", PUBLISHED).to_dict()["parts"]}
    assert (errors["prior"] < 0.05, errors["delta_chi2"]) == (True, pytest.approx(0.5 * 2**0.5, abs=0.01))
