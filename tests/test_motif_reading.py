import csv
import gzip
import json
import math
import random
import tarfile
import warnings
import zipfile

import numpy as np
import pytest

from fastpwm import FastpwmWarning, FormatError, InputError, Motif, read_motifs
from fastpwm.io.motifs.reading import parse_source
from fastpwm.io.motifs.source import Source
from fastpwm.io.motifs.writing import WRITERS, format_motifs

COUNTS = np.array([[7, 1, 2, 0], [0, 9, 1, 0], [1, 1, 8, 0], [2, 0, 0, 8], [3, 4, 1, 2], [0, 1, 3, 6]])
SHARES = COUNTS / 10
SOFT = (COUNTS + 1) / 14


def tall(values, row="{}", separator="\t"):
    return "".join(
        row.format(separator.join(f"{v:g}" for v in r), n=n) + "\n" for n, r in enumerate(values, 1)
    )


def wide(values, row="{}", order="ACGT", separator=" "):
    columns = {
        base: separator.join(f"{v:g}" for v in values[:, "ACGT".index(base.upper())]) for base in order
    }
    return "".join(row.format(cells, base=base) + "\n" for base, cells in columns.items())


def parse(text, **hints):
    return parse_source(Source(text, "in.txt", "stem", **hints))


MEME = "MEME version 4\n\nMOTIF m1 Abc\nletter-probability matrix: alength= 4 w= 6 nsites= 10 E= 1e-999\n"
MEME += tall(SHARES)
JASPAR = ">m1 Abc\n" + wide(COUNTS, "{base} [ {} ]")
TRANSFAC = "AC  m1\nXX\nNA  Abc\nP0  A  C  G  T\n" + tall(COUNTS, "{n:02}  {}  N") + "XX\n//\n"
XML = '<STREME><motifs>\n<motif id="m1" alt="Abc" width="6" nsites="10">\n'
XML += (
    "".join('<pos A="{}" C="{}" G="{}" T="{}"/>\n'.format(*row) for row in SHARES)
    + "</motif></motifs></STREME>"
)
BY_BASE = {base: COUNTS[:, "ACGT".index(base)].tolist() for base in "TACG"}
UNIVERSAL = "# universalmotif version 1.2\nMOTIF1:\n  name: m1\n  altname: Abc\n  type: PPM\n  motif:\n"
WEIGHTS = "".join(
    f'<weight symbol="{base}">{{}}</weight>' for base in ("thymine", "guanine", "cytosine", "adenine")
)
XMS = "".join(f"<column>{WEIGHTS.format(*row[::-1])}</column>\n" for row in SHARES)
XMS = f"<motif><name>m1</name><weightmatrix>\n{XMS}</weightmatrix></motif>"
ALIGNACE = "AlignACE 4.0\nParameter values:\n#0\tseq\n\nMotif 1\nACGT\t0\t5\t1\nACGA\t0\t9\t0\n** *\n"

LAYOUTS = {
    "jaspar": (JASPAR, COUNTS, "m1", "Abc"),
    "jaspar, double-spaced": (JASPAR.replace("\n", "\n\n"), COUNTS, "m1", "Abc"),
    "raw pfm": (wide(COUNTS), COUNTS, "stem", ""),
    "scertf": (wide(COUNTS, "{base} | {}", "ATCG"), COUNTS, "stem", ""),
    "rsat tab": ("; made by a tool\n" + wide(COUNTS, "{base}\t|\t{}", "acgt") + "//\n", COUNTS, "stem", ""),
    "meme": (MEME, SHARES, "m1", "Abc"),
    "meme, bare": ("MOTIF m1\n\nletter-probability matrix:\n" + tall(SHARES), SHARES, "m1", ""),
    "meme, cramped": (MEME.replace("= ", "="), SHARES, "m1", "Abc"),
    "streme xml": (XML, SHARES, "m1", "Abc"),
    "transfac": (TRANSFAC, COUNTS, "m1", "Abc"),
    "prodoric": ("ID m1\nPO a t g c\n" + tall(COUNTS[:, [0, 3, 2, 1]], "{n} {} -"), COUNTS, "m1", ""),
    "swissregulon": (
        "//\nNA m1\nP0 A C G T cons inf\n" + tall(COUNTS, "0{n} {} N 0.5") + "//",
        COUNTS,
        "m1",
        "",
    ),
    "stamp": ("DE m1 Abc\n" + tall(COUNTS, "{n} {} N") + "XX\n", COUNTS, "m1", "Abc"),
    "homer": (">ACGTCT\tAbc(Zf)/x,y\t5\n" + tall(SHARES), SHARES, "Abc(Zf)/x,y", "Abc"),
    "cisbp": ("TF Name\tAbc\nMotif\tm1\nPos\tA\tC\tG\tT\n" + tall(SHARES, "{n}\t{}"), SHARES, "m1", "Abc"),
    "uniprobe": (
        "Protein: m1\tSeed k-mer: ACGT\tEnrichment Score: 0.49\n" + wide(SHARES, "{base}:\t{}"),
        SHARES,
        "m1",
        "",
    ),
    "encode": (
        ">m1 Abc\n" + "".join(f"{code} {tall([row])}" for code, row in zip("ACGTMT", SHARES, strict=True)),
        SHARES,
        "m1",
        "Abc",
    ),
    "comma in the ID": (">FOX{C1,C2}\n# WEIGHT: 3\n" + tall(COUNTS), COUNTS, "FOX{C1,C2}", ""),
    "comment inside": (">m1\n" + tall(COUNTS[:2]) + "# gap\n" + tall(COUNTS[2:]), COUNTS, "m1", ""),
    "pandas": (",A,C,G,T\n" + tall(COUNTS, "{n},{}", ","), COUNTS, "stem", ""),
    "other columns": (",A,C,G,T,note\n" + tall(COUNTS, "{n},{},ok", ","), COUNTS, "stem", ""),
    "position last": ("A C G T pos\n" + tall(COUNTS, "{} {n}"), COUNTS, "stem", ""),
    "numbered, no header": (tall(COUNTS, "{n}\t{}"), COUNTS, "stem", ""),
    "R csv": (
        '"","V1","V2","V3","V4","V5","V6"\n' + wide(COUNTS, '"{base}",{}', separator=","),
        COUNTS,
        "stem",
        "",
    ),
    "R print": ("  [,1] [,2] [,3] [,4] [,5] [,6]\n" + wide(COUNTS, "{base} {}"), COUNTS, "stem", ""),
    "decimal commas": (
        "A;C;G;T\n" + tall(SHARES, separator=";").replace(".", ",") + ";;;\n",
        SHARES,
        "stem",
        "",
    ),
    "quoted decimal commas": (
        tall(SHARES, '"{}"', '"|"').replace(".", ",").replace("|", ","),
        SHARES,
        "stem",
        "",
    ),
    "jaspar api": (json.dumps({"matrix_id": "m1", "name": "Abc", "pfm": BY_BASE}), COUNTS, "m1", "Abc"),
    "hocomoco json": (json.dumps([{"name": "m1", "tf": "Abc", "pcm": COUNTS.tolist()}]), COUNTS, "m1", "Abc"),
    "xms": (XMS, SHARES, "m1", ""),
    "universalmotif": (UNIVERSAL + tall(SHARES, "  - {}"), SHARES, "m1", "Abc"),
    "old universalmotif": (UNIVERSAL + wide(SHARES, "> {}"), SHARES, "m1", "Abc"),
    "inclusive": ("#INCLUSive Motif Model\n#ID = m1\n#Score 9\n#W = 6\n" + tall(SHARES), SHARES, "m1", ""),
    "percentages": ("pos,A,C,G,T\n" + tall(COUNTS, "{n},{}%", "%,"), COUNTS, "stem", ""),
    "data frame": ("motif,pos,A,C,G,T\n" + tall(COUNTS, "m1,{n},{}", ","), COUNTS, "m1", ""),
    "meme, from R": ("ALPHABET= A C G T\n" + MEME.replace("= 10", "= NA"), SHARES, "m1", "Abc"),
    "log probabilities": (tall(np.log(SOFT)), SOFT, "stem", ""),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_layouts(layout, encoding, tmp_path):
    text, values, id, name = LAYOUTS[layout]
    (tmp_path / "stem.x").write_text(text, encoding, newline="\n" if encoding == "utf-8" else "\r\n")
    (motif,) = read_motifs(tmp_path / "stem.x")
    assert (motif.id, motif.name, motif.kind) == (id, name, "counts" if values is COUNTS else "probabilities")
    np.testing.assert_allclose(motif.values, values, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        (tall(COUNTS, "m1 {n} {}") + tall(COUNTS, "m2 {n} {}"), ["m1", "m2"]),
        ("".join(json.dumps({"name": id, "pcm": COUNTS.tolist()}) + "\n" for id in "ab"), ["a", "b"]),
        (("log-odds matrix: w= 6\n" + tall(COUNTS * 30 - 100)) * 2, ["stem", "stem"]),
        (ALIGNACE + "Motif 2\nTTG\t0\t1\t1\n", ["Motif_1", "Motif_2"]),
    ],
)
def test_every_motif_of_a_file_is_read(text, ids):
    assert [motif.id for motif in parse(text)] == ids


@pytest.mark.parametrize("scale", [1, math.log(2), 100])
def test_log_odds_under_memes_heading(scale):
    (motif,) = parse("log-odds matrix: alength= 4 w= 6\n" + tall(np.log2(4 * SOFT) * scale))
    np.testing.assert_allclose(motif.values, np.log2(4 * SOFT), atol=1e-4)


@pytest.mark.parametrize(
    ("piece", "times", "words"),
    [("1 2 ", 300_000, "on one line"), ("\n", 5_000_001, "lines"), (">m\n", 100_001, "100,000 motifs")],
)
def test_oversized_files_are_refused_before_they_are_parsed(piece, times, words, tmp_path):
    (tmp_path / "in").write_text(JASPAR + piece * times)
    with pytest.raises(FormatError, match=words):
        read_motifs(tmp_path / "in")


def test_site_counts_metadata_and_rna_are_kept():
    (motif,) = parse(MEME.replace("\nMOTIF", "ALPHABET= ACGU\nMOTIF") + "URL http://example.org/m1\n")
    assert (motif.nsites, motif.rna, motif.consensus) == (10, True, "ACGUCU")
    assert motif.metadata == {"evalue": "1e-999", "url": "http://example.org/m1"}
    assert parse(TRANSFAC.replace("//", "CC  tax_group:plants\n//"))[0].metadata["tax_group"] == "plants"


@pytest.mark.parametrize("format", ["meme", "jaspar", "transfac"])
def test_tidy_files_read_like_untidy_ones(format, examples):
    text = format_motifs(read_motifs(examples / "motifs.jaspar"), format)
    untidy = "".join(f" {line}\n\n" for line in text.splitlines())
    for fast, slow in zip(parse(text), parse(untidy), strict=True):
        assert np.array_equal(fast.values, slow.values) and not fast.values.flags.writeable
        assert {**vars(fast), "values": None} == {**vars(slow), "values": None}


@pytest.mark.parametrize("base", [2, math.e, 10])
@pytest.mark.parametrize("background", [[0.25] * 4, [0.3, 0.2, 0.2, 0.3]])
def test_log_base_follows_from_exact_odds(base, background):
    (motif,) = parse(tall(np.log(SOFT / background) / math.log(base)))
    assert motif.kind == "log-odds"
    np.testing.assert_allclose(motif.values, np.log2(SOFT / background), atol=1e-4)


def test_ambiguous_files_name_the_option_that_settles_them():
    square = np.array([[5, 1, 0, 0], [0, 7, 2, 0], [1, 0, 9, 3], [0, 0, 0, 4]])
    energies = (COUNTS.max(axis=1, keepdims=True) - COUNTS) * 0.37
    for text, option, hints, values in [
        (tall(square), "--orientation", {"orientation": "wide"}, square.T),
        (tall(energies), "--kind", {"kind": "energies"}, energies),
        (tall(COUNTS - 3), "--log-base", {"log_base": "e"}, (COUNTS - 3) / math.log(2)),
    ]:
        with pytest.raises(FormatError, match=option):
            parse(text)
        np.testing.assert_allclose(parse(text, **hints)[0].values, values)


def test_square_matrices_follow_their_totals_or_their_neighbours():
    assert np.array_equal(parse(wide(COUNTS[:4]))[0].values, COUNTS[:4])
    uneven = COUNTS[:4] * [[1], [2], [3], [5]]
    assert np.array_equal(parse(f">a\n{wide(uneven)}>b\n{wide(COUNTS)}")[0].values, uneven)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "empty"),
        (JASPAR.replace(" 9 ", " "), 3, "5 numbers"),
        (JASPAR.replace(" 9 ", " x9 "), 3, "x9"),
        (JASPAR.replace(" 9 ", " 1_0 "), 3, "1_0"),
        (JASPAR.replace(" 9 ", " nan "), 1, "NaN"),
        (JASPAR.replace(" 9 ", " -9 "), 1, "negative"),
        (JASPAR.rpartition("T [")[0], 2, "ACG"),
        (tall(SHARES).replace("0.9", "inf"), 1, "--kind"),
        (JASPAR + ">m2\n", 6, "no matrix"),
        (">m\n" + tall(COUNTS).replace("9", "nine"), 3, "nine"),
        (tall(COUNTS) + "\n" + tall(COUNTS), 7, "empty line"),
        (tall(COUNTS * 1000).replace("000", ",000"), 1, "thousands"),
        (MEME.replace("w= 6", "w= 7"), 10, "6 rows"),
        (MEME.replace("w= 6", "w= 5"), 10, "6 rows"),
        (MEME.replace("0.9", "0.2"), 4, "sums to"),
        (MEME.replace("alength= 4", "alength= 20"), 4, "protein"),
        (MEME.replace("\nMOTIF", "ALPHABET= ACGTmh\nMOTIF"), 2, "modified-base"),
        (TRANSFAC.replace("03  ", "04  "), 7, "position 4"),
        (XML[:-20], 9, "cut short"),
        (" ".join("ACDEFGHIKLMNPQRSTVWY") + "\n" + tall(np.ones((5, 20))), 1, "protein"),
        ("pos,A,C,G,T\n" + tall(COUNTS[:, :3], "{n},{},", ","), 2, "positions and 3 columns"),
        ("0.25 " * 4 + "\n" + "0.25 " * 16, 2, "BaMM"),
        ('{"a": [1, 2]}', 1, "JSON with no motifs"),
        (UNIVERSAL.replace("PPM", "ICM"), 5, "ICM"),
        (tall(np.ones((300, 4))), 201, "limit"),
        ("<!DOCTYPE html><html></html>", 1, "web page"),
    ],
)
def test_bad_files_are_refused_with_their_line(text, line, words):
    with pytest.raises(FormatError, match=words) as caught:
        parse(text)
    assert caught.value.line == line


def test_folders_archives_and_lists(tmp_path):
    folder = tmp_path / "all"
    folder.mkdir()
    (folder / "a.jaspar").write_text(JASPAR)
    (folder / "b.gz").write_bytes(gzip.compress(MEME.encode()))
    (folder / "README").write_text("These are motifs.\n")
    (folder / "withheld.txt").write_text("Pos\tA\tC\tG\tT\n")
    (folder / "logo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\x81\x8d\x90")
    with (
        zipfile.ZipFile(tmp_path / "all.zip", "w") as zipped,
        tarfile.open(tmp_path / "all.tgz", "w:gz") as tar,
    ):
        for path in sorted(folder.iterdir()):
            zipped.write(path, path.name)
            tar.add(path, f"./{path.name}")
    for place in (folder, tmp_path / "all.zip", tmp_path / "all.tgz"):
        with pytest.warns(FastpwmWarning, match="no motif: 3"):
            assert [motif.id for motif in read_motifs(place)] == ["m1", "m1_2"]
    assert [m.kind for m in read_motifs([folder / "b.gz", folder / "a.jaspar"])] == [
        "probabilities",
        "counts",
    ]
    (folder / "c.jaspar").write_text(JASPAR.replace(" 9 ", " x "))
    with pytest.raises(FormatError, match=r"c\.jaspar, line 3"):
        read_motifs(folder)


@pytest.mark.parametrize(
    "record",
    [
        ">chr1\n" + ("ACGTN" * 12 + "\n") * 20_000,
        "@r\nACGT\n+\nIIII\n",
        "chr1\t10\t20\tpeak\n",
        "chr1\t5\t9\t1\t2\n",
    ],
    ids=["fasta", "fastq", "bed", "numbers"],
)
def test_large_files_that_are_not_motifs_are_refused_from_their_start(record, tmp_path):
    # The archive is cut short, so reading it to its end would give another message.
    packed = gzip.compress(record.encode() * (8_000_000 // len(record)), 1)
    (tmp_path / "big.gz").write_bytes(packed[:-10])
    with pytest.raises(FormatError, match=r"swapped|is this a motif file"):
        read_motifs(tmp_path / "big.gz")


def test_jaspar_queries():
    pytest.importorskip("pyjaspar")
    assert [(m.id, m.name) for m in read_motifs("jaspar2022:MA0139,MA0004.1")] == [
        ("MA0139.1", "CTCF"),
        ("MA0004.1", "Arnt"),
    ]
    assert {motif.name for motif in read_motifs("jaspar:ctcf")} == {"CTCF"}
    assert {motif.metadata["tax_group"] for motif in read_motifs("jaspar:nematodes")} == {"nematodes"}
    with pytest.raises(InputError, match="no motif for"):
        read_motifs("jaspar:it's")


@pytest.mark.filterwarnings("ignore::fastpwm.FastpwmWarning")
def test_real_files_match_their_manifest(shared):
    with (shared / "motifs/MANIFEST.tsv").open() as handle:
        rows = list(csv.DictReader(handle, delimiter="\t"))
    assert len(rows) >= 80
    for row in rows:
        path = shared / "motifs" / row["file"]
        if not row["n_motifs"] or row["format"] == "meme_other_alphabet":
            with pytest.raises(FormatError, match="protein|modified-base" if row["n_motifs"] else "expected"):
                read_motifs(path)
            continue
        library = read_motifs(path)
        found = (str(len(library)), str(library[0].width), library[0].consensus)
        assert found == (row["n_motifs"], row["first_width"], row["first_consensus"]), row["file"]
        if isinstance(library[0], Motif) and row["values"].split()[0] in (
            "counts",
            "probabilities",
            "log-odds",
            "energies",
        ):
            assert library[0].kind in row["values"], row["file"]


PIECES = [
    "\n",
    "\n\n",
    " ",
    "\t",
    ",",
    ";",
    ">",
    "#",
    "-",
    "[",
    '"',
    "<",
    "//",
    "nan",
    "inf",
    "1e999",
    "1e308",
    "0",
    "A",
    "U",
    "=",
    "\0",
    "²",
    "MOTIF",
    "P0 A C G T\n",
]


def mutated(text, rng):
    for _ in range(rng.randint(1, 3)):
        at, lines = rng.randint(0, len(text)), text.split("\n")
        line = rng.randrange(len(lines))
        text = rng.choice(
            [
                text[:at],
                text[:at] + text[at + rng.randint(1, 12) :],
                text[:at] + rng.choice(PIECES) + text[at + rng.randint(0, 3) :],
                "\n".join(lines[:line] + lines[line + 1 :]),
                "\n".join(lines[: line + 1] + lines[line:]),
                text.replace(rng.choice(text.split() or ["0"]), rng.choice(PIECES), rng.choice([1, -1])),
            ]
        )
    return text


def check_mutants(texts, rounds, seed=0):
    rng = random.Random(seed)
    outcomes = set()
    for text in texts * rounds:
        text = mutated(text, rng)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", FastpwmWarning)
            try:
                models = parse(text)
            except FormatError as error:
                assert error.line and 1 <= error.line <= text.count("\n") + 1, (str(error), text)
                assert "\n" not in str(error)
                outcomes.add("refused")
            else:
                assert models and all(model.score_matrices() for model in models), text
                outcomes.add("read")
    assert outcomes == {"read", "refused"}


@pytest.mark.filterwarnings("ignore::fastpwm.FastpwmWarning")
def test_mutated_files_give_motifs_or_an_error_with_a_line():
    pair = [Motif(COUNTS, id="a"), Motif(COUNTS[::-1], id="b", name="B")]
    texts = [text for text, *_ in LAYOUTS.values()] + [format_motifs(pair, format) for format in WRITERS]
    check_mutants([*texts, ALIGNACE, ">1\nACGTa\n>2\nACGAt\n"], 100)


def test_mutated_real_files(shared):
    paths = sorted(path for path in (shared / "motifs").glob("*/*.*") if path.stat().st_size < 12_000)
    check_mutants([path.read_text("latin-1") for path in paths if path.suffix != ".json"], 15)
