import gzip
import shutil
import subprocess
import sys
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
import scipy.io

import fastpwm
from fastpwm import Scanner
from fastpwm.scanning.output import matrix as matrices
from fastpwm.scanning.output.formats import FORMATS
from fastpwm.scanning.search import Search
from tests.genomes import MOTIFS, random_genome, random_regions, save

GENOME = random_genome()
REGIONS = random_regions(GENOME)
#: FIMO's built-in background.
FIMO = "0.281774,0.222020,0.228876,0.267330"


@pytest.fixture
def inputs(examples, tmp_path):
    (tmp_path / "regions.bed").write_text("".join("\t".join(map(str, row)) + "\n" for row in REGIONS))
    return (
        examples / "motifs.jaspar",
        save(GENOME, tmp_path),
        "--pvalue",
        0.01,
        "--regions",
        tmp_path / "regions.bed",
    )


@pytest.fixture
def hits():
    return fastpwm.scan(MOTIFS, GENOME, regions=REGIONS, pvalue=0.01, qvalues=True, matched_sequence=True)


@pytest.mark.parametrize("options", [{}, {"best": True}, {"best": True, "pvalue": 1}])
def test_matched_sequences_read_like_the_motif(options, monkeypatch):
    monkeypatch.setattr("fastpwm.scanning.search.chunk_limits", lambda _: (100, 2))
    scanner = Scanner(MOTIFS, pvalue=options.pop("pvalue", 0.005))
    scanner.chunk_size = 100
    hits = scanner.scan(GENOME, matched_sequence=True, **options)
    assert (
        set(hits.strand) == {"+", "-"}
        and hits.start.tolist() == scanner.scan(GENOME, **options).start.tolist()
    )
    for hit in hits[::-1].to_pandas().itertuples():
        site = GENOME[hit.chrom][hit.start : hit.end].upper()
        assert hit.matched_sequence == (
            site if hit.strand == "+" else site[::-1].translate(str.maketrans("ACGT", "TGCA"))
        )


@pytest.mark.parametrize("strand", ["both", "+"])
def test_qvalues_are_benjamini_hochberg_over_each_motifs_windows(strand):
    from scipy.stats import false_discovery_control

    genome = GENOME | {"planted": "N".join(motif.consensus * 12 for motif in MOTIFS)}
    every = fastpwm.scan(MOTIFS, genome, pvalue=1, strand=strand)
    scanner = Scanner(MOTIFS, pvalue=0.01, strand=strand)
    scanner.chunk_size, scanner._capacity = 500, 1
    hits = scanner.scan(genome, qvalues=True)
    assert hits.qvalue.min() < 0.1
    for index in range(len(MOTIFS)):
        pvalues, own = every.pvalue[every.motif_index == index], hits[hits.motif_index == index]
        expected = false_discovery_control(np.append(own.pvalue, np.ones(len(pvalues) - len(own))))
        np.testing.assert_allclose(own.qvalue, expected[: len(own)])
    best = scanner.scan(genome, qvalues=True, best=True)
    assert best.qvalue.tolist() == hits.best().qvalue.tolist()


def test_a_missing_column_names_its_option():
    with pytest.raises(AttributeError, match="qvalues=True"):
        _ = fastpwm.scan(MOTIFS, "ACGT", pvalue=0.01).qvalue


@pytest.mark.parametrize("name", ["hits.tsv", "hits.parquet", "hits.arrow"])
def test_tables_hold_the_hits(name, run, inputs, hits, tmp_path, monkeypatch):
    monkeypatch.setattr("fastpwm.io.arrow.ROW_GROUP", 50)
    monkeypatch.setattr(
        "fastpwm.scanning.search.Search.chunks", lambda self: self._watch(self.source.chunks(300, 40))
    )
    read = {"tsv": pd.read_table, "parquet": pd.read_parquet, "arrow": pd.read_feather}[name.split(".")[1]]
    assert run("scan", *inputs, "--qvalues", "--matched-sequence", "-o", tmp_path / name).status == 0
    hits.write(tmp_path / f"own-{name}")
    for found in read(tmp_path / name), read(tmp_path / f"own-{name}"), hits.to_arrow().to_pandas():
        pd.testing.assert_frame_equal(
            found.astype(object), hits.to_pandas().astype(object), rtol=1e-3, atol=1e-4
        )


@pytest.mark.parametrize("format", FORMATS)
def test_no_hits_give_a_file_with_the_same_columns(format, run, examples, hits, tmp_path):
    (tmp_path / "none.fa").write_text(">a\nNNNN\n")
    path = tmp_path / f"none.{format}"
    assert run("scan", examples / "motifs.jaspar", tmp_path / "none.fa", "--best", "-o", path).status == 0
    if format in ("parquet", "arrow"):
        assert (pd.read_parquet if format == "parquet" else pd.read_feather)(path).shape == (0, 8)
    else:
        assert len(path.read_text().splitlines()) == (format != "bed")


def test_parquet_goes_to_a_pipe_without_importing_pandas(inputs, hits):
    import pyarrow.parquet

    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "fastpwm",
        "scan",
        *map(str, inputs),
        "--format",
        "parquet",
    ]
    done = subprocess.run(command, capture_output=True, check=True)
    assert pyarrow.parquet.read_table(pyarrow.BufferReader(done.stdout)).num_rows == len(hits)
    assert b" pandas\n" not in done.stderr


def test_fimo_counts_from_one(run, inputs, hits):
    header, *rows = run("scan", *inputs, "--format", "fimo").rows
    assert header[2:6] + header[7:] == [
        "sequence_name",
        "start",
        "stop",
        "strand",
        "p-value",
        "q-value",
        "matched_sequence",
        "region",
    ]
    columns = hits.motif, hits.name, hits.chrom, hits.start + 1, hits.end, hits.strand
    assert [row[:6] for row in rows] == [list(map(str, row)) for row in zip(*columns, strict=True)]
    assert [row[8:10] for row in rows] == [["", site] for site in hits.matched_sequence]


def test_gff3_escapes_names(tmp_path):
    motif = fastpwm.Motif(np.eye(4)[[2, 0, 3, 0, 0]], id="a;b=c", name="50%,x&y\tz")
    fastpwm.scan(motif, {">c 1": "CCTTATC"}, pvalue=1e-3, matched_sequence=True).write(tmp_path / "hits.gff")
    version, line = (tmp_path / "hits.gff").read_text().splitlines()
    *fields, attributes = line.split("\t")
    assert version == "##gff-version 3"
    assert fields == ["%3Ec%201", "fastpwm", "nucleotide_motif", "3", "7", "30.1029", "-", "."]
    found = {key: unquote(value) for key, value in (pair.split("=") for pair in attributes.split(";"))}
    assert (found["Name"], found["Alias"], found["sequence"]) == (motif.id, motif.name, "GATAA")


@pytest.mark.skipif(
    not (shutil.which("tabix") and shutil.which("bedtools")), reason="needs tabix and bedtools"
)
@pytest.mark.parametrize(("format", "preset"), [("bed", "bed"), ("gff3", "gff")])
def test_tabix_and_bedtools_take_the_output(format, preset, run, inputs, tmp_path):
    def tool(*arguments):
        done = subprocess.run(arguments, capture_output=True, text=True, check=True)
        assert not done.stderr
        return done.stdout.splitlines()

    path = tmp_path / f"hits.{format}.gz"
    assert run("scan", *inputs, "--pvalue", 0.2, "-o", path).status == 0
    hits = fastpwm.scan(MOTIFS, GENOME, regions=REGIONS, pvalue=0.2)
    tool("tabix", "-p", preset, path)
    inside = (hits.chrom == "chr1") & (hits.end > 1000) & (hits.start < 1200)
    assert len(tool("tabix", path, "chr1:1001-1200")) == inside.sum() > 0
    lines = [line for line in gzip.decompress(path.read_bytes()).decode().splitlines() if line[0] != "#"]
    assert tool("bedtools", "intersect", "-sorted", "-u", "-a", path, "-b", path) == lines


@pytest.mark.parametrize("values", ["counts", "scores"])
def test_the_matrix_summarises_the_hits(values, run, inputs, hits, tmp_path):
    expected = np.zeros((len(REGIONS), len(MOTIFS)))
    if values == "counts":
        np.add.at(expected, (hits.record, hits.motif_index), 1)
    else:
        for row in np.argsort(hits.score):
            expected[hits.record[row], hits.motif_index[row]] = hits.score[row]
    found = fastpwm.hit_matrix(MOTIFS, GENOME, regions=REGIONS, pvalue=0.01, matrix=values)
    np.testing.assert_allclose(found.values.toarray(), expected, rtol=1e-6)
    assert (found.rows, found.columns) == ([row[3] for row in REGIONS], [motif.id for motif in MOTIFS])

    assert run("scan", *inputs, "--matrix", values, "-o", tmp_path / "m.mtx.gz").status == 0
    np.testing.assert_allclose(scipy.io.mmread(tmp_path / "m.mtx.gz").toarray(), expected, atol=1e-4)
    assert (tmp_path / "m.rows.tsv").read_text().split() == found.rows
    assert (tmp_path / "m.columns.tsv").read_text().split()[::2] == found.columns

    scanner = Scanner(MOTIFS, pvalue=0.01)
    scanner.chunk_size, scanner._capacity = 70, 1
    matrices.write_matrix(Search(scanner, GENOME, regions=REGIONS), tmp_path / "split.mtx", values)
    assert (tmp_path / "split.mtx").read_bytes() == gzip.decompress((tmp_path / "m.mtx.gz").read_bytes())


def test_a_matrix_is_refused_in_other_formats(run, inputs, tmp_path):
    assert run("scan", *inputs, "--matrix", "counts", "-o", tmp_path / "m.h5ad").failed_with(".mtx")
    assert run("scan", *inputs, "--matrix", "counts", "--format", "bed").failed_with("--format")


def test_own_thresholds_score_as_homer_does(run, tmp_path):
    table = [[997, 1, 1, 1], [100, 600, 200, 100], [1, 1, 997, 1], [300, 100, 100, 500], [100, 100, 100, 700]]
    rows = "".join("\t".join(str(value / 1000) for value in row) + "\n" for row in table)
    second_best = np.log(np.array([0.997, 0.6, 0.997, 0.3, 0.7]) / 0.25).sum()
    (tmp_path / "s.fa").write_text(">s\nACGTTNACGATNAGGTT\n")
    for shift, starts in (-1e-4, ["0", "6"]), (1e-4, ["0"]):
        (tmp_path / "m.motif").write_text(f">ACGTT\tm\t{second_best + shift}\n{rows}")
        options = "--own-thresholds", "--background", "0.4,0.1,0.1,0.4", "--strand", "+"
        found = run("scan", tmp_path / "m.motif", tmp_path / "s.fa", *options).rows[1:]
        assert [row[1] for row in found] == starts
        assert float(found[0][4]) * np.log(2) == pytest.approx(second_best + np.log(0.5 / 0.3), abs=1e-3)
    motif, options = fastpwm.read_motifs(tmp_path / "m.motif"), {"own_thresholds": True, "strand": "+"}
    in_peak = fastpwm.peak_sites(motif, ["ACGTT"], **options).score[0]
    in_allele = fastpwm.allele_effects(motif, ["ACGTT"], ["ACGAT"], **options)["ref_score"][0]
    assert in_peak == in_allele == pytest.approx(float(found[0][4]), abs=1e-3)


@pytest.mark.parametrize(("name", "strand"), [("results.tsv", "both"), ("results-norc.tsv", "+")])
def test_fimos_own_example_is_reproduced(name, strand, run, shared, tmp_path):
    folder = shared / "motifs/fimo/mexr"
    files = folder / "prodoric_mx000001_meme.txt", folder / "mibig-genes.fna"
    run("scan", *files, "--background", FIMO, "--strand", strand, "--qvalues", "-o", tmp_path / "hits.fimo")
    ours, theirs = (
        pd.read_table(path, comment="#").sort_values(["sequence_name", "start", "strand"], ignore_index=True)
        for path in (tmp_path / "hits.fimo", folder / name)
    )
    numbers = ["score", "p-value", "q-value"]
    pd.testing.assert_frame_equal(ours.drop(columns=numbers), theirs.drop(columns=numbers))
    np.testing.assert_allclose(ours.score, theirs.score, atol=0.02)
    # FIMO rounds scores, which moves a p-value most where many sites nearly tie.
    distribution = fastpwm.score_distribution(fastpwm.read_motifs(files[0]), background=FIMO, strand=strand)
    low, high = (distribution.pvalue(ours.score + gap) for gap in (0.05, -0.05))
    assert theirs["p-value"].between(0.995 * low, 1.005 * high).all()  # it prints three digits
    np.testing.assert_allclose(*(table["q-value"] / table["p-value"] for table in (ours, theirs)), rtol=0.02)
