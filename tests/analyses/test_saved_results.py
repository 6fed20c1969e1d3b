"""Results load back equal, and become data frames."""

import io
import json

import pandas
import pytest

import mobayes

DATA = "nufit6.0+desi-dr2"
FUTURE = {"true_ordering": "NO", "sum_error": 0.02}
RESULTS = {
    "evidence": lambda: mobayes.evidence("D", DATA, bounds=(1e-5, 1), prior_odds=2),
    "table": lambda: mobayes.table(["A", "D"], {"=Λ": DATA, "twice": f"{DATA}+desi-dr1"}),
    "scan": lambda: mobayes.scan("sum-limit", (0.05, 0.2), "D", "osc", points=3),
    "map": lambda: mobayes.scan(["sum-limit", "delta-chi2"], [(0.05, 0.2), (0, 4)], "D", "osc", points=2),
    "explanation": lambda: mobayes.explain("D", DATA),
    "robust": lambda: mobayes.robust(DATA, near=["D"]),
    "posterior": lambda: mobayes.posterior("D", DATA, reach=[("Xe136", 1e28)], majorana_probability=0.5),
    "forecast": lambda: mobayes.forecast(params="D", data="nufit6.0", **FUTURE),
}


@pytest.fixture(scope="module", params=RESULTS)
def result(request):
    return RESULTS[request.param]()


def loaded(text, folder):
    (folder / "saved.json").write_text(text, encoding="utf-8")
    return mobayes.load_results(folder / "saved.json")


def test_a_result_loads_back_equal_and_prints_the_same(result, tmp_path):
    saved = loaded(result.to_json(), tmp_path)
    assert (saved == result, result == saved, saved != result, result != saved) == (True, True, False, False)
    assert saved != mobayes.evidence("E", "osc")
    whole = saved[0] if isinstance(result, mobayes.BayesFactor) else getattr(saved, "whole", saved)
    assert (str(whole), whole.to_csv(), whole.to_latex()) == (str(result), result.to_csv(), result.to_latex())
    assert mobayes.cite(saved) == mobayes.cite(result)


def test_a_data_frame_holds_the_numbers_of_the_csv(result):
    frame, written = result.to_pandas(), pandas.read_csv(io.StringIO(result.to_csv()), float_precision="round_trip")
    assert list(frame) == list(written)
    numbers = frame.select_dtypes("number")
    assert not numbers.empty
    pandas.testing.assert_frame_equal(numbers, written[list(numbers)], check_dtype=False, check_exact=True)


def test_refused_rows_are_saved_and_count_in_equality(cli, tmp_path):
    done = cli("table", "--param", "D", "--data", DATA, "--data", f"{DATA}+desi-dr1", "--json")
    saved = loaded(done.stdout, tmp_path)
    assert [(each.param, each.label) for each in saved.refused] == [("D", f"{DATA}+desi-dr1")]
    assert saved != saved[:] == list(saved)
    nothing = mobayes.Table([], saved.refused)
    assert loaded(nothing.to_json(), tmp_path) == nothing


@pytest.mark.parametrize(("kind", "key"), [("robust", "curves"), ("explanation", "parts"), ("posterior", "combined")])
def test_a_damaged_result_is_refused(kind, key, tmp_path):
    record = RESULTS[kind]().to_dict()
    del record[key]
    with pytest.raises(mobayes.InputError, match=key):
        loaded(json.dumps(record), tmp_path)


def entries(value, path=()):
    """The path of each entry of a document, with only the first item of each list."""
    items = value.items() if isinstance(value, dict) else list(enumerate(value))[:1] if isinstance(value, list) else ()
    return [each for key, item in items for each in [(*path, key), *entries(item, (*path, key))]]


def test_no_entry_of_a_wrong_type_crashes(result, tmp_path):
    text, refused = result.to_json(), 0
    for number, (*parents, key) in enumerate(entries(json.loads(text))):
        holder = document = json.loads(text)
        for parent in parents:
            holder = holder[parent]
        holder[key] = ["text", [["text"]], None, {"a": 1}][number % 4]
        try:
            saved = loaded(json.dumps(document), tmp_path)
            assert str(getattr(saved, "whole", saved)) and saved.to_csv() and mobayes.cite(saved)
        except mobayes.InputError:
            refused += 1
    assert refused > 5
