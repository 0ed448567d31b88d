import shutil
import subprocess
import sys

import numpy as np
import pytest

from fastpwm import EnergyModel, Terms, read_motifs, save_model


@pytest.fixture(autouse=True)
def folder(examples, tmp_path, monkeypatch):
    shutil.copy(examples / "motifs.jaspar", tmp_path / "data.jaspar")
    monkeypatch.chdir(tmp_path)


def test_info(run):
    result = run("info", "data.jaspar", "--select", "max")
    assert result.rows[0][:4] == ["id", "name", "width", "consensus"]
    assert [row[:4] for row in result.rows[1:]] == [["MA0058.4", "MAX", "6", "CACGTG"]]
    assert (result.err, run("info", "data.jaspar", "-q").err) == ("Found 1 motif.\n", "")


def test_forms_of_the_motifs_argument(run):
    shutil.copy("data.jaspar", "a,b.jaspar")
    for argument, count in [
        ("a,b.jaspar", 6),
        ("*.jaspar", 12),
        (".", 12),
        ("data.jaspar,a*", 12),
        ("TGASTCA,CACGTG", 2),
        ("consensus:tgw", 1),
    ]:
        assert len(run("info", argument).rows) == 1 + count
    with open("data.jaspar") as handle:
        piped = subprocess.run(
            [sys.executable, "-m", "fastpwm", "info", "-"], stdin=handle, capture_output=True, text=True
        )
    assert piped.stdout == run("info", "data.jaspar").out


@pytest.mark.parametrize("argument", ["data", "DATA", "human", "MYC", "ACGT.txt", "dat.jaspar", ""])
def test_a_mistyped_file_is_not_a_consensus(run, argument):
    assert run("info", argument).failed_with(argument)


def test_misuse(run, examples):
    assert run("info", examples / "chr20_slice.fa").failed_with("swapped")
    assert run("info", "data.jaspar", "--mismatches", 1).failed_with("consensus")
    assert run("convert", "data.jaspar").failed_with("--to")
    assert run("convert", ".", "-o", "data.jaspar").failed_with("both an input and the output")
    assert run("convert", "data.jaspar", "-o", "data.jaspar").failed_with("both an input and the output")
    assert run("logo", "data.jaspar", "-o", "x.gif").failed_with(".png")
    assert run("build", "ACGTT", "--method", "harr").failed_with("--method")


def test_convert(run):
    assert (
        run(
            "convert",
            "data.jaspar",
            "--select",
            "MAX",
            "--reverse-complement",
            "--trim",
            0.1,
            "-o",
            "x.meme.gz",
        ).status
        == 0
    )
    expected = read_motifs("data.jaspar")["MAX"].reverse_complement().probabilities()
    np.testing.assert_allclose(read_motifs("x.meme.gz")[0].values, expected, atol=1e-9)


def test_build(run, tmp_path):
    (tmp_path / "sites.txt").write_text("ACG\t3\nATG\t1\n")
    (tmp_path / "bg").write_text("A 0.1\nC 0.375\nG 0.4\nT 0.125\n")
    run("build", "sites.txt", "--method", "log-odds", "--background", "bg", "--pseudocount", 0, "-o", "x.tsv")
    np.testing.assert_allclose(read_motifs("x.tsv")["sites"].values[1], [-np.inf, 1, -np.inf, 1])
    run("build", "TGASTCA", "--mismatches", 1, "--id", "ap1", "-o", "x.tsv")
    assert read_motifs("x.tsv")["ap1"].threshold == 6


def test_a_fitted_model_works_in_every_command(run, tmp_path):
    energies = read_motifs("data.jaspar")["MAX"].energies()
    save_model(
        EnergyModel([Terms(energies, {(0, 1): np.eye(4) / 10}), Terms(energies[:3])], id="fit"), "fit.json"
    )
    facts = dict(zip(*run("info", "fit.json").rows, strict=True))
    assert (facts["consensus"], facts["kind"], facts["matrices"], facts["pairs"]) == (
        "CACGTG",
        "energies",
        "2",
        "1",
    )
    assert run("compare", "fit.json", "data.jaspar", "--top", 1).rows[1][:2] == ["fit.mode1", "MA0058.4"]
    converted = run("convert", "fit.json", "--to", "meme")
    assert converted.out.count("MOTIF") == 2 and "pair terms" in converted.err
    assert "pair terms" in run("logo", "fit.json", "-o", "fit.svg").err and (tmp_path / "fit.svg").exists()
