"""What would not fit in 2 GB is refused, with the limit named."""

import gzip
import json
import os
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mobayes
from mobayes import lbl
from mobayes.core.errors import InputError
from mobayes.core.files import to_json
from mobayes.formats import nufit_blocks, results
from mobayes.formats.chains import formats, hdf5, polychord, rows, table
from mobayes.formats.tables import named, numbers, sizes
from mobayes.formats.tables import text as text_tables


def chain_text(count, seed=0, between="\n"):
    mass = np.abs(np.random.default_rng(seed).normal(0, 0.06, count))
    return "weight mnu\n" + "".join(f"1 {each:.6f}{between}" for each in mass)


def never(*args, **kwargs):
    pytest.fail("It was parsed before it was refused.")


def test_the_rows_of_a_chain_are_counted_over_its_files(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 1500)
    for number in (1, 2):
        mass = np.abs(np.random.default_rng(number).normal(0, 0.06, 1000))
        np.savetxt(tmp_path / f"run.{number}.txt", np.column_stack([np.ones(1000), mass]), header="weight mnu")
    with pytest.raises(InputError, match="limit of 1,500 rows"):
        mobayes.read_chain(tmp_path / "run", flat_prior=True)


@pytest.mark.parametrize(("function", "limit"), [("compare", "2,000,000"), ("simulate", "limit of 1100 MB")])
def test_too_many_toys_are_refused_before_any_is_drawn(function, limit):
    with pytest.raises(InputError, match=limit):
        getattr(lbl, function)(50_000_000)


def test_a_packed_chain_of_ten_million_rows_is_refused_unparsed(tmp_path, monkeypatch):
    monkeypatch.setattr(rows.TextTable, "read", never)
    (tmp_path / "run.txt.gz").write_bytes(gzip.compress(b"weight mnu\n") + gzip.compress(b"1 0.1\n" * 100_000) * 100)
    with pytest.raises(InputError, match="limit of 5,000,000 rows"):
        mobayes.read_chain(tmp_path / "run")


@pytest.mark.parametrize("between", ["\n", "\r\n", "\n\n", "\n  \n", "\n# step 2\n"])
def test_a_chain_at_its_limit_is_read_whatever_stands_between_its_rows(tmp_path, monkeypatch, between):
    monkeypatch.setattr(table, "MAX_ROWS", 1000)
    monkeypatch.setattr(rows, "MAX_ROWS", 1000)
    (tmp_path / "run.txt").write_bytes(("Run 7 of 2024\n" + chain_text(1000, between=between)).encode())
    assert mobayes.read_chain(tmp_path / "run", burn_in=0, flat_prior=True).facts["samples"] == 1000
    (tmp_path / "run.txt").write_bytes(chain_text(1001, between=between).encode())
    with pytest.raises(InputError, match="limit of 1,000 rows"):
        mobayes.read_chain(tmp_path / "run", flat_prior=True)


@given(st.lists(st.sampled_from(["1 2", "", " ", ",,", "# 3", "a", "1e-3,x\r", "4 # 5"])), st.integers(0, 50))
def test_the_quick_count_of_rows_is_never_too_high(lines, cut):
    text = "".join(line + "\n" for line in lines).encode()
    true_count = sum(line[:1].isdigit() for line in lines)
    assert sizes.fewest_rows(text) <= true_count
    assert sizes.fewest_rows(text[:cut]) + sizes.fewest_rows(text[cut:]) <= true_count + 1  # a comment may be cut
    assert b"#" in text or sizes.fewest_rows(text) == true_count


def test_a_large_file_that_is_well_within_its_limits_is_not_measured_to_its_end(tmp_path):
    (tmp_path / "rows.txt").write_text("0.123456 1\n" * 400_000)
    assert sizes.survey([tmp_path / "rows.txt"], 10**9, 1_000_000).rows < 200_000
    assert sizes.survey([tmp_path / "rows.txt"], 10**9, 390_000).rows > 390_000


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_used_up_by_measuring_it(cli, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_text, args=["x\n1\n2\n"], daemon=True).start()
    assert len(cli.json("convert", "--file", tmp_path / "pipe", "--column", "x", "--as", "ln-b")) == 2


@pytest.mark.parametrize(
    ("module", "name", "value", "more", "message"),
    [
        (numbers, "MAX_COMMENTS", 10, "# remark\n" * 11, "10 comments"),
        (rows, "MAX_GIGABYTES", 1e-6, "", "limit of 0.001 MB"),
        (table, "MAX_COLUMNS", 1, "", "2 columns, more than the limit of 1"),
        (formats, "MAX_FILES", 0, "", "limit of 0 files"),
    ],
    ids=["comments", "bytes", "columns", "files"],
)
def test_each_limit_of_a_chain_is_named(tmp_path, monkeypatch, module, name, value, more, message):
    monkeypatch.setattr(module, name, value)
    (tmp_path / "run.txt.gz").write_bytes(gzip.compress((chain_text(500) + more).encode()))
    with pytest.raises(InputError, match=message):
        mobayes.read_chain(tmp_path / "run", flat_prior=True)


def test_dead_points_have_a_limit_of_their_own(tmp_path, monkeypatch):
    monkeypatch.setattr(polychord, "MAX_DEAD_NUMBERS", 299)
    (tmp_path / "run_dead-birth.txt").write_text("0.1 -2.5 -3.5\n" * 100)
    with pytest.raises(InputError, match="limit of 299 numbers"):
        mobayes.read_chain(tmp_path / "run")


@pytest.mark.parametrize(
    "read",
    [mobayes.read_chain, lambda path: mobayes.read_sum_table(path, "chi2"), lambda path: lbl.read_counts(path)],
    ids=["chain", "table", "counts"],
)
def test_one_huge_line_is_refused(tmp_path, read):
    (tmp_path / "line.txt").write_text("0.5 " * 300_000)
    with pytest.raises(InputError, match="line that is longer than the limit of 1 MB"):
        read(tmp_path / "line.txt")


@pytest.mark.parametrize(
    ("shapes", "dtype", "message"),
    [
        ([(10**9,)], "f8", "limit of 5,000,000 rows"),
        ([(4_000_000,)] * 30, "f4", "limit of 100,000,000 numbers"),
        ([(4_000_000,)], [(f"p{place}", "f8") for place in range(30)], "limit of 100,000,000 numbers"),
        ([(10, 1_000_000)], "f8", "limit of 10,000"),
    ],
)
def test_hdf5_is_refused_by_its_shapes(tmp_path, monkeypatch, shapes, dtype, message):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "run.h5", "w") as file:
        for place, shape in enumerate(shapes):
            file.create_dataset(f"p{place}", shape, dtype, chunks=True)
    monkeypatch.setattr(h5py.Dataset, "__getitem__", never)
    with pytest.raises(InputError, match=message):
        mobayes.read_chain(tmp_path / "run.h5")


def test_only_the_steps_that_emcee_has_taken_count(tmp_path, monkeypatch):
    h5py, rng = pytest.importorskip("h5py"), np.random.default_rng(0)
    with h5py.File(tmp_path / "run.h5", "w") as file:
        group = file.create_group("mcmc")
        group.attrs.update(nwalkers=4, iteration=500)
        group.create_dataset("chain", (10**8, 4, 1), "f4", chunks=(500, 4, 1))[:500] = rng.random((500, 4, 1))
        group.create_dataset("log_prob", (10**8, 4), "f4", chunks=(500, 4))[:500] = -rng.random((500, 4))
    assert mobayes.read_chain(tmp_path / "run.h5", 1, 0, flat_prior=True).facts["samples"] == 2000
    monkeypatch.setattr(hdf5, "MAX_NUMBERS", 3999)
    with pytest.raises(InputError, match="limit of 3,999 numbers"):
        mobayes.read_chain(tmp_path / "run.h5", 1, 0, flat_prior=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [("0 1\n" * 1_100_000, "limit of 1,000,000 rows"), ("0 1 2\n" * 400, "limit of 1,000 cells")],
    ids=["rows", "cells"],
)
def test_a_table_of_numbers_has_limits(tmp_path, monkeypatch, text, message):
    monkeypatch.setattr(named, "MAX_CELLS", 1000)
    (tmp_path / "table.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        mobayes.read_sum_table(tmp_path / "table.txt", "chi2")


def test_a_table_with_a_header_is_refused_after_its_first_block(tmp_path, monkeypatch):
    blocks, make = [], text_tables._block
    monkeypatch.setattr(text_tables, "_block", lambda *args: blocks.append(1) or make(*args))
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"x,label\n") + gzip.compress(b"0.5,NO\n" * 100_000) * 100)
    with pytest.raises(InputError, match="limit of 5,000,000 rows"):
        mobayes.read_calibration(tmp_path / "a.csv.gz", "x")
    assert len(blocks) == 1


def test_a_packed_table_is_measured_before_it_is_converted(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("mobayes.analyses.conversion.MAX_STREAMED_MEGABYTES", 2)
    monkeypatch.setattr(text_tables, "_block", never)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"x\n" + b"0.5\n" * 600_000))
    assert "limit of 2 MB" in cli.refuses("convert", "--file", tmp_path / "a.csv.gz", "--column", "x", "--as", "score")


def test_only_the_blocks_of_nufit_that_are_read_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(nufit_blocks, "MAX_KEPT_MEGABYTES", 0.1)
    unread, read = "# T23/DMA/DCP projection\n", "# DMS/DMA projection\n-4.1 2.5 0\n"
    (tmp_path / "a.txt").write_text(unread + "0.5 2.5 180 1.5\n" * 20_000 + read)
    assert nufit_blocks.NufitFile(tmp_path / "a.txt").text == unread + "\n" * 20_000 + read
    (tmp_path / "a.txt").write_text(read + "-4.1 2.5 1.5\n" * 20_000)
    with pytest.raises(InputError, match=r"limit of 0\.1 MB in the tables that are read"):
        nufit_blocks.NufitFile(tmp_path / "a.txt")


def test_json_of_too_many_values_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "MAX_VALUES", 10)
    (tmp_path / "a.json").write_text(str([[0]] * 20))
    with pytest.raises(InputError, match="limit of 10 values"):
        mobayes.load_results(tmp_path / "a.json")


@given(
    st.recursive(st.none() | st.integers() | st.text(), lambda each: st.lists(each) | st.dictionaries(st.text(), each))
)
def test_json_that_is_written_item_by_item_is_the_encoders_own(value):
    assert to_json(value) == json.dumps(value, indent=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"repeats": 100_000}, "1,400 runs, not 200,000. Allow it more, or make it a job"),
        ({"nlive": 100_000}, "28,000 live points of dynesty, not 100,000"),
    ],
)
def test_what_a_cap_leaves_no_room_for_is_refused_before_any_run(monkeypatch, options, message):
    monkeypatch.setattr("mobayes.core.memory.memory_cap", lambda: 2e9)
    with pytest.raises(InputError, match=rf"limit of 2\.0 GB \(ulimit -v\) leaves room for {message}"):
        mobayes.evidence("D", "osc", engine="dynesty", **options)


def test_a_scan_counts_its_priors_and_analyses():
    with pytest.raises(InputError, match="120,000 points × priors are over the limit of 80,000"):
        mobayes.scan("sum-limit", (0.1, 0.3), data=["osc", "osc+katrin"], points=10_000)


def test_too_many_presets_are_refused():
    presets = {f"limit-{place}": {"type": "sum-limit", "limit": 0.1} for place in range(2001)}
    with pytest.raises(InputError, match="limit of 2,000 presets"):
        mobayes.evidence("D", "osc", presets=presets)


@pytest.mark.parametrize(("last", "message"), [("x", "'x', which is not a number, at line 9"), ("1,500", "at line 9")])
def test_a_long_column_is_checked_as_a_whole(tmp_path, monkeypatch, last, message):
    monkeypatch.setattr(text_tables, "_BLOCK_CELLS", 3)
    (tmp_path / "a.csv").write_text("id;x\n" + "a;0.5\n" + "b;1\n" * 6 + f"c;{last}\n")
    with pytest.raises(InputError, match=message):
        mobayes.convert_file(tmp_path / "a.csv", "x", "ln-b")
