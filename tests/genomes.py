"""Small genomes, saved in each of the forms that can be read."""

import gzip
import re
import struct
from pathlib import Path

import numpy as np

from fastpwm import read_motifs
from fastpwm.io.files import open_output

MOTIFS = read_motifs(Path(__file__).parent.parent / "examples/motifs.jaspar")


def random_genome(seed=0, lengths=(("chr1", 3001), ("chr2", 777), ("empty", 0), ("chrM", 120))):
    """Sequences with soft-masked stretches and runs of N."""
    rng, genome = np.random.default_rng(seed), {}
    for name, length in lengths:
        letters = rng.choice(np.frombuffer(b"ACGT", np.uint8), length)
        for start in rng.integers(0, length + 1, length // 300):
            letters[start : start + 9] = ord("N")
        for start in rng.integers(0, length + 1, length // 100):
            letters[start : start + 20] |= 32
        genome[name] = letters.tobytes().decode()
    return genome


def fasta_text(genome, width=60, end="\n"):
    lines = []
    for name, sequence in genome.items():
        lines += [
            f">{name} a description",
            *(sequence[i : i + width] for i in range(0, len(sequence), width)),
        ]
    return (end.join(lines) + end).encode()


def twobit_bytes(genome, order="<", version=0):
    def stretches(pattern, sequence):
        found = list(re.finditer(pattern, sequence))
        numbers = [len(found), *(match.start() for match in found), *(len(match[0]) for match in found)]
        return struct.pack(f"{order}{len(numbers)}I", *numbers)

    digits = bytes.maketrans(b"TCAGN", bytes([0, 1, 2, 3, 0]))
    directory, records = b"", b""
    first = 16 + sum(len(name) + 5 + 4 * version for name in genome)
    for name, sequence in genome.items():
        directory += (
            bytes([len(name)]) + name.encode() + struct.pack(order + "IQ"[version], first + len(records))
        )
        padded = (sequence.upper() + "T" * (-len(sequence) % 4)).encode().translate(digits)
        packed = np.frombuffer(padded, np.uint8).reshape(-1, 4) @ np.array([64, 16, 4, 1], np.uint8)
        records += struct.pack(f"{order}I", len(sequence)) + stretches("[Nn]+", sequence)
        records += stretches("[a-z]+", sequence) + bytes(4) + packed.tobytes()
    return struct.pack(f"{order}4I", 0x1A412743, version, len(genome), 0) + directory + records


FORMS = {
    "fasta": fasta_text,
    "crlf": lambda genome: fasta_text(genome, 7, "\r\n"),
    "cr": lambda genome: fasta_text(genome, 70, "\r"),
    "blanks": lambda genome: fasta_text(genome, 50, " \n").replace(b">", b"\n>")[1:],
    "one line": lambda genome: fasta_text(genome, 10**9).rstrip(),
    "uneven": lambda genome: fasta_text(genome).replace(b"ACG", b"AC\nG"),
    "gzip": lambda genome: gzip.compress(fasta_text(genome)),
    "bgzip": fasta_text,
    "2bit": twobit_bytes,
    "2bit, big-endian and long": lambda genome: twobit_bytes(genome, ">", 1),
}


def save(genome, folder, form="fasta"):
    path = folder / ("genome.fa.gz" if form == "bgzip" else "genome.fa")
    with open_output(path) as stream:
        stream.write(FORMS[form](genome))
    return path


def random_regions(genome, count=60, seed=0):
    """Named regions in no order, among them nested, repeated and empty ones."""
    rng, regions = np.random.default_rng(seed), [("chr1", 0, len(genome["chr1"]))]
    for chrom in rng.choice([name for name in genome if genome[name]], count).tolist():
        start = int(rng.integers(len(genome[chrom])))
        regions.append((chrom, start, min(start + int(rng.choice([0, 5, 40, 400])), len(genome[chrom]))))
    return [(*region, f"r{number}") for number, region in enumerate(regions + regions[3:9])]
