import gzip
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest

import fastpwm
from fastpwm import FastpwmWarning, FormatError, InputError, Scanner, read_regions
from fastpwm.scanning.output import position_order
from fastpwm.scanning.output.writing import write_scan
from fastpwm.scanning.search import Search
from tests.genomes import MOTIFS, random_genome, random_regions, save

GENOME = random_genome()
REGIONS = random_regions(GENOME)


def listed(regions):
    chroms = [regions.chroms[index] for index in regions.chrom_index]
    return list(zip(chroms, regions.start.tolist(), regions.end.tolist(), regions.names, strict=True))


def read(tmp_path, content):
    (path := tmp_path / "regions.bed").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    return read_regions(path)


@pytest.mark.parametrize(
    "content",
    [
        "chr1\t5\t100000\ta\nchr2\t0\t9\t.\n",
        "track name=x\r\nbrowser hide all\r\n# note\r\n\r\nchr1\t5\t100000\ta\r\nchr2\t0\t9\t.",
        "chr1\t5\t100000\ta  \n \nchr2\t0\t9\t. \n",
        "chr1  5 100000 a\nchr2 0  9 .\n",
        'chrom\tchromStart\tchromEnd\tname\n"chr1"\t5\t1e+05\t"a"\n"chr2"\t0.0\t9\t""\n',
        "chr1\t5\t100000\ta\t\t\n\t\t\t\t\nchr2\t0\t9\t.\t\t\n",
        "chr1\t5\t100000\ta\t.\t+\nchr2\t0\t9\t.\t.\t-\n",
        "chr1\t5\t100000\ta\nchr2\t0\t9\t.\n".encode("utf-16"),
        gzip.compress(b"\xef\xbb\xbfchr1\t5\t100000\ta\nchr2\t0\t9\t.\n"),
    ],
)
def test_bed_as_it_is_really_saved(content, tmp_path):
    assert listed(read(tmp_path, content)) == [("chr1", 5, 100_000, "a"), ("chr2", 0, 9, "chr2:0-9")]


@pytest.mark.parametrize(
    ("rest", "score", "summit"),
    [
        ("", np.nan, 150),
        ("\t2.5", 2.5, 150),
        ("\tpeak 1\t700\t+", 700, 150),
        ("\tp\t700\t.\t8.5\t-1\t3", 8.5, 150),
        ("\tp\t700\t.\t8.5\t-1\t3\t20", 8.5, 120),
        ("\tp\t700\t.\t8.5\t-1\t3\t-1", 8.5, 150),
        ("\tp\t700\t+\t100\t200\t0", 700, 150),
        ("\tp\t700\t+\t100\t200\t0\t1\t100\t0", 700, 150),
    ],
)
def test_scores_and_summits_follow_the_kind_of_file(rest, score, summit, tmp_path):
    regions = read(tmp_path, f"chr1\t100\t200{rest}\n")
    np.testing.assert_equal((regions.score[0], regions.summit[0]), (score, summit))
    assert listed(regions.around_summits(10))[0][1:3] == (summit - 5, summit + 5)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("c\t9\t5", "ends at 5, before its start 9"),
        ("c\t-1\t5", "found the start -1"),
        ("c\t1\t5.5", "found the end 5.5"),
        ("c\t1,000\t5000", "found the start 1,000"),
        ("c\t1\t99999999999999999999", "found the end"),
        ("c\t1", "3 tab-separated columns"),
    ],
)
def test_a_wrong_line_is_named(line, problem, tmp_path):
    with pytest.raises(FormatError, match=f"line 100003: .*{problem}"):
        read(tmp_path, "#\n" + "chr1\t100\t200\n" * 100_000 + f"\n{line}\n")


def test_regions_from_python_objects():
    rows = [("1", 5, 9, "a"), ("X", 0, 3, None)]
    frame = pd.DataFrame(rows, columns=["Chromosome", "Start", "End", "Name"])
    for regions in rows, frame, pd.DataFrame(rows), frame.to_dict("list"):
        assert listed(read_regions(regions)) == [("1", 5, 9, "a"), ("X", 0, 3, "X:0-3")]
    for wrong in [("1", 5)], ["chr1:1-5"], ("1", 5, 9), {"chrom": ["1"], "start": [1, 2], "end": [3, 4]}, 3:
        with pytest.raises(InputError, match="expected"):
            read_regions(wrong)


@pytest.mark.parametrize("best", [False, True])
@pytest.mark.parametrize("form", ["fasta", "2bit"])
def test_regions_give_the_hits_of_their_sequences_in_genome_coordinates(form, best, tmp_path):
    scanner = Scanner(MOTIFS, pvalue=0.01, mask_lowercase=True)
    scanner.chunk_size = 150
    expected = scanner.scan({name: GENOME[c][s:e] for c, s, e, name in REGIONS}, best=best).to_pandas()
    places = pd.DataFrame(REGIONS).set_index(3).loc[expected.chrom]
    hits = pickle.loads(pickle.dumps(scanner.scan(save(GENOME, tmp_path, form), regions=REGIONS, best=best)))
    assert len(hits) > 50 and hits.region.tolist() == expected.chrom.tolist()
    assert hits.chrom.tolist() == places[0].tolist()
    assert hits.start.tolist() == (expected.start + places[1].to_numpy()).tolist()
    assert hits.score.tolist() == expected.score.tolist()
    streamed = scanner.stream(GENOME, regions=REGIONS, best=best)
    assert [start for batch in streamed for start in batch.start] == hits.start.tolist()


def test_changed_regions_are_reported_and_keep_their_rows():
    regions = [("1", 0, 90), ("chr2", 700, 900, "long"), ("chr9", 0, 50), ("MT", 500, 600, "lost")]
    with pytest.warns(FastpwmWarning) as caught:
        found = fastpwm.occupancy(MOTIFS, GENOME, regions=regions)
    expected = fastpwm.occupancy(MOTIFS, [GENOME["chr1"][:90], GENOME["chr2"][700:], "", ""])
    np.testing.assert_allclose(found, expected, rtol=1e-5)
    notes = [
        "1 as chr1, MT as chrM",
        "has no chr9",
        "clipped 1 of 4 regions (long)",
        "skipped 1 of 4 regions (lost)",
    ]
    assert all(note in str(warning.message) for note, warning in zip(notes, caught, strict=True))
    with pytest.raises(InputError, match=r"none of the regions' chromosomes \(I\) .* chr1, chr2"):
        fastpwm.scan(MOTIFS, GENOME, regions=[("I", 0, 9)])


def test_rna_motifs_on_minus_strand_regions_are_reported(tmp_path):
    motif = fastpwm.Motif(np.eye(4)[[0, 3, 3, 3, 0, 1, 1, 2]], rna=True)
    regions = read(tmp_path, "chr1\t0\t50\ta\t0\t+\nchr1\t0\t50\tb\t0\t-\n")
    for function in fastpwm.scan, fastpwm.occupancy:
        with pytest.warns(FastpwmWarning, match="minus strand has 1 of 2 regions"):
            function(motif, GENOME, regions=regions)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            function(motif, GENOME, regions=regions.take(regions.reverse), strand="-")


def test_no_regions_give_no_hits():
    assert len(fastpwm.scan(MOTIFS, GENOME, regions=[], pvalue=0.01, best=True).to_pandas()) == 0
    assert fastpwm.occupancy(MOTIFS, GENOME, regions=[]).shape == (0, len(MOTIFS))


@pytest.mark.parametrize("best", [False, True])
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("regions", [REGIONS, [("chr2", 400, 700), ("chr1", 9, 900), ("chr2", 0, 400)]])
def test_bed_is_sorted_and_complete_however_regions_overlap(regions, threads, best, tmp_path, monkeypatch):
    monkeypatch.setattr(position_order, "MAX_COPIES", 20)
    scanner = Scanner(MOTIFS, pvalue=0.01, threads=threads)
    scanner.chunk_size = 150
    options = {"regions": regions, "best": best, "qvalues": True, "matched_sequence": True}
    options["prior"] = [
        (name, start, start + 70, ".", 1 + start) for name in GENOME for start in range(0, 3000, 90)
    ]
    write_scan(Search(scanner, GENOME, **options), tmp_path / "streamed.bed")
    scanner.scan(GENOME, **options).write(tmp_path / "whole.bed")
    streamed, whole = ((tmp_path / name).read_text().splitlines() for name in ("streamed.bed", "whole.bed"))
    assert len(whole) > 4 and sorted(streamed) == sorted(whole)
    for lines in streamed, whole:
        places = [(line.split()[0], int(line.split()[1])) for line in lines]
        assert places == sorted(places)


def test_the_commands_take_regions_and_the_genome_as_background(run, examples, tmp_path):
    genome = {"chr1": "GC" * 30 + "CACGTG" + "GC" * 30, "chr2": "A" * 900}
    (tmp_path / "peaks.bed").write_text("1\t50\t200\tpeak\n")
    inputs = examples / "motifs.jaspar", save(genome, tmp_path, "gzip"), "--regions", tmp_path / "peaks.bed"
    result = run("scan", *inputs, "--select", "MAX", "--background", "auto", "--strand", "+", "--best")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        hit = fastpwm.scan(
            MOTIFS["MAX"], genome, background=fastpwm.estimate_background(genome), strand="+", best=True
        )
    assert result.rows[0][-1] == "region" and result.rows[1][:2] + result.rows[1][-1:] == [
        "chr1",
        "60",
        "peak",
    ]
    assert float(result.rows[1][4]) == pytest.approx(hit.score[0], abs=1e-3)
    assert all(words in result.err for words in ("1 as chr1", "clipped 1 of 1", "in 1 region (76 bases"))
    assert [row[0] for row in run("occupancy", *inputs).rows] == ["sequence", "peak"]
    assert run("scan", *inputs, "-o", tmp_path / "peaks.bed").failed_with("both an input and the output")
