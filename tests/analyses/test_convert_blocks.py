"""A long file is converted in blocks, with the text and the refusals of a short one."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import mobayes
from mobayes.cli import main
from mobayes.core.errors import InputError
from mobayes.core.files import to_json
from mobayes.core.formatting import Printable, csv_table
from mobayes.formats.column_text import csv_pieces, json_pieces
from mobayes.formats.tables import text as text_tables


@pytest.fixture
def convert(tmp_path, monkeypatch):
    monkeypatch.setattr(text_tables, "_BLOCK_ROWS", 3)

    def convert(text, *options):
        (tmp_path / "x.csv").write_text(text, encoding="utf-8")
        arguments = ["convert", "--file", str(tmp_path / "x.csv"), "--column", "x", "--as", "ln-b", *options]
        return CliRunner().invoke(main, arguments)

    return convert


@given(st.lists(st.tuples(st.text('-+=@1.e,"\n\r %é', max_size=4), st.floats(-1e300, None)), min_size=1, max_size=4))
def test_columns_give_the_text_of_the_general_writers(rows):
    block = {"a%s": [text for text, _ in rows], "=b": np.array([number for _, number in rows])}
    rows = [(text, None if number == np.inf else number) for text, number in rows]
    assert "".join(csv_pieces([block, block])) == csv_table([list(block), *rows, *rows])
    records = [dict(zip(block, row, strict=True)) for row in rows]
    assert "".join(json_pieces([block, block])) == to_json(records * 2) + "\n"


def test_floats_of_every_size_keep_their_digits():
    rng = np.random.default_rng(0)
    values = np.append(rng.normal(size=20_000) * 10.0 ** rng.integers(-8, 20, 20_000), [1e-4, 1e15, 1e16, -0.0])
    assert "".join(csv_pieces([{"x": values}])).split()[1:] == list(map(repr, values.tolist()))


def test_blocks_give_the_whole_table(convert, tmp_path):
    text = "A title\nid;x\n" + 'a;1,234\nb;2\nc;-3\n\n# remark\n#2;0,5\n=1+1;800\n"two\nlines";1,0E-09\n' * 3
    printed = convert(text, "--prior-odds", "2").stdout
    whole = mobayes.convert_file(tmp_path / "x.csv", "x", "ln-b", prior_odds=2)
    assert printed == whole.to_csv() == Printable.to_csv(whole)
    assert [row["ln_b"] for row in json.loads(convert(text, "--json").stdout)] == [1.234, 2, -3, 0.5, 800, 1e-9] * 3


@pytest.mark.parametrize(
    ("first", "last", "message"),
    [("0,5", "0.5", "'0,5', at line 2 "), ("1,234", "2", "'1,234', at line 2 "), ("1", "1_0", "line 12 ")],
)
def test_a_late_refusal_prints_no_row(convert, first, last, message):
    result = convert(f"id;x\na;{first}\n" + "b;1\n" * 9 + f"c;{last}\n")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_only_a_table_that_is_held_whole_has_a_limit_on_cells(convert, tmp_path, monkeypatch):
    monkeypatch.setattr(text_tables, "MAX_CELLS", 10)
    assert convert("id,x\n" + "a,1\n" * 6).stdout.count("\n") == 7
    with pytest.raises(InputError, match="limit of 10 cells"):
        mobayes.convert_file(tmp_path / "x.csv", "x", "ln-b")


def test_running_out_of_memory_is_said_plainly(convert, monkeypatch):
    monkeypatch.setattr(text_tables, "_block", lambda *_: np.empty(2**58))
    result = convert("x\n1\n")
    assert result.exit_code == 2
    assert "needs more memory than" in result.stderr
