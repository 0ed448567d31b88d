import numpy as np
import py2bit
import pytest

from fastpwm import FormatError, InputError, read_sequences
from fastpwm._kernels import ranges
from fastpwm.io import genome as genomes
from fastpwm.io.genome import Genome, match_names
from tests.genomes import FORMS, fasta_text, random_genome, save

GENOME = random_genome(lengths=[("chr1", 150_001), ("chr2", 777), ("empty", 0), ("chrM", 120)])


def letters(sequence, mask=False):
    return sequence.translate(str.maketrans("acgtn", "NNNNN" if mask else "ACGTN"))


@pytest.mark.parametrize("mask", [False, True])
@pytest.mark.parametrize("form", [*FORMS, "memory"])
def test_fetching_gives_the_slices_with_n_outside(form, mask, tmp_path):
    genome = Genome(GENOME if form == "memory" else save(GENOME, tmp_path, form), mask_lowercase=mask)
    assert dict(zip(genome.names, genome.lengths, strict=True)) == {k: len(v) for k, v in GENOME.items()}
    rng = np.random.default_rng(1)
    chroms = rng.integers(-1, 4, 500)
    starts = rng.integers(-50, genome.lengths[chroms] + 50)
    ends = starts + rng.choice([0, 1, 7, 60, 300, 70_000], 500, p=[0.1, 0.1, 0.2, 0.3, 0.28, 0.02])
    padded = ["N" * 50 + letters(text, mask) + "N" * 80_000 for text in [*GENOME.values(), ""]]
    expected = [padded[c][s + 50 : e + 50] for c, s, e in zip(chroms, starts, ends, strict=True)]
    assert list(genome.fetch(chroms, starts, ends)) == expected
    assert len(list(tmp_path.iterdir())) <= 1  # nothing is written beside the genome


@pytest.mark.parametrize("batch", [121, 778, 5000])
def test_a_genome_streams_in_batches_that_end_anywhere(batch, tmp_path, monkeypatch):
    monkeypatch.setattr(genomes, "BATCH_SIZE", batch)
    small = dict(reversed(random_genome().items()))
    sequences = read_sequences(save(small, tmp_path, "2bit"))
    assert dict(zip(sequences.names, sequences, strict=True)) == {k: letters(v) for k, v in small.items()}


def test_the_test_genome_is_2bit_as_another_reader_knows_it(tmp_path):
    other = pytest.importorskip("Bio.SeqIO").parse(save(GENOME, tmp_path, "2bit"), "twobit")
    assert {record.id: str(record.seq) for record in other} == GENOME


@pytest.mark.parametrize("form", ["fasta", "bgzip"])
def test_an_index_from_samtools_is_used(form, tmp_path, monkeypatch):
    path = save({k: v for k, v in GENOME.items() if v}, tmp_path, form)
    pytest.importorskip("pysam").faidx(str(path))
    monkeypatch.setattr(ranges, "Indexer", None)
    assert Genome(path).sequence("2", 55, 700) == letters(GENOME["chr2"][55:700])


@pytest.mark.parametrize(
    "index",
    [
        "a\t8\t17\t4\t5\n",
        "a\t6\t17\t4\t5\nb\t4\t44\t4\t5\n",
        "b\t8\t17\t4\t5\na\t4\t44\t4\t5\n",
        "a\t8\t17\t4\t5\nb\t400\t44\t4\t5\n",
        "a\t8\t17\n",
        "nonsense",
        "",
    ],
)
def test_an_index_that_does_not_fit_is_ignored(index, tmp_path):
    (tmp_path / "g.fa").write_bytes(fasta_text({"a": "ACGTTTGA", "b": "CCGA"}, 4))
    (tmp_path / "g.fa.fai").write_text(index)
    genome = Genome(tmp_path / "g.fa")
    assert (genome.sequence("a"), genome.sequence("b")) == ("ACGTTTGA", "CCGA")
    assert (tmp_path / "g.fa.fai").read_text() == index


@pytest.mark.parametrize("form", ["gzip", "bgzip", "2bit"])
@pytest.mark.parametrize("kept", [20, 1000, -28])
def test_a_file_cut_short_is_an_error(form, kept, tmp_path):
    path = save(GENOME, tmp_path, form)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(FormatError, match="cut short"):
        read_sequences(Genome(path))


def test_other_text_and_repeated_names_are_refused(tmp_path):
    with pytest.raises(FormatError, match="other text in p:0-6"):
        Genome(save({"p": "MKLEFQ"}, tmp_path)).sequence("p")
    (tmp_path / "twice.fa").write_text(">a\nAC\n>a\nGT\n")
    with pytest.raises(InputError, match="several sequences named a"):
        Genome(tmp_path / "twice.fa")


def test_names_match_exactly_first_and_then_without_the_prefix():
    wanted = ["1", "chr1", "Chr2", "MT", "chrX", "3"]
    assert match_names(wanted, ["chr1", "1", "2", "chrM", "X"]).tolist() == [1, 0, 2, 3, 4, -1]


def test_2bit_is_read_as_py2bit_reads_it(tmp_path):
    (path := tmp_path / "genome.2bit").write_bytes(FORMS["2bit"](GENOME))
    with py2bit.open(str(path), True) as theirs:
        for mask in (False, True):
            ours = Genome(path, mask_lowercase=mask).sequence("chr1", 3, 9001)
            assert ours == letters(theirs.sequence("chr1", 3, 9001), mask)
