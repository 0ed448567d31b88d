"""Damaged files give a value or an InputError. FASTPWM_EXAMPLES scales the number of tries."""

import gzip
import io
import json
import math
import random
import re
import tarfile
import zipfile

import pytest
from hypothesis import settings

import fastpwm
from fastpwm import InputError
from fastpwm.io import bgzf
from fastpwm.io.backgrounds import read_background
from fastpwm.io.bed import read_regions
from fastpwm.io.genome import Genome
from fastpwm.io.model_file import format_document
from fastpwm.io.motifs.sites import read_sites
from fastpwm.io.selex import read_rounds
from fastpwm.io.tables import read_table
from fastpwm.io.variants import read_variants
from fastpwm.models.chain import as_strands
from tests.genomes import MOTIFS, fasta_text, random_genome, twobit_bytes

PIECES = [
    *(bytes([byte]) for byte in b'\0\xff\x80\n\r\t ",;#>@+-.0AN[{'),
    *b'1e999 nan inf -1 1e308 99999999999999999999 null true [] {} "" \xc2\xb2 \xff\xff\xff\x7f'.split(),
]
GENOME = random_genome(lengths=[("chr1", 310), ("empty", 0), ("chr2", 41)])
FASTA = fasta_text(GENOME)
INDEX = b"chr1\t310\t20\t60\t61\nempty\t0\t357\t0\t0\nchr2\t41\t377\t41\t42\n"
COUNTS = b"sequence,r0,r1\nACGTAC,10,2\nTTGACA,3,40\nGGGTCA,0,7\n"
JASPAR = b">m1 Abc\nA [7 0 1]\nC [1 9 1]\nG [2 1 8]\nT [0 0 0]\n"
MATRIX = [[0, 1, 2, 3], [2, 0, 1, 1]]
MODELS = [MOTIFS["MAX"], fastpwm.from_consensus("TGASTCA"), fastpwm.EnergyModel(fastpwm.Terms(MATRIX))]


def mutated(content, rng):
    for _ in range(rng.randint(1, 3)):
        at, piece, lines = rng.randint(0, len(content)), rng.choice(PIECES), content.splitlines(True)
        line = rng.randint(0, len(lines))
        start, end = rng.choice([word.span() for word in re.finditer(rb'"[^"]*"|[\w.]+|$', content)])
        content = rng.choice(
            [
                content[:at],
                content[:at] + piece + content[at + rng.randint(0, 9) :],
                content[:at] + piece + content[at + len(piece) :],
                content[:at] + rng.randbytes(1) + content[at + 1 :],
                content[:start] + piece + content[end:],
                b"".join(lines[:line] + lines[line + rng.choice([-1, 1]) :]),
            ]
        )
    return content


def bgzipped(content):
    with bgzf.writing(packed := io.BytesIO()) as stream:
        stream.write(content)
    return packed.getvalue()


def zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("m.jaspar"), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def tarred(content):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo("m.jaspar")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()[:1536]


def fetch_everything(path):
    genome = Genome(path, mask_lowercase=True)
    for name in genome.names:
        genome.sequence(name, 3, 400)


def fetch_by_index(path):
    (fasta := path.with_suffix("")).write_bytes(FASTA)
    genome = Genome(fasta)
    assert {name: genome.sequence(name) for name in genome.names} == {
        name: sequence.upper() for name, sequence in GENOME.items()
    }


def score_models(path):
    for model in fastpwm.read_motifs(path):
        model.score_matrices()


CASES = {
    "FASTA genome": (fetch_everything, FASTA),
    "FASTA index": (fetch_by_index, INDEX),
    "2bit": (fetch_everything, twobit_bytes(GENOME)),
    "long 2bit": (fetch_everything, twobit_bytes(GENOME, ">", 1)),
    "bgzip": (fetch_everything, bgzipped(FASTA)),
    "gzip": (fetch_everything, gzip.compress(FASTA, mtime=0)),
    "BED": (read_regions, b"track name=x\nchr1\t5\t90\ta\t7\t-\nchr2\t0\t12\t.\t0\t+\n"),
    "narrowPeak": (read_regions, b"chr1\t5\t90\ta\t7\t.\t2.5\t3\t-1\t20\n" * 3),
    "VCF": (
        lambda path: list(read_variants(path)),
        b"##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\nchr1\t5\trs1\tA\tC,GT\nchr2\t9\t.\tAC\t<DEL>\t.\n",
    ),
    "variant table": (lambda path: list(read_variants(path)), b"chrom,pos,ref,alt\n1,5,A,C\nX,70,GT,G\n"),
    "background": (read_background, b"# order 0\nA 0.3\nC 0.2\nG 0.2\nT 0.3\n"),
    "sites": (read_sites, b"site\tweight\nTATAAT\t2\nTATGAT\t1.5\nTACAAT\t1\n"),
    "zip": (score_models, zipped(JASPAR)),
    "tar": (score_models, tarred(JASPAR)),
    "models": (score_models, json.dumps(json.loads(format_document(MODELS))).encode()),
    "table": (lambda path: read_table(path).to_pandas(), COUNTS),
    "European table": (lambda path: read_table(path).to_pandas(), b'"site";Kd\nACGT;1,5\nTTGA;1.200,0\n'),
    "aligned table": (lambda path: read_table(path).to_pandas(), COUNTS.replace(b",", b"  ")),
    "SELEX counts": (lambda path: read_rounds([path]), COUNTS),
    "SELEX reads": (lambda path: read_rounds([path]), b"ACGTAC\nTTGACA\nGGNTCA\n"),
}


@pytest.mark.filterwarnings("error", "ignore::fastpwm.FastpwmWarning")
@pytest.mark.parametrize("case", CASES)
def test_damaged_files_give_a_value_or_one_line(case, tmp_path):
    read, clean = CASES[case]
    path, rng = tmp_path / "input.fai", random.Random(case)
    path.write_bytes(clean)
    read(path)
    for _ in range(settings().max_examples):
        path.write_bytes(content := mutated(clean, rng))
        try:
            read(path)
        except InputError as error:
            assert "\n" not in str(error), content
        except Exception as error:
            raise AssertionError(f"{error!r} for {content!r}") from error


def test_a_zip_directory_that_points_before_the_file(tmp_path):
    (tmp_path / "in").write_bytes(zipped(JASPAR)[:-6] + b"\xff\xff\0\0\0\0")
    with pytest.raises(InputError, match="cannot be unpacked"):
        fastpwm.read_motifs(tmp_path / "in")


def test_a_count_beyond_any_integer(tmp_path):
    (tmp_path / "in").write_bytes(COUNTS.replace(b"40", b"9" * 20))
    with pytest.raises(InputError, match="the limit is 1e"):
        read_rounds([tmp_path / "in"])


def test_a_bad_first_site_is_not_taken_for_a_title(tmp_path):
    (tmp_path / "in").write_text("site,weight\nsee note,3\nTATAAT,2\nTATGAT,1\n")
    with pytest.raises(InputError, match="line 2"):
        read_sites(tmp_path / "in")


@pytest.mark.parametrize("row", ["chr1\t0\t90\t{}", "chr1\t0\t90\tp\t7\t.\t{}\t3,5\t-1\t20"])
@pytest.mark.parametrize(
    ("cells", "scores"), [(["0,5", "1,250", "2"], [0.5, 1.25, 2]), (["#N/A", "1.5", "2"], [math.nan, 1.5, 2])]
)
@pytest.mark.parametrize("quote", ["", '"'])
def test_region_scores_from_a_spreadsheet(row, cells, scores, quote, tmp_path):
    lines = ("\t".join(quote + field + quote for field in row.format(cell).split("\t")) for cell in cells)
    (tmp_path / "in").write_text("\n".join(lines))
    regions = read_regions(tmp_path / "in")
    assert regions.score.tolist() == pytest.approx(scores, nan_ok=True)
    assert set(regions.summit) == {20 if "p" in row else 45}


def test_an_empty_quoted_row_is_not_a_region(tmp_path):
    (tmp_path / "in").write_text('""\n"chr1"\t0\t9\n')
    assert read_regions(tmp_path / "in").end.tolist() == [9]


def test_a_strand_that_is_not_text():
    with pytest.raises(InputError, match="strand"):
        as_strands({})
