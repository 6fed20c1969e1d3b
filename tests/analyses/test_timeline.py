"""Future measurements by year, against the same ones written out by hand."""

from pathlib import Path

import pytest

import mobayes
from mobayes import InputError, lbl

TIMELINE = Path(__file__).parents[2] / "runs" / "timeline.toml"
REACTOR = {"based_on": "juno2026", "future_delta_chi2": 8}
SEARCH = {"type": "double-beta", "isotope": "Ge76", "exposure": 8e4, "background": 0.4}
SURVEY = {"type": "sum-gaussian", "sd": 0.02, "start": 2030, "replaces": "DESI-DR2"}


def by_year(data, presets, years=(2026, 2034), points=5, **options):
    options = {"true_ordering": "NO", "outcomes": 64} | options
    return mobayes.scan("year", years, "D", data, presets=presets, points=points, **options)


def forecast(data, presets, **options):
    return mobayes.forecast("D", data, presets=presets, **{"true_ordering": "NO", "outcomes": 64} | options).prospect(
        "D"
    )


def test_errors_fall_as_the_root_of_time_until_the_end():
    (trace,) = by_year("nufit6.1+x", {"x": REACTOR | {"start": 2028, "years": 8, "end": 2030}}).traces
    quarter = {
        "type": "oscillation",
        "convention": "dm31",
        "contains": ["new"],
        "future_delta_chi2": 2,
        "dm21": [7.388e-5, 2 * 0.078e-5],
        "NO": {"splitting": [2.509e-3, 2 * 0.026e-3]},
        "IO": {"splitting": [-2.482e-3, 2 * 0.0255e-3]},
    }
    today, later = mobayes.evidence("D", "nufit6.1").ln_b, forecast("nufit6.1+x", {"x": quarter}, future="x")
    assert trace.ln_b == pytest.approx([today, today, *[later.ln_b] * 3], abs=2e-3)
    assert trace.expected[0].interval_95 == pytest.approx((today, today), abs=2e-3)
    assert trace.expected[4].interval_68 == pytest.approx(later.expected.interval_68, abs=5e-3)


def test_a_search_grows_with_its_background_beside_the_same_experiment():
    growing = SEARCH | {"start": 2024, "years": 5, "contains": ["LEGEND-200"]}
    (trace,) = by_year("osc+legend2025+x", {"x": growing}, points=2, true_ordering="IO").traces
    double = SEARCH | {"exposure": 16e4, "background": 0.8, "counts": 0, "contains": ["new"]}
    assert trace.ln_b[1] == pytest.approx(
        forecast("osc+legend2025+x", {"x": double}, future="x", true_ordering="IO").ln_b, abs=2e-3
    )


def test_a_survey_replaces_todays_from_its_start():
    (trace,) = by_year("nufit6.1+desi-dr2+x", {"x": SURVEY | {"sd": 0.012}}).traces
    today, later = mobayes.evidence("D", "nufit6.1+desi-dr2").ln_b, forecast("nufit6.1", None, sum_error=0.012).ln_b
    assert trace.ln_b == pytest.approx([today, today, later, later, later], abs=2e-3)
    assert trace.crossings[0].value == pytest.approx(2030, abs=0.05)
    assert forecast("nufit6.1+desi-dr2+x", {"x": SURVEY | {"sd": 0.012}}).ln_b == pytest.approx(later, abs=2e-3)


@pytest.mark.parametrize(("truth", "exposure"), [("NO", 0.7), ("IO", 3.0)])
def test_future_spectra_give_the_ln_b_of_their_counts_without_noise(truth, exposure):
    preset = {"type": "spectra", "experiment": "nova-free", "exposure": exposure}
    found = forecast("nufit6.1+x", {"x": preset}, true_ordering=truth, true_delta=-1.0, true_s23sq=0.56)
    experiment = lbl.get_experiment("nova-free").with_exposure(exposure)
    counts = lbl.spectrum(truth, experiment, dm32=found.truth.dm31 - found.truth.dm21, delta=-1.0, s23sq=0.56)
    exact = mobayes.evidence("D", mobayes.likelihood("nufit6.1") + lbl.spectra_term(counts, experiment))
    assert found.ln_b == pytest.approx(exact.ln_b, abs=0.1)
    assert (found.truth.delta, found.truth.s23sq) == (-1.0, 0.56)


def test_the_example_has_each_probe_alone_and_all_together(cli, tmp_path, drawn):
    data = "nufit6.1+desi-dr2+juno-future+beam-future+survey-future"
    request = ("--presets", TIMELINE, "--data", data, "--param", "D", "--true-ordering", "IO", "--outcomes", 64)
    text = cli.ok(
        "scan", "--over", "year", "--range", 2026, 2032, "--points", 2, *request, "--json", "-o", tmp_path / "a.pdf"
    )
    (tmp_path / "saved.json").write_text(text)
    together, *alone = mobayes.load_results(tmp_path / "saved.json").scan.traces
    assert [each.truth.measurement for each in alone] == ["juno-future", "beam-future", "survey-future"]
    assert all(together.ln_b[1] < each.ln_b[1] < each.ln_b[0] == pytest.approx(together.ln_b[0]) for each in alone)
    assert [each.get_text() for each in drawn[0].legends[0].texts][:2] == ["All together", "JUNO alone"]


@pytest.mark.parametrize(
    ("data", "preset", "options", "cause"),
    [
        ("osc+desi-dr2", SURVEY, {}, "a preset with a `start`"),
        ("osc+desi-dr1+x", SURVEY, {}, "hold 'desi-dr1' instead"),
        ("osc+x", SURVEY | {"replaces": "desi-dr3"}, {}, "desi-dr3"),
        ("osc+x", SURVEY | {"end": 4}, {}, "`end` is a year after"),
        ("osc+x", SURVEY | {"start": 3}, {}, "`start`"),
        ("osc+x", SURVEY, {"years": (0, 10)}, "The year"),
        ("osc+x", SURVEY, {"true_delta": 1.0}, "needs a future beam"),
        ("osc+x", {"based_on": "desi-dr2", "years": 3}, {}, "count from a `start`"),
        ("osc+x", {"type": "spectra", "experiment": "nova-paper", "start": 2027}, {"true_delta": 0.3}, "true δCP"),
    ],
)
def test_refusals(data, preset, options, cause):
    with pytest.raises(InputError, match=cause):
        by_year(data, {"x": preset}, **options)


@pytest.mark.parametrize("preset", [SURVEY, {"type": "spectra", "experiment": "juno"}])
def test_a_future_measurement_is_no_data_of_today(preset):
    for call in (lambda **given: mobayes.evidence("D", **given), mobayes.significance, mobayes.fit):
        with pytest.raises(InputError, match="'x' is a future measurement"):
            call(data="osc+x", presets={"x": preset})


def test_a_timeline_is_not_drawn_at_other_prior_odds():
    found = by_year("nufit6.1+x", {"x": REACTOR | {"start": 2028, "years": 8}}, points=2)
    with pytest.raises(mobayes.InputError, match="own prior odds"):
        mobayes.plot_scan(found, prior_odds=3)
