import gzip
import json

import numpy as np
import pandas as pd
import pytest

import fastpwm
from bench.studies import selex as study
from bench.studies.selex import agreement, random_energies
from fastpwm import EnergyModel, InputError, Terms, fit_selex, simulate_selex
from fastpwm.fitting.selex import likelihood as module
from fastpwm.fitting.selex.likelihood import Design, Layout, Likelihood, State
from fastpwm.io.selex import read_rounds
from fastpwm.sequences.barcodes import Barcode

TRUE = random_energies(0)
LEFT, RIGHT = "ACGATCTGG", "CCAGAACTC"


def assert_recovers(fit, true=TRUE, mode=0):
    r, slope = agreement(true, fit.model.modes[mode].terms.singles)
    assert fit.converged and r >= 0.99 and abs(slope - 1) <= 0.1


def holds(word, fit):
    return word in fit.model.consensus or word in fit.model.reverse_complement().consensus


@pytest.fixture(scope="module")
def reads():
    return simulate_selex(TRUE, reads=15_000, rounds=range(4))


@pytest.fixture(scope="module")
def fit(reads):
    return fit_selex(reads[0], reads[1])


@pytest.fixture
def files(reads, tmp_path):
    paths = [tmp_path / "r0.fastq.gz", tmp_path / "r1.txt"]
    records = "".join(f"@read\n{read}\n+\n{'I' * 20}\n" for read in reads[0])
    paths[0].write_bytes(gzip.compress(records.encode(), 1))
    paths[1].write_text("\n".join(reads[1]))
    return paths


def counted(rounds):
    """The reads of each round as sorted strings."""
    pairs = [(list(reads), counts) for reads, counts in rounds.batches]
    return {
        number: sorted(read for reads, counts in pairs for read in np.repeat(reads, counts[row]))
        for row, number in enumerate(rounds.numbers)
    }


class TestLikelihood:
    @pytest.fixture(params=[False, True], ids=["plain", "composition"])
    def problem(self, request):
        rng = np.random.default_rng(0)
        data = rng.integers(4, size=(300, 12)), rng.poisson(1.0, (300, 3))
        design = Design("AC", "TTG", composition=request.param)
        modes = [Terms(rng.normal(0.5, 0.7, (5, 4)), {(1, 2): rng.normal(0, 0.3, (4, 4))})]
        modes.append(Terms(rng.normal(0.7, 0.7, (4, 4))))
        state = State(modes, rng.normal(0, 0.2, (2, 3 + 16 * request.param)))
        layout = Layout(state, design)
        return Likelihood(read_rounds(data, rounds=[0, 2, 3]), design), layout, layout.vector(state)

    @staticmethod
    def differences(function, vector):
        shifts = np.eye(len(vector)) * 2e-3
        return np.array([function(vector + shift) - function(vector - shift) for shift in shifts]) / 4e-3

    def test_gradient_matches_finite_differences(self, problem):
        likelihood, layout, vector = problem
        expected = self.differences(lambda at: likelihood.loss(layout, at)[0], vector)
        np.testing.assert_allclose(likelihood.loss(layout, vector)[1], expected, rtol=2e-3, atol=0.02)

    def test_information_is_the_curvature_at_expected_counts(self, problem):
        likelihood, layout, vector = problem
        (batch,) = likelihood._kept
        batch.later[:] = batch.totals * likelihood._point(batch, layout.state(vector)).later
        expected = self.differences(lambda at: likelihood.loss(layout, at)[1], vector)
        np.testing.assert_allclose(likelihood.information(layout, vector), expected, rtol=5e-3, atol=0.03)


class TestSimulation:
    def test_aligned_sites_have_their_exact_frequencies(self):
        model, library = EnergyModel(TRUE[:3], nonspecific=5, mu=1), np.array([0.4, 0.1, 0.2, 0.3])
        sites = np.array(list(np.ndindex(4, 4, 4)))
        drawn = simulate_selex(model, aligned=True, reads=40_000, rounds=(0, 2), background=library)
        for number, reads in drawn.items():
            expected = library[sites].prod(axis=1) * model.occupancy(sites) ** number
            found = np.bincount(reads.matrix() @ [16, 4, 1], minlength=64) / len(reads)
            np.testing.assert_allclose(found, expected / expected.sum(), rtol=0.06, atol=0.002)

    def test_the_seed_decides(self):
        first, again, other = (list(simulate_selex(TRUE, reads=5, seed=seed)[1]) for seed in (0, 0, 1))
        assert first == again != other

    @pytest.mark.parametrize("options", [{"length": 5}, {"reads": 0}, {"rounds": [-1]}, {"mu": np.nan}])
    def test_bad_options(self, options):
        with pytest.raises(InputError, match="expected"):
            simulate_selex(TRUE, **options)


class TestRecovery:
    def test_one_round(self, fit):
        assert_recovers(fit)
        assert fit.model.width == 8 and fit.model.best_energy == pytest.approx(0) and not fit.notes

    def test_reads_drawn_without_the_simulator(self):
        rng = np.random.default_rng(0)
        pool = rng.integers(4, size=(600_000, 16), dtype=np.uint8)
        odds = fastpwm.Windows(pool).sums(TRUE).values * np.e**3
        assert_recovers(fit_selex(pool[:20_000], pool[rng.random(len(pool)) < odds / (1 + odds)]))

    def test_errors_cover_the_truth(self, fit):
        true = TRUE if fit.model.consensus == EnergyModel(TRUE).consensus else TRUE[::-1, ::-1]
        z = (fit.model.modes[0].terms.singles - true)[true > 0] / fit.errors[0].singles[true > 0]
        assert 0.4 < np.sqrt(np.mean(z**2)) < 2

    def test_several_and_skipped_rounds(self, reads):
        assert_recovers(fit_selex(reads))
        assert_recovers(fit_selex(reads[0], reads[2], rounds=[0, 2]))

    def test_rounds_too_far_apart_are_remarked_on(self):
        assert "hardly overlap" in fit_selex(simulate_selex(2 * TRUE, reads=2000, rounds=(0, 5))).summary()

    def test_later_rounds_stand_in_for_round_0(self, reads):
        assert_recovers(fit := fit_selex([], reads[1], reads[2], reads[3]))
        assert "round 1 serves as the library" in fit.summary()

    @pytest.mark.parametrize("background", ["auto", "0.35,0.15,0.15,0.35"])
    def test_a_markov_model_stands_in_for_round_0(self, background):
        selected = simulate_selex(TRUE, reads=20_000, rounds=[1], background=[0.35, 0.15, 0.15, 0.35])
        assert_recovers(fit := fit_selex(selected, background=background))
        assert "Markov model" in fit.summary()

    def test_beeml_recovers_what_log_odds_flattens(self):
        sites = simulate_selex(EnergyModel(TRUE, nonspecific=9, mu=5), aligned=True, reads=50_000)
        assert_recovers(fit := fit_selex(sites, aligned=True))
        assert (fit.model.mu, fit.model.nonspecific) == pytest.approx((5, 9), abs=0.4)
        assert agreement(TRUE, study.log_odds_energies(sites[1]))[1] < 0.5

    def test_mu_is_left_open_far_from_saturation(self):
        fit = fit_selex(simulate_selex(TRUE, aligned=True, reads=10_000, mu=-8), aligned=True)
        assert fit.model.mu is None and "not determined" in fit.summary()

    def test_flanks_given_guessed_and_from_a_barcode(self):
        data = simulate_selex(TRUE, length=12, reads=15_000, left=LEFT, right=RIGHT)
        assert_recovers(given := fit_selex(data, left=LEFT, right=RIGHT))
        guessed, without = fit_selex(data), fit_selex(data, left="", right="")
        assert "guessed" in guessed.summary() and not without.notes
        assert guessed.statistics["training_auroc"] > without.statistics["training_auroc"]
        whole = [["T" * (n % 3) + LEFT + read + RIGHT for n, read in enumerate(data[r])] for r in data]
        trimmed = fit_selex(whole[0], [*whole[1], "A" * 30], barcode=f"{LEFT}12N{RIGHT}")
        assert "Left out 1 reads without" in trimmed.summary()
        np.testing.assert_allclose(trimmed.predict(whole[1]), given.predict(data[1]), atol=1e-6)

    def test_two_modes(self, reads):
        other = random_energies(1)
        fit = fit_selex(simulate_selex(EnergyModel([Terms(TRUE), Terms(other)]), reads=40_000), modes=2)
        first = agreement(TRUE, fit.model.modes[0].terms.singles)[0] > 0.9
        assert_recovers(fit, TRUE, int(not first))
        assert_recovers(fit, other, int(first))
        assert "support 1 of the 2 modes" in fit_selex(reads[0], reads[1], modes=2).summary()

    def test_dinucleotides(self):
        model = EnergyModel(Terms(TRUE[:6], {(2, 3): 1.5 * np.eye(4)}))
        data = simulate_selex(model, aligned=True, reads=40_000)
        sites = data[1].matrix()[:2000]
        fit = fit_selex(data, aligned=True, model="dinucleotide")
        assert np.std(fit.model.energy(sites) - model.energy(sites)) < 0.2
        assert np.std(EnergyModel(fit.matrix.values).energy(sites) - model.energy(sites)) > 0.3

    def test_palindrome(self):
        true = np.vstack([TRUE[:4], TRUE[:4][::-1, ::-1]])
        assert_recovers(fit := fit_selex(simulate_selex(true, reads=10_000), palindromic=True), true)
        assert fit.model.modes[0].palindromic

    def test_one_strand_from_a_word_at_one_width(self):
        word = EnergyModel(TRUE).consensus
        fit = fit_selex(simulate_selex(TRUE, reads=15_000, strand="+"), strand="+", start=word[1:7], width=8)
        assert_recovers(fit)
        assert fit.model.consensus == word and fit.model.rna

    def test_composition_takes_up_biased_amplification(self, reads):
        cytosines = (reads[1].matrix() == 1).sum(axis=1)
        biased = reads[1].take(np.random.default_rng(0).random(len(cytosines)) < 0.85**cytosines)
        fit = fit_selex(reads[0], biased, composition=True)
        assert_recovers(fit)
        assert np.diff(fit.predict(["C" * 20, "G" * 20])) == pytest.approx(20 * -np.log(0.85), rel=0.3)

    def test_threads_and_memory_limit_change_nothing(self, reads, fit, monkeypatch):
        monkeypatch.setattr(module, "_KEPT_BASES", 0)
        for threads in (1, 3):
            other = fit_selex(reads[0], reads[1], threads=threads)
            assert (other.predict(reads[2]) == fit.predict(reads[2])).all()


class TestReading:
    EXPECTED = {0: ["ACGTAC", "ACGTAC"], 1: ["ACGTAC", "TTGTAC"]}  # noqa: RUF012

    @pytest.mark.parametrize(
        "texts",
        [
            ["ACGTAC\t2\t1\nTTGTAC\t0\t1\nANGTAC\t1\t1\n"],
            ["sequence,R0,R1\r\nACGTAC,2,1\r\nTTGTAC,0,1\r\n"],
            ["ACGTAC\t2\t1\nTTGTAC\t0\t1"],
            ["seq\tR1\tR0\nACGTAC\t1\t2\nTTGTAC\t1\t0\n"],
            ["Run 7\n\nid;seq;input;round 1\n7;acgtac;2;1\n8;TTGTAC;;1\n;Total;2;2\n"],
            ["ACGTAC 2\n", ">a\nACG\nTAC\n>b\nTTGTAC\n"],
            ["# run 7\nACGTAC\nACGTAC\n", "@a\nACGTAC\n+\n123456\n@b\nUUGUAC\n+\n@@@@@@\n"],
        ],
    )
    def test_files(self, texts, tmp_path):
        for number, text in enumerate(texts):
            (tmp_path / str(number)).write_bytes(text.encode())
        assert counted(read_rounds(sorted(tmp_path.iterdir()))) == self.EXPECTED

    def test_memory(self):
        sequences, counts = ["ACGTAC", "TTGTAC"], [[2, 1], [0, 1]]
        frame, lists = pd.DataFrame(counts, sequences, ["a", "b"]), list(self.EXPECTED.values())
        table = {"sequence": sequences, "a": [2, 0], "b": [1, 1]}
        for data in ([sequences, counts], [frame], [table], [self.EXPECTED], [lists], lists):
            assert counted(read_rounds(data)) == self.EXPECTED

    def test_a_long_table_is_read_as_the_general_reader_reads_it(self, reads, tmp_path):
        rows = [f"{read}\t{n % 3}\t{n % 2}\n" for n, read in enumerate([*reads[0], *reads[1]])]
        (path := tmp_path / "counts.tsv").write_text("".join(rows))
        assert counted(read_rounds([path])) == counted(read_rounds([path], columns="2,3"))

    def test_round_numbers_from_headers_and_empty_rounds(self, tmp_path):
        (path := tmp_path / "counts.tsv").write_text("seq\tR0\tR2\tR5\nACGTAC\t0\t1\t300\n")
        rounds = read_rounds([path])
        assert (rounds.numbers, rounds.totals.tolist()) == ([2, 5], [1, 300])
        (empty := tmp_path / "empty.fastq").touch()
        assert read_rounds([empty, ["ACGT"]]).notes == ["Round 0 has no reads."]

    def test_barcodes(self):
        reads = fastpwm.read_sequences(["TGAACC", "ATGCTCCA", "TGA", "CC", "TGAAACC"])
        assert list(Barcode.parse("tg2ncc").select(reads)[0]) == ["AA", "CT"]
        assert Barcode.parse("TGNNCC") == Barcode.parse("TG2NCC")
        assert list(Barcode.parse("AACC").select(reads)[0]) == ["TGAACC", "TGAAACC"]


class TestCommands:
    def test_fit_predict_evaluate_and_report(self, run, files, fit, reads, tmp_path):
        model, picture = tmp_path / "model.json", tmp_path / "report.svg"
        result = run("fit", "selex", *files, "-o", model, "--report", picture)
        assert result.status == 0 and "15,000" in result.err and picture.stat().st_size
        (table := tmp_path / "counts.tsv").write_text("".join(f"{read}\t1\t0\n" for read in reads[1]))
        for data, number in ((files[0], 0), (files[1], 1), (table, 1)):
            predicted = [float(row[1]) for row in run("predict", model, data).rows[1:]]
            np.testing.assert_allclose(predicted, fit.predict(reads[number]), atol=0.02)
        figures = dict(run("evaluate", model, *files).rows)
        assert float(figures["auroc"]) > 0.75 and float(figures["word_r2"]) > 0.8
        assert run("evaluate", model, files[0]).failed_with("one round")
        assert run("scan", model, files[0]).status == 0

    def test_predictions_are_ln_enrichment(self, fit, reads):
        assert np.exp(-fit.predict(reads[1])).mean() == pytest.approx(1, rel=0.1)
        assert np.isfinite(fit.predict(["ACG", "N" * 20])).all()

    def test_a_damaged_model(self, run, fit, files, tmp_path):
        fit.save(path := tmp_path / "model.json")
        document = json.loads(path.read_text())
        document["sections"]["fit"]["parameters"]["steps"] = [[1]]
        path.write_text(json.dumps(document))
        assert run("predict", path, files[1]).failed_with("damaged")

    @pytest.mark.parametrize(
        ("text", "options", "words"),
        [
            ("ACGTAC\t1\t2\nTTGTAC\t-1\t2\n", [], ["line 2", "-1", "negative"]),
            ("ACGTAC\t1\t2\nTTGTA\t1\t1\n", ["--aligned"], ["TTGTA has 5", "one length"]),
            ("ACGTAC\t1\t0\nTTGTACAA\t0\t1\n", [], ["6 in round 0, 8 in round 1"]),
            ("seq\ta\tb\nACGTAC\t1\t2\n", ["--columns", "a,c"], ["no column 'c'"]),
            ("x\t1\t2\ny\t3\t4\n", [], ["no column of DNA"]),
            ("ACGTAC\t1\t0\n", [], ["only round 0"]),
            ("ACGTAC\t1\t2\n", [], ["no enrichment"]),
            ("ACGTAC\t1\t2\n", ["--rounds", "0,1,2"], ["3 round numbers for 2"]),
            ("ACGTAC\t1\t2\n", ["--rounds", "2,1"], ["rising"]),
            ("ACGTAC\t1\t2\n", ["--rounds", "a"], ["whole numbers"]),
            ("ACGTAC\t1\t2\n", ["--barcode", "GG2N"], ["no reads", "without GG2N"]),
            ("ACGTAC\t1\t2\n", ["--barcode", "2NG2N"], ["one variable region"]),
            ("ACGTAC\t1\t2\n", ["--left", "AXG"], ["left flank"]),
            ("ACGTAC\t1\t2\n", ["--width", "9"], ["at least 9"]),
            ("ACGTAC\t1\t2\n", ["--modes", "9"], ["1 to 4"]),
            ("ACGTAC\t1\t2\n", ["--aligned", "--left", "A"], ["do not apply"]),
            ("+\nACGTAC\n+\n+\n", [], ["line 1", "'+'"]),
            ("A" * 1001, [], ["limit is 1,000"]),
            ("", [], ["no reads"]),
        ],
        ids=lambda value: value[0] if value and isinstance(value, list) else "",
    )
    def test_messages(self, run, tmp_path, text, options, words):
        (path := tmp_path / "data").write_text(text)
        assert run("fit", "selex", path, *options, "-o", tmp_path / "model.json").failed_with(*words)
        assert not (tmp_path / "model.json").exists()

    @pytest.mark.parametrize("aligned", [False, True])
    def test_reads_with_no_enrichment(self, aligned):
        with pytest.raises(InputError, match="no enrichment"):
            fit_selex(*np.random.default_rng(0).integers(4, size=(2, 8000, 20)), aligned=aligned)

    def test_rounds_in_the_wrong_order(self, reads):
        with pytest.raises(InputError, match=r"depleted.*in order"):
            fit_selex(reads[1], reads[0])

    def test_untrimmed_reads(self, reads):
        whole = [reads[number].with_flanks("TGG", "CC") for number in (0, 1)]
        assert "5 of the 25 positions are constant" in fit_selex(*whole).summary()
        with pytest.raises(InputError, match="positions are constant"):
            fit_selex(whole[1])


@pytest.mark.usefixtures("shared")
class TestRealData:
    @pytest.mark.parametrize(
        ("name", "word", "least"), [("GATA3", "AGATAA", 0.598), ("CTCF", "AGGGGGCG", 0.57)]
    )
    def test_held_out_reads(self, name, word, least):
        training, held_out = study.split(name)
        assert holds(word, fit := fit_selex(training))
        assert fit.evaluate(held_out)["auroc"] >= least

    def test_bicoid(self):
        fit, published = study.bicoid()
        assert holds("GGATTA", fit) and agreement(published, fit.model.modes[0].terms.singles)[0] >= 0.9

    def test_exd_hox(self, tmp_path):
        assert holds("TGATTGAT", study.exd_hox(tmp_path))
