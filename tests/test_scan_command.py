import gzip
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import fastpwm
from tests.generators import dna

pytestmark = pytest.mark.filterwarnings("ignore::fastpwm.FastpwmWarning")
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
SCAN = [sys.executable, "-m", "fastpwm", "scan"]


@pytest.fixture
def inputs(examples):
    return examples / "motifs.jaspar", examples / "chr20_slice.fa"


def test_the_table_holds_the_librarys_hits(run, inputs):
    result, hits = run("scan", *inputs), fastpwm.scan(fastpwm.read_motifs(inputs[0]), inputs[1])
    assert result.rows[0] == ["chrom", "start", "end", "motif", "score", "strand", "pvalue", "name"]
    for name, *cells in zip(*result.rows, strict=True):
        if name in ("score", "pvalue"):
            np.testing.assert_allclose(np.array(cells, float), hits[name], rtol=1e-3)
        else:
            assert cells == [str(value) for value in hits[name]]
    assert f"{len(hits)} hits" in result.err
    assert "(MAX) cannot reach" in result.err
    assert run("scan", *inputs, "--quiet").err == ""


def test_the_extension_sets_format_and_compression(run, inputs, tmp_path):
    table = run("scan", *inputs).rows[1:]
    assert run("scan", *inputs, "-o", tmp_path / "hits.bed.gz").status == 0
    bed = [
        line.split("\t")
        for line in gzip.decompress((tmp_path / "hits.bed.gz").read_bytes()).decode().splitlines()
    ]
    assert [(*row[:4], row[5]) for row in bed] == [(*row[:4], row[5]) for row in table]
    assert all(0 <= int(row[4]) <= 1000 for row in bed)


def test_skewed_composition_points_to_auto(run, inputs, tmp_path):
    (path := tmp_path / "rich.fa").write_text(">rich\n" + dna(np.random.default_rng(0), 5000, gc=0.2))
    assert "try --background auto" in run("scan", inputs[0], path).err
    assert "try --background auto" not in run("scan", inputs[0], path, "--background", "auto").err


def test_standard_input_is_spooled_for_the_background(run, inputs):
    packed = gzip.compress(inputs[1].read_bytes())
    piped = subprocess.run([*SCAN, inputs[0], "-", "--background", "auto"], input=packed, capture_output=True)
    assert piped.stdout.decode() == run("scan", *inputs, "--background", "auto").out


@pytest.mark.parametrize(
    ("motifs", "sequences", "options", "words"),
    [
        (None, "truncated", [], ["cut short"]),
        (None, b"just some notes\n", [], ["line 1", "FASTA"]),
        (None, b">p\nMKVLAQ\n", [], ["line 2", "protein"]),
        (b"", None, [], ["motifs.txt"]),
        (b">m\nA [1 2]\nC [1 2]\nG [1]\nT [1 2]\n", None, [], ["line 4"]),
        (b">m\nA [1 nan]\nC [1 2]\nG [1 2]\nT [1 2]\n", None, [], ["line"]),
        (b">m\nA [10 -2]\nC [1 20]\nG [1 2]\nT [1 2]\n", None, [], ["negative"]),
        ("swapped", None, [], ["sequences"]),
        (None, None, ["--pvalue", "2"], ["p-value"]),
        (None, None, ["--pvalue", "1e-3", "--score", "5"], ["only one"]),
        (None, None, ["--threads", "0"], ["--threads"]),
        (None, None, ["--select", "NOSUCH"], ["NOSUCH"]),
    ],
)
def test_bad_input_gives_one_line_and_harms_no_file(run, inputs, tmp_path, motifs, sequences, options, words):
    contents = [path.read_bytes() for path in inputs]
    if sequences == "truncated":
        sequences = gzip.compress(contents[1] * 20)[:-5000]
    if motifs == "swapped":
        sequences, motifs = contents
    (tmp_path / "motifs.txt").write_bytes(contents[0] if motifs is None else motifs)
    (tmp_path / "seqs").write_bytes(sequences or contents[1])
    (old := tmp_path / "hits.tsv").write_text("old")
    result = run("scan", tmp_path / "motifs.txt", tmp_path / "seqs", "-o", old, *options)
    assert result.failed_with(*words), result.err
    assert old.read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("which", [0, 1])
def test_an_input_is_never_overwritten(run, inputs, tmp_path, which):
    copies = [tmp_path / path.name for path in inputs]
    for copy, path in zip(copies, inputs, strict=True):
        copy.write_bytes(path.read_bytes())
    os.link(copies[which], tmp_path / "alias")
    assert run("scan", *copies, "-o", tmp_path / "alias").failed_with("both an input and the output")
    assert copies[which].read_bytes() == inputs[which].read_bytes()


@posix
def test_a_failed_write_keeps_the_old_file(inputs, tmp_path):
    (old := tmp_path / "hits.tsv").write_text("old")
    limited = ["sh", "-c", 'ulimit -f 8; exec "$@"', "sh", *SCAN, *inputs, "--pvalue", "0.01", "-o", old]
    result = subprocess.run(limited, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, f"fastpwm: error: {old}: File too large\n")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk(inputs):
    with open("/dev/full", "wb") as full:
        result = subprocess.run([*SCAN, *inputs], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (1, "fastpwm: error: No space left on device\n")


@posix
def test_a_closed_pipe_ends_quietly(inputs):
    with subprocess.Popen(
        [*SCAN, *inputs, "--pvalue", "1"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as scan:
        assert scan.stdout.readline().startswith(b"chrom")
        scan.stdout.close()
        assert (scan.stderr.read(), scan.wait()) == (b"", 0)


@posix
@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupted_scan_leaves_no_file(inputs, tmp_path, stop, status):
    with subprocess.Popen(
        [*SCAN, inputs[0], "-", "-o", tmp_path / "hits.tsv"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as scan:
        scan.stdin.write(inputs[1].read_bytes() * 30)
        while not list(tmp_path.iterdir()):
            time.sleep(0.01)
        scan.send_signal(stop)
        assert b"Traceback" not in scan.communicate()[1]
    assert (scan.returncode, list(tmp_path.iterdir())) == (status, [])
