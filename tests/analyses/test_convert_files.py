"""``convert --file`` loses no row."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mobayes
from mobayes.core.errors import InputError


@pytest.fixture(scope="module")
def convert(tmp_path_factory):
    path = tmp_path_factory.mktemp("convert") / "scores.csv"

    def convert(text):
        path.write_text(text, encoding="utf-8")
        return mobayes.convert_file(path, "score", "score").to_records()

    return convert


@pytest.mark.parametrize(
    "text",
    [
        "id,score,note\n#1,0.2,a\n#2,0.3,\n#3,0.4,c\n",
        "id,score,note\n#1,0.2\n# a remark\n# another, with commas, too\n#run 2,0.3\n#remark,,\n# 3,0.4,c\n",
        "# id score\n#1 0.2\n# 2 runs\n# 0.9\n#remark here\n#2 0.3\n#c 4.0D-01\n",
        'id,score,note\n,0.2,\n"#2\n# b",0.3,"x\n\ny"\n#N/A,0.4,\n',
        "```csv\nid,score\na,0.2\nb,0.3\nc,0.4\n```\n",
        "score\n0.2\n#0.9\n0.3\n# remark\n0.4\n",
    ],
)
def test_every_data_row_comes_out_and_no_comment(convert, text):
    assert [row["p_no"] for row in convert(text)] == pytest.approx([0.2, 0.3, 0.4])


@pytest.mark.parametrize(
    "text",
    [
        "id,score,note\n#1,0.2,a\n#2,,\n",
        "id,score,note\n#1,0.2,a\n#b,,x\n",
        "id,score,note\n#1,0.2,a\n#b,n/a\n",
        "id,score\n#1,0.2\n#b,oops\n",
        "id,score\n#1,0.2\n#2,0,3\n",
        "score,id,note\n0.2,a,b\n#N/A,c\n",
        "score\n0.2\n#DIV/0!\n",
        'score\n0.2\n""\n0.4\n',
        "id score note\n#1 0.2 a\n#2 0.3\n",
        "\nid,score\na,\nid,score\nb,0.3\n",
    ],
)
def test_a_row_without_its_value_is_named(convert, text):
    with pytest.raises(InputError, match="ine 3 "):
        convert(text)


CELLS = st.text('#a1 ,;"\n', max_size=5).map(str.strip)


@given(st.lists(st.tuples(CELLS, st.integers(1, 99), CELLS), min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_whatever_a_csv_writer_wrote_comes_out(convert, rows, separator):
    rows, text = [(first, str(score / 100), last) for first, score, last in rows], io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows([("id", "score", "note"), *rows])
    assert [(row["id"], row["score"], row["note"]) for row in convert(text.getvalue())] == rows
