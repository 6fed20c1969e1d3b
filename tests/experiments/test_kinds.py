"""Experiments with components, matrices and pulls, GLoBES files as experiments, and joint analyses."""

import math
import os
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.integrate import quad
from scipy.optimize import minimize_scalar
from scipy.stats import norm

import mobayes
from direct import deviance, spectra
from helpers import ROOT
from mobayes import lbl
from mobayes.experiments.loading import preset_files, stored_experiment
from mobayes.lbl.global_fit import global_fit, varied_parameters
from models import General

PRIORS = """
[NO]
dm32 = { uniform = [2.33e-3, 2.57e-3] }
delta = { uniform = [0, 6.2832], true = 1.0 }
s23sq = { uniform = [0.4, 0.6], true = 0.55 }
[IO]
dm32 = { uniform = [-2.65e-3, -2.41e-3] }
delta = { uniform = [0, 6.2832], true = 1.0 }
s23sq = { uniform = [0.4, 0.6], true = 0.55 }
"""
BEAM = f"""baseline = 810
density = {{ normal = [2.8, 0.14] }}
s13sq = {{ normal = [0.0216, 0.0006] }}
spectrum = {{ mean = 2.0, width = 0.5 }}
{PRIORS}
[[channels]]
name = "nue"
final = "e"
edges = [1, 2, 3]
background = [5, 3]
migration = {{ edges = [1, 1.5, 2, 3], matrix = [[0.9, 0.6, 0.1], [0, 0.3, 0.8]] }}
components = [
    {{ name = "signal", events = 2000 }},
    {{ name = "wrong_sign", events = 300, antineutrino = true, baseline = 700, efficiency = [0.5, 0.25] }},
]
[[channels]]
name = "numu"
final = "mu"
range = [1, 3]
bins = 5
events = 2000
[[pulls]]
name = "flux"
sd = 0.05
on = ["nue.signal", "numu"]
[[pulls]]
name = "nc"
sd = 0.2
on = ["nue.background"]
"""
REACTOR = (ROOT / "tests" / "support" / "reactor.toml").read_text()
GLOBES = """%!GLoBES
include "detector.inc"
$emin = 1  $emax = 3  $bins = 8  $profiletype = 3  $lengthtab = {810}  $densitytab = {2.8}
nuflux(#beam)< @flux_file = "flux.dat" @norm = 1e6 >
cross(#CC)< @cross_file = "cross.dat" >
energy(#smear)< @type = 1 @sigma_e = {0.1, 0, 0} >
channel(#appear)< @channel = #beam : + : m : e : #CC : #smear >
channel(#survive)< @channel = #beam : + : m : m : #CC : #smear >
rule(#nue)< @signal = 1@#appear @background = 0.01@#survive @signalerror = 0.05 : 0.01 @backgrounderror = 0.1 : 0.01
    @energy_window = 1.5 : 3 @sys_on_function = "chiSpectrumTilt" @sys_off_function = "chiNoSysSpectrum" >
rule(#numu)< @signal = 1@#survive @background = 0.01@#appear @signalerror = 0.05 : 0.01 @backgrounderror = 0.1 : 0.01
    @sys_on_function = "chiTotalRatesTilt" @sys_off_function = "chiNoSysSpectrum" >
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("glb").mkdir()
    texts = {
        "beam.toml": BEAM,
        "reactor.toml": REACTOR,
        "glb/small.glb": GLOBES,
        "glb/far.glb": GLOBES.replace("810", "1300"),
        "glb/detector.inc": "$target_mass = 300\n",
        "glb/flux.dat": "0.5 0 1 0 0 1 0\n4 0 1 0 0 1 0\n",
        "glb/cross.dat": "-1 1 1 1 1 1 1\n1 1 1 1 1 1 1\n",
    }
    for name, text in texts.items():
        Path(name).write_text(text)


def written(name, text):
    Path(name).write_text(text)
    return lbl.get_experiment(name)


def counts_file(name, experiment, ordering="NO"):
    Path(name).write_text(lbl.counts_csv(lbl.spectrum(ordering, experiment), experiment))
    return name


@pytest.mark.parametrize("name", ["nova-free", "nova-systematics", "reactor.toml"])
def test_a_design_gives_the_counts_of_direct_integration(name):
    experiment, rng = lbl.get_experiment(name), np.random.default_rng(0)
    model = General(experiment, "IO")
    for size in (1e-3, 2.5e-3, 5e-3):
        point = model.true_point
        point[:3] = size, rng.uniform(0, 6), rng.uniform(0.3, 0.7)
        scale = rng.normal(0, 2 * experiment.energy_scale)
        point[7:8] = scale
        direct = spectra(experiment, -size, point[1], point[2], scale, panels=300)
        assert model.expected(point[None])[0] == pytest.approx(direct, rel=1e-7)


@pytest.mark.parametrize("resolution", [0, 0.015])
@pytest.mark.parametrize("scale", [0, 0.0013, -0.02, 0.08])
def test_an_energy_scale_slides_the_steps_of_a_table_smoothly(resolution, scale):
    table = "energies = [0.0018, 0.003, 0.003001, 0.0075], values = [2, 2, 5, 1]"
    text = REACTOR.replace("mean = 0.004, width = 0.0013", table).replace("0.015", str(resolution))
    reactor = written("steps.toml", "energy_scale = 0.01\n" + text)
    direct = spectra(reactor, 2.45e-3, 1.0, 0.55, scale, panels=400)
    found = lbl.spectrum("NO", reactor, energy_scale=scale)
    assert np.sum((found - direct) ** 2 / (direct + 1)) < (1e-5 if resolution else 0.01)  # sharp bins have kinks


def test_components_matrices_and_pulls_match_quadrature():
    def true_bins(baseline, antineutrino):
        def rate(energy):
            arguments = (0.307, 0.0216, 0.55, 1.0, 7.53e-5, 2.45e-3 + 7.53e-5, baseline, energy, 2.8 * 1.1)
            return norm.pdf(energy, 2, 0.5) * lbl.probabilities(*arguments, antineutrino=antineutrino)[1, 0]

        return np.array([[0.9, 0.6, 0.1], [0, 0.3, 0.8]]) @ [
            quad(rate, *each)[0] for each in [(1, 1.5), (1.5, 2), (2, 3)]
        ]

    nue = 1.1 * 2000 * true_bins(810, False) + 300 * true_bins(700, True) * [0.5, 0.25] + 0.7 * np.array([5, 3])
    found = lbl.spectrum("NO", "beam.toml", parameters={"flux": 0.1, "nc": -0.3, "density": 1.1})
    assert found[:2] == pytest.approx(nue, rel=1e-8)
    assert found[2:] == pytest.approx(1.1 * lbl.spectrum("NO", "beam.toml", parameters={"density": 1.1})[2:])


def test_a_fit_reports_every_free_parameter_and_what_is_known(cli):
    found = cli.json("lbl", "fit", counts_file("counts.csv", "beam.toml"), "--experiment", "beam.toml")
    assert found["chi2_no"] == pytest.approx(0, abs=1e-4)
    assert math.sin(found["theta13_no"]) ** 2 == pytest.approx(0.0216, rel=1e-3)
    assert {"density_io", "flux_io", "nc_io"} <= set(found)
    assert found["degrees_of_freedom"] == 7 - 3
    assert found["known"] == {"s12sq": 0.307, "dm21": 7.53e-5, "energy_scale": 0}
    assert 0 < found["bayes"]["ln_b_error"] < 0.02


def test_the_tabulated_and_general_models_find_the_same_normalisations():
    experiment = lbl.get_experiment("nova-systematics")
    counts = 1.1 * lbl.spectrum("NO", experiment)
    with_table, general = lbl.fit(counts, experiment), General(experiment, "NO").fit(counts[None])
    assert with_table.chi2_no == pytest.approx(general.value[0], abs=1e-3)
    assert [with_table.best[f"normalisation_{n}_no"] for n in (1, 2)] == pytest.approx(general.points[0, 8:], abs=1e-3)


def test_errors_find_their_channels_despite_spaces_and_case():
    text = BEAM.replace('"nue.signal", "numu"', '" NuE.Signal"') + '[[normalisations]]\nchannels = ["NuMu "]\nsd = 0.1'
    padded = written("padded.toml", text)
    ratio = lbl.spectrum("NO", padded, parameters={"flux": 0.1, "normalisation_1": 0.2}) / lbl.spectrum("NO", padded)
    assert ratio[0] > 1.05
    assert ratio[2:] == pytest.approx(1.2)


def test_a_reactor_is_fitted_without_a_table():
    reactor, free = lbl.get_experiment("reactor.toml"), lbl.get_experiment("nova-free")
    assert global_fit(free).fits_quickly() and not global_fit(reactor).fits_quickly()
    counts = lbl.spectrum("NO", reactor)
    found = lbl.fit(counts, reactor)

    def chi2(size):
        return deviance(counts[None], lbl.spectrum("IO", reactor, dm32=-1e-3 * size)[None]).item()

    direct = minimize_scalar(chi2, bounds=(2.55, 2.6))
    assert found.chi2_io == pytest.approx(direct.fun, abs=1e-3)
    assert found.degrees_of_freedom == 199  # δCP and s23² are free, but do nothing


def test_a_precise_experiment_is_not_refused_for_its_grid():
    precise = lbl.get_experiment("nova-free").with_exposure(10_000)
    found = lbl.fit(lbl.spectrum("NO", precise), precise)
    assert found.chi2_no == pytest.approx(0, abs=1e-3)
    assert found.ln_b == pytest.approx(found.delta_chi2 / 2, abs=5)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[0, 0.3, 0.8]]", "[0, 0.3]]", "3 bins of true energy"),
        (", [0, 0.3, 0.8]]", "]", "one row for each of the 2 bins"),
        ("[0, 0.3, 0.8]]", "[0.9, 0.3, 0.8]]", "sums to more than 1"),
        ("background = [5, 3]", "background = [5, 3]\nresolution = 0.1", "`resolution` or `migration`"),
        ("background = [5, 3]", "background = [5, 3]\nevents = 1", "`events` or `components`"),
        ('final = "e"', "", "`final` is missing"),
        ('"nue.signal"', '"nue.signals"', "nue.signals"),
        ('"nue.background"', '"numu.background"', "numu.background"),
        ('name = "nc"', 'name = "density"', "no other parameter"),
        ("0.0006", "0.006", "five standard deviations"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(old, new, cause):
    with pytest.raises(mobayes.InputError, match=cause):
        written("bad.toml", BEAM.replace(old, new))


def test_a_rule_is_a_channel_with_the_bins_of_its_window(cli):
    bins = lbl.get_experiment("glb/small.glb").bins()
    assert (len(bins), bins[0], bins[-1]) == (6 + 8, ("nue", 1.5, 1.75), ("numu", 2.75, 3.0))
    found = cli.json("lbl", "fit", counts_file("counts.csv", "glb/small.glb", "IO"), "--experiment", "glb/small.glb")
    assert found["chi2_io"] == pytest.approx(0, abs=1e-4)
    assert found["degrees_of_freedom"] == 6 + 1 - 3  # the second rule compares its total alone


def test_a_toml_file_settles_what_a_globes_file_leaves_open():
    text = 'globes = "small.glb"\nexposure = 2\nsystematics = false\ns12sq = 0.307\nNO.delta = 0.5\n'
    own = written("glb/own.toml", text)
    assert lbl.spectrum("NO", own) == pytest.approx(2 * lbl.spectrum("NO", "glb/small.glb", delta=0.5))
    assert varied_parameters(own) == ["dm32", "delta", "s23sq", "theta13", "dm21", "density"]
    assert own.differences(lbl.get_experiment("glb/small.glb")) == ["systematics", "exposure", "priors"]


def test_the_digest_follows_every_included_file_but_no_name():
    before = lbl.get_experiment("glb/small.glb")
    assert written("glb/copy.glb", GLOBES).digest() == before.digest()
    Path("glb/detector.inc").write_text("$target_mass = 301\n")
    with pytest.raises(mobayes.InputError, match="another experiment"):
        lbl.get_experiment("glb/small.glb").require_same(before, "The model")


@pytest.mark.parametrize("name", ["small.glb", "detector.inc", "flux.dat"])
def test_an_output_never_replaces_an_included_file(cli, name):
    before = Path("glb", name).read_text()
    assert "would overwrite" in cli.refuses("lbl", "asimov", "--experiment", "glb/small.glb", "-o", f"glb/{name}")
    assert Path("glb", name).read_text() == before


@pytest.fixture
def halves():
    head, *channels = preset_files()["nova-free"].read_text().split("[[channels]]")
    for name, is_anti in (("nu", False), ("nubar", True)):
        own = [each for each in channels if ("antineutrino = true" in each) == is_anti]
        Path(f"{name}.toml").write_text("[[channels]]".join([head.replace('"nova-free"', f'"{name}"'), *own]))
        counts_file(f"{name}.csv", f"{name}.toml")
    counts_file("whole.csv", "nova-free")
    return ["--experiment", "nu.toml", "--experiment", "nubar.toml"]


def test_two_halves_give_the_fit_of_the_whole(cli, halves):
    whole, joint = cli.json("lbl", "fit", "whole.csv"), cli.json("lbl", "fit", "nu.csv", "nubar.csv", *halves)
    assert joint["bayes"]["ln_b"] == pytest.approx(whole["bayes"]["ln_b"], abs=0.01)
    assert joint["delta_chi2"] == pytest.approx(whole["delta_chi2"], abs=1e-3)
    assert joint["degrees_of_freedom"] == whole["degrees_of_freedom"]
    assert cli.json("lbl", "fit", "whole.csv", *halves)["delta_chi2"] == pytest.approx(joint["delta_chi2"])


def test_two_halves_give_the_evidence_of_the_whole(cli, halves):
    evidence = ["evidence", "--param", "D", "--data", "osc"]
    whole = cli.json(*evidence, "--spectra", "whole.csv")
    joint = cli.json(*evidence, "--spectra", "nu.csv", "--spectra", "nubar.csv", *halves)
    assert joint["ln_b"] == pytest.approx(whole["ln_b"], abs=0.01)


@pytest.mark.full
def test_a_job_pairs_spectra_with_experiments_and_notices_a_change(cli, halves, monkeypatch, tmp_path):
    job = 'param = "D"\ndata = "osc"\nspectra = ["nu.csv", "nubar.csv"]\nexperiment = ["nu.toml", "nubar.toml"]\n'
    Path("job.toml").write_text(job)
    monkeypatch.chdir("glb")
    cli.ok("run", "../job.toml", "--out", "out")
    cli.ok("run", "../job.toml", "--out", "out")
    counts_file(tmp_path / "nu.csv", tmp_path / "nu.toml", "IO")
    assert "spectra" in cli.refuses("run", "../job.toml", "--out", "out")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("lbl fit nu.csv nubar.csv", "2 counts files for 1 experiment"),
        ("lbl fit nubar.csv nu.csv --experiment nu.toml --experiment nubar.toml", "numubar"),
        ("lbl fit nu.csv --experiment nu.toml --experiment nubar.toml", "missing the row for numubar"),
        ("lbl fit nu.csv nu.csv --experiment nu.toml --experiment nu.toml", "count twice"),
        ("lbl fit nu.csv whole.csv --experiment nu.toml --experiment nova-paper", "different assumptions about delta"),
        ("lbl fit nu.csv whole.csv --experiment nu.toml --experiment glb/far.glb", "s12sq under NO: 0.307 against"),
        ("evidence --param D --spectra nu.csv --experiment nu.toml --experiment nubar.toml", "once for each file"),
    ],
)
def test_a_joint_analysis_that_makes_no_sense_is_refused(cli, halves, arguments, cause):
    assert cause in cli.refuses(*arguments.split())


def test_a_reactor_leaves_the_angles_to_the_beam():
    reactor = lbl.get_experiment("reactor.toml")
    reactor = replace(reactor, NO=replace(reactor.NO, delta=0.0), IO=replace(reactor.IO, s23sq=0.5))
    joint = lbl.get_experiment([reactor, "nova-free"])
    assert lbl.get_experiment("nova-free").priors().NO._replace(dm32=reactor.priors().NO.dm32) == joint.priors().NO
    assert stored_experiment(joint.to_stored({}), {}, "a file").digest() == joint.digest()


def test_pulls_are_never_shared_and_each_path_has_its_own_density():
    Path("glb/near.glb").write_text(GLOBES.replace("810", "500"))
    exact = written("glb/exact.toml", 'globes = "near.glb"\ndensity_factor = 0.9\n')
    members = [exact, "glb/small.glb", "glb/far.glb", "glb/small.glb"]
    pulled = {"density": 1.1, "far(3)/density": -0.2, "small(4)/nue.signal_norm": 0.3}
    alone = [{}, {"density": 1.1}, {"density": 0.8}, {"density": 1.1, "nue.signal_norm": 0.3}]
    parts = [lbl.spectrum("NO", each, parameters=own) for each, own in zip(members, alone, strict=True)]
    assert lbl.spectrum("NO", members, parameters=pulled) == pytest.approx(np.concatenate(parts), rel=1e-12)
    model = General(lbl.get_experiment(members), "NO")
    place, point = model.names.index("far(3)/density"), model.true_point[None]
    step = 1e-3 * np.eye(len(model.names))[place]
    slope = (model.expected(point + step) - model.expected(point - step)) / 2e-3
    assert model.jacobian(point)[1][..., place] == pytest.approx(slope, rel=1e-3, abs=1e-4)


def test_dune_fits_as_in_globes():
    path = Path(os.environ.get("MOBAYES_TEST_DATA", "absent"), "globes/dune-tdr/DUNE_GLoBES.glb")
    if not path.exists():
        pytest.skip("needs DUNE's GLoBES files (arXiv:2103.04797)")
    found = lbl.fit(lbl.spectrum("NO", path), path)
    assert (found.delta_chi2, found.degrees_of_freedom) == (pytest.approx(564.3, abs=0.1), 4 * 66 - 3)
