import multiprocessing
import os
import pickle
import signal
import socket
import subprocess
import sys
import time
import warnings
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import fastpwm
from fastpwm import Genome, InputError, Scanner, fit_many, occupancy, scan, scan_parts
from fastpwm.scanning import cluster
from fastpwm.scanning.cluster.runner import Part
from tests.genomes import MOTIFS, random_genome, random_regions, save
from tests.test_energy import rich_model

pq = pytest.importorskip("pyarrow.parquet")

GENOME = random_genome() | {"repeat": "ACGGT" * 120} | {f"read{n}": "GATTACAT" * n for n in range(12)}
REGIONS = random_regions(GENOME)
MODELS = [*MOTIFS, rich_model()]


class Recorder(Executor):
    """Runs each task at once, through a pickle as a real executor would, and keeps what was sent."""

    def __init__(self, before=lambda number: None):
        self.sent, self.before = [], before

    def submit(self, function, *arguments):
        self.before(len(self.sent))
        self.sent.append(pickle.dumps((function, arguments)))
        function, arguments = pickle.loads(self.sent[-1])
        future = Future()
        future.set_result(pickle.loads(pickle.dumps(function(*arguments))))
        return future


@pytest.fixture
def genome(tmp_path):
    return save(GENOME, tmp_path)


@pytest.fixture
def motifs(examples):
    return examples / "motifs.jaspar"


@pytest.fixture(params=["returned", "parts"])
def sharding(request, tmp_path):
    parts = tmp_path / "parts" if request.param == "parts" else None
    return {"executor": Recorder(), "shard_size": 300, "parts": parts}


def assert_same(hits, expected):
    assert len(expected) and hits.columns == expected.columns
    assert list(hits.sequence_names) == list(expected.sequence_names)
    for column in (*expected.columns, "record", "motif_index"):
        np.testing.assert_array_equal(hits[column], expected[column], column)


def versions(folder):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.rglob("*.parquet")}


@pytest.mark.parametrize("regions", [None, REGIONS], ids=["whole", "regions"])
@pytest.mark.parametrize(
    "options",
    [
        {"pvalue": 0.01, "matched_sequence": True},
        {"pvalue": 0.01, "background": "auto", "mask_lowercase": True, "strand": "-"},
        {"pvalue": 0.003, "best": True, "short_motifs": "best", "matched_sequence": True},
        {"pvalue": 1, "best": True},
    ],
)
def test_hits_equal_a_local_scan(genome, sharding, regions, options):
    expected = scan(MODELS, genome, regions=regions, **options)
    assert_same(scan(MODELS, genome, regions=regions, **options, **sharding), expected)


@pytest.mark.parametrize("size", [100, 599, 600, 601, 3000, 3001, 3002, None])
def test_every_window_belongs_to_one_shard(genome, size):
    scanner = Scanner(MOTIFS[:2], pvalue=1)
    scanner.chunk_size = 200
    assert_same(scanner.scan(genome, executor=Recorder(), shard_size=size), scanner.scan(genome))


@pytest.mark.parametrize("form", ["gzip", "bgzip", "2bit", "uneven"])
def test_workers_read_files_themselves(tmp_path, form):
    path, executor = save(random_genome(lengths=[("a", 200_000)]), tmp_path, form), Recorder()
    assert_same(scan(MOTIFS[0], path, executor=executor, shard_size=60_000), scan(MOTIFS[0], path))
    assert len(executor.sent) == 4 and max(map(len, executor.sent)) < 10_000


def test_sequences_in_memory_repeated_names_and_no_hits(tmp_path, sharding):
    (path := tmp_path / "twice.fa").write_text(f">a\n{GENOME['chr1']}\n>a\n{GENOME['chr2']}\n")
    for sequences in GENOME, list(GENOME.values()), GENOME["chr1"], path:
        assert_same(scan(MOTIFS, sequences, pvalue=0.01, **sharding), scan(MOTIFS, sequences, pvalue=0.01))
    for sequences in [], ["N" * 500]:
        assert len(scan(MOTIFS, sequences, pvalue=0.01, matched_sequence=True, **sharding)) == 0
        assert occupancy(MOTIFS, sequences, **sharding).shape == (len(sequences), len(MOTIFS))


@pytest.mark.parametrize(
    "options", [{}, {"mu": -1}, {"background": "auto", "order": 2}, {"regions": REGIONS}]
)
def test_occupancy_equals_a_local_run(genome, sharding, options):
    found, expected = occupancy(MODELS, genome, **options, **sharding), occupancy(MODELS, genome, **options)
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=0 if "mu" in options else 1e-5)


def test_a_rerun_makes_only_the_missing_parts(genome, tmp_path):
    options = {"pvalue": 0.01, "parts": tmp_path / "parts", "shard_size": 300}
    [folder] = scan_parts(MOTIFS, genome, **options)
    (note := folder / "notes.txt").write_text("mine")
    lost = sorted(before := versions(folder))[2:5]
    for path in lost:
        path.unlink()
    moved = genome.rename(tmp_path / "moved.fa")
    assert_same(scan(MOTIFS, moved, executor=Recorder(), **options), scan(MOTIFS, moved, pvalue=0.01))
    after = versions(tmp_path)
    assert after.keys() == before.keys() and note.read_text() == "mine"
    assert [path for path in sorted(after) if after[path] != before[path]] == lost


def test_other_runs_never_share_parts(genome, tmp_path):
    kept = {"parts": tmp_path / "parts", "shard_size": 2000}
    changes = [{}, {"pvalue": 0.02}, {"pseudocount": 1}, {"background": "auto"}, {"strand": "+"}]
    changes += [{"best": True}, {"matched_sequence": True}, {"mask_lowercase": True}]
    changes += [{"regions": [(chrom, start, 700, "r")]} for chrom, start in (("chr1", 0), ("chr1", 1))]
    runs = [(MOTIFS, change) for change in changes] + [(MOTIFS[::-1], {}), (MOTIFS[1:], {})]
    for models, change in runs:
        options = {"pvalue": 0.01} | change
        assert_same(scan(models, genome, **options, **kept), scan(models, genome, **options))
    status, before = genome.stat(), versions(tmp_path)
    genome.write_bytes(genome.read_bytes().replace(b"ACGT", b"TGCA", 1))
    os.utime(genome, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert_same(scan(MOTIFS, genome, pvalue=0.01, **kept), scan(MOTIFS, genome, pvalue=0.01))
    sums = [{}, {"mu": 0}, {"mu": 1}, {"strand": "+"}, *({"background": "auto", "order": n} for n in (0, 1))]
    for options in sums:
        occupancy(MOTIFS, genome, **options, **kept)
    assert len(list(kept["parts"].iterdir())) == len(runs) + 1 + len(sums)
    assert before.items() <= versions(tmp_path).items()


@pytest.mark.parametrize("other", ["text", "part"])
def test_a_file_in_a_parts_place_is_left_alone(genome, tmp_path, other):
    options = {"pvalue": 0.01, "parts": tmp_path / "parts", "shard_size": 1000}
    first, second, *_ = sorted(scan_parts(MOTIFS, genome, **options)[0].iterdir())
    first.write_bytes(content := b"mine" if other == "text" else second.read_bytes())
    with pytest.raises(InputError, match=f"{first.name} is damaged or not a part"):
        scan(MOTIFS, genome, **options)
    assert first.read_bytes() == content


@pytest.mark.parametrize(("old", "message"), [(b"ACGT", "changed during"), (b"chr1", "other sequences")])
def test_a_genome_that_changes_during_a_run(genome, tmp_path, old, message):
    def change(number):
        if number == 1:
            genome.write_bytes(genome.read_bytes().replace(old, b"TGCA"))

    with pytest.raises(InputError, match=message):
        scan(MOTIFS, genome, pvalue=0.01, executor=Recorder(change), parts=tmp_path / "parts")
    assert not versions(tmp_path)


@pytest.mark.parametrize("best", [False, True])
def test_several_genomes_give_a_table_each(tmp_path, best):
    paths = [save(random_genome(seed), tmp_path).rename(tmp_path / f"{seed}.fa") for seed in range(3)]
    options = {"pvalue": 0.01, "background": "auto", "best": best}
    with ThreadPoolExecutor(2) as pool:
        folders = scan_parts(MOTIFS, paths, parts=tmp_path, executor=pool, shard_size=1000, **options)
    for path, folder in zip(paths, folders, strict=True):
        expected = scan(MOTIFS, path, **options).to_arrow()
        assert pq.read_table(folder, columns=expected.column_names).to_pydict() == expected.to_pydict()


def test_a_worker_prepares_one_scanner_and_does_not_warn(genome, monkeypatch):
    with pytest.warns(fastpwm.FastpwmWarning, match="cannot reach"):
        scanner = Scanner(MOTIFS, pvalue=1.234e-7)
    prepare, threads = Scanner._prepare, []
    monkeypatch.setattr(Scanner, "_prepare", lambda self: (prepare(self), threads.append(self.threads)))
    with warnings.catch_warnings(), ThreadPoolExecutor(3) as pool:
        warnings.simplefilter("error")
        scanner.scan(genome, executor=pool, shard_size=100)
    assert threads == [1]


def test_a_failure_cancels_the_waiting_tasks():
    started = []

    def fail(number):
        started.append(time.sleep(0.02))
        raise InputError("no")

    with ThreadPoolExecutor(1) as pool, pytest.raises(InputError):
        list(cluster.executor_map(pool, fail, range(100), 50))
    assert len(started) < 25


def test_refusals(genome):
    for options, message in [
        ({"qvalues": True}, "q-values"),
        ({"prior": [("chr1", 0, 9, "a", 1)]}, "prior"),
        ({"shard_size": 0}, "shard size"),
        ({"parts": genome}, "is a file"),
        ({"executor": "tcp://127.0.0.1:8786"}, "expected a concurrent.futures executor"),
    ]:
        with pytest.raises(InputError, match=message):
            scan(MOTIFS, genome, **{"pvalue": 0.01, "executor": Recorder()} | options)
    with pytest.raises(InputError, match="prior"):
        occupancy(MOTIFS, genome, executor=Recorder(), prior=[("chr1", 0, 9, "a", 1)])
    with pytest.raises(InputError, match="scan_parts"):
        scan(MOTIFS, [genome, genome], pvalue=0.01, executor=Recorder())
    with pytest.raises(InputError, match="a worker cannot see"):
        scan(MOTIFS, genome, pvalue=0.01, executor=Recorder(lambda number: genome.unlink()))


def test_commands_refuse_in_one_line(run, motifs, genome, tmp_path):
    parts = "--parts", tmp_path / "parts"
    assert run("scan", motifs, genome, *parts, "--qvalues").failed_with("q-values")
    assert run("occupancy", motifs, genome, *parts, "--prior", genome).failed_with("prior")
    assert run("scan", motifs, genome, genome).failed_with("--parts-only")
    assert run("scan", motifs, genome, "--parts-only").failed_with("needs --parts")
    assert run("scan", motifs, genome, "--shard-size", 500).failed_with("goes with")
    assert run("scan", motifs, genome, genome, *parts, "--parts-only", "-o", genome).failed_with("input")
    assert not (tmp_path / "parts").exists()


def test_a_local_run_imports_none_of_this(motifs, genome):
    for command in "scan", "occupancy":
        arguments = [sys.executable, "-X", "importtime", "-m", "fastpwm", command, motifs, genome]
        imported = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
        assert not any(name in imported for name in ("shard", "scanning.cluster", "distributed", "pyarrow"))


def site_tables(count=3):
    model = fastpwm.EnergyModel(np.random.default_rng(0).normal(size=(4, 4)))
    return [fastpwm.simulate_specseq(model, 200, seed=seed) for seed in range(count)]


def test_a_batch_of_fits(tmp_path, monkeypatch):
    tables, missing = site_tables(2), tmp_path / "missing.tsv"
    inputs = [tables[0], tuple(tables[1][key] for key in ("sequence", "bound", "unbound")), missing]
    *fits, error = fit_many(fastpwm.fit_specseq, inputs, executor=Recorder(), keep_going=True, folds=2)
    assert [fit.summary() for fit in fits] == [fastpwm.fit_specseq(t, folds=2).summary() for t in tables]
    assert isinstance(error, InputError) and "missing.tsv" in str(error)
    with pytest.raises(InputError, match=r"inputs\[0\].*missing.tsv"):
        fit_many(fastpwm.fit_specseq, [missing])
    with pytest.raises(InputError, match="expected a list"):
        fit_many(fastpwm.fit_specseq, tables[0])
    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor(1) as pool:
        echoed = fit_many(lambda data, threads=None: (data, threads), [Path("a")], executor=pool)
    assert echoed == [(tmp_path / "a", 1)]


def use(things):
    """Plain results from every kind of object that has to survive a new process."""
    *models, scanner, windows, hits, in_memory, on_disk = things
    return [
        *(scan(model, GENOME, pvalue=0.01).score.tolist() for model in models),
        models[-1].predict(["ACGT", "TTGA"]).tolist(),
        *(scanner.scan(genome).start.tolist() for genome in (in_memory, on_disk)),
        windows.sums(np.eye(4)).log.tolist(),
        hits.to_arrow().to_pydict(),
    ]


_INHERITED = []


def use_inherited():
    return use(_INHERITED)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_objects_work_in_other_processes(genome, method):
    scanner = Scanner(MODELS, pvalue=0.01, threads=2)
    _INHERITED[:] = [
        *(MOTIFS[0], MOTIFS, rich_model(), fastpwm.from_consensus("GATA"), scanner.grids[0].matrix),
        *(fastpwm.fit_specseq(site_tables(1)[0]), scanner, fastpwm.Windows(GENOME, left="AC", threads=2)),
        scanner.scan(genome, regions=REGIONS, matched_sequence=True),
        *(Genome(GENOME, mask_lowercase=True), Genome(genome, mask_lowercase=True)),
    ]
    expected = use(_INHERITED)
    assert len(pickle.dumps(_INHERITED[-1])) < 1000
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert pool.submit(use, _INHERITED).result() == expected
        assert method != "fork" or pool.submit(use_inherited).result() == expected
        assert_same(scanner.scan(genome, executor=pool, shard_size=500), scanner.scan(genome))


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


def test_dask_runs_scans_and_fits(client, genome, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options, relative = {"pvalue": 0.01, "background": "auto"}, Path(genome.name)
    for executor, parts in (client, None), (client.get_executor(), "parts"):
        hits = scan(MODELS, relative, executor=executor, parts=parts, shard_size=1000, **options)
        assert_same(hits, scan(MODELS, genome, **options))
    site_tables(1)[0].to_csv("sites.csv", index=False)
    inputs = [Path("sites.csv"), *site_tables(2)]
    there, here = (fit_many(fastpwm.fit_specseq, inputs, executor=executor) for executor in (client, None))
    assert [fit.summary() for fit in there] == [fit.summary() for fit in here]


@pytest.mark.parametrize(
    "arguments",
    [
        "scan --pvalue 0.01 --background auto --mask-lowercase --format fimo",
        "scan --pvalue 0.01 --regions regions.bed --format bed",
        "scan --pvalue 0.01 --regions regions.bed --format gff3 --best",
        "scan --pvalue 0.01 --matrix counts",
        "scan --pvalue 0.01 --matrix scores",
        "occupancy --mask-lowercase",
    ],
)
def test_commands_on_dask_write_the_same(client, run, motifs, genome, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    Path("regions.bed").write_text("".join("\t".join(map(str, region)) + "\n" for region in REGIONS))
    command, *options = arguments.split()
    local = run(command, motifs, genome, *options)
    options += ["--scheduler", client.scheduler.address, "--shard-size", 1000 if command == "scan" else 4000]
    assert local.status == 0 and len(local.rows) > 10
    assert run(command, motifs, genome, *options) == local
    assert run(command, motifs, genome, *options, "--parts", "parts") == local


def test_the_command_lists_each_genomes_parts(client, run, motifs, genome, examples, tmp_path):
    genomes, options = [genome, examples / "chr20_slice.fa"], ["--scheduler", client.scheduler.address]
    done = run("scan", motifs, *genomes, *options, "--parts", tmp_path, "--parts-only", "--pvalue", 0.001)
    assert done.rows[0] == ["genome", "parts"] and [row[0] for row in done.rows[1:]] == [*map(str, genomes)]
    for path, folder in done.rows[1:]:
        starts = scan(MOTIFS, Path(path), pvalue=0.001).start
        np.testing.assert_array_equal(pq.read_table(folder)["start"], starts)


def test_a_scheduler_that_is_not_there(run, motifs, genome):
    dask = pytest.importorskip("dask")
    assert run("scan", motifs, genome, "--scheduler", "").failed_with("expected an address")
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "200ms"}):
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert run("scan", motifs, genome, "--scheduler", address).failed_with("cannot reach", address)


def die_while_writing(marker):
    """Make the first worker that comes to part 5 kill itself, with half of the file written."""
    from fastpwm.io import arrow

    write = Part.write

    def half(stream, *arguments):
        stream.write(b"PAR1")
        stream.flush()
        os.kill(os.getpid(), signal.SIGKILL)

    def write_or_die(part, table):
        if part.path.stem.endswith("005") and not marker.exists():
            marker.write_text(str(os.getpid()))
            arrow.write_tables = half
        write(part, table)

    Part.write = write_or_die


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_worker_killed_mid_run(client, genome, tmp_path):
    client.run(die_while_writing, marker := tmp_path / "killed")
    hits = scan(MODELS, genome, pvalue=0.01, executor=client, parts=tmp_path / "parts", shard_size=200)
    assert_same(hits, scan(MODELS, genome, pvalue=0.01))
    assert int(marker.read_text()) not in client.run(os.getpid).values()
    [folder] = (tmp_path / "parts").iterdir()
    assert len(list(folder.glob(".*"))) == 1 and len(pq.read_table(folder)) == len(hits)
