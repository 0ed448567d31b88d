import bz2
import contextlib
import gzip
import textwrap

import numpy as np
import pandas as pd
import pysam
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from hypothesis import given, settings

import fastpwm
from bench.reference.scanning import encode
from fastpwm import FormatError, InputError, read_sequences
from fastpwm.io import fasta
from tests.generators import awkward_dna, every_backend, rngs

CLEAN = ">one first\nACGTAC\nGTNNAC\n>empty\n>two\nTTGACA\n"
RECORDS = [("one", "ACGTACGTNNAC"), ("empty", ""), ("two", "TTGACA")]


def records(sequences):
    found = read_sequences(sequences)
    return list(zip(found.names, found, strict=True))


def saved(folder, content):
    (path := folder / "input").write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@every_backend
@given(rng=rngs)
def test_files_read_the_same_however_they_are_wrapped_and_cut(backend, rng, tmp_path):
    sequences = [awkward_dna(rng, longest=300) for _ in range(rng.integers(1, 6))]
    width, fastq, lines = rng.choice([1, 31, 60, 64, 10**6]), rng.random() < 0.4, []
    for number, bases in enumerate(sequences):
        wrapped = [bases[start : start + width] for start in range(0, len(bases), width)]
        lines += [f"{'>@'[int(fastq)]}r{number} note > @", *wrapped]
        if fastq:  # quality lines may start with any of the characters that open a record
            lines += ["+", *(rng.choice(list("@+>#I")) * len(line) for line in wrapped)]
    with fastpwm.use_backend(backend), pytest.MonkeyPatch.context() as patch:
        patch.setattr(fasta, "PIECE_SIZE", int(rng.choice([3, 64, 2**19])))
        found = read_sequences(saved(tmp_path, rng.choice(["\n", "\r\n", "\r"]).join(lines)))
    assert list(found.names) == [f"r{number}" for number in range(len(sequences))]
    assert found.codes.tolist() == encode("N".join(sequences) + "N").tolist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.rstrip(),
        CLEAN.lower().replace("\nacgtac", "\nacguac"),
        "\n\n" + CLEAN.replace("\n", " \n\n"),
        "; a comment\n" + CLEAN.replace("ACGTAC\n", "ACG TAC\n").replace(">two", "> two"),
        textwrap.indent(CLEAN, "  "),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()),
        bz2.compress(CLEAN.encode()),
    ],
    ids=range(9),
)
def test_untidy_files_read_like_clean_ones(content, tmp_path):
    assert records(saved(tmp_path, content)) == RECORDS


def test_bgzip(tmp_path):
    pysam.tabix_compress(str(saved(tmp_path, CLEAN)), str(tmp_path / "packed.gz"))
    assert records(tmp_path / "packed.gz") == RECORDS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "found no sequences"),
        ("chr1\t10\t20\n", "line 1: found 'c'; expected FASTA"),
        (b"\x89PNG\r\n", "binary data"),
        (">p\r\nACGT\r\nMKVLAQ\r\n", "line 3: found 'L', as in a protein"),
        (">n\nAC1GT\n", "line 2: found '1'"),
        ("@r\nACGT\n+\nII", "ends in the middle"),
        ("@r\nACGT\n+\nIIIII\n", "line 4: found more quality"),
        (">" + "x" * 70_000, "over 65,536"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
    ],
    ids=range(9),
)
def test_bad_files_name_the_cause(content, message, tmp_path):
    with pytest.raises(FormatError, match=message):
        read_sequences(saved(tmp_path, content))


@every_backend
@settings(max_examples=150)
@given(rng=rngs)
def test_damaged_files_give_records_or_a_format_error(backend, rng, tmp_path):
    content = bytearray((CLEAN if rng.random() < 0.5 else "@r\nACGTN\n+\nIIIII\n").encode() * 9)
    for _ in range(rng.integers(1, 4)):
        at, noise = rng.integers(len(content)), rng.choice(list(b">@+;\n\r \tAN\0\xff"), rng.integers(4))
        content[at : at + rng.integers(3)] = bytes(noise.tolist())
    with (
        fastpwm.use_backend(backend),
        pytest.MonkeyPatch.context() as patch,
        contextlib.suppress(FormatError),
    ):
        patch.setattr(fasta, "PIECE_SIZE", int(rng.choice([3, 70, 2**19])))
        found = read_sequences(saved(tmp_path, bytes(content[: rng.integers(1, len(content) + 1)])))
        assert len(found.names) == len(found) > 0
        assert found.codes.max() == 4
        assert (found.codes[found.bounds[1:] - 1] == 4).all()


CODES = np.array([[0, 1, 2, 3, 4], [3, 3, 2, 0, 1]])
ONE_HOT = np.eye(5)[CODES][..., :4]


@pytest.mark.parametrize(
    "given",
    [
        ["ACGTN", b"ttgac\n"],
        ("ACGUR", Seq("TTGAC")),
        iter(["ACGT-", "TTGAC"]),
        np.array(["ACGTN", "TTGAC"]),
        pd.Series(["ACGTN", "TTGAC"]),
        CODES,
        list(CODES),
        ONE_HOT,
        ONE_HOT.swapaxes(1, 2).astype(np.int8),
    ],
    ids=range(9),
)
def test_forms_in_memory(given):
    assert records(given) == [("0", "ACGTN"), ("1", "TTGAC")]


def test_mappings_and_records_keep_their_names():
    assert (
        records(dict(RECORDS)) == records(SeqRecord(Seq(bases), name) for name, bases in RECORDS) == RECORDS
    )
    assert records(SeqRecord(Seq("ACGT"), "alone")) == [("alone", "ACGT")]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("genome.fa", r"pass Path\('genome.fa'\)"),
        ({"p53": "MEEPQ"}, "sequence p53, position 2.*protein"),
        (["ACGT", None], "found None"),
        (np.array([0, 7]), "codes from 0 to 7"),
        (np.full((2, 9, 4), 0.2), "fractions"),
        (pd.DataFrame({"a": ["ACGT"]}), "DataFrame"),
    ],
)
def test_bad_forms_in_memory(given, message):
    with pytest.raises(InputError, match=message):
        read_sequences(given)
