"""The coding track's whole path, trained and run with a Markov chain's window scores instead of KPLS's."""

import numpy as np

import annot
from annot.arrays import sigmoid
from annot.coding.regions import find_seeds, merge_windows
from annot.coding.sliding import WINDOW, Windows
from annot.dna import kmer_codes
from annot.exons.candidates import MARKOV_UNIT
from annot.io.records import Span
from annot.jobs.chunks import Chunk
from annot.training.data import HELD_OUT, Folds, load_samples, weigh_for_prevalence
from annot.training.fragments import split_sources
from annot.training.proposers import fit_markov_chains
from annot.training.windows import choose_floor, fit_regions

NATS_PER_UNIT = 6  # spreads the chain's scores about as widely as KPLS's


def markov_scorer(chain):
    def score(bases, starts, ends):
        hexamers, positions = kmer_codes(bases, 6), np.arange(len(bases))
        sums = np.array(
            [np.append(0, np.cumsum(chain[(positions - frame) % 3, hexamers])) for frame in range(3)]
        )
        counts = (ends - starts - WINDOW) // 3 + 1
        firsts = np.append(0, np.cumsum(counts))
        windows = np.repeat(starts - 3 * firsts[:-1], counts) + 3 * np.arange(firsts[-1])
        totals = sums[windows % 3, windows + WINDOW - 5] - sums[windows % 3, windows]
        return Windows(starts, ends, firsts, (totals * MARKOV_UNIT / NATS_PER_UNIT).astype(np.float32))

    return score


def write_markov_track(bench, path):
    genome, repeats = annot.Genome(bench.human / "train.fa.gz"), annot.Model.load(bench.model).repeats
    samples = load_samples(genome, annot.GeneModels(bench.human / "train.gff3.gz", genome), Folds(genome))
    weigh_for_prevalence(samples, 50)
    scorer = markov_scorer(fit_markov_chains(samples)[HELD_OUT])
    floor = choose_floor(scorer, split_sources(samples)[1])
    network, threshold, _ = fit_regions(samples, scorer, floor, repeats, threads=1)
    test = annot.Genome(bench.chr20)
    chunk = Chunk(test, [Span("chr20", 0, test.lengths["chr20"])])
    with path.open("w") as bed:
        for sign, seeds in find_seeds(chunk.duplex, scorer, floor, repeats).items():
            regions = merge_windows(seeds, sigmoid(network(seeds.evidence)), threshold)
            for start, end in (
                np.transpose(chunk.orient(sign, regions.starts, regions.ends)) - chunk.offsets[0]
            ):
                bed.write(f"chr20\t{start}\t{end}\t.\t0\t{'+' if sign > 0 else '-'}\n")
