"""The reader of GLoBES files, on small files whose values are worked out here."""

import hashlib
import math

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from mobayes.core.errors import InputError
from mobayes.experiments.globes.to_design import globes_design
from mobayes.formats.aedl import read_globes, script, source
from models import General

# Two bins, with true energies of 1.5 and 2.5 GeV. Later statements overwrite these.
BASE = """%!GLoBES
$target_mass = 10 $emin = 1 $emax = 3 $bins = 2
$profiletype = 3 $lengthtab = {100} $densitytab = {2.5}
nuflux(#beam)< @flux_file = "flux.dat" @time = 2 @power = 5 @norm = 100 >
cross(#cc)< @cross_file = "cross.dat" >
energy(#exact)< @energy = {0, 0, 1} : {1, 1, 1}; >
channel(#mu)< @channel = #beam : + : m : m : #cc : #exact >
channel(#nc)< @channel = #beam : + : m : NOSC_m : #cc : #exact >
rule(#r)< @signal = 1@#mu @sys_on_function = "chiNoSysSpectrum" >
"""
FLUX = "# E, then six flavours\n0 0 0 0 0 0 0\n\n4, 4, 8, 12, 16, 20, 24, 99\n"  # column k is k E
CROSS = "-1 1 2 3 4 5 6\n1\t1 2 3 4 5 6\n"  # column k is k E too
ENERGIES = np.array([1.5, 2.5])
MUONS = 4 * ENERGIES**2  # the mass, the flux's factors and 1/L² multiply to 1
SHIFTED = 1.1 * np.array([9 + 0.15 * (25 - 9), 25 * (1 - 0.25)])  # MUONS, moved by 0.1 to the indices 0.15 and 1.25
ERRORS = "@signalerror = 0.1 : 0.2 @backgrounderror = 0.3 : 0.4"


@pytest.fixture
def read(tmp_path):
    def read(extra="", files=None, **options):
        for name, text in ({"x.glb": BASE + extra, "flux.dat": FLUX, "cross.dat": CROSS} | (files or {})).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_globes(tmp_path / "x.glb", **options)

    return read


def rule(function, more="", name="r", background="0.5@#nc"):
    return f'rule(#{name})< @signal = 2@#nc @background = {background} @sys_on_function = "{function}" {more} >'


def counts(design, **pulls):
    model = General(design, "NO")
    point = model.true_point
    point[7:] = [pulls.get(pull.name.replace(".", "_"), 0.0) for pull in design.pulls]
    return model.expected(point[None])[0]


def test_a_channel_takes_the_flux_of_its_initial_flavour_and_the_cross_section_of_its_final_one(read):
    file = read("channel(#x)< @channel = #beam : - : Muon : tau : #cc : #exact >")
    assert file.channels["mu"].response == pytest.approx(np.diag(MUONS))
    assert file.channels["x"].events == pytest.approx(5 * 6 * ENERGIES**2)
    assert file.channels["x"].antineutrino and not file.channels["nc"].oscillates


def test_tables_are_linear_in_their_first_column_and_zero_outside(read):
    flux, cross = "1.5 1 1 1 1 1 1\n2.5 3 3 3 3 3 3", "0 0 0 0 0 0 0\n1 7 7 7 7 7 7"
    events = read(files={"flux.dat": flux, "cross.dat": cross}).channels["mu"].events
    assert events == pytest.approx([0, 3 * 7 * math.log10(2.5) * 2.5])


def test_decimal_commas_are_not_taken_for_separators(read):
    with pytest.raises(InputError, match=r"flux\.dat, line 1: .*decimals with a point"):
        read(files={"flux.dat": "0,5\t1,5\t1,5\t0\t1\t1\t0\n3,5\t1,5\t1,5\t0\t1\t1\t0"})


def test_the_old_flux_block_has_another_unit(read):
    file = read(
        'flux(#old)< @flux_file = "flux.dat" @stored_ions = 1000 > channel(#mu)< @channel = #old:+:m:m:#cc:#exact >'
    )
    assert file.channels["mu"].events == pytest.approx(5.19893 * MUONS, rel=1e-5)


@pytest.mark.parametrize(
    "text, value",
    [
        ("1/2", 0.5),
        ("2^3^2", 512),
        ("5 + -2^2", 1),
        ("2^-1", 0.5),
        ("8/2/2 - 1 - .5", 0.5),
        ("1.E-3 * (3. + 10e2)", 1.003),
        ("log(exp(2)) + log10(100) + sqrt(4) + 4 * atan(1)", 6 + math.pi),
        ('given /* a # @ " comment */ * 2 // and 3', 14),
    ],
)
def test_arithmetic(read, text, value):
    file = read(f"mass = {text}\n$target_mass = mass", variables={"given": 7})
    assert file.channels["mu"].events == pytest.approx(MUONS * value / 10)


@pytest.mark.parametrize(
    "text, values",
    [
        ("{1/4, /* */ 2}", [0.25, 2]),
        ("reverse(copy(%a))", [9, 4]),
        ("sqrt(%a)", [2, 3]),
        ("bincenter()", ENERGIES),
        ("interpolation({1, 3}, {10, 20}, 1, samplingbincenter())", [12.5, 17.5]),
        ("interpolation({1, 2, 3}, {0, 1, 0}, 2, bincenter())", [0.6875, 0.6875]),  # 1.5 t − 0.5 t³ at t = ½
    ],
)
def test_lists(read, text, values):
    channel = f"channel(#mu)< @channel = #beam:+:m:m:#cc:#exact @post_smearing_efficiencies = {text} >"
    assert read("%a = {4, 9} echo(1) line(2) " + channel).channels["mu"].efficiencies == pytest.approx(values)


def test_includes_splice_text_from_the_top_folder_and_are_hashed(read):
    files = {"a/one.inc": b'/* caf\xe9 */\r\n@energy = include "./a/two.inc"', "a/two.inc": "{0,1, .5,.25}:{1,1, 2}"}
    file = read('energy(#exact)<> energy(#exact)< include "a/one.inc" >', files)
    assert file.channels["mu"].smearing.tolist() == [[0.5, 0.25], [0, 2]]
    assert set(file.hashes) == {"x.glb", "flux.dat", "cross.dat", *files}
    assert file.hashes["a/one.inc"] == hashlib.sha256(files["a/one.inc"]).hexdigest()


@pytest.mark.parametrize(
    "text, width",
    [
        ("@type = 1 @sigma_e = {0.1, 0.2, 0.3}", lambda e: 0.1 * e + 0.2 * e**0.5 + 0.3),
        ("@type = 2 @sigma_e = {0, 0, 0.5}", lambda e: 0.4),
        ("@type = 1 @sigma_function = #inverse_beta @sigma_e = {9, 0, 0}", lambda e: 9e-3 * (1e3 * e - 0.8) ** 0.5),
    ],
)
def test_gaussian_smearing_on_listed_grids(read, text, width):
    grids = "$binsize = {0.5, 1.5} $sampling_min = 0.5 $sampling_max = 4.5 $sampling_stepsize = {1, 1, 2}"
    gaussian = BASE.replace("@energy = {0, 0, 1} : {1, 1, 1};", text)
    file = read(files={"x.glb": f"{gaussian} {grids} $filter_value = 0.3"})
    expected = [[quad(norm(e, width(e)).pdf, *edges)[0] for e in (1, 2, 3.5)] for edges in ((1, 1.5), (1.5, 3))]
    assert file.channels["mu"].smearing == pytest.approx(np.array(expected), abs=6e-8)
    assert file.channels["mu"].events == pytest.approx([4, 16, 2 * 4 * 3.5**2])
    assert file.filter_width == 0.3


def test_efficiencies_and_backgrounds_apply_before_and_after_smearing(read):
    file = read(
        """energy(#exact)< @energy = {0, 1, 1, 1} : {1, 1, 1} >
        channel(#nc)< @channel = #beam : + : NOSC_m : NOSC_m : #cc : #exact
            @pre_smearing_efficiencies = {2, 3} @pre_smearing_background = {1, 4}
            @post_smearing_efficiencies = {0.5, 0.1} @post_smearing_background = {7, 8} >
        channel(#none)< @channel = #beam : + : NOSC_m : e : #cc : #exact >"""
        + rule("chiNoSysSpectrum", background="1@#none")
    )
    assert counts(globes_design(file)) == pytest.approx([2 * ((19 + 79) * 0.5 + 7), 2 * (79 * 0.1 + 8)])


def test_density_profiles(read):
    """The densities beyond the outermost shell are those that GLoBES 3.2.18 gives."""
    assert read("$profiletype = 1 $baseline = 800").densities == pytest.approx([2.8])
    assert read("$profiletype = 1 $baseline = 7500").densities == pytest.approx([4.25286])
    steps = read("$profiletype = 2 $baseline = 3000 $densitysteps = 10")
    assert steps.densities[:5].tolist() == [3.05, 3.32, 3.34, 3.35, 3.36] and steps.lengths.tolist() == [300] * 10
    two = "$baseline = 5 $densitysteps = 2 $lengthtab = {50, 150} $densitytab = {1, 2}"
    layers = read(f"{two} $filter_state = 0 $filter_value = 1e6")
    assert layers.channels["mu"].events == pytest.approx(MUONS / 4) and layers.filter_width == 0


def test_the_window_keeps_centres_strictly_inside(read):
    assert read(rule("chiZero", "@energy_window = 1.5 : 2.6")).rules["r"].kept.tolist() == [False, True]


def test_tilts(read):
    design = globes_design(read(rule("chiSpectrumTilt", ERRORS + " @errordim_sys_on = 9")))
    assert [pull.sd for pull in design.pulls] == [0.1, 0.2, 0.3, 0.8]
    u = np.array([-0.25, 0.25])
    moved = counts(design, r_signal_norm=0.1, r_signal_tilt=0.2, r_background_tilt=-0.4)
    assert moved == pytest.approx(MUONS * (2 * (1.1 + 0.2 * u) + 0.5 * (1 - 0.4 * u)))


def test_calibration(read):
    design = globes_design(read(rule("chiSpectrumCalib", "@sys_on_errors = {0.1, 0.2, 0.3, 0.4}")))
    assert [pull.sd for pull in design.pulls] == [0.1, 0.2, 0.3, 0.4]
    assert counts(design, r_signal_scale=0.1) == pytest.approx(2 * SHIFTED + 0.5 * MUONS)


@pytest.mark.parametrize(
    "number, use, pulls", [(0, "spectrum", 4), (2, "spectrum", 0), (4, "total", 4), (7, "spectrum", 1), (8, "total", 0)]
)
def test_systematics_off_takes_the_other_function(read, number, use, pulls):
    design = globes_design(read(rule("chiInC", f"{ERRORS} @errordim_sys_off = {number}")), systematics=False)
    assert (design.samples[0].use, len(design.pulls)) == (use, pulls)


def test_named_pulls_add_and_are_shared(read):
    sets = "@sys_on_multiex_errors_sig = {#a, #b} @sys_on_multiex_errors_bg = {} : {#a, #c}"
    text = "sys(#a)< @error = 0.1 > sys(#b)< @error = 0.2 > sys(#c)< @energy_list = {1, 3} @error_list = {0.3, 0.4} >"
    text += "".join(rule("chiMultiExp", sets, name, "1@#nc : 3@#nc") for name in "rs")
    design = globes_design(read(text))
    assert [pull.sd for pull in design.pulls] == [0.1, 0.2, 0.3, 0.4]
    expected = MUONS * (2 * 1.3 + 1 + 3 * (1.1 + 0.4 * np.array([0.25, 0.75])))
    assert counts(design, a=0.1, b=0.2, c_1=0.4) == pytest.approx(np.tile(expected, 2))


def test_a_named_norm_acts_on_the_counts_before_a_named_shift(read):
    sets = "@sys_on_multiex_errors_sig = {#a, #b} @sys_on_multiex_errors_bg = {}"
    design = globes_design(read("sys(#a)< @error = 1 > sys(#b)< @error = 1 @systype = 1 >" + rule("chiMultiExp", sets)))
    assert counts(design, a=0.3, b=0.1) == pytest.approx(2 * (SHIFTED + 0.3 * MUONS) + 0.5 * MUONS)


@pytest.mark.parametrize(
    "first, second, repeats",
    [
        ("0.5@#mu", '0.5@#mu @sys_on_function = "chiNoSysTotalRates"', ("r",)),
        ("0.6@#mu", "0.6@#mu", ("r",)),
        ("0.1@#mu @background = 1@#nc", "0.2@#mu @background = 1@#nc", ("r",)),
        ("0.6@#mu", "0.4@#mu", ()),
        ("1@#mu @energy_window = 1 : 2", "1@#mu @energy_window = 2 : 3", ()),
        ("1@#mu", '1@#mu @sys_on_function = "chiZero"', ()),
    ],
)
def test_rules_that_count_the_same_events_are_marked(read, first, second, repeats):
    text = f"rule(#r)< @errordim_sys_on = 2 @signal = {first} > rule(#s)< @errordim_sys_on = 2 @signal = {second} >"
    assert [sample.repeats for sample in globes_design(read(text)).samples] == [(), repeats]


@pytest.mark.parametrize(
    "text, cause",
    [
        ('include "gone.inc"', "gone.inc: there is no such file"),
        ('include "x.glb"', "the includes loop"),
        ('include "."', "not a regular file"),
        ('include "a\0b"', "cannot read"),
        ("energy(#exact)< @energy = {0, 0, 1} >", "1 rows for 2 bins"),
        ("energy(#exact)< @energy = {0, 1, 1} : {1, 1, 1} >", "row 1 has 1 values"),
        ("energy(#exact)< @energy = {0, 0, 1} : {1, 2, 1, 1} >", "row 2 must start with two sampling indices"),
        (rule("chiMine"), '"chiMine", a χ² function written in C'),
        (rule("chiSpectrumTilt", "@signalerror = 0.1 : 0 @backgrounderror = 1 : 1"), "@signalerror .* positive"),
        (rule("chiSpectrumCalib", ERRORS) + "$binsize = {0.5, 1.5}", "needs equal bins"),
        (rule("chiMultiExp", "@sys_on_multiex_errors_sig = {#a}"), "no such sys block"),
        (rule("chiZero", background="1@#gone"), "no such channel"),
        (rule("chiZero", "@energy_windw = 1 : 2"), "Did you mean @energy_window"),
        ("$cos_theta_min = 0", r"\$cos_theta_min .* not supported"),
        (rule("chiZero"), "nothing to fit"),
        ("nuflux(#beam)< @builtin = 1 >", "@builtin .* not supported"),
        (
            "sys(#a)< @energy_list = {2, 3} @error_list = {1, 1} >"
            + rule("chiMultiExp", "@sys_on_multiex_errors_sig = {#a} @sys_on_multiex_errors_bg = {}"),
            "must span the bin centres",
        ),
        ("#DETECTOR#", "#DETECTOR# is not supported"),
        ("$target_mass = MASS", "MASS has no value"),
        ("x = 9^9^9", "not a finite number"),
        ("x = system(1)", "system is not a function"),
        ("x = " + "(" * 5000, "ends in the middle"),
        ("/* open", "never closed"),
        ("$bins = 1e9", "whole number"),
    ],
    ids=lambda text: text[:30].replace("\0", ""),
)
def test_errors_name_the_file_the_line_and_the_cause(read, text, cause):
    with pytest.raises(InputError, match=rf"x\.glb, line 10: .*{cause}"):
        globes_design(read(text))


@pytest.mark.parametrize("text", ["hunter2:x:0", "KEY=hunter2", "hunter2(1)", "hunter2(#a)<>", "hunter2 " * 7])
@pytest.mark.parametrize("use", ['include "private"', 'cross(#cc)< @cross_file = "private" >'])
def test_no_error_quotes_another_file(read, use, text):
    with pytest.raises(InputError, match="private, line 2") as caught:
        read(use, {"private": "\n" + text})
    assert "hunter2" not in str(caught.value)


def test_what_a_file_expands_to_is_bounded(read, monkeypatch):
    monkeypatch.setattr(source, "MAX_FILES", 50)
    monkeypatch.setattr(script, "MAX_NUMBERS", 1000)
    with pytest.raises(InputError, match="limit of 50 files"):
        read('include "0"', {str(k): f'include "{k + 1}" ' * 9 for k in range(8)} | {"8": ""})
    with pytest.raises(InputError, match="more than 10 deep"):
        read('include "0"', {str(k): f'include "{k + 1}"' for k in range(12)})
    with pytest.raises(InputError, match="limit of 1,000 numbers"):
        read("$bins = 600 %a = sqrt(bincenter())")
    with pytest.raises(InputError, match="exceeds the limit"):
        read("$bins = 10000")


def test_a_damaged_file_is_read_or_refused_but_never_crashes(read):
    rng, words = np.random.default_rng(0), (BASE + rule("chiSpectrumTilt", ERRORS, "s")).split()
    refused = 0
    for _ in range(300):
        damaged = list(words)
        damaged[rng.integers(len(words))] = rng.choice([*words, "", "-1", "{}", "1e308"])
        try:
            globes_design(read(files={"x.glb": " ".join(damaged)}))
        except InputError:
            refused += 1
    assert 200 < refused < 300


TILT = f'@sys_on_function = "chiSpectrumTilt" {ERRORS} @background = 1@#nc'
HALVED = "channel(#mu)< @channel = #beam : + : m : m : #cc : #exact @post_smearing_efficiencies = {0.5, 0.5} >"
TWINS = {  # GLoBES 3.2.18 gives the two of each pair the same χ²
    "a channel is amended": (HALVED + "channel(#mu)< @channel = #beam : + : m : m : #cc : #exact >", HALVED),
    "a rule is amended": (
        f"rule(#r)< {TILT} > rule(#r)< @energy_window = 1 : 2 >",
        f"rule(#r)< @signal = 1@#mu {TILT} @energy_window = 1 : 2 >",
    ),
    "a matrix stays": ("energy(#exact)< @type = 1 @sigma_e = {0.5, 0, 0} >", ""),
    "the last count of stored particles": (
        'nuflux(#beam)< @flux_file = "flux.dat" @stored_muons = 7 @stored_ions = 1000 >',
        "",
    ),
    "another name of $emax": ("$emax = 9 $parent_energy = 3", ""),
    "the flavour mu": ("channel(#mu)< @channel = #beam : + : mu : MU : #cc : #exact >", ""),
    "a list is copied": ("%half = {0.5, 0.5} channel(#mu)< @post_smearing_efficiencies := %half >", HALVED),
    "a string over two lines": ('$citation = "One line\nand another"', ""),
    "a reversed window": ("rule(#r)< @energy_window = 2 : 1 >", "rule(#r)< @energy_window = 1 : 2 >"),
    "data that are switched off": ("rule(#r)< @data = {1, 2} @data_flag = 0 >", ""),
    "a bin beyond $emax": ("$binsize = {1, 3}", "$binsize = {1, 3} rule(#r)< @energy_window = 1 : 2 >"),
    "extrapolation": (
        "channel(#mu)< @post_smearing_efficiencies = interpolation({0, 1}, {0.5, 0.5}, 1, bincenter()) >",
        HALVED,
    ),
}


@pytest.mark.parametrize(("text", "plain"), TWINS.values(), ids=TWINS)
def test_what_globes_reads_as_a_plainer_file(read, text, plain):
    found, expected = globes_design(read(text)), globes_design(read(plain))
    assert counts(found) == pytest.approx(counts(expected))
    assert found.pulls == expected.pulls


def test_systematics_off_take_the_list_of_errors_for_on(read):
    file = read(f'rule(#r)< {TILT} @sys_off_function = "chiSpectrumTilt" @sys_on_errors = {{1, 2, 3, 4}} >')
    assert file.rules["r"].chi2(False, ()).widths == (1, 2, 3, 4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("$target_mass = MASS", "MASS has no value.*`variables`"),
        ('flux(#beam)< @flux_file = "flux.dat" >', "a flux and a nuflux"),
        ("channel(#mu)< $target_mass = 5 >", "inside a block"),
        ("channel(#mu)< @post_smearing_efficiencies = {-1, 1} >", "negative"),
        ("$lengthtab = {50, 50} $densitytab = {1, 2}", "needs 1"),
        ("rule(#r)< @data = {1, 2} @data_flag = 1 >", "counts file"),
        (f"rule(#r)< {TILT} @signalerror = 0.1 : 1e308 >", "not a finite number below"),
        (f"rule(#r)< {TILT} @signalerror = 0.1 : 1e99 >", "must lie between"),
    ],
)
def test_what_globes_would_read_otherwise_than_it_looks_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        globes_design(read(text))
