import gzip

import numpy as np
import pandas as pd
import pytest

from fastpwm.errors import InputError
from fastpwm.io import table_layout
from fastpwm.io.tables import read_table, write_table

SEQUENCES = ["ACGTACGT", "TTGACA-T", "GGGGCCCC"]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (path := tmp_path / "table.gz").write_bytes(gzip.compress(text.format(*SEQUENCES).encode()))
        return read_table(path, **options)

    return read


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("{}\t1234.5\n{}\tNA\n{}\t-2", [1, 2, 3]),
        ('seq,y,""\n{},1234.5,a\n{},,b\n{},(2),c\n', [2, 3, 4]),
        ("{},\t\t1234.5\n{},\tNA\n{},\t\t-2\n", [1, 2, 3]),
        ("{};1234,5\n{};-\n{};2-\n", [1, 2, 3]),
        ("1234.5,{}\n,{}\n-2,{}\n", [1, 2, 3]),
        ("\ufeffRun 5, 2024\r\n\r\nDNA;y\r\n{};1.234,5\r\n;\r\n{};n/a\r\n{};-2\r\n", [4, 6, 7]),
        ('"","seq","y"\n"1","{}","1,234.5"\n"2","{}",\n"3","{}",-2\n', [2, 3, 4]),
        ('"seq" "y"\n"1" "{}" 1234.5\n"2" "{}" NA\n"3" "{}" -2\n', [2, 3, 4]),
        ("# note\n#seq\ty\n{}\t1 234,5\t\n# gap\n{}\t#N/A\t\n{}\t\u22122\t\n", [3, 5, 6]),
        ("  Probe     Mean signal\n  {}  1234.5\n\n  {}   nan\n  {}   -2e0\n", [2, 4, 5]),
        ('y\tseq\tnote\n1234.5\t{}\t"a\nb"\n#N/A\t{}\n-2\t{}\tc\n', [2, 4, 5]),
    ],
)
@pytest.mark.parametrize("block", [1, 2**20])
def test_dialects_give_one_result(read, text, lines, block, monkeypatch):
    monkeypatch.setattr(table_layout, "_BLOCK", block)
    table = read(text)
    assert (table.sequences(), table.lines.tolist()) == (SEQUENCES, lines)
    np.testing.assert_array_equal(table.numbers(), [1234.5, np.nan, -2])


def test_columns_by_name_and_number(read):
    table = read("Sequence,Core,Read count,State\n{},ACG,5,me\n{},TTG,6,un\n{},GGG,7,un\nTotal,,18,\n")
    assert table.column("read_COUNT") == table.column(3) == table.column("3") == "Read count"
    assert table.take(table.has_sequence()).sequences() == SEQUENCES
    assert table.take(table.matches("state", "UN")).lines.tolist() == [3, 4]
    with pytest.raises(InputError, match="the columns are Sequence, Core, Read count, State"):
        table.numbers("Bound")
    assert read("sequence,0,1\n{},4,5\n{},6,7\n").counts("1").tolist() == [5, 7]


def test_an_unclear_comma_is_not_guessed(read):
    text = "{}\t1,234\n{}\t5\n"
    with pytest.raises(InputError, match="line 1: the comma in 1,234"):
        read(text).numbers()
    assert read(text).counts().tolist() == [1234, 5]
    assert read(text, decimal=",").numbers().tolist() == [1.234, 5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("seq,y\n", "no rows"),
        (">a\nACGT\n", "FASTA"),
        ("{}\toops\n{}\t1\n{}\t2\n", "line 1: found 'oops'"),
        ("oops\t1\n{}\t1\n{}\t2\n", "line 1: found 'oops'"),
        ("seq,y\n{},1\n\n{},-2\n", "line 4: found '-2'"),
        ("seq,y\n{},1\n{},2,3\nACGT,4\nACGT,5\n", "line 3: found 3 values; expected 2"),
        ("seq,y\n{},1,5\n{},2,5\n", "needs quotes"),
        ('seq,y\n{},1\n"{},2\n{},3\nACGT,4\n', "line 3: a quotation mark"),
        ("{} 1 2\n{} 1\n{} 1 2\nACGT 1 2\n", "line 2: found 2 values"),
        ("{}\t1\t2\n{}\t3\t4\n", "columns 2, 3 all hold numbers"),
    ],
)
def test_bad_tables_are_explained(read, text, message):
    with pytest.raises(InputError, match=message):
        table = read(text)
        table.sequences(), table.counts()


@pytest.mark.parametrize("header", ["", "tag,count\n"])
def test_a_bad_number_beside_a_short_site_is_not_a_header(read, header):
    with pytest.raises(InputError, match=f"line {1 + bool(header)}: found '1O'"):
        read(header + "ACG,1O\nTTG,5\nGGA,7\nCAT,2\n").numbers()


@pytest.mark.parametrize("columns", [10_001, 2_000_000])
def test_too_many_columns(read, columns):
    with pytest.raises(InputError, match="limit"):
        read("a," * columns + "\n{},1\n{},2\n{},3\n")


def test_predict_takes_fasta_below_comments(run, tmp_path):
    (tmp_path / "in").write_text("# made by a tool\n>one\nCACGTG\n")
    assert run("predict", "CACGTG", tmp_path / "in").rows[1][0] == "one"


def test_data_frames():
    table = read_table(pd.DataFrame({"n": pd.array([1, None, -1], "Int64")}, index=SEQUENCES))
    assert table.sequences() == SEQUENCES
    with pytest.raises(InputError, match="row 3"):
        table.counts()


def test_written_text_cannot_break_rows(tmp_path):
    write_table(path := tmp_path / "out.tsv", {"a\tb": ["x\ny", '"z', "#1"], "v": np.array([0.5, np.nan, 2])})
    assert path.read_text() == 'a\\tb\tv\nx\\ny\t0.5\n"""z"\tNA\n"#1"\t2\n'
    assert read_table(path).text(1) == ["x\\ny", '"z', "#1"]


@pytest.mark.parametrize(
    ("name", "rows", "sequence", "number"),
    [
        ("pbm/single/Plagl1_0972.2_v1_deBruijn.txt.gz", 41855, "2", "1"),
        ("specseq/ZNF382.replicate1.csv.gz", 1532, "Sequence", "Bound"),
        ("specseq/hZFY.Full.tsv", 1534, "Sequence", "Bound"),
        ("yeast_intergenic/mukData.txt.gz", 6322, "sequence", "length"),
        ("aligned_sites/ss_sequences.txt.gz", 10227, "sequence", "count"),
    ],
)
def test_real_tables(shared, name, rows, sequence, number):
    table = read_table(shared / "data" / name)
    assert (table.has_sequence().sum(), table.sequence_column()) == (rows, sequence)
    assert table.numeric_columns()[0] == number
