import gzip
import subprocess
import sys

import pandas as pd
import pytest

from fastpwm import InputError
from fastpwm.io import variants as reader
from fastpwm.io.variants import read_variants

HEADER = (
    "##fileformat=VCFv4.2\n##contig=<ID=1>\n##contig=<ID=2>\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
)
BODY = "1\t4\trs1\tA\tC,AT\t.\t.\t.\n2\t3\t.\tGC\tG\t.\t.\t.\n1\t9\tsv\tC\t<DEL>\t.\t.\t.\n"
ALLELES = [
    ("1", 4, "rs1", "A", "C"),
    ("1", 4, "rs1", "A", "AT"),
    ("2", 3, ".", "GC", "G"),
    ("1", 9, "sv", "C", "<DEL>"),
]
VCF = HEADER + BODY
TABLE = 'SNP,Chr,Position,Ref,Alt\nrs1,1,4,A,"C,AT"\n,2,3,GC,G\nsv,1,9,C,<DEL>\n'


def alleles(source):
    rows = []
    for batch in read_variants(source):
        chroms = batch.chroms.take(batch.chrom_index)
        rows += zip(chroms, batch.pos.tolist(), batch.id, batch.ref, batch.alt, strict=True)
    return rows


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "genome.fa").write_text(">1\nCCGATAACC\n>2\nTTGCATaaTT\n")
    (tmp_path / "in.vcf").write_text(VCF)
    return tmp_path


@pytest.mark.parametrize("block", [7, 1 << 20])
@pytest.mark.parametrize(
    "content",
    [
        VCF.encode(),
        BODY.encode(),
        gzip.compress(VCF.encode()),
        VCF.replace("\n", "\r\n").encode("utf-8-sig"),
        VCF.replace("\t.\t.\t.", "").replace("\n", "\r\n\r\n").rstrip().encode(),
        VCF.replace("\t.\n", "\t.\tGT" + "\t0|1" * 500 + "\n").encode(),
        VCF.encode("utf-16"),
        TABLE.encode(),
    ],
    ids=["plain", "headerless", "gzip", "windows", "five-columns", "samples", "utf-16", "table"],
)
def test_forms_of_a_file_read_alike(content, block, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_BYTES", block)
    (path := tmp_path / "variants").write_bytes(content)
    assert alleles(path) == ALLELES


def test_tables_in_memory_and_without_a_header(tmp_path):
    frame = pd.DataFrame(ALLELES, columns=["CHROM", "POS", "ID", "REF", "ALT"])
    assert alleles(frame) == alleles([(c, p, r, a, i) for c, p, i, r, a in ALLELES]) == ALLELES
    (path := tmp_path / "four.tsv").write_text("chr1\t4\tA\tC\nchr2\t3\tGC\tG\n")
    assert alleles(path) == [("chr1", 4, ".", "A", "C"), ("chr2", 3, ".", "GC", "G")]
    with pytest.raises(InputError, match="row 2 of the table: found the ALT '-'"):
        alleles([("1", 4, "A", "C"), ("1", 5, "T", "-")])
    with pytest.raises(InputError, match="expected variants"):
        alleles([("1", 4)])


@pytest.mark.parametrize("samples", [False, True])
def test_bcf(samples, folder, run):
    import pysam

    fields = '##INFO=<ID=END,Number=1,Type=Integer,Description="">\n'
    fields += '##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n'
    content = VCF.replace("#CHROM", f"{fields}#CHROM")
    if samples:
        content = content.replace("INFO\n", "INFO\tFORMAT\tone\n").replace(".\n", ".\tGT\t0|1\n")
    (folder / "in.vcf").write_text(content)
    with (
        pysam.VariantFile("in.vcf") as source,
        pysam.VariantFile("in.bcf", "wb", header=source.header) as out,
    ):
        for record in source:
            out.write(record)
    assert alleles("in.bcf") == ALLELES
    (folder / "cut.bcf").write_bytes((folder / "in.bcf").read_bytes()[:-40])
    assert run("variants", "GATAA", "genome.fa", "cut.bcf").failed_with("cut.bcf", "cut short")


def test_the_table_and_summary(folder, run):
    result = run("variants", "GATAA", "genome.fa", "in.vcf")
    assert result.rows[0][:8] == ["chrom", "pos", "id", "ref", "alt", "motif", "ref_score", "alt_score"]
    assert [row[:5] + row[8:9] + row[10:11] for row in result.rows[1:]] == [
        ["1", "4", "rs1", "A", "C", "-1.0000", "loss"],
        ["1", "4", "rs1", "A", "AT", "-1.0000", "loss"],
        ["2", "3", ".", "GC", "G", "1.0000", "gain"],
    ]
    assert "skipped 1 of 4 alleles that are symbolic" in result.err and "1 gained, 2 lost" in result.err
    masked = run("variants", "GATAA", "genome.fa", "in.vcf", "--mask-lowercase", "--quiet")
    assert masked.rows == result.rows[:3] and "gained" not in masked.err


@pytest.mark.parametrize("content", [VCF, TABLE], ids=["vcf", "table"])
def test_standard_input(content, folder, run):
    command = [sys.executable, "-m", "fastpwm", "variants", "GATAA", "genome.fa", "-"]
    piped = subprocess.run(command, input=content, capture_output=True, text=True, check=True)
    assert piped.stdout == run("variants", "GATAA", "genome.fa", "in.vcf").out


def test_the_extension_sets_the_format(folder, run, monkeypatch):
    monkeypatch.setattr("fastpwm.scanning.variants.scorer.TASK_ROWS", 0.5)
    command = "variants", "GATAA", "genome.fa", "in.vcf", "-o"
    for name, read in {
        "a.tsv.gz": pd.read_table,
        "a.parquet": pd.read_parquet,
        "a.arrow": pd.read_feather,
    }.items():
        assert run(*command, name).status == 0
        assert read(name)[["alt", "effect"]].values.tolist() == [["C", "loss"], ["AT", "loss"], ["G", "gain"]]
    assert run(*command, "a.bed").failed_with("cannot be written as bed")


def test_no_variants_give_a_header(folder, run):
    (folder / "in.vcf").write_text(HEADER)
    result = run("variants", "GATAA", "genome.fa", "in.vcf", "--background", "auto")
    assert (result.status, len(result.rows)) == (0, 1)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (VCF + "1\t4\trs1\tA\n", ["line 8", "missing column"]),
        (VCF + "1\t4.5\t.\tA\tC\n", ["line 8", "whole number"]),
        (VCF + "1\t4\t.\tA\tC,\n", ["line 8", "ALT ''"]),
        (VCF + "1\t4\t.\t{x}\tC\n", ["line 8", "REF '{x}'"]),
        (HEADER + "1\t1\t.\tT\tA\n" * 9, ["9 of 9", "assembly"]),
        ("chrom\tstart\tend\tref\talt\n1\t3\t4\tA\tC\n", ["no column pos"]),
        ("1\t3\t4\tA\tC\n", ["no column chrom"]),
        (">1\nACGT\n", ["FASTA"]),
        ("", ["no rows"]),
    ],
)
def test_bad_variants_give_one_line_and_no_file(content, words, folder, run):
    (folder / "in.vcf").write_text(content)
    assert run("variants", "GATAA", "genome.fa", "in.vcf", "-o", "out.tsv").failed_with(*words)
    assert not (folder / "out.tsv").exists()


def test_inputs_are_not_overwritten(folder, run):
    assert run("variants", "GATAA", "genome.fa", "in.vcf", "-o", "in.vcf").failed_with("both an input")
    assert run("alleles", "GATAA", "-", "-").failed_with("standard input")


def test_alleles(folder, run):
    (folder / "other.fa").write_text(">a\nCCGATTACC\n>b\nTTGCATAATA\n")
    assert [row[:5] for row in run("alleles", "GATAA", "genome.fa", "other.fa", "--all").rows[1:]] == [
        ["1", "6", ".", "A", "T"],
        ["2", "10", ".", "T", "A"],
    ]


def test_mutagenesis(folder, run):
    (folder / "site.bed").write_text("1\t1\t8\n")
    command = "mutagenesis", "GATAA", "genome.fa"
    result = run(*command, "--regions", "site.bed", "--plot", "site.png")
    assert [row[10] for row in result.rows[1:]] == ["none"] * 3 + ["loss"] * 15 + ["none"] * 3
    assert (folder / "site.png").read_bytes().startswith(b"\x89PNG")
    assert len(run(*command, "--regions", "site.bed", "--passing").rows) == 16
    refused = run(*command, "--plot", "both.png")
    assert refused.failed_with("one sequence or region") and not refused.out


def test_dbsnp_rows(shared):
    rows = alleles(shared / "data" / "variants" / "variation_demo_set.vcf")
    assert len(rows) == 16 and rows[-1] == ("1", 30923, "rs806731", "G", "T")
